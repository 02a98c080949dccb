//! The evidence behind a study, as one page that needs nothing else.

mod boundary;
mod charts;
mod held_out;
mod markup;
mod rows;
mod search;
mod svg;

use std::path::Path;

use margrave::RunOptions;

use self::held_out::HeldOut;
use self::markup::{escaped, section};

use crate::study::{Findings, Study};

impl Study {
    /// The report. `command` is what reproduces it.
    pub fn report(&self, findings: &Findings, command: &str, run: &RunOptions) -> String {
        let held_out = HeldOut::new(self, findings);
        let sections = [
            Some(verdict(self, findings)),
            search::heat_map(findings),
            search::quality_modes(findings),
            rows::quality_bands(&held_out),
            Some(rows::fold_balance(self, findings)),
            held_out.confusion(),
            held_out.roc(),
            held_out.residuals(),
            boundary::section(&self.training, findings, run),
            rows::suspects(&held_out),
            Some(section(
                "command",
                "To reproduce this",
                "With the same data, this gives the same results.",
                &format!("<pre>{}</pre>", escaped(command)),
            )),
        ];
        let source =
            Path::new(&self.training.origin.name).file_name().unwrap_or_default().display();
        let title = escaped(&match &findings.label {
            Some(label) => format!("Predicting {label} from {source}"),
            None => format!("A model of {source}"),
        });
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n{}</html>\n",
            include_str!("page.css"),
            sections.into_iter().flatten().collect::<String>()
        )
    }
}

fn verdict(study: &Study, findings: &Findings) -> String {
    let metric = findings.metric_name();
    let best = &findings.nested.as_ref().unwrap_or(&findings.scores).unweighted;
    let (error, spread) = (metric.show(best.error), metric.show_difference(best.standard_error));
    let mut page = format!(
        "<section id=\"verdict\">\n<p class=\"lead\">On new rows like these, expect the {} to be <b>{error}</b>, give or take {spread}.</p>\n",
        escaped(&findings.metric_title())
    );
    let source = match (&findings.nested, findings.candidates.len()) {
        (Some(_), _) => {
            "from nested cross-validation, which the choice of setting cannot flatter".into()
        }
        (None, 1) => format!("from {}-fold cross-validation", findings.folds),
        (None, count) => format!(
            "from {}-fold cross-validation. The best of {count} settings looks a little better than it is; nested validation measures how much",
            findings.folds
        ),
    };
    let tested = findings.test.as_ref().map(|test| {
        format!(
            "On the {} test rows it was {} ± {}.",
            test.rows,
            metric.show(test.error),
            metric.show(test.standard_error)
        )
    });
    page += &format!(
        "<p>The setting is <code>{}</code>.</p>\n",
        escaped(&findings.setting.spelled(findings.spelling))
    );
    let quality = findings.quality.as_ref().map(|quality| quality.sentence.clone());
    page.extend(
        tested.into_iter().chain(quality).map(|text| format!("<p>{}</p>\n", escaped(&text))),
    );
    let data = format!(
        "“Give or take” is one standard error, {source}. The data has {} rows and {} features.",
        findings.rows, findings.features
    );
    page += &format!("<p class=\"note\">{}</p>\n</section>\n", escaped(&data));
    let warnings = study
        .training
        .warnings
        .iter()
        .chain(&findings.warnings)
        .cloned()
        .chain(findings.shortfall());
    page.extend(
        warnings.map(|text| format!("<p class=\"warning\">Warning: {}.</p>\n", escaped(&text))),
    );
    page
}
