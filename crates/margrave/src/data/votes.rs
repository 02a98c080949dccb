//! From annotators' votes to a probability for each class of each row (Dawid and Skene, 1979).
//!
//! Annotator a votes l on a row of class c with the probability π_a(l | c). EM alternates between the
//! rows' posteriors and those confusion matrices. Most annotators give few votes, so each matrix is
//! shrunk towards one with the annotator's overall accuracy and the crowd's kinds of mistake, and
//! that accuracy towards the crowd's.
//!
//! Only differences between annotators tell a bias from a common class. Where the votes show none, EM
//! would guess, so all annotators get one accuracy and all classes one frequency.

use std::collections::BTreeMap;

use super::softmax;

/// The crowd's accuracy counts as this many votes of each annotator.
const CROWD_VOTES: f64 = 5.0;
/// A line of a confusion matrix starts with a vote for each wrong class, up to this many. More
/// would hide an annotator's bias.
const MOST_PRIOR_VOTES: usize = 8;
/// In the logarithm of a class's frequency, for each factor of e in the number of classes.
const DOUBTED_DEPARTURE: f64 = 0.3;
/// Annotators differ if a χ² exceeds its mean by so many standard deviations.
const CLEAR: f64 = 4.0;
const MOST_ROUNDS: usize = 100;
/// EM ends when no probability moves by more.
const SETTLED: f64 = 1e-4;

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

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Votes {
    names: Vec<String>,
    /// Each (annotator, class) that occurs.
    kinds: Vec<(usize, usize)>,
    /// Each row's votes, as positions among those.
    rows: Vec<Vec<u32>>,
    classes: usize,
}

impl Votes {
    /// From each vote's row, annotator and class.
    pub fn new(rows: usize, classes: usize, cast: Vec<(usize, String, usize)>) -> Self {
        let cast = one_each(cast);
        let mut places: BTreeMap<(&str, usize), u32> =
            cast.iter().map(|(_, name, class)| ((name.as_str(), *class), 0)).collect();
        let (mut names, mut kinds) = (Vec::<String>::new(), Vec::new());
        for (&(name, class), place) in &mut places {
            names.extend(names.last().is_none_or(|last| last != name).then(|| name.into()));
            *place = kinds.len() as u32;
            kinds.push((names.len() - 1, class));
        }
        let mut rows = vec![Vec::new(); rows];
        cast.iter()
            .for_each(|(row, name, class)| rows[*row].push(places[&(name.as_str(), *class)]));
        // So that no sum depends on the order in which the votes came.
        rows.iter_mut().for_each(|votes| votes.sort_unstable());
        Self { names, kinds, rows, classes }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let rows = rows.iter().map(|&row| self.rows[row].clone()).collect();
        Self { names: self.names.clone(), kinds: self.kinds.clone(), rows, classes: self.classes }
    }

    /// Each class's share of each row's votes.
    pub fn shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.rows.len() * self.classes];
        for (votes, shares) in self.rows.iter().zip(shares.chunks_mut(self.classes)) {
            votes
                .iter()
                .for_each(|&kind| shares[self.kinds[kind as usize].1] += 1.0 / votes.len() as f64);
        }
        shares
    }

    /// The posteriors, row after row, and the annotators. Only rows that `count` inform the matrices.
    pub fn infer(&self, counts: impl Fn(usize) -> bool) -> (Vec<f64>, Vec<Annotator>) {
        let counted = Vec::from_iter((0..self.rows.len()).filter(|&row| counts(row)));
        let differ = self.agreements_differ(&counted) || self.leanings_differ(&counted);
        let mut posteriors = self.shares();
        for _ in 0..MOST_ROUNDS {
            let tally = self.tally(&posteriors, &counted);
            let mut scores = vec![0.0; self.classes];
            let (logs, priors) = if differ {
                (self.log_likelihoods(&tally), log_priors(&tally.by_class))
            } else {
                (self.even_log_likelihoods(tally.crowd), scores.clone())
            };
            let mut moved: f64 = 0.0;
            for (row, own) in posteriors.chunks_mut(self.classes).enumerate() {
                scores.copy_from_slice(&priors);
                self.rows[row]
                    .iter()
                    .for_each(|&kind| add(&mut scores, self.line(&logs, kind as usize)));
                softmax(&mut scores);
                if counts(row) {
                    moved = own
                        .iter()
                        .zip(&scores)
                        .fold(moved, |most, (old, new)| most.max((old - new).abs()));
                }
                own.copy_from_slice(&scores);
            }
            if moved < SETTLED {
                break;
            }
        }
        let Tally { by_annotator, accuracies, .. } = self.tally(&posteriors, &counted);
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

    /// An analysis of variance, of each vote's share of the others in its row that agree with it.
    fn agreements_differ(&self, rows: &[usize]) -> bool {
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
    fn leanings_differ(&self, rows: &[usize]) -> bool {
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

    fn line<'t>(&self, table: &'t [f64], at: usize) -> &'t [f64] {
        &table[at * self.classes..][..self.classes]
    }

    fn tally(&self, posteriors: &[f64], rows: &[usize]) -> Tally {
        let classes = self.classes;
        let (mut by_class, mut by_kind) =
            (vec![0.0; classes], vec![0.0; self.kinds.len() * classes]);
        for &row in rows {
            let own = self.line(posteriors, row);
            add(&mut by_class, own);
            self.rows[row]
                .iter()
                .for_each(|&kind| add(&mut by_kind[kind as usize * classes..], own));
        }
        let mut by_annotator = vec![0.0; self.names.len() * classes];
        let (mut by_vote, mut right) =
            (vec![0.5 / classes as f64; classes * classes], vec![0.0; self.names.len()]);
        for (&(annotator, vote), counts) in self.kinds.iter().zip(by_kind.chunks(classes)) {
            add(&mut by_annotator[annotator * classes..], counts);
            add(&mut by_vote[vote * classes..], counts);
            right[annotator] += counts[vote];
        }
        let crowd = (right.iter().sum::<f64>() + 1.0) / (by_annotator.iter().sum::<f64>() + 2.0);
        let accuracy = |(right, all): (&f64, &[f64])| {
            (right + CROWD_VOTES * crowd) / (all.iter().sum::<f64>() + CROWD_VOTES)
        };
        let accuracies = right.iter().zip(by_annotator.chunks(classes)).map(accuracy).collect();
        Tally { by_class, by_kind, by_annotator, by_vote, accuracies, crowd }
    }

    /// log π, if all have this accuracy and make each mistake as often.
    fn even_log_likelihoods(&self, accuracy: f64) -> Vec<f64> {
        let wrong = (1.0 - accuracy) / (self.classes - 1).max(1) as f64;
        let line = |&(_, vote): &(usize, usize)| {
            (0..self.classes).map(move |class| if class == vote { accuracy } else { wrong }.ln())
        };
        self.kinds.iter().flat_map(line).collect()
    }

    /// log π of each kind of vote, for each true class.
    fn log_likelihoods(&self, tally: &Tally) -> Vec<f64> {
        let classes = self.classes;
        let prior = (classes - 1).clamp(1, MOST_PRIOR_VOTES) as f64;
        let crowd = |vote: usize, class: usize| tally.by_vote[vote * classes + class];
        let mistakes = |class: usize| {
            (0..classes).filter(|&vote| vote != class).map(|vote| crowd(vote, class)).sum()
        };
        let mistakes: Vec<f64> = (0..classes).map(mistakes).collect();
        let log = |(at, count): (usize, &f64)| {
            let ((annotator, vote), class) = (self.kinds[at / classes], at % classes);
            let accuracy = tally.accuracies[annotator];
            let expected = if vote == class {
                accuracy
            } else {
                (1.0 - accuracy) * crowd(vote, class) / mistakes[class]
            };
            ((count + prior * expected) / (tally.by_annotator[annotator * classes + class] + prior))
                .ln()
        };
        tally.by_kind.iter().enumerate().map(log).collect()
    }
}

/// Leaves each known annotator one vote on a row. One name on all votes tells nobody apart.
fn one_each(cast: Vec<(usize, String, usize)>) -> Vec<(usize, String, usize)> {
    if cast.iter().all(|vote| vote.1 == cast[0].1) {
        return cast;
    }
    let (unknown, known): (Vec<_>, Vec<_>) = cast.into_iter().partition(|vote| vote.1.is_empty());
    let mut given = BTreeMap::<_, Vec<usize>>::new();
    known
        .into_iter()
        .for_each(|(row, name, class)| given.entry((row, name)).or_default().push(class));
    let choice = |((row, name), classes): ((usize, String), Vec<usize>)| {
        let mut counts = BTreeMap::new();
        classes.iter().for_each(|class| *counts.entry(class).or_insert(0) += 1);
        Some((row, name, *classes.iter().max_by_key(|class| counts[class])?))
    };
    given.into_iter().filter_map(choice).chain(unknown).collect()
}

fn is_clear(chi_square: f64, freedom: usize) -> bool {
    freedom > 0 && chi_square > freedom as f64 + CLEAR * (2.0 * freedom as f64).sqrt()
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
struct Tally {
    by_class: Vec<f64>,
    by_kind: Vec<f64>,
    by_annotator: Vec<f64>,
    by_vote: Vec<f64>,
    accuracies: Vec<f64>,
    /// The accuracy of all votes together.
    crowd: f64,
}

fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
