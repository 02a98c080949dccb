//! The outer loop: solve a part of the variables, and let the others catch up with its moves.
//!
//! A part is a working set, or else a *level*: a smaller problem that runs this same loop. A variable
//! that moves ten times down there costs those outside a single kernel value each.

use super::block::{BlockSolver, Limits};
use super::objective::Runaway;
use super::plan::{Goal, Kind, Part, Planner};
use super::survey::Survey;
use super::{Problem, Status, Totals, Variables, cached_steps};
use crate::backend::{Block, Gram, View};
use crate::error::{Error, NoSolution, Result};
use crate::kernel::Definiteness;
use crate::path::Path;
use crate::run::Run;
use crate::simd::Aligned;

/// A part is solved to this share of the violation around it. Less would polish what the next part
/// undoes, and more would take more rounds.
const PART_ACCURACY: f64 = 0.25;
/// The same for a block that is a whole level, which would only be computed again.
const WHOLE_LEVEL_ACCURACY: f64 = 0.001;
/// A level returns once its work is this many times that of catching up with it. So shrinking the
/// wrong variables wastes only a bounded share of the time.
const PATIENCE: f64 = 3.0;
/// Rounds without a sign of progress, after which rounding is taken to have won. Fewer would give
/// up on slow problems.
const IDLE_ROUNDS: usize = 100;
/// A hard margin is refused when rounding exceeds the tolerance, taken within this range. Under a
/// tighter tolerance the model is still of use, and its status says how far it got.
const HARD_MARGIN_NOISE: (f64, f64) = (1e-3, 1e-2);
/// In an error message.
const NAMED_ROWS: usize = 6;

pub(super) struct Descent<'a> {
    pub totals: Totals,
    pub iterations: u64,
    gram: &'a Gram<'a>,
    run: &'a Run<'a>,
    progress: &'a dyn Fn(u64, f64),
    /// The rounding at which to give up, if no variable has a bound on both sides.
    hard_margin: Option<f64>,
    planner: Planner,
    single: Block<f32>,
    double: Block<f64>,
    /// For the factors of Newton steps.
    scratch: Aligned<f64>,
    /// In multiply-adds, or the like of their cost.
    work: f64,
    credit: f64,
}

impl<'a> Descent<'a> {
    pub fn new(
        problem: &Problem<'a>,
        (variables, view): (&Variables, &View),
        run: &'a Run,
        progress: &'a dyn Fn(u64, f64),
    ) -> Self {
        let is_hard = variables.widths().all(|width| width == 0.0 || width.is_infinite());
        let noise = run.options.tol.clamp(HARD_MARGIN_NOISE.0, HARD_MARGIN_NOISE.1);
        Self {
            totals: Totals::new(problem.objective, variables, problem.gram),
            iterations: 0,
            gram: problem.gram,
            run,
            progress,
            hard_margin: is_hard.then_some(noise),
            planner: Planner::new(problem, variables, view),
            single: problem.gram.borrow_block(),
            scratch: Aligned::default(),
            double: Block::default(),
            work: 0.0,
            credit: 0.0,
        }
    }

    /// Solves to the tolerance, or says what stopped it. All sums are up to date afterwards.
    pub fn descend(
        &mut self,
        variables: &mut Variables,
        view: &mut View,
        tolerance: f64,
    ) -> Result<Option<Status>> {
        self.solve_level(variables, view, Goal { tolerance, waiting: 0, is_held: false })
    }

    fn solve_level(
        &mut self,
        variables: &mut Variables,
        view: &mut View,
        goal: Goal,
    ) -> Result<Option<Status>> {
        let mut watch = Watch::new(variables, goal.waiting, self.work);
        loop {
            let survey = Survey::new(variables, &self.totals);
            let violation = survey.violation();
            (self.progress)(self.iterations, violation);
            if violation <= goal.tolerance.max(self.totals.noise())
                || watch.has_kept_waiting(variables, view, self.work)
            {
                return Ok(None);
            }
            if watch.is_stuck(violation, self.totals.value()) {
                return Ok(Some(Status::PrecisionLimit));
            }
            let halt = match self.planner.next((variables, goal), &survey, view)? {
                Part::Steps => {
                    let tolerance = goal.tolerance.max(PART_ACCURACY * violation);
                    self.step_on_cache(variables, (view, &survey), tolerance)?
                }
                Part::Apart(kind, indices) => {
                    drop(survey);
                    self.solve_apart((kind, &indices), (variables, view), goal, violation)?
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
        kernel: (&View, &Survey),
        tolerance: f64,
    ) -> Result<Option<Status>> {
        self.run.note(Path::CachedSteps);
        let limits = (tolerance, self.steps_left());
        let burst = cached_steps::take((variables, &mut self.totals), kernel, limits, self.run)?;
        self.iterations += burst.steps;
        self.planner.steps_on_cache = !burst.has_crawled && burst.steps > 0;
        let limit = (burst.steps == 0 && self.steps_left() == 0).then_some(Status::IterationLimit);
        Ok(limit.or(self.run.out_of_time().then_some(Status::TimeLimit)))
    }

    fn steps_left(&self) -> u64 {
        self.run.options.max_iter.unwrap_or(u64::MAX).saturating_sub(self.iterations)
    }

    /// Solves some variables on their own, and has the others catch up.
    fn solve_apart(
        &mut self,
        (kind, indices): (Kind, &[u32]),
        (variables, view): (&mut Variables, &mut View),
        goal: Goal,
        violation: f64,
    ) -> Result<Option<Status>> {
        let (mut subset, others) = (variables.subset(indices), variables.len() - indices.len());
        let tolerance = match (others, goal.waiting) {
            (0, 0) => goal.tolerance,
            (0, _) => goal.tolerance.max(WHOLE_LEVEL_ACCURACY * violation),
            _ => goal.tolerance.max(PART_ACCURACY * violation),
        };
        let halt = match kind {
            Kind::Block => self.solve_block(&mut subset, view, tolerance)?,
            Kind::Unsettled => {
                self.solve_level(&mut subset, view, Goal { waiting: others, ..goal })?
            }
            Kind::Held => {
                self.solve_level(&mut subset, view, Goal { tolerance, waiting: 0, is_held: true })?
            }
        };
        self.work += variables.absorb(&subset, indices, view)? as f64;
        Ok(halt)
    }

    fn solve_block(
        &mut self,
        variables: &mut Variables,
        view: &View,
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
        let outcome = if view.is_single() {
            view.single_block(&variables.row, &mut self.single)?;
            BlockSolver::new(view, &self.single, variables, totals, limits).solve()?
        } else {
            self.run.note(Path::Double);
            self.single = Block::default();
            view.double_block(&variables.row, &mut self.double)?;
            BlockSolver::new(view, &self.double, variables, totals, limits).solve()?
        };
        self.iterations += outcome.steps;
        self.planner.working_sets.learn(variables.len(), outcome.steps);
        // Debts carry over whole. Savings fade, as they say little about a later block.
        self.credit += outcome.balance();
        self.credit = self.credit.min(self.credit / 2.0);
        self.work += (variables.len() * variables.len() * view.cost()) as f64 + outcome.work;

        if let Some(runaway) = outcome.runaway {
            return Err(self.diagnose(runaway, variables).into());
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

    fn diagnose(&self, runaway: Runaway, block: &Variables) -> NoSolution {
        let rows = heaviest_rows(block);
        let separates_anything = self.gram.kernel().definiteness() == Definiteness::Definite;
        match runaway {
            Runaway::Overlap if !separates_anything => NoSolution::Overlap { rows },
            Runaway::Overlap | Runaway::BeyondPrecision => NoSolution::BeyondPrecision { rows },
            Runaway::Indefinite => NoSolution::IndefiniteKernel,
            Runaway::MarginsTooWide => NoSolution::MarginsTooWide,
        }
    }
}

impl Drop for Descent<'_> {
    fn drop(&mut self) {
        self.gram.return_block(std::mem::take(&mut self.single));
    }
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

/// Follows the progress of one level.
#[derive(Default)]
struct Watch {
    waiting: usize,
    /// β and the work done when the level began.
    start: (Vec<f64>, f64),
    rounds: usize,
    last_progress: usize,
    least_violation: f64,
    best_objective: f64,
}

impl Watch {
    fn new(variables: &Variables, waiting: usize, work: f64) -> Self {
        let beta = if waiting > 0 { variables.beta.clone() } else { Vec::new() };
        Self { waiting, start: (beta, work), ..Self::default() }
    }

    /// Whether it is time for the waiting variables to catch up.
    fn has_kept_waiting(&self, variables: &Variables, view: &View, work: f64) -> bool {
        let moved = variables.beta.iter().zip(&self.start.0).filter(|(now, then)| now != then);
        let catching_up = self.waiting * view.cost_of_moves(moved.count());
        self.waiting > 0 && self.rounds > 0 && work - self.start.1 > PATIENCE * catching_up as f64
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
