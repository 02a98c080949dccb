//! Grid search for any learner.

use super::cross_validation::check_splits;
use super::{CrossValidation, Learner, ResampledChoice, Split, Validation, Verdict};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::run::RunOptions;
use crate::solver::Status;

/// One candidate of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial<L> {
    /// The candidate, with the fixed parameters applied.
    pub candidate: L,
    /// Its scores, or why a fit of it failed.
    pub result: Result<Validation>,
}

/// The candidates that were tried, and the one that was chosen.
#[derive(Clone, Debug)]
pub struct Search<L> {
    trials: Vec<Trial<L>>,
    chosen: usize,
    /// The rows to refit on, unless that is all of them.
    pub(super) refit_rows: Option<Vec<usize>>,
    /// The trials that were only for comparison, and could not have been chosen.
    pub(super) barred: Vec<usize>,
}

impl<L: Learner> CrossValidation<L> {
    /// Cross-validates each candidate and chooses the best; ties go to the earlier.
    ///
    /// A candidate that fails is marked, and the search fails only if all do. One that a limit
    /// stopped is chosen only if none converged.
    pub fn search(
        &self,
        candidates: &[L],
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Search<L>> {
        check_splits(splits, data.rows())?;
        let trials = self.trials(candidates.to_vec(), data, splits, options)?;
        let chosen = best(&trials, 0..trials.len())?;
        Ok(Search::new(trials, chosen))
    }

    /// A search among the leading candidates of another, if they learn one class for each row and are still
    /// scored against the soft labels.
    #[doc(hidden)]
    pub fn search_on_hard_labels(
        &self,
        search: &Search<L>,
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Search<L>> {
        const LEADING: usize = 6;
        let candidates = search.ranked().into_iter().take(LEADING).map(|trial| trial.0.clone());
        self.search(&Vec::from_iter(candidates), &data.with_hard_labels(), splits, options)
    }

    /// The splits are checked.
    pub(super) fn trials(
        &self,
        candidates: Vec<L>,
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Vec<Trial<L>>> {
        let candidates: Vec<L> = candidates.into_iter().map(|each| self.fix(each)).collect();
        let scorer = self.scorer(data, splits);
        let results = L::predict_held_out(&candidates, data, splits, options)?;
        if results.len() != candidates.len() {
            return Err(Error::Data("the learner did not give a result for each candidate".into()));
        }
        let trial = |(candidate, held_out)| Trial { candidate, result: scorer.score(held_out) };
        Ok(candidates.into_iter().zip(results).map(trial).collect())
    }
}

impl<L: Learner> Search<L> {
    /// The chosen trial has succeeded.
    pub(super) fn new(trials: Vec<Trial<L>>, chosen: usize) -> Self {
        Self { trials, chosen, refit_rows: None, barred: Vec::new() }
    }

    /// Every candidate, in the order in which they were given.
    pub fn trials(&self) -> &[Trial<L>] {
        &self.trials
    }

    /// The candidates that did not fail, with their scores: those that converged first, and then by error.
    #[doc(hidden)]
    pub fn ranked(&self) -> Vec<(&L, &Validation)> {
        let mut all = Vec::from_iter(
            self.trials
                .iter()
                .filter_map(|trial| Some((&trial.candidate, trial.result.as_ref().ok()?))),
        );
        all.sort_by(|(_, a), (_, b)| {
            a.status.cmp(&b.status).then(a.unweighted.error.total_cmp(&b.unweighted.error))
        });
        all
    }

    /// The position of the chosen candidate among the [`trials`](Self::trials).
    pub fn chosen(&self) -> usize {
        self.chosen
    }

    /// The chosen candidate.
    pub fn candidate(&self) -> &L {
        &self.trials[self.chosen].candidate
    }

    /// Its scores. The best of many looks better than it is: see [`CrossValidation::estimate`].
    pub fn validation(&self) -> &Validation {
        self.trials[self.chosen].result.as_ref().expect("a failed candidate is never chosen")
    }

    /// The choice, made again on resamples of the held-out rows.
    #[doc(hidden)]
    pub fn resampled_choice(&self) -> ResampledChoice<'_> {
        let open = self.trials.iter().enumerate().filter(|trial| !self.barred.contains(&trial.0));
        ResampledChoice::new(self.validation(), open.flat_map(|trial| &trial.1.result))
    }

    /// Trains the chosen candidate on all rows; or on a sample, if [tuning](CrossValidation::tune)
    /// could only choose on samples.
    pub fn refit(&self, data: &Dataset, options: &RunOptions) -> Result<L::Model> {
        match self.refit_rows.as_ref().filter(|rows| rows.iter().all(|&row| row < data.rows())) {
            Some(rows) => self.candidate().fit(&data.restricted_to(rows), options),
            None => self.candidate().fit(data, options),
        }
    }
}

/// The best of some trials, or the first one's error if all failed.
pub(super) fn best<L>(
    trials: &[Trial<L>],
    among: impl IntoIterator<Item = usize>,
) -> Result<usize> {
    let (mut best, mut first_error): (Option<(usize, &Validation)>, _) = (None, None);
    for index in among {
        match &trials[index].result {
            Ok(new) if best.is_none_or(|(_, old)| outranks(new, old)) => best = Some((index, new)),
            Ok(_) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    best.map(|(index, _)| index).ok_or_else(|| first_error.cloned().unwrap_or_else(empty_grid))
}

pub(super) fn empty_grid() -> Error {
    Error::Incompatible("the grid is empty; give at least one candidate".into())
}

fn outranks(new: &Validation, old: &Validation) -> bool {
    match (new.status == Status::Converged, old.status == Status::Converged) {
        (true, false) => true,
        (false, true) => false,
        // The log loss decides only where the error itself does not clearly.
        _ if new.log_loss.is_some() && is_clearly_better(new, old) => true,
        _ if new.log_loss.is_some() && is_clearly_better(old, new) => false,
        _ => new.ranking().beats(old.ranking()),
    }
}

fn is_clearly_better(one: &Validation, other: &Validation) -> bool {
    one.selection().gain_over(other.selection()).verdict() == Verdict::Helped
}
