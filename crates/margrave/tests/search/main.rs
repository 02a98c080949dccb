//! Error models, cross-validation, search and tuning, through the public interface.

mod cross_validation;
mod error_bars;
mod folds;
mod metrics;
mod review;
mod tuning;
mod votes;

use margrave::{CrossValidation, Dataset, Labels, Learner, Matrix, Metric, RunOptions, Split};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ROWS: usize = 240;

/// Row i is held out in fold i mod k.
fn folds(rows: usize, k: usize) -> Vec<Split> {
    let split = |fold| {
        let (test, train) = (0..rows).partition(|row| row % k == fold);
        Split::new(train, test)
    };
    (0..k).map(split).collect()
}

fn by_error_rate<L: Learner>() -> CrossValidation<L> {
    CrossValidation::default().error_model(Metric::ErrorRate)
}

fn uniform(seed: u64, count: usize) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| random.random()).collect()
}

/// Simulated points of the unit square, and the class that `rule` gives each.
fn square(seed: u64, rows: usize, rule: impl Fn(f64, f64) -> bool) -> (Vec<f64>, Vec<bool>) {
    let points = uniform(seed, 2 * rows);
    let classes = points.chunks(2).map(|point| rule(point[0], point[1])).collect();
    (points, classes)
}

fn in_disc(x: f64, y: f64) -> bool {
    (x - 0.5).hypot(y - 0.5) < 0.4
}

fn dataset(values: &[f64], classes: &[impl Into<margrave::Label> + Copy]) -> Dataset<'static> {
    let features = Matrix::dense(values.to_vec(), classes.len(), values.len() / classes.len());
    Dataset::new(features.unwrap(), Labels::new(classes.iter().copied())).unwrap()
}

/// What a learner that has not seen the first fold says of its first row.
fn first_score<L: Learner>(learner: &L, data: &Dataset) -> f64 {
    let found = by_error_rate().run(learner, data, &folds(ROWS, 3)[..1], &RunOptions::default());
    found.unwrap().predictions[0].scores.as_ref().unwrap()[0]
}

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-6, "{actual} is not {expected}");
}
