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
        let lines = stored.chunks_mut(stride).map(|line| &mut line[..packed.len()]);
        panels.store_values(formula, &points, &streamed, &mut lines.collect::<Vec<_>>());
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
        let tanh = Formula::Tanh { gamma: 2.0, coef0: 0.3 };
        for formula in [Formula::Dot, Formula::Exp2, power(0), power(1), power(5), tanh] {
            check_tiles::<f32>(formula, sparse);
            check_tiles::<f64>(formula, sparse);
        }
    }
    check_tiles::<f64>(Formula::Exp2OfDistance { rate: 0.3 }, false);
}

#[test]
fn cross_products_match_plain_ones() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for width in [0, 3, 8, 37] {
        let (table, rows): (Vec<f32>, _) = (random(&mut rng, 9 * width), [8, 0, 3, 3, 5]);
        let vectors: Vec<Vec<f64>> = (0..6).map(|_| random(&mut rng, width + 1)).collect();
        let vectors: Vec<&[f64]> = vectors.iter().map(Vec::as_slice).collect();
        for isa in Isa::available() {
            let mut products = [f64::NAN; 5 * 6];
            isa.cross_products((&table, width), &rows, &vectors, &mut products);
            for (at, product) in products.into_iter().enumerate() {
                let row = wide(&table[rows[at / 6] as usize * width..][..width]);
                assert_near(isa, product, plain(Formula::Dot, &row, vectors[at % 6], 0.0), 1e-14);
            }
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
        panels.store_values(Formula::Exp2, &points, &[0], &mut [&mut powers]);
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
            own_diagonal: diagonal[position],
            row: &row,
            diagonal: &diagonal,
            least_curvature: T::of(1e-6),
        };
        let Partner { bottom, position: partner, .. } =
            isa.find_partner(&values, &mask(f64::INFINITY), first);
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
        let mut by_spans = vec![1.0; 2 * length];
        isa.add_spans((&table, stride), [(1, &terms[..])].into_iter(), (&mut by_spans, length));
        assert_eq!(by_spans, [vec![1.0; length], sums.clone()].concat());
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
        let (weights, sizes) = (random::<f64>(&mut rng, stride), random::<f64>(&mut rng, stride));
        let tables =
            [0, 1].map(|_| WeighedTable { values: &table, weights: &weights, sizes: &sizes });
        let (rows, mut totals) = ([3, 0, 19, 7, 7], [(0.0, 0.0); 5]);
        isa.weigh_rows::<T, true>(&tables, &rows, &mut totals);
        for (row, (total, size)) in rows.into_iter().zip(totals) {
            let line = wide(&table[row as usize * stride..][..stride]);
            assert_near(
                isa,
                total,
                line.iter().zip(&weights).map(|(x, w)| 2.0 * x * w).sum(),
                1e-13,
            );
            assert_near(
                isa,
                size,
                line.iter().zip(&sizes).map(|(x, s)| 2.0 * x.abs() * s).sum(),
                1e-13,
            );
        }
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

fn check_mirror<T: Real>() {
    let values: Vec<T> = random(&mut ChaCha8Rng::seed_from_u64(6), 37 * 50);
    let from: Vec<&[T]> = values.chunks(50).collect();
    for (isa, count) in Isa::available().into_iter().flat_map(|isa| [3, 8, 22].map(|n| (isa, n))) {
        let mut copy = vec![T::default(); count * from.len()];
        isa.mirror(&from, 5, &mut copy.chunks_mut(from.len()).collect::<Vec<_>>());
        assert!(copy.iter().enumerate().all(|(at, &value)| value == from[at % 37][5 + at / 37]));
    }
}

#[test]
fn mirroring_transposes() {
    check_mirror::<f32>();
    check_mirror::<f64>();
}

#[test]
fn careful_products_are_within_their_runs_roundings() {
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
        let panels = Panels::pack_carefully(isa, &points, &all[..70]);
        let mut products = vec![0; ROWS * panels.padded()];
        panels.whole_products(&points, &all, &mut products, panels.padded());
        for (u, products) in values.chunks(WIDE).zip(products.chunks(panels.padded())) {
            for (v, &product) in values.chunks(WIDE).zip(&products[..70]) {
                let exact = plain(Formula::Dot, &wide(u), &wide(v), 0.0);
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
        isa.finish(Formula::Exp2, measures, &products, &mut values);
        for (&value, &product) in values.iter().zip(&products) {
            let share = f64::from(value) / (1e-7 * f64::from(product)).exp2();
            assert_near(isa, share, 1.0, NARROWED_ROUNDINGS * f32::ROUNDING);
        }
    }
}
