//! The out-of-fold predictions, row by row.

use std::io;

use margrave::{Doubt, Predictions, Targets};
use margrave_table::internal::neutralise;

use crate::findings::Findings;
use crate::study::Study;

/// Columns with an entry for each row and repeat, in the order of the rows within each repeat.
#[derive(Default)]
pub struct OutOfFold {
    /// The row among the study's, the repeat and the fold.
    pub places: Vec<[usize; 3]>,
    /// The true number, or the position of the class.
    pub labels: Vec<f64>,
    /// Likewise, the prediction.
    pub predicted: Vec<f64>,
    /// Any decision values, scores and probabilities, by name.
    pub numbers: Vec<(String, Vec<f64>)>,
}

impl Study {
    /// What the chosen setting said of each row that it had not seen.
    pub fn out_of_fold(&self, findings: &Findings) -> OutOfFold {
        let (all, classes) = (&findings.validation.predictions, self.training.classes());
        let of_split = |index: usize| {
            findings.splits[index]
                .test
                .iter()
                .enumerate()
                .map(move |(at, &row)| (index / findings.folds, row, index, at))
        };
        let mut entries = Vec::from_iter((0..all.len()).flat_map(of_split));
        entries.sort_unstable();
        let column = |value: &dyn Fn(&Predictions, usize) -> Option<f64>| {
            entries.iter().map(|entry| value(&all[entry.2], entry.3)).collect::<Option<Vec<f64>>>()
        };
        // A class that a fold did not train on has no score.
        let real = |score: f64| if score.abs() < 1e300 { score } else { score * f64::INFINITY };
        let decision = (classes.len() == 2)
            .then(|| ("decision".into(), column(&|own, at| own.score_of(at, 1))));
        let positive = self
            .positive
            .map(|class| ("score".into(), column(&|own, at| own.merit(at, class).map(real))));
        let scores = classes.iter().enumerate().map(|(class, name)| {
            (format!("score_{name}"), column(&|own, at| own.score_of(at, class).map(real)))
        });
        let shares = classes.iter().enumerate().map(|(class, name)| {
            (
                format!("probability_{name}"),
                column(&|own, at| Some(own.probabilities.as_ref()?[at * classes.len() + class])),
            )
        });
        let numbers = decision.into_iter().chain(positive).chain(scores).chain(shares);
        OutOfFold {
            places: entries
                .iter()
                .map(|&(repeat, row, index, _)| [row, repeat, index % findings.folds])
                .collect(),
            labels: entries
                .iter()
                .map(|entry| number(self.training.dataset.targets(), entry.1))
                .collect(),
            predicted: column(&|own, at| Some(number(&own.targets, at))).unwrap_or_default(),
            numbers: numbers.filter_map(|(name, values)| Some((name, values?))).collect(),
        }
    }

    /// The same as CSV, with the labels and any identifiers.
    pub fn predictions_csv(&self, findings: &Findings) -> io::Result<Vec<u8>> {
        let (OutOfFold { places, labels, predicted, numbers }, truth) =
            (self.out_of_fold(findings), self.training.dataset.targets());
        let text = |number: f64| {
            truth.labels().map_or_else(
                |_| number.to_string(),
                |labels| labels.classes()[number as usize].to_string(),
            )
        };
        let names = ["row", "repeat", "fold", "label", "prediction"]
            .into_iter()
            .chain(numbers.iter().map(|column| &*column.0));
        let cells = |(at, &[row, repeat, fold]): (usize, &[usize; 3])| {
            let places = [self.positions[row], repeat, fold].map(|place| place.to_string());
            let finite =
                |value: f64| if value.is_finite() { value.to_string() } else { String::new() };
            let rest = [text(labels[at]), text(predicted[at])]
                .into_iter()
                .chain(numbers.iter().map(|column| finite(column.1[at])));
            (row, places.into_iter().chain(rest).collect())
        };
        self.csv(names, places.iter().enumerate().map(cells))
    }

    /// Every row as CSV, with the most doubtful label first.
    pub fn review_csv(&self, findings: &Findings) -> io::Result<Vec<u8>> {
        let cells = |Doubt { row, label, suggested, score, .. }: &Doubt| {
            (
                *row,
                vec![
                    self.positions[*row].to_string(),
                    label.to_string(),
                    suggested.to_string(),
                    score.to_string(),
                ],
            )
        };
        self.csv(
            ["row", "label", "suggested", "score"].into_iter(),
            findings.review.iter().map(cells),
        )
    }

    /// Each row's cells, followed by its identifiers.
    fn csv<'n>(
        &self,
        names: impl Iterator<Item = &'n str>,
        rows: impl Iterator<Item = (usize, Vec<String>)>,
    ) -> io::Result<Vec<u8>> {
        let (mut writer, mut names) =
            (csv::Writer::from_writer(Vec::new()), Vec::from_iter(names.map(String::from)));
        for (name, _) in &self.ids {
            names.push(if names.contains(name) { format!("id_{name}") } else { name.clone() });
        }
        writer.write_record(names.iter().map(|name| neutralise(name).into_owned()))?;
        for (row, own) in rows {
            let cells =
                own.iter().map(String::as_str).chain(self.ids.iter().map(|id| id.1.get(row)));
            writer.write_record(cells.map(|cell| neutralise(cell).into_owned()))?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }
}

/// A row's first target, or the position of its class.
pub(crate) fn number(targets: &Targets, row: usize) -> f64 {
    match targets {
        Targets::Values { values, outputs, .. } => values[row * outputs],
        _ => targets.labels().map_or(f64::NAN, |labels| labels.indices()[row] as f64),
    }
}
