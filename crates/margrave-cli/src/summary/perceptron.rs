//! The part of a summary that only a perceptron has.

use std::fmt;

use margrave::PerceptronModel;
use margrave::internal::Named;
use serde::Serialize;

use margrave::internal::rounded;

use super::lines::line;

#[derive(Serialize)]
pub struct PerceptronSummary {
    learner: &'static str,
    units: usize,
    threshold: bool,
    order: &'static str,
    seed: u64,
    steps: Option<u64>,
    target_error: Option<f64>,
    scale: &'static str,
    status: &'static str,
    iterations: u64,
    training_error: f64,
}

impl PerceptronSummary {
    pub fn new(model: &PerceptronModel) -> Self {
        let settings = model.settings();
        Self {
            learner: "perceptron",
            units: model.thresholds().len(),
            threshold: settings.threshold,
            order: settings.order.name(),
            seed: settings.seed,
            steps: settings.steps,
            target_error: settings.target_error,
            scale: settings.scaling.name(),
            status: model.status().name(),
            iterations: model.steps(),
            training_error: model.training_error(),
        }
    }
}

impl fmt::Display for PerceptronSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threshold = if self.threshold { "with" } else { "without" };
        line(f, "learner", &format!("perceptron {threshold} a threshold"))?;
        line(f, "units", &self.units.to_string())?;
        line(f, "order", &format!("{}, seed {}", self.order, self.seed))?;
        line(f, "scale", self.scale)?;
        // On rows that no line separates the rule never settles; it only runs out of steps.
        let unsettled = self.status == "converged" && self.training_error > 0.0;
        let status = if unsettled { "finished" } else { self.status };
        line(f, "status", &format!("{status} after {} steps", self.iterations))?;
        let target = self.target_error.map(|target| format!(" (target {})", rounded(target, 6)));
        let error = rounded(self.training_error, 4) + &target.unwrap_or_default();
        line(f, "squared error", &error)
    }
}
