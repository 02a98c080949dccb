//! The bounds on rounding, and the cache, against values in f64.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cache::RowState;
use super::matrix::CachedMatrix;
use super::*;
use crate::backend::{KernelMatrix, Precision, Targets};
use crate::data::Matrix;
use crate::kernel::Kernel;
use crate::run::{Run, RunOptions};

const ROWS: usize = 640;

/// Mostly positive, which is hardest on a sum, and with rows of very different lengths.
fn features(columns: usize, density: f64) -> Matrix<'static> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let cell = |cell: usize| {
        let length =
            [1.0, 0.1, 2.0, 0.0, 1.0][cell / columns % 5] / (density * columns as f64).sqrt();
        let is_stored = cell % columns < 4 || rng.random_bool(density);
        length * rng.random_range(-0.2..1.0) * f64::from(is_stored)
    };
    Matrix::dense((0..ROWS * columns).map(cell).collect::<Vec<f64>>(), ROWS, columns).unwrap()
}

fn gram<'a>(features: &'a Matrix, kernel: &Kernel, classes: u32, run: &Run) -> Gram<'a> {
    let class = |class| (0..ROWS as u32).filter(|row| row % classes == class).collect();
    let classes = (0..classes).map(class).collect();
    Gram::new(
        kernel,
        Rows { features, classes, table: None, wants_single: true, reuses_values: true },
        run,
    )
    .unwrap()
}

#[test]
fn every_f32_value_is_within_its_rounding_bound() {
    let (options, all) = (RunOptions::default(), Vec::from_iter(0..ROWS as u32));
    let run = options.start().unwrap();
    for (columns, density) in [(9, 1.0), (203, 1.0), (100, 0.1), (300, 0.2), (2000, 0.02)] {
        let features = features(columns, density);
        for kernel in [
            Kernel::rbf(3.0),
            Kernel::poly(4, 1.5, -0.5),
            Kernel::sigmoid(2.0, -0.3),
            Kernel::laplacian(0.3),
            Kernel::Tanimoto,
        ] {
            let gram = gram(&features, &kernel, 2, &run);
            let single = source::square(gram.single().unwrap(), &all, &run).unwrap();
            let (double, parts) =
                (source::square(gram.double(), &all, &run).unwrap(), gram.bound(true));
            for (i, j) in (0..ROWS).flat_map(|i| (0..ROWS).map(move |j| (i, j))) {
                let (value, exact) = (f64::from(single.row(i)[j]), double.row(i)[j]);
                let mut bound = parts.running[i] * parts.running[j];
                if !parts.relative.is_empty() {
                    let relative = parts.relative[i] * parts.relative[j] * value.abs();
                    bound = bound.min(relative + parts.absolute[i] * parts.absolute[j]);
                }
                assert!(
                    (value - exact).abs() <= bound,
                    "{kernel:?}, {columns}: {value} for {exact}"
                );
            }
        }
    }
}

#[test]
fn a_cache_gives_the_same_sums_whatever_it_holds() {
    let (options, features) = (RunOptions::default(), features(64, 1.0));
    let (run, mut rng) = (options.start().unwrap(), ChaCha8Rng::seed_from_u64(2));
    let mut some = |share: f64| Vec::from_iter((0..ROWS as u32).filter(|_| rng.random_bool(share)));
    for (classes, is_single) in [(2, true), (5, true), (2, false)] {
        let gram = gram(&features, &Kernel::rbf(1.0), classes, &run);
        let demand = Demand { cache_bytes: 600_000, magnification: 1.0, is_delicate: !is_single };
        let mut memory = KernelCaches::default();
        let mut matrix = CachedMatrix::new(&gram, demand, &mut memory, &run);
        assert_eq!(matrix.profile().is_single, is_single);
        for round in 0..12 {
            if round % 3 == 0 {
                matrix.focus(&some(0.8)).unwrap();
            }
            matrix.insert(some(0.15)).unwrap();
            let share = if round % 2 == 0 { 0.5 } else { 0.02 };
            let moves =
                Vec::from_iter(some(share).into_iter().map(|row| (row, f64::from(row).sin())));
            let rows = some(0.7);
            let (mut sums, mut errors) = (vec![0.0; rows.len()], vec![1e-12; rows.len()]);
            matrix
                .update_gradient(
                    &moves,
                    Targets { rows: &rows, gradient: &mut sums, errors: &mut errors },
                )
                .unwrap();
            let exact = matrix.gradient(Precision::Double, &moves, &rows).unwrap().unwrap();
            assert!((0..rows.len()).all(|at| (sums[at] - exact[at].0).abs() <= errors[at]));
            assert!(!matrix.positions(&rows, RowState::Cached).is_empty());
        }
    }
}
