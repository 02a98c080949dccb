//! Row weights and class weights.

use margrave::{ClassWeight, Error, Gamma, Kernel, Label, Scaling, Svm};

use crate::support::{Table, assert_close, linear};

#[test]
fn a_row_of_weight_zero_keeps_its_index() {
    let table = Table::line(&[-5.0, 0.0, 1.0, 3.0, 4.0], &[0, 0, 0, 1, 1])
        .weighted(&[0.0, 1.0, 1.0, 1.0, 1.0]);
    let precomputed = Table { rows: table.gram(&Kernel::Linear), ..table.clone() };
    for (table, kernel) in [(table, Kernel::Linear), (precomputed, Kernel::Precomputed)] {
        let model = table.fit(&linear(10.0).kernel(kernel)).unwrap();
        assert_eq!(model.support_rows(), [2, 3]);
        assert_close(&table.values(&model), &[-7.0, -2.0, -1.0, 1.0, 2.0], 1e-9);
    }
}

#[test]
fn a_bad_weight_is_named_by_its_row() {
    for weight in [-1.0, f64::NAN, f64::INFINITY] {
        let table = Table::line(&[0.0, 1.0, 2.0], &[0, 1, 1]).weighted(&[1.0, 1.0, weight]);
        let error = table.fit(&linear(1.0)).unwrap_err();
        assert!(matches!(error, Error::Value { row: 2, .. }), "{error}");
        assert!(error.to_string().starts_with("row 2 has the weight"));
    }
}

#[test]
fn gamma_ignores_rows_of_weight_zero() {
    let table = Table::line(&[0.0, 1.0, 2.0, 3.0, 100.0], &[0, 0, 1, 1, 1])
        .weighted(&[1.0, 1.0, 1.0, 1.0, 0.0]);
    let model = table.fit(&Svm::default().kernel(Kernel::rbf(Gamma::Scale))).unwrap();
    assert_close(&[model.settings().kernel.gamma().unwrap()], &[0.8], 1e-12);
}

#[test]
fn balanced_classes_count_row_weights() {
    let table = Table::line(&[0.0, 1.0, 2.0, 3.0], &[0, 0, 1, 1]).weighted(&[3.0, 3.0, 1.0, 1.0]);
    let model = table.fit(&linear(1.0).class_weight(ClassWeight::Balanced)).unwrap();
    assert_close(model.class_weights(), &[2.0 / 3.0, 2.0], 1e-12);
}

#[test]
fn a_weight_is_that_many_copies() {
    let table = Table::blobs(1, 60, 3, 3, 1.0);
    let weights: Vec<f64> = (0..60).map(|row| f64::from(row * 7 % 4)).collect();
    let mut copies = Table::default();
    for row in (0..60).rev().flat_map(|row| std::iter::repeat_n(row, weights[row] as usize)) {
        copies.rows.push(table.rows[row].clone());
        copies.labels.push(table.labels[row]);
    }
    let svm = Svm::default().class_weight(ClassWeight::Balanced).scaling(Scaling::Standard);
    let weighted = table.clone().weighted(&weights).fit(&svm).unwrap();
    assert_close(&table.values(&weighted), &table.values(&copies.fit(&svm).unwrap()), 1e-9);
}

#[test]
fn class_weights_multiply_row_weights() {
    let table = Table::blobs(2, 40, 2, 2, 1.0);
    let by_class = linear(1.0).class_weight(ClassWeight::Given(vec![(1.into(), 4.0)]));
    let by_class = table.clone().weighted(&[0.5; 40]).fit(&by_class).unwrap();
    let by_row = table.clone().weighted(&[0.5, 2.0].repeat(20)).fit(&linear(1.0)).unwrap();
    assert_eq!(by_class.multipliers(), by_row.multipliers());

    let unknown = linear(1.0).class_weight(ClassWeight::Given(vec![("cat".into(), 2.0)]));
    assert!(
        table.fit(&unknown).unwrap_err().to_string().contains("cat, but the classes are 0 and 1")
    );
}

#[test]
fn a_class_without_weight_is_absent() {
    let table = Table::line(&[0.0, 1.0, 2.0], &[0, 1, 2]);
    let model = table.clone().weighted(&[1.0, 0.0, 1.0]).fit(&linear(1.0)).unwrap();
    assert_eq!(model.classes(), [Label::from(0), Label::from(2)]);
    let error = table.weighted(&[1.0, 0.0, 0.0]).fit(&linear(1.0)).unwrap_err();
    assert!(error.to_string().contains("only one class"));
}
