//! The one word for each setting, in flags, in JSON and in model files.

use margrave::{Allocation, QualityMode, RowOrder, Scaling, Status};

/// A choice among a few named values. Model files hold these names, so none may change.
pub trait Named: Copy + PartialEq + 'static {
    /// Every value, with its name.
    const NAMES: &[(&str, Self)];

    /// The name of this value.
    fn name(self) -> &'static str {
        let entry = Self::NAMES.iter().find(|(_, value)| *value == self);
        entry.expect("every value is listed").0
    }

    /// The value of this name.
    fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
    }
}

impl Named for Allocation {
    const NAMES: &[(&str, Self)] =
        &[("balanced", Self::Balanced), ("contiguous", Self::Contiguous)];
}

impl Named for QualityMode {
    const NAMES: &[(&str, Self)] = &[
        ("none", Self::None),
        ("weight", Self::Weight),
        ("margin", Self::Margin),
        ("vq", Self::Vq),
        ("vq-quadratic", Self::VqQuadratic),
    ];
}

impl Named for RowOrder {
    const NAMES: &[(&str, Self)] = &[("random", Self::Random), ("sequential", Self::Sequential)];
}

impl Named for Scaling {
    const NAMES: &[(&str, Self)] =
        &[("standard", Self::Standard), ("quantile", Self::Quantile), ("none", Self::None)];
}

impl Named for Status {
    const NAMES: &[(&str, Self)] = &[
        ("converged", Self::Converged),
        ("precision-limit", Self::PrecisionLimit),
        ("iteration-limit", Self::IterationLimit),
        ("time-limit", Self::TimeLimit),
    ];
}
