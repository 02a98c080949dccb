//! A fitted model, with what is known of the data that it expects.

use std::collections::BTreeMap;
use std::sync::Arc;

use margrave::{
    Input, Kernel, Label, LinearModel, Matrix, PerceptronModel, RunOptions, Schema, SvmModel,
};

use crate::error::{Error, Result};
use crate::fitted::Fitted;
use margrave::ErrorsMode;
use margrave::internal::{Confidence, LinearParts, PerceptronParts, SvmParts};
use margrave::{Predictions, Threshold};

/// A fitted model, with what is known of the data that it expects. It applies its own encoding and
/// scaling.
#[derive(Clone, Debug)]
pub struct Model {
    #[doc(hidden)]
    pub fitted: Fitted,
    #[doc(hidden)]
    pub schema: Schema,
    #[doc(hidden)]
    pub threshold: Option<Threshold>,
    /// What tuning found of its held-out predictions.
    #[doc(hidden)]
    pub confidence: Option<Arc<Confidence>>,
    /// Whether the scores of over two classes are those of their pairs, as under scikit-learn's
    /// `decision_function_shape="ovo"`.
    #[doc(hidden)]
    pub scores_pairs: bool,
    /// Arguments of Python's estimator that bear only on a new fit.
    #[doc(hidden)]
    pub arguments: BTreeMap<String, serde_json::Value>,
}

impl From<SvmModel> for Model {
    fn from(model: SvmModel) -> Self {
        Self::new(model.into(), Schema::default())
    }
}

impl From<PerceptronModel> for Model {
    fn from(model: PerceptronModel) -> Self {
        Self::new(model.into(), Schema::default())
    }
}

impl From<LinearModel> for Model {
    fn from(model: LinearModel) -> Self {
        Self::new(model.into(), Schema::default())
    }
}

impl Model {
    #[doc(hidden)]
    pub fn new(fitted: Fitted, mut schema: Schema) -> Self {
        schema.errors =
            fitted.scaler().errors.as_ref().map(|bars| bars.of.clone()).unwrap_or_default();
        Self {
            fitted,
            schema,
            threshold: None,
            confidence: None,
            scores_pairs: false,
            arguments: BTreeMap::new(),
        }
    }

    /// Says which columns of a table its features are.
    pub fn with_schema(self, mut schema: Schema) -> Self {
        schema.errors = self.schema.errors;
        Self { schema, ..self }
    }

    /// The same model, which no longer asks for error bars if it does nothing with them.
    #[doc(hidden)]
    pub fn without_idle_errors(mut self) -> Result<Self, margrave::Error> {
        let (scaler, width) =
            (self.fitted.scaler(), self.fitted.features() - self.schema.errors.len());
        if scaler.errors.is_none() || scaler.errors_mode() != ErrorsMode::None {
            return Ok(self);
        }
        let mut scaler = scaler.clone();
        scaler.errors = None;
        self.fitted = match self.fitted {
            Fitted::Svm(model) => {
                let mut parts = SvmParts { scaler, features: width, ..model.parts().clone() };
                if let Some(second) = &mut parts.second {
                    (second.scaler.errors, second.features) = (None, width);
                }
                SvmModel::from_parts(parts)?.into()
            }
            Fitted::Linear(model) => LinearModel::from_parts(LinearParts {
                scaler,
                features: width,
                ..model.parts().clone()
            })?
            .into(),
            Fitted::Perceptron(model) => PerceptronModel::from_parts(PerceptronParts {
                scaler,
                features: width,
                ..model.parts().clone()
            })?
            .into(),
        };
        self.schema.errors.clear();
        self.schema.features.iter_mut().for_each(|names| names.truncate(width));
        Ok(self)
    }

    /// The names of its features and its label, and the categories of text features.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// All that a reader needs to find its features in a file.
    pub fn input(&self) -> Input<'_> {
        let is_precomputed =
            self.svm().is_some_and(|svm| svm.settings().kernel == Kernel::Precomputed);
        Input::new(&self.schema, self.fitted.features(), is_precomputed, self.fitted.imputes())
    }

    /// The support vector machine, if that is what it is: its support vectors, coefficients,
    /// intercepts and probabilities.
    pub fn svm(&self) -> Option<&SvmModel> {
        self.fitted.as_svm()
    }

    /// The linear machine, if that is what it is: its weights, intercepts and probabilities.
    pub fn linear(&self) -> Option<&LinearModel> {
        if let Fitted::Linear(model) = &self.fitted { Some(model) } else { None }
    }

    /// Its classes; none if it predicts numbers.
    pub fn classes(&self) -> &[Label] {
        self.fitted.classes()
    }

    /// Lets a threshold decide the classes that it predicts.
    pub fn with_threshold(self, threshold: Threshold) -> Result<Self> {
        if !self.classes().contains(&threshold.positive) || !threshold.level.is_finite() {
            let Threshold { positive, level, .. } = threshold;
            return Err(Error::Usage(format!(
                "a threshold needs one of the model's classes and a finite level, not {positive} and {level}"
            )));
        }
        Ok(Self { threshold: Some(threshold), ..self })
    }

    /// The threshold that decides its classes, if it has one.
    pub fn threshold(&self) -> Option<&Threshold> {
        self.threshold.as_ref()
    }

    /// What it says of each row, with its scores.
    #[doc(hidden)]
    pub fn predictions(&self, rows: &Matrix, run: &RunOptions) -> margrave::Result<Predictions> {
        self.threshold.iter().try_fold(self.fitted.predictions(rows, run)?, |plain, threshold| {
            threshold.apply(plain)
        })
    }

    /// The class of each row, as a position in [`classes`](Self::classes).
    #[doc(hidden)]
    pub fn predict_indices(&self, rows: &Matrix, run: &RunOptions) -> margrave::Result<Vec<usize>> {
        match (self.svm(), &self.threshold) {
            (Some(svm), None) => svm.predict_indices(rows, run),
            _ => Ok(self.predictions(rows, run)?.targets.labels()?.indices().to_vec()),
        }
    }

    /// The class of each row.
    pub fn predict(&self, rows: &Matrix) -> Result<Vec<&Label>> {
        let classes = self.predict_indices(rows, &RunOptions::default())?;
        Ok(classes.into_iter().map(|class| &self.classes()[class]).collect())
    }

    /// Each row's decision values, row after row. In regression the one value is the prediction.
    pub fn decision_values(&self, rows: &Matrix) -> Result<Vec<f64>> {
        Ok(self.fitted.decision_values(rows, &RunOptions::default())?)
    }

    /// Whether its schema describes as many features as it has.
    pub(crate) fn fits_its_schema(&self) -> bool {
        let (Schema { features, categories, first_index, vectors, .. }, width) =
            (&self.schema, self.fitted.features());
        features.as_ref().is_none_or(|names| names.len() == width)
            && categories.keys().all(|&at| features.is_some() && at < width)
            && self.schema.spellings.iter().all(|(at, spellings)| {
                let count = categories.get(at).map_or(0, Vec::len);
                spellings.iter().all(|own| own.1.is_none_or(|position| position < count))
            })
            && self.schema.times.as_ref().is_none_or(|times| times.is_sorted())
            && self.schema.dates.keys().all(|&at| features.is_some() && at < width)
            && vectors.is_sorted_by(|a, b| a.1.end <= b.1.start)
            && vectors.iter().all(|(_, span)| {
                features.is_some()
                    && !span.is_empty()
                    && span.end <= width
                    && categories.range(span.clone()).next().is_none()
            })
            && first_index.is_none_or(|index| index <= 1)
    }
}
