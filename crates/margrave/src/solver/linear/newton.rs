//! Newton-CG on w, which neither the scale of the features nor their correlation slows down.
//!
//! Under a squared loss each β is a piecewise linear function of its slack, and the optimum is where
//! w = Σ β_i·x_i. Under the others β jumps, so it is *damped*: a move from the last round's β has a
//! quadratic cost. That is the proximal point method on the dual, and the damping falls each round.
//! A hard problem starts with some under any loss.

use super::convergence::{DualityGap, Iterate};
use super::coordinates::Coordinates;
use super::terms::Losses;
use crate::linalg::{self, Hessian, NewtonSystem, line_search};
use crate::path::Path;
use crate::run::Run;

/// The first round is as hard as a problem with this C·‖x‖². From w = 0, a harder one that the classes
/// can nearly meet takes a step for every few rows that leave the margin.
const FIRST_HARDNESS: f64 = 200.0;
/// The range of its damping. At 1, a β crosses its range as its slack crosses the unit of the targets.
/// More than the top would mostly be the doing of one large feature, which makes nothing harder.
const FIRST_DAMPING: (f64, f64) = (2.0, 1e4);
/// A faster fall takes fewer rounds, each with more steps.
const FALL: f64 = 4.0;
/// Less would magnify the rounding of the slacks.
const LEAST_DAMPING: f64 = 1e-7;
/// A round ends once w's own part of the gap is this share of the rows' part.
const ROUND_ACCURACY: f64 = 0.5;
/// Limits that only a problem spoilt by rounding meets.
const ROUNDS: usize = 30;
const STEPS_PER_ROUND: usize = 200;

/// A problem in flat vectors: w, and for each variable a slack and a β.
pub(super) trait Dual<'a>: Coordinates {
    /// The slacks at w = 0.
    fn targets(&self) -> Vec<f64>;
    /// By how much a w lowers each slack.
    fn outputs(&self, w: &[f64]) -> Vec<f64>;
    /// Σ β·x.
    fn combine(&self, beta: &[f64]) -> Vec<f64>;
    fn prox(&self, slack: &[f64], centre: &[f64], damping: f64, beta: &mut [f64]);
    fn losses(&self, slack: &[f64], beta: &[f64]) -> Losses;
    /// Where the β are `beta`.
    fn hessian(&self, beta: &[f64], damping: f64) -> Box<dyn Hessian<'a> + 'a>;

    fn slack(&self, w: &[f64]) -> Vec<f64> {
        let mut slack = self.targets();
        if w.iter().any(|&weight| weight != 0.0) {
            linalg::add_scaled(-1.0, &self.outputs(w), &mut slack);
        }
        slack
    }
}

/// Goes on until the relative gap is within `aim`, or a limit or rounding stops it. The damping is where
/// an earlier solution left it, if there was one.
pub(super) fn solve<'a>(
    problem: &dyn Dual<'a>,
    iterate: &mut Iterate,
    (aim, damping): (f64, &mut Option<f64>),
    run: &Run,
) {
    let first = (problem.hardness() / FIRST_HARDNESS).max(FIRST_DAMPING.0).min(FIRST_DAMPING.1);
    // New rows would meet a problem that is too ill-conditioned.
    let damping = damping.insert(damping.map_or(first, |last| first.min(FALL * FALL * last)));
    run.note(Path::Newton);
    let slack = problem.slack(&iterate.w);
    let mut newton = Newton { problem, slack, system: NewtonSystem::default(), aim, run };
    for _ in 0..ROUNDS {
        let is_last = problem.is_squared() && *damping <= FIRST_DAMPING.0;
        if newton.solve_round(iterate, if is_last { 0.0 } else { *damping }) || is_last {
            break;
        }
        *damping = LEAST_DAMPING.max(*damping / FALL);
    }
}

struct Newton<'p, 'a> {
    problem: &'p dyn Dual<'a>,
    /// They follow each step, and are not computed afresh: on large features, a fresh rounding of
    /// each slack would undo the last digits of Σ β·x.
    slack: Vec<f64>,
    system: NewtonSystem<'a>,
    aim: f64,
    run: &'p Run<'p>,
}

impl Newton<'_, '_> {
    /// Says whether there is no call for another round.
    fn solve_round(&mut self, iterate: &mut Iterate, damping: f64) -> bool {
        let (problem, centre) = (self.problem, iterate.beta.clone());
        let mut least_miss = f64::INFINITY;
        for step in 0..=STEPS_PER_ROUND {
            problem.prox(&self.slack, &centre, damping, &mut iterate.beta);
            let (mut downhill, losses) =
                (problem.combine(&iterate.beta), problem.losses(&self.slack, &iterate.beta));
            let duality = DualityGap::new(&iterate.w, &downhill, losses);
            if duality.relative_gap() <= self.aim || iterate.halt(self.run).is_some() {
                return true;
            }
            let miss = duality.gap - losses.gap;
            if miss <= ROUND_ACCURACY * losses.gap && step > 0 || step == STEPS_PER_ROUND {
                break;
            }
            linalg::add_scaled(-1.0, &iterate.w, &mut downhill);
            let direction =
                self.system.solve(&*problem.hessian(&iterate.beta, damping), &downhill, self.run);
            let promise = linalg::dot(&direction, &downhill);
            let is_spent = promise <= f64::EPSILON * duality.objective && miss > 0.25 * least_miss;
            if is_spent
                || !promise.is_finite()
                || !self.advance(iterate, (&direction, promise), (&centre, damping))
            {
                break;
            }
            least_miss = least_miss.min(miss);
        }
        false
    }

    /// Moves w as far along a direction as pays, and says whether it moved.
    fn advance(
        &mut self,
        iterate: &mut Iterate,
        (direction, promise): (&[f64], f64),
        (centre, damping): (&[f64], f64),
    ) -> bool {
        let along = self.problem.outputs(direction);
        let (mut slack, mut beta) = (self.slack.clone(), iterate.beta.clone());
        let curvature = linalg::dot(direction, direction);
        let step = line_search(-promise, curvature, |step| {
            slack.copy_from_slice(&self.slack);
            linalg::add_scaled(-step, &along, &mut slack);
            self.problem.prox(&slack, centre, damping, &mut beta);
            linalg::add_scaled(-1.0, &iterate.beta, &mut beta);
            -linalg::dot(&along, &beta)
        });
        iterate.steps += 1;
        if step > 0.0 {
            linalg::add_scaled(step, direction, &mut iterate.w);
            linalg::add_scaled(-step, &along, &mut self.slack);
        }
        step > 0.0
    }
}
