//! Evaluates several weighted sums of kernel values over one set of support vectors.
//!
//! Query rows lie across the lanes, and every lane does the same arithmetic, so a row's values do
//! not depend on the rows around it. Each kernel value serves all the sums that use it.

use std::ops::Range;

use super::Kernel;
use super::frame::{Frame, Placement};
use super::plain::Plain;
use super::rounding;
use crate::data::Matrix;
use crate::simd::{Aligned, Formula, Isa, Panels, Points, Real};
use crate::threads;

/// Support vectors whose kernel values are held at once, in the fastest cache.
const HELD: usize = 126;
/// Only one panel of queries is in use at a time, so it can hold more sparse columns than in training.
const WIDEST_IN_PANELS: usize = 4096;
/// A model with fewer multiply-adds for a row than this is always evaluated in f64.
const SMALLEST_SINGLE: usize = 4096;
/// f32 is used if its error on a sample of support vectors is this many times below tol …
const SAFETY: f64 = 8.0;
/// … where the sample has this many.
const SAMPLE: usize = 64;
/// With a larger error than this, too many rows would be evaluated twice.
const ROUGHEST_FOR_SIGNS: f64 = 0.02;

/// Σ coefficient·k(support vector, x) + bias.
pub(crate) struct Output {
    /// (support vector, coefficient), ascending.
    pub terms: Vec<(u32, f64)>,
    pub bias: f64,
}

/// What must be right about the outputs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Values,
    Signs,
}

#[derive(Debug)]
pub(crate) struct Expansion {
    biases: Vec<f64>,
    frame: Frame,
    single: Option<Tiled<f32>>,
    /// If f32 is too rough for values: how far from 0 they must be for their signs to hold.
    doubt: Option<f64>,
    /// Where f32 is too rough: its formula in f64, which for dense rows is faster than the exact one.
    expanded: Option<Tiled<f64>>,
    double: Double,
}

#[derive(Debug)]
enum Double {
    Tiles(Tiled<f64>),
    Plain {
        kernel: Plain,
        vectors: Matrix<'static>,
        support: Vec<u32>,
        terms: Vec<Vec<(u32, f64)>>,
    },
}

impl Expansion {
    /// With a precomputed kernel, `rows` gives each support vector's column.
    pub fn new(
        kernel: &Kernel,
        vectors: &Matrix,
        rows: &[usize],
        outputs: Vec<Output>,
        tol: f64,
    ) -> Self {
        let all: Vec<u32> = (0..vectors.rows() as u32).collect();
        let frame = Frame::new(vectors, &all, WIDEST_IN_PANELS);
        let placement = match kernel {
            Kernel::Linear => Some(Placement::raw(Formula::Dot)),
            _ => Placement::exact(kernel, &frame),
        };
        let has_single =
            matches!(kernel, Kernel::Rbf { .. }) && all.len() * frame.terms >= SMALLEST_SINGLE;
        let gaussian = kernel.gamma().filter(|_| has_single).map(Placement::gaussian);
        let (tiles, single) = threads::join(
            || placement.map(|placement| Tiled::new(&frame, placement, vectors, &outputs)),
            || gaussian.map(|placement| Tiled::new(&frame, placement, vectors, &outputs)),
        );
        let tiles = tiles.filter(|tiles: &Tiled<f64>| {
            tiles.placement.formula != Formula::Exp2 || rounding::suits_double(&tiles.points, &all)
        });

        let length = |output: &Output| output.terms.iter().map(|term| term.1.abs()).sum::<f64>();
        let is_modest =
            outputs.iter().all(|output| length(output) * rounding::CHECK_ERROR <= tol / SAFETY);
        let biases = outputs.iter().map(|output| output.bias).collect();
        let double = tiles.map(Double::Tiles).unwrap_or_else(|| Double::Plain {
            kernel: Plain::new(kernel),
            vectors: vectors.select(&(0..all.len()).collect::<Vec<_>>()),
            support: match kernel {
                Kernel::Precomputed => rows.iter().map(|&row| row as u32).collect(),
                _ => all.clone(),
            },
            terms: outputs.iter().map(|output| output.terms.clone()).collect(),
        });
        let mut expansion =
            Self { biases, frame, single: None, doubt: None, expanded: None, double };
        if let Some(single) = single.filter(|single| rounding::suits_single(&single.points, &all)) {
            let error = SAFETY * expansion.error_of(&single, vectors);
            expansion.doubt = (error > tol).then_some(2.0 * error);
            expansion.single = (error <= tol.max(ROUGHEST_FOR_SIGNS)).then_some(single);
        }
        let (frame, is_rough) =
            (&expansion.frame, expansion.single.is_none() || expansion.doubt.is_some());
        expansion.expanded = gaussian
            .filter(|_| is_rough && is_modest && !frame.is_sparse())
            .map(|placement| Tiled::new(frame, placement, vectors, &outputs))
            .filter(|tiles| rounding::suits_double(&tiles.points, &all));
        expansion
    }

    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// The cost of one row, in multiply-adds.
    pub fn cost(&self) -> usize {
        let support = match &self.double {
            Double::Tiles(tiles) => tiles.points.offsets.len(),
            Double::Plain { support, .. } => support.len(),
        };
        (support + 16) * (self.frame.terms + 16) + self.biases.len()
    }

    /// Writes the outputs of `rows`, row after row.
    pub fn evaluate(&self, features: &Matrix, rows: Range<usize>, need: Need, out: &mut [f64]) {
        let outputs = self.biases.len();
        let single = self.single.as_ref().filter(|_| self.doubt.is_none() || need == Need::Signs);
        match (single, &self.expanded) {
            (Some(tiles), _) => {
                self.evaluate_near((tiles, rounding::suits_single), features, rows.clone(), out)
            }
            (_, Some(tiles)) => {
                self.evaluate_near((tiles, rounding::suits_double), features, rows.clone(), out)
            }
            _ => self.evaluate_double(features, rows.clone(), out),
        }
        for row in out.chunks_mut(outputs) {
            row.iter_mut().zip(&self.biases).for_each(|(value, bias)| *value += bias);
        }
        let Some(doubt) = single.and(self.doubt) else { return };
        let is_close =
            |(_, values): &(usize, &mut [f64])| values.iter().any(|value| value.abs() <= doubt);
        let (close, places): (Vec<usize>, Vec<&mut [f64]>) =
            rows.zip(out.chunks_mut(outputs)).filter(is_close).unzip();
        if !close.is_empty() {
            let mut exact = vec![0.0; close.len() * outputs];
            self.evaluate(&features.select(&close), 0..close.len(), Need::Values, &mut exact);
            places
                .into_iter()
                .zip(exact.chunks(outputs))
                .for_each(|(place, values)| place.copy_from_slice(values));
        }
    }

    /// With tiles that only suit rows near the centre. Any other row is evaluated again.
    fn evaluate_near<T: Real>(
        &self,
        (tiles, suits): (&Tiled<T>, impl Fn(&Points<T>, &[u32]) -> bool),
        features: &Matrix,
        rows: Range<usize>,
        out: &mut [f64],
    ) {
        let points = self.frame.place(features, rows.clone(), tiles.placement);
        tiles.evaluate(&points, out);
        for (index, (row, out)) in (0..).zip(rows.zip(out.chunks_mut(self.biases.len()))) {
            if !suits(&points, &[index]) {
                self.evaluate_double(features, row..row + 1, out);
            }
        }
    }

    fn evaluate_double(&self, features: &Matrix, rows: Range<usize>, out: &mut [f64]) {
        match &self.double {
            Double::Tiles(tiles) => {
                tiles.evaluate(&self.frame.place(features, rows, tiles.placement), out);
            }
            Double::Plain { kernel, vectors, support, terms } => {
                let mut values = vec![0.0; support.len()];
                for (row, out) in rows.zip(out.chunks_mut(terms.len())) {
                    kernel.for_each_value((features, row), (vectors, support), |at, value| {
                        values[at] = value;
                    });
                    for (sum, terms) in out.iter_mut().zip(terms) {
                        *sum = terms.iter().map(|&(at, weight)| weight * values[at as usize]).sum();
                    }
                }
            }
        }
    }

    /// The largest difference between f32 and f64 on a sample of the support vectors: some evenly
    /// spread, where kernel values are large, and those farthest out, where rounding is worst.
    fn error_of(&self, single: &Tiled<f32>, vectors: &Matrix) -> f64 {
        let mut sample: Vec<usize> = (0..vectors.rows()).collect();
        let half_norm = |&row: &usize| rounding::half_norm(&single.points, row as u32);
        sample.select_nth_unstable_by((SAMPLE / 4).min(vectors.rows() - 1), |a, b| {
            half_norm(b).total_cmp(&half_norm(a))
        });
        sample.truncate(SAMPLE / 4);
        sample.extend((0..vectors.rows()).step_by(vectors.rows().div_ceil(SAMPLE * 3 / 4)));
        let sample = vectors.select(&sample);
        let mut narrow = vec![0.0; sample.rows() * self.biases.len()];
        let mut wide = narrow.clone();
        let points = self.frame.place(&sample, 0..sample.rows(), single.placement);
        threads::join(
            || single.evaluate(&points, &mut narrow),
            || self.evaluate_double(&sample, 0..sample.rows(), &mut wide),
        );
        let errors = narrow.iter().zip(wide).map(|(narrow, wide)| (narrow - wide).abs());
        errors.max_by(f64::total_cmp).unwrap_or_default()
    }
}

/// The support vectors in one precision, with their terms cut into runs of [`HELD`] vectors.
#[derive(Debug)]
struct Tiled<T: Real> {
    placement: Placement,
    points: Points<T>,
    outputs: usize,
    runs: Vec<Run<T>>,
}

#[derive(Debug)]
struct Run<T> {
    vectors: Vec<u32>,
    /// (place in this run, coefficient), output after output.
    terms: Vec<(u32, T)>,
    /// Each output that has terms here, and where they lie.
    spans: Vec<(usize, Range<usize>)>,
}

impl<T: Real> Tiled<T> {
    fn new(frame: &Frame, placement: Placement, vectors: &Matrix, outputs: &[Output]) -> Self {
        let all: Vec<u32> = (0..vectors.rows() as u32).collect();
        let empty = |vectors: &[u32]| Run { vectors: vectors.into(), terms: vec![], spans: vec![] };
        let mut runs: Vec<Run<T>> = all.chunks(HELD).map(empty).collect();
        let run_of = |term: &(u32, f64)| term.0 as usize / HELD;
        for (index, output) in outputs.iter().enumerate() {
            for terms in output.terms.chunk_by(|a, b| run_of(a) == run_of(b)) {
                let run = &mut runs[run_of(&terms[0])];
                run.spans.push((index, run.terms.len()..run.terms.len() + terms.len()));
                run.terms.extend(terms.iter().map(|&(at, c)| (at % HELD as u32, T::of(c))));
            }
        }
        let points = frame.place(vectors, 0..vectors.rows(), placement);
        Self { placement, points, outputs: outputs.len(), runs }
    }

    fn evaluate(&self, queries: &Points<T>, out: &mut [f64]) {
        let isa = Isa::chosen();
        let lanes = queries.panel_lanes(isa);
        let mut values = Aligned::zeros(HELD.min(self.points.offsets.len()) * lanes);
        let mut sums = Aligned::zeros(self.outputs * lanes);
        let rows: Vec<u32> = (0..queries.offsets.len() as u32).collect();
        for (rows, out) in rows.chunks(lanes).zip(out.chunks_mut(lanes * self.outputs)) {
            let panel = Panels::pack(isa, queries, rows);
            sums.fill(0.0);
            for run in &self.runs {
                let formula = self.placement.formula;
                panel.store_values(formula, &self.points, &run.vectors, &mut values, lanes);
                for (output, span) in &run.spans {
                    let sums = &mut sums[output * lanes..][..lanes];
                    isa.add_rows(&values, lanes, &run.terms[span.clone()], sums);
                }
            }
            for (lane, out) in out.chunks_mut(self.outputs).enumerate() {
                out.iter_mut().zip(sums.chunks_exact(lanes)).for_each(|(o, sums)| *o = sums[lane]);
            }
        }
    }
}
