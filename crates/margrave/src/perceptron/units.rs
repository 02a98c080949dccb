//! A layer of threshold units.

use super::Perceptron;
use super::schedule::start_values;
use crate::data::{Columns, Matrix};
use crate::error::{Error, Result};

/// In sparse data with more columns than this, one that no row uses may go without a weight.
const WIDEST_IN_FULL: usize = 1 << 16;
/// 2 GiB of them.
const MOST_WEIGHTS: usize = 1 << 28;

/// The w and θ of each unit. A column that is not listed has weight 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Units {
    columns: Columns,
    weights: Vec<f64>,
    thresholds: Vec<f64>,
}

impl Units {
    /// Checks plain data. `weights` has one value for each of `columns`, unit after unit.
    pub fn new(columns: Vec<u32>, weights: Vec<f64>, thresholds: Vec<f64>) -> Result<Self> {
        let valid = !thresholds.is_empty()
            && columns.is_sorted_by(|a, b| a < b)
            && columns.len().checked_mul(thresholds.len()) == Some(weights.len())
            && weights.iter().chain(&thresholds).all(|value| value.is_finite());
        if !valid {
            return Err(Error::Data("the model is inconsistent: its weights do not fit".into()));
        }
        Ok(Self { columns: Columns::new(columns), weights, thresholds })
    }

    /// The columns that have weights, in ascending order.
    pub fn columns(&self) -> &[u32] {
        self.columns.listed()
    }

    /// Their weights, unit after unit.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Each unit's θ.
    pub fn thresholds(&self) -> &[f64] {
        &self.thresholds
    }

    /// `count` units as they are before the first step.
    pub(super) fn start(settings: &Perceptron, features: &Matrix, count: usize) -> Result<Self> {
        let width = features.columns();
        let all = || Columns::new((0..width as u32).collect());
        if let Some(start) = &settings.start {
            if start.len() != count || start.iter().any(|(weights, _)| weights.len() != width) {
                return Err(Error::Incompatible(format!(
                    "the start does not fit the data; give {count} × {width} weights: a unit for \
                     each output, with a weight for each feature"
                )));
            }
            let weights = start.iter().flat_map(|unit| &unit.0).copied().collect();
            let thresholds = start.iter().map(|unit| unit.1).collect();
            return Ok(Self { columns: all(), weights, thresholds });
        }
        let columns = if width <= WIDEST_IN_FULL { all() } else { Columns::covering(features) };
        if count.saturating_mul(columns.len()) > MOST_WEIGHTS {
            return Err(Error::Data(format!(
                "{count} units of {} weights are over the limit of {MOST_WEIGHTS} weights; use \
                 fewer classes or features",
                columns.len()
            )));
        }
        let mut draw = start_values(settings.seed);
        let weights = (0..count * columns.len()).map(|_| draw()).collect();
        let thresholds = (0..count).map(|_| if settings.threshold { draw() } else { 0.0 });
        Ok(Self { columns, weights, thresholds: thresholds.collect() })
    }

    pub(super) fn count(&self) -> usize {
        self.thresholds.len()
    }

    /// w·x − θ.
    pub(super) fn activation(&self, unit: usize, features: &Matrix, row: usize) -> Result<f64> {
        let weights = &self.weights[unit * self.columns.len()..];
        let mut sum = 0.0;
        features.for_each_entry(row, |column, value| {
            sum += self.columns.slot(column).map_or(0.0, |slot| weights[slot] * value);
        });
        let activation = sum - self.thresholds[unit];
        if !activation.is_finite() {
            let remedy = "its features are so large that w·x overflows: scale them";
            return Err(Error::value(row, "the activation", activation, remedy));
        }
        Ok(activation)
    }

    /// Adds `miss`·x to w, and takes `miss` from θ if that is learned.
    pub(super) fn correct(&mut self, unit: usize, x: (&Matrix, usize), miss: f64, threshold: bool) {
        let weights = &mut self.weights[unit * self.columns.len()..];
        x.0.for_each_entry(x.1, |column, value| {
            if let Some(slot) = self.columns.slot(column) {
                weights[slot] += miss * value;
            }
        });
        if threshold {
            self.thresholds[unit] -= miss;
        }
    }
}
