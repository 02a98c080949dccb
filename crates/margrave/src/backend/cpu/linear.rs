//! The linear kernel through w: sums over many rows cost one pass, not one for each row.

use super::SKIP;
use crate::simd::{Isa, Points};
use crate::threads;

/// Fewer would balance the threads better, and spend more on waking them.
const ROWS_PER_TASK: usize = 2048;
/// Rows are summed in this many parts at most, whatever the number of threads.
const PARTS: usize = 8;
/// A pass is bound by memory, so an entry costs this many multiply-adds of a tile.
const ENTRY_COST: usize = 16;

/// The training rows, measured from their centre.
#[derive(Clone, Copy)]
pub(crate) struct LinearRows<'a> {
    pub(super) isa: Isa,
    pub(super) points: &'a Points<f64>,
    /// The mean number of entries in a row.
    pub terms: usize,
}

impl LinearRows<'_> {
    pub fn width(&self) -> usize {
        self.points.width
    }

    /// sums[i] += w·(row rows[i]), except where that is [`SKIP`].
    pub fn add_products(&self, w: &[f64], rows: &[u32], sums: &mut [f64]) {
        let tasks = rows.chunks(ROWS_PER_TASK).zip(sums.chunks_mut(ROWS_PER_TASK));
        threads::for_each(ENTRY_COST * self.terms * rows.len(), tasks, |(rows, sums)| {
            let wanted = rows.iter().zip(sums).filter(|(row, _)| **row != SKIP);
            self.isa.add_row_products(self.points, w, wanted.map(|(&row, sum)| (row, sum)));
        });
    }

    /// Σ factor·(row) over the (row, factor).
    pub fn combine(&self, terms: &[(u32, f64)]) -> Vec<f64> {
        self.in_parts(terms, |terms, w| self.isa.add_scaled_rows(self.points, terms, w))
    }

    /// Σ factor·(row)², entry by entry.
    pub fn combine_squares(&self, terms: &[(u32, f64)]) -> Vec<f64> {
        self.in_parts(terms, |terms, w| self.isa.add_squared_rows(self.points, terms, w))
    }

    fn in_parts(
        &self,
        terms: &[(u32, f64)],
        add: impl Fn(&[(u32, f64)], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        // A part must be worth its own copy of w.
        let least = ROWS_PER_TASK.max(4 * self.width() / self.terms.max(1));
        let parts: Vec<_> = terms.chunks(terms.len().div_ceil(PARTS).max(least)).collect();
        let mut sums = vec![vec![0.0; self.width()]; parts.len().max(1)];
        let work = ENTRY_COST * self.terms * terms.len();
        threads::for_each(work, parts.into_iter().zip(&mut sums), |(terms, w)| add(terms, w));
        let mut total = sums.swap_remove(0);
        sums.iter().for_each(|part| self.isa.add_scaled(1.0, part, &mut total));
        total
    }
}
