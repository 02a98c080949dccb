//! The records of delimited text that are not blank, each with the line on which it starts, and the
//! blank lines between them.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};

use super::options::Delimiter;
use super::source::line_ends;
use crate::column::restore;
use crate::error::Result;
use crate::limits;
use crate::origin::Origin;

pub(super) struct Records<'a> {
    text: &'a [u8],
    origin: &'a Origin,
    delimiter: Delimiter,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
    /// Where the last record began. The reader's own line count lags after CRLF and blank lines.
    start: usize,
    /// Where the blank lines above it begin, and where those below it do.
    blank: (usize, usize),
    pub line: usize,
}

/// The text as [`Records`] takes it.
pub(super) fn prepared(text: &str, delimiter: Delimiter) -> Cow<'_, str> {
    let has_tabs = delimiter == Delimiter::WHITESPACE && text.contains('\t');
    if has_tabs { text.replace('\t', " ").into() } else { text.into() }
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, line: usize, delimiter: Delimiter, origin: &'a Origin) -> Self {
        let text = text.as_bytes();
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter.0)
            .from_reader(text);
        let record = StringRecord::new();
        Self { text, origin, delimiter, reader, record, start: 0, blank: (0, 0), line }
    }

    /// Moves to the next record, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        self.blank.0 = self.blank.1;
        loop {
            let from = self.reader.position().byte() as usize;
            if !self.reader.read_record(&mut self.record).map_err(|e| self.origin.error(e))? {
                self.line += line_ends(&self.text[self.start..]);
                self.start = self.text.len();
                return Ok(false);
            }
            let end = self.reader.position().byte() as usize;
            let written = self.text[from..end].trim_ascii_start();
            self.line += line_ends(&self.text[self.start..end - written.len()]);
            self.start = end - written.len();
            // The reader lets an open quote swallow the rest of the file without complaint.
            let spans_lines = || self.record.as_slice().contains('\n');
            if spans_lines() && written.iter().filter(|&&byte| byte == b'"').count() % 2 == 1 {
                let fault = "a quote opens here and is not closed; close it or remove it";
                return Err(self.origin.line_error(self.line, fault));
            }
            if self.record.len() > limits::COLUMNS && self.width() > limits::COLUMNS {
                let fault = "there are more cells than the limit of 1,000,000; use LIBSVM text";
                return Err(self.origin.line_error(self.line, fault));
            }
            // A lone "" is how the one cell of a row is left empty.
            if !self.record.as_slice().trim().is_empty()
                || self.delimiter != Delimiter::WHITESPACE && written.trim_ascii_end() == b"\"\""
            {
                // The reader stops within a CRLF.
                let lags = self.text[end - 1] == b'\r' && self.text.get(end) == Some(&b'\n');
                self.blank.1 = end + usize::from(lags);
                return Ok(true);
            }
        }
    }

    /// The numbers of the blank lines that were just passed over, and that are rows of a table of
    /// this width: those with a separator, or all if a row has none.
    pub fn blank_rows(&self, width: usize) -> impl Iterator<Item = usize> {
        let passed = &self.text[self.blank.0.min(self.start)..self.start];
        let (at_end, delimiter) = (self.start == self.text.len(), self.delimiter);
        let is_row = move |line: &[u8]| {
            (at_end || line.ends_with(b"\n"))
                && (width == 1 || delimiter != Delimiter::WHITESPACE && line.contains(&delimiter.0))
        };
        (self.line - line_ends(passed)..)
            .zip(passed.split_inclusive(|&byte| byte == b'\n'))
            .filter_map(move |(number, line)| is_row(line).then_some(number))
    }

    pub fn width(&self) -> usize {
        if self.delimiter == Delimiter::WHITESPACE {
            self.cells().count()
        } else {
            self.record.len()
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.written().map(cleaned)
    }

    /// The cells as the file has them.
    pub fn written(&self) -> impl Iterator<Item = &str> {
        let is_run = self.delimiter == Delimiter::WHITESPACE;
        self.record.iter().filter(move |cell| !(is_run && cell.is_empty()))
    }
}

pub(super) fn cleaned(cell: &str) -> &str {
    let text = cell.trim();
    // After a space the reader does not see a quote as one.
    let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    restore(quoted.filter(|_| cell.starts_with(' ')).unwrap_or(text))
}
