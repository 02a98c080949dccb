//! Sound bounds on the rounding in kernel values and their sums.
//!
//! Every bound is a product of one number for each of the two rows, so the error of a whole sum
//! takes one multiplication for each row that it belongs to. Let ε be one rounding.

use super::SKIP;
use super::placement::Placement;
use crate::kernel::{Definition, Dot, Formula, TileError};
use crate::simd::{NARROW_TERMS, NARROWED_ROUNDINGS, Points, Real};

/// The most that a kernel value may be off in the f64 tile that checks f32 sums.
pub(crate) const CHECK_ERROR: f64 = 1e-11;
/// Covers the second-order terms.
const SLACK: f64 = 1.02;
/// Those of a sum over stored values: the rounding of the weight, and a short run of additions.
const STORED_SUM_ROUNDINGS: f64 = NARROW_TERMS as f64 + 1.0;

/// Each row's factor in the bounds.
#[derive(Default)]
pub(crate) struct RoundingBound {
    /// A move by c of row j adds at most |c|·running_i·running_j to the error of row i's gradient.
    pub(super) running: Vec<f64>,
    /// The value k itself is off by at most relative_i·relative_j·|k| + absolute_i·absolute_j.
    /// These are empty where only the running bound is known.
    pub(super) relative: Vec<f64>,
    pub(super) absolute: Vec<f64>,
}

impl RoundingBound {
    /// Adds the most that `moves` (row, change) can round the gradients of these rows, and counts
    /// the rows other than [`SKIP`].
    pub fn add_errors(&self, moves: &[(u32, f64)], rows: &[u32], errors: &mut [f64]) -> usize {
        let of = |row: u32| self.running[row as usize];
        let travel: f64 = moves.iter().map(|&(row, change)| change.abs() * of(row)).sum();
        let targets = rows.iter().zip(errors).filter(|(row, _)| **row != SKIP);
        targets.map(|(&row, error)| *error += travel * of(row)).fold(0, |n, ()| n + 1)
    }

    /// Of f64, for rows whose values are at most m_i·m_j.
    pub(super) fn double(magnitudes: impl Iterator<Item = f64>) -> Self {
        Self { running: magnitudes.map(|m| f64::EPSILON.sqrt() * m).collect(), ..Self::default() }
    }

    /// Of values that are finished in f64, and kept in f32.
    pub(super) fn narrowed(formula: Formula, dots: &[Dot]) -> Self {
        let mut bound = Self::default();
        for &dot in dots {
            let (magnitude, (passed_on, absolute)) =
                (formula.diagonal(dot.size), formula.argument_error(dot));
            let relative = NARROWED_ROUNDINGS * f32::ROUNDING + passed_on;
            let in_sums = (relative + STORED_SUM_ROUNDINGS * f32::ROUNDING) * magnitude + absolute;
            bound.running.push((SLACK * in_sums).sqrt());
            bound.relative.push((SLACK * relative).sqrt());
            bound.absolute.push((SLACK * absolute).sqrt());
        }
        bound
    }

    /// Of plain f32 tiles, whose sums pass through so many roundings.
    pub(super) fn tiled(
        placement: Placement,
        points: &Points<f32>,
        rows: &[u32],
        summation: f64,
    ) -> Self {
        let (summation, mut is_sum) = (summation.max(STORED_SUM_ROUNDINGS), false);
        let part = |row: u32| {
            let error = placement.formula.tile_error(
                placement.size(points, row),
                points.terms(row),
                summation,
            );
            let (TileError::Sum(part) | TileError::GeometricMean(part)) = error;
            is_sum = matches!(error, TileError::Sum(_));
            part
        };
        let parts: Vec<f64> = (0..points.offsets.len() as u32).map(part).collect();
        let squares = if is_sum { sum_as_product(&parts, rows) } else { parts };
        Self { running: squares.iter().map(|s| (SLACK * s).sqrt()).collect(), ..Self::default() }
    }
}

/// For positive a, some b with a_i + a_j ≤ √(b_i·b_j). Any A > 0 gives b = a²/A + A, and the mean
/// over the training `rows` makes that tight for most of them.
pub(super) fn sum_as_product(parts: &[f64], rows: &[u32]) -> Vec<f64> {
    let mean = rows.iter().map(|&row| parts[row as usize]).sum::<f64>() / rows.len() as f64;
    parts.iter().map(|part| part.powi(2) / mean + mean).collect()
}
