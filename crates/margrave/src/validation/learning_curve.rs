//! What the final model gains from the rows that each fold holds out.

use super::{CrossValidation, Learner, Predictions, Search, Split};
use crate::data::Dataset;
use crate::folds::{Splitter, Stratum};
use crate::run::RunOptions;

/// The error above the least possible is taken to fall as the rows to this power.
const POWER: f64 = -0.75;

/// A second point on the chosen candidate's learning curve.
pub struct LearningCurve {
    /// For each split, those of a fit on half of its training rows.
    pub(super) predictions: Vec<Predictions>,
    /// From a training part to the final model, the error falls by this share of its fall from the half.
    pub(super) share: f64,
}

impl<L: Learner> CrossValidation<L> {
    /// `None` if the final model has no more rows than the folds, or if the halves cannot be fitted.
    #[doc(hidden)]
    pub fn learning_curve(
        &self,
        search: &Search<L>,
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Option<LearningCurve> {
        let trained = splits.iter().map(|split| split.train.len()).sum::<usize>() / splits.len();
        // Further than a doubling, the curve is not known.
        let growth = (search.refit_rows.as_ref().map_or(data.rows(), Vec::len) as f64
            / trained as f64)
            .min(2.0);
        if growth <= 1.0 {
            return None;
        }
        let halve = |(seed, split): (u64, &Split)| {
            let splitter = Stratum::of_data(data)
                .into_iter()
                .take(1)
                .fold(Splitter::new(2).shuffle(seed), Splitter::stratify);
            let groups = (data.group_count() < data.rows())
                .then(|| (0..data.rows()).map(|row| data.group(row)));
            let mut halves = groups
                .into_iter()
                .fold(splitter, Splitter::groups)
                .splits_within(&split.train)
                .ok()?;
            Some(Split::new(halves.swap_remove(0).train, split.test.clone()))
        };
        let halves = (0..).zip(splits).map(halve).collect::<Option<Vec<Split>>>()?;
        let held_out = self.held_out(search.candidate().clone(), data, &halves, options).ok()?;
        let found = self.scorer(data, splits).score(held_out).ok()?;
        let share = (1.0 - growth.powf(POWER)) / (0.5f64.powf(POWER) - 1.0);
        (found.status <= search.validation().status)
            .then_some(LearningCurve { predictions: found.predictions, share })
    }
}
