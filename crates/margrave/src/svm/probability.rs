//! Probabilities: for each pair of classes a sigmoid of its decision value (Platt, 1999), fitted to
//! out-of-fold values, and then coupled over the pairs (Wu, Lin and Weng, JMLR 2004).

use super::Svm;
use super::pairs::class_pairs;
use crate::data::{Dataset, Label};
use crate::solver::Status;
use crate::words::abridged;

/// A class with no more rows than this is left with one or none in some fold.
const RARE: usize = 2;

/// Values that say nothing, or the opposite, still give probabilities that rise by this slope.
const LEAST_SLOPE: f64 = 1e-3;
/// No pair is surer than this, so that the coupling has a single solution.
const LEAST_PROBABILITY: f64 = 1e-7;

/// The later class of a pair has the probability 1 / (1 + exp(−slope·f − offset)).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sigmoid {
    /// The factor on the decision value.
    pub slope: f64,
    /// The log-odds where that is 0.
    pub offset: f64,
}

/// The sigmoids of one setting, and the worst way in which a fit behind them ended.
pub(crate) type Calibration = (Vec<Sigmoid>, Status);

/// A held-out row's decision value, whether it is of the later class, and its weight.
pub(super) type Sample = (f64, bool, f64);

impl Sigmoid {
    pub(crate) fn at(self, value: f64) -> f64 {
        1.0 / (1.0 + (-self.slope * value - self.offset).exp())
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.slope.is_finite() && self.offset.is_finite()
    }

    /// Maximum likelihood, on targets that a uniform prior keeps away from 0 and 1.
    pub(super) fn fit(samples: &[Sample]) -> Self {
        let total = |class: bool| samples.iter().filter(|s| s.1 == class).map(|s| s.2).sum::<f64>();
        let size = samples.iter().map(|s| s.0.abs()).sum::<f64>() / samples.len() as f64;
        let size = if size.is_normal() { size } else { 1.0 };
        // Weights that sum to less than the rows are shares, not copies, and say nothing of the prior.
        let copies = (samples.len() as f64 / (total(false) + total(true))).max(1.0);
        let (earlier, later) = (copies * total(false), copies * total(true));
        let targets = [1.0 / (earlier + 2.0), (later + 1.0) / (later + 2.0)];
        let points: Vec<[f64; 3]> = samples
            .iter()
            .map(|&(f, class, w)| [f / size, targets[usize::from(class)], copies * w])
            .collect();
        let start = Self { slope: LEAST_SLOPE, offset: ((later + 1.0) / (earlier + 1.0)).ln() };
        let free = start.descend(&points, true);
        let best = if free.slope >= LEAST_SLOPE { free } else { start.descend(&points, false) };
        Self { slope: best.slope / size, ..best }
    }

    /// Newton's method with halving, on points (value, target, weight).
    fn descend(mut self, points: &[[f64; 3]], moves_slope: bool) -> Self {
        let loss = |at: Self| {
            let of_point = |&[f, target, weight]: &[f64; 3]| {
                let z = at.slope * f + at.offset;
                weight * (z.max(0.0) + (-z.abs()).exp().ln_1p() - target * z)
            };
            points.iter().map(of_point).sum::<f64>()
        };
        let mut least = loss(self);
        for _ in 0..100 {
            let (mut by_slope, mut by_offset, mut hessian) = (0.0, 0.0, [1e-12, 0.0, 1e-12]);
            for &[f, target, weight] in points {
                let (p, f) = (self.at(f), if moves_slope { f } else { 0.0 });
                let (miss, curvature) = (weight * (target - p), weight * p * (1.0 - p));
                (by_slope, by_offset) = (by_slope + miss * f, by_offset + miss);
                hessian = [
                    hessian[0] + curvature * f * f,
                    hessian[1] + curvature * f,
                    hessian[2] + curvature,
                ];
            }
            let determinant = hessian[0] * hessian[2] - hessian[1] * hessian[1];
            let slope = (hessian[2] * by_slope - hessian[1] * by_offset) / determinant;
            let offset = (hessian[0] * by_offset - hessian[1] * by_slope) / determinant;
            if slope * by_slope + offset * by_offset <= 1e-13 * least {
                break;
            }
            let steps = (0..30).map(|halvings| 0.5f64.powi(halvings));
            let tries = steps.map(|step| Self {
                slope: self.slope + step * slope,
                offset: self.offset + step * offset,
            });
            let Some(better) = tries.map(|at| (at, loss(at))).find(|tried| tried.1 < least) else {
                break;
            };
            (self, least) = better;
        }
        self
    }
}

/// One row's probability of each class, from its decision values. The iteration stops where
/// LIBSVM's does, so that a model gives the same in both.
pub(super) fn couple(sigmoids: &[Sigmoid], values: &[f64], p: &mut [f64]) {
    let classes = p.len();
    if let ([sigmoid], [value]) = (sigmoids, values) {
        return p.copy_from_slice(&[1.0 - sigmoid.at(*value), sigmoid.at(*value)]);
    }
    // pᵀQp sums, over the pairs, the square of how far p is from the pair's odds.
    let mut q = vec![0.0; classes * classes];
    for ((a, b), (sigmoid, &value)) in class_pairs(classes).zip(sigmoids.iter().zip(values)) {
        let later = sigmoid.at(value).clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
        q[a * classes + a] += later * later;
        q[b * classes + b] += (1.0 - later) * (1.0 - later);
        (q[a * classes + b], q[b * classes + a]) = (-later * (1.0 - later), -later * (1.0 - later));
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    p.fill(1.0 / classes as f64);
    for _ in 0..classes.max(100) {
        let mut slopes: Vec<f64> = q.chunks(classes).map(|row| dot(row, p)).collect();
        let level = dot(&slopes, p);
        if slopes.iter().all(|slope| (slope - level).abs() < 0.005 / classes as f64) {
            break;
        }
        for (class, row) in q.chunks(classes).enumerate() {
            let change = (dot(&slopes, p) - slopes[class]) / row[class];
            p[class] += change;
            slopes
                .iter_mut()
                .zip(row)
                .for_each(|(slope, q)| *slope = (*slope + change * q) / (1.0 + change));
            p.iter_mut().for_each(|share| *share /= 1.0 + change);
        }
    }
}

/// The share of a time limit that goes to the model itself, and not to its probabilities.
pub(crate) fn share_of_time(probability: bool) -> f64 {
    if probability { 0.5 } else { 1.0 }
}

pub(crate) fn rare_class_warning(probability: bool, data: &Dataset) -> Option<String> {
    let classes = data.targets().labels().ok().filter(|_| probability)?.classes();
    let sized = classes.iter().zip(data.class_sizes());
    let rare: Vec<&Label> =
        sized.filter(|class| (1..=RARE).contains(&class.1)).map(|class| class.0).collect();
    let fault = "the probability of a class with one or two rows to train on is a rough guess";
    (!rare.is_empty()).then(|| format!("{fault}: {}", abridged(rare, 8)))
}

impl Svm {
    pub(super) fn share_of_time(&self) -> f64 {
        share_of_time(self.probability)
    }

    pub(super) fn rare_class_warning(&self, data: &Dataset) -> Option<String> {
        rare_class_warning(self.probability, data)
    }
}
