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
//! free variables. The others then learn of the moves in one pass. [`solve`] alternates between
//! that [`descent`] and an [`audit`] of its rounding. `docs/architecture.md` has a glossary.

mod audit;
mod block;
mod budget;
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
mod report;
mod shrinkage;
mod start;
mod survey;
#[cfg(test)]
mod tests;
mod variables;
mod verdict;
mod working_set;

use audit::{Audit, Terms};
pub(crate) use budget::Budget;
use descent::Descent;
pub(crate) use objective::Objective;
use objective::Totals;
pub use report::{FitReport, Status};
pub(crate) use variables::{Equality, Variable, Variables};
use verdict::Ending;

use crate::error::{NoSolution, Result};
use crate::kernel::{CHECK_ERROR, Gram, Memory, Precision, View};

use crate::run::Run;

/// Each check in f64 corrects the sums that it looks at. If f32 has not got there after this many,
/// it is not going to.
const CHECKS_IN_SINGLE: usize = 4;
/// The same in f64. More would only prolong a fit that rounding has stopped.
const CHECKS: usize = 24;
/// f32 is not asked for a smaller violation than this, where it would mostly chase its own
/// rounding.
const TIGHTEST_IN_SINGLE: f64 = 1e-4;
/// From this aim on, f32 can be asked for a fifth of it.
const ROOMIEST_AIM: f64 = 5.0 * TIGHTEST_IN_SINGLE;
/// f32 is not used if the rounding expected in the decision values is larger than this. Beyond it,
/// what f32 finds is no better a start than it costs.
const NOISIEST_IN_SINGLE: f64 = 0.05;
/// The solver aims a little inside the tolerance, so that the check seldom sends it back.
const AIM: f64 = 0.9;
/// The violation at which an exact finish stops.
const EXACT: f64 = 1e-11;

/// What to solve, besides the variables.
pub(crate) struct Problem<'a> {
    pub gram: &'a Gram<'a>,
    pub objective: Objective,
    /// Go on past the tolerance, as far as f64 allows. It costs little on a small problem.
    pub exact_finish: bool,
    pub unit: Unit,
    pub budget: Budget,
}

impl<'a> Problem<'a> {
    /// The kernel in the precision to start with, and with what an earlier problem has stored.
    pub fn view(&self, variables: &Variables, memory: Memory, run: &'a Run) -> View<'a> {
        let squares: f64 = variables.reaches(self.gram).map(|reach| reach * reach).sum();
        let is_quiet = f64::from(f32::EPSILON) * squares.sqrt() <= NOISIEST_IN_SINGLE;
        // Negative quality values can bring D near 0, which magnifies every error.
        let is_delicate = self.exact_finish || variables.has_negative_quality();
        let mut view = View::new(self.gram, run, self.budget.cache, memory);
        view.set_single(self.gram.has_single() && is_quiet && !is_delicate);
        view
    }
}

/// What the tolerance is a share of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    /// 1, or the spread of the decision values if that is less.
    Margin,
    /// The same, where even a large bound may leave that spread far below 1.
    Spread,
    /// Half the gap between the two biases, by which the decision values will be divided; 1 at most.
    Gap,
}

pub(crate) struct Solution {
    /// b; the second is that of the negative variables under [`Equality::EachSign`].
    pub biases: [f64; 2],
    /// D.
    pub normaliser: f64,
    /// The model is β times this.
    pub shrinkage: f64,
    /// The largest value of a variable that can grow.
    pub top: f64,
    /// The factor on `tol` that the spread of the decision values called for.
    pub scale: f64,
    pub report: FitReport,
}

/// Moves the variables from where they are to the optimum. `progress` hears the steps taken and
/// the violation.
pub(crate) fn solve(
    problem: &Problem,
    (variables, view): (&mut Variables, &mut View),
    run: &Run,
    progress: &dyn Fn(u64, f64),
) -> Result<Solution> {
    let tol = run.options.tol;
    let resolution = verdict::Resolution::new(problem, variables);
    let mut descent = Descent::new(problem, (variables, view), run, progress);
    let mut halt = ladder::climb(problem, (variables, view), &mut descent, run)?;
    let checks = if halt.is_some() { 0 } else { CHECKS };
    let aim = if problem.exact_finish { EXACT.min(tol) } else { AIM * tol };
    let (mut audit, mut scale) = (Audit::new(), 1.0);
    for check in 1..=checks {
        let in_single = view.is_single();
        let tolerance = if in_single { TIGHTEST_IN_SINGLE.max(aim * audit.share()) } else { aim };
        halt = descent.descend(variables, view, tolerance * scale)?;
        if halt == Some(Status::TimeLimit) {
            break;
        }
        let Some(next) = resolution.scale(variables, &descent.totals, scale) else {
            return Err(NoSolution::NuTooSmall.into());
        };
        scale = next;
        let wanted = scale * if problem.exact_finish { 10.0 * aim } else { tol };
        let is_modest = descent.totals.length * CHECK_ERROR <= 0.05 * wanted;
        let precision = if in_single && is_modest { Precision::Check } else { Precision::Double };
        let can_tighten = in_single && halt.is_none() && aim >= ROOMIEST_AIM;
        let terms = Terms { tolerance: wanted, precision, can_tighten };
        let violation = audit.run(variables, &mut descent.totals, view, terms)?;
        let wanted = wanted * audit.share();
        let at_its_best = !in_single && (halt.is_some() || violation <= descent.totals.noise());
        let is_settled = problem.unit != Unit::Gap
            || verdict::half_gap(variables, &descent.totals) >= 0.99 * scale;
        if violation <= wanted && is_settled || halt == Some(Status::IterationLimit) || at_its_best
        {
            break;
        }
        if check >= CHECKS_IN_SINGLE
            || halt.is_some()
            || aim < TIGHTEST_IN_SINGLE
            || problem.unit == Unit::Gap && scale < 0.01
        {
            view.set_single(false);
        }
    }
    if halt.is_none_or(|status| status == Status::PrecisionLimit)
        && resolution.has_collapsed(variables, &descent.totals)
    {
        return Err(NoSolution::Collapse.into());
    }
    let gap =
        if problem.unit == Unit::Gap { verdict::half_gap(variables, &descent.totals) } else { 1.0 };
    if gap <= resolution.least_gap(&descent.totals)
        && halt.is_none_or(|status| status == Status::PrecisionLimit)
    {
        return Err(NoSolution::NuTooSmall.into());
    }
    let ending = Ending {
        iterations: descent.iterations,
        halt,
        tol: tol * gap,
        share: audit.share(),
        scale,
    };
    Ok(verdict::solution(problem, variables, &descent.totals, ending))
}
