//! Where the variables stand against the optimality conditions.
//!
//! The *value* of a variable is v_i = t_i + τ·ρ_i − sum_i/D: the bias at which its row would sit on
//! its margin. At the optimum no variable that can grow has a larger value than one that can shrink.

use super::{Totals, Variables};
use crate::simd::Isa;

pub(super) struct Survey {
    pub values: Vec<f64>,
    /// The variables strictly between their bounds.
    pub free: Vec<u32>,
    /// One for each fixed sum.
    pub groups: Vec<Group>,
}

pub(super) struct Group {
    /// The value of each of its variables that can grow, and −∞ for all others.
    pub growing: Vec<f64>,
    /// The value of each of its variables that can shrink, and ∞ for all others.
    pub shrinking: Vec<f64>,
    /// The largest of the first and the smallest of the second.
    pub top: f64,
    pub bottom: f64,
    /// The mean value of the free variables, or else the middle of the extremes.
    pub bias: f64,
}

impl Survey {
    pub fn new(variables: &Variables, totals: &Totals) -> Self {
        let (tau, inverse) = (totals.scaled_tau() / totals.d, 1.0 / totals.d);
        let columns = [&variables.target[..], &variables.pull, &variables.sum];
        let values = Isa::chosen()
            .tabulate(columns, move |_, [target, pull, sum]| target + tau * pull - inverse * sum);
        let mut free = Vec::new();
        let groups = (0..variables.groups())
            .map(|group| Group::new(variables, group, &values, &mut free))
            .collect();
        Self { values, free, groups }
    }

    pub fn violation(&self) -> f64 {
        self.groups.iter().map(|group| group.top - group.bottom).fold(0.0, f64::max)
    }

    pub fn violation_among(&self, indices: &[u32]) -> f64 {
        let among = |group: &Group| {
            let extreme = |values: &[f64], sign: f64| {
                indices
                    .iter()
                    .map(|&index| sign * values[index as usize])
                    .fold(f64::NEG_INFINITY, f64::max)
            };
            extreme(&group.growing, 1.0) + extreme(&group.shrinking, -1.0)
        };
        self.groups.iter().map(among).fold(0.0, f64::max)
    }
}

impl Group {
    fn new(variables: &Variables, number: usize, values: &[f64], all_free: &mut Vec<u32>) -> Self {
        let (isa, Variables { beta, lower, upper, .. }) = (Isa::chosen(), variables);
        let (is_only, is_negative) = (variables.groups() == 1, number == 1);
        let is_own = move |lower: f64| is_only | ((lower < 0.0) == is_negative);
        let growing =
            isa.tabulate([values, beta, lower, upper], move |_, [value, beta, lower, upper]| {
                if is_own(lower) & (beta < upper) { value } else { f64::NEG_INFINITY }
            });
        let shrinking = isa.tabulate([values, beta, lower], move |_, [value, beta, lower]| {
            if is_own(lower) & (beta > lower) { value } else { f64::INFINITY }
        });
        let (top, bottom) = isa.largest_and_smallest(&growing, &shrinking);
        let free = isa.positions(&growing, &shrinking, |growing, shrinking| growing == shrinking);
        let bias = match (free.len(), top.is_finite(), bottom.is_finite()) {
            (count @ 1.., ..) => {
                free.iter().map(|&i| values[i as usize]).sum::<f64>() / count as f64
            }
            (_, true, true) => (top + bottom) / 2.0,
            (_, true, false) => top,
            (_, false, true) => bottom,
            (_, false, false) => 0.0,
        };
        all_free.extend(free);
        Self { growing, shrinking, top, bottom, bias }
    }
}
