//! What a study found, as plain data. The fields are the JSON of `cv` and `tune`.

use crate::findings::{
    Baseline, ColumnWeights, Effect, Expected, Importance, Operation, QualityEffect, Setting,
};
use margrave::internal::{Named, Spelling};
use margrave::{Annotator, Dataset, Doubt, Score, Split, Status, Svm, Trial, Validation};
use margrave_model::internal::label_json;
use margrave_table::internal::Intake;
use serde::Serialize;
use serde_json::Value;

/// What a study found.
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    /// The result, in one sentence.
    pub sentence: String,
    /// The error to expect on new rows.
    pub estimate: Expected,
    /// The rows of the training data.
    pub rows: usize,
    /// Its features.
    pub features: usize,
    /// Their names.
    pub feature_names: Option<Vec<String>>,
    /// The name of the label column.
    pub label: Option<String>,
    /// The classes.
    pub classes: Vec<Value>,
    /// What was made of the file.
    #[serde(flatten)]
    pub intake: Intake,
    /// The folds of one repeat.
    pub folds: usize,
    /// The number of repeats.
    pub repeats: usize,
    /// The column along which they go forward in time.
    pub time: Option<String>,
    /// What standard errors count: the groups, with the copies of a row as one; or else the rows.
    pub groups: usize,
    /// The rows that are a copy of an earlier one.
    pub copied_rows: usize,
    /// The name of the error.
    pub metric: &'static str,
    /// That of the error that made the choice, which candidates, effects and importance are in.
    pub selection_metric: &'static str,
    /// Its positive class, if it has one.
    pub positive: Option<Value>,
    /// What weights the rows of a weighted score: `weight`, `quality`, both, or nothing.
    pub score_weights: Vec<&'static str>,
    /// The score that decided: `weighted` or `unweighted`.
    pub selected_by: &'static str,
    /// The setting that was validated or chosen.
    pub setting: Setting,
    /// Its cross-validated scores.
    #[serde(flatten)]
    pub scores: Scores,
    /// What guessing gets, unless there is only one class.
    pub baseline: Option<Baseline>,
    /// If it was asked for: the chance of so good a search, if the features said nothing of the labels.
    pub p_value: Option<f64>,
    /// The searches on shuffled labels that it rests on.
    pub permutations: usize,
    /// The threshold, if a target was set. The scores are then those with it.
    pub operating_point: Option<Operation>,
    /// If it was asked for: the columns, the most important first.
    pub importance: Option<Vec<Importance>>,
    /// What each column counts for in the model's kernel, if that was learned.
    pub feature_weights: Option<ColumnWeights>,
    /// Whether the quality column helped, if that was tried.
    pub quality: Option<QualityEffect>,
    /// Whether the error bars did.
    pub error_bars: Option<Effect>,
    /// Whether votes or soft labels did, against one class for each row.
    pub soft_labels: Option<Effect>,
    /// Those who voted, the least accurate first.
    pub annotators: Vec<AnnotatorRecord>,
    /// The scores of the whole search, if it was cross-validated.
    pub nested: Option<Scores>,
    /// The scores of the refitted model on the test set.
    pub test: Option<TestScores>,
    /// Everything that was tried.
    pub candidates: Vec<Candidate>,
    /// What a time budget made the search leave out, in words.
    pub time_budget: Option<String>,
    /// The time of all fits.
    pub seconds: f64,
    /// What the search gave cause to warn of, one sentence each.
    pub warnings: Vec<String>,
    /// The setting's own result, with its out-of-fold predictions.
    #[serde(skip)]
    pub validation: Validation,
    /// The rows, with the most doubtful label first.
    #[serde(skip)]
    pub review: Vec<Doubt>,
    /// Those that the result is from: the study's own, unless time was short.
    #[serde(skip)]
    pub splits: Vec<Split>,
    /// The setting, if it is an SVM.
    #[serde(skip)]
    pub svm: Option<Svm>,
    /// How the fit of a tuned model ended.
    #[serde(skip)]
    pub refit_status: Option<&'static str>,
    #[serde(skip)]
    pub(crate) spelling: Spelling,
}

/// What the votes say of one annotator.
#[derive(Clone, Debug, Serialize)]
pub struct AnnotatorRecord {
    /// The name.
    pub annotator: String,
    /// The votes on training rows.
    pub votes: usize,
    /// The estimated share of them that are right.
    pub accuracy: f64,
}

impl AnnotatorRecord {
    /// Those behind the data's labels, the least accurate first.
    pub fn all(data: &Dataset) -> Vec<Self> {
        let record = |each: &Annotator| Self {
            annotator: each.name.clone(),
            votes: each.votes,
            accuracy: each.accuracy,
        };
        let mut all = Vec::from_iter(
            data.targets().labels().iter().flat_map(|labels| labels.annotators()).map(record),
        );
        all.sort_by(|a, b| a.accuracy.total_cmp(&b.accuracy));
        all
    }
}

/// An error with its uncertainty.
#[derive(Clone, Debug, Serialize)]
pub struct Measured {
    /// The mean over the folds.
    pub error: f64,
    /// Its standard error over groups or rows.
    pub standard_error: f64,
    /// The error on each fold; NaN, or `null` in JSON, where it is not defined.
    pub fold_errors: Vec<f64>,
}

/// How good some predictions are.
#[derive(Clone, Debug, Serialize)]
pub struct Scores {
    /// With every row counting the same.
    #[serde(flatten)]
    pub unweighted: Measured,
    /// With weighted rows.
    pub weighted: Option<Measured>,
    /// For each class with scored rows.
    pub recall: Vec<ClassRecall>,
    /// The worst way in which a fit ended.
    pub status: &'static str,
}

/// How many rows of one class were predicted correctly.
#[derive(Clone, Debug, Serialize)]
pub struct ClassRecall {
    /// The class.
    pub class: Value,
    /// Its scored rows.
    pub rows: usize,
    /// The share of them that were predicted correctly.
    pub recall: f64,
}

/// How a model did on the test set.
#[derive(Clone, Debug, Serialize)]
pub struct TestScores {
    /// The rows that were scored.
    pub rows: usize,
    /// The rows with a truth value that were left out because the model was trained on them.
    pub trained_rows_left_out: usize,
    /// The error.
    pub error: f64,
    /// Its standard error.
    pub standard_error: f64,
    /// For each class with scored rows.
    pub recall: Vec<ClassRecall>,
    /// Of the rows that were called positive, the share that are, if there is a threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<f64>,
    /// How the model's fit ended.
    pub status: &'static str,
}

/// One setting that was tried.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    /// The setting.
    #[serde(flatten)]
    pub setting: Setting,
    /// If it was trained on samples of the training parts, their size.
    pub sample_rows: Option<usize>,
    /// Whether it is the chosen one.
    pub chosen: bool,
    /// The worst way in which a fit ended, or `failed`.
    pub status: &'static str,
    /// Why it failed.
    pub failure: Option<String>,
    /// Its scores, unless it failed.
    #[serde(flatten)]
    pub unweighted: Option<Measured>,
    /// Those with weighted rows.
    pub weighted: Option<Measured>,
    /// The log loss of its calibrated scores, if close candidates were compared by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
}

/// Warnings about the candidates that were passed over.
pub(crate) fn failure_warnings(candidates: &[Candidate]) -> Vec<String> {
    let all = candidates.len();
    let failures: Vec<&String> = candidates.iter().flat_map(|each| &each.failure).collect();
    let failed = failures.first().map(|first| {
        format!("{} of {all} candidates failed, the first thus: {first}", failures.len())
    });
    let is_limited =
        |each: &&Candidate| each.failure.is_none() && each.status != Status::Converged.name();
    let count = candidates.iter().filter(is_limited).count();
    let limited = (count > 0 && all > 1).then(|| {
        format!(
            "a limit stopped {count} of {all} candidates before they converged; those that \
             converged are preferred"
        )
    });
    failed.into_iter().chain(limited).collect()
}

impl From<&Score> for Measured {
    fn from(score: &Score) -> Self {
        let (error, standard_error) = (score.error, score.standard_error);
        Self { error, standard_error, fold_errors: score.fold_errors.clone() }
    }
}

impl Scores {
    pub(crate) fn new(validation: &Validation, data: &Dataset, splits: &[Split]) -> Self {
        let mut scored = vec![false; data.rows()];
        splits.iter().flat_map(|split| &split.test).for_each(|&row| scored[row] = true);
        let is_scored = |&row: &usize| scored[row] && data.weights().is_none_or(|w| w[row] > 0.0);
        Self {
            unweighted: (&validation.unweighted).into(),
            weighted: validation.weighted.as_ref().map(Measured::from),
            recall: recall(validation, data, (0..data.rows()).filter(is_scored)),
            status: validation.status.name(),
        }
    }
}

pub(crate) fn recall(
    validation: &Validation,
    data: &Dataset,
    scored: impl Iterator<Item = usize>,
) -> Vec<ClassRecall> {
    let Ok(labels) = data.targets().labels() else { return Vec::new() };
    let mut counts = vec![0; labels.classes().len()];
    scored.for_each(|row| counts[labels.indices()[row]] += 1);
    let classes = labels.classes().iter().zip(counts).zip(&validation.recall);
    let entry = |((class, rows), recall): (_, &Option<f64>)| {
        Some(ClassRecall { class: label_json(class), rows, recall: (*recall)? })
    };
    classes.filter_map(entry).collect()
}

impl Candidate {
    pub(crate) fn new<L>(
        trial: &Trial<L>,
        setting: fn(&L) -> Setting,
        sample_rows: Option<usize>,
    ) -> Self {
        let validation = trial.result.as_ref().ok();
        Self {
            setting: setting(&trial.candidate),
            sample_rows,
            chosen: false,
            log_loss: validation.and_then(|found| Some(found.log_loss.as_ref()?.0.error)),
            status: validation.map_or("failed", |validation| validation.status.name()),
            failure: trial.result.as_ref().err().map(ToString::to_string),
            unweighted: validation.map(|validation| (&validation.unweighted).into()),
            weighted: validation.and_then(|found| found.weighted.as_ref()).map(Measured::from),
        }
    }
}
