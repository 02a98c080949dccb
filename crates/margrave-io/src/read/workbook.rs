//! One sheet of an xlsx workbook as CSV, with a line for each of its rows.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetVisible, Xlsx, XlsxError};

use super::push_cell;
use crate::error::{Error, Result, abridged, quoted};
use crate::limits;

/// A sheet can have no more.
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;

pub(super) struct Sheet {
    pub name: String,
    pub csv: Vec<u8>,
}

/// Without a `wanted` sheet, the workbook must have just one that is visible and not empty.
pub(super) fn sheet(bytes: &[u8], wanted: Option<&str>, file: &str) -> Result<Sheet> {
    let damaged = |cause: &dyn std::error::Error| {
        Error::at(
            file,
            format!(
                "this is no xlsx workbook that can be read ({cause}); save it again as xlsx or CSV"
            ),
        )
    };
    let limit = limits::unpacked_bytes(bytes.len() as u64);
    let archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    if archive.decompressed_size().is_some_and(|size| size > limit.into()) {
        return Err(Error::at(file, limits::TOO_PACKED));
    }
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    let all = book.sheets_metadata().to_vec();
    let names =
        |names: &mut dyn Iterator<Item = &String>| abridged(names.map(|name| quoted(name)), 12);
    let candidates: Vec<_> = match wanted {
        None => all.iter().filter(|sheet| sheet.visible == SheetVisible::Visible).collect(),
        Some(wanted) => {
            let numbered = || all.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
            let found =
                all.iter().find(|sheet| sheet.name.eq_ignore_ascii_case(wanted)).or_else(numbered);
            let listed = names(&mut all.iter().map(|sheet| &sheet.name));
            vec![found.ok_or_else(|| {
                Error::at(
                    file,
                    format!("there is no sheet {}; the sheets are {listed}", quoted(wanted)),
                )
            })?]
        }
    };
    let mut filled = Vec::new();
    for name in candidates.into_iter().map(|sheet| sheet.name.clone()) {
        match as_csv(&mut book, &name, limit) {
            Ok(Some(csv)) if csv.is_empty() => {}
            Ok(Some(csv)) => filled.push(Sheet { name, csv }),
            Ok(None) => return Err(Error::at(file, limits::TOO_PACKED)),
            Err(XlsxError::NotAWorksheet(_)) => {}
            Err(cause) => return Err(damaged(&cause)),
        }
    }
    if filled.len() > 1 {
        let listed = names(&mut filled.iter().map(|sheet| &sheet.name));
        return Err(Error::Usage(format!(
            "{file} has the sheets {listed}; choose one with `sheet`"
        )));
    }
    filled.pop().ok_or_else(|| Error::at(file, "the sheet is empty"))
}

/// `None` if it would pass the limit. Cells stream past, so a stray one far out costs little.
fn as_csv(
    book: &mut Xlsx<Cursor<&[u8]>>,
    name: &str,
    limit: u64,
) -> Result<Option<Vec<u8>>, XlsxError> {
    let mut cells = book.worksheet_cells_reader(name)?;
    // Each row with its number, the column that its text has reached, and that text.
    let (mut rows, mut size): (Vec<(u32, u32, Vec<u8>)>, u64) = (Vec::new(), 0);
    while let Some(cell) = cells.next_cell()? {
        let ((row, column), text) = (cell.get_position(), text_of(cell.get_value()));
        if text.is_empty() {
            continue;
        }
        if row >= ROWS
            || column >= COLUMNS
            || rows.last().is_some_and(|last| (row, column) <= (last.0, last.1))
        {
            return Err(XlsxError::Unexpected("a cell is out of place"));
        }
        if rows.last().is_none_or(|last| last.0 < row) {
            rows.push((row, 0, Vec::new()));
        }
        let Some((_, reached, line)) = rows.last_mut() else { continue };
        let before = line.len();
        line.extend((*reached..column).map(|_| b','));
        push_cell(&text, line);
        (*reached, size) = (column, size + (line.len() - before) as u64);
        if size > limit {
            return Ok(None);
        }
    }
    let last_column = rows.iter().map(|row| row.1).max().unwrap_or(0);
    if size + rows.len() as u64 * u64::from(last_column) > limit {
        return Ok(None);
    }
    let (mut csv, mut at) = (Vec::new(), 0);
    for (row, reached, line) in rows {
        csv.extend((std::mem::replace(&mut at, row)..row).map(|_| b'\n'));
        csv.extend(line.into_iter().chain((reached..last_column).map(|_| b',')));
    }
    Ok(Some(csv))
}

fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                .replace(" 00:00:00", "")
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
