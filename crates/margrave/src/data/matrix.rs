//! Rows of features: dense or CSR, f32 or f64, borrowed or owned.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use crate::error::{Error, Result};
use crate::threads;

/// The numbers of a [`Matrix`]. Slices and vectors of `f32` and `f64` convert into it.
#[derive(Clone, Debug, PartialEq)]
pub enum Values<'a> {
    /// Single precision.
    F32(Cow<'a, [f32]>),
    /// Double precision.
    F64(Cow<'a, [f64]>),
}

macro_rules! values_from {
    ($variant:ident, $float:ty) => {
        impl<'a> From<&'a [$float]> for Values<'a> {
            fn from(values: &'a [$float]) -> Self {
                Self::$variant(values.into())
            }
        }
        impl<'a, const N: usize> From<&'a [$float; N]> for Values<'a> {
            fn from(values: &'a [$float; N]) -> Self {
                Self::$variant(values.into())
            }
        }
        impl<'a> From<&'a Vec<$float>> for Values<'a> {
            fn from(values: &'a Vec<$float>) -> Self {
                Self::$variant(values.into())
            }
        }
        impl From<Vec<$float>> for Values<'_> {
            fn from(values: Vec<$float>) -> Self {
                Self::$variant(values.into())
            }
        }
    };
}
values_from!(F32, f32);
values_from!(F64, f64);

impl Values<'_> {
    fn len(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }

    fn at(&self, position: usize) -> f64 {
        match self {
            Self::F32(values) => values[position].into(),
            Self::F64(values) => values[position],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Pattern<'a> {
    row_starts: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
}

/// A table of numbers with one row for each example.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<'a> {
    rows: usize,
    columns: usize,
    values: Values<'a>,
    pattern: Option<Pattern<'a>>,
}

impl<'a> Matrix<'a> {
    /// A matrix whose `values` lie row after row.
    pub fn dense(values: impl Into<Values<'a>>, rows: usize, columns: usize) -> Result<Self> {
        let values = values.into();
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(Error::Data(format!(
                "{} values do not fill a matrix of {rows} rows and {columns} columns",
                values.len()
            )));
        }
        Self { rows, columns, values, pattern: None }.within_index_range()
    }

    /// A CSR matrix: row `i` holds the entries `row_starts[i]..row_starts[i + 1]`.
    ///
    /// Indices may be in any order and repeats add up, at the cost of a copy.
    pub fn sparse(
        row_starts: impl Into<Cow<'a, [usize]>>,
        indices: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Values<'a>>,
        columns: usize,
    ) -> Result<Self> {
        let (row_starts, indices, values) = (row_starts.into(), indices.into(), values.into());
        let spans_entries =
            row_starts.first() == Some(&0) && row_starts.last() == Some(&values.len());
        if !spans_entries || !row_starts.is_sorted() || indices.len() != values.len() {
            return Err(Error::Data(format!(
                "not a CSR matrix: the row starts must rise from 0 to the number of values ({}), \
                 and each value needs one index ({} given)",
                values.len(),
                indices.len()
            )));
        }
        if let Some(index) = indices.iter().find(|&&index| index as usize >= columns) {
            return Err(Error::Data(format!(
                "column index {index} is outside a matrix of {columns} columns"
            )));
        }
        let ordered =
            row_starts.windows(2).all(|row| indices[row[0]..row[1]].is_sorted_by(|a, b| a < b));
        let rows = row_starts.len() - 1;
        let matrix = Self { rows, columns, values, pattern: Some(Pattern { row_starts, indices }) }
            .within_index_range()?;
        Ok(if ordered { matrix } else { matrix.with_ordered_indices() })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The stored numbers, row after row.
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// The row starts and column indices of a CSR matrix; `None` for a dense one.
    pub fn sparsity(&self) -> Option<(&[usize], &[u32])> {
        self.pattern.as_ref().map(|pattern| (&*pattern.row_starts, &*pattern.indices))
    }

    /// The value in one cell.
    ///
    /// # Panics
    /// If the cell is outside the matrix.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        assert!(row < self.rows && column < self.columns, "the cell is outside the matrix");
        let span = self.span(row);
        let offset = match &self.pattern {
            None => Some(column),
            Some(pattern) => pattern.indices[span.clone()].binary_search(&(column as u32)).ok(),
        };
        offset.map_or(0.0, |offset| self.values.at(span.start + offset))
    }

    /// A copy of the given rows, in that order.
    ///
    /// # Panics
    /// If a row is outside the matrix.
    pub fn select(&self, rows: &[usize]) -> Matrix<'static> {
        let mut row_starts = vec![0];
        for (done, &row) in rows.iter().enumerate() {
            row_starts.push(row_starts[done] + self.span(row).len());
        }
        let stored = row_starts[rows.len()];
        let values = match &self.values {
            Values::F32(values) => self.gather(values, rows, stored).into(),
            Values::F64(values) => self.gather(values, rows, stored).into(),
        };
        let pattern = self.pattern.as_ref().map(|pattern| Pattern {
            indices: self.gather(&pattern.indices, rows, stored).into(),
            row_starts: row_starts.into(),
        });
        Matrix { rows: rows.len(), columns: self.columns, values, pattern }
    }

    /// A dense copy of the given columns.
    pub(crate) fn select_columns(&self, columns: &[usize]) -> Matrix<'static> {
        let cells =
            (0..self.rows).flat_map(|row| columns.iter().map(move |&column| self.get(row, column)));
        Matrix {
            rows: self.rows,
            columns: columns.len(),
            values: Vec::from_iter(cells).into(),
            pattern: None,
        }
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Matrix<'_> {
        let values = match &self.values {
            Values::F32(values) => Values::from(&**values),
            Values::F64(values) => Values::from(&**values),
        };
        let pattern = self.sparsity().map(|(row_starts, indices)| Pattern {
            row_starts: row_starts.into(),
            indices: indices.into(),
        });
        Matrix { rows: self.rows, columns: self.columns, values, pattern }
    }

    pub(crate) fn stored(&self) -> usize {
        self.values.len()
    }

    /// Calls `visit(column, value)` for each stored entry of a row, in column order.
    #[inline(always)]
    pub(crate) fn for_each_entry(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let span = self.span(row);
        let indices = self.pattern.as_ref().map(|pattern| &pattern.indices[span.clone()]);
        match &self.values {
            Values::F32(values) => visit_entries(indices, &values[span], &mut visit),
            Values::F64(values) => visit_entries(indices, &values[span], &mut visit),
        }
    }

    /// Writes a row out with its zeros.
    #[inline(always)]
    pub(crate) fn copy_row(&self, row: usize, out: &mut [f64]) {
        match (&self.pattern, &self.values) {
            (None, Values::F64(values)) => out.copy_from_slice(&values[self.span(row)]),
            (None, Values::F32(values)) => {
                out.iter_mut().zip(&values[self.span(row)]).for_each(|(o, &v)| *o = v.into());
            }
            (Some(_), _) => {
                out.fill(0.0);
                self.for_each_entry(row, |column, value| out[column] = value);
            }
        }
    }

    /// The (column, value) of each entry of a row that is not 0, in `scratch`.
    pub(crate) fn nonzeros<'s>(
        &self,
        row: usize,
        scratch: &'s mut Vec<(u32, f64)>,
    ) -> &'s [(u32, f64)] {
        scratch.resize(scratch.len().max(self.span(row).len()), (0, 0.0));
        let mut count = 0;
        // Without a branch, which the zeros of a dense row would make unpredictable.
        self.for_each_entry(row, |column, value| {
            scratch[count] = (column as u32, value);
            count += usize::from(value != 0.0);
        });
        &scratch[..count]
    }

    /// A sparse matrix stops at its last non-zero column, so its width says little.
    pub(crate) fn check_width(&self, wanted: usize) -> Result<()> {
        if self.columns == wanted || self.pattern.is_some() {
            return Ok(());
        }
        Err(Error::Data(format!(
            "the rows have {} columns, but the model needs {wanted}; give the same features as in training",
            self.columns
        )))
    }

    /// Feeds it all that decides the values.
    pub(crate) fn hash_values(&self, hasher: &mut impl Hasher) {
        (self.rows(), self.columns(), self.sparsity()).hash(hasher);
        let bits: Vec<u64> = match self.values() {
            Values::F32(values) => values.iter().map(|own| own.to_bits().into()).collect(),
            Values::F64(values) => values.iter().map(|own| own.to_bits()).collect(),
        };
        bits.hash(hasher);
    }

    /// The columns in which a value is NaN, ascending.
    #[doc(hidden)]
    pub fn columns_with_nan(&self) -> Vec<usize> {
        let mut columns = std::collections::BTreeSet::new();
        if self.check_finite().is_err() {
            for row in 0..self.rows() {
                self.for_each_entry(row, |column, value| {
                    columns.extend(value.is_nan().then_some(column))
                });
            }
        }
        columns.into_iter().collect()
    }

    pub(crate) fn check_finite(&self) -> Result<()> {
        self.check_values(false, 0)
    }

    /// The last `spared` columns may hold anything.
    pub(crate) fn check_values(&self, may_be_missing: bool, spared: usize) -> Result<()> {
        let finite = match &self.values {
            Values::F32(values) => all_hold(values, f32::is_finite),
            Values::F64(values) => all_hold(values, f64::is_finite),
        };
        let mut fault = None;
        for row in 0..if finite { 0 } else { self.rows } {
            self.for_each_entry(row, |column, value| {
                let is_stray = value.is_infinite() || value.is_nan() && !may_be_missing;
                if is_stray && column + spared < self.columns && fault.is_none() {
                    let remedy = "features must not be NaN or infinite: fill it in or drop the row";
                    let what = format!("in column {column} the value");
                    fault = Some(Error::value(row, what, value, remedy));
                }
            });
        }
        fault.map_or(Ok(()), Err)
    }

    #[inline(always)]
    fn span(&self, row: usize) -> Range<usize> {
        match &self.pattern {
            None => row * self.columns..(row + 1) * self.columns,
            Some(pattern) => pattern.row_starts[row]..pattern.row_starts[row + 1],
        }
    }

    fn gather<T: Copy>(&self, entries: &[T], rows: &[usize], stored: usize) -> Vec<T> {
        let mut gathered = Vec::with_capacity(stored);
        for &row in rows {
            gathered.extend_from_slice(&entries[self.span(row)]);
        }
        gathered
    }

    /// Rows and columns are numbered in 32 bits, with two solver variables for each row.
    fn within_index_range(self) -> Result<Self> {
        if self.rows > i32::MAX as usize || self.columns > u32::MAX as usize {
            return Err(Error::Data(format!(
                "a matrix of {} rows and {} columns is too large: the limits are 2^31 and 2^32",
                self.rows, self.columns
            )));
        }
        Ok(self)
    }

    fn with_ordered_indices(&self) -> Matrix<'static> {
        let (mut row_starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::<f64>::new());
        let mut entries = Vec::new();
        for row in 0..self.rows {
            entries.clear();
            self.for_each_entry(row, |column, value| entries.push((column as u32, value)));
            entries.sort_by_key(|entry| entry.0);
            for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
                indices.push(repeats[0].0);
                values.push(repeats.iter().map(|entry| entry.1).sum());
            }
            row_starts.push(indices.len());
        }
        let pattern = Some(Pattern { row_starts: row_starts.into(), indices: indices.into() });
        Matrix { rows: self.rows, columns: self.columns, values: values.into(), pattern }
    }
}

fn all_hold<T: Copy + Sync>(values: &[T], holds: impl Fn(T) -> bool + Sync) -> bool {
    let parts: Vec<&[T]> = values.chunks(1 << 18).collect();
    // A fold, unlike a search, vectorises.
    let part_holds = |at: usize| parts[at].iter().fold(true, |all, &value| all & holds(value));
    !threads::collect(16 * values.len(), parts.len(), part_holds).contains(&false)
}

#[inline(always)]
pub(crate) fn visit_entries<T: Copy + Into<f64>>(
    indices: Option<&[u32]>,
    values: &[T],
    visit: &mut impl FnMut(usize, f64),
) {
    match indices {
        None => values.iter().enumerate().for_each(|(column, &v)| visit(column, v.into())),
        Some(indices) => {
            indices.iter().zip(values).for_each(|(&column, &v)| visit(column as usize, v.into()));
        }
    }
}
