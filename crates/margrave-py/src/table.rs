//! Columns from Python as a table.

use margrave_table::internal::{
    Cells, Column, Crowd, CrowdSource, Data, Declared, ErrorColumns, LONG, Missing, Numbers,
    Origin, Roles, Table, Target, Texts, TimeUnit, Vectors,
};
use pyo3::prelude::*;

use crate::arguments::SPELLING;
use crate::error::Result;
use crate::input::{Array, PackedMatrix, PyLabel, Schema, pack, slice};
use margrave::Label;
use numpy::PyArray1;

/// `_columns.Cells`.
#[derive(FromPyObject)]
pub enum PyCells<'py> {
    Numbers(Array<'py, f64>),
    /// End to end, and where each ends.
    Vectors(Array<'py, f64>, Array<'py, usize>),
    /// The distinct texts, of which an empty one is missing, and each row's position among them.
    Texts(Vec<String>, Array<'py, usize>),
    /// The same with `None` for the missing one, and whether they spell numbers.
    Categories(Vec<Option<String>>, Array<'py, usize>, bool),
    /// Counts, and the nanoseconds in their unit.
    Durations(Array<'py, i64>, i64),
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
        self.table().map(Data::Table)
    }

    pub fn table(self) -> Result<Table> {
        let mut columns = Vec::new();
        for (name, cells) in self.columns {
            let (cells, declared) = match cells {
                PyCells::Numbers(values) => {
                    (Cells::Numbers(slice(&values)?.to_vec().into()), Declared::Nothing)
                }
                PyCells::Vectors(values, ends) => (
                    Cells::Vectors(Vectors::new(
                        slice(&values)?.to_vec().into(),
                        slice(&ends)?.to_vec(),
                    )),
                    Declared::Nothing,
                ),
                PyCells::Durations(counts, unit) => {
                    let days =
                        Numbers::of_times(TimeUnit::Duration(unit), slice(&counts)?.to_vec());
                    (Cells::Numbers(days), Declared::Nothing)
                }
                PyCells::Categories(levels, codes, are_numbers) => {
                    let mut texts = Texts::literal();
                    for &code in slice(&codes)? {
                        match &levels[code] {
                            Some(text) => texts.push_value(text, text),
                            None => texts.push(""),
                        };
                    }
                    let declared = if are_numbers { Declared::Categories } else { Declared::Text };
                    (Cells::Texts(texts), declared)
                }
                PyCells::Texts(levels, codes) => {
                    let mut texts = Texts::literal();
                    slice(&codes)?.iter().for_each(|&code| _ = texts.push(&levels[code]));
                    // Whole numbers come as text where a float would lose digits.
                    let is_long = |text: &String| {
                        texts.number(text).is_some_and(|number| number.abs() >= LONG)
                    };
                    let declared =
                        if levels.iter().any(is_long) { Declared::Nothing } else { Declared::Text };
                    (Cells::Texts(texts), declared)
                }
            };
            columns.push(Column::new(name, cells, declared));
        }
        let mut table = Table::new(Origin::new(&self.name), columns)?;
        if let Some(features) = &self.features {
            let features = features.view()?;
            table = table.with_features(features.select(&Vec::from_iter(0..features.rows())));
        }
        Ok(table)
    }
}

/// `_error_bars.ErrorColumns`.
#[derive(FromPyObject)]
pub struct PyErrors {
    lists: Vec<String>,
    pairs: Vec<(String, String)>,
    unnamed: Vec<usize>,
}

impl From<PyErrors> for ErrorColumns {
    fn from(PyErrors { lists, pairs, unnamed }: PyErrors) -> Self {
        Self { lists, pairs, unnamed }
    }
}

/// `_crowd.Crowd`.
#[derive(FromPyObject)]
pub struct PyCrowd {
    kind: String,
    columns: Vec<String>,
    classes: Vec<PyLabel>,
    abstain: Option<String>,
}

impl PyCrowd {
    /// With the classes, if they are known.
    pub fn crowd(self) -> (Crowd, Vec<Label>) {
        let kind = match &*self.kind {
            "votes" => CrowdSource::Votes,
            "annotators" => CrowdSource::Annotators,
            _ => CrowdSource::Probabilities,
        };
        let crowd = Crowd { source: kind(self.columns), abstain: self.abstain };
        (crowd, self.classes.into_iter().map(Into::into).collect())
    }
}

/// The classes, their probabilities row after row, the rows that have any, and warnings.
type SoftLabels<'py> = (Vec<PyLabel>, Bound<'py, PyArray1<f64>>, Vec<usize>, Vec<String>);

#[pyfunction]
pub fn soft_labels<'py>(
    py: Python<'py>,
    table: PyTable,
    crowd: PyCrowd,
) -> Result<SoftLabels<'py>> {
    let (crowd, known) = crowd.crowd();
    let mut table = table.table()?;
    let warnings = crowd.keep_voted(&mut table, &[])?;
    let labels = crowd.labels(&table, &[], &known)?;
    Ok((
        labels.classes().iter().map(PyLabel::from).collect(),
        PyArray1::from_slice(py, labels.probabilities().unwrap_or_default()),
        table.positions(),
        warnings.iter().map(|text| SPELLING.apply(text)).collect(),
    ))
}

/// Every column as a feature, with each text as the position of its category.
#[pyfunction]
pub fn prepare<'py>(
    py: Python<'py>,
    table: PyTable,
    categorical: Vec<String>,
    imputes: bool,
    errors: PyErrors,
) -> Result<(Bound<'py, PyAny>, Schema)> {
    let names = table.columns.iter().map(|column| column.0.clone());
    let features = names
        .filter(|name| errors.pairs.iter().all(|pair| pair.1 != *name) && errors.lists.is_empty())
        .collect();
    let missing = if imputes { Missing::Median } else { Missing::Error };
    let roles = Roles {
        target: Target::Nothing,
        features,
        categorical,
        missing,
        errors: errors.into(),
        ..Roles::default()
    };
    let training = roles.apply(&mut table.data()?, false)?;
    Ok((pack(py, training.dataset.features())?, Schema(training.schema)))
}
