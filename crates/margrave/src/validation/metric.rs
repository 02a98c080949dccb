//! The usual error models, each with the influence of every row.

use super::error_model::jackknife;
use super::ranking::{Measure, RocEnd, average_precision, roc_auc};
use super::{ErrorModel, Predictions, aligned};
use crate::data::centre_and_spread;
use crate::data::{Label, Labels, Targets};
use crate::error::{Error, Result, list};

/// The usual error models. Less is better in all of them, and a row of weight n counts n times.
/// A row with a soft label counts as each of its classes, by their probabilities.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// The mean over rows of the squared distance between output and target, summed over outputs.
    /// Classes that are all numbers count by their values; others are 1 apart.
    #[default]
    MeanSquaredError,
    /// The root of that.
    RootMeanSquaredError,
    /// The mean distance.
    MeanAbsoluteError,
    /// 1 − R²: the mean squared error over the variance of the targets, which are one number for
    /// each row. Not defined if they are constant.
    R2,
    /// The largest squared distance of any row.
    MaximumError,
    /// The share of rows that are wrong.
    ErrorRate,
    /// The mean error rate of the classes that have rows: 1 − their mean recall.
    BalancedError,
    /// 1 − F1 of this class. Without one: of the second of two classes, or else the mean over the
    /// classes that have rows. Not defined if the class has no rows.
    F1(Option<Label>),
    /// 1 − the area under the ROC curve of a class against the rest, chosen as for
    /// [`F1`](Self::F1). Not defined unless both sides have rows.
    RocAuc(Option<Label>),
    /// 1 − the average precision of a class, chosen in the same way. Not defined if it has no rows.
    AveragePrecision(Option<Label>),
    /// 1 − the mean height of one end of this class's ROC curve. Not defined unless both sides have rows.
    PartialRocAuc(Label, RocEnd),
    /// The mean of −ln(the probability of the true class). It needs probabilities.
    LogLoss,
}

impl ErrorModel for Metric {
    fn is_error_rate(&self) -> bool {
        *self == Self::ErrorRate
    }

    fn error(
        &self,
        truth: &Targets,
        predicted: &Predictions,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        Ok(self.measure(truth, predicted, weights)?.error)
    }

    fn influence(
        &self,
        truth: &Targets,
        predicted: &Predictions,
        weights: Option<&[f64]>,
    ) -> Result<Vec<f64>> {
        if *self == Self::MaximumError {
            return jackknife(self, truth, predicted, weights);
        }
        // Deviations from an estimated mean are too small by this factor.
        let rows = truth.rows() as f64;
        let correction = (rows / (rows - 1.0).max(1.0)).sqrt();
        let influence = self.measure(truth, predicted, weights)?.influence;
        Ok(influence.into_iter().map(|value| value * correction).collect())
    }
}

impl Metric {
    /// Whether it judges the order of the scores, and not the classes that they give.
    pub(super) fn is_of_ranks(&self) -> bool {
        matches!(self, Self::RocAuc(_) | Self::AveragePrecision(_) | Self::PartialRocAuc(..))
    }

    /// Whether a rare class counts for more than its rows.
    pub(super) fn weighs_classes_alike(&self) -> bool {
        self.is_of_ranks() || matches!(self, Self::BalancedError | Self::F1(_))
    }

    /// Whether it lies between 0 and 1 on these targets.
    pub(super) fn is_a_share(&self, truth: &Targets) -> bool {
        let is_of_misses = |labels: &Labels| {
            let numbers: Option<Vec<f64>> = labels.classes().iter().map(Label::as_number).collect();
            numbers.is_none_or(|all| matches!(all[..], [a, b] if (a - b).abs() == 1.0))
        };
        match self {
            Self::LogLoss | Self::R2 => false,
            Self::ErrorRate => true,
            _ => self.weighs_classes_alike() || truth.labels().is_ok_and(is_of_misses),
        }
    }

    /// The class that it names as the positive one.
    #[doc(hidden)]
    pub fn positive(&self) -> Option<&Label> {
        match self {
            Self::F1(named) | Self::RocAuc(named) | Self::AveragePrecision(named) => named.as_ref(),
            Self::PartialRocAuc(named, _) => Some(named),
            _ => None,
        }
    }

    fn measure(
        &self,
        truth: &Targets,
        predicted: &Predictions,
        weights: Option<&[f64]>,
    ) -> Result<Measure> {
        aligned::check(truth, predicted, weights)?;
        let predicted = aligned::align(truth, predicted)?;
        let (rows, outputs) = (truth.rows(), &predicted.targets);
        let weights = &weights.map_or_else(|| vec![1.0; rows], <[f64]>::to_vec);
        if let Some((labels, sources, mut shares)) =
            truth.labels().ok().filter(|_| *self != Self::ErrorRate).and_then(Labels::copies)
        {
            shares.iter_mut().zip(&sources).for_each(|(share, &row)| *share *= weights[row]);
            let of_copies = self.measure(
                &labels.into(),
                &aligned::select(&predicted, &sources),
                Some(&shares),
            )?;
            let mut influence = vec![0.0; rows];
            sources.iter().zip(of_copies.influence).for_each(|(&row, own)| influence[row] += own);
            return Ok(Measure { error: of_copies.error, influence });
        }
        Ok(match self {
            Self::MeanSquaredError => mean(&squared_distances(truth, outputs)?, weights),
            Self::RootMeanSquaredError => {
                let Measure { error, influence } =
                    mean(&squared_distances(truth, outputs)?, weights);
                let slope = if error > 0.0 { 0.5 / error.sqrt() } else { 0.0 };
                Measure {
                    error: error.sqrt(),
                    influence: influence.iter().map(|each| each * slope).collect(),
                }
            }
            Self::MeanAbsoluteError => mean(
                &Vec::from_iter(squared_distances(truth, outputs)?.into_iter().map(f64::sqrt)),
                weights,
            ),
            Self::R2 => unexplained(
                truth.numbers()?,
                mean(&squared_distances(truth, outputs)?, weights),
                weights,
            ),
            Self::MaximumError => {
                let counted = squared_distances(truth, outputs)?.into_iter().zip(weights);
                let error = counted.filter(|row| *row.1 > 0.0).map(|row| row.0);
                Measure { error: error.fold(f64::NAN, f64::max), influence: Vec::new() }
            }
            Self::ErrorRate => mean(&misses(truth, outputs)?, weights),
            Self::BalancedError => {
                let (misses, truth) = (misses(truth, outputs)?, truth.labels()?);
                let of_class = |class: usize| {
                    let own = |(&index, &weight)| if index == class { weight } else { 0.0 };
                    mean(&misses, &truth.indices().iter().zip(weights).map(own).collect::<Vec<_>>())
                };
                average((0..truth.classes().len()).map(of_class), rows)
            }
            Self::F1(positive) => {
                let (truth, outputs) = (truth.labels()?, outputs.labels()?);
                let of_class = |class| f1(truth.indices(), outputs.indices(), weights, class);
                average(positives(truth, positive.as_ref())?.map(of_class), rows)
            }
            Self::RocAuc(_) | Self::AveragePrecision(_) | Self::PartialRocAuc(..) => {
                let truth = truth.labels()?;
                if predicted.scores.is_none() {
                    return Err(Error::Incompatible(
                        "this metric needs scores, and this learner gives none".into(),
                    ));
                }
                let of_class = |class: usize| {
                    let scored = (0..rows)
                        .map(|row| (predicted.score_of(row, class).unwrap_or_default(), row));
                    let mut order: Vec<(f64, usize)> = scored.collect();
                    order.sort_by(|a, b| a.0.total_cmp(&b.0));
                    let is_positive = &|row: usize| truth.indices()[row] == class;
                    match *self {
                        Self::AveragePrecision(_) => {
                            average_precision(&order, is_positive, weights)
                        }
                        Self::PartialRocAuc(_, RocEnd::FalsePositives(most)) => {
                            roc_auc(&order, is_positive, weights, most)
                        }
                        // Seen from the other class, a miss is a false positive.
                        Self::PartialRocAuc(_, RocEnd::Misses(most)) => {
                            order.reverse();
                            roc_auc(&order, &|row| !is_positive(row), weights, most)
                        }
                        _ => roc_auc(&order, is_positive, weights, 1.0),
                    }
                };
                average(positives(truth, self.positive())?.map(of_class), rows)
            }
            Self::LogLoss => {
                let lack = || {
                    Error::Incompatible(
                        "the log loss needs probabilities, and this learner gives none".into(),
                    )
                };
                let all = predicted
                    .probabilities
                    .as_ref()
                    .ok_or_else(lack)?
                    .chunks(outputs.labels()?.classes().len());
                // As in scikit-learn, no row costs more than a probability at the limit of rounding does.
                let loss =
                    |(shares, &class): (&[f64], &usize)| -shares[class].max(f64::EPSILON).ln();
                mean(&Vec::from_iter(all.zip(truth.labels()?.indices()).map(loss)), weights)
            }
        })
    }
}

/// The classes that take a turn as the positive one.
fn positives(truth: &Labels, named: Option<&Label>) -> Result<std::ops::Range<usize>> {
    let classes = truth.classes();
    let Some(named) = named else {
        return Ok(if classes.len() == 2 { 1..2 } else { 0..classes.len() });
    };
    match named.position_in(classes) {
        Some(class) => Ok(class..class + 1),
        None => Err(Error::Incompatible(format!(
            "the positive class is {named}, but the classes are {}",
            list(classes)
        ))),
    }
}

fn misses(truth: &Targets, predicted: &Targets) -> Result<Vec<f64>> {
    if let (Targets::Values { values, outputs }, Targets::Values { values: given, .. }) =
        (truth, predicted)
    {
        let rows = values.chunks(*outputs).zip(given.chunks(*outputs));
        return Ok(rows.map(|(a, b)| f64::from(a != b)).collect());
    }
    let (truth, called) = (truth.labels()?, predicted.labels()?.indices());
    Ok(match truth.probabilities() {
        Some(all) => all
            .chunks(truth.classes().len())
            .zip(called)
            .map(|(shares, &class)| 1.0 - shares.get(class).unwrap_or(&0.0))
            .collect(),
        None => truth.indices().iter().zip(called).map(|(a, b)| f64::from(a != b)).collect(),
    })
}

fn squared_distances(truth: &Targets, predicted: &Targets) -> Result<Vec<f64>> {
    if let (Targets::Values { values, outputs }, Targets::Values { values: given, .. }) =
        (truth, predicted)
    {
        let distance =
            |(a, b): (&[f64], &[f64])| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        return Ok(values.chunks(*outputs).zip(given.chunks(*outputs)).map(distance).collect());
    }
    let outputs = predicted.labels()?;
    let numbers: Option<Vec<f64>> = outputs.classes().iter().map(Label::as_number).collect();
    let Some(numbers) = numbers else { return misses(truth, predicted) };
    let rows = truth.labels()?.indices().iter().zip(outputs.indices());
    Ok(rows.map(|(&a, &b)| (numbers[a] - numbers[b]).powi(2)).collect())
}

fn mean(losses: &[f64], weights: &[f64]) -> Measure {
    let total: f64 = weights.iter().sum();
    let rows = || losses.iter().zip(weights);
    let error = rows().map(|(loss, weight)| loss * weight).sum::<f64>() / total;
    Measure { error, influence: rows().map(|(loss, w)| w * (loss - error) / total).collect() }
}

fn unexplained(truth: &[f64], squared_error: Measure, weights: &[f64]) -> Measure {
    let (centre, _) = centre_and_spread(truth.iter().copied().zip(weights.iter().copied()));
    let variance =
        mean(&Vec::from_iter(truth.iter().map(|value| (value - centre).powi(2))), weights);
    let error = if variance.error > 0.0 { squared_error.error / variance.error } else { f64::NAN };
    let influences = squared_error.influence.iter().zip(&variance.influence);
    Measure {
        error,
        influence: influences.map(|(own, all)| (own - error * all) / variance.error).collect(),
    }
}

/// The mean of those measures that are defined.
fn average(measures: impl Iterator<Item = Measure>, rows: usize) -> Measure {
    let (mut sum, mut count) = (Measure { error: 0.0, influence: vec![0.0; rows] }, 0.0);
    for measure in measures.filter(|measure| !measure.error.is_nan()) {
        sum.error += measure.error;
        sum.influence.iter_mut().zip(measure.influence).for_each(|(sum, value)| *sum += value);
        count += 1.0;
    }
    sum.influence.iter_mut().for_each(|value| *value /= count);
    Measure { error: sum.error / count, ..sum }
}

/// 1 − F1 is the share of misses among the rows that are, or are called, positive, with those
/// that are both counted twice.
fn f1(truth: &[usize], predicted: &[usize], weights: &[f64], class: usize) -> Measure {
    if !truth.iter().zip(weights).any(|(&index, &weight)| index == class && weight > 0.0) {
        return Measure { error: f64::NAN, influence: Vec::new() };
    }
    let (misses, weights): (Vec<f64>, Vec<f64>) = (truth.iter().zip(predicted).zip(weights))
        .map(|((&is, &called), weight)| {
            let times = f64::from(is == class) + f64::from(called == class);
            (f64::from(is != called), weight * times)
        })
        .unzip();
    mean(&misses, &weights)
}
