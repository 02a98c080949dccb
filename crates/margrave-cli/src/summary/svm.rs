//! The part of a summary that only a support vector machine has.

use std::fmt;

use margrave::internal::{Named, abridged};
use margrave::{Gamma, Status, SvmModel};
use margrave_model::internal::Setting;
use serde::Serialize;

use margrave::internal::rounded;

use super::lines::{learner, line};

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
    pub fn new(model: &'a SvmModel, setting: Setting) -> Self {
        let report = model.report();
        let is_known = report.status != Status::Imported;
        Self {
            class_weights: if is_known && model.settings().formulation.is_classifier() {
                model.class_weights()
            } else {
                &[]
            },
            setting,
            tol: is_known.then_some(model.parts().tol),
            support_vectors: model.parts().each().map(|own| own.support_rows.len()).sum(),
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
            ("gamma", if let Some(Gamma::Value(gamma)) = *gamma { Some(gamma) } else { None }),
            ("degree", degree.map(f64::from)),
            ("coef0", *coef0),
        ];
        let given = (parameters.into_iter())
            .filter_map(|(name, value)| Some(format!(", {name} {}", rounded(value?, 6))));
        format!("{}{}", kernel.map_or("", Named::name), given.collect::<String>())
    }
}

impl fmt::Display for SvmSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let setting = &self.setting;
        line(f, "learner", &learner(setting))?;
        if self.class_weights.iter().any(|&weight| weight != 1.0) {
            line(
                f,
                "class weights",
                &abridged(self.class_weights.iter().map(|&w| rounded(w, 4)), 30),
            )?;
        }
        line(f, "kernel", &self.kernel_text())?;
        for (name, value) in [("C", setting.c), ("nu", setting.nu), ("epsilon", setting.epsilon)] {
            value.into_iter().try_for_each(|value| line(f, name, &rounded(value, 6)))?;
        }
        for (title, option) in [("feature weights", "feature_weights"), ("loss", "loss")] {
            setting
                .value(option)
                .iter()
                .try_for_each(|value| line(f, title, &value.to_string()))?;
        }
        if let (Some(share), Some(c), Some(Gamma::Value(gamma))) =
            (setting.blend, setting.blend_c, setting.blend_gamma)
        {
            let [share, c, gamma] = [share, c, gamma].map(|value| rounded(value, 6));
            line(f, "blend", &format!("{share} of a plain rbf machine, C {c}, gamma {gamma}"))?;
        }
        line(f, "scale", setting.scale.map_or("", Named::name))?;
        if let Some((mode, strength)) =
            setting.quality_mode.map(Named::name).zip(setting.quality_strength)
        {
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
