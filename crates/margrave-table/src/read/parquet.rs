//! A Parquet file as a table, some rows at a time.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use serde_json::Value;

use super::arrow_schema;
use super::guard::{guarded, guarded_once};
use super::parquet_column::ColumnSource;
use crate::column::Declared;
use crate::error::{Error, Result};
use crate::limits;
use crate::origin::Origin;
use crate::rows::Table;

/// A batch has at least this many rows, so that starting its threads does not count.
const SMALLEST_BATCH: usize = 8192;

pub(super) struct Parquet {
    file: Box<dyn FileReader>,
    columns: Vec<ColumnSource>,
    name: String,
    rows: usize,
    rows_read: usize,
}

impl Parquet {
    pub fn from_file(file: File, name: &str) -> Result<Self> {
        let length = file.len();
        Self::new(SharedFile { file: Arc::new(Mutex::new(file)), length, position: 0 }, name)
    }

    pub fn from_bytes(bytes: Vec<u8>, name: &str) -> Result<Self> {
        Self::new(Bytes::from(bytes), name)
    }

    fn new(input: impl ChunkReader + Clone + 'static, name: &str) -> Result<Self> {
        let file = guarded_once(|| SerializedFileReader::new(input.clone()));
        let file =
            file.unwrap_or_else(|| Err(undecodable())).map_err(|cause| damaged(name, &cause))?;
        let (groups, metadata) = (file.metadata().row_groups(), file.metadata().file_metadata());
        let total = |sizes: &mut dyn Iterator<Item = i64>| {
            sizes.map(i64::unsigned_abs).fold(0, u64::saturating_add)
        };
        let unpacked = total(&mut groups.iter().map(|group| group.total_byte_size()));
        let rows = total(&mut groups.iter().map(|group| group.num_rows()));
        let mut columns = ColumnSource::all(metadata.schema_descr());
        // A run of equal values is stored once, so the size alone does not show the cells.
        let values = total(
            &mut groups.iter().flat_map(|group| group.columns()).map(|chunk| chunk.num_values()),
        );
        let cells = rows.saturating_mul(columns.len().max(1) as u64).max(values);
        if unpacked > limits::unpacked_bytes(input.len())
            || cells > limits::unpacked_bytes(unpacked.max(input.len()))
        {
            return Err(Error::at(name, limits::TOO_PACKED));
        }
        let entry = |key: &str| {
            metadata.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
        };
        let types =
            entry(arrow_schema::KEY).and_then(|text| arrow_schema::types(text, columns.len()));
        columns
            .iter_mut()
            .zip(types.unwrap_or_default())
            .for_each(|(column, own)| column.arrow = own);
        let pandas: Value = entry("pandas").and_then(|text| text.parse().ok()).unwrap_or_default();
        let indexes = pandas["index_columns"].as_array().cloned().unwrap_or_default();
        for column in &mut columns {
            if column.name.starts_with("__index_level_") {
                column.name.clear();
            } else if indexes.iter().any(|index| *index == *column.name) {
                column.declared = Declared::Unfit("is the index of its data frame");
            }
        }
        Ok(Self {
            file: Box::new(file),
            columns,
            name: name.into(),
            rows: rows as usize,
            rows_read: 0,
        })
    }

    pub fn is_spent(&self) -> bool {
        self.rows_read == self.rows
    }

    /// The next rows, with about so many bytes of values.
    pub fn batch(&mut self, bytes: usize) -> Result<Table> {
        let row_bytes = size_of::<f64>() * self.columns.len().max(1);
        let rows = (bytes / row_bytes).max(SMALLEST_BATCH).min(self.rows - self.rows_read);
        if (rows * row_bytes) as u64 > limits::TEXT_BYTES {
            return Err(Error::at(&self.name, limits::TOO_LARGE));
        }
        let file = &*self.file;
        let columns = guarded(&mut self.columns, |column| column.read(file, rows));
        let columns = columns.ok_or_else(undecodable).and_then(|all| all.into_iter().collect());
        let lines = (self.rows_read + 1..=self.rows_read + rows).collect();
        self.rows_read += rows;
        let origin =
            Origin { unit: "row", form: "Parquet".into(), lines, ..Origin::new(&self.name) };
        Table::new(origin, columns.map_err(|cause| damaged(&self.name, &cause))?)
    }
}

fn undecodable() -> ParquetError {
    ParquetError::General("a value cannot be decoded".into())
}

fn damaged(name: &str, cause: &ParquetError) -> Error {
    Error::at(name, format!("the Parquet file is cut short or damaged ({cause}); write it again"))
}

/// The library's readers of a `File` share one position, so only one thread could use them.
#[derive(Clone)]
struct SharedFile {
    file: Arc<Mutex<File>>,
    length: u64,
    position: u64,
}

impl SharedFile {
    fn at_position<T>(&self, read: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let mut file =
            self.file.lock().map_err(|_| io::Error::other("another reader has failed"))?;
        file.seek(SeekFrom::Start(self.position))?;
        read(&mut file)
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.at_position(|file| file.read(buffer)).inspect(|&count| self.position += count as u64)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes, ParquetError> {
        if position.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("a page ends beyond the file".into()));
        }
        let mut bytes = Vec::with_capacity(length);
        Self { position, ..self.clone() }
            .at_position(|file| file.take(length as u64).read_to_end(&mut bytes))?;
        Ok(bytes.into())
    }
}
