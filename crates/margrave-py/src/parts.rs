//! What only one kind of model has, for Python's fitted attributes.

use margrave::internal::Machine;
use margrave::{PerceptronModel, SvmModel};
use margrave_model::internal::Fitted;
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::input::pack;
use crate::model::Model;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// A view of a model with a kernel.
#[pyclass(frozen, module = "margrave._core")]
pub struct SvmParts(Py<Model>);

impl SvmParts {
    fn model(&self) -> PyResult<&SvmModel> {
        self.0.get().0.svm().ok_or_else(|| PyTypeError::new_err("this model has no kernel"))
    }
}

#[pymethods]
impl SvmParts {
    #[new]
    fn new(model: Py<Model>) -> Self {
        Self(model)
    }

    #[getter]
    fn iterations(&self) -> PyResult<Vec<u64>> {
        Ok(self.model()?.parts().machines.iter().map(|own| own.report.iterations).collect())
    }

    /// The second machine of a blend, which reads the same columns.
    #[getter]
    fn second(&self) -> PyResult<Option<Model>> {
        let schema = self.0.get().0.schema();
        let model = |own| Model(margrave_model::Model::from(own).with_schema(schema.clone()));
        Ok(self.model()?.second().map(model))
    }

    #[getter]
    fn training_rows(&self) -> PyResult<usize> {
        Ok(self.model()?.parts().training_rows)
    }

    #[getter]
    fn class_weights(&self) -> PyResult<Vec<f64>> {
        Ok(self.model()?.class_weights().to_vec())
    }

    #[getter]
    fn support_rows<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, usize>> {
        Ok(PyArray1::from_slice(py, self.model()?.support_rows()))
    }

    #[getter]
    fn support_counts(&self) -> PyResult<Vec<usize>> {
        Ok(self.model()?.parts().support_counts.clone())
    }

    #[getter]
    fn support_vectors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        pack(py, &self.model()?.support_vectors())
    }

    #[getter]
    fn is_sparse(&self) -> PyResult<bool> {
        Ok(self.model()?.parts().support_vectors.sparsity().is_some())
    }

    #[getter]
    fn gamma(&self) -> PyResult<Option<f64>> {
        Ok(self.model()?.settings().kernel.gamma())
    }

    /// The slope and the offset of each.
    #[getter]
    fn sigmoids(&self) -> PyResult<Vec<(f64, f64)>> {
        Ok(self.model()?.parts().sigmoids.iter().map(|own| (own.slope, own.offset)).collect())
    }

    #[getter]
    fn biases(&self) -> PyResult<Vec<f64>> {
        Ok(self.model()?.biases())
    }

    #[getter]
    fn multipliers<'py>(&self, py: Python<'py>) -> PyResult<Option<Vector<'py, f64>>> {
        Ok(self.model()?.multipliers().map(|all| all.into_pyarray(py)))
    }

    /// For each pair of classes, the positions of its support vectors and their coefficients.
    #[getter]
    fn terms<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Vector<'py, u32>, Vector<'py, f64>)>> {
        let terms = |machine: &Machine| {
            let (support, coefficients): (Vec<u32>, Vec<f64>) = machine.coefficients().unzip();
            (support.into_pyarray(py), coefficients.into_pyarray(py))
        };
        Ok(self.model()?.parts().machines.iter().map(terms).collect())
    }
}

/// How the fit of a support vector machine ended.
#[pyclass(frozen, get_all, module = "margrave._core")]
pub struct FitReport {
    tol: f64,
    iterations: u64,
    violation: f64,
    objective: f64,
    duality_gap: Option<f64>,
}

#[pymethods]
impl FitReport {
    #[new]
    fn new(model: &Model) -> PyResult<Self> {
        let (tol, report) = match &model.0.fitted {
            Fitted::Svm(model) => (model.parts().tol, model.report()),
            Fitted::Linear(model) => (model.parts().tol, model.report()),
            Fitted::Perceptron(_) => {
                return Err(PyTypeError::new_err("a perceptron has no report"));
            }
        };
        let margrave::FitReport { iterations, violation, objective, duality_gap, .. } = report;
        Ok(Self { tol, iterations, violation, objective, duality_gap })
    }
}

/// The size of a perceptron, and how its fit ended.
#[pyclass(frozen, get_all, module = "margrave._core")]
pub struct PerceptronParts {
    units: usize,
    steps: u64,
    training_error: f64,
}

#[pymethods]
impl PerceptronParts {
    #[new]
    fn new(model: &Model) -> PyResult<Self> {
        let model: &PerceptronModel = match &model.0.fitted {
            Fitted::Perceptron(model) => model,
            _ => return Err(PyTypeError::new_err("this model is no perceptron")),
        };
        let (steps, training_error) = (model.steps(), model.training_error());
        Ok(Self { units: model.thresholds().len(), steps, training_error })
    }
}
