//! Soft labels.

use margrave::{Dataset, Kernel, Labels, Matrix, RunOptions, Svm, SvmModel};
use rand::RngExt;

use crate::oracle::{self, Optimum};
use crate::support::{Table, assert_close, decision_values, linear, rbf, rng};

fn fit(svm: &Svm, features: Matrix, classes: i32, shares: &[f64]) -> SvmModel {
    let labels = Labels::soft((0..classes).map(Into::into).collect(), shares).unwrap();
    svm.fit(&Dataset::new(features, labels).unwrap(), &RunOptions::default().tol(1e-7)).unwrap()
}

#[test]
fn the_optimum_is_clarabels_for_each_row_standing_twice() {
    for (seed, svm) in (0..).zip([rbf(0.5, 3.0), linear(0.7), rbf(2.0, 100.0)]) {
        let (table, mut rng) = (Table::blobs(seed, 30, 3, 2, 1.0), rng(seed));
        let positive =
            table.labels.iter().map(|&label| 0.5 * f64::from(label) + rng.random_range(0.01..0.49));
        let shares: Vec<f64> = positive.flat_map(|share| [1.0 - share, share]).collect();
        let rows = table.rows.iter().flat_map(|row| [row.clone(), row.clone()]).collect();
        let twice = Table { rows, labels: [0, 1].repeat(30), ..Table::default() }.weighted(&shares);
        let Optimum::Found { objective, .. } = oracle::solve(&twice, &svm) else {
            panic!("no optimum")
        };
        for features in [table.dense(), table.sparse()] {
            assert_close(
                &[fit(&svm, features, 2, &shares).report().objective],
                &[objective],
                1e-5 * objective,
            );
        }
    }
}

#[test]
fn one_hot_rows_give_the_ordinary_machine() {
    let (table, svm) = (Table::blobs(4, 90, 3, 3, 1.5), rbf(0.5, 3.0).probability(true));
    let shares = Vec::from_iter(
        table.labels.iter().flat_map(|&own| (0..3).map(move |class| f64::from(class == own))),
    );
    let (soft, hard) = (
        fit(&svm, table.dense(), 3, &shares),
        table.fit_with(&svm, &RunOptions::default().tol(1e-7)).unwrap(),
    );
    assert_eq!(soft.parts(), hard.parts());
}

#[test]
fn support_vectors_and_precomputed_columns_are_those_of_the_given_rows() {
    let (table, svm) = (Table::blobs(5, 60, 2, 3, 2.0), rbf(0.5, 3.0).probability(true));
    let shares = Vec::from_iter(
        table
            .labels
            .iter()
            .flat_map(|&own| (0..3).map(move |class| if class == own { 0.8 } else { 0.1 })),
    );
    let gram = Table { rows: table.gram(&svm.kernel), ..table.clone() }.dense();
    let (direct, given) = (
        fit(&svm, table.dense(), 3, &shares),
        fit(&svm.clone().kernel(Kernel::Precomputed), gram.view(), 3, &shares),
    );
    assert_close(&table.values(&direct), &decision_values(&given, &gram), 1e-4);
    assert_eq!(direct.support_vectors(), table.dense().select(direct.support_rows()));
}

#[test]
fn bad_probabilities_are_named_by_their_row() {
    for (shares, fault) in [
        ([0.5, 0.2], "row 1 has probabilities that sum to 0.7"),
        ([f64::NAN, 1.0], "row 1 has the probability NaN"),
    ] {
        let error =
            Labels::soft(vec![0.into(), 1.into()], [[1.0, 0.0], shares].concat()).unwrap_err();
        assert!(error.to_string().starts_with(fault), "{error}");
    }
}
