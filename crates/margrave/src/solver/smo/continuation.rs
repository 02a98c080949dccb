//! Continuation in C, for problems whose bounds are far larger than their margins need.
//!
//! An SMO step moves β by about violation / k(x, x), so it takes C·k(x, x) steps to reach a bound. That
//! is the problem's *hardness*. The optimum is piecewise linear in C, and beyond some C it no longer
//! changes. So a hard problem is solved in stages of growing C, each a warm start for the next. If
//! rounding would swamp the next stage, the last one's model is the best that f64 can give.

use super::decomposition::Decomposition;
use super::{Equality, Objective, Problem, Status, Totals, Unit, Variables, linear_start};
use crate::backend::KernelMatrix;
use crate::error::Result;
use crate::path::Path;
use crate::run::Run;

/// Easier problems are solved directly. A lower limit adds stages that they do not need.
const HARDEST_DIRECT: f64 = 3e4;
/// The hardness of the first stage, and the ratio of two stages. Higher values take fewer stages, each
/// with a worse start.
const FIRST_STAGE: f64 = 1e3;
const RATIO: f64 = 4.0;
/// The violation that is left on a stage, unless `tol` is larger. Less is lost at the next.
const STAGE_TOLERANCE: f64 = 0.01;

/// Brings the variables near their optimum, or says what stopped it. It leaves them as they are unless
/// the problem is hard or its kernel linear.
pub(super) fn solve_in_stages(
    problem: &Problem,
    (variables, matrix): (&mut Variables, &mut dyn KernelMatrix),
    decomposition: &mut Decomposition,
    run: &Run,
) -> Result<Option<Status>> {
    let mut share = first_share(problem, variables);
    let mut halt;
    let tolerance = STAGE_TOLERANCE.max(run.options.tol);
    if share < 1.0 {
        run.note(Path::Continuation);
        variables.scale_bounds(share);
        variables.scale(share);
    }
    loop {
        linear_start::start(problem, variables, matrix, run)?;
        decomposition.totals = Totals::new(problem.objective, variables, problem.info);
        if share == 1.0 {
            return Ok(None);
        }
        halt = decomposition.optimise(variables, matrix, tolerance)?;
        let can_stay = variables.equality == Equality::Total;
        if halt.is_some() || can_stay && !variables.touch_a_bound() {
            break;
        }
        if RATIO * decomposition.totals.noise() > tolerance {
            halt = Some(Status::PrecisionLimit);
            break;
        }
        share *= RATIO;
        variables.scale_bounds(RATIO);
        if !can_stay || decomposition.totals.gains_from_scaling(RATIO) {
            variables.scale(RATIO);
        }
    }
    variables.scale_bounds(1.0 / share);
    Ok(halt)
}

/// The factor on the bounds of the first stage. It is a power of two, which rounds nothing.
fn first_share(problem: &Problem, variables: &Variables) -> f64 {
    let hardness = variables.reaches(problem.info).sum::<f64>() / variables.len() as f64;
    // The other units belong to problems without targets, which look the same at any scale.
    let suits = problem.objective == Objective::Standard && problem.unit == Unit::Margin;
    if !(suits && hardness.is_finite() && hardness > HARDEST_DIRECT) || variables.has_ridge() {
        return 1.0;
    }
    RATIO.powi(-((hardness / FIRST_STAGE).log(RATIO).ceil() as i32))
}
