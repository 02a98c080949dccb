//! A fitted perceptron.

use super::{Perceptron, Units};
use crate::data::{Label, Labels, Matrix, Scaler, Targets};
use crate::error::{Error, Result};
use crate::run::RunOptions;
use crate::solver::Status;
use crate::validation::Predictions;

/// A fitted perceptron.
#[derive(Clone, Debug, PartialEq)]
pub struct PerceptronModel(PerceptronParts);

/// Everything that prediction needs, and how the fit ended.
#[derive(Clone, Debug, PartialEq)]
pub struct PerceptronParts {
    /// The settings as they took effect: the most steps are a number.
    pub settings: Perceptron,
    /// Applied to rows before the units.
    pub scaler: Scaler,
    /// The number of training rows, those of weight 0 included.
    pub training_rows: usize,
    /// The number of feature columns in training.
    pub features: usize,
    /// The classes that had rows of positive weight; none if the targets were numbers.
    pub classes: Vec<Label>,
    /// One for each output or class, but only one for two classes.
    pub units: Units,
    /// Why the fit stopped.
    pub status: Status,
    /// The steps that it took.
    pub steps: u64,
    /// The error that it ended with.
    pub training_error: f64,
}

impl PerceptronModel {
    /// The settings as they took effect: the most steps are a number.
    pub fn settings(&self) -> &Perceptron {
        &self.0.settings
    }

    /// The classes that had training rows of positive weight; none if the targets were numbers.
    pub fn classes(&self) -> &[Label] {
        &self.0.classes
    }

    /// Each unit's w, one to a row, for the scaled features.
    pub fn weights(&self) -> Matrix<'_> {
        let (units, width) =
            (&self.0.units, self.0.scaler.width(self.0.features).unwrap_or_default());
        let listed = units.columns();
        let matrix = if listed.len() == width {
            Matrix::dense(units.weights(), units.count(), width)
        } else {
            let starts: Vec<usize> = (0..=units.count()).map(|unit| unit * listed.len()).collect();
            Matrix::sparse(starts, listed.repeat(units.count()), units.weights(), width)
        };
        matrix.expect("a checked model's weights fit its features")
    }

    /// Each unit's θ.
    pub fn thresholds(&self) -> &[f64] {
        self.0.units.thresholds()
    }

    /// `Converged` if the fit reached its target error or, having none, took all its steps or ran
    /// out of errors. Otherwise the limit that stopped it.
    pub fn status(&self) -> Status {
        self.0.status
    }

    /// The steps that the fit took.
    pub fn steps(&self) -> u64 {
        self.0.steps
    }

    /// The weighted mean squared error on the training rows, summed over the units.
    pub fn training_error(&self) -> f64 {
        self.0.training_error
    }

    /// For each row, w·x − θ of each unit. Of the options, only the cancellation flag applies.
    pub fn decision_values(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        let (run, PerceptronParts { units, features, scaler, .. }) = (options.start()?, &self.0);
        rows.check_width(*features)?;
        scaler.check_errors(rows, self.0.features)?;
        scaler.check(rows)?;
        let rows = scaler.apply(rows)?;
        let mut values = Vec::with_capacity(rows.rows() * units.count());
        for row in 0..rows.rows() {
            run.check_cancelled()?;
            for unit in 0..units.count() {
                values.push(units.activation(unit, &rows, row)?);
            }
        }
        Ok(values)
    }

    /// Each row's outputs, or its class with the decision values as scores. Of equally active
    /// units the earliest wins.
    pub fn predict(&self, rows: &Matrix, options: &RunOptions) -> Result<Predictions> {
        self.read(self.decision_values(rows, options)?)
    }

    pub(super) fn read(&self, values: Vec<f64>) -> Result<Predictions> {
        let units = self.0.units.count();
        if self.0.classes.is_empty() {
            let outputs: Vec<f64> = values.iter().map(|&value| f64::from(value >= 0.0)).collect();
            return Ok(Predictions::new(Targets::values(outputs, units)?));
        }
        let class = |row: &[f64]| match row {
            [value] => usize::from(*value >= 0.0),
            _ => (1..units).fold(0, |best, unit| if row[unit] > row[best] { unit } else { best }),
        };
        let indices = values.chunks_exact(units).map(class).collect();
        let labels = Labels::from_indices(self.0.classes.clone(), indices)?;
        Ok(Predictions::new(labels).with_scores(values))
    }

    /// The model as plain data.
    #[doc(hidden)]
    pub fn parts(&self) -> &PerceptronParts {
        &self.0
    }

    /// Checks plain data, which may come from a file, and makes it a model.
    #[doc(hidden)]
    pub fn from_parts(parts: PerceptronParts) -> Result<Self> {
        parts.settings.check()?;
        let units_fit = match parts.classes.len() {
            0 => true,
            1 => false,
            2 => parts.units.count() == 1,
            classes => parts.units.count() == classes,
        };
        let width = parts.scaler.width(parts.features).and_then(|width| u32::try_from(width).ok());
        let columns_fit =
            width.is_some_and(|width| parts.units.columns().iter().all(|&column| column < width));
        if !units_fit || !columns_fit {
            let fault = "the model is inconsistent: its units do not match its classes or features";
            return Err(Error::Data(fault.into()));
        }
        Ok(Self(parts))
    }
}
