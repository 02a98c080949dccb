//! A Cholesky factor M = UᵀU.
//!
//! It is our own because faer 0.24 would add 35 crates to the 18 that this one needs, and a time
//! limit or Ctrl-C could not stop its factoring halfway.

use crate::simd::{Aligned, Isa, PADDING, UPDATED_ROWS};
use crate::threads;

/// Rows are finished this many at a time, and then subtracted from the rest in one pass. More makes
/// fewer passes, and leaves more to one thread.
const PANEL: usize = 8 * UPDATED_ROWS;

pub(crate) struct Cholesky {
    isa: Isa,
    size: usize,
    stride: usize,
    /// U, row after row. What lies below the diagonal means nothing.
    upper: Aligned<f64>,
}

impl Cholesky {
    /// Factors a matrix in the given storage. `fill(ridge, i, row)` writes its row i from the diagonal
    /// on. Rounding can leave a matrix indefinite, so each of the `ridges` is tried in turn. `None`
    /// if none is enough, or if `should_stop` says so.
    pub fn new(
        (size, upper): (usize, Aligned<f64>),
        ridges: impl IntoIterator<Item = f64>,
        fill: impl Fn(f64, usize, &mut [f64]) + Sync,
        should_stop: impl Fn() -> bool,
    ) -> Option<Self> {
        let mut factor =
            Self { isa: Isa::chosen(), size, stride: size.next_multiple_of(PADDING), upper };
        for ridge in ridges {
            if factor.attempt(|i, row| fill(ridge, i, row), &should_stop) {
                return Some(factor);
            }
            if should_stop() {
                break;
            }
        }
        None
    }

    fn attempt(
        &mut self,
        fill: impl Fn(usize, &mut [f64]) + Sync,
        should_stop: impl Fn() -> bool,
    ) -> bool {
        let Self { isa, size, stride, ref mut upper } = *self;
        upper.reuse(size.next_multiple_of(UPDATED_ROWS) * stride);
        upper[size * stride..].fill(0.0);
        let panels = upper[..size * stride].chunks_mut(PANEL * stride).zip((0..).step_by(PANEL));
        threads::for_each(16 * size * size, panels, |(panel, first)| {
            panel.fill(0.0);
            panel.chunks_mut(stride).zip(first..).for_each(|(row, i)| fill(i, &mut row[i..size]));
        });
        for first in (0..size).step_by(PANEL) {
            let rows = PANEL.min(size - first);
            let (panel, rest) = upper[first * stride..].split_at_mut(rows * stride);
            if should_stop() || !finish_panel(isa, panel, stride, first) {
                return false;
            }
            let (panel, next) = (&*panel, first + rows);
            let tasks = rest.chunks_mut(PANEL * stride).zip((next..size).step_by(PANEL));
            threads::for_each(PANEL * (size - next).pow(2), tasks, |(rows, first)| {
                isa.subtract_products(panel, stride, first, rows);
            });
        }
        true
    }

    pub fn into_storage(self) -> Aligned<f64> {
        self.upper
    }

    fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> + DoubleEndedIterator {
        self.upper.chunks_exact(self.stride).take(self.size).map(|row| &row[..self.size])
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
        for (i, row) in self.rows().enumerate() {
            for x in vectors.iter_mut().filter(|x| x[i] != 0.0) {
                x[i] /= row[i];
                self.isa.add_scaled(-x[i], &row[i + 1..], &mut x[i + 1..]);
            }
        }
        self.substitute_back(vectors);
    }

    /// Replaces each x by U⁻¹x. That turns white noise into noise with the covariance M⁻¹.
    pub fn substitute_back(&self, vectors: &mut [Vec<f64>]) {
        for (i, row) in self.rows().enumerate().rev() {
            for x in &mut *vectors {
                x[i] = (x[i] - self.isa.dot(&row[i + 1..], &x[i + 1..])) / row[i];
            }
        }
    }
}

/// Factors rows from which all earlier panels have been subtracted; false at a pivot that is not
/// positive.
fn finish_panel(isa: Isa, panel: &mut [f64], stride: usize, first: usize) -> bool {
    for (offset, i) in (0..panel.len()).step_by(stride).zip(first..) {
        let in_group = (i - first) % UPDATED_ROWS;
        let (done, rest) = panel.split_at_mut(offset);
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
            let fill = |_: f64, i: usize, row: &mut [f64]| {
                (i..).zip(row).for_each(|(j, value)| *value = entry(i, j))
            };
            let factor = Cholesky::new((size, Aligned::default()), [0.0], fill, || false).unwrap();
            let x: Vec<f64> = (0..size).map(|i| (i as f64).cos()).collect();
            let product = |i: usize| (0..size).map(|j| entry(i, j) * x[j]).sum();
            let mut solved = [(0..size).map(product).collect::<Vec<f64>>()];
            factor.solve(&mut solved);
            assert!(solved[0].iter().zip(&x).all(|(a, b)| (a - b).abs() < 1e-10), "size {size}");
        }
    }

    #[test]
    fn it_takes_the_first_ridge_that_makes_the_matrix_definite() {
        // The eigenvalues are 3 and −1, plus the ridge.
        let fill = |ridge: f64, _: usize, row: &mut [f64]| {
            row.fill(2.0);
            row[0] = 1.0 + ridge;
        };
        let factor =
            |ridges: [f64; 3]| Cholesky::new((2, Aligned::default()), ridges, fill, || false);
        assert!(factor([0.0, 0.1, 0.5]).is_none());
        let solution = factor([0.0, 2.0, 9.0]).unwrap().solved(vec![5.0, 5.0]);
        assert!(solution.iter().all(|value| (value - 1.0).abs() < 1e-14));
    }
}
