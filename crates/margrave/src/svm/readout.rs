//! From a row's decision values to what a model says of it.

use super::Svm;
use super::pairs::class_pairs;
use super::probability::{Sigmoid, couple};
use crate::data::Label;

/// Reads the decision values of one row, one for each pair of classes.
#[derive(Clone, Copy)]
pub(crate) struct Readout<'a> {
    /// None in regression.
    pub classes: usize,
    /// None, unless the model gives probabilities.
    pub sigmoids: &'a [Sigmoid],
    pub class_weights: &'a [f64],
    pub break_ties: bool,
    pub by_margin: bool,
}

impl Svm {
    /// Whether a class's score is its least margin, and not its votes.
    #[doc(hidden)]
    pub fn scores_by_margin(&self) -> bool {
        self.squared_loss && self.basis.is_none()
    }

    pub(super) fn readout<'a>(
        &self,
        classes: &[Label],
        sigmoids: &'a [Sigmoid],
        class_weights: &'a [f64],
    ) -> Readout<'a> {
        let (break_ties, by_margin) = (self.break_ties, self.scores_by_margin());
        Readout { classes: classes.len(), sigmoids, class_weights, break_ties, by_margin }
    }
}

/// The numbers in a row's summary.
pub(crate) fn summary_width(classes: usize) -> usize {
    if classes == 2 { 2 } else { 1 + classes }
}

impl Readout<'_> {
    /// The class that wins most of its pairs or, with probabilities, that has the largest probability
    /// times class weight. Of equals, the earliest. `merits` is left with the votes or probabilities.
    pub fn winner(self, values: &[f64], merits: &mut [f64]) -> usize {
        match self.sigmoids {
            [] if self.break_ties => self.scores(values, merits),
            [] => count_votes(values, merits),
            sigmoids => couple(sigmoids, values, merits),
        }
        // Votes have the weights in them already. Probabilities are true to the data, and have not.
        let weight =
            |at: usize| if self.sigmoids.is_empty() { 1.0 } else { self.class_weights[at] };
        let merit = |at: usize| merits[at] * weight(at);
        (1..merits.len()).fold(0, |best, at| if merit(at) > merit(best) { at } else { best })
    }

    /// In regression, the prediction. Otherwise the position of the winner, followed by the decision
    /// value of two classes, or by each class's probability, or by its [score](Self::scores).
    pub fn summarise(self, values: &[f64], summary: &mut [f64]) {
        match self.classes {
            0 => summary[0] = values[0],
            2 => summary.copy_from_slice(&[self.winner(values, &mut [0.0; 2]) as f64, values[0]]),
            _ => {
                summary[0] = self.winner(values, &mut summary[1..]) as f64;
                if self.sigmoids.is_empty() && !self.break_ties {
                    self.scores(values, &mut summary[1..]);
                }
            }
        }
    }

    /// Each class's votes, with ties broken by its summed decision values; or its decision value
    /// against its closest rival, which ranks rows far better.
    pub fn scores(self, values: &[f64], scores: &mut [f64]) {
        let mut own = vec![if self.by_margin { f64::INFINITY } else { 0.0 }; scores.len()];
        let join = |a: f64, b: f64| if self.by_margin { a.min(b) } else { a + b };
        for ((first, second), &value) in class_pairs(scores.len()).zip(values) {
            (own[first], own[second]) = (join(own[first], -value), join(own[second], value));
        }
        match self.by_margin {
            true => scores.fill(0.0),
            false => count_votes(values, scores),
        }
        // Squeezed into ±⅓, a sum cannot outweigh a vote.
        scores
            .iter_mut()
            .zip(own)
            .for_each(|(score, own)| *score += own / (3.0 * (own.abs() + 1.0)));
    }
}

/// The sum or the least of the decision values that is squeezed into one of those scores.
pub(crate) fn unsqueezed(score: f64) -> f64 {
    let squeezed = 3.0 * (score - score.round());
    squeezed / (1.0 - squeezed.abs()).max(f64::EPSILON)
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
