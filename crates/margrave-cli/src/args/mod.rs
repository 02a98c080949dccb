//! The groups of flags that commands share.

mod columns;
mod file;
mod folds;
mod model;
mod perceptron;
mod rows;
mod run;
mod scores;
mod study;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use margrave_io::Named;

pub use self::columns::ColumnArgs;
pub use self::folds::FoldArgs;
pub use self::model::ModelArgs;
pub use self::rows::DataArgs;
pub use self::run::{RunArgs, ThreadArgs};
pub use self::study::StudyArgs;

pub fn choice<T: Named + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::NAMES.iter().map(|entry| entry.0))
        .try_map(|name| T::from_name(&name).ok_or("it is not one of the choices"))
}

fn number(text: &str, valid: impl Fn(f64) -> bool, expected: &str) -> Result<f64, String> {
    text.parse().ok().filter(|&value| valid(value)).ok_or_else(|| format!("it must be {expected}"))
}

fn finite(text: &str) -> Result<f64, String> {
    number(text, f64::is_finite, "a finite number")
}

fn positive(text: &str) -> Result<f64, String> {
    number(text, |value| value > 0.0 && value.is_finite(), "a positive number")
}
