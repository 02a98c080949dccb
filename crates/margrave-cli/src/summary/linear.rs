//! The part of a summary that only a linear machine has.

use std::fmt;

use margrave::LinearModel;
use margrave::internal::{Named, rounded};
use margrave_study::internal::Setting;
use serde::Serialize;

use super::lines::line;

#[derive(Serialize)]
pub struct LinearSummary {
    #[serde(flatten)]
    setting: Setting,
    tol: f64,
    nonzero_weights: usize,
    status: &'static str,
    iterations: u64,
    violation: f64,
    objective: f64,
    duality_gap: Option<f64>,
}

impl LinearSummary {
    pub fn new(model: &LinearModel) -> Self {
        let (parts, report) = (model.parts(), model.report());
        Self {
            setting: model.settings().into(),
            tol: parts.tol,
            nonzero_weights: parts.weights.iter().filter(|&&weight| weight != 0.0).count(),
            status: report.status.name(),
            iterations: report.iterations,
            violation: report.violation,
            objective: report.objective,
            duality_gap: report.duality_gap,
        }
    }
}

impl fmt::Display for LinearSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Setting {
            learner,
            loss,
            penalty,
            c,
            epsilon,
            scale,
            quality_strength,
            class_weight,
            ..
        } = &self.setting;
        let number = |value: f64| rounded(value, 6);
        let lines = [
            ("learner", Some(learner.to_string())),
            ("loss", loss.map(String::from)),
            ("penalty", penalty.map(String::from)),
            ("C", c.as_ref().and_then(|c| c.as_f64()).map(number)),
            ("epsilon", epsilon.map(number)),
            ("class weights", class_weight.clone()),
            ("scale", Some(scale.to_string())),
            (
                "quality mode",
                quality_strength.map(|strength| format!("weight, strength {}", number(strength))),
            ),
            ("non-zero weights", Some(self.nonzero_weights.to_string())),
            ("status", Some(format!("{} after {} steps", self.status, self.iterations))),
            (
                "relative gap",
                Some(format!("{} (tol {})", rounded(self.violation, 2), number(self.tol))),
            ),
            ("objective", Some(rounded(self.objective, 7))),
        ];
        lines
            .into_iter()
            .filter_map(|(name, text)| Some((name, text?)))
            .try_for_each(|(name, text)| line(f, name, &text))
    }
}
