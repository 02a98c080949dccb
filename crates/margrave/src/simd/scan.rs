//! The two passes of an SMO step over the working set.
//!
//! A *mask* is added to the values: 0 where a variable may move, and an infinity where it may not.
//! All slices have one length, a multiple of [`PADDING`](super::PADDING).

use fearless_simd::{dispatch, prelude::*};

use super::real::{Vector, load, splat};
use super::{Isa, Real, prefetch};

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
    /// (top − value)² / curvature.
    pub fn find_partner<T: Real>(self, values: &[T], mask: &[T], top: Top<T>) -> Partner<T> {
        dispatch!(self.level, simd => find_partner(simd, values, mask, top))
    }
}

/// The first variable of a pair.
#[derive(Clone, Copy)]
pub(crate) struct Top<'a, T> {
    pub value: T,
    pub own_diagonal: T,
    /// Its row of the kernel.
    pub row: &'a [T],
    pub diagonal: &'a [T],
    /// Stands in for a curvature that is zero or negative.
    pub least_curvature: T,
}

pub(crate) struct Partner<T> {
    pub position: usize,
    pub gain: f64,
    /// The smallest masked value.
    pub bottom: T,
}

/// A row is fetched this many bytes ahead, since it seldom lies in a near cache.
const AHEAD_BYTES: usize = 1024;

#[inline(always)]
fn update_and_find_top<S: Simd, T: Real, const N: usize>(
    simd: S,
    values: &mut [T],
    changes: [(T, &[T]); N],
    mask: &[T],
) -> (T, usize) {
    let lanes = Vector::<T, S>::LEN;
    let mut best = Best::<S, T>::new(simd);
    let length = values.len();
    let changes = changes.map(|(factor, row)| (factor, &row[..length]));
    let chunks = values.chunks_exact_mut(2 * lanes).zip(mask.chunks_exact(2 * lanes));
    for (index, (values, mask)) in chunks.enumerate() {
        let mut masked = [splat(simd, T::default()); 2];
        // The first row has just been read in the search for its partner.
        if let Some((_, row)) = changes.get(1) {
            prefetch(row, 2 * index * lanes + AHEAD_BYTES / size_of::<T>());
        }
        for half in 0..2 {
            let values = &mut values[half * lanes..][..lanes];
            let mut value = load(simd, values);
            for (factor, row) in changes {
                value = load(simd, &row[(2 * index + half) * lanes..]).mul_add(factor, value);
            }
            value.store_slice(values);
            masked[half] = value + load(simd, &mask[half * lanes..]);
        }
        best.offer(masked[0].max(masked[1]));
    }
    let (top, first) = best.finish();
    (top, if values[first] + mask[first] == top { first } else { first + lanes })
}

#[inline(always)]
fn find_partner<S: Simd, T: Real>(simd: S, values: &[T], mask: &[T], top: Top<T>) -> Partner<T> {
    let lanes = Vector::<T, S>::LEN;
    let mut best = Best::<S, T>::new(simd);
    let mut lowest = splat(simd, T::of(f64::INFINITY));
    let own_diagonal = top.own_diagonal;
    let candidates = values.chunks_exact(2 * lanes).zip(mask.chunks_exact(2 * lanes));
    let kernel = top.row.chunks_exact(2 * lanes).zip(top.diagonal.chunks_exact(2 * lanes));
    for ((values, mask), (row, diagonal)) in candidates.zip(kernel) {
        prefetch(row, AHEAD_BYTES / size_of::<T>());
        let (mut masked, mut gains) = ([lowest; 2], [lowest; 2]);
        for half in 0..2 {
            let at = half * lanes;
            masked[half] = load(simd, &values[at..]) + load(simd, &mask[at..]);
            let gap = splat(simd, top.value) - masked[half];
            let diagonals = load(simd, &diagonal[at..]) + own_diagonal;
            let curvature = load(simd, &row[at..]).mul_add(T::of(-2.0), diagonals);
            gains[half] = gap * gap.abs() * curvature.max(top.least_curvature).approximate_recip();
        }
        lowest = lowest.min(masked[0].min(masked[1]));
        best.offer(gains[0].max(gains[1]));
    }
    let gain = |j: usize| {
        let gap: f64 = (top.value - values[j] - mask[j]).into();
        let curvature: f64 = (top.diagonal[j] + own_diagonal - top.row[j] - top.row[j]).into();
        gap * gap.abs() / curvature.max(top.least_curvature.into())
    };
    let first = best.finish().1;
    let (own, other) = ((gain(first), first), (gain(first + lanes), first + lanes));
    let (gain, position) = if own.0 >= other.0 { own } else { other };
    Partner { position, gain, bottom: lowest.reduce_min() }
}

/// The running maximum of each lane, and where it was. Two vectors are offered as their maximum,
/// under the positions of the first, which halves the bookkeeping.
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
        self.next += T::from(2 * Vector::<T, S>::LEN as u8);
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
