//! Fits on rows that lie in partitions: a template goes to each, and their sums come back.

use margrave::internal::{Request, Streamed};
use margrave_model::internal::Fitted;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::error::{Failure, Result, invalid};
use crate::input::{Array, Rows, slice};
use crate::model::Model;
use crate::options::Options;
use crate::run::Run;

/// The smoothing of a Huber loss, or 0 for the squared one; the targets' size; and each machine's point and share.
type PyRequest<'py> = (f64, f64, Vec<Option<(Array<'py, f64>, f64)>>);

/// Of a partition that starts at `first`, whose rows have these classes, or −1 if their weight is 0.
#[pyfunction]
pub fn pilot_rows(
    basis: (usize, u64),
    sizes: Vec<usize>,
    first: usize,
    classes: Array<isize>,
) -> Result<Vec<usize>> {
    let classes = slice(&classes)?
        .iter()
        .map(|&class| usize::try_from(class).ok().filter(|&class| class < sizes.len()));
    Ok(margrave::internal::pilot_rows(basis, &sizes, first, classes))
}

#[pyfunction]
pub fn svm_template(
    py: Python,
    options: Options,
    pilot: Rows,
    positions: Vec<usize>,
    totals: Vec<f64>,
    variance: f64,
    run: Run,
) -> Result<Model> {
    let (mut svm, data) = (options.0.to_svm(), pilot.dataset()?);
    svm.kernel = svm.kernel.with_variance(data.features().columns(), variance)?;
    Ok(Model::new_of(
        run.perform(py, usize::MAX, |options| svm.template(&data, (&positions, &totals), options))?,
        &pilot,
    ))
}

#[pyfunction]
pub fn linear_template(options: Options, sample: Rows, totals: Vec<f64>) -> Result<Model> {
    Ok(Model::new_of(options.0.to_linear().template(&sample.dataset()?, &totals)?, &sample))
}

#[pyfunction]
pub fn partition_sums<'py>(
    py: Python<'py>,
    template: &Model,
    rows: Rows,
    first: usize,
    request: PyRequest,
    run: Run,
) -> Result<Bound<'py, PyArray1<f64>>> {
    let (smoothing, unit, points) = request;
    let owned = |(x, share): &(Array<f64>, f64)| Ok((slice(x)?.to_vec(), *share));
    let points = points.iter().map(|point| point.as_ref().map(owned).transpose());
    let (request, data) =
        (Request { smoothing, unit, points: points.collect::<PyResult<_>>()? }, rows.dataset()?);
    let sums = run.perform(py, 0, |options| match &template.0.fitted {
        Fitted::Svm(model) => Ok(model.sums(&data, first, &request, options)?),
        Fitted::Linear(model) => Ok(model.sums(&data, first, &request, options)?),
        Fitted::Perceptron(_) => Err(no_template()),
    })?;
    Ok(sums.into_pyarray(py))
}

/// `sums` takes a request, and gives the sums of all partitions.
#[pyfunction]
pub fn solve_template(
    py: Python,
    template: &Model,
    rows: usize,
    unit: f64,
    sums: Py<PyAny>,
    run: Run,
) -> Result<Model> {
    let ask = |py: Python, request: &Request| -> PyResult<Vec<f64>> {
        let points = request
            .points
            .iter()
            .map(|point| point.as_ref().map(|(x, share)| (PyArray1::from_slice(py, x), *share)));
        let answer =
            sums.bind(py).call1(((request.smoothing, request.unit, Vec::from_iter(points)),))?;
        Ok(slice(&answer.extract::<Array<f64>>()?)?.to_vec())
    };
    // On one thread the solver stays on the caller's, where Dask finds its client and Ctrl-C is heard.
    let fitted = run.perform(py, 0, |options| {
        let (options, mut raised) = (&options.clone().threads(1), None);
        let source = &mut |request: &Request| {
            Python::attach(|py| ask(py, request)).map_err(|error| {
                raised = Some(error);
                margrave::Error::Cancelled
            })
        };
        let fitted = match &template.0.fitted {
            Fitted::Svm(model) => model.solved(rows, unit, source, options).map(Fitted::from),
            Fitted::Linear(model) => model.solved(rows, unit, source, options).map(Fitted::from),
            Fitted::Perceptron(_) => return Err(no_template()),
        };
        fitted.map_err(|error| raised.map_or_else(|| Failure::from(error), Failure::from))
    })?;
    Ok(Model(margrave_model::Model::new(fitted, template.0.schema.clone())))
}

fn no_template() -> Failure {
    invalid("a perceptron cannot be fitted in parts".into())
}
