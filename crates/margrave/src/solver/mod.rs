//! The solvers. [`smo`] works on the dual problem through a kernel matrix, and [`linear`] through w.

pub(crate) mod linear;
mod report;
mod smo;

pub use report::{FitReport, Status};
pub(crate) use smo::{
    Budget, Equality, Objective, Problem, Solution, Unit, Variable, Variables, solve,
};
