//! The parameter gamma, and the rules that choose it from the training rows.

use super::Metric;
use crate::data::{Columns, Matrix};
use crate::error::{Error, Result};
use crate::threads;

/// A kernel's gamma, given or learned from the training rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Gamma {
    /// 1 / (columns × the variance of all values), counting row weights. For the Laplacian kernel,
    /// 1 / the mean L1 distance between two rows.
    #[default]
    Scale,
    /// 1 / columns.
    Auto,
    /// This value.
    Value(f64),
}

impl From<f64> for Gamma {
    fn from(value: f64) -> Self {
        Self::Value(value)
    }
}

impl Gamma {
    /// Its value for a kernel that measures rows by `metric`.
    pub(super) fn resolve(self, metric: Metric, features: &Matrix, weights: &[f64]) -> Result<f64> {
        let columns = features.columns() as f64;
        let typical = match (self, metric) {
            (Self::Value(value), _) => return Ok(value),
            (Self::Auto, _) => columns,
            (Self::Scale, Metric::SquaredEuclidean) => columns * variance(features, weights),
            (Self::Scale, Metric::Manhattan) => mean_l1_distance(features, weights),
        };
        Self::of_distance(typical)
    }

    /// The gamma that suits this typical distance between rows.
    pub(super) fn of_distance(typical: f64) -> Result<f64> {
        let gamma = if typical == 0.0 { 1.0 } else { 1.0 / typical };
        if !gamma.is_normal() {
            return Err(Error::Data(
                "the features are too large or too small to choose gamma from; scale them".into(),
            ));
        }
        Ok(gamma)
    }
}

/// The variance of all cells, zeros included, with each row counted by its weight.
fn variance(features: &Matrix, weights: &[f64]) -> f64 {
    let columns = features.columns();
    let cells = weights.iter().sum::<f64>() * columns as f64;
    let mean_of = |term: &dyn Fn(usize) -> f64| -> f64 {
        let counted = weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0);
        counted.map(|(row, weight)| weight * term(row)).sum::<f64>() / cells
    };
    let moments_about = |centre: f64, row: usize| {
        let (mut sum, mut squares, mut zeros) = (0.0, 0.0, columns as f64);
        features.for_each_entry(row, |_, value| {
            sum += value - centre;
            squares += (value - centre) * (value - centre);
            zeros -= 1.0;
        });
        (sum - zeros * centre, squares + zeros * centre * centre)
    };
    // Measuring from a real cell makes the variance of constant data exactly 0.
    let first = weights.iter().position(|&weight| weight > 0.0).map_or(0.0, |r| features.get(r, 0));
    let mean = first + mean_of(&|row| moments_about(first, row).0);
    mean_of(&|row| moments_about(mean, row).1)
}

/// The mean of ‖u − v‖₁ over all ordered pairs of rows, with each row counted by its weight.
fn mean_l1_distance(features: &Matrix, weights: &[f64]) -> f64 {
    /// Of sorting one entry, in multiply-adds.
    const SORT_COST: usize = 512;
    let total: f64 = weights.iter().sum();
    let rows = || (0..weights.len()).filter(|&row| weights[row] > 0.0);
    let (columns, is_sparse) = (Columns::covering(features), features.sparsity().is_some());
    // A dense matrix can be read by column, so only a sparse one is copied whole.
    let mut stored = vec![Vec::new(); if is_sparse { columns.len() } else { 0 }];
    for row in rows().filter(|_| is_sparse) {
        features.for_each_entry(row, |column, value| {
            if let Some(slot) = columns.slot(column) {
                stored[slot].push((value, weights[row] / total));
            }
        });
    }
    let of_column = |slot: usize| {
        let cells = || rows().map(|row| (features.get(row, slot), weights[row] / total));
        let mut entries = stored.get(slot).cloned().unwrap_or_else(|| cells().collect());
        entries.retain(|entry| entry.0 != 0.0);
        entries
    };
    let count = rows().count();
    let means = threads::collect(SORT_COST * features.stored(), columns.len(), |slot| {
        let mut entries = of_column(slot);
        if entries.len() < count {
            entries.push((0.0, 1.0 - entries.iter().map(|entry| entry.1).sum::<f64>()));
        }
        mean_difference(entries)
    });
    means.iter().sum()
}

/// The mean of |x − y| for two independent draws from these (value, probability).
fn mean_difference(mut entries: Vec<(f64, f64)>) -> f64 {
    entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = 0.0;
    // The gap between two neighbours counts whenever one draw is below it and the other above.
    let of_gap = |[lower, upper]: &[(f64, f64); 2]| {
        below += lower.1;
        2.0 * below * (1.0 - below).max(0.0) * (upper.0 - lower.0)
    };
    entries.array_windows().map(of_gap).sum()
}
