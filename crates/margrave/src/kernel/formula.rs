//! Any one of the built-in kernels, with its gamma resolved.

use super::entries::Entries;
use super::laplacian::Laplacian;
use super::poly::Poly;
use super::rbf::Rbf;
use super::sigmoid::Sigmoid;
use super::tanimoto::Tanimoto;
use super::{Argument, Definiteness, Definition, Dot, Linear, TileError};
use crate::simd::{Group, Real, Unit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Formula {
    Linear(Linear),
    Poly(Poly),
    Rbf(Rbf),
    Sigmoid(Sigmoid),
    Laplacian(Laplacian),
    Tanimoto(Tanimoto),
}

macro_rules! with_kernel {
    ($formula:expr, $kernel:ident => $body:expr) => {
        match $formula {
            Formula::Linear($kernel) => $body,
            Formula::Poly($kernel) => $body,
            Formula::Rbf($kernel) => $body,
            Formula::Sigmoid($kernel) => $body,
            Formula::Laplacian($kernel) => $body,
            Formula::Tanimoto($kernel) => $body,
        }
    };
}

impl Definition for Formula {
    fn value(self, u: Entries, v: Entries) -> f64 {
        with_kernel!(self, kernel => kernel.value(u, v))
    }

    fn diagonal(self, square: f64) -> f64 {
        with_kernel!(self, kernel => kernel.diagonal(square))
    }

    fn definiteness(self) -> Definiteness {
        with_kernel!(self, kernel => kernel.definiteness())
    }

    fn argument(self) -> Argument {
        with_kernel!(self, kernel => kernel.argument())
    }

    #[inline(always)]
    fn apply<U: Unit, T: Real, Kept: Real>(
        self,
        unit: U,
        groups: &mut [Group<U, T>],
        norms: impl Fn(usize) -> U::Of<T>,
    ) {
        with_kernel!(self, kernel => kernel.apply::<U, T, Kept>(unit, groups, norms))
    }

    fn suits_single(self, size: f64, roundings: usize) -> bool {
        with_kernel!(self, kernel => kernel.suits_single(size, roundings))
    }

    fn argument_error(self, dot: Dot) -> (f64, f64) {
        with_kernel!(self, kernel => kernel.argument_error(dot))
    }

    fn tile_error(self, size: f64, terms: usize, summation: f64) -> TileError {
        with_kernel!(self, kernel => kernel.tile_error(size, terms, summation))
    }
}
