//! A fitted support vector machine.

use super::decision::Evaluator;
use super::{Formulation, Readout, Svm, SvmParts};
use crate::data::{Label, Matrix};
use crate::error::{Error, Result};
use crate::kernel::Need;
use crate::run::RunOptions;
use crate::solver::FitReport;

/// A fitted support vector machine. A classifier has one machine for each pair of classes.
#[derive(Debug)]
pub struct SvmModel {
    parts: SvmParts,
    evaluator: Evaluator,
}

impl SvmModel {
    /// The settings as they took effect: gamma and the quality strength are numbers, and the
    /// quality mode is `None` if the data had no quality.
    pub fn settings(&self) -> &Svm {
        &self.parts.settings
    }

    /// The classes that had training rows of positive weight; none in regression.
    pub fn classes(&self) -> &[Label] {
        &self.parts.classes
    }

    /// The factor that was applied to C in each class.
    pub fn class_weights(&self) -> &[f64] {
        &self.parts.class_weights
    }

    /// The training rows that are support vectors, class after class.
    pub fn support_rows(&self) -> &[usize] {
        &self.parts.support_rows
    }

    /// The bias b of each pair of classes.
    pub fn biases(&self) -> Vec<f64> {
        self.parts.machines.iter().map(|machine| machine.bias).collect()
    }

    /// For C-SVC with two classes, the multiplier α of every training row.
    pub fn multipliers(&self) -> Option<Vec<f64>> {
        let ([machine], Formulation::Svc) = (&self.parts.machines[..], self.settings().formulation)
        else {
            return None;
        };
        let mut multipliers = vec![0.0; self.parts.training_rows];
        for (&position, multiplier) in machine.support.iter().zip(&machine.multipliers) {
            multipliers[self.parts.support_rows[position as usize]] = multiplier.abs();
        }
        Some(multipliers)
    }

    /// How the fit ended: the worst status and violation over the pairs of classes, and the sum
    /// of their steps, objectives and gaps.
    pub fn report(&self) -> FitReport {
        let reports = self.parts.machines.iter().map(|machine| machine.report);
        reports.reduce(FitReport::merge).expect("a checked model has a machine")
    }

    /// The class of each row.
    pub fn predict(&self, rows: &Matrix) -> Result<Vec<&Label>> {
        let classes = self.predict_indices(rows, &RunOptions::default())?;
        Ok(classes.into_iter().map(|class| &self.parts.classes[class]).collect())
    }

    /// The class of each row, as a position in [`classes`](Self::classes).
    /// Of the options, only the threads and the cancellation flag apply.
    pub fn predict_indices(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<usize>> {
        if self.classes().is_empty() {
            let fault =
                "a regression model has no classes; its decision values are its predictions";
            return Err(Error::Incompatible(fault.into()));
        }
        let need = if self.settings().probability { Need::Values } else { Need::Signs };
        self.evaluator.evaluate(&self.parts, rows, options, (need, 1), |values, out| {
            self.readout(values).winners(out)
        })
    }

    /// For each row, the probability of each class, if the settings asked for probabilities.
    /// Of the options, only the threads and the cancellation flag apply.
    pub fn probabilities(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        if !self.settings().probability {
            let fault = "the model was trained without probabilities; train it again with them";
            return Err(Error::Incompatible(fault.into()));
        }
        self.evaluator.evaluate(
            &self.parts,
            rows,
            options,
            (Need::Values, self.classes().len()),
            |values, out| self.readout(values).probabilities(out),
        )
    }

    pub(crate) fn readout<'a>(&'a self, values: &'a [f64]) -> Readout<'a> {
        Readout { classes: self.classes().len(), sigmoids: &self.parts.sigmoids, values }
    }

    /// For each row, one decision value for each pair of classes, in the order (0, 1), (0, 2), …,
    /// (1, 2), …. A positive value speaks for the later class of the pair. In regression the one
    /// value is the prediction.
    /// Of the options, only the threads and the cancellation flag apply.
    pub fn decision_values(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        let pairs = self.parts.machines.len();
        self.evaluator.evaluate(&self.parts, rows, options, (Need::Values, pairs), |values, out| {
            out.copy_from_slice(values)
        })
    }

    /// The model as plain data.
    #[doc(hidden)]
    pub fn parts(&self) -> &SvmParts {
        &self.parts
    }

    /// Checks plain data and makes it a model.
    #[doc(hidden)]
    pub fn from_parts(parts: SvmParts) -> Result<Self> {
        parts.check()?;
        Ok(Self { parts, evaluator: Evaluator::default() })
    }
}
