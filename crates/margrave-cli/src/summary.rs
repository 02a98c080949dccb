//! What a model is and how its fit ended, as text and as JSON.

use std::fmt;
use std::path::Path;

use margrave::{Kernel, Label, QualityMode, Status};
use margrave_io::{ModelFile, Named, abridged};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::console::printable;

/// The fields are the JSON document, which `docs/command-line.md` lists.
#[derive(Serialize)]
pub struct Summary<'a> {
    model: String,
    rows: usize,
    features: usize,
    feature_names: Option<&'a [String]>,
    label: Option<&'a str>,
    #[serde(serialize_with = "labels")]
    classes: &'a [Label],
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
    #[serde(flatten)]
    run: Option<TrainingRun>,
}

/// What is known only just after a fit.
#[derive(Serialize)]
pub struct TrainingRun {
    pub fit_seconds: f64,
    pub training_accuracy: Option<f64>,
}

impl<'a> Summary<'a> {
    pub fn new(file: &'a ModelFile, path: &Path) -> Self {
        let (model, settings, report) = (&file.model, file.model.settings(), file.model.report());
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
            model: path.display().to_string(),
            rows: model.parts().training_rows,
            features: file.features(),
            feature_names: file.schema.features.as_deref(),
            label: file.schema.label.as_deref(),
            classes: model.classes(),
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
            run: None,
        }
    }

    pub fn with_run(self, run: TrainingRun) -> Self {
        Self { run: Some(run), ..self }
    }

    fn kernel_text(&self) -> String {
        let parameters =
            [("gamma", self.gamma), ("degree", self.degree.map(f64::from)), ("coef0", self.coef0)];
        let given = (parameters.into_iter())
            .filter_map(|(name, value)| Some(format!(", {name} {}", rounded(value?, 6))));
        format!("{}{}", self.kernel, given.collect::<String>())
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |name: &str, value: &str| writeln!(f, "{name:<19}{}", printable(value));
        line("model", &self.model)?;
        line("rows", &self.rows.to_string())?;
        let names = self.feature_names.map(|names| format!(": {}", abridged(names, 40)));
        line("features", &format!("{}{}", self.features, names.unwrap_or_default()))?;
        if let Some(label) = self.label {
            line("label", label)?;
        }
        line("classes", &format!("{}: {}", self.classes.len(), abridged(self.classes, 30)))?;
        if self.class_weights.iter().any(|&weight| weight != 1.0) {
            line(
                "class weights",
                &abridged(self.class_weights.iter().map(|&w| rounded(w, 4)), 30),
            )?;
        }
        line("kernel", &self.kernel_text())?;
        line("C", &rounded(self.c, 6))?;
        line("scale", self.scale)?;
        if let Some(strength) = self.quality_strength {
            line(
                "quality mode",
                &format!("{}, strength {}", self.quality_mode, rounded(strength, 6)),
            )?;
        }
        line("support vectors", &self.support_vectors.to_string())?;
        line("status", &format!("{} after {} steps", self.status, self.iterations))?;
        line(
            "violation",
            &format!("{} (tol {})", rounded(self.violation, 2), rounded(self.tol, 6)),
        )?;
        line("objective", &rounded(self.objective, 7))?;
        let gap = self.duality_gap.map(|gap| rounded(gap, 2));
        line("duality gap", gap.as_deref().unwrap_or("not defined for this problem"))?;
        let Some(run) = &self.run else { return Ok(()) };
        line("fit time", &format!("{:.3} s", run.fit_seconds))?;
        if let Some(accuracy) = run.training_accuracy {
            line("training accuracy", &format!("{} (expect less on new rows)", percent(accuracy)))?;
        }
        Ok(())
    }
}

/// The warning that a model with this status deserves.
pub fn shortfall(status: Status) -> Option<String> {
    let (cause, remedy) = match status {
        Status::Converged => return None,
        Status::IterationLimit => ("the limit on steps", "a higher --max-iter"),
        Status::TimeLimit => ("the time limit", "a longer --time-limit"),
        _ => ("rounding error", "scaled features, a smaller -C or --degree, or a larger --tol"),
    };
    Some(format!("{cause} stopped this model's fit before it converged; train with {remedy}"))
}

pub fn percent(share: f64) -> String {
    format!("{}%", rounded(100.0 * share, 5))
}

pub fn label_json(label: &Label) -> Value {
    match *label {
        Label::Bool(value) => value.into(),
        Label::Integer(value) => value.into(),
        Label::Float(value) if value.is_finite() => value.into(),
        _ => label.to_string().into(),
    }
}

/// A number to so many significant digits, with an exponent only if it is very large or small.
fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let plain = value == 0.0 || (1e-4..1e9).contains(&value.abs());
    if plain { value.to_string() } else { format!("{value:e}") }
}

fn labels<S: Serializer>(labels: &[Label], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(labels.iter().map(label_json))
}

fn number_or_inf<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.is_finite() {
        serializer.serialize_f64(*value)
    } else {
        serializer.serialize_str("inf")
    }
}
