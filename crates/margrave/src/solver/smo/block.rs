//! A working set with its block of the kernel, and the state that SMO and Newton steps share.

use super::objective::Divergence;
use super::{Status, Totals, Variables};
use crate::backend::{Block, KernelInfo, RoundingBound};
use crate::error::Result;
use crate::linalg::{self, Aligned, Real};
use crate::run::Run;
use crate::threads;

/// Longer tasks stream better, and shorter ones balance the threads.
const COLUMNS_PER_TASK: usize = 512;
/// With this much rounding in the decision values, further steps mean nothing.
const WHOLE_MARGIN: f64 = 1.0;

pub(super) struct Limits<'a> {
    pub tolerance: f64,
    pub steps: u64,
    /// The cost of earlier SMO steps, less that of earlier Newton steps.
    pub credit: f64,
    /// For a hard margin, the rounding at which to give up.
    pub hard_margin: Option<f64>,
    pub run: &'a Run<'a>,
    pub scratch: &'a mut Aligned<f64>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub steps: u64,
    /// In multiply-adds of a tile, or the like of their cost.
    pub work: f64,
    /// The part of it that went into Newton steps.
    pub newton_work: f64,
    pub halt: Option<Status>,
    pub divergence: Option<Divergence>,
}

impl Outcome {
    /// The work of SMO steps, less that of Newton steps. The latter count for less than their cost,
    /// since they reach an optimum that SMO steps only approach.
    pub fn balance(&self) -> f64 {
        /// Lower brings Newton steps sooner, which only ill-conditioned problems repay.
        const NEWTON_WEIGHT: f64 = 0.25;
        self.work - self.newton_work - NEWTON_WEIGHT * self.newton_work
    }
}

pub(super) struct BlockSolver<'a, T> {
    pub info: &'a KernelInfo<'a>,
    rounding: &'a RoundingBound,
    pub kernel: &'a Block<T>,
    pub variables: &'a mut Variables,
    pub totals: &'a mut Totals,
    pub limits: Limits<'a>,
    pub outcome: Outcome,
}

impl<'a, T: Real> BlockSolver<'a, T> {
    pub fn new(
        info: &'a KernelInfo<'a>,
        (kernel, rounding): (&'a Block<T>, &'a RoundingBound),
        variables: &'a mut Variables,
        totals: &'a mut Totals,
        limits: Limits<'a>,
    ) -> Self {
        Self { info, rounding, kernel, variables, totals, limits, outcome: Outcome::default() }
    }

    #[inline]
    pub fn divergence(&self) -> Option<Divergence> {
        self.totals.divergence(self.limits.hard_margin?)
    }

    /// Whether the objective has no maximum, or none that can be used.
    #[inline]
    pub fn is_hopeless(&mut self) -> bool {
        self.outcome.divergence = self.outcome.divergence.or(self.divergence());
        self.outcome.divergence.is_some() || self.totals.normaliser_has_vanished()
    }

    pub fn must_stop(&mut self) -> Result<bool> {
        self.limits.run.check_cancelled()?;
        if self.outcome.steps >= self.limits.steps {
            self.outcome.halt = Some(Status::IterationLimit);
        } else if self.limits.run.out_of_time() {
            self.outcome.halt = Some(Status::TimeLimit);
            // A first burst costs less than the block did, and leaves a model that is of some use.
            return Ok(self.outcome.steps > 0);
        } else if self.totals.noise() > WHOLE_MARGIN {
            self.outcome.halt = Some(Status::PrecisionLimit);
        }
        Ok(self.outcome.halt.is_some() || self.is_hopeless())
    }

    /// Lets `steps` move β and keep rough totals, then makes the gradients and totals follow exactly
    /// from the net moves, so that no drift builds up.
    pub fn recording_moves<R>(&mut self, steps: impl FnOnce(&mut Self) -> R) -> R {
        let (beta, totals) = (self.variables.beta.clone(), *self.totals);
        let result = steps(self);
        let variables = &mut *self.variables;
        let moved: Vec<usize> = (0..beta.len()).filter(|&i| variables.beta[i] != beta[i]).collect();
        let change = |index: usize| variables.beta[index] - beta[index];
        let terms: Vec<(u32, T)> = moved.iter().map(|&i| (i as u32, T::of(change(i)))).collect();
        let moves: Vec<(u32, f64)> = moved.iter().map(|&i| (variables.row[i], change(i))).collect();

        let Block { values, stride } = self.kernel;
        let mut added = vec![0.0; *stride];
        let tasks = added.chunks_mut(COLUMNS_PER_TASK).zip((0..).step_by(COLUMNS_PER_TASK));
        threads::for_each(8 * terms.len() * stride, tasks, |(added, first)| {
            linalg::add_rows(&values[first..], *stride, &terms, added);
        });
        let sums = variables.gradient.clone();
        variables.gradient.iter_mut().zip(added).for_each(|(sum, added)| *sum += added);
        for (index, ridge) in variables.ridge.iter().enumerate() {
            variables.gradient[index] += ridge * (variables.beta[index] - beta[index]);
        }
        self.rounding.add_errors(&moves, &variables.row, &mut variables.error);

        *self.totals = totals;
        for index in moved {
            self.totals.record(variables, self.info, index, beta[index], sums[index]);
        }
        result
    }
}
