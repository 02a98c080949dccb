//! Which part of a level to solve next.

use super::survey::Survey;
use super::variables::LARGEST_UNCACHED;
use super::working_set::{self, WorkingSets};
use super::{Objective, Problem, Unit, Variables};
use crate::backend::{Keeping, Standing, View};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::path::Path;

/// Rows are admitted to the cache in batches of this share of those that it holds. Larger batches
/// admit more rows that will never support; smaller ones take more rounds, each a pass over the cache.
const BATCH_SHARE: f64 = 0.4;
const SMALLEST_BATCH: usize = 64;
/// A full cache moves to a level if more than this share of that lies outside its domain, or if the
/// domain is this many times larger. Moving copies the whole cache; staying computes values again.
const MOST_OUTSIDE: f64 = 0.1;
const WIDEST_DOMAIN: f64 = 1.25;
/// The held variables are solved again while they have this share of the violation. Their steps are
/// the cheap ones, but gain little while the others are far off.
const HELD_SHARE: f64 = 0.5;

/// What is asked of a level.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub tolerance: f64,
    /// The settled variables that the level above has set aside for this one.
    pub waiting: usize,
    /// Whether the cache holds all its variables, and they are in the cache's order.
    pub is_held: bool,
}

pub(super) enum Part {
    /// Pair steps among all variables, on the lines of the cache.
    Steps,
    /// Some variables, to be solved on their own.
    Apart(Kind, Vec<u32>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A working set, on its own block of the kernel.
    Block,
    /// A level of the variables that are not settled.
    Unsettled,
    /// A level of the variables whose values the cache holds.
    Held,
}

pub(super) struct Planner {
    pub working_sets: WorkingSets,
    /// Whether those suit the problem, and have not crawled.
    pub steps_on_cache: bool,
    /// The size of the decision values at the optimum, if that is known.
    margin: f64,
}

impl Planner {
    pub fn new(problem: &Problem, variables: &Variables, view: &View) -> Self {
        let is_stored =
            view.keeping() != Keeping::Never || *problem.gram.kernel() == Kernel::Precomputed;
        let working_sets = WorkingSets::new(variables.len(), is_stored, problem.budget.blocks);
        let steps_on_cache = problem.objective == Objective::Standard;
        Self { working_sets, steps_on_cache, margin: margin(problem, variables) }
    }

    pub fn next(
        &self,
        (variables, goal): (&Variables, Goal),
        survey: &Survey,
        view: &mut View,
    ) -> Result<Part> {
        let keeping = view.keeping();
        let (kind, mut indices) = if keeping == Keeping::Never {
            self.uncached(variables, survey)
        } else if goal.is_held && self.steps_on_cache && view.is_single() {
            return Ok(Part::Steps);
        } else if variables.len() <= LARGEST_UNCACHED.min(self.working_sets.largest()) {
            (Kind::Block, (0..variables.len() as u32).collect())
        } else if goal.is_held {
            (
                Kind::Block,
                self.working_sets.choose(variables, survey, self.working_sets.size(survey)),
            )
        } else {
            self.admit((variables, goal), survey, view)?
        };
        if matches!(kind, Kind::Block | Kind::Held) {
            view.arrange(&mut indices, &variables.row);
        }
        Ok(Part::Apart(kind, indices))
    }

    fn uncached(&self, variables: &Variables, survey: &Survey) -> (Kind, Vec<u32>) {
        let size = self.working_sets.size(survey);
        let unsettled =
            (variables.len() > size).then(|| working_set::unsettled(survey, self.margin));
        match unsettled.flatten() {
            Some(level) => (Kind::Unsettled, level),
            None => (Kind::Block, self.working_sets.choose(variables, survey, size)),
        }
    }

    /// Has the cache hold the worst violators too, as far as it has room.
    fn admit(
        &self,
        (variables, goal): (&Variables, Goal),
        survey: &Survey,
        view: &mut View,
    ) -> Result<(Kind, Vec<u32>)> {
        let rows = &variables.row;
        view.open(rows)?;
        let (mut batch, outside) = next_batch(variables, survey, view);
        let has_strayed = outside as f64 > MOST_OUTSIDE * rows.len() as f64;
        if has_strayed || batch.len() > view.room() {
            let level =
                (rows.len() > view.side()).then(|| working_set::unsettled(survey, self.margin));
            if let Some(level) = level.flatten() {
                return Ok((Kind::Unsettled, level));
            }
            if has_strayed || view.domain() as f64 > WIDEST_DOMAIN * rows.len() as f64 {
                view.run.note(Path::Refocus);
                view.focus(rows)?;
                batch = next_batch(variables, survey, view).0;
            }
        }
        view.admit(batch.iter().map(|&index| rows[index as usize]).collect())?;
        let held = view.positions(rows, Standing::Held);
        if survey.violation_among(&held) > goal.tolerance.max(HELD_SHARE * survey.violation()) {
            return Ok((Kind::Held, held));
        }
        view.run.note(Path::BesideCache);
        let size = self.working_sets.size_beside_cache(rows.len() - held.len());
        Ok((Kind::Block, self.working_sets.choose(variables, survey, size)))
    }
}

/// The variables for the cache to admit next, and the number that lie outside its domain.
fn next_batch(variables: &Variables, survey: &Survey, view: &View) -> (Vec<u32>, usize) {
    let [held, outside] =
        [Standing::Held, Standing::Outside].map(|s| view.positions(&variables.row, s));
    let size = ((BATCH_SHARE * held.len() as f64) as usize).max(SMALLEST_BATCH);
    let batch = match view.keeping() {
        Keeping::Whole => view.positions(&variables.row, Standing::Admissible),
        _ => working_set::batch(variables, survey, &[&held[..], &outside].concat(), size),
    };
    (batch, outside.len())
}

/// 1 for a classifier, and the spread of the targets in regression. The other forms tell nothing
/// of it beforehand.
fn margin(problem: &Problem, variables: &Variables) -> f64 {
    if problem.unit != Unit::Margin {
        return f64::INFINITY;
    }
    let targets = || variables.target.iter().copied();
    let range = targets().fold(f64::MIN, f64::max) - targets().fold(f64::MAX, f64::min);
    (range / 2.0).max(1.0)
}
