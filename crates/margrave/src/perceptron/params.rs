//! The settings of a perceptron.

use crate::data::Scaling;
use crate::error::{Error, Result, require};

/// Rosenblatt's perceptron, before it has seen data. A unit's output is 1 when w·x − θ ≥ 0.
///
/// Numeric targets must be 0 or 1, and each output gets a unit. Two classes share one unit; more
/// get one each, and the most active unit wins.
///
/// ```
/// use margrave::{Dataset, Matrix, Perceptron, RunOptions, Targets};
///
/// let rows = Matrix::dense(&[0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0], 4, 2)?;
/// let and = Targets::values([0.0, 0.0, 0.0, 1.0], 1)?;
/// let (data, options) = (Dataset::new(rows, and)?, RunOptions::default());
/// let model = Perceptron::default().steps(500).fit(&data, &options)?;
/// assert_eq!(model.predict(data.features(), &options)?.targets, *data.targets());
/// # Ok::<(), margrave::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Perceptron {
    /// Whether θ is learned (the default) or stays 0.
    pub threshold: bool,
    /// The most steps, of one row each; `None` is 100 for each row, and at least 10,000.
    pub steps: Option<u64>,
    /// Stops once the mean squared error on the training rows, summed over the units, is at most
    /// this. It is measured after each pass, which is as many steps as there are rows.
    pub target_error: Option<f64>,
    /// Which row a step takes.
    pub order: RowOrder,
    /// Decides the random start and the random order (default 0).
    pub seed: u64,
    /// Each unit's first w and θ, for the scaled features; `None` draws them uniformly in ±0.1.
    pub start: Option<Vec<(Vec<f64>, f64)>>,
    /// How features are scaled. The model stores the scaling and applies it when it predicts.
    pub scaling: Scaling,
}

/// Which row a perceptron's step takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowOrder {
    /// The next one, and the first after the last. Row weights must be 0 or 1.
    #[default]
    Sequential,
    /// One at random, with a chance in proportion to its weight.
    Random,
}

impl Default for Perceptron {
    fn default() -> Self {
        Self {
            threshold: true,
            steps: None,
            target_error: None,
            order: RowOrder::default(),
            seed: 0,
            start: None,
            scaling: Scaling::default(),
        }
    }
}

impl Perceptron {
    /// Sets whether θ is learned.
    pub fn threshold(mut self, threshold: bool) -> Self {
        self.threshold = threshold;
        self
    }

    /// Sets the most steps.
    pub fn steps(mut self, steps: u64) -> Self {
        self.steps = Some(steps);
        self
    }

    /// Sets the error at which to stop.
    pub fn target_error(mut self, error: f64) -> Self {
        self.target_error = Some(error);
        self
    }

    /// Sets the order of the rows.
    pub fn order(mut self, order: RowOrder) -> Self {
        self.order = order;
        self
    }

    /// Sets the seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Sets the first (w, θ) of each unit.
    pub fn start(mut self, units: impl IntoIterator<Item = (impl Into<Vec<f64>>, f64)>) -> Self {
        self.start = Some(units.into_iter().map(|(w, theta)| (w.into(), theta)).collect());
        self
    }

    /// Sets the scaling.
    pub fn scaling(mut self, scaling: Scaling) -> Self {
        self.scaling = scaling;
        self
    }

    /// What tuning tries on so many rows: several lengths of training, unless it is told when to stop.
    #[doc(hidden)]
    pub fn usual_lengths(&self, rows: usize) -> Vec<Self> {
        match (self.steps, self.target_error) {
            (None, None) => {
                [1, 10, 100].map(|passes| self.clone().steps(passes * rows.max(100) as u64)).into()
            }
            _ => vec![self.clone()],
        }
    }

    /// Fails if a setting is out of its range, or does not go with another.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let target = self.target_error.unwrap_or(0.0);
        let valid = target.is_finite() && target >= 0.0;
        require(valid, "the target error", target, "finite and not negative")?;
        for (weights, theta) in self.start.iter().flatten() {
            for value in weights.iter().chain([theta]) {
                require(value.is_finite(), "a value of the start", value, "finite")?;
            }
            if !self.threshold && *theta != 0.0 {
                return Err(Error::Incompatible(format!(
                    "the start has the threshold {theta}, but without a threshold it must be 0"
                )));
            }
        }
        Ok(())
    }
}
