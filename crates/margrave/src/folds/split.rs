//! One division of the rows.

use crate::error::{Error, Result};

/// Splits list their rows, so this many rows times splits take 2 GiB.
const MOST_LISTED_ROWS: usize = 1 << 28;

/// The rows to train on, and those to test on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Split {
    /// The training rows. A row that is listed twice counts twice.
    pub train: Vec<usize>,
    /// The held-out rows.
    pub test: Vec<usize>,
}

impl Split {
    /// Any two lists of rows.
    pub fn new(train: Vec<usize>, test: Vec<usize>) -> Self {
        Self { train, test }
    }

    /// One split for each distinct value of `folds`, which has a fold for each row, in their order.
    pub fn from_folds(folds: &[usize]) -> Result<Vec<Self>> {
        let mut names = folds.to_vec();
        names.sort_unstable();
        names.dedup();
        if names.len() < 2 {
            return Err(Error::Data("every row is in the same fold; give at least two".into()));
        }
        check_size(names.len(), folds.len())?;
        let split = |name| {
            let (test, train) = (0..folds.len()).partition(|&row| folds[row] == name);
            Self { train, test }
        };
        Ok(names.into_iter().map(split).collect())
    }

    /// The same split, where row i is called `names[i]`.
    #[doc(hidden)]
    pub fn renumbered(mut self, names: &[usize]) -> Self {
        self.train.iter_mut().chain(&mut self.test).for_each(|row| *row = names[*row]);
        self
    }
}

pub(super) fn check_size(splits: usize, rows: usize) -> Result<()> {
    if splits.saturating_mul(rows) <= MOST_LISTED_ROWS {
        return Ok(());
    }
    Err(Error::Data(format!(
        "{splits} splits of {rows} rows are too many: their product may be {MOST_LISTED_ROWS}; ask \
         for fewer folds or repeats"
    )))
}
