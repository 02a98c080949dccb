//! The lines of a summary.

use std::fmt;

use margrave::internal::{Named, printable};
use margrave_model::internal::Setting;

pub(super) fn line(f: &mut fmt::Formatter<'_>, name: &str, value: &str) -> fmt::Result {
    writeln!(f, "{name:<19}{}", printable(value))
}

pub(super) fn learner(setting: &Setting) -> String {
    let suffix = if setting.probability { ", with probabilities" } else { "" };
    format!("{}{suffix}", setting.learner.name())
}
