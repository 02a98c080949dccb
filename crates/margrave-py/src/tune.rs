//! The `tune` command, on columns from Python.

use std::path::PathBuf;

use margrave::internal::Named;
use margrave_model::internal::check_output;
use margrave_study::internal::{
    Findings, FoldOptions, ModelOptions, ScoreOptions, Study, StudyOptions, parse_target,
};
use margrave_table::internal::Roles;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::SPELLING;
use crate::error::{Result, invalid, named};
use crate::input::PyLabel;
use crate::model::Model;
use crate::run::Run;
use crate::svm::{PyClassWeight, PyGamma};
use crate::table::{PyCrowd, PyErrors, PyTable};
use margrave::{Doubt, Label, Split};
use numpy::IntoPyArray;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A shorter tuning is simply cancelled by Ctrl-C.
const WORTH_WINDING_UP: Duration = Duration::from_secs(3);

/// The options of `_tune.tune`, with each column as its name and each grid as a list.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    label: Option<String>,
    classes: Vec<PyLabel>,
    crowd: Option<PyCrowd>,
    hard_labels: bool,
    errors: PyErrors,
    errors_mode: Vec<String>,
    ids: Vec<String>,
    features: Vec<String>,
    ignore: Vec<String>,
    reserved: Vec<String>,
    categorical: Vec<String>,
    missing: String,
    nu: Vec<f64>,
    epsilon: Vec<f64>,
    probability: bool,
    basis: Option<usize>,
    time_budget: Option<f64>,
    sample_weight: Option<String>,
    quality: Vec<String>,
    uncertainty: Vec<String>,
    strata: Vec<String>,
    groups: Option<String>,
    fold_column: Option<String>,
    time: Option<String>,
    cv: Option<Vec<(Vec<usize>, Vec<usize>)>>,
    permutations: usize,
    folds: usize,
    allocation: String,
    shuffle: bool,
    seed: u64,
    repeats: usize,
    metric: Option<String>,
    positive: Option<PyLabel>,
    score_weights: String,
    nested: bool,
    target: Option<String>,
    importance: bool,
    learner: String,
    kernel: Vec<String>,
    #[pyo3(item("C"))]
    c: Vec<f64>,
    gamma: Vec<PyGamma>,
    degree: Vec<u32>,
    coef0: Vec<f64>,
    class_weight: Option<PyClassWeight>,
    quality_mode: Vec<String>,
    quality_strength: Vec<f64>,
    scale: Vec<String>,
    loss: Option<String>,
    penalty: Option<String>,
    intercept_scaling: Option<f64>,
}

fn all_named<T: Named>(parameter: &str, names: &[String]) -> Result<Vec<T>> {
    names.iter().map(|name| named(parameter, name)).collect()
}

impl Options {
    fn divide(self) -> Result<(StudyOptions, ModelOptions)> {
        let model = ModelOptions {
            learner: named("learner", &self.learner)?,
            kernel: all_named("kernel", &self.kernel)?,
            c: self.c,
            nu: self.nu,
            epsilon: self.epsilon,
            probability: self.probability,
            basis: self.basis,
            hard_labels: self.hard_labels,
            gamma: self.gamma.into_iter().map(PyGamma::gamma).collect::<Result<_>>()?,
            degree: self.degree,
            coef0: self.coef0,
            class_weight: self.class_weight.map(PyClassWeight::class_weight).transpose()?,
            quality_mode: all_named("quality_mode", &self.quality_mode)?,
            quality_strength: self.quality_strength,
            scale: all_named("scale", &self.scale)?,
            errors_mode: all_named("errors_mode", &self.errors_mode)?,
            loss: self.loss.map(|name| named("loss", &name.replace('_', "-"))).transpose()?,
            penalty: self.penalty.map(|name| named("penalty", &name)).transpose()?,
            intercept_scaling: self.intercept_scaling,
            seed: self.seed,
            ..ModelOptions::default()
        };
        model.check(true)?;
        let positive = self.positive.map(|class| Label::from(class).to_string());
        let (crowd, known) = self.crowd.map(PyCrowd::crowd).unzip();
        let roles = Roles {
            crowd,
            errors: self.errors.into(),
            ids: self.ids,
            label: self.label,
            target: model.target(positive.as_deref()),
            categorical: self.categorical,
            missing: named("missing", &self.missing)?,
            classes: known.unwrap_or_else(|| self.classes.into_iter().map(Into::into).collect()),
            features: self.features,
            ignore: self.ignore,
            reserved: self.reserved,
            weight: self.sample_weight,
            quality: self.quality,
            uncertainty: self.uncertainty,
        };
        let folds = FoldOptions {
            folds: self.folds,
            allocation: named("allocation", &self.allocation)?,
            seed: self.shuffle.then_some(self.seed),
            repeats: self.repeats,
            fold_column: self.fold_column,
            stratify: self.strata,
            group: self.groups,
            time: self.time,
            splits: self
                .cv
                .map(|all| all.into_iter().map(|(train, test)| Split::new(train, test)).collect()),
        };
        let scores = ScoreOptions {
            metric: self.metric.map(|name| named("metric", &name)).transpose()?,
            positive,
            weights: named("score_weights", &self.score_weights)?,
            nested: self.nested,
            permutations: self.permutations,
            truth: None,
            importance: self.importance,
            shows_predictions: true,
            target: self
                .target
                .map(|text| {
                    parse_target(&text)
                        .map_err(|fault| invalid(format!("target is {text:?}, but {fault}")))
                })
                .transpose()?,
        };
        Ok((
            StudyOptions {
                roles,
                precomputed: model.is_precomputed(),
                folds,
                scores,
                spelling: SPELLING,
                deadline: self.time_budget.and_then(|seconds| {
                    Instant::now().checked_add(Duration::try_from_secs_f64(seconds).ok()?)
                }),
            },
            model,
        ))
    }
}

/// The model, and what was found. `report` is the file that a page is wanted for, and the call that reproduces it.
#[pyfunction]
pub fn tune<'py>(
    py: Python<'py>,
    table: PyTable,
    test: Option<PyTable>,
    options: Options,
    report: Option<(PathBuf, String)>,
    run: Run,
    say: Py<PyAny>,
) -> Result<(Model, Bound<'py, PyDict>)> {
    let (options, model) = options.divide()?;
    report.iter().try_for_each(|(path, _)| check_output(path, &[], &["html", "htm"]))?;
    let (data, test) = (table.data()?, test.map(PyTable::data).transpose()?);
    let ((study, file, findings, page), interruption) =
        run.watch(py, usize::MAX, Some(WORTH_WINDING_UP), |run| {
            let study = Study::new(data, test, options)?;
            if let Some(forecast) = study.forecast(&model, run) {
                Python::attach(|py| say.call1(py, (forecast,))).ok();
            }
            let (file, findings) = study.tune(&model, run)?;
            let page =
                report.map(|(_, call)| study.report(&findings, Some(&call), &run.unstoppable()));
            Ok::<_, margrave_table::Error>((study, file, findings, page))
        })?;
    let found = PyDict::new(py);
    let json = serde_json::to_string(&findings).map_err(|error| invalid(error.to_string()))?;
    let idle =
        Vec::from_iter(model.idle_options(&study.training).iter().map(|text| SPELLING.apply(text)));
    found.set_item("page", page)?;
    found.set_item("interruption", interruption)?;
    found.set_item("json", json)?;
    found.set_item("text", findings.to_string())?;
    found
        .set_item("warnings", [&study.training.warnings[..], &idle, &findings.warnings].concat())?;
    found.set_item("shortfall", findings.shortfall())?;
    let own = study.out_of_fold(&findings);
    let places =
        own.places.iter().flat_map(|&[row, repeat, fold]| [study.positions[row], repeat, fold]);
    let numbers = own.numbers.into_iter().map(|(name, values)| (name, values.into_pyarray(py)));
    found.set_item(
        "out_of_fold",
        (
            Vec::from_iter(places).into_pyarray(py),
            own.labels.into_pyarray(py),
            own.predicted.into_pyarray(py),
            Vec::from_iter(numbers),
        ),
    )?;
    found
        .set_item("classes", Vec::from_iter(study.training.classes().iter().map(PyLabel::from)))?;
    found.set_item("review", review(&study, &findings).map(|column| column.into_pyarray(py)))?;
    Ok((Model(file), found))
}

/// The row, the label, the suggestion and the score. A class is its position.
fn review(study: &Study, findings: &Findings) -> [Vec<f64>; 4] {
    let classes: BTreeMap<&Label, usize> = study.training.classes().iter().zip(0..).collect();
    let number = |label: &Label| {
        classes.get(label).map(|&at| at as f64).or(label.as_number()).unwrap_or(f64::NAN)
    };
    let cells = |each: &Doubt| {
        [study.positions[each.row] as f64, number(&each.label), number(&each.suggested), each.score]
    };
    let rows = Vec::from_iter(findings.review.iter().map(cells));
    [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column]).collect())
}

#[pyfunction]
pub fn write_page(path: PathBuf, page: &str) -> Result<()> {
    Ok(margrave_model::internal::write_atomically(&path, page.as_bytes())?)
}
