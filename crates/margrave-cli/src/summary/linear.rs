//! The part of a summary that only a linear machine has.

use std::fmt;

use margrave::LinearModel;
use margrave::internal::{Named, rounded};
use margrave_model::internal::Setting;
use serde::Serialize;

use super::lines::{learner, line};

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
        let setting = &self.setting;
        let number = |value: f64| rounded(value, 6);
        let text = |name| setting.value(name).map(|value| value.to_string());
        let lines = [
            ("learner", Some(learner(setting))),
            ("loss", text("loss")),
            ("penalty", text("penalty")),
            ("C", setting.c.map(number)),
            ("epsilon", setting.epsilon.map(number)),
            ("class weights", text("class_weight")),
            ("scale", text("scale")),
            (
                "quality mode",
                setting.quality_strength.map(|own| format!("weight, strength {}", number(own))),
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
