//! Rows that end in a constant, and their products with vectors of weights.

use crate::data::{Columns, Matrix, Values, visit_entries};
use crate::error::Result;
use crate::simd::{Isa, prefetch, squared_norm};
use crate::threads;

/// Rows with a smaller share of non-zeros are faster in sparse form, whatever form they came in.
const SPARSE_SHARE: f64 = 0.2;
/// So many rows show that share.
const SAMPLED_ROWS: usize = 64;
/// A pass is cut into at most this many sums. More would serve more threads, and take longer to add.
const MOST_PIECES: usize = 16;
const ENTRIES_PER_PIECE: usize = 1 << 16;
/// An entry of a pass comes from memory, and takes as long as this many multiply-adds of a tile.
pub(super) const ENTRY_COST: usize = 40;
/// The rows of one task in [`Rows::products`], which stay in the processor's cache for all vectors.
const ROWS_PER_TASK: usize = 192;

#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    isa: Isa,
    values: Entries<'a>,
    pattern: Option<(&'a [usize], &'a [u32])>,
    columns: usize,
    constant: f64,
    /// The entries of a typical row.
    pub terms: usize,
}

#[derive(Clone, Copy)]
enum Entries<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// Evaluates `$body` with the stored values of a row, and their columns if it is sparse.
macro_rules! with_row {
    ($rows:ident[$row:expr], $values:ident, $columns:ident => $body:expr) => {{
        let row = $row as usize;
        let span = match $rows.pattern {
            Some((starts, _)) => starts[row]..starts[row + 1],
            None => row * $rows.columns..(row + 1) * $rows.columns,
        };
        let $columns = $rows.pattern.map(|(_, indices)| &indices[span.clone()]);
        match $rows.values {
            Entries::Single(all) => {
                let $values = &all[span];
                $body
            }
            Entries::Double(all) => {
                let $values = &all[span];
                $body
            }
        }
    }};
}

/// The rows in these columns alone, in the form that suits their density.
pub(crate) fn within<'a>(features: &'a Matrix, columns: &Columns) -> Result<Matrix<'a>> {
    let (rows, width, mut scratch) = (features.rows(), columns.len(), Vec::new());
    let sample = (0..rows).step_by(rows.div_ceil(SAMPLED_ROWS).max(1));
    let filled: usize = sample.clone().map(|row| features.nonzeros(row, &mut scratch).len()).sum();
    let is_sparse = (filled as f64) < SPARSE_SHARE * (sample.len() * width) as f64;
    if is_sparse || features.sparsity().is_none() || !columns.are_all(features.columns()) {
        return restricted(features, columns, is_sparse);
    }
    let mut dense = crate::simd::zeros(rows * width);
    dense.chunks_mut(width.max(1)).enumerate().for_each(|(row, out)| features.copy_row(row, out));
    Matrix::dense(dense, rows, width)
}

/// The rows in these columns alone. They stay as they are if they can, unless they are `made_sparse`.
pub(crate) fn restricted<'a>(
    features: &'a Matrix,
    columns: &Columns,
    made_sparse: bool,
) -> Result<Matrix<'a>> {
    if columns.are_all(features.columns()) && (!made_sparse || features.sparsity().is_some()) {
        return Ok(features.view());
    }
    let (mut starts, mut indices, mut values, mut scratch) =
        (vec![0], Vec::new(), Vec::new(), Vec::new());
    for row in 0..features.rows() {
        for &(column, value) in features.nonzeros(row, &mut scratch) {
            if let Some(slot) = columns.slot(column as usize) {
                indices.push(slot as u32);
                values.push(value);
            }
        }
        starts.push(values.len());
    }
    Matrix::sparse(starts, indices, values, columns.len())
}

impl<'a> Rows<'a> {
    pub fn new(features: &'a Matrix, constant: f64) -> Self {
        let values = match features.values() {
            Values::F32(values) => Entries::Single(values),
            Values::F64(values) => Entries::Double(values),
        };
        let (pattern, terms) =
            (features.sparsity(), features.stored() / features.rows().max(1) + 1);
        Self { isa: Isa::chosen(), values, pattern, columns: features.columns(), constant, terms }
    }

    /// With the constant.
    pub fn width(&self) -> usize {
        self.columns + 1
    }

    pub fn is_sparse(&self) -> bool {
        self.pattern.is_some()
    }

    /// Of a pass over so many rows, in multiply-adds. A sparse entry must be looked up.
    pub fn cost(&self, rows: usize) -> usize {
        rows * (self.terms + 8) * ENTRY_COST * if self.is_sparse() { 2 } else { 1 }
    }

    #[inline]
    pub fn dot(&self, row: u32, w: &[f64]) -> f64 {
        self.constant * w[self.columns]
            + with_row!(self[row], values, columns => match columns {
                None => self.isa.dot(values, w),
                Some(columns) => sparse_dot(values, columns, w),
            })
    }

    /// w += factor·(row).
    #[inline]
    pub fn add(&self, row: u32, factor: f64, w: &mut [f64]) {
        w[self.columns] += factor * self.constant;
        match self.pattern {
            None => {
                with_row!(self[row], values, _columns => self.isa.add_scaled(factor, values, w))
            }
            Some(_) => self.for_each_stored(row, |column, value| w[column] += factor * value),
        }
    }

    #[inline]
    pub fn square(&self, row: u32) -> f64 {
        self.constant * self.constant
            + with_row!(self[row], values, _columns => squared_norm(values))
    }

    /// The mean of C·‖x‖², on a sample of some (row, C).
    pub fn hardness(&self, weighted: impl ExactSizeIterator<Item = (u32, f64)>) -> f64 {
        let step = weighted.len().div_ceil(SAMPLED_ROWS).max(1);
        let sample = weighted.step_by(step);
        let count = sample.len().max(1) as f64;
        sample.map(|(row, c)| c * self.square(row)).sum::<f64>() / count
    }

    /// Starts to bring a row from memory.
    #[inline]
    pub fn fetch(&self, row: u32) {
        const MOST_LINES: usize = 12;
        with_row!(self[row], values, columns => {
            let step = 64 / size_of_val(&values.first().copied().unwrap_or_default());
            (0..values.len()).step_by(step).take(MOST_LINES).for_each(|at| prefetch(values, at));
            columns.into_iter().for_each(|own| (0..own.len()).step_by(16).take(MOST_LINES / 2).for_each(|at| prefetch(own, at)));
        });
    }

    /// Visits the (column, value) of a row, the constant last.
    #[inline]
    pub fn for_each(&self, row: u32, mut visit: impl FnMut(usize, f64)) {
        self.for_each_stored(row, &mut visit);
        visit(self.columns, self.constant);
    }

    #[inline]
    fn for_each_stored(&self, row: u32, mut visit: impl FnMut(usize, f64)) {
        with_row!(self[row], values, columns => visit_entries(columns, values, &mut visit));
    }

    /// The sum of what `add` makes of each item, as a vector of this length.
    pub fn sum_over<T: Sync>(
        &self,
        items: &[T],
        length: usize,
        add: impl Fn(&T, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let pieces =
            (items.len() * self.terms / ENTRIES_PER_PIECE.max(4 * length)).clamp(1, MOST_PIECES);
        let pieces: Vec<&[T]> = items.chunks(items.len().div_ceil(pieces).max(1)).collect();
        let sums = threads::collect(self.cost(items.len()), pieces.len(), |at| {
            let mut sum = vec![0.0; length];
            pieces[at].iter().for_each(|item| add(item, &mut sum));
            sum
        });
        let total = sums.into_iter().reduce(|mut total, sum| {
            self.isa.add_scaled(1.0, &sum, &mut total);
            total
        });
        total.unwrap_or_else(|| vec![0.0; length])
    }

    /// Σ β·(row).
    pub fn combine(&self, rows: &[u32], beta: &[f64]) -> Vec<f64> {
        let terms = Vec::from_iter(rows.iter().zip(beta).filter(|term| *term.1 != 0.0));
        self.sum_over(&terms, self.width(), |&(&row, &beta), sum| self.add(row, beta, sum))
    }

    /// The products of each row with all the vectors, row after row. Each depends only on its own two.
    pub fn products(&self, rows: &[u32], vectors: &[&[f64]]) -> Vec<f64> {
        let mut products = crate::simd::zeros(rows.len() * vectors.len());
        let tasks =
            rows.chunks(ROWS_PER_TASK).zip(products.chunks_mut(ROWS_PER_TASK * vectors.len()));
        threads::for_each(self.cost(rows.len()) * vectors.len(), tasks, |(rows, out)| {
            if self.is_sparse() || vectors.len() == 1 {
                for (at, w) in vectors.iter().enumerate() {
                    let places = out[at..].iter_mut().step_by(vectors.len());
                    places.zip(rows).for_each(|(out, &row)| *out = self.dot(row, w));
                }
                return;
            }
            match self.values {
                Entries::Single(all) => {
                    self.isa.cross_products((all, self.columns), rows, vectors, out)
                }
                Entries::Double(all) => {
                    self.isa.cross_products((all, self.columns), rows, vectors, out)
                }
            }
            for out in out.chunks_mut(vectors.len()) {
                out.iter_mut()
                    .zip(vectors)
                    .for_each(|(out, w)| *out += self.constant * w[self.columns]);
            }
        });
        products
    }
}

/// In two sums, because each alone waits on itself.
#[inline]
fn sparse_dot<T: Copy + Into<f64>>(values: &[T], columns: &[u32], w: &[f64]) -> f64 {
    let ((pairs, last), (places, last_place)) = (values.as_chunks::<2>(), columns.as_chunks::<2>());
    let product = |value: T, column: u32| value.into() * w[column as usize];
    let mut sums = [last.iter().zip(last_place).map(|(&v, &at)| product(v, at)).sum(), 0.0];
    for (pair, places) in pairs.iter().zip(places) {
        sums = [sums[0] + product(pair[0], places[0]), sums[1] + product(pair[1], places[1])];
    }
    sums[0] + sums[1]
}
