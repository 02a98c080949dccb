//! The three objectives, through the few sums that they depend on.

use super::Variables;
use crate::backend::Gram;

/// Below this, D no longer determines w from α.
const LEAST_NORMALISER: f64 = 1e-8;
/// One step may shrink D by this factor at most, so that it never reaches 0.
const LARGEST_FALL: f64 = 0.999;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objective {
    /// s − q/2.
    Standard,
    /// s − q/(2D).
    Vq,
    /// s·D − q/2.
    VqQuadratic,
}

/// The sums over all variables.
#[derive(Clone, Copy, Debug)]
pub(super) struct Totals {
    pub objective: Objective,
    pub s: f64,
    pub q: f64,
    pub d: f64,
    /// Σ |β_i|.
    pub length: f64,
    /// Σ |β_i|·m_i, with m_i the magnitude of the row's kernel values.
    pub mass: f64,
}

/// A direction e in which to move, by its products with what the objective is made of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Direction {
    /// Σ e_i·D·v_i, positive uphill.
    pub slope: f64,
    /// Σ e_i·t_i.
    pub target: f64,
    /// Σ e_i·ρ_i.
    pub pull: f64,
    /// Σ e_i·e_j·k_ij.
    pub curvature: f64,
}

/// The sign that a hard-margin problem has no solution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Runaway {
    /// The multipliers weigh the two classes to one point, as far as f64 can tell.
    Overlap,
    /// To points so close that the optimum, if there is one, drowns in rounding.
    BeyondPrecision,
    Indefinite,
    MarginsTooWide,
}

impl Totals {
    pub fn new(objective: Objective, variables: &Variables, gram: &Gram) -> Self {
        let mut totals = Self { objective, s: 0.0, q: 0.0, d: 1.0, length: 0.0, mass: 0.0 };
        for index in (0..variables.len()).filter(|&index| variables.beta[index] != 0.0) {
            totals.record(variables, gram, index, 0.0, 0.0);
        }
        totals
    }

    /// Takes in that a variable has moved. Its earlier β and kernel sum are given; the sums of all
    /// the variables that moved together are up to date.
    pub fn record(
        &mut self,
        variables: &Variables,
        gram: &Gram,
        index: usize,
        beta: f64,
        sum: f64,
    ) {
        let change = variables.beta[index] - beta;
        self.s += change * variables.target[index];
        self.d += change * variables.pull[index];
        self.q += change * (sum + variables.sum[index]);
        self.grow(variables.beta[index].abs() - beta.abs(), gram.magnitude(variables.row[index]));
    }

    pub fn grow(&mut self, length: f64, magnitude: f64) {
        self.length += length;
        self.mass += length * magnitude;
    }

    /// D·τ, where row i must reach the margin 1 + τ·r_i.
    #[inline]
    pub fn scaled_tau(&self) -> f64 {
        match self.objective {
            Objective::Standard => 0.0,
            Objective::Vq => self.q / (2.0 * self.d),
            Objective::VqQuadratic => self.s,
        }
    }

    pub fn value(&self) -> f64 {
        match self.objective {
            Objective::Standard | Objective::Vq => self.s - self.q / (2.0 * self.d),
            Objective::VqQuadratic => self.s * self.d - self.q / 2.0,
        }
    }

    /// Whether the standard objective is higher at β times a factor above 1. Where few variables are
    /// at their bound it is not: a larger C then changes little.
    pub fn gains_from_scaling(&self, factor: f64) -> bool {
        (1.0 + factor) * self.q <= 2.0 * self.s
    }

    /// The step that maximises the objective along an uphill direction; infinite if none does.
    #[inline]
    pub fn best_step(&self, direction: &Direction) -> f64 {
        let Direction { slope, target, pull, curvature } = *direction;
        let bend = curvature - 2.0 * target * pull;
        // For `Vq` the derivative is zero where slope − bend·step − bend·pull·step²/(2D) is.
        let discriminant = bend * (bend + 2.0 * pull * slope / self.d);
        let step = match self.objective {
            _ if bend <= 0.0 => f64::INFINITY,
            Objective::Standard | Objective::VqQuadratic => return slope / bend,
            Objective::Vq => 2.0 * slope / (bend + discriminant.max(0.0).sqrt()),
        };
        if pull < 0.0 { step.min(-LARGEST_FALL * self.d / pull) } else { step }
    }

    #[inline]
    pub fn advance(&mut self, direction: &Direction, step: f64) {
        let kernel_slope =
            self.d * direction.target + self.scaled_tau() * direction.pull - direction.slope;
        self.q += step * (2.0 * kernel_slope + step * direction.curvature);
        self.s += step * direction.target;
        self.d += step * direction.pull;
    }

    /// The f64 rounding in a typical support vector's decision value.
    pub fn noise(&self) -> f64 {
        if self.length <= 0.0 {
            return 0.0;
        }
        0.5 * f64::EPSILON * self.mass * (self.mass / self.length) / self.d
    }

    pub fn normaliser_has_vanished(&self) -> bool {
        self.d < LEAST_NORMALISER
    }

    /// With no upper bounds every multiple of β is feasible, and the best multiple, s/q, says how
    /// large the optimum is at least. `noise` is the most rounding that decision values may have.
    #[inline]
    pub fn runaway(&self, noise: f64) -> Option<Runaway> {
        /// A q within this many roundings counts as 0. More would call a narrow margin an overlap.
        const ROUNDINGS_IN_Q: f64 = 32.0;
        /// One this many below 0 is the kernel's doing. Fewer would blame a kernel for its
        /// rounding.
        const CLEARLY_NEGATIVE: f64 = 1e6;
        if self.s <= 0.0 || self.d < 1.0 {
            return None;
        }
        let rounding = f64::EPSILON * self.mass * self.mass;
        if self.q < -CLEARLY_NEGATIVE * rounding {
            Some(Runaway::Indefinite)
        } else if self.q <= ROUNDINGS_IN_Q * rounding {
            Some(Runaway::Overlap)
        } else if 2.0 * self.s * (self.d - 1.0) >= self.q {
            Some(Runaway::MarginsTooWide)
        } else if self.q * noise < rounding {
            Some(Runaway::BeyondPrecision)
        } else {
            None
        }
    }
}
