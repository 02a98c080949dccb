//! The records of delimited text that are not blank, each with the line on which it starts.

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
        Self { text, origin, delimiter, reader, record: StringRecord::new(), start: 0, line }
    }

    /// Moves to the next record, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            let from = self.reader.position().byte() as usize;
            if !self.reader.read_record(&mut self.record).map_err(|e| self.origin.error(e))? {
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
                return Ok(true);
            }
        }
    }

    pub fn width(&self) -> usize {
        if self.delimiter == Delimiter::WHITESPACE {
            self.cells().count()
        } else {
            self.record.len()
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let is_run = self.delimiter == Delimiter::WHITESPACE;
        self.record.iter().filter(move |cell| !(is_run && cell.is_empty())).map(|cell| {
            let text = cell.trim();
            // After a space the reader does not see a quote as one.
            let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
            restore(quoted.filter(|_| cell.starts_with(' ')).unwrap_or(text))
        })
    }
}
