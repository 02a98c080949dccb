//! The smaller splits on which candidates are compared first. Only the best go on to all rows.

use super::plane::Plane;
use super::sample::sample;
use crate::data::Dataset;
use crate::folds::Split;
use crate::run::RunOptions;
use crate::validation::scorer::by_class;

/// The size to which a training part is cut, if it is over twice as large.
const SAMPLE_ROWS: usize = 5000;
/// A walk cuts a smaller one to this size, if it is half as large again.
const WALKED_ROWS: usize = 2000;
/// A walk takes the fewest splits that score so many rows, and so many outside the largest class.
const FEWEST_SPLITS: usize = 2;
const SCORED_ROWS: usize = 600;
const SCORED_MINORITY: usize = 200;
/// Its fits stop at this KKT violation, which moves a score by far less than its standard error.
const ROUGH_TOL: f64 = 0.03;

/// Whether a search walks, in place of a grid. Outside the planes of tables, it does so only where
/// a grid is slow, and the scores are smooth enough to lead the way.
pub(super) fn walks(planes: &[Plane], splits: &[Split]) -> bool {
    let is_large = splits.iter().any(|split| split.train.len() > WALKED_ROWS);
    let suits =
        planes.iter().any(Plane::is_for_tables) || is_large && planes.iter().all(Plane::is_smooth);
    suits && planes.iter().any(Plane::is_open)
}

/// The size of the samples that would stand for these splits' training parts, and whether they do.
pub(super) fn sample_size(splits: &[Split], walks: bool) -> (usize, bool) {
    let largest = splits.iter().map(|split| split.train.len()).max().unwrap_or(0);
    match walks && largest <= 2 * SAMPLE_ROWS {
        true => (WALKED_ROWS, 2 * largest > 3 * WALKED_ROWS),
        false => (SAMPLE_ROWS, largest > 2 * SAMPLE_ROWS),
    }
}

/// Some of the splits, or samples of their training rows; `None` if that would save too little.
/// Predicting is cheap and makes the comparison sharper, so a split keeps all its held-out rows.
pub(super) fn splits(data: &Dataset, splits: &[Split], walks: bool) -> Option<Vec<Split>> {
    let (size, is_large) = sample_size(splits, walks);
    let kept = if walks { enough(data, splits) } else { splits };
    let cut = |split: &Split| match is_large {
        true => Split::new(sample(data, &split.train, size), split.test.clone()),
        false => split.clone(),
    };
    let saves = is_large || 5 * kept.len() <= 3 * splits.len();
    let cut: Vec<Split> = saves.then(|| kept.iter().map(cut).collect())?;
    cut.iter().all(|split| !split.train.is_empty()).then_some(cut)
}

/// The last splits, which in time are the latest. What quality and error bars gain is small, and
/// takes them all to show.
fn enough<'s>(data: &Dataset, splits: &'s [Split]) -> &'s [Split] {
    let scores_enough = |last: &&[Split]| {
        let rows = Vec::from_iter(last.iter().flat_map(|split| &split.test).copied());
        let largest = by_class(data.targets(), &rows).iter().map(Vec::len).max().unwrap_or(0);
        let minority =
            if data.targets().labels().is_ok() { rows.len() - largest } else { usize::MAX };
        rows.len() >= SCORED_ROWS && minority >= SCORED_MINORITY
    };
    let is_plain = data.quality().is_none() && data.encoding.errors.is_empty();
    let mut lasts = (FEWEST_SPLITS..splits.len()).map(|count| &splits[splits.len() - count..]);
    lasts.find(scores_enough).filter(|_| is_plain).unwrap_or(splits)
}

pub(super) fn options(options: &RunOptions, walks: bool) -> RunOptions {
    let tol = if walks { options.tol.max(ROUGH_TOL) } else { options.tol };
    RunOptions { tol, ..options.clone() }
}
