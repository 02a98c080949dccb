//! One division of the rows.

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
}
