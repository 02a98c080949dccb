//! A linear machine as a learner.

use super::tune::{power_of_two, scale_gamma};
use super::{Learner, Predictions};
use crate::data::{Dataset, Labels, Matrix, Targets};
use crate::error::Result;
use crate::linear::{LinearLoss, LinearModel, LinearSvm, Penalty};
use crate::run::RunOptions;
use crate::solver::Status;
use crate::svm::{Shuffle, Svm, shuffled_linear};

impl Learner for LinearSvm {
    type Model = LinearModel;

    fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<LinearModel> {
        LinearSvm::fit(self, data, options)
    }

    fn predict(model: &LinearModel, rows: &Matrix, options: &RunOptions) -> Result<Predictions> {
        predictions(model, model.decision_values(rows, options)?)
    }

    fn predict_shuffled(
        model: &LinearModel,
        rows: &Matrix,
        shuffles: &[Shuffle],
        options: &RunOptions,
    ) -> Result<Option<Vec<Predictions>>> {
        let (scaler, weights, biases) = (&model.parts().scaler, model.weights(), model.biases());
        let copy = (biases.len(), |values: &[f64], out: &mut [f64]| out.copy_from_slice(values));
        let found = shuffled_linear((scaler, &weights, &biases), rows, shuffles, copy, options)?;
        found.map(|all| all.into_iter().map(|own| predictions(model, own)).collect()).transpose()
    }

    fn status(model: &LinearModel) -> Status {
        model.report().status
    }

    fn has_probabilities(&self) -> bool {
        self.probability
    }
}

/// The scores are the decision values, or among over two classes any probabilities.
fn predictions(model: &LinearModel, values: Vec<f64>) -> Result<Predictions> {
    if model.classes().is_empty() {
        return Ok(Predictions::new(Targets::values(values, 1)?));
    }
    let (winners, probabilities) = model.classify(&values);
    let probabilities = model.settings().probability.then_some(probabilities);
    let scores = probabilities.clone().filter(|_| model.classes().len() > 2).unwrap_or(values);
    let labels = Labels::from_indices(model.classes().to_vec(), winners)?;
    Ok(Predictions { probabilities, ..Predictions::new(labels).with_scores(scores) })
}

impl LinearSvm {
    /// This setting with each C that suits the data, the smallest first.
    #[doc(hidden)]
    pub fn with_usual_c(&self, data: &Dataset) -> Result<Vec<Self>> {
        let weights = data.row_weights();
        let rows = Vec::from_iter((0..data.rows()).filter(|&row| weights[row] > 0.0));
        let weight = weights.iter().sum::<f64>() / rows.len() as f64;
        // The intercept is penalised too, so the targets count from 0.
        let unit = match data.targets().numbers() {
            Ok(values) if self.loss == LinearLoss::EpsilonInsensitive => {
                rows.iter().map(|&row| values[row].abs()).sum::<f64>() / rows.len() as f64
            }
            _ => 1.0,
        };
        // The grid is centred where that of the linear kernel is: on RBF's gamma="scale".
        let rbf = Svm::default().scaling(self.scaling).errors_mode(self.errors_mode);
        let centre = power_of_two(scale_gamma(&rbf, data, &rows)? * unit / weight);
        let steps = if self.penalty == Penalty::L1 { -1..=4 } else { -2..=3 };
        Ok(steps.map(|step| self.clone().c(centre * 4f64.powi(step))).collect())
    }
}
