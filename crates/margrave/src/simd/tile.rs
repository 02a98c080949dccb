//! Kernel tiles: a few rows against one panel, from features to kernel values in registers.
//!
//! A kernel value depends only on its two rows, never on their places in a tile.

use super::points::{DENSE_VECTORS, Panel, SPARSE_VECTORS};
use super::unit::{Lanes, Unit, lanes, line, line_and_fetch, with_unit};
use super::{Formula, Panels, Points, Real};

/// The products of rare features are made for this many rows at once, which then share each panel.
/// More would push those products out of the processor's cache.
pub(super) const RARE_ROWS: usize = 48;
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
        with_unit!(self.isa, unit => job.add_sums(unit, weights, rows, sums));
    }

    /// out[i][j] = k(rows[i], packed row j), as far as each line of `out` reaches.
    pub fn store_values(
        &self,
        formula: Formula,
        points: &Points<T>,
        rows: &[u32],
        out: &mut [&mut [T]],
    ) {
        let job = Job { formula, points, panels: self };
        with_unit!(self.isa, unit => job.store(unit, rows, out));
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
            let rows = padded::<R>(rows);
            let mut totals = [unit.splat(T::default()); R];
            let panels = self.panels.panels.iter().zip(weights.chunks_exact(width));
            for (index, (panel, weights)) in panels.enumerate() {
                let values = self.tile::<U, R, V>(unit, rows, panel, rare.get(index * width..));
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
        let mut last = [T::default(); 2 * super::PADDING];
        let is_wide = self.points.width >= FEWEST_FOR_TALL;
        for (group, panels) in self.panels.panels.chunks(together).enumerate() {
            for (at, (rows, out)) in rows.chunks(R).zip(out.chunks_mut(R)).enumerate() {
                for (panel, index) in panels.iter().zip(group * together..) {
                    let rare = rare.get(at * self.panels.padded() + index * width..);
                    let values = self.tile::<U, R, V>(unit, padded(rows), panel, rare);
                    // Over all R, so that it unrolls and the values stay in registers.
                    for r in 0..R {
                        let Some(out) = out.get_mut(r) else { break };
                        let out = &mut out[index * width..];
                        if is_wide {
                            super::prefetch(out, 4 * width);
                            super::prefetch(out, 4 * width + length);
                        }
                        let is_whole = out.len() >= width;
                        let whole = if is_whole { &mut out[..width] } else { &mut last[..width] };
                        for v in 0..V {
                            values[r][v].store(&mut whole[v * length..]);
                        }
                        if !is_whole {
                            copy_start(&last, out);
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
                postings.multiply(rare.row(row), |position, product| products[position] += product);
            }
        }
    }

    /// `rare` starts with this panel's products of rare features, if there are any.
    #[inline(always)]
    fn tile<U: Unit, const R: usize, const V: usize>(
        &self,
        unit: U,
        rows: [u32; R],
        panel: &Panel<T>,
        rare: Option<&[T]>,
    ) -> [[U::Of<T>; V]; R] {
        let offsets = line::<U, T, V>(unit, &panel.offsets);
        let mut sums = [offsets; R];
        for r in 0..R {
            for v in 0..V {
                sums[r][v] = offsets[v] + unit.splat(self.points.offsets[rows[r] as usize]);
            }
        }
        if V == SPARSE_VECTORS {
            if let Some(rare) = rare.filter(|rare| !rare.is_empty()) {
                let products = line::<U, T, V>(unit, rare);
                for v in 0..V {
                    sums[0][v] = sums[0][v] + products[v];
                }
            }
            self.add_sparse_products(unit, rows[0], panel, &mut sums[0]);
        } else if !T::IS_SINGLE && matches!(self.formula, Formula::Exp2OfDistance { .. }) {
            self.add_dense_terms::<U, R, V, true>(unit, rows, panel, &mut sums);
        } else {
            self.add_dense_terms::<U, R, V, false>(unit, rows, panel, &mut sums);
        }
        // A copy, so that the sums above stay in registers whatever the formula does.
        let mut values = [[offsets[0]; V]; R];
        for r in 0..R {
            for v in 0..V {
                values[r][v] = sums[r][v];
            }
        }
        self.formula.apply::<U, T, T>(unit, values.as_flattened_mut());
        values
    }

    #[inline(always)]
    fn add_dense_terms<U: Unit, const R: usize, const V: usize, const DISTANCE: bool>(
        &self,
        unit: U,
        rows: [u32; R],
        panel: &Panel<T>,
        sums: &mut [[U::Of<T>; V]; R],
    ) {
        let mut features = [self.points.dense_row(rows[0]); R];
        for r in 1..R {
            features[r] = self.points.dense_row(rows[r]);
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
    fn add_sparse_products<U: Unit, const V: usize>(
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
                sums[v] = packed[v].mul_add(unit.splat(feature), sums[v]);
            }
        }
    }
}

/// Cold, so that a tile need not save its registers for the call.
#[cold]
#[inline(never)]
fn copy_start<T: Copy>(from: &[T], to: &mut [T]) {
    to.copy_from_slice(&from[..to.len()]);
}

/// Fills a short last group by repeating a row.
#[inline(always)]
pub(super) fn padded<const R: usize>(rows: &[u32]) -> [u32; R] {
    std::array::from_fn(|r| rows[r.min(rows.len() - 1)])
}
