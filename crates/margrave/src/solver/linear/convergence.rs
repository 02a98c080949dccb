//! The duality gap, and when to stop.

use super::terms::Losses;
use crate::run::Run;
use crate::solver::{FitReport, Status};

/// A fit aims this far inside its tolerance. The weights are only as good as the root of the gap,
/// and the last digits are the cheapest.
const AIM: f64 = 0.01;
/// Rounds without progress, after which rounding is taken to have won.
const IDLE_ROUNDS: usize = 3;

/// A primal and a dual point.
pub(super) struct Iterate {
    pub w: Vec<f64>,
    pub beta: Vec<f64>,
    pub steps: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct DualityGap {
    pub objective: f64,
    pub gap: f64,
}

impl Iterate {
    pub fn zeros(width: usize, variables: usize) -> Self {
        Self { w: vec![0.0; width], beta: vec![0.0; variables], steps: 0 }
    }

    /// The limit that it has reached, if any.
    pub fn halt(&self, run: &Run) -> Option<Status> {
        let is_spent = run.options.max_iter.is_some_and(|most| self.steps >= most);
        is_spent
            .then_some(Status::IterationLimit)
            .or(run.should_stop().then_some(Status::TimeLimit))
    }
}

impl DualityGap {
    /// Under the L2 penalty, where `combined` is Σ β·x.
    pub fn new(w: &[f64], combined: &[f64], losses: Losses) -> Self {
        let miss: f64 = w.iter().zip(combined).map(|(a, b)| (a - b) * (a - b)).sum();
        let objective = losses.sum + 0.5 * w.iter().map(|w| w * w).sum::<f64>();
        Self { objective, gap: losses.gap + 0.5 * miss }
    }

    pub fn relative_gap(self) -> f64 {
        if self.gap <= 0.0 { 0.0 } else { self.gap / self.objective }
    }
}

pub(super) fn aim(run: &Run) -> f64 {
    AIM * run.options.tol
}

/// The best w so far, and whether there is reason to go on.
#[derive(Default)]
pub(super) struct Monitor {
    best: Option<(Vec<f64>, DualityGap)>,
    /// The highest dual objective so far.
    bound: f64,
    idle: usize,
}

/// One problem's weights.
pub(crate) struct Solved {
    pub w: Vec<f64>,
    pub report: FitReport,
}

impl Monitor {
    /// The result, if the fit is to end here.
    pub fn check(&mut self, iterate: &Iterate, duality: DualityGap, run: &Run) -> Option<Solved> {
        self.check_within(iterate, duality, None, run)
    }

    /// The same, with perhaps a smaller aim than usual.
    pub fn check_within(
        &mut self,
        iterate: &Iterate,
        duality: DualityGap,
        smaller: Option<f64>,
        run: &Run,
    ) -> Option<Solved> {
        let (DualityGap { objective, gap }, aim) = (duality, aim(run).min(smaller.unwrap_or(1.0)));
        let best = self.best.get_or_insert_with(|| (iterate.w.clone(), duality));
        let rounding = 1e-13 * best.1.objective;
        let has_gained =
            objective < best.1.objective - rounding || objective - gap > self.bound + rounding;
        self.idle = if has_gained || gap < 0.7 * best.1.gap { 0 } else { self.idle + 1 };
        self.bound = self.bound.max(objective - gap);
        if objective <= best.1.objective + rounding || duality.relative_gap() <= aim {
            *best = (iterate.w.clone(), duality);
        }
        best.1.gap = best.1.gap.min((best.1.objective - self.bound).max(rounding)).max(0.0);
        let violation = best.1.relative_gap();
        let halt =
            iterate.halt(run).or((self.idle > IDLE_ROUNDS).then_some(Status::PrecisionLimit));
        let status = match halt {
            None if violation <= aim => Status::Converged,
            None => return None,
            Some(_) if violation <= run.options.tol => Status::Converged,
            Some(status) => status,
        };
        let (w, DualityGap { objective, gap }) = self.best.take()?;
        Some(Solved {
            w,
            report: FitReport::new(status, iterate.steps, violation, objective, Some(gap)),
        })
    }
}
