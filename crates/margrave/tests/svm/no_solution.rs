//! Problems without a solution end in the error that says why.

use margrave::QualityMode::{Vq, VqQuadratic};
use margrave::{Error, Kernel, NoSolution, QualityMode, Svm};

use crate::support::{HARD, Table, linear, rbf};

#[track_caller]
fn reason(table: &Table, svm: &Svm) -> NoSolution {
    match table.fit(svm) {
        Err(Error::NoSolution(reason)) => reason,
        other => panic!("{svm:?} gave {:?}", other.map(|model| model.report())),
    }
}

#[test]
fn a_row_between_two_of_the_other_class_is_not_separable() {
    let error = Table::line(&[0.0, 1.0, 2.0], &[0, 1, 0]).fit(&linear(HARD)).unwrap_err();
    assert!(matches!(error, Error::NoSolution(NoSolution::Overlap { .. })), "{error}");
    assert_eq!(error.rows(), [0, 1, 2]);
    assert!(error.to_string().contains("not separable") && error.to_string().contains("finite C"));
}

#[test]
fn one_point_in_both_classes_is_named_under_any_kernel() {
    let table = Table::line(&[0.0, 0.0, 1.0], &[0, 1, 1]);
    let own = Kernel::custom(|u: &[f64], v: &[f64]| (-(u[0] - v[0]).abs()).exp());
    let kernels = [
        Kernel::Linear,
        Kernel::rbf(1.0),
        Kernel::poly(3, 1.0, 1.0),
        Kernel::sigmoid(1.0, 0.0),
        own,
    ];
    let precomputed = Table { rows: table.gram(&Kernel::rbf(1.0)), ..table.clone() };
    let cases = kernels
        .map(|kernel| (&table, kernel))
        .into_iter()
        .chain([(&precomputed, Kernel::Precomputed)]);
    for (table, kernel) in cases {
        let error = table.fit(&linear(HARD).kernel(kernel)).unwrap_err();
        assert!(matches!(error, Error::NoSolution(NoSolution::Overlap { .. })), "{error}");
        assert_eq!(error.rows(), [0, 1]);
    }
}

#[test]
fn overlapping_classes_are_found_in_a_large_table_with_or_without_quality() {
    let table = Table::blobs(1, 5000, 8, 2, 3.0).with_quality(&[0.1; 5000]);
    for mode in [QualityMode::None, QualityMode::Margin, Vq, VqQuadratic] {
        for kernel in [Kernel::Linear, Kernel::poly(2, 0.5, 1.0)] {
            let found = reason(&table, &linear(HARD).kernel(kernel).quality_mode(mode));
            assert!(
                matches!(&found, NoSolution::Overlap { rows, .. } if rows.len() >= 2),
                "{found}"
            );
        }
    }
}

#[test]
fn a_margin_thinner_than_rounding_is_refused() {
    let x: Vec<f64> = (0..20).map(|i| f64::from(i) / 19.0).collect();
    let labels: Vec<i32> = (0..20).map(|i| i % 2).collect();
    let found = reason(&Table::line(&x, &labels), &rbf(1.0, HARD));
    assert!(matches!(found, NoSolution::BeyondPrecision { .. }), "{found}");
    let found = reason(&Table::blobs(3, 1500, 2, 2, 1.0), &rbf(0.5, HARD));
    assert!(matches!(found, NoSolution::BeyondPrecision { .. }), "{found}");
}

#[test]
fn quality_that_asks_for_too_much_room_is_refused() {
    let table = Table::blobs(2, 600, 2, 2, 9.0).with_quality(&[5.0; 600]);
    for mode in [Vq, VqQuadratic] {
        assert_eq!(reason(&table, &rbf(0.5, HARD).quality_mode(mode)), NoSolution::MarginsTooWide);
    }
}

#[test]
fn very_negative_quality_collapses_the_model() {
    for (mode, r) in [(Vq, -0.5), (VqQuadratic, -0.5), (VqQuadratic, -0.01)] {
        for seed in 0..10 {
            let table = Table::blobs(seed, 200, 2, 2, 1.0).with_quality(&[r; 200]);
            assert_eq!(reason(&table, &linear(1.0).quality_mode(mode)), NoSolution::Collapse);
        }
    }
}

#[test]
fn an_indefinite_kernel_has_no_hard_margin() {
    let table = Table {
        rows: vec![vec![1.0, 2.0], vec![2.0, 1.0]],
        labels: vec![0, 1],
        ..Table::default()
    };
    assert_eq!(
        reason(&table, &linear(HARD).kernel(Kernel::Precomputed)),
        NoSolution::IndefiniteKernel
    );
}
