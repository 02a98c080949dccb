//! Several weighted sums over one set of support vectors. Each kernel value serves all that use it.

use std::ops::Range;

use super::Block;
use super::precision::SAFETY;
use super::rounding::CHECK_ERROR;
use crate::simd::{Aligned, Isa, Real};

/// Support vectors whose kernel values are held at once, a multiple of every tile's height. More
/// would leave the fastest cache, and fewer would shorten the sums.
const HELD: usize = 120;

/// Σ coefficient·k(support vector, x) + bias.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    /// (support vector, coefficient), ascending.
    pub terms: Vec<(u32, f64)>,
    pub bias: f64,
}

impl Output {
    /// Whether values that are each off by [`CHECK_ERROR`] leave all outputs well within `tol`.
    pub(super) fn are_modest(outputs: &[Self], tol: f64) -> bool {
        let length = |output: &Self| output.terms.iter().map(|term| term.1.abs()).sum::<f64>();
        outputs.iter().all(|output| length(output) * CHECK_ERROR <= tol / SAFETY)
    }
}

/// Outputs with their terms cut into runs of [`HELD`] support vectors.
#[derive(Debug)]
pub(super) struct Outputs<T> {
    /// The row of each support vector.
    rows: Vec<u32>,
    biases: Vec<f64>,
    runs: Vec<Run<T>>,
}

#[derive(Clone, Debug, Default)]
struct Run<T> {
    /// (place in this run, coefficient), output after output.
    terms: Vec<(u32, T)>,
    /// Each output that has terms here, and where they lie.
    spans: Vec<(usize, Range<usize>)>,
}

impl<T: Real> Outputs<T> {
    pub fn new(rows: Vec<u32>, outputs: &[Output]) -> Self {
        let mut runs = vec![Run::default(); rows.len().div_ceil(HELD)];
        let run_of = |term: &(u32, f64)| term.0 as usize / HELD;
        for (index, output) in outputs.iter().enumerate() {
            for terms in output.terms.chunk_by(|a, b| run_of(a) == run_of(b)) {
                let run = &mut runs[run_of(&terms[0])];
                run.spans.push((index, run.terms.len()..run.terms.len() + terms.len()));
                run.terms.extend(terms.iter().map(|&(at, c)| (at % HELD as u32, T::of(c))));
            }
        }
        Self { rows, biases: outputs.iter().map(|output| output.bias).collect(), runs }
    }

    /// Writes the outputs of some queries, query after query. `strip` gives the values of support
    /// vectors against them. All queries go through the same arithmetic, whatever their place.
    pub fn evaluate(
        &self,
        queries: usize,
        strip: impl Fn(&[u32], &mut [&mut [T]]),
        out: &mut [f64],
    ) {
        let mut values = Block::zeros(HELD.min(self.rows.len()), queries);
        let stride = queries.next_multiple_of(Isa::chosen().pair_lanes::<T>() / 2);
        let mut sums = Aligned::zeros(self.biases.len() * stride);
        for (run, rows) in self.runs.iter().zip(self.rows.chunks(HELD)) {
            strip(rows, &mut values.lines(queries)[..rows.len()]);
            let spans = run.spans.iter().map(|(output, span)| (*output, &run.terms[span.clone()]));
            Isa::chosen().add_spans((&values.values, values.stride), spans, (&mut sums, stride));
        }
        for (output, (sums, bias)) in sums.chunks_exact(stride).zip(&self.biases).enumerate() {
            let places = out[output..].iter_mut().step_by(self.biases.len());
            places.zip(sums).for_each(|(out, sum)| *out = sum + bias);
        }
    }
}
