//! A rule that calls one class wherever its score is high enough, and the choice of that level.

use super::{Predictions, Split};
use crate::data::{Dataset, Label, Labels, largest};
use crate::error::{Error, Result, require};

/// A precision among fewer rows than this is luck.
const FEWEST_CALLED: usize = 10;

/// What a [`Threshold`] is to achieve, as a share from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// At least this precision, with the most recall.
    Precision(f64),
    /// At least this recall, with the highest threshold.
    Recall(f64),
    /// At most this share of the other rows called positive, with the most recall.
    FalsePositiveRate(f64),
}

/// A row is of the class `positive` if its score for that class is at least `level`, and else of the
/// best other class. With more than two classes, probabilities serve as the scores if there are any.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Threshold {
    /// The class.
    pub positive: Label,
    /// The least score that it needs.
    pub level: f64,
    /// What it was chosen to achieve, if that is known.
    pub target: Option<Target>,
    /// Whether the folds on which it was chosen kept groups of rows together.
    pub by_groups: bool,
}

/// A share of some rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rate {
    /// The share; NaN if there are no rows.
    pub value: f64,
    /// Wilson's 95% interval.
    pub interval: [f64; 2],
}

/// What a threshold does on held-out rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OperatingPoint {
    /// The threshold.
    pub threshold: Threshold,
    /// Whether it meets the target. If not, it is the one that comes closest.
    pub is_reached: bool,
    /// Of the rows that are called positive, those that are.
    pub precision: Rate,
    /// Of the positive rows, those that are called so.
    pub recall: Rate,
    /// Of the other rows, those that are called positive.
    pub false_positive_rate: Rate,
}

impl Predictions {
    /// What a threshold compares.
    #[doc(hidden)]
    pub fn merit(&self, row: usize, class: usize) -> Option<f64> {
        let classes = self.targets.labels().ok()?.classes().len();
        let own = self
            .probabilities
            .as_ref()
            .filter(|_| classes > 2)
            .map(|all| all[row * classes + class]);
        own.or_else(|| self.score_of(row, class))
    }
}

impl Threshold {
    /// The rule for this class and level.
    pub fn new(positive: impl Into<Label>, level: f64) -> Self {
        Self { positive: positive.into(), level, target: None, by_groups: false }
    }

    /// The predictions, with the classes that this rule gives. They must have scores.
    pub fn apply(&self, predicted: Predictions) -> Result<Predictions> {
        let labels = predicted.targets.labels()?;
        let (classes, positive) = (labels.classes(), position(&self.positive, labels)?);
        let decide = |(row, &called): (usize, &usize)| {
            let merit = |class: usize| predicted.merit(row, class).ok_or_else(no_scores);
            let of_other =
                |class: usize| if class == positive { Ok(f64::NEG_INFINITY) } else { merit(class) };
            Ok(match merit(positive)? >= self.level {
                true => positive,
                false if called != positive => called,
                false => largest(&(0..classes.len()).map(of_other).collect::<Result<Vec<f64>>>()?),
            })
        };
        let indices = labels.indices().iter().enumerate().map(decide).collect::<Result<_>>()?;
        Ok(Predictions {
            targets: Labels::from_indices(classes.to_vec(), indices)?.into(),
            ..predicted
        })
    }
}

/// The rows above some level: the weight of the negative and the positive ones, and their number.
#[derive(Clone, Copy)]
struct Cut {
    level: f64,
    called: [f64; 2],
    rows: usize,
}

impl Target {
    /// Fails if it is no share.
    #[doc(hidden)]
    pub fn check(self) -> Result<()> {
        let (Self::Precision(share) | Self::Recall(share) | Self::FalsePositiveRate(share)) = self;
        require(
            (0.0..=1.0).contains(&share),
            "the target",
            share,
            "a share from 0 to 1, such as 0.95",
        )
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
        self.check()?;
        let (labels, weights) = (data.targets().labels()?, data.row_weights());
        let (class, mut rows, mut counted) =
            (position(positive, labels)?, Vec::new(), vec![0.0; data.rows()]);
        for (split, predicted) in splits.iter().zip(predictions) {
            for (at, &row) in split.test.iter().enumerate().filter(|each| weights[*each.1] > 0.0) {
                let share = labels
                    .probabilities()
                    .map_or(f64::from(labels.indices()[row] == class), |all| {
                        all[row * labels.classes().len() + class]
                    });
                rows.push((
                    predicted.merit(at, class).ok_or_else(no_scores)?,
                    [1.0 - share, share].map(|own| own * weights[row]),
                ));
                counted[row] += weights[row];
            }
        }
        let cuts = cuts(rows);
        let Some(all) = cuts.last().filter(|last| last.called.iter().all(|&weight| weight > 0.0))
        else {
            return Err(Error::Data(format!(
                "a target needs held-out rows of the class {positive}, and of another"
            )));
        };
        let (cut, is_reached) = self.best(&cuts, all);
        // So many independent rows would tell as much as a unit of weight does.
        let worth =
            counted.iter().sum::<f64>() / counted.iter().map(|weight| weight * weight).sum::<f64>();
        let rate = |part: f64, whole: f64| Rate::new(part / whole, worth * whole);
        Ok(OperatingPoint {
            threshold: Threshold {
                target: Some(self),
                ..Threshold::new(labels.classes()[class].clone(), cut.level)
            },
            is_reached,
            precision: rate(cut.called[1], cut.called[0] + cut.called[1]),
            recall: rate(cut.called[1], all.called[1]),
            false_positive_rate: rate(cut.called[0], all.called[0]),
        })
    }

    /// The cut that meets the target, or else the closest; `all` is the last.
    fn best<'c>(self, cuts: &'c [Cut], all: &'c Cut) -> (&'c Cut, bool) {
        let precision = |cut: &Cut| cut.called[1] / (cut.called[0] + cut.called[1]);
        let telling = || cuts.iter().filter(|cut| cut.rows >= FEWEST_CALLED.min(all.rows / 4));
        let (met, closest) = match self {
            Self::Precision(least) => (
                telling().rfind(|cut| precision(cut) >= least),
                telling().max_by(|a, b| precision(a).total_cmp(&precision(b))),
            ),
            Self::Recall(least) => {
                (cuts.iter().find(|cut| cut.called[1] >= least * all.called[1]), None)
            }
            Self::FalsePositiveRate(most) => {
                let useful = || cuts.iter().filter(|cut| cut.called[1] > 0.0);
                (useful().rfind(|cut| cut.called[0] <= most * all.called[0]), useful().next())
            }
        };
        (met.or(closest).unwrap_or(all), met.is_some())
    }
}

/// One below each distinct score, halfway to the next, from the top down.
fn cuts(mut rows: Vec<(f64, [f64; 2])>) -> Vec<Cut> {
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut cuts, mut cut) = (Vec::new(), Cut { level: 0.0, called: [0.0; 2], rows: 0 });
    for ties in rows.chunk_by(|a, b| a.0 == b.0) {
        ties.iter()
            .for_each(|row| cut.called = [cut.called[0] + row.1[0], cut.called[1] + row.1[1]]);
        cut.rows += ties.len();
        cut.level = rows
            .get(cut.rows)
            .filter(|next| next.0 > -1e300)
            .map_or(ties[0].0, |next| next.0.midpoint(ties[0].0));
        cuts.push(cut);
    }
    cuts
}

impl Rate {
    /// A share of so many rows.
    #[doc(hidden)]
    pub fn new(value: f64, rows: f64) -> Self {
        let pull = 1.96f64.powi(2) / rows;
        let (centre, reach) =
            (value + pull / 2.0, (pull * value * (1.0 - value) + pull * pull / 4.0).sqrt());
        Self {
            value,
            interval: [centre - reach, centre + reach]
                .map(|end| (end / (1.0 + pull)).clamp(0.0, 1.0)),
        }
    }
}

fn position(positive: &Label, labels: &Labels) -> Result<usize> {
    positive.position_in(labels.classes()).ok_or_else(|| {
        Error::Incompatible(format!("the positive class {positive} is not among the classes"))
    })
}

fn no_scores() -> Error {
    Error::Incompatible("a threshold needs scores, and this learner gives none".into())
}
