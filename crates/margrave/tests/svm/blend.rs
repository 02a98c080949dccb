//! Blends against their two machines fitted apart. All data here is simulated.

use margrave::{
    FeatureWeights, Formulation, Gamma, Kernel, Learner, Matrix, RunOptions, Scaling, Split, Svm,
};

use crate::support::{Table, assert_close, decision_values, linear, rbf};

fn first() -> Svm {
    let svm = Svm::default().kernel(Kernel::laplacian(1.0)).scaling(Scaling::Standard);
    svm.feature_weights(FeatureWeights::Learn).squared_loss(true).c(2.0)
}

#[test]
fn its_values_are_the_weighted_mean_of_its_machines() {
    for classes in [2, 3] {
        let table = Table::blobs(1, 300, 5, classes, 1.5);
        let second = rbf(0.1, 8.0).scaling(Scaling::Standard).squared_loss(true);
        let [blend, first, second] =
            [first().blend(0.25, 8.0, 0.1), first(), second].map(|svm| table.fit(&svm).unwrap());
        let each = table.values(&first).into_iter().zip(table.values(&second));
        let expected = Vec::from_iter(each.map(|(a, b)| 0.75 * a + 0.25 * b));
        assert_close(&table.values(&blend), &expected, 1e-9);
        assert_eq!(table.values(&blend.second().unwrap()), table.values(&second));
        let steps = first.report().iterations + second.report().iterations;
        assert_eq!(blend.report().iterations, steps);
        assert!(first.second().is_none());
    }
}

#[test]
fn a_search_gives_what_independent_fits_give() {
    let split = |fold| {
        let (test, train) = (0..240).partition(|row| row / 7 % 2 == fold);
        Split::new(train, test)
    };
    let (splits, options) = ([0, 1].map(split), RunOptions::default().tol(1e-4));
    for (classes, probability) in [(2, false), (2, true), (3, true)] {
        let table = Table::blobs(2, 240, 4, classes, 1.5);
        let data = table.dataset_of(table.dense()).unwrap();
        let candidates = [
            first(),
            first().blend(0.25, 8.0, 0.1),
            first().blend(2.0, 8.0, 0.1),
            first().blend(0.5, 1.0, 0.1),
            first().c(0.5).blend(0.5, 1.0, Gamma::Scale),
        ]
        .map(|svm| svm.probability(probability));
        let shared = Svm::predict_held_out(&candidates, &data, &splits, &options).unwrap();
        for (candidate, shared) in candidates.iter().zip(shared) {
            for (split, shared) in splits.iter().zip(shared) {
                let alone = candidate.fit(&data.select(&split.train), &options);
                assert_eq!([alone.is_ok(), shared.is_ok()], [candidate.blend.share < 1.0; 2]);
                let (Ok(model), Ok(shared)) = (alone, shared) else { continue };
                let rows = data.features().select(&split.test);
                let alone = Svm::predict(&model, &rows, &options).unwrap();
                assert_close(&shared.predictions.scores.unwrap(), &alone.scores.unwrap(), 5e-3);
                assert_eq!(shared.predictions.probabilities.is_some(), probability);
            }
        }
    }
}

#[test]
fn many_rows_of_many_classes_are_blended_in_batches() {
    let table = Table::blobs(3, 160, 2, 40, 3.0);
    let model = table.fit(&rbf(1.0, 1.0).blend(0.5, 1.0, 0.1)).unwrap();
    let copies = table.dense().select(&Vec::from_iter((0..3200).map(|row| row % 160)));
    assert_close(&decision_values(&model, &copies), &table.values(&model).repeat(20), 1e-4);

    let mut values = vec![0.0; 2 * 3200];
    values[2 * 3000] = f64::NAN;
    assert_eq!(model.predict(&Matrix::dense(values, 3200, 2).unwrap()).unwrap_err().rows(), [3000]);
}

#[test]
fn what_cannot_be_blended_is_refused() {
    let table = Table::blobs(4, 40, 2, 2, 1.5);
    for (svm, remedy) in [
        (linear(1.0), "rbf kernel"),
        (rbf(1.0, 1.0).basis(10), "leave out `basis`"),
        (rbf(1.0, 1.0).formulation(Formulation::NuSvc(0.5)), "`learner=svc`"),
    ] {
        let error = table.fit(&svm.blend(0.5, 1.0, 1.0)).unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
    }
}
