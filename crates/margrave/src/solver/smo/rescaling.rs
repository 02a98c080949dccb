//! Keeps the model of a fit that stopped early from being worse than a constant.
//!
//! The dual objective rises all the way, but the primal model on the way can be poor. Its loss on the
//! training rows, Σ C_i·max(0, y_i·(target_i − t·gradient_i − b)), is convex in a factor t on β and in
//! the bias b, and t = 0 is the constant. So β is halved for as long as that lowers the loss.

use super::Variables;

/// The loss is taken over about this many variables. More would prolong a fit that is out of time.
const SAMPLE: usize = 16_384;
/// Decision values keep at least this size, since even a useless model may rank rows well.
const SMALLEST_VALUES: f64 = 1e-3;

pub(super) struct Rescaling {
    pub factor: f64,
    pub bias: f64,
}

struct Loss<'a> {
    variables: &'a Variables,
    sample: Vec<usize>,
    /// The rounding in the gradients, which counts against the model.
    noise: f64,
}

/// `None` if the model, with this bias, is no worse than a constant.
pub(super) fn rescaling(variables: &Variables, bias: f64, noise: f64) -> Option<Rescaling> {
    // An odd step takes both of the variables that rows have in regression.
    let sample = (0..variables.len()).step_by((variables.len() / SAMPLE) | 1).collect();
    let loss = Loss { variables, sample, noise };
    if loss.of(&Rescaling { factor: 1.0, bias }) <= loss.of(&loss.best_at(0.0)) {
        return None;
    }
    let size = variables.gradient.iter().fold(noise, |largest, sum| sum.abs().max(largest));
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
        self.variables.target[index] - factor * self.variables.gradient[index]
    }

    fn of(&self, &Rescaling { factor, bias }: &Rescaling) -> f64 {
        let miss = |index: usize| self.variables.sign(index) * (self.value(index, factor) - bias);
        self.sample.iter().map(|&i| self.width(i) * (miss(i).max(0.0) + factor * self.noise)).sum()
    }

    /// The best bias is the value below which lies as much width as the positive variables have.
    fn best_at(&self, factor: f64) -> Rescaling {
        let mut values: Vec<(f64, f64)> =
            self.sample.iter().map(|&i| (self.value(i, factor), self.width(i))).collect();
        values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut left: f64 = self.sample.iter().map(|&index| self.variables.upper[index]).sum();
        let last = values.iter().find(|(_, width)| {
            left -= width;
            left <= 0.0
        });
        Rescaling { factor, bias: last.or(values.last()).map_or(0.0, |last| last.0) }
    }
}
