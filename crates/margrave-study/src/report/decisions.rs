//! The charts to decide by: precision against recall, the reliability of probabilities, and importance.

use margrave::Rate;
use maud::Markup;

use super::charts::{Estimate, bars, error_bars};
use super::held_out::HeldOut;
use super::markup::{section, short};
use super::svg::{BLUE, GREY, ORANGE, Plot};
use crate::findings::{Findings, Importance};

const RELIABILITY_BINS: usize = 10;
const SHOWN_COLUMNS: usize = 25;

fn unit_square() -> Plot {
    Plot::new((340.0, 340.0), [0.0, 1.0].into_iter(), [0.0, 1.0].into_iter())
}

pub(super) fn precision_and_recall(held_out: &HeldOut, findings: &Findings) -> Option<Markup> {
    let class = held_out.study.positive?;
    let scored = held_out
        .entries
        .iter()
        .map(|each| Some((each.merit(class)?, each.truth as usize == class)));
    let mut ranked: Vec<(f64, bool)> = scored.collect::<Option<_>>()?;
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let positives = Some(ranked.iter().filter(|each| each.1).count())
        .filter(|&count| 0 < count && count < ranked.len())? as f64;
    let (mut points, mut hits, mut called) = (Vec::<(f64, f64)>::new(), 0.0, 0.0);
    for ties in ranked.chunk_by(|a, b| a.0 == b.0) {
        (hits, called) =
            (hits + ties.iter().filter(|each| each.1).count() as f64, called + ties.len() as f64);
        let at = (hits / positives, hits / called);
        points.extend(
            points
                .last()
                .is_none_or(|last| (at.0 - last.0).hypot(at.1 - last.1) > 0.003)
                .then_some(at),
        );
    }
    let (mut plot, share) = (unit_square(), positives / called);
    let mut legend = vec![(BLUE, short(&held_out.classes[class])), (GREY, "guessing".into())];
    plot.line(&[(0.0, share), (1.0, share)], GREY, "stroke-dasharray:4");
    plot.line(&points, BLUE, "stroke-width:2");
    if let Some(point) = &findings.operating_point {
        plot.line(
            &point.recall_interval.map(|recall| (recall, point.precision)),
            ORANGE,
            "stroke-width:2",
        );
        plot.line(
            &point.precision_interval.map(|precision| (point.recall, precision)),
            ORANGE,
            "stroke-width:2",
        );
        plot.drawing.dot(plot.at((point.recall, point.precision)), 4.0, ORANGE, "");
        legend.push((
            ORANGE,
            if point.reached { "the operating point" } else { "closest to the target" }.into(),
        ));
    }
    let note = "The positive class, as the threshold on its out-of-fold score falls.";
    Some(section(
        "precision-recall",
        "Precision against recall",
        note,
        &plot.finish(["recall", "precision"], &legend, "precision against recall"),
    ))
}

pub(super) fn reliability(held_out: &HeldOut) -> Option<Markup> {
    let (positive, mut bins) = (held_out.study.positive, [[0.0; 3]; RELIABILITY_BINS]);
    for each in &held_out.entries {
        let class = positive.unwrap_or(each.predicted as usize);
        let share = *each.probabilities.get(class)?;
        let [rows, said, seen] =
            &mut bins[((share * RELIABILITY_BINS as f64) as usize).min(RELIABILITY_BINS - 1)];
        (*rows, *said, *seen) =
            (*rows + 1.0, *said + share, *seen + f64::from(each.truth as usize == class));
    }
    let mut plot = unit_square();
    plot.line(&[(0.0, 0.0), (1.0, 1.0)], GREY, "stroke-dasharray:4");
    for [rows, said, seen] in bins.into_iter().filter(|bin| bin[0] > 0.0) {
        plot.line(&Rate::new(seen / rows, rows).interval.map(|end| (said / rows, end)), BLUE, "");
        let at = plot.at((said / rows, seen / rows));
        plot.drawing.tipped(&format!("{rows} rows"), |drawing| drawing.dot(at, 4.0, BLUE, ""));
    }
    let subject = positive.map_or("the predicted class", |class| &held_out.classes[class]);
    let note = format!(
        "Rows by their out-of-fold probability of {subject}, with 95% intervals. Honest probabilities lie on the line."
    );
    Some(section(
        "reliability",
        "The reliability of the probabilities",
        &note,
        &plot.finish(["probability", "share that were"], &[], "reliability diagram"),
    ))
}

pub(super) fn feature_weights(findings: &Findings) -> Option<Markup> {
    let all = &findings.feature_weights.as_ref()?.0;
    let shown = &all[..all.len().min(SHOWN_COLUMNS)];
    let chart =
        bars(shown, |share| format!("{:.1}%", 100.0 * share), "share of the distance between rows");
    let rest = (all.len() > SHOWN_COLUMNS)
        .then(|| format!(" These are the first {SHOWN_COLUMNS} of {}.", all.len()));
    let model = if findings.setting.blend.is_some() { "blend's first machine" } else { "model" };
    let note = format!(
        "How much each column counts when the {model} measures how alike two rows are. The weights were learned from the labels, anew in each fold.{}",
        rest.unwrap_or_default()
    );
    Some(section("feature-weights", "The learned weights", &note, &chart))
}

pub(super) fn importance(findings: &Findings) -> Option<Markup> {
    let all = findings.importance.as_ref()?;
    let estimate = |each: &Importance| Estimate {
        label: each.column.clone(),
        value: each.importance,
        standard_error: each.standard_error,
        is_marked: false,
    };
    let chart = error_bars(
        &Vec::from_iter(all.iter().take(SHOWN_COLUMNS).map(estimate)),
        |value| findings.selection_name().show(value),
        &format!("rise in the {}", findings.title_of(findings.selection_name())),
    );
    let rest = (all.len() > SHOWN_COLUMNS)
        .then(|| format!(" These are the first {SHOWN_COLUMNS} of {}.", all.len()));
    let note = format!(
        "How much the held-out error rises when a column is shuffled among the rows, ± one standard error. Columns that tell the same thing share the credit.{}",
        rest.unwrap_or_default()
    );
    Some(section("importance", "What matters", &note, &chart))
}
