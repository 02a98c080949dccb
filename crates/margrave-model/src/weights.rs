//! A linear model's weights for the features as it is given them.

use margrave::internal::ColumnScale;
use margrave::{ErrorsMode, Matrix, Scaling};

use crate::error::{Error, Result};
use crate::fitted::Fitted;
use crate::model::Model;

impl Model {
    /// For each decision value w·x + b, a row w and an intercept b, where x is a row as
    /// [`decision_values`](Self::decision_values) takes it. Fails if there are no such weights.
    pub fn weights(&self) -> Result<(Matrix<'static>, Vec<f64>)> {
        let refuse = |cause: &str, remedy: &str| {
            Err(Error::Usage(format!(
                "the model has no weight for each feature, since {cause}; {remedy}"
            )))
        };
        let owned = |matrix: Matrix| matrix.select(&Vec::from_iter(0..matrix.rows()));
        let (weights, mut biases) = match &self.fitted {
            Fitted::Svm(svm) => match svm.linear_weights() {
                Some(weights) => (weights, svm.biases()),
                None => return refuse("its kernel is not linear", "train with `kernel=linear`"),
            },
            Fitted::Linear(linear) => (linear.weights(), linear.biases()),
            Fitted::Perceptron(units) => {
                (owned(units.weights()), units.thresholds().iter().map(|theta| -theta).collect())
            }
        };
        let scaler = self.fitted.scaler();
        if scaler.encoder.0.iter().any(|code| code.categories.is_some()) {
            let remedy =
                "give each category a column of 0 and 1 before training, or use `importance`";
            return refuse("some features are categories", remedy);
        }
        if scaler.encoder.0.iter().any(|code| !code.derived.is_empty()) {
            return refuse(
                "it derives features from dates or missing values",
                "train without dates and with `missing=median`, or use `importance`",
            );
        }
        if scaler.errors_mode() != ErrorsMode::None {
            return refuse(
                "error bars transform its features",
                "train without `errors`, or use `importance`",
            );
        }
        match scaler.scaling() {
            // These weights have any damping of the fit in them.
            Scaling::None => return Ok((weights, biases)),
            Scaling::Quantile => {
                return refuse(
                    "quantile scaling is not linear",
                    "train with `scale=standard`, or use `importance`",
                );
            }
            _ => {}
        }
        let scales = Vec::from_iter(scaler.columns());
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for (row, bias) in biases.iter_mut().enumerate() {
            let stored = match weights.sparsity() {
                Some((starts, columns)) => columns[starts[row]..starts[row + 1]].to_vec(),
                None => Vec::from_iter(0..weights.columns() as u32),
            };
            for column in stored {
                let mut weight = weights.get(row, column as usize);
                let scale =
                    scales.binary_search_by_key(&column, |each| each.0).map(|at| scales[at].1);
                if let Ok(ColumnScale::Affine { centre, spread }) = scale {
                    weight /= spread;
                    *bias -= weight * centre;
                }
                columns.push(column);
                values.push(weight);
            }
            starts.push(values.len());
        }
        Ok((Matrix::sparse(starts, columns, values, weights.columns())?, biases))
    }
}
