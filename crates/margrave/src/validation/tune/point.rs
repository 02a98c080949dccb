//! A candidate's place among those that tuning may try.

use crate::svm::QualityMode;

/// The second machine's share is a multiple of one part in so many.
const PARTS: u8 = 8;

/// A candidate, by its place in the grid.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Point {
    pub plane: usize,
    /// Of C and of gamma.
    pub steps: (i32, i32),
    /// The mode and the strength, if it uses quality.
    pub quality: Option<(QualityMode, f64)>,
    /// If it is a blend.
    pub second: Option<Second>,
}

impl Point {
    pub fn moved(self, (c, gamma): (i32, i32)) -> Self {
        Self { steps: (self.steps.0 + c, self.steps.1 + gamma), ..self }
    }

    /// Its first machine alone, and if it has a second, every blend of the two. They take no more fits.
    pub fn with_each_share(self) -> impl Iterator<Item = Self> {
        let with = move |parts| self.second.map(|second| Second { parts, ..second });
        let seconds = [None].into_iter().chain((1..PARTS).filter_map(with).map(Some));
        seconds.map(move |second| Self { second, ..self })
    }
}

/// The second machine of a candidate.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Second {
    pub plane: usize,
    /// Of C and of gamma.
    pub steps: (i32, i32),
    pub parts: u8,
}

impl Second {
    pub fn share(self) -> f64 {
        f64::from(self.parts) / f64::from(PARTS)
    }
}
