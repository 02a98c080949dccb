//! Tells a file's format, and hands out its rows.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::arff::Arff;
use super::delimited::Layout;
use super::parquet::Parquet;
use super::source::{Bytes, Text};
use super::{Format, ReadOptions, libsvm, workbook};
use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::rows::{Data, Table};

const PARQUET: &[u8] = b"PAR1";
const ZIP: &[u8] = b"PK\x03\x04";

/// Reads a data file, all at once or in batches of rows.
pub struct Reader<'a>(Rows<'a>);

enum Rows<'a> {
    Text(Text<'a>, Origin, Syntax),
    Parquet(Parquet),
    /// A sheet is read whole, and handed out once.
    Sheet(Table),
}

enum Syntax {
    Delimited(Layout),
    Arff(Arff),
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
            return Ok(Self(Rows::Parquet(Parquet::from_file(open()?, &name)?)));
        }
        Self::new(open()?, &name, options)
    }

    /// Reads the content of a file that messages will call `name`.
    pub fn new(input: impl Read + 'a, name: &str, options: &ReadOptions) -> Result<Self> {
        let bytes = Bytes::open(input, name)?;
        if bytes.head.starts_with(PARQUET) && bytes.head.contains(&0) {
            return Ok(Self(Rows::Parquet(Parquet::from_bytes(bytes.into_vec(name)?, name)?)));
        }
        if bytes.head.starts_with(ZIP) {
            return Ok(Self(Rows::Sheet(workbook::read(&bytes.into_vec(name)?, name, options)?)));
        }
        let (mut text, encoding) = bytes.into_text(options.encoding.as_deref(), name)?;
        let mut origin = Origin::new(name);
        text.skip_lines(options.skip_lines.unwrap_or(0))?;
        let (head, is_open) =
            (text.peek(100)?, options.format.is_none() && options.delimiter.is_none());
        let syntax = if options.format != Some(Format::Libsvm) && Arff::recognise(head) {
            origin.form = "ARFF".into();
            Syntax::Arff(Arff::new(&mut text, &origin)?)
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
        Ok(Self(Rows::Text(text, origin, syntax)))
    }

    /// Whether every row has been handed out.
    pub fn is_spent(&self) -> bool {
        match &self.0 {
            Rows::Text(text, ..) => text.is_spent(),
            Rows::Parquet(parquet) => parquet.is_spent(),
            Rows::Sheet(table) => table.rows() == 0,
        }
    }

    /// The next rows, from about so many bytes.
    pub fn batch(&mut self, bytes: usize) -> Result<Data> {
        let (text, origin, syntax) = match &mut self.0 {
            Rows::Text(text, origin, syntax) => (text, origin.clone(), syntax),
            Rows::Parquet(parquet) => return parquet.batch(bytes).map(Data::Table),
            Rows::Sheet(table) => {
                let none = Table::new(Origin::new(&table.origin().name), Vec::new())?;
                return Ok(Data::Table(std::mem::replace(table, none)));
            }
        };
        let line = text.line;
        let text = text.take(bytes, matches!(syntax, Syntax::Delimited(_)))?;
        match syntax {
            Syntax::Delimited(layout) => layout.parse(&text, line, origin).map(Data::Table),
            Syntax::Arff(arff) => arff.parse(&text, line, origin).map(Data::Table),
            Syntax::Libsvm => libsvm::parse(&text, line, origin).map(Data::Sparse),
        }
    }

    /// All the rows that are left.
    pub fn all(mut self) -> Result<Data> {
        self.batch(usize::MAX)
    }
}
