//! The rows that weights are learned from, and their targets as numbers.

use crate::data::{Dataset, centre_and_spread};
use crate::folds::Random;

/// More classes than this are coded by so many random signs.
pub(super) const MOST_OUTPUTS: usize = 7;

/// For each row, some numbers of about the size 1.
pub(super) struct Responses {
    pub outputs: usize,
    /// Row after row. For classes they are ±1.
    pub values: Vec<f64>,
    /// Their mean is 1.
    pub weights: Vec<f64>,
}

impl Responses {
    /// `weights` are those of all the data's rows.
    pub fn new(data: &Dataset, rows: &[usize], weights: &[f64]) -> Self {
        let mut weights = Vec::from_iter(rows.iter().map(|&row| weights[row]));
        let mean: f64 = weights.iter().map(|weight| weight / rows.len() as f64).sum();
        weights.iter_mut().for_each(|weight| *weight /= mean);
        let Ok(labels) = data.targets().labels() else {
            let numbers = data.targets().numbers().unwrap_or_default();
            let own = || rows.iter().map(|&row| numbers.get(row).copied().unwrap_or(0.0));
            let (centre, spread) = centre_and_spread(own().zip(weights.iter().copied()));
            let scaled = |value| if spread.is_normal() { (value - centre) / spread } else { 0.0 };
            return Self { outputs: 1, values: own().map(scaled).collect(), weights };
        };
        let (classes, mut random) = (labels.classes().len(), Random::new(Some(0), 0));
        let outputs = if classes == 2 { 1 } else { classes.min(MOST_OUTPUTS) };
        let mut sign = |at: usize| {
            let is_own = match classes > MOST_OUTPUTS {
                true => random.below(2) == 0,
                false => at / outputs == at % outputs,
            };
            if is_own { 1.0 } else { -1.0 }
        };
        let codes = Vec::from_iter((0..classes * outputs).map(&mut sign));
        let code = |&row: &usize| &codes[labels.indices()[row] * outputs..][..outputs];
        Self { outputs, values: rows.iter().flat_map(code).copied().collect(), weights }
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    pub fn of(&self, row: usize) -> &[f64] {
        &self.values[row * self.outputs..][..self.outputs]
    }
}

/// Up to `most` of the rows of positive weight, ascending. A rare class keeps more than its share.
pub(super) fn sample(data: &Dataset, weights: &[f64], most: usize) -> Vec<usize> {
    let mut rows = Vec::from_iter((0..data.rows()).filter(|&row| weights[row] > 0.0));
    if rows.len() <= most {
        return rows;
    }
    Random::new(Some(0), 0).shuffle(&mut rows);
    if let Ok(labels) = data.targets().labels() {
        let mut room = vec![most / (8 * labels.classes().len()); labels.classes().len()];
        let is_assured = |&row: &usize| {
            let room = &mut room[labels.indices()[row]];
            std::mem::replace(room, room.saturating_sub(1)) > 0
        };
        let (assured, others): (Vec<usize>, Vec<usize>) = rows.into_iter().partition(is_assured);
        rows = [assured, others].concat();
    }
    rows.truncate(most);
    rows.sort_unstable();
    rows
}
