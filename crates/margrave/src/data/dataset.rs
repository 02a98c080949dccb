//! Features together with what is known about each row.

use super::{Encoding, Labels, Matrix, Quality, Targets};
use crate::error::{Error, Result};

/// Rows to learn from: features and targets, and optionally weights and quality.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    features: Matrix<'a>,
    targets: Targets,
    weights: Option<Vec<f64>>,
    quality: Option<Quality>,
    pub(crate) encoding: Encoding,
}

impl<'a> Dataset<'a> {
    /// Rows with their targets, which are usually [`Labels`].
    pub fn new(features: Matrix<'a>, targets: impl Into<Targets>) -> Result<Self> {
        let data = Self {
            features,
            targets: targets.into(),
            weights: None,
            quality: None,
            encoding: Encoding::default(),
        };
        data.check_length("labels", data.targets.rows())?;
        Ok(data)
    }

    /// Rows for a one-class model, each taken to be of the class 1 and none of −1.
    pub fn unlabelled(features: Matrix<'a>) -> Result<Self> {
        let labels = Labels::from_indices(vec![(-1).into(), 1.into()], vec![1; features.rows()])?;
        Self::new(features, labels)
    }

    /// Gives each row a weight: n acts as n copies of the row, and 0 as its absence.
    pub fn with_weights(mut self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        self.check_length("weights", weights.len())?;
        if let Some(row) = weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            let remedy = "weights must be finite and not negative";
            return Err(Error::value(row, "the weight", weights[row], remedy));
        }
        self.weights = Some(weights);
        Ok(self)
    }

    /// Says how trustworthy each row is.
    pub fn with_quality(mut self, quality: Quality) -> Result<Self> {
        for column in &quality.columns {
            self.check_length("quality values", column.values.len())?;
        }
        self.quality = Some(quality);
        Ok(self)
    }

    /// Says which columns hold categories, and whether missing values are to be filled in.
    #[doc(hidden)]
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// The features.
    pub fn features(&self) -> &Matrix<'a> {
        &self.features
    }

    /// What is to be learned.
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// The row weights, if any were given.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The quality columns, if any were given.
    pub fn quality(&self) -> Option<&Quality> {
        self.quality.as_ref()
    }

    /// A copy of the given rows, in that order.
    ///
    /// # Panics
    /// If a row does not exist.
    pub fn select(&self, rows: &[usize]) -> Dataset<'static> {
        Dataset {
            features: self.features.select(rows),
            targets: self.targets.select(rows),
            weights: self.weights().map(|weights| rows.iter().map(|&row| weights[row]).collect()),
            quality: self.quality().map(|quality| quality.select(rows)),
            encoding: self.encoding.clone(),
        }
    }

    pub(crate) fn with_features<'b>(&self, features: Matrix<'b>) -> Dataset<'b> {
        let (weights, quality) = (self.weights.clone(), self.quality.clone());
        Dataset {
            features,
            targets: self.targets.clone(),
            weights,
            quality,
            encoding: self.encoding.clone(),
        }
    }

    /// The rows of positive weight in each class; none if the targets are numbers.
    #[doc(hidden)]
    pub fn class_sizes(&self) -> Vec<usize> {
        let Ok(labels) = self.targets.labels() else { return Vec::new() };
        let mut sizes = vec![0; labels.classes().len()];
        for (row, &class) in labels.indices().iter().enumerate() {
            sizes[class] += usize::from(self.weights().is_none_or(|weights| weights[row] > 0.0));
        }
        sizes
    }

    /// The same data, in which every other row has the weight 0.
    pub(crate) fn restricted_to(&self, rows: &[usize]) -> Dataset<'_> {
        let mut weights = vec![0.0; self.rows()];
        rows.iter().for_each(|&row| weights[row] = self.weights().map_or(1.0, |all| all[row]));
        Dataset { weights: Some(weights), ..self.with_features(self.features.view()) }
    }

    pub(crate) fn check_finite(&self) -> Result<()> {
        self.features.check_values(self.encoding.imputes)
    }

    pub(crate) fn row_weights(&self) -> Vec<f64> {
        self.weights.clone().unwrap_or_else(|| vec![1.0; self.rows()])
    }

    fn check_length(&self, what: &str, length: usize) -> Result<()> {
        if length == self.rows() {
            return Ok(());
        }
        Err(Error::Data(format!(
            "there are {length} {what} for {} rows; give one for each row",
            self.rows()
        )))
    }
}
