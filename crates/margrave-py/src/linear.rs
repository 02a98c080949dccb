//! Fitting linear machines, and describing them.

use margrave::internal::Named;
use margrave::{LinearLoss, LinearModel, LinearSvm};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{Result, named};
use crate::input::{Rows, quality_warnings};
use crate::model::Model;
use crate::run::Run;
use crate::svm::{PyClassWeight, report_fact, set_class_weight};

/// `_linear.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    loss: String,
    penalty: String,
    c: f64,
    epsilon: f64,
    intercept_scaling: f64,
    class_weight: Option<PyClassWeight>,
    quality_strength: Option<f64>,
    scale: String,
    errors_mode: String,
}

impl Settings {
    pub fn linear(self) -> Result<LinearSvm> {
        let mut linear = LinearSvm::default()
            .loss(named("loss", &self.loss)?)
            .penalty(named("penalty", &self.penalty)?)
            .c(self.c)
            .class_weight(
                self.class_weight.map(PyClassWeight::class_weight).transpose()?.unwrap_or_default(),
            )
            .scaling(named("scale", &self.scale)?);
        (linear.epsilon, linear.intercept_scaling) = (self.epsilon, self.intercept_scaling);
        linear.quality_strength = self.quality_strength.unwrap_or(linear.quality_strength);
        linear.errors_mode = named("errors_mode", &self.errors_mode)?;
        Ok(linear)
    }
}

/// The model, and warnings about the data.
#[pyfunction]
pub fn fit_linear(
    py: Python,
    settings: Settings,
    rows: Rows,
    run: Run,
) -> Result<(Model, Vec<String>)> {
    let linear = settings.linear()?;
    let data = rows.dataset()?;
    let model = run.perform(py, usize::MAX, |options| linear.fit(&data, options))?;
    Ok((Model::new_of(model, &rows), quality_warnings(&data)))
}

/// The constructor's arguments, as far as the model knows them.
pub fn parameters<'py>(py: Python<'py>, model: &LinearModel) -> PyResult<Bound<'py, PyDict>> {
    let (settings, parameters) = (model.settings(), PyDict::new(py));
    let option = if settings.loss == LinearLoss::CrammerSinger { "multi_class" } else { "loss" };
    parameters.set_item(option, settings.loss.name().replace('-', "_"))?;
    parameters.set_item("C", settings.c)?;
    parameters.set_item("tol", model.parts().tol)?;
    match settings.intercept_scaling {
        0.0 => parameters.set_item("fit_intercept", false)?,
        constant => parameters.set_item("intercept_scaling", constant)?,
    }
    match settings.loss.is_regression() {
        true => parameters.set_item("epsilon", settings.epsilon)?,
        false => parameters.set_item("penalty", settings.penalty.name())?,
    }
    if settings.quality_strength != 0.0 {
        parameters.set_item("quality_strength", settings.quality_strength)?;
    }
    set_class_weight(&parameters, &settings.class_weight)?;
    Ok(parameters)
}

/// One fact about a fitted model.
pub fn fact<'py>(
    py: Python<'py>,
    model: &LinearModel,
    name: &str,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    Some(match name {
        "steps" => model.report().iterations.into_bound_py_any(py),
        _ => return report_fact(py, model.report(), name),
    })
    .transpose()
}
