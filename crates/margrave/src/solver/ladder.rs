//! A start for problems whose bounds are far larger than their margins need.
//!
//! A pair step moves β by about violation / m², with m the magnitude of the rows, so it takes
//! bound·m² steps to reach a bound: the problem's *hardness*. Between events the optimum is linear
//! in C, and beyond some C the model no longer changes. So a hard problem is first solved within
//! smaller bounds, and each solution starts the next. If rounding would swamp the next *rung*, the
//! model of the last one is the best that f64 can give.

use super::descent::Descent;
use super::{Equality, Objective, Problem, Status, Totals, Unit, Variables, linear};
use crate::backend::View;
use crate::error::Result;
use crate::path::Path;
use crate::run::Run;

/// Easier problems are solved directly. A lower limit adds rungs that they do not need.
const HARDEST_DIRECT: f64 = 3e4;
/// The hardness of the first rung, and the ratio of two rungs. Higher values take fewer rungs, each
/// with a worse start.
const FIRST_RUNG: f64 = 1e3;
const RATIO: f64 = 4.0;
/// The violation that is left on a rung, unless `tol` is larger. Less is lost at the next.
const RUNG_TOLERANCE: f64 = 0.01;

/// Brings the variables near their optimum, or says what stopped it.
pub(super) fn climb(
    problem: &Problem,
    (variables, view): (&mut Variables, &mut View),
    descent: &mut Descent,
    run: &Run,
) -> Result<Option<Status>> {
    let mut share = first_share(problem, variables);
    let mut halt;
    let tolerance = RUNG_TOLERANCE.max(run.options.tol);
    if share < 1.0 {
        run.note(Path::Ladder);
        variables.scale_bounds(share);
        variables.scale(share);
    }
    loop {
        linear::start(problem, variables, view, run)?;
        descent.totals = Totals::new(problem.objective, variables, problem.gram);
        if share == 1.0 {
            return Ok(None);
        }
        halt = descent.descend(variables, view, tolerance)?;
        let can_stay = variables.equality == Equality::Total;
        if halt.is_some() || can_stay && !variables.touch_a_bound() {
            break;
        }
        if RATIO * descent.totals.noise() > tolerance {
            halt = Some(Status::PrecisionLimit);
            break;
        }
        share *= RATIO;
        variables.scale_bounds(RATIO);
        if !can_stay || descent.totals.gains_from_scaling(RATIO) {
            variables.scale(RATIO);
        }
    }
    variables.scale_bounds(1.0 / share);
    Ok(halt)
}

/// The factor on the bounds of the first rung. It is a power of two, which rounds nothing.
fn first_share(problem: &Problem, variables: &Variables) -> f64 {
    let hardness = variables.reaches(problem.gram).sum::<f64>() / variables.len() as f64;
    // The other units belong to problems without targets, which look the same at any scale.
    let suits = problem.objective == Objective::Standard && problem.unit == Unit::Margin;
    if !(suits && hardness.is_finite() && hardness > HARDEST_DIRECT) {
        return 1.0;
    }
    RATIO.powi(-((hardness / FIRST_RUNG).log(RATIO).ceil() as i32))
}
