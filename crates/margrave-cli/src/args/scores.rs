//! The flags that say how predictions are scored.

use std::path::PathBuf;

use clap::Args;
use margrave::Target;
use margrave_study::internal::{MetricName, ScoreOptions, ScoreWeights, parse_target};

use super::choice;

#[derive(Args)]
#[command(next_help_heading = "Scores")]
pub struct ScoreArgs {
    /// The error to report and to minimise; f1, roc-auc, average-precision and r2 are given as 1 minus their value;
    /// log-loss implies --probability
    /// [default: error-rate, or in regression rmse]
    #[arg(long, value_parser = choice::<MetricName>())]
    metric: Option<MetricName>,
    /// The positive class, for metrics, --target and scores [default: the second of two, else each in turn]; for
    /// one-class, the label of the ordinary rows [default: 1]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    positive: Option<String>,
    /// Give the model the threshold that meets this on out-of-fold scores: precision=0.95, recall=0.9 or
    /// false-positive-rate=0.01, which is the default of a one-class tune
    #[arg(long, value_name = "AIM", value_parser = parse_target)]
    target: Option<Target>,
    /// Rank the columns by how much the held-out error rises when each is shuffled
    #[arg(long)]
    importance: bool,
    /// Add a score that weights rows by their quality and --weight, and select by it if errors fall as quality rises
    #[arg(long, value_name = "WEIGHTS", default_value = "quality")]
    #[arg(value_parser = choice::<ScoreWeights>())]
    score_weights: ScoreWeights,
    /// Repeat the whole search within each fold, for a score that selection has not biased
    #[arg(long)]
    nested: bool,
    /// Repeat the whole search N times on shuffled labels, for the p-value of its score
    #[arg(long, value_name = "N", allow_hyphen_values = true, value_parser = clap::value_parser!(u32).range(1..))]
    permutations: Option<u32>,
    /// Write the evidence as one page of HTML
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write the out-of-fold predictions as CSV
    #[arg(long, value_name = "FILE")]
    pub predictions: Option<PathBuf>,
    /// Write the rows as CSV, with the label that is most likely wrong first
    #[arg(long, value_name = "FILE")]
    pub review: Option<PathBuf>,
    /// Score the final model on this file's rows, less those it was trained on; --where does not
    /// apply
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Add the columns of this file to the test file, row by row
    #[arg(long, value_name = "FILE", requires = "test")]
    pub test_with: Vec<PathBuf>,
    /// The true classes in the test file; rows without one are passed over [default: the label]
    #[arg(long, value_name = "COL", requires = "test")]
    truth: Option<String>,
}

impl ScoreArgs {
    pub fn options(&self) -> ScoreOptions {
        ScoreOptions {
            metric: self.metric,
            positive: self.positive.clone(),
            weights: self.score_weights,
            nested: self.nested,
            permutations: self.permutations.unwrap_or(0) as usize,
            target: self.target,
            importance: self.importance,
            shows_predictions: self.predictions.is_some() || self.report.is_some(),
            truth: self.truth.clone(),
        }
    }
}
