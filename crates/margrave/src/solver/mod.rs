//! One solver for every dual problem.
//!
//! In the signed variables β_i = y_i·α_i, with a target t_i (y_i times the margin) and a pull
//! ρ_i = y_i·r_i for each, and
//!
//! ```text
//! s = Σ t_i·β_i        q = Σ β_i·β_j·k(x_i, x_j)        D = 1 + Σ ρ_i·β_i,
//! ```
//!
//! it maximises s − q/2, s − q/(2D) or s·D − q/2, subject to lower_i ≤ β_i ≤ upper_i, with Σ β_i
//! held at its starting value: over all variables, or for each sign apart.
//!
//! It is a decomposition method. Some variables are solved on their own, by pair steps with
//! second-order selection (Fan, Chen and Lin, JMLR 2005) and, where those crawl, Newton steps on the
//! free variables. The others then learn of the moves in one pass. [`solve()`] alternates between
//! that [`descent`] and an [`audit`] of its rounding. `docs/architecture.md` has a glossary.

mod audit;
mod block;
mod budget;
mod bursts;
mod cached_scan;
mod cached_steps;
mod cholesky;
mod descent;
mod face;
mod ladder;
mod linear;
mod newton_path;
mod objective;
mod pair_steps;
mod plan;
mod problem;
mod report;
mod searches;
mod shrinkage;
mod solve;
mod start;
mod survey;
#[cfg(test)]
mod tests;
mod variables;
mod verdict;
mod working_set;

pub(crate) use budget::Budget;
pub(crate) use cholesky::Cholesky;
pub(crate) use objective::Objective;
use objective::Totals;
pub(crate) use problem::{Problem, Solution, Unit};
pub use report::{FitReport, Status};
pub(crate) use searches::{conjugate_gradients, flat_step};
pub(crate) use solve::solve;
pub(crate) use variables::{Equality, Variable, Variables};
