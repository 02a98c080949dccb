//! Probabilities from held-out scores, for a log loss that stands in for the error rate.
//!
//! An error rate moves only when a row changes its class, so among close candidates it chooses
//! mostly by luck. The log loss sees how far every row is from the boundary.

use super::calibration::calibrated;
use super::{Learner, Predictions, Split};
use crate::data::{Dataset, softmax};

/// With more classes, the sum of a class's decision values says too little of its closest rival.
const MOST_CLASSES: usize = 5;
/// The calibration is fitted to at most about so many rows.
const MOST_ROWS: usize = 1000;
/// A class that a fold did not train on has a score beyond all others. Squared and hinge losses keep
/// true ones far within this.
const LARGEST_SCORE: f64 = 30.0;
/// The chance of a wrong label that is allowed for, so that no one row decides.
const SLIP: f64 = 0.002;

/// The predictions, with probabilities by one slope and an offset for each class. `None` if the
/// targets are numbers or many classes, or there are no scores.
pub(super) fn with_probabilities<L: Learner>(
    predictions: &[Predictions],
    data: &Dataset,
    splits: &[Split],
) -> Option<Vec<Predictions>> {
    let labels = data.targets().labels().ok()?;
    let classes = Some(labels.classes().len()).filter(|&count| count <= MOST_CLASSES)?;
    let scores_of = |own: &Predictions| {
        let score = |at: usize| {
            let score = L::evidence(own.score_of(at / classes, at % classes)?, classes);
            Some(score.clamp(-LARGEST_SCORE, LARGEST_SCORE))
        };
        (0..own.targets.rows() * classes).map(score).collect::<Option<Vec<f64>>>()
    };
    let scores = predictions.iter().map(scores_of).collect::<Option<Vec<_>>>()?;
    let rows =
        scores.iter().zip(splits).flat_map(|(own, split)| own.chunks(classes).zip(&split.test));
    let is_present = |row: usize| data.weights().is_none_or(|weights| weights[row] > 0.0);
    let known =
        rows.filter(|own| is_present(*own.1)).map(|(own, &row)| (own, labels.indices()[row]));
    let step = known.clone().count().div_ceil(MOST_ROWS).max(1);
    let sample = Vec::from_iter(known.step_by(step));
    let (slope, offsets) = calibrated(sample.iter().copied(), classes);
    let calibrate = |(own, mut shares): (&Predictions, Vec<f64>)| {
        for row in shares.chunks_mut(classes) {
            row.iter_mut()
                .zip(&offsets)
                .for_each(|(score, offset)| *score = slope * *score + offset);
            softmax(row);
            row.iter_mut().for_each(|share| *share += SLIP * (1.0 / classes as f64 - *share));
        }
        Predictions { probabilities: Some(shares), ..own.clone() }
    };
    Some(predictions.iter().zip(scores).map(calibrate).collect())
}
