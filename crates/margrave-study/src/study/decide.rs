//! From a validated setting to what a user decides by.

use margrave::internal::{Contest, LearningCurve};
use margrave::{
    CrossValidation, Dataset, Learner, Predictions, RunOptions, Split, Svm, Threshold, Validation,
};
use margrave_table::Result;

use super::Study;
use super::guess::{guess, repeated};
use super::searches::{Field, Searched};
use crate::findings::{Baseline, Expected, Findings, Importance, Operation, Scores};

impl Study {
    /// A search goes without probabilities, so they take a validation of their own.
    pub(super) fn add_probabilities<F: Field>(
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

    /// Chooses the threshold, and makes the predictions, the scores and the estimate those with it.
    pub(super) fn aim<F: Field>(
        &self,
        field: &F,
        (searched, contest, curve): (&Searched<F::Learner>, &Contest, Option<&LearningCurve>),
        data: &Dataset,
        findings: &mut Findings,
        run: &RunOptions,
    ) -> margrave::Result<Option<Threshold>> {
        let Some((target, positive)) = self.scores.target.zip(self.positive) else {
            return Ok(None);
        };
        let Searched { search, model, splits, .. } = searched;
        let mut predictions = findings.validation.predictions.clone();
        // A time budget that holds out one part has scored the model itself, or one of nearly its size.
        if let Some(model) = model.as_ref().filter(|_| self.deadline.is_none() || splits.len() > 1)
        {
            field.validation().to_scale_of(
                (search.candidate(), model),
                (data, splits),
                &mut predictions,
                run,
            )?;
        }
        let aim = (target, &self.training.classes()[positive]);
        let (point, estimate) =
            contest.operating_point(aim, &self.metric, (data, splits), (&predictions, curve))?;
        findings.operating_point = Some(Operation::new(target, &point));
        if !point.is_reached {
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

    pub(super) fn add_importance<F: Field>(
        &self,
        field: &F,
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
            field.validation().importance(chosen, (data, &findings.splits), &groups, seed, run);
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
