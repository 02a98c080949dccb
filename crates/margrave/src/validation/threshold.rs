//! A rule that calls one class wherever its score is high enough.

use super::Predictions;
use crate::data::{Label, Labels, largest};
use crate::error::{Error, Result};

/// What a [`Threshold`] is to achieve, as a share from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// This precision, with the most recall.
    Precision(f64),
    /// This recall, with the highest threshold.
    Recall(f64),
    /// This share of the other rows called positive, with the most recall.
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

pub(super) fn position(positive: &Label, labels: &Labels) -> Result<usize> {
    positive.position_in(labels.classes()).ok_or_else(|| {
        Error::Incompatible(format!("the positive class {positive} is not among the classes"))
    })
}

pub(super) fn no_scores() -> Error {
    Error::Incompatible("a threshold needs scores, and this learner gives none".into())
}
