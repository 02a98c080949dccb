//! Where rows came from, so that a message can point at them.

use std::fmt::Display;

use crate::error::{Error, abridged, quoted};

/// The source of a set of rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// The file's name, or a word for data in memory.
    pub name: String,
    /// The line on which each row starts, from 1. It is empty if the source has no lines.
    pub lines: Vec<usize>,
}

impl Origin {
    /// Adds the file and its line numbers to an error that the library raised about these rows.
    pub fn locate(&self, error: margrave::Error) -> Error {
        use margrave::Error::{Cancelled, Incompatible, Parameter};
        if matches!(error, Parameter { .. } | Incompatible(_) | Cancelled) {
            return error.into();
        }
        let lines: Vec<&usize> = error.rows().iter().filter_map(|&r| self.lines.get(r)).collect();
        match lines[..] {
            [] => self.error(error),
            [&line] => Error::at_line(&self.name, line, format!("{error} (rows count from 0)")),
            _ => Error::at(
                format!("{}, lines {}", self.name, abridged(lines, 10)),
                format!("{error} (rows count from 0)"),
            ),
        }
    }

    pub(crate) fn error(&self, fault: impl Display) -> Error {
        Error::at(&self.name, fault)
    }

    pub(crate) fn row_error(&self, row: usize, fault: impl Display) -> Error {
        Error::at(self.place(row), fault)
    }

    pub(crate) fn cell_error(&self, row: usize, column: &str, fault: impl Display) -> Error {
        Error::at(format!("{}, column {}", self.place(row), quoted(column)), fault)
    }

    fn place(&self, row: usize) -> String {
        match self.lines.get(row) {
            Some(line) => format!("{}, line {line}", self.name),
            None => format!("{}, row {row}", self.name),
        }
    }
}
