//! A sound bound on the error of kernel sums made with f32 tiles.
//!
//! Let ε be one rounding, h = ‖x‖²/2 of a placed row, z = −‖u − v‖²/2 the exponent, and n the
//! number of terms in the dot product. Every partial sum of the tile is at most h_u + h_v + |z| in
//! size. So the n additions, the two offsets and the rounding of the rows together move z by at
//! most ε·(n + 3)·(h_u + h_v + |z|). Since k = 2^z ≤ 1 and k·|z|·ln 2 ≤ 1/e, a term c·k is off by
//! at most
//!
//! |c|·ε·((n + 3)·(ln 2·(h_u + h_v) + 1/e) + the roundings of exp2 and of the summation).

use std::f64::consts::{E, LN_2};

use crate::simd::{Points, Real};

/// The largest error of an exponent for which the tile is of use and the bound's first-order
/// terms dominate.
const LARGEST_EXPONENT_ERROR: f64 = 0.01;
/// Covers the second-order terms.
const SLACK: f64 = 1.02;

/// How far multipliers have moved, as the bound measures it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Travel {
    /// The error for each term of a row's dot products, and its growth with the row's h.
    pub(super) per_term: f64,
    pub(super) per_term_and_h: f64,
    /// The error that does not depend on the row.
    pub(super) fixed: f64,
}

impl Travel {
    pub(super) fn new(
        points: &Points<f32>,
        moves: &[(u32, f64)],
        summation_roundings: f64,
    ) -> Self {
        let (mut distance, mut weighted) = (0.0, 0.0);
        for &(row, change) in moves {
            distance += change.abs();
            weighted += change.abs() * half_norm(points, row);
        }
        let unit = SLACK * f32::ROUNDING;
        Self {
            per_term: unit * (LN_2 * weighted + distance / E),
            per_term_and_h: unit * LN_2 * distance,
            fixed: unit * (f32::EXP_ROUNDINGS + summation_roundings) * distance,
        }
    }

    #[inline]
    pub(super) fn error_at(&self, points: &Points<f32>, row: u32) -> f64 {
        let per_term = self.per_term + self.per_term_and_h * half_norm(points, row);
        (points.terms(row) + 3) as f64 * per_term + self.fixed
    }
}

#[inline]
pub(super) fn half_norm<T: Real>(points: &Points<T>, row: u32) -> f64 {
    -points.offsets[row as usize].into()
}

/// The largest error of the exponent between a row and its neighbours.
pub(super) fn exponent_error<T: Real>(points: &Points<T>, row: u32) -> f64 {
    T::ROUNDING * (points.terms(row) + 3) as f64 * 2.0 * half_norm(points, row)
}

/// Whether the rows lie near enough to their centre for f32.
pub(super) fn suits_single(points: &Points<f32>, rows: &[u32]) -> bool {
    rows.iter().all(|&row| exponent_error(points, row) <= LARGEST_EXPONENT_ERROR)
}

/// Whether the rows lie near enough to their centre for the f64 tile to count as exact.
pub(super) fn suits_double(points: &Points<f64>, rows: &[u32]) -> bool {
    rows.iter().all(|&row| exponent_error(points, row) <= CHECK_ERROR)
}

/// The most that a kernel value may be off in the tile that checks f32 sums.
pub(crate) const CHECK_ERROR: f64 = 1e-11;
