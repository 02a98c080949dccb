//! A Parquet file as a stream of CSV. The shortest spelling of a number gives it back exactly.

use std::fs::File;
use std::io::{self, Read, Write};

use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;

use super::push_cell;
use crate::error::{Error, Result};
use crate::{limits, panics};

pub(super) struct ParquetText {
    rows: RowIter<'static>,
    line: Vec<u8>,
    sent: usize,
}

impl ParquetText {
    pub fn from_file(file: File, name: &str) -> Result<(Self, u64)> {
        Self::new(file, name)
    }

    pub fn from_bytes(bytes: Vec<u8>, name: &str) -> Result<(Self, u64)> {
        Self::new(bytes::Bytes::from(bytes), name)
    }

    /// Also returns the size of its values when unpacked.
    fn new(input: impl ChunkReader + 'static, name: &str) -> Result<(Self, u64)> {
        let stored = input.len();
        let reader = guarded(|| SerializedFileReader::new(input)).map_err(|cause| {
            Error::at(
                name,
                format!("the Parquet file is cut short or damaged ({cause}); write it again"),
            )
        })?;
        let sizes = reader
            .metadata()
            .row_groups()
            .iter()
            .map(|group| group.total_byte_size().unsigned_abs());
        let unpacked = sizes.fold(0, u64::saturating_add);
        if unpacked > limits::unpacked_bytes(stored) {
            return Err(Error::at(name, limits::TOO_PACKED));
        }
        let mut line = Vec::new();
        for (at, field) in
            reader.metadata().file_metadata().schema().get_fields().iter().enumerate()
        {
            line.extend((at > 0).then_some(b','));
            let is_index = field.name().starts_with("__index_level_");
            push_cell(if is_index { "" } else { field.name() }, &mut line);
        }
        line.push(b'\n');
        Ok((
            Self { rows: RowIter::from_file_into(Box::new(reader)), line, sent: 0 },
            unpacked.max(stored),
        ))
    }

    fn render_next_row(&mut self) -> io::Result<()> {
        self.sent = 0;
        self.line.clear();
        let Some(row) = guarded(|| self.rows.next().transpose()).map_err(io::Error::other)? else {
            return Ok(());
        };
        for (at, (_, field)) in row.get_column_iter().enumerate() {
            self.line.extend((at > 0).then_some(b','));
            match field {
                // A row of empty cells would pass for a blank line.
                Field::Null if at == 0 => self.line.extend(b"NA"),
                Field::Null => {}
                Field::Float(number) => write!(self.line, "{number:?}")?,
                Field::Double(number) => write!(self.line, "{number:?}")?,
                Field::Str(text) => push_cell(text, &mut self.line),
                Field::Bytes(bytes) => {
                    push_cell(&String::from_utf8_lossy(bytes.data()), &mut self.line)
                }
                other => push_cell(
                    &guarded(|| Ok(other.to_string())).map_err(io::Error::other)?,
                    &mut self.line,
                ),
            }
        }
        self.line.push(b'\n');
        Ok(())
    }
}

impl Read for ParquetText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.sent == self.line.len() {
            self.render_next_row()?;
        }
        (&self.line[self.sent..]).read(buffer).inspect(|count| self.sent += count)
    }
}

/// The library panics on some damage, and on a few types that it has no conversion for.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ParquetError> {
    panics::caught(read)
        .unwrap_or_else(|| Err(ParquetError::General("a value cannot be decoded".into())))
}
