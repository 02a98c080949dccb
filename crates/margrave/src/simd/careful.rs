//! The careful tile: f32 dot products whose rounding does not grow with the number of features.
//!
//! Rows are stretched to one length, at which any product of two fits in an i32. A few terms at a
//! time are summed in f32, and those sums are cut to whole numbers, which add up exactly.

use super::formula::TOGETHER;
use super::points::{DENSE_VECTORS, Panel, SPARSE_VECTORS};
use super::tile::padded;
use super::unit::{Lanes, Unit, lanes, line, line_and_fetch, with_unit};
use super::{Formula, Isa, Panels, Points, Real, prefetch};

/// The length of a stretched row. Its square is 1.4% under 2³¹, which leaves room for rounding.
pub(crate) const STRETCHED_LENGTH: f64 = 46_000.0;
/// Terms summed in f32, of dense and of sparse rows. Twice as many would save a tenth of the time
/// and nearly double the bound on the error. Dense rows are padded to a multiple of theirs.
pub(crate) const DENSE_RUN: usize = 8;
pub(crate) const SPARSE_RUN: usize = 4;

impl Panels<f32> {
    /// products[i·stride + j] = (rows[i])·(packed row j), of stretched rows. The stride covers the
    /// padding.
    pub fn whole_products(
        &self,
        points: &Points<f32>,
        rows: &[u32],
        products: &mut [i32],
        stride: usize,
    ) {
        with_unit!(self.isa, unit => self.add_whole_products(unit, points, rows, products, stride));
        let (Some(postings), Some(rare)) = (&self.postings, &points.rare) else { return };
        for (&row, products) in rows.iter().zip(products.chunks_mut(stride)) {
            postings.multiply(rare.row(row), |position, product| {
                products[position] = products[position].wrapping_add(product as i32);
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
                let mut totals = Totals([[0; super::PADDING]; R]);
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

#[repr(align(64))]
struct Totals<const R: usize>([[i32; super::PADDING]; R]);

#[inline(always)]
fn add_dense_run<U: Unit, const R: usize>(
    unit: U,
    run: &[[f32; DENSE_RUN]; R],
    lines: &[f32],
    totals: &mut [[i32; super::PADDING]; R],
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
    let mut totals = [0; super::PADDING];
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
    totals: &mut [i32; super::PADDING],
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

/// What turns a product of two rows into the p of a [`Formula`]: it is multiplied by both scales,
/// and both offsets are added.
#[derive(Clone, Copy)]
pub(crate) struct Measure<V> {
    pub scale: V,
    pub offset: V,
}

impl Isa {
    /// out[j] = the kernel value for products[j], computed in f64. The inputs are padded to a
    /// multiple of [`PADDING`](super::PADDING).
    pub fn finish<P: Copy + Into<f64>, T: Real>(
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
    let (length, width) = (lanes::<U, f64>(), TOGETHER * lanes::<U, f64>());
    let (scale, offset) = (unit.splat(row.scale), unit.splat(row.offset));
    let measures = columns.scale.chunks_exact(width).zip(columns.offset.chunks_exact(width));
    let mut last = [T::default(); super::PADDING];
    for ((out, products), (scales, offsets)) in
        out.chunks_mut(width).zip(products.chunks_exact(width)).zip(measures)
    {
        let mut values = line::<U, f64, TOGETHER>(unit, offsets);
        for v in 0..TOGETHER {
            let scaled = unit.load_wide(&products[v * length..]) * scale;
            values[v] = scaled.mul_add(unit.load(&scales[v * length..]), values[v] + offset);
        }
        formula.apply::<U, f64, T>(unit, &mut values);
        let is_whole = out.len() == width;
        let whole = if is_whole { &mut out[..width] } else { &mut last[..width] };
        for v in 0..TOGETHER {
            unit.store_narrow(values[v], &mut whole[v * length..]);
        }
        if !is_whole {
            out.copy_from_slice(&last[..out.len()]);
        }
    }
}
