//! Fits that are stopped say so, and how far they got.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use margrave::{Error, RunOptions, Status};

use crate::support::{Audit, Table, assert_converged, rbf};

#[test]
fn the_step_limit_gives_a_model_with_its_true_violation() {
    let (table, svm) = (Table::blobs(1, 1000, 3, 2, 1.0), rbf(0.5, 10.0));
    for steps in [0, 7, 900] {
        let model = table.fit_with(&svm, &RunOptions::default().max_iter(steps)).unwrap();
        let report = model.report();
        assert_eq!((report.status, report.iterations), (Status::IterationLimit, steps));
        assert!((Audit::new(&table, &svm, &model).violation - report.violation).abs() < 1e-3);
    }
}

#[test]
fn the_time_limit_gives_a_model() {
    let table = Table::blobs(2, 900, 3, 3, 1.0);
    let model =
        table.fit_with(&rbf(0.5, 10.0), &RunOptions::default().time_limit(Duration::ZERO)).unwrap();
    assert_eq!(model.report().status, Status::TimeLimit);
    assert_eq!(model.predict(&table.dense()).unwrap().len(), 900);
}

#[test]
fn cancelling_stops_the_fit_at_once() {
    let (flag, reports) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
    let (setter, counter) = (flag.clone(), reports.clone());
    let options = RunOptions::default().cancel_flag(flag).on_progress(move |_| {
        setter.store(counter.fetch_add(1, Ordering::Relaxed) >= 2, Ordering::Relaxed);
    });
    let error = Table::blobs(3, 20_000, 3, 2, 0.5).fit_with(&rbf(0.5, 1e4), &options).unwrap_err();
    assert_eq!(error, Error::Cancelled);
    assert!(reports.load(Ordering::Relaxed) <= 4);
}

#[test]
fn progress_runs_through_the_pairs_down_to_the_tolerance() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let options =
        RunOptions::default().threads(1).on_progress(move |p| log.lock().unwrap().push(*p));
    Table::blobs(4, 900, 3, 3, 1.0).fit_with(&rbf(0.5, 1.0), &options).unwrap();
    let seen = seen.lock().unwrap();
    let (first, last) = (seen[0], seen[seen.len() - 1]);
    assert_eq!((first.done, first.total, first.iterations, first.violation), (0, 3, 0, 2.0));
    assert!(last.done == 2 && last.violation <= 1e-3 && last.iterations > 0);
}

#[test]
fn a_tiny_cache_still_converges() {
    let (table, svm) = (Table::blobs(5, 500, 3, 2, 1.5), rbf(0.5, 5.0));
    for megabytes in [1e-6, 0.05] {
        let model = table.fit_with(&svm, &RunOptions::default().cache_mb(megabytes)).unwrap();
        assert_converged(&table, &svm, &model, 1e-3);
    }
}

#[test]
fn parameters_out_of_range_are_named() {
    let (table, default) = (Table::line(&[0.0, 1.0], &[0, 1]), RunOptions::default);
    let cases = [
        (rbf(1.0, 0.0), default(), "C is 0"),
        (rbf(1.0, f64::NAN), default(), "C is NaN"),
        (rbf(-1.0, 1.0), default(), "gamma is -1"),
        (rbf(1.0, 1.0), default().tol(0.0), "tol is 0"),
        (rbf(1.0, 1.0), default().threads(0), "threads is 0"),
    ];
    for (svm, options, start) in cases {
        assert!(table.fit_with(&svm, &options).unwrap_err().to_string().starts_with(start));
    }
}
