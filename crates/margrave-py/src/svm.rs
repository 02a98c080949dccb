//! Fitting support vector machines.

use margrave::internal::{KernelName, LearnerName, Named, SweepFit, Wanted, sweep};
use margrave::{ClassWeight, Gamma, Svm};
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::{Failure, NoSolutionError, Result, invalid, named};
use crate::input::{Array, PyLabel, Rows, quality_warnings, slice};
use crate::model::Model;
use crate::run::Run;

#[derive(FromPyObject)]
pub enum PyGamma {
    Value(f64),
    Rule(String),
}

impl PyGamma {
    pub fn gamma(self) -> Result<Gamma> {
        match self {
            Self::Value(value) => Ok(Gamma::Value(value)),
            Self::Rule(rule) if rule == "auto" => Ok(Gamma::Auto),
            Self::Rule(rule) if rule == "scale" => Ok(Gamma::Scale),
            Self::Rule(rule) => Err(invalid(format!(
                "gamma is {rule:?}, but it must be a number, \"scale\" or \"auto\""
            ))),
        }
    }
}

#[derive(FromPyObject)]
pub enum PyClassWeight {
    Rule(String),
    Given(Vec<(PyLabel, f64)>),
}

impl PyClassWeight {
    pub fn class_weight(self) -> Result<ClassWeight> {
        match self {
            Self::Given(given) => {
                Ok(ClassWeight::Given(given.into_iter().map(|(c, w)| (c.into(), w)).collect()))
            }
            Self::Rule(rule) if rule == "balanced" => Ok(ClassWeight::Balanced),
            Self::Rule(rule) => Err(invalid(format!(
                "class_weight is {rule:?}, but it must be a dict or \"balanced\""
            ))),
        }
    }
}

/// `_svm.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    learner: String,
    /// ν or ε.
    parameter: f64,
    probability: bool,
    break_ties: bool,
    seed: u64,
    basis: Option<usize>,
    kernel: String,
    gamma: PyGamma,
    degree: u32,
    coef0: f64,
    c: f64,
    class_weight: Option<PyClassWeight>,
    quality_mode: String,
    quality_strength: Option<f64>,
    scale: String,
    errors_mode: String,
}

impl Settings {
    pub fn svm(self) -> Result<Svm> {
        let gamma = self.gamma.gamma()?;
        let kernel =
            named::<KernelName>("kernel", &self.kernel)?.kernel(gamma, self.degree, self.coef0);
        let class_weight =
            self.class_weight.map(PyClassWeight::class_weight).transpose()?.unwrap_or_default();
        let mut svm = Svm::default()
            .kernel(kernel)
            .c(self.c)
            .class_weight(class_weight)
            .break_ties(self.break_ties);
        svm.formulation =
            named::<LearnerName>("learner", &self.learner)?.formulation(self.parameter);
        (svm.probability, svm.seed, svm.basis) = (self.probability, self.seed, self.basis);
        svm.quality_mode = named("quality_mode", &self.quality_mode)?;
        svm.quality_strength = self.quality_strength;
        svm.scaling = named("scale", &self.scale)?;
        Ok(svm.errors_mode(named("errors_mode", &self.errors_mode)?))
    }
}

/// The model, and warnings about the data.
#[pyfunction]
pub fn fit_svm(
    py: Python,
    settings: Settings,
    rows: Rows,
    run: Run,
) -> Result<(Model, Vec<String>)> {
    let (svm, data) = (settings.svm()?, rows.dataset()?);
    // Even a few rows can take long, so the fit is always watched.
    let model = run.perform(py, usize::MAX, |options| {
        svm.fit(&data, options).map_err(|error| match error {
            margrave::Error::NoSolution(_) => {
                NoSolutionError::new_err(svm.explain(&error, &data, options)).into()
            }
            other => Failure::from(other),
        })
    })?;
    let warnings = [&quality_warnings(&data), model.warnings()].concat();
    Ok((Model::new_of(model, &rows), warnings))
}

/// For each candidate and split, an exception or (classes, predicted numbers or positions, status,
/// seconds, model); and warnings about the data.
#[pyfunction]
pub fn sweep_svm<'py>(
    py: Python<'py>,
    candidates: Vec<Settings>,
    rows: Rows,
    splits: Vec<(Array<usize>, Array<usize>)>,
    run: Run,
    wants_models: bool,
) -> Result<Bound<'py, PyAny>> {
    let candidates: Vec<Svm> = candidates.into_iter().map(Settings::svm).collect::<Result<_>>()?;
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
