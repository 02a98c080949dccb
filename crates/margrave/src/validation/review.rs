//! Ranks the rows by how likely their labels are to be wrong.
//!
//! The out-of-fold scores s of a search's better candidates are averaged, which is steadier than any one
//! of them and takes no further fit. P(class c) ∝ exp(t·s_c + b_c) is fitted to the labels, and then
//! joined with what the votes or the quality say of each row.

use super::calibration::calibrated;
use super::{Learner, Search, Split, Validation};
use crate::data::{Dataset, Label, Labels, centre_and_spread, largest, softmax};

/// The candidates that are averaged: this share of all, the best first, but no more than so many.
const AVERAGED: (usize, usize) = (3, 12);
/// A label of the lowest quality has e to this power times the odds of being wrong that the highest has.
const QUALITY_LOG_ODDS: f64 = 3.0;
/// t and b are fitted to about so many scores.
const MOST_SCORES: usize = 1 << 18;

/// How doubtful one row's label is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Doubt {
    /// The row.
    pub row: usize,
    /// Its class, of a soft label the most probable; or its number.
    pub label: Label,
    /// What models that had not seen the row make of it.
    pub suggested: Label,
    /// From 0 to 1, how likely the class is to be wrong; in regression, the distance between the two.
    pub score: f64,
}

impl<L: Learner> Search<L> {
    /// The held-out rows, with the most doubtful label first. `data` and `splits` are the search's own.
    ///
    /// # Panics
    /// If they are not.
    pub fn review(&self, data: &Dataset, splits: &[Split]) -> Vec<Doubt> {
        let mut found = Vec::from_iter(self.ranked().into_iter().map(|trial| trial.1));
        found.truncate(found.len().div_ceil(AVERAGED.0).min(AVERAGED.1));
        let mut times = vec![0.0; data.rows()];
        splits.iter().flat_map(|split| &split.test).for_each(|&row| times[row] += 1.0);
        let rows = (0..data.rows())
            .filter(|&row| times[row] > 0.0 && data.weights().is_none_or(|w| w[row] > 0.0));
        let rows: Vec<usize> = rows.collect();
        let mut doubts = match data.targets().labels() {
            Ok(labels) => {
                let scores = mean_scores::<L>(&found, splits, (labels.classes().len(), &times));
                let is_significant = self.validation().quality_predicts_errors();
                let ranks =
                    data.quality().filter(|_| is_significant).map(|quality| quality.ranks());
                of_classes(labels, &rows, &scores, ranks.as_deref())
            }
            Err(_) => of_numbers(data, &rows, self.validation(), (splits, &times)),
        };
        doubts.sort_by(|a, b| b.score.total_cmp(&a.score));
        doubts
    }
}

fn of_numbers(
    data: &Dataset,
    rows: &[usize],
    found: &Validation,
    (splits, times): (&[Split], &[f64]),
) -> Vec<Doubt> {
    let Ok(truth) = data.targets().numbers() else { return Vec::new() };
    let mut means = vec![0.0; truth.len()];
    for (split, predicted) in splits.iter().zip(&found.predictions) {
        let values = predicted.targets.numbers().unwrap_or_default();
        split.test.iter().zip(values).for_each(|(&row, value)| means[row] += value / times[row]);
    }
    let doubt = |&row: &usize| Doubt {
        row,
        label: truth[row].into(),
        suggested: means[row].into(),
        score: (truth[row] - means[row]).abs(),
    };
    rows.iter().map(doubt).collect()
}

/// Each candidate's scores count in units of their spread. `times` says how often each row was held out.
fn mean_scores<L: Learner>(
    found: &[&Validation],
    splits: &[Split],
    (classes, times): (usize, &[f64]),
) -> Vec<f64> {
    let mut means = vec![0.0; times.len() * classes];
    for validation in found {
        let mut cells = Vec::new();
        for (split, predicted) in splits.iter().zip(&validation.predictions) {
            let called = predicted.targets.labels().map_or(&[][..], Labels::indices);
            for (at, (&row, &called)) in split.test.iter().zip(called).enumerate() {
                let score = |class: usize| match &predicted.probabilities {
                    Some(all) if classes > 2 => all[at * classes + class].max(1e-9).ln(),
                    _ => predicted
                        .score_of(at, class)
                        .map_or(f64::from(class == called), |score| L::evidence(score, classes)),
                };
                cells.extend((0..classes).map(|class| (row, class, score(class))));
            }
        }
        // A class that a fold did not train on has a score beyond all others.
        let real = || cells.iter().map(|cell| cell.2).filter(|score| score.abs() < 1e300);
        let (centre, spread) = centre_and_spread(real().map(|score| (score, 1.0)));
        let (least, most) = (real().fold(centre, f64::min), real().fold(centre, f64::max));
        for &(row, class, score) in cells.iter().filter(|_| spread.is_normal()) {
            means[row * classes + class] +=
                (score.clamp(least, most) - centre) / (spread * times[row] * found.len() as f64);
        }
    }
    means
}

fn of_classes(
    labels: &Labels,
    rows: &[usize],
    scores: &[f64],
    ranks: Option<&[f64]>,
) -> Vec<Doubt> {
    let (classes, given) = (labels.classes().len(), labels.indices());
    let sample = rows.iter().step_by((rows.len() * classes).div_ceil(MOST_SCORES).max(1));
    let (slope, offsets) =
        calibrated(sample.map(|&row| (&scores[row * classes..][..classes], given[row])), classes);
    let mut frequencies = vec![1.0; classes];
    rows.iter().for_each(|&row| frequencies[given[row]] += 1.0);
    let doubt = |&row: &usize| {
        let mut shares = Vec::from_iter(
            offsets
                .iter()
                .zip(&scores[row * classes..])
                .map(|(offset, score)| slope * score + offset),
        );
        if let Some(all) = labels.probabilities() {
            // Both have the classes' frequencies in them.
            let evidence = all[row * classes..]
                .iter()
                .zip(&frequencies)
                .map(|(share, rows)| (share.max(1e-6) / rows).ln());
            shares.iter_mut().zip(evidence).for_each(|(share, evidence)| *share += evidence);
        }
        shares[given[row]] += ranks.map_or(0.0, |ranks| QUALITY_LOG_ODDS * (ranks[row] - 0.5));
        softmax(&mut shares);
        let others = shares.iter().enumerate().filter(|(class, _)| *class != given[row]);
        let [label, suggested] =
            [given[row], largest(&shares)].map(|class| labels.classes()[class].clone());
        Doubt { row, label, suggested, score: others.map(|(_, share)| share).sum::<f64>().min(1.0) }
    };
    rows.iter().map(doubt).collect()
}
