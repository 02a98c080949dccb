//! Fitting perceptrons, and describing them.

use margrave::internal::Named;
use margrave::{Perceptron, PerceptronModel, RowOrder};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{Result, named};
use crate::input::Rows;
use crate::model::Model;
use crate::run::Run;

/// `_perceptron.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    threshold: bool,
    steps: Option<u64>,
    target_error: Option<f64>,
    shuffle: bool,
    seed: u64,
    scale: String,
    start: Option<Vec<(Vec<f64>, f64)>>,
}

#[pyfunction]
pub fn fit_perceptron(py: Python, settings: Settings, rows: Rows, run: Run) -> Result<Model> {
    let mut perceptron = Perceptron::default().threshold(settings.threshold).seed(settings.seed);
    (perceptron.steps, perceptron.target_error) = (settings.steps, settings.target_error);
    perceptron.start = settings.start;
    perceptron.scaling = named("scale", &settings.scale)?;
    if settings.shuffle {
        perceptron.order = RowOrder::Random;
    }
    let data = rows.dataset()?;
    Ok(Model::new_of(run.perform(py, usize::MAX, |options| perceptron.fit(&data, options))?, &rows))
}

/// The constructor's arguments, as far as the model knows them.
pub fn parameters<'py>(py: Python<'py>, model: &PerceptronModel) -> PyResult<Bound<'py, PyDict>> {
    let (settings, parameters) = (model.settings(), PyDict::new(py));
    parameters.set_item("threshold", settings.threshold)?;
    parameters.set_item("n_steps", settings.steps)?;
    parameters.set_item("target_error", settings.target_error)?;
    parameters.set_item("shuffle", settings.order == RowOrder::Random)?;
    parameters.set_item("random_state", settings.seed)?;
    Ok(parameters)
}

/// One fact about a fitted model.
pub fn fact<'py>(
    py: Python<'py>,
    model: &PerceptronModel,
    name: &str,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    Some(match name {
        "status" => model.status().name().into_bound_py_any(py),
        "thresholds" => model.thresholds().into_bound_py_any(py),
        "steps" => model.steps().into_bound_py_any(py),
        "training_error" => model.training_error().into_bound_py_any(py),
        _ => return Ok(None),
    })
    .transpose()
}
