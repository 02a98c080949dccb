//! A mixture of Gaussians for the *true* values behind noisy ones (extreme deconvolution; Bovy, Hogg
//! and Roweis, 2011).
//!
//! A row x with the error variances S is a true row, drawn from some N(μ, Σ), plus noise from N(0, S).
//! Under that component its posterior mean is μ + Σ(Σ + S)⁻¹(x − μ). S is diagonal, so the values can
//! be taken in one at a time, as a Kalman filter does, and nothing is inverted. EM fits the components;
//! their number doubles for as long as that pays.

use super::{centre_and_spread, softmax};
use crate::simd::Isa;

/// The error variance of a missing value, in units of its column's. With `WIDEST` columns, their
/// product still fits a float.
pub const UNKNOWN: f64 = 1e8;
/// A row's work grows with the cube of the columns, so wider tables get several mixtures.
pub(super) const WIDEST: usize = 32;
const MOST_COMPONENTS: usize = 16;
/// The multiply-adds of one round of EM, at most. They limit the rows that it sees, and the components.
const ROUND_WORK: usize = 1 << 26;
const MOST_ROWS: usize = 4096;
const ROUNDS: usize = 20;
/// Each component starts from this much scatter in every column, so that none collapses onto a few rows.
const PRIOR_SCATTER: f64 = 0.1;
/// Rows that go through the filter side by side.
const LANES: usize = 8;

type Lanes = [f64; LANES];

/// Some columns' true values, in units of their spread about their centre.
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture {
    /// The centre and the spread of each column.
    pub units: Vec<[f64; 2]>,
    /// At least one.
    pub components: Vec<Component>,
}

/// One Gaussian.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// Its share of the rows.
    pub share: f64,
    /// μ.
    pub mean: Vec<f64>,
    /// The lower triangle of Σ, line after line.
    pub covariance: Vec<f64>,
}

/// A value and its standard error. A missing one has an infinite error.
pub(super) type Reading = [f64; 2];

/// Up to [`LANES`] rows: each column's values and error variances.
struct Batch(Vec<[Lanes; 2]>);

/// What one component makes of a batch.
struct Belief {
    mean: Vec<Lanes>,
    covariance: Vec<Lanes>,
    /// The logarithm of the component's share times the likelihood, or the share of each row that follows.
    weight: Lanes,
}

fn triangle(line: usize) -> usize {
    line * (line + 1) / 2
}

impl Mixture {
    /// From rows of `width` readings, with weights that are positive.
    pub(super) fn learn(readings: &[Reading], weights: &[f64], width: usize) -> Self {
        let units = (0..width)
            .map(|column| unit(readings[column..].iter().step_by(width), weights))
            .collect();
        let mut covariance = vec![0.0; triangle(width)];
        (1..=width).for_each(|line| covariance[triangle(line) - 1] = 1.0);
        let mut best = Self {
            units,
            components: vec![Component { share: 1.0, mean: vec![0.0; width], covariance }],
        };
        let row_work = width * (triangle(width) + 32);
        let step = weights.len().div_ceil((ROUND_WORK / row_work).min(MOST_ROWS)).max(1);
        let sample: Vec<Reading> =
            readings.chunks(width).step_by(step).flatten().copied().collect();
        let mut weights: Vec<f64> = weights.iter().step_by(step).copied().collect();
        let (rows, total) = (weights.len(), weights.iter().sum::<f64>());
        weights.iter_mut().for_each(|weight| *weight *= rows as f64 / total);
        let batches: Vec<Batch> =
            sample.chunks(LANES * width).map(|rows| best.batch(rows)).collect();
        // Akaike's criterion. The mixture serves to predict, for which Schwarz's is too sparing.
        let fit = |mixture: &mut Self| {
            let likelihood = (0..ROUNDS).fold(0.0, |_, _| mixture.improve(&batches, &weights));
            likelihood - (mixture.components.len() * (triangle(width) + width + 1)) as f64
        };
        let mut merit = fit(&mut best);
        while 2 * best.components.len()
            <= MOST_COMPONENTS
                .min(ROUND_WORK / (rows * row_work).max(1))
                .min(rows / (2 * width + 8))
        {
            let components = best.components.iter().flat_map(Component::halves).collect();
            let mut finer = Self { units: best.units.clone(), components };
            match fit(&mut finer) {
                better if better > merit => (best, merit) = (finer, better),
                _ => break,
            }
        }
        best
    }

    /// Replaces the value of each reading by its posterior mean.
    pub(super) fn shrink(&self, readings: &mut [Reading]) {
        let width = self.units.len();
        for rows in readings.chunks_mut(LANES * width) {
            let (beliefs, _) = self.beliefs(&self.batch(rows));
            for (at, reading) in rows.iter_mut().enumerate().filter(|(_, reading)| reading[1] > 0.0)
            {
                let (lane, column) = (at / width, at % width);
                let mean: f64 = beliefs
                    .iter()
                    .map(|belief| belief.weight[lane] * belief.mean[column][lane])
                    .sum();
                reading[0] = self.units[column][0] + self.units[column][1] * mean;
            }
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        let width = self.units.len();
        let is_sound = |Component { share, mean, covariance }: &Component| {
            (mean.len(), covariance.len()) == (width, triangle(width))
                && *share > 0.0
                && mean.iter().chain(covariance).chain([share]).all(|value| value.is_finite())
        };
        (1..=WIDEST).contains(&width)
            && self.units.iter().all(|[centre, spread]| centre.is_finite() && spread.is_normal())
            && (1..=MOST_COMPONENTS).contains(&self.components.len())
            && self.components.iter().all(is_sound)
    }

    fn batch(&self, rows: &[Reading]) -> Batch {
        /// Farther values would overflow when they are squared.
        const FARTHEST: f64 = 1e100;
        let mut columns = vec![[[0.0; LANES], [UNKNOWN; LANES]]; self.units.len()];
        for (lane, row) in rows.chunks(self.units.len()).enumerate() {
            for (([values, variances], [centre, spread]), [value, error]) in
                columns.iter_mut().zip(&self.units).zip(row)
            {
                variances[lane] = (error / spread).powi(2).min(UNKNOWN);
                if variances[lane] < UNKNOWN {
                    values[lane] = ((value - centre) / spread).clamp(-FARTHEST, FARTHEST);
                }
            }
        }
        Batch(columns)
    }

    /// One for each component, and the log likelihood of each row.
    fn beliefs(&self, batch: &Batch) -> (Vec<Belief>, Lanes) {
        let filter = |component: &Component| {
            Isa::chosen().vectorised(
                #[inline(always)]
                || component.filter(batch),
            )
        };
        let mut beliefs: Vec<Belief> = self.components.iter().map(filter).collect();
        let likelihoods = std::array::from_fn(|lane| {
            let shares = &mut [0.0; MOST_COMPONENTS][..beliefs.len()];
            shares
                .iter_mut()
                .zip(&beliefs)
                .for_each(|(share, belief)| *share = belief.weight[lane]);
            let likelihood = softmax(shares);
            beliefs.iter_mut().zip(shares).for_each(|(belief, share)| belief.weight[lane] = *share);
            likelihood
        });
        (beliefs, likelihoods)
    }

    /// One round of EM. Returns the log likelihood before it.
    fn improve(&mut self, batches: &[Batch], weights: &[f64]) -> f64 {
        let width = self.units.len();
        let empty = || Belief {
            mean: vec![[0.0; LANES]; width],
            covariance: vec![[0.0; LANES]; triangle(width)],
            weight: [0.0; LANES],
        };
        let (mut sums, mut likelihood) =
            (Vec::from_iter(self.components.iter().map(|_| empty())), 0.0);
        for (batch, weights) in batches.iter().zip(weights.chunks(LANES)) {
            let weights: Lanes =
                std::array::from_fn(|lane| weights.get(lane).copied().unwrap_or(0.0));
            let (beliefs, own) = self.beliefs(batch);
            likelihood += own.iter().zip(weights).map(|(own, weight)| own * weight).sum::<f64>();
            for (sum, belief) in sums.iter_mut().zip(&beliefs) {
                Isa::chosen().vectorised(
                    #[inline(always)]
                    || sum.add_moments(belief, &weights),
                );
            }
        }
        for (component, sum) in self.components.iter_mut().zip(sums) {
            let total = |lanes: &Lanes| lanes.iter().sum::<f64>();
            let rows = total(&sum.weight) + 1e-9;
            component.share = rows / weights.len().max(1) as f64;
            component.mean = sum.mean.iter().map(|lanes| total(lanes) / rows).collect();
            for (i, j) in (0..width).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let scatter = total(&sum.covariance[triangle(i) + j])
                    - rows * component.mean[i] * component.mean[j];
                component.covariance[triangle(i) + j] =
                    (scatter + f64::from(i == j) * PRIOR_SCATTER) / (rows + 1.0);
            }
        }
        likelihood
    }
}

impl Component {
    /// An entry of Σ.
    pub fn covariance_of(&self, i: usize, j: usize) -> f64 {
        self.covariance[triangle(i.max(j)) + i.min(j)]
    }

    #[inline(always)]
    fn filter(&self, Batch(columns): &Batch) -> Belief {
        let spread = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| [value; LANES]));
        let (mut mean, mut covariance) = (spread(&self.mean), spread(&self.covariance));
        let (mut distance, mut volume, mut ties) = ([0.0; LANES], [1.0; LANES], mean.clone());
        for (column, [values, variances]) in columns.iter().enumerate() {
            for (other, tie) in ties.iter_mut().enumerate() {
                *tie = covariance[triangle(other.max(column)) + other.min(column)];
            }
            let total: Lanes =
                each(|lane| (ties[column][lane] + variances[lane]).max(1.0 / UNKNOWN));
            let (precision, surprise) =
                (each(|lane| 1.0 / total[lane]), each(|lane| values[lane] - mean[column][lane]));
            distance =
                each(|lane| distance[lane] + surprise[lane] * surprise[lane] * precision[lane]);
            volume = each(|lane| volume[lane] * total[lane]);
            for (line, (mean, tie)) in mean.iter_mut().zip(&ties).enumerate() {
                let gain = each(|lane| tie[lane] * precision[lane]);
                *mean = each(|lane| mean[lane] + gain[lane] * surprise[lane]);
                for (entry, other) in
                    covariance[triangle(line)..triangle(line + 1)].iter_mut().zip(&ties)
                {
                    *entry = each(|lane| entry[lane] - gain[lane] * other[lane]);
                }
            }
        }
        let prior = self.share.ln();
        Belief {
            mean,
            covariance,
            weight: each(|lane| prior - 0.5 * (distance[lane] + volume[lane].ln())),
        }
    }

    /// Two that lie on either side of it, along its longest axis.
    fn halves(&self) -> [Self; 2] {
        let width = self.mean.len();
        let (mut axis, mut variance) =
            (Vec::from_iter((0..width).map(|at| 1.0 + (at as f64).sin())), 1.0);
        for _ in 0..20 {
            axis = (0..width)
                .map(|i| (0..width).map(|j| self.covariance_of(i, j) * axis[j]).sum())
                .collect();
            variance = axis.iter().map(|value| value * value).sum::<f64>().sqrt();
            axis.iter_mut().for_each(|value| *value /= variance);
        }
        // Together they keep its mean and its covariance.
        let shift = Vec::from_iter(axis.iter().map(|value| 0.8 * variance.sqrt() * value));
        let entries = (0..width).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let covariance: Vec<f64> =
            entries.map(|(i, j)| self.covariance_of(i, j) - shift[i] * shift[j]).collect();
        [-1.0, 1.0].map(|side| Self {
            share: self.share / 2.0,
            mean: self.mean.iter().zip(&shift).map(|(mean, shift)| mean + side * shift).collect(),
            covariance: covariance.clone(),
        })
    }
}

impl Belief {
    #[inline(always)]
    fn add_moments(&mut self, other: &Self, weights: &Lanes) {
        let weight = each(|lane| weights[lane] * other.weight[lane]);
        self.weight = each(|lane| self.weight[lane] + weight[lane]);
        for (line, (sum, mean)) in self.mean.iter_mut().zip(&other.mean).enumerate() {
            *sum = each(|lane| sum[lane] + weight[lane] * mean[lane]);
            let span = triangle(line)..triangle(line + 1);
            let terms = other.covariance[span.clone()].iter().zip(&other.mean);
            for (sum, (entry, second)) in self.covariance[span].iter_mut().zip(terms) {
                *sum = each(|lane| {
                    sum[lane] + weight[lane] * (entry[lane] + mean[lane] * second[lane])
                });
            }
        }
    }
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; LANES];
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = value(lane);
    }
    lanes
}

/// The centre and the spread of the better measured half of a column.
fn unit<'r>(readings: impl Iterator<Item = &'r Reading>, weights: &[f64]) -> [f64; 2] {
    let mut known: Vec<(&Reading, f64)> =
        readings.zip(weights.iter().copied()).filter(|cell| cell.0[1].is_finite()).collect();
    known.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
    let usual = known.get(known.len() / 2).map_or(0.0, |cell| cell.0[1]);
    let of = |most: f64| {
        centre_and_spread(
            known.iter().filter(move |cell| cell.0[1] <= most).map(|cell| (cell.0[0], cell.1)),
        )
    };
    let ((centre, better), (_, all)) = (of(usual), of(f64::MAX));
    // Where errors grow with the values, that half is the small ones, and says little of the spread.
    let spread = if all > 100.0 * better { all } else { better };
    [if centre.is_finite() { centre } else { 0.0 }, if spread.is_normal() { spread } else { 1.0 }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_gives_the_posterior_mean_of_the_formula() {
        let component =
            Component { share: 1.0, mean: vec![1.0, -1.0], covariance: vec![2.0, 1.0, 3.0] };
        let mixture = Mixture { units: vec![[0.0, 1.0]; 2], components: vec![component] };
        let mut rows = [[3.0, 1.0], [2.0, 2.0], [3.0, 0.0], [f64::NAN, f64::INFINITY]];
        mixture.shrink(&mut rows);
        // (Σ + S)⁻¹ is [7, −1; −1, 3] / 20, which takes (2, 3) to (0.55, 0.35).
        for (found, wanted) in rows.iter().zip([2.45, 0.6, 3.0, 0.0]) {
            assert!((found[0] - wanted).abs() < 1e-6, "{rows:?}");
        }
    }

    #[test]
    fn it_learns_the_spread_without_the_noise() {
        let wave = |row: usize, rate: f64| 2f64.sqrt() * (row as f64 * rate).sin();
        let readings = Vec::from_iter((0..2000).map(|row| [wave(row, 1.0) + wave(row, 0.37), 1.0]));
        let Mixture { units, components } = Mixture::learn(&readings, &[1.0; 2000], 1);
        let square = |each: &Component| each.share * (each.covariance[0] + each.mean[0].powi(2));
        let variance = components.iter().map(square).sum::<f64>() * units[0][1].powi(2);
        assert!((variance - 1.0).abs() < 0.15, "{variance}");
    }
}
