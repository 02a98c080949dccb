//! Held-out rows in the order of their scores, and what each threshold would call positive.

use super::interval::Share;
use super::pool::Pool;
use super::threshold::no_scores;
use super::{Predictions, ResampledChoice};
use crate::data::Dataset;
use crate::error::Result;

/// The weights of the negative and of the positive rows: those that are called positive, and all.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub called: [f64; 2],
    pub all: [f64; 2],
}

impl Counts {
    pub fn add(&mut self, weights: [f64; 2], times: f64, is_called: bool) {
        for (side, weight) in weights.into_iter().enumerate() {
            self.all[side] += times * weight;
            self.called[side] += times * weight * f64::from(is_called);
        }
    }

    /// The part and the whole of the precision, the recall and the false-positive rate.
    pub fn fractions(&self) -> [(f64, f64); 3] {
        let Self { called, all } = *self;
        [(called[1], called[0] + called[1]), (called[1], all[1]), (called[0], all[0])]
    }

    pub fn rates(&self) -> [f64; 3] {
        self.fractions().map(|(part, whole)| part / whole)
    }
}

/// A level, and the rows at it or above.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub level: f64,
    pub counts: Counts,
    pub rows: usize,
    /// Whether it may be chosen for a false-positive rate: it must find some positive row, unless the
    /// model has no other boundary.
    pub is_useful: bool,
}

/// A held-out row.
pub(super) struct Scored {
    pub score: f64,
    /// As a negative and as a positive row.
    pub weights: [f64; 2],
    pub row: usize,
    pub unit: usize,
}

/// One candidate's predictions, and its rows from the highest score down.
pub(super) struct Ranking {
    pub joined: Predictions,
    pub rows: Vec<Scored>,
    is_one_class: bool,
}

impl Ranking {
    pub fn new(
        predictions: &[Predictions],
        class: usize,
        pool: &Pool,
        choice: &ResampledChoice,
    ) -> Result<Self> {
        let (joined, labels) = (pool.join(predictions)?, pool.truth.labels()?);
        let scored = |(at, &row): (usize, &usize)| {
            let share =
                labels.probabilities().map_or(f64::from(labels.indices()[at] == class), |all| {
                    all[at * labels.classes().len() + class]
                });
            let weight = pool.data.weights().map_or(1.0, |weights| weights[row]);
            Ok(Scored {
                score: joined.merit(at, class).ok_or_else(no_scores)?,
                weights: [(1.0 - share) * weight, share * weight],
                row,
                unit: choice.bootstrap.unit_of(pool.data.group(row)),
            })
        };
        let mut rows = pool.rows.iter().enumerate().map(scored).collect::<Result<Vec<_>>>()?;
        rows.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(Self { joined, rows, is_one_class: pool.data.learns_inliers() })
    }

    /// One below each distinct score, halfway to the next, with each unit counted so many times.
    pub fn cuts(&self, times: impl Fn(usize) -> f64) -> Vec<Cut> {
        let mut drawn = self.rows.iter().filter(|each| times(each.unit) > 0.0).peekable();
        let (mut cuts, mut counts, mut rows) = (Vec::<Cut>::new(), Counts::default(), 0.0);
        while let Some(own) = drawn.next() {
            counts.add(own.weights, times(own.unit), true);
            rows += times(own.unit);
            let next = drawn.peek().map(|next| next.score);
            if next != Some(own.score) {
                let level = next
                    .filter(|&next| next > -1e300)
                    .map_or(own.score, |next| next.midpoint(own.score));
                let is_useful = self.is_one_class || counts.called[1] > 0.0;
                cuts.push(Cut { level, counts, rows: rows as usize, is_useful });
            }
        }
        cuts.iter_mut().for_each(|cut| cut.counts.all = counts.all);
        cuts
    }

    /// The three rates at a level, each with its standard error over the groups.
    pub fn shares(&self, cut: &Cut, data: &Dataset) -> [Share; 3] {
        [0, 1, 2].map(|rate| {
            let ((_, total), value) = (cut.counts.fractions()[rate], cut.counts.rates()[rate]);
            let by_group = |term: &dyn Fn((f64, f64)) -> f64| {
                data.sum_by_group(self.rows.iter().map(|each| {
                    let mut own = Counts::default();
                    own.add(each.weights, 1.0, each.score >= cut.level);
                    (each.row, term(own.fractions()[rate]) / total)
                }))
            };
            let squares = |sums: Vec<f64>| sums.iter().map(|sum| sum * sum).sum::<f64>();
            Share {
                value,
                standard_error: squares(by_group(&|(part, whole)| part - value * whole)).sqrt(),
                // Kish's effective number.
                groups: (1.0 / squares(by_group(&|(_, whole)| whole))).round() as usize,
            }
        })
    }
}
