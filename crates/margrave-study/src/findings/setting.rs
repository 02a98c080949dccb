//! A candidate's parameters as plain data.

use margrave::{
    ClassWeight, ErrorsMode, Formulation, Gamma, LinearSvm, Perceptron, QualityMode, Svm,
};
use serde::Serialize;
use serde_json::Value;

use margrave::internal::{LearnerName, Named};

/// The parameters that a search may vary, named as their options are. Some do not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[expect(missing_docs, reason = "the manual describes the options")]
pub struct Setting {
    pub learner: &'static str,
    pub kernel: Option<&'static str>,
    /// A number, or "inf".
    #[serde(rename = "C")]
    pub c: Option<Value>,
    pub nu: Option<f64>,
    pub epsilon: Option<f64>,
    pub probability: bool,
    /// A number, "scale" or "auto".
    pub gamma: Option<Value>,
    pub degree: Option<u32>,
    pub coef0: Option<f64>,
    /// "balanced", or CLASS=WEIGHT pairs.
    pub class_weight: Option<String>,
    pub scale: &'static str,
    pub quality_mode: Option<&'static str>,
    pub quality_strength: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    /// Present if the model is an approximation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errors_mode: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub penalty: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intercept_scaling: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hard_labels: bool,
}

impl Setting {
    /// What every output says of a model that is not exact.
    pub fn approximation(&self) -> Option<String> {
        self.basis
            .map(|size| format!("on a reduced basis of at most {size} rows, with the squared loss"))
    }
}

impl From<&Svm> for Setting {
    fn from(svm: &Svm) -> Self {
        let (nu, epsilon) = match svm.formulation {
            Formulation::NuSvc(nu) | Formulation::NuSvr(nu) | Formulation::OneClass(nu) => {
                (Some(nu), None)
            }
            Formulation::Svr(epsilon) => (None, Some(epsilon)),
            _ => (None, None),
        };
        Self {
            learner: LearnerName::of(svm.formulation).name(),
            nu,
            epsilon,
            probability: svm.probability,
            basis: svm.basis,
            kernel: Some(svm.kernel.name().map_or("custom", Named::name)),
            c: svm
                .formulation
                .has_c()
                .then(|| if svm.c.is_finite() { svm.c.into() } else { "inf".into() }),
            gamma: svm.kernel.gamma_setting().map(|gamma| match gamma {
                Gamma::Value(value) => value.into(),
                Gamma::Auto => "auto".into(),
                _ => "scale".into(),
            }),
            degree: svm.kernel.degree(),
            coef0: svm.kernel.coef0(),
            class_weight: spelled(&svm.class_weight),
            scale: svm.scaling.name(),
            errors_mode: in_use(svm.errors_mode),
            quality_mode: Some(svm.quality_mode.name()),
            quality_strength: svm
                .quality_strength
                .filter(|_| svm.quality_mode != QualityMode::None),
            ..Self::default()
        }
    }
}

impl From<&LinearSvm> for Setting {
    fn from(linear: &LinearSvm) -> Self {
        let strength = Some(linear.quality_strength).filter(|&strength| strength != 0.0);
        Self {
            learner: LearnerName::of_loss(linear.loss).name(),
            kernel: Some("linear"),
            c: Some(linear.c.into()),
            epsilon: linear.loss.is_regression().then_some(linear.epsilon),
            class_weight: spelled(&linear.class_weight),
            scale: linear.scaling.name(),
            errors_mode: in_use(linear.errors_mode),
            quality_mode: Some(strength.map_or(QualityMode::None, |_| QualityMode::Weight).name()),
            quality_strength: strength,
            loss: Some(linear.loss.name()),
            penalty: (!linear.loss.is_regression()).then(|| linear.penalty.name()),
            intercept_scaling: Some(linear.intercept_scaling),
            ..Self::default()
        }
    }
}

fn in_use(mode: ErrorsMode) -> Option<&'static str> {
    (mode != ErrorsMode::None).then(|| mode.name())
}

fn spelled(class_weight: &ClassWeight) -> Option<String> {
    match class_weight {
        ClassWeight::Balanced => Some("balanced".into()),
        ClassWeight::Given(given) => {
            Some(Vec::from_iter(given.iter().map(|(class, w)| format!("{class}={w}"))).join(","))
        }
        _ => None,
    }
}

impl From<&Perceptron> for Setting {
    fn from(perceptron: &Perceptron) -> Self {
        let (scale, steps) = (perceptron.scaling.name(), perceptron.steps);
        Self { learner: "perceptron", scale, steps, ..Self::default() }
    }
}
