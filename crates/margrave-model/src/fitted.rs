//! The kinds of model that a file can hold, and what they have in common.

use margrave::internal::Scaler;
use margrave::{Error, Learner, LinearSvm, Predictions, Svm};
use margrave::{Label, LinearModel, Matrix, PerceptronModel, RunOptions, Status, SvmModel};
use serde_json::Value;

use crate::options::Setting;

/// A fitted model of any kind.
#[derive(Clone, Debug)]
pub enum Fitted {
    /// A support vector machine.
    Svm(Box<SvmModel>),
    /// A linear one, with one class against the rest.
    Linear(Box<LinearModel>),
    /// A perceptron.
    Perceptron(Box<PerceptronModel>),
}

impl From<SvmModel> for Fitted {
    fn from(model: SvmModel) -> Self {
        Self::Svm(Box::new(model))
    }
}

impl From<PerceptronModel> for Fitted {
    fn from(model: PerceptronModel) -> Self {
        Self::Perceptron(Box::new(model))
    }
}

impl From<LinearModel> for Fitted {
    fn from(model: LinearModel) -> Self {
        Self::Linear(Box::new(model))
    }
}

impl Fitted {
    /// The support vector machine, if that is what it is.
    pub fn as_svm(&self) -> Option<&SvmModel> {
        match self {
            Self::Svm(model) => Some(model),
            _ => None,
        }
    }

    /// Its options. An imported model does not know those that only training uses.
    pub fn setting(&self) -> Setting {
        match self {
            Self::Svm(model) if self.status() == Status::Imported => {
                Setting { c: None, nu: None, epsilon: None, ..model.settings().into() }
            }
            Self::Svm(model) => model.settings().into(),
            Self::Linear(model) => model.settings().into(),
            Self::Perceptron(model) => model.settings().into(),
        }
    }

    /// The number of features that it was trained on.
    pub fn features(&self) -> usize {
        match self {
            Self::Svm(model) => model.parts().features,
            Self::Linear(model) => model.parts().features,
            Self::Perceptron(model) => model.parts().features,
        }
    }

    /// Its encoding and scaling.
    pub fn scaler(&self) -> &Scaler {
        match self {
            Self::Svm(model) => &model.parts().scaler,
            Self::Linear(model) => &model.parts().scaler,
            Self::Perceptron(model) => &model.parts().scaler,
        }
    }

    /// Whether it fills in missing features.
    pub fn imputes(&self) -> bool {
        self.scaler().encoder.imputes()
    }

    /// Its classes; none if it predicts numbers.
    pub fn classes(&self) -> &[Label] {
        match self {
            Self::Svm(model) => model.classes(),
            Self::Linear(model) => model.classes(),
            Self::Perceptron(model) => model.classes(),
        }
    }

    /// How its fit ended.
    pub fn status(&self) -> Status {
        match self {
            Self::Svm(model) => model.report().status,
            Self::Linear(model) => model.report().status,
            Self::Perceptron(model) => model.status(),
        }
    }

    /// Each row's decision values.
    pub fn decision_values(&self, rows: &Matrix, run: &RunOptions) -> margrave::Result<Vec<f64>> {
        match self {
            Self::Svm(model) => model.decision_values(rows, run),
            Self::Linear(model) => model.decision_values(rows, run),
            Self::Perceptron(model) => model.decision_values(rows, run),
        }
    }

    /// For each row, the probability of each class, if it was trained to give them.
    pub fn probabilities(&self, rows: &Matrix, run: &RunOptions) -> margrave::Result<Vec<f64>> {
        match self {
            Self::Svm(model) => model.probabilities(rows, run),
            Self::Linear(model) => model.probabilities(rows, run),
            Self::Perceptron(_) => {
                Err(Error::Incompatible("a perceptron has no probabilities; train an SVM".into()))
            }
        }
    }

    /// What it says of each row, with its scores.
    pub fn predictions(&self, rows: &Matrix, run: &RunOptions) -> margrave::Result<Predictions> {
        match self {
            Self::Svm(model) => Svm::predict(model, rows, run),
            Self::Linear(model) => LinearSvm::predict(model, rows, run),
            Self::Perceptron(model) => model.predict(rows, run),
        }
    }
}

/// A label as JSON: a number or a boolean if it is one, and else text.
pub fn label_json(label: &Label) -> Value {
    match *label {
        Label::Bool(value) => value.into(),
        Label::Integer(value) => value.into(),
        Label::Float(value) if value.is_finite() => value.into(),
        _ => label.to_string().into(),
    }
}
