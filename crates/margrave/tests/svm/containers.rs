//! The same model from any container, thread count or batch.

use margrave::{Dataset, Kernel, Label, Labels, Matrix, RunOptions, Scaling, Svm};

use crate::support::*;

/// About one value in six is not 0, and all are exact in f32.
fn sparse_table(rows: usize, classes: usize) -> Table {
    Table::blobs(1, rows, 30, classes, 1.5).map(|x| if x > 1.0 { f64::from(x as f32) } else { 0.0 })
}

fn kernels() -> [Kernel; 6] {
    [
        Kernel::Linear,
        Kernel::poly(2, 0.1, 1.0),
        Kernel::rbf(0.05),
        Kernel::sigmoid(0.01, 0.1),
        Kernel::laplacian(0.05),
        Kernel::Tanimoto,
    ]
}

#[test]
fn dense_and_sparse_f32_and_f64_give_one_model() {
    let dense_table = Table::blobs(2, 400, 6, 2, 2.0).map(|x| f64::from(x as f32));
    for table in [sparse_table(400, 2), dense_table] {
        let single: Vec<f32> = table.rows.concat().iter().map(|&x| x as f32).collect();
        let (dense, sparse) = (table.dense(), table.sparse());
        let (starts, indices) = sparse.sparsity().unwrap();
        let nonzeros: Vec<f32> = single.iter().copied().filter(|&x| x != 0.0).collect();
        let containers = [
            sparse.view(),
            Matrix::dense(&single, dense.rows(), dense.columns()).unwrap(),
            Matrix::sparse(starts, indices, nonzeros, dense.columns()).unwrap(),
        ];
        for kernel in kernels() {
            let svm = Svm::default().kernel(kernel);
            let reference = table.fit(&svm).unwrap();
            let audit = assert_converged(&table, &svm, &reference, 1e-3);
            for features in &containers {
                let model = svm
                    .fit(&table.dataset_of(features.view()).unwrap(), &RunOptions::default())
                    .unwrap();
                assert_converged(&table, &svm, &model, 1e-3);
                assert_close(&decision_values(&model, features), &audit.values, 0.01);
                assert_eq!(decision_values(&reference, features), table.values(&reference));
            }
        }
    }
}

#[test]
fn standard_scaling_treats_the_zeros_of_sparse_data_as_values() {
    let (table, svm) = (
        sparse_table(100, 2),
        linear(1.0).kernel(Kernel::poly(2, 0.1, 1.0)).scaling(Scaling::Standard),
    );
    let model =
        svm.fit(&table.dataset_of(table.sparse()).unwrap(), &RunOptions::default()).unwrap();
    assert_close(
        &decision_values(&model, &table.sparse()),
        &table.values(&table.fit(&svm).unwrap()),
        1e-8,
    );
}

#[test]
fn precomputed_and_custom_kernels_match_the_built_in_one() {
    let (table, kernel) = (Table::blobs(3, 450, 3, 3, 1.5), Kernel::rbf(0.4));
    let options = RunOptions::default().tol(1e-9);
    let values = |table: &Table, kernel| {
        table.values(&table.fit_with(&Svm::default().kernel(kernel), &options).unwrap())
    };
    let expected = values(&table, kernel.clone());
    let precomputed = Table { rows: table.gram(&kernel), ..table.clone() };
    assert_close(&values(&precomputed, Kernel::Precomputed), &expected, 1e-7);
    let own = Kernel::custom(move |u: &[f64], v: &[f64]| k(&kernel, u, v));
    assert_close(&values(&table, own), &expected, 1e-7);
}

#[test]
fn a_faulty_kernel_is_refused() {
    let precomputed = Svm::default().kernel(Kernel::Precomputed);
    let mut table = Table::line(&[1.0, 2.0], &[0, 1]);
    assert!(table.fit(&precomputed).unwrap_err().to_string().contains("square"));
    let undefined = Kernel::custom(|u: &[f64], v: &[f64]| if u == v { 1.0 } else { f64::NAN });
    assert!(
        table.fit(&Svm::default().kernel(undefined)).unwrap_err().to_string().contains("finite")
    );
    table.rows = vec![vec![1.0, 0.5], vec![0.0, 1.0]];
    assert!(table.fit(&precomputed).unwrap().warnings()[0].contains("not symmetric"));
}

#[test]
fn threads_and_batches_change_no_bit() {
    for table in
        [Table::blobs(4, 4000, 7, 2, 1.5), Table::blobs(5, 1500, 7, 4, 1.5), sparse_table(2500, 2)]
    {
        for svm in [rbf(0.1, 3.0), linear(0.1)] {
            let [one, two] = [1, 2].map(|threads| RunOptions::default().threads(threads));
            let model = table.fit_with(&svm, &one).unwrap();
            assert_eq!(model.parts(), table.fit_with(&svm, &two).unwrap().parts());

            let rows = table.dense();
            let all = model.decision_values(&rows, &one).unwrap();
            assert_eq!(all, model.decision_values(&rows, &two).unwrap());
            let pairs = all.len() / rows.rows();
            for row in [0, 33, 1499] {
                assert_eq!(
                    decision_values(&model, &rows.select(&[row])),
                    all[row * pairs..][..pairs]
                );
            }
        }
    }
}

#[test]
fn each_pair_of_classes_is_its_own_two_class_problem() {
    let table = Table::blobs(6, 90, 2, 3, 2.0);
    let svm = rbf(0.5, 2.0);
    let all = table.values(&table.fit(&svm).unwrap());
    for (machine, absent) in [2, 1, 0].into_iter().enumerate() {
        let weights: Vec<f64> =
            table.labels.iter().map(|&label| f64::from(label != absent)).collect();
        let alone = table.values(&table.clone().weighted(&weights).fit(&svm).unwrap());
        assert_close(
            &all.iter().copied().skip(machine).step_by(3).collect::<Vec<_>>(),
            &alone,
            1e-8,
        );
    }
}

#[test]
fn labels_of_any_type_come_back() {
    let features = Matrix::dense(&[0.0, 5.0, 10.0], 3, 1).unwrap();
    for labels in [
        ["b", "a", "ü"].map(Label::from),
        [0.5, -1.0, 3.0].map(Label::from),
        ["10", "9", "+1"].map(Label::from),
    ] {
        let data = Dataset::new(features.view(), Labels::new(labels.clone())).unwrap();
        let model = linear(10.0).fit(&data, &RunOptions::default()).unwrap();
        assert!(model.predict(&features).unwrap().into_iter().eq(&labels));
    }
    assert_eq!(Labels::new(["10", "9", "+1"]).indices(), [2, 1, 0]);
}

#[test]
fn unsorted_indices_and_huge_columns_are_fine() {
    let far = 2_000_000_000;
    let features = Matrix::sparse(
        vec![0, 3, 4],
        vec![far, 1, far, 1],
        vec![1.0, 2.0, 0.5, 3.0],
        far as usize + 1,
    )
    .unwrap();
    assert_eq!(features.get(0, far as usize), 1.5);
    let data = Dataset::new(features.view(), Labels::new([0, 1])).unwrap();
    for svm in [linear(HARD), rbf(1.0, HARD).scaling(Scaling::Standard)] {
        let model = svm.fit(&data, &RunOptions::default()).unwrap();
        assert_close(&decision_values(&model, &features), &[-1.0, 1.0], 1e-9);
    }
}

#[test]
fn columns_unseen_in_training_count_in_a_distance() {
    for table in [sparse_table(600, 2), Table::blobs(7, 600, 30, 2, 2.0)] {
        let model = table.fit(&rbf(0.05, 1.0)).unwrap();
        let mut wider = table.clone();
        wider.rows.iter_mut().for_each(|row| row.push(2.0));
        let bias = model.biases()[0];
        let expected: Vec<f64> =
            table.values(&model).iter().map(|f| (f - bias) * (-0.2f64).exp() + bias).collect();
        assert_close(&decision_values(&model, &wider.sparse()), &expected, 1e-4);
        assert!(model.predict(&wider.dense()).unwrap_err().to_string().contains("31 columns"));
    }
}
