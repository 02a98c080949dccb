//! How sure one prediction is, by cross-conformal prediction (Vovk, 2015).
//!
//! A held-out row's nonconformity is its absolute error, or −ln of its class's probability. A new row's
//! interval or set is everything whose nonconformity is below the wanted quantile of those. Unfamiliar
//! rows are harder, so each range of novelty has a quantile of its own.

use super::calibration::calibrated;
use super::{Learner, Novelty, Predictions, Search, Split};
use crate::data::{Dataset, Label, Scaler, centre_and_spread, largest, softmax};
use crate::error::{Error, Result, require};
use crate::run::RunOptions;

/// More held-out rows would hardly sharpen a quantile.
const MOST_ROWS: usize = 5000;
/// The novelties at which a range may start, and the rows that it needs.
const RANGE_STARTS: [f64; 3] = [0.5, 0.75, 0.9];
const FEWEST_IN_RANGE: usize = 50;

/// What a model keeps of its held-out predictions.
#[derive(Clone, Debug, PartialEq)]
pub struct Confidence {
    /// Absent under a precomputed kernel, whose rows have no distances.
    pub novelty: Option<Novelty>,
    /// For each range, the novelty that it starts at, and the ascending nonconformities in it.
    pub ranges: Vec<(f64, Vec<f64>)>,
    /// A class's probability is proportional to exp(`slope` × its score + its offset).
    pub slope: f64,
    /// One for each of the model's classes.
    pub offsets: Vec<f64>,
    /// Whether those scores are the logarithms of the model's own probabilities.
    pub of_probabilities: bool,
}

/// What a model is, as far as its confidence depends on it.
pub struct Trained<'a> {
    /// Its classes; none in regression.
    pub classes: &'a [Label],
    /// Its encoding and scaling; `None` under a precomputed kernel.
    pub scaler: Option<&'a Scaler>,
    /// The rows that it was trained on, ascending.
    pub rows: &'a [usize],
}

impl Confidence {
    /// From the held-out predictions of a search's choice. `data` and `splits` are the search's own.
    /// `None` if none of the model's rows was held out.
    pub fn learn<L: Learner>(
        search: &Search<L>,
        (data, splits): (&Dataset, &[Split]),
        model: Trained,
        options: &RunOptions,
    ) -> Result<Option<Self>> {
        let (places, predictions) = (places(splits, model.rows), &search.validation().predictions);
        let of_split = |(split, own): (&Split, &Vec<usize>)| {
            Vec::from_iter(own.iter().map(|&at| split.test[at]))
        };
        let held_out = Vec::from_iter(splits.iter().zip(&places).map(of_split));
        let rows = held_out.concat();
        if rows.is_empty() {
            return Ok(None);
        }
        let learn =
            |scaler| Novelty::learn((data, model.rows), (splits, &held_out), scaler, options);
        let (novelty, distances) = model.scaler.map(learn).transpose()?.unzip();
        let of_probabilities = model.classes.len() > 2 && predictions[0].probabilities.is_some();
        let mut own =
            Self { novelty, ranges: Vec::new(), slope: 1.0, offsets: Vec::new(), of_probabilities };

        let entries = predictions.iter().zip(&places);
        let entries = entries.flat_map(|(said, own)| own.iter().map(move |&at| (said, at)));
        let nonconformities = match data.targets().labels() {
            Ok(labels) => {
                let in_data =
                    model.classes.iter().filter_map(|own| own.position_in(labels.classes()));
                let in_data = Vec::from_iter(in_data);
                let scores = entries.flat_map(|(said, at)| {
                    own.scores((said, at), in_data.iter().copied(), L::evidence)
                });
                let scores = scores.collect();
                let class =
                    |&row: &usize| in_data.iter().position(|&at| at == labels.indices()[row]);
                own.calibrate(scores, &Vec::from_iter(rows.iter().map(class)))
            }
            Err(_) => {
                let truth = data.targets().numbers()?;
                let error = |((said, at), &row): ((&Predictions, usize), &usize)| {
                    Ok((said.targets.numbers()?[at] - truth[row]).abs())
                };
                entries.zip(&rows).map(error).collect::<Result<_>>()?
            }
        };
        let novelties = match own.novelty.as_ref().zip(distances) {
            Some((novelty, all)) => all.into_iter().map(|each| novelty.rank(each)).collect(),
            None => vec![0.0; rows.len()],
        };
        own.ranges = ranges(novelties.into_iter().zip(nonconformities).collect());
        Ok(Some(own))
    }

    /// Whether it can be of a model with so many classes.
    pub fn is_sound(&self, classes: usize) -> bool {
        let is_sorted = |values: &[f64]| !values.is_empty() && values.is_sorted();
        self.offsets.len() == classes
            && is_sorted(&Vec::from_iter(self.ranges.iter().map(|range| range.0)))
            && self.ranges.iter().all(|range| is_sorted(&range.1))
            && self.novelty.iter().all(|own| is_sorted(&own.distances) && own.sample.rows() > 0)
    }

    /// For each prediction of a number, its interval.
    pub fn intervals(
        &self,
        (predicted, novelties): (&[f64], &[f64]),
        coverage: f64,
    ) -> Result<Vec<[f64; 2]>> {
        let limits = predicted.iter().zip(self.limits(novelties, coverage)?);
        Ok(limits.map(|(value, limit)| [value - limit, value + limit]).collect())
    }

    /// For each row and class, whether the class is in the row's set. `evidence` is the learner's.
    pub fn sets(
        &self,
        (predicted, novelties): (&Predictions, &[f64]),
        evidence: fn(f64, usize) -> f64,
        coverage: f64,
    ) -> Result<Vec<bool>> {
        let set = |(row, limit): (usize, f64)| {
            let scores = self.scores((predicted, row), 0..self.offsets.len(), evidence);
            self.of_each_class(scores).into_iter().map(move |own| own <= limit)
        };
        Ok(self.limits(novelties, coverage)?.into_iter().enumerate().flat_map(set).collect())
    }

    /// For each row, the largest nonconformity that its range allows.
    fn limits(&self, novelties: &[f64], coverage: f64) -> Result<Vec<f64>> {
        let range = "a share between 0 and 1, such as 0.9";
        require(0.0 < coverage && coverage < 1.0, "coverage", coverage, range)?;
        // The new row is one more among those that were held out.
        let quantile = |sorted: &[f64]| {
            let rank = (coverage * (sorted.len() + 1) as f64 - 1e-9).ceil() as usize;
            sorted.get(rank.max(1) - 1).copied()
        };
        let mut all = Vec::from_iter(self.ranges.iter().flat_map(|range| &range.1).copied());
        all.sort_by(f64::total_cmp);
        let overall = quantile(&all).ok_or_else(|| {
            let most = (1e4 * all.len() as f64 / (all.len() + 1) as f64).floor() / 1e4;
            Error::Incompatible(format!(
                "the model's {} held-out rows bear a `coverage` of at most {most}; ask for less, or tune on more rows",
                all.len()
            ))
        })?;
        let of_range =
            |(_, own): &(f64, Vec<f64>)| quantile(own).unwrap_or(overall.max(own[own.len() - 1]));
        let limits = Vec::from_iter(self.ranges.iter().map(of_range));
        let place =
            |novelty: f64| self.ranges.partition_point(|range| range.0 <= novelty).max(1) - 1;
        Ok(novelties.iter().map(|&novelty| limits[place(novelty)]).collect())
    }

    /// A row's scores of these classes, about linear in their log odds.
    fn scores(
        &self,
        (said, row): (&Predictions, usize),
        classes: impl Iterator<Item = usize>,
        evidence: fn(f64, usize) -> f64,
    ) -> Vec<f64> {
        let Ok(called) = said.targets.labels() else { return Vec::new() };
        let width = called.classes().len();
        let score =
            |class: usize| match said.probabilities.as_ref().filter(|_| self.of_probabilities) {
                Some(all) => all[row * width + class].max(1e-9).ln(),
                None => said
                    .score_of(row, class)
                    .map_or(f64::from(called.indices()[row] == class), |own| evidence(own, width)),
            };
        classes.map(score).collect()
    }

    /// Fits the slope and the offsets, and gives each row's nonconformity.
    fn calibrate(&mut self, mut scores: Vec<f64>, classes: &[Option<usize>]) -> Vec<f64> {
        let width = scores.len() / classes.len();
        // A class that a fold did not train on has a score beyond all others.
        let real = || scores.iter().copied().filter(|score| score.abs() < 1e300);
        let (centre, spread) = centre_and_spread(real().map(|score| (score, 1.0)));
        let (least, most) = (real().fold(centre, f64::min), real().fold(centre, f64::max));
        let spread = if spread.is_normal() { spread } else { 1.0 };
        scores.iter_mut().for_each(|score| *score = score.clamp(least, most));
        let scaled = Vec::from_iter(scores.iter().map(|score| score / spread));
        let known = scaled.chunks(width).zip(classes).filter_map(|(own, &at)| Some((own, at?)));
        (self.slope, self.offsets) = calibrated(known, width);
        self.slope /= spread;
        let of_row = |(own, class): (&[f64], &Option<usize>)| {
            class.map_or(f64::MAX, |class| self.of_each_class(own.to_vec())[class])
        };
        scores.chunks(width).zip(classes).map(of_row).collect()
    }

    /// The log odds against each class. They have the order of −ln p, and keep their digits near p = 1.
    fn of_each_class(&self, mut logs: Vec<f64>) -> Vec<f64> {
        logs.iter_mut()
            .zip(&self.offsets)
            .for_each(|(log, offset)| *log = self.slope * *log + offset);
        let (best, mut shares) = (largest(&logs), logs.clone());
        let total = softmax(&mut shares);
        let mut odds = Vec::from_iter(
            logs.iter().zip(&shares).map(|(log, share)| total + (-share).ln_1p() - log),
        );
        let own = logs.remove(best);
        odds[best] = softmax(&mut logs) - own;
        odds
    }
}

/// For each split, the positions of those of its held-out rows that count: each of the model's `rows` once.
fn places(splits: &[Split], rows: &[usize]) -> Vec<Vec<usize>> {
    let mut is_due = vec![true; rows.len()];
    let mut is_new =
        |row: usize| rows.binary_search(&row).is_ok_and(|at| std::mem::take(&mut is_due[at]));
    let places =
        Vec::from_iter(splits.iter().map(|split| {
            Vec::from_iter((0..split.test.len()).filter(|&at| is_new(split.test[at])))
        }));
    let step = places.iter().map(Vec::len).sum::<usize>().div_ceil(MOST_ROWS).max(1);
    places.into_iter().map(|own| own.into_iter().step_by(step).collect()).collect()
}

/// From each row's (novelty, nonconformity). A range with too few rows joins the one below it.
fn ranges(mut rows: Vec<(f64, f64)>) -> Vec<(f64, Vec<f64>)> {
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranges = Vec::new();
    for start in RANGE_STARTS.into_iter().rev().chain([0.0]) {
        let below = rows.partition_point(|row| row.0 < start);
        if start == 0.0 || below.min(rows.len() - below) >= FEWEST_IN_RANGE {
            let mut own = Vec::from_iter(rows.drain(below..).map(|row| row.1));
            own.sort_by(f64::total_cmp);
            ranges.insert(0, (start, own));
        }
    }
    ranges
}
