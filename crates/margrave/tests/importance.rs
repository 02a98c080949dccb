//! Importance on wide rows, which corrects its predictions for each column. All data here is simulated.

use std::sync::atomic::{AtomicUsize, Ordering};

use margrave::{
    CrossValidation, Dataset, Formulation, Kernel, Labels, Learner, LinearSvm, Matrix, Metric,
    Perceptron, Predictions, Result, RunOptions, Scaling, Split, Svm, Targets,
};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const ROWS: usize = 90;
const COLUMNS: usize = 50;

/// A learner that counts its predictions, and has the shortcut only if that is asked for.
#[derive(Clone)]
struct Counted<'a, L>(L, bool, &'a AtomicUsize);

impl<'a, L: Learner> Learner for Counted<'a, L> {
    type Model = (L::Model, bool, &'a AtomicUsize);

    fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<Self::Model> {
        Ok((self.0.fit(data, options)?, self.1, self.2))
    }

    fn predict(model: &Self::Model, rows: &Matrix, options: &RunOptions) -> Result<Predictions> {
        model.2.fetch_add(1, Ordering::Relaxed);
        L::predict(&model.0, rows, options)
    }

    fn predict_shuffled(
        model: &Self::Model,
        rows: &Matrix,
        shuffles: &[(&[usize], &[usize])],
        options: &RunOptions,
    ) -> Result<Option<Vec<Predictions>>> {
        if model.1 { L::predict_shuffled(&model.0, rows, shuffles, options) } else { Ok(None) }
    }
}

/// With no classes, of numbers.
fn table(classes: usize, is_sparse: bool) -> Dataset<'static> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let cell = |_| f64::from(random.next_u32() % 1000).max(300.0) / 700.0 - 3.0 / 7.0;
    let values = Vec::from_iter((0..ROWS * COLUMNS).map(cell));
    let signal = Vec::from_iter(values.chunks(COLUMNS).map(|row| row[0] + 0.3 * row[1]));
    let targets = match classes {
        0 => Targets::values(signal, 1).unwrap(),
        _ => Labels::new(
            signal.iter().map(|own| ((own * classes as f64) as i64).min(classes as i64 - 1)),
        )
        .into(),
    };
    let stored = Vec::from_iter((0..values.len()).filter(|&at| values[at] > 0.01));
    let starts =
        Vec::from_iter((0..=ROWS).map(|row| stored.partition_point(|&at| at < row * COLUMNS)));
    let indices = Vec::from_iter(stored.iter().map(|at| (at % COLUMNS) as u32));
    let sparse = Matrix::sparse(
        starts,
        indices,
        Vec::from_iter(stored.iter().map(|&at| values[at])),
        COLUMNS,
    );
    Dataset::new(
        if is_sparse { sparse } else { Matrix::dense(values, ROWS, COLUMNS) }.unwrap(),
        targets,
    )
    .unwrap()
}

fn check<L: Learner>(learner: L, classes: usize) {
    let splits = [Split::new((0..60).collect(), (60..ROWS).collect())];
    let groups = [vec![0], vec![1], vec![7, 1], (0..9).collect(), vec![49]];
    for is_sparse in [false, true] {
        let found = |has_shortcut: bool| {
            let (count, data) = (AtomicUsize::new(0), table(classes, is_sparse));
            let validation = CrossValidation::default();
            let metric = if classes > 0 { Metric::ErrorRate } else { Metric::default() };
            let (learner, options) =
                (Counted(learner.clone(), has_shortcut, &count), RunOptions::default().tol(1e-6));
            let gains = validation.error_model(metric).importance(
                &learner,
                (&data, &splits),
                &groups,
                3,
                &options,
            );
            (gains.unwrap(), count.load(Ordering::Relaxed))
        };
        let ((quick, few), (plain, many)) = (found(true), found(false));
        // Only the intact rows and the wide group are predicted anew.
        assert_eq!((few, many), (11, 51));
        assert!(plain.iter().any(|gain| gain.amount != 0.0));
        for (quick, plain) in quick.iter().zip(plain) {
            assert!((quick.amount - plain.amount).abs() < 1e-5, "{quick:?} {plain:?}");
        }
    }
}

#[test]
fn corrected_predictions_are_those_made_anew() {
    let kernels = [
        Kernel::default(),
        Kernel::Linear,
        Kernel::poly(2, 0.05, 1.0),
        Kernel::sigmoid(0.005, 0.0),
        Kernel::laplacian(0.01),
    ];
    for kernel in kernels {
        let svm = Svm::default().kernel(kernel).c(10.0).scaling(Scaling::Standard);
        check(svm.clone().formulation(Formulation::Svr(0.01)).scaling(Scaling::None), 0);
        check(svm.clone(), 2);
        check(svm, 7);
    }
    check(Svm::default().c(10.0).probability(true), 3);
    let blend = Svm::default().kernel(Kernel::laplacian(0.01)).c(10.0).blend(0.4, 10.0, 0.05);
    check(blend.clone().formulation(Formulation::Svr(0.01)), 0);
    check(blend, 3);
    check(LinearSvm::default(), 3);
    check(Perceptron::default(), 2);
}
