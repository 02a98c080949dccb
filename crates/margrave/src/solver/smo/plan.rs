//! Which subproblem of an active set to solve next.

use super::kkt::KktState;
use super::variables::LARGEST_UNCACHED;
use super::working_set::{self, WorkingSets};
use super::{Objective, Problem, Unit, Variables};
use crate::backend::{KernelMatrix, RowCache};
use crate::error::Result;
use crate::path::Path;
use crate::run::Run;

/// The cached variables are solved again while they have this share of the violation. Their steps
/// are cheap, but gain little while the others are far off.
const CACHED_SHARE: f64 = 0.5;

/// What is asked of an active set.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub tolerance: f64,
    /// The number of variables that were shrunk away to leave this set.
    pub shrunk: usize,
    /// Whether the cache holds all its variables, and they are in the cache's order.
    pub is_cached: bool,
}

pub(super) enum Part {
    /// SMO steps among all variables of this set, on the cached rows.
    Steps,
    /// Some variables, to be solved on their own.
    Apart(Kind, Vec<u32>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A working set, on its own block of the kernel.
    Block,
    /// The active set that shrinking leaves.
    Active,
    /// An active set of the variables whose rows are cached.
    Cached,
}

pub(super) struct Planner {
    pub working_sets: WorkingSets,
    /// Whether SMO steps on the cached rows suit the problem, and have not stalled.
    pub steps_on_cache: bool,
    /// The size of the decision values at the optimum, if that is known.
    margin: f64,
}

impl Planner {
    pub fn new(problem: &Problem, variables: &Variables, matrix: &dyn KernelMatrix) -> Self {
        let is_stored = matrix.profile().is_stored;
        let working_sets = WorkingSets::new(variables, is_stored, problem.budget.blocks);
        let steps_on_cache = problem.objective == Objective::Standard;
        Self { working_sets, steps_on_cache, margin: margin(problem, variables) }
    }

    pub fn next(
        &self,
        (variables, goal): (&Variables, Goal),
        kkt: &KktState,
        matrix: &mut dyn KernelMatrix,
        run: &Run,
    ) -> Result<Part> {
        let is_single = matrix.profile().is_single;
        let Some(cache) = matrix.cache() else {
            let (kind, indices) = self.uncached(variables, kkt);
            return Ok(Part::Apart(kind, indices));
        };
        let (kind, mut indices) = if goal.is_cached && self.steps_on_cache && is_single {
            return Ok(Part::Steps);
        } else if variables.len() <= LARGEST_UNCACHED.min(self.working_sets.largest()) {
            (Kind::Block, (0..variables.len() as u32).collect())
        } else if goal.is_cached {
            (Kind::Block, self.working_sets.choose(variables, kkt, self.working_sets.size(kkt)))
        } else {
            self.cached((variables, goal), kkt, cache, run)?
        };
        if matches!(kind, Kind::Block | Kind::Cached) {
            cache.arrange(&mut indices, &variables.row);
        }
        Ok(Part::Apart(kind, indices))
    }

    fn uncached(&self, variables: &Variables, kkt: &KktState) -> (Kind, Vec<u32>) {
        let size = self.working_sets.size(kkt);
        let active_set =
            (variables.len() > size).then(|| working_set::active_set(kkt, self.margin));
        match active_set.flatten() {
            Some(active) => (Kind::Active, active),
            None => (Kind::Block, self.working_sets.choose(variables, kkt, size)),
        }
    }

    /// Caches the rows of the worst KKT violators, and works on the cached rows if that will help.
    fn cached(
        &self,
        (variables, goal): (&Variables, Goal),
        kkt: &KktState,
        cache: &mut dyn RowCache,
        run: &Run,
    ) -> Result<(Kind, Vec<u32>)> {
        let violators = |barred: &[u32], size| working_set::batch(variables, kkt, barred, size);
        let mut active = None;
        let mut can_shrink = || {
            active = working_set::active_set(kkt, self.margin);
            active.is_some()
        };
        let Some(cached) = cache.extend(&variables.row, &violators, &mut can_shrink)? else {
            return Ok((Kind::Active, active.unwrap_or_default()));
        };
        if kkt.violation_among(&cached) > goal.tolerance.max(CACHED_SHARE * kkt.violation()) {
            return Ok((Kind::Cached, cached));
        }
        run.note(Path::BesideCache);
        let size = self.working_sets.size_beside_cache(variables.len() - cached.len());
        Ok((Kind::Block, self.working_sets.choose(variables, kkt, size)))
    }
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
