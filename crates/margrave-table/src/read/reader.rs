//! Tells a file's format, and hands out its rows.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::arff::Arff;
use super::delimited::Layout;
use super::json_lines::JsonLines;
use super::parquet::Parquet;
use super::source::{Bytes, Text};
use super::{Format, ReadOptions, libsvm, numpy, workbook};
use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::rows::{Data, Table, no_named_columns};

const PARQUET: &[u8] = b"PAR1";
const ZIP: &[u8] = b"PK\x03\x04";

/// Reads a data file, all at once or in batches of rows.
pub struct Reader<'a> {
    rows: Rows<'a>,
    /// Further files, whose columns go beside the rows.
    beside: Vec<Table>,
    rows_read: usize,
}

enum Rows<'a> {
    Text(Text<'a>, Origin, Syntax),
    Parquet(Parquet),
    /// A sheet or an array is read whole, and handed out once.
    Whole(Table),
}

enum Syntax {
    Delimited(Layout),
    Arff(Arff),
    JsonLines(JsonLines),
    Libsvm,
}

impl<'a> Reader<'a> {
    /// Opens a file, or the standard input if the path is `-`.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(io::stdin().lock(), "the standard input", options);
        }
        let open = || File::open(path).map_err(|cause| Error::io(path, cause));
        let (name, mut start) = (path.display().to_string(), [0; 4]);
        // Straight from its file, Parquet need not be held in memory.
        if path.is_file() && open()?.read_exact(&mut start).is_ok() && start == PARQUET {
            return Ok(Self::of(Rows::Parquet(Parquet::from_file(open()?, &name)?)));
        }
        Self::new(open()?, &name, options)
    }

    /// Reads the content of a file that messages will call `name`.
    pub fn new(input: impl Read + 'a, name: &str, options: &ReadOptions) -> Result<Self> {
        let bytes = Bytes::open(input, name)?;
        if bytes.head.starts_with(PARQUET) && bytes.head.contains(&0) {
            return Ok(Self::of(Rows::Parquet(Parquet::from_bytes(bytes.into_vec(name)?, name)?)));
        }
        if bytes.head.starts_with(numpy::MAGIC) {
            return Ok(Self::of(Rows::Whole(numpy::read_array(&bytes.into_vec(name)?, name)?)));
        }
        if bytes.head.starts_with(ZIP) {
            let bytes = bytes.into_vec(name)?;
            return Ok(Self::of(Rows::Whole(match numpy::is_archive(&bytes) {
                true => numpy::read_archive(&bytes, name)?,
                false => workbook::read(&bytes, name, options)?,
            })));
        }
        let (mut text, encoding) = bytes.into_text(options.encoding.as_deref(), name)?;
        let mut origin = Origin::new(name);
        text.skip_lines(options.skip_lines.unwrap_or(0))?;
        let (head, is_open) =
            (text.peek(100)?, options.format.is_none() && options.delimiter.is_none());
        let syntax = if options.format != Some(Format::Libsvm) && Arff::recognise(head) {
            origin.form = "ARFF".into();
            Syntax::Arff(Arff::new(&mut text, &origin)?)
        } else if is_open && JsonLines::recognise(head) {
            origin.form = "JSON Lines".into();
            Syntax::JsonLines(JsonLines::default())
        } else if options.format == Some(Format::Libsvm)
            || is_open && libsvm::recognise(head, &options.expected)
        {
            origin.form = "LIBSVM text".into();
            Syntax::Libsvm
        } else {
            let layout = Layout::new(&mut text, options, &origin)?;
            origin.form = format!("{encoding} text, {}", layout.describe());
            Syntax::Delimited(layout)
        };
        Ok(Self::of(Rows::Text(text, origin, syntax)))
    }

    fn of(rows: Rows<'a>) -> Self {
        Self { rows, beside: Vec::new(), rows_read: 0 }
    }

    /// Adds the columns of these files, row by row. They are read whole.
    pub fn with(mut self, paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        for path in paths {
            match Self::open(path, options)?.all()? {
                Data::Table(table) => self.beside.push(table),
                Data::Sparse(rows) => return Err(no_named_columns(&rows.origin)),
            }
        }
        Ok(self)
    }

    /// Whether every row has been handed out.
    pub fn is_spent(&self) -> bool {
        match &self.rows {
            Rows::Text(text, ..) => text.is_spent(),
            Rows::Parquet(parquet) => parquet.is_spent(),
            Rows::Whole(table) => table.rows() == 0,
        }
    }

    /// The next rows, from about so many bytes.
    pub fn batch(&mut self, bytes: usize) -> Result<Data> {
        let mut data = self.own_batch(bytes)?;
        let rows = self.rows_read..self.rows_read + data.rows();
        self.rows_read = rows.end;
        for other in &self.beside {
            let Data::Table(table) = data else { return Err(no_named_columns(data.origin())) };
            if other.rows() < rows.end || other.rows() > rows.end && self.is_spent() {
                let least = if self.is_spent() { "" } else { "at least " };
                return Err(other.origin().error(format!(
                    "it has {} rows, but {} has {least}{}; `with` needs the same rows, in the same order",
                    other.rows(),
                    table.origin().name,
                    rows.end
                )));
            }
            data = Data::Table(table.joined(other, &Vec::from_iter(rows.clone()))?);
        }
        Ok(data)
    }

    fn own_batch(&mut self, bytes: usize) -> Result<Data> {
        let (text, origin, syntax) = match &mut self.rows {
            Rows::Text(text, origin, syntax) => (text, origin.clone(), syntax),
            Rows::Parquet(parquet) => return parquet.batch(bytes).map(Data::Table),
            Rows::Whole(table) => {
                let none = Table::new(Origin::new(&table.origin().name), Vec::new())?;
                return Ok(Data::Table(std::mem::replace(table, none)));
            }
        };
        let line = text.line;
        let text = text.take(bytes, matches!(syntax, Syntax::Delimited(_)))?;
        match syntax {
            Syntax::Delimited(layout) => layout.parse(&text, line, origin).map(Data::Table),
            Syntax::Arff(arff) => arff.parse(&text, line, origin).map(Data::Table),
            Syntax::JsonLines(keys) => keys.parse(&text, line, origin).map(Data::Table),
            Syntax::Libsvm => libsvm::parse(&text, line, origin).map(Data::Sparse),
        }
    }

    /// All the rows that are left.
    pub fn all(mut self) -> Result<Data> {
        self.batch(usize::MAX)
    }
}
