//! The RBF kernel, exp(−gamma·‖u − v‖²).

use std::f64::consts::{E, LN_2, LOG2_E};

use super::entries::{Entries, distance};
use super::{
    Argument, Definiteness, Definition, Dot, LARGEST_RELATIVE_ERROR, Metric, TINY, TileError,
};
use crate::simd::{EXP_ROUNDINGS, Group, Real, Unit, exp2};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rbf {
    pub gamma: f64,
}

impl Definition for Rbf {
    fn value(self, u: Entries, v: Entries) -> f64 {
        (-self.gamma * distance(Metric::SquaredEuclidean, u, v)).exp()
    }

    fn diagonal(self, _: f64) -> f64 {
        1.0
    }

    fn definiteness(self) -> Definiteness {
        Definiteness::Definite
    }

    #[inline(always)]
    fn argument(self) -> Argument {
        Argument::Distance { metric: Metric::SquaredEuclidean, rate: self.gamma * LOG2_E }
    }

    #[inline(always)]
    fn apply<U: Unit, T: Real, Kept: Real>(
        self,
        unit: U,
        groups: &mut [Group<U, T>],
        _: impl Fn(usize) -> U::Of<T>,
    ) {
        for group in groups {
            exp2::<U, T, Kept>(unit, group);
        }
    }

    fn suits_single(self, size: f64, roundings: usize) -> bool {
        exponent_suits_single(size, roundings)
    }

    fn argument_error(self, dot: Dot) -> (f64, f64) {
        (LN_2 * dot.error, TINY)
    }

    fn tile_error(self, size: f64, terms: usize, summation: f64) -> TileError {
        exponential_tile_error(size, terms, summation)
    }
}

pub(super) fn exponent_suits_single(size: f64, roundings: usize) -> bool {
    f32::ROUNDING * (roundings + 3) as f64 * size <= LARGEST_RELATIVE_ERROR
}

/// Of k = 2^p, where p is minus a distance.
///
/// Let h = size/2, and n the number of terms. Every partial sum of the tile is at most
/// h_u + h_v + |p| in size. So the additions, the two offsets and the rounding of the rows together
/// move p by at most ε·(n + 3)·(h_u + h_v + |p|). Since k ≤ 1 and k·|p|·ln 2 ≤ 1/e, that moves k by
/// at most ε·(n + 3)·(ln 2·(h_u + h_v) + 1/e).
pub(super) fn exponential_tile_error(size: f64, terms: usize, summation: f64) -> TileError {
    let exponent = (terms + 3) as f64 * (LN_2 * 0.5 * size + 0.5 / E);
    TileError::Sum(f32::ROUNDING * (exponent + 0.5 * (EXP_ROUNDINGS + summation)))
}
