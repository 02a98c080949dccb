//! χ² tests of whether the annotators differ.

use super::cast::{Votes, add};

/// A χ² shows a difference if it exceeds its mean by so many standard deviations.
const CLEAR: f64 = 4.0;

impl Votes {
    /// An analysis of variance, of each vote's share of the others in its row that agree with it.
    pub(super) fn agreements_differ(&self, rows: &[usize]) -> bool {
        let (mut sums, mut squares) = (vec![[0.0; 2]; self.names.len()], 0.0);
        let mut by_class = vec![0.0; self.classes];
        for votes in rows.iter().map(|&row| &self.rows[row]).filter(|votes| votes.len() > 1) {
            let cast = || votes.iter().map(|&kind| self.kinds[kind as usize]);
            by_class.fill(0.0);
            cast().for_each(|(_, class)| by_class[class] += 1.0);
            for (annotator, class) in cast() {
                let share = (by_class[class] - 1.0) / (votes.len() - 1) as f64;
                add(&mut sums[annotator], &[1.0, share]);
                squares += share * share;
            }
        }
        sums.retain(|[votes, _]| *votes > 0.0);
        let [votes, total] = [0, 1].map(|at| sums.iter().map(|own| own[at]).sum::<f64>());
        let (mean, variance) = (total / votes, squares / votes - (total / votes).powi(2));
        let between: f64 =
            sums.iter().map(|[votes, sum]| (sum - votes * mean).powi(2) / votes).sum();
        variance > 1e-12 && is_clear(between / variance, sums.len() - 1)
    }

    /// Pearson's test, of how often each annotator names each class.
    pub(super) fn leanings_differ(&self, rows: &[usize]) -> bool {
        let mut counts = vec![0.0; self.kinds.len()];
        rows.iter().flat_map(|&row| &self.rows[row]).for_each(|&kind| counts[kind as usize] += 1.0);
        let cells = || self.kinds.iter().zip(&counts).filter(|(_, count)| **count > 0.0);
        let (mut by_annotator, mut by_class) =
            (vec![0.0; self.names.len()], vec![0.0; self.classes]);
        for (&(annotator, class), count) in cells() {
            by_annotator[annotator] += count;
            by_class[class] += count;
        }
        let ratios: f64 = cells()
            .map(|(&(annotator, class), count)| {
                count * count / (by_annotator[annotator] * by_class[class])
            })
            .sum();
        let free = |sums: &[f64]| sums.iter().filter(|&&sum| sum > 0.0).count().saturating_sub(1);
        is_clear(counts.iter().sum::<f64>() * (ratios - 1.0), free(&by_annotator) * free(&by_class))
    }

    /// Pearson's test for each annotator, of whether they vote on some classes more than on others.
    pub(super) fn selective(&self, by_class: &[f64], by_annotator: &[f64]) -> Vec<bool> {
        let rows: f64 = by_class.iter().sum();
        let is_selective = |(name, seen): (&String, &[f64])| {
            let rate = (seen.iter().sum::<f64>() + 0.5) / (rows + 1.0);
            let cells = seen.iter().zip(by_class).filter(|(_, all)| **all > 0.0);
            let term = |(seen, all): (&f64, &f64)| {
                (seen - rate * all).powi(2) / (rate * (1.0 - rate) * all)
            };
            !name.is_empty() && is_clear(cells.map(term).sum(), self.classes - 1)
        };
        self.names.iter().zip(by_annotator.chunks(self.classes)).map(is_selective).collect()
    }
}

fn is_clear(chi_square: f64, freedom: usize) -> bool {
    freedom > 0 && chi_square > freedom as f64 + CLEAR * (2.0 * freedom as f64).sqrt()
}
