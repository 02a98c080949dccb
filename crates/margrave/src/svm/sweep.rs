//! Many settings on many splits, with the work that they have in common done once.
//!
//! Settings that differ only in C, ν, ε, class weights or quality form a family. On each split a family
//! shares its scaling, its converted rows and its stored kernel values, each fit starts from the
//! last, and one pass over the held-out rows evaluates all of them. Fits see only a copy of the
//! training rows, so nothing of the held-out ones can reach them.

use std::mem::discriminant;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::decision::{evaluate, expand};
use super::family::{Family, Fitted, Members};
use super::fit::fit_work;
use super::probability::{Calibration, calibrate};
use super::training::{check_features, peak_bytes};
use super::{Readout, Sigmoid, Svm, SvmModel};
use crate::data::{Dataset, Label, Matrix, Scaler};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Need};
use crate::run::{Progress, RunOptions};
use crate::solver::Status;
use crate::threads;

/// One setting on one split.
pub struct SweepFit {
    /// The classes that it was trained on.
    pub classes: Vec<Label>,
    /// The decision values of the held-out rows, as [`SvmModel::decision_values`] gives them.
    pub values: Vec<f64>,
    /// Its sigmoids, if it gives probabilities.
    pub sigmoids: Vec<Sigmoid>,
    /// How the fit ended.
    pub status: Status,
    /// The time that the fit took.
    pub seconds: f64,
    /// The model, if it was asked for.
    pub model: Option<SvmModel>,
}

impl SweepFit {
    /// The class of each held-out row, as a position among its classes.
    pub fn winners(&self) -> Vec<usize> {
        self.readout().to_winners()
    }

    pub(crate) fn readout(&self) -> Readout<'_> {
        Readout { classes: self.classes.len(), sigmoids: &self.sigmoids, values: &self.values }
    }
}

/// For each candidate and each (training rows, held-out rows), what `keep` makes of that fit. The
/// limits on time and steps apply to each fit, and progress counts fits.
pub fn sweep<T: Send + Sync>(
    candidates: &[Svm],
    data: &Dataset,
    splits: &[(&[usize], &[usize])],
    (options, wants_models): (&RunOptions, bool),
    keep: &(dyn Fn(SweepFit) -> Result<T> + Sync),
) -> Result<Vec<Vec<Result<T>>>> {
    let run = options.start()?;
    let families = families(candidates);
    for family in &families {
        check_features(data, &candidates[family[0]].kernel)?;
    }
    let (total, done) = (candidates.len() * splits.len(), AtomicUsize::new(0));
    let count_fit = || {
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        run.report(Progress { done, total, iterations: 0, violation: 0.0 });
    };
    let quiet = RunOptions { progress: None, ..options.clone() };
    let at_once = run.cache_bytes() / peak_bytes(data, run.cache_bytes());
    let jobs = threads::install(options.threads, fit_work(data).saturating_mul(total), || {
        threads::map(families.len() * splits.len(), at_once, |job| {
            let (family, (train, test)) =
                (&families[job / splits.len()], splits[job % splits.len()]);
            let settings: Vec<&Svm> = family.iter().map(|&index| &candidates[index]).collect();
            let job =
                Job { settings: &settings, options: &quiet, wants_models, count_fit: &count_fit };
            let fits = job
                .run(data, train, test)
                .unwrap_or_else(|error| family.iter().map(|_| Err(error.clone())).collect());
            let finish =
                |fit: Result<SweepFit>| fit.map_err(|error| error.renumbered(train)).and_then(keep);
            fits.into_iter().map(finish).collect::<Vec<_>>()
        })
    });
    run.check_cancelled()?;
    let mut results: Vec<Vec<Result<T>>> = candidates.iter().map(|_| Vec::new()).collect();
    for (job, fits) in jobs.into_iter().enumerate() {
        families[job / splits.len()]
            .iter()
            .zip(fits)
            .for_each(|(&index, fit)| results[index].push(fit));
    }
    Ok(results)
}

/// The candidates of each family, in the order in which to fit them.
fn families(candidates: &[Svm]) -> Vec<Vec<usize>> {
    let mut families: Vec<Vec<usize>> = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let is_kin = |other: &Svm| {
            (&other.kernel, other.scaling, other.seed, other.probability)
                == (&candidate.kernel, candidate.scaling, candidate.seed, candidate.probability)
                && discriminant(&other.formulation) == discriminant(&candidate.formulation)
        };
        match families.iter_mut().find(|family| is_kin(&candidates[family[0]])) {
            Some(family) => family.push(index),
            None => families.push(vec![index]),
        }
    }
    for family in &mut families {
        // A rising C with all else equal is the best warm start.
        let but_for_c = |index: usize| candidates[index].clone().c(1.0);
        let mut runs: Vec<Svm> = Vec::new();
        let mut keyed = Vec::new();
        for &index in &*family {
            let rest = but_for_c(index);
            let run = runs.iter().position(|other| *other == rest).unwrap_or(runs.len());
            runs.extend((run == runs.len()).then_some(rest));
            keyed.push((run, candidates[index].c, index));
        }
        keyed.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        *family = keyed.into_iter().map(|(.., index)| index).collect();
    }
    // The largest gamma is usually the slowest, and comes last in a grid.
    families.reverse();
    families
}

/// One family on one split.
struct Job<'a> {
    settings: &'a [&'a Svm],
    options: &'a RunOptions,
    wants_models: bool,
    count_fit: &'a (dyn Fn() + Sync),
}

impl Job<'_> {
    fn run(
        &self,
        data: &Dataset,
        train: &[usize],
        test: &[usize],
    ) -> Result<Vec<Result<SweepFit>>> {
        let (first, run) = (self.settings[0], self.options.start()?);
        run.check_cancelled()?;
        first.check_kernel()?;
        let (mut data, mut held_out) = (data.select(train), data.features().select(test));
        if first.kernel == Kernel::Precomputed {
            held_out = select_columns(&held_out, train)?;
            data = data.with_features(select_columns(data.features(), train)?);
        }
        let members = Members::new(&data, first.formulation)?;
        let calibrations: Vec<Result<Calibration>> = if first.probability {
            calibrate(self.settings, &data, self.options)?
        } else {
            Vec::new()
        };
        let scaler = Scaler::learn(first.scaling, &data, &members.weights)?;
        let features = scaler.apply(data.features())?;
        let mut family = Family::new(first, &data, &members, &features, &run)?;
        let mut fits: Vec<Result<(Fitted, f64)>> = Vec::new();
        for (index, settings) in self.settings.iter().enumerate() {
            let (started, has_successor) =
                (std::time::Instant::now(), index + 1 < self.settings.len());
            let fit = settings
                .check()
                .and_then(|()| family.fit(settings, has_successor, &self.options.start()?));
            fits.push(fit.map(|fitted| (fitted, started.elapsed().as_secs_f64())));
            run.check_cancelled()?;
            (self.count_fit)();
        }

        let pairs: Vec<_> = fits.iter().flatten().flat_map(|(fitted, _)| &fitted.pairs).collect();
        let outputs = pairs.len();
        let support = family.support(&pairs)?;
        let kernel = family.training.gram.kernel();
        let expansion = expand(
            kernel,
            &support.vectors,
            &support.rows,
            &support.machines,
            first.output_tolerance(self.options.tol, &support.machines),
        );
        let copy = |values: &[f64], out: &mut [f64]| out.copy_from_slice(values);
        let values = match outputs {
            0 => Vec::new(),
            _ => {
                evaluate(&expansion, &scaler.apply(&held_out)?, &run, (Need::Values, outputs), copy)
                    .map_err(|error| {
                        Error::Data(format!(
                            "a held-out row cannot be scored: {}",
                            error.renumbered(test)
                        ))
                    })?
            }
        };
        let (mut calibrations, mut offset) = (calibrations.into_iter(), 0);
        let finish = |(settings, fit): (&&Svm, Result<(Fitted, f64)>)| {
            let calibration = calibrations.next().transpose();
            let (fitted, seconds) = fit?;
            let own = offset..offset + fitted.pairs.len();
            offset = own.end;
            let calibration = calibration?;
            let model = self.wants_models.then(|| {
                family.model(settings, (&fitted, calibration.as_ref()), &scaler, self.options.tol)
            });
            let statuses = fitted.pairs.iter().map(|pair| pair.solution.report.status);
            let (sigmoids, status) = calibration.unwrap_or((Vec::new(), Status::Converged));
            Ok(SweepFit {
                sigmoids,
                classes: family.classes(settings, &fitted)?,
                values: values.chunks(outputs).flat_map(|row| &row[own.clone()]).copied().collect(),
                status: statuses.fold(status, Status::max),
                seconds,
                model: model.transpose()?,
            })
        };
        Ok(self.settings.iter().zip(fits).map(finish).collect())
    }
}

fn select_columns(kernel: &Matrix, columns: &[usize]) -> Result<Matrix<'static>> {
    let cells = (0..kernel.rows())
        .flat_map(|row| columns.iter().map(move |&column| kernel.get(row, column)));
    Matrix::dense(cells.collect::<Vec<f64>>(), kernel.rows(), columns.len())
}
