//! The values that flags take.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use margrave::internal::Named;

pub fn choice<T: Named + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::NAMES.iter().map(|entry| entry.0))
        .try_map(|name| T::from_name(&name).ok_or("it is not one of the choices"))
}

pub(super) fn number(
    text: &str,
    valid: impl Fn(f64) -> bool,
    expected: &str,
) -> Result<f64, String> {
    text.parse().ok().filter(|&value| valid(value)).ok_or_else(|| format!("it must be {expected}"))
}

pub(super) fn finite(text: &str) -> Result<f64, String> {
    number(text, f64::is_finite, "a finite number")
}

pub fn positive(text: &str) -> Result<f64, String> {
    number(text, |value| value > 0.0 && value.is_finite(), "a positive number")
}
