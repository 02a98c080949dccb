//! The options that say how predictions are scored.

use margrave::{Dataset, Label, Metric, Target};

use margrave::internal::{Named, abridged, rounded};
use margrave_table::internal::find_class;
use margrave_table::{Error, Result};

/// How predictions are scored.
#[derive(Clone, Debug, Default)]
pub struct ScoreOptions {
    /// The error to minimise; by default the error rate, or in regression RMSE.
    pub metric: Option<MetricName>,
    /// The positive class, as it is spelled.
    pub positive: Option<String>,
    /// What weights the held-out rows.
    pub weights: ScoreWeights,
    /// What a threshold on its score is to achieve.
    pub target: Option<Target>,
    /// Whether to rank the columns by what they contribute.
    pub importance: bool,
    /// Whether the out-of-fold predictions will be shown, and so should have any probabilities of the model.
    pub shows_predictions: bool,
    /// Whether to cross-validate the whole search too.
    pub nested: bool,
    /// How often to repeat it on shuffled labels, for a p-value.
    pub permutations: usize,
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
    PartialRocAuc,
    AveragePrecision,
    LogLoss,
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
        ("partial-roc-auc", Self::PartialRocAuc),
        ("average-precision", Self::AveragePrecision),
        ("log-loss", Self::LogLoss),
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
            Self::PartialRocAuc => "1 − partial ROC AUC",
            Self::AveragePrecision => "1 − average precision",
            Self::LogLoss => "log loss",
            Self::RootMeanSquaredError => "RMSE",
            Self::MeanAbsoluteError => "mean absolute error",
            Self::R2 => "1 − R²",
            Self::MeanSquaredError => "mean squared error",
            Self::MaximumError => "maximum error",
        }
    }

    /// Whether the error is 1 less the figure that people speak of.
    pub fn is_a_complement(self) -> bool {
        matches!(
            self,
            Self::F1 | Self::RocAuc | Self::PartialRocAuc | Self::AveragePrecision | Self::R2
        )
    }

    /// That figure, of an error.
    pub fn as_spoken(self, error: f64) -> f64 {
        if self.is_a_complement() { 1.0 - error } else { error }
    }

    /// An error as text: a percentage if it is a share of the rows.
    pub fn show(self, error: f64) -> String {
        match self {
            Self::ErrorRate | Self::BalancedError => format!("{:.2}%", 100.0 * error),
            _ if self == Self::LogLoss || self.is_a_complement() => format!("{error:.4}"),
            _ => rounded(error, 4),
        }
    }

    /// A difference of errors as text.
    pub fn show_difference(self, difference: f64) -> String {
        self.show(difference).replace('%', " points")
    }
}

impl ScoreOptions {
    /// Whether a positive class plays a part.
    pub fn takes_positive(&self) -> bool {
        let is_ranked = matches!(
            self.metric,
            Some(MetricName::F1 | MetricName::RocAuc | MetricName::AveragePrecision)
        );
        is_ranked || self.target.is_some() || self.shows_predictions
    }

    /// Whether they make sense only if the labels are classes.
    pub(crate) fn needs_classes(&self) -> bool {
        self.positive.is_some() || self.target.is_some() || self.name(true).is_err()
    }

    /// The metric's name, or an error if it does not suit what is learned.
    pub(crate) fn name(&self, is_regression: bool) -> Result<MetricName> {
        use MetricName::{
            AveragePrecision, BalancedError, ErrorRate, F1, LogLoss, R2, RocAuc,
            RootMeanSquaredError,
        };
        match (self.metric, is_regression) {
            (None, _) => Ok(if is_regression { RootMeanSquaredError } else { ErrorRate }),
            (
                Some(name @ (ErrorRate | BalancedError | F1 | RocAuc | AveragePrecision | LogLoss)),
                true,
            )
            | (Some(name @ R2), false) => Err(Error::Usage(format!(
                "`metric` {} does not apply to this learner; try {}",
                name.name(),
                if is_regression { "rmse, mae or r2" } else { "error-rate or balanced-error" }
            ))),
            (Some(name), _) => Ok(name),
        }
    }

    /// The position of the positive class: the one that is named, or else the second of two.
    pub(crate) fn positive(&self, classes: &[Label]) -> Result<Option<usize>> {
        let named = |name: &String| {
            find_class(classes, name).ok_or_else(|| {
                let classes = abridged(classes, 12);
                Error::Usage(format!("`positive` is {name}, but the classes are {classes}"))
            })
        };
        Ok(self.positive.as_ref().map(named).transpose()?.or((classes.len() == 2).then_some(1)))
    }

    /// The name of the metric that a search chooses by: the given one, or else the target's.
    pub(crate) fn selection(&self) -> Option<MetricName> {
        self.metric.or(self.target.map(|target| match target {
            Target::Precision(_) => MetricName::AveragePrecision,
            _ => MetricName::PartialRocAuc,
        }))
    }

    /// The metric, for these rows if they are known.
    pub fn metric(&self, data: Option<&Dataset>) -> Result<Metric> {
        let labels = data.and_then(|data| data.targets().labels().ok());
        let classes = labels.map_or(&[][..], |labels| labels.classes());
        // Spelled out, because a test set may bring further classes.
        let positive = self.positive(classes)?.map(|class| classes[class].clone());
        Ok(match self.metric.unwrap_or_default() {
            MetricName::PartialRocAuc => match (self.target, positive.zip(data)) {
                (
                    Some(target @ (Target::Recall(_) | Target::FalsePositiveRate(_))),
                    Some((positive, data)),
                ) => target.metric(&positive, data)?,
                _ => {
                    return Err(Error::Usage(
                        "`metric=partial-roc-auc` needs a `target` of recall or false-positive-rate, which says what part of the curve counts".into(),
                    ));
                }
            },
            MetricName::RootMeanSquaredError => Metric::RootMeanSquaredError,
            MetricName::MeanAbsoluteError => Metric::MeanAbsoluteError,
            MetricName::R2 => Metric::R2,
            MetricName::ErrorRate => Metric::ErrorRate,
            MetricName::BalancedError => Metric::BalancedError,
            MetricName::F1 => Metric::F1(positive),
            MetricName::RocAuc => Metric::RocAuc(positive),
            MetricName::AveragePrecision => Metric::AveragePrecision(positive),
            MetricName::LogLoss => Metric::LogLoss,
            MetricName::MeanSquaredError => Metric::MeanSquaredError,
            MetricName::MaximumError => Metric::MaximumError,
        })
    }
}

/// From text such as `precision=0.95`.
pub fn parse_target(text: &str) -> Result<Target, &'static str> {
    let (name, share) = text.split_once('=').unwrap_or_default();
    let share = share.trim().parse().ok().filter(|share| (0.0..=1.0).contains(share));
    match (&*name.trim().replace('_', "-"), share) {
        ("precision", Some(share)) => Ok(Target::Precision(share)),
        ("recall", Some(share)) => Ok(Target::Recall(share)),
        ("false-positive-rate", Some(share)) => Ok(Target::FalsePositiveRate(share)),
        _ => Err(
            "it must be precision, recall or false-positive-rate, with a share from 0 to 1, such as precision=0.95",
        ),
    }
}
