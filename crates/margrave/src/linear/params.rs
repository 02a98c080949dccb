//! The settings of a linear machine.

use crate::data::{ErrorsMode, Scaling};
use crate::error::{Error, Result, require};
use crate::svm::{ClassWeight, Formulation, QualityMode, RowSettings};

/// A linear support vector machine with the problems of scikit-learn's `LinearSVC` and `LinearSVR`:
/// each class stands against the rest, and the intercept is the weight of a constant feature.
///
/// ```
/// use margrave::{Dataset, Labels, LinearSvm, Matrix, RunOptions};
///
/// let features = Matrix::dense(&[0.0, 1.0, 2.0, 3.0], 4, 1)?;
/// let data = Dataset::new(features, Labels::new(["low", "low", "high", "high"]))?;
/// let model = LinearSvm::default().c(10.0).fit(&data, &RunOptions::default())?;
/// assert_eq!(model.predict(&Matrix::dense(&[2.5], 1, 1)?)?[0].to_string(), "high");
/// # Ok::<(), margrave::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinearSvm {
    /// The loss function, and so whether classes or numbers are learned.
    pub loss: LinearLoss,
    /// The penalty on the weights.
    pub penalty: Penalty,
    /// The factor on the losses (default 1).
    pub c: f64,
    /// In regression, the errors that cost nothing (default 0).
    pub epsilon: f64,
    /// The constant feature (default 1). A larger one makes the intercept cheaper, and 0 leaves it out.
    pub intercept_scaling: f64,
    /// A factor on C for each class. Among more than two, it applies only in the class's own problem.
    pub class_weight: ClassWeight,
    /// How strongly the data's quality weights its rows, as in [`QualityMode::Weight`] (default 3).
    pub quality_strength: f64,
    /// How features are scaled. The model stores the scaling and applies it when it predicts.
    pub scaling: Scaling,
    /// What the data's error bars do, if it has any.
    pub errors_mode: ErrorsMode,
    /// Whether a classifier gives probabilities, at the cost of five more fits. It then predicts
    /// the class with the largest probability times class weight.
    pub probability: bool,
    /// Decides the folds on which the probabilities are fitted (default 0).
    pub seed: u64,
}

/// The loss function of a linear machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinearLoss {
    /// For classes: the square of its shortfall from the margin.
    #[default]
    SquaredHinge,
    /// For classes: that shortfall.
    Hinge,
    /// For classes, in one problem: its shortfall against the strongest other class.
    CrammerSinger,
    /// For numbers: its error beyond ε.
    EpsilonInsensitive,
    /// For numbers: the square of that.
    SquaredEpsilonInsensitive,
}

/// The penalty on the weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Penalty {
    /// Half the sum of their squares.
    #[default]
    L2,
    /// The sum of their sizes, which leaves many at 0. It needs the squared hinge.
    L1,
}

impl LinearLoss {
    /// Whether it is the square of another.
    #[doc(hidden)]
    pub fn is_squared(self) -> bool {
        matches!(self, Self::SquaredHinge | Self::SquaredEpsilonInsensitive)
    }

    /// Whether it is for numbers.
    #[doc(hidden)]
    pub fn is_regression(self) -> bool {
        matches!(self, Self::EpsilonInsensitive | Self::SquaredEpsilonInsensitive)
    }
}

impl Default for LinearSvm {
    fn default() -> Self {
        Self {
            loss: LinearLoss::default(),
            penalty: Penalty::default(),
            c: 1.0,
            epsilon: 0.0,
            intercept_scaling: 1.0,
            class_weight: ClassWeight::default(),
            quality_strength: QualityMode::Weight.default_strength(),
            scaling: Scaling::default(),
            errors_mode: ErrorsMode::default(),
            probability: false,
            seed: 0,
        }
    }
}

impl LinearSvm {
    /// Sets the loss.
    pub fn loss(self, loss: LinearLoss) -> Self {
        Self { loss, ..self }
    }

    /// Sets the penalty.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// Sets C.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets the class weights.
    pub fn class_weight(self, class_weight: ClassWeight) -> Self {
        Self { class_weight, ..self }
    }

    /// Sets the scaling.
    pub fn scaling(self, scaling: Scaling) -> Self {
        Self { scaling, ..self }
    }

    /// Sets whether it gives probabilities.
    pub fn probability(self, probability: bool) -> Self {
        Self { probability, ..self }
    }

    pub(super) fn formulation(&self) -> Formulation {
        if self.loss.is_regression() { Formulation::Svr(self.epsilon) } else { Formulation::Svc }
    }

    pub(super) fn row_settings(&self) -> RowSettings<'_> {
        RowSettings {
            formulation: self.formulation(),
            c: self.c,
            class_weight: &self.class_weight,
            quality_mode: QualityMode::Weight,
            strength: self.quality_strength,
        }
    }

    /// Fails if a setting is out of its range, or does not go with another.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        require(self.c > 0.0 && self.c.is_finite(), "C", self.c, "positive and finite")?;
        let constant = self.intercept_scaling;
        let is_valid = constant >= 0.0 && constant.is_finite();
        require(is_valid, "intercept_scaling", constant, "finite and not negative")?;
        if self.penalty == Penalty::L1 && self.loss != LinearLoss::SquaredHinge {
            let fault = "`penalty=l1` needs the squared hinge as its loss; change one of the two";
            return Err(Error::Incompatible(fault.into()));
        }
        self.formulation().check()?;
        self.formulation().check_class_options(self.probability, &self.class_weight)?;
        let strength = self.quality_strength;
        require(strength.is_finite(), "the quality strength", strength, "finite")
    }
}
