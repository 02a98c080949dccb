//! The shared search against independent fits.

use margrave::{
    ClassWeight, Error, Gamma, Kernel, Learner, QualityMode, RunOptions, Scaling, Split, Status,
    Svm,
};

use crate::support::{HARD, Table, assert_close, linear, rbf};

fn thirds(rows: usize) -> Vec<Split> {
    let split = |fold| {
        let (test, train) = (0..rows).partition(|row| row / 7 % 3 == fold);
        Split::new(train, test)
    };
    (0..3).map(split).collect()
}

fn grid() -> Vec<Svm> {
    let mut candidates = Vec::new();
    for c in [8.0, 0.3, 1.0] {
        let scaled =
            Svm::default().c(c).kernel(Kernel::rbf(Gamma::Scale)).scaling(Scaling::Standard);
        for svm in [rbf(0.02, c), scaled, linear(c / 10.0)] {
            for mode in
                [QualityMode::None, QualityMode::Weight, QualityMode::Margin, QualityMode::Vq]
            {
                candidates.push(svm.clone().quality_mode(mode));
            }
            candidates.push(svm.class_weight(ClassWeight::Balanced));
        }
    }
    candidates
}

#[test]
fn it_gives_what_independent_fits_give() {
    // The widest are dear enough for kernel values to be stored.
    for (columns, classes) in [(4, 2), (60, 2), (140, 2), (140, 3)] {
        let weights: Vec<f64> = (0..450).map(|row| f64::from(row % 5) / 2.0).collect();
        let quality: Vec<f64> = (0..450).map(|row| f64::from(row * 37 % 101) * 1e-5).collect();
        let table =
            Table::blobs(1, 450, columns, classes, 1.5).weighted(&weights).with_quality(&quality);
        let (data, splits, candidates) =
            (table.dataset_of(table.dense()).unwrap(), thirds(450), grid());
        let options = RunOptions::default().tol(2e-4);
        let shared = Svm::predict_held_out(&candidates, &data, &splits, &options).unwrap();
        assert_eq!(
            shared,
            Svm::predict_held_out(&candidates, &data, &splits, &options.clone().threads(1))
                .unwrap()
        );
        for (candidate, shared) in candidates.iter().zip(shared) {
            for (split, shared) in splits.iter().zip(shared) {
                let model = candidate.fit(&data.select(&split.train), &options).unwrap();
                let alone =
                    Svm::predict(&model, &data.features().select(&split.test), &options).unwrap();
                let shared = shared.unwrap();
                assert_eq!(shared.status, Status::Converged);
                // With more classes, a value that is 0 within the tolerance can turn one vote.
                let (ours, theirs) = (shared.predictions.scores.unwrap(), alone.scores.unwrap());
                let far = ours.iter().zip(&theirs).filter(|(a, b)| (*a - *b).abs() > 5e-3).count();
                assert!(far <= 2 * (classes - 2), "{candidate:?}: {far} scores differ");
            }
        }
    }
}

#[test]
fn a_precomputed_kernel_is_cut_by_rows_and_columns() {
    let (table, options) = (Table::blobs(2, 90, 3, 2, 1.5), RunOptions::default());
    let precomputed = Table { rows: table.gram(&Kernel::rbf(0.4)), ..table.clone() };
    let scores = |table: &Table, svm: Svm| {
        let data = table.dataset_of(table.dense()).unwrap();
        let mut results = Svm::predict_held_out(&[svm], &data, &thirds(90), &options).unwrap();
        results.remove(0).remove(1).unwrap().predictions.scores.unwrap()
    };
    assert_close(
        &scores(&precomputed, rbf(0.4, 1.0).kernel(Kernel::Precomputed)),
        &scores(&table, rbf(0.4, 1.0)),
        1e-8,
    );
}

#[test]
fn a_failure_is_one_entry_and_names_the_table_s_rows() {
    let table = Table::line(&[9.0, 0.0, 0.0, 1.0], &[1, 0, 1, 1]);
    let (data, split) =
        (table.dataset_of(table.dense()).unwrap(), Split::new(vec![1, 2, 3], vec![0]));
    let candidates = [linear(HARD), linear(1.0), linear(-1.0)];
    let results =
        Svm::predict_held_out(&candidates, &data, &[split], &RunOptions::default()).unwrap();
    assert_eq!(results[0][0].as_ref().unwrap_err().rows(), [1, 2]);
    assert!(results[1][0].is_ok());
    assert!(matches!(results[2][0], Err(Error::Parameter { name: "C", .. })));
}
