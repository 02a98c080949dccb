//! The data file, and the flag that picks its rows.

use std::path::{Path, PathBuf};

use crate::error::Result;
use clap::Args;
use margrave_table::internal::{Condition, Data, ReadOptions, Reader};

use super::file::FileArgs;

#[derive(Args)]
pub struct DataArgs {
    /// A table (CSV, TSV, xlsx, Parquet, JSON Lines, .npy, .npz) or LIBSVM text, plain or compressed;
    /// - is the standard input
    #[arg(value_name = "DATA", help_heading = "Arguments")]
    pub path: PathBuf,
    /// Add the columns of this file, row by row; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Rows of a table")]
    pub with: Vec<PathBuf>,
    /// Keep the rows where COL=VALUE or COL!=VALUE; no VALUE means missing. If repeated, all must
    /// hold
    #[arg(long = "where", value_name = "CONDITION", help_heading = "Rows of a table")]
    pub conditions: Vec<Condition>,
    #[command(flatten)]
    pub file: FileArgs,
}

impl DataArgs {
    pub fn inputs(&self) -> Vec<&Path> {
        self.with.iter().chain([&self.path]).map(PathBuf::as_path).collect()
    }

    pub fn open(&self, options: &ReadOptions) -> Result<Reader<'static>> {
        Ok(Reader::open(&self.path, options)?.with(&self.with, options)?)
    }

    /// The rows that meet the conditions.
    pub fn read(&self, options: &ReadOptions) -> Result<Data> {
        let mut data = self.open(options)?.all()?;
        data.filter(&self.conditions, true)?;
        Ok(data)
    }
}
