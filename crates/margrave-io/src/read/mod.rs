//! From a file to rows: unpack, decode, tell the format and the layout, parse.

mod delimited;
mod dialect;
mod header;
mod libsvm;
mod options;
mod parquet;
mod records;
mod source;
mod workbook;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::rc::Rc;

use self::delimited::Layout;
pub(crate) use self::libsvm::read_pairs;
pub use self::options::{AsText, Delimiter, Format, ReadOptions};
use self::parquet::ParquetText;
use self::source::{Bytes, Text};
use crate::cell::{Decimal, neutralise};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::panics;

const PARQUET: &[u8] = b"PAR1";
const ZIP: &[u8] = b"PK\x03\x04";

/// Reads a data file, all at once or in batches of rows.
pub struct Reader<'a> {
    text: Text<'a>,
    origin: Origin,
    /// `None` for LIBSVM text.
    layout: Option<Layout>,
}

impl<'a> Reader<'a> {
    /// Opens a file, or the standard input if the path is `-`.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(io::stdin().lock(), "the standard input", options);
        }
        let open = || File::open(path).map_err(|cause| Error::io("read", path, cause));
        let (name, mut start) = (path.display().to_string(), [0; 4]);
        // Straight from its file, Parquet need not be held in memory.
        if path.is_file() && open()?.read_exact(&mut start).is_ok() && start == PARQUET {
            return Self::of_parquet(ParquetText::from_file(open()?, &name)?, &name, options);
        }
        Self::new(open()?, &name, options)
    }

    /// Reads the content of a file that messages will call `name`.
    pub fn new(input: impl Read + 'a, name: &str, options: &ReadOptions) -> Result<Self> {
        let bytes = Bytes::open(input, name)?;
        if bytes.head.starts_with(PARQUET) && bytes.head.contains(&0) {
            return Self::of_parquet(
                ParquetText::from_bytes(bytes.into_vec(name)?, name)?,
                name,
                options,
            );
        }
        if bytes.head.starts_with(ZIP) {
            return Self::of_workbook(&bytes.into_vec(name)?, name, options);
        }
        let (mut text, encoding) = bytes.into_text(options.encoding.as_deref(), name)?;
        let mut origin = Origin::new(name);
        text.skip_lines(options.skip_lines.unwrap_or(0))?;
        let is_libsvm = match options.format {
            Some(format) => format == Format::Libsvm,
            None => {
                options.delimiter.is_none() && libsvm::recognise(text.peek(100)?, &options.expected)
            }
        };
        let layout = (!is_libsvm).then(|| Layout::new(&mut text, options, &origin)).transpose()?;
        origin.form = match &layout {
            Some(layout) => {
                format!("{encoding} text, {}, {}", layout.dialect(), layout.heading("line"))
            }
            None => "LIBSVM text".into(),
        };
        Ok(Self { text, origin, layout })
    }

    fn of_workbook(bytes: &[u8], name: &str, options: &ReadOptions) -> Result<Self> {
        let sheet = panics::caught(|| workbook::sheet(bytes, options.sheet.as_deref(), name))
            .unwrap_or_else(|| Err(Error::at(name, "the workbook is damaged; save it again")))?;
        let size = Rc::new(Cell::new(sheet.csv.len() as u64));
        let mut text = Text::new(Box::new(Cursor::new(sheet.csv)), size, name);
        text.skip_lines(options.skip_lines.unwrap_or(0))?;
        let mut origin = Origin { unit: "row", ..Origin::new(name) };
        let layout = Layout::new(&mut text, &rendered(options), &origin)?;
        origin.form = format!("xlsx, sheet {:?}, {}", sheet.name, layout.heading("row"));
        Ok(Self { text, origin, layout: Some(layout) })
    }

    fn of_parquet(
        (rows, size): (ParquetText, u64),
        name: &str,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut text = Text::new(Box::new(rows), Rc::new(Cell::new(size)), name);
        // The names are no row.
        text.line = 0;
        let origin = Origin { unit: "row", form: "Parquet".into(), ..Origin::new(name) };
        let options = ReadOptions { header: Some(true), skip_lines: Some(0), ..rendered(options) };
        let layout = Some(Layout::new(&mut text, &options, &origin)?);
        Ok(Self { text, origin, layout })
    }

    /// Whether every row has been handed out.
    pub fn is_spent(&self) -> bool {
        self.text.is_spent()
    }

    /// The next rows, from about so many bytes of text.
    pub fn batch(&mut self, bytes: usize) -> Result<Data> {
        let line = self.text.line;
        let text = self.text.take(bytes, self.layout.is_some())?;
        match &self.layout {
            Some(layout) => layout.parse(&text, line, self.origin.clone()).map(Data::Table),
            None => libsvm::parse(&text, line, self.origin.clone()).map(Data::Sparse),
        }
    }

    /// All the rows that are left.
    pub fn all(mut self) -> Result<Data> {
        self.batch(usize::MAX)
    }
}

/// The options for the CSV that a typed format is turned into.
fn rendered(options: &ReadOptions) -> ReadOptions {
    ReadOptions {
        delimiter: Some(Delimiter::COMMA),
        decimal: Some(Decimal::Point),
        ..options.clone()
    }
}

/// Adds a cell to such CSV, on one line so that lines count rows.
fn push_cell(text: &str, line: &mut Vec<u8>) {
    let text = neutralise(text);
    match text.contains([',', '"', '\n', '\r', '\0']) {
        true => line.extend(
            format!("\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r', '\0'], " ")).bytes(),
        ),
        false => line.extend(text.bytes()),
    }
}
