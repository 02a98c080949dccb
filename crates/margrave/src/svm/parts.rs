//! A fitted model as plain data, for the crates that store it or hand it to another language.

use super::{Formulation, Sigmoid, Svm};
use crate::data::{Label, Matrix, Scaler};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::solver::{FitReport, Status};

/// Everything that prediction needs, and how the fit ended.
#[derive(Clone, Debug, PartialEq)]
pub struct SvmParts {
    /// The settings as they took effect: gamma and the quality strength are numbers, and the
    /// quality mode is `None` if the data had no quality.
    pub settings: Svm,
    /// The tolerance of the fit, which also bounds the rounding in decision values.
    pub tol: f64,
    /// Applied to rows before the kernel.
    pub scaler: Scaler,
    /// The number of training rows, those of weight 0 included.
    pub training_rows: usize,
    /// The number of feature columns in training.
    pub features: usize,
    /// The classes that had rows of positive weight; none in regression. The next two fields then
    /// count two, as for a one-class model, whose second has every support vector.
    pub classes: Vec<Label>,
    /// The factor on C of each class.
    pub class_weights: Vec<f64>,
    /// The number of support vectors of each class. They are stored class after class.
    pub support_counts: Vec<usize>,
    /// The training row of each support vector.
    pub support_rows: Vec<usize>,
    /// The scaled support vectors; they have no columns if the kernel is precomputed.
    pub support_vectors: Matrix<'static>,
    /// One for each pair of classes, in the order (0, 1), (0, 2), …, (1, 2), ….
    pub machines: Vec<Machine>,
    /// One for each machine if the model gives probabilities, and else none.
    pub sigmoids: Vec<Sigmoid>,
    /// In a blend, the second machine as a model of its own, without probabilities.
    pub second: Option<Box<Self>>,
}

/// f(x) = Σ multiplier·k(support vector, x) / normaliser + bias, positive for the later class of its pair.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    /// Ascending positions among the model's support vectors.
    pub support: Vec<u32>,
    /// β for each of them, which in classification is α·y.
    pub multipliers: Vec<f64>,
    /// b, which is LIBSVM's −rho.
    pub bias: f64,
    /// D = 1 + Σ r·α in the variable-quality problems, and 1 in the standard one. Otherwise what
    /// takes the solver's units to those of the outputs.
    pub normaliser: f64,
    /// How its fit ended.
    pub report: FitReport,
}

impl SvmParts {
    pub(super) fn status(&self) -> Status {
        self.reports().map(|report| report.status).fold(Status::Converged, Status::max)
    }

    pub(super) fn reports(&self) -> impl Iterator<Item = FitReport> {
        self.each().flat_map(|own| &own.machines).map(|machine| machine.report)
    }

    pub(super) fn worsen_status(&mut self, status: Status) {
        self.machines.iter_mut().for_each(|m| m.report.status = m.report.status.max(status));
    }

    /// `status` is the worst of the fits behind the sigmoids.
    pub(super) fn calibrate(&mut self, sigmoids: Vec<Sigmoid>, status: Status) {
        self.sigmoids = sigmoids;
        self.worsen_status(status);
    }

    /// Parts may come from a file, so nothing that prediction relies on is taken on trust.
    pub(crate) fn check(&self) -> Result<()> {
        let ensure = |holds: bool, fault: &str| match holds {
            true => Ok(()),
            false => Err(Error::Data(format!("the model is inconsistent: {fault}"))),
        };
        self.settings.check()?;
        let kernel = &self.settings.kernel;
        let (formulation, support) = (self.settings.formulation, self.support_rows.len());
        let classes = if formulation.is_classifier() { self.classes.len() } else { 2 };
        let fits_form = match formulation {
            Formulation::OneClass(_) => self.classes.len() == 2,
            _ => formulation.is_regression() == self.classes.is_empty(),
        };
        let sigmoids = if self.settings.probability { self.machines.len() } else { 0 };
        ensure(
            fits_form
                && self.sigmoids.len() == sigmoids
                && self.sigmoids.iter().all(Sigmoid::is_finite),
            "its parts do not match its kind",
        )?;
        ensure(kernel.gamma_setting().is_some() == kernel.gamma().is_some(), "gamma has no value")?;
        ensure(self.tol > 0.0, "tol is not positive")?;
        ensure(
            classes >= 2
                && self.class_weights.len() == classes
                && self.support_counts.len() == classes
                && self.machines.len() == classes * (classes - 1) / 2,
            "the classes do not match the machines",
        )?;
        let counted = self.support_counts.iter().try_fold(0usize, |sum, &n| sum.checked_add(n));
        ensure(
            counted == Some(support)
                && self.support_vectors.rows() == support
                && self.support_rows.iter().all(|&row| row < self.training_rows),
            "the support vectors do not match their rows",
        )?;
        ensure(
            match kernel {
                Kernel::Precomputed => self.features == self.training_rows,
                _ => self.scaler.width(self.features) == Some(self.support_vectors.columns()),
            } && self.scaler.width(self.features).is_some(),
            "the number of features differs between its parts",
        )?;
        self.support_vectors.check_finite()?;
        for machine in &self.machines {
            ensure(
                machine.support.len() == machine.multipliers.len()
                    && machine.support.is_sorted_by(|a, b| a < b)
                    && machine.support.last().is_none_or(|&last| (last as usize) < support),
                "a machine names support vectors that are not there",
            )?;
            let scalars = [machine.bias, machine.normaliser];
            let finite = machine.multipliers.iter().chain(&scalars).all(|v| v.is_finite());
            ensure(finite && machine.normaliser > 0.0, "a multiplier is not finite")?;
        }
        let is_alike = |second: &Self| {
            second.second.is_none()
                && (&second.classes, second.features) == (&self.classes, self.features)
                && second.settings.formulation == formulation
                && matches!(second.settings.kernel, Kernel::Rbf { .. })
        };
        let is_blend = self.settings.blend.share > 0.0;
        ensure(
            self.second.as_deref().map_or(!is_blend, |second| is_blend && is_alike(second)),
            "the machines of its blend do not match",
        )?;
        self.second.as_deref().map_or(Ok(()), Self::check)
    }
}

impl Machine {
    /// The (support vector, α·y/D) of each term.
    pub fn coefficients(&self) -> impl Iterator<Item = (u32, f64)> {
        let scaled = self.multipliers.iter().map(|multiplier| multiplier / self.normaliser);
        self.support.iter().copied().zip(scaled)
    }
}
