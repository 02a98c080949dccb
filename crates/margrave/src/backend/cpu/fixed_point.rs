//! f32 kernel values of wide rows from the fixed-point tiles, with a bound on their rounding.
//!
//! For dot products, let ε be one rounding, and u a stretched row, which rounding to f32 has moved by δ. A term that
//! has w sums ahead of it in its run, its own included, is off by at most w·ε·|u_k·v_k|. Cutting a
//! run to a whole number loses less than 1. By the Cauchy–Schwarz inequality, for any λ > 0, the
//! product of two rows is therefore off by at most √(e_u·e_v), where
//!
//! e_u = ε·Σ w_k·u_k² + λ·‖u‖² + ‖δ‖²/λ + the runs of u.
//!
//! For minima, the only error is that of rounding the rows to one grid. If that moves them by δ_u
//! and δ_v, it moves their distance by at most ‖δ_u‖₁ + ‖δ_v‖₁.

use super::fixed_point_tile::{DENSE_RUN, Measure, SPARSE_RUN, STRETCHED_LENGTH};
use super::frame::Frame;
use super::placement::Placement;
use super::rounding::sum_as_product;
use super::source::{Source, Strip};
use super::tiles::strip_width;
use crate::data::Matrix;
use crate::kernel::{Dot, Metric};
use crate::simd::{Aligned, Isa, PADDING, Panels, Points, Real, squared_norm, sum_of};

/// λ, in roundings: the usual ‖δ‖/‖u‖, which makes the bound least.
const TYPICAL_ROUNDING: f64 = 0.42;
/// Smaller stretched coordinates count as 0, since their products could be subnormal and slow.
const NEGLIGIBLE: f64 = 1e-9;
/// The longest row's L1 norm, in steps of the grid. A sum of minima is at most twice that, and 2% of
/// an i32 are left for rounding.
const LONGEST_ON_GRID: f64 = 1.05e9;
/// Rows whose products are held at once. Sparse rows share each panel better if they are many.
const HELD_ROWS: usize = 48;

pub(super) struct FixedPoint {
    placement: Placement,
    points: Points<f32>,
    measures: Vec<Measure<f64>>,
    cost: usize,
}

impl FixedPoint {
    /// Also returns what is known of each row's arguments. Only the training `rows` may be used.
    pub fn new(
        frame: &Frame,
        (features, rows): (&Matrix, &[u32]),
        placement: Placement,
    ) -> (Self, Vec<Dot>) {
        match placement.metric {
            Metric::SquaredEuclidean => Self::stretched(frame, features, placement),
            Metric::Manhattan => Self::on_grid(frame, (features, rows), placement),
        }
    }

    fn on_grid(
        frame: &Frame,
        (features, rows): (&Matrix, &[u32]),
        placement: Placement,
    ) -> (Self, Vec<Dot>) {
        let all = || 0..features.rows();
        let norm = |coordinates: &[f64], _: f64, _: &mut [f32]| sum_of(coordinates, f64::abs);
        let sizes = frame.convert(features, all(), (placement, 1), norm).1;
        let longest = rows.iter().map(|&row| sizes[row as usize]).fold(NEGLIGIBLE, f64::max);
        let (step, steps) = (longest / LONGEST_ON_GRID, LONGEST_ON_GRID / longest);
        let (points, rounded) = frame.convert(
            features,
            all(),
            (placement, 1),
            #[inline(always)]
            |coordinates: &[f64], outside: f64, out: &mut [f32]| {
                let (mut own, mut moved) = (0.0, 0.0);
                for (&value, out) in coordinates.iter().zip(out) {
                    let whole = (value * steps).round_ties_even();
                    *out = f32::from_bits(whole as i32 as u32);
                    (own, moved) = (own + whole, moved + (value * steps - whole).abs());
                }
                // The argument is half the distance. The addend covers the roundings in f64.
                let error = 0.5 * moved * step + 8.0 * f64::ROUNDING * longest;
                (
                    Measure { scale: step.sqrt(), offset: placement.offset(own * step, outside) },
                    error,
                )
            },
        );
        let (measures, errors): (Vec<Measure<f64>>, Vec<f64>) = rounded.into_iter().unzip();
        let dots = sizes
            .into_iter()
            .zip(sum_as_product(&errors, rows))
            .map(|(size, error)| Dot { size, error });
        let points = frame.set_rare_apart(points, placement);
        (Self { placement, points, measures, cost: frame.cost() }, dots.collect())
    }

    fn stretched(frame: &Frame, features: &Matrix, placement: Placement) -> (Self, Vec<Dot>) {
        // A product that is not fused with its sum is rounded once more.
        let unfused = f64::from(!Isa::chosen().is_fused());
        let weights: [f64; DENSE_RUN] = std::array::from_fn(|place| match frame.is_sparse() {
            true => SPARSE_RUN as f64 + unfused,
            false => (DENSE_RUN - place) as f64 + unfused,
        });
        let all = 0..features.rows();
        let (points, rows) = frame.convert(
            features,
            all,
            (placement, DENSE_RUN),
            #[inline(always)]
            |coordinates: &[f64], outside: f64, out: &mut [f32]| {
                let square = squared_norm(coordinates);
                let scale = square.sqrt() / STRETCHED_LENGTH;
                let stretch = if scale.is_normal() { 1.0 / scale } else { 0.0 };
                let runs = coordinates.len() / if frame.is_sparse() { 1 } else { DENSE_RUN };
                let error = stretch_row(coordinates, stretch, &weights, out) + runs as f64;
                let measure = Measure { scale, offset: placement.offset(square, outside) };
                (measure, Dot { size: square, error: error * scale * scale })
            },
        );
        let (measures, mut dots): (Vec<Measure<f64>>, Vec<Dot>) = rows.into_iter().unzip();
        let points = frame.set_rare_apart(points, placement);
        // Each product of rare features is a run of its own.
        for (row, (dot, measure)) in (0..).zip(dots.iter_mut().zip(&measures)) {
            let spared = (weights[0] - 1.0) * f32::ROUNDING * points.rare_squared_norm(row);
            dot.error -= spared * measure.scale * measure.scale;
        }
        (Self { placement, points, measures, cost: frame.cost() }, dots)
    }
}

/// Writes the stretched row, and returns its e without the runs.
#[inline(always)]
fn stretch_row(row: &[f64], stretch: f64, weights: &[f64; DENSE_RUN], out: &mut [f32]) -> f64 {
    let (mut squares, mut misses) = ([0.0; DENSE_RUN], [0.0; DENSE_RUN]);
    let mut add = |place: usize, value: f64, out: &mut f32| {
        let exact = value * stretch;
        *out = if exact.abs() < NEGLIGIBLE { 0.0 } else { exact as f32 };
        squares[place] += exact * exact;
        misses[place] += (exact - f64::from(*out)).powi(2);
    };
    let ((runs, rest), (outs, last)) =
        (row.as_chunks::<DENSE_RUN>(), out.as_chunks_mut::<DENSE_RUN>());
    for (run, out) in runs.iter().zip(outs) {
        (0..DENSE_RUN).for_each(|place| add(place, run[place], &mut out[place]));
    }
    rest.iter().zip(last).enumerate().for_each(|(place, (&value, out))| add(place, value, out));
    let weighted = squares.iter().zip(weights).map(|(square, w)| (w + TYPICAL_ROUNDING) * square);
    f32::ROUNDING * weighted.sum::<f64>()
        + misses.iter().sum::<f64>() / (TYPICAL_ROUNDING * f32::ROUNDING)
}

impl Source<f32> for FixedPoint {
    fn cost(&self) -> usize {
        self.cost
    }

    fn widest(&self) -> usize {
        strip_width(&self.points)
    }

    fn strip(&self, columns: &[u32]) -> Strip<'_, f32> {
        let packed = self.pack(columns);
        Box::new(move |rows, out| self.store(&packed, rows, out))
    }
}

/// The columns of a strip.
pub(super) struct Packed {
    panels: Panels<f32>,
    measures: Measure<Aligned<f64>>,
}

impl FixedPoint {
    pub fn pack(&self, columns: &[u32]) -> Packed {
        let panels = Panels::pack_fixed_point(Isa::chosen(), &self.points, columns);
        let stride = panels.padded().next_multiple_of(PADDING);
        let (mut scale, mut offset) = (Aligned::zeros(stride), Aligned::zeros(stride));
        for (at, &column) in columns.iter().enumerate() {
            Measure { scale: scale[at], offset: offset[at] } = self.measures[column as usize];
        }
        Packed { panels, measures: Measure { scale, offset } }
    }

    pub fn store(
        &self,
        Packed { panels, measures }: &Packed,
        rows: &[u32],
        out: &mut [&mut [f32]],
    ) {
        let (columns, stride) =
            (Measure { scale: &*measures.scale, offset: &*measures.offset }, measures.scale.len());
        let mut products = Aligned::zeros(HELD_ROWS.min(rows.len()) * stride);
        for (rows, out) in rows.chunks(HELD_ROWS).zip(out.chunks_mut(HELD_ROWS)) {
            match self.placement.metric {
                Metric::SquaredEuclidean => {
                    panels.whole_products(&self.points, rows, &mut products, stride)
                }
                Metric::Manhattan => panels.whole_minima(&self.points, rows, &mut products, stride),
            }
            for ((&row, products), out) in rows.iter().zip(products.chunks(stride)).zip(out) {
                Isa::chosen().finish(
                    self.placement.formula,
                    (self.measures[row as usize], columns),
                    products,
                    out,
                );
            }
        }
    }
}
