//! What the final model gains from the rows that each fold holds out.

use super::{CrossValidation, HeldOut, Learner, Predictions, Search, Split};
use crate::data::Dataset;
use crate::folds::{Splitter, Stratum};
use crate::run::RunOptions;

/// The error above the least possible is taken to fall as the rows to this power.
const POWER: f64 = -0.75;
/// The halves are fitted on the fewest splits that score so many rows.
const FEWEST_SPLITS: usize = 2;
const SCORED_ROWS: usize = 600;

/// A second point on the chosen candidate's learning curve.
pub struct LearningCurve {
    /// For each split, those of a fit on half of its training rows; past the first few, of that on all.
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
        let scored = |count: usize| splits[..count].iter().map(|own| own.test.len()).sum::<usize>();
        let count = (FEWEST_SPLITS..splits.len()).find(|&count| scored(count) >= SCORED_ROWS);
        let (count, chosen) = (count.unwrap_or(splits.len()), search.validation());
        let halves = (0..).zip(&splits[..count]).map(halve).collect::<Option<Vec<Split>>>()?;
        let mut held_out =
            self.held_out(search.candidate().clone(), data, &halves, options).ok()?;
        let unchanged = |own: &Predictions| Ok(HeldOut::new(own.clone(), chosen.status));
        held_out.extend(chosen.predictions.iter().skip(count).map(unchanged));
        let found = self.scorer(data, splits).score(held_out).ok()?;
        let share = (1.0 - growth.powf(POWER)) / (0.5f64.powf(POWER) - 1.0);
        let share = share * scored(splits.len()) as f64 / scored(count) as f64;
        (found.status <= chosen.status)
            .then_some(LearningCurve { predictions: found.predictions, share })
    }
}
