//! From data and options to a validated setting and a tuned model: the work of `cv` and `tune`.

mod findings;
mod predictions;
mod quality;
mod scores;
mod setting;
mod test_set;
mod text;

use std::time::Instant;

use margrave::internal::Spelling;

use margrave::{
    CrossValidation, Learner, Metric, Perceptron, RunOptions, Search, Split, Stratum, Svm, SvmGrid,
    Trial,
};

pub use self::findings::{Candidate, ClassRecall, Estimate, Findings, Scores, TestScores};
pub(crate) use self::predictions::number;
pub use self::quality::QualityEffect;
pub use self::scores::{MetricName, ScoreOptions, ScoreWeights};
pub use self::setting::Setting;
use self::test_set::TestSet;
use crate::column::Texts;
use crate::data::Data;
use crate::error::{Error, Result, quoted};
use crate::fold_table::{bands, quality_stratum, shown_levels};
use crate::folds::{FoldOptions, FoldPlan};
use crate::labels::Target;
use crate::model::{Model, ModelFile};
use crate::model_options::ModelOptions;
use crate::names::Named;
use crate::roles::Roles;
use crate::training::Training;

/// What is to be validated.
#[derive(Clone, Debug)]
pub enum Grid {
    /// Support vector machines.
    Svm(SvmGrid),
    /// These perceptrons.
    Perceptron(Vec<Perceptron>),
}

/// How data is read, split and scored.
#[derive(Clone, Debug, Default)]
pub struct StudyOptions {
    /// The roles of the columns.
    pub roles: Roles,
    /// Whether the features are the values of a kernel.
    pub precomputed: bool,
    /// The folds. They are stratified on class and quality before any other column.
    pub folds: FoldOptions,
    /// The scores.
    pub scores: ScoreOptions,
    /// How messages write options.
    pub spelling: Spelling,
}

/// Data that is ready to validate on. Whatever can be wrong with it is found before any fit.
#[derive(Debug)]
pub struct Study {
    /// The rows. Its warnings include those about the folds and the test set.
    pub training: Training,
    /// The folds, one repeat after another.
    pub splits: Vec<Split>,
    /// Where each row stood in the data as it was read.
    pub(crate) positions: Vec<usize>,
    /// The columns of `--stratify`, in the levels that a report shows.
    strata: Vec<(String, Texts)>,
    plan: FoldPlan,
    repeats: usize,
    scores: ScoreOptions,
    metric: Metric,
    test: Option<TestSet>,
    spelling: Spelling,
}

/// A search of any learner, with what only some searches have.
struct Searched<L: Learner> {
    search: Search<L>,
    quality: Option<QualityEffect>,
    sample_trials: Vec<Trial<L>>,
    sample_rows: Option<usize>,
    svm: Option<Svm>,
    warnings: Vec<String>,
    model: Option<L::Model>,
}

impl Study {
    /// `data` is already filtered. `test` is not, and may be the table that `data` came from.
    pub fn new(mut data: Data, test: Option<Data>, options: StudyOptions) -> Result<Self> {
        let StudyOptions { mut roles, precomputed, folds, mut scores, spelling } = options;
        scores.metric = Some(scores.name(roles.target == Target::Numbers)?);
        if matches!(roles.target, Target::Inliers(_)) {
            scores.positive = None;
        }
        roles.reserved.extend(folds.role_columns());
        if matches!(data, Data::Table(_)) {
            roles.reserved.extend(scores.truth.clone());
        }
        let mut training = roles.apply(&mut data, precomputed)?;
        let features = training.schema.features.as_deref().unwrap_or_default();
        if let Some(truth) = scores.truth.as_ref().filter(|truth| features.contains(truth)) {
            return Err(Error::Usage(format!(
                "the column {} cannot be both the truth and a feature; add it to `ignore`",
                quoted(truth)
            )));
        }

        let (targets, metric) = (training.dataset.targets(), scores.metric(training.classes())?);
        let mut strata = vec![match targets.labels() {
            Ok(labels) => Stratum::categorical(labels.indices()),
            Err(_) => Stratum::continuous(targets.numbers()?),
        }];
        strata.extend(training.dataset.quality().map(quality_stratum));
        if folds.fold_column.is_some() && folds.repeats > 1 {
            return Err(Error::Usage("a fold column gives one set of folds, so no repeats".into()));
        }
        let plan = folds.plan(&data, strata)?;
        let splits = plan.splits()?;

        let strata = match &data {
            Data::Table(table) => table
                .matching(&folds.stratify)?
                .into_iter()
                .map(|c| (c.name.clone(), shown_levels(c)))
                .collect(),
            Data::Sparse(_) => Vec::new(),
        };
        let (positions, truth) = (data.positions(), scores.truth.as_deref());
        let test = test
            .map(|test| {
                TestSet::new(test, (truth, &roles), &training, &positions, precomputed, &metric)
            })
            .transpose()?;
        training.warnings.extend(test.iter().flat_map(|test| test.warnings.clone()));
        training.warnings.iter_mut().for_each(|warning| *warning = spelling.apply(warning));
        Ok(Self {
            spelling,
            training,
            repeats: folds.repeats,
            splits,
            positions,
            strata,
            plan,
            scores,
            metric,
            test,
        })
    }

    /// Searches the grid that the options leave open, and trains the chosen setting on all rows.
    pub fn tune(&self, options: &ModelOptions, run: &RunOptions) -> Result<(ModelFile, Findings)> {
        let favours_rare = matches!(self.metric, Metric::BalancedError | Metric::F1(_));
        let (model, mut findings) = self.examine(
            &options.grid(&self.training, favours_rare)?,
            (options.seed, false),
            true,
            run,
        )?;
        let model = model.expect("a model was asked for");
        findings.refit_status = Some(model.status().name());
        Ok((ModelFile { model, schema: self.training.schema.clone() }, findings))
    }

    /// Validates one setting, and trains it on all rows only if there is a test set to score.
    pub fn cross_validate(&self, options: &ModelOptions, run: &RunOptions) -> Result<Findings> {
        let (grid, calibration) =
            (options.setting(&self.training)?, (options.seed, options.probability));
        Ok(self.examine(&grid, calibration, self.test.is_some(), run)?.1)
    }

    /// `calibrates` says whether the validated fits have probabilities too.
    fn examine(
        &self,
        grid: &Grid,
        (seed, calibrates): (u64, bool),
        refits: bool,
        run: &RunOptions,
    ) -> Result<(Option<Model>, Findings)> {
        let data = &self.training.dataset;
        match grid {
            Grid::Svm(grid) => self.examine_with(refits, run, |splits, refits| {
                let seed = if grid.probability { seed } else { 0 };
                let validation = self.validation().fixed(move |mut svm: Svm| {
                    (svm.probability, svm.seed) = (calibrates, seed);
                    svm
                });
                let mut tuning = validation.tune(grid, data, splits, run)?;
                let model = refits.then(|| tuning.refit(data, run)).transpose()?;
                let is_a_choice = grid
                    .quality_modes
                    .as_ref()
                    .is_none_or(|all| all.contains(&margrave::QualityMode::None));
                Ok(Searched {
                    quality: QualityEffect::new(
                        &tuning,
                        self.scores.metric.unwrap_or_default(),
                        is_a_choice,
                    ),
                    svm: Some(tuning.search.candidate().clone()),
                    search: tuning.search,
                    sample_trials: tuning.sample_trials,
                    sample_rows: tuning.sample_rows,
                    warnings: tuning.warnings,
                    model,
                })
            }),
            Grid::Perceptron(candidates) => self.examine_with(refits, run, |splits, refits| {
                let search = self.validation().search(candidates, data, splits, run)?;
                Ok(Searched {
                    model: refits.then(|| search.refit(data, run)).transpose()?,
                    search,
                    quality: None,
                    sample_trials: Vec::new(),
                    sample_rows: None,
                    svm: None,
                    warnings: Vec::new(),
                })
            }),
        }
    }

    fn examine_with<L>(
        &self,
        refits: bool,
        run: &RunOptions,
        search: impl Fn(&[Split], bool) -> margrave::Result<Searched<L>>,
    ) -> Result<(Option<Model>, Findings)>
    where
        L: Learner<Model: Into<Model>>,
        for<'a> &'a L: Into<Setting>,
    {
        let (data, started) = (&self.training.dataset, Instant::now());
        let locate = |error| self.training.origin.locate(error);
        let inner_splits = |split: &Split| self.plan.splits_within(&split.train);
        let inner = self.splits.iter().filter(|_| self.scores.nested).map(inner_splits);
        let mut inner = inner.collect::<Result<Vec<Vec<Split>>>>()?.into_iter();

        let searched = search(&self.splits, refits).map_err(locate)?;
        let mut findings = Findings::new(self, &searched)?;
        if self.scores.nested {
            let choose = |_: &[usize]| {
                Ok(search(&inner.next().unwrap_or_default(), false)?.search.candidate().clone())
            };
            let nested = self.validation().nested(choose, data, &self.splits, run);
            findings.nested = Some(Scores::new(&nested.map_err(locate)?, data, &self.splits)?);
        }
        let model = searched.model;
        if let (Some(model), Some(test)) = (&model, &self.test) {
            findings.test = Some(test.score::<L>(model, &self.validation(), run)?);
        }
        findings.seconds = started.elapsed().as_secs_f64();
        Ok((model.map(Into::into), findings))
    }

    /// Every column that the folds are stratified on, by name.
    pub(crate) fn shown_strata(&self) -> Vec<(String, Texts)> {
        let (data, mut classes) = (&self.training.dataset, Texts::default());
        let label = match data.targets().labels() {
            Ok(labels) => {
                labels
                    .indices()
                    .iter()
                    .for_each(|&class| classes.push(&labels.classes()[class].to_string()));
                classes
            }
            Err(_) => bands(data.targets().numbers().unwrap_or_default()),
        };
        let quarters = data.quality().map(|quality| {
            let mut texts = Texts::default();
            quality
                .ranks()
                .iter()
                .for_each(|rank| texts.push(&format!("{} of 4", 1 + (4.0 * rank) as usize)));
            ("quality".into(), texts)
        });
        [("label".into(), label)].into_iter().chain(quarters).chain(self.strata.clone()).collect()
    }

    fn folds(&self) -> usize {
        self.splits.len() / self.repeats
    }

    fn validation<L: Learner>(&self) -> CrossValidation<L> {
        let weighted = self.scores.weights == ScoreWeights::Quality;
        CrossValidation::default().error_model(self.metric.clone()).weighted(weighted)
    }
}
