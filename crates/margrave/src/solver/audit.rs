//! Makes the sums exact enough for a verdict, whatever rounding happened on the way.
//!
//! The true violation exceeds the one that the sums show by at most their errors at its two
//! extremes. So sums whose errors could matter are made better, by the cheapest way that will do:
//! their running bounds may be small enough already, or those after a recount from the cache, or
//! else they are computed afresh in f64.

use super::survey::{Group, Survey};
use super::{Objective, Totals, Variables};
use crate::backend::{Precision, View};
use crate::error::Result;
use crate::path::Path;
use crate::simd::Isa;

/// In tolerances, what the violation shown and the two errors may add up to. The promise is 2.
const ALLOWED: f64 = 1.9;
/// The error that goes with a violation of one tolerance …
const USUAL_ERROR: f64 = (ALLOWED - 1.0) / 2.0;
/// … and the largest that is accepted in return for a smaller violation. The last steps towards
/// that cost far less than f64.
const LARGEST_ERROR: f64 = 0.85;
/// Room in the accepted error for those steps.
const HEADROOM: f64 = 1.04;
/// A recount is tried on this many sums before it is spent on all. Fewer would misjudge it more
/// often.
const TRIAL: usize = 32;

pub(super) struct Audit {
    /// The error that a sum may have, in tolerances.
    trusted: f64,
}

/// What an audit is to establish.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub tolerance: f64,
    pub precision: Precision,
    /// Whether the solver could go on to a smaller violation.
    pub can_tighten: bool,
}

impl Audit {
    pub fn new() -> Self {
        Self { trusted: USUAL_ERROR }
    }

    /// The share of the tolerance that the violation shown must be within.
    pub fn share(&self) -> f64 {
        if self.trusted == USUAL_ERROR { 1.0 } else { ALLOWED - 2.0 * self.trusted }
    }

    /// Returns the violation, once no sum is doubtful.
    pub fn run(
        &mut self,
        variables: &mut Variables,
        totals: &mut Totals,
        view: &View,
        terms: Terms,
    ) -> Result<f64> {
        if !terms.can_tighten {
            self.trusted = USUAL_ERROR;
        }
        let mut is_recounted = vec![!view.is_single(); variables.len()];
        loop {
            *totals = Totals::new(totals.objective, variables, view.gram);
            let survey = Survey::new(variables, totals);
            let doubtful = self.doubtful(variables, totals, &survey, terms.tolerance);
            if doubtful.is_empty() {
                return Ok(survey.violation());
            }
            let mut untried = doubtful.clone();
            untried.retain(|&index| !std::mem::replace(&mut is_recounted[index as usize], true));
            let unit = terms.tolerance * totals.d;
            if untried.is_empty() || !self.recount(variables, &untried, view, (unit, terms)) {
                view.run.note(Path::Refresh);
                variables.refresh(&doubtful, view, terms.precision)?;
            }
        }
    }

    /// Says whether that was worth it. `unit` is the tolerance on the scale of the sums.
    fn recount(
        &mut self,
        variables: &mut Variables,
        indices: &[u32],
        view: &View,
        (unit, terms): (f64, Terms),
    ) -> bool {
        let largest = if terms.can_tighten { LARGEST_ERROR / HEADROOM } else { USUAL_ERROR };
        let accepted = |variables: &Variables, indices: &[u32]| -> Vec<f64> {
            let errors = indices.iter().map(|&index| variables.error[index as usize] / unit);
            errors.filter(|&error| error <= largest).collect()
        };
        let trial = Vec::from_iter(indices.iter().copied().step_by(indices.len().div_ceil(TRIAL)));
        if !variables.recount(&trial, view) || 4 * accepted(variables, &trial).len() < trial.len() {
            return false;
        }
        view.run.note(Path::Recount);
        let is_done = trial.len() == indices.len() || variables.recount(indices, view);
        let worst = accepted(variables, indices).into_iter().fold(0.0, f64::max);
        if worst > self.trusted {
            self.trusted = HEADROOM * worst;
        }
        is_done
    }

    /// The variables whose sums may be off by enough to matter, ascending.
    fn doubtful(
        &self,
        variables: &Variables,
        totals: &Totals,
        survey: &Survey,
        tolerance: f64,
    ) -> Vec<u32> {
        let (isa, inverse, trusted) = (Isa::chosen(), 1.0 / totals.d, self.trusted * tolerance);
        let (errors, mut doubtful) = (&variables.error, Vec::new());
        for &Group { ref growing, ref shrinking, top, bottom, .. } in &survey.groups {
            // The bias is the mean over the free variables, which all lie between the extremes, or
            // else the middle of the extremes.
            let (low, high) = (top.min(bottom), top.max(bottom));
            let is_doubtful = move |value: f64, error: f64, beyond: f64| {
                (error * inverse - beyond > trusted)
                    | ((low <= value) & (value <= high) & (error * inverse > trusted))
            };
            doubtful.extend(isa.positions(growing, errors, move |v, e| is_doubtful(v, e, top - v)));
            doubtful.extend(
                isa.positions(shrinking, errors, move |v, e| is_doubtful(v, e, v - bottom)),
            );
        }
        if q_is_doubtful(variables, totals, tolerance) {
            doubtful.extend(isa.positions(&variables.beta, errors, |b, e| (b != 0.0) & (e > 0.0)));
        }
        doubtful.sort();
        doubtful.dedup();
        doubtful
    }
}

/// Whether q, which depends on the sum of every support vector, is too rough for what is made of
/// it: τ under `Vq`, where the bound is sound, or the reported objective, where it is an estimate.
fn q_is_doubtful(variables: &Variables, totals: &Totals, tolerance: f64) -> bool {
    let support = || variables.beta.iter().zip(&variables.error);
    let bound: f64 = support().map(|(beta, error)| beta.abs() * error).sum();
    let largest_pull = variables.pull.iter().fold(0.0, |largest, pull| pull.abs().max(largest));
    let error_by_tau = largest_pull * bound / (2.0 * totals.d * totals.d);
    let squares: f64 = support().map(|(beta, _)| beta * beta).sum();
    let likely = bound.min(f64::from(f32::EPSILON) * squares);
    (totals.objective == Objective::Vq && error_by_tau > 0.04 * tolerance)
        || likely > 0.01 * tolerance * totals.value().abs()
}
