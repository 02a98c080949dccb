//! The bias, the status and the duality gap of the point that the solver has reached.

use super::kkt::KktState;
use super::rescaling::{Rescaling, rescaling};
use super::{FitReport, Objective, Problem, Solution, Status, Totals, Unit, Variables};
use crate::kernel::Definiteness;

/// Decision values that vary by less than this, relative to what C allows, are a constant.
const CONSTANT: f64 = 1e-6;

/// The least factor on the tolerance under [`Unit::Spread`]. Lower resolves flatter models, in more
/// steps.
const LEAST_SPREAD: f64 = 1e-3;

/// Where the decision values vary by far less than the margin, as under a tiny C, a violation of
/// `tol` would say nothing about them. The tolerance shrinks with them, down to a floor.
pub(super) struct Resolution {
    floor: f64,
    can_collapse: bool,
    unit: Unit,
}

impl Resolution {
    pub fn new(problem: &Problem, variables: &Variables) -> Self {
        let largest = variables.reaches(problem.info).fold(0.0, f64::max);
        let floor = if largest > 0.0 { largest.min(1.0) } else { 1.0 };
        let floor = if problem.unit == Unit::Spread { LEAST_SPREAD * floor } else { floor };
        let can_collapse = variables.has_negative_quality();
        Self {
            floor: if can_collapse { CONSTANT * floor } else { floor },
            can_collapse,
            unit: problem.unit,
        }
    }

    /// The factor on the tolerance after one of `earlier`, or `None` if the gap has closed.
    pub fn scale(&self, variables: &Variables, totals: &Totals, earlier: f64) -> Option<f64> {
        if self.unit != Unit::Gap {
            return Some(half_spread(variables, totals).clamp(self.floor, 1.0));
        }
        // A gap far below the last tolerance is not known yet.
        let scale = half_gap(variables, totals).max(earlier / 256.0).min(1.0);
        (scale > self.least_gap(totals)).then_some(scale)
    }

    /// A smaller gap would leave decision values that are mostly rounding.
    pub fn least_gap(&self, totals: &Totals) -> f64 {
        /// Fewer would accept a smaller ν, with fewer digits in its decision values.
        const ROUNDINGS: f64 = 1e3;
        if self.unit == Unit::Gap { ROUNDINGS * totals.noise() } else { 0.0 }
    }

    /// Whether negative quality values have taken a margin to 0, and w with it.
    pub fn has_collapsed(&self, variables: &Variables, totals: &Totals) -> bool {
        /// The default tolerance, within which a margin cannot be told from none.
        const NO_MARGIN: f64 = 1e-3;
        let tau = totals.scaled_tau() / totals.d;
        let margin =
            |i: usize| variables.sign(i) * (variables.target[i] + tau * variables.quality[i]);
        self.can_collapse
            && half_spread(variables, totals) <= self.floor.max(totals.noise())
            && (0..variables.len())
                .any(|i| variables.upper[i] > variables.lower[i] && margin(i) <= NO_MARGIN)
    }
}

pub(super) fn half_gap(variables: &Variables, totals: &Totals) -> f64 {
    let groups = KktState::new(variables, totals).groups;
    (groups[groups.len() - 1].bias - groups[0].bias) / 2.0
}

fn half_spread(variables: &Variables, totals: &Totals) -> f64 {
    let training =
        variables.gradient.iter().zip(variables.widths()).filter(|(_, width)| *width > 0.0);
    let (least, most) = training
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), (&sum, _)| {
            (least.min(sum), most.max(sum))
        });
    (most - least).max(0.0) / (2.0 * totals.d)
}

/// How the main loop ended.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub iterations: u64,
    pub halt: Option<Status>,
    pub tol: f64,
    /// The gradients show convergence if their violation is within this share of `tol`.
    pub share: f64,
    /// As [`Resolution::scale`] last gave it.
    pub scale: f64,
}

/// A fit that did not converge may have its β scaled down: see [`super::rescaling`].
pub(super) fn solution(
    problem: &Problem,
    variables: &Variables,
    totals: &Totals,
    ending: Ending,
) -> Solution {
    let found = unscaled(problem, variables, totals, ending);
    let has_loss = problem.objective == Objective::Standard
        && problem.unit == Unit::Margin
        && variables.widths().all(f64::is_finite);
    let (bias, status) = (found.biases[0].midpoint(found.biases[1]), found.report.status);
    let is_short = has_loss && status != Status::Converged;
    let Some(Rescaling { factor, bias }) =
        is_short.then(|| rescaling(variables, bias, totals.noise())).flatten()
    else {
        return found;
    };
    let mut rescaled = variables.clone();
    rescaled.scale(factor);
    let totals = Totals::new(problem.objective, &rescaled, problem.info);
    let report = FitReport { status, ..unscaled(problem, &rescaled, &totals, ending).report };
    Solution { biases: [bias; 2], rescaling: factor, report, ..found }
}

fn unscaled(problem: &Problem, variables: &Variables, totals: &Totals, ending: Ending) -> Solution {
    let Ending { iterations, halt, tol, share, scale } = ending;
    let kkt = KktState::new(variables, totals);
    let biases = [0, variables.groups() - 1].map(|group| kkt.groups[group].bias);
    let support = (0..variables.len()).filter(|&index| variables.beta[index] != 0.0);
    let largest =
        support.map(|index| problem.info.magnitude(variables.row[index])).fold(0.0, f64::max);
    let noise = 0.5 * f64::EPSILON * totals.mass * largest / totals.d;
    let violation = kkt.violation();
    let status = match halt {
        Some(Status::TimeLimit) => Status::TimeLimit,
        _ if violation <= share * tol && noise <= tol => Status::Converged,
        _ => halt.unwrap_or(Status::PrecisionLimit),
    };
    let violation = if status == Status::Converged { violation } else { violation.max(noise) };
    let has_primal = totals.objective != Objective::VqQuadratic
        && problem.info.definiteness >= Definiteness::Conditional;
    let duality_gap =
        has_primal.then(|| duality_gap(variables, totals, &kkt.slopes, biases)).flatten();
    let report =
        FitReport { status, iterations, violation, objective: totals.value(), duality_gap };
    let top = kkt.groups[0].top;
    Solution { biases, normaliser: totals.d, rescaling: 1.0, top, scale, report }
}

fn duality_gap(
    variables: &Variables,
    totals: &Totals,
    values: &[f64],
    biases: [f64; 2],
) -> Option<f64> {
    let excess = |index: usize| values[index] - biases[variables.group(index)];
    let violators = (0..variables.len()).filter(|&index| excess(index) != 0.0);
    if variables.widths().all(f64::is_finite) {
        return Some(violators.map(|i| excess(i).abs() * variables.room(i, excess(i))).sum());
    }
    if variables.has_ridge() {
        let of_variable = |i: usize| {
            let (ridge, beta) = (variables.ridge(i), variables.beta[i]);
            let residual = excess(i) + ridge * beta;
            let loss = residual.clamp(variables.lower[i], variables.upper[i]);
            ((loss - ridge * beta).powi(2) / (2.0 * ridge)) + beta * (loss - residual)
        };
        return Some(violators.map(of_variable).sum());
    }
    // A hard margin admits no slack, so (w, b) is stretched until every row reaches its margin:
    // stretch·f ≥ m + r·stretch²·‖w‖²/2.
    let half_norm = totals.q / (2.0 * totals.d * totals.d);
    let constraints = || {
        (0..variables.len()).filter(|&i| variables.upper[i] > variables.lower[i]).map(|i| {
            let sign = variables.sign(i);
            let (margin, push) =
                (sign * variables.target[i], sign * variables.quality[i] * half_norm);
            (margin, push, margin + push - sign * excess(i))
        })
    };
    let needed = |(margin, push, f): (f64, f64, f64)| match f >= margin + push {
        true => 1.0,
        false => 2.0 * margin / (f + (f * f - 4.0 * push * margin).sqrt()),
    };
    let stretch = constraints().map(needed).fold(1.0, f64::max);
    let holds =
        |(margin, push, f): (f64, f64, f64)| stretch * (f - stretch * push) >= margin - 1e-9;
    (stretch.is_finite() && constraints().all(holds))
        .then(|| (stretch * stretch * half_norm - totals.value()).max(0.0))
}
