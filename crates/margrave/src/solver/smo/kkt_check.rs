//! Makes the gradients exact enough to test the KKT conditions, whatever rounding happened on the way.
//!
//! The true violation exceeds the computed one by at most the errors of the two gradients that define
//! it. So each gradient whose error could matter is improved in the cheapest way that will do. Its
//! running error bound may be small enough already. If not, it is summed again from the cached f32
//! values. If that is not enough either, it is reconstructed in f64.

use super::kkt::{Group, KktState};
use super::{Objective, Totals, Variables};
use crate::backend::{KernelInfo, KernelMatrix, Precision};
use crate::error::Result;
use crate::linalg;
use crate::path::Path;
use crate::run::Run;

/// In tolerances, what the violation shown and the two errors may add up to. `Status::Converged`
/// promises 2.
const ALLOWED: f64 = 1.9;
/// The error that goes with a violation of one tolerance …
const USUAL_ERROR: f64 = (ALLOWED - 1.0) / 2.0;
/// … and the largest that is accepted in return for a smaller violation. The last steps towards
/// that cost far less than f64.
const LARGEST_ERROR: f64 = 0.85;
/// Room in the accepted error for those steps.
const HEADROOM: f64 = 1.04;
/// Summing from the cache is tried on this many gradients before it is spent on all. Fewer would
/// misjudge it more often.
const TRIAL: usize = 32;

pub(super) struct KktCheck<'a> {
    info: &'a KernelInfo<'a>,
    run: &'a Run<'a>,
    /// The error that a gradient may have, in tolerances.
    trusted: f64,
}

/// What a check is to establish.
#[derive(Clone, Copy)]
pub(super) struct CheckGoal {
    pub tolerance: f64,
    pub precision: Precision,
    /// Whether the solver could go on to a smaller violation.
    pub can_tighten: bool,
}

impl<'a> KktCheck<'a> {
    pub fn new(info: &'a KernelInfo<'a>, run: &'a Run<'a>) -> Self {
        Self { info, run, trusted: USUAL_ERROR }
    }

    /// The share of the tolerance that the violation shown must be within.
    pub fn share(&self) -> f64 {
        if self.trusted == USUAL_ERROR { 1.0 } else { ALLOWED - 2.0 * self.trusted }
    }

    /// Returns the violation, once no gradient is doubtful.
    pub fn run(
        &mut self,
        variables: &mut Variables,
        totals: &mut Totals,
        matrix: &dyn KernelMatrix,
        terms: CheckGoal,
    ) -> Result<f64> {
        if !terms.can_tighten {
            self.trusted = USUAL_ERROR;
        }
        let mut is_resummed = vec![!matrix.profile().is_single; variables.len()];
        loop {
            *totals = Totals::new(totals.objective, variables, self.info);
            let kkt = KktState::new(variables, totals);
            let doubtful = self.doubtful(variables, totals, &kkt, terms.tolerance);
            if doubtful.is_empty() {
                return Ok(kkt.violation());
            }
            let mut untried = doubtful.clone();
            untried.retain(|&index| !std::mem::replace(&mut is_resummed[index as usize], true));
            let unit = terms.tolerance * totals.d;
            if untried.is_empty() || !self.resum(variables, &untried, matrix, (unit, terms))? {
                self.run.note(Path::Reconstruct);
                variables.recompute(&doubtful, matrix, terms.precision)?;
            }
        }
    }

    /// Says whether that was worth it. `unit` is the tolerance on the scale of the gradients.
    fn resum(
        &mut self,
        variables: &mut Variables,
        indices: &[u32],
        matrix: &dyn KernelMatrix,
        (unit, terms): (f64, CheckGoal),
    ) -> Result<bool> {
        let largest = if terms.can_tighten { LARGEST_ERROR / HEADROOM } else { USUAL_ERROR };
        let accepted = |variables: &Variables, indices: &[u32]| -> Vec<f64> {
            let errors = indices.iter().map(|&index| variables.error[index as usize] / unit);
            errors.filter(|&error| error <= largest).collect()
        };
        let trial = Vec::from_iter(indices.iter().copied().step_by(indices.len().div_ceil(TRIAL)));
        if !variables.recompute(&trial, matrix, Precision::Cached)?
            || 4 * accepted(variables, &trial).len() < trial.len()
        {
            return Ok(false);
        }
        self.run.note(Path::Resum);
        let is_done = trial.len() == indices.len()
            || variables.recompute(indices, matrix, Precision::Cached)?;
        let worst = accepted(variables, indices).into_iter().fold(0.0, f64::max);
        if worst > self.trusted {
            self.trusted = HEADROOM * worst;
        }
        Ok(is_done)
    }

    /// The variables whose gradients may be off by enough to matter, ascending.
    fn doubtful(
        &self,
        variables: &Variables,
        totals: &Totals,
        kkt: &KktState,
        tolerance: f64,
    ) -> Vec<u32> {
        let (inverse, trusted) = (1.0 / totals.d, self.trusted * tolerance);
        let (errors, mut doubtful) = (&variables.error, Vec::new());
        for &Group { ref in_up, ref in_low, top, bottom, .. } in &kkt.groups {
            // The bias is the mean over the free variables, which all lie between the extremes, or
            // else the middle of the extremes.
            let (low, high) = (top.min(bottom), top.max(bottom));
            let is_doubtful = move |value: f64, error: f64, beyond: f64| {
                (error * inverse - beyond > trusted)
                    | ((low <= value) & (value <= high) & (error * inverse > trusted))
            };
            doubtful
                .extend(linalg::positions(in_up, errors, move |v, e| is_doubtful(v, e, top - v)));
            doubtful.extend(linalg::positions(in_low, errors, move |v, e| {
                is_doubtful(v, e, v - bottom)
            }));
        }
        if q_is_doubtful(variables, totals, tolerance) {
            doubtful
                .extend(linalg::positions(&variables.beta, errors, |b, e| (b != 0.0) & (e > 0.0)));
        }
        doubtful.sort();
        doubtful.dedup();
        doubtful
    }
}

/// Whether q, which depends on the gradient of every support vector, is too rough for what is made of
/// it: τ under `Vq`, where the bound is sound, or the reported objective, where it is an estimate.
fn q_is_doubtful(variables: &Variables, totals: &Totals, tolerance: f64) -> bool {
    let support = || variables.beta.iter().zip(&variables.error);
    let bound: f64 = support().map(|(beta, error)| beta.abs() * error).sum();
    let largest_quality =
        variables.quality.iter().fold(0.0, |largest, quality| quality.abs().max(largest));
    let error_by_tau = largest_quality * bound / (2.0 * totals.d * totals.d);
    let squares: f64 = support().map(|(beta, _)| beta * beta).sum();
    let likely = bound.min(f64::from(f32::EPSILON) * squares);
    (totals.objective == Objective::Vq && error_by_tau > 0.04 * tolerance)
        || likely > 0.01 * tolerance * totals.value().abs()
}
