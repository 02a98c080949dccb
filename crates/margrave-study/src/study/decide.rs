//! From a validated setting to what a user decides by.

use margrave::internal::{LearningCurve, ResampledChoice};
use margrave::{
    CrossValidation, Dataset, Learner, Predictions, RunOptions, Split, Svm, Threshold, Validation,
};
use margrave_model::Model;
use margrave_table::Result;

use super::Study;
use super::guess::{guess, repeated};
use super::searches::{Measure, SearchSpace, Searched};
use crate::findings::{Baseline, ColumnWeights, Expected, Findings, Importance, Operation, Scores};

impl Study {
    /// A search goes without probabilities, so they take a validation of their own.
    pub(super) fn add_probabilities<F: SearchSpace>(
        &self,
        chosen: &F::Learner,
        data: &Dataset,
        findings: &mut Findings,
        run: &RunOptions,
    ) -> Result<()> {
        let is_wanted = self.scores.target.is_some()
            || self.scores.shows_predictions && self.deadline.is_none();
        if !is_wanted
            || !findings.setting.probability
            || findings.validation.predictions[0].probabilities.is_some()
        {
            return Ok(());
        }
        let found = self.measure().validation().run(chosen, data, &findings.splits, run);
        let found = found.map_err(|error| self.training.origin.locate(error))?;
        findings
            .validation
            .predictions
            .iter_mut()
            .zip(found.predictions)
            .for_each(|(own, other)| own.probabilities = other.probabilities);
        Ok(())
    }

    /// Repeats the search on shuffled labels, on the folds of one repeat.
    pub(super) fn add_p_value<F: SearchSpace>(
        &self,
        space: &F,
        (data, seed): (&Dataset, u64),
        findings: &mut Findings,
        run: &RunOptions,
    ) -> margrave::Result<()> {
        let (permutations, splits) = (self.scores.permutations, &self.splits[..self.folds()]);
        if permutations == 0 {
            return Ok(());
        }
        let search = |validation: &CrossValidation<F::Learner>, data: &Dataset| {
            let found =
                space.tune(validation, (data, splits), run)?.search.validation().unweighted.clone();
            // A search that was cut short would lose to the true one unfairly.
            if run.winding_up().is_some() { Err(margrave::Error::Cancelled) } else { Ok(found) }
        };
        match space.validation().p_value(search, (data, splits), (permutations, seed)) {
            Err(_) if run.winding_up().is_some() => findings
                .warnings
                .push("the permutations were interrupted, so there is no p-value".into()),
            found => (findings.p_value, findings.permutations) = (Some(found?), permutations),
        }
        Ok(())
    }

    /// Chooses the threshold, and makes the predictions, the scores and the estimate those with it.
    pub(super) fn aim<F: SearchSpace>(
        &self,
        (space, measure): (&F, &Measure),
        (searched, choice, curve): (
            &Searched<F::Learner>,
            &ResampledChoice,
            Option<&LearningCurve>,
        ),
        data: &Dataset,
        findings: &mut Findings,
        run: &RunOptions,
    ) -> margrave::Result<Option<Threshold>> {
        let Some((target, positive)) = measure.target else {
            return Ok(None);
        };
        let Searched { search, model, splits, .. } = searched;
        let mut predictions = findings.validation.predictions.clone();
        // A time budget that holds out one part has scored the model itself, or one of nearly its size.
        if let Some(model) = model.as_ref().filter(|_| self.deadline.is_none() || splits.len() > 1)
        {
            space.validation().to_scale_of(
                (search.candidate(), model),
                (data, splits),
                &mut predictions,
                run,
            )?;
        }
        let aim = (target, &self.training.classes()[positive]);
        let (mut point, estimate) =
            choice.operating_point(aim, &self.metric, (data, splits), (&predictions, curve))?;
        findings.operating_point = Some(Operation::new(target, &point));
        point.threshold.by_groups = self.plan.has_groups();
        if !point.is_reached && point.is_kept {
            let fault = "the rows are too few to show so low a false-positive rate, so the model has the lowest that they do show";
            findings.warnings.push(fault.into());
        }
        if !point.is_kept {
            findings
                .warnings
                .push("the target is out of reach, so the model has no threshold".into());
            return Ok(None);
        }
        if let Some(estimate) = estimate {
            findings.estimate = Expected::new(estimate, findings.metric_name());
        }
        let decided = predictions.into_iter().map(|own| point.threshold.apply(own));
        findings.validation =
            self.rescored(&findings.validation, decided.collect::<margrave::Result<_>>()?, splits)?;
        findings.scores = Scores::new(&findings.validation, data, splits);
        Ok(Some(point.threshold))
    }

    /// A validation with these predictions in place of its own, in the metric that is reported.
    pub(super) fn rescored(
        &self,
        validation: &Validation,
        predictions: Vec<Predictions>,
        splits: &[Split],
    ) -> margrave::Result<Validation> {
        let mut found = self.measure().validation::<Svm>().rescore(
            predictions,
            &self.training.dataset,
            splits,
        )?;
        (found.status, found.selects_by_weighted) =
            (validation.status, validation.selects_by_weighted);
        found.warnings.clone_from(&validation.warnings);
        Ok(found)
    }

    pub(super) fn baseline<L: Learner>(
        &self,
        validation: &CrossValidation<L>,
        findings: &Findings,
    ) -> Option<Baseline> {
        let (data, splits) = (&self.training.dataset, &findings.splits);
        let (guess, said) = guess(data)?;
        let found = validation
            .rescore(
                splits.iter().map(|split| repeated(&said, split.test.len())).collect(),
                data,
                splits,
            )
            .ok()?;
        let baseline = Baseline::new(
            guess,
            found.unweighted.error,
            findings
                .validation
                .unweighted
                .gain_over(&found.unweighted)
                .less(findings.estimate.optimism),
        );
        Some(Baseline {
            test_error: self.test.as_ref().and_then(|test| test.error_of(&said, &self.metric)),
            ..baseline
        })
    }

    pub(super) fn add_importance<F: SearchSpace>(
        &self,
        space: &F,
        (chosen, seed): (&F::Learner, u64),
        data: &Dataset,
        findings: &mut Findings,
        run: &RunOptions,
    ) -> Result<()> {
        if !self.scores.importance {
            return Ok(());
        }
        let (names, groups) = self.own_columns();
        let gains =
            space.validation().importance(chosen, (data, &findings.splits), &groups, seed, run);
        let gains = gains.map_err(|error| self.training.origin.locate(error))?;
        let each = names.into_iter().zip(gains);
        let mut all = Vec::from_iter(each.map(|(column, gain)| Importance {
            column,
            importance: gain.amount,
            standard_error: gain.standard_error,
        }));
        all.sort_by(|a, b| b.importance.total_cmp(&a.importance));
        findings.importance = Some(all);
        Ok(())
    }

    /// If the model has learned any.
    pub(super) fn feature_weights(&self, model: &Model) -> Option<ColumnWeights> {
        let shares = model.fitted.scaler().feature_weights(model.fitted.features())?;
        let (names, groups) = self.own_columns();
        let total = |group: Vec<usize>| group.iter().filter_map(|&at| shares.get(at)).sum();
        let mut all = Vec::from_iter(names.into_iter().zip(groups.into_iter().map(total)));
        all.sort_by(|a: &(String, f64), b| b.1.total_cmp(&a.1));
        Some(ColumnWeights(all))
    }

    /// The user's columns, and the features of each. An error bar goes with its value.
    fn own_columns(&self) -> (Vec<String>, Vec<Vec<usize>>) {
        let (schema, values) = (&self.training.schema, self.training.dataset.value_columns());
        let mut columns =
            Vec::from_iter(schema.columns().into_iter().map(|(name, span)| (name.into(), span)));
        if columns.is_empty() {
            let used = self.training.dataset.features().used_columns();
            columns.extend(used.into_iter().map(|at| {
                ((at + schema.first_index.unwrap_or(0) as usize).to_string(), at..at + 1)
            }));
        }
        let with_errors = |(name, span): (String, std::ops::Range<usize>)| {
            let errors = (values..)
                .zip(&schema.errors)
                .filter(|error| span.contains(error.1))
                .map(|error| error.0);
            (name, Vec::from_iter(span.clone().chain(errors)))
        };
        columns.into_iter().filter(|column| column.1.start < values).map(with_errors).unzip()
    }
}
