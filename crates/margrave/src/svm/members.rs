//! The rows of each class, and whether there are enough classes to learn from.

use super::Formulation;
use crate::data::Dataset;
use crate::error::{Error, Result};

/// Machines grow with the square of the classes; this many make two million.
const MOST_CLASSES: usize = 2000;
const NO_WEIGHT: &str = "every `weight` is zero; give some rows a positive one";

/// The rows of each class that have a positive weight. Without classes there are two lists, of
/// which the second has every row.
pub(crate) struct Members {
    pub weights: Vec<f64>,
    pub rows: Vec<Vec<usize>>,
}

impl Members {
    pub fn new(data: &Dataset, formulation: Formulation) -> Result<Self> {
        if !formulation.is_classifier() {
            let weights = data.row_weights();
            let rows: Vec<usize> = (0..data.rows()).filter(|&row| weights[row] > 0.0).collect();
            if rows.is_empty() {
                return Err(Error::Data(NO_WEIGHT.into()));
            }
            return Ok(Self { weights, rows: vec![Vec::new(), rows] });
        }
        let (labels, weights) = (data.targets().labels()?, data.row_weights());
        let mut rows = vec![Vec::new(); labels.classes().len()];
        for (row, &class) in labels.indices().iter().enumerate() {
            if weights[row] > 0.0 {
                rows[class].push(row);
            }
        }
        check_classes(data, &(0..rows.len()).filter(|&c| !rows[c].is_empty()).collect::<Vec<_>>())?;
        Ok(Self { weights, rows })
    }
}

pub(super) fn check_classes(data: &Dataset, classes: &[usize]) -> Result<()> {
    let weight = if data.weights().is_some() { "`weight`" } else { "weight" };
    let fault = match classes {
        [] if data.weights().is_some() => NO_WEIGHT.into(),
        [] => "every class weight is zero; give some classes a positive one".into(),
        [only] => format!(
            "there is only one class, {}, among the rows of positive {weight}; a classifier needs two",
            data.targets().labels()?.classes()[*only]
        ),
        _ if classes.len() > MOST_CLASSES => format!(
            "the labels have {} different values, and the limit is {MOST_CLASSES} classes; check \
             that the label column holds classes, not measurements or identifiers",
            classes.len()
        ),
        _ => return Ok(()),
    };
    Err(Error::Data(fault))
}
