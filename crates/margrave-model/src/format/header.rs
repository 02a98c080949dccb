//! The JSON part of a model file. These types are the format, so they are not the library's.
//!
//! Unknown fields are refused: an older release must not predict with half of a newer model.
//! A field added later needs a default, for the files of earlier formats.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Fault;
use super::options::Options;
use margrave::internal::Named;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Header {
    pub format_version: u64,
    pub input: Input,
    pub model: Learner,
    /// The positive class, and the score that it needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<(Label, f64)>,
    /// What the threshold was chosen to achieve.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// Whether it was chosen on folds that kept groups together.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_groups: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scores_pairs: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, serde_json::Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Confidence {
    pub sample: Option<MatrixForm>,
    /// For each range of novelty, its start and its held-out rows.
    pub ranges: Vec<(f64, usize)>,
    pub slope: Real,
    pub of_probabilities: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Target {
    Precision(f64),
    Recall(f64),
    FalsePositiveRate(f64),
}

/// A text, and the position of the category that it stands for, unless that is a missing value.
type Spelling = (String, Option<usize>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    pub feature_names: Option<Vec<String>>,
    pub label_name: Option<String>,
    pub first_index: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<(usize, Vec<String>)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spellings: Vec<(usize, Vec<Spelling>)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<Vec<usize>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dates: Vec<(usize, String)>,
    /// The name of each, its first feature, and the one after its last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vectors: Vec<(String, usize, usize)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fills_by_default: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Learner {
    #[serde(rename = "svc")]
    Svm(Svm),
    Perceptron(Perceptron),
    Linear(Linear),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Linear {
    pub loss: String,
    pub penalty: String,
    pub c: Real,
    pub epsilon: Real,
    pub intercept_scaling: Real,
    pub class_weight: ClassWeight,
    pub quality_strength: Real,
    pub scale: String,
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    pub tol: Real,
    pub training_rows: usize,
    pub features: usize,
    pub classes: Vec<Label>,
    pub status: String,
    pub iterations: u64,
    pub violation: Real,
    pub objective: Real,
    pub duality_gap: Option<Real>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Perceptron {
    pub threshold: bool,
    pub steps: Option<u64>,
    pub target_error: Option<Real>,
    pub order: String,
    pub seed: u64,
    pub scale: String,
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    pub training_rows: usize,
    pub features: usize,
    pub classes: Vec<Label>,
    pub status: String,
    pub iterations: u64,
    pub training_error: Real,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Svm {
    /// Absent for C-SVC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formulation: Option<Formulation>,
    /// Present if the model gives probabilities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability_seed: Option<u64>,
    /// Present if it is an approximation: the size that was asked for, and the seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<(usize, u64)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub break_ties: bool,
    pub kernel: Kernel,
    pub c: Real,
    pub class_weight: ClassWeight,
    pub quality_mode: String,
    pub quality_strength: Option<Real>,
    pub scale: String,
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    pub tol: Real,
    pub training_rows: usize,
    pub features: usize,
    pub classes: Vec<Label>,
    pub support_vectors: MatrixForm,
    /// The statuses that occur; a tensor gives each machine's position in this list.
    pub statuses: Vec<String>,
    /// The second machine of a blend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second: Option<Box<Self>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Kernel {
    Linear,
    Poly { gamma: Real, coef0: Real, degree: u32 },
    Rbf { gamma: Real },
    Sigmoid { gamma: Real, coef0: Real },
    Laplacian { gamma: Real },
    Tanimoto,
    Precomputed,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Formulation {
    NuSvc { nu: f64 },
    Svr { epsilon: f64 },
    NuSvr { nu: f64 },
    OneClass { nu: f64 },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ClassWeight {
    Equal,
    Balanced,
    Given(Vec<(Label, Real)>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Label {
    Bool(bool),
    Integer(i64),
    Float(Real),
    Text(String),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MatrixForm {
    pub rows: usize,
    pub columns: usize,
    pub sparse: bool,
}

/// A float that survives JSON, which has no infinity: the hard margin's C is the string "inf".
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Real {
    Finite(f64),
    Other(NotFinite),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum NotFinite {
    #[serde(rename = "inf")]
    Infinity,
    #[serde(rename = "-inf")]
    NegativeInfinity,
    #[serde(rename = "nan")]
    Nan,
}

impl From<f64> for Real {
    fn from(value: f64) -> Self {
        match value {
            f64::INFINITY => Self::Other(NotFinite::Infinity),
            f64::NEG_INFINITY => Self::Other(NotFinite::NegativeInfinity),
            _ if value.is_nan() => Self::Other(NotFinite::Nan),
            _ => Self::Finite(value),
        }
    }
}

impl Real {
    pub fn get(self) -> f64 {
        match self {
            Self::Finite(value) => value,
            Self::Other(NotFinite::Infinity) => f64::INFINITY,
            Self::Other(NotFinite::NegativeInfinity) => f64::NEG_INFINITY,
            Self::Other(NotFinite::Nan) => f64::NAN,
        }
    }
}

pub(super) fn named<T: Named>(name: &str) -> Result<T, Fault> {
    T::from_name(name).ok_or_else(|| Fault::Newer(format!("it uses the setting {name:?}")))
}

impl Kernel {
    pub fn store(kernel: &margrave::Kernel) -> Result<Self, Fault> {
        use margrave::internal::KernelName as Name;
        let [gamma, coef0] =
            [kernel.gamma(), kernel.coef0()].map(|own| own.unwrap_or_default().into());
        Ok(match kernel.name().ok_or_else(|| Fault::Unstorable("a custom kernel".into()))? {
            Name::Linear => Self::Linear,
            Name::Poly => Self::Poly { gamma, coef0, degree: kernel.degree().unwrap_or_default() },
            Name::Rbf => Self::Rbf { gamma },
            Name::Sigmoid => Self::Sigmoid { gamma, coef0 },
            Name::Laplacian => Self::Laplacian { gamma },
            Name::Tanimoto => Self::Tanimoto,
            Name::Precomputed => Self::Precomputed,
        })
    }

    pub fn restore(self) -> margrave::Kernel {
        match self {
            Self::Linear => margrave::Kernel::Linear,
            Self::Precomputed => margrave::Kernel::Precomputed,
            Self::Rbf { gamma } => margrave::Kernel::rbf(gamma.get()),
            Self::Laplacian { gamma } => margrave::Kernel::laplacian(gamma.get()),
            Self::Tanimoto => margrave::Kernel::Tanimoto,
            Self::Sigmoid { gamma, coef0 } => margrave::Kernel::sigmoid(gamma.get(), coef0.get()),
            Self::Poly { gamma, coef0, degree } => {
                margrave::Kernel::poly(degree, gamma.get(), coef0.get())
            }
        }
    }
}

impl Formulation {
    pub fn store(formulation: margrave::Formulation) -> Result<Option<Self>, Fault> {
        use margrave::Formulation::{NuSvc, NuSvr, OneClass, Svc, Svr};
        Ok(Some(match formulation {
            Svc => return Ok(None),
            NuSvc(nu) => Self::NuSvc { nu },
            Svr(epsilon) => Self::Svr { epsilon },
            NuSvr(nu) => Self::NuSvr { nu },
            OneClass(nu) => Self::OneClass { nu },
            other => return Err(Fault::Unstorable(format!("the formulation {other:?}"))),
        }))
    }

    pub fn restore(self) -> margrave::Formulation {
        match self {
            Self::NuSvc { nu } => margrave::Formulation::NuSvc(nu),
            Self::Svr { epsilon } => margrave::Formulation::Svr(epsilon),
            Self::NuSvr { nu } => margrave::Formulation::NuSvr(nu),
            Self::OneClass { nu } => margrave::Formulation::OneClass(nu),
        }
    }
}

impl Target {
    pub fn store(target: margrave::Target) -> Result<Self, Fault> {
        Ok(match target {
            margrave::Target::Precision(share) => Self::Precision(share),
            margrave::Target::Recall(share) => Self::Recall(share),
            margrave::Target::FalsePositiveRate(share) => Self::FalsePositiveRate(share),
            other => return Err(Fault::Unstorable(format!("the target {other:?}"))),
        })
    }

    pub fn restore(self) -> margrave::Target {
        match self {
            Self::Precision(share) => margrave::Target::Precision(share),
            Self::Recall(share) => margrave::Target::Recall(share),
            Self::FalsePositiveRate(share) => margrave::Target::FalsePositiveRate(share),
        }
    }
}

impl ClassWeight {
    pub fn store(class_weight: &margrave::ClassWeight) -> Result<Self, Fault> {
        Ok(match class_weight {
            margrave::ClassWeight::Equal => Self::Equal,
            margrave::ClassWeight::Balanced => Self::Balanced,
            margrave::ClassWeight::Given(weights) => Self::Given(
                (weights.iter())
                    .map(|(class, weight)| Ok((Label::store(class)?, Real::from(*weight))))
                    .collect::<Result<_, Fault>>()?,
            ),
            other => return Err(Fault::Unstorable(format!("the class weight {other:?}"))),
        })
    }

    pub fn restore(self) -> margrave::ClassWeight {
        match self {
            Self::Equal => margrave::ClassWeight::Equal,
            Self::Balanced => margrave::ClassWeight::Balanced,
            Self::Given(weights) => margrave::ClassWeight::Given(
                weights
                    .into_iter()
                    .map(|(class, weight)| (class.restore(), weight.get()))
                    .collect(),
            ),
        }
    }
}

impl Label {
    pub fn store(label: &margrave::Label) -> Result<Self, Fault> {
        Ok(match label {
            margrave::Label::Bool(value) => Self::Bool(*value),
            margrave::Label::Integer(value) => Self::Integer(*value),
            margrave::Label::Float(value) => Self::Float((*value).into()),
            margrave::Label::Text(value) => Self::Text(value.clone()),
            other => return Err(Fault::Unstorable(format!("the label {other:?}"))),
        })
    }

    pub fn restore(self) -> margrave::Label {
        match self {
            Self::Bool(value) => value.into(),
            Self::Integer(value) => value.into(),
            Self::Float(value) => value.get().into(),
            Self::Text(value) => value.into(),
        }
    }
}
