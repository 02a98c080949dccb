//! Where the variables start: near the solution of a similar problem, and with the right sums.

use super::kkt::KktState;
use super::{Objective, Problem, Totals, Variables};
use crate::backend::KernelMatrix;
use crate::error::Result;

/// What is left of a sum by less than this share is rounding.
const ROUNDING: f64 = 1e-13;

impl Variables {
    /// Starts from the solution of a similar problem whose β sums to 0: each variable keeps its
    /// share of its bound. If all bounds change by one factor, no kernel value is needed.
    pub fn warm_start(
        &mut self,
        earlier: Self,
        problem: &Problem,
        matrix: &mut dyn KernelMatrix,
    ) -> Result<()> {
        /// Factors this close are one. The difference goes into the error bounds, so more would
        /// loosen them.
        const SAME: f64 = 1e-12;
        if self.has_ridge() {
            self.continue_from(earlier, problem);
            return Ok(());
        }
        let has_quality =
            |variables: &Self| variables.quality.iter().any(|&quality| quality != 0.0);
        let factors: Vec<f64> =
            self.widths().zip(earlier.widths()).map(|(now, then)| now / then).collect();
        let is_alike = self.is_like(&earlier);
        // The variable-quality objectives are only known to lead uphill to their optimum from 0.
        if !is_alike || has_quality(self) || has_quality(&earlier) {
            return Ok(());
        }
        let share = |i: usize| earlier.beta[i] / (earlier.upper[i] - earlier.lower[i]);
        let mut beta: Vec<f64> =
            self.widths().enumerate().map(|(i, width)| share(i) * width).collect();
        if factors.iter().all(|factor| (factor / factors[0] - 1.0).abs() <= SAME) {
            let totals = Totals::new(problem.objective, &earlier, problem.info);
            if factors[0] > 1.0 && !totals.gains_from_scaling(factors[0]) {
                (self.beta, self.gradient, self.error) =
                    (earlier.beta, earlier.gradient, earlier.error);
                return Ok(());
            }
            let mass: f64 =
                (0..self.len()).map(|i| beta[i].abs() * problem.info.magnitude(self.row[i])).sum();
            for i in 0..self.len() {
                let inexact = SAME * mass * problem.info.magnitude(self.row[i]);
                self.gradient[i] = factors[0] * earlier.gradient[i];
                self.error[i] = factors[0] * earlier.error[i] + inexact;
            }
            self.beta = beta;
            return Ok(());
        }
        let mut surplus: f64 = beta.iter().sum();
        for value in &mut beta {
            if *value * surplus > 0.0 {
                let taken = if value.abs() < surplus.abs() { *value } else { surplus };
                (*value, surplus) = (*value - taken, surplus - taken);
            }
        }
        self.move_to(&beta, matrix)
    }

    /// Under a squared loss any earlier β is feasible, and only the ridges' part of the gradient changes.
    fn continue_from(&mut self, earlier: Self, problem: &Problem) {
        if (&self.row, &self.lower, &self.upper) != (&earlier.row, &earlier.lower, &earlier.upper) {
            return;
        }
        (self.beta, self.gradient, self.error) = (earlier.beta, earlier.gradient, earlier.error);
        for (i, before) in earlier.ridge.iter().enumerate() {
            self.gradient[i] += (self.ridge[i] - before) * self.beta[i];
        }
        if Totals::new(problem.objective, self, problem.info).gains_from_scaling(2.0) {
            self.scale(2.0);
        }
    }

    /// Starts where Σ|β| is `total` in each group, from an `earlier` solution if that is alike.
    pub fn fill(
        &mut self,
        total: f64,
        earlier: Option<Self>,
        problem: &Problem,
        matrix: &mut dyn KernelMatrix,
    ) -> Result<()> {
        let (mut beta, mut order) = (self.beta.clone(), Vec::from_iter(0..self.len()));
        if let Some(earlier) = earlier.filter(|earlier| self.is_like(earlier)) {
            let values =
                KktState::new(&earlier, &Totals::new(Objective::Standard, &earlier, problem.info))
                    .slopes;
            order.sort_by(|&a, &b| {
                (self.sign(b) * values[b]).total_cmp(&(self.sign(a) * values[a]))
            });
            let shares =
                earlier.beta.iter().zip(earlier.widths()).map(|(beta, width)| beta / width);
            beta = shares.zip(self.widths()).map(|(share, width)| share * width).collect();
            if self.widths().eq(earlier.widths()) {
                beta.clone_from(&earlier.beta);
                (self.beta, self.gradient, self.error) =
                    (earlier.beta, earlier.gradient, earlier.error);
            }
        } else {
            // A fair sample, in which the two variables of a row cancel.
            order.sort_by_key(|&index| self.row[index].wrapping_mul(0x9E37_79B9));
        }
        for group in 0..self.groups() {
            let mut own: Vec<usize> =
                order.iter().copied().filter(|&i| self.group(i) == group).collect();
            let mut lacking = total - own.iter().map(|&i| beta[i].abs()).sum::<f64>();
            if lacking < 0.0 {
                own.reverse();
            }
            for i in own {
                if lacking.abs() <= ROUNDING * total {
                    break;
                }
                let (width, wanted) = (self.upper[i] - self.lower[i], beta[i].abs() + lacking);
                let size = if wanted >= width - ROUNDING * total { width } else { wanted.max(0.0) };
                (beta[i], lacking) = (self.sign(i) * size, wanted - size);
            }
        }
        self.move_to(&beta, matrix)
    }

    fn is_like(&self, other: &Self) -> bool {
        let factors = self.widths().zip(other.widths()).map(|(own, other)| own / other);
        self.row == other.row
            && factors.enumerate().all(|(i, f)| f.is_normal() && self.sign(i) == other.sign(i))
    }
}
