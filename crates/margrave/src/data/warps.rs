//! Learned feature weights, as a monotone warp of each scaled column.

use super::column_scale::interpolate;
use super::encoding::narrowed;
use super::{ColumnScale, Matrix};
use crate::error::Result;

/// The columns that the kernel sees, in ascending order. Any other has the weight 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Warps(pub Vec<Warp>);

/// One column's weight along its range.
#[derive(Clone, Debug, PartialEq)]
pub struct Warp {
    /// Its position among the encoded and scaled columns.
    pub column: u32,
    /// Values of the column, ascending. The warp is linear between them, and constant beyond.
    pub knots: Vec<f64>,
    /// What each becomes.
    pub levels: Vec<f64>,
    /// The column's share of the mean L1 distance between two training rows.
    pub share: f64,
}

impl Warp {
    /// The same function, as a scale.
    pub fn scale(&self) -> ColumnScale {
        ColumnScale::Piecewise { knots: self.knots.clone(), levels: self.levels.clone() }
    }
}

impl Warps {
    /// Whether they are fit to apply to so many columns.
    pub(super) fn are_sound(&self, columns: usize) -> bool {
        self.0.is_sorted_by(|a, b| a.column < b.column)
            && self.0.last().is_some_and(|last| (last.column as usize) < columns)
            && self.0.iter().all(|warp| warp.scale().is_valid() && warp.share.is_finite())
    }

    pub(crate) fn apply(&self, features: &Matrix) -> Result<Matrix<'static>> {
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..features.rows() {
            for (at, Warp { column, knots, levels, .. }) in (0..).zip(&self.0) {
                // Sparse rows may end before the column.
                let is_there = (*column as usize) < features.columns();
                let value = if is_there { features.get(row, *column as usize) } else { 0.0 };
                let level = interpolate(knots, levels, value);
                if level != 0.0 {
                    indices.push(at);
                    values.push(level);
                }
            }
            starts.push(values.len());
        }
        let widest_dense = if features.sparsity().is_some() { 0 } else { usize::MAX };
        narrowed(Matrix::sparse(starts, indices, values, self.0.len())?, widest_dense)
    }
}
