//! Every routine, on every instruction set that this processor has, against plain arithmetic.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

pub(crate) fn random<T: Real>(rng: &mut ChaCha8Rng, count: usize) -> Vec<T> {
    (0..count).map(|_| T::of(rng.random_range(-1.0..1.0))).collect()
}

pub(crate) fn wide<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

pub(crate) fn dot(u: &[f64], v: &[f64]) -> f64 {
    u.iter().zip(v).map(|(a, b)| a * b).sum()
}

#[track_caller]
pub(crate) fn assert_near(isa: Isa, actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{}: {actual} is not {expected}", isa.name);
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
                assert_near(isa, product, dot(&row, vectors[at % 6]), 1e-14);
            }
        }
    }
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
