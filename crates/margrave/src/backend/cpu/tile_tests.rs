//! The tiles, on every instruction set that this processor has, against plain arithmetic.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::fixed_point_tile::{DENSE_RUN, Measure, STRETCHED_LENGTH};
use super::frame::Frame;
use super::placement::Placement;
use crate::data::Matrix;
use crate::kernel::{Definition, Kernel};
use crate::simd::tests::{assert_near, dot, random, wide};
use crate::simd::*;

const ROWS: usize = 77;

fn rbf() -> Placement {
    Placement::fast(Kernel::rbf(1.0).formula().unwrap())
}

/// The first two rows are zeros. Only the last rows use the last column.
fn features(columns: usize, density: f64) -> Matrix<'static> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let cell = |cell: usize| {
        let (row, column) = (cell / columns, cell % columns);
        let is_stored = match column {
            0 => row > 1,
            _ if column + 1 == columns => row >= 70,
            _ => row > 1 && rng.random_bool(density),
        };
        f64::from(is_stored) * rng.random_range(-1.0..1.0) / (density * columns as f64).sqrt()
    };
    Matrix::dense(Vec::from_iter((0..ROWS * columns).map(cell)), ROWS, columns).unwrap()
}

fn check_tiles<T: Real>(features: &Matrix, frame: &Frame, placement: Placement) {
    let (mut rng, zero) = (ChaCha8Rng::seed_from_u64(1), T::default());
    let points = frame.place::<T>(features, 0..ROWS, placement);
    let rows =
        Vec::from_iter((0..ROWS).map(|row| features.nonzeros(row, &mut Vec::new()).to_vec()));
    let expected = |i: u32, j: u32| placement.formula.value(&rows[i as usize], &rows[j as usize]);
    let (streamed, packed) = (Vec::from_iter(0..ROWS as u32), Vec::from_iter((0..70).rev()));
    for isa in Isa::available() {
        let panels = Panels::pack(isa, &points, &packed);
        let stride = panels.padded();
        let mut weights: Vec<T> = random(&mut rng, packed.len());
        weights.resize(stride, zero);
        let (mut stored, mut sums) = (vec![zero; ROWS * stride], vec![1.0; ROWS]);
        let lines = stored.chunks_mut(stride).map(|line| &mut line[..packed.len()]);
        panels.store_values(placement, &points, &streamed, &mut lines.collect::<Vec<_>>());
        panels.add_weighted_sums(placement, &weights, &points, &streamed, &mut sums);
        for (&i, stored) in streamed.iter().zip(stored.chunks(stride)) {
            let mut sum = 1.0;
            for (position, &j) in packed.iter().enumerate() {
                assert_near(isa, stored[position].into(), expected(i, j), 40.0 * T::ROUNDING);
                sum += weights[position].into() * expected(i, j);
            }
            assert_near(isa, sums[i as usize], sum, 400.0 * T::ROUNDING);
        }
    }
}

#[test]
fn tiles_match_the_plain_kernels() {
    let poly = |degree| Kernel::poly(degree, 0.1, -0.4);
    let kernels = [
        Kernel::rbf(0.7),
        Kernel::laplacian(0.2),
        Kernel::Tanimoto,
        Kernel::sigmoid(2.0, 0.3),
        poly(0),
        poly(1),
        poly(5),
    ];
    // Narrow and tall dense tiles, sparse ones, and sparse ones with an index of rare columns.
    for (columns, density) in [(13, 0.9), (61, 0.9), (40, 0.2), (200, 0.05)] {
        let features = features(columns, density);
        let frame = Frame::new(&features, &Vec::from_iter(0..70), 100);
        assert_eq!((frame.is_sparse(), frame.has_rare()), (density < 0.5, columns > 100));
        check_tiles::<f64>(&features, &frame, Placement::PRODUCTS);
        for formula in kernels.iter().filter_map(Kernel::formula) {
            check_tiles::<f32>(&features, &frame, Placement::fast(formula));
            check_tiles::<f64>(&features, &frame, Placement::fast(formula));
            check_tiles::<f64>(&features, &frame, Placement::exact(formula, frame.is_sparse()));
        }
    }
}

fn check_exp2<T: Real>(lowest: f64) {
    let count = 40_000;
    let mut offsets: Vec<T> =
        (0..count).map(|i| T::of(lowest * (i as f64 / count as f64).powi(3))).collect();
    offsets.push(T::of(f64::NEG_INFINITY));
    let points = Points { width: 0, values: vec![], pattern: None, rare: None, offsets };
    for isa in Isa::available() {
        let panels = Panels::pack(isa, &points, &(0..=count).collect::<Vec<u32>>());
        let mut powers = vec![T::default(); panels.padded()];
        panels.store_values(rbf(), &points, &[0], &mut [&mut powers]);
        for (&power, &z) in powers.iter().zip(&points.offsets) {
            let expected = z.into().max(lowest).exp2();
            assert_near(isa, power.into() / expected, 1.0, EXP_ROUNDINGS * T::ROUNDING);
        }
    }
}

#[test]
fn exp2_keeps_its_stated_error() {
    check_exp2::<f32>(-60.0);
    check_exp2::<f64>(-500.0);
}

#[test]
fn fixed_point_products_are_within_their_runs_roundings() {
    const WIDE: usize = 25 * DENSE_RUN;
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    // Rows of one sign make the largest sums.
    let rows: Vec<Vec<f64>> = (0..ROWS)
        .map(|_| random::<f64>(&mut rng, WIDE).iter().map(|x| x.abs()).collect())
        .collect();
    let stretch = |row: &Vec<f64>| {
        let factor = STRETCHED_LENGTH / squared_norm(row).sqrt();
        row.iter().map(|x| (x * factor) as f32).collect::<Vec<_>>()
    };
    let values: Vec<f32> = rows.iter().flat_map(stretch).collect();
    let all: Vec<u32> = (0..ROWS as u32).collect();
    for (isa, sparse) in Isa::available().into_iter().flat_map(|isa| [(isa, false), (isa, true)]) {
        let pattern = sparse.then(|| SparsePattern {
            starts: (0..=ROWS).map(|row| row * WIDE).collect(),
            slots: (0..ROWS * WIDE).map(|cell| (cell % WIDE) as u32).collect(),
        });
        let points = Points {
            width: WIDE,
            values: values.clone(),
            pattern,
            rare: None,
            offsets: vec![0.0; ROWS],
        };
        let panels = Panels::pack_fixed_point(isa, &points, &all[..70]);
        let mut products = vec![0; ROWS * panels.padded()];
        panels.whole_products(&points, &all, &mut products, panels.padded());
        for (u, products) in values.chunks(WIDE).zip(products.chunks(panels.padded())) {
            for (v, &product) in values.chunks(WIDE).zip(&products[..70]) {
                let exact = dot(&wide(u), &wide(v));
                assert_near(
                    isa,
                    product.into(),
                    exact,
                    2.0 * f32::ROUNDING * exact + WIDE as f64 / 4.0,
                );
            }
        }
    }
}

#[test]
fn finished_values_keep_their_stated_error() {
    let products: Vec<i32> = (0..640 * PADDING as i32).map(|at| -at * at).collect();
    let (scales, offsets) = (vec![1e-4; products.len()], vec![-0.25; products.len()]);
    let measures =
        (Measure { scale: 1e-3, offset: 0.25 }, Measure { scale: &*scales, offset: &*offsets });
    for isa in Isa::available() {
        let mut values = vec![0f32; products.len() - 3];
        isa.finish(rbf().formula, measures, &products, &mut values);
        for (&value, &product) in values.iter().zip(&products) {
            let share = f64::from(value) / (1e-7 * f64::from(product)).exp2();
            assert_near(isa, share, 1.0, NARROWED_ROUNDINGS * f32::ROUNDING);
        }
    }
}

#[test]
fn fixed_point_minima_are_exact() {
    const WIDE: usize = 37;
    let (mut rng, all) = (ChaCha8Rng::seed_from_u64(8), Vec::from_iter(0..ROWS as u32));
    // Some of these have the bits of a NaN, or of a subnormal number.
    let wholes = Vec::from_iter((0..ROWS * WIDE).map(|_| rng.random_range(-(1i32 << 24)..1 << 24)));
    for (isa, sparse) in Isa::available().into_iter().flat_map(|isa| [(isa, false), (isa, true)]) {
        let pattern = sparse.then(|| SparsePattern {
            starts: (0..=ROWS).map(|row| row * WIDE).collect(),
            slots: (0..ROWS * WIDE).map(|cell| (cell % WIDE) as u32).collect(),
        });
        let values = wholes.iter().map(|&whole| f32::from_bits(whole as u32)).collect();
        let points = Points { width: WIDE, values, pattern, rare: None, offsets: vec![0.0; ROWS] };
        let panels = Panels::pack_fixed_point(isa, &points, &all[..70]);
        let mut sums = vec![0; ROWS * panels.padded()];
        panels.whole_minima(&points, &all, &mut sums, panels.padded());
        for (u, sums) in wholes.chunks(WIDE).zip(sums.chunks(panels.padded())) {
            for (v, &sum) in wholes.chunks(WIDE).zip(&sums[..70]) {
                assert_eq!(
                    sum,
                    u.iter().zip(v).map(|(a, b)| a.min(b)).sum::<i32>(),
                    "{}",
                    isa.name
                );
            }
        }
    }
}
