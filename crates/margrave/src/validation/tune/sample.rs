//! Smaller training parts, on which a large table's region of C and gamma is found quickly.

use crate::data::Dataset;
use crate::folds::Split;
use crate::validation::scorer::by_class;

/// The size to which a training part is cut, if it is over twice as large.
pub(super) const SAMPLE_ROWS: usize = 5000;

/// A rare class keeps at least this many of its rows.
const FEWEST_OF_A_CLASS: usize = 25;

/// The same splits with samples of their training rows, or `None` if they are small enough.
/// Predicting is cheap and makes the comparison sharper, so all held-out rows stay.
pub(super) fn sampled(data: &Dataset, splits: &[Split]) -> Option<Vec<Split>> {
    let is_large = splits.iter().any(|split| split.train.len() > 2 * SAMPLE_ROWS);
    let cut =
        |split: &Split| Split::new(sample(data, &split.train, SAMPLE_ROWS), split.test.clone());
    let cut: Vec<Split> = is_large.then(|| splits.iter().map(cut).collect())?;
    cut.iter().all(|split| !split.train.is_empty()).then_some(cut)
}

/// About `size` of these rows, with each class in proportion. A larger sample includes a smaller one.
pub fn sample(data: &Dataset, rows: &[usize], size: usize) -> Vec<usize> {
    let is_present = |&row: &usize| data.weights().is_none_or(|weights| weights[row] > 0.0);
    let rows: Vec<usize> = rows.iter().copied().filter(is_present).collect();
    let mut sample = Vec::new();
    for mut members in by_class(data.targets(), &rows) {
        let share = members.len() * size.min(rows.len()) / rows.len().max(1);
        let share = share.max(FEWEST_OF_A_CLASS);
        if share < members.len() {
            // Multiples of the golden ratio spread evenly, and follow no period of the table.
            members.select_nth_unstable_by_key(share, |&row| {
                (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            });
        }
        sample.extend(members.into_iter().take(share));
    }
    sample.sort_unstable();
    sample
}
