//! Resamples of the groups, and the candidate that wins on each.

use super::{Score, Validation};
use crate::data::Dataset;
use crate::folds::Random;

const RESAMPLES: usize = 200;
/// Further groups are joined at random, which keeps every variance and bounds the cost.
const MOST_UNITS: usize = 256;

/// How often each resample draws each unit: a group, or several.
pub(super) struct Bootstrap {
    /// For each group.
    unit_of: Vec<usize>,
    /// Resample after resample.
    counts: Vec<f64>,
    /// The same, unit after unit, so that sums over them vectorise.
    transposed: Vec<[f64; RESAMPLES]>,
}

impl Bootstrap {
    pub fn new(groups: usize) -> Self {
        let (mut random, units) = (Random::new(Some(0), 0), groups.clamp(1, MOST_UNITS));
        let mut unit_of = Vec::from_iter((0..groups).map(|group| group % units));
        random.shuffle(&mut unit_of);
        let mut counts = vec![0.0; RESAMPLES * units];
        for resample in counts.chunks_mut(units) {
            (0..units).for_each(|_| resample[random.below(units)] += 1.0);
        }
        let of_unit = |unit: usize| std::array::from_fn(|resample| counts[resample * units + unit]);
        Self { unit_of, transposed: (0..units).map(of_unit).collect(), counts }
    }

    pub fn unit_of(&self, group: usize) -> usize {
        self.unit_of[group]
    }

    pub fn resamples(&self) -> impl Iterator<Item = &[f64]> {
        self.counts.chunks(self.counts.len() / RESAMPLES)
    }

    fn by_unit(&self, score: &Score) -> Vec<f64> {
        let mut sums = vec![0.0; self.counts.len() / RESAMPLES];
        self.unit_of.iter().zip(&score.influence).for_each(|(&unit, own)| sums[unit] += own);
        sums
    }

    /// How far each resample moves an error, to first order.
    fn in_bag(&self, score: &Score) -> [f64; RESAMPLES] {
        let mut shifts = [0.0; RESAMPLES];
        for (counts, own) in self.transposed.iter().zip(self.by_unit(score)) {
            shifts.iter_mut().zip(counts).for_each(|(shift, count)| *shift += count * own);
        }
        shifts
    }

    /// The error on the units that each resample leaves out, to first order.
    fn out_of_bag(&self, score: &Score) -> Vec<f64> {
        let (mut sums, mut left_out) = ([0.0; RESAMPLES], [0.0; RESAMPLES]);
        for (counts, own) in self.transposed.iter().zip(self.by_unit(score)) {
            for ((sum, left_out), &count) in sums.iter_mut().zip(&mut left_out).zip(counts) {
                *sum += if count == 0.0 { own } else { 0.0 };
                *left_out += f64::from(count == 0.0);
            }
        }
        let units = self.transposed.len() as f64;
        sums.iter()
            .zip(left_out)
            .map(|(sum, count)| score.error + sum * units / count.max(1.0))
            .collect()
    }
}

/// A choice among candidates, made again on each resample of their held-out rows.
pub struct ResampledChoice<'a> {
    /// The chosen candidate comes first.
    pub(super) candidates: Vec<&'a Validation>,
    pub(super) bootstrap: Bootstrap,
    /// For each resample.
    pub(super) winners: Vec<usize>,
}

impl<'a> ResampledChoice<'a> {
    /// All are of the same data and splits. A rival that a rule passed over, although its error is
    /// less, counts as level with the chosen one.
    pub fn new(chosen: &'a Validation, rivals: impl IntoIterator<Item = &'a Validation>) -> Self {
        let is_rival =
            |rival: &&Validation| !std::ptr::eq(*rival, chosen) && rival.status <= chosen.status;
        let candidates =
            Vec::from_iter([chosen].into_iter().chain(rivals.into_iter().filter(is_rival)));
        let least = chosen.ranking().error;
        let bootstrap = Bootstrap::new(chosen.unweighted.influence.len());
        // Influences are enlarged for the standard error's sake, which would give ties to the worse candidate.
        let rows = chosen.predictions.iter().map(|own| own.targets.rows()).sum::<usize>() as f64;
        let factor = ((rows - 1.0).max(1.0) / rows).sqrt();
        let mut best = vec![(f64::INFINITY, 0); RESAMPLES];
        for (index, score) in candidates.iter().map(|each| each.ranking()).enumerate() {
            for (best, shift) in best.iter_mut().zip(bootstrap.in_bag(score)) {
                let error = score.error.max(least) + factor * shift;
                if error < best.0 - 1e-9 * least.abs() {
                    *best = (error, index);
                }
            }
        }
        Self { candidates, bootstrap, winners: best.into_iter().map(|best| best.1).collect() }
    }

    /// No choice was made.
    pub(super) fn without_rivals(data: &Dataset) -> Self {
        let bootstrap = Bootstrap::new(data.group_count());
        Self { candidates: Vec::new(), bootstrap, winners: vec![0; RESAMPLES] }
    }

    /// By how much the choice flatters the score that made it.
    pub fn optimism(&self) -> f64 {
        let scores = self.of_winners(|each| Ok::<_, ()>(each.selection().clone()));
        self.optimism_of(&scores.unwrap_or_default())
    }

    /// Something for the chosen candidate and for each that wins a resample, by position.
    pub(super) fn of_winners<T, E>(
        &self,
        make: impl Fn(&Validation) -> Result<T, E>,
    ) -> Result<Vec<Option<T>>, E> {
        let own = |(index, candidate): (usize, &&Validation)| {
            (index == 0 || self.winners.contains(&index)).then(|| make(candidate)).transpose()
        };
        self.candidates.iter().enumerate().map(own).collect()
    }

    /// The same from the splits: for each in turn, the choice is made on the others.
    pub(super) fn optimism_over_splits(&self) -> f64 {
        let errors =
            Vec::from_iter(self.candidates.iter().map(|each| &each.unweighted.fold_errors));
        let splits =
            Vec::from_iter((0..errors[0].len()).filter(|&split| !errors[0][split].is_nan()));
        let excess = |&split: &usize| {
            let elsewhere = |own: &[f64]| {
                splits.iter().filter(|&&other| other != split).map(|&other| own[other]).sum::<f64>()
            };
            let winner = errors.iter().min_by(|a, b| elsewhere(a).total_cmp(&elsewhere(b)));
            winner.map_or(0.0, |winner| winner[split] - errors[0][split])
        };
        (splits.iter().map(excess).sum::<f64>() / splits.len() as f64).max(0.0)
    }

    /// The bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018): the mean error
    /// of each resample's winner on the rows that it left out, less the chosen one's on the same rows.
    pub(super) fn optimism_of(&self, scores: &[Option<Score>]) -> f64 {
        let errors = |score: &Option<Score>| {
            score.as_ref().map_or_else(Vec::new, |score| self.bootstrap.out_of_bag(score))
        };
        let errors = Vec::from_iter(scores.iter().map(errors));
        let excess =
            self.winners.iter().enumerate().map(|(at, &own)| errors[own][at] - errors[0][at]);
        (excess.filter(|excess| excess.is_finite()).sum::<f64>() / RESAMPLES as f64).max(0.0)
    }
}
