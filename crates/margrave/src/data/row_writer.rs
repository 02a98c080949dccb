//! Builds a dense or a sparse matrix from its entries, row after row.

use super::Matrix;
use crate::error::Result;

/// A matrix with no more columns than this is not worth keeping sparse.
pub(super) const WIDEST_DENSE: usize = 256;

pub(super) struct RowWriter {
    width: usize,
    /// Where each row starts among the values.
    starts: Vec<usize>,
    /// The column of each value, if the matrix is sparse.
    indices: Option<Vec<u32>>,
    values: Vec<f64>,
}

impl RowWriter {
    pub fn new(width: usize, is_sparse: bool) -> Self {
        Self { width, starts: Vec::new(), indices: is_sparse.then(Vec::new), values: Vec::new() }
    }

    pub fn start_row(&mut self) {
        self.starts.push(self.values.len());
        if self.indices.is_none() {
            self.values.resize(self.values.len() + self.width, 0.0);
        }
    }

    /// The columns of a row ascend.
    #[inline]
    pub fn put(&mut self, column: usize, value: f64) {
        match &mut self.indices {
            Some(indices) => {
                indices.push(column as u32);
                self.values.push(value);
            }
            None => self.values[self.starts[self.starts.len() - 1] + column] = value,
        }
    }

    pub fn finish(mut self) -> Result<Matrix<'static>> {
        let Some(indices) = self.indices else {
            return Matrix::dense(self.values, self.starts.len(), self.width);
        };
        self.starts.push(self.values.len());
        Matrix::sparse(self.starts, indices, self.values, self.width)
    }
}
