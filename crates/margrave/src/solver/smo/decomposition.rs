//! The main loop: solve a subproblem, and then update the gradients of the other variables.
//!
//! A subproblem is a working set, or else an active set, which runs this same loop. So shrinking is
//! nested. A variable that moves ten times in the active set costs each shrunk one a single kernel value.
//! A working set has up to thousands of variables, and not LIBSVM's two, so that kernel values are computed
//! in bulk. Pairs are chosen within it, in [`super::steps`].

use super::block::{BlockSolver, Limits};
use super::kkt::KktState;
use super::objective::Divergence;
use super::plan::{Goal, Kind, Part, Planner};
use super::{Problem, Status, Totals, Variables, cached_steps};
use crate::backend::{KernelInfo, KernelMatrix, Square};
use crate::error::{Error, NoSolution, Result};
use crate::kernel::Definiteness;
use crate::linalg::Aligned;
use crate::path::Path;
use crate::run::Run;

/// A subproblem is solved to this share of the outer violation. Less would polish what the next one
/// undoes, and more would take more rounds. An active set left by shrinking keeps the outer tolerance.
const PART_ACCURACY: f64 = 0.25;
/// The same for one of up to so many variables, whose steps cost less than another round would.
const SMALL_PART: (usize, f64) = (384, 0.1);
/// The same for a block that is the whole active set, which would only be computed again.
const WHOLE_SET_ACCURACY: f64 = 0.001;
/// We unshrink once the work on an active set is this many times that of unshrinking. So shrinking
/// the wrong variables wastes only a bounded share of the time.
const PATIENCE: f64 = 3.0;
/// Rounds without a sign of progress, after which rounding is taken to have won. Fewer would give
/// up on slow problems.
const IDLE_ROUNDS: usize = 100;
/// A hard margin is refused when rounding exceeds the tolerance, taken within this range. Under a
/// tighter tolerance the model is still of use, and its status says how far it got.
const HARD_MARGIN_NOISE: (f64, f64) = (1e-3, 1e-2);
/// In an error message.
const NAMED_ROWS: usize = 6;

pub(super) struct Decomposition<'a> {
    pub totals: Totals,
    pub iterations: u64,
    info: &'a KernelInfo<'a>,
    run: &'a Run<'a>,
    progress: &'a dyn Fn(u64, f64),
    /// The rounding at which to give up, if no variable has a bound on both sides.
    hard_margin: Option<f64>,
    planner: Planner,
    /// For the factors of Newton steps.
    scratch: Aligned<f64>,
    /// In multiply-adds, or the like of their cost.
    work: f64,
    /// The work that Newton steps may spend, carried from block to block: see [`super::bursts`].
    credit: f64,
}

impl<'a> Decomposition<'a> {
    pub fn new(
        problem: &Problem<'a>,
        (variables, matrix): (&Variables, &dyn KernelMatrix),
        run: &'a Run,
        progress: &'a dyn Fn(u64, f64),
    ) -> Self {
        let is_hard = !variables.has_ridge()
            && variables.widths().all(|width| width == 0.0 || width.is_infinite());
        let noise = run.options.tol.clamp(HARD_MARGIN_NOISE.0, HARD_MARGIN_NOISE.1);
        Self {
            totals: Totals::new(problem.objective, variables, problem.info),
            iterations: 0,
            info: problem.info,
            run,
            progress,
            hard_margin: is_hard.then_some(noise),
            planner: Planner::new(problem, variables, matrix),
            scratch: Aligned::default(),
            work: 0.0,
            credit: 0.0,
        }
    }

    /// Solves to the tolerance, or says what stopped it. All gradients are up to date afterwards.
    pub fn optimise(
        &mut self,
        variables: &mut Variables,
        matrix: &mut dyn KernelMatrix,
        tolerance: f64,
    ) -> Result<Option<Status>> {
        self.solve_active_set(variables, matrix, Goal { tolerance, shrunk: 0, is_cached: false })
    }

    fn solve_active_set(
        &mut self,
        variables: &mut Variables,
        matrix: &mut dyn KernelMatrix,
        goal: Goal,
    ) -> Result<Option<Status>> {
        let mut monitor = Monitor::new(variables, goal.shrunk, self.work);
        loop {
            let kkt = KktState::new(variables, &self.totals);
            let violation = kkt.violation();
            (self.progress)(self.iterations, violation);
            if violation <= goal.tolerance.max(self.totals.noise())
                || monitor.must_unshrink(variables, matrix, self.work)
            {
                return Ok(None);
            }
            if monitor.is_stuck(violation, self.totals.value()) {
                return Ok(Some(Status::PrecisionLimit));
            }
            let halt = match self.planner.next((variables, goal), &kkt, matrix, self.run)? {
                Part::Steps => {
                    let tolerance = goal.tolerance.max(accuracy(variables.len()) * violation);
                    self.step_on_cache(variables, (matrix, &kkt), tolerance)?
                }
                Part::Apart(kind, indices) => {
                    drop(kkt);
                    self.solve_apart((kind, &indices), (variables, matrix), goal, violation)?
                }
            };
            if halt.is_some() {
                return Ok(halt);
            }
        }
    }

    fn step_on_cache(
        &mut self,
        variables: &mut Variables,
        kernel: (&mut dyn KernelMatrix, &KktState),
        tolerance: f64,
    ) -> Result<Option<Status>> {
        self.run.note(Path::CachedSteps);
        let limits = (tolerance, self.steps_left());
        let burst =
            cached_steps::take((variables, &mut self.totals), kernel, self.info, limits, self.run)?;
        self.iterations += burst.steps;
        self.planner.steps_on_cache = !burst.has_stalled && burst.steps > 0;
        let limit = (burst.steps == 0 && self.steps_left() == 0).then_some(Status::IterationLimit);
        Ok(limit.or(self.run.out_of_time().then_some(Status::TimeLimit)))
    }

    fn steps_left(&self) -> u64 {
        self.run.options.max_iter.unwrap_or(u64::MAX).saturating_sub(self.iterations)
    }

    /// Solves a subproblem, and updates the gradients of the other variables.
    fn solve_apart(
        &mut self,
        (kind, indices): (Kind, &[u32]),
        (variables, matrix): (&mut Variables, &mut dyn KernelMatrix),
        goal: Goal,
        violation: f64,
    ) -> Result<Option<Status>> {
        let (mut subset, others) = (variables.subset(indices), variables.len() - indices.len());
        let tolerance = match (others, goal.shrunk) {
            (0, 0) => goal.tolerance,
            (0, _) => goal.tolerance.max(WHOLE_SET_ACCURACY * violation),
            _ => goal.tolerance.max(accuracy(indices.len()) * violation),
        };
        let halt = match kind {
            Kind::Block => self.solve_block(&mut subset, matrix, tolerance)?,
            Kind::Active => {
                self.solve_active_set(&mut subset, matrix, Goal { shrunk: others, ..goal })?
            }
            Kind::Cached => self.solve_active_set(
                &mut subset,
                matrix,
                Goal { tolerance, shrunk: 0, is_cached: true },
            )?,
        };
        self.work += variables.absorb(&subset, indices, matrix)? as f64;
        Ok(halt)
    }

    fn solve_block(
        &mut self,
        variables: &mut Variables,
        matrix: &mut dyn KernelMatrix,
        tolerance: f64,
    ) -> Result<Option<Status>> {
        let steps = self.steps_left();
        let limits = Limits {
            tolerance,
            steps,
            credit: self.credit,
            hard_margin: self.hard_margin,
            run: self.run,
            scratch: &mut self.scratch,
        };
        let totals = &mut self.totals;
        let outcome = match matrix.block(&variables.row)? {
            (Square::Single(block), rounding) => {
                BlockSolver::new(self.info, (block, rounding), variables, totals, limits).solve()?
            }
            (Square::Double(block), rounding) => {
                BlockSolver::new(self.info, (block, rounding), variables, totals, limits).solve()?
            }
        };
        self.iterations += outcome.steps;
        self.planner.working_sets.learn(variables.len(), outcome.steps);
        // Debts carry over whole. Savings fade, as they say little about a later block.
        self.credit += outcome.balance();
        self.credit = self.credit.min(self.credit / 2.0);
        self.work +=
            (variables.len() * variables.len() * matrix.profile().cost) as f64 + outcome.work;

        if let Some(divergence) = outcome.divergence {
            return Err(self.diagnose(divergence, variables).into());
        }
        if self.totals.normaliser_has_vanished() {
            return Err(NoSolution::Collapse.into());
        }
        if !self.totals.value().is_finite() {
            return Err(Error::Data(
                "the problem overflows: lower C or the weights, or scale the features".into(),
            ));
        }
        Ok(outcome.halt)
    }

    fn diagnose(&self, divergence: Divergence, block: &Variables) -> NoSolution {
        let rows = heaviest_rows(block);
        let separates_anything = self.info.definiteness == Definiteness::Definite;
        match divergence {
            Divergence::Overlap if !separates_anything => NoSolution::Overlap { rows },
            Divergence::Overlap | Divergence::BeyondPrecision => {
                NoSolution::BeyondPrecision { rows }
            }
            Divergence::Indefinite => NoSolution::IndefiniteKernel,
            Divergence::MarginsTooWide => NoSolution::MarginsTooWide,
        }
    }
}

/// The share of the outer violation to which a subproblem of so many variables is solved.
fn accuracy(variables: usize) -> f64 {
    if variables <= SMALL_PART.0 { SMALL_PART.1 } else { PART_ACCURACY }
}

/// The rows with the largest multipliers, as many from each class.
fn heaviest_rows(variables: &Variables) -> Vec<usize> {
    /// A row with less than this share of the largest multiplier is not to blame.
    const NEGLIGIBLE: f64 = 1e-6;
    let mut order: Vec<usize> = (0..variables.len()).collect();
    order.sort_by(|&a, &b| variables.beta[b].abs().total_cmp(&variables.beta[a].abs()));
    let least = order.first().map_or(0.0, |&index| NEGLIGIBLE * variables.beta[index].abs());
    let of_sign = |sign: f64| {
        order
            .iter()
            .filter(move |&&index| sign * variables.beta[index] > least)
            .take(NAMED_ROWS / 2)
    };
    let mut rows: Vec<usize> =
        of_sign(1.0).chain(of_sign(-1.0)).map(|&index| variables.row[index] as usize).collect();
    rows.sort_unstable();
    rows
}

/// Follows the progress on one active set.
#[derive(Default)]
struct Monitor {
    shrunk: usize,
    /// β and the work done when it was chosen.
    start: (Vec<f64>, f64),
    rounds: usize,
    last_progress: usize,
    least_violation: f64,
    best_objective: f64,
}

impl Monitor {
    fn new(variables: &Variables, shrunk: usize, work: f64) -> Self {
        let beta = if shrunk > 0 { variables.beta.clone() } else { Vec::new() };
        Self { shrunk, start: (beta, work), ..Self::default() }
    }

    /// Whether it is time to update the gradients of the shrunk variables.
    fn must_unshrink(&self, variables: &Variables, matrix: &dyn KernelMatrix, work: f64) -> bool {
        let moved = variables.beta.iter().zip(&self.start.0).filter(|(now, then)| now != then);
        let unshrinking = self.shrunk * matrix.profile().cost_of_moves(moved.count());
        self.shrunk > 0 && self.rounds > 0 && work - self.start.1 > PATIENCE * unshrinking as f64
    }

    fn is_stuck(&mut self, violation: f64, objective: f64) -> bool {
        let gained = objective - self.best_objective > 64.0 * f64::EPSILON * objective.abs();
        if self.rounds == 0 || gained || violation < 0.9 * self.least_violation {
            self.last_progress = self.rounds;
            self.least_violation = violation;
            self.best_objective = objective.max(self.best_objective);
        }
        self.rounds += 1;
        self.rounds > IDLE_ROUNDS + self.last_progress + self.last_progress / 2
    }
}
