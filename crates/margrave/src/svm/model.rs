//! A fitted support vector machine.

use super::blend::in_batches;
use super::decision::{Evaluator, linear_weights};
use super::probability::couple;
use super::readout::{Readout, summary_width};
use super::{Formulation, Machine, Svm, SvmParts};
use crate::backend::Need;
use crate::data::{Label, Matrix};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::run::RunOptions;
use crate::solver::FitReport;

/// A fitted support vector machine. A classifier is one-vs-one: it has a machine for each pair of
/// classes.
///
/// In a [blend](Svm::blend), the support vectors, coefficients and biases are those of the first
/// machine, and [`second`](Self::second) has the others.
#[derive(Debug)]
pub struct SvmModel {
    parts: SvmParts,
    /// The second serves the second machine of a blend.
    evaluators: [Evaluator; 2],
    warnings: Vec<String>,
}

impl Clone for SvmModel {
    fn clone(&self) -> Self {
        let (parts, warnings) = (self.parts.clone(), self.warnings.clone());
        Self { parts, evaluators: Default::default(), warnings }
    }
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

    /// The training rows that are support vectors, class after class. With soft labels, a row may be one in several.
    pub fn support_rows(&self) -> &[usize] {
        &self.parts.support_rows
    }

    /// The support vectors, in the order of [`support_rows`](Self::support_rows), encoded and scaled
    /// as the settings ask. They have no columns if the kernel is precomputed.
    pub fn support_vectors(&self) -> Matrix<'_> {
        let SvmParts { support_vectors, scaler, .. } = &self.parts;
        let undamped = scaler.damping(true).and_then(|inverse| inverse.scale(support_vectors).ok());
        undamped.unwrap_or_else(|| support_vectors.view())
    }

    /// For each pair of classes, the (position of a support vector, coefficient) of its decision
    /// value, Σ coefficient·k(support vector, x) + b.
    pub fn coefficients(&self) -> Vec<Vec<(usize, f64)>> {
        let terms =
            |machine: &Machine| machine.coefficients().map(|(at, c)| (at as usize, c)).collect();
        self.parts.machines.iter().map(terms).collect()
    }

    /// Under the linear kernel, a row for each pair of classes: the w of its decision value, w·x + b.
    pub fn linear_weights(&self) -> Option<Matrix<'static>> {
        let SvmParts { settings, support_vectors, machines, scaler, .. } = &self.parts;
        let weights = (settings.kernel == Kernel::Linear)
            .then(|| linear_weights(support_vectors, machines))?;
        scaler.damping(false).and_then(|damping| damping.scale(&weights).ok()).or(Some(weights))
    }

    /// A copy of the second machine of a blend.
    pub fn second(&self) -> Option<Self> {
        Self::from_parts(self.parts.second.as_deref()?.clone()).ok()
    }

    /// What the fit found doubtful in its data, one sentence each. They are not saved.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The bias b, or intercept, of each pair of classes.
    pub fn biases(&self) -> Vec<f64> {
        self.parts.machines.iter().map(|machine| machine.bias).collect()
    }

    /// For exact C-SVC with two classes, the multiplier α of every training row.
    pub fn multipliers(&self) -> Option<Vec<f64>> {
        let ([machine], Formulation::Svc, None) =
            (&self.parts.machines[..], self.settings().formulation, self.settings().basis)
        else {
            return None;
        };
        let mut multipliers = vec![0.0; self.parts.training_rows];
        for (&position, multiplier) in machine.support.iter().zip(&machine.multipliers) {
            multipliers[self.parts.support_rows[position as usize]] += multiplier.abs();
        }
        Some(multipliers)
    }

    /// How the fit ended: the worst status and violation over the pairs of classes, and the sum
    /// of their steps, objectives and gaps.
    pub fn report(&self) -> FitReport {
        self.parts.reports().reduce(FitReport::merge).expect("a checked model has a machine")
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
        let need = if self.settings().probability || self.breaks_ties() {
            Need::Values
        } else {
            Need::Signs
        };
        let (readout, classes) = (self.readout(), self.classes().len());
        self.evaluate(rows, options, (need, 1), |values, out| {
            out[0] = match classes {
                2 => readout.winner(values, &mut [0.0; 2]),
                _ => readout.winner(values, &mut vec![0.0; classes]),
            }
        })
    }

    /// For each row, the probability of each class, if the settings asked for probabilities.
    /// Of the options, only the threads and the cancellation flag apply.
    pub fn probabilities(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        if !self.settings().probability {
            let fault = "the model was trained without probabilities; train it again with them";
            return Err(Error::Incompatible(fault.into()));
        }
        self.read_out(rows, options, self.classes().len(), |values, out| {
            couple(&self.parts.sigmoids, values, out)
        })
    }

    /// For each row of a classifier, each class's score without any probabilities.
    #[doc(hidden)]
    pub fn class_scores(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        let (readout, classes) = (self.readout(), self.parts.support_counts.len());
        self.read_out(rows, options, classes, |values, out| readout.scores(values, out))
    }

    /// Each row's [summary](Readout::summarise).
    pub(crate) fn summaries(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        let (readout, width) = (self.readout(), summary_width(self.classes().len()));
        self.read_out(rows, options, width, |values, out| readout.summarise(values, out))
    }

    fn read_out(
        &self,
        rows: &Matrix,
        options: &RunOptions,
        width: usize,
        read: impl Fn(&[f64], &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        self.evaluate(rows, options, (Need::Values, width), read)
    }

    /// `read` turns a row's decision values into its `width` results.
    fn evaluate<T: Clone + Default + Send>(
        &self,
        rows: &Matrix,
        options: &RunOptions,
        (need, width): (Need, usize),
        read: impl Fn(&[f64], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let ([own, other], parts) = (&self.evaluators, &self.parts);
        let Some(second) = &parts.second else {
            let read = |_, values: &[f64], out: &mut [T]| read(values, out);
            return own.evaluate(parts, rows, options, (need, width), read);
        };
        let (pairs, mut results) = (parts.machines.len(), Vec::new());
        in_batches(rows, pairs, |batch, _| {
            let others = other.values(second, batch, options)?;
            let mix = |row: usize, values: &[f64], out: &mut [T]| {
                read(&parts.settings.blend.mix(values, &others[row * pairs..]), out)
            };
            results.extend(own.evaluate(parts, batch, options, (Need::Values, width), mix)?);
            Ok(())
        })?;
        Ok(results)
    }

    pub(super) fn readout(&self) -> Readout<'_> {
        let SvmParts { classes, sigmoids, class_weights, .. } = &self.parts;
        let readout = self.settings().readout(classes, sigmoids, class_weights);
        Readout { break_ties: self.breaks_ties(), ..readout }
    }

    /// Whether [`break_ties`](Svm#structfield.break_ties) bears on its labels: only votes among
    /// three or more classes can tie.
    #[doc(hidden)]
    pub fn breaks_ties(&self) -> bool {
        self.settings().break_ties && self.classes().len() > 2 && !self.settings().probability
    }

    /// Changes how ties are decided, which takes no new fit.
    #[doc(hidden)]
    pub fn set_break_ties(&mut self, break_ties: bool) {
        self.parts.settings.break_ties = break_ties;
    }

    /// For each row, one decision value for each pair of classes, in the order (0, 1), (0, 2), …,
    /// (1, 2), …. A positive value speaks for the later class of the pair. In regression the one
    /// value is the prediction.
    /// Of the options, only the threads and the cancellation flag apply.
    pub fn decision_values(&self, rows: &Matrix, options: &RunOptions) -> Result<Vec<f64>> {
        self.read_out(rows, options, self.parts.machines.len(), |values, out| {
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
        Ok(Self { parts, evaluators: Default::default(), warnings: Vec::new() })
    }

    pub(super) fn with_warnings(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }
}
