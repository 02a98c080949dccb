//! CSV with a header.

use csv::{ReaderBuilder, StringRecord};

use super::line_ends;
use crate::cell::restore;
use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::table::{Cells, Column, Numbers, Table, Texts};

pub(super) fn parse(text: &str, name: &str, as_text: &[&str]) -> Result<Table> {
    let mut records = Records::new(text, name);
    let Some((line, header)) = records.next()? else {
        return Err(Error::at(name, "the file is empty"));
    };
    if header.len() == 1 && header[0].contains([';', '\t', '|']) {
        let fault = "the columns are not separated by commas; save the table as CSV with commas, \
                     and with points in its numbers";
        return Err(Error::at_line(name, line, fault));
    }
    let mut columns: Vec<Column> = (header.iter())
        .map(|cell| restore(cell.trim()))
        .map(|name| Column {
            name: name.into(),
            cells: no_cells(as_text.contains(&name) || as_text == ["*"]),
        })
        .collect();
    let (lines, late_text) = fill(&mut columns, records)?;
    // Text below numbers: the spelling of those numbers is gone, so read the file once more.
    if late_text {
        for column in &mut columns {
            column.cells = no_cells(matches!(column.cells, Cells::Texts(_)));
        }
        let mut records = Records::new(text, name);
        records.next()?;
        fill(&mut columns, records)?;
    }
    // A comma at the end of every line does not make a column.
    columns.retain(|column| !column.name.is_empty() || column.texts().levels() != [""]);
    Table::new(Origin { name: name.into(), lines }, columns)
}

fn no_cells(text: bool) -> Cells {
    if text { Cells::Texts(Texts::default()) } else { Cells::Numbers(Numbers::default()) }
}

/// Returns the line of each row, and whether a column turned out to be text after its first row.
fn fill(columns: &mut [Column], mut records: Records) -> Result<(Vec<usize>, bool)> {
    let (mut lines, mut late_text, name) = (Vec::new(), false, records.name);
    while let Some((line, record)) = records.next()? {
        if record.len() != columns.len() {
            let fault = format!(
                "this row has {} cells but the header has {}; the first line must name every \
                 column, commas must separate them, and a cell that holds a comma must be in quotes",
                record.len(),
                columns.len()
            );
            return Err(Error::at_line(name, line, fault));
        }
        for (column, cell) in columns.iter_mut().zip(record.iter().map(str::trim)) {
            if let Cells::Numbers(numbers) = &mut column.cells
                && !numbers.push(cell)
            {
                late_text |= !lines.is_empty();
                column.cells = no_cells(true);
            }
            if let Cells::Texts(texts) = &mut column.cells {
                texts.push(restore(cell));
            }
        }
        lines.push(line);
    }
    Ok((lines, late_text))
}

/// The records that are not blank, each with the line on which it starts.
struct Records<'a> {
    text: &'a str,
    name: &'a str,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
    /// Where the last record began. The reader's own line count lags after CRLF and blank lines.
    start: usize,
    line: usize,
}

impl<'a> Records<'a> {
    fn new(text: &'a str, name: &'a str) -> Self {
        let reader =
            ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        Self { text, name, reader, record: StringRecord::new(), start: 0, line: 1 }
    }

    fn next(&mut self) -> Result<Option<(usize, &StringRecord)>> {
        let bytes = self.text.as_bytes();
        loop {
            let from = self.reader.position().byte() as usize;
            if !self.reader.read_record(&mut self.record).map_err(|e| Error::at(self.name, e))? {
                return Ok(None);
            }
            let written = bytes[from..self.reader.position().byte() as usize].trim_ascii_start();
            let start = self.reader.position().byte() as usize - written.len();
            self.line += line_ends(&bytes[self.start..start]);
            self.start = start;
            // The reader lets an open quote swallow the rest of the file without complaint.
            let spans_lines = || self.record.as_slice().contains('\n');
            if spans_lines() && written.iter().filter(|&&byte| byte == b'"').count() % 2 == 1 {
                let fault = "a quote opens here and is not closed; close it or remove it";
                return Err(Error::at_line(self.name, self.line, fault));
            }
            if !written.iter().all(|byte| *byte == b',' || byte.is_ascii_whitespace()) {
                return Ok(Some((self.line, &self.record)));
            }
        }
    }
}
