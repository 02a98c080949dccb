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
use crate::validation::{Learner, Predictions};

impl Learner for Perceptron {
    type Model = PerceptronModel;

    fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<PerceptronModel> {
        Perceptron::fit(self, data, options)
    }

    fn predict(model: &PerceptronModel, rows: &Matrix, run: &RunOptions) -> Result<Predictions> {
        model.predict(rows, run)
    }

    fn status(model: &PerceptronModel) -> Status {
        model.status()
    }
}
