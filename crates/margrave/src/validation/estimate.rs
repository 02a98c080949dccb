//! The error to expect on new rows, which the choice among candidates has not flattered.

use super::interval::{self, Share};
use super::pool::Pool;
use super::{
    CrossValidation, Learner, LearningCurve, Metric, ResampledChoice, Score, Search, Split,
};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::run::RunOptions;

/// Halves that are too small to learn anything must not promise a fall of more than this share.
const MOST_GAIN: f64 = 0.2;
/// The bootstrap misses the luck of a grid that grew towards its best point, and of ties. This factor
/// and the next three were set by simulation: see `docs/estimate.md`.
const HIDDEN_LUCK: f64 = 1.15;
/// The standard errors of the two corrections, over their sizes.
const DOUBT_OF_OPTIMISM: f64 = 0.3;
const DOUBT_OF_GAIN: f64 = 1.5;
/// Together they are at most this many standard errors, over the root of the groups.
const MOST_DOUBT: f64 = 16.0;

/// The error that a chosen candidate will have on new rows, once it is trained on all the data.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The error, with every row counting the same.
    pub error: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The part of it that corrects for the choice.
    pub optimism: f64,
}

impl<L: Learner> CrossValidation<L> {
    /// Estimates the error that a search's choice will have on new rows. The metric need not be the
    /// one that made the choice. It takes one more fit on half of each training part.
    ///
    /// # Panics
    /// If the search was of other data or splits.
    pub fn estimate(
        &self,
        search: &Search<L>,
        metric: &Metric,
        (data, splits): (&Dataset, &[Split]),
        options: &RunOptions,
    ) -> Result<Estimate> {
        let curve = self.learning_curve(search, data, splits, options);
        search.resampled_choice().estimate(metric, (data, splits), curve.as_ref())
    }
}

impl ResampledChoice<'_> {
    /// See [`CrossValidation::estimate`].
    pub fn estimate(
        &self,
        metric: &Metric,
        (data, splits): (&Dataset, &[Split]),
        curve: Option<&LearningCurve>,
    ) -> Result<Estimate> {
        let pool = Pool::new(data, splits);
        let mut scores =
            self.of_winners(|each| pool.score(metric, &pool.join(&each.predictions)?))?;
        // One row decides a maximum, which no first-order term describes.
        let optimism = match metric {
            Metric::MaximumError => self.optimism_over_splits(),
            _ => HIDDEN_LUCK * self.optimism_of(&scores),
        };
        let chosen = scores.swap_remove(0).expect("the chosen candidate is always scored");
        let halved = curve.map(|curve| {
            Ok::<_, Error>((
                curve.share,
                pool.score(metric, &pool.join(&curve.predictions)?)?.error,
            ))
        });
        Ok(Estimate::new(&chosen, optimism, halved.transpose()?, metric, &pool))
    }
}

impl Estimate {
    /// `halved` is the share of a [`LearningCurve`], and the error of its predictions.
    pub(super) fn new(
        score: &Score,
        optimism: f64,
        halved: Option<(f64, f64)>,
        metric: &Metric,
        pool: &Pool,
    ) -> Self {
        let groups = pool.groups_among(0..pool.rows.len());
        let gain = halved.map_or(0.0, |(share, error)| share * (error - score.error - optimism));
        let mut error = score.error + optimism;
        let gain = gain.max(0.0).min(MOST_GAIN * error);
        error -= gain;
        let doubt = (DOUBT_OF_GAIN * gain).hypot(DOUBT_OF_OPTIMISM * optimism);
        let most = MOST_DOUBT * score.standard_error / (groups as f64).sqrt();
        let mut standard_error = score.standard_error.hypot(doubt.min(most));
        if pool.is_forward {
            standard_error = standard_error
                .hypot(interval::between_periods(&score.fold_errors, score.standard_error));
        }
        let interval = if *metric == Metric::MaximumError {
            interval::of_maximum(error, &score.fold_errors)
        } else if metric.is_a_share(&pool.truth) {
            let value = score.error;
            let share =
                Share { value, standard_error, groups: scarcest(metric, pool).unwrap_or(groups) };
            error = error.min(1.0);
            share.interval(error, groups)
        } else {
            interval::of_loss(error, (score.error, standard_error), &score.influence, groups)
        };
        Self { error, interval, optimism }
    }
}

/// If the metric weighs each class alike: the groups that have the rarest class, times the classes
/// that it is averaged with.
fn scarcest(metric: &Metric, pool: &Pool) -> Option<usize> {
    let labels = pool.truth.labels().ok().filter(|_| metric.weighs_classes_alike())?;
    let mut members = vec![Vec::new(); labels.classes().len()];
    labels.indices().iter().enumerate().for_each(|(at, &class)| members[class].push(at));
    members.retain(|own| !own.is_empty());
    let averaged = if metric.positive().is_some() { 1 } else { members.len() };
    let rarest = members.into_iter().min_by_key(Vec::len)?;
    Some(averaged * pool.groups_among(rarest.into_iter()))
}
