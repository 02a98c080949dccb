//! The libraries' options, written as Python's arguments.

use margrave::internal::Spelling;

pub const SPELLING: Spelling = Spelling { option: argument, separator: ", " };

fn argument(name: &str, value: Option<&str>) -> Option<String> {
    let name = match name {
        "label" => "y",
        "weight" => "sample_weight",
        "group" => "groups",
        "stratify" => "strata",
        "seed" => "random_state",
        "id" => "ids",
        other => other,
    };
    Some(match value {
        None => name.into(),
        Some("true") => format!("{name}=True"),
        Some(number) if number.parse::<f64>().is_ok() => format!("{name}={number}"),
        Some(text) => format!("{name}={text:?}"),
    })
}
