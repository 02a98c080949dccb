//! The flags that describe a perceptron.

use clap::Args;
use margrave::RowOrder;

use super::{choice, number};

#[derive(Args, Clone)]
#[command(next_help_heading = "Perceptron")]
pub struct PerceptronArgs {
    /// The most steps, of one row each [default: 100 for each row, and at least 10000]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub steps: Option<u64>,
    /// Stop once the mean squared error on the training rows is at most this
    #[arg(long, value_name = "ERROR", value_parser = error, allow_hyphen_values = true)]
    pub target_error: Option<f64>,
    /// Which row a step takes [default: random]
    #[arg(long, value_parser = choice::<RowOrder>())]
    pub order: Option<RowOrder>,
    /// Keep the threshold at 0
    #[arg(long)]
    pub no_threshold: bool,
}

fn error(text: &str) -> Result<f64, String> {
    number(text, |error| error.is_finite() && error >= 0.0, "a number that is not negative")
}
