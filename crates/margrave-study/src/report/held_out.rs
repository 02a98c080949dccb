//! The chosen setting's out-of-fold predictions, against the truth.

use std::cmp::Reverse;
use std::collections::HashMap;

use margrave::{ErrorModel, Metric, Predictions};
use maud::{Markup, html};

use super::charts::{Cell, Side, grid};
use super::markup::{section, short_and_distinct};
use super::svg::{BLUE, GREY, Plot, Point, colour};
use crate::findings::Findings;
use crate::study::{Study, number};

/// With more classes, the charts show the largest.
const MOST_CLASSES: usize = 40;
/// Of the ROC curves, the worst so many get a colour and a name.
const NAMED_CURVES: usize = 6;
const MOST_DOTS: usize = 2000;

/// One row's prediction in the first repeat. A class is its position.
pub(super) struct Entry<'a> {
    pub row: usize,
    pub truth: f64,
    pub predicted: f64,
    /// One for two classes, and else one for each; none in regression.
    pub scores: &'a [f64],
    /// One for each class, if there are any.
    pub probabilities: &'a [f64],
}

pub(super) struct HeldOut<'a> {
    pub study: &'a Study,
    pub classes: Vec<String>,
    pub entries: Vec<Entry<'a>>,
}

impl Entry<'_> {
    /// What a threshold compares.
    pub fn merit(&self, class: usize) -> Option<f64> {
        let share = self.probabilities.get(class).filter(|_| self.probabilities.len() > 2);
        share.copied().or(self.scores.first().map(|_| self.score_of(class)))
    }

    pub fn score_of(&self, class: usize) -> f64 {
        match (self.scores, class) {
            ([score], 0) => -score,
            ([score], _) => *score,
            (scores, _) => scores.get(class).copied().unwrap_or(0.0),
        }
    }
}

impl<'a> HeldOut<'a> {
    pub fn new(study: &'a Study, findings: &'a Findings) -> Self {
        let (data, mut entries) = (&study.training.dataset, Vec::new());
        for (split, predictions) in
            findings.splits.iter().zip(&findings.validation.predictions).take(findings.folds)
        {
            let scores = predictions.scores.as_deref().unwrap_or_default();
            let shares = predictions.probabilities.as_deref().unwrap_or_default();
            let own = |all: &'a [f64], at: usize| {
                &all[at * (all.len() / split.test.len())..][..all.len() / split.test.len()]
            };
            for (at, &row) in split
                .test
                .iter()
                .enumerate()
                .filter(|(_, row)| data.weights().is_none_or(|w| w[**row] > 0.0))
            {
                let (truth, predicted) =
                    (number(data.targets(), row), number(&predictions.targets, at));
                entries.push(Entry {
                    row,
                    truth,
                    predicted,
                    scores: own(scores, at),
                    probabilities: own(shares, at),
                });
            }
        }
        entries.sort_by_key(|entry| entry.row);
        Self {
            study,
            classes: study.training.classes().iter().map(ToString::to_string).collect(),
            entries,
        }
    }

    /// The classes to show, and a sentence about any others.
    fn shown_classes(&self) -> (Vec<usize>, String) {
        let (sizes, mut shown) =
            (self.study.training.dataset.class_sizes(), Vec::from_iter(0..self.classes.len()));
        shown.sort_by_key(|&class| Reverse(sizes[class]));
        shown.truncate(MOST_CLASSES);
        shown.sort_unstable();
        let others = (shown.len() < sizes.len())
            .then(|| format!(" These are the {MOST_CLASSES} largest of {} classes.", sizes.len()));
        (shown, others.unwrap_or_default())
    }

    pub fn confusion(&self) -> Option<Markup> {
        self.classes.first()?;
        let ((shown, others), sizes) =
            (self.shown_classes(), self.study.training.dataset.class_sizes());
        let mut counts = HashMap::new();
        self.entries.iter().for_each(|each| {
            *counts.entry((each.truth as usize, each.predicted as usize)).or_insert(0) += 1
        });
        let cell = |row: usize, column: usize| {
            let count: usize = *counts.get(&(shown[row], shown[column]))?;
            Some(Cell {
                text: count.to_string(),
                shade: (count as f64 / sizes[shown[row]] as f64).sqrt(),
                is_marked: false,
            })
        };
        let labels = &Vec::from_iter(shown.iter().map(|&class| self.classes[class].clone()));
        let chart = grid(
            Side { title: "label", labels },
            Side { title: "predicted", labels },
            cell,
            "confusion matrix",
        );
        let note = format!(
            "Each row of the data, as predicted by a model that had not seen it. The shade is the share of the label's rows.{others}"
        );
        Some(section("confusion", "The confusion matrix", &note, &chart))
    }

    /// The area under a class's curve, and the curve.
    fn curve(&self, class: usize) -> Option<(f64, Vec<Point>)> {
        let mut ranked: Vec<(f64, bool)> = self
            .entries
            .iter()
            .map(|each| (each.score_of(class), each.truth as usize == class))
            .collect();
        let truth = margrave::Labels::new(ranked.iter().map(|each| each.1));
        truth.classes().get(1)?;
        let scored =
            Predictions::new(truth.clone()).with_scores(ranked.iter().map(|each| each.0).collect());
        let area = 1.0 - Metric::RocAuc(None).error(&truth.into(), &scored, None).ok()?;
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let positives = ranked.iter().filter(|each| each.1).count() as f64;
        let (mut at, mut points) = ((0.0, 0.0), vec![(0.0, 0.0)]);
        for ties in ranked.chunk_by(|a, b| a.0 == b.0) {
            let hits = ties.iter().filter(|each| each.1).count() as f64;
            at = (
                at.0 + (ties.len() as f64 - hits) / (ranked.len() as f64 - positives),
                at.1 + hits / positives,
            );
            let last = points[points.len() - 1];
            points.extend((at.0 + at.1 - last.0 - last.1 > 0.004).then_some(at));
        }
        points.push((1.0, 1.0));
        Some((area, points))
    }

    pub fn roc(&self) -> Option<Markup> {
        self.entries.first()?.scores.first()?;
        let (shown, others) = if self.classes.len() == 2 {
            (vec![self.study.positive.unwrap_or(1)], String::new())
        } else {
            self.shown_classes()
        };
        let mut curves: Vec<_> =
            shown.into_iter().filter_map(|class| Some((class, self.curve(class)?))).collect();
        curves.first()?;
        curves.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let (mut plot, mut legend) =
            (Plot::new((340.0, 340.0), [0.0, 1.0].into_iter(), [0.0, 1.0].into_iter()), Vec::new());
        let names = short_and_distinct(&self.classes);
        plot.line(&[(0.0, 0.0), (1.0, 1.0)], GREY, "stroke-dasharray:4");
        for (place, (class, (area, points))) in curves.iter().enumerate().rev() {
            if place < NAMED_CURVES {
                plot.line(points, colour(place), "stroke-width:2");
                legend.insert(0, (colour(place), format!("{}: area {area:.3}", names[*class])));
            } else {
                plot.line(points, "#c9d0d7", "");
            }
        }
        legend
            .extend((curves.len() > NAMED_CURVES).then(|| {
                ("#c9d0d7", format!("{} with larger areas", curves.len() - NAMED_CURVES))
            }));
        let note = format!(
            "A class against the rest, as the threshold on its out-of-fold score moves.{others}"
        );
        Some(section(
            "roc",
            "The ROC curve",
            &note,
            &plot.finish(["false positive rate", "true positive rate"], &legend, "ROC curve"),
        ))
    }

    pub fn residuals(&self) -> Option<Markup> {
        let step = self.entries.len().div_ceil(MOST_DOTS).max(1);
        let entries = || self.entries.iter().step_by(step).filter(|_| self.classes.is_empty());
        entries().next()?;
        let scatter = |title: &str, height: fn(&Entry) -> f64, guide: fn(f64) -> f64| {
            let ends = entries()
                .map(|each| each.predicted)
                .fold([f64::MAX, f64::MIN], |[a, b], x| [a.min(x), b.max(x)]);
            let mut plot = Plot::new(
                (360.0, 320.0),
                ends.into_iter(),
                entries().map(height).chain(ends.map(guide)),
            );
            for each in entries() {
                plot.drawing.dot(
                    plot.at((each.predicted, height(each))),
                    2.2,
                    BLUE,
                    "fill-opacity:.35",
                );
            }
            plot.line(&ends.map(|x| (x, guide(x))), "#1d2733", "");
            plot.finish(["predicted", title], &[], title)
        };
        let [labels, residuals] = [
            scatter("label", |each| each.truth, |x| x),
            scatter("label − predicted", |each| each.truth - each.predicted, |_| 0.0),
        ];
        let charts = html! { (labels) (residuals) };
        let sampled =
            if step > 1 { format!(" One row in {step} is shown.") } else { String::new() };
        let note = format!(
            "Each row, as predicted by a model that had not seen it. A perfect model would put it on the line.{sampled}"
        );
        Some(section("residuals", "The residuals", &note, &charts))
    }
}
