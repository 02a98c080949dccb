//! The out-of-fold decision values to which a classifier's probabilities are fitted.

use std::time::Duration;

use super::SweepFit;
use super::pairs::{class_pairs, pair_position};
use super::probability::{Calibration, Sample, Sigmoid};
use crate::data::{Dataset, Label, Labels};
use crate::error::Result;
use crate::folds::{Split, Splitter, Stratum};
use crate::solver::Status;

const FOLDS: usize = 5;

pub(crate) struct Folds<'a> {
    pub splits: Vec<Split>,
    labels: &'a Labels,
    weights: Vec<f64>,
}

impl<'a> Folds<'a> {
    pub fn new(data: &'a Dataset, seed: u64) -> Result<Self> {
        let (labels, weights) = (data.targets().labels()?, data.row_weights());
        let rows: Vec<usize> = (0..data.rows()).filter(|&row| weights[row] > 0.0).collect();
        // The copies that stand for one row's soft label stay together, in the fold of the heaviest.
        let families: Vec<&[usize]> =
            rows.chunk_by(|&a, &b| data.source(a) == data.source(b)).collect();
        let heaviest = |copies: &&[usize]| {
            copies.iter().copied().max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
        };
        let heads: Vec<usize> = families.iter().filter_map(heaviest).collect();
        let with_copies = |own: &[usize]| {
            Vec::from_iter(
                own.iter()
                    .flat_map(|row| families[heads.partition_point(|head| head < row)])
                    .copied(),
            )
        };
        let splitter =
            Splitter::new(FOLDS.min(heads.len())).stratify(Stratum::categorical(labels.indices()));
        let mut splits = splitter.shuffle(seed).splits_within(&heads)?;
        for split in &mut splits {
            (split.train, split.test) = (with_copies(&split.train), with_copies(&split.test));
            let mut is_trained = vec![false; labels.classes().len()];
            split.train.iter().for_each(|&row| is_trained[labels.indices()[row]] = true);
            // Without its only row a class would have no machines, so that row is scored in training.
            split
                .train
                .extend(split.test.iter().filter(|&&row| !is_trained[labels.indices()[row]]));
            split.train.sort_unstable();
        }
        Ok(Self { splits, labels, weights })
    }

    /// The time for each, if all are to end in `time`. Memory may let only one run at once, and
    /// scoring its held-out rows takes up to a third as long again.
    pub fn time_for_each(&self, time: Duration) -> Duration {
        time / (4 * self.splits.len()) as u32 * 3
    }

    /// From one setting's fit on each fold, with the values of each row's own pairs.
    pub(super) fn calibration(&self, fits: Vec<Result<SweepFit>>) -> Result<Calibration> {
        let fits: Vec<SweepFit> = fits.into_iter().collect::<Result<_>>()?;
        let classes = &fits[0].classes;
        let value = |fold: usize, at: usize, [_, other]: [usize; 2]| {
            fits[fold].summaries[at * classes.len() + other]
        };
        Ok(self.calibrate(classes, fits.iter().map(|fit| fit.status), value))
    }

    /// `value` takes a fold, a position among its held-out rows, and that row's class and another.
    /// It gives the decision value of that pair, which is positive for the later class.
    pub fn calibrate(
        &self,
        classes: &[Label],
        statuses: impl Iterator<Item = Status>,
        value: impl Fn(usize, usize, [usize; 2]) -> f64,
    ) -> Calibration {
        let place = |class: &Label| classes.iter().position(|known| known == class);
        let places: Vec<Option<usize>> = self.labels.classes().iter().map(place).collect();
        let mut samples: Vec<Vec<Sample>> =
            class_pairs(classes.len()).map(|_| Vec::new()).collect();
        for (fold, split) in self.splits.iter().enumerate() {
            for (at, &row) in split.test.iter().enumerate() {
                let Some(own) = places[self.labels.indices()[row]] else { continue };
                for other in (0..classes.len()).filter(|&other| other != own) {
                    let sample = (value(fold, at, [own, other]), own > other, self.weights[row]);
                    samples[pair_position(own, other, classes.len())].push(sample);
                }
            }
        }
        let status = statuses.fold(Status::Converged, Status::max);
        (samples.iter().map(|samples| Sigmoid::fit(samples)).collect(), status)
    }
}
