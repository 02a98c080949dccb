//! Evaluates a model's outputs on new rows, in the fastest arithmetic that is exact enough.
//!
//! Query rows lie across the lanes, and every lane does the same arithmetic, so a row's values do
//! not depend on the rows around it.

use std::ops::Range;
use std::sync::OnceLock;

use super::Block;
use super::frame::Frame;
use super::gram::lazily;
use super::outputs::{Output, Outputs};
use super::placement::Placement;
use super::plain::for_each_value;
use super::precision::{self, Adequacy, SMALLEST_SINGLE};
use crate::backend::{Need, Predictor};
use crate::data::Matrix;
use crate::kernel::Kernel;
use crate::simd::{Isa, Panels, Points, Real};
use crate::threads;

/// Only a few panels of queries are in use at a time, so they can hold more sparse columns than in
/// training.
const WIDEST_IN_PANELS: usize = 4096;
/// A whole number of panels on every instruction set. The rows of a batch share each support vector
/// that they fetch, but more would leave a few hundred rows to one thread.
const BATCH: usize = 128;
/// f32 is judged by its error on a sample of this many support vectors. A larger one would delay
/// the first prediction.
const SAMPLE: usize = 32;
/// Dense support vectors with this many features come from memory too slowly to serve only one
/// panel of queries at a time.
const NARROWEST_SHARED: usize = 64;

#[derive(Debug)]
pub(super) struct Expansion {
    kernel: Kernel,
    outputs: Vec<Output>,
    /// With a precomputed kernel, the column of each support vector; otherwise its row.
    support: Vec<u32>,
    frame: Frame,
    /// The most exact one, if the kernel has a tile.
    placement: Option<Placement>,
    single: Option<Tiled<f32>>,
    adequacy: Adequacy,
    is_modest: bool,
    /// The formula of f32 in f64, which for dense rows is faster than the exact one. Both are made
    /// at first need.
    expanded: OnceLock<Option<Tiled<f64>>>,
    exact: OnceLock<Option<Tiled<f64>>>,
}

impl Expansion {
    /// With a precomputed kernel, `rows` gives each support vector's column. Every method takes the
    /// same support `vectors`.
    pub fn new(
        kernel: &Kernel,
        vectors: &Matrix,
        rows: &[usize],
        mut outputs: Vec<Output>,
        tol: f64,
    ) -> Self {
        let all: Vec<u32> = (0..vectors.rows() as u32).collect();
        let frame = Frame::new(vectors, &all, WIDEST_IN_PANELS);
        let placement = precision::single_placement(kernel)
            .filter(|_| precision::tries_single_prediction(all.len(), frame.terms));
        let single =
            placement.and_then(|placement| Tiled::new(&frame, placement, vectors, &outputs));
        if *kernel == Kernel::Linear {
            measure_from_centre(&frame, vectors, &mut outputs);
        }
        let support = match kernel {
            Kernel::Precomputed => rows.iter().map(|&row| row as u32).collect(),
            _ => all,
        };
        let exact = kernel.formula().map(|formula| Placement::exact(formula, frame.is_sparse()));
        let mut expansion = Self::in_double(kernel, (frame, exact), support, outputs);
        expansion.is_modest = Output::are_modest(&expansion.outputs, tol);
        if let Some(single) = single {
            expansion.adequacy = precision::adequacy(expansion.error_of(&single, vectors), tol);
            expansion.single = (expansion.adequacy != Adequacy::Nothing).then_some(single);
        }
        expansion
    }

    fn in_double(
        kernel: &Kernel,
        (frame, placement): (Frame, Option<Placement>),
        support: Vec<u32>,
        outputs: Vec<Output>,
    ) -> Self {
        let (kernel, expanded, exact) = (kernel.clone(), OnceLock::new(), OnceLock::new());
        Self {
            kernel,
            outputs,
            support,
            frame,
            placement,
            single: None,
            adequacy: Adequacy::Nothing,
            is_modest: false,
            expanded,
            exact,
        }
    }

    fn outputs(&self) -> usize {
        self.outputs.len()
    }

    /// Of one row, in multiply-adds.
    fn cost(&self) -> usize {
        (self.support.len() + 16) * (self.frame.terms + 16) + self.outputs.len()
    }

    /// Writes the outputs of `rows`, row after row.
    fn evaluate(&self, vectors: &Matrix, (features, rows): Queries, need: Need, out: &mut [f64]) {
        let Some(single) = self.single_for(need) else {
            return match self.expanded(vectors) {
                Some(tiles) => self.evaluate_near(tiles, vectors, (features, rows), out),
                None => self.evaluate_exactly(vectors, (features, rows), out),
            };
        };
        self.evaluate_near(single, vectors, (features, rows.clone()), out);
        let Adequacy::Signs { doubt } = self.adequacy else { return };
        let is_close =
            |(_, values): &(usize, &mut [f64])| values.iter().any(|value| value.abs() <= doubt);
        let (close, places): (Vec<usize>, Vec<&mut [f64]>) =
            rows.zip(out.chunks_mut(self.outputs())).filter(is_close).unzip();
        if !close.is_empty() {
            let mut exact = vec![0.0; close.len() * self.outputs()];
            self.evaluate(
                vectors,
                (&features.select(&close), 0..close.len()),
                Need::Values,
                &mut exact,
            );
            let exact = exact.chunks(self.outputs());
            places.into_iter().zip(exact).for_each(|(place, values)| place.copy_from_slice(values));
        }
    }

    fn single_for(&self, need: Need) -> Option<&Tiled<f32>> {
        self.single.as_ref().filter(|_| self.adequacy == Adequacy::Values || need == Need::Signs)
    }

    fn expanded(&self, vectors: &Matrix) -> Option<&Tiled<f64>> {
        let placement = Placement::fast(self.kernel.formula()?);
        let pays = placement.cancels()
            && !self.frame.is_sparse()
            && self.is_modest
            && vectors.rows() * self.frame.terms >= SMALLEST_SINGLE;
        let placement = pays.then_some(placement)?;
        lazily(&self.expanded, || Tiled::new(&self.frame, placement, vectors, &self.outputs))
            .as_ref()
    }

    fn exact(&self, vectors: &Matrix) -> Option<&Tiled<f64>> {
        let placement = self.placement?;
        lazily(&self.exact, || Tiled::new(&self.frame, placement, vectors, &self.outputs)).as_ref()
    }

    /// With tiles that only suit rows near the centre. Any other row is evaluated again.
    fn evaluate_near<T: Real>(
        &self,
        tiles: &Tiled<T>,
        vectors: &Matrix,
        (features, rows): Queries,
        out: &mut [f64],
    ) {
        let points = self.frame.place(features, rows.clone(), tiles.placement);
        tiles.evaluate(&points, out);
        for (index, (row, out)) in (0..).zip(rows.zip(out.chunks_mut(self.outputs()))) {
            if !precision::suits(tiles.placement, &points, index) {
                self.evaluate_exactly(vectors, (features, row..row + 1), out);
            }
        }
    }

    fn evaluate_exactly(&self, vectors: &Matrix, (features, rows): Queries, out: &mut [f64]) {
        if let Some(tiles) = self.exact(vectors) {
            return tiles.evaluate(&self.frame.place(features, rows, tiles.placement), out);
        }
        let mut values = vec![0.0; self.support.len()];
        for (row, out) in rows.zip(out.chunks_mut(self.outputs())) {
            let support = (vectors, &self.support[..]);
            for_each_value(&self.kernel, (features, row), support, |at, value| values[at] = value);
            for (out, Output { terms, bias }) in out.iter_mut().zip(&self.outputs) {
                let products = terms.iter().map(|&(at, weight)| weight * values[at as usize]);
                *out = products.sum::<f64>() + bias;
            }
        }
    }

    /// The largest difference between f32 and f64 on a sample of the support vectors: some evenly
    /// spread, where kernel values are large, and those farthest out, where rounding is worst.
    fn error_of(&self, single: &Tiled<f32>, vectors: &Matrix) -> f64 {
        let length = |row: usize| single.points.squared_norm(row as u32);
        let mut lengths: Vec<(f64, usize)> =
            (0..vectors.rows()).map(|row| (length(row), row)).collect();
        let farthest = (SAMPLE / 4).min(vectors.rows() - 1);
        lengths.select_nth_unstable_by(farthest, |a, b| b.0.total_cmp(&a.0));
        let spread = (0..vectors.rows()).step_by(vectors.rows().div_ceil(SAMPLE * 3 / 4));
        let sample: Vec<usize> =
            lengths[..farthest].iter().map(|row| row.1).chain(spread).collect();
        let sample = vectors.select(&sample);
        let mut narrow = vec![0.0; sample.rows() * self.outputs()];
        let mut wide = narrow.clone();
        let points = self.frame.place(&sample, 0..sample.rows(), single.placement);
        threads::join(
            || single.evaluate(&points, &mut narrow),
            || self.evaluate_once(single.placement, vectors, &sample, &mut wide),
        );
        let errors = narrow.iter().zip(wide).map(|(narrow, wide)| (narrow - wide).abs());
        errors.max_by(f64::total_cmp).unwrap_or_default()
    }

    /// In f64, converting a few support vectors at a time and keeping none.
    fn evaluate_once(
        &self,
        placement: Placement,
        vectors: &Matrix,
        sample: &Matrix,
        out: &mut [f64],
    ) {
        const CONVERTED_AT_ONCE: usize = 48;
        let queries = self.frame.place::<f64>(sample, 0..sample.rows(), placement);
        let panels =
            Panels::pack(Isa::chosen(), &queries, &Vec::from_iter(0..sample.rows() as u32));
        let mut values = Block::zeros(vectors.rows(), sample.rows());
        let mut lines = values.lines(sample.rows());
        let tasks = lines.chunks_mut(CONVERTED_AT_ONCE).zip((0..).step_by(CONVERTED_AT_ONCE));
        threads::for_each(4 * sample.rows() * self.cost(), tasks, |(lines, first)| {
            let points = self.frame.place(vectors, first..first + lines.len(), placement);
            panels.store_values(placement, &points, &self.support[..lines.len()], lines);
        });
        let strip = |rows: &[u32], out: &mut [&mut [f64]]| {
            rows.iter().zip(out).for_each(|(&row, out)| out.copy_from_slice(lines[row as usize]));
        };
        Outputs::new(self.support.clone(), &self.outputs).evaluate(sample.rows(), strip, out);
    }
}

impl Predictor for Expansion {
    fn batch(&self) -> (usize, usize) {
        (BATCH, self.cost())
    }

    fn prepare(&self, vectors: &Matrix, need: Need) {
        if self.single_for(need).is_none() && self.expanded(vectors).is_none() {
            self.exact(vectors);
        }
    }

    fn predict(&self, vectors: &Matrix, rows: (&Matrix, Range<usize>), need: Need) -> Vec<f64> {
        let mut out = vec![0.0; rows.1.len() * self.outputs()];
        self.evaluate(vectors, rows, need, &mut out);
        out
    }
}

/// For outputs that each have their w in place of support vectors. That takes no kernel values.
pub(crate) fn linear_predictor(weights: &Matrix, outputs: Vec<Output>) -> Box<dyn Predictor> {
    let all: Vec<u32> = (0..weights.rows() as u32).collect();
    let frame = Frame::new(weights, &all, WIDEST_IN_PANELS);
    Box::new(Expansion::in_double(
        &Kernel::Linear,
        (frame, Some(Placement::PRODUCTS)),
        all,
        outputs,
    ))
}

/// Moves the biases of linear outputs, whose coefficients sum to 0, to the frame's centre.
fn measure_from_centre(frame: &Frame, vectors: &Matrix, outputs: &mut [Output]) {
    let points = frame.place_whole(vectors, 0..vectors.rows(), Placement::CENTRED);
    let mut products = vec![0.0; vectors.rows()];
    Isa::chosen().add_row_products(&points, frame.centre(), (0..).zip(&mut products));
    for Output { terms, bias } in outputs {
        *bias += terms.iter().map(|&(at, c)| c * products[at as usize]).sum::<f64>();
    }
}

/// Some rows of a matrix.
type Queries<'q> = (&'q Matrix<'q>, Range<usize>);

/// The support vectors and the outputs in one precision.
#[derive(Debug)]
struct Tiled<T: Real> {
    placement: Placement,
    points: Points<T>,
    outputs: Outputs<T>,
}

impl<T: Real> Tiled<T> {
    /// `None` if `T` is not exact enough for the support vectors.
    fn new(
        frame: &Frame,
        placement: Placement,
        vectors: &Matrix,
        outputs: &[Output],
    ) -> Option<Self> {
        let all: Vec<u32> = (0..vectors.rows() as u32).collect();
        let points = frame.place(vectors, 0..vectors.rows(), placement);
        let suits = all.iter().all(|&row| precision::suits(placement, &points, row));
        suits.then(|| Self { placement, points, outputs: Outputs::new(all, outputs) })
    }

    fn evaluate(&self, queries: &Points<T>, out: &mut [f64]) {
        let (isa, count) = (Isa::chosen(), queries.offsets.len());
        let is_shared = queries.pattern.is_none() && queries.width >= NARROWEST_SHARED;
        let together = if is_shared { count } else { queries.panel_lanes(isa).max(32) };
        let rows: Vec<u32> = (0..count as u32).collect();
        let outputs = out.len() / count;
        for (rows, out) in rows.chunks(together).zip(out.chunks_mut(together * outputs)) {
            let panels = Panels::pack(isa, queries, rows);
            let strip = |vectors: &[u32], lines: &mut [&mut [T]]| {
                panels.store_values(self.placement, &self.points, vectors, lines);
            };
            self.outputs.evaluate(rows.len(), strip, out);
        }
    }
}
