//! Every choice between f32 and f64: for training, for prediction and for a reduced basis.
//!
//! Each kernel says which rows f32 can represent. The rules here say whether f32 is then accurate
//! enough for the purpose. A solver that f32 does not get to its tolerance can still switch to f64.

use super::fixed_point_tile::DENSE_RUN;
use super::placement::{Placement, Sum};
use super::rounding::CHECK_ERROR;
use crate::kernel::{Definition, Dot, Formula, Kernel, LARGEST_RELATIVE_ERROR};
use crate::simd::{Points, Real};

/// Training starts in f64 if the rounding expected in the decision values is larger than this. What
/// f32 would find is then not worth its time as a start.
const NOISIEST_IN_SINGLE: f64 = 0.05;
/// A model with fewer multiply-adds for a row than this always predicts in f64.
pub(super) const SMALLEST_SINGLE: usize = 4096;
/// However few the features, a value costs about as much as this many.
const FORMULA_TERMS: usize = 10;
/// Rounding that is this many times below the tolerance is taken to be harmless.
pub(super) const SAFETY: f64 = 8.0;
/// With a larger error than this, too many rows would be evaluated twice.
const ROUGHEST_FOR_SIGNS: f64 = 0.02;

/// What one problem asks of its kernel matrix.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// The most that the cache may take.
    pub cache_bytes: usize,
    /// The norm of the variables' C_i·k(x_i, x_i), by which rounding in the values is multiplied.
    pub magnification: f64,
    /// Whether it needs f64 in any case.
    pub is_delicate: bool,
}

/// The placement for f32, if the kernel has one. The linear kernel goes through w in f64.
pub(super) fn single_placement(kernel: &Kernel) -> Option<Placement> {
    kernel.formula().filter(|_| *kernel != Kernel::Linear).map(Placement::fast)
}

/// Whether values that are finished in f64 from these arguments may be kept in f32.
pub(super) fn may_narrow(formula: Formula, dots: &[Dot], rows: &[u32]) -> bool {
    rows.iter().map(|&row| dots[row as usize]).all(|dot| {
        formula.suits_single(dot.size, DENSE_RUN)
            && formula.argument_error(dot).0 <= LARGEST_RELATIVE_ERROR
    })
}

/// Whether a problem starts in f32, given that its kernel values may be in f32.
pub(super) fn trains_in_single(demand: Demand) -> bool {
    f64::from(f32::EPSILON) * demand.magnification <= NOISIEST_IN_SINGLE && !demand.is_delicate
}

/// Whether f32 is worth a trial, for a model with so many support vectors and terms in each.
pub(super) fn tries_single_prediction(vectors: usize, terms: usize) -> bool {
    vectors * terms.max(FORMULA_TERMS) >= SMALLEST_SINGLE
}

/// What f32 is good for in prediction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Adequacy {
    Values,
    /// Only the signs of outputs that are farther than `doubt` from 0.
    Signs {
        doubt: f64,
    },
    Nothing,
}

/// From the largest error of f32 in a trial.
pub(super) fn adequacy(error: f64, tol: f64) -> Adequacy {
    match SAFETY * error {
        bound if bound <= tol => Adequacy::Values,
        bound if bound <= ROUGHEST_FOR_SIGNS => Adequacy::Signs { doubt: 2.0 * bound },
        _ => Adequacy::Nothing,
    }
}

/// Whether a reduced basis may take the fast placement in `T`. A polynomial's values span too many
/// orders for their differences to survive f32.
pub(super) fn suits_basis<T: Real>(fast: Placement, points: &Points<T>, rows: &[u32]) -> bool {
    fast.sum == Sum::Expanded && rows.iter().all(|&row| suits(fast, points, row))
}

/// Whether an expanded distance in f64 is within [`CHECK_ERROR`], for a row of this size and so many
/// terms.
pub(super) fn is_near(size: f64, terms: usize) -> bool {
    f64::ROUNDING * (terms + 3) as f64 * size <= CHECK_ERROR
}

/// Whether a tile of `T` is exact enough for a placed row.
pub(super) fn suits<T: Real>(placement: Placement, points: &Points<T>, row: u32) -> bool {
    let size = || placement.size(points, row);
    match T::IS_SINGLE {
        true => placement.formula.suits_single(size(), points.terms(row)),
        false => !placement.cancels() || is_near(size(), points.terms(row)),
    }
}
