//! The threshold that meets a target, and what it will do on new rows.
//!
//! The threshold is a choice, as the candidate is. So both are made again on each resample of the
//! groups, and what they lose on the rows that it left out corrects the rates.

use super::cuts::{Counts, Cut, Ranking};
use super::interval::{Share, wilson, wilson_at};
use super::pool::Pool;
use super::ranking::RocEnd;
use super::threshold::position;
use super::{
    ErrorModel, Estimate, LearningCurve, Metric, Predictions, ResampledChoice, Split, Target,
    Threshold,
};
use crate::data::{Dataset, Label};
use crate::error::{Error, Result, require};

/// A precision among fewer rows than this is luck.
const FEWEST_CALLED: usize = 10;
/// The standard errors by which a precision must be clear. The best of many cuts needs more than two.
const CLEAR: f64 = 2.6;
/// Of the gap between a resample and the rows that it left out, this much is optimism (Efron, 1983).
const OPTIMISM: f64 = 0.632;
/// The part of an ROC curve that steers a search rests on at least so many rows.
const FEWEST_STEERING: f64 = 50.0;

/// The final model's scores lie a little apart from those of the folds, so the threshold calls more or
/// fewer rows than it did there. This is that luck, in standard errors of a share of the rarer class.
const TRANSFER: f64 = 0.5;

/// A share of some rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rate {
    /// The share; NaN if there are no rows.
    pub value: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
}

/// What a threshold is expected to do on new rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OperatingPoint {
    /// The threshold.
    pub threshold: Threshold,
    /// Whether it meets the target. If not, it is the one that comes closest.
    pub is_reached: bool,
    /// Whether the model should have it: if it is reached, or is a one-class model's false-positive rate.
    #[doc(hidden)]
    pub is_kept: bool,
    /// Of the rows that are called positive, those that are.
    pub precision: Rate,
    /// Of the positive rows, those that are called so.
    pub recall: Rate,
    /// Of the other rows, those that are called positive.
    pub false_positive_rate: Rate,
}

impl Rate {
    /// A share of so many independent rows, with Wilson's interval.
    #[doc(hidden)]
    pub fn new(value: f64, rows: f64) -> Self {
        Self { value, interval: wilson(value, rows) }
    }
}

impl Target {
    /// Fails if it is no share.
    #[doc(hidden)]
    pub fn check(self) -> Result<()> {
        let share = self.share();
        require(
            (0.0..=1.0).contains(&share),
            "the target",
            share,
            "a share from 0 to 1, such as 0.95",
        )
    }

    /// The error by which a search for this target should choose: the average precision, or the part
    /// of the ROC curve around the target.
    pub fn metric(self, positive: &Label, data: &Dataset) -> Result<Metric> {
        let (class, sizes) = (position(positive, data.targets().labels()?)?, data.class_sizes());
        let reach =
            |share: f64, rows: usize| (2.0 * share).max(FEWEST_STEERING / rows as f64).min(1.0);
        let end = match self {
            Self::Precision(_) => return Ok(Metric::AveragePrecision(Some(positive.clone()))),
            Self::Recall(share) => RocEnd::Misses(reach(1.0 - share, sizes[class])),
            Self::FalsePositiveRate(share) => {
                RocEnd::FalsePositives(reach(share, sizes.iter().sum::<usize>() - sizes[class]))
            }
        };
        Ok(Metric::PartialRocAuc(positive.clone(), end))
    }

    /// Chooses the threshold of a class from the [predictions](super::Validation::predictions) of a
    /// validation on this data and these splits. Rows count by their weights.
    ///
    /// # Panics
    /// If the predictions are of other data or splits.
    pub fn choose(
        self,
        positive: &Label,
        data: &Dataset,
        splits: &[Split],
        predictions: &[Predictions],
    ) -> Result<OperatingPoint> {
        let choice = ResampledChoice::without_rivals(data);
        Ok(Thresholds::new(
            &choice,
            (self, positive),
            &Pool::new(data, splits),
            (predictions, None),
        )?
        .point)
    }

    fn share(self) -> f64 {
        let (Self::Precision(share) | Self::Recall(share) | Self::FalsePositiveRate(share)) = self;
        share
    }

    /// The position of its rate among those of [`Counts::rates`].
    fn rate(self) -> usize {
        match self {
            Self::Precision(_) => 0,
            Self::Recall(_) => 1,
            Self::FalsePositiveRate(_) => 2,
        }
    }

    /// The cut for new rows, and whether it reaches the target. The aim is higher by the optimism that
    /// the `gap` of [`resample`] shows, so that new rows meet the target itself.
    fn cut(self, cuts: &[Cut], gap: f64, groups: usize) -> (Cut, bool) {
        let (all, share) = (cuts[cuts.len() - 1], self.share());
        let aim = match self {
            Self::FalsePositiveRate(_) => share - OPTIMISM * gap.max(0.0),
            _ => share - OPTIMISM * gap.min(0.0),
        };
        let (chance, (cut, is_met)) = (all.counts.rates()[0], self.best(aim.clamp(0.0, 1.0), cuts));
        // Any scores can meet a recall or a false-positive rate. A precision may be luck, so some
        // cut must be clearly half of the way to it from chance.
        let is_clear = |cut: &Cut| {
            let precision = (cut.counts.rates()[0] + gap.min(0.0)).max(0.0);
            wilson_at(precision, (cut.rows * groups) as f64 / all.rows as f64, CLEAR)[0]
                >= chance.midpoint(share)
        };
        match self {
            Self::Precision(_) if share <= chance => (all, true),
            Self::Precision(_) => (cut, is_met && cuts.iter().any(is_clear)),
            _ => (cut, is_met),
        }
    }

    /// The cut at which the rate is `aim` or better, or else the closest, and whether it is the former.
    fn best(self, aim: f64, cuts: &[Cut]) -> (Cut, bool) {
        let (all, rate) = (cuts[cuts.len() - 1], |cut: &Cut| cut.counts.rates()[self.rate()]);
        let large = || cuts.iter().filter(|cut| cut.rows >= FEWEST_CALLED.min(all.rows / 4));
        let useful = || cuts.iter().filter(|cut| cut.is_useful);
        let (met, closest) = match self {
            Self::Precision(_) => (
                large().rfind(|cut| rate(cut) >= aim),
                large().max_by(|a, b| rate(a).total_cmp(&rate(b))),
            ),
            Self::Recall(_) => (cuts.iter().find(|cut| rate(cut) >= aim), None),
            Self::FalsePositiveRate(_) => (useful().rfind(|cut| rate(cut) <= aim), useful().next()),
        };
        (met.or(closest).copied().unwrap_or(all), met.is_some())
    }
}

impl ResampledChoice<'_> {
    /// The operating point of the chosen candidate, whose held-out predictions these are; and if the
    /// target is reached and the metric is of classes, the error to expect with that threshold.
    pub fn operating_point(
        &self,
        (target, positive): (Target, &Label),
        metric: &Metric,
        (data, splits): (&Dataset, &[Split]),
        (predictions, curve): (&[Predictions], Option<&LearningCurve>),
    ) -> Result<(OperatingPoint, Option<Estimate>)> {
        let pool = Pool::new(data, splits);
        let found = Thresholds::new(self, (target, positive), &pool, (predictions, curve))?;
        let is_changed = found.point.is_kept && !metric.is_of_ranks() && *metric != Metric::LogLoss;
        let estimate = is_changed.then(|| found.estimate(self, metric, &pool)).transpose()?;
        Ok((found.point, estimate))
    }
}

/// The threshold of the chosen candidate, and that of each resample's winner.
struct Thresholds {
    point: OperatingPoint,
    rankings: Vec<Option<Ranking>>,
    levels: Vec<f64>,
    /// The share of the learning curve, its predictions, and the level at which they call as many rows.
    halved: Option<(f64, Predictions, f64)>,
}

impl Thresholds {
    fn new(
        choice: &ResampledChoice,
        (target, positive): (Target, &Label),
        pool: &Pool,
        (predictions, curve): (&[Predictions], Option<&LearningCurve>),
    ) -> Result<Self> {
        target.check()?;
        let class = position(positive, pool.truth.labels()?)?;
        let rank = |predictions: &[Predictions]| Ranking::new(predictions, class, pool, choice);
        let chosen = rank(predictions)?;
        let cuts = chosen.cuts(|_| 1.0);
        let limits_alarms =
            pool.data.learns_inliers() && matches!(target, Target::FalsePositiveRate(_));
        let [others, positives] = cuts.last().map_or([0.0; 2], |last| last.counts.all);
        if !(others > 0.0 && (positives > 0.0 || limits_alarms)) {
            return Err(Error::Data(format!(
                "this `target` needs held-out rows of the class {positive}, and of another; a one-class model \
                 without outliers takes `target=false-positive-rate=0.01`"
            )));
        }
        let rivals = choice.of_winners(|rival| rank(&rival.predictions))?.into_iter().skip(1);
        let rankings = Vec::from_iter([Some(chosen)].into_iter().chain(rivals));
        let (levels, gaps) = resample(choice, target, &rankings);
        let groups = pool.groups_among(0..pool.rows.len());
        let (cut, is_reached) = target.cut(&cuts, gaps[target.rate()], groups);

        let (mut corrections, mut halved) = (gaps.map(|gap| OPTIMISM * gap), None);
        if let Some(curve) = curve {
            let ranking = rank(&curve.predictions)?;
            let alike =
                ranking.cuts(|_| 1.0).into_iter().find(|own| own.rows >= cut.rows).unwrap_or(cut);
            for (rate, better) in [1.0, 1.0, -1.0].into_iter().enumerate() {
                let rise =
                    cut.counts.rates()[rate] - alike.counts.rates()[rate] + corrections[rate] / 2.0;
                corrections[rate] += better * (better * curve.share * rise).max(0.0);
            }
            halved = Some((curve.share, ranking.joined, alike.level));
        }
        let shares = rankings[0].as_ref().expect("it comes first").shares(&cut, pool.data);
        let [precision, recall, false_positive_rate] = [0, 1, 2].map(|rate| {
            if positives == 0.0 && rate < 2 {
                return Rate { value: f64::NAN, interval: [f64::NAN; 2] };
            }
            let value = (shares[rate].value + corrections[rate]).clamp(0.0, 1.0);
            // A correction is known only to about its own size.
            let standard_error = shares[rate].standard_error.hypot(corrections[rate]);
            let standard_error = standard_error.hypot(transfer(value, pool));
            Rate {
                value,
                interval: Share { standard_error, ..shares[rate] }.interval(value, groups),
            }
        });
        let mut threshold =
            Threshold::new(pool.truth.labels()?.classes()[class].clone(), cut.level);
        threshold.target = Some(target);
        let is_kept = is_reached || limits_alarms;
        let point = OperatingPoint {
            threshold,
            is_reached,
            is_kept,
            precision,
            recall,
            false_positive_rate,
        };
        Ok(Self { point, rankings, levels, halved })
    }

    /// The error with the threshold.
    fn estimate(&self, choice: &ResampledChoice, metric: &Metric, pool: &Pool) -> Result<Estimate> {
        /// Each takes several passes over the rows.
        const RESAMPLES: usize = 50;
        let apply = |joined: &Predictions, level: f64| {
            Threshold { level, ..self.point.threshold.clone() }.apply(joined.clone())
        };
        let decided = |winner: usize, level: f64| {
            apply(&self.rankings[winner].as_ref().expect("every winner is ranked").joined, level)
        };
        let units = Vec::from_iter(
            pool.rows.iter().map(|&row| choice.bootstrap.unit_of(pool.data.group(row))),
        );
        let mut gaps = Vec::new();
        let choices = choice.winners.iter().zip(&self.levels);
        for (times, (&winner, &level)) in choice.bootstrap.resamples().zip(choices).take(RESAMPLES)
        {
            let predicted = decided(winner, level)?;
            let error = |weight: fn(f64) -> f64| {
                let weights = Vec::from_iter(units.iter().map(|&unit| weight(times[unit])));
                metric.error(&pool.truth, &predicted, Some(&weights))
            };
            gaps.push(error(|times| f64::from(times == 0.0))? - error(|times| times)?);
        }
        gaps.retain(|gap| gap.is_finite());
        let optimism = (OPTIMISM * gaps.iter().sum::<f64>() / gaps.len() as f64).max(0.0);
        let mut score = pool.score(metric, &decided(0, self.point.threshold.level)?)?;
        if metric.is_a_share(&pool.truth) {
            score.standard_error = score.standard_error.hypot(transfer(score.error, pool));
        }
        let halved = self.halved.as_ref().map(|(share, joined, level)| {
            Ok::<_, Error>((*share, pool.score(metric, &apply(joined, *level)?)?.error))
        });
        Ok(Estimate::new(&score, optimism, halved.transpose()?, metric, pool))
    }
}

/// The standard error that [`TRANSFER`] adds to a share. A one-class model learns no rare class.
fn transfer(share: f64, pool: &Pool) -> f64 {
    let rarest = pool.data.class_sizes().into_iter().filter(|&size| size > 0).min();
    let rarest = rarest.filter(|_| !pool.data.learns_inliers());
    rarest.map_or(0.0, |rows| TRANSFER * (share * (1.0 - share) / rows as f64).sqrt())
}

/// The level that each resample's winner gets there; and for each rate, its value on the rows that
/// were left out less that on the resamples.
fn resample(
    choice: &ResampledChoice,
    target: Target,
    rankings: &[Option<Ranking>],
) -> (Vec<f64>, [f64; 3]) {
    let (mut in_bag, mut out_of_bag, mut levels) =
        (Counts::default(), Counts::default(), Vec::new());
    for (times, &winner) in choice.bootstrap.resamples().zip(&choice.winners) {
        let ranking = rankings[winner].as_ref().expect("every winner is ranked");
        let cuts = ranking.cuts(|unit| times[unit]);
        let level = if cuts.is_empty() {
            f64::INFINITY
        } else {
            target.best(target.share(), &cuts).0.level
        };
        for each in &ranking.rows {
            let (times, is_called) = (times[each.unit], each.score >= level);
            in_bag.add(each.weights, times, is_called);
            out_of_bag.add(each.weights, f64::from(times == 0.0), is_called);
        }
        levels.push(level);
    }
    let gaps = [0, 1, 2].map(|rate| out_of_bag.rates()[rate] - in_bag.rates()[rate]);
    (levels, gaps.map(|gap| if gap.is_nan() { 0.0 } else { gap }))
}
