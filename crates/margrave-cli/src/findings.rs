//! What `cv` and `tune` found, as text and as JSON.

use std::fmt;
use std::path::Path;

use margrave::Status;
use margrave_io::{
    Candidate, ClassRecall, Findings, MetricName, ModelFile, Named, Scores, Setting, abridged,
};
use serde::Serialize;
use serde_json::Value;

use crate::console::printable;
use crate::summary::{Summary, rounded};

/// The most classes whose recall the text lists; the JSON has all.
const LISTED_CLASSES: usize = 50;

/// The fields are the JSON document, which `docs/command-line.md` lists.
#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    findings: &'a Findings,
    #[serde(flatten)]
    tuned: Option<Tuned<'a>>,
}

#[derive(Serialize)]
struct Tuned<'a> {
    model: String,
    refit: Summary<'a>,
    #[serde(skip)]
    status: Status,
}

impl<'a> Report<'a> {
    pub fn new(findings: &'a Findings, saved: Option<(&'a ModelFile, &Path)>) -> Self {
        let tuned = saved.map(|(file, path)| Tuned {
            model: path.display().to_string(),
            refit: Summary::new(file, path),
            status: file.model.status(),
        });
        Self { findings, tuned }
    }

    /// The warning that is due if a fit behind the reported scores or the model did not converge.
    pub fn shortfall(&self) -> Option<String> {
        let Findings { scores, nested, test, .. } = self.findings;
        let statuses = [
            self.tuned.as_ref().map(|tuned| tuned.status.name()),
            Some(scores.status),
            nested.as_ref().map(|nested| nested.status),
            test.as_ref().map(|test| test.status),
        ];
        let status = statuses.into_iter().flatten().find(|&s| s != Status::Converged.name())?;
        Some(format!(
            "a fit behind this result ended before it converged ({status}); raise that limit, or \
             choose a setting that is easier to fit"
        ))
    }

    fn metric(&self) -> MetricName {
        MetricName::from_name(self.findings.metric).unwrap_or_default()
    }

    fn estimate(&self, error: f64, standard_error: f64) -> String {
        format!("{} ± {}", self.metric().show(error), self.metric().show(standard_error))
    }

    fn scores(&self, scores: &Scores) -> String {
        let plain = self.estimate(scores.unweighted.error, scores.unweighted.standard_error);
        let Some(weighted) = &scores.weighted else { return format!("{plain} unweighted") };
        let by = self.findings.score_weights.join(" and ").replace("weight", "row weight");
        let weighted = self.estimate(weighted.error, weighted.standard_error);
        format!("{plain} unweighted; {weighted} weighted by {by}")
    }

    fn data_lines(&self) -> Vec<(&'static str, String)> {
        let found = self.findings;
        let names = found.feature_names.as_ref().map(|names| format!(": {}", abridged(names, 40)));
        let repeats = (found.repeats > 1).then(|| format!(", repeated {} times", found.repeats));
        let mut lines = vec![
            ("rows", found.rows.to_string()),
            ("features", format!("{}{}", found.features, names.unwrap_or_default())),
        ];
        lines.extend(found.label.clone().map(|label| ("label", label)));
        lines.push(("folds", format!("{}{}", found.folds, repeats.unwrap_or_default())));
        lines
    }

    fn result_lines(&self) -> Vec<(&'static str, String)> {
        let found = self.findings;
        let positive = found.positive.as_ref().map(|class| format!(" of {}", text(class)));
        let metric = format!("{}{}", self.metric().title(), positive.unwrap_or_default());
        let mut lines = Vec::new();
        lines.extend(self.tuned.as_ref().map(|_| ("searched", search_text(&found.candidates))));
        lines.push(("setting", setting_text(&found.setting)));
        lines.push(("metric", format!("{metric}, ± one standard error")));
        lines.push(("cross-validated", self.scores(&found.scores)));
        lines.extend(found.nested.as_ref().map(|nested| ("nested", self.scores(nested))));
        if let Some(test) = &found.test {
            let left_out = match test.trained_rows_left_out {
                0 => String::new(),
                rows => format!(", leaving out {rows} that were trained on"),
            };
            let estimate = self.estimate(test.error, test.standard_error);
            lines.push(("test", format!("{estimate} unweighted, on {} rows{left_out}", test.rows)));
        }
        lines.push(("time", format!("{:.2} s", found.seconds)));
        lines.extend(self.tuned.as_ref().map(|tuned| ("model", tuned.model.clone())));
        lines
    }

    fn write_recall(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (held_out, test) = (&self.findings.scores.recall, self.findings.test.as_ref());
        let test = test.map_or(&[][..], |test| &test.recall);
        let of = |list: &'_ [ClassRecall], class: &Value| {
            let entry = list.iter().find(|entry| entry.class == *class);
            entry.map(|entry| format!("{:6.2}% of {}", 100.0 * entry.recall, entry.rows))
        };
        let only_tested = test.iter().filter(|entry| of(held_out, &entry.class).is_none());
        let classes: Vec<&Value> = held_out.iter().chain(only_tested).map(|e| &e.class).collect();
        let mut line = |class: &str, held_out: &str, test: &str| {
            writeln!(f, "{}", format!("{class:<18} {held_out:<20}{test}").trim_end())
        };
        line("recall", "cross-validated", if test.is_empty() { "" } else { "test" })?;
        for class in classes.iter().take(LISTED_CLASSES) {
            let [held_out, test] = [held_out, test].map(|list| of(list, class).unwrap_or_default());
            line(&format!("  {}", printable(&text(class))), &held_out, &test)?;
        }
        match classes.len().saturating_sub(LISTED_CLASSES) {
            0 => Ok(()),
            others => writeln!(f, "  and {others} more, which --json lists"),
        }
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in self.data_lines().into_iter().chain(self.result_lines()) {
            writeln!(f, "{name:<19}{}", printable(&value))?;
        }
        writeln!(f)?;
        self.write_recall(f)?;
        let Some(quality) = &self.findings.quality else { return Ok(()) };
        writeln!(f, "\n{}", quality.sentence)
    }
}

fn search_text(candidates: &[Candidate]) -> String {
    let whole = candidates.iter().filter(|candidate| candidate.sample_rows.is_none()).count();
    match candidates.iter().find_map(|candidate| candidate.sample_rows) {
        Some(rows) => format!(
            "{} candidates trained on samples of {rows} rows, then {whole} on all rows",
            candidates.len() - whole
        ),
        None if whole == 1 => "1 candidate".into(),
        None => format!("{whole} candidates"),
    }
}

/// The flags with which `train` fits this setting.
fn setting_text(setting: &Setting) -> String {
    let flags = [
        ("--learner", setting.kernel.is_none().then(|| setting.learner.into())),
        ("--kernel", setting.kernel.map(String::from)),
        ("-C", setting.c.as_ref().map(text)),
        ("--gamma", setting.gamma.as_ref().map(text)),
        ("--degree", setting.degree.map(|degree| degree.to_string())),
        ("--coef0", setting.coef0.map(exact)),
        ("--steps", setting.steps.map(|steps| steps.to_string())),
        ("--scale", Some(setting.scale.into())),
        ("--quality-mode", setting.quality_mode.map(String::from)),
        ("--quality-strength", setting.quality_strength.map(exact)),
    ];
    let given = flags.into_iter().filter_map(|(flag, value)| Some(format!("{flag} {}", value?)));
    given.collect::<Vec<_>>().join(" ")
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => exact(number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}

fn exact(number: f64) -> String {
    rounded(number, 17)
}
