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
        variance > 1e-12 && exceeds(between / variance, sums.len() - 1, CLEAR)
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
        exceeds(
            counts.iter().sum::<f64>() * (ratios - 1.0),
            free(&by_annotator) * free(&by_class),
            CLEAR,
        )
    }

    /// For each annotator, whether they vote on some classes more than on others. One who names a
    /// class too often makes their rows look like it, so the others' votes must show that too,
    /// unless too many of their rows have no others.
    pub(super) fn selective(&self, rows: &[usize]) -> Vec<bool> {
        let classes = self.classes;
        let [mut all, mut shared, mut counts] = [(); 3].map(|()| vec![0.0; classes]);
        // Each annotator's rows by class: by all votes, by all in the shared rows, and by the others' there.
        let mut seen = vec![[(); 3].map(|()| vec![0.0; classes]); self.names.len()];
        for &row in rows {
            self.count(row, &mut counts);
            let cast = self.rows[row].len() as f64;
            let shares = Vec::from_iter(counts.iter().map(|count| count / cast));
            add(&mut all, &shares);
            self.on(row).for_each(|(_, annotator, _)| add(&mut seen[annotator][0], &shares));
            if cast > 1.0 {
                add(&mut shared, &shares);
                for (_, annotator, vote) in self.on(row) {
                    let [_, by_all, by_others] = &mut seen[annotator];
                    add(by_all, &shares);
                    for (class, sum) in by_others.iter_mut().enumerate() {
                        *sum += (counts[class] - f64::from(class == vote)) / (cast - 1.0);
                    }
                }
            }
        }
        let is_selective = |(name, [own, by_all, by_others]): (&String, &[Vec<f64>; 3])| {
            let others = (0..classes).map(|at| shared[at] - by_all[at] + by_others[at]);
            let has_company = by_all.iter().sum::<f64>() >= 0.9 * own.iter().sum::<f64>();
            let by_others = unevenness(by_others, &Vec::from_iter(others));
            !name.is_empty()
                && exceeds(unevenness(own, &all), classes - 1, CLEAR)
                && (!has_company || exceeds(by_others, classes - 1, CLEAR / 2.0))
        };
        self.names.iter().zip(&seen).map(is_selective).collect()
    }
}

/// Pearson's χ², of whether the same share of each class's rows was seen.
fn unevenness(seen: &[f64], all: &[f64]) -> f64 {
    let rate = (seen.iter().sum::<f64>() + 0.5) / (all.iter().sum::<f64>() + 1.0);
    let cells = seen.iter().zip(all).filter(|(_, all)| **all > 1e-9);
    cells.map(|(seen, all)| (seen - rate * all).powi(2) / (rate * (1.0 - rate) * all)).sum()
}

fn exceeds(chi_square: f64, freedom: usize, deviations: f64) -> bool {
    freedom > 0 && chi_square > freedom as f64 + deviations * (2.0 * freedom as f64).sqrt()
}
