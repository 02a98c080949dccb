//! The Laplacian kernel, exp(−gamma·‖u − v‖₁).

use std::f64::consts::{LN_2, LOG2_E};

use super::entries::{Entries, distance};
use super::rbf::{exponent_suits_single, exponential_tile_error};
use super::{Argument, Definiteness, Definition, Dot, Metric, TINY, TileError};
use crate::simd::{Group, Real, Unit, exp2};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Laplacian {
    pub gamma: f64,
}

impl Definition for Laplacian {
    fn value(self, u: Entries, v: Entries) -> f64 {
        (-self.gamma * distance(Metric::Manhattan, u, v)).exp()
    }

    fn diagonal(self, _: f64) -> f64 {
        1.0
    }

    fn definiteness(self) -> Definiteness {
        Definiteness::Definite
    }

    #[inline(always)]
    fn argument(self) -> Argument {
        Argument::Distance { metric: Metric::Manhattan, rate: self.gamma * LOG2_E }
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

    /// A partial sum is minus half the distance so far, less half the features still to come. So it
    /// is bounded as under the RBF kernel, with ‖u‖₁ for the size.
    fn tile_error(self, size: f64, terms: usize, summation: f64) -> TileError {
        exponential_tile_error(size, terms, summation)
    }
}
