//! The flags that describe a perceptron.

use clap::Args;
use margrave::{Perceptron, RowOrder};

use super::{choice, number};

#[derive(Args)]
#[command(next_help_heading = "Perceptron")]
pub struct PerceptronArgs {
    /// The most steps, of one row each [default: 100 for each row, and at least 10000]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    steps: Option<u64>,
    /// Stop once the mean squared error on the training rows is at most this
    #[arg(long, value_name = "ERROR", value_parser = error, allow_hyphen_values = true)]
    target_error: Option<f64>,
    /// Which row a step takes [default: random]
    #[arg(long, value_parser = choice::<RowOrder>())]
    order: Option<RowOrder>,
    /// Keep the threshold at 0
    #[arg(long)]
    no_threshold: bool,
}

impl PerceptronArgs {
    pub fn settings(&self) -> Perceptron {
        // Files are often sorted by class, and in sequence the last class would prevail.
        let order = self.order.unwrap_or(RowOrder::Random);
        let mut perceptron = Perceptron::default().threshold(!self.no_threshold).order(order);
        perceptron.steps = self.steps;
        perceptron.target_error = self.target_error;
        perceptron
    }

    /// Each flag, and whether it was given.
    pub fn flags(&self) -> [(&'static str, bool); 4] {
        [
            ("--steps", self.steps.is_some()),
            ("--target-error", self.target_error.is_some()),
            ("--order", self.order.is_some()),
            ("--no-threshold", self.no_threshold),
        ]
    }
}

fn error(text: &str) -> Result<f64, String> {
    number(text, |error| error.is_finite() && error >= 0.0, "a number that is not negative")
}
