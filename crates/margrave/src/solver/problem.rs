//! What the solver is asked, and what it answers.

use super::{Budget, FitReport, Objective, Variables};
use crate::backend::{Gram, Memory, View};
use crate::run::Run;

/// f32 is not used if the rounding expected in the decision values is larger than this. Beyond it,
/// what f32 finds is no better a start than it costs.
const NOISIEST_IN_SINGLE: f64 = 0.05;

/// What to solve, besides the variables.
pub(crate) struct Problem<'a> {
    pub gram: &'a Gram<'a>,
    pub objective: Objective,
    /// Go on past the tolerance, as far as f64 allows. It costs little on a small problem.
    pub exact_finish: bool,
    pub unit: Unit,
    pub budget: Budget,
}

impl<'a> Problem<'a> {
    /// The kernel in the precision to start with, and with what an earlier problem has stored.
    pub fn view(&self, variables: &Variables, memory: Memory, run: &'a Run) -> View<'a> {
        let squares: f64 = variables.reaches(self.gram).map(|reach| reach * reach).sum();
        let is_quiet = f64::from(f32::EPSILON) * squares.sqrt() <= NOISIEST_IN_SINGLE;
        // Negative quality values can bring D near 0, which magnifies every error.
        let is_delicate = self.exact_finish || variables.has_negative_quality();
        let mut view = View::new(self.gram, run, self.budget.cache, memory);
        view.set_single(self.gram.has_single() && is_quiet && !is_delicate);
        view
    }
}

/// What the tolerance is a share of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    /// 1, or the spread of the decision values if that is less.
    Margin,
    /// The same, where even a large bound may leave that spread far below 1.
    Spread,
    /// Half the gap between the two biases, by which the decision values will be divided; 1 at most.
    Gap,
}

pub(crate) struct Solution {
    /// b; the second is that of the negative variables under [`Equality::EachSign`].
    pub biases: [f64; 2],
    /// D.
    pub normaliser: f64,
    /// The model is β times this.
    pub shrinkage: f64,
    /// The largest value of a variable that can grow.
    pub top: f64,
    /// The factor on `tol` that the spread of the decision values called for.
    pub scale: f64,
    pub report: FitReport,
}
