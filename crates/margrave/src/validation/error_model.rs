//! From predictions to one error for each fold, and from those errors to one number.

use std::fmt;
use std::sync::Arc;

use super::{Predictions, aligned};
use crate::data::Targets;
use crate::error::Result;

/// The jackknife leaves out each of this many blocks of rows in turn.
const JACKKNIFE_BLOCKS: usize = 32;

/// Measures how far predictions are from the truth. [`Metric`](super::Metric) has the usual ones.
///
/// In cross-validation the predictions list the same classes as the truth, in the same order.
pub trait ErrorModel: Send + Sync {
    /// The error, of which less is better, or NaN if it is not defined on these rows.
    fn error(
        &self,
        truth: &Targets,
        predicted: &Predictions,
        weights: Option<&[f64]>,
    ) -> Result<f64>;

    /// How much each row moves the error. The values sum to 0, and their squares to the error's
    /// variance; standard errors come from them. The default is a jackknife over blocks of rows.
    fn influence(
        &self,
        truth: &Targets,
        predicted: &Predictions,
        weights: Option<&[f64]>,
    ) -> Result<Vec<f64>> {
        jackknife(self, truth, predicted, weights)
    }

    /// Whether it is the share of rows that get the wrong class.
    #[doc(hidden)]
    fn is_error_rate(&self) -> bool {
        false
    }
}

/// Each block's influence is put on its first row.
pub(super) fn jackknife(
    model: &(impl ErrorModel + ?Sized),
    truth: &Targets,
    predicted: &Predictions,
    weights: Option<&[f64]>,
) -> Result<Vec<f64>> {
    aligned::check(truth, predicted, weights)?;
    let rows = truth.rows();
    let mut influence = vec![0.0; rows];
    let blocks = if rows < 2 { 0 } else { rows.min(JACKKNIFE_BLOCKS) };
    let mut errors = Vec::new();
    for block in 0..blocks {
        let kept: Vec<usize> = (0..rows).filter(|row| row % blocks != block).collect();
        let weights: Option<Vec<f64>> = weights.map(|w| kept.iter().map(|&row| w[row]).collect());
        let predicted = aligned::select(predicted, &kept);
        let error = model.error(&truth.select(&kept), &predicted, weights.as_deref())?;
        errors.extend(error.is_finite().then_some((block, error)));
    }
    let count = errors.len() as f64;
    let mean = errors.iter().map(|(_, error)| error).sum::<f64>() / count;
    for (block, error) in errors {
        influence[block] = (mean - error) * (1.0 - 1.0 / count).sqrt();
    }
    Ok(influence)
}

/// Reduces the errors of the folds to one number.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Aggregate {
    /// Their mean.
    #[default]
    Mean,
    /// The middle one, or the mean of the middle two.
    Median,
    /// The largest.
    Maximum,
    /// The caller's own; see [`Aggregate::custom`].
    #[non_exhaustive]
    Custom(Arc<Reduce>),
}

type Reduce = dyn Fn(&[f64]) -> f64 + Send + Sync;

impl Aggregate {
    /// The caller's own. It gets at least one error, and none is NaN.
    pub fn custom(reduce: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Self {
        Self::Custom(Arc::new(reduce))
    }

    pub(super) fn reduce(&self, errors: &[f64]) -> f64 {
        match self {
            Self::Mean => errors.iter().sum::<f64>() / errors.len() as f64,
            Self::Median => {
                let mut sorted = errors.to_vec();
                sorted.sort_by(f64::total_cmp);
                sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
            }
            Self::Maximum => errors.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            Self::Custom(reduce) => reduce(errors),
        }
    }
}

impl fmt::Debug for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mean => "Mean",
            Self::Median => "Median",
            Self::Maximum => "Maximum",
            Self::Custom(_) => "Custom",
        })
    }
}
