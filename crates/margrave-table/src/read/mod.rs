//! From a file to rows: unpack, decode, tell the format and the layout, parse.

mod arff;
mod arrow_schema;
mod beside;
mod delimited;
mod dialect;
mod guard;
mod header;
mod json_lines;
mod libsvm;
mod numpy;
mod options;
mod parquet;
mod parquet_column;
mod reader;
mod records;
mod sheet;
mod source;
mod workbook;

pub use guard::GUARDED_THREAD;
pub use options::{BlankRows, Delimiter, Format, ReadOptions};
pub use reader::Reader;
