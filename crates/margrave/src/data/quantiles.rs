//! Maps a column to its ranks, so that a heavy tail cannot crowd the other rows together.

use super::column_scale::interpolate;
use super::{ColumnScale, Columns, Matrix};

/// A column with more distinct values than this keeps about this many as knots.
const INTERVALS: usize = 256;
/// √12: ranks spread evenly over this width have variance 1, as standardised values do.
const WIDTH: f64 = 3.464_101_615_137_754_4;

/// The scale of each column. Unless `centred`, 0 stays 0.
pub(super) fn learn(features: &Matrix, weights: &[f64], centred: bool) -> Vec<(u32, ColumnScale)> {
    let columns = Columns::covering(features);
    let mut nonzeros = vec![Vec::new(); columns.len()];
    let (mut rows, mut total) = (0, 0.0);
    for (row, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        (rows, total) = (rows + 1, total + weight);
        features.for_each_entry(row, |column, value| {
            if let Some(slot) = columns.slot(column).filter(|_| value != 0.0) {
                nonzeros[slot].push((value, weight));
            }
        });
    }
    let scale_of = |mut cells: Vec<(f64, f64)>| {
        // Wide data needs a knot at 0 even in a column without zeros.
        if cells.len() < rows || !centred {
            let rest = total - cells.iter().map(|cell| cell.1).sum::<f64>();
            cells.push((0.0, rest.max(0.0)));
        }
        let (knots, mut levels) = knots(cells, total);
        if !centred {
            let at_zero = interpolate(&knots, &levels, 0.0);
            levels.iter_mut().for_each(|level| *level -= at_zero);
        }
        ColumnScale::Piecewise { knots, levels }
    };
    (columns.listed().iter().zip(nonzeros))
        .filter(|(_, cells)| centred || !cells.is_empty())
        .map(|(&column, cells)| (column, scale_of(cells)))
        .collect()
}

/// Some of the distinct values among (value, weight) cells, and their scaled mid-ranks.
fn knots(mut cells: Vec<(f64, f64)>, total: f64) -> (Vec<f64>, Vec<f64>) {
    cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let distinct: Vec<(f64, f64)> = (cells.chunk_by(|a, b| a.0 == b.0))
        .map(|ties| (ties[0].0, ties.iter().map(|cell| cell.1).sum()))
        .collect();
    let interval = total / INTERVALS as f64;
    // The rank jumps beside a large tie, and a line to a distant knot would smear the jump.
    let is_large = |place: usize| distinct[place].1 > 2.0 * interval;
    let (mut knots, mut levels, mut below) = (Vec::new(), Vec::new(), 0.0);
    for (place, &(value, weight)) in distinct.iter().enumerate() {
        let is_end = place == 0 || place == distinct.len() - 1;
        let holds_quantile = (below / interval).floor() < ((below + weight) / interval).floor();
        let needed = is_end || is_large(place - 1) || is_large(place + 1) || value == 0.0;
        if distinct.len() <= INTERVALS || needed || holds_quantile {
            knots.push(value);
            levels.push(WIDTH * ((below + weight / 2.0) / total - 0.5));
        }
        below += weight;
    }
    (knots, levels)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Scaler, Scaling};

    fn column(values: &[f64]) -> Matrix<'_> {
        Matrix::dense(values, values.len(), 1).unwrap()
    }

    fn scaler(values: &[f64], weights: &[f64]) -> Scaler {
        Scaler::learn_columns(Scaling::Quantile, &column(values), weights).unwrap()
    }

    #[track_caller]
    fn ranks(train: &[f64], query: &[f64]) -> Vec<f64> {
        let query = column(query);
        let scaled = scaler(train, &vec![1.0; train.len()]).apply(&query).unwrap();
        let rank = |row| ((scaled.get(row, 0) / WIDTH + 0.5) * 1e9).round() / 1e9;
        (0..query.rows()).map(rank).collect()
    }

    #[test]
    fn ties_share_their_mid_rank_and_extremes_are_held() {
        let query = [-1e300, 0.0, 0.5, 1.0, 1e6, f64::MAX];
        let expected = [0.25, 0.25, 0.4375, 0.625, 0.875, 0.875];
        assert_eq!(ranks(&[0.0, 1e6, -0.0, 1.0], &query), expected);
        assert_eq!(ranks(&[7.0, 7.0], &[-1.0, 7.0, 9.0]), [0.5; 3]);
        assert_eq!(ranks(&[f64::MIN, f64::MAX], &[0.0]), [0.5]);
    }

    #[test]
    fn a_weight_acts_as_copies() {
        let values: Vec<f64> = (0..900).map(|row| f64::from(row * row % 701) - 5.0).collect();
        let weights: Vec<f64> = (0..900).map(|row| f64::from(row % 4)).collect();
        let copies: Vec<f64> = (0..900).flat_map(|row| vec![values[row]; row % 4]).collect();
        assert_eq!(scaler(&values, &weights), scaler(&copies, &vec![1.0; copies.len()]));
    }

    #[test]
    fn a_long_column_keeps_few_knots_and_close_ranks() {
        // A heavy tail, above a tie that holds half of the rows.
        let values: Vec<f64> =
            (0..40_000).map(|row| (f64::from(row.max(19_999)) / 200.0).exp()).collect();
        let learned = scaler(&values, &vec![1.0; values.len()]);
        let (_, scale) = learned.columns().next().unwrap();
        assert!(matches!(scale, ColumnScale::Piecewise { knots, .. } if knots.len() <= INTERVALS));
        let ranks = ranks(&values, &values);
        assert!(ranks.is_sorted() && ranks[0] == 0.25);
        assert!((20_000..40_000).all(|row| (ranks[row] - row as f64 / 4e4).abs() < 1.0 / 256.0));
    }

    #[test]
    fn sparse_rows_scale_as_dense_ones_unless_they_are_wide() {
        let sparse = |width| {
            Matrix::sparse(vec![0, 2, 3, 5], vec![0, 1, 1, 0, 1], &[-4., 1., 2., 9., 3.], width)
        };
        let scaled = |rows: Matrix| {
            let scaler = Scaler::learn_columns(Scaling::Quantile, &rows, &[1.0; 3]).unwrap();
            let scaled = scaler.apply(&rows).unwrap();
            (scaled.stored(), [0, 1, 2].map(|row| [scaled.get(row, 0), scaled.get(row, 1)]))
        };
        let dense = Matrix::dense(&[-4., 1., 0., 2., 9., 3.], 3, 2).unwrap();
        assert_eq!(scaled(sparse(2).unwrap()).1, scaled(dense).1);
        let (stored, [first, second, third]) = scaled(sparse(2_000_000_000).unwrap());
        assert_eq!((stored, second[0]), (5, 0.0));
        assert!(first[0] < 0.0 && third[0] > 0.0 && 0.0 < first[1] && first[1] < second[1]);
    }
}
