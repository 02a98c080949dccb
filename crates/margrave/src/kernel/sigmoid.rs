//! The sigmoid kernel, tanh(gamma·u·v + coef0).

use std::f64::consts::LOG2_E;

use super::definition::{RANGE, is_moderate, only_here};
use super::entries::{Entries, dot};
use super::{Argument, Definiteness, Definition, Dot, LARGEST_RELATIVE_ERROR, TileError};
use crate::simd::{EXP_ROUNDINGS, Group, Lanes, Real, Unit, affine, constant, exp2};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sigmoid {
    pub gamma: f64,
    pub coef0: f64,
}

impl Definition for Sigmoid {
    fn value(self, u: Entries, v: Entries) -> f64 {
        (self.gamma * dot(u, v) + self.coef0).tanh()
    }

    fn diagonal(self, _: f64) -> f64 {
        1.0
    }

    fn definiteness(self) -> Definiteness {
        Definiteness::Unknown
    }

    fn argument(self) -> Argument {
        Argument::Product
    }

    /// tanh x = (1 − e^(−2x)) / (1 + e^(−2x)).
    #[inline(always)]
    fn apply<U: Unit, T: Real, Kept: Real>(
        self,
        unit: U,
        groups: &mut [Group<U, T>],
        _: impl Fn(usize) -> U::Of<T>,
    ) {
        let (gamma, coef0) = only_here(self.gamma, self.coef0);
        let one = constant::<U, T>(unit, 1.0);
        for group in groups {
            *group = affine::<U, T>(unit, group, -2.0 * LOG2_E * gamma, -2.0 * LOG2_E * coef0);
            for exponent in &mut *group {
                *exponent = exponent.min(constant::<U, T>(unit, 60.0));
            }
            exp2::<U, T, Kept>(unit, group);
            for power in group {
                *power = (one - *power) / (one + *power);
            }
        }
    }

    fn suits_single(self, size: f64, _: usize) -> bool {
        is_moderate(self.gamma) && size <= RANGE && self.coef0.abs() <= 1.0 / LARGEST_RELATIVE_ERROR
    }

    fn argument_error(self, dot: Dot) -> (f64, f64) {
        // Near 0, the polynomial for 2^x leaves an error that is not relative.
        (0.0, self.gamma * dot.error + 0.05 * f32::ROUNDING)
    }

    fn tile_error(self, size: f64, terms: usize, summation: f64) -> TileError {
        TileError::of_product(self, (size, terms), EXP_ROUNDINGS + 2.0 + summation)
    }
}
