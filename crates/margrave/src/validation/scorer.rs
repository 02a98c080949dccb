//! What scoring needs of the data and the splits, worked out once for all candidates.

use super::{Aggregate, ErrorModel, HeldOut, Predictions, Score, Split, Validation, aligned};
use crate::data::{Dataset, Quality, Targets};
use crate::error::{Error, Result, list};
use crate::solver::Status;

pub(super) struct Scorer<'a> {
    error_model: &'a dyn ErrorModel,
    aggregate: &'a Aggregate,
    data: &'a Dataset<'a>,
    truth: Targets,
    splits: &'a [Split],
    /// Whether each row has a positive weight.
    present: Vec<bool>,
    weights: Option<Vec<f64>>,
    /// Those of the rows alone, if they count.
    row_weights: Option<&'a [f64]>,
    by_quality: bool,
    missing_classes: Option<String>,
}

impl<'a> Scorer<'a> {
    /// The splits' rows exist in `data`.
    pub fn new(
        error_model: &'a dyn ErrorModel,
        aggregate: &'a Aggregate,
        data: &'a Dataset,
        splits: &'a [Split],
        weighs_rows: bool,
    ) -> Self {
        let mut weights = data.row_weights();
        let present: Vec<bool> = weights.iter().map(|&weight| weight > 0.0).collect();
        let row_weights = data.weights().filter(|_| weighs_rows);
        let quality = data.quality().filter(|_| weighs_rows);
        let in_use = rows_in_use(data, splits);
        let truth = data.truth_within(&in_use);
        if let Some(quality) = quality {
            multiply_by_ranks(&mut weights, quality, &truth, &in_use);
        }
        Self {
            error_model,
            aggregate,
            data,
            truth,
            splits,
            missing_classes: missing_classes(data.targets(), splits, &present),
            present,
            weights: (row_weights.is_some() || quality.is_some()).then_some(weights),
            row_weights,
            by_quality: quality.is_some(),
        }
    }

    /// Scores one candidate, which has an entry for each split.
    pub fn score(&self, held_out: Vec<Result<HeldOut>>) -> Result<Validation> {
        if held_out.len() != self.splits.len() {
            return Err(Error::Data("the learner did not give one result for each split".into()));
        }
        let (mut predictions, mut status) = (Vec::new(), Status::Converged);
        let (mut rows, mut parts, mut doubts) = (Vec::new(), Vec::new(), Vec::new());
        for (split, held_out) in self.splits.iter().zip(held_out) {
            let held_out = held_out.map_err(|error| self.explained(error))?;
            let predicted = self.aligned(&split.test, &held_out.predictions)?;
            let (positions, counted): (Vec<usize>, Vec<usize>) =
                split.test.iter().copied().enumerate().filter(|row| self.present[row.1]).unzip();
            rows.push(counted);
            parts.push(aligned::select(&predicted, &positions));
            predictions.push(predicted);
            status = status.max(held_out.status);
            // The folds would all say much the same.
            if doubts.is_empty() {
                doubts = held_out.warnings;
            }
        }
        let pooled = aligned::concat(&self.truth, &parts)?;
        let score = |weights| self.measure(&rows, &parts, &pooled, weights);
        let unweighted = score(None)?;
        let undefined = unweighted.fold_errors.iter().filter(|error| error.is_nan()).count();
        let left_out = (undefined > 0).then(|| {
            format!(
                "the error is not defined on {undefined} of {} folds, which are left out of the \
                 score: they lack a class, or rows of positive weight; use fewer folds",
                self.splits.len()
            )
        });
        let weighted = self.weights.as_deref().map(|weights| score(Some(weights))).transpose()?;
        let quality_trend = match (weighted.as_ref().filter(|_| self.by_quality), self.row_weights)
        {
            (None, _) => None,
            (Some(ranked), None) => Some(ranked.gain_over(&unweighted)),
            (Some(ranked), weights) => Some(ranked.gain_over(&score(weights)?)),
        };
        Ok(Validation {
            unweighted,
            selects_by_weighted: weighted.is_some(),
            log_loss: None,
            weighted,
            quality_trend,
            by_row_weights: self.row_weights.is_some(),
            by_quality: self.by_quality,
            predictions,
            recall: recall(&self.truth.select(&rows.concat()), &pooled.targets),
            status,
            warnings: self.missing_classes.iter().cloned().chain(left_out).chain(doubts).collect(),
        })
    }

    /// A fit that finds too few classes cannot know that the split is to blame.
    fn explained(&self, error: Error) -> Error {
        match (error, &self.missing_classes) {
            (Error::Data(fault), Some(cause)) => Error::Data(format!("{fault} ({cause})")),
            (error, _) => error,
        }
    }

    fn aligned(&self, rows: &[usize], predicted: &Predictions) -> Result<Predictions> {
        let truth = self.truth.select(rows);
        aligned::check(&truth, predicted, None)?;
        let predicted = aligned::align(&truth, predicted)?.into_owned();
        if let (Ok(truth), Ok(own)) = (truth.labels(), predicted.targets.labels())
            && let Some(class) = own.classes().get(truth.classes().len())
        {
            return Err(Error::Data(format!("the model has a class {class} that the data lacks")));
        }
        Ok(predicted)
    }

    fn measure(
        &self,
        rows: &[Vec<usize>],
        parts: &[Predictions],
        pooled: &Predictions,
        weights: Option<&[f64]>,
    ) -> Result<Score> {
        let weights_of = |rows: &[usize]| -> Option<Vec<f64>> {
            weights.map(|weights| rows.iter().map(|&row| weights[row]).collect())
        };
        let fold_error = |(rows, predicted): (&Vec<usize>, &Predictions)| {
            if rows.is_empty() {
                return Ok(f64::NAN);
            }
            self.error_model.error(&self.truth.select(rows), predicted, weights_of(rows).as_deref())
        };
        let fold_errors: Vec<f64> =
            rows.iter().zip(parts).map(fold_error).collect::<Result<_>>()?;
        let defined: Vec<f64> = fold_errors.iter().copied().filter(|e| !e.is_nan()).collect();
        if defined.is_empty() {
            return Err(Error::Data(
                "the error is not defined on any held-out part: each lacks a class, or rows of \
                 positive weight; hold out more rows at once, or use another metric"
                    .into(),
            ));
        }
        let error = self.aggregate.reduce(&defined);
        if error.is_nan() {
            return Err(Error::Data("the aggregate of the fold errors is NaN".into()));
        }
        // Pooled, because a fold of a few rows says nothing about its own spread.
        let rows = rows.concat();
        let (truth, weights) = (self.truth.select(&rows), weights_of(&rows));
        let pooled = self.error_model.influence(&truth, pooled, weights.as_deref())?;
        let influence = self.data.sum_by_group(rows.into_iter().zip(pooled));
        Ok(Score::new(error, fold_errors, influence))
    }
}

/// The rows of positive weight that some split names. No other row may influence a search.
pub(super) fn rows_in_use(data: &Dataset, splits: &[Split]) -> Vec<usize> {
    let mut named = vec![false; data.rows()];
    for split in splits {
        split.train.iter().chain(&split.test).for_each(|&row| named[row] = true);
    }
    let in_use = |&row: &usize| named[row] && data.weights().is_none_or(|w| w[row] > 0.0);
    (0..data.rows()).filter(in_use).collect()
}

/// These rows, class by class; or all in one list if the targets are numbers.
pub(super) fn by_class(targets: &Targets, rows: &[usize]) -> Vec<Vec<usize>> {
    let Ok(labels) = targets.labels() else { return vec![rows.to_vec()] };
    let mut members = vec![Vec::new(); labels.classes().len()];
    rows.iter().for_each(|&row| members[labels.indices()[row]].push(row));
    members
}

/// Ranks across classes would discount a class that is noisy as a whole.
fn multiply_by_ranks(weights: &mut [f64], quality: &Quality, targets: &Targets, rows: &[usize]) {
    for members in by_class(targets, rows) {
        members.iter().zip(quality.mid_ranks(&members)).for_each(|(&row, u)| weights[row] *= u);
    }
}

/// Names the classes that some split tests on and does not train on.
fn missing_classes(targets: &Targets, splits: &[Split], present: &[bool]) -> Option<String> {
    const NAMED: usize = 12;
    let labels = targets.labels().ok()?;
    let classes_of = |rows: &[usize]| {
        let mut occurs = vec![false; labels.classes().len()];
        rows.iter().for_each(|&row| occurs[labels.indices()[row]] |= present[row]);
        occurs
    };
    let mut missing = vec![false; labels.classes().len()];
    for split in splits.iter().filter(|split| !split.train.is_empty()) {
        let (trained, tested) = (classes_of(&split.train), classes_of(&split.test));
        (0..missing.len()).for_each(|class| missing[class] |= tested[class] && !trained[class]);
    }
    let mut names: Vec<String> = (labels.classes().iter().zip(missing))
        .filter(|(_, missing)| *missing)
        .map(|(class, _)| class.to_string())
        .collect();
    let count = names.len();
    if count > NAMED {
        names.splice(NAMED.., [format!("{} more", count - NAMED)]);
    }
    let (noun, verb) = if count == 1 { ("class", "is") } else { ("classes", "are") };
    (count > 0).then(|| {
        format!(
            "the {noun} {} {verb} missing from the training part of a fold, so those held-out \
             rows cannot be predicted correctly",
            list(&names)
        )
    })
}

fn recall(truth: &Targets, predicted: &Targets) -> Vec<Option<f64>> {
    let (Ok(truth), Ok(predicted)) = (truth.labels(), predicted.labels()) else {
        return Vec::new();
    };
    let mut counts = vec![(0.0, 0.0); truth.classes().len()];
    for (&class, &called) in truth.indices().iter().zip(predicted.indices()) {
        counts[class].0 += f64::from(class == called);
        counts[class].1 += 1.0;
    }
    counts.into_iter().map(|(right, all)| (all > 0.0).then(|| right / all)).collect()
}
