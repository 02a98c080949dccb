//! Delimited text as a table.

use super::dialect::{Dialect, SAMPLED_ROWS};
use super::header::Header;
use super::options::{Delimiter, ReadOptions};
use super::records::{Records, prepared};
use super::source::Text;
use crate::cell::{Decimal, loose_name};
use crate::column::{Cells, Column, Numbers, Texts};
use crate::error::Result;
use crate::names::Named;
use crate::origin::Origin;
use crate::table::Table;

/// How the rows of one file are to be read.
pub(super) struct Layout {
    delimiter: Delimiter,
    decimal: Decimal,
    names: Vec<String>,
    header_line: Option<usize>,
    /// For each column, whether it keeps its spelling.
    as_text: Vec<bool>,
    /// Whether the others do too.
    keeps_spelling: bool,
    skipped_lines: usize,
}

impl Layout {
    /// Also moves `text` on to its first row.
    pub fn new(text: &mut Text, options: &ReadOptions, origin: &Origin) -> Result<Self> {
        let line = text.line;
        let dialect = Dialect::new(text.peek(SAMPLED_ROWS / 2)?, line, options, origin)?;
        if dialect.sample.is_empty() {
            return Err(origin.error("the file is empty"));
        }
        let Header { names, line: header_line, first_row } = Header::new(&dialect, options);
        let header_lines = 1 + names.iter().map(|name| name.matches('\n').count()).sum::<usize>();
        let start = first_row.or(header_line.map(|header| header + header_lines)).unwrap_or(line);
        text.skip_lines(start - line)?;
        let kept: Vec<String> = options.as_text.names.iter().map(|name| loose_name(name)).collect();
        let as_text = names.iter().map(|name| kept.contains(&loose_name(name))).collect();
        let skipped_lines = header_line.unwrap_or(start).saturating_sub(1);
        let Dialect { delimiter, decimal, .. } = dialect;
        let keeps_spelling = options.as_text.all;
        Ok(Self { delimiter, decimal, names, header_line, as_text, keeps_spelling, skipped_lines })
    }

    pub fn dialect(&self) -> String {
        let decimal = if self.decimal == Decimal::Comma { ", decimal commas" } else { "" };
        format!("{}-separated{decimal}", self.delimiter.name())
    }

    pub fn heading(&self, unit: &str) -> String {
        match (self.header_line, self.skipped_lines) {
            (Some(line), _) => format!("header in {unit} {line}"),
            (None, 0) => "no header".into(),
            (None, skipped) => format!("no header, data from {unit} {}", skipped + 1),
        }
    }

    /// The rows of `text`, which starts at `line`.
    pub fn parse(&self, text: &str, line: usize, mut origin: Origin) -> Result<Table> {
        let text = prepared(text, self.delimiter);
        let column = |(name, &as_text): (&String, &bool)| Column {
            name: name.clone(),
            cells: self.no_cells(as_text),
        };
        let mut columns: Vec<Column> = self.names.iter().zip(&self.as_text).map(column).collect();
        let (lines, late_text) = self.fill(&mut columns, &text, line, &origin)?;
        // Text below numbers: the spelling of those numbers is gone, so read the rows once more.
        if late_text {
            for column in &mut columns {
                column.cells = self.no_cells(matches!(column.cells, Cells::Texts(_)));
            }
            self.fill(&mut columns, &text, line, &origin)?;
        }
        let kept =
            self.names.iter().zip(&self.as_text).filter(|(_, kept)| **kept || self.keeps_spelling);
        let as_text = kept.map(|(name, _)| name.clone()).collect();
        // A separator at the end of every line does not make a column.
        let is_named = |column: &Column| self.header_line.is_some() && !column.name.is_empty();
        columns.retain(|column| is_named(column) || !column.is_blank());
        origin.lines = lines;
        let mut table = Table::new(origin, columns)?;
        (table.as_text, table.has_header) = (as_text, self.header_line.is_some());
        Ok(table)
    }

    fn no_cells(&self, text: bool) -> Cells {
        if text {
            Cells::Texts(Texts::new(self.decimal))
        } else {
            Cells::Numbers(Numbers::new(self.keeps_spelling))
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
            self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let (mut lines, mut late_text) = (Vec::new(), false);
        while records.advance()? {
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
            for (column, cell) in
                columns.iter_mut().zip(records.cells().chain(std::iter::repeat("")))
            {
                if let Cells::Numbers(numbers) = &mut column.cells
                    && !numbers.push(cell, self.decimal)
                {
                    late_text |= !lines.is_empty();
                    column.cells = self.no_cells(true);
                }
                if let Cells::Texts(texts) = &mut column.cells {
                    texts.push(cell);
                }
            }
            lines.push(records.line);
        }
        Ok((lines, late_text))
    }

    fn ragged(&self, width: usize) -> String {
        format!(
            "this row has {width} cells but the {} has {}; give it one for each column, and put a \
             cell that holds a separator in quotes; if the table is not {}, or does not start \
             where it seems to, say so with `delimiter` or `skip_lines`",
            if self.header_line.is_some() { "header" } else { "table" },
            self.names.len(),
            self.dialect(),
        )
    }
}
