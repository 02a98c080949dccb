//! Tuning any learner on a list of candidates.

use super::Tuning;
use super::point::Point;
use super::stage::Stage;
use crate::data::Dataset;
use crate::error::Result;
use crate::folds::Split;
use crate::run::RunOptions;
use crate::svm::QualityMode;
use crate::validation::cross_validation::check_splits;
use crate::validation::{CrossValidation, Learner};

impl<L: Learner> CrossValidation<L> {
    /// Chooses among the candidates by the rules of [`tune`](CrossValidation::tune). `uses` gives a
    /// candidate's quality mode and strength, and whether it uses error bars. Unless the choice
    /// `may_ignore_quality`, those that do are only for comparison.
    #[doc(hidden)]
    pub fn tune_list(
        &self,
        (candidates, may_ignore_quality): (&[L], bool),
        uses: impl Fn(&L) -> (Option<(QualityMode, f64)>, bool),
        (data, splits): (&Dataset, &[Split]),
        options: &RunOptions,
    ) -> Result<Tuning<L>> {
        check_splits(splits, data.rows())?;
        let (qualities, with_errors): (Vec<_>, Vec<_>) = candidates.iter().map(uses).unzip();
        let point = |(plane, &quality)| Point { plane, steps: (0, 0), quality, second: None };
        let mut stage = Stage {
            validation: self,
            planes: &[],
            with_errors,
            data,
            fitted: data,
            splits,
            options,
            points: qualities.iter().enumerate().map(point).collect(),
            trials: self.trials(candidates.to_vec(), data, splits, options)?,
            is_significant: true,
            walks: false,
        };
        // A search may go without the probabilities that the model is to have.
        stage
            .trials
            .iter_mut()
            .zip(candidates)
            .for_each(|(trial, own)| trial.candidate = own.clone());
        stage.judge_quality();
        stage.demand_proof();
        let tried_quality = qualities.iter().any(Option::is_some);
        Ok(Tuning::choose(stage, tried_quality && !may_ignore_quality)?.or_else_on_samples(None))
    }
}
