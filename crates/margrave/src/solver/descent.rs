//! The outer loop: working sets, within nested levels of shrinking.
//!
//! A level that finds many of its variables settled hands the rest to a level below, and catches
//! up with their net moves when that returns. A variable that moves ten times down there costs the
//! settled ones a single kernel value each.

use super::block::{BlockSolver, Limits};
use super::objective::Runaway;
use super::survey::Survey;
use super::working_set::{self, WorkingSets};
use super::{Problem, Status, Totals, Unit, Variables};
use crate::error::{Error, NoSolution, Result};
use crate::kernel::{Block, Gram, Kernel, Precision};
use crate::run::Run;
use crate::simd::Aligned;

/// A block is solved to this share of the violation around it.
const BLOCK_ACCURACY: f64 = 0.25;
/// The same for a block that is a whole level, which would only be computed again.
const WHOLE_LEVEL_ACCURACY: f64 = 0.001;
/// A level returns once its work is this many times that of catching up with it. So shrinking the
/// wrong variables wastes only a bounded share of the time.
const PATIENCE: f64 = 3.0;
/// Rounds without a sign of progress, after which rounding is taken to have won.
const IDLE_ROUNDS: usize = 100;
/// A hard margin is refused when rounding exceeds the tolerance, taken within this range. Under a
/// tighter tolerance the model is still of use, and its status says how far it got.
const HARD_MARGIN_NOISE: (f64, f64) = (1e-3, 1e-2);
const NAMED_ROWS: usize = 6;

pub(super) struct Descent<'a> {
    pub totals: Totals,
    pub precision: Precision,
    pub tolerance: f64,
    pub iterations: u64,
    gram: &'a Gram<'a>,
    run: &'a Run<'a>,
    progress: &'a dyn Fn(u64, f64),
    /// The rounding at which to give up, if no variable has a bound on both sides.
    hard_margin: Option<f64>,
    margin: f64,
    working_sets: WorkingSets,
    single: Block<f32>,
    double: Block<f64>,
    /// For the factors of Newton steps.
    scratch: Aligned<f64>,
    /// In kernel values, or the like of their cost.
    work: f64,
    credit: f64,
}

impl<'a> Descent<'a> {
    pub fn new(
        problem: &Problem<'a>,
        variables: &Variables,
        run: &'a Run,
        progress: &'a dyn Fn(u64, f64),
    ) -> Self {
        let is_hard = variables.widths().all(|width| width == 0.0 || width.is_infinite());
        let noise = run.options.tol.clamp(HARD_MARGIN_NOISE.0, HARD_MARGIN_NOISE.1);
        Self {
            totals: Totals::new(problem.objective, variables, problem.gram),
            precision: Precision::Double,
            tolerance: run.options.tol,
            iterations: 0,
            gram: problem.gram,
            run,
            progress,
            hard_margin: is_hard.then_some(noise),
            margin: margin(problem, variables),
            working_sets: WorkingSets::new(
                variables.len(),
                problem.gram.stored_bytes() > 0,
                run.cache_bytes(),
            ),
            single: problem.gram.borrow_block(),
            scratch: Aligned::default(),
            double: Block::default(),
            work: 0.0,
            credit: 0.0,
        }
    }

    /// Solves to the tolerance, or says what stopped it. All sums are up to date afterwards.
    pub fn descend(&mut self, variables: &mut Variables) -> Result<Option<Status>> {
        self.solve_level(variables, 0)
    }

    /// `waiting` is the number of variables in the level above that are not in this one.
    fn solve_level(&mut self, variables: &mut Variables, waiting: usize) -> Result<Option<Status>> {
        let (start, work_at_start) = (variables.beta.clone(), self.work);
        let mut watch = ProgressWatch::default();
        loop {
            let survey = Survey::new(variables, &self.totals);
            let violation = survey.violation();
            (self.progress)(self.iterations, violation);
            if violation <= self.tolerance.max(self.totals.noise()) {
                return Ok(None);
            }
            if waiting > 0 && watch.rounds > 0 {
                let moved =
                    variables.beta.iter().zip(&start).filter(|(now, then)| now != then).count();
                if self.work - work_at_start
                    > PATIENCE * (waiting * self.gram.values_for(moved)) as f64
                {
                    return Ok(None);
                }
            }
            if watch.is_stuck(violation, self.totals.value()) {
                return Ok(Some(Status::PrecisionLimit));
            }
            let unsettled = (variables.len() > self.working_sets.size(&survey))
                .then(|| working_set::unsettled(&survey, self.margin))
                .flatten();
            let is_level = unsettled.is_some();
            let indices = unsettled.unwrap_or_else(|| self.working_sets.choose(variables, &survey));
            drop(survey);
            let mut subset = variables.subset(&indices);
            let halt = if is_level {
                self.solve_level(&mut subset, variables.len() - indices.len())?
            } else {
                let accuracy = match (indices.len() == variables.len(), waiting) {
                    (true, 0) => 0.0,
                    (true, _) => WHOLE_LEVEL_ACCURACY,
                    (false, _) => BLOCK_ACCURACY,
                };
                self.solve_block(&mut subset, self.tolerance.max(accuracy * violation))?
            };
            self.work +=
                variables.absorb(&subset, &indices, (self.gram, self.precision), self.run)? as f64;
            if halt.is_some() {
                return Ok(halt);
            }
        }
    }

    fn solve_block(&mut self, variables: &mut Variables, tolerance: f64) -> Result<Option<Status>> {
        let steps = self.run.options.max_iter.unwrap_or(u64::MAX).saturating_sub(self.iterations);
        let limits = Limits {
            tolerance,
            steps,
            credit: self.credit,
            hard_margin: self.hard_margin,
            run: self.run,
            scratch: &mut self.scratch,
        };
        let (gram, totals) = (self.gram, &mut self.totals);
        let outcome = match self.precision {
            Precision::Single => {
                gram.single_block(&variables.row, &mut self.single);
                BlockSolver::new(gram, &self.single, variables, totals, limits).solve()?
            }
            _ => {
                self.single = Block::default();
                gram.double_block(&variables.row, &mut self.double)?;
                BlockSolver::new(gram, &self.double, variables, totals, limits).solve()?
            }
        };
        self.iterations += outcome.steps;
        self.working_sets.learn(variables.len(), outcome.steps);
        // Debts carry over whole. Savings fade, as they say little about a later block.
        self.credit += outcome.balance();
        self.credit = self.credit.min(self.credit / 2.0);
        self.work += (variables.len() * variables.len()) as f64 + outcome.work / gram.cost() as f64;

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
        // Distinct rows never overlap under the RBF kernel.
        let separates_anything = matches!(self.gram.kernel(), Kernel::Rbf { .. });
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

#[derive(Default)]
struct ProgressWatch {
    rounds: usize,
    last_progress: usize,
    least_violation: f64,
    best_objective: f64,
}

impl ProgressWatch {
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

/// The size of the decision values at the optimum: 1 for a classifier, and the spread of the
/// targets in regression. The other forms tell nothing of it beforehand.
fn margin(problem: &Problem, variables: &Variables) -> f64 {
    if problem.unit != Unit::Margin {
        return f64::INFINITY;
    }
    let targets = || variables.target.iter().copied();
    let range = targets().fold(f64::MIN, f64::max) - targets().fold(f64::MAX, f64::min);
    (range / 2.0).max(1.0)
}
