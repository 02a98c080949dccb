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
    /// What those are called: a "line" of text, or a "row" of a sheet.
    pub unit: &'static str,
    /// The format and the layout, in words.
    pub form: String,
    /// The names of columns that came from other files, with those files.
    pub beside: Vec<(Vec<String>, Origin)>,
}

impl Origin {
    /// A source of this name, with no rows yet.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            lines: Vec::new(),
            unit: "line",
            form: String::new(),
            beside: Vec::new(),
        }
    }

    /// Keeps these rows.
    pub fn keep(&mut self, rows: &[usize]) {
        self.lines = rows.iter().filter_map(|&row| self.lines.get(row).copied()).collect();
        self.beside.iter_mut().for_each(|(_, other)| other.keep(rows));
    }

    pub fn line_error(&self, line: usize, fault: impl Display) -> Error {
        Error::at(format!("{}, {} {line}", self.name, self.unit), fault)
    }

    /// Adds the file and its line numbers to an error that the library raised about these rows.
    pub fn locate(&self, error: margrave::Error) -> Error {
        use margrave::Error::{Cancelled, Incompatible, Parameter};
        if matches!(error, Parameter { .. } | Incompatible(_) | Cancelled) {
            return error.into();
        }
        let lines: Vec<&usize> = error.rows().iter().filter_map(|&r| self.lines.get(r)).collect();
        match lines[..] {
            [] => self.error(error),
            [&line] => self.line_error(line, format!("{error} (rows count from 0)")),
            _ => Error::at(
                format!("{}, {}s {}", self.name, self.unit, abridged(lines, 10)),
                format!("{error} (rows count from 0)"),
            ),
        }
    }

    pub fn error(&self, fault: impl Display) -> Error {
        Error::at(&self.name, fault)
    }

    pub fn row_error(&self, row: usize, fault: impl Display) -> Error {
        Error::at(self.place(row), fault)
    }

    pub fn cell_error(&self, row: usize, column: &str, fault: impl Display) -> Error {
        let other = self.beside.iter().find(|(names, _)| names.iter().any(|name| name == column));
        let place = other.map_or(self, |(_, other)| other).place(row);
        Error::at(format!("{place}, column {}", quoted(column)), fault)
    }

    fn place(&self, row: usize) -> String {
        match self.lines.get(row) {
            Some(line) => format!("{}, {} {line}", self.name, self.unit),
            None => format!("{}, row {row}", self.name),
        }
    }
}
