//! Kernel tiles: a few rows against one panel, from features to kernel values in registers.
//!
//! A kernel value depends only on its two rows, never on their places in a tile.

use super::placement::{Placement, Sum};
use crate::kernel::{Definition, Formula, Metric};
use crate::simd::{
    DENSE_VECTORS, GROUP, Isa, Lanes, PADDING, Panel, Panels, Points, Real, SPARSE_VECTORS, Unit,
    affine, constant, lanes, line, line_and_fetch, padded, prefetch, with_unit,
};

/// The products of rare features are made for this many rows at once, which then share each panel.
/// More would push those products out of the processor's cache.
const RARE_ROWS: usize = 48;
/// Stored values are written along their rows, as far as this many bytes of panels reach: about
/// half of a small second-level cache.
const CACHED_PANEL_BYTES: usize = 256 << 10;

/// With fewer features the formula outweighs the products. It needs registers that a tall tile would
/// take, and the panels stay in the fastest cache.
const FEWEST_FOR_TALL: usize = 48;

/// Calls `$job.$method` with the shape of tile that suits the unit and the points.
macro_rules! shaped {
    ($job:ident.$method:ident::<$U:ident>($($argument:expr),*)) => {
        if $job.points.pattern.is_some() {
            $job.$method::<$U, 1, SPARSE_VECTORS>($($argument),*)
        } else if const { $U::TILE_ROWS == 12 } && $job.points.width >= FEWEST_FOR_TALL {
            $job.$method::<$U, 12, DENSE_VECTORS>($($argument),*)
        } else if const { $U::TILE_ROWS >= 6 } {
            $job.$method::<$U, 6, DENSE_VECTORS>($($argument),*)
        } else {
            $job.$method::<$U, 4, DENSE_VECTORS>($($argument),*)
        }
    };
}

/// The commonest tiles get code of their own. Beside other formulas and shapes, their constants
/// would not stay in registers.
macro_rules! narrow_or_any {
    ($job:ident, $unit:ident => $narrow:ident | $any:ident $arguments:tt) => {
        let isa = $job.panels.isa;
        match $job.formula {
            Formula::Rbf(own) if T::IS_SINGLE && $job.is_narrow() => {
                with_unit!(isa, $unit => $job.only(own).$narrow $arguments)
            }
            Formula::Laplacian(own) if T::IS_SINGLE && $job.is_narrow() => {
                with_unit!(isa, $unit => $job.only(own).$narrow $arguments)
            }
            _ => with_unit!(isa, $unit => $job.$any $arguments),
        }
    };
}

impl<T: Real> Panels<T> {
    /// sums[i] += Σ_j weights[j]·k(rows[i], packed row j). `weights` is padded with zeros.
    pub(super) fn add_weighted_sums(
        &self,
        placement: Placement,
        weights: &[T],
        points: &Points<T>,
        rows: &[u32],
        sums: &mut [f64],
    ) {
        let job = Job::new(placement, points, self);
        narrow_or_any!(job, unit => add_narrow_sums | add_sums(unit, weights, rows, sums));
    }

    /// out[i][j] = k(rows[i], packed row j), as far as each line of `out` reaches.
    pub(super) fn store_values(
        &self,
        placement: Placement,
        points: &Points<T>,
        rows: &[u32],
        out: &mut [&mut [T]],
    ) {
        let job = Job::new(placement, points, self);
        narrow_or_any!(job, unit => store_narrow | store(unit, rows, out));
    }

    /// The most roundings that a term of [`add_weighted_sums`](Self::add_weighted_sums) passes
    /// through, with `packed` rows in the panels: its weight, its lane's sum, and the lanes' sum.
    pub(super) fn summation_roundings(packed: usize, lanes: usize) -> f64 {
        (2 + packed.div_ceil(lanes) + lanes.ilog2() as usize + 2) as f64
    }
}

/// Replaces each p by the kernel value of factor·p + shift. Their number is a multiple of
/// [`PADDING`], and the kernel's argument has no norms.
pub(crate) fn apply_formula(formula: Formula, (factor, shift): (f64, f64), values: &mut [f64]) {
    #[inline(always)]
    fn apply<U: Unit>(unit: U, formula: Formula, (factor, shift): (f64, f64), values: &mut [f64]) {
        let (length, zero) = (lanes::<U, f64>(), constant::<U, f64>(unit, 0.0));
        for own in values.chunks_exact_mut(GROUP * length) {
            let mut groups =
                [affine::<U, f64>(unit, &line::<U, f64, GROUP>(unit, own), factor, shift)];
            formula.apply::<U, f64, f64>(unit, &mut groups, |_| zero);
            for i in 0..GROUP {
                groups[0][i].store(&mut own[i * length..]);
            }
        }
    }
    with_unit!(Isa::chosen(), unit => apply(unit, formula, (factor, shift), values));
}

/// What a tile adds for one feature of two rows.
const PRODUCT: u8 = 0;
const MINIMUM: u8 = 1;
const SQUARED_DIFFERENCE: u8 = 2;
const ABSOLUTE_DIFFERENCE: u8 = 3;

#[inline(always)]
fn add_term<T, L: Lanes<T>, const TERM: u8>(a: L, b: L, sum: L) -> L {
    match TERM {
        PRODUCT => a.mul_add(b, sum),
        MINIMUM => sum + a.min(b),
        SQUARED_DIFFERENCE => (a - b).mul_add(a - b, sum),
        _ => sum + (a - b).abs(),
    }
}

struct Job<'a, T: Real, F> {
    formula: F,
    metric: Metric,
    sum: Sum,
    points: &'a Points<T>,
    panels: &'a Panels<T>,
}

/// The rows of one tile, looked up once for all the panels that they meet.
struct Group<'a, T, const R: usize> {
    first: u32,
    offsets: [T; R],
    /// Empty if the rows are sparse.
    features: [&'a [T]; R],
}

impl<'a, T: Real> Job<'a, T, Formula> {
    fn new(placement: Placement, points: &'a Points<T>, panels: &'a Panels<T>) -> Self {
        let Placement { formula, metric, sum, .. } = placement;
        Self { formula, metric, sum, points, panels }
    }

    fn is_narrow(&self) -> bool {
        self.points.pattern.is_none() && self.points.width < FEWEST_FOR_TALL
    }

    /// The same job, with its kernel known to the compiler.
    #[inline(always)]
    fn only<F: Definition>(&self, formula: F) -> Job<'a, T, F> {
        let Self { sum, points, panels, .. } = *self;
        Job { formula, metric: formula.argument().metric(), sum, points, panels }
    }
}

impl<'a, T: Real, F: Definition> Job<'a, T, F> {
    #[inline(always)]
    fn add_narrow_sums<U: Unit>(&self, unit: U, weights: &[T], rows: &[u32], sums: &mut [f64]) {
        match const { U::TILE_ROWS >= 6 } {
            true => self.add_shaped_sums::<U, 6, DENSE_VECTORS>(unit, weights, rows, sums),
            false => self.add_shaped_sums::<U, 4, DENSE_VECTORS>(unit, weights, rows, sums),
        }
    }

    #[inline(always)]
    fn store_narrow<U: Unit>(&self, unit: U, rows: &[u32], out: &mut [&mut [T]]) {
        match const { U::TILE_ROWS >= 6 } {
            true => self.store_shaped::<U, 6, DENSE_VECTORS>(unit, (rows, &[]), out),
            false => self.store_shaped::<U, 4, DENSE_VECTORS>(unit, (rows, &[]), out),
        }
    }

    #[inline(always)]
    fn group<const R: usize, const V: usize>(&self, rows: &[u32]) -> Group<'a, T, R> {
        let rows = padded::<R>(rows);
        let mut group = Group { first: rows[0], offsets: [T::default(); R], features: [&[]; R] };
        for r in 0..R {
            group.offsets[r] = self.points.offsets[rows[r] as usize];
            if V == DENSE_VECTORS {
                group.features[r] = self.points.dense_row(rows[r]);
            }
        }
        group
    }

    #[inline(always)]
    fn add_sums<U: Unit>(&self, unit: U, weights: &[T], rows: &[u32], sums: &mut [f64]) {
        shaped!(self.add_shaped_sums::<U>(unit, weights, rows, sums));
    }

    #[inline(always)]
    fn store<U: Unit>(&self, unit: U, rows: &[u32], out: &mut [&mut [T]]) {
        let mut rare = self.room_for_rare(RARE_ROWS.min(rows.len()));
        let together = if rare.is_empty() { rows.len().max(1) } else { RARE_ROWS };
        for (rows, out) in rows.chunks(together).zip(out.chunks_mut(together)) {
            self.multiply_rare(rows, &mut rare);
            shaped!(self.store_shaped::<U>(unit, (rows, &rare), out));
        }
    }

    #[inline(always)]
    fn add_shaped_sums<U: Unit, const R: usize, const V: usize>(
        &self,
        unit: U,
        weights: &[T],
        rows: &[u32],
        sums: &mut [f64],
    ) {
        let width = V * lanes::<U, T>();
        let mut rare = self.room_for_rare(1);
        for (rows, sums) in rows.chunks(R).zip(sums.chunks_mut(R)) {
            if V == SPARSE_VECTORS {
                self.multiply_rare(rows, &mut rare);
            }
            let rows = self.group::<R, V>(rows);
            let mut totals = [unit.splat(T::default()); R];
            let panels = self.panels.panels.iter().zip(weights.chunks_exact(width));
            for (index, (panel, weights)) in panels.enumerate() {
                let values = self.tile::<U, R, V>(unit, &rows, panel, rare.get(index * width..));
                let weights = line::<U, T, V>(unit, weights);
                for r in 0..R {
                    let mut total = values[r][0] * weights[0];
                    for v in 1..V {
                        total = values[r][v].mul_add(weights[v], total);
                    }
                    totals[r] = totals[r] + total;
                }
            }
            let mut reduced = [0.0; R];
            for r in 0..R {
                reduced[r] = totals[r].sum().into();
            }
            sums.iter_mut().zip(reduced).for_each(|(sum, total)| *sum += total);
        }
    }

    #[inline(always)]
    fn store_shaped<U: Unit, const R: usize, const V: usize>(
        &self,
        unit: U,
        (rows, rare): (&[u32], &[T]),
        out: &mut [&mut [T]],
    ) {
        let (length, width) = (lanes::<U, T>(), V * lanes::<U, T>());
        let bytes = self.panels.panels.first().map_or(0, |panel| size_of_val(&*panel.lines));
        let together = (CACHED_PANEL_BYTES / bytes.max(1)).max(1);

        for (group, panels) in self.panels.panels.chunks(together).enumerate() {
            for (at, (rows, out)) in rows.chunks(R).zip(out.chunks_mut(R)).enumerate() {
                let rows = self.group::<R, V>(rows);
                for (panel, index) in panels.iter().zip(group * together..) {
                    let rare = rare.get(at * self.panels.padded() + index * width..);
                    let values = self.tile::<U, R, V>(unit, &rows, panel, rare);
                    let first = index * width;
                    if out.len() < R || out[0].len() < first + width {
                        let mut rest = [[T::default(); 2 * PADDING]; R];
                        for r in 0..R {
                            for v in 0..V {
                                values[r][v].store(&mut rest[r][v * length..]);
                            }
                        }
                        copy_ragged(&rest, (first, width), out);
                        continue;
                    }
                    for r in 0..R {
                        let out = &mut out[r][first..first + width];
                        if R > 6 {
                            prefetch(out, 4 * width);
                            prefetch(out, 4 * width + length);
                        }
                        for v in 0..V {
                            values[r][v].store(&mut out[v * length..]);
                        }
                    }
                }
            }
        }
    }

    fn room_for_rare(&self, rows: usize) -> Vec<T> {
        vec![T::default(); self.panels.postings.as_ref().map_or(0, |_| rows * self.panels.padded())]
    }

    #[inline(always)]
    fn multiply_rare(&self, rows: &[u32], products: &mut [T]) {
        if let (Some(postings), Some(rare)) = (&self.panels.postings, &self.points.rare) {
            for (&row, products) in rows.iter().zip(products.chunks_mut(self.panels.padded())) {
                products.fill(T::default());
                postings.for_each_shared(rare.row(row), |position, a, b| {
                    products[position] += match self.metric {
                        Metric::SquaredEuclidean => a * b,
                        Metric::Manhattan => {
                            if a < b {
                                a
                            } else {
                                b
                            }
                        }
                    };
                });
            }
        }
    }

    /// `rare` starts with this panel's products of rare features, if there are any.
    #[inline(always)]
    fn tile<U: Unit, const R: usize, const V: usize>(
        &self,
        unit: U,
        rows: &Group<T, R>,
        panel: &Panel<T>,
        rare: Option<&[T]>,
    ) -> [[U::Of<T>; V]; R] {
        let offsets = line::<U, T, V>(unit, &panel.offsets);
        let (mut sums, is_l1) = ([offsets; R], self.metric == Metric::Manhattan);
        for r in 0..R {
            for v in 0..V {
                sums[r][v] = offsets[v] + unit.splat(rows.offsets[r]);
            }
        }
        if V == SPARSE_VECTORS {
            if let Some(rare) = rare.filter(|rare| !rare.is_empty()) {
                let products = line::<U, T, V>(unit, rare);
                for v in 0..V {
                    sums[0][v] = sums[0][v] + products[v];
                }
            }
            match is_l1 {
                true => {
                    self.add_sparse_terms::<U, V, MINIMUM>(unit, rows.first, panel, &mut sums[0])
                }
                false => {
                    self.add_sparse_terms::<U, V, PRODUCT>(unit, rows.first, panel, &mut sums[0])
                }
            }
        } else if !T::IS_SINGLE
            && let Sum::Direct { rate } = self.sum
        {
            match is_l1 {
                true => self
                    .add_dense_terms::<U, R, V, ABSOLUTE_DIFFERENCE>(unit, rows, panel, &mut sums),
                false => self
                    .add_dense_terms::<U, R, V, SQUARED_DIFFERENCE>(unit, rows, panel, &mut sums),
            }
            for r in 0..R {
                for v in 0..V {
                    sums[r][v] = sums[r][v] * constant::<U, T>(unit, -rate);
                }
            }
        } else if is_l1 {
            self.add_dense_terms::<U, R, V, MINIMUM>(unit, rows, panel, &mut sums);
        } else {
            self.add_dense_terms::<U, R, V, PRODUCT>(unit, rows, panel, &mut sums);
        }
        // A copy, so that the sums above stay in registers whatever the formula does.
        let mut values = [[offsets[0]; V]; R];
        for r in 0..R {
            for v in 0..V {
                values[r][v] = sums[r][v];
            }
        }
        self.formula.apply::<U, T, T>(
            unit,
            values.as_flattened_mut().as_chunks_mut().0,
            #[inline(always)]
            |at| {
                unit.load(&panel.offsets[at % V * lanes::<U, T>()..])
                    + unit.splat(rows.offsets[at / V])
            },
        );
        values
    }

    #[inline(always)]
    fn add_dense_terms<U: Unit, const R: usize, const V: usize, const TERM: u8>(
        &self,
        unit: U,
        rows: &Group<T, R>,
        panel: &Panel<T>,
        sums: &mut [[U::Of<T>; V]; R],
    ) {
        let mut features = rows.features;
        // Of one length, so that the loop needs no check of it.
        for r in 0..R {
            features[r] = &features[r][..self.points.width];
        }
        let lines = panel.lines.chunks_exact(V * lanes::<U, T>());
        for (k, packed) in (0..self.points.width).zip(lines) {
            let packed = match const { R < U::TILE_ROWS } {
                true => line::<U, T, V>(unit, packed),
                false => line_and_fetch::<U, T, V>(unit, packed),
            };
            for r in 0..R {
                let feature = unit.splat(features[r][k]);
                for v in 0..V {
                    sums[r][v] = add_term::<T, _, TERM>(packed[v], feature, sums[r][v]);
                }
            }
        }
    }

    #[inline(always)]
    fn add_sparse_terms<U: Unit, const V: usize, const TERM: u8>(
        &self,
        unit: U,
        row: u32,
        panel: &Panel<T>,
        sums: &mut [U::Of<T>; V],
    ) {
        let Some(pattern) = &self.points.pattern else { return };
        let span = self.points.sparse_row(pattern, row);
        let (lines, length) = (&*panel.lines, V * lanes::<U, T>());
        for (&slot, &feature) in pattern.slots[span.clone()].iter().zip(&self.points.values[span]) {
            let start = panel.line_of[slot as usize] as usize * length;
            let packed = line::<U, T, V>(unit, &lines[start..start + length]);
            for v in 0..V {
                sums[v] = add_term::<T, _, TERM>(packed[v], unit.splat(feature), sums[v]);
            }
        }
    }
}

/// Cold, so that a tile need not save its registers for the call.
#[cold]
#[inline(never)]
fn copy_ragged<T: Copy>(
    values: &[[T; 2 * PADDING]],
    (first, width): (usize, usize),
    out: &mut [&mut [T]],
) {
    for (values, out) in values.iter().zip(out) {
        let length = width.min(out.len() - first);
        out[first..first + length].copy_from_slice(&values[..length]);
    }
}
