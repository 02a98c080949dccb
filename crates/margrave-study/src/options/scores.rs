//! The options that say how predictions are scored.

use margrave::{Label, Metric};

use margrave::internal::{Named, abridged, rounded};
use margrave_table::internal::find_class;
use margrave_table::{Error, Result};

/// How predictions are scored.
#[derive(Clone, Debug, Default)]
pub struct ScoreOptions {
    /// The error to minimise; by default the error rate, or in regression RMSE.
    pub metric: Option<MetricName>,
    /// The positive class of F1 and ROC AUC, as it is spelled.
    pub positive: Option<String>,
    /// What weights the held-out rows.
    pub weights: ScoreWeights,
    /// Whether to cross-validate the whole search too.
    pub nested: bool,
    /// The column of the test data that holds the true classes; by default the label.
    pub truth: Option<String>,
}

/// A [`Metric`], before its positive class is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "they are the variants of Metric")]
pub enum MetricName {
    #[default]
    ErrorRate,
    BalancedError,
    F1,
    RocAuc,
    RootMeanSquaredError,
    MeanAbsoluteError,
    R2,
    MeanSquaredError,
    MaximumError,
}

impl Named for MetricName {
    const NAMES: &[(&str, Self)] = &[
        ("error-rate", Self::ErrorRate),
        ("balanced-error", Self::BalancedError),
        ("f1", Self::F1),
        ("roc-auc", Self::RocAuc),
        ("rmse", Self::RootMeanSquaredError),
        ("mae", Self::MeanAbsoluteError),
        ("r2", Self::R2),
        ("mse", Self::MeanSquaredError),
        ("max-error", Self::MaximumError),
    ];
}

/// What weights the held-out rows in the score that selects.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ScoreWeights {
    /// The rank of their quality, and their row weights.
    #[default]
    Quality,
    /// Nothing.
    None,
}

impl Named for ScoreWeights {
    const NAMES: &[(&str, Self)] = &[("quality", Self::Quality), ("none", Self::None)];
}

impl MetricName {
    /// What the error is called in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::ErrorRate => "error rate",
            Self::BalancedError => "balanced error",
            Self::F1 => "1 − F1",
            Self::RocAuc => "1 − ROC AUC",
            Self::RootMeanSquaredError => "RMSE",
            Self::MeanAbsoluteError => "mean absolute error",
            Self::R2 => "1 − R²",
            Self::MeanSquaredError => "mean squared error",
            Self::MaximumError => "maximum error",
        }
    }

    /// An error as text: a percentage if it is a share of the rows.
    pub fn show(self, error: f64) -> String {
        match self {
            Self::ErrorRate | Self::BalancedError => format!("{:.2}%", 100.0 * error),
            Self::F1 | Self::RocAuc | Self::R2 => format!("{error:.4}"),
            _ => rounded(error, 4),
        }
    }

    /// A difference of errors as text.
    pub fn show_difference(self, difference: f64) -> String {
        self.show(difference).replace('%', " points")
    }
}

impl ScoreOptions {
    /// Whether the metric has a positive class.
    pub fn takes_positive(&self) -> bool {
        matches!(self.metric, Some(MetricName::F1 | MetricName::RocAuc))
    }

    /// The metric's name, or an error if it does not suit what is learned.
    pub(crate) fn name(&self, is_regression: bool) -> Result<MetricName> {
        use MetricName::{BalancedError, ErrorRate, F1, R2, RocAuc, RootMeanSquaredError};
        match (self.metric, is_regression) {
            (None, _) => Ok(if is_regression { RootMeanSquaredError } else { ErrorRate }),
            (Some(name @ (ErrorRate | BalancedError | F1 | RocAuc)), true)
            | (Some(name @ R2), false) => Err(Error::Usage(format!(
                "`metric` {} does not apply to this learner; try {}",
                name.name(),
                if is_regression { "rmse, mae or r2" } else { "error-rate or balanced-error" }
            ))),
            (Some(name), _) => Ok(name),
        }
    }

    /// The metric, for data with these classes.
    pub fn metric(&self, classes: &[Label]) -> Result<Metric> {
        let named = |name: &String| {
            find_class(classes, name).ok_or_else(|| {
                let classes = abridged(classes, 12);
                Error::Usage(format!("`positive` is {name}, but the classes are {classes}"))
            })
        };
        // Spelled out, because a test set may bring further classes.
        let second = (classes.len() == 2).then_some(1);
        let positive = self.positive.as_ref().map(named).transpose()?.or(second);
        let positive = positive.map(|class| classes[class].clone());
        Ok(match self.metric.unwrap_or_default() {
            MetricName::RootMeanSquaredError => Metric::RootMeanSquaredError,
            MetricName::MeanAbsoluteError => Metric::MeanAbsoluteError,
            MetricName::R2 => Metric::R2,
            MetricName::ErrorRate => Metric::ErrorRate,
            MetricName::BalancedError => Metric::BalancedError,
            MetricName::F1 => Metric::F1(positive),
            MetricName::RocAuc => Metric::RocAuc(positive),
            MetricName::MeanSquaredError => Metric::MeanSquaredError,
            MetricName::MaximumError => Metric::MaximumError,
        })
    }
}
