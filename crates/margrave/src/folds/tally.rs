//! How many rows of each level of one column each fold has.

use std::collections::HashMap;

use super::stratum::Levels;

pub(super) struct Tally<'a> {
    pub levels: &'a Levels,
    /// A table of all levels and folds could be as large as the square of the rows.
    counts: HashMap<(usize, usize), i64>,
}

impl<'a> Tally<'a> {
    pub fn new(levels: &'a Levels) -> Self {
        Self { levels, counts: HashMap::new() }
    }

    /// The rows in `fold` that have the level of `row`.
    pub fn count(&self, row: usize, fold: usize) -> i64 {
        self.counts.get(&(self.levels.codes[row], fold)).copied().unwrap_or(0)
    }

    pub fn add(&mut self, row: usize, fold: usize, change: i64) {
        *self.counts.entry((self.levels.codes[row], fold)).or_default() += change;
    }

    /// Half the change in the sum of squared counts, if two (row, fold) exchange their folds.
    pub fn cost_of_swap(&self, (a, from): (usize, usize), (b, to): (usize, usize)) -> i64 {
        if self.levels.codes[a] == self.levels.codes[b] {
            return 0;
        }
        self.count(a, to) - self.count(a, from) + self.count(b, from) - self.count(b, to) + 2
    }
}
