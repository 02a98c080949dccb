//! From annotators' votes to a probability for each class of each row.
//!
//! The majority is hard to beat by much, and a model of the annotators that does not fit them loses
//! to it by far. So the model departs from the majority only as far as the votes bear it out.

mod cast;
mod checks;
mod confusion;
mod differences;

pub(super) use cast::Votes;
use confusion::{Confusion, Tally};

use crate::data::softmax;

/// With fewer rows that have several votes, no annotator's accuracy is known well enough to use.
const FEWEST_SHARED_ROWS: usize = 120;
/// A model is borne out if it foretells votes better than the majority, by so many standard errors.
const CLEAR_LEAD: f64 = 3.0;
/// It needs so many if annotators who pick their classes have many of the votes. Those who pick the
/// same rows foretell each other, whether or not they are right.
const SELECTIVE_LEAD: f64 = 6.0;
/// That is more than this share: if annotators differ only in their leanings, and if in agreement.
const MOST_SELECTIVE: [f64; 2] = [0.2, 0.5];
/// To overrule a majority it also needs so many votes for each cell of a confusion matrix,
const VOTES_PER_CELL: usize = 10;
/// and this posterior in that row.
const SURE: f64 = 0.65;
/// A class that may not win has at most this share of the winner's probability.
const RUNNER_UP: f64 = 0.9;
/// What the annotators without a name are called together.
const UNKNOWN: &str = "(unnamed)";

/// What the votes say of one annotator.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Annotator {
    /// The name that came with the votes.
    pub name: String,
    /// Their number.
    pub votes: usize,
    /// The estimated share of them that are right.
    pub accuracy: f64,
}

impl Votes {
    /// The posteriors, row after row, and the annotators. Only rows that `count` inform the matrices.
    pub fn infer(&self, counts: impl Fn(usize) -> bool) -> (Vec<f64>, Vec<Annotator>) {
        let counted = Vec::from_iter((0..self.rows.len()).filter(|&row| counts(row)));
        let (model, may_overrule) =
            self.borne_out(&counted).unwrap_or_else(|| (Confusion::even(self, &counted), false));
        let mut posteriors = vec![0.0; self.rows.len() * self.classes];
        let mut cast = vec![0.0; self.classes];
        for (row, shares) in posteriors.chunks_mut(self.classes).enumerate() {
            model.among_voted(self, row, shares, &mut cast);
            let is_sure = may_overrule && shares.iter().any(|&share| share > SURE);
            let needed = if is_sure { 1.0 } else { cast.iter().copied().fold(0.0, f64::max) };
            model.score(self, row, shares);
            let winners = shares.iter().zip(&cast).filter(|(_, votes)| **votes >= needed);
            let most = winners.map(|(score, _)| *score).fold(f64::MIN, f64::max) + RUNNER_UP.ln();
            let others = shares.iter_mut().zip(&cast).filter(|(_, votes)| **votes < needed);
            others.for_each(|(score, _)| *score = score.min(most));
            softmax(shares);
        }
        let Tally { by_annotator, accuracies, .. } = Tally::new(self, &posteriors, &counted);
        let describe = |(at, name): (usize, &String)| Annotator {
            name: if name.is_empty() { UNKNOWN } else { name }.into(),
            votes: self.line(&by_annotator, at).iter().sum::<f64>().round() as usize,
            accuracy: accuracies[at],
        };
        (
            posteriors,
            self.names.iter().enumerate().map(describe).filter(|each| each.votes > 0).collect(),
        )
    }

    pub fn annotators_differ(&self, rows: &[usize]) -> bool {
        self.agreements_differ(rows) || self.leanings_differ(rows)
    }

    /// A model of annotators who differ, and whether it may overrule a majority or only break ties.
    fn borne_out(&self, rows: &[usize]) -> Option<(Confusion, bool)> {
        let shared = Vec::from_iter(rows.iter().copied().filter(|&row| self.rows[row].len() > 1));
        // Only differences between annotators tell a bias from a common class.
        let agreements_differ = self.agreements_differ(rows);
        if shared.len() < FEWEST_SHARED_ROWS || !(agreements_differ || self.leanings_differ(rows)) {
            return None;
        }
        let model = Confusion::fitted(self, rows, &shared);
        let is_plain = model.selective_share <= MOST_SELECTIVE[usize::from(agreements_differ)];
        let leads = model.lead(self, &shared) > if is_plain { CLEAR_LEAD } else { SELECTIVE_LEAD };
        let votes: usize = shared.iter().map(|&row| self.rows[row].len()).sum();
        let may_overrule = leads && votes >= VOTES_PER_CELL * self.classes.pow(2);
        ((leads || is_plain) && !model.leaves_shared_mistakes(self, &shared))
            .then_some((model, may_overrule))
    }
}
