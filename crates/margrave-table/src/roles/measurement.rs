//! Tells a label that is a measurement from one whose numbers name classes.

use margrave::Matrix;

use crate::column::{Column, Declared};

/// So few values are classes, even if they are grades with an order.
const FEW_VALUES: usize = 12;
/// The order of the values is judged on at most so many rows and features.
const MOST_ROWS: usize = 5000;
const MOST_FEATURES: usize = 512;
/// Of what the labels say of the features, at least this share must lie along their order. For classes
/// that are numbered at random it is about 1 / their number.
const ORDERED_SHARE: f64 = 0.4;

/// Whether the labels are plainly a measurement: fractions, numbers that seldom repeat, or many whole
/// numbers along which the features rise or fall.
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
    if ties.len() <= FEW_VALUES {
        return false;
    }
    let lone = ties.iter().filter(|own| own.len() == 1).count();
    let has_gaps = sorted[sorted.len() - 1] - sorted[0] > 1.5 * ties.len() as f64;
    let place = |value: &f64| ties.partition_point(|own| own[0] < *value);
    2 * ties.len() > values.len()
        || has_gaps && 5 * lone > ties.len() && ties.len() > 3 * FEW_VALUES
        || follows_order(&Vec::from_iter(values.iter().map(place)), ties.len(), features)
}

/// Whether a line through the `places` of the labels explains much of what their means explain, summed
/// over the features. Each part is less what chance would give it.
fn follows_order(places: &[usize], count: usize, features: &Matrix) -> bool {
    let rows = Vec::from_iter((0..places.len()).step_by(places.len().div_ceil(MOST_ROWS)));
    let order = standardised(rows.iter().map(|&row| places[row] as f64));
    let (mut by_line, mut by_means) = (0.0, 0.0);
    let columns =
        (0..features.columns()).step_by(features.columns().div_ceil(MOST_FEATURES).max(1));
    for column in columns.clone() {
        let values = standardised(rows.iter().map(|&row| features.get(row, column)));
        if values.iter().all(|&value| value == 0.0) {
            continue;
        }
        let mut sums = vec![(0.0, 0.0); count];
        for (&row, value) in rows.iter().zip(&values) {
            sums[places[row]] = (sums[places[row]].0 + value, sums[places[row]].1 + 1.0);
        }
        let product: f64 = values.iter().zip(&order).map(|(a, b)| a * b).sum();
        by_line += product * product / rows.len() as f64 - 1.0;
        by_means += 1.0
            + sums
                .iter()
                .filter(|own| own.1 > 0.0)
                .map(|(sum, size)| sum * sum / size - 1.0)
                .sum::<f64>();
    }
    by_line > (ORDERED_SHARE * by_means).max(10.0 * (columns.len() as f64).sqrt())
}

/// With the mean 0 and the variance 1. A missing value becomes the mean.
fn standardised(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let values = Vec::from_iter(values);
    let known = values.iter().filter(|value| value.is_finite()).map(|&value| (value, 1.0));
    let (centre, spread) = margrave::internal::centre_and_spread(known);
    let scaled = |value: &f64| Some((value - centre) / spread).filter(|own| own.is_finite());
    values.iter().map(|value| scaled(value).unwrap_or(0.0)).collect()
}
