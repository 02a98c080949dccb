//! Runs a study's fits, and records what they found.

use std::time::{Duration, Instant};

use margrave::internal::{Confidence, LearnerName, Named, Trained};
use margrave::{Dataset, ErrorsMode, Estimate, Learner, LinearSvm, Metric, RunOptions, Split};
use margrave_model::Model;
use margrave_model::internal::{Fitted, label_json};
use margrave_table::{Error, Result};

use super::Study;
use super::halving::SuccessiveHalving;
use super::searches::{Effects, Listed, Measure, SearchSpace, Searched, Tuned};
use crate::findings::{AnnotatorRecord, Expected, Findings, Scores, failure_warnings};
use crate::options::{Grid, ModelOptions, refusal, training_rows};

/// The time in which a search that was interrupted before any result still finds one.
const WINDING_UP: Duration = Duration::from_secs(2);
/// The share of a time budget that the fits may take. The rest is for the findings and the files.
const FITTING_SHARE: f64 = 0.94;

impl Study {
    /// Searches the grid that the options leave open, and trains the chosen setting on all rows.
    pub fn tune(&self, options: &ModelOptions, run: &RunOptions) -> Result<(Model, Findings)> {
        let options = self.fit_for_metric(options)?;
        let measure = self.tuning_measure(&options);
        let (model, mut findings) = self.examine(
            (&self.grid(&options, &measure)?, &measure),
            (&options, self.metric == Metric::LogLoss),
            true,
            run,
        )?;
        let model = model.expect("a model was asked for");
        findings.refit_status = Some(model.fitted.status().name());
        Ok((model.without_idle_errors()?, findings))
    }

    pub(super) fn grid(&self, options: &ModelOptions, measure: &Measure) -> Result<Grid> {
        let mut grid = options.grid(&self.training, &measure.metric)?;
        if let (Grid::Svm(grid), LearnerName::OneClass, Some(share)) =
            (&mut grid, options.learner(), measure.false_alarms())
        {
            grid.choose_one_class(&self.training.dataset, share, !options.nu.is_empty())
                .map_err(|error| self.training.origin.locate(error))?;
        }
        Ok(grid)
    }

    /// Validates one setting, and trains it on all rows only if there is a test set to score.
    pub fn cross_validate(&self, options: &ModelOptions, run: &RunOptions) -> Result<Findings> {
        let options = self.fit_for_metric(options)?;
        let grid = options.setting(&self.training)?;
        Ok(self
            .examine(
                (&grid, &Measure { target: self.selection.target, ..self.measure() }),
                (&options, options.probability),
                self.test.is_some(),
                run,
            )?
            .1)
    }

    /// `calibrates` says whether the validated fits have probabilities too.
    fn examine(
        &self,
        (grid, measure): (&Grid, &Measure),
        (options, calibrates): (&ModelOptions, bool),
        refits: bool,
        run: &RunOptions,
    ) -> Result<(Option<Model>, Findings)> {
        match grid {
            Grid::Svm(grid) => self.examine_space(
                &Tuned::new(grid, measure, options.seed, calibrates),
                (options, measure),
                refits,
                run,
            ),
            Grid::Linear(all, may_ignore) => self.examine_space(
                &Listed::new((all, *may_ignore), measure, LinearSvm::probability, calibrates),
                (options, measure),
                refits,
                run,
            ),
            Grid::Perceptron(candidates) => self.examine_space(
                &Listed::new((candidates, true), measure, |own, _| own, false),
                (options, measure),
                refits,
                run,
            ),
        }
    }

    fn examine_space<F>(
        &self,
        space: &F,
        (options, selection): (&ModelOptions, &Measure),
        refits: bool,
        run: &RunOptions,
    ) -> Result<(Option<Model>, Findings)>
    where
        F: SearchSpace<Learner: Learner<Model: Into<Fitted>>>,
    {
        let (started, validation) = (Instant::now(), self.measure().validation());
        let locate = |error| self.training.origin.locate(error);
        let inner_splits = |split: &Split| self.plan.splits_within(&split.train);
        let inner = self.splits.iter().filter(|_| self.scores.nested).map(inner_splits);
        let mut inner = inner.collect::<Result<Vec<Vec<Split>>>>()?.into_iter();

        let given = options.rows(&self.training);
        let mut searched = self.search(space, &given, refits, run).map_err(locate)?;
        searched.on_hard_labels |=
            options.hard_labels && self.training.dataset.learns_soft_labels();
        let data = &*training_rows(&self.training, searched.on_hard_labels);
        let (choice, curve) =
            (searched.search.resampled_choice(), searched.learning_curve(space, data, run));
        let estimate = choice.estimate(&self.metric, (data, &searched.splits), curve.as_ref());
        let mut findings =
            Findings::new::<F>(self, &searched, selection, estimate.map_err(locate)?)?;
        if self.scores.nested {
            let choose = |_: &[usize]| {
                Ok(space
                    .search(data, &inner.next().unwrap_or_default(), false, run)?
                    .search
                    .candidate()
                    .clone())
            };
            match validation.nested(choose, data, &self.splits, run) {
                Err(_) if run.winding_up().is_some() => {
                    findings.warnings.push("the nested validation was interrupted".into())
                }
                nested => {
                    findings.nested =
                        Some(Scores::new(&nested.map_err(locate)?, data, &self.splits))
                }
            }
        }
        self.add_p_value(space, (&given, options.seed), &mut findings, run).map_err(locate)?;
        let (chosen, last) = (searched.search.candidate(), &run.unstoppable());
        let extras = self.add_probabilities::<F>(chosen, data, &mut findings, run).and_then(|()| {
            self.add_importance(space, (chosen, options.seed), data, &mut findings, run)
        });
        match extras {
            Err(_) if run.winding_up().is_some() => findings.warnings.push(
                "the interruption left no time for importance or out-of-fold probabilities".into(),
            ),
            extras => extras?,
        }
        let threshold = self
            .aim(
                (space, selection),
                (&searched, &choice, curve.as_ref()),
                data,
                &mut findings,
                last,
            )
            .map_err(locate)?;
        let model =
            searched.model.map(|model| Model::new(model.into(), self.training.schema.clone()));
        let model = model
            .map(|model| threshold.into_iter().try_fold(model, Model::with_threshold))
            .transpose();
        let mut model = model.map_err(|error| Error::Usage(error.to_string()))?;
        if let Some(model) = &mut model {
            let scaler = (!options.is_precomputed()).then(|| model.fitted.scaler());
            let trained = Trained { classes: model.classes(), scaler, rows: &data.learned_rows() };
            let found =
                Confidence::learn(&searched.search, (data, &searched.splits), trained, last);
            model.confidence = found.map_err(locate)?.map(Into::into);
        }
        if let (Some(model), Some(test)) = (&model, &self.test) {
            findings.test = Some(test.score(model, &validation, last)?);
        }
        findings.feature_weights = model.as_ref().and_then(|model| self.feature_weights(model));
        findings.baseline = self.baseline(&validation, &findings);
        (findings.sentence, findings.seconds) =
            (findings.opening(), started.elapsed().as_secs_f64());
        Ok((model, findings))
    }

    /// The log loss calls for probabilities, in the model and in every fit that is scored.
    fn fit_for_metric(&self, options: &ModelOptions) -> Result<ModelOptions> {
        let (options, is_needed) =
            (options.settled(&self.training)?, self.metric == Metric::LogLoss);
        if is_needed && !options.takes("probability") {
            return Err(refusal(options.learner(), "metric=log-loss"));
        }
        let mut options = options.clone();
        options.probability |= is_needed;
        Ok(options)
    }

    fn search<F: SearchSpace>(
        &self,
        space: &F,
        data: &Dataset,
        refits: bool,
        run: &RunOptions,
    ) -> margrave::Result<Searched<F::Learner>> {
        let splits = &self.splits[..];
        let halve = |time: Duration, run: &RunOptions| {
            SuccessiveHalving {
                space,
                data,
                splits,
                run,
                deadline: Instant::now() + time,
                is_forward: Split::are_forward(splits),
            }
            .run()
        };
        if let Some(deadline) = self.deadline {
            return halve(
                deadline.saturating_duration_since(Instant::now()).mul_f64(FITTING_SHARE),
                run,
            );
        }
        match (space.search(data, splits, refits, run), run.winding_up()) {
            (Err(margrave::Error::Cancelled), Some(last)) => {
                let mut searched = halve(WINDING_UP, &last)?;
                let note = searched.time_budget.take().unwrap_or_default();
                searched.warnings.push(format!("the search was interrupted before it had a result, so a quick one took its place: {note}"));
                Ok(searched)
            }
            (searched, _) => searched,
        }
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
}

impl Findings {
    fn new<F: SearchSpace>(
        study: &Study,
        searched: &Searched<F::Learner>,
        selection: &Measure,
        estimate: Estimate,
    ) -> Result<Self> {
        let (data, schema) = (&study.training.dataset, &study.training.schema);
        let (Searched { search, splits, .. }, measure) = (searched, study.measure());
        let locate = |error| study.training.origin.locate(error);
        let mut validation = search.validation().clone();
        if selection.name != measure.name {
            validation = study
                .rescored(&validation, validation.predictions.clone(), splits)
                .map_err(locate)?;
        }
        let (mut candidates, mut setting) =
            (searched.candidates(F::setting), F::setting(search.candidate()));
        candidates[searched.earlier.len() + search.chosen()].chosen = true;
        for setting in candidates.iter_mut().map(|each| &mut each.setting).chain([&mut setting]) {
            setting.hard_labels = searched.on_hard_labels;
            setting.errors_mode =
                setting.errors_mode.or((!schema.errors.is_empty()).then_some(ErrorsMode::None));
        }
        let weights = [("weight", validation.by_row_weights), ("quality", validation.by_quality)];
        let (Effects { quality, error_bars, soft_labels }, folds) =
            (searched.effects.clone(), study.folds().min(splits.len()));
        Ok(Self {
            sentence: String::new(),
            estimate: Expected::new(estimate, measure.name),
            groups: data.group_count(),
            copied_rows: study.plan.copied_rows(),
            time: study.time.clone(),
            p_value: None,
            permutations: 0,
            baseline: None,
            operating_point: None,
            importance: None,
            feature_weights: None,
            rows: data.rows(),
            features: data.value_columns(),
            feature_names: schema.value_names(),
            label: schema.label.clone(),
            classes: study.training.classes().iter().map(label_json).collect(),
            intake: study.training.intake.clone(),
            folds,
            repeats: splits.len() / folds,
            metric: measure.name.name(),
            selection_metric: selection.name.name(),
            positive: selection.metric.positive().map(label_json),
            selected_by: if validation.selects_by_weighted { "weighted" } else { "unweighted" },
            score_weights: weights.iter().filter(|entry| entry.1).map(|entry| entry.0).collect(),
            setting,
            scores: Scores::new(&validation, data, splits),
            quality,
            error_bars,
            soft_labels,
            annotators: AnnotatorRecord::all(data),
            review: search.review(data, splits),
            nested: None,
            test: None,
            time_budget: searched.time_budget.clone(),
            seconds: 0.0,
            warnings: [
                validation.warnings.clone(),
                failure_warnings(&candidates),
                searched.warnings.clone(),
            ]
            .concat(),
            candidates,
            validation,
            splits: splits.clone(),
            refit_status: None,
            spelling: study.spelling,
            svm: F::as_svm(search.candidate()),
        })
    }
}
