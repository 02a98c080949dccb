//! Tanimoto's kernel, u·v / (‖u‖² + ‖v‖² − u·v), and 1 for two rows of zeros.

use super::definition::is_moderate;
use super::entries::{Entries, dot};
use super::{Argument, Definiteness, Definition, Dot, LARGEST_RELATIVE_ERROR, TINY, TileError};
use crate::simd::{GROUP, Group, Lanes, Real, Unit, constant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tanimoto;

impl Definition for Tanimoto {
    fn value(self, u: Entries, v: Entries) -> f64 {
        let (product, squares) = (dot(u, v), dot(u, u) + dot(v, v));
        if squares == 0.0 { 1.0 } else { product / (squares - product) }
    }

    /// It is 1, unless the sums that it is made from would overflow.
    fn diagonal(self, square: f64) -> f64 {
        if (4.0 * square).is_finite() { 1.0 } else { f64::INFINITY }
    }

    fn definiteness(self) -> Definiteness {
        Definiteness::Semidefinite
    }

    fn argument(self) -> Argument {
        Argument::DistanceAndNorms
    }

    /// k = 1 − 2p/(h + p). Two rows of zeros have p = h = 0, and get 1.
    #[inline(always)]
    fn apply<U: Unit, T: Real, Kept: Real>(
        self,
        unit: U,
        groups: &mut [Group<U, T>],
        norms: impl Fn(usize) -> U::Of<T>,
    ) {
        let least = if T::IS_SINGLE { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let (one, top) = (constant::<U, T>(unit, 1.0), constant::<U, T>(unit, -least));
        for (index, group) in groups.iter_mut().enumerate() {
            for (i, p) in group.iter_mut().enumerate() {
                *p = one - (*p + *p) / (norms(GROUP * index + i) + *p).min(top);
            }
        }
    }

    fn suits_single(self, size: f64, roundings: usize) -> bool {
        let error = 4.0 * f32::ROUNDING * (roundings + 3) as f64;
        (size == 0.0 || is_moderate(size)) && error <= LARGEST_RELATIVE_ERROR
    }

    /// The slope of k in u·v is at most 4/(‖u‖² + ‖v‖²) ≤ 2/(‖u‖·‖v‖). A row of zeros has exact
    /// products.
    fn argument_error(self, dot: Dot) -> (f64, f64) {
        (0.0, if dot.size > 0.0 { 2.0 * dot.error / dot.size } else { 0.0 } + 16.0 * f64::ROUNDING)
    }

    /// Partial sums are at most s = ‖u‖² + ‖v‖², so p is off by ε·(terms + 3)·s, and the slope is at
    /// most 4/s. The rounding of h and the formula itself add less than 8ε.
    fn tile_error(self, _: f64, terms: usize, summation: f64) -> TileError {
        TileError::GeometricMean(
            f32::ROUNDING * (4.0 * (terms + 3) as f64 + 8.0 + summation) + TINY,
        )
    }
}
