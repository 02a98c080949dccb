//! The one step that every search is made of: train on one part, and score on the other.

use std::slice;
use std::sync::Arc;

use super::log_loss::with_probabilities;
use super::scorer::Scorer;
use super::{Aggregate, ErrorModel, HeldOut, Learner, Metric, Predictions, Split, Validation};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::run::RunOptions;
use crate::solver::Status;
use crate::svm::Tables;

/// How candidates are scored. By default: mean squared error on each fold, and the mean of those.
///
/// ```
/// use margrave::{CrossValidation, Dataset, Kernel, Labels, Matrix, Metric, RunOptions, Split, Svm};
///
/// let features = Matrix::dense(&[0.0, 1.0, 8.0, 9.0], 4, 1)?;
/// let data = Dataset::new(features, Labels::new(["low", "low", "high", "high"]))?;
/// let splits = [Split::new(vec![0, 2], vec![1, 3]), Split::new(vec![1, 3], vec![0, 2])];
/// let validation = CrossValidation::default()
///     .error_model(Metric::ErrorRate)
///     .fixed(|svm: Svm| svm.kernel(Kernel::Linear))
///     .run(&Svm::default().c(10.0), &data, &splits, &RunOptions::default())?;
/// assert_eq!(validation.unweighted.fold_errors, [0.0, 0.0]);
/// # Ok::<(), margrave::Error>(())
/// ```
#[derive(Clone)]
pub struct CrossValidation<L> {
    error_model: Arc<dyn ErrorModel>,
    aggregate: Aggregate,
    weighted: bool,
    fixed: Option<Arc<dyn Fn(L) -> L + Send + Sync>>,
    /// Present while one set of features is searched again and again.
    pub(super) tables: Option<Arc<Tables>>,
}

impl<L> Default for CrossValidation<L> {
    fn default() -> Self {
        Self {
            error_model: Arc::new(Metric::default()),
            aggregate: Aggregate::default(),
            weighted: true,
            fixed: None,
            tables: None,
        }
    }
}

impl<L: Learner> CrossValidation<L> {
    /// Sets how one fold is scored.
    pub fn error_model(self, error_model: impl ErrorModel + 'static) -> Self {
        Self { error_model: Arc::new(error_model), ..self }
    }

    /// Sets how the errors of the folds become one.
    pub fn aggregate(self, aggregate: Aggregate) -> Self {
        Self { aggregate, ..self }
    }

    /// Whether to add a weighted score, and select by it, if the data has row weights or quality
    /// (default: yes). A row counts by its weight times the rank of its quality within its class.
    pub fn weighted(self, weighted: bool) -> Self {
        Self { weighted, ..self }
    }

    /// Sets the fixed parameters. `fix` is applied to a copy of each candidate, so it wins.
    pub fn fixed(self, fix: impl Fn(L) -> L + Send + Sync + 'static) -> Self {
        Self { fixed: Some(Arc::new(fix)), ..self }
    }

    /// Cross-validates one candidate.
    pub fn run(
        &self,
        candidate: &L,
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Validation> {
        check_splits(splits, data.rows())?;
        self.scorer(data, splits).score(self.held_out(candidate.clone(), data, splits, options)?)
    }

    /// Cross-validates a whole procedure of choice, so that the choice cannot flatter the score.
    /// For each split, `choose` gets the training rows, and returns the candidate to train on
    /// them. A search on splits of only those rows is influenced by no other.
    pub fn nested(
        &self,
        mut choose: impl FnMut(&[usize]) -> Result<L>,
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Validation> {
        check_splits(splits, data.rows())?;
        let mut held_out = Vec::new();
        for split in splits {
            let chosen = choose(&split.train)?;
            held_out.extend(self.held_out(chosen, data, slice::from_ref(split), options)?);
        }
        self.scorer(data, splits).score(held_out)
    }

    /// Scores a model's predictions of all the rows of a test set, as one fold.
    pub fn test(&self, predictions: Predictions, data: &Dataset) -> Result<Validation> {
        let splits = [Split::new(Vec::new(), (0..data.rows()).collect())];
        self.scorer(data, &splits).score(vec![Ok(HeldOut::new(predictions, Status::Converged))])
    }

    /// Scores predictions that are at hand, one for each split.
    #[doc(hidden)]
    pub fn rescore(
        &self,
        predictions: Vec<Predictions>,
        data: &Dataset,
        splits: &[Split],
    ) -> Result<Validation> {
        self.scorer(data, splits).score(
            predictions.into_iter().map(|own| Ok(HeldOut::new(own, Status::Converged))).collect(),
        )
    }

    pub(super) fn held_out(
        &self,
        candidate: L,
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Vec<Result<HeldOut>>> {
        let results = L::predict_held_out(&[self.fix(candidate)], data, splits, options)?;
        Ok(results.into_iter().flatten().collect())
    }

    /// Adds the [log loss](Validation::log_loss) to a result, if it is an error rate among few classes.
    pub(super) fn add_log_loss(&self, found: &mut Validation, data: &Dataset, splits: &[Split]) {
        if !self.error_model.is_error_rate() {
            return;
        }
        let scorer = Scorer::new(&Metric::LogLoss, &self.aggregate, data, splits, self.weighted);
        let held_out = |own| Ok(HeldOut::new(own, Status::Converged));
        found.log_loss = with_probabilities::<L>(&found.predictions, data, splits)
            .and_then(|all| scorer.score(all.into_iter().map(held_out).collect()).ok())
            .map(|loss| (loss.unweighted, loss.weighted));
    }

    pub(super) fn sharing_tables(&self) -> Self {
        Self { tables: Some(Arc::default()), ..self.clone() }
    }

    pub(super) fn fix(&self, candidate: L) -> L {
        match &self.fixed {
            Some(fix) => fix(candidate),
            None => candidate,
        }
    }

    pub(super) fn scorer<'a>(&'a self, data: &'a Dataset, splits: &'a [Split]) -> Scorer<'a> {
        Scorer::new(&*self.error_model, &self.aggregate, data, splits, self.weighted)
    }
}

pub(super) fn check_splits(splits: &[Split], rows: usize) -> Result<()> {
    if splits.is_empty() {
        return Err(Error::Data("there are no splits to validate on; give at least one".into()));
    }
    let mut last_trained_in = vec![usize::MAX; rows];
    for (index, Split { train, test }) in splits.iter().enumerate() {
        let fail = |fault: String| Err(Error::Data(format!("split {index} {fault}")));
        if train.is_empty() || test.is_empty() {
            return fail("needs at least one row to train on and one to test on".into());
        }
        if let Some(row) = train.iter().chain(test).find(|&&row| row >= rows) {
            return fail(format!("names row {row}, but there are {rows} rows, counted from 0"));
        }
        train.iter().for_each(|&row| last_trained_in[row] = index);
        if let Some(row) = test.iter().find(|&&row| last_trained_in[row] == index) {
            return fail(format!("both trains and tests on row {row}; keep it in one part"));
        }
    }
    Ok(())
}
