//! Gradient boosting with small trees on the squared error. Only the gain of each split is kept.
//!
//! A kernel model is slow to find a threshold in one of many columns, and a tree finds it at once.

use std::ops::Range;

use super::segments::Segments;
use super::targets::{MOST_OUTPUTS, Responses};
use crate::error::Result;
use crate::folds::Random;
use crate::run::Run;

const TREES: usize = 250;
const MOST_LEAVES: usize = 8;
const LEARNING_RATE: f32 = 0.1;
/// A leaf has at least this much weight, which is about as many rows.
const SMALLEST_LEAF: f32 = 5.0;
/// Added to a leaf's weight, which draws the value of a small one towards 0.
const RIDGE: f32 = 1.0;

/// For each segment of each column, the fall in the squared error that splits in it have brought.
pub(super) fn gains(
    columns: &[Segments],
    responses: &Responses,
    run: &Run,
) -> Result<Vec<Vec<f64>>> {
    match responses.outputs {
        1 => Booster::<2>::new(columns, responses).boost(run),
        2 | 3 => Booster::<4>::new(columns, responses).boost(run),
        _ => Booster::<{ MOST_OUTPUTS + 1 }>::new(columns, responses).boost(run),
    }
}

/// Of some rows: their weight, and then the weighted sum of their residuals in each output.
#[derive(Clone, Copy)]
struct Sums<const N: usize>([f32; N]);

impl<const N: usize> Sums<N> {
    const ZERO: Self = Self([0.0; N]);

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] - other.0[at]))
    }

    /// The fall in the squared error if these rows are a leaf.
    #[inline(always)]
    fn gain(self) -> f32 {
        self.0[1..].iter().map(|sum| sum * sum).sum::<f32>() / (self.0[0] + RIDGE)
    }
}

struct Leaf<const N: usize> {
    /// Its part of the booster's `order`.
    rows: Range<usize>,
    total: Sums<N>,
    /// The bins of all columns. Each column's commonest is left at 0.
    histogram: Vec<Sums<N>>,
    split: Split,
}

#[derive(Clone, Copy, Default)]
struct Split {
    gain: f32,
    column: usize,
    /// The bins up to this one go left.
    segment: usize,
}

struct Booster<'a, const N: usize> {
    columns: &'a [Segments],
    /// For each column, its bins in a histogram, and which of its own is the commonest.
    spans: Vec<(Range<usize>, usize)>,
    /// Row after row, its bins in a histogram, but for the commonest; and where each row's start.
    entries: Vec<u32>,
    starts: Vec<usize>,
    residuals: Vec<Sums<N>>,
    /// The rows, leaf after leaf.
    order: Vec<u32>,
    random: Random,
}

impl<'a, const N: usize> Booster<'a, N> {
    fn new(columns: &'a [Segments], responses: &Responses) -> Self {
        let (rows, mut end) = (responses.rows(), 0);
        let span = |column: &Segments| {
            let start = end;
            end += column.lengths.len() + 1;
            (start..end, column.commonest())
        };
        let spans = Vec::from_iter(columns.iter().map(span));
        let (mut entries, mut starts) = (Vec::new(), vec![0]);
        for row in 0..rows {
            for (column, (span, commonest)) in columns.iter().zip(&spans) {
                let bin = usize::from(column.bins[row]);
                entries.extend((bin != *commonest).then_some((span.start + bin) as u32));
            }
            starts.push(entries.len());
        }
        let sums = |row: usize| {
            let mut own = [1.0; N];
            (1..N).for_each(|at| own[at] = responses.of(row).get(at - 1).copied().unwrap_or(0.0));
            Sums(own.map(|value| (value * responses.weights[row]) as f32))
        };
        let (residuals, order) = ((0..rows).map(sums).collect(), (0..rows as u32).collect());
        Self { columns, spans, entries, starts, residuals, order, random: Random::new(Some(0), 0) }
    }

    fn boost(mut self, run: &Run) -> Result<Vec<Vec<f64>>> {
        let mut gains = Vec::from_iter(self.columns.iter().map(|own| vec![0.0; own.lengths.len()]));
        let all = 0..self.order.len();
        self.step(all.clone(), self.sums(all.clone()).0, 1.0);
        for _ in 0..TREES {
            run.check_cancelled()?;
            let mut leaves = vec![self.leaf(all.clone(), self.sums(all.clone()))];
            while leaves.len() < MOST_LEAVES {
                let gain = |at: &usize| leaves[*at].split.gain;
                let best = (0..leaves.len()).max_by(|a, b| gain(a).total_cmp(&gain(b)));
                let Some(best) = best.filter(|at| gain(at) > 0.0) else { break };
                let parent = leaves.swap_remove(best);
                gains[parent.split.column][parent.split.segment] += f64::from(parent.split.gain);
                leaves.extend(self.children(parent));
            }
            leaves.into_iter().for_each(|leaf| self.step(leaf.rows, leaf.total, LEARNING_RATE));
        }
        Ok(gains)
    }

    /// Takes this share of their mean from the residuals of some rows.
    fn step(&mut self, rows: Range<usize>, Sums(total): Sums<N>, rate: f32) {
        let values = total.map(|sum| rate * sum / (total[0] + RIDGE));
        for &row in &self.order[rows] {
            let Sums(own) = &mut self.residuals[row as usize];
            (1..N).for_each(|at| own[at] -= own[0] * values[at]);
        }
    }

    /// The total and the histogram of some rows.
    fn sums(&self, rows: Range<usize>) -> (Sums<N>, Vec<Sums<N>>) {
        let bins = self.spans.last().map_or(0, |last| last.0.end);
        let (mut total, mut histogram) = (Sums::ZERO, vec![Sums::ZERO; bins]);
        for row in self.order[rows].iter().map(|&row| row as usize) {
            let own = self.residuals[row];
            total = total.plus(own);
            for &bin in &self.entries[self.starts[row]..self.starts[row + 1]] {
                histogram[bin as usize] = histogram[bin as usize].plus(own);
            }
        }
        (total, histogram)
    }

    /// Only the smaller child is summed. The other has what is left of the parent.
    fn children(&mut self, parent: Leaf<N>) -> [Leaf<N>; 2] {
        let Leaf { rows, total, mut histogram, split } = parent;
        let (bins, mut middle) = (&self.columns[split.column].bins, rows.start);
        for at in rows.clone() {
            let goes_left = usize::from(bins[self.order[at] as usize]) <= split.segment;
            self.order.swap(middle, at);
            middle += usize::from(goes_left);
        }
        let mut parts = [rows.start..middle, middle..rows.end];
        parts.sort_by_key(Range::len);
        let [smaller, larger] = parts;
        let own = self.sums(smaller.clone());
        histogram.iter_mut().zip(&own.1).for_each(|(all, own)| *all = all.minus(*own));
        [self.leaf(larger, (total.minus(own.0), histogram)), self.leaf(smaller, own)]
    }

    /// A leaf looks at a random half of the columns, so that columns which say the same share the gain.
    fn leaf(&mut self, rows: Range<usize>, (total, histogram): (Sums<N>, Vec<Sums<N>>)) -> Leaf<N> {
        let (mut split, unsplit) = (Split::default(), total.gain());
        let spans = if total.0[0] < 2.0 * SMALLEST_LEAF { &[] } else { &self.spans[..] };
        let tossed = spans.iter().enumerate().zip(self.random.coins());
        for ((column, (span, commonest)), _) in tossed.filter(|own| own.1) {
            // Each side is summed from its own end, up to the commonest bin.
            let mut weigh = |side: &mut Sums<N>, bin: usize, segment: usize| {
                *side = side.plus(histogram[span.start + bin]);
                let rest = total.minus(*side);
                let gain = side.gain() + rest.gain() - unsplit;
                if gain > split.gain && side.0[0].min(rest.0[0]) >= SMALLEST_LEAF {
                    split = Split { gain, column, segment };
                }
            };
            let [mut below, mut above] = [Sums::ZERO; 2];
            (0..*commonest).for_each(|bin| weigh(&mut below, bin, bin));
            (commonest + 1..span.len()).rev().for_each(|bin| weigh(&mut above, bin, bin - 1));
        }
        Leaf { rows, total, histogram, split }
    }
}
