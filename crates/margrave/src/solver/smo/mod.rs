//! One SMO solver for every dual problem.
//!
//! The variables are signed: β_i = y_i·α_i. Each has a target t_i, which is y_i times its margin, and a
//! signed quality ρ_i = y_i·r_i. With
//!
//! ```text
//! s = Σ t_i·β_i        q = Σ β_i·β_j·k(x_i, x_j)        D = 1 + Σ ρ_i·β_i,
//! ```
//!
//! it maximises s − q/2, which is LIBSVM's problem, or s − q/(2D) or s·D − q/2. The constraints are
//! lower_i ≤ β_i ≤ upper_i, and that Σ β_i keeps its starting value. In the ν forms that holds for each
//! sign apart, so there are two *groups* of variables. The *gradient* of a variable is that of q/2:
//! Σ_j β_j·k(x_i, x_j). Under a squared loss no bound is finite, and each variable has a *ridge*,
//! 1/(2C_i), on its diagonal entry of the kernel. That is part of q and of the gradient.
//!
//! In plain C-SVC, t_i = y_i, ρ_i = 0 and D = 1, and β_i lies in [0, C_i] or [−C_i, 0]. The gradient is
//! then f(x_i) − b, and LIBSVM's G_i is y_i·gradient_i − 1.
//!
//! [`decomposition`] is the main loop. It selects a working set, fetches its block of the kernel, solves
//! that subproblem, and updates the other gradients. A subproblem is solved by SMO steps with
//! second-order selection (Fan, Chen and Lin, JMLR 2005), and by Newton steps where those are slow.
//! [`solve()`] alternates between that loop and a [`kkt_check`] that allows for rounding.

mod block;
mod budget;
mod bursts;
mod cached_scan;
mod cached_steps;
mod continuation;
mod decomposition;
mod kkt;
mod kkt_check;
mod linear_start;
mod newton;
mod newton_path;
mod objective;
mod plan;
mod problem;
mod rescaling;
mod solution;
mod solve;
mod start;
mod steps;
#[cfg(test)]
mod tests;
mod variables;
mod working_set;

pub(crate) use budget::Budget;
pub(crate) use objective::Objective;
use objective::Totals;
pub(crate) use problem::{Problem, Solution, Unit};
pub(crate) use solve::solve;
pub(crate) use variables::{Equality, Variable, Variables};

use super::{FitReport, Status};
