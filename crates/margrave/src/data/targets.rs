//! What is to be learned about each row, or what a model says of it.

use super::Labels;
use crate::error::{Error, Result};

/// A class, or some numbers, for each row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Targets {
    /// One class for each row.
    Classes(Labels),
    /// The same number of values for each row.
    #[non_exhaustive]
    Values {
        /// Row after row.
        values: Vec<f64>,
        /// The values of one row.
        outputs: usize,
    },
}

impl From<Labels> for Targets {
    fn from(labels: Labels) -> Self {
        Self::Classes(labels)
    }
}

impl Targets {
    /// `outputs` finite numbers for each row, row after row.
    pub fn values(values: impl Into<Vec<f64>>, outputs: usize) -> Result<Self> {
        let values = values.into();
        if outputs == 0 || !values.len().is_multiple_of(outputs) {
            let fault = format!("{} targets do not fill rows of {outputs} outputs", values.len());
            return Err(Error::Data(fault));
        }
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            let remedy = "targets must not be NaN or infinite: fill it in or drop the row";
            return Err(Error::value(at / outputs, "the target", values[at], remedy));
        }
        Ok(Self::Values { values, outputs })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Classes(labels) => labels.indices().len(),
            Self::Values { values, outputs } => values.len() / outputs,
        }
    }

    /// The labels, or an error if the targets are numbers.
    pub fn labels(&self) -> Result<&Labels> {
        match self {
            Self::Classes(labels) => Ok(labels),
            Self::Values { .. } => {
                Err(Error::Incompatible("this needs a class for each row, not numbers".into()))
            }
        }
    }

    /// The one number of each row, or an error if the targets are anything else.
    pub fn numbers(&self) -> Result<&[f64]> {
        match self {
            Self::Values { values, outputs: 1 } => Ok(values),
            _ => Err(Error::Incompatible("regression needs one number for each row".into())),
        }
    }

    /// With any labels changed.
    pub(super) fn map_labels(self, change: impl FnOnce(Labels) -> Labels) -> Self {
        match self {
            Self::Classes(labels) => Self::Classes(change(labels)),
            values => values,
        }
    }

    /// A copy of the given rows. Classes keep their positions, even those left without rows.
    ///
    /// # Panics
    /// If a row does not exist.
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Classes(labels) => Self::Classes(labels.select(rows)),
            Self::Values { values, outputs } => {
                let values = rows.iter().flat_map(|&row| &values[row * outputs..][..*outputs]);
                Self::Values { values: values.copied().collect(), outputs: *outputs }
            }
        }
    }
}
