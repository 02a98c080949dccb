//! Fits from sums over the rows, so that those can stream past, or lie on other machines.
//!
//! A row has some *values* v_i: its kernel values with a basis, or its features; and then a constant.
//! With its target t_i and weight C_i, its *excess* is how far t_i − v_i·x lies beyond ±ε, on the sides
//! that count. Each machine solves
//!
//! ```text
//! minimise  ½·xᵀPx + Σ C_i·loss(excess_i),
//! ```
//!
//! where P is the kernel matrix of the basis, or the identity. The loss is the square, or a Huber
//! loss whose smoothing falls in each round. [`pass`] makes the sums of some rows, and keeps nothing
//! between calls. [`lbfgs`] asks for them: it is L-BFGS, which starts from the Hessian of a sample of the rows.

mod lbfgs;
mod loss;
mod pass;
mod problem;

pub use lbfgs::Source;
pub(crate) use lbfgs::{bytes_needed, solve};
pub use pass::Request;
pub(crate) use pass::{Partition, Term, chance};
pub(crate) use problem::{Design, Problem, Side};
