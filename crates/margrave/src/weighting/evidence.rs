//! Sets the segments' lengths by the marginal likelihood of a Gaussian process with the Laplacian kernel.
//!
//! With A = K + noise·I and α = A⁻¹y, the likelihood rises with a segment's length while its *fit*,
//! αᵀK′α/σ², exceeds its *trace*, tr(A⁻¹K′), where K′ is the kernel's derivative by the logarithm of
//! that length. Each round multiplies the length by their ratio, as MacKay's update does. The trace is
//! the fit that targets drawn from the model itself would have, and is estimated from some of those.
//!
//! The rows are taken in independent blocks of neighbours, so the time grows only as the rows do.

use super::segments::Segments;
use super::targets::Responses;
use crate::data::Matrix;
use crate::error::Result;
use crate::folds::Random;
use crate::kernel::Kernel;
use crate::linalg::{self, Aligned, Cholesky};
use crate::run::Run;
use crate::streamed::Design;
use crate::threads;

/// The variance of the noise in the first round, over that of the process; and its range later.
const FIRST_NOISE: f64 = 0.25;
const NOISE_RANGE: (f64, f64) = (0.005, 10.0);
/// One round changes a length by this factor at most.
const LARGEST_STEP: f64 = 5.0;
/// Added to every kernel value, it stands for the intercept.
const INTERCEPT: f64 = 4.0;
/// A third round pays from so many rows on. With fewer it mostly fits their noise.
const ROWS_FOR_THREE_ROUNDS: usize = 3000;
const BLOCK_ROWS: usize = 320;
/// The random vectors that estimate the traces.
const PROBES: usize = 16;
/// In parameters that the rows determine: how firmly a column holds to its length, and a segment to
/// its column.
const COLUMN_PRIOR: f64 = 1.0;
const SEGMENT_PRIOR: f64 = 3.0;

pub(super) fn refine(columns: &mut [Segments], responses: &Responses, run: &Run) -> Result<()> {
    let (mut noise, mut random) = (FIRST_NOISE, Random::new(Some(0), 0));
    let rounds = if responses.rows() < ROWS_FOR_THREE_ROUNDS { 2 } else { 3 };
    for round in 0..if columns.is_empty() { 0 } else { rounds } {
        let warped = Vec::from_iter(columns.iter().map(Segments::warped));
        let (mut blocks, rows) = (Vec::new(), responses.rows());
        divide((0..rows).collect(), rows.div_ceil(BLOCK_ROWS), &warped, &mut random, &mut blocks);
        let of_block = |at: usize| {
            let block = Block::new(blocks[at].clone(), &warped)?;
            block.evidence((columns, responses), (noise, Random::new(Some(round), at as u64)), run)
        };
        let found = threads::collect(rows * BLOCK_ROWS * BLOCK_ROWS, blocks.len(), of_block);
        run.check_cancelled()?;
        let Some(sums) = found.into_iter().flatten().reduce(Evidence::plus) else { break };
        let variance = sums.misfit / sums.rows;
        if !variance.is_normal() {
            break;
        }
        for (column, terms) in columns.iter_mut().zip(&sums.segments) {
            let terms =
                terms.iter().map(|[fit, trace]| [(fit / variance).max(0.0), trace.max(0.0)]);
            update(&mut column.lengths, &Vec::from_iter(terms));
        }
        let [fit, trace] = sums.noise;
        noise = (noise * (fit / variance / trace).powi(2)).clamp(NOISE_RANGE.0, NOISE_RANGE.1);
    }
    Ok(())
}

/// A trace counts the parameters that the rows determine. Where those are few, a segment follows its
/// column, and a column stays as it is.
fn update(lengths: &mut [f64], terms: &[[f64; 2]]) {
    let [fit, trace] = [0, 1].map(|part| terms.iter().map(|own| own[part]).sum::<f64>());
    let of_column = (fit + COLUMN_PRIOR) / (trace + COLUMN_PRIOR);
    for (length, [fit, trace]) in lengths.iter_mut().zip(terms) {
        let ratio = (fit + SEGMENT_PRIOR * of_column) / (trace + SEGMENT_PRIOR);
        *length *= ratio.clamp(LARGEST_STEP.recip(), LARGEST_STEP);
    }
}

/// Cuts the rows into so many blocks, by which of two random rows each is nearer to.
fn divide(
    rows: Vec<usize>,
    count: usize,
    warped: &[Vec<f32>],
    random: &mut Random,
    blocks: &mut Vec<Vec<usize>>,
) {
    if count < 2 {
        return blocks.push(rows);
    }
    let [a, b] = [(); 2].map(|()| rows[random.below(rows.len())]);
    let mut keyed = Vec::from_iter(rows.into_iter().map(|row| (0.0, row)));
    for own in warped {
        keyed
            .iter_mut()
            .for_each(|(key, row)| *key += (own[*row] - own[a]).abs() - (own[*row] - own[b]).abs());
    }
    keyed.sort_by(|a: &(f32, usize), b| a.0.total_cmp(&b.0));
    let (near, far) = keyed.split_at(keyed.len() * (count / 2) / count);
    for (part, count) in [(near, count / 2), (far, count - count / 2)] {
        divide(part.iter().map(|own| own.1).collect(), count, warped, random, blocks);
    }
}

/// The sums of some blocks. No fit is divided by σ² yet.
struct Evidence {
    /// The rows, and yᵀα, from which σ² follows.
    rows: f64,
    misfit: f64,
    /// The fit and the trace of the noise, and of each segment of each column.
    noise: [f64; 2],
    segments: Vec<Vec<[f64; 2]>>,
}

impl Evidence {
    fn plus(mut self, other: Self) -> Self {
        let own = self.segments.iter_mut().flatten().chain([&mut self.noise]);
        for (own, other) in own.zip(other.segments.iter().flatten().chain([&other.noise])) {
            *own = [own[0] + other[0], own[1] + other[1]];
        }
        Self { rows: self.rows + other.rows, misfit: self.misfit + other.misfit, ..self }
    }
}

/// Some rows, and the kernel among them.
struct Block {
    rows: Vec<usize>,
    kernel: Vec<f64>,
}

impl Block {
    fn new(rows: Vec<usize>, warped: &[Vec<f32>]) -> Option<Self> {
        let values = rows.iter().flat_map(|&row| warped.iter().map(move |own| own[row]));
        let features = Matrix::dense(Vec::from_iter(values), rows.len(), warped.len()).ok()?;
        Some(Self { rows, kernel: Design::of_basis(&Kernel::laplacian(1.0), &features)?.gram()? })
    }

    fn line(&self, at: usize) -> &[f64] {
        &self.kernel[at * self.rows.len()..][..self.rows.len()]
    }

    /// The factor of A, and α for each output.
    fn solve(
        &self,
        responses: &Responses,
        noise: f64,
        run: &Run,
    ) -> Option<(Cholesky, Vec<Vec<f64>>)> {
        let fill = |noise: f64, at: usize, line: &mut [f64]| {
            line.iter_mut().zip(&self.line(at)[at..]).for_each(|(own, k)| *own = k + INTERCEPT);
            line[0] += noise / responses.weights[self.rows[at]].clamp(1e-6, 20.0);
        };
        let storage = (self.rows.len(), Aligned::default());
        let factor = Cholesky::new(storage, [noise], fill, || run.check_cancelled().is_err())?;
        let targets = |output| self.rows.iter().map(|&row| responses.of(row)[output]).collect();
        let mut alphas = Vec::from_iter((0..responses.outputs).map(targets));
        factor.solve(&mut alphas);
        Some((factor, alphas))
    }

    fn evidence(
        &self,
        (columns, responses): (&[Segments], &Responses),
        (noise, mut random): (f64, Random),
        run: &Run,
    ) -> Option<Evidence> {
        let (factor, alphas) = self.solve(responses, noise, run)?;
        let (mut coins, size) = (random.coins(), (PROBES as f64).sqrt().recip());
        let mut probe = |_| {
            let signs = coins.by_ref().take(self.rows.len());
            signs.map(|is_up| if is_up { size } else { -size }).collect()
        };
        let mut probes = Vec::from_iter((0..PROBES).map(&mut probe));
        factor.substitute_back(&mut probes);
        let of_noise = |vectors: &Vec<Vec<f64>>| {
            let term = |(value, &row): (&f64, &usize)| {
                value * value / responses.weights[row].clamp(1e-6, 20.0)
            };
            vectors.iter().flat_map(|own| own.iter().zip(&self.rows).map(term)).sum()
        };
        let misfit = |(output, alpha): (usize, &Vec<f64>)| {
            self.rows
                .iter()
                .zip(alpha)
                .map(|(&row, own)| own * responses.of(row)[output])
                .sum::<f64>()
        };
        let products = [&alphas, &probes].map(|vectors| self.times_outer_products(vectors));
        Some(Evidence {
            rows: self.rows.len() as f64,
            misfit: alphas.iter().enumerate().map(misfit).sum(),
            noise: [&alphas, &probes].map(of_noise),
            segments: columns
                .iter()
                .map(|column| self.across_segments(column, &products))
                .collect(),
        })
    }

    /// k_ij times the sum of v_i·v_j over the vectors.
    fn times_outer_products(&self, vectors: &[Vec<f64>]) -> Vec<f32> {
        let size = self.rows.len();
        let vectors = Vec::from_iter(vectors.iter().flatten().map(|&value| value as f32));
        let mut products = vec![0.0; size * size];
        linalg::vectorised(
            #[inline(always)]
            || {
                for (at, line) in products.chunks_exact_mut(size).enumerate() {
                    for vector in vectors.chunks_exact(size) {
                        let own = vector[at];
                        line.iter_mut().zip(vector).for_each(|(sum, other)| *sum += own * other);
                    }
                    line.iter_mut().zip(self.line(at)).for_each(|(sum, &k)| *sum *= k as f32);
                }
            },
        );
        products
    }

    /// For each segment, minus the sum of each symmetric matrix over the pairs of rows, with each pair
    /// counted by the length that the segment puts between its rows.
    ///
    /// A cut parts the pairs with one row below it. So the sum is one over those rows, of their entries
    /// with a higher row less those with a lower: a pair that is wholly below cancels.
    fn across_segments(&self, column: &Segments, [fits, traces]: &[Vec<f32>; 2]) -> Vec<[f64; 2]> {
        let size = self.rows.len();
        let places = Vec::from_iter(self.rows.iter().map(|&row| column.places[row]));
        let [mut fit, mut trace] = [(); 2].map(|()| vec![0.0f32; size]);
        linalg::vectorised(
            #[inline(always)]
            || {
                let lines = fits.chunks_exact(size).zip(traces.chunks_exact(size));
                for ((fits, traces), &other) in lines.zip(&places) {
                    let (fit, trace, places) =
                        (&mut fit[..size], &mut trace[..size], &places[..size]);
                    for at in 0..size {
                        let sign = f32::from(other > places[at]) - f32::from(other < places[at]);
                        fit[at] += sign * fits[at];
                        trace[at] += sign * traces[at];
                    }
                }
            },
        );
        let [mut whole, mut sums] = [(); 2].map(|()| vec![[0.0; 2]; column.lengths.len()]);
        for (at, &row) in self.rows.iter().enumerate() {
            let (segment, below) = column.place(row);
            for (part, own) in [fit[at], trace[at]].map(f64::from).into_iter().enumerate() {
                whole[segment][part] += own;
                sums[segment][part] += own * (1.0 - below);
            }
        }
        let mut earlier = [0.0; 2];
        for ((sums, whole), length) in sums.iter_mut().zip(whole).zip(&column.lengths) {
            *sums = [0, 1].map(|part| -2.0 * length * (earlier[part] + sums[part]));
            earlier = [earlier[0] + whole[0], earlier[1] + whole[1]];
        }
        sums
    }
}
