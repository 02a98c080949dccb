//! Fitting linear machines.

use margrave::LinearSvm;
use pyo3::prelude::*;

use crate::error::{Result, named};
use crate::input::{Rows, quality_warnings};
use crate::model::Model;
use crate::run::Run;
use crate::svm::PyClassWeight;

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
