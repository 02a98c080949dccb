//! The rows whose labels are to be checked.

use std::io;

use margrave::Doubt;
use margrave_table::internal::neutralise;

use crate::findings::Findings;
use crate::study::Study;

impl Study {
    /// Every row as CSV, with the most doubtful label first.
    pub fn review_csv(&self, findings: &Findings) -> io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let names = ["row", "label", "suggested", "score"]
            .into_iter()
            .chain(self.ids.iter().map(|id| &*id.0));
        writer.write_record(names.map(|name| neutralise(name).into_owned()))?;
        for Doubt { row, label, suggested, score, .. } in &findings.review {
            let own = [
                self.positions[*row].to_string(),
                label.to_string(),
                suggested.to_string(),
                score.to_string(),
            ];
            let cells =
                own.iter().map(String::as_str).chain(self.ids.iter().map(|id| id.1.get(*row)));
            writer.write_record(cells.map(|cell| neutralise(cell).into_owned()))?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }
}
