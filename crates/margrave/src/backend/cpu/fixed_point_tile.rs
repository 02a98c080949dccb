//! Tiles that accumulate in fixed point, so that their rounding hardly grows with the number of features.
//!
//! For dot products, rows are stretched to one length, at which any product of two fits in an i32. A
//! few terms at a time are summed in f32, and those sums are cut to whole numbers, which add up
//! exactly. For minima, the coordinates themselves are whole numbers, and the whole sum is exact.

use crate::kernel::{Definition, Formula};
use crate::simd::{
    DENSE_VECTORS, GROUP, Isa, Lanes, PADDING, Panel, Panels, Points, Real, SPARSE_VECTORS, Unit,
    lanes, line, line_and_fetch, padded, prefetch, with_unit,
};

/// The length of a stretched row. Its square is 1.4% under 2³¹, which leaves room for rounding.
pub(super) const STRETCHED_LENGTH: f64 = 46_000.0;
/// Terms summed in f32, of dense and of sparse rows. Twice as many would save a tenth of the time
/// and nearly double the bound on the error. Dense rows are padded to a multiple of theirs.
pub(super) const DENSE_RUN: usize = 8;
pub(super) const SPARSE_RUN: usize = 4;

impl Panels<f32> {
    /// products[i·stride + j] = (rows[i])·(packed row j), of stretched rows. The stride covers the
    /// padding.
    pub(super) fn whole_products(
        &self,
        points: &Points<f32>,
        rows: &[u32],
        products: &mut [i32],
        stride: usize,
    ) {
        with_unit!(self.isa, unit => self.add_whole_products(unit, points, rows, products, stride));
        let (Some(postings), Some(rare)) = (&self.postings, &points.rare) else { return };
        for (&row, products) in rows.iter().zip(products.chunks_mut(stride)) {
            postings.for_each_shared(rare.row(row), |position, a, b| {
                products[position] = products[position].wrapping_add((a * b) as i32);
            });
        }
    }

    #[inline(always)]
    fn add_whole_products<U: Unit>(
        &self,
        unit: U,
        points: &Points<f32>,
        rows: &[u32],
        products: &mut [i32],
        stride: usize,
    ) {
        if points.pattern.is_some() {
            for (panel, first) in self.panels.iter().zip((0..).step_by(self.lanes)) {
                for (&row, products) in rows.iter().zip(products.chunks_mut(stride)) {
                    if const { lanes::<U, f32>() == 16 } {
                        add_sparse::<U, 2>(unit, points, row, panel, &mut products[first..]);
                    } else {
                        add_sparse::<U, SPARSE_VECTORS>(
                            unit,
                            points,
                            row,
                            panel,
                            &mut products[first..],
                        );
                    }
                }
            }
        } else if const { U::TILE_ROWS == 12 } {
            self.store_dense::<U, 12>(unit, points, rows, products, stride);
        } else if const { U::TILE_ROWS == 6 } {
            self.store_dense::<U, 6>(unit, points, rows, products, stride);
        } else {
            self.store_dense::<U, 4>(unit, points, rows, products, stride);
        }
    }

    #[inline(always)]
    fn store_dense<U: Unit, const R: usize>(
        &self,
        unit: U,
        points: &Points<f32>,
        rows: &[u32],
        products: &mut [i32],
        stride: usize,
    ) {
        let width = DENSE_VECTORS * lanes::<U, f32>();
        // One run of all the rows lies together, so that a single pointer walks through them.
        let mut runs = vec![[[0.0; DENSE_RUN]; R]; points.width / DENSE_RUN];
        let upcoming = rows.chunks(R).skip(1).chain([rows]);
        for ((rows, next), products) in
            rows.chunks(R).zip(upcoming).zip(products.chunks_mut(R * stride))
        {
            for (r, row) in padded::<R>(rows).into_iter().enumerate() {
                let own = points.dense_row(row).as_chunks().0;
                runs.iter_mut().zip(own).for_each(|(run, own)| run[r] = *own);
            }
            for (index, panel) in self.panels.iter().enumerate() {
                let mut totals = Totals([[0; PADDING]; R]);
                // Each panel fetches a part of the next rows.
                let ahead =
                    [0, 1].map(|half| points.dense_row(next[(2 * index + half) % next.len()]));
                let lines = panel.lines.chunks_exact(DENSE_RUN * width);
                for ((run, lines), at) in runs.iter().zip(lines).zip((0..).step_by(DENSE_RUN)) {
                    prefetch(ahead[0], at);
                    prefetch(ahead[1], at);
                    // The compiler would otherwise keep copies of the totals, and spill the sums.
                    add_dense_run(unit, run, lines, std::hint::black_box(&mut totals.0));
                }
                for (totals, products) in
                    totals.0[..rows.len()].iter().zip(products.chunks_mut(stride))
                {
                    products[index * width..][..width].copy_from_slice(&totals[..width]);
                }
            }
        }
    }
}

impl Panels<f32> {
    /// sums[i·stride + j] = Σ min(rows[i], packed row j) over the features, where each coordinate
    /// holds the bits of an i32. The stride covers the padding.
    pub(super) fn whole_minima(
        &self,
        points: &Points<f32>,
        rows: &[u32],
        sums: &mut [i32],
        stride: usize,
    ) {
        with_unit!(self.isa, unit => self.store_minima(unit, points, rows, sums, stride));
        let (Some(postings), Some(rare)) = (&self.postings, &points.rare) else { return };
        for (&row, sums) in rows.iter().zip(sums.chunks_mut(stride)) {
            postings.for_each_shared(rare.row(row), |position, a, b| {
                let least = i32::min(a.to_bits() as i32, b.to_bits() as i32);
                sums[position] = sums[position].wrapping_add(least);
            });
        }
    }

    #[inline(always)]
    fn store_minima<U: Unit>(
        &self,
        unit: U,
        points: &Points<f32>,
        rows: &[u32],
        sums: &mut [i32],
        stride: usize,
    ) {
        // A term takes two operations, so a low tile already keeps the processor busy.
        const ROWS: usize = 4;
        for (panel, first) in self.panels.iter().zip((0..).step_by(self.lanes)) {
            if points.pattern.is_none() {
                for (rows, sums) in rows.chunks(ROWS).zip(sums.chunks_mut(ROWS * stride)) {
                    let tile = dense_minima::<U, ROWS>(unit, points, padded(rows), panel);
                    for (line, sums) in tile[..rows.len()].iter().zip(sums.chunks_mut(stride)) {
                        store_bits::<U>(line, &mut sums[first..]);
                    }
                }
                continue;
            }
            for (&row, sums) in rows.iter().zip(sums.chunks_mut(stride)) {
                if const { lanes::<U, f32>() == 16 } {
                    store_bits::<U>(
                        &sparse_minima::<U, 2>(unit, points, row, panel),
                        &mut sums[first..],
                    );
                } else {
                    let line = sparse_minima::<U, SPARSE_VECTORS>(unit, points, row, panel);
                    store_bits::<U>(&line, &mut sums[first..]);
                }
            }
        }
    }
}

#[inline(always)]
fn dense_minima<U: Unit, const R: usize>(
    unit: U,
    points: &Points<f32>,
    rows: [u32; R],
    panel: &Panel<f32>,
) -> [[U::Of<f32>; DENSE_VECTORS]; R] {
    let mut features = [&[][..]; R];
    for r in 0..R {
        features[r] = points.dense_row(rows[r]);
    }
    let mut sums = [[unit.splat(0.0f32); DENSE_VECTORS]; R];
    let lines = panel.lines.chunks_exact(DENSE_VECTORS * lanes::<U, f32>());
    for (k, packed) in (0..points.width).zip(lines) {
        let packed = line::<U, f32, DENSE_VECTORS>(unit, packed);
        for r in 0..R {
            let feature = unit.splat(features[r][k]);
            for v in 0..DENSE_VECTORS {
                sums[r][v] = unit.add_whole_minimum(packed[v], feature, sums[r][v]);
            }
        }
    }
    sums
}

#[inline(always)]
fn sparse_minima<U: Unit, const V: usize>(
    unit: U,
    points: &Points<f32>,
    row: u32,
    panel: &Panel<f32>,
) -> [U::Of<f32>; V] {
    let (mut sums, lines, width) = ([unit.splat(0.0f32); V], &*panel.lines, V * lanes::<U, f32>());
    let Some(pattern) = &points.pattern else { return sums };
    let span = points.sparse_row(pattern, row);
    for (&slot, &value) in pattern.slots[span.clone()].iter().zip(&points.values[span]) {
        let start = panel.line_of[slot as usize] as usize * width;
        let packed = line::<U, f32, V>(unit, &lines[start..start + width]);
        for v in 0..V {
            sums[v] = unit.add_whole_minimum(packed[v], unit.splat(value), sums[v]);
        }
    }
    sums
}

#[inline(always)]
fn store_bits<U: Unit>(vectors: &[U::Of<f32>], out: &mut [i32]) {
    let (length, mut values) = (lanes::<U, f32>(), [0.0; PADDING]);
    for v in 0..vectors.len() {
        vectors[v].store(&mut values[v * length..]);
    }
    for (out, value) in out[..vectors.len() * length].iter_mut().zip(values) {
        *out = value.to_bits() as i32;
    }
}

#[repr(align(64))]
struct Totals<const R: usize>([[i32; PADDING]; R]);

#[inline(always)]
fn add_dense_run<U: Unit, const R: usize>(
    unit: U,
    run: &[[f32; DENSE_RUN]; R],
    lines: &[f32],
    totals: &mut [[i32; PADDING]; R],
) {
    let length = lanes::<U, f32>();
    let packed = line_and_fetch::<U, f32, DENSE_VECTORS>(unit, lines);
    let mut sums = [packed; R];
    for r in 0..R {
        for v in 0..DENSE_VECTORS {
            sums[r][v] = packed[v] * unit.splat(run[r][0]);
        }
    }
    // Written out, because the compiler finds the loop too long to unroll.
    macro_rules! add_terms {
        ($($k:literal)*) => {$(
            let packed = line_and_fetch::<U, f32, DENSE_VECTORS>(unit, &lines[$k * DENSE_VECTORS * length..]);
            for r in 0..R {
                for v in 0..DENSE_VECTORS {
                    sums[r][v] = packed[v].mul_add(unit.splat(run[r][$k]), sums[r][v]);
                }
            }
        )*};
    }
    const { assert!(DENSE_RUN == 8) };
    add_terms!(1 2 3 4 5 6 7);
    for r in 0..R {
        for v in 0..DENSE_VECTORS {
            unit.add_whole(sums[r][v], &mut totals[r][v * length..]);
        }
    }
}

#[inline(always)]
fn add_sparse<U: Unit, const V: usize>(
    unit: U,
    points: &Points<f32>,
    row: u32,
    panel: &Panel<f32>,
    products: &mut [i32],
) {
    let Some(pattern) = &points.pattern else { return };
    let span = points.sparse_row(pattern, row);
    let (slots, last_slots) = pattern.slots[span.clone()].as_chunks::<SPARSE_RUN>();
    let (values, last_values) = points.values[span].as_chunks::<SPARSE_RUN>();
    let mut totals = [0; PADDING];
    for (slots, values) in slots.iter().zip(values) {
        add_sparse_run::<U, V>(unit, slots, values, panel, &mut totals);
    }
    add_sparse_run::<U, V>(unit, last_slots, last_values, panel, &mut totals);
    let width = V * lanes::<U, f32>();
    products[..width].copy_from_slice(&totals[..width]);
}

#[inline(always)]
fn add_sparse_run<U: Unit, const V: usize>(
    unit: U,
    slots: &[u32],
    values: &[f32],
    panel: &Panel<f32>,
    totals: &mut [i32; PADDING],
) {
    let width = V * lanes::<U, f32>();
    let (lines, mut sums) = (&*panel.lines, [unit.splat(0.0f32); V]);
    for (&slot, &value) in slots.iter().zip(values) {
        let start = panel.line_of[slot as usize] as usize * width;
        let packed = line::<U, f32, V>(unit, &lines[start..start + width]);
        for v in 0..V {
            sums[v] = packed[v].mul_add(unit.splat(value), sums[v]);
        }
    }
    for v in 0..V {
        unit.add_whole(sums[v], &mut totals[v * lanes::<U, f32>()..]);
    }
}

/// What turns a product of two rows into a kernel's argument: it is multiplied by both scales,
/// and both offsets are added.
#[derive(Clone, Copy)]
pub(super) struct Measure<V> {
    pub scale: V,
    pub offset: V,
}

impl Isa {
    /// out[j] = the kernel value for products[j], computed in f64. The inputs are padded to a
    /// multiple of [`PADDING`].
    pub(super) fn finish<P: Copy + Into<f64>, T: Real>(
        self,
        formula: Formula,
        measures: (Measure<f64>, Measure<&[f64]>),
        products: &[P],
        out: &mut [T],
    ) {
        with_unit!(self, unit => finish(unit, formula, measures, products, out));
    }
}

#[inline(always)]
fn finish<U: Unit, P: Copy + Into<f64>, T: Real>(
    unit: U,
    formula: Formula,
    (row, columns): (Measure<f64>, Measure<&[f64]>),
    products: &[P],
    out: &mut [T],
) {
    let (length, width) = (lanes::<U, f64>(), GROUP * lanes::<U, f64>());
    let (scale, offset) = (unit.splat(row.scale), unit.splat(row.offset));
    let measures = columns.scale.chunks_exact(width).zip(columns.offset.chunks_exact(width));
    let mut last = [T::default(); PADDING];
    for ((out, products), (scales, offsets)) in
        out.chunks_mut(width).zip(products.chunks_exact(width)).zip(measures)
    {
        let mut values = line::<U, f64, GROUP>(unit, offsets);
        for v in 0..GROUP {
            let scaled = unit.load_wide(&products[v * length..]) * scale;
            values[v] = scaled.mul_add(unit.load(&scales[v * length..]), values[v] + offset);
        }
        formula.apply::<U, f64, T>(
            unit,
            std::slice::from_mut(&mut values),
            #[inline(always)]
            |v| unit.load(&offsets[v * length..]) + offset,
        );
        let is_whole = out.len() == width;
        let whole = if is_whole { &mut out[..width] } else { &mut last[..width] };
        for v in 0..GROUP {
            unit.store_narrow(values[v], &mut whole[v * length..]);
        }
        if !is_whole {
            out.copy_from_slice(&last[..out.len()]);
        }
    }
}
