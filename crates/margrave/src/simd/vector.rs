//! Linear algebra on slices.

use fearless_simd::{dispatch, prelude::*};

use super::real::{Vector, load, splat};
use super::{Isa, Real};

/// Terms summed in their own precision before the sum is widened to f64.
pub(crate) const NARROW_TERMS: usize = 8;

impl Isa {
    /// sums[i] += Σ factor·table[row·stride + i] over the `terms` (row, factor).
    /// The length of `sums` is a multiple of two vectors.
    pub fn add_rows<T: Real>(
        self,
        table: &[T],
        stride: usize,
        terms: &[(u32, T)],
        sums: &mut [f64],
    ) {
        dispatch!(self.level, simd => add_rows(simd, table, stride, terms, sums));
    }

    /// y += factor·x.
    pub fn add_scaled(self, factor: f64, x: &[f64], y: &mut [f64]) {
        dispatch!(self.level, _ => y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x));
    }

    /// x·y, in f64.
    pub fn dot<T: Real>(self, x: &[T], y: &[f64]) -> f64 {
        dispatch!(self.level, simd => dot(simd, x, y))
    }

    /// (x, y) = (cos·x + sin·y, cos·y − sin·x).
    pub fn rotate(self, cos: f64, sin: f64, x: &mut [f64], y: &mut [f64]) {
        dispatch!(self.level, _ => for (x, y) in x.iter_mut().zip(y) {
            (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x);
        });
    }
}

#[inline(always)]
fn add_rows<S: Simd, T: Real>(
    simd: S,
    table: &[T],
    stride: usize,
    terms: &[(u32, T)],
    sums: &mut [f64],
) {
    let lanes = Vector::<T, S>::LEN;
    for terms in terms.chunks(NARROW_TERMS) {
        for (index, sums) in sums.chunks_exact_mut(2 * lanes).enumerate() {
            let mut totals = [splat(simd, T::of(0.0)); 2];
            for &(row, factor) in terms {
                let values = &table[row as usize * stride + index * 2 * lanes..][..2 * lanes];
                totals[0] = load(simd, values).mul_add(factor, totals[0]);
                totals[1] = load(simd, &values[lanes..]).mul_add(factor, totals[1]);
            }
            let (first, second) = sums.split_at_mut(lanes);
            T::add_widened(totals[0], first);
            T::add_widened(totals[1], second);
        }
    }
}

#[inline(always)]
fn dot<S: Simd, T: Real>(simd: S, x: &[T], y: &[f64]) -> f64 {
    const CHAINS: usize = 4;
    let lanes = S::f64s::LEN;
    let (x, y) = (x.chunks_exact(CHAINS * lanes), y[..x.len()].chunks_exact(CHAINS * lanes));
    let rest: f64 = x.remainder().iter().zip(y.remainder()).map(|(&x, y)| x.into() * y).sum();
    let mut totals = [splat::<S, f64>(simd, 0.0); CHAINS];
    for (x, y) in x.zip(y) {
        for (chain, total) in totals.iter_mut().enumerate() {
            let at = chain * lanes;
            let widened = S::f64s::from_fn(simd, |lane| x[at + lane].into());
            *total = widened.mul_add(load::<S, f64>(simd, &y[at..]), *total);
        }
    }
    ((totals[0] + totals[1]) + (totals[2] + totals[3])).reduce_sum() + rest
}
