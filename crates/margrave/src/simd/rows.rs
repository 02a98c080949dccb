//! Products of rows with one vector, and sums of rows.

use fearless_simd::{dispatch, prelude::*};

use super::real::{load, splat};
use super::{Isa, Points};

impl Isa {
    /// Adds w·(row) to each (row, sum).
    pub fn add_row_products<'s>(
        self,
        points: &Points<f64>,
        w: &[f64],
        targets: impl Iterator<Item = (u32, &'s mut f64)>,
    ) {
        dispatch!(self.level, simd => for (row, sum) in targets {
            *sum += match &points.pattern {
                None => dense_dot(simd, points.dense_row(row), w),
                Some(pattern) => {
                    let span = points.sparse_row(pattern, row);
                    sparse_dot(&pattern.slots[span.clone()], &points.values[span], w)
                }
            };
        });
    }

    /// w += Σ factor·(row) over the `terms` (row, factor).
    pub fn add_scaled_rows(self, points: &Points<f64>, terms: &[(u32, f64)], w: &mut [f64]) {
        dispatch!(self.level, _ => add_rows(points, terms, w, |value| value));
    }

    /// The same with each entry of the rows squared.
    pub fn add_squared_rows(self, points: &Points<f64>, terms: &[(u32, f64)], w: &mut [f64]) {
        dispatch!(self.level, _ => add_rows(points, terms, w, |value| value * value));
    }
}

#[inline(always)]
fn add_rows(points: &Points<f64>, terms: &[(u32, f64)], w: &mut [f64], map: impl Fn(f64) -> f64) {
    for &(row, factor) in terms {
        match &points.pattern {
            None => {
                for (w, &value) in w.iter_mut().zip(points.dense_row(row)) {
                    *w += factor * map(value);
                }
            }
            Some(pattern) => {
                let span = points.sparse_row(pattern, row);
                for (&slot, &value) in pattern.slots[span.clone()].iter().zip(&points.values[span])
                {
                    w[slot as usize] += factor * map(value);
                }
            }
        }
    }
}

#[inline(always)]
fn dense_dot<S: Simd>(simd: S, x: &[f64], w: &[f64]) -> f64 {
    let (x, w) = (x.chunks_exact(S::f64s::LEN), w[..x.len()].chunks_exact(S::f64s::LEN));
    let rest: f64 = x.remainder().iter().zip(w.remainder()).map(|(x, w)| x * w).sum();
    let mut total = splat::<S, f64>(simd, 0.0);
    for (x, w) in x.zip(w) {
        total = load::<S, f64>(simd, x).mul_add(load::<S, f64>(simd, w), total);
    }
    total.reduce_sum() + rest
}

#[inline(always)]
fn sparse_dot(slots: &[u32], values: &[f64], w: &[f64]) -> f64 {
    slots.iter().zip(values).map(|(&slot, value)| value * w[slot as usize]).sum()
}
