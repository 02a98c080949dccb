//! C-support vector classification, one machine for each pair of classes.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::decision::linear_weights;
use super::pair::Pair;
use super::parts::class_pairs;
use super::row_terms::RowTerms;
use super::training::{Training, check_features};
use super::{Machine, QualityMode, Svm, SvmModel, SvmParts};
use crate::data::{Dataset, Labels, Matrix, Scaler};
use crate::error::{Error, Result};
use crate::kernel::{Gram, Kernel};
use crate::run::{Progress, Run, RunOptions};
use crate::solver::{self, Solution};
use crate::threads;

/// Machines grow with the square of the classes; this many make two million.
const MOST_CLASSES: usize = 2000;

type Solved = (Solution, Vec<(usize, f64)>);

impl Svm {
    /// Trains on the data. A fit that a limit stops still gives a model, whose
    /// [`report`](SvmModel::report) says so.
    pub fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<SvmModel> {
        self.check()?;
        let run = options.start()?;
        let work = data.rows().saturating_mul(data.features().stored() + 16 * data.rows());
        threads::install(options.threads, work, || self.fit_checked(data, &run))
    }

    fn fit_checked(&self, data: &Dataset, run: &Run) -> Result<SvmModel> {
        check_features(data.features(), &self.kernel)?;
        let (labels, weights) = (data.targets().labels()?, data.row_weights());
        let mut members = vec![Vec::new(); labels.classes().len()];
        for (row, &class) in labels.indices().iter().enumerate() {
            if weights[row] > 0.0 {
                members[class].push(row);
            }
        }
        let terms = RowTerms::new(self, data, &weights, &members)?;
        let takes_part =
            |&class: &usize| members[class].iter().any(|&row| terms.rows[row].bound > 0.0);
        let classes: Vec<usize> = (0..members.len()).filter(takes_part).collect();
        check_classes(labels, &classes)?;

        let scaler = Scaler::learn(self.scaling, data.features(), &weights)?;
        let features = scaler.apply(data.features())?;
        let training = Training::new(&features, &self.kernel, &weights)?;
        let members: Vec<&[usize]> = classes.iter().map(|&class| &members[class][..]).collect();
        let solved = solve_pairs(&training, &terms, &members, run)?;

        let (support_rows, support_counts) = support_by_class(&solved, &members, data.rows());
        let support_vectors = match self.kernel {
            Kernel::Precomputed => Matrix::dense(Vec::<f64>::new(), support_rows.len(), 0)?,
            _ => features.select(&support_rows),
        };
        let machines = machines(solved, &support_rows, &support_vectors, &training.gram);
        let has_quality = data.quality().is_some();
        let mut settings = self.clone().kernel(training.gram.kernel().clone());
        settings.quality_mode = if has_quality { self.quality_mode } else { QualityMode::None };
        settings.quality_strength = Some(if has_quality { self.strength() } else { 0.0 });
        SvmModel::from_parts(SvmParts {
            settings,
            tol: run.options.tol,
            scaler: scaler.clone(),
            training_rows: data.rows(),
            features: data.features().columns(),
            classes: classes.iter().map(|&class| labels.classes()[class].clone()).collect(),
            class_weights: classes.iter().map(|&class| terms.class_weights[class]).collect(),
            support_counts,
            support_rows,
            support_vectors,
            machines,
        })
    }
}

fn check_classes(labels: &Labels, classes: &[usize]) -> Result<()> {
    let fault = match classes {
        [] => "every weight is zero; give some rows a positive weight".into(),
        [only] => format!(
            "there is only one class, {}, among the rows of positive weight; a classifier needs two",
            labels.classes()[*only]
        ),
        _ if classes.len() > MOST_CLASSES => format!(
            "the labels have {} different values, and the limit is {MOST_CLASSES} classes; check \
             that the label column holds classes, not measurements or identifiers",
            classes.len()
        ),
        _ => return Ok(()),
    };
    Err(Error::Data(fault))
}

fn solve_pairs(
    training: &Training,
    terms: &RowTerms,
    members: &[&[usize]],
    run: &Run,
) -> Result<Vec<Solved>> {
    let pairs: Vec<(usize, usize)> = class_pairs(members.len()).collect();
    let size = |index: usize| members[pairs[index].0].len() + members[pairs[index].1].len();
    // Largest first, so that the threads finish together.
    let mut order: Vec<usize> = (0..pairs.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(size(index)));
    let at_once = run.cache_bytes() / solver::peak_bytes(size(order[0]), run.cache_bytes());
    let (done, first_failure) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    let results = threads::map(pairs.len(), at_once, |place| {
        if place > first_failure.load(Ordering::Relaxed) {
            return Err(Error::Cancelled);
        }
        let (negative, positive) = pairs[order[place]];
        let report = |iterations, violation| {
            let done = done.load(Ordering::Relaxed);
            run.report(Progress { done, total: pairs.len(), iterations, violation });
        };
        let pair = Pair::new(training, terms, members[negative], members[positive]);
        let result = pair.solve(training, terms, run, &report);
        done.fetch_add(1, Ordering::Relaxed);
        result.inspect_err(|_| _ = first_failure.fetch_min(place, Ordering::Relaxed))
    });
    let mut solved: Vec<(usize, Solved)> = order
        .into_iter()
        .zip(results)
        .map(|(index, result)| Ok((index, result?)))
        .collect::<Result<_>>()?;
    solved.sort_by_key(|(index, _)| *index);
    Ok(solved.into_iter().map(|(_, solved)| solved).collect())
}

/// The rows that support any machine, class after class, and their number in each class.
fn support_by_class(
    solved: &[Solved],
    members: &[&[usize]],
    rows: usize,
) -> (Vec<usize>, Vec<usize>) {
    let mut supports = vec![false; rows];
    solved.iter().flat_map(|(_, support)| support).for_each(|&(row, _)| supports[row] = true);
    let of_class = |rows: &&[usize]| rows.iter().copied().filter(|&row| supports[row]).collect();
    let by_class: Vec<Vec<usize>> = members.iter().map(of_class).collect();
    (by_class.concat(), by_class.iter().map(Vec::len).collect())
}

fn machines(
    solved: Vec<Solved>,
    support_rows: &[usize],
    vectors: &Matrix,
    gram: &Gram,
) -> Vec<Machine> {
    let mut position = vec![0; support_rows.iter().max().map_or(0, |last| last + 1)];
    support_rows.iter().enumerate().for_each(|(at, &row)| position[row] = at as u32);
    let machine = |(solution, support): Solved| {
        let mut terms: Vec<(u32, f64)> =
            support.iter().map(|&(row, beta)| (position[row], beta)).collect();
        terms.sort_unstable_by_key(|term| term.0);
        let (support, multipliers) = terms.into_iter().unzip();
        let Solution { biases: [bias, _], normaliser, report } = solution;
        Machine { support, multipliers, bias, normaliser, report }
    };
    let mut machines: Vec<Machine> = solved.into_iter().map(machine).collect();
    if *gram.kernel() == Kernel::Linear {
        // The solver measured rows from a centre; the model measures them from the origin.
        let weights = linear_weights(vectors, &machines);
        for (index, machine) in machines.iter_mut().enumerate() {
            let at_centre =
                |(column, centre): (u32, f64)| centre * weights.get(index, column as usize);
            machine.bias -=
                gram.centre().filter(|(_, centre)| *centre != 0.0).map(at_centre).sum::<f64>();
        }
    }
    machines
}
