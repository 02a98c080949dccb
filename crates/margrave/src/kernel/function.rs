//! The kernel functions and their parameters.

use std::fmt;
use std::sync::Arc;

use crate::data::Matrix;
use crate::error::{Error, Result, require};

/// The similarity k(u, v) of two rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kernel {
    /// u·v.
    Linear,
    /// (gamma·u·v + coef0)^degree.
    Poly {
        /// The factor on u·v.
        gamma: Gamma,
        /// The constant term.
        coef0: f64,
        /// The power.
        degree: u32,
    },
    /// exp(−gamma·‖u − v‖²).
    Rbf {
        /// Larger values make the boundary more local.
        gamma: Gamma,
    },
    /// tanh(gamma·u·v + coef0). It is not positive semidefinite, so a fit ends at a stationary
    /// point which need not be the best one.
    Sigmoid {
        /// The factor on u·v.
        gamma: Gamma,
        /// The constant term.
        coef0: f64,
    },
    /// The features are kernel values: column j is the kernel with training row j.
    Precomputed,
    /// The caller's own; see [`Kernel::custom`].
    Custom(CustomKernel),
}

/// A kernel's gamma, given or learned from the training rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Gamma {
    /// 1 / (columns × the variance of all values), counting row weights.
    #[default]
    Scale,
    /// 1 / columns.
    Auto,
    /// This value.
    Value(f64),
}

impl From<f64> for Gamma {
    fn from(value: f64) -> Self {
        Self::Value(value)
    }
}

/// A kernel written by the caller. Closures implement it.
pub trait KernelFunction: Send + Sync {
    /// k(u, v). It must be symmetric and finite, and should be positive semidefinite.
    fn evaluate(&self, u: &[f64], v: &[f64]) -> f64;
}

impl<F: Fn(&[f64], &[f64]) -> f64 + Send + Sync> KernelFunction for F {
    fn evaluate(&self, u: &[f64], v: &[f64]) -> f64 {
        self(u, v)
    }
}

/// A shared [`KernelFunction`], equal only to its own clones.
#[derive(Clone)]
pub struct CustomKernel(pub(crate) Arc<dyn KernelFunction>);

impl fmt::Debug for CustomKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CustomKernel")
    }
}

impl PartialEq for CustomKernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Default for Kernel {
    fn default() -> Self {
        Self::Rbf { gamma: Gamma::Scale }
    }
}

impl Kernel {
    /// The RBF kernel.
    pub fn rbf(gamma: impl Into<Gamma>) -> Self {
        Self::Rbf { gamma: gamma.into() }
    }

    /// The polynomial kernel.
    pub fn poly(degree: u32, gamma: impl Into<Gamma>, coef0: f64) -> Self {
        Self::Poly { gamma: gamma.into(), coef0, degree }
    }

    /// The sigmoid kernel.
    pub fn sigmoid(gamma: impl Into<Gamma>, coef0: f64) -> Self {
        Self::Sigmoid { gamma: gamma.into(), coef0 }
    }

    /// The caller's own kernel. A model that uses it cannot be written to a file.
    pub fn custom(function: impl KernelFunction + 'static) -> Self {
        Self::Custom(CustomKernel(Arc::new(function)))
    }

    /// The value of gamma, if the kernel has one and it is known. In a fitted model it is known.
    pub fn gamma(&self) -> Option<f64> {
        match self.gamma_setting() {
            Some(Gamma::Value(value)) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn gamma_setting(&self) -> Option<Gamma> {
        match *self {
            Self::Poly { gamma, .. } | Self::Rbf { gamma } | Self::Sigmoid { gamma, .. } => {
                Some(gamma)
            }
            _ => None,
        }
    }

    pub(crate) fn with_gamma(&self, value: f64) -> Self {
        let mut kernel = self.clone();
        if let Self::Poly { gamma, .. } | Self::Rbf { gamma } | Self::Sigmoid { gamma, .. } =
            &mut kernel
        {
            *gamma = Gamma::Value(value);
        }
        kernel
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(gamma) = self.gamma() {
            require(gamma.is_finite() && gamma >= 0.0, "gamma", gamma, "finite and not negative")?;
        }
        if let Self::Poly { coef0, .. } | Self::Sigmoid { coef0, .. } = self {
            require(coef0.is_finite(), "coef0", coef0, "finite")?;
        }
        Ok(())
    }

    /// The same kernel with gamma as a number.
    pub(crate) fn resolve(&self, features: &Matrix, weights: &[f64]) -> Result<Self> {
        let columns = features.columns() as f64;
        let gamma = match self.gamma_setting() {
            None | Some(Gamma::Value(_)) => return Ok(self.clone()),
            Some(Gamma::Auto) => 1.0 / columns,
            Some(Gamma::Scale) => match variance(features, weights) {
                0.0 => 1.0,
                variance => 1.0 / (columns * variance),
            },
        };
        if !gamma.is_normal() {
            return Err(Error::Data(
                "the features are too large or too small to choose gamma from; scale them".into(),
            ));
        }
        Ok(self.with_gamma(gamma))
    }
}

/// The variance of all cells, zeros included, with each row counted by its weight.
fn variance(features: &Matrix, weights: &[f64]) -> f64 {
    let columns = features.columns();
    let cells = weights.iter().sum::<f64>() * columns as f64;
    let mean_of = |term: &dyn Fn(usize) -> f64| -> f64 {
        let counted = weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0);
        counted.map(|(row, weight)| weight * term(row)).sum::<f64>() / cells
    };
    let moments_about = |centre: f64, row: usize| {
        let (mut sum, mut squares, mut zeros) = (0.0, 0.0, columns as f64);
        features.for_each_entry(row, |_, value| {
            sum += value - centre;
            squares += (value - centre) * (value - centre);
            zeros -= 1.0;
        });
        (sum - zeros * centre, squares + zeros * centre * centre)
    };
    // Measuring from a real cell makes the variance of constant data exactly 0.
    let first = weights.iter().position(|&weight| weight > 0.0).map_or(0.0, |r| features.get(r, 0));
    let mean = first + mean_of(&|row| moments_about(first, row).0);
    mean_of(&|row| moments_about(mean, row).1)
}
