//! Linear algebra on slices.

use fearless_simd::{dispatch, prelude::*};

use super::real::{Vector, load, splat};
use super::{Isa, Real};

/// Terms summed in their own precision before the sum is widened to f64.
pub(crate) const NARROW_TERMS: usize = 8;

/// Rows updated together by [`Isa::subtract_products`].
pub(crate) const UPDATED_ROWS: usize = 6;

impl Isa {
    /// sums[i] += Σ factor·line[i] over the `terms` (factor, line).
    /// The length of `sums` is a multiple of two vectors.
    pub fn add_lines<T: Real>(self, terms: &[(T, &[T])], sums: &mut [f64]) {
        dispatch!(self.level, simd => add_terms(simd, terms, |&term| term, sums));
    }

    /// The same for the `terms` (row, factor) of a table whose rows lie `stride` apart.
    pub fn add_rows<T: Real>(
        self,
        table: &[T],
        stride: usize,
        terms: &[(u32, T)],
        sums: &mut [f64],
    ) {
        let resolve = |&(row, factor): &(u32, T)| (factor, &table[row as usize * stride..]);
        dispatch!(self.level, simd => add_terms(simd, terms, resolve, sums));
    }

    /// rows[r][j] −= Σ_k band[k][first + r]·band[k][j], at least for every j ≥ first + r. Rows lie
    /// `stride` apart, a multiple of two vectors, and come in groups of [`UPDATED_ROWS`].
    pub fn subtract_products(self, band: &[f64], stride: usize, first: usize, rows: &mut [f64]) {
        dispatch!(self.level, simd => subtract_products(simd, band, stride, first, rows));
    }

    /// y += factor·x.
    pub fn add_scaled(self, factor: f64, x: &[f64], y: &mut [f64]) {
        dispatch!(self.level, _ => y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x));
    }

    /// x·y, in f64.
    pub fn dot<T: Real>(self, x: &[T], y: &[f64]) -> f64 {
        dispatch!(self.level, simd => dot(simd, x, y))
    }
}

#[inline(always)]
fn add_terms<'a, S: Simd, T: Real, Term>(
    simd: S,
    terms: &[Term],
    resolve: impl Fn(&Term) -> (T, &'a [T]),
    sums: &mut [f64],
) {
    let lanes = Vector::<T, S>::LEN;
    for terms in terms.chunks(NARROW_TERMS) {
        for (index, sums) in sums.chunks_exact_mut(2 * lanes).enumerate() {
            let mut totals = [splat(simd, T::of(0.0)); 2];
            for (factor, line) in terms.iter().map(&resolve) {
                let values = &line[index * 2 * lanes..][..2 * lanes];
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
fn subtract_products<S: Simd>(
    simd: S,
    band: &[f64],
    stride: usize,
    first: usize,
    rows: &mut [f64],
) {
    let (lanes, depth) = (S::f64s::LEN, band.len() / stride);
    // Both operands are copied together, since rows this far apart evict each other from the cache.
    let factors_of = |first: usize| {
        let factors =
            move |line: &[f64]| std::array::from_fn(|r| line.get(first + r).map_or(0.0, |f| -f));
        band.chunks_exact(stride).map(factors)
    };
    let starts = (first..first + rows.len() / stride).step_by(UPDATED_ROWS);
    let factors: Vec<[f64; UPDATED_ROWS]> = starts.flat_map(factors_of).collect();
    let mut strip = vec![[splat::<S, f64>(simd, 0.0); 2]; depth];
    for column in (first - first % (2 * lanes)..stride).step_by(2 * lanes) {
        for (packed, line) in strip.iter_mut().zip(band.chunks_exact(stride)) {
            *packed = [
                load::<S, f64>(simd, &line[column..]),
                load::<S, f64>(simd, &line[column + lanes..]),
            ];
        }
        for (rows, factors) in
            rows.chunks_exact_mut(UPDATED_ROWS * stride).zip(factors.chunks(depth.max(1)))
        {
            let mut totals = [[splat::<S, f64>(simd, 0.0); 2]; UPDATED_ROWS];
            for (packed, factors) in strip.iter().zip(factors) {
                for r in 0..UPDATED_ROWS {
                    totals[r][0] = packed[0].mul_add(factors[r], totals[r][0]);
                    totals[r][1] = packed[1].mul_add(factors[r], totals[r][1]);
                }
            }
            for r in 0..UPDATED_ROWS {
                let (left, right) = rows[r * stride + column..][..2 * lanes].split_at_mut(lanes);
                f64::add_widened::<S>(totals[r][0], left);
                f64::add_widened::<S>(totals[r][1], right);
            }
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
