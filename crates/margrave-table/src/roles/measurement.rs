//! Tells a label that is a measurement from one whose numbers name classes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use margrave::Matrix;
use margrave::internal::centre_and_spread;

use crate::column::{Column, Declared};

/// So few values are classes, even if they are grades with an order.
const FEW_VALUES: usize = 12;
/// The order of the values is judged on at most so many rows and features.
const MOST_ROWS: usize = 5000;
const MOST_FEATURES: usize = 512;
/// The values are merged into so many runs of neighbours, of at least so many each.
const MOST_RUNS: usize = 8;
const SHORTEST_RUN: usize = 4;
/// The order must beat so many random ones by so many of their standard deviations.
const RENUMBERINGS: usize = 32;
const CLEAR_LEAD: f64 = 8.0;
/// In standard deviations of a feature. A stray value counts for no more.
const FURTHEST: f64 = 3.0;

/// Whether the labels are numbers, and more than a few.
pub(super) fn has_many_numbers(label: &Column) -> bool {
    label.texts().levels().len() > FEW_VALUES && label.numbers().is_ok()
}

/// Whether the labels are plainly a measurement: fractions, numbers that seldom repeat, or many whole
/// numbers that do not act as codes.
pub(super) fn is_measurement(label: &Column, features: &Matrix) -> bool {
    let is_code = |text: &String| {
        text.len() > 1 && text.starts_with('0') && text.bytes().all(|own| own.is_ascii_digit())
    };
    let values = (0..label.rows()).map(|row| label.number(row)).collect::<Option<Vec<f64>>>();
    let Some(values) = values.filter(|_| label.declared != Declared::Categories) else {
        return false;
    };
    if label.texts().levels().iter().any(is_code) {
        return false;
    }
    let mut sorted = values.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    let ties = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
    if values.iter().any(|value| value.fract() != 0.0) {
        return ties.len() > FEW_VALUES.min(values.len() / 2).max(2);
    }
    let seldom_repeat = 2 * ties.len() > values.len();
    if seldom_repeat || ties.len() <= FEW_VALUES {
        return seldom_repeat && ties.len() > 2 * FEW_VALUES / 3;
    }
    let place = |value: &f64| ties.partition_point(|own| own[0] < *value);
    follows_order(&Vec::from_iter(values.iter().map(place)), ties.len(), features)
        .unwrap_or_else(|| !looks_numbered(&ties))
}

/// Whether the values count from 0 or 1, and are about equally common.
fn looks_numbered(ties: &[&[f64]]) -> bool {
    let mean = ties.iter().map(|own| own.len()).sum::<usize>() as f64 / ties.len() as f64;
    let unevenness: f64 = ties.iter().map(|own| (own.len() as f64 - mean).powi(2) / mean).sum();
    let (first, last) = (ties[0][0], ties[ties.len() - 1][0]);
    (first == 0.0 || first == 1.0)
        && last <= ties.len() as f64
        && unevenness <= 3.0 * ties.len() as f64
}

/// Whether runs of neighbouring values explain most of what the values explain of the features, or far
/// more than if the values were numbered at random. `None` if neither explains more than chance would.
/// `places` are those of the labels among their `count` values.
fn follows_order(places: &[usize], count: usize, features: &Matrix) -> Option<bool> {
    let rows = Vec::from_iter((0..places.len()).step_by(places.len().div_ceil(MOST_ROWS)));
    let columns =
        (0..features.columns()).step_by(features.columns().div_ceil(MOST_FEATURES).max(1));
    let sums_by_value = |column: usize| {
        let values = standardised(rows.iter().map(|&row| features.get(row, column)));
        let values = standardised(values.iter().map(|value| value.clamp(-FURTHEST, FURTHEST)));
        let mut sums = vec![[0.0; 3]; count];
        for (&row, value) in rows.iter().zip(&values) {
            add(&mut sums[places[row]], [1.0, *value, value * value]);
        }
        values.iter().any(|&value| value != 0.0).then_some(sums)
    };
    let sums = Vec::from_iter(columns.filter_map(sums_by_value));
    // The sum of squares between so many runs of the values in this order, less what chance gives it.
    let explained = |groups: usize, order: &[usize]| -> f64 {
        let of_feature = |sums: &Vec<[f64; 3]>| {
            let mut merged = vec![[0.0; 3]; groups];
            (0..count).for_each(|at| add(&mut merged[at * groups / count], sums[order[at]]));
            let terms =
                merged.iter().map(|[size, sum, squares]| (sum * sum - squares) / size.max(1.0));
            1.0 + terms.sum::<f64>()
        };
        sums.iter().map(of_feature).sum()
    };
    let (runs, mut order) = ((count / SHORTEST_RUN).min(MOST_RUNS), Vec::from_iter(0..count));
    let (by_runs, by_values) = (explained(runs, &order), explained(count, &order));
    let renumbered = Vec::from_iter((0..RENUMBERINGS).map(|round| {
        order.sort_by_key(|&at| BuildHasherDefault::<DefaultHasher>::new().hash_one((round, at)));
        (explained(runs, &order), 1.0)
    }));
    let (usual, spread) = centre_and_spread(renumbered.into_iter());
    // Three standard deviations, between those for independent features and for copies of one.
    let luck = |groups: usize| 3.0 * (2.0 * groups as f64).sqrt() * (sums.len() as f64).powf(0.75);
    if by_runs > luck(runs) && by_runs > (by_values / 2.0).min(usual + CLEAR_LEAD * spread) {
        return Some(true);
    }
    (by_values > luck(count)).then_some(false)
}

fn add(sums: &mut [f64; 3], terms: [f64; 3]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// With the mean 0 and the variance 1. A missing value becomes the mean.
fn standardised(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let values = Vec::from_iter(values);
    let known = values.iter().filter(|value| value.is_finite()).map(|&value| (value, 1.0));
    let (centre, spread) = centre_and_spread(known);
    let scaled = |value: &f64| Some((value - centre) / spread).filter(|own| own.is_finite());
    values.iter().map(|value| scaled(value).unwrap_or(0.0)).collect()
}
