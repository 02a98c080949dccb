//! The rows of each cell, in the order in which they are dealt.

use super::random::Random;
use super::stratum::Levels;

pub(super) struct Cells {
    rows: Vec<usize>,
    starts: Vec<usize>,
}

impl Cells {
    /// Each cell's rows are shuffled, and then sorted by `values` if there are any.
    pub fn new(cell: &Levels, values: Option<&[f64]>, random: &mut Random) -> Self {
        let mut starts = vec![0];
        for size in cell.sizes() {
            starts.push(starts[starts.len() - 1] + size);
        }
        let (mut next, mut keyed) = (starts.clone(), vec![(0.0, 0); cell.codes.len()]);
        for (row, &code) in cell.codes.iter().enumerate() {
            keyed[next[code]] = (values.map_or(0.0, |values| values[row]), row);
            next[code] += 1;
        }
        for span in starts.windows(2) {
            let members = &mut keyed[span[0]..span[1]];
            if values.is_some() {
                members.sort_by(|a, b| a.0.total_cmp(&b.0));
            }
            members
                .chunk_by_mut(|a, b| a.0.total_cmp(&b.0).is_eq())
                .for_each(|ties| random.shuffle(ties));
        }
        Self { rows: keyed.into_iter().map(|(_, row)| row).collect(), starts }
    }

    pub fn rows(&self, cell: usize) -> &[usize] {
        &self.rows[self.starts[cell]..self.starts[cell + 1]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[usize]> {
        (0..self.starts.len() - 1).map(|cell| self.rows(cell))
    }
}
