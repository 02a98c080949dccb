//! Finds features that give the label away.
//!
//! A column's sorted values are cut into runs, each of which predicts one class. The column is
//! suspect if that rule is nearly always right, and too simple to fit so well by luck.

use margrave::Dataset;

use crate::error::{abridged, quoted};

/// A suspect makes at most this share of the errors of guessing, both classes counting alike.
const ERROR_RATIO: f64 = 0.1;
/// The accepted chance of a warning when no column has anything to do with the label.
const FALSE_ALARM: f64 = 1e-3;
/// A new run must put more than this many rows right.
const RUN_PRICE: i64 = 2;
/// Smaller classes are too rare to judge a rule by.
const SMALLEST_CLASS: usize = 5;
/// Among several classes, one with this share of the rows is also tried against all the others.
const MAIN_CLASS_SHARE: f64 = 0.4;
/// Big tables are sampled down to about this many cells, within a range of rows.
const SAMPLED_CELLS: usize = 1 << 20;
const SAMPLED_ROWS: (usize, usize) = (500, 5000);
/// A rare class keeps this many rows in the sample.
const SAMPLED_PER_CLASS: usize = 50;

/// A warning that names the suspect features, if there are any.
pub fn warning(data: &Dataset, name: impl Fn(usize) -> String) -> Option<String> {
    let (labels, features) = (data.targets().labels().ok()?, data.features());
    let mut members = vec![Vec::new(); labels.classes().len()];
    for row in (0..data.rows()).filter(|&row| data.weights().is_none_or(|w| w[row] > 0.0)) {
        members[labels.indices()[row]].push(row);
    }
    let columns = features.columns();
    // A lone feature is meant to predict the label.
    if columns < 2 {
        return None;
    }
    let total: usize = members.iter().map(Vec::len).sum();
    let main = (0..members.len()).max_by_key(|&class| members[class].len()).filter(|&c| {
        members.len() > 2 && members[c].len() as f64 >= MAIN_CLASS_SHARE * total as f64
    });
    let sample = sample(&members, total, columns);

    let (mut whole, mut partial) = (Vec::new(), Vec::new());
    for column in 0..columns {
        // The gaps are one value. As NaN each would differ from the rest, and get a run of its own.
        let value = |row: usize| features.get(row, column).min(f64::INFINITY);
        let mut cells: Vec<(f64, usize)> =
            sample.iter().map(|&(row, class)| (value(row), class)).collect();
        cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let describe = |recall: f64| format!("{} ({:.1}%)", name(column), 100.0 * recall);
        if let Some(recall) = telling_recall(&cells, members.len(), columns) {
            whole.push(describe(recall));
        } else if let Some(main) = main {
            cells.iter_mut().for_each(|cell| cell.1 = usize::from(cell.1 == main));
            partial.extend(telling_recall(&cells, 2, columns).map(describe));
        }
    }
    let (suspects, what) = match main {
        Some(main) if whole.is_empty() => {
            let class = quoted(&labels.classes()[main].to_string());
            (partial, format!("whether the label is {class}"))
        }
        _ => (whole, "the label".into()),
    };
    // If most features do it, the classes are far apart or the rows are repeated.
    let ordinary = suspects.len() > 2.max(columns / 2);
    (!suspects.is_empty() && !ordinary).then(|| {
        format!(
            "one feature alone nearly predicts {what}, which is usually a leak: {}; if it is \
             derived from the label, or will be unknown for new rows, leave it out",
            abridged(suspects, 8)
        )
    })
}

/// (row, class), evenly spaced within each class.
fn sample(members: &[Vec<usize>], total: usize, columns: usize) -> Vec<(usize, usize)> {
    let wanted = (SAMPLED_CELLS / columns).clamp(SAMPLED_ROWS.0, SAMPLED_ROWS.1);
    let least = SAMPLED_PER_CLASS.min(SAMPLED_ROWS.1 / members.len().max(1));
    let mut sample = Vec::new();
    for (class, rows) in members.iter().enumerate() {
        let count = (rows.len() * wanted / total.max(1)).max(least).min(rows.len());
        sample.extend((0..count).map(|place| (rows[place * rows.len() / count], class)));
    }
    sample
}

/// The mean recall of the best rule on sorted (value, class) cells, if it is suspiciously good.
fn telling_recall(cells: &[(f64, usize)], classes: usize, columns: usize) -> Option<f64> {
    let ties: Vec<&[(f64, usize)]> = cells.chunk_by(|a, b| a.0 == b.0).collect();
    let runs = best_runs(&ties, classes);
    let (mut sizes, mut right) = (vec![0; classes], vec![0; classes]);
    for (span, predicted) in &runs {
        for &(_, class) in ties[span.clone()].iter().copied().flatten() {
            sizes[class] += 1;
            right[class] += usize::from(class == *predicted);
        }
    }
    let recalls: Vec<f64> = (sizes.iter().zip(&right))
        .filter(|(size, _)| **size >= SMALLEST_CLASS)
        .map(|(&size, &right)| right as f64 / size as f64)
        .collect();
    let recall = recalls.iter().sum::<f64>() / recalls.len() as f64;
    let errors = cells.len() - right.iter().sum::<usize>();
    let allowed = ERROR_RATIO * (1.0 - 1.0 / recalls.len() as f64);
    if recalls.len() < 2 || (1.0 - recall).max(errors as f64 / cells.len() as f64) > allowed {
        return None;
    }
    // The orders of the labels that such a rule fits this well, against all their orders.
    let others = ((classes - 1) as f64).ln();
    let fitting = ln_choose(ties.len() - 1, runs.len() - 1)
        + ln_choose(cells.len(), errors)
        + (classes as f64).ln()
        + (runs.len() - 1 + errors) as f64 * others;
    let orders = ln_factorial(cells.len()) - sizes.into_iter().map(ln_factorial).sum::<f64>();
    (fitting - orders < (FALSE_ALARM / columns as f64).ln()).then_some(recall)
}

/// The runs of ties, each with its class, that put most rows right after paying for each run.
fn best_runs(ties: &[&[(f64, usize)]], classes: usize) -> Vec<(std::ops::Range<usize>, usize)> {
    /// The best rule so far whose last run has this class.
    #[derive(Clone, Copy, Default)]
    struct Rule {
        gain: i64,
        last_start: usize,
        class: usize,
    }
    let mut rules: Vec<Rule> =
        (0..classes).map(|class| Rule { class, ..Rule::default() }).collect();
    let mut best_before = vec![Rule::default()];
    for (place, tie) in ties.iter().enumerate() {
        let mut best = best_before[place];
        let switched = best.gain - RUN_PRICE;
        for &(_, class) in *tie {
            let rule = &mut rules[class];
            if rule.gain < switched {
                *rule = Rule { gain: switched, last_start: place, class };
            }
            rule.gain += 1;
            if rule.gain > best.gain {
                best = *rule;
            }
        }
        best_before.push(best);
    }
    let (mut runs, mut end) = (Vec::new(), ties.len());
    while end > 0 {
        let Rule { last_start, class, .. } = best_before[end];
        runs.push((last_start..end, class));
        end = last_start;
    }
    runs
}

fn ln_factorial(n: usize) -> f64 {
    (2..=n).map(|factor| (factor as f64).ln()).sum()
}

fn ln_choose(n: usize, k: usize) -> f64 {
    ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k)
}
