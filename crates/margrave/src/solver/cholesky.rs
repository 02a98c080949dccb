//! A Cholesky factor M = UᵀU.
//!
//! It is our own because faer 0.24 would add 35 crates to the 18 that this one needs, and a time
//! limit or Ctrl-C could not stop its factoring halfway.

use crate::simd::{Aligned, Isa, PADDING, UPDATED_ROWS};
use crate::threads;

/// Rows are finished this many at a time, and then subtracted from the rest in one pass. More makes
/// fewer passes, and leaves more to one thread.
const BAND: usize = 8 * UPDATED_ROWS;

pub(crate) struct Cholesky {
    isa: Isa,
    size: usize,
    stride: usize,
    /// U, row after row. What lies below the diagonal means nothing.
    upper: Aligned<f64>,
}

impl Cholesky {
    /// Factors the matrix whose row i `fill` writes, from the diagonal on, in used storage. `None` if it is not
    /// positive definite, or if `should_stop` says so.
    pub fn new(
        isa: Isa,
        (size, mut upper): (usize, Aligned<f64>),
        fill: impl Fn(usize, &mut [f64]) + Sync,
        should_stop: impl Fn() -> bool,
    ) -> Option<Self> {
        let stride = size.next_multiple_of(PADDING);
        upper.reuse(size.next_multiple_of(UPDATED_ROWS) * stride);
        upper[size * stride..].fill(0.0);
        let bands = upper[..size * stride].chunks_mut(BAND * stride).zip((0..).step_by(BAND));
        threads::for_each(16 * size * size, bands, |(band, first)| {
            band.fill(0.0);
            band.chunks_mut(stride).zip(first..).for_each(|(row, i)| fill(i, &mut row[i..size]));
        });
        for first in (0..size).step_by(BAND) {
            let rows = BAND.min(size - first);
            let (band, rest) = upper[first * stride..].split_at_mut(rows * stride);
            if should_stop() || !finish_band(isa, band, stride, first) {
                return None;
            }
            let (band, next) = (&*band, first + rows);
            let tasks = rest.chunks_mut(BAND * stride).zip((next..size).step_by(BAND));
            threads::for_each(BAND * (size - next).pow(2), tasks, |(rows, first)| {
                isa.subtract_products(band, stride, first, rows);
            });
        }
        Some(Self { isa, size, stride, upper })
    }

    pub fn into_storage(self) -> Aligned<f64> {
        self.upper
    }

    /// M⁻¹x.
    pub fn solved(&self, x: Vec<f64>) -> Vec<f64> {
        let mut vectors = [x];
        self.solve(&mut vectors);
        let [solution] = vectors;
        solution
    }

    /// Replaces each x by M⁻¹x.
    pub fn solve(&self, vectors: &mut [Vec<f64>]) {
        let rows =
            || self.upper.chunks_exact(self.stride).take(self.size).map(|row| &row[..self.size]);
        for (i, row) in rows().enumerate() {
            for x in vectors.iter_mut().filter(|x| x[i] != 0.0) {
                x[i] /= row[i];
                self.isa.add_scaled(-x[i], &row[i + 1..], &mut x[i + 1..]);
            }
        }
        for (i, row) in rows().enumerate().rev() {
            for x in &mut *vectors {
                x[i] = (x[i] - self.isa.dot(&row[i + 1..], &x[i + 1..])) / row[i];
            }
        }
    }
}

/// Factors rows from which all earlier bands have been subtracted; false at a pivot that is not
/// positive.
fn finish_band(isa: Isa, band: &mut [f64], stride: usize, first: usize) -> bool {
    for (offset, i) in (0..band.len()).step_by(stride).zip(first..) {
        let in_group = (i - first) % UPDATED_ROWS;
        let (done, rest) = band.split_at_mut(offset);
        if in_group == 0 && rest.len() >= UPDATED_ROWS * stride {
            isa.subtract_products(done, stride, i, &mut rest[..UPDATED_ROWS * stride]);
        }
        let is_whole_group = rest.len() + in_group * stride >= UPDATED_ROWS * stride;
        let pending = if is_whole_group { &done[offset - in_group * stride..] } else { done };
        let row = &mut rest[i..stride];
        pending
            .chunks_exact(stride)
            .for_each(|earlier| isa.add_scaled(-earlier[i], &earlier[i..], row));
        if row[0].is_nan() || row[0] <= 0.0 {
            return false;
        }
        let inverse = 1.0 / row[0].sqrt();
        row.iter_mut().for_each(|value| *value *= inverse);
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(i: usize, j: usize) -> f64 {
        1.0 / (1 + i.abs_diff(j)) as f64
    }

    #[test]
    fn it_solves_systems_of_any_size() {
        for size in [1, 5, 6, 47, 48, 49, 100, 203] {
            let fill = |i: usize, row: &mut [f64]| {
                (i..).zip(row).for_each(|(j, value)| *value = entry(i, j))
            };
            let factor =
                Cholesky::new(Isa::chosen(), (size, Aligned::default()), fill, || false).unwrap();
            let x: Vec<f64> = (0..size).map(|i| (i as f64).cos()).collect();
            let product = |i: usize| (0..size).map(|j| entry(i, j) * x[j]).sum();
            let mut solved = [(0..size).map(product).collect::<Vec<f64>>()];
            factor.solve(&mut solved);
            assert!(solved[0].iter().zip(&x).all(|(a, b)| (a - b).abs() < 1e-10), "size {size}");
        }
    }
}
