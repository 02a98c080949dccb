//! Fitting perceptrons.

use margrave::{Perceptron, RowOrder};
use pyo3::prelude::*;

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
