//! Runs a study's fits, and records what they found.

use std::time::Instant;

use margrave::internal::Named;
use margrave::{CrossValidation, Learner, Metric, RunOptions, Search, Split, Svm, Trial, Validation};
use margrave_model::Model;
use margrave_model::internal::{Fitted, label_json};
use margrave_table::Result;

use super::Study;
use crate::findings::{AnnotatorRecord, of_error_bars, of_soft_labels, Candidate, Findings, QualityEffect, Scores, Setting, mishaps};
use crate::options::{Grid, ModelOptions, ScoreWeights};

/// A search of any learner, with what only some searches have.
struct Searched<L: Learner> {
    search: Search<L>,
    quality: Option<QualityEffect>,
/// The score of learning one class for each row, in place of soft labels.
hard: Option<Validation>,
    sample_trials: Vec<Trial<L>>,
    sample_rows: Option<usize>,
    svm: Option<Svm>,
    warnings: Vec<String>,
    model: Option<L::Model>,
}

impl Study {
    /// Searches the grid that the options leave open, and trains the chosen setting on all rows.
    pub fn tune(&self, options: &ModelOptions, run: &RunOptions) -> Result<(Model, Findings)> {
        let (model, mut findings) = self.examine(
            &options.grid(&self.training, &self.metric)?,
            (options.seed, false),
            true,
            run,
        )?;
        let model = model.expect("a model was asked for");
        findings.refit_status = Some(model.status().name());
        Ok((Model::new(model, self.training.schema.clone()).without_idle_errors()?, findings))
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
    ) -> Result<(Option<Fitted>, Findings)> {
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
                    svm: Some(tuning.search.candidate().clone()), hard: self.on_hard_labels((&validation, &tuning.search), refits, run)?,
                    search: tuning.search,
                    sample_trials: tuning.sample_trials,
                    sample_rows: tuning.sample_rows,
                    warnings: tuning.warnings,
                    model,
                })
            }),
            Grid::Linear(candidates) => self.examine_each(candidates, refits, run),
            Grid::Perceptron(candidates) => self.examine_each(candidates, refits, run),
        }
    }

    /// A plain search among the candidates.
    fn examine_each<L>(
        &self,
        candidates: &[L],
        refits: bool,
        run: &RunOptions,
    ) -> Result<(Option<Fitted>, Findings)>
    where
        L: Learner<Model: Into<Fitted>>,
        for<'a> &'a L: Into<Setting>,
    {
        let data = &self.training.dataset;
        self.examine_with(refits, run, |splits, refits| {
            let search = self.validation().search(candidates, data, splits, run)?;
            Ok(Searched {
                model: refits.then(|| search.refit(data, run)).transpose()?, hard: self.on_hard_labels((&self.validation(), &search), refits, run)?,
                search,
                quality: None,
                sample_trials: Vec::new(),
                sample_rows: None,
                svm: None,
                warnings: Vec::new(),
            })
        })
    }

    /// Only the outer search of a tuning, which `is_final`, has a use for it.
fn on_hard_labels<L: Learner>(&self, (validation, search): (&CrossValidation<L>, &Search<L>), is_final: bool, run: &RunOptions) -> margrave::Result<Option<Validation>> {
    let data = &self.training.dataset;
    if !is_final || search.trials().len() < 2 || !data.targets().labels().is_ok_and(|labels| labels.probabilities().is_some()) {
        return Ok(None);
    }
    match validation.best_on_hard_labels(search, data, &self.splits, run) {
        Err(margrave::Error::Cancelled) => Err(margrave::Error::Cancelled),
        found => Ok(found.ok().filter(|found| found.status <= search.validation().status)),
    }
}

fn examine_with<L>(
        &self,
        refits: bool,
        run: &RunOptions,
        search: impl Fn(&[Split], bool) -> margrave::Result<Searched<L>>,
    ) -> Result<(Option<Fitted>, Findings)>
    where
        L: Learner<Model: Into<Fitted>>,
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

    /// All that is doubtful in the data and in the result.
    pub(crate) fn warnings(&self, findings: &Findings) -> Vec<String> {
        self.training
            .warnings
            .iter()
            .chain(&findings.warnings)
            .cloned()
            .chain(findings.shortfall())
            .collect()
    }

    fn validation<L: Learner>(&self) -> CrossValidation<L> {
        let weighted = self.scores.weights == ScoreWeights::Quality;
        CrossValidation::default().error_model(self.metric.clone()).weighted(weighted)
    }
}

impl Findings {
    fn new<L: Learner>(study: &Study, searched: &Searched<L>) -> Result<Self>
    where
        for<'a> &'a L: Into<Setting>,
    {
        let (data, schema) = (&study.training.dataset, &study.training.schema);
        let (search, validation) = (&searched.search, searched.search.validation());
        let sampled = searched.sample_trials.iter().map(|trial| (trial, searched.sample_rows));
        let own_rows = searched.sample_rows.filter(|_| searched.sample_trials.is_empty());
        let mut candidates: Vec<Candidate> = sampled
            .chain(search.trials().iter().map(|trial| (trial, own_rows)))
            .map(|(trial, sample_rows)| Candidate::new(trial, sample_rows))
            .collect();
        candidates[searched.sample_trials.len() + search.chosen()].chosen = true;
        let (metric, mut setting) = (study.scores.metric.unwrap_or_default(), search.candidate().into());
for setting in candidates.iter_mut().map(|each| &mut each.setting).chain([&mut setting]) {
    setting.errors_mode = setting.errors_mode.or((!schema.errors.is_empty()).then_some("none"));
}
let weights = [("weight", validation.by_row_weights), ("quality", validation.by_quality)];
        Ok(Self {
            rows: data.rows(),
            features: data.value_columns(), feature_names: schema.value_names(),
            label: schema.label.clone(),
            classes: study.training.classes().iter().map(label_json).collect(),
            intake: study.training.intake.clone(),
            folds: study.folds(),
            repeats: study.splits.len() / study.folds(),
            metric: metric.name(),
            positive: match &study.metric {
                Metric::F1(positive) | Metric::RocAuc(positive) => {
                    positive.as_ref().map(label_json)
                }
                _ => None,
            },
            selected_by: if validation.selects_by_weighted { "weighted" } else { "unweighted" },
            score_weights: weights.iter().filter(|entry| entry.1).map(|entry| entry.0).collect(),
            setting,
            scores: Scores::new(validation, data, &study.splits)?,
            quality: searched.quality.clone(),
error_bars: of_error_bars(search, metric),
soft_labels: searched.hard.as_ref().zip(data.targets().labels().ok()).map(|(hard, labels)| of_soft_labels(labels, [hard, validation], metric)),
annotators: AnnotatorRecord::all(data),
review: search.review(data, &study.splits),
            nested: None,
            test: None,
            seconds: 0.0,
            warnings: [
                validation.warnings.clone(),
                mishaps(&candidates),
                searched.warnings.clone(),
            ]
            .concat(),
            candidates,
            validation: validation.clone(),
            refit_status: None,
            spelling: study.spelling,
            svm: searched.svm.clone(),
        })
    }
}
