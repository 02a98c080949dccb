//! The three objectives, through the few sums that they depend on.

use super::Variables;
use crate::backend::KernelInfo;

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
    pub quality: f64,
    /// Σ e_i·e_j·k_ij.
    pub curvature: f64,
}

/// The evidence that a hard-margin problem has no solution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Divergence {
    /// The multipliers weigh the two classes to one point, as far as f64 can tell.
    Overlap,
    /// To points so close that the optimum, if there is one, drowns in rounding.
    BeyondPrecision,
    Indefinite,
    MarginsTooWide,
}

impl Totals {
    pub fn new(objective: Objective, variables: &Variables, info: &KernelInfo) -> Self {
        let mut totals = Self { objective, s: 0.0, q: 0.0, d: 1.0, length: 0.0, mass: 0.0 };
        for index in (0..variables.len()).filter(|&index| variables.beta[index] != 0.0) {
            totals.record(variables, info, index, 0.0, 0.0);
        }
        totals
    }

    /// Takes in that a variable has moved. Its earlier β and gradient are given; the gradients of all
    /// the variables that moved together are up to date.
    pub fn record(
        &mut self,
        variables: &Variables,
        info: &KernelInfo,
        index: usize,
        beta: f64,
        sum: f64,
    ) {
        let change = variables.beta[index] - beta;
        self.s += change * variables.target[index];
        self.d += change * variables.quality[index];
        self.q += change * (sum + variables.gradient[index]);
        self.add_length(
            variables.beta[index].abs() - beta.abs(),
            info.magnitude(variables.row[index]),
        );
    }

    pub fn add_length(&mut self, length: f64, magnitude: f64) {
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
        let Direction { slope, target, quality, curvature } = *direction;
        let curvature = curvature - 2.0 * target * quality;
        // For `Vq` the derivative is zero where slope − curvature·step·(1 + quality·step/(2D)) is.
        let discriminant = curvature * (curvature + 2.0 * quality * slope / self.d);
        let step = match self.objective {
            _ if curvature <= 0.0 => f64::INFINITY,
            Objective::Standard | Objective::VqQuadratic => return slope / curvature,
            Objective::Vq => 2.0 * slope / (curvature + discriminant.max(0.0).sqrt()),
        };
        if quality < 0.0 { step.min(-LARGEST_FALL * self.d / quality) } else { step }
    }

    #[inline]
    pub fn advance(&mut self, direction: &Direction, step: f64) {
        let kernel_slope =
            self.d * direction.target + self.scaled_tau() * direction.quality - direction.slope;
        self.q += step * (2.0 * kernel_slope + step * direction.curvature);
        self.s += step * direction.target;
        self.d += step * direction.quality;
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
    pub fn divergence(&self, noise: f64) -> Option<Divergence> {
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
            Some(Divergence::Indefinite)
        } else if self.q <= ROUNDINGS_IN_Q * rounding {
            Some(Divergence::Overlap)
        } else if 2.0 * self.s * (self.d - 1.0) >= self.q {
            Some(Divergence::MarginsTooWide)
        } else if self.q * noise < rounding {
            Some(Divergence::BeyondPrecision)
        } else {
            None
        }
    }
}
