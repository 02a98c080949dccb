//! Rosenblatt's perceptron, as Dario Malchiodi's yaplf library defines it.

mod model;
mod params;
mod schedule;
mod train;
mod units;

pub use model::{PerceptronModel, PerceptronParts};
pub use params::{Perceptron, RowOrder};
pub use units::Units;

use crate::data::{Dataset, Matrix};
use crate::error::Result;
use crate::run::RunOptions;
use crate::solver::Status;
use crate::svm::{Shuffle, shuffled_linear};
use crate::validation::{Learner, Predictions};

impl Learner for Perceptron {
    type Model = PerceptronModel;

    fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<PerceptronModel> {
        Perceptron::fit(self, data, options)
    }

    fn predict(model: &PerceptronModel, rows: &Matrix, run: &RunOptions) -> Result<Predictions> {
        model.predict(rows, run)
    }

    fn predict_shuffled(
        model: &PerceptronModel,
        rows: &Matrix,
        shuffles: &[Shuffle],
        options: &RunOptions,
    ) -> Result<Option<Vec<Predictions>>> {
        let (weights, biases) =
            (model.weights(), Vec::from_iter(model.thresholds().iter().map(|own| -own)));
        let copy = (biases.len(), |values: &[f64], out: &mut [f64]| out.copy_from_slice(values));
        let found = shuffled_linear(
            (&model.parts().scaler, &weights, &biases),
            rows,
            shuffles,
            copy,
            options,
        )?;
        found.map(|all| all.into_iter().map(|values| model.read(values)).collect()).transpose()
    }

    fn status(model: &PerceptronModel) -> Status {
        model.status()
    }
}
