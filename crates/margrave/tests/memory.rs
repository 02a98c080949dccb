//! Peak memory, in a process of its own.
#![cfg(target_os = "linux")]

use margrave::{Dataset, Kernel, Labels, Matrix, RunOptions, Status, Svm};
use rand::{RngExt, SeedableRng};

fn peak_megabytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() / 1024
}

#[test]
fn two_distant_blobs_of_200_000_rows_fit_within_the_budget() {
    let (rows, budget) = (200_000, 16);
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let cell = |cell: usize| 1000.0 * (cell / 2 % 2) as f64 + rng.random_range(-1.0..1.0);
    let features = Matrix::dense((0..2 * rows).map(cell).collect::<Vec<f64>>(), rows, 2).unwrap();
    let data = Dataset::new(features, Labels::new((0..rows).map(|row| row % 2 == 1))).unwrap();
    let before = peak_megabytes();
    for kernel in [Kernel::rbf(0.5), Kernel::default(), Kernel::Linear] {
        let options = RunOptions::default().cache_mb(budget as f64);
        let model = Svm::default().kernel(kernel).fit(&data, &options).unwrap();
        assert_eq!(model.report().status, Status::Converged);
        assert_eq!(
            model.predict_indices(data.features(), &options).unwrap(),
            data.targets().labels().unwrap().indices()
        );
    }
    let state_per_row = 400;
    assert!(peak_megabytes() - before <= budget + rows * state_per_row / (1 << 20));
}
