//! The two passes of a pair step over the working set.
//!
//! A *mask* is added to the values: 0 where a variable may move, and an infinity where it may not.
//! All slices have one length, a multiple of [`PADDING`](super::PADDING).

use fearless_simd::{dispatch, prelude::*};

use super::real::{Vector, load, splat};
use super::{Isa, Real};

impl Isa {
    /// Adds factor·row to `values` for each of `changes`, then finds the largest masked value
    /// and its position.
    pub fn update_and_find_top<T: Real, const N: usize>(
        self,
        values: &mut [T],
        changes: [(T, &[T]); N],
        mask: &[T],
    ) -> (T, usize) {
        dispatch!(self.level, simd => update_and_find_top(simd, values, changes, mask))
    }

    /// For the variable with the value `top`, finds the partner whose step gains about the most,
    /// (top − value)² / curvature. Returns the smallest masked value, and that partner.
    pub fn find_partner<T: Real>(self, values: &[T], mask: &[T], top: Top<T>) -> (T, usize) {
        dispatch!(self.level, simd => find_partner(simd, values, mask, top))
    }
}

/// The first variable of a pair.
#[derive(Clone, Copy)]
pub(crate) struct Top<'a, T> {
    pub value: T,
    pub position: usize,
    /// Its row of the kernel.
    pub row: &'a [T],
    pub diagonal: &'a [T],
    /// Stands in for a curvature that is zero or negative.
    pub least_curvature: T,
}

#[inline(always)]
fn update_and_find_top<S: Simd, T: Real, const N: usize>(
    simd: S,
    values: &mut [T],
    changes: [(T, &[T]); N],
    mask: &[T],
) -> (T, usize) {
    let lanes = Vector::<T, S>::LEN;
    let mut best = Best::<S, T>::new(simd);
    let chunks = values.chunks_exact_mut(lanes).zip(mask.chunks_exact(lanes));
    for (index, (values, mask)) in chunks.enumerate() {
        let mut value = load(simd, values);
        for (factor, row) in changes {
            value = load(simd, &row[index * lanes..]).mul_add(factor, value);
        }
        value.store_slice(values);
        best.offer(value + load(simd, mask));
    }
    best.finish()
}

#[inline(always)]
fn find_partner<S: Simd, T: Real>(simd: S, values: &[T], mask: &[T], top: Top<T>) -> (T, usize) {
    let lanes = Vector::<T, S>::LEN;
    let mut best = Best::<S, T>::new(simd);
    let mut lowest = splat(simd, T::of(f64::INFINITY));
    let own_diagonal = splat(simd, top.diagonal[top.position]);
    let candidates = values.chunks_exact(lanes).zip(mask.chunks_exact(lanes));
    let kernel = top.row.chunks_exact(lanes).zip(top.diagonal.chunks_exact(lanes));
    for ((values, mask), (row, diagonal)) in candidates.zip(kernel) {
        let value = load(simd, values) + load(simd, mask);
        lowest = lowest.min(value);
        let gap = (splat(simd, top.value) - value).max(T::of(0.0));
        let curvature = load(simd, row).mul_add(T::of(-2.0), load(simd, diagonal) + own_diagonal);
        best.offer(gap * gap * curvature.max(top.least_curvature).approximate_recip());
    }
    (lowest.reduce_min(), best.finish().1)
}

/// The running maximum of each lane, and where it was. Floats count exactly this far.
struct Best<S: Simd, T: Real> {
    value: Vector<T, S>,
    position: Vector<T, S>,
    next: Vector<T, S>,
}

impl<S: Simd, T: Real> Best<S, T> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let next = Vector::<T, S>::from_fn(simd, |lane| T::from(lane as u8));
        Self { value: splat(simd, T::of(f64::NEG_INFINITY)), position: next, next }
    }

    #[inline(always)]
    fn offer(&mut self, value: Vector<T, S>) {
        self.position = value.simd_gt(self.value).select(self.next, self.position);
        self.value = value.max(self.value);
        self.next += T::from(Vector::<T, S>::LEN as u8);
    }

    /// The maximum and its first position; position 0 if a NaN hides it.
    #[inline(always)]
    fn finish(self) -> (T, usize) {
        let value = self.value.reduce_max();
        let nowhere = splat(self.value.token(), T::of(f64::INFINITY));
        let position: f64 =
            self.value.simd_eq(value).select(self.position, nowhere).reduce_min().into();
        (value, if position.is_finite() { position as usize } else { 0 })
    }
}
