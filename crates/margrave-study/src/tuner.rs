//! The `tune` command, for a Rust program.

use std::fmt;
use std::path::Path;

use margrave::internal::LearnerName;
use margrave::{Doubt, Label, RunOptions, Target};
use margrave_model::Model;
use margrave_table::Result;
use margrave_table::internal::{Crowd, CrowdSource, Data, Missing, ReadOptions, Reader};

use crate::findings::Findings;
use crate::options::ModelOptions;
use crate::study::{Study, StudyOptions};
use std::time::{Duration, Instant};

/// What to learn from a table. All else is as the command's defaults.
///
/// A list of columns has names, or patterns such as `f_*`, with commas between them. For a grid,
/// folds or a metric of your own, use [`margrave::CrossValidation::tune`] on the rows of
/// [`margrave_table::read_labelled`].
#[derive(Clone, Debug)]
pub struct Tuner {
    study: StudyOptions,
    model: ModelOptions,
    run: RunOptions,
    budget: Option<Duration>,
}

/// A tuned model, and what was found on the way. It prints as the command's summary.
#[derive(Debug)]
pub struct Tuned {
    /// The chosen setting, trained on the table.
    pub model: Model,
    study: Study,
    findings: Findings,
    run: RunOptions,
}

impl Tuner {
    /// To learn this column: as a number if it is plainly a measurement, and else as classes.
    /// LIBSVM text has its labels in front.
    pub fn new(label: &str) -> Self {
        let mut study = StudyOptions::default();
        study.roles.label = Some(label.into());
        Self { study, model: ModelOptions::default(), run: RunOptions::default(), budget: None }
    }

    /// To learn from votes: a column for each annotator, or one with cells such as `ann:cat;bo:dog`.
    pub fn from_votes(columns: &str) -> Self {
        Self::from_crowd(CrowdSource::Votes(vec![columns.into()]))
    }

    /// To learn from a column of probabilities, or of counts of votes, for each class, named after it.
    pub fn from_soft_labels(columns: &str) -> Self {
        Self::from_crowd(CrowdSource::Probabilities(vec![columns.into()]))
    }

    fn from_crowd(source: CrowdSource) -> Self {
        let crowd = Crowd { source, abstain: None };
        let mut tuner = Self::new("");
        (tuner.study.roles.label, tuner.study.roles.crowd) = (None, Some(crowd));
        tuner
    }

    /// Names the vote that stands for none, such as Snorkel's −1.
    pub fn abstain(mut self, vote: impl Into<Label>) -> Self {
        if let Some(crowd) = &mut self.study.roles.crowd {
            crowd.abstain = Some(vote.into().to_string());
        }
        self
    }

    /// Names the features' error bars: in their order, as pairs such as `depth=depth_err`, or by a
    /// pattern such as `{}_err`.
    pub fn errors(mut self, columns: &str) -> Self {
        self.study.roles.errors.lists.push(columns.into());
        self
    }

    /// Learns that column as classes, whatever it looks like.
    pub fn classification(mut self) -> Self {
        self.model.learner = Some(LearnerName::Svc);
        self
    }

    /// Learns that column as a number, with ε-SVR.
    pub fn regression(mut self) -> Self {
        self.model.learner = Some(LearnerName::Svr);
        self
    }

    /// To find outliers among rows like those of a table, all of which count as ordinary unless a
    /// column `label` marks some as −1. The model rejects this share of ordinary rows.
    pub fn for_outliers(false_alarms: f64) -> Self {
        let mut tuner = Self::new("");
        (tuner.study.roles.label, tuner.model.learner) = (None, Some(LearnerName::OneClass));
        tuner.study.scores.target = Some(Target::FalsePositiveRate(false_alarms));
        tuner
    }

    /// Lets the classifier give probabilities.
    pub fn probability(mut self) -> Self {
        self.model.probability = true;
        self
    }

    /// Leaves out these columns.
    pub fn ignore(mut self, columns: &str) -> Self {
        self.study.roles.ignore.push(columns.into());
        self
    }

    /// Names columns in which higher is more trustworthy.
    pub fn quality(mut self, columns: &str) -> Self {
        self.study.roles.quality.push(columns.into());
        self
    }

    /// Names columns in which lower is more trustworthy.
    pub fn uncertainty(mut self, columns: &str) -> Self {
        self.study.roles.uncertainty.push(columns.into());
        self
    }

    /// Names the column of row weights.
    pub fn weight(mut self, column: &str) -> Self {
        self.study.roles.weight = Some(column.into());
        self
    }

    /// Keeps rows that agree in this column in one fold.
    pub fn group(mut self, column: &str) -> Self {
        self.study.folds.group = Some(column.into());
        self
    }

    /// Validates forward along this column of dates or numbers, which is then no feature.
    pub fn time(mut self, column: &str) -> Self {
        self.study.folds.time = Some(column.into());
        self
    }

    /// Repeats the search so often on shuffled labels, for [`Tuned::p_value`].
    pub fn permutations(mut self, count: usize) -> Self {
        self.study.scores.permutations = count;
        self
    }

    /// Fills in a missing feature with the training rows' median, and does not mark it.
    pub fn fill_missing(mut self) -> Self {
        self.study.roles.missing = Missing::Median;
        self
    }

    /// Tries only the RBF kernel, on the features as they are scaled, which LIBSVM's format can hold.
    pub fn plain_rbf(mut self) -> Self {
        self.model.kernel = vec![margrave::internal::KernelName::Rbf];
        self
    }

    /// Fits approximate models on a reduced basis of so many rows, in time that grows only as the rows do.
    pub fn basis(mut self, rows: usize) -> Self {
        self.model.basis = Some(rows);
        self
    }

    /// Plans the tuning to end in this time, on samples of the rows if need be.
    pub fn time_budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Gives the model the threshold for this class that meets the target on out-of-fold scores.
    pub fn target(mut self, target: Target, positive: &str) -> Self {
        (self.study.scores.target, self.study.scores.positive) =
            (Some(target), Some(positive.into()));
        self
    }

    /// Ranks the columns by what they contribute, for [`Tuned::importance`].
    pub fn importance(mut self) -> Self {
        self.study.scores.importance = true;
        self
    }

    /// Sets the limits, threads and callbacks of the fits.
    pub fn run_options(self, run: RunOptions) -> Self {
        Self { run, ..self }
    }

    /// Reads a file, searches for the best setting by cross-validation, and refits it.
    pub fn tune(&self, path: impl AsRef<Path>) -> Result<Tuned> {
        let mut options = self.study.clone();
        options.scores.shows_predictions = true;
        options.deadline = self.budget.and_then(|budget| Instant::now().checked_add(budget));
        let data = Reader::open(path.as_ref(), &options.reading(ReadOptions::default()))?.all()?;
        options.roles.label.take_if(|_| matches!(data, Data::Sparse(_)));
        options.roles.target = self.model.target(None);
        options.roles.expects_gaps = self.model.is_open();
        self.model.check(true)?;
        let study = Study::new(data, None, options)?;
        let (model, findings) = study.tune(&self.model, &self.run)?;
        Ok(Tuned { model, study, findings, run: self.run.clone() })
    }
}

impl Tuned {
    /// The error to expect on new rows, and its 95% interval: the share of wrong rows, or in regression the RMSE.
    pub fn estimate(&self) -> (f64, [f64; 2]) {
        (self.findings.estimate.error, self.findings.estimate.interval)
    }

    /// The chosen setting's own cross-validated error, which the choice has flattered.
    pub fn error(&self) -> f64 {
        self.findings.scores.unweighted.error
    }

    /// Its standard error.
    pub fn standard_error(&self) -> f64 {
        self.findings.scores.unweighted.standard_error
    }

    /// If permutations were asked for: the chance of so good a search, if the features said nothing of the labels.
    pub fn p_value(&self) -> Option<f64> {
        self.findings.p_value
    }

    /// What is doubtful in the table or in the result, one sentence each.
    pub fn warnings(&self) -> Vec<String> {
        self.study.warnings(&self.findings)
    }

    /// The rows that were learned from, counted from 0 as they were read, with the most doubtful label first.
    pub fn review(&self) -> Vec<Doubt> {
        let mut doubts = self.findings.review.clone();
        doubts.iter_mut().for_each(|doubt| doubt.row = self.study.positions[doubt.row]);
        doubts
    }

    /// If it was asked for: each column, the rise in the error when it is shuffled, and the standard error
    /// of that, the most important first.
    pub fn importance(&self) -> Vec<(&str, f64, f64)> {
        self.findings
            .importance
            .iter()
            .flatten()
            .map(|each| (&*each.column, each.importance, each.standard_error))
            .collect()
    }

    /// If the model has learned feature weights: each column with its share of the distance between
    /// two rows, the largest first.
    pub fn feature_weights(&self) -> &[(String, f64)] {
        self.findings.feature_weights.as_ref().map_or(&[], |all| &all.0)
    }

    /// The evidence, as one page of HTML that needs nothing else.
    pub fn report(&self) -> String {
        self.study.report(&self.findings, None, &self.run)
    }
}

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.fmt(f)
    }
}
