//! The rows: by band of quality, by fold, and one by one where they look wrong.

use crate::findings::Findings;
use crate::folds::Balance;
use crate::options::MetricName;
use crate::study::Study;
use margrave::internal::{centre_and_spread, rounded};
use maud::Markup;

use super::charts::{Estimate, error_bars};
use super::held_out::{Entry, HeldOut};
use super::markup::{section, table};

const BANDS: usize = 5;
const SHOWN_FOLDS: usize = 10;
const SHOWN_SUSPECTS: usize = 15;

pub(super) fn quality_bands(held_out: &HeldOut) -> Option<Markup> {
    let ranks = held_out.study.training.dataset.quality()?.ranks();
    let is_regression = held_out.classes.is_empty();
    let loss = |each: &Entry| {
        if is_regression {
            (each.truth - each.predicted).abs()
        } else {
            f64::from(each.truth != each.predicted)
        }
    };
    let mut losses = vec![Vec::new(); BANDS];
    for each in &held_out.entries {
        losses[((ranks[each.row] * BANDS as f64) as usize).min(BANDS - 1)].push(loss(each));
    }
    let names = ["most doubtful", "doubtful", "middle", "trusted", "most trusted"];
    let estimate = |(name, losses): (&str, &Vec<f64>)| {
        let (value, spread) = centre_and_spread(losses.iter().map(|&loss| (loss, 1.0)));
        let standard_error = spread / (losses.len().max(2) as f64 - 1.0).sqrt();
        Estimate {
            label: format!("{name}, {} rows", losses.len()),
            value,
            standard_error,
            is_marked: false,
        }
    };
    let estimates: Vec<Estimate> =
        names.into_iter().zip(&losses).filter(|band| !band.1.is_empty()).map(estimate).collect();
    let metric = if is_regression { MetricName::MeanAbsoluteError } else { MetricName::ErrorRate };
    let note = "The rows in fifths by the rank of their quality, ± one standard error. If the column means what it says, the error falls from top to bottom.";
    Some(section(
        "quality-bands",
        "Error by band of quality",
        note,
        &error_bars(&estimates, |value| metric.show(value), metric.title()),
    ))
}

pub(super) fn fold_balance(study: &Study, findings: &Findings) -> Markup {
    let (splits, mut folds) = (&study.splits[..findings.folds], vec![0; findings.rows]);
    for (fold, split) in splits.iter().enumerate() {
        split.test.iter().for_each(|&row| folds[row] = fold);
    }
    let line = |name: String, cell: &dyn Fn(usize) -> String| -> Vec<String> {
        [name].into_iter().chain((0..splits.len().min(SHOWN_FOLDS)).map(cell)).collect()
    };
    let error = |fold: usize| match findings.scores.unweighted.fold_errors[fold] {
        error if error.is_nan() => "not defined".into(),
        error => findings.metric_name().show(error),
    };
    let mut rows = vec![
        line(findings.metric_name().title().into(), &error),
        line("rows".into(), &|fold| splits[fold].test.len().to_string()),
    ];
    let mut spreads = Vec::new();
    for (name, texts) in study.shown_strata() {
        let Balance { spread, levels, .. } = Balance::new(&name, &texts, &folds, splits.len());
        spreads.push(format!("{spread} for {name}"));
        rows.extend(levels.iter().map(|each| {
            line(format!("{name}: {}", each.level), &|fold| each.rows[fold].to_string())
        }));
    }
    let note = format!(
        "The rows of each kind that each fold holds out. The most that two folds differ by is {}.",
        spreads.join(", ")
    );
    section(
        "folds",
        "The balance of the folds",
        &note,
        &table(&line("fold".into(), &|fold| fold.to_string()), &rows),
    )
}

pub(super) fn suspects(held_out: &HeldOut) -> Option<Markup> {
    let (training, is_regression) = (&held_out.study.training, held_out.classes.is_empty());
    let doubt = |each: &Entry| match each.scores.len() {
        0 => (each.truth - each.predicted).abs(),
        1 => each.score_of(each.predicted as usize),
        _ => each.score_of(each.predicted as usize) - each.score_of(each.truth as usize),
    };
    let mut wrong: Vec<&Entry> =
        held_out.entries.iter().filter(|each| each.truth != each.predicted).collect();
    wrong.sort_by(|a, b| doubt(b).total_cmp(&doubt(a)));
    let (ranks, positions) =
        (training.dataset.quality().map(|quality| quality.ranks()), &held_out.study.positions);
    let name = |value: f64| {
        if is_regression { rounded(value, 5) } else { held_out.classes[value as usize].clone() }
    };
    let cells = |each: &&Entry| {
        let place = training.origin.lines.get(each.row).unwrap_or(&positions[each.row]);
        let size =
            if doubt(each) > 1e300 { "not trained on".into() } else { rounded(doubt(each), 3) };
        let rank = ranks.as_ref().map(|ranks| format!("{:.0}%", 100.0 * ranks[each.row]));
        [place.to_string(), name(each.truth), name(each.predicted), size]
            .into_iter()
            .chain(rank)
            .collect()
    };
    let rows: Vec<Vec<String>> = wrong.iter().take(SHOWN_SUSPECTS).map(cells).collect();
    let place = if training.origin.lines.is_empty() { "row, from 0" } else { training.origin.unit };
    let size = match held_out.classes.len() {
        0 => "distance",
        2 => "margins on the wrong side",
        _ => "lead in score",
    };
    let head = [place, "label", "predicted", size]
        .into_iter()
        .chain(ranks.as_ref().map(|_| "rank of quality"));
    let note = "A model that had not seen these rows disagreed with their labels most strongly. They may be wrong, or only hard.";
    (!rows.is_empty()).then(|| {
        section(
            "suspects",
            "Labels to check",
            note,
            &table(&Vec::from_iter(head.map(String::from)), &rows),
        )
    })
}
