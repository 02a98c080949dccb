//! The choice of a kernel, with its parameters.

use std::sync::Arc;

use super::laplacian::Laplacian;
use super::poly::Poly;
use super::rbf::Rbf;
use super::sigmoid::Sigmoid;
use super::tanimoto::Tanimoto;
use super::{
    CustomKernel, Definiteness, Definition, Formula, Gamma, KernelFunction, Linear, Metric,
};
use crate::data::Matrix;
use crate::error::{Result, require};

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
    /// exp(−gamma·‖u − v‖₁). It suits tables, whose targets often change along single columns.
    Laplacian {
        /// Larger values make the boundary more local.
        gamma: Gamma,
    },
    /// u·v / (‖u‖² + ‖v‖² − u·v), and 1 for two rows of zeros. On rows of 0 and 1, such as chemical
    /// fingerprints, it is the Jaccard similarity.
    Tanimoto,
    /// The features are kernel values: column j is the kernel with training row j.
    Precomputed,
    /// The caller's own; see [`Kernel::custom`].
    Custom(CustomKernel),
}

macro_rules! kernel_names {
    ($($variant:ident $name:literal),*) => {
        /// A [`Kernel`] without its parameters. Other crates match on this, since they cannot match
        /// on `Kernel` exhaustively.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[expect(missing_docs, reason = "they are the variants of Kernel")]
        pub enum KernelName {
            $($variant),*
        }

        impl KernelName {
            pub(crate) const ALL: &[(&str, Self)] = &[$(($name, Self::$variant)),*];
        }
    };
}
kernel_names!(
    Rbf "rbf", Linear "linear", Poly "poly", Sigmoid "sigmoid", Laplacian "laplacian",
    Tanimoto "tanimoto", Precomputed "precomputed"
);

impl KernelName {
    /// The kernel of this name, with those of the parameters that it takes.
    pub fn kernel(self, gamma: Gamma, degree: u32, coef0: f64) -> Kernel {
        match self {
            Self::Rbf => Kernel::Rbf { gamma },
            Self::Linear => Kernel::Linear,
            Self::Poly => Kernel::Poly { gamma, coef0, degree },
            Self::Sigmoid => Kernel::Sigmoid { gamma, coef0 },
            Self::Laplacian => Kernel::Laplacian { gamma },
            Self::Tanimoto => Kernel::Tanimoto,
            Self::Precomputed => Kernel::Precomputed,
        }
    }
}

/// Where a kernel's values come from.
#[derive(Clone, Copy)]
pub(crate) enum Evaluation<'a> {
    Formula(Formula),
    Precomputed,
    Custom(&'a CustomKernel),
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

    /// The Laplacian kernel.
    pub fn laplacian(gamma: impl Into<Gamma>) -> Self {
        Self::Laplacian { gamma: gamma.into() }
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

    /// `None` for a custom kernel.
    #[doc(hidden)]
    pub fn name(&self) -> Option<KernelName> {
        self.parts().0
    }

    /// `None` if the kernel has no gamma.
    #[doc(hidden)]
    pub fn gamma_setting(&self) -> Option<Gamma> {
        self.parts().1
    }

    /// `None` if the kernel has no degree.
    #[doc(hidden)]
    pub fn degree(&self) -> Option<u32> {
        self.parts().2
    }

    /// `None` if the kernel has no constant term.
    #[doc(hidden)]
    pub fn coef0(&self) -> Option<f64> {
        self.parts().3
    }

    fn parts(&self) -> (Option<KernelName>, Option<Gamma>, Option<u32>, Option<f64>) {
        use KernelName as Name;
        match *self {
            Self::Linear => (Some(Name::Linear), None, None, None),
            Self::Poly { gamma, coef0, degree } => {
                (Some(Name::Poly), Some(gamma), Some(degree), Some(coef0))
            }
            Self::Rbf { gamma } => (Some(Name::Rbf), Some(gamma), None, None),
            Self::Sigmoid { gamma, coef0 } => (Some(Name::Sigmoid), Some(gamma), None, Some(coef0)),
            Self::Laplacian { gamma } => (Some(Name::Laplacian), Some(gamma), None, None),
            Self::Tanimoto => (Some(Name::Tanimoto), None, None, None),
            Self::Precomputed => (Some(Name::Precomputed), None, None, None),
            Self::Custom(_) => (None, None, None, None),
        }
    }

    /// Its gamma, degree and coef0, as far as it has them.
    #[doc(hidden)]
    pub fn parameters_mut(&mut self) -> (Option<&mut Gamma>, Option<&mut u32>, Option<&mut f64>) {
        match self {
            Self::Poly { gamma, coef0, degree } => (Some(gamma), Some(degree), Some(coef0)),
            Self::Sigmoid { gamma, coef0 } => (Some(gamma), None, Some(coef0)),
            Self::Rbf { gamma } | Self::Laplacian { gamma } => (Some(gamma), None, None),
            Self::Linear | Self::Tanimoto | Self::Precomputed | Self::Custom(_) => {
                (None, None, None)
            }
        }
    }

    /// A kernel without a gamma stays as it is.
    #[doc(hidden)]
    pub fn with_gamma(&self, gamma: impl Into<Gamma>) -> Self {
        let (Some(name), _, degree, coef0) = self.parts() else { return self.clone() };
        name.kernel(gamma.into(), degree.unwrap_or_default(), coef0.unwrap_or_default())
    }

    /// Until gamma is resolved it counts as 1, which is enough to ask what kind of kernel this is.
    pub(crate) fn evaluation(&self) -> Evaluation<'_> {
        let gamma = self.gamma().unwrap_or(1.0);
        Evaluation::Formula(match *self {
            Self::Linear => Formula::Linear(Linear),
            Self::Poly { coef0, degree, .. } => Formula::Poly(Poly { gamma, coef0, degree }),
            Self::Rbf { .. } => Formula::Rbf(Rbf { gamma }),
            Self::Sigmoid { coef0, .. } => Formula::Sigmoid(Sigmoid { gamma, coef0 }),
            Self::Laplacian { .. } => Formula::Laplacian(Laplacian { gamma }),
            Self::Tanimoto => Formula::Tanimoto(Tanimoto),
            Self::Precomputed => return Evaluation::Precomputed,
            Self::Custom(ref function) => return Evaluation::Custom(function),
        })
    }

    /// `None` if the values come from the caller.
    pub(crate) fn formula(&self) -> Option<Formula> {
        match self.evaluation() {
            Evaluation::Formula(formula) => Some(formula),
            Evaluation::Precomputed | Evaluation::Custom(_) => None,
        }
    }

    pub(crate) fn definiteness(&self) -> Definiteness {
        self.formula().map_or(Definiteness::Unknown, Definition::definiteness)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(gamma) = self.gamma() {
            require(gamma.is_finite() && gamma >= 0.0, "gamma", gamma, "finite and not negative")?;
        }
        self.coef0().map_or(Ok(()), |coef0| require(coef0.is_finite(), "coef0", coef0, "finite"))
    }

    /// Resolves [`Gamma::Scale`] from the variance of a table that lies in partitions. A mean L1
    /// distance does not add up over partitions, so a kernel that needs one stays as it is.
    #[doc(hidden)]
    pub fn with_variance(&self, columns: usize, variance: f64) -> Result<Self> {
        match (self.gamma_setting(), self.formula().map(|own| own.argument().metric())) {
            (Some(Gamma::Scale), Some(Metric::SquaredEuclidean)) => {
                Ok(self.with_gamma(Gamma::of_distance(columns as f64 * variance.max(0.0))?))
            }
            _ => Ok(self.clone()),
        }
    }

    /// The same kernel with gamma as a number.
    pub(crate) fn resolve(&self, features: &Matrix, weights: &[f64]) -> Result<Self> {
        let Some((gamma, formula)) = self.gamma_setting().zip(self.formula()) else {
            return Ok(self.clone());
        };
        Ok(self.with_gamma(gamma.resolve(formula.argument().metric(), features, weights)?))
    }
}
