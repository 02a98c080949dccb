//! What a user decides by: the result beside guessing, an operating point, and the columns that matter.

use margrave::internal::rounded;
use margrave::{Gain, OperatingPoint, Rate, Target, Verdict};
use margrave_model::internal::label_json;
use serde::Serialize;
use serde_json::Value;

/// Always predicting the commonest class, or the mean.
#[derive(Clone, Debug, Serialize)]
pub struct Baseline {
    /// That class or number.
    pub guess: Value,
    /// Its error on the held-out rows.
    pub error: f64,
    /// Its error on the test set.
    pub test_error: Option<f64>,
    /// Whether the model beats it by over two standard errors.
    pub is_beaten: bool,
}

impl Baseline {
    pub(crate) fn new(guess: Value, error: f64, gain: Gain) -> Self {
        Self { guess, error, test_error: None, is_beaten: gain.verdict() == Verdict::Helped }
    }
}

/// What the held-out error rises by when a column is shuffled.
#[derive(Clone, Debug, Serialize)]
pub struct Importance {
    /// The column.
    pub column: String,
    /// The rise.
    pub importance: f64,
    /// Its standard error over rows.
    pub standard_error: f64,
}

/// The threshold that a target called for. The manual describes the fields.
#[derive(Clone, Debug, Serialize)]
pub struct Operation {
    pub target: &'static str,
    pub wanted: f64,
    pub reached: bool,
    pub positive: Value,
    /// Absent if the model has none; the rates are then those of the closest point.
    pub threshold: Option<f64>,
    pub precision: f64,
    pub precision_interval: [f64; 2],
    pub recall: f64,
    pub recall_interval: [f64; 2],
    pub false_positive_rate: f64,
    pub false_positive_rate_interval: [f64; 2],
    pub sentence: String,
}

impl Operation {
    /// Whether the model has the threshold, and clearly calls positive rows more often than others.
    pub(crate) fn beats_chance(&self) -> bool {
        self.threshold.is_some() && self.recall_interval[0] > self.false_positive_rate_interval[1]
    }

    pub(crate) fn new(target: Target, point: &OperatingPoint) -> Self {
        let OperatingPoint {
            threshold,
            is_reached,
            precision,
            recall,
            false_positive_rate: alarms,
            ..
        } = point;
        let (target, wanted) = match target {
            Target::Precision(share) => ("precision", share),
            Target::Recall(share) => ("recall", share),
            Target::FalsePositiveRate(share) => ("false-positive-rate", share),
            _ => ("target", f64::NAN),
        };
        let shown = |rate: &Rate| {
            format!(
                "{:.1}% ({:.1} to {:.1})",
                100.0 * rate.value,
                100.0 * rate.interval[0],
                100.0 * rate.interval[1]
            )
        };
        let others = match recall.value.is_nan() {
            true => String::new(),
            false => {
                format!("a precision of {}, a recall of {} and ", shown(precision), shown(recall))
            }
        };
        let intervals = if others.is_empty() { "its 95% interval" } else { "95% intervals" };
        let rates = format!("{others}a false-positive rate of {}, with {intervals}", shown(alarms));
        let (aim, class) = (
            format!("{} of {}%", target.replace("-rate", " rate"), rounded(100.0 * wanted, 6)),
            &threshold.positive,
        );
        let sentence = match is_reached {
            true => format!(
                "For a {aim}, the model says {class} from a score of {} on: expect {rates}.",
                rounded(threshold.level, 4)
            ),
            false if point.is_kept => format!(
                "A {aim} is out of reach, so the model says {class} from a score of {} on: expect {rates}.",
                rounded(threshold.level, 4)
            ),
            false => format!(
                "A {aim} for {class} is out of reach, so the model has no threshold. The closest point has {rates}."
            ),
        };
        Self {
            target,
            wanted,
            reached: *is_reached,
            positive: label_json(class),
            threshold: point.is_kept.then_some(threshold.level),
            precision: precision.value,
            precision_interval: precision.interval,
            recall: recall.value,
            recall_interval: recall.interval,
            false_positive_rate: alarms.value,
            false_positive_rate_interval: alarms.interval,
            sentence,
        }
    }
}

/// Each column with its share of the kernel's distance between two rows, the largest first. In JSON
/// it is an object.
#[derive(Clone, Debug)]
pub struct ColumnWeights(pub Vec<(String, f64)>);

impl Serialize for ColumnWeights {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(column, share)| (column, share)))
    }
}
