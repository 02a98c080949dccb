//! The linear kernel, u·v.

use super::entries::{Entries, dot};
use super::{Argument, Definiteness, Definition, Dot, TileError};
use crate::simd::{Group, Real, Unit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Linear;

impl Definition for Linear {
    fn value(self, u: Entries, v: Entries) -> f64 {
        dot(u, v)
    }

    fn diagonal(self, square: f64) -> f64 {
        square
    }

    fn definiteness(self) -> Definiteness {
        Definiteness::Semidefinite
    }

    fn argument(self) -> Argument {
        Argument::Product
    }

    #[inline(always)]
    fn apply<U: Unit, T: Real, Kept: Real>(
        self,
        _: U,
        _: &mut [Group<U, T>],
        _: impl Fn(usize) -> U::Of<T>,
    ) {
    }

    /// Its sums go through w, which is cheap enough in f64.
    fn suits_single(self, _: f64, _: usize) -> bool {
        false
    }

    fn argument_error(self, dot: Dot) -> (f64, f64) {
        (0.0, dot.error)
    }

    fn tile_error(self, size: f64, terms: usize, summation: f64) -> TileError {
        TileError::of_product(self, (size, terms), summation)
    }
}
