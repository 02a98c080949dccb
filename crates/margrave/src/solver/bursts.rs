//! Solves the problem over one working set, whose square block of the kernel is at hand.
//!
//! Pair steps are cheap and usually enough. Where the block is ill-conditioned they zigzag, so
//! whenever they have paid for a Newton step on the free variables, one is taken.

use super::block::{BlockSolver, Outcome};
use super::{Status, face};
use crate::error::Result;
use crate::simd::Real;

/// Pair steps between two looks at the limits, for each variable and at least. Longer bursts drift
/// further and delay Newton steps; shorter ones spend more on bringing the sums up to date.
const BURST_PER_VARIABLE: usize = 2;
const SHORTEST_BURST: usize = 8;
/// After this many bursts the outer loop gets a chance to choose a better set, at the price of a
/// new block.
const BURSTS: usize = 64;
/// Newton steps may run up a debt of this many times the credit that they began with. More ends a
/// face sooner, and wastes more where pair steps would have done.
const OVERDRAFT: f64 = 8.0;

impl<T: Real> BlockSolver<'_, T> {
    pub fn solve(mut self) -> Result<Outcome> {
        let burst = (BURST_PER_VARIABLE * self.variables.len()).max(SHORTEST_BURST) as u64;
        for _ in 0..BURSTS {
            if self.must_stop()? {
                break;
            }
            let steps = burst.min(self.limits.steps - self.outcome.steps);
            let is_solved = self.recording_moves(|solver| solver.take_pair_steps(steps));
            if is_solved {
                break;
            }
            self.take_face_steps()?;
        }
        self.outcome.runaway = self.outcome.runaway.or(self.runaway());
        if self.outcome.steps == 0 {
            self.outcome.halt.get_or_insert(Status::PrecisionLimit);
        }
        Ok(self.outcome)
    }

    /// Steps that bounds cut short are followed up at once, on credit: pair steps in between would
    /// free the same variables again.
    fn take_face_steps(&mut self) -> Result<()> {
        let mut overdraft = 0.0;
        loop {
            let free: Vec<usize> =
                (0..self.variables.len()).filter(|&index| self.variables.is_free(index)).collect();
            let credit = self.limits.credit + self.outcome.balance();
            let is_due = free.len() > self.variables.groups()
                && credit + overdraft >= face::cost(free.len());
            if !is_due || self.must_stop()? {
                return Ok(());
            }
            overdraft = f64::max(overdraft, OVERDRAFT * credit);
            let before = self.outcome.work;
            let was_cut_short = self.recording_moves(|solver| solver.take_face_step(&free));
            self.outcome.newton_work += self.outcome.work - before;
            if !was_cut_short {
                return Ok(());
            }
        }
    }
}
