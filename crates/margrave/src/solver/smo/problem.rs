//! What the solver is asked, and what it answers.

use super::{Budget, FitReport, Objective, Variables};
use crate::backend::{Demand, KernelInfo};

/// What to solve, besides the variables.
pub(crate) struct Problem<'a> {
    pub info: &'a KernelInfo<'a>,
    pub objective: Objective,
    /// Go on past the tolerance, as far as f64 allows. It costs little on a small problem.
    pub exact_finish: bool,
    pub unit: Unit,
    pub budget: Budget,
}

impl Problem<'_> {
    /// What it asks of its kernel matrix.
    pub fn demand(&self, variables: &Variables) -> Demand {
        let squares: f64 = variables.reaches(self.info).map(|reach| reach * reach).sum();
        // Negative quality values can bring D near 0, which magnifies every error.
        let is_delicate = self.exact_finish || variables.has_negative_quality();
        Demand { cache_bytes: self.budget.cache, magnification: squares.sqrt(), is_delicate }
    }
}

/// What the tolerance is a share of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    /// 1, as in LIBSVM. Under a C so small that the decision values vary by less, half their range.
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
    pub rescaling: f64,
    /// The largest slope in I_up.
    pub top: f64,
    /// The factor on `tol` that the spread of the decision values called for.
    pub scale: f64,
    pub report: FitReport,
}
