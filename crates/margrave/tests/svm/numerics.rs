//! Inputs on which rounding or slow progress misleads other solvers.

use margrave::{Error, Kernel, Matrix, RunOptions, Scaling, Status, Svm};

use crate::support::*;

#[test]
fn a_hard_margin_is_exact() {
    let table = Table::line(&[0.0, 1.0, 2.0, 3.0], &[0, 0, 1, 1]);
    let model = table.fit(&linear(HARD)).unwrap();
    assert_close(&table.values(&model), &[-3.0, -1.0, 1.0, 3.0], 1e-9);
    assert_eq!(model.support_rows(), [1, 2]);
}

#[test]
fn a_thin_hard_margin_is_exact() {
    let table = Table::line(&[0.0, 1.0, 1.001, 2.0], &[0, 0, 1, 1]);
    let model = table.fit(&linear(HARD)).unwrap();
    assert_close(&table.values(&model), &[-2001.0, -1.0, 1.0, 1999.0], 1e-5);
}

#[test]
fn an_offset_does_not_disturb_the_linear_kernel() {
    for offset in [10_000.1, 1e9, -3e11] {
        let table = Table::line(&[0.0, 1.0, 2.0, 3.0], &[0, 0, 1, 1]).map(|x| x + offset);
        let model = table.fit(&linear(HARD)).unwrap();
        assert_close(&table.values(&model), &[-3.0, -1.0, 1.0, 3.0], 1e-9 + 1e-15 * offset.abs());
    }
}

#[test]
fn an_offset_does_not_disturb_single_precision_input() {
    let table = Table::line(&[0.0; 4], &[0, 0, 1, 1]);
    let features = Matrix::dense(&[10_000f32, 10_001.0, 10_002.0, 10_003.0], 4, 1).unwrap();
    let data = table.dataset_of(features.view()).unwrap();
    let model = rbf(1.0, 1.0).fit(&data, &RunOptions::default()).unwrap();
    assert_close(&decision_values(&model, &features), &[-1.0, -0.85952, 0.85952, 1.0], 1e-5);
}

#[test]
fn accuracy_holds_at_any_offset_and_scale() {
    let plain = Table::blobs(4, 700, 5, 2, 2.0);
    for (offset, scale) in [(1e4, 1.0), (1e9, 1.0), (0.0, 1e-30), (1e33, 1e30), (5.0, 1e-6)] {
        let table = plain.clone().map(|x| offset + scale * x);
        let svm = rbf(0.3 / (scale * scale), 10.0);
        assert_converged(&table, &svm, &table.fit(&svm).unwrap(), 1e-3);

        let model = table.fit(&linear(1.0 / (scale * scale))).unwrap();
        let centred = table.clone().map(|x| x - offset);
        assert!(Audit::new(&centred, model.settings(), &model).violation <= 2e-3);
        assert_close(&table.values(&model), &plain.values(&plain.fit(&linear(1.0)).unwrap()), 0.02);

        let svm = Svm::default().scaling(Scaling::Standard);
        assert_close(
            &table.values(&table.fit(&svm).unwrap()),
            &plain.values(&plain.fit(&svm).unwrap()),
            0.01,
        );
    }
}

#[test]
fn clusters_far_from_their_common_centre_are_solved_dense_or_sparse() {
    for (distance, empty_columns) in
        [(30.0, 0), (1e4, 0), (1e10, 0), (30.0, 9), (1e4, 9), (1e10, 9)]
    {
        let mut table = Table::blobs(5, 600, 2, 2, 1.5);
        for (index, row) in table.rows.iter_mut().enumerate() {
            row.extend(
                (0..=empty_columns).map(|column| distance * f64::from(index / 2 % 10 == column)),
            );
        }
        let svm = rbf(0.5, 10.0);
        assert_converged(&table, &svm, &table.fit(&svm).unwrap(), 1e-3);
    }
}

#[test]
fn a_query_far_from_all_training_rows_gets_the_bias() {
    let table = Table::blobs(6, 3000, 4, 2, 1.0);
    let model = table.fit(&rbf(0.5, 1.0)).unwrap();
    let far = Matrix::dense([[1e3; 4], [1e30; 4], [-1e300; 4]].concat(), 3, 4).unwrap();
    assert_close(&decision_values(&model, &far), &[model.biases()[0]; 3], 1e-9);
}

#[test]
fn a_flat_optimum_is_reached_in_a_few_steps() {
    for c in [1e3, 1e6] {
        let table = Table::line(&[0.0, 1.0, 2.0], &[0, 1, 0]);
        let model = table.fit(&linear(c)).unwrap();
        assert_close(&table.values(&model), &[-1.0; 3], 1e-6);
        assert_eq!(model.report().status, Status::Converged);
        assert!(model.report().iterations < 30, "{:?}", model.report());
    }
}

#[test]
fn an_ill_conditioned_kernel_ends_and_says_how_far_off_it_is() {
    let table = Table::line(&[10.0, 11.0, 12.0, 13.0], &[0, 1, 0, 1]);
    let svm = Svm::default().kernel(Kernel::poly(7, 1.0, 1.0));
    let model = table.fit(&svm).unwrap();
    let report = model.report();
    assert!(report.iterations < 10_000, "{report:?}");
    let allowed = if report.status == Status::Converged { 1e-3 } else { report.violation };
    assert!(Audit::new(&table, &svm, &model).violation <= 2.0 * allowed, "{report:?}");
}

#[test]
fn unscaled_features_converge_under_the_linear_kernel() {
    let mut table = Table::blobs(7, 1500, 4, 2, 1.5);
    table.rows.iter_mut().for_each(|row| (row[1], row[2]) = (row[1] * 1e3, row[2] * 1e-3));
    let svm = linear(10.0);
    assert_converged(&table, &svm, &table.fit(&svm).unwrap(), 1e-3);
}

#[test]
fn a_tiny_c_still_ranks_the_rows() {
    let mut table = Table::blobs(8, 600, 2, 2, 2.0);
    table.labels.iter_mut().step_by(4).for_each(|label| *label = 1);
    let svm = rbf(0.5, 1e-7);
    let audit = Audit::new(&table, &svm, &table.fit(&svm).unwrap());
    let spread = audit.values.iter().fold(0.0, |widest, v| (v - audit.values[0]).abs().max(widest));
    assert!(audit.violation <= 2e-3 * spread, "{} against {spread}", audit.violation);
}

#[test]
fn degenerate_features_give_a_model_or_a_clear_error() {
    let constant = Table::line(&[2.5; 5], &[0, 1, 1, 0, 1]);
    for svm in [Svm::default(), linear(1.0), Svm::default().scaling(Scaling::Standard)] {
        for table in [constant.clone(), constant.clone().map(|_| 0.0)] {
            assert_close(&table.values(&table.fit(&svm).unwrap()), &[1.0; 5], 1e-9);
        }
    }
    let huge = Table::line(&[0.0, 1e200], &[0, 1]);
    for svm in [Svm::default(), linear(1.0), linear(1.0).kernel(Kernel::poly(3, 1.0, 0.0))] {
        assert!(huge.fit(&svm).unwrap_err().to_string().contains("scale"));
    }
    let error = Table::line(&[0.0, f64::NAN], &[0, 1]).fit(&linear(1.0)).unwrap_err();
    assert!(matches!(error, Error::Value { row: 1, .. }), "{error}");
}

#[test]
fn extreme_values_of_c_end() {
    let table = Table::blobs(9, 150, 2, 2, 1.0);
    for c in [1e-300, 1e-30, 1e15, 1e100] {
        for svm in [linear(c), rbf(0.5, c)] {
            let report = table.fit(&svm).unwrap().report();
            assert_eq!(report.status == Status::Converged, c < 1.0, "{svm:?}: {report:?}");
        }
    }
}
