//! What a model is and how its fit ended, as text and as JSON.

mod linear;
mod lines;
mod perceptron;
mod svm;

use std::fmt;
use std::path::Path;

use self::lines::line;
use margrave::internal::{abridged, rounded};
use margrave::{Label, Status};
use margrave_model::Model;
use margrave_model::internal::{Fitted, label_json};
use margrave_table::internal::Intake;
use serde::{Serialize, Serializer};

use self::linear::LinearSummary;
use self::perceptron::PerceptronSummary;
use self::svm::SvmSummary;
use margrave::internal::Named;
use margrave_study::internal::AnnotatorRecord;
use serde_json::Value;

/// The fields are the JSON document, which `docs/command-line.md` lists.
#[derive(Serialize)]
pub struct Summary<'a> {
    model: String,
    rows: Option<usize>,
    features: usize,
    feature_names: Option<Vec<String>>,
    label: Option<&'a str>,

    #[serde(skip)]
    errors: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operating_point: Option<ThresholdSummary>,
    #[serde(serialize_with = "labels")]
    classes: &'a [Label],
    #[serde(flatten)]
    learner: Learner<'a>,
    #[serde(flatten)]
    run: Option<TrainingRun>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Learner<'a> {
    Svm(Box<SvmSummary<'a>>),
    Linear(Box<LinearSummary>),
    Perceptron(PerceptronSummary),
}

#[derive(Serialize)]
struct ThresholdSummary {
    positive: Value,
    threshold: f64,
}

/// What is known only just after a fit.
#[derive(Serialize)]
pub struct TrainingRun {
    #[serde(flatten)]
    pub intake: Intake,
    pub fit_seconds: f64,
    pub training_accuracy: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub annotators: Vec<AnnotatorRecord>,
}

impl<'a> Summary<'a> {
    pub fn new(file: &'a Model, path: &Path) -> Self {
        let (rows, learner) = match &file.fitted {
            Fitted::Svm(model) => (
                model.parts().training_rows,
                Learner::Svm(Box::new(SvmSummary::new(model, file.fitted.setting()))),
            ),
            Fitted::Linear(model) => {
                (model.parts().training_rows, Learner::Linear(Box::new(LinearSummary::new(model))))
            }
            Fitted::Perceptron(model) => {
                (model.parts().training_rows, Learner::Perceptron(PerceptronSummary::new(model)))
            }
        };
        Self {
            model: path.display().to_string(),
            rows: (file.fitted.status() != Status::Imported).then_some(rows),
            features: file.input().width,
            feature_names: file.schema.column_names(),
            label: file.schema.label.as_deref(),
            operating_point: file.threshold().map(|own| ThresholdSummary {
                positive: label_json(&own.positive),
                threshold: own.level,
            }),
            errors: file.fitted.scaler().errors.as_ref().map(|bars| {
                format!("{}, on the last {} features", bars.mode.name(), bars.of.len())
            }),
            classes: file.fitted.classes(),
            learner,
            run: None,
        }
    }

    pub fn with_run(self, run: TrainingRun) -> Self {
        Self { run: Some(run), ..self }
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        line(f, "model", &self.model)?;
        self.rows.iter().try_for_each(|rows| line(f, "rows", &rows.to_string()))?;
        let names = self.feature_names.as_ref().map(|names| format!(": {}", abridged(names, 40)));
        line(f, "features", &format!("{}{}", self.features, names.unwrap_or_default()))?;
        self.errors.iter().try_for_each(|text| line(f, "errors mode", text))?;
        if let Some(label) = self.label {
            line(f, "label", label)?;
        }
        if !self.classes.is_empty() {
            line(f, "classes", &format!("{}: {}", self.classes.len(), abridged(self.classes, 30)))?;
        }
        if let Some(ThresholdSummary { positive, threshold }) = &self.operating_point {
            line(
                f,
                "threshold",
                &format!("{positive} from a score of {} on", rounded(*threshold, 6)),
            )?;
        }
        for (name, text) in self.run.iter().flat_map(|run| run.intake.lines()) {
            line(f, name, &text)?;
        }
        match &self.learner {
            Learner::Svm(summary) => summary.fmt(f)?,
            Learner::Linear(summary) => summary.fmt(f)?,
            Learner::Perceptron(summary) => summary.fmt(f)?,
        }
        let Some(run) = &self.run else { return Ok(()) };
        line(f, "fit time", &format!("{:.3} s", run.fit_seconds))?;
        if let Some(accuracy) = run.training_accuracy {
            line(
                f,
                "training accuracy",
                &format!("{} (expect less on new rows)", percent(accuracy)),
            )?;
        }
        AnnotatorRecord::write(&run.annotators, f)
    }
}

/// The warning that a model deserves if its fit was cut short.
pub fn shortfall(model: &Fitted) -> Option<String> {
    let (cause, remedy) = match model.status() {
        Status::Converged | Status::Imported => return None,
        Status::IterationLimit if matches!(model, Fitted::Perceptron(_)) => {
            ("the limit on steps", "a higher --steps, --max-iter or --target-error")
        }
        Status::IterationLimit => ("the limit on steps", "a higher --max-iter"),
        Status::TimeLimit => ("the time limit", "a longer --time-limit"),
        _ => ("rounding error", "scaled features, a smaller -C or --degree, or a larger --tol"),
    };
    Some(format!("{cause} stopped this model's fit before it converged; train with {remedy}"))
}

pub fn percent(share: f64) -> String {
    format!("{}%", rounded(100.0 * share, 5))
}

fn labels<S: Serializer>(labels: &[Label], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(labels.iter().map(label_json))
}
