//! Predicts batch after batch of rows, and keeps the score of those that have a label.

use std::collections::BTreeSet;

use margrave::{Label, Matrix, RunOptions};
use serde::Serialize;
use serde_json::Value;

use margrave::Schema;
use margrave::internal::{Named, abridged};
use margrave_model::Model;
use margrave_model::internal::{Fitted, label_json};
use margrave_table::internal::{
    Column, Data, Expected, Missing, Query, Texts, find_class, missing_marker, no_named_columns,
};
use margrave_table::{Error, Result};

/// No more warnings or unknown labels than this are kept.
const MOST_REMARKS: usize = 16;

/// What `predict` is asked for.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    /// The column of the truth, in place of the model's label.
    pub label: Option<String>,
    /// Columns to copy to the output.
    pub ids: Vec<String>,
    /// Whether to add the decision values.
    pub decision_values: bool,
    /// Whether to add each class's probability.
    pub probability: bool,
    /// The chance with which an added interval or set is to hold the truth.
    pub coverage: Option<f64>,
    /// Whether to add each row's novelty.
    pub novelty: bool,
    /// With `Drop`, a row that lacks a feature gets no prediction.
    pub missing: Missing,
}

/// Some rows of output.
pub struct Batch {
    /// The names of the columns.
    pub names: Vec<String>,
    /// The cells, row after row; null where a row was passed over.
    pub cells: Vec<Value>,
}

/// How the predictions so far compare with the labels. The fields are the JSON of `predict`.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(missing_docs, reason = "the manual describes them")]
pub struct Score {
    pub rows: usize,
    pub labelled_rows: usize,
    pub accuracy: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r2: Option<f64>,
}

#[derive(Default)]
struct Tally {
    rows: usize,
    passed_over: usize,
    labelled: usize,
    correct: usize,
    unknown_labels: BTreeSet<String>,
    squared_error: f64,
    absolute_error: f64,
    /// The running mean of the truth, and its sum of squared deviations.
    mean: f64,
    deviations: f64,
}

/// A model at work on one file.
pub struct Predictor<'a> {
    file: &'a Model,
    /// The model's, with what the first batch settled.
    schema: Schema,
    options: PredictOptions,
    tally: Tally,
    warnings: Vec<String>,
}

impl<'a> Predictor<'a> {
    /// Fails if the model cannot give what is asked for.
    pub fn new(file: &'a Model, options: PredictOptions) -> Result<Self> {
        let lacks = |flag: &str| {
            Err(Error::Usage(format!(
                "the model was trained without {flag}; train it again with that"
            )))
        };
        if options.probability && !file.fitted.setting().probability {
            return lacks("`probability`");
        }
        if matches!(options.missing, Missing::Median | Missing::Mark) && !file.fitted.imputes() {
            return lacks(&format!("`missing={}`", options.missing.name()));
        }
        Ok(Self {
            file,
            schema: file.schema.clone(),
            options,
            tally: Tally::default(),
            warnings: Vec::new(),
        })
    }

    /// One row of output for each row of `data`.
    pub fn predict(&mut self, mut data: Data, run: &RunOptions) -> Result<Batch> {
        let mut expected = Expected { input: self.file.input(), others: &self.options.ids };
        expected.input.schema = &self.schema;
        expected.input.imputes &= self.options.missing != Missing::Error;
        let (label, rows) = (self.options.label.as_deref(), data.rows());
        let (mut names, mut ids, mut gaps) = (Vec::new(), Vec::new(), vec![false; rows]);
        let mut first_index = None;
        match &mut data {
            Data::Sparse(sparse) if self.options.ids.is_empty() => {
                first_index = Some(sparse.first_index())
            }
            Data::Sparse(sparse) => return Err(no_named_columns(&sparse.origin)),
            Data::Table(table) => {
                for column in table.matching(&self.options.ids)? {
                    names.push(column.name.clone());
                    ids.push(column.texts().into_owned());
                }
                if self.options.missing == Missing::Drop {
                    gaps = expected.gaps(table, label)?;
                } else if !expected.input.imputes {
                    // A row of empty cells keeps its place, so that no later one shifts.
                    gaps = (0..rows).map(|row| table.is_blank(row)).collect();
                }
                if gaps.contains(&true) {
                    table.keep(&Vec::from_iter((0..rows).filter(|&row| !gaps[row])));
                }
            }
        }
        let query = Query::new(data, expected, label)?;
        self.schema.first_index = self.schema.first_index.or(first_index);
        let columns = self.outputs(&query, run).map_err(|error| query.origin.locate(error))?;
        for warning in query.warnings {
            if self.warnings.len() < MOST_REMARKS && !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        self.tally.rows += rows;
        self.tally.passed_over += rows - query.features.rows();

        let (mut cells, mut predicted) = (Vec::new(), 0);
        for (row, is_gap) in gaps.into_iter().enumerate() {
            cells.extend(ids.iter().map(|texts| Value::from(&*texts.levels()[texts.codes()[row]])));
            for (own, values) in &columns {
                let cell = |at: usize| {
                    if is_gap { Value::Null } else { values[predicted * own.len() + at].clone() }
                };
                cells.extend((0..own.len()).map(cell));
            }
            predicted += usize::from(!is_gap);
        }
        names.extend(columns.into_iter().flat_map(|(own, _)| own));
        Ok(Batch { names, cells })
    }

    /// Groups of columns: their names, and their cells row after row.
    fn outputs(
        &mut self,
        query: &Query,
        run: &RunOptions,
    ) -> margrave::Result<Vec<(Vec<String>, Vec<Value>)>> {
        let (model, rows) = (&self.file.fitted, &query.features);
        let numbers = |values: Vec<f64>| values.into_iter().map(Value::from).collect();
        let mut outputs = vec![(
            named("prediction", &parts(model, false)),
            self.predictions(rows, query.labels.as_ref(), run)?,
        )];
        if self.options.decision_values {
            outputs.push((
                named("decision", &parts(model, true)),
                numbers(model.decision_values(rows, run)?),
            ));
        }
        if self.options.probability {
            let classes: Vec<String> = model.classes().iter().map(Label::to_string).collect();
            outputs
                .push((named("probability", &classes), numbers(model.probabilities(rows, run)?)));
        }
        match self.options.coverage {
            Some(coverage) if model.classes().is_empty() => {
                let ends = self.file.intervals(rows, coverage, run)?.into_flattened();
                outputs.push((vec!["lower".into(), "upper".into()], numbers(ends)));
            }
            Some(coverage) => {
                let joined = |set: &[bool]| {
                    let members = model.classes().iter().zip(set).filter(|each| *each.1);
                    Value::from(Vec::from_iter(members.map(|each| each.0.to_string())).join("|"))
                };
                let sets = self.file.sets(rows, coverage, run)?;
                outputs.push((
                    vec!["classes".into()],
                    sets.chunks(model.classes().len()).map(joined).collect(),
                ));
            }
            None => {}
        }
        if self.options.novelty {
            outputs.push((vec!["novelty".into()], numbers(self.file.novelties(rows, run)?)));
        }
        Ok(outputs)
    }

    fn predictions(
        &mut self,
        rows: &Matrix,
        truth: Option<&Column>,
        run: &RunOptions,
    ) -> margrave::Result<Vec<Value>> {
        let model = &self.file.fitted;
        if !model.classes().is_empty() {
            let predicted = self.file.predict_indices(rows, run)?;
            truth.into_iter().for_each(|truth| {
                self.tally.add_classes(&truth.texts(), model.classes(), &predicted)
            });
            let classes: Vec<Value> = model.classes().iter().map(label_json).collect();
            return Ok(predicted.into_iter().map(|class| classes[class].clone()).collect());
        }
        let values = model.decision_values(rows, run)?;
        if matches!(model, Fitted::Perceptron(_)) {
            return Ok(values.into_iter().map(|value| u8::from(value >= 0.0).into()).collect());
        }
        truth.into_iter().for_each(|truth| self.tally.add_numbers(truth, &values));
        Ok(values.into_iter().map(Value::from).collect())
    }

    /// The score of all batches, and what was doubtful in them.
    pub fn finish(mut self) -> (Score, Vec<String>) {
        let Tally {
            rows,
            passed_over,
            mut labelled,
            correct,
            unknown_labels,
            squared_error,
            absolute_error,
            deviations,
            ..
        } = self.tally;
        let is_regression = self.file.fitted.classes().is_empty();
        let is_one_class = !is_regression
            && self
                .file
                .fitted
                .as_svm()
                .is_some_and(|svm| !svm.settings().formulation.is_classifier());
        if !unknown_labels.is_empty() {
            let fate = match (is_regression, is_one_class) {
                (true, _) => "are no numbers are not scored",
                (_, true) => "are not −1 or 1 cannot score a one-class model",
                _ => "the model lacks count as errors",
            };
            self.warnings.push(format!("labels that {fate}: {}", abridged(unknown_labels, 8)));
            labelled *= usize::from(!is_one_class);
        }
        self.warnings.extend(
            (passed_over > 0)
                .then(|| format!("rows that lack a value, and so a prediction: {passed_over}")),
        );
        let mean =
            |sum: f64, applies: bool| (applies && labelled > 0).then(|| sum / labelled as f64);
        let score = Score {
            rows,
            labelled_rows: labelled,
            accuracy: mean(correct as f64, !is_regression),
            rmse: mean(squared_error, is_regression).map(f64::sqrt),
            mae: mean(absolute_error, is_regression),
            r2: (deviations > 0.0).then(|| 1.0 - squared_error / deviations),
        };
        (score, self.warnings)
    }
}

impl Tally {
    fn note_unknown(&mut self, text: &str) -> bool {
        let is_unknown = missing_marker(text).is_none();
        if is_unknown && self.unknown_labels.len() < MOST_REMARKS {
            self.unknown_labels.insert(text.into());
        }
        is_unknown
    }

    fn add_classes(&mut self, truth: &Texts, classes: &[Label], predicted: &[usize]) {
        let of_level = |text: &String| {
            let class = find_class(classes, text);
            (class, class.is_some() || self.note_unknown(text))
        };
        let levels: Vec<(Option<usize>, bool)> = truth.levels().iter().map(of_level).collect();
        for (&code, &class) in truth.codes().iter().zip(predicted) {
            self.labelled += usize::from(levels[code].1);
            self.correct += usize::from(levels[code].0 == Some(class));
        }
    }

    fn add_numbers(&mut self, truth: &Column, predicted: &[f64]) {
        for (row, predicted) in predicted.iter().enumerate() {
            let Some(value) = truth.number(row) else {
                self.note_unknown(&truth.spelling(row));
                continue;
            };
            self.labelled += 1;
            self.squared_error += (value - predicted).powi(2);
            self.absolute_error += (value - predicted).abs();
            let gap = value - self.mean;
            self.mean += gap / self.labelled as f64;
            self.deviations += gap * (value - self.mean);
        }
    }
}

/// What each of a row's predictions, or else decision values, is about.
fn parts(model: &Fitted, are_decisions: bool) -> Vec<String> {
    let classes = model.classes();
    match model {
        Fitted::Perceptron(model) if classes.is_empty() => {
            (0..model.thresholds().len()).map(|unit| unit.to_string()).collect()
        }
        _ if !are_decisions || classes.len() <= 2 => Vec::new(),
        Fitted::Linear(_) | Fitted::Perceptron(_) => classes.iter().map(Label::to_string).collect(),
        Fitted::Svm(_) => {
            let pairs = |(at, first): (usize, &Label)| {
                Vec::from_iter(
                    classes[at + 1..].iter().map(|second| format!("{second}_vs_{first}")),
                )
            };
            classes.iter().enumerate().flat_map(pairs).collect()
        }
    }
}

fn named(stem: &str, parts: &[String]) -> Vec<String> {
    if parts.len() < 2 {
        vec![stem.into()]
    } else {
        parts.iter().map(|part| format!("{stem}_{part}")).collect()
    }
}
