//! The held-out rows of all splits, as one sample.

use super::{ErrorModel, Metric, Predictions, Score, Split, aligned};
use crate::data::{Dataset, Targets};
use crate::error::Result;

/// The rows of positive weight that each split holds out, one split after another.
pub(super) struct Pool<'a> {
    pub data: &'a Dataset<'a>,
    pub rows: Vec<usize>,
    pub truth: Targets,
    /// For each split, the positions of those rows among its held-out ones.
    positions: Vec<Vec<usize>>,
    /// Whether the splits are periods of time.
    pub is_forward: bool,
}

impl<'a> Pool<'a> {
    pub fn new(data: &'a Dataset<'a>, splits: &[Split]) -> Self {
        let counts = |row: usize| data.weights().is_none_or(|weights| weights[row] > 0.0);
        let counted = |split: &Split| {
            Vec::from_iter((0..split.test.len()).filter(|&at| counts(split.test[at])))
        };
        let rows = splits.iter().flat_map(|split| &split.test).copied().filter(|&row| counts(row));
        let rows = Vec::from_iter(rows);
        let truth = data.truth_within(&super::scorer::rows_in_use(data, splits)).select(&rows);
        Self {
            data,
            rows,
            truth,
            positions: splits.iter().map(counted).collect(),
            is_forward: Split::are_forward(splits),
        }
    }

    /// `predictions` has an entry for each split, with the classes of the data.
    pub fn join(&self, predictions: &[Predictions]) -> Result<Predictions> {
        let parts =
            predictions.iter().zip(&self.positions).map(|(own, at)| aligned::select(own, at));
        aligned::concat(&self.truth, &Vec::from_iter(parts))
    }

    /// The unweighted error of all the predictions together. That is unbiased, where a mean of
    /// ratios or roots over small folds is not. But the scores of different folds have no common
    /// scale, and a maximum grows with the rows, so those are averaged over the folds.
    pub fn score(&self, metric: &Metric, joined: &Predictions) -> Result<Score> {
        let influence = metric.influence(&self.truth, joined, None)?;
        let influence = self.data.sum_by_group(self.rows.iter().copied().zip(influence));
        let is_pooled = !metric.is_of_ranks() && *metric != Metric::MaximumError;
        let (mut errors, mut start) = (Vec::new(), 0);
        for positions in self.positions.iter().filter(|positions| !positions.is_empty()) {
            let own = Vec::from_iter(start..start + positions.len());
            let predicted = aligned::select(joined, &own);
            errors.push(metric.error(&self.truth.select(&own), &predicted, None)?);
            start += own.len();
        }
        errors.retain(|error| !error.is_nan());
        let error = match is_pooled {
            true => metric.error(&self.truth, joined, None)?,
            false => errors.iter().sum::<f64>() / errors.len() as f64,
        };
        Ok(Score::new(error, errors, influence))
    }

    /// The number of groups that have one of the rows at these places of the pool.
    pub fn groups_among(&self, places: impl Iterator<Item = usize>) -> usize {
        let counts = self.data.sum_by_group(places.map(|at| (self.rows[at], 1.0)));
        counts.iter().filter(|&&count| count > 0.0).count()
    }
}
