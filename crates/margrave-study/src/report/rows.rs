//! The rows: by bin of quality, by fold, and one by one where they look wrong.

use crate::findings::{AnnotatorRecord, Findings};
use crate::folds::Balance;
use crate::options::MetricName;
use crate::study::Study;
use margrave::internal::{centre_and_spread, rounded};
use margrave::{Doubt, Label};
use maud::Markup;

use super::charts::{Estimate, error_bars};
use super::held_out::{Entry, HeldOut};
use super::markup::{section, table};

const BINS: usize = 5;
const SHOWN_FOLDS: usize = 10;
const SHOWN_SUSPECTS: usize = 15;

pub(super) fn quality_bins(held_out: &HeldOut) -> Option<Markup> {
    let ranks = held_out.study.training.dataset.quality()?.ranks();
    let is_regression = held_out.classes.is_empty();
    let loss = |each: &Entry| {
        if is_regression {
            (each.truth - each.predicted).abs()
        } else {
            f64::from(each.truth != each.predicted)
        }
    };
    let mut losses = vec![Vec::new(); BINS];
    for each in &held_out.entries {
        losses[((ranks[each.row] * BINS as f64) as usize).min(BINS - 1)].push(loss(each));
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
        names.into_iter().zip(&losses).filter(|bin| !bin.1.is_empty()).map(estimate).collect();
    let metric = if is_regression { MetricName::MeanAbsoluteError } else { MetricName::ErrorRate };
    let note = "The rows in fifths by the rank of their quality, ± one standard error. If the column means what it says, the error falls from top to bottom.";
    Some(section(
        "quality-bins",
        "Error by bin of quality",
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

pub(super) fn suspects(study: &Study, findings: &Findings) -> Option<Markup> {
    let (origin, ranks) =
        (&study.training.origin, study.training.dataset.quality().map(|quality| quality.ranks()));
    let is_regression = findings.classes.is_empty();
    let name = |label: &Label| {
        label
            .as_number()
            .filter(|_| is_regression)
            .map_or_else(|| label.to_string(), |number| rounded(number, 5))
    };
    let cells = |each: &Doubt| {
        let place = origin.lines.get(each.row).unwrap_or(&study.positions[each.row]);
        let rank = ranks.as_ref().map(|ranks| format!("{:.0}%", 100.0 * ranks[each.row]));
        let ids = study.ids.iter().map(|id| id.1.get(each.row).into());
        [place.to_string()]
            .into_iter()
            .chain(ids)
            .chain([name(&each.label), name(&each.suggested), rounded(each.score, 3)])
            .chain(rank)
            .collect()
    };
    let disputed = findings.review.iter().filter(|each| each.label != each.suggested);
    let rows: Vec<Vec<String>> = disputed.take(SHOWN_SUSPECTS).map(cells).collect();
    let head = [if origin.lines.is_empty() { "row, from 0" } else { origin.unit }]
        .into_iter()
        .chain(study.ids.iter().map(|id| &*id.0))
        .chain([
            "label",
            "suggested",
            if is_regression { "distance" } else { "doubt, from 0 to 1" },
        ])
        .chain(ranks.as_ref().map(|_| "rank of quality"));
    let note = "Models that had not seen these rows disagreed with their labels most strongly. They may be wrong, or only hard.";
    (!rows.is_empty()).then(|| {
        section(
            "suspects",
            "Labels to check",
            note,
            &table(&Vec::from_iter(head.map(String::from)), &rows),
        )
    })
}

pub(super) fn annotators(findings: &Findings) -> Option<Markup> {
    findings.annotators.first()?;
    let cells = |each: &AnnotatorRecord| {
        vec![
            each.annotator.clone(),
            each.votes.to_string(),
            format!("{:.1}%", 100.0 * each.accuracy),
        ]
    };
    let head = ["annotator", "votes", "estimated accuracy"].map(String::from);
    let note = "Estimated from the votes alone, the least accurate first. With few votes, an estimate stays near that of the crowd.";
    Some(section(
        "annotators",
        "The annotators",
        note,
        &table(&head, &Vec::from_iter(findings.annotators.iter().map(cells))),
    ))
}
