//! I + Σ weight·x·xᵀ over some rows: the Hessian of one class's problem.

use super::rows::{ENTRY_COST, Rows};
use crate::data::Columns;
use crate::linalg::{self, Aligned, Factor, Hessian, PADDING, UPDATED_ROWS, cholesky};
use crate::run::Run;
use crate::threads;

/// Dense rows go into the matrix this many at a time, and lines of the matrix take them in this
/// many at a time. More of either would leave the processor's cache.
const ROWS_AT_ONCE: usize = 96;
const LINES_AT_ONCE: usize = 8 * UPDATED_ROWS;
/// The matrix is summed in up to so many pieces, which together have at most so many entries.
const MOST_PIECES: (usize, usize) = (4, 1 << 21);
/// Up to this width the matrix among the columns is cheap, and it rounds better than that among rows.
const ALWAYS_BY_COLUMNS: usize = 128;

pub(super) struct RowHessian<'a> {
    pub rows: Rows<'a>,
    /// (row, weight).
    pub terms: Vec<(u32, f64)>,
}

/// A symmetric matrix, of which the upper half is stored negated.
pub(super) struct Moments {
    negated: Aligned<f64>,
    stride: usize,
}

impl Moments {
    pub fn get(&self, i: usize, j: usize) -> f64 {
        -self.negated[i.min(j) * self.stride + i.max(j)]
    }
}

impl<'a> RowHessian<'a> {
    /// Σ weight·x·xᵀ, in these columns or in all.
    pub fn moments(&self, columns: Option<&Columns>, run: &Run) -> Moments {
        let size = columns.map_or(self.rows.width(), Columns::len);
        let (lines, stride) = (size.next_multiple_of(UPDATED_ROWS), size.next_multiple_of(PADDING));
        let pieces = (MOST_PIECES.1 / (lines * stride).max(1)).clamp(1, MOST_PIECES.0);
        let length = self.terms.len().div_ceil(pieces).max(4 * ROWS_AT_ONCE);
        let pieces: Vec<_> = self.terms.chunks(length).collect();
        let slot = |column: usize| columns.map_or(Some(column), |columns| columns.slot(column));
        let sums = threads::collect(self.cost_by_columns() as usize, pieces.len(), |at| {
            let mut moments = Moments { negated: Aligned::zeros(lines * stride), stride };
            match self.rows.is_sparse() {
                true => self.subtract_sparse(pieces[at], slot, &mut moments),
                false => self.subtract_dense(pieces[at], slot, &mut moments, run),
            }
            moments
        });
        let total = sums.into_iter().reduce(|mut total, sum| {
            linalg::add_scaled(1.0, &sum.negated, &mut total.negated);
            total
        });
        total.unwrap_or_else(|| Moments { negated: Aligned::zeros(lines * stride), stride })
    }

    fn subtract_sparse(
        &self,
        terms: &[(u32, f64)],
        slot: impl Fn(usize) -> Option<usize>,
        from: &mut Moments,
    ) {
        let (mut entries, matrix) = (Vec::new(), &mut *from.negated);
        for &(row, weight) in terms {
            entries.clear();
            self.rows
                .for_each(row, |column, value| entries.extend(slot(column).map(|at| (at, value))));
            for (first, &(i, value)) in entries.iter().enumerate() {
                let (line, factor) = (&mut matrix[i * from.stride..], weight * value);
                entries[first..].iter().for_each(|&(j, other)| line[j] -= factor * other);
            }
        }
    }

    fn subtract_dense(
        &self,
        terms: &[(u32, f64)],
        slot: impl Fn(usize) -> Option<usize>,
        from: &mut Moments,
        run: &Run,
    ) {
        let stride = from.stride;
        let mut scaled = Aligned::zeros(ROWS_AT_ONCE * stride);
        for terms in terms.chunks(ROWS_AT_ONCE).take_while(|_| !run.should_stop()) {
            for (&(row, weight), line) in terms.iter().zip(scaled.chunks_mut(stride)) {
                let root = weight.sqrt();
                self.rows.for_each(row, |column, value| {
                    slot(column).into_iter().for_each(|at| line[at] = root * value);
                });
            }
            let tasks =
                from.negated.chunks_mut(LINES_AT_ONCE * stride).zip((0..).step_by(LINES_AT_ONCE));
            threads::for_each(terms.len() * stride * stride / 16, tasks, |(lines, first)| {
                linalg::subtract_products(&scaled[..terms.len() * stride], stride, first, lines);
            });
        }
    }

    fn is_by_columns(&self) -> bool {
        self.rows.width() <= self.terms.len().max(ALWAYS_BY_COLUMNS)
    }

    fn cost_by_columns(&self) -> f64 {
        let each = if self.rows.is_sparse() { ENTRY_COST } else { 2 };
        self.terms.len() as f64 * (self.rows.terms as f64).powi(2) * each as f64
    }

    /// With fewer rows A than columns, (I + AᵀSA)⁻¹ = I − Aᵀ(S⁻¹ + AAᵀ)⁻¹A.
    fn factor_by_rows(&self, run: &Run) -> Option<Factor<'a>> {
        const SPREAD_AT_ONCE: usize = 16;
        let (rows, free) = (self.rows, Vec::from_iter(self.terms.iter().map(|term| term.0)));
        let spread = |&row: &u32| rows.combine(&[row], &[1.0]);
        let groups: Vec<&[u32]> = free.chunks(SPREAD_AT_ONCE).collect();
        let products = threads::collect(self.factoring().1 as usize, groups.len(), |at| {
            let vectors: Vec<Vec<f64>> = groups[at].iter().map(spread).collect();
            rows.products(
                &free[at * SPREAD_AT_ONCE..],
                &Vec::from_iter(vectors.iter().map(Vec::as_slice)),
            )
        });
        let entry = |i: usize, j: usize| {
            let (group, place) = (i / SPREAD_AT_ONCE, i % SPREAD_AT_ONCE);
            let product = products[group][(j + place - i) * groups[group].len() + place];
            product + if i == j { 1.0 / self.terms[i].1 } else { 0.0 }
        };
        let factor = cholesky(free.len(), entry, run)?;
        Some(Box::new(move |vector| {
            let mut result = rows.combine(&free, &factor.solved(rows.products(&free, &[vector])));
            result.iter_mut().zip(vector).for_each(|(part, whole)| *part = whole - *part);
            result
        }))
    }
}

impl<'a> Hessian<'a> for RowHessian<'a> {
    fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut image = self.rows.sum_over(&self.terms, vector.len(), |&(row, weight), sum| {
            self.rows.add(row, weight * self.rows.dot(row, vector), sum);
        });
        linalg::add_scaled(1.0, vector, &mut image);
        image
    }

    fn diagonal(&self) -> Vec<f64> {
        let squares = self.rows.sum_over(&self.terms, self.rows.width(), |&(row, weight), sum| {
            self.rows.for_each(row, |column, value| sum[column] += weight * value * value);
        });
        squares.into_iter().map(|square| 1.0 + square).collect()
    }

    fn cost(&self) -> f64 {
        (self.rows.cost(self.terms.len()) + 4 * ENTRY_COST * self.rows.width()) as f64
    }

    fn factoring(&self) -> (usize, f64) {
        let (rows, width) = (self.terms.len(), self.rows.width());
        if self.is_by_columns() {
            return (width, self.cost_by_columns());
        }
        let share = if self.rows.is_sparse() { 0.25 } else { 0.05 };
        (rows, rows as f64 * (share * self.rows.cost(rows) as f64 + (ENTRY_COST * width) as f64))
    }

    fn factor(&self, run: &Run) -> Option<Factor<'a>> {
        if self.terms.is_empty() {
            return None;
        }
        if !self.is_by_columns() {
            return self.factor_by_rows(run);
        }
        let moments = self.moments(None, run);
        let factor =
            cholesky(self.rows.width(), |i, j| moments.get(i, j) + f64::from(i == j), run)?;
        Some(Box::new(move |vector| factor.solved(vector.to_vec())))
    }
}
