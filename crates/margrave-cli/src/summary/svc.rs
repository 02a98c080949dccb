//! The part of a summary that only a support vector classifier has.

use std::fmt;

use margrave::{Kernel, QualityMode, SvmModel};
use margrave_io::{Named, abridged};
use serde::{Serialize, Serializer};

use super::{line, rounded};

#[derive(Serialize)]
pub struct SvcSummary<'a> {
    class_weights: &'a [f64],
    kernel: &'static str,
    #[serde(rename = "C", serialize_with = "number_or_inf")]
    c: f64,
    gamma: Option<f64>,
    degree: Option<u32>,
    coef0: Option<f64>,
    scale: &'static str,
    quality_mode: &'static str,
    quality_strength: Option<f64>,
    tol: f64,
    support_vectors: usize,
    status: &'static str,
    iterations: u64,
    violation: f64,
    objective: f64,
    duality_gap: Option<f64>,
}

impl<'a> SvcSummary<'a> {
    pub fn new(model: &'a SvmModel) -> Self {
        let (settings, report) = (model.settings(), model.report());
        let (kernel, degree, coef0) = match settings.kernel {
            Kernel::Linear => ("linear", None, None),
            Kernel::Poly { degree, coef0, .. } => ("poly", Some(degree), Some(coef0)),
            Kernel::Rbf { .. } => ("rbf", None, None),
            Kernel::Sigmoid { coef0, .. } => ("sigmoid", None, Some(coef0)),
            Kernel::Precomputed => ("precomputed", None, None),
            _ => ("custom", None, None),
        };
        let uses_quality = settings.quality_mode != QualityMode::None;
        Self {
            class_weights: model.class_weights(),
            kernel,
            c: settings.c,
            gamma: settings.kernel.gamma(),
            degree,
            coef0,
            scale: settings.scaling.name(),
            quality_mode: settings.quality_mode.name(),
            quality_strength: settings.quality_strength.filter(|_| uses_quality),
            tol: model.parts().tol,
            support_vectors: model.support_rows().len(),
            status: report.status.name(),
            iterations: report.iterations,
            violation: report.violation,
            objective: report.objective,
            duality_gap: report.duality_gap,
        }
    }

    fn kernel_text(&self) -> String {
        let parameters =
            [("gamma", self.gamma), ("degree", self.degree.map(f64::from)), ("coef0", self.coef0)];
        let given = (parameters.into_iter())
            .filter_map(|(name, value)| Some(format!(", {name} {}", rounded(value?, 6))));
        format!("{}{}", self.kernel, given.collect::<String>())
    }
}

impl fmt::Display for SvcSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.class_weights.iter().any(|&weight| weight != 1.0) {
            line(
                f,
                "class weights",
                &abridged(self.class_weights.iter().map(|&w| rounded(w, 4)), 30),
            )?;
        }
        line(f, "kernel", &self.kernel_text())?;
        line(f, "C", &rounded(self.c, 6))?;
        line(f, "scale", self.scale)?;
        if let Some(strength) = self.quality_strength {
            line(
                f,
                "quality mode",
                &format!("{}, strength {}", self.quality_mode, rounded(strength, 6)),
            )?;
        }
        line(f, "support vectors", &self.support_vectors.to_string())?;
        line(f, "status", &format!("{} after {} steps", self.status, self.iterations))?;
        line(
            f,
            "violation",
            &format!("{} (tol {})", rounded(self.violation, 2), rounded(self.tol, 6)),
        )?;
        line(f, "objective", &rounded(self.objective, 7))?;
        let gap = self.duality_gap.map(|gap| rounded(gap, 2));
        line(f, "duality gap", gap.as_deref().unwrap_or("not defined for this problem"))
    }
}

fn number_or_inf<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.is_finite() {
        serializer.serialize_f64(*value)
    } else {
        serializer.serialize_str("inf")
    }
}
