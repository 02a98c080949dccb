//! Columns from Python as a table.

use margrave_io::{Cells, Column, Data, Origin, Table, Texts};
use pyo3::prelude::*;

use crate::error::Result;
use crate::input::{Array, PackedMatrix, slice};

/// `_columns.Cells`: numbers, or the distinct texts and each row's position among them.
#[derive(FromPyObject)]
pub enum PyCells<'py> {
    Numbers(Array<'py, f64>),
    Texts(Vec<String>, Array<'py, usize>),
}

/// `_columns.Table`.
#[derive(FromPyObject)]
pub struct PyTable<'py> {
    name: String,
    columns: Vec<(String, PyCells<'py>)>,
    features: Option<PackedMatrix<'py>>,
}

impl PyTable<'_> {
    pub fn data(self) -> Result<Data> {
        let mut columns = Vec::new();
        for (name, cells) in self.columns {
            let cells = match cells {
                PyCells::Numbers(values) => Cells::Numbers(slice(&values)?.to_vec().into()),
                PyCells::Texts(levels, codes) => {
                    let mut texts = Texts::default();
                    slice(&codes)?.iter().for_each(|&code| texts.push(&levels[code]));
                    Cells::Texts(texts)
                }
            };
            columns.push(Column { name, cells });
        }
        let mut table = Table::new(Origin::new(&self.name), columns)?;
        if let Some(features) = &self.features {
            let features = features.view()?;
            table = table.with_features(features.select(&Vec::from_iter(0..features.rows())));
        }
        Ok(Data::Table(table))
    }
}
