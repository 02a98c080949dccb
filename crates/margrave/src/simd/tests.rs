//! Every routine, on every instruction set that this processor has, against plain arithmetic.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const ROWS: usize = 77;
const WIDTH: usize = 13;

fn random<T: Real>(rng: &mut ChaCha8Rng, count: usize) -> Vec<T> {
    (0..count).map(|_| T::of(rng.random_range(-1.0..1.0))).collect()
}

fn wide<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

#[track_caller]
fn assert_near(isa: Isa, actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{}: {actual} is not {expected}", isa.name);
}

fn plain(formula: Formula, u: &[f64], v: &[f64], offsets: f64) -> f64 {
    let p = offsets + u.iter().zip(v).map(|(a, b)| a * b).sum::<f64>();
    let distance = offsets + u.iter().zip(v).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
    match formula {
        Formula::Dot => p,
        Formula::Power { gamma, coef0, degree } => (gamma * p + coef0).powi(degree as i32),
        Formula::Tanh { gamma, coef0 } => (gamma * p + coef0).tanh(),
        Formula::Exp2 => p.exp2(),
        Formula::Exp2OfDistance { rate } => (-rate * distance).exp2(),
    }
}

fn check_tiles<T: Real>(formula: Formula, sparse: bool) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let zero = T::default();
    let mut values: Vec<T> = random(&mut rng, ROWS * WIDTH);
    values.iter_mut().for_each(|value| *value = if rng.random() { zero } else { *value });
    values[..WIDTH].fill(zero);
    let rows: Vec<Vec<f64>> = values.chunks(WIDTH).map(wide).collect();
    let offset = |row: &Vec<f64>| T::of(-row.iter().map(|x| x * x).sum::<f64>() / 2.0);
    let offsets =
        rows.iter().map(|row| if formula == Formula::Exp2 { offset(row) } else { zero }).collect();
    let pattern = sparse.then(|| {
        let cells: Vec<usize> = (0..values.len()).filter(|&cell| values[cell] != zero).collect();
        values.retain(|&value| value != zero);
        SparsePattern {
            starts: (0..=ROWS)
                .map(|row| cells.partition_point(|cell| cell / WIDTH < row))
                .collect(),
            slots: cells.iter().map(|cell| (cell % WIDTH) as u32).collect(),
        }
    });
    let points = Points { width: WIDTH, values, pattern, rare: None, offsets };
    let expected = |i: u32, j: u32| {
        let [i, j] = [i as usize, j as usize];
        plain(formula, &rows[i], &rows[j], points.offsets[i].into() + points.offsets[j].into())
    };
    let (streamed, packed): (Vec<u32>, Vec<u32>) =
        ((0..ROWS as u32).collect(), (0..70).rev().collect());
    for isa in Isa::available() {
        let panels = Panels::pack(isa, &points, &packed);
        let stride = panels.padded();
        let mut weights: Vec<T> = random(&mut rng, packed.len());
        weights.resize(stride, zero);
        let (mut stored, mut sums) = (vec![zero; ROWS * stride], vec![1.0; ROWS]);
        panels.store_values(formula, &points, &streamed, &mut stored, stride);
        panels.add_weighted_sums(formula, &weights, &points, &streamed, &mut sums);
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
    let power = |degree| Formula::Power { gamma: 0.1, coef0: -0.4, degree };
    for sparse in [false, true] {
        check_tiles::<f32>(Formula::Exp2, sparse);
        for formula in [
            Formula::Dot,
            Formula::Exp2,
            power(0),
            power(5),
            Formula::Tanh { gamma: 2.0, coef0: 0.3 },
        ] {
            check_tiles::<f64>(formula, sparse);
        }
    }
    check_tiles::<f64>(Formula::Exp2OfDistance { rate: 0.3 }, false);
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
        panels.store_values(Formula::Exp2, &points, &[0], &mut powers, panels.padded());
        for (&power, &z) in powers.iter().zip(&points.offsets) {
            let expected = z.into().max(lowest).exp2();
            assert_near(isa, power.into() / expected, 1.0, T::EXP_ROUNDINGS * T::ROUNDING);
        }
    }
}

#[test]
fn exp2_keeps_its_stated_error() {
    check_exp2::<f32>(-60.0);
    check_exp2::<f64>(-500.0);
}

fn check_scans<T: Real>() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for (isa, length) in
        Isa::available().into_iter().flat_map(|isa| (1..20).map(move |n| (isa, n * PADDING)))
    {
        let (mut values, row): (Vec<T>, Vec<T>) =
            (random(&mut rng, length), random(&mut rng, length));
        let open: Vec<usize> = (0..length).filter(|_| rng.random()).collect();
        let mask = |closed: f64| -> Vec<T> {
            (0..length).map(|i| T::of(if open.contains(&i) { 0.0 } else { closed })).collect()
        };
        let before = wide(&values);
        let (top, position) =
            isa.update_and_find_top(&mut values, [(T::of(0.5), &row)], &mask(f64::NEG_INFINITY));
        let after = wide(&values);
        (0..length).for_each(|i| {
            assert_near(isa, after[i], before[i] + 0.5 * row[i].into(), 4.0 * T::ROUNDING)
        });
        assert_eq!(Some(&position), open.iter().max_by(|&&a, &&b| after[a].total_cmp(&after[b])));
        assert_eq!(top, values[position]);

        let diagonal = vec![T::of(1.1); length];
        let first = Top {
            value: top,
            position,
            row: &row,
            diagonal: &diagonal,
            least_curvature: T::of(1e-6),
        };
        let (bottom, partner) = isa.find_partner(&values, &mask(f64::INFINITY), first);
        let gain = |i: usize| (top.into() - after[i]).powi(2) / (2.2 - 2.0 * row[i].into());
        assert_eq!(bottom.into(), open.iter().map(|&i| after[i]).fold(f64::INFINITY, f64::min));
        assert!(open.contains(&partner) && open.iter().all(|&i| gain(i) <= 1.01 * gain(partner)));
    }
}

#[test]
fn scans_find_what_a_loop_finds() {
    check_scans::<f32>();
    check_scans::<f64>();
}

fn check_vectors<T: Real>() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let (length, stride) = (2 * PADDING, 3 * PADDING);
    for isa in Isa::available() {
        let table: Vec<T> = random(&mut rng, 20 * stride);
        let terms: Vec<(u32, T)> = (1..20).zip(random(&mut rng, 19)).collect();
        let mut sums = vec![1.0; length];
        isa.add_rows(&table, stride, &terms, &mut sums);
        let lines: Vec<(T, &[T])> =
            terms.iter().map(|&(row, c)| (c, &table[row as usize * stride..])).collect();
        let mut by_lines = vec![1.0; length];
        isa.add_lines(&lines, &mut by_lines);
        assert_eq!(by_lines, sums);
        for (i, &sum) in sums.iter().enumerate() {
            let products =
                terms.iter().map(|&(row, c)| c.into() * table[row as usize * stride + i].into());
            assert_near(isa, sum, 1.0 + products.sum::<f64>(), 50.0 * T::ROUNDING);
        }

        let (x, y) = (wide(&table[..75]), random::<f64>(&mut rng, 75));
        assert_near(
            isa,
            isa.dot(&table[..75], &y),
            x.iter().zip(&y).map(|(a, b)| a * b).sum(),
            1e-13,
        );
        let mut scaled = y.clone();
        isa.add_scaled(3.0, &x, &mut scaled);
        for i in 0..75 {
            assert_near(isa, scaled[i], y[i] + 3.0 * x[i], 1e-15);
        }
    }
}

#[test]
fn products_are_subtracted_from_the_diagonal_on() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let (stride, first) = (2 * PADDING, 21);
    let (band, before): (Vec<f64>, Vec<f64>) =
        (random(&mut rng, 7 * stride), random(&mut rng, 2 * UPDATED_ROWS * stride));
    for isa in Isa::available() {
        let mut rows = before.clone();
        isa.subtract_products(&band, stride, first, &mut rows);
        for (r, j) in (0..2 * UPDATED_ROWS).flat_map(|r| (first + r..stride).map(move |j| (r, j))) {
            let products: f64 = band.chunks(stride).map(|line| line[first + r] * line[j]).sum();
            assert_near(isa, rows[r * stride + j], before[r * stride + j] - products, 1e-14);
        }
    }
}

#[test]
fn vector_routines_match_loops() {
    check_vectors::<f32>();
    check_vectors::<f64>();
}

#[test]
fn sifting_matches_loops() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    for (isa, length) in
        Isa::available().into_iter().flat_map(|isa| [1, 64, 333].map(|length| (isa, length)))
    {
        let (first, second): (Vec<f64>, Vec<f64>) =
            (random(&mut rng, length), random(&mut rng, length));
        let sums: Vec<f64> = (0..length).map(|i| i as f64 + first[i] - second[i]).collect();
        assert_eq!(isa.tabulate([&first, &second], |i, [a, b]| f64::from(i) + a - b), sums);
        let smaller: Vec<u32> =
            (0..length as u32).filter(|&i| first[i as usize] < second[i as usize]).collect();
        assert_eq!(isa.positions(&first, &second, |a, b| a < b), smaller);
        let (largest, smallest) = isa.largest_and_smallest(&first, &second);
        assert!(first.contains(&largest) && first.iter().all(|&value| value <= largest));
        assert!(second.contains(&smallest) && second.iter().all(|&value| value >= smallest));
    }
}
