//! How unfamiliar a row is: its distance to the training rows, as a rank among held-out rows' own.

use super::neighbours::{NEAREST, Neighbours};
use super::tune::sample;
use crate::data::{Dataset, Matrix, Scaler};
use crate::error::Result;
use crate::folds::Split;
use crate::run::RunOptions;

/// A model keeps between so many rows, by what they hold: at most about so many values.
const KEPT_ROWS: (usize, usize) = (128, 1000);
const KEPT_VALUES: usize = 1 << 17;

/// What a model keeps to tell how novel a row is.
#[derive(Clone, Debug, PartialEq)]
pub struct Novelty {
    /// A sample of the training rows, encoded and scaled.
    pub sample: Matrix<'static>,
    /// The distances of held-out rows to it, ascending.
    pub distances: Vec<f64>,
}

impl Novelty {
    /// With the distance of each of the `held_out` rows, split after split. `learned` are the rows
    /// that the model is trained on, and `scaler` is its own.
    pub(super) fn learn(
        (data, learned): (&Dataset, &[usize]),
        (splits, held_out): (&[Split], &[Vec<usize>]),
        scaler: &Scaler,
        options: &RunOptions,
    ) -> Result<(Self, Vec<f64>)> {
        let scaled = |rows: &[usize]| {
            let given = data.features().select(rows);
            scaler.apply_unweighted(&given).map(|own| own.select(&Vec::from_iter(0..rows.len())))
        };
        let probe = scaled(&sample(data, learned, NEAREST * NEAREST))?;
        let size = KEPT_VALUES * probe.rows() / probe.stored().max(1);
        let kept = sample(data, learned, size.clamp(KEPT_ROWS.0, KEPT_ROWS.1));
        let sample = scaled(&kept)?;
        let (neighbours, is_forward) = (Neighbours::new(&sample), Split::are_forward(splits));
        let mut distances = Vec::new();
        for (split, rows) in splits.iter().zip(held_out) {
            let mut is_known = vec![!is_forward; data.rows()];
            split.train.iter().for_each(|&row| is_known[row] = true);
            split.test.iter().for_each(|&row| is_known[row] = false);
            let known = Vec::from_iter((0..kept.len()).filter(|&at| is_known[kept[at]]));
            distances.extend(neighbours.distances(&scaled(rows)?, &known, options));
        }
        let mut sorted = distances.clone();
        sorted.sort_by(f64::total_cmp);
        Ok((Self { sample, distances: sorted }, distances))
    }

    /// The novelty of each row. `scaler` is the model's, which takes so many `features`.
    pub fn of(
        &self,
        rows: &Matrix,
        (scaler, features): (&Scaler, usize),
        options: &RunOptions,
    ) -> Result<Vec<f64>> {
        scaler.check_errors(rows, features)?;
        rows.check_width(features)?;
        scaler.check(rows)?;
        let all = Vec::from_iter(0..self.sample.rows());
        let distances =
            Neighbours::new(&self.sample).distances(&scaler.apply_unweighted(rows)?, &all, options);
        Ok(distances.into_iter().map(|distance| self.rank(distance)).collect())
    }

    /// The share of the held-out rows that were nearer. Those as near count half.
    pub(super) fn rank(&self, distance: f64) -> f64 {
        let nearer = self.distances.partition_point(|&other| other < distance);
        let as_near = self.distances.partition_point(|&other| other <= distance);
        (nearer + as_near) as f64 / (2 * self.distances.len()) as f64
    }
}
