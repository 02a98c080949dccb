//! The libraries' options, written as flags.

use margrave::internal::Spelling;

pub const SPELLING: Spelling = Spelling { option: flag, separator: " " };

fn flag(name: &str, value: Option<&str>) -> Option<String> {
    if name == "tune" {
        return Some("`margrave tune`".into());
    }
    let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let flag = if name == "C" { "-C".into() } else { format!("--{}", name.replace('_', "-")) };
    is_name.then(|| match value {
        None | Some("true") => flag,
        Some(value) => format!("{flag} {value}"),
    })
}
