//! What a built-in kernel must say about itself.
//!
//! Every such kernel is a function of one sum over the features of two rows, its *argument* p. A
//! back end computes p for many pairs at once, and the kernel turns p into its value.
//!
//! In the error bounds, ε is one rounding in f32. A row's *size* is ‖u‖², or ‖u‖₁ under the
//! Manhattan metric, after the centring and scaling that its [`Argument`] allows.

use super::entries::{Entries, Metric};
use crate::simd::{Group, Real, Unit};

/// The largest relative error for which f32 is of use, and first-order bounds hold.
pub(crate) const LARGEST_RELATIVE_ERROR: f64 = 0.01;
/// More than an f32 value can be off by underflow, or where 2^p levels off.
pub(crate) const TINY: f64 = 1e-18;
/// Within this and its inverse, the product of three numbers is a normal f32.
pub(super) const RANGE: f64 = 1e12;

pub(crate) trait Definition: Copy {
    /// k(u, v), plainly. This is the reference for the vector routines, and their fallback.
    fn value(self, u: Entries, v: Entries) -> f64;

    /// An m² for a row with this ‖u‖², such that |k(u, v)| ≤ m_u·m_v. It is k(u, u) if the kernel
    /// is positive semidefinite.
    fn diagonal(self, square: f64) -> f64;

    fn definiteness(self) -> Definiteness;

    fn argument(self) -> Argument;

    /// Replaces each p by its kernel value, accurate enough to be kept as a `Kept`. `norms(i)` is
    /// the h of vector i, under [`Argument::DistanceAndNorms`].
    fn apply<U: Unit, T: Real, Kept: Real>(
        self,
        unit: U,
        groups: &mut [Group<U, T>],
        norms: impl Fn(usize) -> U::Of<T>,
    );

    /// Whether f32 keeps a row of this size in range, and the error bounds valid, when its argument
    /// passes through so many roundings.
    fn suits_single(self, size: f64, roundings: usize) -> bool;

    /// The error of a value whose formula is applied in f64 to an inexact argument, as this row's
    /// (relative, absolute) part. For two rows, each kind is the geometric mean of their parts.
    fn argument_error(self, dot: Dot) -> (f64, f64);

    /// This row's part of the error of a value that is computed wholly in f32, from so many
    /// non-zero `terms`, and then passes through `summation` more roundings.
    fn tile_error(self, size: f64, terms: usize, summation: f64) -> TileError;
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Definiteness {
    /// It may be indefinite.
    Unknown,
    /// Positive semidefinite for coefficients that sum to 0, which is enough for the dual problem.
    Conditional,
    Semidefinite,
    /// Positive definite on distinct rows, so any labels can be separated.
    Definite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Argument {
    /// p = u·v.
    Product,
    /// p = −rate·distance(u, v). Rows may be centred and scaled beforehand.
    Distance { metric: Metric, rate: f64 },
    /// p = −‖u − v‖²/2, and beside it h = −(‖u‖² + ‖v‖²)/2.
    DistanceAndNorms,
}

impl Argument {
    #[inline(always)]
    pub fn metric(self) -> Metric {
        match self {
            Self::Distance { metric, .. } => metric,
            Self::Product | Self::DistanceAndNorms => Metric::SquaredEuclidean,
        }
    }
}

/// What is known of a row's arguments. With another row, one is off by at most the geometric mean
/// of their errors.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dot {
    pub size: f64,
    pub error: f64,
}

/// How the parts of two rows combine into a bound.
#[derive(Clone, Copy)]
pub(crate) enum TileError {
    Sum(f64),
    GeometricMean(f64),
}

impl TileError {
    /// For a function of u·v that adds so many `roundings` of its own.
    pub(super) fn of_product(
        kernel: impl Definition,
        (size, terms): (f64, usize),
        roundings: f64,
    ) -> Self {
        // Six more roundings: those of both rows, of gamma and of its product.
        let dot = Dot { size, error: f32::ROUNDING * (terms + 6) as f64 * size };
        let own = f32::ROUNDING * roundings * kernel.diagonal(size);
        Self::GeometricMean(kernel.argument_error(dot).1 + own)
    }
}

pub(super) fn is_moderate(value: f64) -> bool {
    (1.0 / RANGE..=RANGE).contains(&value)
}

/// Keeps arithmetic on a kernel's parameters within its own branch. The compiler would hoist it, and
/// under another kernel their bytes can be subnormal numbers, which are slow.
#[inline(always)]
pub(super) fn only_here(gamma: f64, coef0: f64) -> (f64, f64) {
    std::hint::black_box((gamma, coef0))
}
