//! How far the variables are from meeting the KKT conditions.
//!
//! The *slope* of a variable is v_i = t_i + τ·ρ_i − gradient_i/D, which is LIBSVM's −y_i·G_i. It is the
//! bias at which the row would lie on its margin. I_up has the variables that can increase, and I_low
//! those that can decrease. At the optimum, no slope in I_up exceeds one in I_low. The *violation* is the
//! largest such excess, LIBSVM's m − M. Only the variable-quality problems have a τ: see [`Totals`].

use super::{Totals, Variables};
use crate::linalg;

pub(super) struct KktState {
    pub slopes: Vec<f64>,
    /// The variables strictly between their bounds.
    pub free: Vec<u32>,
    /// One for each equality constraint.
    pub groups: Vec<Group>,
}

pub(super) struct Group {
    /// The slope of each of its variables in I_up, and −∞ for all others.
    pub in_up: Vec<f64>,
    /// The slope of each of its variables in I_low, and ∞ for all others.
    pub in_low: Vec<f64>,
    /// The largest of the first and the smallest of the second: LIBSVM's m and M.
    pub top: f64,
    pub bottom: f64,
    /// The mean slope of the free variables, or else the middle of the extremes.
    pub bias: f64,
}

impl KktState {
    pub fn new(variables: &Variables, totals: &Totals) -> Self {
        let (tau, inverse) = (totals.scaled_tau() / totals.d, 1.0 / totals.d);
        let columns = [&variables.target[..], &variables.quality, &variables.gradient];
        let slopes = linalg::tabulate(columns, move |_, [target, quality, sum]| {
            target + tau * quality - inverse * sum
        });
        let mut free = Vec::new();
        let groups = (0..variables.groups())
            .map(|group| Group::new(variables, group, &slopes, &mut free))
            .collect();
        Self { slopes, free, groups }
    }

    pub fn violation(&self) -> f64 {
        self.groups.iter().map(|group| group.top - group.bottom).fold(0.0, f64::max)
    }

    pub fn violation_among(&self, indices: &[u32]) -> f64 {
        let among = |group: &Group| {
            let extreme = |slopes: &[f64], sign: f64| {
                indices
                    .iter()
                    .map(|&index| sign * slopes[index as usize])
                    .fold(f64::NEG_INFINITY, f64::max)
            };
            extreme(&group.in_up, 1.0) + extreme(&group.in_low, -1.0)
        };
        self.groups.iter().map(among).fold(0.0, f64::max)
    }
}

impl Group {
    fn new(variables: &Variables, number: usize, slopes: &[f64], all_free: &mut Vec<u32>) -> Self {
        let Variables { beta, lower, upper, .. } = variables;
        let (is_only, is_negative) = (variables.groups() == 1, number == 1);
        let is_own = move |lower: f64| is_only | ((lower < 0.0) == is_negative);
        let in_up = linalg::tabulate(
            [slopes, beta, lower, upper],
            move |_, [value, beta, lower, upper]| {
                if is_own(lower) & (beta < upper) { value } else { f64::NEG_INFINITY }
            },
        );
        let in_low = linalg::tabulate([slopes, beta, lower], move |_, [value, beta, lower]| {
            if is_own(lower) & (beta > lower) { value } else { f64::INFINITY }
        });
        let (top, bottom) = linalg::largest_and_smallest(&in_up, &in_low);
        let free = linalg::positions(&in_up, &in_low, |in_up, in_low| in_up == in_low);
        let bias = match (free.len(), top.is_finite(), bottom.is_finite()) {
            (count @ 1.., ..) => {
                free.iter().map(|&i| slopes[i as usize]).sum::<f64>() / count as f64
            }
            (_, true, true) => (top + bottom) / 2.0,
            (_, true, false) => top,
            (_, false, true) => bottom,
            (_, false, false) => 0.0,
        };
        all_free.extend(free);
        Self { in_up, in_low, top, bottom, bias }
    }
}
