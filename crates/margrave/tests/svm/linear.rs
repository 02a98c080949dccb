//! The linear machines, against their objectives written out plainly.

use margrave::{
    Dataset, Labels, LinearLoss, LinearSvm, Matrix, Penalty, RunOptions, Status, Targets,
};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const ROWS: usize = 200;
/// The sizes of the features: unscaled, on purpose.
const SIZES: [f64; 3] = [1.0, 0.01, 1000.0];

/// `w` ends in the intercept.
fn objective(settings: &LinearSvm, (rows, targets): (&[f64], &[f64]), w: &[f64]) -> f64 {
    let loss = |(row, target): (&[f64], &f64)| {
        let value = row.iter().chain(&[1.0]).zip(w).map(|(x, w)| x * w).sum::<f64>();
        match settings.loss {
            LinearLoss::Hinge => (1.0 - target * value).max(0.0),
            LinearLoss::SquaredHinge => (1.0 - target * value).max(0.0).powi(2),
            LinearLoss::EpsilonInsensitive => (target - value).abs(),
            _ => (target - value).powi(2),
        }
    };
    let cost = |w: &f64| if settings.penalty == Penalty::L1 { w.abs() } else { w * w / 2.0 };
    w.iter().map(cost).sum::<f64>()
        + settings.c * rows.chunks(3).zip(targets).map(loss).sum::<f64>()
}

#[test]
fn the_reported_objective_is_true_and_no_move_lowers_it() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut draw = || f64::from(random.next_u32()) / f64::from(u32::MAX) - 0.5;
    let rows: Vec<f64> = (0..3 * ROWS).map(|at| draw() * SIZES[at % 3]).collect();
    let signs: Vec<f64> = rows.chunks(3).map(|x| (x[0] + x[2] / 1e3 + draw()).signum()).collect();
    let linear = || LinearSvm::default().c(3.0);
    for settings in [
        linear(),
        linear().penalty(Penalty::L1),
        linear().loss(LinearLoss::Hinge),
        linear().loss(LinearLoss::EpsilonInsensitive),
        linear().loss(LinearLoss::SquaredEpsilonInsensitive),
    ] {
        let targets = match settings.loss.is_regression() {
            true => Targets::values(&*signs, 1).unwrap(),
            false => Labels::new(signs.clone()).into(),
        };
        let data = Dataset::new(Matrix::dense(&*rows, ROWS, 3).unwrap(), targets).unwrap();
        let model = settings.fit(&data, &RunOptions::default()).unwrap();
        let w: Vec<f64> =
            (0..3).map(|at| model.weights().get(0, at)).chain(model.biases()).collect();
        let (report, own) = (model.report(), objective(&settings, (&rows, &signs), &w));
        assert_eq!(report.status, Status::Converged);
        assert!((report.objective - own).abs() <= 1e-9 * own, "{settings:?}");
        for step in (0..400).map(|trial| 0.1f64.powi(trial % 4)) {
            let sizes = SIZES.iter().chain(&[1.0]);
            let moved: Vec<f64> =
                w.iter().zip(sizes).map(|(w, size)| w + step * draw() / size).collect();
            let bound = own - report.duality_gap.unwrap() - 1e-9 * own;
            assert!(objective(&settings, (&rows, &signs), &moved) >= bound, "{settings:?}");
        }
    }
}
