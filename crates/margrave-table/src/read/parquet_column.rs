//! One column of a Parquet file, as the type that it declares.

use std::any::Any;

use half::f16;
use margrave::internal::with_room;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit as Unit, Type as Physical};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::FileReader;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type};
use serde_json::Value;

use super::arrow_schema::ArrowType;
use crate::column::{
    Cells, Column, Declared, Form, Numbers, Texts, TimeUnit, Vectors, bytes_text, one_line,
};

/// Values are decoded this many at a time, which stay in the processor's cache.
const RUN: usize = 8192;

/// Room is made for at most so many rows on the word of the file's footer.
const TRUSTED_ROWS: usize = 1 << 22;
const NESTED: &str = "holds records, or lists of other things than numbers";

pub(super) struct ColumnSource {
    pub name: String,
    pub declared: Declared,
    pub arrow: ArrowType,
    /// Its position among the file's leaves, and its type; `None` if it is nested.
    leaf: Option<(usize, ColumnDescPtr)>,
    /// Where reading has got to: a `ColumnReaderImpl` of the column's type.
    reader: Option<Box<dyn Any + Send>>,
    next_group: usize,
    /// In a column of lists, where each row that is being read ends among the values.
    ends: Vec<usize>,
}

/// What the stored values stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    /// With so many digits after the point.
    Decimal(i32),
    Time(TimeUnit),
    Half,
    Uuid,
}

impl ColumnSource {
    /// One for each field at the top of the schema.
    pub fn all(schema: &SchemaDescriptor) -> Vec<Self> {
        let nested = |name: &str| Self {
            name: one_line(name),
            declared: Declared::NESTED,
            arrow: ArrowType::default(),
            leaf: None,
            reader: None,
            next_group: 0,
            ends: Vec::new(),
        };
        let mut all = Vec::from_iter(
            schema.root_schema().get_fields().iter().map(|field| nested(field.name())),
        );
        for (position, leaf) in schema.columns().iter().enumerate() {
            let root = schema.get_column_root(position);
            if leaf.max_rep_level() == 0 && leaf.path().parts().len() == 1
                || is_list_of_numbers(root, leaf)
            {
                let source = &mut all[schema.get_column_root_idx(position)];
                (source.leaf, source.declared) =
                    (Some((position, leaf.clone())), Declared::Nothing);
            } else if leaf.converted_type() == ConvertedType::UTF8 && is_list(root, leaf) {
                // It is no feature, but may hold votes.
                all[schema.get_column_root_idx(position)].leaf = Some((position, leaf.clone()));
            }
        }
        all
    }

    /// The next so many rows.
    pub fn read(&mut self, file: &dyn FileReader, rows: usize) -> Result<Column> {
        let Some((_, leaf)) = self.leaf.clone() else {
            let cells = Cells::Numbers(vec![f32::NAN; rows].into());
            return Ok(Column {
                gap_note: Some(NESTED),
                ..Column::new(&self.name, cells, self.declared)
            });
        };
        let duration = self.arrow.duration.filter(|_| leaf.physical_type() == Physical::INT64);
        let meaning =
            duration.map_or(meaning(&leaf), |unit| Meaning::Time(TimeUnit::Duration(unit)));
        let wanted = (file, rows);
        let mut sink = Sink {
            meaning,
            numbers: Numbers::default(),
            counts: Vec::new(),
            texts: Texts::literal(),
        };
        let (mut single, mut double) = (Vec::new(), Vec::new());
        match (leaf.physical_type(), meaning) {
            (Physical::DOUBLE, _) => {
                double = with_room(rows.min(TRUSTED_ROWS));
                self.each::<DoubleType>(wanted, |v| double.push(v.copied().unwrap_or(f64::NAN)))
            }
            (Physical::FLOAT, _) => {
                single = with_room(rows.min(TRUSTED_ROWS));
                self.each::<FloatType>(wanted, |v| single.push(v.copied().unwrap_or(f32::NAN)))
            }
            (Physical::BOOLEAN, _) => {
                self.each::<BoolType>(wanted, |v| sink.integer(v.map(|&v| v.into())))
            }
            (Physical::INT32, Meaning::Unsigned) => self
                .each::<Int32Type>(wanted, |v| sink.integer(v.map(|v| v.cast_unsigned().into()))),
            (Physical::INT64, Meaning::Unsigned) => self
                .each::<Int64Type>(wanted, |v| sink.integer(v.map(|v| v.cast_unsigned().into()))),
            (Physical::INT32, _) => {
                self.each::<Int32Type>(wanted, |v| sink.integer(v.map(|&v| v.into())))
            }
            (Physical::INT64, _) => {
                self.each::<Int64Type>(wanted, |v| sink.integer(v.map(|&v| v.into())))
            }
            (Physical::INT96, _) => {
                self.each::<Int96Type>(wanted, |v| sink.integer(v.map(|v| v.to_micros().into())))
            }
            (Physical::BYTE_ARRAY, _) => {
                self.each::<ByteArrayType>(wanted, |v| sink.bytes(v.map(|v| v.data())))
            }
            (Physical::FIXED_LEN_BYTE_ARRAY, Meaning::Half) => {
                self.each::<FixedLenByteArrayType>(wanted, |v| {
                    let bytes = v.and_then(|v| v.data().try_into().ok());
                    single.push(bytes.map_or(f32::NAN, |bytes| f16::from_le_bytes(bytes).into()));
                })
            }
            (Physical::FIXED_LEN_BYTE_ARRAY, _) => {
                self.each::<FixedLenByteArrayType>(wanted, |v| sink.bytes(v.map(|v| v.data())))
            }
        }?;
        let numbers =
            |numbers: Numbers, form| (Cells::Numbers(numbers.in_form(form)), Declared::Nothing);
        let (cells, declared) = match (leaf.physical_type(), meaning) {
            (Physical::DOUBLE, _) => numbers(double.into(), Form::Float),
            (Physical::FLOAT, _) | (_, Meaning::Half) => numbers(single.into(), Form::Float),
            (Physical::BOOLEAN, _) => numbers(sink.numbers, Form::Boolean),
            (_, Meaning::Time(unit)) => {
                let declared = if duration.is_some() { Declared::Nothing } else { Declared::TIME };
                (Cells::Numbers(Numbers::of_times(unit, sink.counts)), declared)
            }
            _ if sink.numbers.is_empty() && rows > 0 => (Cells::Texts(sink.texts), Declared::Text),
            (_, Meaning::Decimal(scale @ 1..=76)) => {
                numbers(sink.numbers, Form::Fixed(scale as usize))
            }
            _ => numbers(sink.numbers, Form::Plain),
        };
        let (cells, declared) = match cells {
            Cells::Numbers(_) if self.arrow.is_categorical && leaf.max_rep_level() == 0 => {
                (cells, Declared::Categories)
            }
            _ if leaf.max_rep_level() == 0 => (cells, declared),
            Cells::Texts(items) if self.declared == Declared::NESTED => {
                (Cells::Texts(as_json_lists(&items, &std::mem::take(&mut self.ends))), declared)
            }
            Cells::Numbers(numbers) => {
                (Cells::Vectors(Vectors::new(numbers, std::mem::take(&mut self.ends))), declared)
            }
            _ => (
                Cells::Vectors(Vectors::new(Numbers::default(), std::mem::take(&mut self.ends))),
                Declared::Nothing,
            ),
        };
        Ok(Column::new(
            &self.name,
            cells,
            if self.declared == Declared::Nothing { declared } else { self.declared },
        ))
    }

    /// Visits the next so many values, with `None` for a null.
    fn each<T: DataType>(
        &mut self,
        (file, rows): (&dyn FileReader, usize),
        mut visit: impl FnMut(Option<&T::T>),
    ) -> Result<()> {
        let (mut left, mut levels, mut repeats, mut values) =
            (rows, Vec::new(), Vec::new(), Vec::new());
        let list =
            self.leaf.as_ref().map(|leaf| leaf.1.clone()).filter(|leaf| leaf.max_rep_level() > 0);
        while left > 0 {
            levels.clear();
            repeats.clear();
            values.clear();
            let reader = self.reader::<T>(file)?;
            let (read, ..) = reader.read_records(
                left.min(RUN),
                Some(&mut levels),
                Some(&mut repeats),
                &mut values,
            )?;
            if let Some(leaf) = &list {
                let (whole, mut present) = (leaf.max_def_level(), values.iter());
                // One level below a value is a null, if items may be; anything less is no item.
                let least = whole
                    - i16::from(
                        leaf.self_type().get_basic_info().repetition() == Repetition::OPTIONAL,
                    );
                for (&level, &repeat) in levels.iter().zip(&repeats) {
                    if repeat == 0 {
                        self.ends.push(self.ends.last().copied().unwrap_or(0));
                    }
                    if let Some(end) = self.ends.last_mut().filter(|_| level >= least) {
                        visit(if level == whole { present.next() } else { None });
                        *end += 1;
                    }
                }
            } else if values.len() == read {
                values.iter().for_each(|value| visit(Some(value)));
            } else {
                let mut present = values.iter();
                levels
                    .iter()
                    .take(read)
                    .for_each(|&level| visit(if level > 0 { present.next() } else { None }));
            }
            self.reader.take_if(|_| read == 0);
            left = left.saturating_sub(read);
        }
        Ok(())
    }

    fn reader<T: DataType>(&mut self, file: &dyn FileReader) -> Result<&mut ColumnReaderImpl<T>> {
        if let (None, Some((position, _))) = (&self.reader, &self.leaf)
            && self.next_group < file.num_row_groups()
        {
            let reader = file.get_row_group(self.next_group)?.get_column_reader(*position)?;
            self.reader = T::get_column_reader(reader).map(|reader| Box::new(reader) as _);
            self.next_group += 1;
        }
        let reader = self.reader.as_mut().and_then(|reader| reader.downcast_mut());
        reader.ok_or_else(|| ParquetError::EOF(format!("the column {:?} ends early", self.name)))
    }
}

fn is_list_of_numbers(root: &Type, leaf: &ColumnDescPtr) -> bool {
    let is_number = match (leaf.physical_type(), meaning(leaf)) {
        (_, Meaning::Time(_)) => false,
        (_, Meaning::Half | Meaning::Decimal(_)) => true,
        (physical, _) => !matches!(physical, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY),
    };
    is_number && is_list(root, leaf)
}

/// Each row's texts as JSON Lines has them. `ends` says where they end.
fn as_json_lists(items: &Texts, ends: &[usize]) -> Texts {
    let (mut lists, mut items, mut start) = (Texts::literal(), items.iter(), 0);
    for &end in ends {
        let own = Vec::from_iter(items.by_ref().take(end - start));
        lists.push(&if own.is_empty() { String::new() } else { Value::from(own).to_string() });
        start = end;
    }
    lists
}

/// A list's groups each have one field, which leads to a leaf that repeats once.
fn is_list(root: &Type, leaf: &ColumnDescPtr) -> bool {
    let mut inner = std::iter::successors(Some(root), |kind| {
        kind.is_group().then(|| kind.get_fields().first())?.map(|field| &**field)
    });
    leaf.max_rep_level() == 1
        && leaf.path().parts().len() <= 3
        && inner.all(|kind| kind.is_primitive() || kind.get_fields().len() == 1)
}

fn meaning(leaf: &ColumnDescPtr) -> Meaning {
    let nanoseconds = |unit: &Unit| match unit {
        Unit::MILLIS => 1_000_000,
        Unit::MICROS => 1000,
        Unit::NANOS => 1,
    };
    // Older writers give only the converted type, which has no nanoseconds.
    match (leaf.logical_type_ref(), leaf.converted_type()) {
        _ if leaf.physical_type() == Physical::INT96 => Meaning::Time(TimeUnit::Instant(1000)),
        (Some(LogicalType::Timestamp(time)), _) => {
            Meaning::Time(TimeUnit::Instant(nanoseconds(&time.unit)))
        }
        (Some(LogicalType::Time(time)), _) => {
            Meaning::Time(TimeUnit::OfDay(nanoseconds(&time.unit)))
        }
        (Some(LogicalType::Float16), _) => Meaning::Half,
        (Some(LogicalType::Uuid), _) => Meaning::Uuid,
        (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Time(TimeUnit::Instant(1_000_000)),
        (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Time(TimeUnit::Instant(1000)),
        (_, ConvertedType::TIME_MILLIS) => Meaning::Time(TimeUnit::OfDay(1_000_000)),
        (_, ConvertedType::TIME_MICROS) => Meaning::Time(TimeUnit::OfDay(1000)),
        (_, ConvertedType::DATE) => Meaning::Time(TimeUnit::Days),
        (_, ConvertedType::DECIMAL) => Meaning::Decimal(leaf.type_scale()),
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned,
        _ => Meaning::Plain,
    }
}

/// Takes the values that are not floats.
struct Sink {
    meaning: Meaning,
    numbers: Numbers,
    counts: Vec<i64>,
    texts: Texts,
}

impl Sink {
    fn integer(&mut self, value: Option<i128>) {
        match self.meaning {
            Meaning::Decimal(scale @ 1..) => {
                self.numbers.push(value.map_or(f64::NAN, |value| value as f64 / 10f64.powi(scale)))
            }
            Meaning::Time(_) => self.counts.push(value.map_or(Numbers::NO_TIME, |own| own as i64)),
            _ => self.numbers.push_integer(value),
        }
    }

    fn bytes(&mut self, bytes: Option<&[u8]>) {
        match (self.meaning, bytes.unwrap_or_default()) {
            (Meaning::Decimal(_), []) => self.integer(None),
            // Two's complement, with the highest byte first.
            (Meaning::Decimal(scale), [first, rest @ ..]) => {
                let shifted =
                    |sum: i128, &byte: &u8| Some(sum.checked_mul(256)? + i128::from(byte));
                let roughly = || {
                    rest.iter().fold(f64::from(first.cast_signed()), |sum, &byte| {
                        256.0 * sum + f64::from(byte)
                    })
                };
                match rest.iter().try_fold(first.cast_signed().into(), shifted) {
                    Some(value) => self.integer(Some(value)),
                    None => self.numbers.push(roughly() / 10f64.powi(scale)),
                }
            }
            (Meaning::Uuid, bytes) => {
                _ = self
                    .texts
                    .push(&String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))))
            }
            _ if bytes.is_none() => _ = self.texts.push(""),
            (_, bytes) => _ = self.texts.push_string(&bytes_text(bytes)),
        }
    }
}
