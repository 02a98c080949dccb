//! Fitting each kind of model.

use margrave::internal::{Named, SweepFit, Wanted, sweep};
use margrave::{Learner, RunOptions};
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::{Failure, NoSolutionError, Result};
use crate::input::{Array, PyLabel, Rows, quality_warnings, slice};
use crate::model::Model;
use crate::options::Options;
use crate::run::Run;

/// The rows and features up to which a fit seldom takes over a millisecond or two.
const SMALL: (usize, usize) = (400, 500);

/// `start` has each unit's first weights and threshold.
#[pyfunction]
pub fn fit_perceptron(
    py: Python,
    options: Options,
    start: Option<Vec<(Vec<f64>, f64)>>,
    rows: Rows,
    run: Run,
) -> Result<Model> {
    let (mut perceptron, data) = (options.0.to_perceptron(), rows.dataset()?);
    perceptron.start = start;
    Ok(Model::new_of(run.perform(py, usize::MAX, |options| perceptron.fit(&data, options))?, &rows))
}

/// The model, and warnings about the data.
#[pyfunction]
pub fn fit_linear(
    py: Python,
    options: Options,
    rows: Rows,
    run: Run,
) -> Result<(Model, Vec<String>)> {
    let (linear, data) = (options.0.to_linear(), rows.dataset()?);
    let model = run.perform(py, usize::MAX, |options| linear.fit(&data, options))?;
    let warnings = quality_warnings(&data).into_iter().chain(linear.probability_warning(&data));
    Ok((Model::new_of(model, &rows), warnings.collect()))
}

/// The model, and warnings about the data.
#[pyfunction]
pub fn fit_svm(py: Python, options: Options, rows: Rows, run: Run) -> Result<(Model, Vec<String>)> {
    let (svm, data) = (options.0.to_svm(), rows.dataset()?);
    let fit = |options: &RunOptions| svm.fit(&data, options);
    let outcome = match data.rows() <= SMALL.0 && data.features().columns() <= SMALL.1 {
        true => run.perform_small(py, fit)?,
        false => run.perform(py, usize::MAX, |options| Result::Ok(fit(options)))?,
    };
    let model = match outcome {
        Err(error @ margrave::Error::NoSolution(_)) => {
            let explain = |options: &RunOptions| Result::Ok(svm.explain(&error, &data, options));
            return Err(NoSolutionError::new_err(run.perform(py, usize::MAX, explain)?).into());
        }
        outcome => outcome?,
    };
    let warnings = [&quality_warnings(&data), model.warnings()].concat();
    Ok((Model::new_of(model, &rows), warnings))
}

/// For each candidate and split, an exception or (classes, predicted numbers or positions, status,
/// seconds, model); and warnings about the data.
#[pyfunction]
pub fn sweep_svm<'py>(
    py: Python<'py>,
    candidates: Vec<Options>,
    rows: Rows,
    splits: Vec<(Array<usize>, Array<usize>)>,
    run: Run,
    wants_models: bool,
) -> Result<Bound<'py, PyAny>> {
    let candidates = Vec::from_iter(candidates.iter().map(|options| options.0.to_svm()));
    let splits = splits.iter().map(|(train, test)| Ok((slice(train)?, slice(test)?)));
    let (data, splits) = (rows.dataset()?, splits.collect::<PyResult<Vec<_>>>()?);
    let wanted = if wants_models { Wanted::Models } else { Wanted::Predictions };
    let results = run.perform(py, usize::MAX, |options| {
        let keep = |fit: SweepFit| Ok((fit.predicted(), SweepFit { summaries: Vec::new(), ..fit }));
        sweep(&candidates, &data, &splits, (options, wanted), &keep)
    })?;
    let first = results.iter().flatten().flatten().next();
    let warnings =
        [quality_warnings(&data), first.map(|fit| fit.1.warnings.clone()).unwrap_or_default()]
            .concat();
    let convert = |result: margrave::Result<(Vec<f64>, SweepFit)>| match result {
        Err(error) => PyErr::from(Failure::from(error)).into_bound_py_any(py),
        Ok((predicted, fit)) => {
            let classes: Vec<PyLabel> = fit.classes.iter().map(PyLabel::from).collect();
            let model = fit.model.map(|model| Model::new_of(model, &rows));
            (classes, predicted.into_pyarray(py), fit.status.name(), fit.seconds, model)
                .into_bound_py_any(py)
        }
    };
    let results = results.into_iter().map(|splits| splits.into_iter().map(convert).collect());
    Ok((results.collect::<PyResult<Vec<Vec<_>>>>()?, warnings).into_bound_py_any(py)?)
}
