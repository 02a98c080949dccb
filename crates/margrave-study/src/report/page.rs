//! The page, and the verdict at its top.

use std::path::Path;

use margrave::RunOptions;
use margrave::internal::printable;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::held_out::HeldOut;
use super::markup::section;
use super::{boundary, decisions, rows, search};

use crate::findings::Findings;
use crate::study::Study;

impl Study {
    /// The report. `command` is what reproduces it.
    pub fn report(&self, findings: &Findings, command: Option<&str>, run: &RunOptions) -> String {
        let held_out = HeldOut::new(self, findings);
        let sections = [
            Some(verdict(self, findings)),
            decisions::feature_weights(findings),
            decisions::importance(findings),
            search::heat_map(findings),
            search::errors_modes(findings),
            search::quality_modes(findings),
            rows::quality_bins(&held_out),
            (findings.splits == self.splits && self.holds_out_each_row())
                .then(|| rows::fold_balance(self, findings)),
            held_out.confusion(),
            held_out.roc(),
            decisions::precision_and_recall(&held_out, findings),
            decisions::reliability(&held_out),
            held_out.residuals(),
            boundary::section(&self.training, findings, run),
            rows::suspects(self, findings),
            rows::annotators(findings),
            command.map(|command| {
                let note = "With the same data, this gives the same results.";
                section(
                    "command",
                    "To reproduce this",
                    note,
                    &html! { pre { (printable(command)) } },
                )
            }),
        ];
        let source =
            Path::new(&self.training.origin.name).file_name().unwrap_or_default().display();
        let title = printable(&match &findings.label {
            Some(label) => format!("Predicting {label} from {source}"),
            None => format!("A model of {source}"),
        });
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
                h1 { (title) }
                @for section in sections.iter().flatten() { (section) }
            }
        };
        page.into_string() + "\n"
    }
}

fn verdict(study: &Study, findings: &Findings) -> Markup {
    let metric = findings.metric_name();
    let source = match (findings.splits.len(), findings.candidates.len()) {
        (1, _) => format!("from {} held-out rows", findings.splits[0].test.len()),
        (_, 1) => format!("from {}-fold cross-validation", findings.folds),
        (_, count) => format!(
            "from {}-fold cross-validation, and allows for the luck of the best of {count} settings",
            findings.folds
        ),
    };
    let forward = findings
        .time
        .as_ref()
        .map(|time| format!(" Each fold is later in {time} than the rows that it trains on."));
    html! {
        section #verdict {
            p.lead { (printable(&findings.sentence)) }
            p { "The setting is " code { (printable(&findings.setting.spelled(findings.spelling))) } "." }
            @if let Some(text) = findings.setting.approximation() { p { "The model is approximate: " (text) "." } }
                @if let Some(text) = &findings.time_budget { p { "Within the time budget, " (text) "." } }
            @if let Some(best) = findings.best_by_kernel() { p { "The best of each kernel: " (best) "." } }
            @if let Some(test) = &findings.test {
                p {
                    "On the " (test.rows) " test rows, the " (metric.title()) " was " (metric.show(test.error))
                    " ± " (metric.show(test.standard_error)) "."
                }
            }
            @if let Some(text) = findings.chance() { p { "The p-value is " (text) "." } }
            @for sentence in findings.verdicts() { p { (printable(sentence)) } }
            p.note {
                "The estimate is " (source) ". The data has "
                (findings.rows) " rows and " (findings.features) " features."
                (printable(&forward.unwrap_or_default()))
            }
        }
        @for warning in study.warnings(findings) { p.warning { "Warning: " (printable(&warning)) "." } }
    }
}
