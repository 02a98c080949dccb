//! Linear algebra on slices.

use fearless_simd::{dispatch, prelude::*};

use super::real::{load, splat};
use super::unit::{Lanes, Unit, lanes, line, with_unit};
use super::{Isa, Real};

/// Terms summed in their own precision before the sum is widened to f64.
pub(crate) const NARROW_TERMS: usize = 8;

/// Rows updated together by [`Isa::subtract_products`].
pub(crate) const UPDATED_ROWS: usize = 6;

impl Isa {
    /// sums[i] += Σ factor·row[i] over the `terms` (row, factor) of a table whose rows lie `stride`
    /// apart. The length of `sums` is a multiple of two vectors.
    pub fn add_rows<T: Real>(
        self,
        table: &[T],
        stride: usize,
        terms: &[(u32, T)],
        sums: &mut [f64],
    ) {
        with_unit!(self, unit => add_terms(unit, (table, stride), terms, sums));
    }

    /// The same for many short sums over a small table: each (index, terms) is added to the `width`
    /// sums from index·width on. That is a multiple of one vector.
    pub fn add_spans<'t, T: Real>(
        self,
        table: (&[T], usize),
        spans: impl Iterator<Item = (usize, &'t [(u32, T)])>,
        (sums, width): (&mut [f64], usize),
    ) {
        with_unit!(self, unit => for (index, terms) in spans {
            add_span(unit, table, terms, &mut sums[index * width..][..width]);
        });
    }

    /// rows[r][j] −= Σ_k panel[k][first + r]·panel[k][j], at least for every j ≥ first + r. Rows lie
    /// `stride` apart, a multiple of two vectors, and come in groups of [`UPDATED_ROWS`].
    pub fn subtract_products(self, panel: &[f64], stride: usize, first: usize, rows: &mut [f64]) {
        dispatch!(self.level, simd => subtract_products(simd, panel, stride, first, rows));
    }

    /// y += factor·x.
    pub fn add_scaled<T: Real>(self, factor: f64, x: &[T], y: &mut [f64]) {
        dispatch!(self.level, _ => y.iter_mut().zip(x).for_each(|(y, &x)| *y += factor * x.into()));
    }

    /// The products of some `rows` of a table of this width with the `vectors`, row after row.
    pub fn cross_products<T: Real>(
        self,
        table: (&[T], usize),
        rows: &[u32],
        vectors: &[&[f64]],
        out: &mut [f64],
    ) {
        with_unit!(self, unit => cross_products(unit, table, rows, vectors, out));
    }

    /// x·y, in f64.
    pub fn dot<T: Real>(self, x: &[T], y: &[f64]) -> f64 {
        with_unit!(self, unit => dot(unit, x, y))
    }

    /// For each of the `rows`, the sum of its products with the weights of all the tables, in f64.
    /// If `SIZED`, also that of its absolute values with their sizes.
    pub fn weigh_rows<T: Real, const SIZED: bool>(
        self,
        tables: &[WeighedTable<T>],
        rows: &[u32],
        out: &mut [(f64, f64)],
    ) {
        with_unit!(self, unit => weigh_rows::<_, T, SIZED>(unit, tables, rows, out));
    }
}

/// Rows of values, and a weight and a size for each column. Their number is a multiple of
/// [`PADDING`](super::PADDING).
pub(crate) struct WeighedTable<'a, T> {
    pub values: &'a [T],
    pub weights: &'a [f64],
    pub sizes: &'a [f64],
}

/// Sums that are made side by side, because each alone waits on itself.
const CHAINS: usize = 4;

#[inline(always)]
fn add_span<U: Unit, T: Real>(
    unit: U,
    (table, stride): (&[T], usize),
    terms: &[(u32, T)],
    sums: &mut [f64],
) {
    let (length, mut first) = (lanes::<U, T>(), 0);
    while sums.len() - first >= CHAINS * length {
        add_columns::<U, T, CHAINS>(unit, (&table[first..], stride), terms, &mut sums[first..]);
        first += CHAINS * length;
    }
    if sums.len() - first >= 2 * length {
        add_columns::<U, T, 2>(unit, (&table[first..], stride), terms, &mut sums[first..]);
        first += 2 * length;
    }
    if first < sums.len() {
        add_columns::<U, T, 1>(unit, (&table[first..], stride), terms, &mut sums[first..]);
    }
}

#[inline(always)]
fn add_columns<U: Unit, T: Real, const V: usize>(
    unit: U,
    (table, stride): (&[T], usize),
    terms: &[(u32, T)],
    sums: &mut [f64],
) {
    for terms in terms.chunks(NARROW_TERMS) {
        let mut totals = [unit.splat(T::default()); V];
        for &(row, factor) in terms {
            let values = line::<U, T, V>(unit, &table[row as usize * stride..]);
            for v in 0..V {
                totals[v] = values[v].mul_add(unit.splat(factor), totals[v]);
            }
        }
        for v in 0..V {
            unit.add_wide::<T>(totals[v], &mut sums[v * lanes::<U, T>()..]);
        }
    }
}

#[inline(always)]
fn add_terms<U: Unit, T: Real>(
    unit: U,
    (table, stride): (&[T], usize),
    terms: &[(u32, T)],
    sums: &mut [f64],
) {
    let (length, width) = (lanes::<U, T>(), 2 * lanes::<U, T>());
    for terms in terms.chunks(NARROW_TERMS) {
        // A short last group repeats its first line with the factor 0.
        let mut lines = [&table[terms[0].0 as usize * stride..][..sums.len()]; NARROW_TERMS];
        let mut factors = [unit.splat(T::default()); NARROW_TERMS];
        for (at, &(row, factor)) in terms.iter().enumerate() {
            (factors[at], lines[at]) =
                (unit.splat(factor), &table[row as usize * stride..][..sums.len()]);
        }
        for (sums, first) in sums.chunks_exact_mut(width).zip((0..).step_by(width)) {
            let mut totals = [unit.splat(T::default()); 2];
            for at in 0..NARROW_TERMS {
                let values = line::<U, T, 2>(unit, &lines[at][first..first + width]);
                totals[0] = values[0].mul_add(factors[at], totals[0]);
                totals[1] = values[1].mul_add(factors[at], totals[1]);
            }
            unit.add_wide::<T>(totals[0], sums);
            unit.add_wide::<T>(totals[1], &mut sums[length..]);
        }
    }
}

#[inline(always)]
fn subtract_products<S: Simd>(
    simd: S,
    panel: &[f64],
    stride: usize,
    first: usize,
    rows: &mut [f64],
) {
    let (lanes, depth) = (S::f64s::LEN, panel.len() / stride);
    // Both operands are copied together, since rows this far apart evict each other from the cache.
    let factors_of = |first: usize| {
        let factors =
            move |line: &[f64]| std::array::from_fn(|r| line.get(first + r).map_or(0.0, |f| -f));
        panel.chunks_exact(stride).map(factors)
    };
    let starts = (first..first + rows.len() / stride).step_by(UPDATED_ROWS);
    let factors: Vec<[f64; UPDATED_ROWS]> = starts.flat_map(factors_of).collect();
    let mut strip = vec![[splat::<S, f64>(simd, 0.0); 2]; depth];
    for column in (first - first % (2 * lanes)..stride).step_by(2 * lanes) {
        for (packed, line) in strip.iter_mut().zip(panel.chunks_exact(stride)) {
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
fn dot<U: Unit, T: Real>(unit: U, x: &[T], y: &[f64]) -> f64 {
    let (length, width) = (lanes::<U, f64>(), CHAINS * lanes::<U, f64>());
    let (x, y) = (x.chunks_exact(width), y[..x.len()].chunks_exact(width));
    let rest: f64 = x.remainder().iter().zip(y.remainder()).map(|(&x, y)| x.into() * y).sum();
    let mut totals = [unit.splat(0.0); CHAINS];
    for (x, y) in x.zip(y) {
        for chain in 0..CHAINS {
            let at = chain * length;
            totals[chain] = unit.load_wide(&x[at..]).mul_add(unit.load(&y[at..]), totals[chain]);
        }
    }
    ((totals[0] + totals[1]) + (totals[2] + totals[3])).sum() + rest
}

/// Three rows meet four vectors, whose twelve sums fill the registers of AVX2.
#[inline(always)]
fn cross_products<U: Unit, T: Real>(
    unit: U,
    (table, width): (&[T], usize),
    rows: &[u32],
    vectors: &[&[f64]],
    out: &mut [f64],
) {
    const ROWS: usize = 3;
    let length = lanes::<U, f64>();
    let whole = width - width % length;
    for (group, first) in vectors.chunks(CHAINS).zip((0..).step_by(CHAINS)) {
        let mut weights = [group[0]; CHAINS];
        for v in 0..CHAINS {
            weights[v] = &group[v.min(group.len() - 1)][..width];
        }
        for (rows, out) in rows.chunks(ROWS).zip(out.chunks_mut(ROWS * vectors.len())) {
            let (padded, mut lines) = (super::unit::padded::<ROWS>(rows), [table; ROWS]);
            for r in 0..ROWS {
                lines[r] = &table[padded[r] as usize * width..][..width];
            }
            let mut totals = [[unit.splat(0.0); CHAINS]; ROWS];
            for at in (0..whole).step_by(length) {
                let mut values = [totals[0][0]; ROWS];
                for r in 0..ROWS {
                    values[r] = unit.load_wide(&lines[r][at..at + length]);
                }
                for v in 0..CHAINS {
                    let weight = unit.load(&weights[v][at..at + length]);
                    for r in 0..ROWS {
                        totals[r][v] = values[r].mul_add(weight, totals[r][v]);
                    }
                }
            }
            let mut sums = [[0.0; CHAINS]; ROWS];
            for r in 0..ROWS {
                for v in 0..CHAINS {
                    sums[r][v] = totals[r][v].sum();
                }
            }
            for (r, out) in out.chunks_mut(vectors.len()).enumerate() {
                for (v, out) in out[first..first + group.len()].iter_mut().enumerate() {
                    let rest = lines[r][whole..].iter().zip(&weights[v][whole..]);
                    *out = rest.fold(sums[r][v], |sum, (&x, w)| sum + x.into() * w);
                }
            }
        }
    }
}

/// Four rows go together, which share each weight and make four streams from memory.
#[inline(always)]
fn weigh_rows<U: Unit, T: Real, const SIZED: bool>(
    unit: U,
    tables: &[WeighedTable<T>],
    rows: &[u32],
    out: &mut [(f64, f64)],
) {
    let length = lanes::<U, f64>();
    for (rows, out) in rows.chunks(CHAINS).zip(out.chunks_mut(CHAINS)) {
        let rows = super::unit::padded::<CHAINS>(rows);
        let (mut totals, mut sizes) = ([unit.splat(0.0); CHAINS], [unit.splat(0.0); CHAINS]);
        for table in tables {
            let stride = table.weights.len();
            let mut lines = [table.values; CHAINS];
            for r in 0..CHAINS {
                lines[r] = &table.values[rows[r] as usize * stride..][..stride];
            }
            let columns = table.weights.chunks_exact(length).zip(table.sizes.chunks_exact(length));
            for ((weights, size), at) in columns.zip((0..).step_by(length)) {
                for r in 0..CHAINS {
                    let values = unit.load_wide(&lines[r][at..at + length]);
                    totals[r] = values.mul_add(unit.load(weights), totals[r]);
                    if SIZED {
                        sizes[r] = values.abs().mul_add(unit.load(size), sizes[r]);
                    }
                }
            }
        }
        let mut results = [(0.0, 0.0); CHAINS];
        for r in 0..CHAINS {
            results[r] = (totals[r].sum(), if SIZED { sizes[r].sum() } else { 0.0 });
        }
        out.copy_from_slice(&results[..out.len()]);
    }
}
