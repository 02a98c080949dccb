//! NumPy's arrays as margrave's views, without a copy.

use margrave::{Dataset, Label, Labels, Matrix, Quality, Targets, Values};
use numpy::{Element, IntoPyArray, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::Result;

/// An array that Rust can borrow. One that has gaps, or starts at an odd byte as those from a file or
/// from another process may, is copied.
pub struct Array<'py, T: Element>(PyReadonlyArray1<'py, T>);

impl<'py, T: Element> FromPyObject<'_, 'py> for Array<'py, T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray1<T> = object.extract()?;
        Ok(Self(if array.as_slice().is_ok() {
            array
        } else {
            object.call_method0("copy")?.extract()?
        }))
    }
}

pub fn slice<'a, T: Element>(array: &'a Array<T>) -> PyResult<&'a [T]> {
    Ok(array.0.as_slice()?)
}

#[derive(FromPyObject)]
enum Floats<'py> {
    Double(Array<'py, f64>),
    Single(Array<'py, f32>),
}

/// `_arrays.Packed`: the flat values, the shape, and for CSR the row starts and column indices.
#[derive(FromPyObject)]
pub struct PackedMatrix<'py>(
    Floats<'py>,
    (usize, usize),
    Option<(Array<'py, usize>, Array<'py, u32>)>,
);

impl PackedMatrix<'_> {
    pub fn view(&self) -> Result<Matrix<'_>> {
        let Self(values, (rows, columns), pattern) = self;
        let values: Values = match values {
            Floats::Double(values) => slice(values)?.into(),
            Floats::Single(values) => slice(values)?.into(),
        };
        Ok(match pattern {
            None => Matrix::dense(values, *rows, *columns)?,
            Some((starts, indices)) => {
                Matrix::sparse(slice(starts)?, slice(indices)?, values, *columns)?
            }
        })
    }
}

/// A copy of a matrix, in f64 and in the form of [`PackedMatrix`].
pub fn pack<'py>(py: Python<'py>, matrix: &Matrix) -> PyResult<Bound<'py, PyAny>> {
    let values: Vec<f64> = match matrix.values() {
        Values::F32(values) => values.iter().map(|&value| value.into()).collect(),
        Values::F64(values) => values.to_vec(),
    };
    let pattern = (matrix.sparsity()).map(|(starts, indices)| {
        (starts.to_vec().into_pyarray(py), indices.to_vec().into_pyarray(py))
    });
    (values.into_pyarray(py), (matrix.rows(), matrix.columns()), pattern).into_bound_py_any(py)
}

#[derive(Clone, FromPyObject, IntoPyObject)]
pub enum PyLabel {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl From<PyLabel> for Label {
    fn from(label: PyLabel) -> Self {
        match label {
            PyLabel::Bool(value) => value.into(),
            PyLabel::Integer(value) => value.into(),
            PyLabel::Float(value) => value.into(),
            PyLabel::Text(value) => value.into(),
        }
    }
}

impl From<&Label> for PyLabel {
    fn from(label: &Label) -> Self {
        match *label {
            Label::Bool(value) => Self::Bool(value),
            Label::Integer(value) => Self::Integer(value),
            Label::Float(value) => Self::Float(value),
            _ => Self::Text(label.to_string()),
        }
    }
}

#[derive(FromPyObject)]
pub enum PackedTargets<'py> {
    Classes(Vec<PyLabel>, Array<'py, usize>),
    Values(Array<'py, f64>, usize),
    Soft(Vec<PyLabel>, Array<'py, f64>),
}

impl PackedTargets<'_> {
    pub fn targets(&self) -> Result<Targets> {
        Ok(match self {
            Self::Classes(classes, indices) => {
                let classes = classes.iter().cloned().map(Label::from).collect();
                Labels::from_indices(classes, slice(indices)?.into())?.into()
            }
            Self::Soft(classes, shares) => {
                Labels::soft(classes.iter().cloned().map(Label::from).collect(), slice(shares)?)?
                    .into()
            }
            Self::Values(values, outputs) => Targets::values(slice(values)?, *outputs)?,
        })
    }
}

/// What a fit and its model need to know of the columns that [`prepare`] has made features of.
#[pyclass(frozen, module = "margrave._core")]
pub struct Schema(pub margrave::Schema);

/// `_arrays.Rows`.
#[derive(FromPyObject)]
pub struct Rows<'py> {
    features: PackedMatrix<'py>,
    targets: PackedTargets<'py>,
    weights: Option<Array<'py, f64>>,
    quality: Vec<Array<'py, f64>>,
    uncertainty: Vec<Array<'py, f64>>,
    pub schema: Option<Bound<'py, Schema>>,
    imputes: bool,
    marks_missing: bool,
}

impl Rows<'_> {
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let unnamed = margrave::Schema::default();
        let encoding = self
            .schema
            .as_ref()
            .map_or(&unnamed, |schema| &schema.get().0)
            .encoding(self.imputes)
            .marking(self.marks_missing);
        let mut data =
            Dataset::new(self.features.view()?, self.targets.targets()?)?.with_encoding(encoding);
        if let Some(weights) = &self.weights {
            data = data.with_weights(slice(weights)?)?;
        }
        let quality = self.quality.iter().map(|column| slice(column).map(Quality::new));
        let uncertainty =
            self.uncertainty.iter().map(|column| slice(column).map(Quality::uncertainty));
        let columns = quality.chain(uncertainty).collect::<PyResult<Vec<Quality>>>()?;
        if let Some(quality) = columns.into_iter().reduce(Quality::and) {
            data = data.with_quality(quality)?;
        }
        Ok(data)
    }
}

pub fn quality_warnings(data: &Dataset) -> Vec<String> {
    data.quality().map(Quality::warnings).unwrap_or_default()
}
