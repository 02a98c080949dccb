//! The out-of-fold decision values to which a classifier's probabilities are fitted.

use std::time::Duration;

use super::parts::{class_pairs, pair_position};
use super::probability::{Sample, Sigmoid};
use super::sweep::sweep;
use super::{Svm, SweepFit, Wanted};
use crate::data::{Dataset, Label};
use crate::error::Result;
use crate::folds::{Splitter, Stratum};
use crate::run::RunOptions;
use crate::solver::Status;
use crate::threads;
use crate::words::abridged;

const FOLDS: usize = 5;
/// A class with no more rows than this is left with one or none in some fold.
const RARE: usize = 2;

/// The sigmoids of one setting, and the worst way in which a fit behind them ended.
pub(super) type Calibration = (Vec<Sigmoid>, Status);

/// One result for each of the settings, which share their folds and their work. The folds of each
/// share `time`.
pub(super) fn calibrate(
    settings: &[&Svm],
    data: &Dataset,
    options: &RunOptions,
    time: Option<Duration>,
) -> Result<Vec<Result<Calibration>>> {
    let (labels, weights, sizes) =
        (data.targets().labels()?, data.row_weights(), data.class_sizes());
    let rows: Vec<usize> = (0..data.rows()).filter(|&row| weights[row] > 0.0).collect();
    let splitter =
        Splitter::new(FOLDS.min(rows.len())).stratify(Stratum::categorical(labels.indices()));
    let mut splits = splitter.shuffle(settings[0].seed).splits_within(&rows)?;
    for split in &mut splits {
        // Without its only row a class would have no machines, so that row is scored in training.
        split.train.extend(split.test.iter().filter(|&&row| sizes[labels.indices()[row]] == 1));
        split.train.sort_unstable();
    }
    let plain: Vec<Svm> = settings.iter().map(|&svm| svm.clone().probability(false)).collect();
    let parts: Vec<_> = splits.iter().map(|split| (&split.train[..], &split.test[..])).collect();
    let time_limit = time.map(|time| time / FOLDS.div_ceil(threads::available()) as u32);
    let quiet = RunOptions { progress: None, time_limit, ..options.clone() };

    let of_setting = |fits: Vec<Result<SweepFit>>| {
        let fits: Vec<SweepFit> = fits.into_iter().collect::<Result<_>>()?;
        let classes = &fits[0].classes;
        let place = |class: &Label| classes.iter().position(|known| known == class);
        let places: Vec<Option<usize>> = labels.classes().iter().map(place).collect();
        let mut samples: Vec<Vec<Sample>> =
            class_pairs(classes.len()).map(|_| Vec::new()).collect();
        for (fit, split) in fits.iter().zip(&splits) {
            for (values, &row) in fit.summaries.chunks(classes.len()).zip(&split.test) {
                let Some(own) = places[labels.indices()[row]] else { continue };
                for other in (0..classes.len()).filter(|&other| other != own) {
                    let sample = (values[other], own > other, weights[row]);
                    samples[pair_position(own, other, classes.len())].push(sample);
                }
            }
        }
        let status = fits.iter().map(|fit| fit.status).fold(Status::Converged, Status::max);
        Ok((samples.iter().map(|samples| Sigmoid::fit(samples)).collect(), status))
    };
    let fits = sweep(&plain, data, &parts, (&quiet, Wanted::OwnPairs), &Ok)?;
    Ok(fits.into_iter().map(of_setting).collect())
}

impl Svm {
    /// The share of a time limit that goes to the model itself, and not to its probabilities.
    pub(super) fn share_of_time(&self) -> f64 {
        if self.probability { 0.5 } else { 1.0 }
    }

    pub(crate) fn rare_class_warning(&self, data: &Dataset) -> Option<String> {
        let classes = data.targets().labels().ok().filter(|_| self.probability)?.classes();
        let sized = classes.iter().zip(data.class_sizes());
        let rare: Vec<&Label> =
            sized.filter(|class| (1..=RARE).contains(&class.1)).map(|class| class.0).collect();
        (!rare.is_empty()).then(|| {
            format!(
                "the probability of a class with one or two rows to train on is a rough guess: {}",
                abridged(rare, 8)
            )
        })
    }
}
