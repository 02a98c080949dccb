//! Learned feature weights, as a monotone warp of each scaled column.

use super::column_scale::interpolate;
use super::row_writer::{RowWriter, WIDEST_DENSE};
use super::{ColumnScale, Columns, Matrix};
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
        let level = |warp: &Warp, value| interpolate(&warp.knots, &warp.levels, value);
        let columns = Columns::new(self.0.iter().map(|warp| warp.column).collect());
        let at_zero = Vec::from_iter(self.0.iter().map(|warp| level(warp, 0.0)));
        let is_sparse = features.sparsity().is_some() && self.0.len() > WIDEST_DENSE;
        let (mut rows, mut levels) = (RowWriter::new(self.0.len(), is_sparse), at_zero.clone());
        for row in 0..features.rows() {
            levels.copy_from_slice(&at_zero);
            features.for_each_entry(row, |column, value| {
                if value != 0.0
                    && let Some(slot) = columns.slot(column)
                {
                    levels[slot] = level(&self.0[slot], value);
                }
            });
            rows.start_row();
            let entries = levels.iter().enumerate().filter(|entry| *entry.1 != 0.0);
            entries.for_each(|(slot, &level)| rows.put(slot, level));
        }
        rows.finish()
    }
}
