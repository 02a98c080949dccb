//! Solves the subproblem of one working set, in bursts of SMO steps.
//!
//! SMO steps are cheap and usually enough, but they zigzag on an ill-conditioned block. So whenever they
//! have cost as much as a Newton step on the free variables would, one is taken. The work of SMO steps
//! that has not been spent in this way is the *credit*.

use super::block::{BlockSolver, Outcome};
use super::{Status, newton};
use crate::error::Result;
use crate::linalg::Real;

/// SMO steps between two checks of the limits: for each variable, and at least. Longer bursts drift
/// further and delay Newton steps. Shorter ones spend more on gradient updates.
const BURST_PER_VARIABLE: usize = 2;
const SHORTEST_BURST: usize = 8;
/// After this many bursts the outer loop gets a chance to choose a better set, at the cost of a
/// new block.
const BURSTS: usize = 64;
/// A series of Newton steps may overspend its credit this many times. More reaches the optimum
/// sooner, and wastes more where SMO steps would have done.
const MOST_DEBT: f64 = 8.0;

impl<T: Real> BlockSolver<'_, T> {
    pub fn solve(mut self) -> Result<Outcome> {
        let burst = (BURST_PER_VARIABLE * self.variables.len()).max(SHORTEST_BURST) as u64;
        for _ in 0..BURSTS {
            if self.must_stop()? {
                break;
            }
            let steps = burst.min(self.limits.steps - self.outcome.steps);
            let is_solved = self.recording_moves(|solver| solver.take_smo_steps(steps));
            if is_solved {
                break;
            }
            self.take_newton_steps()?;
        }
        self.outcome.divergence = self.outcome.divergence.or(self.divergence());
        if self.outcome.steps == 0 {
            self.outcome.halt.get_or_insert(Status::PrecisionLimit);
        }
        Ok(self.outcome)
    }

    /// Steps that bounds cut short are followed up at once, on credit: SMO steps in between would
    /// free the same variables again.
    fn take_newton_steps(&mut self) -> Result<()> {
        let mut debt = 0.0;
        loop {
            let free: Vec<usize> =
                (0..self.variables.len()).filter(|&index| self.variables.is_free(index)).collect();
            let credit = self.limits.credit + self.outcome.balance();
            let is_due =
                free.len() > self.variables.groups() && credit + debt >= newton::cost(free.len());
            if !is_due || self.must_stop()? {
                return Ok(());
            }
            debt = f64::max(debt, MOST_DEBT * credit);
            let before = self.outcome.work;
            let was_cut_short = self.recording_moves(|solver| solver.take_newton_step(&free));
            self.outcome.newton_work += self.outcome.work - before;
            if !was_cut_short {
                return Ok(());
            }
        }
    }
}
