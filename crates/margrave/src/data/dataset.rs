//! Features together with what is known about each row.

use super::{Labels, Matrix, Quality};
use crate::error::{Error, Result};

/// Rows to learn from: features and labels, and optionally weights and quality.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    features: Matrix<'a>,
    labels: Labels,
    weights: Option<Vec<f64>>,
    quality: Option<Quality>,
}

impl<'a> Dataset<'a> {
    /// Rows with one class each.
    pub fn new(features: Matrix<'a>, labels: Labels) -> Result<Self> {
        let data = Self { features, labels, weights: None, quality: None };
        data.check_length("labels", data.labels.indices().len())?;
        Ok(data)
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

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// The features.
    pub fn features(&self) -> &Matrix<'a> {
        &self.features
    }

    /// The class of each row.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The row weights, if any were given.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The quality columns, if any were given.
    pub fn quality(&self) -> Option<&Quality> {
        self.quality.as_ref()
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
