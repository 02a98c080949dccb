//! An inverted index of some rows' rare features. In a panel each of them would take a whole line
//! for one or two values, and wide data would then not fit in any cache.

use super::Real;

#[derive(Debug)]
pub(crate) struct SparseEntries<T> {
    pub width: usize,
    pub starts: Vec<usize>,
    pub entries: Vec<(u32, T)>,
}

impl<T> SparseEntries<T> {
    #[inline(always)]
    pub(crate) fn row(&self, row: u32) -> &[(u32, T)] {
        &self.entries[self.starts[row as usize]..self.starts[row as usize + 1]]
    }
}

#[derive(Debug)]
pub(crate) struct Postings<T> {
    /// Where each feature's entries start.
    starts: Vec<u32>,
    /// (position among the rows, value).
    entries: Vec<(u32, T)>,
}

impl<T: Real> Postings<T> {
    pub fn new(rare: &SparseEntries<T>, rows: &[u32]) -> Self {
        let mut starts = vec![0; rare.width + 2];
        rows.iter()
            .flat_map(|&row| rare.row(row))
            .for_each(|&(slot, _)| starts[slot as usize + 2] += 1);
        (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        let mut entries = vec![(0, T::default()); starts[rare.width + 1] as usize];
        for (position, &row) in (0..).zip(rows) {
            for &(slot, value) in rare.row(row) {
                let next = &mut starts[slot as usize + 1];
                entries[*next as usize] = (position, value);
                *next += 1;
            }
        }
        Self { starts, entries }
    }

    /// Calls `visit(position, own value, its value)` for each rare feature that an indexed row
    /// shares with `row`.
    #[inline(always)]
    pub fn for_each_shared(&self, row: &[(u32, T)], mut visit: impl FnMut(usize, T, T)) {
        for &(slot, feature) in row {
            let [start, end] = [0, 1].map(|next| self.starts[slot as usize + next] as usize);
            for &(position, value) in &self.entries[start..end] {
                visit(position as usize, feature, value);
            }
        }
    }
}
