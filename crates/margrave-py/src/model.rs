//! A fitted model of any kind.

use std::path::PathBuf;

use margrave::internal::Named;
use margrave::{Matrix, RunOptions, Target};
use margrave_model::Model as Saved;
use margrave_model::internal::Fitted;
use margrave_model::internal::open;
use margrave_study::internal::parse_target;
use margrave_table::internal::Query;
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::SPELLING;
use crate::error::{Result, invalid};
use crate::input::{Array, PackedMatrix, PyLabel, Rows, pack, slice};
use crate::options::setting_dict;
use crate::run::Run;
use crate::table::PyTable;

#[pyclass(frozen, module = "margrave._core")]
pub struct Model(pub Saved);

impl Model {
    pub fn new_of(model: impl Into<Fitted>, rows: &Rows) -> Self {
        let schema = rows.schema.as_ref().map(|schema| schema.get().0.clone());
        Self(Saved::new(model.into(), schema.unwrap_or_default()))
    }

    fn evaluate<T: Send>(
        &self,
        py: Python,
        rows: PackedMatrix,
        run: Run,
        task: impl FnOnce(&Matrix, &RunOptions) -> margrave::Result<T> + Send,
    ) -> Result<T> {
        let rows = rows.view()?;
        let vectors = match &self.0.fitted {
            Fitted::Svm(model) => model.support_rows().len(),
            Fitted::Linear(model) => model.biases().len(),
            Fitted::Perceptron(model) => model.thresholds().len(),
        };
        let work = rows.rows().saturating_mul(vectors).saturating_mul(rows.columns());
        run.perform(py, work, |options| task(&rows, options))
    }
}

#[pymethods]
impl Model {
    /// From the bytes of a model file.
    #[new]
    fn new(bytes: &[u8]) -> Result<Self> {
        Ok(Self(Saved::from_bytes(bytes)?))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((self.0.to_bytes()?,))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<(Self, Vec<String>)> {
        let mut notes = Vec::new();
        Ok((Self(py.detach(|| open(&path, &mut notes))?), notes))
    }

    /// `feature_names` are stored if the model has none of its own. `arguments` are a JSON object.
    fn save(
        &self,
        py: Python,
        path: PathBuf,
        feature_names: Option<Vec<String>>,
        arguments: &str,
    ) -> Result<Vec<String>> {
        let arguments =
            serde_json::from_str(arguments).map_err(|error| invalid(error.to_string()))?;
        let save = || {
            let mut file = Saved { arguments, ..self.0.clone() };
            file.schema.features =
                file.schema.features.or(feature_names.filter(|_| file.schema.errors.is_empty()));
            file.save(&path).map(|saved| saved.notes)
        };
        Ok(py.detach(save)?)
    }

    /// Those that were saved with it, as a JSON object.
    #[getter]
    fn arguments(&self) -> String {
        serde_json::json!(self.0.arguments).to_string()
    }

    /// Whether decision values break ties between votes, and whether scores are those of the pairs.
    #[getter]
    fn readout(&self) -> (bool, bool) {
        (self.0.svm().is_some_and(|svm| svm.settings().break_ties), self.0.scores_pairs)
    }

    fn with_readout(&self, break_ties: bool, scores_pairs: bool) -> Self {
        let mut model = Saved { scores_pairs, ..self.0.clone() };
        if let Fitted::Svm(svm) = &mut model.fitted {
            svm.set_break_ties(break_ties);
        }
        Self(model)
    }

    /// The model with the threshold for a target on its training rows, unless that is out of reach.
    fn aimed(
        &self,
        py: Python,
        target: &str,
        positive: PyLabel,
        rows: Rows,
        groups: Option<Array<usize>>,
        run: Run,
    ) -> Result<Option<Self>> {
        let target = parse_target(target).map_err(|fault| invalid(format!("target: {fault}")))?;
        let (data, groups) = (rows.dataset()?, groups.as_ref().map(slice).transpose()?);
        let point = run.perform(py, usize::MAX, |options| {
            self.0.operating_point((target, &positive.into()), &data, groups, options)
        })?;
        let model = point.is_kept.then(|| self.0.clone().with_threshold(point.threshold));
        Ok(model.transpose()?.map(Self))
    }

    #[getter]
    fn learner(&self) -> &'static str {
        self.0.fitted.setting().learner.name()
    }

    #[getter]
    fn features(&self) -> usize {
        self.0.input().width
    }

    #[getter]
    fn feature_names(&self) -> Option<Vec<String>> {
        self.0.schema.column_names()
    }

    #[getter]
    fn classes(&self) -> Vec<PyLabel> {
        self.0.fitted.classes().iter().map(PyLabel::from).collect()
    }

    #[getter]
    fn setting<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        setting_dict(py, &self.0.fitted.setting())
    }

    #[getter]
    fn status(&self) -> &'static str {
        self.0.fitted.status().name()
    }

    /// The weights and the intercepts of a linear function, in the units of the input.
    fn weights<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Vec<f64>)> {
        let (weights, intercepts) = (self.0.weights())
            .map_err(|error| PyAttributeError::new_err(SPELLING.apply(&error.to_string())))?;
        Ok((pack(py, &weights)?, intercepts))
    }

    fn decision_values<'py>(
        &self,
        py: Python<'py>,
        rows: PackedMatrix,
        run: Run,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        Ok(self
            .evaluate(py, rows, run, |rows, run| self.0.fitted.decision_values(rows, run))?
            .into_pyarray(py))
    }

    /// Each row's class, as a position in `classes`.
    fn vote<'py>(
        &self,
        py: Python<'py>,
        rows: PackedMatrix,
        run: Run,
    ) -> Result<Bound<'py, PyArray1<usize>>> {
        Ok(self
            .evaluate(py, rows, run, |rows, run| self.0.predict_indices(rows, run))?
            .into_pyarray(py))
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        rows: PackedMatrix,
        run: Run,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        Ok(self
            .evaluate(py, rows, run, |rows, run| self.0.fitted.probabilities(rows, run))?
            .into_pyarray(py))
    }

    /// The two ends of each row's interval.
    fn intervals<'py>(
        &self,
        py: Python<'py>,
        rows: PackedMatrix,
        coverage: f64,
        run: Run,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let ends =
            self.evaluate(py, rows, run, |rows, run| self.0.intervals(rows, coverage, run))?;
        Ok(ends.into_flattened().into_pyarray(py))
    }

    /// For each row and class, whether the class is in the row's set.
    fn sets<'py>(
        &self,
        py: Python<'py>,
        rows: PackedMatrix,
        coverage: f64,
        run: Run,
    ) -> Result<Bound<'py, PyArray1<bool>>> {
        Ok(self
            .evaluate(py, rows, run, |rows, run| self.0.sets(rows, coverage, run))?
            .into_pyarray(py))
    }

    fn novelties<'py>(
        &self,
        py: Python<'py>,
        rows: PackedMatrix,
        run: Run,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        Ok(self.evaluate(py, rows, run, |rows, run| self.0.novelties(rows, run))?.into_pyarray(py))
    }

    fn class_scores<'py>(
        &self,
        py: Python<'py>,
        rows: PackedMatrix,
        run: Run,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let model = self
            .0
            .fitted
            .as_svm()
            .ok_or_else(|| PyTypeError::new_err("this kind of model has no votes"))?;
        Ok(self
            .evaluate(py, rows, run, |rows, run| model.class_scores(rows, run))?
            .into_pyarray(py))
    }

    #[getter]
    fn scale(&self) -> &'static str {
        self.0.fitted.scaler().scaling().name()
    }

    /// Its ONNX graph, to go inside another of this operator set.
    fn onnx(&self, py: Python, operator_set: i64) -> Result<Vec<u8>> {
        Ok(py.detach(|| self.0.to_onnx_part(operator_set))?)
    }

    #[getter]
    fn needs_doubles(&self) -> bool {
        self.0.needs_doubles()
    }

    /// What its threshold was chosen for, as `tune` takes it, and whether folds kept groups together.
    #[getter]
    fn target(&self) -> Option<(String, bool)> {
        let threshold = self.0.threshold()?;
        let text = match threshold.target? {
            Target::Precision(share) => format!("precision={share}"),
            Target::Recall(share) => format!("recall={share}"),
            Target::FalsePositiveRate(share) => format!("false-positive-rate={share}"),
            _ => return None,
        };
        Some((text, threshold.by_groups))
    }

    /// The positive class, and the score that it needs.
    #[getter]
    fn threshold(&self) -> Option<(PyLabel, f64)> {
        self.0.threshold().map(|own| ((&own.positive).into(), own.level))
    }

    #[getter]
    fn errors_mode(&self) -> &'static str {
        self.0.fitted.scaler().errors_mode().name()
    }

    /// The feature of each of the last columns, which are error bars.
    #[getter]
    fn errors(&self) -> Vec<usize> {
        self.0.schema.errors.clone()
    }

    /// The name of each of those, and of its feature.
    #[getter]
    fn error_names(&self) -> Vec<(&str, &str)> {
        self.0.schema.error_names()
    }

    #[getter]
    fn has_times(&self) -> bool {
        self.0.schema.times.as_ref().is_some_and(|times| !times.is_empty())
    }

    #[getter]
    fn has_vectors(&self) -> bool {
        !self.0.schema.vectors.is_empty()
    }

    #[getter]
    fn imputes(&self) -> bool {
        self.0.fitted.imputes()
    }

    #[getter]
    fn marks_missing(&self) -> bool {
        self.0.fitted.scaler().encoder.marks()
    }

    /// The names of the features that are dates.
    #[getter]
    fn date_features(&self) -> Vec<String> {
        let names = self.0.schema.features.as_deref().unwrap_or_default();
        self.0.schema.dates.keys().filter_map(|&at| names.get(at).cloned()).collect()
    }

    /// If it has learned weights, each feature's share of the distance between two rows.
    #[getter]
    fn feature_weights(&self) -> Option<Vec<f64>> {
        self.0.fitted.scaler().feature_weights(self.0.fitted.features())
    }

    /// The names of the features that are text.
    #[getter]
    fn text_features(&self) -> Vec<String> {
        let names = self.0.schema.features.as_deref().unwrap_or_default();
        self.0.schema.categories.keys().filter_map(|&at| names.get(at).cloned()).collect()
    }

    /// The features of a table as the model takes them, and warnings about them.
    fn encode<'py>(
        &self,
        py: Python<'py>,
        table: PyTable,
    ) -> Result<(Bound<'py, PyAny>, Vec<String>)> {
        let query = Query::new(table.data()?, self.0.input().into(), None)?;
        Ok((
            pack(py, &query.features)?,
            query.warnings.iter().map(|text| SPELLING.apply(text)).collect(),
        ))
    }
}
