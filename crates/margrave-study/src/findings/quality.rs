//! What the quality column, the error bars and the soft labels of a search did.

use margrave::internal::{Named, ResampledChoice};
use margrave::{ErrorsMode, Labels, Learner, QualityMode, Search, Tuning};
use serde::Serialize;

use super::Setting;
use super::effect::{Effect, Phrases};
use crate::options::MetricName;

/// The effect of a quality column.
#[derive(Clone, Debug, Serialize)]
pub struct QualityEffect {
    /// The mode of the best candidate that uses it.
    pub quality_mode: &'static str,
    /// Its strength.
    pub quality_strength: f64,
    /// What it gained.
    #[serde(flatten)]
    pub effect: Effect,
}

impl QualityEffect {
    /// `is_a_choice` says that the search was free to ignore quality.
    pub(crate) fn new<L: Learner>(
        tuning: &Tuning<L>,
        setting: fn(&L) -> Setting,
        metric: MetricName,
        is_a_choice: bool,
    ) -> Option<Self> {
        let (trials, (plain, weighted)) = (tuning.search.trials(), tuning.quality_contest?);
        let without = trials[plain].result.as_ref().ok()?;
        let (own, with) =
            (setting(&trials[weighted].candidate), trials[weighted].result.as_ref().ok()?);
        let (quality_mode, quality_strength) = (own.quality_mode?.name(), own.quality_strength?);
        let is_a_bet = tuning.search.chosen() == weighted
            && without.quality_predicts_errors()
            && with.selects_by_weighted
            && is_a_choice;
        let phrases = Phrases {
            subject: "weighting by the quality column",
            agent: &format!("the {quality_mode} mode at strength {quality_strength}"),
            bet: is_a_bet.then_some(
                "the errors clearly fall as quality rises, and weighting then usually pays",
            ),
            doubt: None,
        };
        // These candidates start from the best that ignores quality, and so share its luck.
        let rivals = trials
            .iter()
            .filter(|trial| setting(&trial.candidate).quality_mode != Some(QualityMode::None));
        let optimism =
            ResampledChoice::new(with, rivals.flat_map(|trial| &trial.result)).optimism();
        Some(Self {
            quality_mode,
            quality_strength,
            effect: Effect::new([without, with], optimism, metric, phrases),
        })
    }
}

/// If candidates were tried with error bars and without.
pub(crate) fn of_error_bars<L: Learner>(
    search: &Search<L>,
    setting: fn(&L) -> Setting,
    metric: MetricName,
) -> Option<Effect> {
    let best = |uses: bool| {
        let all = search
            .trials()
            .iter()
            .filter_map(|trial| Some((setting(&trial.candidate), trial.result.as_ref().ok()?)));
        let own = all.filter(|(setting, _): &(Setting, _)| {
            setting.errors_mode.is_some() == uses && setting.quality_strength.is_none()
        });
        let own = Vec::from_iter(own);
        // A walk may choose by the log loss, and the verdict is to be of the model that is written.
        let chosen = own.iter().find(|each| std::ptr::eq(each.1, search.validation()));
        let least =
            own.iter().min_by(|a, b| a.1.selection().error.total_cmp(&b.1.selection().error));
        let best = chosen.or(least)?;
        Some((best.clone(), ResampledChoice::new(best.1, own.iter().map(|each| each.1)).optimism()))
    };
    let (((_, without), luck_without), ((setting, with), luck_with)) = (best(false)?, best(true)?);
    let agent = match setting.errors_mode? {
        ErrorsMode::Shrink => "shrinking the noisy values",
        ErrorsMode::Add => "adding their sizes as features",
        _ => "shrinking the noisy values and adding the errors' sizes as features",
    };
    Some(Effect::new(
        [without, with],
        luck_with - luck_without,
        metric,
        Phrases { subject: "using the error bars", agent, bet: None, doubt: None },
    ))
}

/// The searches learn one class for each row, and the soft labels.
pub(crate) fn of_soft_labels<L: Learner>(
    labels: &Labels,
    searches: [&Search<L>; 2],
    metric: MetricName,
) -> Effect {
    let (subject, agent) = match labels.annotators() {
        [] => ("learning the probabilities", "in place of each row's likeliest class, they"),
        _ => (
            "weighing the votes",
            "in place of each row's majority, and judged by the inferred labels, it",
        ),
    };
    let [hard, soft] = searches.map(|search| search.resampled_choice().optimism());
    // Among annotators who are alike, the inferred labels are only the shares of the votes, which favour
    // a model that has learned them.
    let doubt = labels.has_like_annotators().then_some("The annotators do not measurably differ");
    Effect::new(
        searches.map(Search::validation),
        soft - hard,
        metric,
        Phrases { subject, agent, bet: None, doubt },
    )
}
