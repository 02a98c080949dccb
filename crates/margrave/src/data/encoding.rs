//! Fills in missing values and spreads categories over columns, as learned from the training rows.

use std::ops::Range;

use super::Matrix;
use super::mixture::Memo;
use crate::error::{Error, Result};

/// An encoded matrix with more columns than this, and twice as many as before, is made sparse.
const WIDEST_DENSE: usize = 256;

/// What the columns of a data set need before a kernel can see them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoding {
    /// The columns whose values name categories, ascending.
    pub categorical: Vec<usize>,
    /// Whether NaN marks a missing value.
    pub imputes: bool,
    /// The runs of columns that are each one vector.
    pub vectors: Vec<Range<usize>>,
    /// The last columns are error bars, each of this feature.
    pub errors: Vec<usize>,
    /// What has been learned of those.
    pub(crate) memo: Memo,
}

impl Encoding {
    /// Whether a kernel can see the columns as they are.
    pub(crate) fn is_idle(&self) -> bool {
        self.categorical.is_empty() && !self.imputes && self.errors.is_empty()
    }
}

/// What is done to one column.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnCode {
    /// What a missing value becomes: the median, or the most frequent category. NaN if none may be.
    pub fill: f64,
    /// The categories, ascending. Each gets a column of 0 and 1; any other value gives only zeros.
    pub categories: Option<Vec<f64>>,
}

/// A learned [`Encoding`], with a code for each column. Without any it does nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoder(pub Vec<ColumnCode>);

impl Encoder {
    /// Learns from the rows of positive weight, each counted as that many copies.
    pub(crate) fn learn(encoding: &Encoding, features: &Matrix, weights: &[f64]) -> Self {
        if encoding.is_idle() {
            return Self::default();
        }
        let code = |column: usize| {
            let is_categorical = encoding.categorical.binary_search(&column).is_ok();
            if !is_categorical && !encoding.imputes {
                return ColumnCode { fill: f64::NAN, categories: None };
            }
            let cells = weights
                .iter()
                .enumerate()
                .map(|(row, &weight)| (features.get(row, column), weight));
            let mut cells: Vec<_> =
                cells.filter(|&(value, weight)| weight > 0.0 && !value.is_nan()).collect();
            cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let distinct: Vec<(f64, f64)> = (cells.chunk_by(|a, b| a.0 == b.0))
                .map(|ties| (ties[0].0, ties.iter().map(|cell| cell.1).sum()))
                .collect();
            let mode =
                distinct.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|level| level.0);
            let typical = if is_categorical { mode } else { median(&distinct) };
            ColumnCode {
                fill: if encoding.imputes { typical.unwrap_or(0.0) } else { f64::NAN },
                categories: is_categorical.then(|| distinct.iter().map(|level| level.0).collect()),
            }
        };
        Self((0..features.columns()).map(code).collect())
    }

    /// Whether it takes missing values.
    pub fn imputes(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|code| !code.fill.is_nan())
    }

    /// The columns that it makes of so many, or `None` if it is for another number.
    pub(crate) fn width(&self, columns: usize) -> Option<usize> {
        let is_sound = |code: &ColumnCode| {
            !code.fill.is_infinite() && code.categories.as_ref().is_none_or(|all| all.is_sorted())
        };
        match self.0.len() {
            0 => Some(columns),
            known => (known == columns && self.0.iter().all(is_sound))
                .then(|| self.is_indicator().count()),
        }
    }

    /// Where a column's own start among those that it makes.
    pub(crate) fn place(&self, column: usize) -> usize {
        let width = |code: &ColumnCode| code.categories.as_ref().map_or(1, Vec::len);
        self.0.get(..column).map_or(column, |earlier| earlier.iter().map(width).sum())
    }

    /// For each column that it makes, whether that stands for a category.
    pub(crate) fn is_indicator(&self) -> impl Iterator<Item = bool> {
        let of_code = |code: &ColumnCode| {
            std::iter::repeat_n(
                code.categories.is_some(),
                code.categories.as_ref().map_or(1, Vec::len),
            )
        };
        self.0.iter().flat_map(of_code)
    }

    pub(crate) fn apply<'a>(&self, features: &'a Matrix) -> Result<Matrix<'a>> {
        if self.0.is_empty() {
            return Ok(features.view());
        }
        let Some(width) = self.width(features.columns()) else {
            let (given, wanted) = (features.columns(), self.0.len());
            return Err(Error::Data(format!(
                "the rows have {given} columns, but the model needs {wanted}"
            )));
        };
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut cells = vec![0.0; self.0.len()];
        for row in 0..features.rows() {
            features.copy_row(row, &mut cells);
            let mut first = 0;
            for (code, &cell) in self.0.iter().zip(&cells) {
                let value = if cell.is_nan() { code.fill } else { cell };
                let (entry, span) = match &code.categories {
                    None => (Some((0, value)), 1),
                    Some(all) => (
                        all.binary_search_by(|c| c.total_cmp(&value)).ok().map(|at| (at, 1.0)),
                        all.len(),
                    ),
                };
                indices.extend(entry.map(|entry| (first + entry.0) as u32));
                values.extend(entry.map(|entry| entry.1));
                first += span;
            }
            starts.push(values.len());
        }
        let sparse = Matrix::sparse(starts, indices, values, width)?;
        if width > WIDEST_DENSE.max(2 * self.0.len()) {
            return Ok(sparse);
        }
        let mut dense = vec![0.0; features.rows() * width];
        dense.chunks_mut(width.max(1)).enumerate().for_each(|(row, out)| sparse.copy_row(row, out));
        Matrix::dense(dense, features.rows(), width)
    }
}

/// Of ascending (value, weight).
fn median(distinct: &[(f64, f64)]) -> Option<f64> {
    let (half, mut below) = (distinct.iter().map(|level| level.1).sum::<f64>() / 2.0, 0.0);
    let at = distinct.iter().position(|level| {
        below += level.1;
        below >= half
    })?;
    let next = distinct.get(at + 1).filter(|_| below == half).unwrap_or(&distinct[at]);
    Some(distinct[at].0.midpoint(next.0))
}
