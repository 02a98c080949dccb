//! NumPy's arrays as a table: one in an .npy file, or several in an .npz.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::Path;

use half::f16;
use npyz::{DType, Deserialize, NpyFile, Order, TimeUnits, TypeChar};
use zip::ZipArchive;

use super::ReadOptions;
use super::guard::guarded_once;
use crate::column::{
    Cells, Column, DAY, Declared, Form, Numbers, Texts, TimeUnit, Vectors, bytes_text, loose_name,
    one_line,
};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::origin::Origin;
use crate::rows::{LONE_VECTOR, Table};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// Whether a zip archive holds arrays.
pub(super) fn is_archive(bytes: &[u8]) -> bool {
    ZipArchive::new(Cursor::new(bytes)).is_ok_and(|archive| {
        archive.file_names().all(|name| name.is_ok_and(|name| name.ends_with(".npy")))
    })
}

/// A 1-D array has the name of its file.
pub(super) fn read_array(bytes: &[u8], file: &str) -> Result<Table> {
    let mut column = column(bytes, file)?;
    let stem = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
    let name = if matches!(column.cells, Cells::Vectors(_)) {
        LONE_VECTOR
    } else {
        stem.split(".npy").next().unwrap_or_default()
    };
    column = Column::new(name, column.cells, column.declared);
    table(vec![column], file, "NumPy array")
}

/// An array that is no column of the table, such as a test set, matters only if it is used.
pub(super) fn read_archive(bytes: &[u8], file: &str, options: &ReadOptions) -> Result<Table> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(file, cause))?;
    if ["indptr.npy", "format.npy"].iter().all(|name| archive.index_for_name(name).is_some()) {
        let fault = "this is a sparse matrix of SciPy's; write it with its labels as LIBSVM text, as scikit-learn's dump_svmlight_file does";
        return Err(Error::at(file, fault));
    }
    let (mut room, mut arrays) = (limits::unpacked_bytes(bytes.len() as u64), Vec::new());
    for index in 0..archive.len() {
        let (entry, mut content) =
            (archive.by_index(index).map_err(|cause| damaged(file, cause))?, Vec::new());
        let name =
            one_line(entry.name().unwrap_or_default().strip_suffix(".npy").unwrap_or_default());
        entry.take(room + 1).read_to_end(&mut content).map_err(|cause| damaged(file, cause))?;
        room = room
            .checked_sub(content.len() as u64)
            .ok_or_else(|| Error::at(file, limits::TOO_PACKED))?;
        arrays.push((name, column(&content, file)));
    }
    let length = |wanted: &String| {
        let array = arrays.iter().find(|array| loose_name(&array.0) == loose_name(wanted))?;
        Some((array.0.clone(), array.1.as_ref().ok()?.rows()))
    };
    let names = options.expected.iter().chain(options.as_text.names.iter());
    let (first, rows) =
        names.chain(arrays.iter().map(|array| &array.0)).find_map(length).unwrap_or_default();
    let (mut columns, mut faults) = (Vec::new(), HashMap::new());
    for (name, array) in arrays {
        let fault = match array {
            Ok(column) if column.rows() == rows => {
                columns.push(Column::new(name, column.cells, column.declared));
                continue;
            }
            Ok(column) => {
                format!("it has {} rows, but {} has {rows}", column.rows(), quoted(&first))
            }
            Err(Error::Content { fault, .. }) => fault,
            Err(other) => return Err(other),
        };
        if first.is_empty() {
            return Err(Error::at(format!("{file}, array {}", quoted(&name)), fault));
        }
        room = room.checked_sub(rows as u64).ok_or_else(|| Error::at(file, limits::TOO_PACKED))?;
        columns.push(Column::empty(&name, rows));
        faults.insert(name, format!("{fault}; if it is not needed, name the others in `features`"));
    }
    let mut table = table(columns, file, "NumPy arrays")?;
    table.faults = faults;
    Ok(table)
}

fn table(columns: Vec<Column>, file: &str, form: &str) -> Result<Table> {
    let lines = (1..=columns.first().map_or(0, Column::rows)).collect();
    Table::new(Origin { unit: "row", form: form.into(), lines, ..Origin::new(file) }, columns)
}

fn damaged(place: &str, cause: impl std::fmt::Display) -> Error {
    Error::at(
        place,
        format!(
            "the array is cut short or damaged ({}); write it again",
            quoted(&cause.to_string())
        ),
    )
}

/// It has no name yet.
fn column(bytes: &[u8], place: &str) -> Result<Column> {
    guarded_once(|| decode(bytes, place))
        .unwrap_or_else(|| Err(damaged(place, "its header makes no sense")))
}

fn decode(bytes: &[u8], place: &str) -> Result<Column> {
    let array = NpyFile::new(bytes).map_err(|cause| damaged(place, cause))?;
    let refuse = |fault: String| Err(Error::at(place, fault));
    if array.uses_pickled_array() {
        return refuse("it holds Python objects, and unpickling them could run any code; save text with astype(str), and vectors as one 2-D array with numpy.stack".into());
    }
    let (rows, width) = match *array.shape() {
        [rows] => (rows, 1),
        [rows, width] if width > 0 => (rows, width),
        ref shape => {
            return refuse(format!(
                "its shape is {shape:?}; give it one value, or one vector, for each row"
            ));
        }
    };
    let DType::Plain(kind) = array.dtype() else {
        return refuse("it holds records; save each field as an array of an .npz".into());
    };
    let size = kind.num_bytes().unwrap_or(usize::MAX).max(1) as u64;
    if rows.saturating_mul(width).saturating_mul(size) > bytes.len() as u64 {
        return Err(damaged(place, "it has fewer values than its shape"));
    }
    let array = Array {
        is_by_columns: array.order() == Order::Fortran,
        file: array,
        rows: rows as usize,
        width: width as usize,
        place,
    };
    let floats = |numbers: Numbers| numbers.in_form(Form::Float);
    let numbers = match (kind.type_char(), size) {
        (TypeChar::Float, 2) => {
            floats(Vec::from_iter(array.values::<f16>()?.into_iter().map(f32::from)).into())
        }
        (TypeChar::Float, 4) => floats(array.values::<f32>()?.into()),
        (TypeChar::Float, 8) => floats(array.values::<f64>()?.into()),
        (TypeChar::Bool, _) => array.integers::<bool>()?.in_form(Form::Boolean),
        (TypeChar::Int, 1) => array.integers::<i8>()?,
        (TypeChar::Int, 2) => array.integers::<i16>()?,
        (TypeChar::Int, 4) => array.integers::<i32>()?,
        (TypeChar::Int, _) => array.integers::<i64>()?,
        (TypeChar::DateTime | TypeChar::TimeDelta, _) => {
            let Some(unit) = kind.time_units().and_then(nanoseconds) else {
                return refuse(format!(
                    "its unit, that of {kind}, is too fine; save it in nanoseconds"
                ));
            };
            let is_date = kind.type_char() == TypeChar::DateTime;
            let unit = if is_date { TimeUnit::Instant(unit) } else { TimeUnit::Duration(unit) };
            Numbers::of_times(unit, array.values()?)
        }
        (TypeChar::Uint, 1) => array.integers::<u8>()?,
        (TypeChar::Uint, 2) => array.integers::<u16>()?,
        (TypeChar::Uint, 4) => array.integers::<u32>()?,
        (TypeChar::Uint, _) => array.integers::<u64>()?,
        (letters @ (TypeChar::UnicodeStr | TypeChar::ByteStr), _) if width == 1 => {
            let mut texts = Texts::literal();
            let strings = match letters {
                TypeChar::ByteStr => {
                    array.values::<Vec<u8>>()?.iter().map(|own| bytes_text(own).into()).collect()
                }
                _ => array.values::<String>()?,
            };
            strings.iter().for_each(|text| _ = texts.push_string(text));
            return Ok(Column::new("", Cells::Texts(texts), Declared::Text));
        }
        _ => {
            return refuse(format!(
                "its type, {kind}, cannot be read in this shape; save real numbers, or one text for each row"
            ));
        }
    };
    let declared =
        if kind.type_char() == TypeChar::DateTime { Declared::TIME } else { Declared::Nothing };
    let ends = || (1..=rows).map(|row| (row * width) as usize).collect();
    let cells = if width == 1 {
        Cells::Numbers(numbers)
    } else {
        Cells::Vectors(Vectors::new(numbers, ends()))
    };
    Ok(Column::new("", cells, declared))
}

/// A year and a month have their mean lengths, as in NumPy.
fn nanoseconds(unit: TimeUnits) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    Some(match unit {
        TimeUnits::Year => 31_556_952 * SECOND,
        TimeUnits::Month => 2_629_746 * SECOND,
        TimeUnits::Week => 7 * DAY,
        TimeUnits::Day => DAY,
        TimeUnits::Hour => 3600 * SECOND,
        TimeUnits::Minute => 60 * SECOND,
        TimeUnits::Second => SECOND,
        TimeUnits::Millisecond => 1_000_000,
        TimeUnits::Microsecond => 1000,
        TimeUnits::Nanosecond => 1,
        _ => return None,
    })
}

struct Array<'a> {
    file: NpyFile<&'a [u8]>,
    rows: usize,
    width: usize,
    is_by_columns: bool,
    place: &'a str,
}

impl Array<'_> {
    /// Row after row.
    fn values<T: Deserialize + Clone>(self) -> Result<Vec<T>> {
        let stored: Vec<T> = self.file.into_vec().map_err(|cause| damaged(self.place, cause))?;
        let by_rows = (0..stored.len())
            .map(|at| stored[at % self.width * self.rows + at / self.width].clone());
        Ok(if self.is_by_columns { by_rows.collect() } else { stored })
    }

    fn integers<T: Deserialize + Clone + Into<i128>>(self) -> Result<Numbers> {
        let mut numbers = Numbers::default();
        self.values::<T>()?.into_iter().for_each(|value| numbers.push_integer(Some(value.into())));
        Ok(numbers)
    }
}
