//! The result of tuning, and a model that its score holds for.

use super::SvmGrid;
use super::stage::Stage;
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::run::RunOptions;
use crate::svm::Svm;
use crate::validation::{Learner, Search, Trial};

/// The result of tuning.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning<L = Svm> {
    /// The candidates that were trained on whole training parts, and the choice among them. If a
    /// limit cut all those off, the ones that were trained on samples.
    pub search: Search<L>,
    /// If quality was tried, and no limit cut the two off: the positions in the search's trials of
    /// the best candidate that ignores it, and of the one that uses it: the chosen one, or else the
    /// best.
    pub quality_contest: Option<(usize, usize)>,
    /// On a large table, the candidates that were first trained on samples, unless they are the
    /// search's own.
    pub sample_trials: Vec<Trial<L>>,
    /// The rows in the largest of those samples.
    pub sample_rows: Option<usize>,
    /// What the user should know of the choice, one sentence each.
    pub warnings: Vec<String>,
    /// The first training part, on which the chosen setting's fit is known to end in time.
    first_part: Vec<usize>,
    /// The choice on samples, in case the refit is cut off.
    fallback: Option<Box<Self>>,
}

impl Tuning {
    pub(super) fn new(mut stage: Stage, grid: &SvmGrid, tried_quality: bool) -> Result<Self> {
        stage.trials.iter_mut().for_each(|trial| trial.candidate.probability |= grid.probability);
        Self::choose(stage, tried_quality && !grid.may_ignore_quality())
    }
}

impl<L: Learner> Tuning<L> {
    pub(super) fn choose(stage: Stage<L>, must_use_quality: bool) -> Result<Self> {
        let with_quality = stage.best_use_of_quality();
        let compared = stage.best(false).ok().zip(with_quality.clone().ok());
        let chosen = if must_use_quality { with_quality } else { stage.choice() }?;
        let is_cut_off = |trial: usize| {
            stage.trials[trial].result.as_ref().is_ok_and(|found| found.status.is_cut_off())
        };
        let quality_contest =
            compared.filter(|&(without, with)| !is_cut_off(without) && !is_cut_off(with));
        let unjudged = "whether the quality column helps cannot be judged, since a limit cut off the fits to compare";
        let warnings = Vec::from_iter((quality_contest != compared).then(|| unjudged.into()));
        let mut search = Search::new(stage.trials, chosen);
        if must_use_quality {
            let ignores_quality = |&trial: &usize| stage.points[trial].quality.is_none();
            search.barred = (0..search.trials().len()).filter(ignores_quality).collect();
        }
        Ok(Self {
            first_part: stage.splits[0].train.clone(),
            search,
            quality_contest,
            sample_trials: Vec::new(),
            sample_rows: None,
            warnings,
            fallback: None,
        })
    }

    /// Itself, unless its choice was cut off and that on samples was not.
    pub(super) fn or_else_on_samples(mut self, mut on_samples: Option<Self>) -> Self {
        on_samples.take_if(|tuning| tuning.is_cut_off());
        if let Some(tuning) = &mut on_samples {
            tuning.warnings.push(format!(
                "a limit cut off the fits on all rows, so the choice, its score and the model are \
                 those of samples of {} rows; raise the limit to use every row",
                tuning.sample_rows.unwrap_or_default()
            ));
        }
        match on_samples {
            Some(tuning) if self.is_cut_off() => return tuning,
            None if self.is_cut_off() && self.search.trials().len() > 1 => self.warnings.push(
                "a limit cut off every candidate, so their scores cannot tell which is best; raise it".into(),
            ),
            fallback => self.fallback = fallback.map(Box::new),
        }
        self
    }

    pub(super) fn noting_interruption(mut self, was_cut: bool) -> Self {
        let sampled = self.sample_rows.map(|rows| {
            format!(", and its score and its model are those of samples of {rows} rows")
        });
        self.warnings.extend(was_cut.then(|| {
            format!(
                "the search was interrupted, so the setting is the best so far{}",
                sampled.unwrap_or_default()
            )
        }));
        self
    }

    fn is_cut_off(&self) -> bool {
        self.search.validation().status.is_cut_off()
    }

    /// Trains the chosen setting. If a limit cuts that off, although the validated fits ended, it
    /// trains on no more rows than they did, and the tuning changes to say so.
    pub fn refit(&mut self, data: &Dataset, options: &RunOptions) -> Result<L::Model> {
        let model = match (self.search.refit(data, options), options.winding_up()) {
            (Err(Error::Cancelled), Some(last)) => {
                if let Some(mut fallback) = self.fallback.take() {
                    fallback.warnings.clear();
                    *self = fallback.noting_interruption(true);
                }
                return self.refit(data, &last);
            }
            (model, _) => model?,
        };
        // The search went without probabilities, so it has not warned of them.
        self.warnings.extend(
            self.search
                .candidate()
                .probability_warning(data)
                .filter(|warning| !self.search.validation().warnings.contains(warning)),
        );
        if self.is_cut_off() || !L::status(&model).is_cut_off() {
            return Ok(model);
        }
        let mut smaller = self.search.clone();
        smaller.refit_rows = Some(self.first_part.clone());
        let on_part = smaller.refit(data, options)?;
        if !L::status(&on_part).is_cut_off() {
            self.search = smaller;
            self.warnings.push(format!(
                "a limit cut off the final fit, so the model is trained on the {} rows of one \
                 training part, as the scored ones were; raise the limit to use every row",
                self.first_part.len()
            ));
            return Ok(on_part);
        }
        if let Some(fallback) = self.fallback.take() {
            *self = *fallback;
            return self.refit(data, options);
        }
        let warning =
            "a limit cut off the final fit, so the score does not hold for the model; raise it";
        self.warnings.push(warning.into());
        Ok(model)
    }
}
