//! Rosenblatt's rule, step by step and on small problems.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use margrave::{
    Dataset, Error, Labels, Matrix, Perceptron, PerceptronModel, Quality, RowOrder, RunOptions,
    Scaling, Status, Targets,
};

const SQUARE: [f64; 8] = [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0];
const AND: [f64; 4] = [0.0, 0.0, 0.0, 1.0];
const XOR: [f64; 4] = [0.0, 1.0, 1.0, 0.0];

fn square(targets: &[f64]) -> Dataset<'static> {
    let targets = Targets::values(targets, targets.len() / 4).unwrap();
    Dataset::new(Matrix::dense(&SQUARE, 4, 2).unwrap(), targets).unwrap()
}

fn fit(perceptron: Perceptron, data: &Dataset) -> PerceptronModel {
    perceptron.fit(data, &RunOptions::default()).unwrap()
}

fn unit(model: &PerceptronModel) -> [f64; 3] {
    [model.weights().get(0, 0), model.weights().get(0, 1), model.thresholds()[0]]
}

fn from_zero() -> Perceptron {
    Perceptron::default().start([([0.0, 0.0], 0.0)])
}

#[test]
fn steps_follow_the_rule() {
    // At 0 the unit fires, so the first row raises θ, and only the fourth is missed next.
    let after = |steps| unit(&fit(from_zero().steps(steps), &square(&AND)));
    assert_eq!([0, 1, 3, 4].map(after), [[0.; 3], [0., 0., 1.], [0., 0., 1.], [1., 1., 0.]]);
    let fixed = fit(from_zero().threshold(false).steps(3), &square(&AND));
    assert_eq!(unit(&fixed), [-1.0, -1.0, 0.0]);
}

#[test]
fn several_outputs_are_learned_at_once_in_either_order() {
    let and_or = square(&[0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0]);
    for order in [RowOrder::Sequential, RowOrder::Random] {
        let model = fit(Perceptron::default().order(order), &and_or);
        let predicted = model.predict(and_or.features(), &RunOptions::default()).unwrap();
        assert_eq!(predicted.targets, *and_or.targets());
        assert!(model.training_error() == 0.0 && model.steps() < 200);
    }
}

#[test]
fn classes_get_units_and_scores_whether_dense_or_sparse() {
    let dense = Matrix::dense(&[1e3, 0.0, 0.0, 1e-3, 0.0, 0.0], 3, 2).unwrap();
    let sparse = |width| Matrix::sparse(vec![0, 1, 2, 2], vec![0, 1], &[1e3, 1e-3], width).unwrap();
    for (labels, units) in [(["a", "b", "a"], 1), (["c", "a", "b"], 3)] {
        let models = [dense.view(), sparse(2), sparse(2_000_000_000)].map(|rows| {
            let data = Dataset::new(rows, Labels::new(labels)).unwrap();
            let model = fit(Perceptron::default().scaling(Scaling::Standard), &data);
            let predicted = model.predict(data.features(), &RunOptions::default()).unwrap();
            assert_eq!(predicted.targets, *data.targets());
            assert_eq!(predicted.scores.unwrap().len(), 3 * units);
            model
        });
        assert_eq!(models[0].steps(), models[1].steps());
        assert!((unit(&models[0])[0] - unit(&models[1])[0]).abs() < 1e-9);
    }
}

#[test]
fn a_seed_means_the_same_in_every_release() {
    let seeded = |seed, steps| {
        let settings = Perceptron::default().order(RowOrder::Random).seed(seed).steps(steps);
        unit(&fit(settings, &square(&XOR)))
    };
    assert!((0..50).flat_map(|seed| seeded(seed, 0)).all(|value| value.abs() <= 0.1));
    assert_ne!(seeded(7, 0), seeded(8, 0));
    assert_eq!(seeded(7, 50), [-0.9471781915904524, -1.0068124769760078, -0.09886509713493874]);
}

#[test]
fn weights_act_as_copies_or_are_refused() {
    let weighted = square(&XOR).with_weights([3.0, 0.0, 1.0, 2.0]).unwrap();
    let copies = square(&XOR).select(&[0, 0, 0, 2, 3, 3]);
    for seed in 0..20 {
        let settings = || Perceptron::default().order(RowOrder::Random).seed(seed).steps(9);
        assert_eq!(unit(&fit(settings(), &weighted)), unit(&fit(settings(), &copies)));
    }
    let refusal = |settings: Perceptron, data: Dataset| {
        settings.fit(&data, &RunOptions::default()).unwrap_err().to_string()
    };
    assert!(refusal(from_zero(), weighted).contains("random order"));
    let doubtful = square(&AND).with_quality(Quality::new([1.0; 4])).unwrap();
    assert!(refusal(from_zero(), doubtful).contains("quality"));
    assert!(refusal(from_zero(), square(&[0.0, 1.0, -1.0, 0.0])).contains("row 2"));
    assert!(refusal(from_zero(), square(&[0.0; 8])).contains("2 × 2"));
    assert!(refusal(from_zero().target_error(f64::NAN), square(&AND)).contains("target error"));
}

#[test]
fn each_stopping_rule_has_its_status() {
    let (xor, options) = (square(&XOR), RunOptions::default);
    let end = |settings: Perceptron, options: RunOptions| {
        settings.fit(&xor, &options).map(|model| (model.status(), model.steps()))
    };
    let (short, endless) = (|| from_zero().steps(99), || from_zero().steps(u64::MAX));
    assert_eq!(end(short(), options()), Ok((Status::Converged, 99)));
    assert_eq!(end(short().target_error(0.5), options()), Ok((Status::Converged, 0)));
    assert_eq!(end(short().target_error(0.1), options()), Ok((Status::IterationLimit, 99)));
    assert_eq!(end(endless(), options().max_iter(5)), Ok((Status::IterationLimit, 5)));
    let timed = end(endless(), options().time_limit(Duration::from_millis(5)));
    assert_eq!(timed.unwrap().0, Status::TimeLimit);

    let flag = Arc::new(AtomicBool::new(false));
    let watched = options().cancel_flag(flag.clone());
    let watched = watched.on_progress(move |at| flag.store(at.done > 1000, Ordering::Relaxed));
    assert_eq!(end(endless(), watched), Err(Error::Cancelled));
}
