//! Optimises and checks in turn, until the KKT violation is within the tolerance in spite of rounding.

use super::decomposition::Decomposition;
use super::kkt_check::{CheckGoal, KktCheck};
use super::solution::{self, Ending};
use super::{Problem, Solution, Status, Unit, Variables, continuation};
use crate::backend::{CHECK_ERROR, KernelMatrix, Precision};
use crate::error::{NoSolution, Result};
use crate::run::Run;

/// Each check corrects the gradients that it doubts. If f32 kernel values have not reached the tolerance
/// after this many, the solver switches to f64.
const CHECKS_IN_SINGLE: usize = 4;
/// The most checks in all, those in f32 included. More would only prolong a fit that rounding has stopped.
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
    (variables, matrix): (&mut Variables, &mut dyn KernelMatrix),
    run: &Run,
    progress: &dyn Fn(u64, f64),
) -> Result<Solution> {
    let tol = run.options.tol;
    let resolution = solution::Resolution::new(problem, variables);
    let mut decomposition = Decomposition::new(problem, (variables, matrix), run, progress);
    let mut halt =
        continuation::solve_in_stages(problem, (variables, matrix), &mut decomposition, run)?;
    let checks = if halt.is_some() { 0 } else { CHECKS };
    let aim = if problem.exact_finish { EXACT.min(tol) } else { AIM * tol };
    let (mut kkt_check, mut scale) = (KktCheck::new(problem.info, run), 1.0);
    for check in 1..=checks {
        let in_single = matrix.profile().is_single;
        let tolerance =
            if in_single { TIGHTEST_IN_SINGLE.max(aim * kkt_check.share()) } else { aim };
        halt = decomposition.optimise(variables, matrix, tolerance * scale)?;
        if halt == Some(Status::TimeLimit) {
            break;
        }
        let Some(next) = resolution.scale(variables, &decomposition.totals, scale) else {
            return Err(NoSolution::NuTooSmall.into());
        };
        scale = next;
        let wanted = scale * if problem.exact_finish { 10.0 * aim } else { tol };
        // The faster f64 formula will do if its error, at most Σ|β|·CHECK_ERROR, is far below the tolerance.
        let is_modest = decomposition.totals.length * CHECK_ERROR <= 0.05 * wanted;
        let precision = if in_single && is_modest { Precision::Check } else { Precision::Double };
        let can_tighten = in_single && halt.is_none() && aim >= ROOMIEST_AIM;
        let terms = CheckGoal { tolerance: wanted, precision, can_tighten };
        let violation = kkt_check.run(variables, &mut decomposition.totals, matrix, terms)?;
        let wanted = wanted * kkt_check.share();
        // Nothing is more precise than f64, so there a halt or a violation within rounding is final.
        let at_its_best =
            !in_single && (halt.is_some() || violation <= decomposition.totals.noise());
        let is_settled = problem.unit != Unit::Gap
            || solution::half_gap(variables, &decomposition.totals) >= 0.99 * scale;
        if violation <= wanted && is_settled || halt == Some(Status::IterationLimit) || at_its_best
        {
            break;
        }
        if check >= CHECKS_IN_SINGLE
            || halt.is_some()
            || aim < TIGHTEST_IN_SINGLE
            || problem.unit == Unit::Gap && scale < 0.01
        {
            matrix.switch_to_double();
        }
    }
    if halt.is_none_or(|status| status == Status::PrecisionLimit)
        && resolution.has_collapsed(variables, &decomposition.totals)
    {
        return Err(NoSolution::Collapse.into());
    }
    let gap = if problem.unit == Unit::Gap {
        solution::half_gap(variables, &decomposition.totals)
    } else {
        1.0
    };
    if gap <= resolution.least_gap(&decomposition.totals)
        && halt.is_none_or(|status| status == Status::PrecisionLimit)
    {
        return Err(NoSolution::NuTooSmall.into());
    }
    let ending = Ending {
        iterations: decomposition.iterations,
        halt,
        tol: tol * gap,
        share: kkt_check.share(),
        scale,
    };
    Ok(solution::solution(problem, variables, &decomposition.totals, ending))
}
