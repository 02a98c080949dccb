//! One search of any learner, and what it found.

use margrave::Result;
use margrave::internal::LearningCurve;
use margrave::{
    CrossValidation, Dataset, Gamma, Kernel, Learner, Metric, QualityMode, RunOptions, Search,
    Split, Svm, SvmGrid, Target, Tuning,
};

use crate::findings::{Candidate, Effect, QualityEffect, Setting, of_error_bars, of_soft_labels};
use crate::options::{MetricName, ScoreOptions, ScoreWeights};

/// What a search found, with what only some searches have.
pub(super) struct Searched<L: Learner> {
    pub search: Search<L>,
    pub splits: Vec<Split>,
    /// The size of its training parts, if they are samples.
    pub sample_rows: Option<usize>,
    /// What was tried before it, on samples.
    pub earlier: Vec<Candidate>,
    pub effects: Effects,
    /// Whether it gave up soft labels for one class in each row.
    pub on_hard_labels: bool,
    pub warnings: Vec<String>,
    pub time_budget: Option<String>,
    pub model: Option<L::Model>,
}

#[derive(Clone, Default)]
pub(super) struct Effects {
    pub quality: Option<QualityEffect>,
    pub error_bars: Option<Effect>,
    pub soft_labels: Option<Effect>,
}

/// The candidates of a study, and how to choose among them.
pub(super) trait SearchSpace {
    type Learner: Learner;

    fn validation(&self) -> &CrossValidation<Self::Learner>;

    /// Whether a candidate that ignores quality may be chosen.
    fn may_ignore_quality(&self) -> bool;

    fn metric(&self) -> MetricName;

    /// Only the choice, perhaps under another validation than its own.
    fn tune(
        &self,
        validation: &CrossValidation<Self::Learner>,
        rows: (&Dataset, &[Split]),
        run: &RunOptions,
    ) -> Result<Tuning<Self::Learner>>;

    /// Searches with the labels as the data has them.
    fn search_once(
        &self,
        data: &Dataset,
        splits: &[Split],
        refits: bool,
        run: &RunOptions,
    ) -> Result<Searched<Self::Learner>> {
        let (validation, metric) = (self.validation(), self.metric());
        let mut tuning = self.tune(validation, (data, splits), run)?;
        let model = refits.then(|| tuning.refit(data, run)).transpose()?;
        let search = &tuning.search;
        // Only a search that has made a model is compared with one on hard labels.
        let is_final = model.is_some() && tuning.sample_trials.len() + search.trials().len() > 1;
        let soft = data.targets().labels().ok().filter(|_| is_final && data.learns_soft_labels());
        let soft_labels = soft.and_then(|labels| {
            let hard = validation.search_on_hard_labels(search, data, splits, run).ok()?;
            (hard.validation().status <= search.validation().status)
                .then(|| of_soft_labels(labels, [&hard, search], metric))
        });
        let sampled = |trial| Candidate::new(trial, Self::setting, tuning.sample_rows);
        Ok(Searched {
            effects: Effects {
                quality: QualityEffect::new(
                    &tuning,
                    Self::setting,
                    metric,
                    self.may_ignore_quality(),
                ),
                error_bars: of_error_bars(search, Self::setting, metric),
                soft_labels,
            },
            earlier: tuning.sample_trials.iter().map(sampled).collect(),
            sample_rows: tuning.sample_rows.filter(|_| tuning.sample_trials.is_empty()),
            warnings: tuning.warnings,
            search: tuning.search,
            splits: splits.to_vec(),
            on_hard_labels: false,
            time_budget: None,
            model,
        })
    }

    /// Searches again on hard labels if the soft ones clearly lose to them.
    fn search(
        &self,
        data: &Dataset,
        splits: &[Split],
        refits: bool,
        run: &RunOptions,
    ) -> Result<Searched<Self::Learner>> {
        let mut soft = self.search_once(data, splits, refits, run)?;
        let Some(mut effect) = soft.effects.soft_labels.take_if(|effect| effect.is_a_loss()) else {
            return Ok(soft);
        };
        let mut hard = self.search_once(&data.with_hard_labels(), splits, refits, run)?;
        effect.sentence += " So the model learns one class for each row.";
        (hard.effects.soft_labels, hard.on_hard_labels) = (Some(effect), true);
        Ok(hard)
    }

    fn setting(learner: &Self::Learner) -> Setting;

    /// Settings near one, which more rows may favour.
    fn neighbours(&self, _: &Self::Learner) -> Vec<Self::Learner> {
        Vec::new()
    }

    /// A candidate, as the model is to be trained.
    fn finished(&self, learner: Self::Learner) -> Self::Learner;

    fn as_svm(_: &Self::Learner) -> Option<Svm> {
        None
    }
}

/// How errors are measured.
#[derive(Clone, Debug)]
pub(super) struct Measure {
    pub metric: Metric,
    pub name: MetricName,
    pub is_weighted: bool,
    /// What the model's threshold is to achieve, and the position of its class.
    pub target: Option<(Target, usize)>,
}

impl Measure {
    pub fn new(metric: Metric, scores: &ScoreOptions) -> Self {
        let is_weighted = scores.weights == ScoreWeights::Quality;
        Self { metric, name: scores.metric.unwrap_or_default(), is_weighted, target: None }
    }

    pub fn validation<L: Learner>(&self) -> CrossValidation<L> {
        CrossValidation::default().error_model(self.metric.clone()).weighted(self.is_weighted)
    }
}

pub(super) struct Tuned<'a> {
    grid: &'a SvmGrid,
    validation: CrossValidation<Svm>,
    metric: MetricName,
}

impl<'a> Tuned<'a> {
    /// `calibrates` says whether the validated fits have probabilities too.
    pub fn new(grid: &'a SvmGrid, measure: &Measure, seed: u64, calibrates: bool) -> Self {
        let seed = if grid.probability || grid.basis.is_some() { seed } else { 0 };
        let validation = measure.validation().fixed(move |mut svm: Svm| {
            (svm.probability, svm.seed) = (calibrates, seed);
            svm
        });
        Self { grid, validation, metric: measure.name }
    }
}

impl SearchSpace for Tuned<'_> {
    type Learner = Svm;

    fn validation(&self) -> &CrossValidation<Svm> {
        &self.validation
    }

    fn may_ignore_quality(&self) -> bool {
        self.grid.quality_modes.as_ref().is_none_or(|all| all.contains(&QualityMode::None))
    }

    fn metric(&self) -> MetricName {
        self.metric
    }

    fn tune(
        &self,
        validation: &CrossValidation<Svm>,
        (data, splits): (&Dataset, &[Split]),
        run: &RunOptions,
    ) -> Result<Tuning> {
        validation.tune(self.grid, data, splits, run)
    }

    fn setting(svm: &Svm) -> Setting {
        svm.into()
    }

    fn neighbours(&self, svm: &Svm) -> Vec<Svm> {
        let moved = |&(c, factor): &(f64, f64)| {
            let mut other = svm.clone();
            other.c *= if self.grid.c.is_none() && svm.formulation.has_c() { c } else { 1.0 };
            if let (
                Kernel::Rbf { gamma: Gamma::Value(gamma) }
                | Kernel::Laplacian { gamma: Gamma::Value(gamma) },
                None,
            ) = (&mut other.kernel, &self.grid.gamma)
            {
                *gamma *= factor;
            }
            other
        };
        [(1.0, 2.0), (4.0, 0.5), (4.0, 1.0), (0.25, 1.0)].iter().map(moved).collect()
    }

    fn finished(&self, svm: Svm) -> Svm {
        svm.probability(self.grid.probability)
    }

    fn as_svm(svm: &Svm) -> Option<Svm> {
        Some(svm.clone())
    }
}

/// A list of candidates, of any learner.
pub(super) struct Listed<'a, L> {
    /// With whether one that ignores quality may be chosen.
    candidates: (&'a [L], bool),
    validation: CrossValidation<L>,
    metric: MetricName,
    with_probability: fn(L, bool) -> L,
}

impl<'a, L: Learner + 'static> Listed<'a, L> {
    /// `calibrates` says whether the validated fits have probabilities too.
    pub fn new(
        candidates: (&'a [L], bool),
        measure: &Measure,
        with_probability: fn(L, bool) -> L,
        calibrates: bool,
    ) -> Self {
        let validation = measure.validation().fixed(move |own| with_probability(own, calibrates));
        Self { candidates, validation, metric: measure.name, with_probability }
    }
}

impl<L: Learner> SearchSpace for Listed<'_, L>
where
    for<'a> &'a L: Into<Setting>,
{
    type Learner = L;

    fn validation(&self) -> &CrossValidation<L> {
        &self.validation
    }

    fn may_ignore_quality(&self) -> bool {
        self.candidates.1
    }

    fn metric(&self) -> MetricName {
        self.metric
    }

    fn tune(
        &self,
        validation: &CrossValidation<L>,
        rows: (&Dataset, &[Split]),
        run: &RunOptions,
    ) -> Result<Tuning<L>> {
        let uses = |own: &L| {
            let Setting { quality_mode, quality_strength, errors_mode, .. } = own.into();
            (quality_mode.zip(quality_strength), errors_mode.is_some())
        };
        validation.tune_list(self.candidates, uses, rows, run)
    }

    fn setting(learner: &L) -> Setting {
        learner.into()
    }

    fn finished(&self, learner: L) -> L {
        (self.with_probability)(learner, self.candidates.0[0].has_probabilities())
    }
}

impl<L: Learner> Searched<L> {
    /// It costs about a third of one candidate, so a search of very few goes without. So does one
    /// that a time budget has cut short.
    pub fn learning_curve<F: SearchSpace<Learner = L>>(
        &self,
        space: &F,
        data: &Dataset,
        run: &RunOptions,
    ) -> Option<LearningCurve> {
        const FEWEST_CANDIDATES: usize = 5;
        let tried = self.earlier.len() + self.search.trials().len();
        let is_cheap =
            tried >= FEWEST_CANDIDATES && (self.time_budget.is_none() || self.splits.len() > 1);
        is_cheap
            .then(|| space.validation().learning_curve(&self.search, data, &self.splits, run))?
    }

    /// Everything that was tried, in order.
    pub fn candidates(&self, setting: fn(&L) -> Setting) -> Vec<Candidate> {
        let own = self
            .search
            .trials()
            .iter()
            .map(|trial| Candidate::new(trial, setting, self.sample_rows));
        self.earlier.iter().cloned().chain(own).collect()
    }
}
