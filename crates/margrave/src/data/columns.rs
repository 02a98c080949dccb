//! A compact numbering of some of a matrix's columns, so that no array is as long as the largest
//! column index.

use super::Matrix;

/// Up to this many columns a table is always affordable.
const SMALL_TABLE: usize = 1 << 16;
/// Beyond it, a table may be this many times longer than the list that it indexes.
const TABLE_PER_ENTRY: usize = 16;
const ABSENT: u32 = u32::MAX;

/// Gives each listed column a slot, counting from 0.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Columns {
    listed: Vec<u32>,
    /// The slot of each column; empty where a binary search has to do.
    table: Vec<u32>,
}

impl Matrix<'_> {
    /// All columns, ascending; but of a matrix with more columns than entries, those that have one.
    #[doc(hidden)]
    pub fn used_columns(&self) -> Vec<usize> {
        Columns::covering(self).listed.iter().map(|&column| column as usize).collect()
    }
}

impl Columns {
    /// `listed` must be ascending.
    pub fn new(listed: Vec<u32>) -> Self {
        let extent = listed.last().map_or(0, |&last| last as usize + 1);
        let mut table = Vec::new();
        if extent <= SMALL_TABLE.max(TABLE_PER_ENTRY * listed.len()) {
            table = vec![ABSENT; extent];
            for (slot, &column) in listed.iter().enumerate() {
                table[column as usize] = slot as u32;
            }
        }
        Self { listed, table }
    }

    /// A superset of the columns in which the matrix stores something, no longer than its entries.
    pub fn covering(matrix: &Matrix) -> Self {
        match matrix.sparsity() {
            Some((_, indices)) if matrix.columns() > indices.len() => {
                let mut listed = indices.to_vec();
                listed.sort_unstable();
                listed.dedup();
                Self::new(listed)
            }
            _ => Self::new((0..matrix.columns() as u32).collect()),
        }
    }

    pub fn listed(&self) -> &[u32] {
        &self.listed
    }

    /// Whether they are just those of a matrix of this width.
    pub fn are_all(&self, width: usize) -> bool {
        self.len() == width && self.listed.last().is_none_or(|&last| last as usize + 1 == width)
    }

    pub fn len(&self) -> usize {
        self.listed.len()
    }

    #[inline(always)]
    pub fn slot(&self, column: usize) -> Option<usize> {
        if self.table.is_empty() {
            return self.listed.binary_search(&(column as u32)).ok();
        }
        self.table.get(column).filter(|&&slot| slot != ABSENT).map(|&slot| slot as usize)
    }
}
