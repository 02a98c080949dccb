//! From a row's decision values to what a model says of it.

use super::parts::class_pairs;
use super::probability::{Sigmoid, couple};

/// The decision values of some rows, one for each pair of classes and row after row.
#[derive(Clone, Copy)]
pub(crate) struct Readout<'a> {
    pub classes: usize,
    /// None, unless the model gives probabilities.
    pub sigmoids: &'a [Sigmoid],
    pub values: &'a [f64],
}

impl<'a> Readout<'a> {
    fn rows(self) -> impl Iterator<Item = &'a [f64]> {
        self.values.chunks_exact(self.classes * (self.classes - 1) / 2)
    }

    /// The most probable class of each row or, without probabilities, the one that wins most of its
    /// pairs. Of equals, the earliest.
    pub fn winners(self, out: &mut [usize]) {
        let mut merits = vec![0.0; self.classes];
        for (winner, values) in out.iter_mut().zip(self.rows()) {
            match self.sigmoids {
                [] => count_votes(values, &mut merits),
                sigmoids => couple(sigmoids, values, &mut merits),
            }
            *winner = (1..merits.len())
                .fold(0, |best, at| if merits[at] > merits[best] { at } else { best });
        }
    }

    pub fn to_winners(self) -> Vec<usize> {
        let mut winners = vec![0; self.rows().count()];
        self.winners(&mut winners);
        winners
    }

    pub fn probabilities(self, out: &mut [f64]) {
        out.chunks_mut(self.classes)
            .zip(self.rows())
            .for_each(|(p, row)| couple(self.sigmoids, row, p));
    }

    /// With two classes the decision value. Otherwise each class's probability, or else its votes
    /// with ties broken by its summed decision values.
    pub fn scores(self) -> Vec<f64> {
        if self.classes == 2 {
            return self.values.to_vec();
        }
        let mut scores = vec![0.0; self.rows().count() * self.classes];
        if !self.sigmoids.is_empty() {
            self.probabilities(&mut scores);
            return scores;
        }
        let mut sums = vec![0.0; self.classes];
        for (scores, values) in scores.chunks_mut(self.classes).zip(self.rows()) {
            count_votes(values, scores);
            sums.fill(0.0);
            for ((first, second), value) in class_pairs(self.classes).zip(values) {
                sums[first] -= value;
                sums[second] += value;
            }
            // Squeezed into ±⅓, a sum cannot outweigh a vote.
            scores
                .iter_mut()
                .zip(&sums)
                .for_each(|(score, sum)| *score += sum / (3.0 * (sum.abs() + 1.0)));
        }
        scores
    }
}

fn count_votes(mut values: &[f64], votes: &mut [f64]) {
    votes.fill(0.0);
    for first in 0..votes.len() {
        let (own, rest) = values.split_at(votes.len() - first - 1);
        votes[first] += own.iter().filter(|&&value| value < 0.0).count() as f64;
        votes[first + 1..]
            .iter_mut()
            .zip(own)
            .for_each(|(vote, &value)| *vote += f64::from(value >= 0.0));
        values = rest;
    }
}
