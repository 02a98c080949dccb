//! A Cholesky factor M = UᵀU from which rows can be dropped.

use crate::simd::Isa;

pub(super) struct Cholesky {
    isa: Isa,
    size: usize,
    /// U, row after row. What lies below the diagonal means nothing.
    upper: Vec<f64>,
}

impl Cholesky {
    /// Factors the upper triangle of `matrix`; `None` if it is not positive definite, or if
    /// `should_stop` says so.
    pub fn new(
        isa: Isa,
        mut matrix: Vec<f64>,
        size: usize,
        should_stop: impl Fn() -> bool,
    ) -> Option<Self> {
        for i in 0..size {
            let (done, row) = matrix.split_at_mut(i * size);
            let row = &mut row[i..size];
            for earlier in done.chunks_exact(size) {
                isa.add_scaled(-earlier[i], &earlier[i..], row);
            }
            if row[0].is_nan() || row[0] <= 0.0 || (i % 64 == 63 && should_stop()) {
                return None;
            }
            let inverse = 1.0 / row[0].sqrt();
            row.iter_mut().for_each(|value| *value *= inverse);
        }
        Some(Self { isa, size, upper: matrix })
    }

    /// Replaces x by M⁻¹x. It must be 0 in the dropped rows, and stays so.
    pub fn solve(&self, x: &mut [f64]) {
        for (i, row) in self.upper.chunks_exact(self.size).enumerate() {
            x[i] /= row[i];
            if x[i] != 0.0 {
                self.isa.add_scaled(-x[i], &row[i + 1..], &mut x[i + 1..]);
            }
        }
        for (i, row) in self.upper.chunks_exact(self.size).enumerate().rev() {
            x[i] = (x[i] - self.isa.dot(&row[i + 1..], &x[i + 1..])) / row[i];
        }
    }

    /// Makes this the factor of M with row and column `dropped` replaced by the identity's.
    pub fn drop_row(&mut self, dropped: usize) {
        let size = self.size;
        let mut spill = self.upper[dropped * size..][..size].to_vec();
        self.upper[dropped * size..][..size].fill(0.0);
        (0..dropped).for_each(|i| self.upper[i * size + dropped] = 0.0);
        self.upper[dropped * size + dropped] = 1.0;
        for (i, row) in self.upper.chunks_exact_mut(size).enumerate().skip(dropped + 1) {
            if spill[i] != 0.0 {
                let length = (row[i] * row[i] + spill[i] * spill[i]).sqrt();
                self.isa.rotate(row[i] / length, spill[i] / length, &mut row[i..], &mut spill[i..]);
            }
        }
    }
}
