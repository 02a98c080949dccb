//! LIBLINEAR's problems, solved through w.
//!
//! A row x_i, which ends in a constant for the intercept, has a target t_i, a weight C_i and the
//! *slack* r_i = t_i − w·x_i. Its *excess* is how far r_i lies beyond ±ε, on the sides that count:
//! one for a class, and both in regression. With p = 1 or 2, the problem and its dual are
//!
//! ```text
//! minimise  ½‖w‖² + Σ C_i·excess_i^p
//! maximise  Σ (t_i·β_i − ε·|β_i| − [p = 2]·β_i²/(4·C_i)) − ½‖Σ β_i·x_i‖²,  with |β_i| ≤ C_i if p = 1.
//! ```
//!
//! [`rounds`] picks the rows that matter, for all classes at once. On those, [`coordinates`] is tried,
//! and [`newton`] takes over if that stalls. [`lasso`] has ‖w‖₁ in place of ½‖w‖², and [`joint`] one
//! problem for all classes.

mod convergence;
mod coordinates;
mod hessian;
mod joint;
mod joint_hessian;
pub(crate) mod lasso;
mod newton;
mod part;
pub(crate) mod rounds;
mod rows;
mod terms;

pub(crate) use convergence::Solved;
pub(crate) use joint::Joint;
pub(crate) use part::Part;
pub(crate) use rows::{Rows, restricted, within};
pub(crate) use terms::Loss;
