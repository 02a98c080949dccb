//! Where the variables stand against the optimality conditions.

use super::{Totals, Variables};

pub(super) struct Survey {
    /// v_i = t_i + τ·ρ_i − sum_i/D: the bias at which the row would sit on its margin.
    pub values: Vec<f64>,
    /// The variables strictly between their bounds.
    pub free: Vec<u32>,
    /// One for each fixed sum; the second is empty if there is only one.
    pub groups: [Group; 2],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Group {
    /// The largest value that can grow, and the smallest that can shrink.
    pub top: f64,
    pub bottom: f64,
    /// The variables that have them.
    pub worst_pair: [u32; 2],
    /// The mean value of the free variables, or else the middle of the extremes.
    pub bias: f64,
}

impl Survey {
    pub fn new(variables: &Variables, totals: &Totals) -> Self {
        let (tau, inverse) = (totals.scaled_tau() / totals.d, 1.0 / totals.d);
        let columns = variables.target.iter().zip(&variables.pull).zip(&variables.sum);
        let values: Vec<f64> =
            columns.map(|((target, pull), sum)| target + tau * pull - inverse * sum).collect();
        let (top, bottom) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut groups = [Group { top, bottom, worst_pair: [0; 2], bias: 0.0 }; 2];
        let mut free = Vec::new();
        for (index, (&value, place)) in values.iter().zip(variables.places()).enumerate() {
            let group = &mut groups[place.group];
            if (value > group.top) & place.can_grow {
                (group.top, group.worst_pair[0]) = (value, index as u32);
            }
            if (value < group.bottom) & place.can_shrink {
                (group.bottom, group.worst_pair[1]) = (value, index as u32);
            }
            if place.can_grow & place.can_shrink {
                free.push(index as u32);
            }
        }
        for (number, group) in groups.iter_mut().enumerate() {
            let own =
                free.iter().map(|&index| index as usize).filter(|&i| variables.group(i) == number);
            let (sum, count) =
                own.fold((0.0, 0.0), |(sum, count), i| (sum + values[i], count + 1.0));
            group.bias = match (count > 0.0, group.top.is_finite(), group.bottom.is_finite()) {
                (true, ..) => sum / count,
                (_, true, true) => (group.top + group.bottom) / 2.0,
                (_, true, false) => group.top,
                (_, false, true) => group.bottom,
                (_, false, false) => 0.0,
            };
        }
        Self { values, free, groups }
    }

    pub fn violation(&self) -> f64 {
        self.groups.iter().map(|group| group.top - group.bottom).fold(0.0, f64::max)
    }
}
