//! Keeps the model of a fit that stopped short from being worse than a constant.
//!
//! The dual objective rises all the way, but the model on the way can be wild. Its loss on the
//! training rows, Σ width_i·max(0, sign_i·(target_i − t·sum_i − b)), is convex in a factor t on β
//! and in the bias b, and t = 0 is the constant. So β is halved for as long as that lowers it.

use super::Variables;

/// The loss is taken over about this many variables. More would prolong a fit that is out of time.
const SAMPLE: usize = 16_384;
/// Decision values keep at least this size, since even a useless model may rank rows well.
const SMALLEST_VALUES: f64 = 1e-3;

pub(super) struct Shrinkage {
    pub factor: f64,
    pub bias: f64,
}

struct Loss<'a> {
    variables: &'a Variables,
    sample: Vec<usize>,
    /// The rounding in the sums, which counts against the model.
    noise: f64,
}

/// `None` if the model, with this bias, is no worse than a constant.
pub(super) fn shrinkage(variables: &Variables, bias: f64, noise: f64) -> Option<Shrinkage> {
    // An odd step takes both of the variables that rows have in regression.
    let sample = (0..variables.len()).step_by((variables.len() / SAMPLE) | 1).collect();
    let loss = Loss { variables, sample, noise };
    if loss.of(&Shrinkage { factor: 1.0, bias }) <= loss.of(&loss.best_at(0.0)) {
        return None;
    }
    let size = variables.sum.iter().fold(noise, |largest, sum| sum.abs().max(largest));
    let mut best = loss.best_at(1.0);
    while best.factor * size > SMALLEST_VALUES {
        let smaller = loss.best_at(best.factor / 2.0);
        if loss.of(&smaller) >= loss.of(&best) {
            break;
        }
        best = smaller;
    }
    Some(best)
}

impl Loss<'_> {
    fn width(&self, index: usize) -> f64 {
        self.variables.upper[index] - self.variables.lower[index]
    }

    fn value(&self, index: usize, factor: f64) -> f64 {
        self.variables.target[index] - factor * self.variables.sum[index]
    }

    fn of(&self, &Shrinkage { factor, bias }: &Shrinkage) -> f64 {
        let miss = |index: usize| self.variables.sign(index) * (self.value(index, factor) - bias);
        self.sample.iter().map(|&i| self.width(i) * (miss(i).max(0.0) + factor * self.noise)).sum()
    }

    /// The best bias is the value below which lies as much width as the positive variables have.
    fn best_at(&self, factor: f64) -> Shrinkage {
        let mut values: Vec<(f64, f64)> =
            self.sample.iter().map(|&i| (self.value(i, factor), self.width(i))).collect();
        values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut left: f64 = self.sample.iter().map(|&index| self.variables.upper[index]).sum();
        let last = values.iter().find(|(_, width)| {
            left -= width;
            left <= 0.0
        });
        Shrinkage { factor, bias: last.or(values.last()).map_or(0.0, |last| last.0) }
    }
}
