//! Options, written as flags.

use margrave::internal::Spelling;
use std::ffi::OsString;
use std::sync::OnceLock;

pub const SPELLING: Spelling = Spelling { option: flag, separator: " " };

static COMMAND: OnceLock<String> = OnceLock::new();

pub fn remember(arguments: &[OsString]) {
    COMMAND.get_or_init(|| {
        format!(
            "margrave {}",
            shell_words::join(arguments.iter().skip(1).map(|word| word.to_string_lossy()))
        )
    });
}

/// The command that is running, as a shell would take it.
pub fn command() -> Option<&'static str> {
    COMMAND.get().map(String::as_str)
}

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
