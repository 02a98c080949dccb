//! The kinds of support vector machine.

use crate::error::{Result, require};

/// What a support vector machine learns, and what holds it back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Formulation {
    /// Classes, with the penalty C on margin errors.
    #[default]
    Svc,
    /// Classes, with ν in place of C: at most that share of the rows are margin errors, and at least
    /// that share are support vectors.
    NuSvc(f64),
    /// A number, with the penalty C on errors beyond this ε.
    Svr(f64),
    /// A number, with ε chosen so that at most the share ν of the rows lie beyond it.
    NuSvr(f64),
    /// A region that holds all but at most the share ν of the rows. Their targets play no part; the
    /// model's classes are −1 outside and 1 inside.
    OneClass(f64),
}

impl Formulation {
    /// Whether it learns the classes of the rows.
    #[doc(hidden)]
    pub fn is_classifier(self) -> bool {
        matches!(self, Self::Svc | Self::NuSvc(_))
    }

    /// Whether it learns a number.
    #[doc(hidden)]
    pub fn is_regression(self) -> bool {
        matches!(self, Self::Svr(_) | Self::NuSvr(_))
    }

    /// Whether C plays a part.
    #[doc(hidden)]
    pub fn has_c(self) -> bool {
        !matches!(self, Self::NuSvc(_) | Self::OneClass(_))
    }

    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Svc => Ok(()),
            Self::Svr(epsilon) => require(
                epsilon.is_finite() && epsilon >= 0.0,
                "epsilon",
                epsilon,
                "finite and not negative",
            ),
            Self::NuSvc(nu) | Self::NuSvr(nu) | Self::OneClass(nu) => {
                require(nu > 0.0 && nu <= 1.0, "nu", nu, "above 0 and at most 1")
            }
        }
    }
}
