//! What can be said of a row without a look at it.

use margrave::internal::centre_and_spread;
use margrave::{Dataset, Labels, Predictions, Targets};
use margrave_model::internal::label_json;
use serde_json::Value;

/// The commonest class or the mean, and that as the prediction of one row. `None` if there is only one class.
pub(super) fn guess(data: &Dataset) -> Option<(Value, Predictions)> {
    let weight = |row: usize| data.weights().map_or(1.0, |all| all[row]);
    let Ok(labels) = data.targets().labels() else {
        let values = data.targets().numbers().ok()?.iter().enumerate();
        let (mean, _) = centre_and_spread(values.map(|(row, &value)| (value, weight(row))));
        return Some((mean.into(), Predictions::new(Targets::values([mean], 1).ok()?)));
    };
    let (classes, total) = (labels.classes(), (0..data.rows()).map(weight).sum::<f64>());
    let mut shares = vec![0.0; classes.len()];
    labels
        .indices()
        .iter()
        .enumerate()
        .for_each(|(row, &class)| shares[class] += weight(row) / total);
    shares.iter().filter(|&&share| share > 0.0).nth(1)?;
    let commonest = (0..classes.len()).rev().max_by(|&a, &b| shares[a].total_cmp(&shares[b]))?;
    let scores = vec![0.0; if classes.len() == 2 { 1 } else { classes.len() }];
    let mut said = Predictions::new(Labels::from_indices(classes.to_vec(), vec![commonest]).ok()?)
        .with_scores(scores);
    said.probabilities = Some(shares);
    Some((label_json(&classes[commonest]), said))
}

pub(super) fn repeated(one: &Predictions, rows: usize) -> Predictions {
    let mut all = Predictions::new(one.targets.select(&vec![0; rows]));
    [all.scores, all.probabilities] =
        [&one.scores, &one.probabilities].map(|own| own.as_ref().map(|own| own.repeat(rows)));
    all
}
