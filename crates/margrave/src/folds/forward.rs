//! Splits in the order of time.

use std::collections::HashSet;

use super::Split;
use super::split::check_size;
use crate::error::{Error, Result, require};

impl Split {
    /// Cuts the rows, in the order of their `times`, into one more period than `folds`. Each split holds
    /// out a period, and trains on all earlier ones. Rows of one time are never divided.
    ///
    /// ```
    /// let splits = margrave::Split::forward(&[3.0, 1.0, 2.0, 1.0], 2)?;
    /// assert_eq!((&splits[1].train[..], &splits[1].test[..]), (&[1, 2, 3][..], &[0][..]));
    /// # Ok::<(), margrave::Error>(())
    /// ```
    pub fn forward(times: &[f64], folds: usize) -> Result<Vec<Self>> {
        require(folds >= 1, "the number of folds", folds, "at least 1")?;
        if let Some(row) = times.iter().position(|time| !time.is_finite()) {
            let remedy = "every row needs a time: fill it in or drop the row";
            return Err(Error::value(row, "the time", times[row], remedy));
        }
        let mut sorted = times.to_vec();
        sorted.sort_by(f64::total_cmp);
        let changes = Vec::from_iter((1..sorted.len()).filter(|&at| sorted[at - 1] < sorted[at]));
        if changes.len() < folds {
            return Err(Error::Data(format!(
                "{folds} folds forward in time need more than {folds} different times, and there are {}; \
                 ask for fewer, or give a finer time",
                changes.len() + 1
            )));
        }
        check_size(folds, times.len())?;
        let (mut starts, mut next) = (Vec::new(), 0);
        for later in (0..folds).rev() {
            let wanted = times.len() - (later + 1) * (times.len() / (folds + 1));
            let open = next..changes.len() - later;
            next = open.min_by_key(|&at| changes[at].abs_diff(wanted)).unwrap_or(next) + 1;
            starts.push(sorted[changes[next - 1]]);
        }
        starts.push(f64::INFINITY);
        let between = |from: f64, to: f64| {
            Vec::from_iter((0..times.len()).filter(|&row| (from..to).contains(&times[row])))
        };
        let split = |&[from, to]: &[f64; 2]| Self::new(between(f64::MIN, from), between(from, to));
        Ok(starts.array_windows().map(split).collect())
    }

    /// Without the training rows of any group that is held out. `groups` has one for each row.
    #[doc(hidden)]
    pub fn apart_by(mut self, groups: &[usize]) -> Result<Self> {
        let held_out: HashSet<usize> = self.test.iter().map(|&row| groups[row]).collect();
        self.train.retain(|&row| !held_out.contains(&groups[row]));
        if self.train.is_empty() {
            return Err(Error::Data(
                "every group of the earlier rows has later ones too, so none is left to train on; if the \
                 model is for later rows of the same groups, leave out the groups"
                    .into(),
            ));
        }
        Ok(self)
    }

    /// Whether there are several, and none has seen a row that a later one holds out, although the last
    /// trains on rows that were held out before.
    #[doc(hidden)]
    pub fn are_forward(splits: &[Self]) -> bool {
        let mut seen = HashSet::new();
        let is_later = |split: &Self| {
            let is_new = !split.test.iter().any(|row| seen.contains(row));
            seen.extend(split.train.iter().chain(&split.test).copied());
            is_new
        };
        let [earlier @ .., last] = splits else { return false };
        let held_out = || HashSet::<&usize>::from_iter(earlier.iter().flat_map(|own| &own.test));
        splits.iter().all(is_later) && !held_out().is_disjoint(&last.train.iter().collect())
    }
}
