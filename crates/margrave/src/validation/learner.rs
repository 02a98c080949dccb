//! What cross-validation needs of a learning method.

use super::Split;
use crate::data::{Dataset, Label, Labels, Matrix, Targets};
use crate::error::{Error, Result};
use crate::run::RunOptions;
use crate::solver::Status;
use crate::svm::{
    Formulation, Shuffle, Sigmoid, Svm, SvmModel, Tables, Wanted, rare_class_warning,
    summary_width, sweep_sharing, unsqueezed,
};

/// A learning method together with its parameters.
pub trait Learner: Clone + Send + Sync {
    /// What it learns.
    type Model: Send;

    /// Learns from all the rows of `data`.
    fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<Self::Model>;

    /// What a model says of new rows.
    fn predict(model: &Self::Model, rows: &Matrix, options: &RunOptions) -> Result<Predictions>;

    /// What it says of the rows under each shuffle, if it has a quicker way to that than predicting anew.
    #[doc(hidden)]
    fn predict_shuffled(
        _model: &Self::Model,
        _rows: &Matrix,
        _shuffles: &[Shuffle],
        _options: &RunOptions,
    ) -> Result<Option<Vec<Predictions>>> {
        Ok(None)
    }

    /// Whether a limit cut the model's fit short.
    fn status(_model: &Self::Model) -> Status {
        Status::Converged
    }

    /// Whether it is set to give probabilities.
    #[doc(hidden)]
    fn has_probabilities(&self) -> bool {
        false
    }

    /// What a fit on this data finds doubtful in its probabilities.
    #[doc(hidden)]
    fn probability_warning(&self, data: &Dataset) -> Option<String> {
        rare_class_warning(self.has_probabilities(), data)
    }

    /// One of its scores among so many classes, on a scale that is about linear in the log odds.
    #[doc(hidden)]
    fn evidence(score: f64, _classes: usize) -> f64 {
        score
    }

    /// If the model's score is b + a × a density that any number of rows would estimate alike: b and a.
    #[doc(hidden)]
    fn density_scale(_model: &Self::Model) -> Option<[f64; 2]> {
        None
    }

    /// For each candidate and each split, trains on one part and predicts the other. A learner
    /// overrides this if its fits can share work. The splits' rows exist in `data`.
    ///
    /// One fit's failure is its own entry; the whole call fails only if nothing can go on.
    fn predict_held_out(
        candidates: &[Self],
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Vec<Vec<Result<HeldOut>>>> {
        fit_each(candidates, data, splits, options)
    }
}

/// What a model says of some rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The predicted classes or numbers.
    pub targets: Targets,
    /// For classes, how strongly the model leans to each, row after row: with two classes one
    /// value that speaks for the second, and otherwise one for each class.
    pub scores: Option<Vec<f64>>,
    /// The probability of each class, row after row, if the model gives any.
    pub probabilities: Option<Vec<f64>>,
}

impl Predictions {
    /// Predictions without scores.
    pub fn new(targets: impl Into<Targets>) -> Self {
        Self { targets: targets.into(), scores: None, probabilities: None }
    }

    /// How strongly a row leans to a class, if there are scores.
    #[doc(hidden)]
    pub fn score_of(&self, row: usize, class: usize) -> Option<f64> {
        let (classes, scores) =
            (self.targets.labels().ok()?.classes().len(), self.scores.as_ref()?);
        Some(match (classes, class) {
            (2, 0) => -scores[row],
            (2, _) => scores[row],
            _ => scores[row * classes + class],
        })
    }

    /// Adds the [`scores`](Self::scores) that ROC AUC needs.
    pub fn with_scores(self, scores: Vec<f64>) -> Self {
        Self { scores: Some(scores), ..self }
    }
}

/// The result of one candidate on one split.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HeldOut {
    /// For the split's test rows, in their order.
    pub predictions: Predictions,
    /// How the fit ended.
    pub status: Status,
    /// What the fit found doubtful, one sentence each.
    pub warnings: Vec<String>,
}

impl HeldOut {
    /// Predictions, and how the fit behind them ended.
    pub fn new(predictions: Predictions, status: Status) -> Self {
        Self { predictions, status, warnings: Vec::new() }
    }
}

/// Independent fits, one after another.
fn fit_each<L: Learner>(
    candidates: &[L],
    data: &Dataset,
    splits: &[Split],
    options: &RunOptions,
) -> Result<Vec<Vec<Result<HeldOut>>>> {
    let mut results = vec![Vec::new(); candidates.len()];
    for split in splits {
        let (train, test) = (data.select(&split.train), data.features().select(&split.test));
        for (candidate, results) in candidates.iter().zip(&mut results) {
            let held_out = candidate.fit(&train, options).and_then(|model| {
                let (predictions, status) =
                    (L::predict(&model, &test, options)?, L::status(&model));
                let warnings = Vec::from_iter(candidate.probability_warning(&train));
                Ok(HeldOut { predictions, status, warnings })
            });
            if held_out == Err(Error::Cancelled) {
                return Err(Error::Cancelled);
            }
            results.push(held_out.map_err(|error| error.renumbered(&split.train)));
        }
    }
    Ok(results)
}

impl Learner for Svm {
    type Model = SvmModel;

    fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<SvmModel> {
        Svm::fit(self, data, options)
    }

    fn predict(model: &SvmModel, rows: &Matrix, options: &RunOptions) -> Result<Predictions> {
        svm_predictions(model.classes(), &model.summaries(rows, options)?, &model.parts().sigmoids)
    }

    fn has_probabilities(&self) -> bool {
        self.probability
    }

    fn evidence(score: f64, classes: usize) -> f64 {
        if classes > 2 && score > f64::MIN { unsqueezed(score) } else { score }
    }

    fn predict_shuffled(
        model: &SvmModel,
        rows: &Matrix,
        shuffles: &[Shuffle],
        options: &RunOptions,
    ) -> Result<Option<Vec<Predictions>>> {
        let read = |own: Vec<f64>| svm_predictions(model.classes(), &own, &model.parts().sigmoids);
        let found = model.shuffled_summaries(rows, shuffles, options)?;
        found.map(|all| all.into_iter().map(read).collect()).transpose()
    }

    fn density_scale(model: &SvmModel) -> Option<[f64; 2]> {
        let total = || model.coefficients()[0].iter().map(|term| term.1).sum();
        matches!(model.settings().formulation, Formulation::OneClass(_))
            .then(|| [model.biases()[0], total()])
    }

    fn status(model: &SvmModel) -> Status {
        model.report().status
    }

    fn predict_held_out(
        candidates: &[Self],
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Vec<Vec<Result<HeldOut>>>> {
        svm_held_out(candidates, (data, splits), None, options)
    }
}

pub(super) fn svm_held_out(
    candidates: &[Svm],
    (data, splits): (&Dataset, &[Split]),
    tables: Option<&Tables>,
    options: &RunOptions,
) -> Result<Vec<Vec<Result<HeldOut>>>> {
    let splits = Vec::from_iter(splits.iter().map(|split| (&split.train[..], &split.test[..])));
    sweep_sharing(candidates, data, &splits, (options, Wanted::Predictions, tables), &|fit| {
        let predictions = svm_predictions(&fit.classes, &fit.summaries, &fit.sigmoids)?;
        Ok(HeldOut { predictions, status: fit.status, warnings: fit.warnings })
    })
}

fn svm_predictions(
    classes: &[Label],
    summaries: &[f64],
    sigmoids: &[Sigmoid],
) -> Result<Predictions> {
    if classes.is_empty() {
        return Ok(Predictions::new(Targets::values(summaries, 1)?));
    }
    let rows = || summaries.chunks(summary_width(classes.len()));
    let labels =
        Labels::from_indices(classes.to_vec(), rows().map(|row| row[0] as usize).collect())?;
    let scores: Vec<f64> = rows().flat_map(|row| &row[1..]).copied().collect();
    let probabilities = match sigmoids {
        [] => None,
        [only] => {
            Some(scores.iter().flat_map(|&value| [1.0 - only.at(value), only.at(value)]).collect())
        }
        _ => Some(scores.clone()),
    };
    Ok(Predictions { probabilities, ..Predictions::new(labels).with_scores(scores) })
}
