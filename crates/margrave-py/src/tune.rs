//! The `tune` command, on columns from Python.

use std::path::PathBuf;

use margrave_model::internal::check_output;
use margrave_study::internal::{
    Findings, FoldOptions, ModelOptions, ScoreOptions, Study, StudyOptions, parse_target,
};
use margrave_table::internal::Roles;
use pyo3::prelude::*;

use crate::arguments::SPELLING;
use crate::error::{Result, invalid, named};
use crate::input::PyLabel;
use crate::model::Model;
use crate::options::Options;
use crate::run::Run;
use crate::table::{PyCrowd, PyErrors, PyTable};
use margrave::{Doubt, Label, Split};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyBaseException;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A shorter tuning is simply cancelled by Ctrl-C.
const WORTH_WINDING_UP: Duration = Duration::from_secs(3);

/// The arguments of `_tune.tune`, with each column as its name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Arguments {
    model: Options,
    label: Option<String>,
    classes: Vec<PyLabel>,
    crowd: Option<PyCrowd>,
    errors: PyErrors,
    ids: Vec<String>,
    features: Vec<String>,
    ignore: Vec<String>,
    reserved: Vec<String>,
    categorical: Vec<String>,
    missing: String,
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
    repeats: usize,
    metric: Option<String>,
    positive: Option<PyLabel>,
    score_weights: String,
    nested: bool,
    target: Option<String>,
    importance: bool,
}

impl Arguments {
    fn divide(self) -> Result<(StudyOptions, ModelOptions)> {
        let model = ModelOptions(self.model.0);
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
            expects_gaps: model.is_open(),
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
            seed: self.shuffle.then_some(model.seed),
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

type Column<T> = Py<PyArray1<T>>;

/// What a tuning found. A class is given as its position.
#[pyclass(frozen, get_all, module = "margrave._core")]
pub struct Found {
    json: String,
    text: String,
    page: Option<String>,
    warnings: Vec<String>,
    shortfall: Option<String>,
    interruption: Option<Py<PyBaseException>>,
    classes: Vec<PyLabel>,
    /// The row, the repeat and the fold of each out-of-fold prediction.
    places: Column<usize>,
    labels: Column<f64>,
    predicted: Column<f64>,
    /// The other columns of those predictions, by name.
    numbers: Vec<(String, Column<f64>)>,
    review: Vec<Column<f64>>,
}

/// The model, and what was found. `report` is the file that a page is wanted for, and the call that reproduces it.
#[pyfunction]
pub fn tune(
    py: Python,
    table: PyTable,
    test: Option<PyTable>,
    arguments: Arguments,
    report: Option<(PathBuf, String)>,
    run: Run,
    say: Py<PyAny>,
) -> Result<(Model, Found)> {
    let (options, model) = arguments.divide()?;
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
    let idle =
        Vec::from_iter(model.idle_options(&study.training).iter().map(|text| SPELLING.apply(text)));
    let own = study.out_of_fold(&findings);
    let places =
        own.places.iter().flat_map(|&[row, repeat, fold]| [study.positions[row], repeat, fold]);
    let column = |values: Vec<f64>| values.into_pyarray(py).unbind();
    let found = Found {
        json: serde_json::to_string(&findings).map_err(|error| invalid(error.to_string()))?,
        text: findings.to_string(),
        page,
        warnings: [&study.training.warnings[..], &idle, &findings.warnings].concat(),
        shortfall: findings.shortfall(),
        interruption: interruption.map(|error| error.into_value(py)),
        classes: study.training.classes().iter().map(PyLabel::from).collect(),
        places: Vec::from_iter(places).into_pyarray(py).unbind(),
        labels: column(own.labels),
        predicted: column(own.predicted),
        numbers: own.numbers.into_iter().map(|(name, values)| (name, column(values))).collect(),
        review: review(&study, &findings).map(column).into(),
    };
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
