//! The polynomial kernel, (gamma·u·v + coef0)^degree.

use super::definition::{RANGE, is_moderate, only_here};
use super::entries::{Entries, dot};
use super::{Argument, Definiteness, Definition, Dot, LARGEST_RELATIVE_ERROR, TINY, TileError};
use crate::simd::{GROUP, Group, Real, Unit, affine, constant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Poly {
    pub gamma: f64,
    pub coef0: f64,
    pub degree: u32,
}

impl Poly {
    /// A bound on |gamma·u·v + coef0|, as the geometric mean of this for both rows.
    fn base(self, square: f64) -> f64 {
        self.gamma * square + self.coef0.abs()
    }
}

impl Definition for Poly {
    fn value(self, u: Entries, v: Entries) -> f64 {
        (self.gamma * dot(u, v) + self.coef0).powf(self.degree.into())
    }

    fn diagonal(self, square: f64) -> f64 {
        self.base(square).powf(self.degree.into())
    }

    fn definiteness(self) -> Definiteness {
        match (self.coef0, self.degree) {
            (0.0.., _) => Definiteness::Semidefinite,
            (_, 0 | 1) => Definiteness::Conditional,
            _ => Definiteness::Unknown,
        }
    }

    fn argument(self) -> Argument {
        Argument::Product
    }

    #[inline(always)]
    fn apply<U: Unit, T: Real, Kept: Real>(
        self,
        unit: U,
        groups: &mut [Group<U, T>],
        _: impl Fn(usize) -> U::Of<T>,
    ) {
        let ((gamma, coef0), degree) = (only_here(self.gamma, self.coef0), self.degree);
        for group in groups {
            let base = affine::<U, T>(unit, group, gamma, coef0);
            *group = if degree == 0 { [constant::<U, T>(unit, 1.0); GROUP] } else { base };
            for bit in (0..degree.max(1).ilog2()).rev() {
                for i in 0..GROUP {
                    let square = group[i] * group[i];
                    group[i] = if degree >> bit & 1 == 1 { square * base[i] } else { square };
                }
            }
        }
    }

    fn suits_single(self, size: f64, roundings: usize) -> bool {
        let error = f64::from(self.degree) * f32::ROUNDING * (roundings + 6) as f64;
        let is_in_range = self.base(size).max(self.diagonal(size)).max(size) <= RANGE;
        is_moderate(self.gamma) && is_in_range && error <= LARGEST_RELATIVE_ERROR
    }

    fn argument_error(self, dot: Dot) -> (f64, f64) {
        let degree = f64::from(self.degree);
        let slope = degree * self.base(dot.size).powf((degree - 1.0).max(0.0));
        (0.0, slope * self.gamma * dot.error + TINY)
    }

    fn tile_error(self, size: f64, terms: usize, summation: f64) -> TileError {
        TileError::of_product(self, (size, terms), 3.0 * f64::from(self.degree) + summation)
    }
}
