//! Many settings on many splits, with the work that they have in common done once.
//!
//! Settings that differ only in C, ν, ε, class weights or quality form a family. On each split a family
//! shares its scaling, its converted rows and its stored kernel values, each fit starts from the
//! last, and one pass over the held-out rows evaluates all of them. Fits see only a copy of the
//! training rows, so nothing of the held-out ones can reach them.

use std::mem::discriminant;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::decision::{Decider, outputs};
use super::family::{Family, Fitted, Members};
use super::fit::fit_work;
use super::probability::{Calibration, calibrate};
use super::training::{check_features, share_of_budget};
use super::{Readout, Sigmoid, Svm, SvmModel};
use crate::data::{Dataset, Encoding, Label, Matrix, Scaler, Scaling};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Need, Table, TableRows};
use crate::run::{Progress, Run, RunOptions};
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
    let mut kernels: Vec<&Kernel> = families.iter().map(|own| &candidates[own[0]].kernel).collect();
    kernels.dedup_by_key(|kernel| **kernel == Kernel::Precomputed);
    let (total, done) = (candidates.len() * splits.len(), AtomicUsize::new(0));
    let count_fit = || {
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        run.report(Progress { done, total, iterations: 0, violation: 0.0 });
    };
    let jobs = threads::install(options.threads, fit_work(data).saturating_mul(total), || {
        kernels.iter().try_for_each(|kernel| check_features(data, kernel))?;
        let count = families.len() * splits.len();
        let firsts: Vec<&Svm> = families.iter().map(|family| &candidates[family[0]]).collect();
        let table = shared_table(&firsts, splits.len(), data, &run)?;
        let budget = run.cache_bytes() - table.as_ref().map_or(0, |_| Table::bytes(data.rows()));
        let rows = splits.iter().map(|split| split.0.len()).max().unwrap_or_default();
        let share = share_of_budget(data, rows, count, budget).max(1);
        let cache_mb = share as f64 / f64::from(1 << 20);
        let quiet = RunOptions { progress: None, cache_mb, ..options.clone() };
        Ok::<_, Error>(threads::map(count, budget / share, |job| {
            let (family, (train, test)) =
                (&families[job / splits.len()], splits[job % splits.len()]);
            let settings: Vec<&Svm> = family.iter().map(|&index| &candidates[index]).collect();
            let table = table.as_ref().filter(|_| is_unscaled(settings[0], data));
            let job = Job {
                settings: &settings,
                table,
                options: &quiet,
                wants_models,
                count_fit: &count_fit,
            };
            let fits = job
                .run(data, train, test)
                .unwrap_or_else(|error| family.iter().map(|_| Err(error.clone())).collect());
            let finish =
                |fit: Result<SweepFit>| fit.map_err(|error| error.renumbered(train)).and_then(keep);
            fits.into_iter().map(finish).collect::<Vec<_>>()
        }))
    })?;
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

/// Whether every split sees the features as they are.
fn is_unscaled(settings: &Svm, data: &Dataset) -> bool {
    settings.scaling == Scaling::None && data.encoding == Encoding::default()
}

/// The products among all rows, if enough trainings can share them. `firsts` has a setting from
/// each family.
fn shared_table(
    firsts: &[&Svm],
    splits: usize,
    data: &Dataset,
    run: &Run,
) -> Result<Option<Table>> {
    /// The table is in f64 and whole, where a training needs only some values, in f32.
    const FEWEST_SHARING: usize = 10;
    let unscaled = firsts.iter().filter(|settings| is_unscaled(settings, data));
    let kernels: Vec<&Kernel> = unscaled.map(|settings| &settings.kernel).collect();
    let uses = |kernel: &Kernel| {
        splits
            * kernels.iter().filter(|other| discriminant(**other) == discriminant(kernel)).count()
    };
    let fits = Table::bytes(data.rows()) <= run.cache_bytes() / 2;
    match kernels
        .iter()
        .find(|kernel| kernel.gamma_setting().is_some() && uses(kernel) >= FEWEST_SHARING)
    {
        Some(kernel) if fits => Table::new(data.features(), kernel, run),
        _ => Ok(None),
    }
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
    table: Option<&'a Table>,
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
        let table = self.table.map(|table| TableRows { table, rows: train });
        let mut family = Family::new(first, &data, &members, (&features, table), &run)?;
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
        let width = pairs.len();
        let support = family.support(&pairs)?;
        let (gram, tol) =
            (&family.training.gram, first.output_tolerance(self.options.tol, &support.machines));
        let evaluate = || {
            let decider = Decider::new(
                gram.kernel(),
                &support.vectors,
                &support.rows,
                &support.machines,
                tol,
            );
            let copy = |values: &[f64], out: &mut [f64]| out.copy_from_slice(values);
            let values = decider.evaluate(
                &support.vectors,
                &scaler.apply(&held_out)?,
                &run,
                (Need::Values, width),
                copy,
            );
            values.map_err(|error| {
                Error::Data(format!("a held-out row cannot be scored: {}", error.renumbered(test)))
            })
        };
        let values = match width {
            0 => Vec::new(),
            _ => (gram.tabled_outputs((&support.rows, &outputs(&support.machines)), test, tol))
                .map_or_else(evaluate, Ok)?,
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
                values: values.chunks(width).flat_map(|row| &row[own.clone()]).copied().collect(),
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
