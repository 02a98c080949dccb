//! Columns from Python as a table.

use margrave::internal::Encoding;
use margrave_io::{Cells, Column, Data, Missing, Origin, Roles, Table, Target, Texts};
use pyo3::prelude::*;

use crate::error::Result;
use crate::input::{Array, PackedMatrix, pack, slice};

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

/// What a fit and its model need to know of the columns that [`prepare`] has made features of.
#[pyclass(frozen, module = "margrave._core")]
pub struct Schema(pub margrave_io::Schema);

impl Schema {
    pub fn encoding(schema: Option<&Self>, imputes: bool) -> Encoding {
        let categorical = schema.iter().flat_map(|schema| schema.0.categories.keys().copied());
        Encoding { categorical: categorical.collect(), imputes }
    }
}

/// Every column as a feature, with each text as the position of its category.
#[pyfunction]
pub fn prepare<'py>(
    py: Python<'py>,
    table: PyTable,
    categorical: Vec<String>,
    imputes: bool,
) -> Result<(Bound<'py, PyAny>, Schema)> {
    let features = table.columns.iter().map(|column| column.0.clone()).collect();
    let missing = if imputes { Missing::Median } else { Missing::Error };
    let roles =
        Roles { target: Target::Nothing, features, categorical, missing, ..Roles::default() };
    let training = roles.apply(&mut table.data()?, false)?;
    Ok((pack(py, training.dataset.features())?, Schema(training.schema)))
}
