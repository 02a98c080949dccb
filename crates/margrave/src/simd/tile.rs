//! Kernel tiles: a few rows against one panel, from features to kernel values in registers.
//!
//! A kernel value depends only on its two rows, never on their places in a tile.

use fearless_simd::{dispatch, prelude::*};

use super::points::{DENSE_VECTORS, Panel, SPARSE_VECTORS};
use super::real::{Vector, load, splat};
use super::{Panels, Points, Real};

/// With two vectors each, twelve sums: as many as AVX2 has registers for.
const DENSE_ROWS: usize = 6;
/// The products of rare features are made for this many rows at once, which then share each panel.
const RARE_ROWS: usize = 48;
/// Stored values are written along their rows, as far as this many bytes of panels reach.
const CACHED_PANEL_BYTES: usize = 128 << 10;

/// How a tile makes a kernel value from p = the two rows' offsets + their dot product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Formula {
    /// p.
    Dot,
    /// (gamma·p + coef0)^degree.
    Power { gamma: f64, coef0: f64, degree: u32 },
    /// tanh(gamma·p + coef0).
    Tanh { gamma: f64, coef0: f64 },
    /// 2^p: the RBF kernel, for scaled rows whose offsets are −‖x‖²/2. The only one in f32.
    Exp2,
    /// 2^(−rate·p), with the squared distance in place of the dot product. Dense rows only.
    Exp2OfDistance { rate: f64 },
}

impl<T: Real> Panels<T> {
    /// sums[i] += Σ_j weights[j]·k(rows[i], packed row j). `weights` is padded with zeros.
    pub fn add_weighted_sums(
        &self,
        formula: Formula,
        weights: &[T],
        points: &Points<T>,
        rows: &[u32],
        sums: &mut [f64],
    ) {
        let job = Job { formula, points, panels: self };
        dispatch!(self.isa.level, simd => match points.pattern {
            None => job.add_sums::<_, DENSE_ROWS, DENSE_VECTORS>(simd, weights, rows, sums),
            Some(_) => job.add_sums::<_, 1, SPARSE_VECTORS>(simd, weights, rows, sums),
        });
    }

    /// out[i·stride + j] = k(rows[i], packed row j). The stride covers the padding.
    pub fn store_values(
        &self,
        formula: Formula,
        points: &Points<T>,
        rows: &[u32],
        out: &mut [T],
        stride: usize,
    ) {
        let job = Job { formula, points, panels: self };
        dispatch!(self.isa.level, simd => match points.pattern {
            None => job.store::<_, DENSE_ROWS, DENSE_VECTORS>(simd, (rows, &[]), out, stride),
            Some(_) => {
                let mut rare = job.room_for_rare(RARE_ROWS.min(rows.len()));
                let together = if rare.is_empty() { rows.len().max(1) } else { RARE_ROWS };
                for (rows, out) in rows.chunks(together).zip(out.chunks_mut(together * stride)) {
                    job.multiply_rare::<SPARSE_VECTORS>(rows, &mut rare);
                    job.store::<_, 1, SPARSE_VECTORS>(simd, (rows, &rare), out, stride);
                }
            }
        });
    }

    /// The most roundings that a term of [`add_weighted_sums`](Self::add_weighted_sums) passes
    /// through, with `packed` rows in the panels: its weight, its lane's sum, and the lanes' sum.
    pub fn summation_roundings(packed: usize, lanes: usize) -> f64 {
        (2 + packed.div_ceil(lanes) + lanes.ilog2() as usize + 2) as f64
    }
}

struct Job<'a, T: Real> {
    formula: Formula,
    points: &'a Points<T>,
    panels: &'a Panels<T>,
}

impl<T: Real> Job<'_, T> {
    #[inline(always)]
    fn add_sums<S: Simd, const R: usize, const V: usize>(
        &self,
        simd: S,
        weights: &[T],
        rows: &[u32],
        sums: &mut [f64],
    ) {
        let lanes = Vector::<T, S>::LEN;
        let mut rare = self.room_for_rare(1);
        for (rows, sums) in rows.chunks(R).zip(sums.chunks_mut(R)) {
            self.multiply_rare::<V>(rows, &mut rare);
            let rows = padded::<R>(rows);
            let mut totals = [splat(simd, T::of(0.0)); R];
            let panels = self.panels.panels.iter().zip(weights.chunks_exact(V * lanes));
            for (index, (panel, weights)) in panels.enumerate() {
                let values = self.tile::<S, R, V>(simd, rows, panel, rare.get(index * V * lanes..));
                for r in 0..R {
                    let mut total = values[r][0] * load(simd, weights);
                    for v in 1..V {
                        total = values[r][v].mul_add(load(simd, &weights[v * lanes..]), total);
                    }
                    totals[r] += total;
                }
            }
            let mut reduced = [0.0; R];
            for r in 0..R {
                reduced[r] = totals[r].reduce_sum().into();
            }
            sums.iter_mut().zip(reduced).for_each(|(sum, total)| *sum += total);
        }
    }

    #[inline(always)]
    fn store<S: Simd, const R: usize, const V: usize>(
        &self,
        simd: S,
        (rows, rare): (&[u32], &[T]),
        out: &mut [T],
        stride: usize,
    ) {
        let lanes = Vector::<T, S>::LEN;
        let bytes = self.panels.panels.first().map_or(0, |panel| size_of_val(&*panel.lines));
        let together = (CACHED_PANEL_BYTES / bytes.max(1)).max(1);
        for (group, panels) in self.panels.panels.chunks(together).enumerate() {
            for (at, (rows, out)) in rows.chunks(R).zip(out.chunks_mut(R * stride)).enumerate() {
                for (panel, index) in panels.iter().zip(group * together..) {
                    let rare = rare.get(at * self.panels.padded() + index * V * lanes..);
                    let values = self.tile::<S, R, V>(simd, padded(rows), panel, rare);
                    for r in 0..R {
                        if r < rows.len() {
                            let out = &mut out[r * stride + index * V * lanes..][..V * lanes];
                            for v in 0..V {
                                values[r][v].store_slice(&mut out[v * lanes..][..lanes]);
                            }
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
    fn multiply_rare<const V: usize>(&self, rows: &[u32], products: &mut [T]) {
        if let (SPARSE_VECTORS, Some(postings), Some(rare)) =
            (V, &self.panels.postings, &self.points.rare)
        {
            for (&row, products) in rows.iter().zip(products.chunks_mut(self.panels.padded())) {
                postings.multiply(rare.row(row), products);
            }
        }
    }

    /// `rare` starts with this panel's products of rare features, if there are any.
    #[inline(always)]
    fn tile<S: Simd, const R: usize, const V: usize>(
        &self,
        simd: S,
        rows: [u32; R],
        panel: &Panel<T>,
        rare: Option<&[T]>,
    ) -> [[Vector<T, S>; V]; R] {
        let offsets = line::<S, T, V>(simd, &panel.offsets);
        let mut sums = [offsets; R];
        for r in 0..R {
            for v in 0..V {
                sums[r][v] = offsets[v] + self.points.offsets[rows[r] as usize];
            }
        }
        if V == SPARSE_VECTORS {
            if let Some(rare) = rare.filter(|rare| !rare.is_empty()) {
                let products = line::<S, T, V>(simd, rare);
                for v in 0..V {
                    sums[0][v] += products[v];
                }
            }
            self.add_sparse_products(simd, rows[0], panel, &mut sums[0]);
        } else if !is_single::<T>() && matches!(self.formula, Formula::Exp2OfDistance { .. }) {
            self.add_dense_terms::<S, R, V, true>(simd, rows, panel, &mut sums);
        } else {
            self.add_dense_terms::<S, R, V, false>(simd, rows, panel, &mut sums);
        }
        // A copy, so that the sums above stay in registers whatever the formula does.
        let mut values = [[offsets[0]; V]; R];
        for r in 0..R {
            for v in 0..V {
                values[r][v] = sums[r][v];
            }
        }
        self.finish(simd, values.as_flattened_mut());
        values
    }

    #[inline(always)]
    fn add_dense_terms<S: Simd, const R: usize, const V: usize, const DISTANCE: bool>(
        &self,
        simd: S,
        rows: [u32; R],
        panel: &Panel<T>,
        sums: &mut [[Vector<T, S>; V]; R],
    ) {
        let mut features = [self.points.dense_row(rows[0]); R];
        for r in 1..R {
            features[r] = self.points.dense_row(rows[r]);
        }
        let lines = panel.lines.chunks_exact(V * Vector::<T, S>::LEN);
        for (k, packed) in (0..self.points.width).zip(lines) {
            let packed = line::<S, T, V>(simd, packed);
            for r in 0..R {
                let feature = splat(simd, features[r][k]);
                for v in 0..V {
                    sums[r][v] = if DISTANCE {
                        let difference = packed[v] - feature;
                        difference.mul_add(difference, sums[r][v])
                    } else {
                        packed[v].mul_add(feature, sums[r][v])
                    };
                }
            }
        }
    }

    #[inline(always)]
    fn add_sparse_products<S: Simd, const V: usize>(
        &self,
        simd: S,
        row: u32,
        panel: &Panel<T>,
        sums: &mut [Vector<T, S>; V],
    ) {
        let Some(pattern) = &self.points.pattern else { return };
        let span = self.points.sparse_row(pattern, row);
        let (lines, length) = (&*panel.lines, V * Vector::<T, S>::LEN);
        for (&slot, &feature) in pattern.slots[span.clone()].iter().zip(&self.points.values[span]) {
            let start = panel.line_of[slot as usize] as usize * length;
            let packed = line::<S, T, V>(simd, &lines[start..start + length]);
            for v in 0..V {
                sums[v] = packed[v].mul_add(splat(simd, feature), sums[v]);
            }
        }
    }

    #[inline(always)]
    fn finish<S: Simd>(&self, simd: S, sums: &mut [Vector<T, S>]) {
        const { assert!((DENSE_ROWS * DENSE_VECTORS).is_multiple_of(12) && SPARSE_VECTORS == 4) };
        let one = splat(simd, T::of(1.0));
        // Ruling out the other formulas keeps the f32 tile small enough for the registers.
        match if is_single::<T>() { Formula::Exp2 } else { self.formula } {
            Formula::Dot => {}
            Formula::Exp2 => {
                for sums in sums.as_chunks_mut::<4>().0 {
                    T::exp2(sums);
                }
            }
            Formula::Exp2OfDistance { rate } => {
                for sums in sums.as_chunks_mut::<6>().0 {
                    for sum in &mut *sums {
                        *sum *= T::of(-rate);
                    }
                    T::exp2(sums);
                }
            }
            Formula::Power { gamma, coef0, degree } => {
                for sum in sums {
                    let mut square = sum.mul_add(T::of(gamma), T::of(coef0));
                    *sum = one;
                    for bit in 0..u32::BITS - degree.leading_zeros() {
                        if degree >> bit & 1 == 1 {
                            *sum *= square;
                        }
                        square *= square;
                    }
                }
            }
            Formula::Tanh { gamma, coef0 } => {
                for sum in sums {
                    let argument = sum.mul_add(T::of(gamma), T::of(coef0));
                    let mut decay = [argument.abs() * T::of(-2.0 * std::f64::consts::LOG2_E)];
                    T::exp2(&mut decay);
                    *sum = ((one - decay[0]) / (one + decay[0])).copysign(argument);
                }
            }
        }
    }
}

const fn is_single<T>() -> bool {
    size_of::<T>() == size_of::<f32>()
}

/// Fills a short last group by repeating a row.
#[inline(always)]
fn padded<const R: usize>(rows: &[u32]) -> [u32; R] {
    std::array::from_fn(|r| rows[r.min(rows.len() - 1)])
}

#[inline(always)]
fn line<S: Simd, T: Real, const V: usize>(simd: S, values: &[T]) -> [Vector<T, S>; V] {
    let mut vectors = [load(simd, values); V];
    for v in 1..V {
        vectors[v] = load(simd, &values[v * Vector::<T, S>::LEN..]);
    }
    vectors
}
