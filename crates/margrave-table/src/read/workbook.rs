//! Finds the table in an xlsx workbook.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetVisible, Xlsx, XlsxError};

use super::ReadOptions;
use super::guard::guarded_once;
use super::sheet::{Sheet, Value};
use crate::column::one_line;
use crate::error::{Error, Result, abridged, quoted};
use crate::limits;
use crate::rows::Table;

/// A sheet can have no more.
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], file: &str, options: &ReadOptions) -> Result<Table> {
    let limit = limits::unpacked_bytes(bytes.len() as u64);
    let sheets = guarded_once(|| filled_sheets(bytes, file, options, limit));
    let mut sheets =
        sheets.unwrap_or_else(|| Err(Error::at(file, "the workbook is damaged; save it again")))?;
    // Notes and legends stand beside many a table, and have no numbers, or not the wanted names.
    let likeness: Vec<(bool, bool)> = sheets.iter().map(|sheet| sheet.likeness(options)).collect();
    let mut others = likeness.iter();
    sheets.retain(|_| others.next() == likeness.iter().max());
    if sheets.len() > 1 {
        let listed = names(sheets.iter().map(|sheet| &sheet.name));
        return Err(Error::Usage(format!(
            "{file} has the sheets {listed}; choose one with `sheet`"
        )));
    }
    sheets
        .pop()
        .ok_or_else(|| Error::at(file, "the sheet is empty"))?
        .into_table(file, options, limit)
}

fn names<'a>(names: impl Iterator<Item = &'a String>) -> String {
    abridged(names.map(|name| quoted(name)), 12)
}

/// The one that the options name, or else those that are visible.
fn filled_sheets(
    bytes: &[u8],
    file: &str,
    options: &ReadOptions,
    limit: u64,
) -> Result<Vec<Sheet>> {
    let damaged = |cause: &dyn std::error::Error| {
        Error::at(
            file,
            format!(
                "this is no xlsx workbook that can be read ({cause}); save it again as xlsx or CSV"
            ),
        )
    };
    let archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    if archive.decompressed_size().is_some_and(|size| size > limit.into()) {
        return Err(Error::at(file, limits::TOO_PACKED));
    }
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    let all = book.sheets_metadata().to_vec();
    let candidates: Vec<_> = match &options.sheet {
        None => all.iter().filter(|sheet| sheet.visible == SheetVisible::Visible).collect(),
        Some(wanted) => {
            let numbered = || all.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
            let found =
                all.iter().find(|sheet| sheet.name.eq_ignore_ascii_case(wanted)).or_else(numbered);
            let listed = names(all.iter().map(|sheet| &sheet.name));
            vec![found.ok_or_else(|| {
                Error::at(
                    file,
                    format!("there is no sheet {}; the sheets are {listed}", quoted(wanted)),
                )
            })?]
        }
    };
    let mut filled = Vec::new();
    for name in candidates.into_iter().map(|sheet| &sheet.name) {
        match read_sheet(&mut book, name, (options.skip_lines.unwrap_or(0), limit)) {
            Ok(Some(sheet)) => filled.extend((!sheet.rows.is_empty()).then_some(sheet)),
            Ok(None) => return Err(Error::at(file, limits::TOO_PACKED)),
            Err(XlsxError::NotAWorksheet(_)) => {}
            Err(cause) => return Err(damaged(&cause)),
        }
    }
    Ok(filled)
}

/// `None` if it would pass the limit. Cells stream past, so a stray one far out costs little.
fn read_sheet(
    book: &mut Book,
    name: &str,
    (skipped, limit): (usize, u64),
) -> Result<Option<Sheet>, XlsxError> {
    let mut sheet = Sheet { name: name.into(), rows: Vec::new(), merged: Vec::new() };
    let (mut cells, mut size, mut last) = (book.worksheet_cells_reader(name)?, 0, None);
    while let Some(cell) = cells.next_cell_with_formula()? {
        let (row, column) = cell.pos;
        let Some(value) =
            value_of(&cell.value, cell.formula.is_some()).filter(|_| row as usize >= skipped)
        else {
            continue;
        };
        if row >= ROWS || column >= COLUMNS || last.replace(cell.pos) >= Some(cell.pos) {
            return Err(XlsxError::Unexpected("a cell is out of place"));
        }
        // A shared string is stored once, however many cells have it.
        size += if let Value::Text(_, text) = &value { text.len() as u64 } else { 1 };
        if size > limit {
            return Ok(None);
        }
        match sheet.rows.last_mut().filter(|last| last.0 == row as usize + 1) {
            Some((_, values)) => values.push((column as usize, value)),
            None => sheet.rows.push((row as usize + 1, vec![(column as usize, value)])),
        }
    }
    drop(cells);
    for area in book.merge_cells_by_sheet_name(name)? {
        let [(top, left), (bottom, right)] =
            [area.start, area.end].map(|(row, column)| (row as usize + 1, column as usize));
        sheet.merged.push((top..=bottom, left..=right));
    }
    Ok(Some(sheet))
}

fn value_of(value: &DataRef, is_formula: bool) -> Option<Value> {
    let text = |written: &str| {
        let text = one_line(written);
        (!text.is_empty()).then(|| Value::Text(text, written.into()))
    };
    match value {
        DataRef::Int(number) => Some(Value::Number(*number as f64)),
        DataRef::Float(number) => Some(Value::Number(*number)),
        DataRef::Bool(truth) => text(if *truth { "TRUE" } else { "FALSE" }),
        DataRef::SharedString(shared) => text(shared),
        DataRef::String(own) | DataRef::DateTimeIso(own) | DataRef::DurationIso(own) => text(own),
        // A time without a day is a share of one, as a duration is.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            Some(Value::Days(time.as_f64()))
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            text(
                &format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                    .replace(" 00:00:00", ""),
            )
        }
        DataRef::Error(error) => text(&error.to_string()),
        DataRef::Empty => is_formula.then_some(Value::Uncomputed),
    }
}
