//! How a fit ended.

/// Why the solver stopped, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Status {
    /// The model's true violation of the KKT conditions is at most 2·tol.
    Converged,
    /// Rounding error stands between the model and the tolerance. Scaling the features, or a
    /// smaller C, degree or a larger tol, usually helps.
    PrecisionLimit,
    /// The limit on steps was reached.
    IterationLimit,
    /// The limit on time was reached.
    TimeLimit,
    /// The model was converted from a format that does not say how it was fitted.
    Imported,
}

impl Status {
    /// Whether a limit on steps or time ended the fit.
    pub(crate) fn is_cut_off(self) -> bool {
        matches!(self, Self::IterationLimit | Self::TimeLimit)
    }
}

/// How a fit ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FitReport {
    /// Why the solver stopped.
    pub status: Status,
    /// The number of steps.
    pub iterations: u64,
    /// How far the model is from meeting the KKT conditions, in units of the margin.
    pub violation: f64,
    /// The dual objective, which the solver maximises.
    pub objective: f64,
    /// The primal objective less the dual, a bound on the distance to the optimum. `None` where
    /// there is no primal: `vq-quadratic`, and kernels that are not positive semidefinite.
    pub duality_gap: Option<f64>,
}

impl FitReport {
    /// Rebuilds a stored report.
    #[doc(hidden)]
    pub fn new(
        status: Status,
        iterations: u64,
        violation: f64,
        objective: f64,
        duality_gap: Option<f64>,
    ) -> Self {
        Self { status, iterations, violation, objective, duality_gap }
    }

    /// The report of two independent problems taken as one.
    pub(crate) fn merge(self, other: Self) -> Self {
        Self {
            status: self.status.max(other.status),
            iterations: self.iterations.saturating_add(other.iterations),
            violation: self.violation.max(other.violation),
            objective: self.objective + other.objective,
            duality_gap: self.duality_gap.zip(other.duality_gap).map(|(a, b)| a + b),
        }
    }
}
