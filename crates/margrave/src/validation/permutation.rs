//! Whether a whole search does better than chance: the same search on labels in other orders.

use std::collections::BTreeMap;

use super::{CrossValidation, Learner, Score, Split};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::folds::Random;

/// The failed searches after which a test is given up, if none has succeeded.
const MOST_FAILURES: usize = 20;

impl<L: Learner> CrossValidation<L> {
    /// The chance that a search would do as well if the features said nothing of the labels: of
    /// `permutations` searches on shuffled labels and the true one, the share with an error as small.
    ///
    /// `search` runs the whole search on the data that it is given, with these `splits` and the
    /// validation that it is given, and returns the chosen candidate's score. The searches share the
    /// products of wide rows. Labels move between whole groups, and stay within their fold, so that
    /// stratified folds stay so.
    pub fn p_value(
        &self,
        mut search: impl FnMut(&Self, &Dataset) -> Result<Score>,
        (data, splits): (&Dataset, &[Split]),
        (permutations, seed): (usize, u64),
    ) -> Result<f64> {
        let (sharing, blocks) = (self.sharing_tables(), blocks(data, splits));
        let observed = search(&sharing, data)?;
        let (mut random, mut failures) = (Random::new(Some(seed), u64::MAX), 0);
        let (mut done, mut as_good) = (0, 0);
        while done < permutations {
            match search(&sharing, &data.relabelled(&sources(&blocks, data.rows(), &mut random))) {
                Ok(score) => {
                    (done, as_good) = (done + 1, as_good + usize::from(!observed.beats(&score)))
                }
                // Such as a training part that is left with one class. The true labels gave none.
                Err(error)
                    if error == Error::Cancelled || failures >= MOST_FAILURES * (done + 1) =>
                {
                    return Err(error);
                }
                Err(_) => failures += 1,
            }
        }
        Ok((as_good + 1) as f64 / (permutations + 1) as f64)
    }
}

/// The rows of each group, in blocks of groups that may exchange their labels: those that one split
/// is the first to hold out. Groups that would be alone form a block together.
fn blocks(data: &Dataset, splits: &[Split]) -> Vec<Vec<Vec<usize>>> {
    let mut fold_of = vec![splits.len(); data.rows()];
    for (fold, split) in splits.iter().enumerate().rev() {
        split.test.iter().for_each(|&row| fold_of[row] = fold);
    }
    let mut folds = vec![BTreeMap::<usize, Vec<usize>>::new(); splits.len() + 1];
    for row in (0..data.rows()).filter(|&row| data.weights().is_none_or(|all| all[row] > 0.0)) {
        folds[fold_of[row]].entry(data.group(row)).or_default().push(row);
    }
    let blocks = folds.into_iter().map(|groups| Vec::from_iter(groups.into_values()));
    let (lone, mut blocks): (Vec<_>, Vec<_>) = blocks.partition(|groups| groups.len() < 2);
    blocks.push(lone.concat());
    blocks
}

/// For each row, the one whose label it gets. A group takes those of another in a random order, and
/// goes through them again if it is the larger.
fn sources(blocks: &[Vec<Vec<usize>>], rows: usize, random: &mut Random) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..rows);
    for groups in blocks {
        let mut donors = groups.clone();
        random.shuffle(&mut donors);
        for (group, mut donor) in groups.iter().zip(donors) {
            random.shuffle(&mut donor);
            group.iter().zip(donor.iter().cycle()).for_each(|(&row, &other)| sources[row] = other);
        }
    }
    sources
}
