//! The out-of-fold predictions, as CSV.

use std::io;
use std::path::Path;

use margrave::{Labels, Predictions};

use super::{Findings, Study};
use crate::cell::neutralise;
use crate::error::{Error, Result};
use crate::output::write_atomically;

impl Study {
    /// Writes one line for each row and repeat, in the order of the rows within each repeat.
    pub fn write_predictions(&self, findings: &Findings, path: &Path) -> Result<()> {
        let truth = self.training.dataset.targets().labels()?;
        let csv = self.predictions_csv(truth, &findings.validation.predictions);
        write_atomically(path, &csv.map_err(|cause| Error::io("write", path, cause))?)
    }

    fn predictions_csv(&self, truth: &Labels, predictions: &[Predictions]) -> io::Result<Vec<u8>> {
        let names: Vec<String> =
            truth.classes().iter().map(|class| neutralise(&class.to_string()).into()).collect();
        let mut order = Vec::new();
        for (index, split) in self.splits.iter().enumerate() {
            let repeat = index / self.folds();
            order.extend(split.test.iter().enumerate().map(|(at, &row)| (repeat, row, index, at)));
        }
        order.sort_unstable();

        let mut writer = csv::Writer::from_writer(Vec::new());
        let width = if names.len() == 2 { 6 } else { 5 };
        writer
            .write_record(&["row", "repeat", "fold", "label", "prediction", "decision"][..width])?;
        for (repeat, row, index, at) in order {
            let Predictions { targets, scores, .. } = &predictions[index];
            let predicted = targets.labels().map_err(io::Error::other)?.indices()[at];
            let record = [
                self.positions[row].to_string(),
                repeat.to_string(),
                (index % self.folds()).to_string(),
                names[truth.indices()[row]].clone(),
                names[predicted].clone(),
                scores.as_ref().map_or_else(String::new, |scores| scores[at].to_string()),
            ];
            writer.write_record(&record[..width])?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }
}
