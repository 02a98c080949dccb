//! Delimited text as a table.

use std::collections::HashSet;

use super::dialect::{Dialect, SAMPLED_ROWS};
use super::header::Header;
use super::options::{Delimiter, ReadOptions};
use super::records::{Records, cleaned, prepared};
use super::source::Text;
use crate::column::{Cells, Column, Declared, Form, Numbers, Texts};
use crate::column::{Decimal, loose_name};
use crate::error::Result;
use crate::limits;
use crate::origin::Origin;
use crate::rows::Table;
use margrave::internal::Named;

/// How the rows of one file are to be read.
pub(super) struct Layout {
    delimiter: Delimiter,
    /// The mark that the first rows show, and whether the user gave it.
    decimal: (Option<Decimal>, bool),
    header: Header,
    /// For each column, whether it keeps its spelling.
    as_text: Vec<bool>,
    /// Whether the others do too.
    keeps_spelling: bool,
    /// The columns that stay even if some rows have nothing in them.
    expected: HashSet<String>,
    /// The line at which the rows begin.
    start: usize,
}

impl Layout {
    /// Also moves `text` on to its first row.
    pub fn new(text: &mut Text, options: &ReadOptions, origin: &Origin) -> Result<Self> {
        let line = text.line;
        let dialect = Dialect::new(text.peek(SAMPLED_ROWS / 2)?, line, options, origin)?;
        if dialect.sample.is_empty() {
            return Err(origin.error("the file is empty"));
        }
        let header = Header::new(&dialect, options);
        let header_lines =
            1 + header.names.iter().map(|name| name.matches('\n').count()).sum::<usize>();
        let below_header = header.line.map(|line| line + header_lines);
        let start = header.first_row.or(below_header).unwrap_or(line);
        // Blank rows may come first.
        let top = (start == dialect.sample[0].line).then_some(line);
        let below_notes = header.skipped.last().map(|line| line + 1);
        text.skip_lines(below_notes.or(below_header).or(top).unwrap_or(start).min(start) - line)?;
        let kept = options.kept_names();
        let named = (1..).zip(&header.names).map(|(at, name)| {
            if name.is_empty() { format!("column{at}") } else { loose_name(name) }
        });
        Ok(Self {
            delimiter: dialect.delimiter,
            decimal: (dialect.decimal, options.decimal.is_some()),
            as_text: named.map(|name| kept.contains(&name)).collect(),
            expected: options.expected.iter().cloned().collect(),
            header,
            keeps_spelling: options.as_text.all,
            start,
        })
    }

    fn dialect(&self) -> String {
        let decimal = if self.mark() == Decimal::Comma { ", decimal commas" } else { "" };
        format!("{}-separated{decimal}", self.delimiter.name())
    }

    fn mark(&self) -> Decimal {
        self.decimal.0.unwrap_or_default()
    }

    pub fn describe(&self) -> String {
        format!("{}, {}", self.dialect(), self.header.describe("line", self.start))
    }

    /// The lines below the header that are taken for units or dashes.
    pub fn skipped(&self) -> &[usize] {
        &self.header.skipped
    }

    /// The rows of `text`, which starts at `line`.
    pub fn parse(&self, text: &str, line: usize, mut origin: Origin) -> Result<Table> {
        let text = prepared(text, self.delimiter);
        let column = |(name, &as_text): (&String, &bool)| {
            Column::new(name, self.no_cells(as_text), Declared::Nothing)
        };
        let mut columns: Vec<Column> =
            self.header.names.iter().zip(&self.as_text).map(column).collect();
        let (lines, late_text) = self.fill(&mut columns, &text, line, &origin)?;
        // Text below numbers: the spelling of those numbers is gone, so read the rows once more.
        if late_text {
            for column in &mut columns {
                column.cells = self.no_cells(matches!(column.cells, Cells::Texts(_)));
            }
            self.fill(&mut columns, &text, line, &origin)?;
        }
        for (column, &as_text) in columns.iter_mut().zip(&self.as_text) {
            if let Cells::Texts(texts) = &mut column.cells {
                texts.settle_notation(self.decimal.0, self.decimal.1);
            }
            if !as_text && !self.keeps_spelling {
                column.retype();
            }
        }
        let kept = self
            .header
            .names
            .iter()
            .zip(&self.as_text)
            .filter(|(_, kept)| **kept || self.keeps_spelling);
        let as_text = kept.map(|(name, _)| name.clone()).collect();
        // A separator at the end of every line does not make a column.
        let is_named = |column: &Column| self.header.line.is_some() && !column.name.is_empty();
        columns.retain(|column| {
            is_named(column) || self.expected.contains(&column.name) || !column.is_blank()
        });
        origin.lines = lines;
        let mut table = Table::new(origin, columns)?;
        (table.as_text, table.has_header) = (as_text, self.header.line.is_some());
        Ok(table)
    }

    fn no_cells(&self, text: bool) -> Cells {
        if text {
            Cells::Texts(Texts::new(self.mark()))
        } else {
            let form = if self.keeps_spelling {
                Form::Written(String::new(), Vec::new())
            } else {
                Form::Plain
            };
            Cells::Numbers(Numbers::default().in_form(form))
        }
    }

    /// Returns the line of each row, and whether a column turned out to be text after its first row.
    fn fill(
        &self,
        columns: &mut [Column],
        text: &str,
        line: usize,
        origin: &Origin,
    ) -> Result<(Vec<usize>, bool)> {
        let mut records = Records::new(text, line, self.delimiter, origin);
        let needed =
            self.header.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let (mut lines, mut late_text) = (Vec::new(), false);
        loop {
            let has_record = records.advance()?;
            for line in records.blank_rows(columns.len()) {
                if (lines.len() * columns.len()) as u64 > limits::unpacked_bytes(text.len() as u64)
                {
                    let fault = "there are too many rows of empty cells; remove them";
                    return Err(origin.line_error(line, fault));
                }
                self.push_row(columns, std::iter::empty());
                lines.push(line);
            }
            if !has_record {
                return Ok((lines, late_text));
            }
            let width = records.width();
            let is_ragged = width < needed
                || width > columns.len()
                    && records.cells().skip(columns.len()).any(|cell| !cell.is_empty());
            let first = records.cells().next().unwrap_or_default();
            if first.starts_with('#')
                && (is_ragged || first == "#" && self.delimiter == Delimiter::WHITESPACE)
            {
                continue;
            }
            if is_ragged {
                return Err(origin.line_error(records.line, self.ragged(width)));
            }
            late_text |= self.push_row(columns, records.written()) && !lines.is_empty();
            lines.push(records.line);
        }
    }

    /// Returns whether a column of numbers became one of text.
    fn push_row<'c>(&self, columns: &mut [Column], cells: impl Iterator<Item = &'c str>) -> bool {
        let mut has_changed = false;
        for (column, written) in columns.iter_mut().zip(cells.chain(std::iter::repeat(""))) {
            let cell = cleaned(written);
            if let Cells::Numbers(numbers) = &mut column.cells
                && !numbers.push_text(cell, self.mark())
            {
                (has_changed, column.cells) = (true, self.no_cells(true));
            }
            if let Cells::Texts(texts) = &mut column.cells {
                texts.push_written(cell, written);
            }
        }
        has_changed
    }

    fn ragged(&self, width: usize) -> String {
        format!(
            "this row has {width} cells but the {} has {}; give it one for each column, and put a \
             cell that holds a separator in quotes; if the table is not {}, or does not start \
             where it seems to, say so with `delimiter` or `skip_lines`",
            if self.header.line.is_some() { "header" } else { "table" },
            self.header.names.len(),
            self.dialect(),
        )
    }
}
