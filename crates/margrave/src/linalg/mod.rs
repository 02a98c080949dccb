//! Numerical routines that the solvers share. They choose the instruction set themselves.

mod cholesky;
mod conjugate_gradients;
mod line_search;
mod newton_system;
mod vector;

pub(crate) use cholesky::Cholesky;
pub(crate) use conjugate_gradients::{Preconditioner, conjugate_gradients};
pub(crate) use line_search::line_search;
pub(crate) use newton_system::{
    Factor, Hessian, NewtonSystem, cholesky, factor_cost, largest_factor,
};
pub(crate) use vector::*;

pub(crate) use crate::simd::{
    Aligned, NARROW_TERMS, PADDING, Partner, Real, Top, UPDATED_ROWS, squared_norm,
};
