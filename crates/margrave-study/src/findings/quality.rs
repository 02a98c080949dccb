//! Whether weighting by the quality column helped, in figures and in a sentence.

use margrave::{Tuning, Verdict};
use serde::Serialize;

use crate::options::MetricName;
use margrave::internal::Named;

/// The best candidate that uses quality against the best that does not, by the score that selects.
#[derive(Clone, Debug, Serialize)]
pub struct QualityEffect {
    /// `helped`, `inconclusive` or `did-not-help`.
    pub verdict: &'static str,
    /// The mode of that candidate.
    pub quality_mode: &'static str,
    /// Its strength.
    pub quality_strength: f64,
    /// The error when quality is ignored.
    pub error_without: f64,
    /// The error of that candidate.
    pub error_with: f64,
    /// The first less the second.
    pub gain: f64,
    /// The standard error of that paired difference.
    pub standard_error: f64,
    /// All of this in words.
    pub sentence: String,
}

impl QualityEffect {
    /// `is_a_choice` says that the search was free to ignore quality.
    pub(crate) fn new(tuning: &Tuning, metric: MetricName, is_a_choice: bool) -> Option<Self> {
        let (trials, (plain, weighted)) = (tuning.search.trials(), tuning.quality_contest?);
        let without = trials[plain].result.as_ref().ok()?;
        let (svm, with) = (&trials[weighted].candidate, trials[weighted].result.as_ref().ok()?);
        let gain = with.selection().gain_over(without.selection());
        let (mode, strength) = (svm.quality_mode.name(), svm.quality_strength?);
        let (error_without, error_with) = (without.selection().error, with.selection().error);
        let is_a_bet = gain.verdict() == Verdict::DidNotHelp
            && tuning.search.chosen() == weighted
            && without.quality_predicts_errors()
            && is_a_choice;
        let verdict = if is_a_bet { Verdict::Inconclusive } else { gain.verdict() };
        let reason = " It is used all the same: the errors clearly fall as quality rises, and weighting then usually pays.";
        let opening = match verdict {
            Verdict::Helped => "Weighting by the quality column helped",
            Verdict::Inconclusive => {
                "Whether weighting by the quality column helped is inconclusive"
            }
            _ => "Weighting by the quality column did not help",
        };
        let sentence = format!(
            "{opening}: the {mode} mode at strength {strength} took the {}{} from {} to {}, a {} of \
             {} with a standard error of {}.{}",
            if with.selects_by_weighted { "weighted " } else { "" },
            metric.title(),
            metric.show(error_without),
            metric.show(error_with),
            if gain.amount < 0.0 { "loss" } else { "gain" },
            metric.show_difference(gain.amount.abs()),
            metric.show_difference(gain.standard_error),
            if is_a_bet { reason } else { "" },
        );
        Some(Self {
            verdict: verdict.name(),
            quality_mode: mode,
            quality_strength: strength,
            error_without,
            error_with,
            gain: gain.amount,
            standard_error: gain.standard_error,
            sentence,
        })
    }
}
