//! A fitted linear machine.

use super::LinearSvm;
use crate::data::{Columns, Label, Matrix, Scaler, largest};
use crate::error::{Error, Result};
use crate::run::RunOptions;
use crate::solver::FitReport;
use crate::solver::linear::{Rows, restricted};
use crate::svm::{Readout, Sigmoid, class_pairs};
use crate::threads;

/// A fitted [`LinearSvm`]. It has one output for a number or for two classes, and else one for each class.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearModel {
    parts: LinearParts,
    columns: Columns,
}

/// Everything that prediction needs, and how the fit ended.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearParts {
    /// The settings as they took effect: the quality strength is 0 if the data had no quality.
    pub settings: LinearSvm,
    /// The tolerance of the fit.
    pub tol: f64,
    /// Applied to rows before the weights.
    pub scaler: Scaler,
    /// The number of training rows, those of weight 0 included.
    pub training_rows: usize,
    /// The number of feature columns in training.
    pub features: usize,
    /// The classes that had rows of positive weight; none in regression.
    pub classes: Vec<Label>,
    /// The scaled columns that have weights, ascending.
    pub columns: Vec<u32>,
    /// For each output, those weights and then its intercept.
    pub weights: Vec<f64>,
    /// With probabilities, one for each pair of classes.
    pub sigmoids: Vec<Sigmoid>,
    /// With probabilities, the factor on C of each class.
    pub class_weights: Vec<f64>,
    /// How the fit ended.
    pub report: FitReport,
}

impl LinearModel {
    /// The settings as they took effect.
    pub fn settings(&self) -> &LinearSvm {
        &self.parts.settings
    }

    /// The classes that had training rows of positive weight; none in regression.
    pub fn classes(&self) -> &[Label] {
        &self.parts.classes
    }

    /// Each output's w, one to a row, for the scaled features.
    pub fn weights(&self) -> Matrix<'static> {
        let (listed, outputs) = (&self.parts.columns, self.outputs().len());
        let width = self.parts.scaler.width(self.parts.features).unwrap_or_default();
        let values: Vec<f64> =
            self.outputs().flat_map(|own| &own[..listed.len()]).copied().collect();
        let matrix = if listed.len() == width {
            Matrix::dense(values, outputs, width)
        } else {
            let starts: Vec<usize> = (0..=outputs).map(|output| output * listed.len()).collect();
            Matrix::sparse(starts, listed.repeat(outputs), values, width)
        };
        matrix.expect("a checked model's weights fit its features")
    }

    /// Each output's intercept.
    pub fn biases(&self) -> Vec<f64> {
        self.outputs().map(|own| own[self.columns.len()]).collect()
    }

    /// How the fit ended. Its objective is the primal one, summed over the classes, and its violation
    /// the largest relative duality gap. Its steps are the most that a class took.
    pub fn report(&self) -> FitReport {
        self.parts.report
    }

    /// For each row, w·x + b of each output. With two classes, a positive one speaks for the second.
    /// Of the options, only the threads apply.
    pub fn decision_values(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        let LinearParts { features, scaler, .. } = &self.parts;
        options.start()?;
        scaler.check_errors(rows, *features)?;
        rows.check_width(*features)?;
        let outputs: Vec<&[f64]> = self.outputs().collect();
        let values =
            threads::install(options.threads, rows.stored() * (outputs.len() + 4), || {
                scaler.check(rows)?;
                let scaled = scaler.apply(rows)?;
                let own = restricted(&scaled, &self.columns, false)?;
                Ok::<_, Error>(
                    Rows::new(&own, 1.0).products(&Vec::from_iter(0..rows.rows() as u32), &outputs),
                )
            })?;
        match values.iter().position(|value| !value.is_finite()) {
            None => Ok(values),
            Some(at) => {
                let remedy = "its features are far larger than any in training";
                Err(Error::value(at / outputs.len(), "the decision value", values[at], remedy))
            }
        }
    }

    /// The class of each row.
    pub fn predict(&self, rows: &Matrix) -> Result<Vec<&Label>> {
        if self.classes().is_empty() {
            let fault =
                "a regression model has no classes; its decision values are its predictions";
            return Err(Error::Incompatible(fault.into()));
        }
        let (winners, _) = self.classify(&self.decision_values(rows, &RunOptions::default())?);
        Ok(winners.into_iter().map(|class| &self.classes()[class]).collect())
    }

    /// For each row, the probability of each class, if the settings asked for probabilities.
    /// Of the options, only the threads apply.
    pub fn probabilities(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        if !self.settings().probability {
            let fault = "the model was trained without probabilities; train it again with them";
            return Err(Error::Incompatible(fault.into()));
        }
        Ok(self.classify(&self.decision_values(rows, options)?).1)
    }

    /// From decision values, each row's class and any probabilities. Of equals the earliest wins.
    pub(crate) fn classify(&self, values: &[f64]) -> (Vec<usize>, Vec<f64>) {
        let (LinearParts { sigmoids, class_weights, .. }, classes) =
            (&self.parts, self.classes().len());
        let rows = values.chunks_exact(self.outputs().len());
        if sigmoids.is_empty() {
            let class = |row: &[f64]| match row {
                [value] => usize::from(*value > 0.0),
                _ => largest(row),
            };
            return (rows.map(class).collect(), Vec::new());
        }
        let readout =
            Readout { classes, sigmoids, class_weights, break_ties: false, by_margin: false };
        let mut probabilities = vec![0.0; rows.len() * classes];
        let winners = rows.zip(probabilities.chunks_mut(classes)).map(|(row, own)| {
            let pairs = class_pairs(classes).map(|pair| pair_value(row, pair));
            readout.winner(&Vec::from_iter(pairs), own)
        });
        (winners.collect(), probabilities)
    }

    fn outputs(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.parts.weights.chunks_exact(self.columns.len() + 1)
    }

    /// The model as plain data.
    #[doc(hidden)]
    pub fn parts(&self) -> &LinearParts {
        &self.parts
    }

    /// Checks plain data, which may come from a file, and makes it a model.
    #[doc(hidden)]
    pub fn from_parts(parts: LinearParts) -> Result<Self> {
        parts.settings.check()?;
        let (classes, width) = (parts.classes.len(), parts.scaler.width(parts.features));
        let outputs = if classes > 2 { classes } else { 1 };
        let calibrated = if parts.settings.probability { classes } else { 0 };
        let is_sound = classes != 1
            && parts.sigmoids.len() == calibrated * calibrated.saturating_sub(1) / 2
            && parts.sigmoids.iter().all(Sigmoid::is_finite)
            && parts.class_weights.len() == calibrated
            && (classes == 0) == parts.settings.loss.is_regression()
            && outputs.checked_mul(parts.columns.len() + 1) == Some(parts.weights.len())
            && parts.weights.iter().all(|weight| weight.is_finite())
            && parts.columns.is_sorted_by(|a, b| a < b)
            && width
                .and_then(|width| u32::try_from(width).ok())
                .is_some_and(|width| parts.columns.iter().all(|&at| at < width));
        if !is_sound {
            let fault =
                "the model is inconsistent: its weights do not match its classes or features";
            return Err(Error::Data(fault.into()));
        }
        Ok(Self { columns: Columns::new(parts.columns.clone()), parts })
    }
}

/// From one row's outputs, the decision value of a pair of classes. It is positive for the later.
pub(super) fn pair_value(outputs: &[f64], (earlier, later): (usize, usize)) -> f64 {
    if let [only] = outputs { *only } else { outputs[later] - outputs[earlier] }
}
