//! A rectangle of kernel values.

use crate::simd::{Aligned, PADDING, Real};

/// In a list of rows, one whose gradient is to be left alone.
pub(crate) const SKIP: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Block<T> {
    pub values: Aligned<T>,
    pub stride: usize,
}

impl<T: Real> Block<T> {
    pub(super) fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.next_multiple_of(PADDING);
        Self { values: Aligned::zeros(rows * stride), stride }
    }

    /// Afterwards its padding is 0, and its other values are arbitrary.
    pub(super) fn reshape(&mut self, rows: usize, columns: usize) {
        self.stride = columns.next_multiple_of(PADDING);
        if self.values.reuse(rows * self.stride) {
            self.values
                .chunks_mut(self.stride.max(1))
                .for_each(|line| line[columns..].fill(T::default()));
        }
    }

    /// With its padding.
    #[inline]
    pub fn row(&self, index: usize) -> &[T] {
        &self.values[index * self.stride..][..self.stride]
    }

    /// The first `columns` of every row.
    pub(super) fn lines(&mut self, columns: usize) -> Vec<&mut [T]> {
        self.values.chunks_mut(self.stride.max(1)).map(|line| &mut line[..columns]).collect()
    }
}
