//! The content of a data file.

use crate::column::Cells;
use crate::error::Error;
use crate::origin::Origin;
use crate::rows::SparseRows;
use crate::rows::Table;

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

    /// The names of the columns that hold text.
    pub fn text_columns(&self) -> Vec<&str> {
        let Self::Table(table) = self else { return Vec::new() };
        let texts = table.columns().iter().filter(|column| matches!(column.cells, Cells::Texts(_)));
        texts.map(|column| &*column.name).collect()
    }

    /// For each row, its position from 0 among the rows that were read, before any was left out.
    pub fn positions(&self) -> Vec<usize> {
        match self {
            Self::Table(table) => table.positions(),
            Self::Sparse(rows) => (0..rows.rows()).collect(),
        }
    }
}

pub fn no_named_columns(origin: &Origin) -> Error {
    Error::Usage(format!(
        "{} is LIBSVM text, which has no named columns; leave out the options that name one",
        origin.name
    ))
}
