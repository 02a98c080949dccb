//! One working set with its square block of the kernel, and the books that all steps on it keep.

use super::objective::Runaway;
use super::{Status, Totals, Variables};
use crate::backend::{Block, Gram, View};
use crate::error::Result;
use crate::run::Run;
use crate::simd::{Aligned, Isa, Real};
use crate::threads;

/// Longer tasks stream better, and shorter ones balance the threads.
const COLUMNS_PER_TASK: usize = 512;
/// With this much rounding in the decision values, further steps mean nothing.
const WHOLE_MARGIN: f64 = 1.0;

pub(super) struct Limits<'a> {
    pub tolerance: f64,
    pub steps: u64,
    /// The cost of earlier pair steps, less that of earlier Newton steps.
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
    pub runaway: Option<Runaway>,
}

impl Outcome {
    /// What pair steps have earned, less what Newton steps have spent. The latter count for less
    /// than their cost, since they end a problem where pair steps only approach its end.
    pub fn balance(&self) -> f64 {
        /// Lower brings Newton steps sooner, which only ill-conditioned problems repay.
        const NEWTON_PRICE: f64 = 0.25;
        self.work - self.newton_work - NEWTON_PRICE * self.newton_work
    }
}

pub(super) struct BlockSolver<'a, T> {
    pub gram: &'a Gram<'a>,
    view: &'a View<'a>,
    pub kernel: &'a Block<T>,
    pub variables: &'a mut Variables,
    pub totals: &'a mut Totals,
    pub limits: Limits<'a>,
    pub outcome: Outcome,
}

impl<'a, T: Real> BlockSolver<'a, T> {
    pub fn new(
        view: &'a View<'a>,
        kernel: &'a Block<T>,
        variables: &'a mut Variables,
        totals: &'a mut Totals,
        limits: Limits<'a>,
    ) -> Self {
        Self {
            gram: view.gram,
            view,
            kernel,
            variables,
            totals,
            limits,
            outcome: Outcome::default(),
        }
    }

    #[inline]
    pub fn runaway(&self) -> Option<Runaway> {
        self.totals.runaway(self.limits.hard_margin?)
    }

    /// Whether the objective has no maximum, or none that can be used.
    #[inline]
    pub fn is_hopeless(&mut self) -> bool {
        self.outcome.runaway = self.outcome.runaway.or(self.runaway());
        self.outcome.runaway.is_some() || self.totals.normaliser_has_vanished()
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

    /// Lets `steps` move β and keep rough totals, then makes the sums and totals follow exactly
    /// from the net moves, so that no drift builds up.
    pub fn recording_moves<R>(&mut self, steps: impl FnOnce(&mut Self) -> R) -> R {
        let (beta, totals) = (self.variables.beta.clone(), *self.totals);
        let result = steps(self);
        let variables = &mut *self.variables;
        let moved: Vec<usize> = (0..beta.len()).filter(|&i| variables.beta[i] != beta[i]).collect();
        let change = |index: usize| variables.beta[index] - beta[index];
        let terms: Vec<(u32, T)> = moved.iter().map(|&i| (i as u32, T::of(change(i)))).collect();
        let moves: Vec<(u32, f64)> = moved.iter().map(|&i| (variables.row[i], change(i))).collect();

        let (isa, Block { values, stride }) = (Isa::chosen(), self.kernel);
        let mut added = vec![0.0; *stride];
        let tasks = added.chunks_mut(COLUMNS_PER_TASK).zip((0..).step_by(COLUMNS_PER_TASK));
        threads::for_each(8 * terms.len() * stride, tasks, |(added, first)| {
            isa.add_rows(&values[first..], *stride, &terms, added);
        });
        let sums = variables.sum.clone();
        variables.sum.iter_mut().zip(added).for_each(|(sum, added)| *sum += added);
        self.view.add_errors(&moves, &variables.row, &mut variables.error);

        *self.totals = totals;
        for index in moved {
            self.totals.record(variables, self.gram, index, beta[index], sums[index]);
        }
        result
    }
}
