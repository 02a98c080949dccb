//! Many settings on many splits, with the work that they have in common done once.
//!
//! Settings that differ only in C, ν, ε, class weights or quality form a family. On each split a family
//! shares its scaling, its converted rows and its stored kernel values, each fit starts from the
//! last, and one pass over the held-out rows evaluates all of them. Fits see only a copy of the
//! training rows, so nothing of the held-out ones can reach them.

use std::mem::discriminant;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::Svm;
use super::basis::basis_bytes;
use super::calibration::Folds;
use super::job::{Job, SweepFit, Wanted};
use super::probability::Calibration;
use super::tables::{Tables, is_unscaled};
use super::training::{check_features, fit_work, share_of_budget};
use crate::backend::Table;
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::has_room;
use crate::run::{Progress, Run, RunOptions};
use crate::threads;

/// For each candidate and each (training rows, held-out rows), what `keep` makes of that fit. The
/// limits on time and steps apply to each fit, and progress counts fits.
pub fn sweep<T: Send + Sync>(
    candidates: &[Svm],
    data: &Dataset,
    splits: &[(&[usize], &[usize])],
    (options, wanted): (&RunOptions, Wanted),
    keep: &(dyn Fn(SweepFit) -> Result<T> + Sync),
) -> Result<Vec<Vec<Result<T>>>> {
    sweep_sharing(candidates, data, splits, (options, wanted, None), keep)
}

/// The same, with any `tables` that other sweeps share.
pub(crate) fn sweep_sharing<T: Send + Sync>(
    candidates: &[Svm],
    data: &Dataset,
    splits: &[(&[usize], &[usize])],
    (options, wanted, tables): (&RunOptions, Wanted, Option<&Tables>),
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
        if kernels.contains(&&Kernel::Precomputed) {
            data.check_finite()?;
        }
        let count = families.len() * splits.len();
        let firsts: Vec<&Svm> = families.iter().map(|family| &candidates[family[0]]).collect();
        if let Some((all, split)) = tables.zip(splits.first()) {
            all.prepare(&firsts, (data, split.0), &run);
        }
        let (table, taken) = match tables {
            Some(_) => (None, Tables::budget(&run)),
            None => (shared_table(&firsts, splits.len(), data, &run)?, Table::bytes(data.rows())),
        };
        let budget =
            run.cache_bytes() - if tables.is_some() || table.is_some() { taken } else { 0 };
        let rows = splits.iter().map(|split| split.0.len()).max().unwrap_or_default();
        let shares = firsts.iter().map(|&own| share_of_budget((own, data), rows, count, budget));
        let share = shares.fold(1, usize::max);
        let cache_mb = Some(share as f64 / f64::from(1 << 20));
        let quiet = RunOptions { progress: None, cache_mb, ..options.clone() };
        let basis = firsts.iter().filter_map(|svm| svm.basis).max();
        let each = basis.map_or(0, |size| basis_bytes(size.min(rows), data.class_sizes().len()));
        let fits = |&at_once: &usize| has_room(each.saturating_mul(at_once));
        let crowded = (2..=threads::available()).find(|at_once| !fits(at_once));
        let affordable = (budget + run.spare_bytes()) / share;
        let at_once = crowded.map_or(usize::MAX, |count| count - 1).min(affordable);
        Ok::<_, Error>(threads::map(count, at_once, |job| {
            let (family, (train, test)) =
                (&families[job / splits.len()], splits[job % splits.len()]);
            let settings: Vec<&Svm> = family.iter().map(|&index| &candidates[index]).collect();
            let kept = tables.and_then(|all| all.of(settings[0], (data, train), &run));
            let table =
                table.as_ref().filter(|_| is_unscaled(settings[0], data)).or(kept.as_deref());
            let job = Job {
                settings: &settings,
                table,
                options: &quiet,
                wanted,
                calibrate,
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

/// One result for each of the settings, which share their folds and their work. The folds of each
/// share `time`.
pub(super) fn calibrate(
    settings: &[&Svm],
    data: &Dataset,
    options: &RunOptions,
    time: Option<Duration>,
) -> Result<Vec<Result<Calibration>>> {
    let folds = Folds::new(data, settings[0].seed)?;
    let plain: Vec<Svm> = settings.iter().map(|&svm| svm.clone().probability(false)).collect();
    let splits =
        Vec::from_iter(folds.splits.iter().map(|split| (&split.train[..], &split.test[..])));
    let time_limit = time.map(|time| folds.time_for_each(time));
    let quiet = RunOptions { progress: None, time_limit, ..options.clone() };
    let fits = sweep(&plain, data, &splits, (&quiet, Wanted::OwnPairs), &Ok)?;
    Ok(fits.into_iter().map(|fits| folds.calibration(fits)).collect())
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
        let is_same_family = |other: &Svm| {
            (&other.kernel, other.preparation(), other.seed, other.basis, other.probability)
                == (
                    &candidate.kernel,
                    candidate.preparation(),
                    candidate.seed,
                    candidate.basis,
                    candidate.probability,
                )
                && (other.squared_loss, other.feature_weights)
                    == (candidate.squared_loss, candidate.feature_weights)
                && discriminant(&other.formulation) == discriminant(&candidate.formulation)
        };
        match families.iter_mut().find(|family| is_same_family(&candidates[family[0]])) {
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
