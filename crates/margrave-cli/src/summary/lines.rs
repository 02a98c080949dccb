//! The lines of a summary.

use std::fmt;

use margrave::internal::printable;

pub(super) fn line(f: &mut fmt::Formatter<'_>, name: &str, value: &str) -> fmt::Result {
    writeln!(f, "{name:<19}{}", printable(value))
}
