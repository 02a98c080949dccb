//! The values that flags take.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use margrave::internal::Named;

pub fn choice<T: Named + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::NAMES.iter().map(|entry| entry.0))
        .try_map(|name| T::from_name(&name).ok_or("it is not one of the choices"))
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|&value: &f64| value > 0.0 && value.is_finite());
    number.ok_or("it must be a positive number")
}
