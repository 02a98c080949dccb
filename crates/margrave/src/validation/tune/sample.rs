//! Samples that stand for a large table.
//!
//! One to train on has more than its share of a rare class, whose rows then weigh less. One to score on
//! has each class in proportion, so that every count and rate on it is the table's.

use crate::data::Dataset;
use crate::error::Result;
use crate::folds::Split;
use crate::run::RunOptions;
use crate::validation::scorer::by_class;
use crate::validation::{CrossValidation, HeldOut, Learner, Search, Trial};

/// A rare class keeps so many of its rows, as long as that no more than doubles the sample.
const ENOUGH_OF_A_CLASS: usize = 25;
/// With fewer, a class could not be both trained on and calibrated.
const FEWEST_OF_A_CLASS: usize = 3;
/// For a rare class's sake a sample to score on grows by up to this factor, divided by the classes.
const MOST_GROWTH: usize = 50;

/// About `size` of these rows to train on, once they are [weighted back](Dataset::sampling_weights). A larger
/// sample includes a smaller one.
pub fn sample(data: &Dataset, rows: &[usize], size: usize) -> Vec<usize> {
    let (classes, total) = present_by_class(data, rows);
    let fewest = (size / classes.len().max(1)).clamp(FEWEST_OF_A_CLASS, ENOUGH_OF_A_CLASS);
    drawn(classes, |own| (own * size.min(total) / total).max(fewest))
}

impl Dataset<'_> {
    /// At least `size` of these rows to score on, with each class in proportion.
    #[doc(hidden)]
    pub fn scored_sample(&self, rows: &[usize], size: usize) -> Vec<usize> {
        let (classes, total) = present_by_class(self, rows);
        let Some(rarest) = classes.iter().map(Vec::len).min() else { return Vec::new() };
        let most = size.saturating_mul((MOST_GROWTH / classes.len()).max(1));
        let size = (ENOUGH_OF_A_CLASS * total / rarest).clamp(size, most).min(total);
        // A ranking of two classes needs a row of each. Among more, the remainders are carried on.
        let (fewest, mut seen) = (usize::from(classes.len() == 2), 0);
        drawn(classes, |own| {
            seen += own;
            (seen * size / total - (seen - own) * size / total).max(fewest)
        })
    }

    /// For each class, the factor on its rows' weights that gives it the same share of the `sample` as
    /// of the `whole`. It is 1 for a class that was not favoured, and `None` if none was.
    #[doc(hidden)]
    pub fn sampling_weights(&self, sample: &[usize], whole: &[usize]) -> Option<Vec<f64>> {
        let sizes =
            |rows| by_class(self.targets(), &present(self, rows)).into_iter().map(|own| own.len());
        let counts = Vec::from_iter(sizes(sample).zip(sizes(whole)));
        let &(taken, of) = counts.iter().max_by_key(|count| count.1)?;
        let factor = |&(own, all): &(usize, usize)| {
            let fair = all as f64 * taken as f64 / of as f64;
            let is_favoured = own <= ENOUGH_OF_A_CLASS && own as f64 > 1.1 * fair && fair > 0.0;
            if is_favoured { fair / own as f64 } else { 1.0 }
        };
        Some(Vec::from_iter(counts.iter().map(factor)))
            .filter(|all| all.iter().any(|&own| own < 1.0))
    }

    /// The data to cut such a `sample` from, with those factors in its weights.
    pub(crate) fn weighted_back(&self, sample: &[usize], whole: &[usize]) -> Result<Dataset<'_>> {
        let data = self.with_features(self.features().view());
        let Some(factors) = self.sampling_weights(sample, whole) else { return Ok(data) };
        let each = self.row_weights().into_iter().zip(self.targets().labels()?.indices());
        data.with_weights(Vec::from_iter(each.map(|(weight, &class)| weight * factors[class])))
    }
}

impl<L: Learner> CrossValidation<L> {
    /// A search of one candidate on one split, and the very model that was scored. Its training rows
    /// are a sample of the rows `whole`.
    #[doc(hidden)]
    pub fn on_sample(
        &self,
        candidate: &L,
        data: &Dataset,
        (split, whole): (&Split, &[usize]),
        options: &RunOptions,
    ) -> Result<(Search<L>, L::Model)> {
        let part = data.weighted_back(&split.train, whole)?.select(&split.train);
        let model =
            candidate.fit(&part, options).map_err(|error| error.renumbered(&split.train))?;
        let predicted = L::predict(&model, &data.features().select(&split.test), options)?;
        let held_out = vec![Ok(HeldOut::new(predicted, L::status(&model)))];
        let result = Ok(self.scorer(data, std::slice::from_ref(split)).score(held_out)?);
        Ok((Search::new(vec![Trial { candidate: candidate.clone(), result }], 0), model))
    }
}

fn present(data: &Dataset, rows: &[usize]) -> Vec<usize> {
    let is_present = |&row: &usize| data.weights().is_none_or(|weights| weights[row] > 0.0);
    rows.iter().copied().filter(is_present).collect()
}

/// The rows of positive weight in each class that has any, and their number.
fn present_by_class(data: &Dataset, rows: &[usize]) -> (Vec<Vec<usize>>, usize) {
    let rows = present(data, rows);
    let mut classes = by_class(data.targets(), &rows);
    classes.retain(|members| !members.is_empty());
    (classes, rows.len())
}

/// Of each class, as many rows as `share` gives for its size.
fn drawn(classes: Vec<Vec<usize>>, mut share: impl FnMut(usize) -> usize) -> Vec<usize> {
    let mut sample = Vec::new();
    for mut members in classes {
        let share = share(members.len());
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
