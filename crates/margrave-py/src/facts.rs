//! What Python can ask of a fitted model of each kind.

use margrave::internal::Named;
use margrave::{
    ClassWeight, FitReport, LinearLoss, LinearModel, PerceptronModel, RowOrder, Status, SvmModel,
};
use margrave_model::internal::Fitted;
use margrave_study::internal::Setting;
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::input::{PyLabel, pack};

/// The constructor's arguments, as far as the model knows them.
pub fn parameters<'py>(py: Python<'py>, model: &Fitted) -> PyResult<Bound<'py, PyDict>> {
    match model {
        Fitted::Svm(model) => svm_parameters(py, model),
        Fitted::Linear(model) => linear_parameters(py, model),
        Fitted::Perceptron(model) => perceptron_parameters(py, model),
    }
}

/// `None` if this kind of model has no such fact.
pub fn fact<'py>(
    py: Python<'py>,
    model: &Fitted,
    name: &str,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    match model {
        Fitted::Svm(model) => svm_fact(py, model, name),
        Fitted::Linear(model) => linear_fact(py, model, name),
        Fitted::Perceptron(model) => perceptron_fact(py, model, name),
    }
}

fn svm_parameters<'py>(py: Python<'py>, model: &SvmModel) -> PyResult<Bound<'py, PyDict>> {
    let (settings, parameters) = (model.settings(), PyDict::new(py));
    let setting = Setting::from(settings);
    parameters.set_item("kernel", setting.kernel)?;
    parameters.set_item("degree", setting.degree.unwrap_or(3))?;
    let fitted = [
        ("C", setting.c.map(|_| settings.c)),
        ("nu", setting.nu),
        ("epsilon", setting.epsilon),
        ("tol", Some(model.parts().tol)),
    ];
    let fitted = fitted.into_iter().filter(|_| model.report().status != Status::Imported);
    for (name, value) in
        fitted.chain([("gamma", settings.kernel.gamma()), ("coef0", setting.coef0)])
    {
        value.into_iter().try_for_each(|value| parameters.set_item(name, value))?;
    }
    if settings.probability {
        parameters.set_item("probability", true)?;
        parameters.set_item("random_state", settings.seed)?;
    }
    if let Some(size) = settings.basis {
        parameters.set_item("n_components", size)?;
        parameters.set_item("random_state", settings.seed)?;
    }
    if settings.quality_mode != margrave::QualityMode::None {
        parameters.set_item("quality_mode", settings.quality_mode.name())?;
        parameters.set_item("quality_strength", settings.quality_strength)?;
    }
    set_class_weight(&parameters, &settings.class_weight)?;
    Ok(parameters)
}

fn set_class_weight(parameters: &Bound<PyDict>, class_weight: &ClassWeight) -> PyResult<()> {
    match class_weight {
        ClassWeight::Balanced => parameters.set_item("class_weight", "balanced"),
        ClassWeight::Given(given) => {
            let weights = PyDict::new(parameters.py());
            given
                .iter()
                .try_for_each(|(class, weight)| weights.set_item(PyLabel::from(class), weight))?;
            parameters.set_item("class_weight", weights)
        }
        _ => Ok(()),
    }
}

/// One fact about how a fit ended.
fn report_fact<'py>(
    py: Python<'py>,
    report: FitReport,
    name: &str,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    Some(match name {
        "status" => report.status.name().into_bound_py_any(py),
        "violation" => report.violation.into_bound_py_any(py),
        "objective" => report.objective.into_bound_py_any(py),
        "duality_gap" => report.duality_gap.into_bound_py_any(py),
        _ => return Ok(None),
    })
    .transpose()
}

fn svm_fact<'py>(
    py: Python<'py>,
    model: &SvmModel,
    name: &str,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (parts, report) = (model.parts(), model.report());
    let machines = || parts.machines.iter();
    Some(match name {
        "iterations" => {
            machines().map(|m| m.report.iterations).collect::<Vec<_>>().into_bound_py_any(py)
        }
        "training_rows" => parts.training_rows.into_bound_py_any(py),
        "class_weights" => model.class_weights().into_bound_py_any(py),
        "support_rows" => model.support_rows().to_vec().into_pyarray(py).into_bound_py_any(py),
        "support_counts" => parts.support_counts.clone().into_bound_py_any(py),
        "support_vectors" => pack(py, &model.support_vectors()),
        "is_sparse" => parts.support_vectors.sparsity().is_some().into_bound_py_any(py),
        "gamma" => model.settings().kernel.gamma().into_bound_py_any(py),
        "sigmoids" => {
            Vec::from_iter(parts.sigmoids.iter().map(|s| (s.slope, s.offset))).into_bound_py_any(py)
        }
        "biases" => model.biases().into_bound_py_any(py),
        "multipliers" => model.multipliers().map(|all| all.into_pyarray(py)).into_bound_py_any(py),
        "terms" => {
            let terms = |machine: &margrave::internal::Machine| {
                let (support, coefficients): (Vec<u32>, Vec<f64>) = machine.coefficients().unzip();
                (support.into_pyarray(py), coefficients.into_pyarray(py))
            };
            machines().map(terms).collect::<Vec<_>>().into_bound_py_any(py)
        }
        _ => return report_fact(py, report, name),
    })
    .transpose()
}

fn linear_parameters<'py>(py: Python<'py>, model: &LinearModel) -> PyResult<Bound<'py, PyDict>> {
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

fn linear_fact<'py>(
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

fn perceptron_parameters<'py>(
    py: Python<'py>,
    model: &PerceptronModel,
) -> PyResult<Bound<'py, PyDict>> {
    let (settings, parameters) = (model.settings(), PyDict::new(py));
    parameters.set_item("threshold", settings.threshold)?;
    parameters.set_item("n_steps", settings.steps)?;
    parameters.set_item("target_error", settings.target_error)?;
    parameters.set_item("shuffle", settings.order == RowOrder::Random)?;
    parameters.set_item("random_state", settings.seed)?;
    Ok(parameters)
}

fn perceptron_fact<'py>(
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
