//! What the candidates of a search scored.

use super::charts::{Cell, Estimate, Side, error_bars, grid};
use super::markup::section;
use crate::findings::{Candidate, Findings, Setting};
use margrave::internal::{Named, rounded};
use margrave_model::internal::OptionValue;
use maud::Markup;

/// The score by which the search selects, and its standard error.
fn selection(findings: &Findings, candidate: &Candidate) -> Option<(f64, f64)> {
    let is_weighted = findings.validation.selects_by_weighted;
    let estimate =
        if is_weighted { &candidate.weighted } else { &candidate.unweighted }.as_ref()?;
    Some((estimate.error, estimate.standard_error))
}

fn score_title(findings: &Findings) -> String {
    format!(
        "{}{}",
        if findings.validation.selects_by_weighted { "weighted " } else { "" },
        findings.title_of(findings.selection_name())
    )
}

fn sample_note(rows: Option<usize>) -> String {
    rows.map(|rows| format!(" These were trained on samples of {rows} rows.")).unwrap_or_default()
}

/// C, or ν where there is no C; and gamma. Rules for gamma sort last.
fn place(setting: &Setting) -> [(f64, String); 2] {
    [setting.value("C").or(setting.value("nu")), setting.value("gamma")].map(|value| match value {
        Some(OptionValue::Number(number)) => (number, rounded(number, 3)),
        Some(word) => (f64::INFINITY, word.to_string()),
        None => (0.0, "none".into()),
    })
}

pub(super) fn heat_map(findings: &Findings) -> Option<Markup> {
    let chosen = &findings.setting;
    let rest = |own: &Setting| Setting {
        c: None,
        nu: own.c.and(own.nu),
        gamma: None,
        quality_mode: None,
        quality_strength: None,
        probability: false,
        blend: None,
        blend_c: None,
        blend_gamma: None,
        ..own.clone()
    };
    let sample_rows = findings.candidates.iter().find_map(|candidate| candidate.sample_rows);
    let is_shown = |each: &&Candidate| {
        each.sample_rows == sample_rows
            && each.setting.quality_strength.is_none()
            && each.setting.blend.is_none()
            && rest(&each.setting) == rest(chosen)
    };
    let shown: Vec<&Candidate> = findings.candidates.iter().filter(is_shown).collect();
    if shown.len() < 2 || chosen.kernel.is_none() {
        return None;
    }
    let [rows, columns] = [0, 1].map(|axis| {
        let mut keys: Vec<_> =
            shown.iter().map(|each| place(&each.setting)[axis].clone()).collect();
        keys.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        keys.dedup();
        keys
    });
    let mut errors: Vec<f64> =
        shown.iter().filter_map(|each| Some(selection(findings, each)?.0)).collect();
    errors.sort_by(f64::total_cmp);
    let cell = |row: usize, column: usize| {
        let here = [rows[row].clone(), columns[column].clone()];
        let error = selection(findings, shown.iter().find(|each| place(&each.setting) == here)?)
            .map(|score| score.0);
        // By rank, so that one poor setting does not wash out the differences among the good.
        let rank = |error: f64| {
            errors.partition_point(|&other| other < error) as f64 / errors.len() as f64
        };
        Some(Cell {
            text: error.map_or("failed".into(), |error| findings.selection_name().show(error)),
            shade: error.map_or(0.0, |error| (1.0 - rank(error)).powi(2)),
            is_marked: place(chosen) == here,
        })
    };
    let [row_labels, column_labels] =
        [&rows, &columns].map(|keys| Vec::from_iter(keys.iter().map(|key| key.1.clone())));
    let axis = if chosen.c.is_some() { "C" } else { "nu" };
    let sampled = sample_note(sample_rows);
    let ignoring = if findings.quality.is_some() {
        ", with the quality column playing no part in training"
    } else {
        ""
    };
    let is_smooth = findings.candidates.iter().any(|each| each.chosen && each.log_loss.is_some());
    let smooth = if is_smooth { " Among close ones, the log loss decided." } else { "" };
    let alone = if chosen.blend.is_some() { " of the blend's first machine alone" } else { "" };
    let note = format!(
        "The {} of each setting{alone}{ignoring}. Darker is better, and the chosen point is outlined.{smooth}{sampled}",
        score_title(findings)
    );
    let chart = grid(
        Side { title: axis, labels: &row_labels },
        Side { title: "gamma", labels: &column_labels },
        cell,
        "heat map",
    );
    Some(section("grid", &format!("The search over {axis} and gamma"), &note, &chart))
}

pub(super) fn quality_modes(findings: &Findings) -> Option<Markup> {
    findings.quality.as_ref()?;
    let label = |setting: &Setting| {
        let mode = setting.quality_mode.map_or("", Named::name);
        setting
            .quality_strength
            .map_or("none".into(), |strength| format!("{mode}, strength {strength}"))
    };
    Some(modes(findings, ("quality-modes", "The quality modes"), label))
}

pub(super) fn errors_modes(findings: &Findings) -> Option<Markup> {
    findings.error_bars.as_ref()?;
    Some(modes(findings, ("errors-modes", "The uses of the error bars"), |setting| {
        setting.errors_mode.map_or("", Named::name).into()
    }))
}

/// The best candidate of each `label`.
fn modes(findings: &Findings, (id, title): (&str, &str), label: fn(&Setting) -> String) -> Markup {
    let mut estimates: Vec<Estimate> = Vec::new();
    // On a large table, only the samples have seen every mode.
    let sample_rows = findings.candidates.iter().find_map(|candidate| candidate.sample_rows);
    for candidate in findings.candidates.iter().filter(|each| each.sample_rows == sample_rows) {
        let Some((value, standard_error)) = selection(findings, candidate) else { continue };
        let own = label(&candidate.setting);
        let estimate = Estimate {
            is_marked: own == label(&findings.setting),
            label: own,
            value,
            standard_error,
        };
        match estimates.iter_mut().find(|known| known.label == estimate.label) {
            Some(known) if value < known.value => *known = estimate,
            Some(_) => {}
            None => estimates.push(estimate),
        }
    }
    let note = format!(
        "Each at its best setting, ± one standard error; the chosen one is orange. All are scored on the same \
         rows, so their differences are known better than the bars suggest.{}",
        sample_note(sample_rows)
    );
    section(
        id,
        title,
        &note,
        &error_bars(
            &estimates,
            |value| findings.selection_name().show(value),
            &score_title(findings),
        ),
    )
}
