//! What cross-validation finds out about one candidate.

use super::Predictions;
use crate::solver::Status;

/// Errors this close, relative to their size, differ only by the order of a sum.
const ROUNDING: f64 = 1e-12;

/// The result of one candidate on all splits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// The score in which every held-out row counts the same. Rows of weight 0 are absent.
    pub unweighted: Score,
    /// The score with weighted rows, if anything weights them.
    pub weighted: Option<Score>,
    /// Whether a search selects by that one.
    pub selects_by_weighted: bool,
    /// Where candidates are compared by the log loss of their calibrated scores, which is less noisy
    /// than an error rate: that loss, and the same with weighted rows.
    pub log_loss: Option<(Score, Option<Score>)>,
    /// Whether the data's row weights are part of [`weighted`](Self::weighted).
    pub by_row_weights: bool,
    /// Whether the ranks of the data's quality are.
    pub by_quality: bool,
    /// How much the error falls through those ranks: positive if trusted rows are predicted better.
    pub quality_trend: Option<Gain>,
    /// For each split, the predictions of its test rows, with the classes of the data.
    pub predictions: Vec<Predictions>,
    /// For each class of the data, the unweighted share of its held-out rows that were predicted
    /// correctly, if it has any.
    pub recall: Vec<Option<f64>>,
    /// The worst way in which a fit ended.
    pub status: Status,
    /// What the user should know, one sentence each.
    pub warnings: Vec<String>,
}

/// An error, with its parts and its uncertainty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Score {
    /// The aggregate of the fold errors that are defined.
    pub error: f64,
    /// The standard error of the error of all held-out predictions together, over the data's
    /// [groups](crate::Dataset::with_groups) or rows. One that several splits hold out counts once.
    pub standard_error: f64,
    /// The error on each split; NaN where the error model does not define one.
    pub fold_errors: Vec<f64>,
    /// For each group of the data.
    pub(super) influence: Vec<f64>,
}

/// How much less error one candidate made than another on the same rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gain {
    /// The fall in error. It is negative if the error rose.
    pub amount: f64,
    /// The standard error of that paired difference, over groups or rows.
    pub standard_error: f64,
}

/// What a [`Gain`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The gain is at most one standard error.
    DidNotHelp,
    /// It is more than one, and at most two.
    Inconclusive,
    /// It is more than two.
    Helped,
}

impl Validation {
    /// The score by which a search selects.
    #[doc(hidden)]
    pub fn selection(&self) -> &Score {
        self.weighted.as_ref().filter(|_| self.selects_by_weighted).unwrap_or(&self.unweighted)
    }

    /// That score, or the log loss that stands in for it.
    pub(super) fn ranking(&self) -> &Score {
        let Some((unweighted, weighted)) = &self.log_loss else { return self.selection() };
        weighted.as_ref().filter(|_| self.selects_by_weighted).unwrap_or(unweighted)
    }

    /// Whether the error falls by more than two standard errors as quality rises.
    #[doc(hidden)]
    pub fn quality_predicts_errors(&self) -> bool {
        self.quality_trend.is_some_and(|trend| trend.verdict() == Verdict::Helped)
    }
}

impl Score {
    pub(super) fn new(error: f64, fold_errors: Vec<f64>, influence: Vec<f64>) -> Self {
        Self { error, standard_error: norm(influence.iter().copied()), fold_errors, influence }
    }

    /// Compares this score with one from the same data, splits and error model.
    pub fn gain_over(&self, baseline: &Self) -> Gain {
        let differences = self.influence.iter().zip(&baseline.influence).map(|(a, b)| a - b);
        let is_tie = !self.beats(baseline) && !baseline.beats(self);
        let amount = if is_tie { 0.0 } else { baseline.error - self.error };
        Gain { amount, standard_error: norm(differences) }
    }

    /// Of one or more from the same data, splits and error model.
    pub(super) fn mean(all: &[Self]) -> Self {
        let mean =
            |value: &dyn Fn(&Self) -> f64| all.iter().map(value).sum::<f64>() / all.len() as f64;
        let influence = (0..all[0].influence.len()).map(|row| mean(&|score| score.influence[row]));
        Self::new(mean(&|score| score.error), Vec::new(), influence.collect())
    }

    pub(super) fn beats(&self, other: &Self) -> bool {
        other.error - self.error > ROUNDING * self.error.abs()
    }
}

impl Gain {
    /// What is left of it, if a choice among candidates has flattered it by so much.
    #[doc(hidden)]
    pub fn less(self, optimism: f64) -> Self {
        Self { amount: self.amount - optimism, ..self }
    }

    /// The gain against its standard error.
    pub fn verdict(&self) -> Verdict {
        let exceeds = |times: f64| self.amount > times * self.standard_error * (1.0 + ROUNDING);
        match (exceeds(1.0), exceeds(2.0)) {
            (_, true) => Verdict::Helped,
            (true, _) => Verdict::Inconclusive,
            _ => Verdict::DidNotHelp,
        }
    }
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_turns_at_one_and_at_two_standard_errors() {
        use Verdict::{DidNotHelp, Helped, Inconclusive};
        let verdict = |amount| Gain { amount, standard_error: 0.5 }.verdict();
        let expected = [DidNotHelp, DidNotHelp, Inconclusive, Inconclusive, Helped];
        assert_eq!([-3.0, 0.5, 0.51, 1.0, 1.01].map(verdict), expected);
    }
}
