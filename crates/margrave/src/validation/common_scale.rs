//! Held-out scores on the scale of the final model, so that a threshold on them carries over to it.

use super::tune::sample;
use super::{CrossValidation, Learner, Predictions, Split};
use crate::data::{Dataset, centre_and_spread};
use crate::error::Result;
use crate::run::RunOptions;

/// So many training rows of each split show the scale of its model's scores.
const SAMPLE_ROWS: usize = 1000;

impl<L: Learner> CrossValidation<L> {
    /// Shifts and stretches each split's scores of two classes, so that its model and the final `model`
    /// give its training rows the same mean and spread. More rows give larger scores and another
    /// intercept. Both models were trained on those rows, so they overfit them alike.
    ///
    /// It takes one more fit for each split.
    pub fn to_scale_of(
        &self,
        (candidate, model): (&L, &L::Model),
        (data, splits): (&Dataset, &[Split]),
        predictions: &mut [Predictions],
        options: &RunOptions,
    ) -> Result<()> {
        if !data.targets().labels().is_ok_and(|labels| labels.classes().len() == 2) {
            return Ok(());
        }
        // A one-class threshold lies just above the score of a row that is far from all others.
        if let Some([bias, total]) = L::density_scale(model) {
            for (split, held_out) in splits.iter().zip(predictions) {
                let fit =
                    self.fix(candidate.clone()).fit(&data.restricted_to(&split.train), options)?;
                let Some([own_bias, own_total]) = L::density_scale(&fit) else { continue };
                let scores = held_out.scores.iter_mut().flatten();
                scores.for_each(|score| *score = bias + (*score - own_bias) * total / own_total);
            }
            return Ok(());
        }
        let on_itself = |split: &Split| {
            Split::new(split.train.clone(), sample(data, &split.train, SAMPLE_ROWS))
        };
        let splits = Vec::from_iter(splits.iter().map(on_itself));
        let fits = self.held_out(candidate.clone(), data, &splits, options)?;
        for ((split, fit), held_out) in splits.iter().zip(fits).zip(predictions) {
            let wanted = L::predict(model, &data.features().select(&split.test), options)?;
            let moments = |predicted: Predictions| {
                let scores = predicted.scores.filter(|_| {
                    predicted.targets.labels().is_ok_and(|own| own.classes().len() == 2)
                })?;
                Some(centre_and_spread(scores.iter().map(|&score| (score, 1.0))))
            };
            let Some((from, to)) = moments(fit?.predictions).zip(moments(wanted)) else { continue };
            let stretch = if from.1 > 0.0 && to.1 > 0.0 { to.1 / from.1 } else { 1.0 };
            for score in held_out.scores.iter_mut().flatten() {
                *score = to.0 + (*score - from.0) * stretch;
            }
        }
        Ok(())
    }
}
