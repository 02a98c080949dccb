//! Machines that share their rows, scaling and kernel, fitted one after another. Each starts
//! from the solution of the one before. A single fit is a family of one.
//!
//! A classifier is one-vs-one, so each fit solves one dual problem for each pair of classes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::dual::{Solved, State, Task};
use super::members::{Members, check_classes};
use super::pairs::class_pairs;
use super::row_terms::RowTerms;
use super::training::Training;
use super::{Formulation, Svm};
use crate::backend::TableRows;
use crate::data::{Dataset, Matrix};
use crate::error::{Error, Result, require};
use crate::run::{Progress, Run};
use crate::solver::{Objective, Status};
use crate::threads;

/// Beyond this many classes, the state of all pairs is too large to keep for a warm start.
const MOST_WARM_CLASSES: usize = 32;

pub(super) struct Family<'a> {
    pub data: &'a Dataset<'a>,
    pub members: &'a Members,
    pub training: Training<'a>,
    /// The classes of the last fit, and where each of its pairs ended.
    previous: (Vec<usize>, Vec<Mutex<Option<State>>>),
}

/// The solutions of one setting.
pub(super) struct Fitted {
    /// The classes of the data that took part.
    pub classes: Vec<usize>,
    pub class_weights: Vec<f64>,
    pub pairs: Vec<Solved>,
}

/// The problems of one setting.
#[derive(Clone, Copy)]
struct Pairs<'a> {
    settings: &'a Svm,
    terms: &'a RowTerms,
    members: &'a [[&'a [usize]; 2]],
    /// Whether another fit will start from their solutions.
    keeps_state: bool,
}

impl<'a> Family<'a> {
    /// `features` are the data's, scaled, and perhaps a table of their products.
    pub fn new(
        settings: &Svm,
        data: &'a Dataset<'a>,
        members: &'a Members,
        features: (&'a Matrix<'a>, Option<TableRows<'a>>),
        run: &Run,
    ) -> Result<Self> {
        let training = Training::new(features, settings, members, run)?;
        Ok(Self { data, members, training, previous: Default::default() })
    }

    /// `has_successor` says whether to keep the state for another fit.
    pub fn fit(&mut self, settings: &Svm, has_successor: bool, run: &Run) -> Result<Fitted> {
        let Members { weights, rows } = self.members;
        let terms = RowTerms::new(settings, self.data, weights, rows)?;
        let takes_part =
            |&class: &usize| rows[class].iter().any(|&row| terms.rows[row].bound > 0.0);
        let mut classes = vec![0, 1];
        if settings.formulation.is_classifier() {
            classes = (0..rows.len()).filter(takes_part).collect();
            check_classes(self.data, &classes)?;
        }
        if let Formulation::NuSvc(nu) = settings.formulation {
            let total = |&class: &usize| rows[class].iter().map(|&row| terms.rows[row].bound).sum();
            check_feasible(nu, &classes.iter().map(total).collect::<Vec<f64>>())?;
        }
        let members: Vec<[&[usize]; 2]> = class_pairs(classes.len())
            .map(|(a, b)| [&rows[classes[a]][..], &rows[classes[b]][..]])
            .collect();
        if self.previous.0 != classes {
            self.previous = (classes.clone(), members.iter().map(|_| Mutex::default()).collect());
        }
        let keeps_state = has_successor && classes.len() <= MOST_WARM_CLASSES;
        let pairs = self
            .solve_pairs(Pairs { settings, terms: &terms, members: &members, keeps_state }, run)?;
        let class_weights = classes.iter().map(|&class| terms.class_weights[class]).collect();
        Ok(Fitted { classes, class_weights, pairs })
    }

    /// Under a time limit, the pairs that ran out of their share go on with what the others left.
    fn solve_pairs(&self, pairs: Pairs, run: &Run) -> Result<Vec<Solved>> {
        let mut solved = self.solve_some(pairs, &Vec::from_iter(0..pairs.members.len()), run)?;
        // The other objectives would start again from nothing.
        while pairs.terms.objective == Objective::Standard && !run.out_of_time() {
            let is_late =
                |&index: &usize| solved[index].solution.report.status == Status::TimeLimit;
            let late: Vec<usize> = (0..solved.len()).filter(is_late).collect();
            if late.is_empty() {
                break;
            }
            for (&index, mut next) in late.iter().zip(self.solve_some(pairs, &late, run)?) {
                next.solution.report.iterations += solved[index].solution.report.iterations;
                solved[index] = next;
            }
        }
        Ok(solved)
    }

    /// `wanted` is ascending.
    fn solve_some(&self, pairs: Pairs, wanted: &[usize], run: &Run) -> Result<Vec<Solved>> {
        let Pairs { settings, terms, members, keeps_state } = pairs;
        let formulation = settings.formulation;
        let is_regression = formulation.is_regression();
        let values = if is_regression { self.data.targets().numbers()? } else { &[] };
        let size = |index: usize| members[index][0].len() + members[index][1].len();
        // Largest first, so that the threads finish together.
        let mut order = wanted.to_vec();
        order.sort_by_key(|&index| std::cmp::Reverse(size(index)));
        let gram = &self.training.gram;
        let total = run.cache_bytes() - gram.shared_bytes();
        let budget = |index: usize| {
            settings.budget((total, members.len()), size(index), gram.cache_bytes(size(index)))
        };
        let at_once = (total + run.spare_bytes()) / budget(order[0]).bytes();
        // Caches outlive their fit only if all pairs could run at once.
        let keeps_values = members.len() == 1
            || order.iter().map(|&index| budget(index).bytes()).sum::<usize>() <= total;
        let shares = shares_of_time(order.iter().map(|&index| size(index)), at_once);
        let done = AtomicUsize::new(members.len() - order.len());
        let first_failure = AtomicUsize::new(usize::MAX);
        let results = threads::map(order.len(), at_once, |place| {
            if place > first_failure.load(Ordering::Relaxed) {
                return Err(Error::Cancelled);
            }
            let report = |iterations, violation| {
                let done = done.load(Ordering::Relaxed);
                run.report(Progress { done, total: members.len(), iterations, violation });
            };
            let (state, rows) = (&self.previous.1[order[place]], members[order[place]]);
            let start = state.lock().ok().and_then(|mut state| state.take());
            let task = Task {
                training: &self.training,
                terms,
                is_squared: settings.squared_loss,
                rows,
                values,
                start,
                budget: budget(order[place]),
                run: &run.with_share_of_time(shares[place]),
                progress: &report,
            };
            let (solved, mut end) = (task.solve(formulation))
                .inspect_err(|_| _ = first_failure.fetch_min(place, Ordering::Relaxed))?;
            if let Some(spent) = end.memory.take_if(|_| !(keeps_state && keeps_values)) {
                gram.recycle(spent);
            }
            if let Ok(mut state) = state.lock() {
                let is_late = solved.solution.report.status == Status::TimeLimit;
                *state = (keeps_state || is_late).then_some(end);
            }
            done.fetch_add(1, Ordering::Relaxed);
            Ok(solved)
        });
        if results.iter().any(Result::is_err) {
            // Which other pairs had finished is a matter of timing, and must not reach the next fit.
            self.previous
                .1
                .iter()
                .filter_map(|state| state.lock().ok())
                .for_each(|mut state| *state = None);
        }
        let numbered = order.into_iter().zip(results).map(|(index, result)| Ok((index, result?)));
        let mut solved: Vec<(usize, Solved)> = numbered.collect::<Result<_>>()?;
        solved.sort_by_key(|(index, _)| *index);
        Ok(solved.into_iter().map(|(_, solved)| solved).collect())
    }
}

/// For problems of these sizes that start in this order, the share that each gets of the time that
/// is then left. Their work grows about as the square of their size.
fn shares_of_time(sizes: impl DoubleEndedIterator<Item = usize>, at_once: usize) -> Vec<f64> {
    let (runners, mut later) = (at_once.clamp(1, threads::available()) as f64, 0.0);
    let share = |size: usize| {
        let work = (size as f64).powi(2);
        later += work;
        runners * work / later
    };
    let mut shares: Vec<f64> = sizes.rev().map(share).collect();
    shares.reverse();
    shares
}

/// Each class of a pair must supply half of the pair's Σα.
fn check_feasible(nu: f64, totals: &[f64]) -> Result<()> {
    let (least, most) =
        totals.iter().fold((f64::INFINITY, 0.0), |(a, b), &total| (total.min(a), total.max(b)));
    let largest = 2.0 * least / (least + most);
    let shown = format!("{:.5e}", largest * (1.0 - 5e-6)).parse().unwrap_or(largest);
    let shown = if largest * 1e5 == (largest * 1e5).round() { largest } else { shown };
    let range = format!(
        "above 0 and at most {shown}: a larger one is infeasible with classes of these sizes"
    );
    require(nu <= largest * (1.0 + 1e-12), "nu", nu, &range)
}
