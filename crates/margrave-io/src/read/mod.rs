//! From a file to rows: decompress, decode, tell the format, parse.

mod delimited;
mod libsvm;

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::sparse::SparseRows;
use crate::table::Table;

const FORMATS: &str = "save it as CSV or LIBSVM text in UTF-8, plain or compressed with gzip";

/// The content of a data file.
#[derive(Clone, Debug)]
pub enum Data {
    /// Named columns.
    Table(Table),
    /// LIBSVM text.
    Sparse(SparseRows),
}

impl Data {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Table(table) => table.rows(),
            Self::Sparse(rows) => rows.rows(),
        }
    }

    /// Where the rows came from.
    pub fn origin(&self) -> &Origin {
        match self {
            Self::Table(table) => table.origin(),
            Self::Sparse(rows) => &rows.origin,
        }
    }

    /// Reads a file, whose format is told from its content. The columns named in `as_text` keep
    /// their spelling even if they hold numbers, as labels must.
    pub fn read(path: &Path, as_text: &[&str]) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, cause))?;
        Self::from_bytes(bytes, &path.display().to_string(), as_text)
    }

    /// As [`read`](Self::read), on the content of a file that messages will call `name`.
    pub fn from_bytes(bytes: Vec<u8>, name: &str, as_text: &[&str]) -> Result<Self> {
        let text = decode(bytes, name)?;
        if libsvm::recognise(&text) {
            libsvm::parse(&text, name).map(Self::Sparse)
        } else {
            let mut table = delimited::parse(&text, name, as_text)?;
            table.as_text = as_text.iter().map(|&name| name.into()).collect();
            Ok(Self::Table(table))
        }
    }
}

impl From<Data> for Cow<'_, Data> {
    fn from(data: Data) -> Self {
        Cow::Owned(data)
    }
}

impl<'a> From<&'a Data> for Cow<'a, Data> {
    fn from(data: &'a Data) -> Self {
        Cow::Borrowed(data)
    }
}

fn decode(bytes: Vec<u8>, name: &str) -> Result<String> {
    let plain: Box<dyn Read> = match niffler::get_reader(Box::new(&bytes[..])) {
        Ok((reader, _)) => reader,
        Err(niffler::Error::FileTooShort) => Box::new(&bytes[..]),
        Err(_) => return Err(Error::at(name, format!("its compression is not gzip; {FORMATS}"))),
    };
    let mut decoded = Vec::with_capacity(bytes.len());
    let mut decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain);
    decoder.read_to_end(&mut decoded).map_err(|cause: io::Error| {
        Error::at(name, format!("the compressed data is cut short or damaged ({cause})"))
    })?;
    if decoded.contains(&0) {
        return Err(Error::at(name, format!("this is not a text file; {FORMATS}")));
    }
    let text = String::from_utf8(decoded).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Error::at_line(name, 1 + line_ends(valid), format!("the text is not UTF-8; {FORMATS}"))
    })?;
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

fn line_ends(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}
