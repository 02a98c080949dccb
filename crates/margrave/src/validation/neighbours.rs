//! How far a row lies from the nearest of some training rows.

use std::collections::BTreeMap;

use crate::data::Matrix;
use crate::run::RunOptions;
use crate::{linalg, threads};

/// A distance is the mean of so many nearest rows, which no single stray row can shorten much.
pub(super) const NEAREST: usize = 5;
const ROWS_PER_TASK: usize = 64;
/// So many rows' sums stay in registers, and their values in a near cache while a task's queries pass.
const PANEL: usize = 32;

/// Rows, laid out by column.
pub(super) struct Neighbours {
    /// The columns that are mostly not 0. Differences in them lose no digits.
    full: Vec<usize>,
    /// For each few rows, their values in each of those.
    panels: Vec<Vec<[f64; PANEL]>>,
    /// For each other column, the (row, value) of its entries that are not 0.
    sparse: BTreeMap<usize, Vec<(usize, f64)>>,
    /// Each row's sum of squares in those.
    squares: Vec<f64>,
    entries: usize,
}

struct Query {
    /// Its values in the full columns.
    own: Vec<f64>,
    /// Its squared distance to each row.
    squares: Vec<f64>,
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
        let (mut full, mut panels) = (Vec::new(), vec![Vec::new(); rows.rows().div_ceil(PANEL)]);
        for (column, entries) in sparse.extract_if(.., |_, own| 4 * own.len() > rows.rows()) {
            panels.iter_mut().for_each(|panel| panel.push([0.0; PANEL]));
            for (row, value) in entries {
                panels[row / PANEL][full.len()][row % PANEL] = value;
            }
            full.push(column);
        }
        let mut squares = vec![0.0; rows.rows()];
        sparse.values().flatten().for_each(|&(row, value)| squares[row] += value * value);
        Self { full, panels, sparse, squares, entries: rows.stored() }
    }

    /// For each query, its mean Euclidean distance to the nearest of the rows `among`. Among fewer
    /// rows, fewer count as nearest, so that the distance keeps its scale.
    pub fn distances(&self, queries: &Matrix, among: &[usize], options: &RunOptions) -> Vec<f64> {
        let share = among.len() as f64 / self.squares.len() as f64;
        let nearest = ((NEAREST as f64 * share).round() as usize).max(1).min(among.len());
        let (mut distances, work) = (vec![0.0; queries.rows()], queries.rows() * self.entries);
        let tasks = distances.chunks_mut(ROWS_PER_TASK).zip((0..).step_by(ROWS_PER_TASK));
        let measure = |(distances, first): (&mut [f64], usize)| {
            let rows = first..first + distances.len();
            let mut all = Vec::from_iter(rows.map(|row| self.split((queries, row))));
            linalg::vectorised(
                #[inline(always)]
                || self.add_full_columns(&mut all),
            );
            let mut least = vec![0.0; nearest];
            for (distance, Query { squares, .. }) in distances.iter_mut().zip(all) {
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

    /// A query whose squares have the part of the sparse columns.
    fn split(&self, (queries, row): (&Matrix, usize)) -> Query {
        let (mut own, mut rest) = (vec![0.0; self.full.len()], 0.0);
        let mut squares = self.squares.clone();
        squares.resize(self.panels.len() * PANEL, 0.0);
        queries.for_each_entry(row, |column, value| {
            // Among dense rows every column is in its own place.
            let is_in_place = self.full.get(column) == Some(&column);
            match if is_in_place { Ok(column) } else { self.full.binary_search(&column) } {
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
        Query { own, squares }
    }

    #[inline(always)]
    fn add_full_columns(&self, queries: &mut [Query]) {
        for (index, panel) in self.panels.iter().enumerate() {
            for Query { own, squares } in &mut *queries {
                let out = &mut squares.as_chunks_mut::<PANEL>().0[index];
                let mut sums = *out;
                for (values, own) in panel.iter().zip(&*own) {
                    for at in 0..PANEL {
                        sums[at] += (values[at] - own) * (values[at] - own);
                    }
                }
                *out = sums;
            }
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
