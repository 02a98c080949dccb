//! The settings of a support vector machine.

use super::Formulation;
use crate::data::{ErrorsMode, Label, Scaling};
use crate::error::{Error, Result, require};
use crate::kernel::{Definiteness, Gamma, Kernel};

/// A support vector machine, before it has seen data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Svm {
    /// What it learns (default: classes, with C).
    pub formulation: Formulation,
    /// The kernel (default: RBF with [`Gamma::Scale`]).
    pub kernel: Kernel,
    /// The penalty on a margin error (default 1). Infinity is the hard margin.
    pub c: f64,
    /// Whether C-SVC or ε-SVR squares each error (default: no). The scores then rank rows better,
    /// and more rows are support vectors.
    pub squared_loss: bool,
    /// Whether the fit first learns how much each feature counts in the kernel's distance.
    pub feature_weights: FeatureWeights,
    /// A second machine, whose decision values are averaged with this one's (default: none).
    pub blend: Blend,
    /// A factor on C for each class.
    pub class_weight: ClassWeight,
    /// What the data's quality columns do.
    pub quality_mode: QualityMode,
    /// How strongly they do it; `None` is the mode's default.
    pub quality_strength: Option<f64>,
    /// How features are scaled. The model stores the scaling and applies it when it predicts.
    pub scaling: Scaling,
    /// What the data's error bars do, if it has any.
    pub errors_mode: ErrorsMode,
    /// Whether a classifier gives probabilities, at the cost of five more fits. It then predicts
    /// the class with the largest probability times class weight.
    pub probability: bool,
    /// Whether classes with equal votes are told apart by their summed decision values. By default
    /// the earliest wins.
    pub break_ties: bool,
    /// If given, the model is an approximation with at most so many support vectors, and the squared
    /// loss. Its time grows only as the rows do. It needs C-SVC or ε-SVR, and a positive semidefinite kernel
    /// other than the linear one.
    pub basis: Option<usize>,
    /// Decides the folds on which the probabilities are fitted, and the rows of a basis (default 0).
    pub seed: u64,
}

/// A factor on C for each class.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum ClassWeight {
    /// Every class has weight 1.
    #[default]
    Equal,
    /// Every class gets the same total weight, counting row weights.
    Balanced,
    /// The listed classes have these weights, and the others 1.
    Given(Vec<(Label, f64)>),
}

/// How much each feature counts in the distance of the RBF or the Laplacian kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FeatureWeights {
    /// All count alike, once they are scaled.
    #[default]
    None,
    /// Each stretch of each feature's range counts by what it says of the targets.
    Learn,
}

/// A second machine, with the RBF kernel and no feature weights. Its other settings are the first's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Blend {
    /// Its share of each decision value, below 1. With 0, the default, there is no second machine.
    pub share: f64,
    /// Its C (default 1).
    pub c: f64,
    /// Its gamma (default: [`Gamma::Scale`]).
    pub gamma: Gamma,
}

impl Default for Blend {
    fn default() -> Self {
        Self { share: 0.0, c: 1.0, gamma: Gamma::Scale }
    }
}

/// What a quality column does. S is the strength, and u a row's mid-rank within its class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum QualityMode {
    /// Nothing.
    None,
    /// A row's C is proportional to exp(S·u), with mean C in each class.
    #[default]
    Weight,
    /// A row must reach the margin 1 + S·(u − ½); in ε-SVR its tube is ε·exp(−S·(u − ½)).
    Margin,
    /// The variable-quality problem with r = S × the column's value.
    Vq,
    /// Its quadratic form, as in yaplf.
    VqQuadratic,
}

impl Formulation {
    /// Checks the settings that only a classifier has.
    pub(crate) fn check_class_options(self, probability: bool, weight: &ClassWeight) -> Result<()> {
        if !self.is_classifier() && (probability || *weight != ClassWeight::Equal) {
            let fault =
                "probabilities and class weights apply only to a classifier; leave them out";
            return Err(Error::Incompatible(fault.into()));
        }
        let ClassWeight::Given(weights) = weight else { return Ok(()) };
        weights.iter().try_for_each(|(class, weight)| {
            let (valid, shown) =
                (weight.is_finite() && *weight >= 0.0, format!("{weight} for the class {class}"));
            require(valid, "the class weight", shown, "finite and not negative")
        })
    }

    pub(crate) fn takes(self, mode: QualityMode) -> bool {
        match mode {
            QualityMode::None | QualityMode::Weight => true,
            QualityMode::Margin => matches!(self, Self::Svc | Self::Svr(_)),
            QualityMode::Vq | QualityMode::VqQuadratic => self == Self::Svc,
        }
    }
}

impl QualityMode {
    /// The strength that applies when none is given.
    pub(crate) fn default_strength(self) -> f64 {
        match self {
            Self::None => 0.0,
            Self::Weight => 3.0,
            Self::Margin | Self::Vq | Self::VqQuadratic => 1.0,
        }
    }
}

impl Default for Svm {
    fn default() -> Self {
        Self {
            formulation: Formulation::default(),
            probability: false,
            break_ties: false,
            seed: 0,
            basis: None,
            kernel: Kernel::default(),
            c: 1.0,
            squared_loss: false,
            feature_weights: FeatureWeights::default(),
            blend: Blend::default(),
            class_weight: ClassWeight::default(),
            quality_mode: QualityMode::default(),
            quality_strength: None,
            scaling: Scaling::default(),
            errors_mode: ErrorsMode::default(),
        }
    }
}

impl Svm {
    /// Sets the formulation.
    pub fn formulation(mut self, formulation: Formulation) -> Self {
        self.formulation = formulation;
        self
    }

    /// Sets whether it gives probabilities.
    pub fn probability(mut self, probability: bool) -> Self {
        self.probability = probability;
        self
    }

    /// Sets whether decision values [break ties](Self#structfield.break_ties) between votes.
    pub fn break_ties(mut self, break_ties: bool) -> Self {
        self.break_ties = break_ties;
        self
    }

    /// Sets the kernel.
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.kernel = kernel;
        self
    }

    /// Sets C.
    pub fn c(mut self, c: f64) -> Self {
        self.c = c;
        self
    }

    /// Sets whether the [loss is squared](Self#structfield.squared_loss).
    pub fn squared_loss(mut self, squared_loss: bool) -> Self {
        self.squared_loss = squared_loss;
        self
    }

    /// Sets how the features are weighted.
    pub fn feature_weights(mut self, feature_weights: FeatureWeights) -> Self {
        self.feature_weights = feature_weights;
        self
    }

    /// Sets the class weights.
    pub fn class_weight(mut self, class_weight: ClassWeight) -> Self {
        self.class_weight = class_weight;
        self
    }

    /// Sets the quality mode.
    pub fn quality_mode(mut self, mode: QualityMode) -> Self {
        self.quality_mode = mode;
        self
    }

    /// Sets the quality strength.
    pub fn quality_strength(mut self, strength: f64) -> Self {
        self.quality_strength = Some(strength);
        self
    }

    /// Sets the scaling.
    pub fn scaling(mut self, scaling: Scaling) -> Self {
        self.scaling = scaling;
        self
    }

    /// Makes it an approximation, on a [basis](Self#structfield.basis) of at most so many rows.
    pub fn basis(mut self, rows: usize) -> Self {
        self.basis = Some(rows);
        self
    }

    /// Sets what error bars do.
    pub fn errors_mode(mut self, mode: ErrorsMode) -> Self {
        self.errors_mode = mode;
        self
    }

    /// What is done to the rows before the kernel sees them.
    pub(crate) fn preparation(&self) -> (Scaling, ErrorsMode) {
        (self.scaling, self.errors_mode)
    }

    pub(crate) fn strength(&self) -> f64 {
        self.quality_strength.unwrap_or(self.quality_mode.default_strength())
    }

    /// Fails if a setting is out of its range, or does not go with another.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        require(self.c > 0.0, "C", self.c, "positive, or inf for a hard margin")?;
        self.formulation.check()?;
        require(
            self.c.is_finite() || !matches!(self.formulation, Formulation::NuSvr(_)),
            "C",
            self.c,
            "finite in regression with nu",
        )?;
        self.formulation.check_class_options(self.probability, &self.class_weight)?;
        if !self.formulation.takes(self.quality_mode) {
            return Err(Error::Incompatible(
                "that quality mode does not apply to this learner: margin needs svc or svr, and the vq modes need svc; use the weight mode".into(),
            ));
        }
        let strength = self.strength();
        require(strength.is_finite(), "the quality strength", strength, "finite")?;
        self.basis.map_or(Ok(()), |size| self.check_basis(size))?;
        self.check_squared_loss()?;
        self.check_blend()?;
        self.check_kernel()
    }

    fn check_squared_loss(&self) -> Result<()> {
        let need = match self.formulation {
            _ if !self.squared_loss => return Ok(()),
            _ if self.c.is_infinite() => "a finite C",
            _ if matches!(self.quality_mode, QualityMode::Vq | QualityMode::VqQuadratic) => {
                "the weight or the margin mode of quality"
            }
            _ if self.kernel.definiteness() < Definiteness::Conditional
                && self.kernel.formula().is_some() =>
            {
                "a positive semidefinite kernel, such as rbf or laplacian"
            }
            Formulation::Svc | Formulation::Svr(_) => return Ok(()),
            _ => "`learner=svc` or `learner=svr`",
        };
        Err(Error::Incompatible(format!("a squared `loss` needs {need}")))
    }

    fn check_basis(&self, size: usize) -> Result<()> {
        /// Three square matrices of this size take 10 GB.
        const LARGEST: usize = 20_000;
        require((1..=LARGEST).contains(&size), "the size of the basis", size, "from 1 to 20,000")?;
        let need = match self.kernel {
            _ if !matches!(self.formulation, Formulation::Svc | Formulation::Svr(_)) => {
                "`learner=svc` or `learner=svr`"
            }
            _ if self.c.is_infinite() => "a finite C",
            _ if matches!(self.quality_mode, QualityMode::Vq | QualityMode::VqQuadratic) => {
                "the weight or the margin mode of quality"
            }
            Kernel::Linear => "a curved kernel; `learner=linear-svc` is small and exact already",
            _ if self.kernel.definiteness() >= Definiteness::Semidefinite => return Ok(()),
            _ => "the rbf, laplacian or tanimoto kernel, or poly with a coef0 that is not negative",
        };
        Err(Error::Incompatible(format!("a reduced basis needs {need}")))
    }

    pub(crate) fn check_kernel(&self) -> Result<()> {
        if self.kernel == Kernel::Precomputed && self.scaling != Scaling::None {
            let fault = "a precomputed kernel cannot be scaled by column; turn scaling off";
            return Err(Error::Incompatible(fault.into()));
        }
        if self.feature_weights == FeatureWeights::Learn {
            let has_distance = matches!(self.kernel, Kernel::Rbf { .. } | Kernel::Laplacian { .. });
            if !has_distance || matches!(self.formulation, Formulation::OneClass(_)) {
                let fault = "`feature_weights=learn` needs the laplacian or the rbf kernel, and \
                             labels to learn from; choose `feature_weights=none`";
                return Err(Error::Incompatible(fault.into()));
            }
        }
        self.kernel.check()
    }
}
