//! Dawid and Skene's model (1979), fitted by EM.
//!
//! Annotator a votes l on a row of class c with the probability π_a(l | c). Most annotators give few
//! votes, so each matrix is shrunk towards one with the annotator's overall accuracy and the crowd's
//! kinds of mistake, and that accuracy towards the crowd's.
//!
//! A rule that names one class or abstains has the same π for every class: all that it tells is in
//! whether it votes. So such an annotator also has a rate of voting for each class.

use super::cast::{Votes, add};
use crate::data::softmax;

/// The crowd's accuracy counts as this many votes of each annotator.
const CROWD_VOTES: f64 = 5.0;
/// A line of a confusion matrix starts with a vote for each wrong class, up to this many. More
/// would hide an annotator's bias.
const MOST_PRIOR_VOTES: usize = 8;
/// In the logarithm of a class's frequency, for each factor of e in the number of classes.
const DOUBTED_DEPARTURE: f64 = 0.3;
/// A rate of voting starts with this many votes at the annotator's overall rate.
const PRIOR_RATE_VOTES: f64 = 2.0;
/// A crowd is taken to be at least this much better than chance, so that no vote counts against its class.
const LEAST_SKILL: f64 = 0.05;
const MOST_ROUNDS: usize = 100;
/// Free matrices gain nearly all in the first rounds. Later ones split a common class among the rare.
const MOST_FREE_ROUNDS: usize = 10;
/// EM ends when no probability moves by more.
const SETTLED: f64 = 1e-4;

/// What each kind of vote says of a row's class. Each table has an entry for every true class.
pub(super) struct Confusion {
    /// π of each kind of vote.
    pub chances: Vec<f64>,
    /// The log likelihood of each kind of vote, against its annotator's silence.
    pub evidence: Vec<f64>,
    /// That of each annotator's silence.
    pub silence: Vec<f64>,
    /// The log posterior of a row on which all are silent, but for a constant.
    start: Vec<f64>,
    /// The share of the votes that come from annotators who pick their classes.
    pub selective_share: f64,
}

impl Confusion {
    /// Of annotators who all have one accuracy and make each mistake as often, among classes of one
    /// frequency. Its most probable class is the majority's.
    pub fn even(votes: &Votes, rows: &[usize]) -> Self {
        let classes = votes.classes;
        let estimate = |posteriors: &[f64]| {
            let least = 1.0 / classes as f64 + LEAST_SKILL;
            let accuracy = Tally::new(votes, posteriors, rows).crowd.max(least);
            let wrong = (1.0 - accuracy) / (classes - 1) as f64;
            let line = |&(_, vote): &(usize, usize)| {
                (0..classes).map(move |class| if class == vote { accuracy } else { wrong })
            };
            Self::new(votes, votes.kinds.iter().flat_map(line).collect(), vec![0.0; classes])
        };
        settle(votes, rows, false, estimate)
    }

    /// Only the `shared` rows, which have several votes, show anyone's mistakes.
    pub fn fitted(votes: &Votes, rows: &[usize], shared: &[usize]) -> Self {
        let selective = votes.selective(rows);
        settle(votes, rows, true, |posteriors| {
            let all = Tally::new(votes, posteriors, rows);
            let chances = Tally::new(votes, posteriors, shared).chances(votes);
            Self::new(votes, chances, log_priors(&all.by_class)).with_rates(votes, &all, &selective)
        })
    }

    fn new(votes: &Votes, chances: Vec<f64>, start: Vec<f64>) -> Self {
        let evidence = chances.iter().map(|chance| chance.ln()).collect();
        let silence = vec![0.0; votes.names.len() * votes.classes];
        Self { chances, evidence, silence, start, selective_share: 0.0 }
    }

    fn with_rates(mut self, votes: &Votes, tally: &Tally, selective: &[bool]) -> Self {
        let (classes, rows) = (votes.classes, tally.by_class.iter().sum::<f64>());
        let (mut odds, all) =
            (vec![0.0; self.silence.len()], tally.by_annotator.iter().sum::<f64>());
        for annotator in (0..selective.len()).filter(|&annotator| selective[annotator]) {
            let seen = votes.line(&tally.by_annotator, annotator);
            let cast: f64 = seen.iter().sum();
            let overall = (cast + 0.5) / (rows + 1.0);
            for (class, seen) in seen.iter().enumerate() {
                let rate = (seen + PRIOR_RATE_VOTES)
                    / (tally.by_class[class] + PRIOR_RATE_VOTES / overall);
                let at = annotator * classes + class;
                self.silence[at] = ((1.0 - rate) / (1.0 - overall)).ln();
                odds[at] = (rate / overall).ln() - self.silence[at];
                self.start[class] += self.silence[at];
            }
            self.selective_share += cast / all;
        }
        for (&(annotator, _), line) in votes.kinds.iter().zip(self.evidence.chunks_mut(classes)) {
            add(line, votes.line(&odds, annotator));
        }
        self
    }

    /// A row's log posterior, but for a constant.
    pub fn score(&self, votes: &Votes, row: usize, scores: &mut [f64]) {
        scores.copy_from_slice(&self.start);
        votes.on(row).for_each(|(kind, ..)| add(scores, votes.line(&self.evidence, kind)));
    }

    /// A row's posterior among the classes that have a vote on it. `counts` is left with those votes.
    pub fn among_voted(&self, votes: &Votes, row: usize, shares: &mut [f64], counts: &mut [f64]) {
        self.score(votes, row, shares);
        votes.count(row, counts);
        let unvoted = shares.iter_mut().zip(&*counts).filter(|(_, count)| **count == 0.0);
        unvoted.for_each(|(score, _)| *score = f64::MIN);
        softmax(shares);
    }
}

/// EM, from the shares of the votes. Free matrices can explain any votes in many ways, and drift to
/// classes of their own. So, if it `is_anchored`, a row is of a class that somebody named.
fn settle(
    votes: &Votes,
    rows: &[usize],
    is_anchored: bool,
    estimate: impl Fn(&[f64]) -> Confusion,
) -> Confusion {
    let (mut posteriors, classes) = (votes.shares(), votes.classes);
    let (mut shares, mut counts) = (vec![0.0; classes], vec![0.0; classes]);
    for _ in 0..if is_anchored { MOST_FREE_ROUNDS } else { MOST_ROUNDS } {
        let (model, mut moved) = (estimate(&posteriors), 0.0_f64);
        for &row in rows {
            if is_anchored {
                model.among_voted(votes, row, &mut shares, &mut counts);
            } else {
                model.score(votes, row, &mut shares);
                softmax(&mut shares);
            }
            for (old, &new) in posteriors[row * classes..].iter_mut().zip(&shares) {
                (moved, *old) = (moved.max((*old - new).abs()), new);
            }
        }
        if moved < SETTLED {
            break;
        }
    }
    estimate(&posteriors)
}

/// From the expected rows of each class. Among many classes, a confusion that the whole crowd shares
/// looks just like a rarer class, and EM would feed on that. So a small departure from even classes is
/// not believed, and a large one is.
fn log_priors(rows: &[f64]) -> Vec<f64> {
    let classes = rows.len() as f64;
    let (even, doubted) =
        (rows.iter().sum::<f64>() / classes, DOUBTED_DEPARTURE * (classes / 2.0).ln());
    let departures = rows.iter().map(|own| ((own + 1.0) / (even + 1.0)).ln());
    departures
        .map(|log| if log.abs() > doubted { log - doubted * doubted / log } else { 0.0 })
        .collect()
}

/// Expected counts, each with an entry for every true class.
pub(super) struct Tally {
    by_class: Vec<f64>,
    by_kind: Vec<f64>,
    pub by_annotator: Vec<f64>,
    by_vote: Vec<f64>,
    pub accuracies: Vec<f64>,
    /// The accuracy of all votes together.
    crowd: f64,
}

impl Tally {
    pub fn new(votes: &Votes, posteriors: &[f64], rows: &[usize]) -> Self {
        let classes = votes.classes;
        let (mut by_class, mut by_kind) =
            (vec![0.0; classes], vec![0.0; votes.kinds.len() * classes]);
        for &row in rows {
            let own = votes.line(posteriors, row);
            add(&mut by_class, own);
            votes.rows[row]
                .iter()
                .for_each(|&kind| add(&mut by_kind[kind as usize * classes..], own));
        }
        let mut by_annotator = vec![0.0; votes.names.len() * classes];
        let (mut by_vote, mut right) =
            (vec![0.5 / classes as f64; classes * classes], vec![0.0; votes.names.len()]);
        for (&(annotator, vote), counts) in votes.kinds.iter().zip(by_kind.chunks(classes)) {
            add(&mut by_annotator[annotator * classes..], counts);
            add(&mut by_vote[vote * classes..], counts);
            right[annotator] += counts[vote];
        }
        let crowd = (right.iter().sum::<f64>() + 1.0) / (by_annotator.iter().sum::<f64>() + 2.0);
        let accuracy = |(right, all): (&f64, &[f64])| {
            (right + CROWD_VOTES * crowd) / (all.iter().sum::<f64>() + CROWD_VOTES)
        };
        let accuracies = right.iter().zip(by_annotator.chunks(classes)).map(accuracy).collect();
        Self { by_class, by_kind, by_annotator, by_vote, accuracies, crowd }
    }

    /// π of each kind of vote, for each true class.
    fn chances(&self, votes: &Votes) -> Vec<f64> {
        let classes = votes.classes;
        let prior = (classes - 1).clamp(1, MOST_PRIOR_VOTES) as f64;
        let crowd = |vote: usize, class: usize| self.by_vote[vote * classes + class];
        let mistakes = |class: usize| {
            (0..classes).filter(|&vote| vote != class).map(|vote| crowd(vote, class)).sum()
        };
        let mistakes: Vec<f64> = (0..classes).map(mistakes).collect();
        let chance = |(at, count): (usize, &f64)| {
            let ((annotator, vote), class) = (votes.kinds[at / classes], at % classes);
            let accuracy = self.accuracies[annotator];
            let expected = if vote == class {
                accuracy
            } else {
                (1.0 - accuracy) * crowd(vote, class) / mistakes[class]
            };
            (count + prior * expected) / (self.by_annotator[annotator * classes + class] + prior)
        };
        self.by_kind.iter().enumerate().map(chance).collect()
    }
}
