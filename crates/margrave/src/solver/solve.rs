//! Descends and audits in turn, until the violation is within the tolerance in spite of rounding.

use super::audit::{Audit, Terms};
use super::descent::Descent;
use super::verdict::{self, Ending};
use super::{Problem, Solution, Status, Unit, Variables, ladder};
use crate::backend::{CHECK_ERROR, Precision, View};
use crate::error::{NoSolution, Result};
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
/// The solver aims a little inside the tolerance, so that the check seldom sends it back.
const AIM: f64 = 0.9;
/// The violation at which an exact finish stops.
const EXACT: f64 = 1e-11;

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
