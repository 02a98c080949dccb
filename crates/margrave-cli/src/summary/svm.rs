//! The part of a summary that only a support vector machine has.

use std::fmt;

use margrave::internal::{Named, abridged};
use margrave::{Status, SvmModel};
use margrave_study::internal::Setting;
use serde::Serialize;

use margrave::internal::rounded;

use super::lines::line;

#[derive(Serialize)]
pub struct SvmSummary<'a> {
    #[serde(flatten)]
    setting: Setting,
    class_weights: &'a [f64],
    tol: Option<f64>,
    support_vectors: usize,
    status: &'static str,
    iterations: u64,
    violation: f64,
    objective: f64,
    duality_gap: Option<f64>,
}

impl<'a> SvmSummary<'a> {
    pub fn new(model: &'a SvmModel) -> Self {
        let (mut setting, report) = (Setting::from(model.settings()), model.report());
        let is_known = report.status != Status::Imported;
        if !is_known {
            (setting.c, setting.nu, setting.epsilon) = (None, None, None);
        }
        Self {
            class_weights: if is_known && model.settings().formulation.is_classifier() {
                model.class_weights()
            } else {
                &[]
            },
            setting,
            tol: is_known.then_some(model.parts().tol),
            support_vectors: model.support_rows().len(),
            status: report.status.name(),
            iterations: report.iterations,
            violation: report.violation,
            objective: report.objective,
            duality_gap: report.duality_gap,
        }
    }

    fn kernel_text(&self) -> String {
        let Setting { kernel, gamma, degree, coef0, .. } = &self.setting;
        let parameters = [
            ("gamma", gamma.as_ref().and_then(|g| g.as_f64())),
            ("degree", degree.map(f64::from)),
            ("coef0", *coef0),
        ];
        let given = (parameters.into_iter())
            .filter_map(|(name, value)| Some(format!(", {name} {}", rounded(value?, 6))));
        format!("{}{}", kernel.unwrap_or_default(), given.collect::<String>())
    }
}

impl fmt::Display for SvmSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let setting = &self.setting;
        line(
            f,
            "learner",
            &format!(
                "{}{}",
                setting.learner,
                if setting.probability { ", with probabilities" } else { "" }
            ),
        )?;
        if self.class_weights.iter().any(|&weight| weight != 1.0) {
            line(
                f,
                "class weights",
                &abridged(self.class_weights.iter().map(|&w| rounded(w, 4)), 30),
            )?;
        }
        line(f, "kernel", &self.kernel_text())?;
        let c = setting.c.as_ref().map(|c| c.as_f64().unwrap_or(f64::INFINITY));
        for (name, value) in [("C", c), ("nu", setting.nu), ("epsilon", setting.epsilon)] {
            value.into_iter().try_for_each(|value| line(f, name, &rounded(value, 6)))?;
        }
        line(f, "scale", setting.scale)?;
        if let Some((mode, strength)) = setting.quality_mode.zip(setting.quality_strength) {
            line(f, "quality mode", &format!("{mode}, strength {}", rounded(strength, 6)))?;
        }
        setting.approximation().iter().try_for_each(|text| line(f, "approximate", text))?;
        line(f, "support vectors", &self.support_vectors.to_string())?;
        let Some(tol) = self.tol else {
            return line(f, "status", "imported; how it was fitted is not known");
        };
        line(f, "status", &format!("{} after {} steps", self.status, self.iterations))?;
        line(f, "violation", &format!("{} (tol {})", rounded(self.violation, 2), rounded(tol, 6)))?;
        line(f, "objective", &rounded(self.objective, 7))?;
        if setting.basis.is_some() {
            return Ok(());
        }
        let gap = self.duality_gap.map(|gap| rounded(gap, 2));
        line(f, "duality gap", gap.as_deref().unwrap_or("not defined for this problem"))
    }
}
