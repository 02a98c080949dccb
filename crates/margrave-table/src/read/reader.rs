//! Tells a file's format, and hands out its rows.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::arff::Arff;
use super::beside::Beside;
use super::delimited::Layout;
use super::json_lines::JsonLines;
use super::parquet::Parquet;
use super::source::{Bytes, Text};
use super::{BlankRows, Format, ReadOptions, libsvm, numpy, workbook};
use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::rows::{Data, Table, no_named_columns};

const PARQUET: &[u8] = b"PAR1";
const ZIP: &[u8] = b"PK\x03\x04";

/// Reads a data file, all at once or in batches of rows.
pub struct Reader<'a> {
    rows: Rows<'a>,
    /// Further files, whose columns go beside the rows.
    beside: Beside,
    /// `Kept` for a format in which no row is there for the layout's sake.
    blank_rows: BlankRows,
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
            if numpy::is_archive(&bytes) {
                return Ok(Self::of(Rows::Whole(numpy::read_archive(&bytes, name, options)?)));
            }
            let sheet = Rows::Whole(workbook::read(&bytes, name, options)?);
            return Ok(Self { blank_rows: options.blank_rows, ..Self::of(sheet) });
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
        let blank_rows = if matches!(syntax, Syntax::Delimited(_)) {
            options.blank_rows
        } else {
            BlankRows::Kept
        };
        Ok(Self { blank_rows, ..Self::of(Rows::Text(text, origin, syntax)) })
    }

    fn of(rows: Rows<'a>) -> Self {
        Self { rows, beside: Beside::default(), blank_rows: BlankRows::Kept }
    }

    /// Adds the columns of these files, row by row. They are read whole.
    pub fn with(mut self, paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        for path in paths {
            self.beside.add(Self::open(path, &Beside::options(options))?.all()?, options)?;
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
        let mut table = match self.own_batch(bytes)? {
            Data::Table(table) => table,
            rows if self.beside.is_empty() => return Ok(rows),
            rows => return Err(no_named_columns(rows.origin())),
        };
        let is_last = self.is_spent();
        table = self.beside.join(table, is_last)?;
        let rows = match self.blank_rows {
            BlankRows::Dropped => {
                Vec::from_iter((0..table.rows()).filter(|&at| !table.is_blank(at)))
            }
            BlankRows::Inner if is_last => Vec::from_iter(0..table.filled_rows()),
            _ => return Ok(Data::Table(table)),
        };
        if let dropped @ 1.. = table.rows() - rows.len() {
            let note = format!("rows of empty cells at the end are passed over: {dropped}");
            table.notes.extend((self.blank_rows == BlankRows::Inner).then_some(note));
            table.keep(&rows);
        }
        Ok(Data::Table(table))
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
            Syntax::Delimited(layout) => {
                let mut table = layout.parse(&text, line, origin)?;
                // Where each row gets a line of output, one that is taken for units shifts the rest.
                let is_first = |&&own: &&usize| own + 1 == line;
                let skipped = layout.skipped().last().filter(is_first);
                if let Some(line) = skipped.filter(|_| self.blank_rows != BlankRows::Dropped) {
                    table.notes.push(format!(
                        "line {line} is taken for units or dashes, and so for no row; if it is \
                         one, leave its cells empty"
                    ));
                }
                Ok(Data::Table(table))
            }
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
