//! How far a row lies from the nearest of some training rows.

use std::collections::BTreeMap;

use crate::data::Matrix;
use crate::run::RunOptions;
use crate::threads;

/// A distance is the mean of so many nearest rows, which no single stray row can shorten much.
pub(super) const NEAREST: usize = 5;
const ROWS_PER_TASK: usize = 64;

/// Rows, laid out by column.
pub(super) struct Neighbours {
    /// The columns that are mostly not 0, with every row's value. Differences in them lose no digits.
    full: Vec<(usize, Vec<f64>)>,
    /// For each other column, the (row, value) of its entries that are not 0.
    sparse: BTreeMap<usize, Vec<(usize, f64)>>,
    /// Each row's sum of squares in those.
    squares: Vec<f64>,
    entries: usize,
}

impl Neighbours {
    pub fn new(rows: &Matrix) -> Self {
        let mut sparse = BTreeMap::<usize, Vec<(usize, f64)>>::new();
        for row in 0..rows.rows() {
            rows.for_each_entry(row, |column, value| {
                if value != 0.0 {
                    sparse.entry(column).or_default().push((row, value));
                }
            });
        }
        let with_zeros = |(column, entries): (usize, Vec<(usize, f64)>)| {
            let mut values = vec![0.0; rows.rows()];
            entries.into_iter().for_each(|(row, value)| values[row] = value);
            (column, values)
        };
        let full = sparse.extract_if(.., |_, entries| 4 * entries.len() > rows.rows());
        let full = full.map(with_zeros).collect();
        let mut squares = vec![0.0; rows.rows()];
        sparse.values().flatten().for_each(|&(row, value)| squares[row] += value * value);
        Self { full, sparse, squares, entries: rows.stored() }
    }

    /// For each query, its mean Euclidean distance to the nearest of the rows `among`. Among fewer
    /// rows, fewer count as nearest, so that the distance keeps its scale.
    pub fn distances(&self, queries: &Matrix, among: &[usize], options: &RunOptions) -> Vec<f64> {
        let share = among.len() as f64 / self.squares.len() as f64;
        let nearest = ((NEAREST as f64 * share).round() as usize).max(1).min(among.len());
        let (mut distances, work) = (vec![0.0; queries.rows()], queries.rows() * self.entries);
        let tasks = distances.chunks_mut(ROWS_PER_TASK).zip((0..).step_by(ROWS_PER_TASK));
        let measure = |(distances, first): (&mut [f64], usize)| {
            let (mut squares, mut least) = (self.squares.clone(), vec![0.0; nearest]);
            for (distance, row) in distances.iter_mut().zip(first..) {
                self.squared_distances((queries, row), &mut squares);
                least.fill(f64::MAX);
                for square in among.iter().map(|&other| squares[other]) {
                    if least.last().is_some_and(|&last| square < last) {
                        least.pop();
                        least.insert(least.partition_point(|&own| own < square), square);
                    }
                }
                *distance = least.iter().map(|own| own.max(0.0).sqrt() / nearest as f64).sum();
            }
        };
        threads::install(options.threads, work, || threads::for_each(work, tasks, measure));
        distances
    }

    fn squared_distances(&self, (queries, row): (&Matrix, usize), squares: &mut [f64]) {
        let (mut own, mut rest) = (vec![0.0; self.full.len()], 0.0);
        squares.copy_from_slice(&self.squares);
        queries.for_each_entry(row, |column, value| {
            match self.full.binary_search_by_key(&column, |full| full.0) {
                Ok(at) => own[at] = value,
                Err(_) if value == 0.0 => {}
                Err(_) => {
                    rest += value * value;
                    let entries = self.sparse.get(&column).into_iter().flatten();
                    entries.for_each(|&(other, entry)| squares[other] -= 2.0 * value * entry);
                }
            }
        });
        squares.iter_mut().for_each(|square| *square += rest);
        for ((_, values), own) in self.full.iter().zip(own) {
            squares.iter_mut().zip(values).for_each(|(sum, value)| *sum += (value - own).powi(2));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folds::Random;

    #[test]
    fn distances_are_the_plain_ones() {
        let (mut random, width) = (Random::new(Some(3), 0), 8);
        // The later columns are mostly 0.
        let mut cell = |at: usize| {
            if random.below(1 + at % width) == 0 { random.below(1000) as f64 / 50.0 } else { 0.0 }
        };
        let values = Vec::from_iter((0..100 * width).map(&mut cell));
        let (kept, asked) = values.split_at(70 * width);
        let found = Neighbours::new(&Matrix::dense(kept, 70, width).unwrap()).distances(
            &Matrix::dense(asked, 30, width).unwrap(),
            &Vec::from_iter(0..70),
            &RunOptions::default(),
        );
        for (query, found) in asked.chunks(width).zip(found) {
            let distance =
                |row: &[f64]| row.iter().zip(query).fold(0.0, |sum, (a, b)| f64::hypot(sum, a - b));
            let mut all = Vec::from_iter(kept.chunks(width).map(distance));
            all.sort_by(f64::total_cmp);
            assert!((all[..NEAREST].iter().sum::<f64>() / 5.0 - found).abs() < 1e-6);
        }
    }
}
