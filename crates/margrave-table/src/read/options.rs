//! What a user may say about a file, in place of the reader's guesses.

use std::collections::HashSet;

use margrave::Schema;

use crate::column::{Decimal, loose_name};
use margrave::internal::Named;

/// How a file is read. What is `None` is told from its content.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// For text, whether it is a table.
    pub format: Option<Format>,
    /// The name of a workbook's sheet, or its number from 1.
    pub sheet: Option<String>,
    /// A label of the WHATWG Encoding Standard.
    pub encoding: Option<String>,
    /// What separates cells.
    pub delimiter: Option<Delimiter>,
    /// What starts a number's fraction.
    pub decimal: Option<Decimal>,
    /// Whether a line names the columns.
    pub header: Option<bool>,
    /// The lines above the header, or above the rows if there is none.
    pub skip_lines: Option<usize>,
    /// The columns that keep their spelling even if they hold numbers, as labels must.
    pub as_text: AsText,
    /// Further names that would show which line is the header.
    pub expected: Vec<String>,
    /// What becomes of rows of empty cells.
    pub blank_rows: BlankRows,
}

/// What becomes of the rows of empty cells in delimited text or a sheet.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BlankRows {
    /// They are left out, but count in the positions of the others.
    #[default]
    Dropped,
    /// They stay, but for those at the end, which a spreadsheet writes for formatted cells.
    Inner,
    /// All stay.
    Kept,
}

/// Some of a table's columns.
#[derive(Clone, Debug, Default)]
pub struct AsText {
    /// Every column.
    pub all: bool,
    /// These.
    pub names: Vec<String>,
}

impl ReadOptions {
    /// The same options, with what a model's features say about how a file of them is to be read.
    pub fn expecting(mut self, schema: &Schema) -> Self {
        let names = schema.features.as_deref().unwrap_or_default();
        self.expected.extend(schema.column_names().unwrap_or_default());
        self.keeping(schema.categories.keys().filter_map(|&position| names.get(position)))
    }

    /// The loose names of the columns that keep their spelling.
    pub(super) fn kept_names(&self) -> HashSet<String> {
        self.as_text.names.iter().map(|name| loose_name(name)).collect()
    }

    /// The same options, with these columns kept as text too.
    pub fn keeping(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.as_text.names.extend(names.into_iter().map(Into::into));
        self
    }
}

/// The two kinds of text file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Rows of cells.
    Table,
    /// A label and `index:value` pairs on each line.
    Libsvm,
}

impl Named for Format {
    const NAMES: &[(&str, Self)] = &[("table", Self::Table), ("libsvm", Self::Libsvm)];
}

/// What separates cells. A space stands for any run of spaces and tabs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delimiter(pub(super) u8);

impl Delimiter {
    pub(super) const COMMA: Self = Self(b',');
    pub(super) const WHITESPACE: Self = Self(b' ');
}

/// Of two that suit a file equally, the earlier is taken.
impl Named for Delimiter {
    const NAMES: &[(&str, Self)] = &[
        ("tab", Self(b'\t')),
        ("semicolon", Self(b';')),
        ("bar", Self(b'|')),
        ("comma", Self::COMMA),
        ("whitespace", Self::WHITESPACE),
    ];
}

impl Named for Decimal {
    const NAMES: &[(&str, Self)] = &[("point", Self::Point), ("comma", Self::Comma)];
}
