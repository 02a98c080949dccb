//! The one word for each setting, in options, in JSON and in model files.

use crate::data::{ErrorsMode, Scaling};
use crate::folds::Allocation;
use crate::kernel::KernelName;
use crate::linear::{LinearLoss, Penalty};
use crate::perceptron::RowOrder;
use crate::solver::Status;
use crate::svm::{FeatureWeights, Formulation, QualityMode};
use crate::validation::Verdict;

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

impl Named for ErrorsMode {
    const NAMES: &[(&str, Self)] =
        &[("none", Self::None), ("shrink", Self::Shrink), ("add", Self::Add), ("both", Self::Both)];
}

impl Named for FeatureWeights {
    const NAMES: &[(&str, Self)] = &[("learn", Self::Learn), ("none", Self::None)];
}

impl Named for LinearLoss {
    const NAMES: &[(&str, Self)] = &[
        ("squared-hinge", Self::SquaredHinge),
        ("hinge", Self::Hinge),
        ("crammer-singer", Self::CrammerSinger),
        ("epsilon-insensitive", Self::EpsilonInsensitive),
        ("squared-epsilon-insensitive", Self::SquaredEpsilonInsensitive),
    ];
}

impl Named for Penalty {
    const NAMES: &[(&str, Self)] = &[("l2", Self::L2), ("l1", Self::L1)];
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
    const NAMES: &[(&str, Self)] = &[
        ("standard", Self::Standard),
        ("quantile", Self::Quantile),
        ("whole", Self::Whole),
        ("none", Self::None),
    ];
}

impl Named for Status {
    const NAMES: &[(&str, Self)] = &[
        ("converged", Self::Converged),
        ("precision-limit", Self::PrecisionLimit),
        ("iteration-limit", Self::IterationLimit),
        ("time-limit", Self::TimeLimit),
        ("imported", Self::Imported),
    ];
}

/// A learning method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the manual describes them")]
pub enum LearnerName {
    #[default]
    Svc,
    NuSvc,
    Svr,
    NuSvr,
    OneClass,
    Perceptron,
    LinearSvc,
    LinearSvr,
}

impl Named for LearnerName {
    const NAMES: &[(&str, Self)] = &[
        ("svc", Self::Svc),
        ("nu-svc", Self::NuSvc),
        ("svr", Self::Svr),
        ("nu-svr", Self::NuSvr),
        ("one-class", Self::OneClass),
        ("linear-svc", Self::LinearSvc),
        ("linear-svr", Self::LinearSvr),
        ("perceptron", Self::Perceptron),
    ];
}

impl LearnerName {
    /// The learner of a formulation.
    pub fn of(formulation: Formulation) -> Self {
        match formulation {
            Formulation::NuSvc(_) => Self::NuSvc,
            Formulation::Svr(_) => Self::Svr,
            Formulation::NuSvr(_) => Self::NuSvr,
            Formulation::OneClass(_) => Self::OneClass,
            _ => Self::Svc,
        }
    }

    /// The learner with this loss.
    pub fn of_loss(loss: LinearLoss) -> Self {
        if loss.is_regression() { Self::LinearSvr } else { Self::LinearSvc }
    }

    /// Whether it is a [`LinearSvm`](crate::LinearSvm).
    pub fn is_linear(self) -> bool {
        matches!(self, Self::LinearSvc | Self::LinearSvr)
    }

    /// Its formulation, with this ν or ε.
    pub fn formulation(self, parameter: f64) -> Formulation {
        match self {
            Self::NuSvc => Formulation::NuSvc(parameter),
            Self::Svr | Self::LinearSvr => Formulation::Svr(parameter),
            Self::NuSvr => Formulation::NuSvr(parameter),
            Self::OneClass => Formulation::OneClass(parameter),
            Self::Svc | Self::LinearSvc | Self::Perceptron => Formulation::Svc,
        }
    }
}

impl Named for KernelName {
    const NAMES: &[(&str, Self)] = Self::ALL;
}

impl Named for Verdict {
    const NAMES: &[(&str, Self)] = &[
        ("helped", Self::Helped),
        ("inconclusive", Self::Inconclusive),
        ("did-not-help", Self::DidNotHelp),
    ];
}
