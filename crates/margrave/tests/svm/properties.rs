//! Seeded random problems against an independent solver and the optimality conditions.

use margrave::{Error, Kernel, NoSolution, QualityMode, RunOptions, Status, Svm};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::oracle::{self, Optimum};
use crate::support::{Audit, HARD, Table, assert_converged, rbf, rng};

const MODES: [QualityMode; 3] = [QualityMode::None, QualityMode::Vq, QualityMode::VqQuadratic];

fn random_problem(seed: u64, rows: std::ops::Range<usize>, costs: &[f64]) -> (Table, Svm) {
    let mut rng = rng(seed);
    let (rows, columns) = (rng.random_range(rows), rng.random_range(1..6));
    let mut table =
        Table::blobs(seed, rows, columns, 2, *[0.5, 2.0, 7.0].choose(&mut rng).unwrap());
    if rng.random_bool(0.3) {
        for _ in 0..rows / 4 {
            let (copy, original) = (rng.random_range(2..rows), rng.random_range(0..rows));
            table.rows[copy] = table.rows[original].clone();
            if rng.random_bool(0.9) {
                table.labels[copy] = table.labels[original];
            }
        }
    }
    if rng.random_bool(0.4) {
        let mut weights: Vec<f64> =
            (0..rows).map(|_| *[0.0, 0.3, 1.0, 4.0].choose(&mut rng).unwrap()).collect();
        weights[..2].fill(1.0);
        table.weights = Some(weights);
    }
    let size = *[1e-3, 1e-2, 0.1, 1.0].choose(&mut rng).unwrap();
    let lowest = *[0.0, 0.0, -0.3, -1.0].choose(&mut rng).unwrap();
    let highest = if lowest == -1.0 && rng.random() { 0.0 } else { 1.0 };
    table.quality = Some((0..rows).map(|_| size * rng.random_range(lowest..highest)).collect());
    let kernels = [
        Kernel::Linear,
        Kernel::poly(3, 0.2, 1.0),
        Kernel::rbf(0.3),
        Kernel::rbf(3.0),
        Kernel::laplacian(0.3),
        Kernel::Tanimoto,
    ];
    let svm = Svm::default().kernel(kernels.choose(&mut rng).unwrap().clone());
    (table, svm.c(*costs.choose(&mut rng).unwrap()).quality_mode(MODES[seed as usize % 3]))
}

/// Returns whether the oracle gave a verdict.
fn agrees_with_the_oracle(seed: u64, table: &Table, svm: &Svm) -> bool {
    let tol = 1e-6;
    let fit = table.fit_with(svm, &RunOptions::default().tol(tol));
    let context = format!("seed {seed}: {:?}", fit.as_ref().map(|model| model.report()));
    match (fit, oracle::solve(table, svm)) {
        (Ok(model), optimum) => {
            let report = model.report();
            // Only the thinnest hard margins lie beyond this tolerance, and beyond the oracle.
            if report.status == Status::PrecisionLimit && svm.c == HARD && report.objective > 1e6 {
                assert!(
                    Audit::new(table, svm, &model).violation <= 2.0 * report.violation,
                    "{context}"
                );
                return false;
            }
            assert_eq!(report.status, Status::Converged, "{context}");
            let audit = assert_converged(table, svm, &model, tol);
            let allowed = 1e-5 * audit.objective.abs() + 1e-7;
            assert!((report.objective - audit.objective).abs() <= allowed, "{context}");
            let has_primal = svm.quality_mode != QualityMode::VqQuadratic;
            // One row that is within the tolerance of its margin adds that much times its C.
            let widest = allowed.max(if svm.c == HARD { 0.0 } else { tol * svm.c });
            assert!(report.duality_gap.is_none_or(|gap| has_primal && gap <= widest), "{context}");
            assert!(report.duality_gap.is_some() || !has_primal || svm.c == HARD, "{context}");
            match optimum {
                _ if audit.objective > 1e5 => return false,
                Optimum::Found { objective, .. } => {
                    assert!(
                        (audit.objective - objective).abs() <= 10.0 * allowed,
                        "{context}: not {objective}"
                    );
                }
                Optimum::Unbounded => panic!("{context}: the oracle finds it unbounded"),
                Optimum::Unsure => return false,
            }
        }
        (Err(Error::NoSolution(_)), Optimum::Unsure) => return false,
        (
            Err(Error::NoSolution(NoSolution::Collapse)),
            Optimum::Found { normaliser, half_norm, .. },
        ) => {
            assert!(
                normaliser < 1e-4 || half_norm < 1e-4,
                "{context}: D {normaliser}, {half_norm}"
            );
        }
        (Err(Error::NoSolution(_)), Optimum::Unbounded) => assert_eq!(svm.c, HARD, "{context}"),
        (Err(Error::NoSolution(_)), Optimum::Found { objective, .. }) if objective > 1e5 => {
            return false;
        }
        (Err(_), optimum) => panic!("{context}: the oracle finds {optimum:?}"),
    }
    true
}

#[test]
fn all_three_problems_agree_with_clarabel() {
    let costs = [1e-3, 0.1, 1.0, 10.0, 1e3, HARD];
    let seeds = 0..std::env::var("MARGRAVE_TEST_SEEDS").map_or(600, |count| count.parse().unwrap());
    let decided = seeds.clone().filter(|&seed| {
        let (table, svm) = random_problem(seed, 4..40, &costs);
        agrees_with_the_oracle(seed, &table, &svm)
    });
    assert!(decided.count() * 10 >= seeds.count() * 9, "the oracle was unsure too often");
}

#[test]
fn problems_larger_than_one_working_set_agree_with_clarabel() {
    let decided = (1000..1018).filter(|&seed| {
        let (table, svm) = random_problem(seed, 300..340, &[1e-3, 1.0, 100.0]);
        agrees_with_the_oracle(seed, &table, &svm)
    });
    assert!(decided.count() >= 15, "the oracle was unsure too often");
}

#[test]
fn the_default_path_meets_the_optimality_conditions() {
    let mut solved = 0;
    for seed in 2000..2045 {
        let (table, svm) = random_problem(seed, 600..1400, &[1e-3, 1.0, 30.0, 1e3]);
        match table.fit(&svm) {
            Ok(model) => {
                assert_converged(&table, &svm, &model, 1e-3);
                solved += 1;
            }
            Err(error) => {
                assert_eq!(error, NoSolution::Collapse.into(), "seed {seed}");
                assert!((0..table.rows.len()).any(|row| table.r(&svm, row) < 0.0));
            }
        }
    }
    assert!(solved >= 30);
}

#[test]
fn single_precision_tiles_never_show_in_the_result() {
    let table = Table::blobs(1, 2500, 3, 2, 1.0);
    for (c, tol) in [(1.0, 1e-3), (3000.0, 1e-3), (10.0, 1e-7)] {
        let svm = rbf(0.5, c);
        assert_converged(
            &table,
            &svm,
            &table.fit_with(&svm, &RunOptions::default().tol(tol)).unwrap(),
            tol,
        );
    }
}

#[test]
fn an_indefinite_kernel_ends_at_a_stationary_point_or_in_an_error() {
    for seed in 3000..3090 {
        let (table, svm) = random_problem(seed, 4..300, &[0.1, 10.0, 1e3, HARD]);
        let svm = svm.kernel(Kernel::sigmoid(0.7, -0.5));
        match table.fit(&svm) {
            Ok(model) => {
                assert_converged(&table, &svm, &model, 1e-3);
                assert_eq!(model.report().duality_gap, None);
            }
            Err(error) => {
                assert!(matches!(error, Error::NoSolution(_)), "seed {seed}: {error}");
                assert!(svm.c == HARD || svm.quality_mode != QualityMode::None);
            }
        }
    }
}

#[test]
fn the_duality_gap_bounds_the_distance_to_the_optimum() {
    for mode in [QualityMode::None, QualityMode::Vq] {
        for (c, gap) in [(5.0, 1.0), (HARD, 8.0)] {
            let table = Table::blobs(2, 400, 4, 2, gap).with_quality(&[0.004; 400]);
            let svm = rbf(0.2, c).quality_mode(mode);
            let [rough, fine] = [0.1, 1e-9]
                .map(|tol| table.fit_with(&svm, &RunOptions::default().tol(tol)).unwrap().report());
            let shortfall = fine.objective - rough.objective;
            assert!(shortfall > 1e-6 && shortfall <= rough.duality_gap.unwrap(), "{rough:?}");
            assert!(fine.duality_gap.unwrap() < 1e-5);
        }
    }
}
