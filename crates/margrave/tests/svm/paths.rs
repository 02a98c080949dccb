//! Each way through the solver: that a problem takes it, that the fit keeps every promise, and that
//! neither the threads nor the instruction set matter.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, Mutex};

use margrave::internal::{Path, Wanted, instruction_set, instruction_sets, sweep};
use margrave::{Dataset, Formulation, Kernel, RunOptions, Status, Svm, SvmModel, Targets};

use crate::support::{Table, assert_close, assert_converged, decision_values, linear, rbf};

/// The result of some work, and the paths that it took.
fn traced<R>(options: RunOptions, work: impl FnOnce(&RunOptions) -> R) -> (R, BTreeSet<Path>) {
    let paths = Arc::new(Mutex::new(BTreeSet::new()));
    let record = paths.clone();
    let result = work(&options.on_path(move |path| _ = record.lock().unwrap().insert(path)));
    (result, paths.lock().unwrap().clone())
}

#[track_caller]
fn fit(
    data: &Dataset,
    svm: &Svm,
    options: RunOptions,
    taken: &[Path],
    avoided: &[Path],
) -> SvmModel {
    let on = |threads| {
        traced(options.clone().threads(threads), |options| svm.fit(data, options).unwrap())
    };
    let (model, paths) = on(1);
    assert_eq!(model.report().status, Status::Converged);
    assert!(taken.iter().all(|path| paths.contains(path)), "{paths:?}");
    assert!(!avoided.iter().any(|path| paths.contains(path)), "{paths:?}");
    for (other, other_paths) in [2, 7].map(on) {
        assert_eq!((&other.parts().machines, &other_paths), (&model.parts().machines, &paths));
    }
    model
}

#[track_caller]
fn check(table: &Table, svm: &Svm, options: RunOptions, taken: &[Path], avoided: &[Path]) {
    let model = fit(&table.dataset_of(table.dense()).unwrap(), svm, options, taken, avoided);
    assert_converged(table, svm, &model, 1e-3);
}

fn middling(rows: usize, classes: usize) -> Table {
    Table::blobs(1, rows, 48, classes, 2.0)
}

/// Each feature three times, at the same Euclidean distances.
fn wide(rows: usize, classes: usize) -> Table {
    let mut table = middling(rows, classes).map(|value| value / 3f64.sqrt());
    table.rows.iter_mut().for_each(|row| *row = row.repeat(3));
    table
}

fn kernels() -> [Kernel; 5] {
    [
        Kernel::rbf(0.02),
        Kernel::poly(3, 0.01, 1.0),
        Kernel::sigmoid(0.005, -0.2),
        Kernel::laplacian(0.02),
        Kernel::Tanimoto,
    ]
}

#[test]
fn narrow_rows_take_plain_tiles_in_f32_under_every_kernel() {
    for kernel in kernels() {
        let (table, svm) = (Table::blobs(1, 600, 6, 2, 2.0), Svm::default().kernel(kernel));
        check(
            &table,
            &svm,
            RunOptions::default(),
            &[Path::PlainTiles],
            &[Path::Cache, Path::Double],
        );
    }
}

#[test]
fn middling_rows_are_cached_only_if_their_values_are_needed_often() {
    let (options, cached) = (RunOptions::default, [Path::FixedPointTiles, Path::Cache]);
    for kernel in kernels() {
        let svm = Svm::default().kernel(kernel);
        check(&middling(700, 2), &svm, options(), &[Path::PlainTiles], &cached);
    }
    let (two, four) = (middling(700, 2), middling(1000, 4));
    let squared = rbf(0.02, 1.0).squared_loss(true);
    fit(&two.dataset_of(two.dense()).unwrap(), &squared, options(), &cached, &[]);
    fit(&four.dataset_of(four.dense()).unwrap(), &rbf(0.02, 1.0), options(), &cached, &[]);
}

#[test]
fn wide_rows_step_on_the_cache_under_every_kernel() {
    for kernel in kernels() {
        let (svm, taken) =
            (Svm::default().kernel(kernel), [Path::FixedPointTiles, Path::CachedSteps]);
        check(&wide(700, 2), &svm, RunOptions::default(), &taken, &[Path::Double]);
    }
}

#[test]
fn summing_from_the_cache_spares_f64_unless_the_multipliers_are_large() {
    // Enough held rows for two threads to share each step.
    let table = wide(2800, 2);
    check(&table, &rbf(0.05, 10.0), RunOptions::default(), &[Path::Resum], &[Path::Reconstruct]);
    check(&wide(700, 2), &rbf(0.001, 1e3), RunOptions::default(), &[Path::Reconstruct], &[]);
}

#[test]
fn a_full_cache_narrows_to_the_active_set_or_computes_what_it_lacks() {
    let small = RunOptions::default().cache_mb(2.0);
    check(&wide(2000, 2), &rbf(0.005, 0.3), small.clone(), &[Path::Refocus], &[]);
    check(&wide(900, 2), &rbf(0.05, 10.0), small, &[Path::Cache, Path::BesideCache], &[]);
}

#[test]
fn a_tight_tolerance_keeps_its_values_in_f64() {
    let (table, svm) = (wide(600, 2), rbf(0.02, 1.0));
    let (data, options) =
        (table.dataset_of(table.dense()).unwrap(), RunOptions::default().tol(1e-8));
    let model = fit(&data, &svm, options, &[Path::Cache, Path::Double], &[]);
    assert_converged(&table, &svm, &model, 1e-8);
}

#[test]
fn a_large_linear_problem_starts_through_w() {
    let (table, taken) = (Table::blobs(1, 1600, 6, 2, 2.0), [Path::ThroughW]);
    check(&table, &linear(1.0), RunOptions::default(), &taken, &[Path::Cache]);
}

/// Against the same fit in f64, without a cache.
fn assert_like_a_plain_fit(data: &Dataset, svm: &Svm, model: &SvmModel) {
    let plain = svm.fit(data, &RunOptions::default().cache_mb(1.0).tol(1e-6)).unwrap();
    assert_close(
        &decision_values(model, data.features()),
        &decision_values(&plain, data.features()),
        5e-3,
    );
}

#[test]
fn pairs_share_the_squares_of_their_classes() {
    for table in [wide(1000, 4), wide(300, 6)] {
        let (data, svm) = (table.dataset_of(table.dense()).unwrap(), rbf(0.02, 3.0));
        let model = fit(&data, &svm, RunOptions::default(), &[Path::ClassSquares], &[]);
        assert_like_a_plain_fit(&data, &svm, &model);
    }
}

#[test]
fn every_formulation_steps_on_the_cache() {
    use Formulation::{NuSvc, NuSvr, OneClass, Svr};
    let mut table = wide(500, 2);
    table.rows[1] = table.rows[0].clone();
    let targets: Vec<f64> =
        table.rows.iter().zip(&table.labels).map(|(row, &y)| row[1] + f64::from(y)).collect();
    let classes = table.dataset_of(table.dense()).unwrap();
    let numbers = Dataset::new(table.dense(), Targets::values(targets, 1).unwrap()).unwrap();
    for (data, form) in [
        (&classes, NuSvc(0.5)),
        (&classes, OneClass(0.3)),
        (&numbers, Svr(0.1)),
        (&numbers, NuSvr(0.5)),
    ] {
        let svm = rbf(0.02, 1.0).formulation(form);
        assert_like_a_plain_fit(
            data,
            &svm,
            &fit(data, &svm, RunOptions::default(), &[Path::CachedSteps], &[]),
        );
    }
}

#[test]
fn a_search_on_wide_rows_shares_a_table_of_products() {
    let table = Table::blobs(1, 600, 100, 2, 2.0);
    let data = table.dataset_of(table.dense()).unwrap();
    let folds = Vec::from_iter(
        (0..5).map(|fold| (0..600).partition::<Vec<usize>, _>(|row| row % 5 != fold)),
    );
    let splits: Vec<(&[usize], &[usize])> =
        folds.iter().map(|fold| (&fold.0[..], &fold.1[..])).collect();
    let poly = |gamma: f64| Svm::default().kernel(Kernel::poly(2, gamma, 1.0));
    let laplacian = |gamma: f64| Svm::default().kernel(Kernel::laplacian(gamma));
    for candidates in [
        vec![rbf(0.01, 1.0), rbf(0.01, 8.0), rbf(0.002, 30.0)],
        vec![poly(0.01), poly(0.02)],
        vec![laplacian(0.01), laplacian(0.002)],
    ] {
        let search = |options: &RunOptions| {
            sweep(&candidates, &data, &splits, (options, Wanted::Predictions), &|fit| {
                Ok(Vec::from_iter(fit.summaries.chunks(2).map(|row| row[1])))
            })
        };
        let [(values, paths), others @ ..] =
            [1, 2, 7].map(|threads| traced(RunOptions::default().threads(threads), search));
        assert!(
            paths.contains(&Path::Table) && !paths.contains(&Path::FixedPointTiles),
            "{paths:?}"
        );
        assert!(others.iter().all(|other| other.0 == values));
        for (svm, values) in candidates.iter().zip(values.unwrap()) {
            let (train, test) = splits[2];
            let alone = svm.fit(&data.select(train), &RunOptions::default()).unwrap();
            assert_close(
                values[2].as_ref().unwrap(),
                &decision_values(&alone, &data.features().select(test)),
                5e-3,
            );
        }
    }
}

#[test]
fn a_singular_problem_takes_newton_steps() {
    let table =
        Table::blobs(4, 300, 5, 1, 0.0).map(|value| if value.abs() > 1.28 { value } else { 0.0 });
    let noise = Table::blobs(5, 300, 1, 1, 0.0).rows;
    let targets =
        table.rows.iter().zip(noise).map(|(row, noise)| row.iter().sum::<f64>() + noise[0]);
    let data =
        Dataset::new(table.dense(), Targets::values(targets.collect::<Vec<_>>(), 1).unwrap())
            .unwrap();
    let steps = |c: f64, paths: &[Path]| {
        let svm = linear(c).formulation(Formulation::NuSvr(0.1));
        fit(&data, &svm, RunOptions::default(), paths, &[]).report().iterations
    };
    assert!(steps(1e3, &[Path::Newton]) < 50_000);
    assert!(steps(1e5, &[Path::Newton, Path::Continuation]) < 50_000);
}

#[test]
fn very_many_linear_machines_decide_as_each_pair_does_alone() {
    let table = Table::blobs(6, 120, 4, 30, 1.5).map(|value| value + 1e4);
    let values = table.values(&table.fit(&linear(1.0)).unwrap());
    let data = table.dataset_of(table.dense()).unwrap();
    let pair = data.select(&Vec::from_iter((0..120).filter(|row| row % 30 < 2)));
    let alone =
        decision_values(&linear(1.0).fit(&pair, &RunOptions::default()).unwrap(), data.features());
    assert_close(&Vec::from_iter(values.into_iter().step_by(30 * 29 / 2)), &alone, 1e-5);
}

/// The instruction set is chosen once for a process, so this one starts the others again.
#[test]
fn all_of_these_hold_under_each_narrower_instruction_set() {
    if let Ok(wanted) = std::env::var("MARGRAVE_SIMD") {
        return assert_eq!(instruction_set(), wanted);
    }
    for name in &instruction_sets()[1..] {
        let mut tests = Command::new(std::env::current_exe().unwrap());
        let output = tests.arg("paths::").env("MARGRAVE_SIMD", name).output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stdout));
    }
}
