//! The out-of-fold predictions, row by row.

use std::io;

use margrave::{Predictions, Targets};

use crate::findings::Findings;
use crate::study::Study;
use margrave_table::internal::neutralise;

/// The row, the repeat, the fold, the predicted number or position of the class, and the decision
/// value if there is just one.
pub type OutOfFold = (usize, usize, usize, f64, Option<f64>);

impl Study {
    /// One entry for each row and repeat, in the order of the rows within each repeat.
    pub fn out_of_fold(&self, findings: &Findings) -> Vec<OutOfFold> {
        let mut entries = Vec::new();
        for (index, split) in findings.splits.iter().enumerate() {
            let Predictions { targets, scores, .. } = &findings.validation.predictions[index];
            let scores = scores.as_ref().filter(|scores| scores.len() == split.test.len());
            for (at, &row) in split.test.iter().enumerate() {
                let (repeat, fold) = (index / findings.folds, index % findings.folds);
                entries.push((row, repeat, fold, number(targets, at), scores.map(|all| all[at])));
            }
        }
        entries.sort_unstable_by_key(|entry| (entry.1, entry.0));
        entries
    }

    /// The out-of-fold predictions as CSV.
    pub fn predictions_csv(&self, findings: &Findings) -> io::Result<Vec<u8>> {
        let entries = self.out_of_fold(findings);
        let truth = self.training.dataset.targets();
        let text = |number: f64| match truth.labels() {
            Ok(labels) => neutralise(&labels.classes()[number as usize].to_string()).into_owned(),
            Err(_) => number.to_string(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        let width = if entries.iter().any(|entry| entry.4.is_some()) { 6 } else { 5 };
        writer
            .write_record(&["row", "repeat", "fold", "label", "prediction", "decision"][..width])?;
        for (row, repeat, fold, predicted, decision) in entries {
            let record = [
                self.positions[row].to_string(),
                repeat.to_string(),
                fold.to_string(),
                text(number(truth, row)),
                text(predicted),
                decision.map_or_else(String::new, |value| value.to_string()),
            ];
            writer.write_record(&record[..width])?;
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
