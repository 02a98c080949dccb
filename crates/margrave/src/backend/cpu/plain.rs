//! Kernel values one at a time, where no tile applies.

use super::SKIP;
use super::source::{CHEAPEST_COPIED, Source, Strip};
use crate::data::{Matrix, Values};
use crate::error::Result;
use crate::kernel::{Definition, Evaluation, Kernel};
use crate::run::Run;
use crate::threads;

/// What a value costs, in multiply-adds: looked up; the same for a pair of classes, whose columns
/// lie scattered among the others; and computed by a function of unknown cost.
const LOOKUP_COST: usize = 40;
const SCATTERED_LOOKUP_COST: usize = 160;
const CALL_COST: usize = 512;
/// A task reads this many columns of each moved row, which is enough to stream.
const COLUMNS_PER_TASK: usize = 2048;

/// Calls `visit(position, k(row, others[position]))` for each of the other rows. With a
/// precomputed kernel, `others` are columns of `features`.
#[inline(always)]
pub(super) fn for_each_value(
    kernel: &Kernel,
    (features, row): (&Matrix, usize),
    (other_features, others): (&Matrix, &[u32]),
    mut visit: impl FnMut(usize, f64),
) {
    let others = others.iter().map(|&other| other as usize).enumerate();
    match kernel.evaluation() {
        Evaluation::Precomputed => match (features.sparsity(), features.values()) {
            (None, Values::F64(values)) => {
                let values = &values[row * features.columns()..][..features.columns()];
                others.for_each(|(position, other)| visit(position, values[other]));
            }
            (None, Values::F32(values)) => {
                let values = &values[row * features.columns()..][..features.columns()];
                others.for_each(|(position, other)| visit(position, values[other].into()));
            }
            _ => others.for_each(|(position, other)| visit(position, features.get(row, other))),
        },
        Evaluation::Custom(function) => {
            let mut u = vec![0.0; features.columns()];
            let mut v = u.clone();
            features.copy_row(row, &mut u);
            for (position, other) in others {
                other_features.copy_row(other, &mut v);
                visit(position, function.0.evaluate(&u, &v));
            }
        }
        // For sparse rows so far from their centre that an expanded distance would cancel.
        Evaluation::Formula(formula) => {
            let (mut own, mut scratch) = (Vec::new(), Vec::new());
            let u = features.nonzeros(row, &mut own);
            for (position, other) in others {
                let v = other_features.nonzeros(other, &mut scratch);
                visit(position, formula.value(u, v));
            }
        }
    }
}

/// The same among the rows of one matrix.
pub(super) struct PlainRows<'a> {
    kernel: Kernel,
    features: &'a Matrix<'a>,
    cost: usize,
}

impl<'a> PlainRows<'a> {
    pub fn new(kernel: Kernel, features: &'a Matrix<'a>, classes: usize) -> Self {
        let cost = match kernel.evaluation() {
            Evaluation::Precomputed if classes > 2 => SCATTERED_LOOKUP_COST,
            Evaluation::Precomputed => LOOKUP_COST,
            Evaluation::Formula(_) | Evaluation::Custom(_) => CALL_COST,
        };
        Self { kernel, features, cost }
    }

    #[inline(always)]
    fn for_each_value(&self, row: u32, others: &[u32], visit: impl FnMut(usize, f64)) {
        for_each_value(&self.kernel, (self.features, row as usize), (self.features, others), visit);
    }
}

impl Source<f64> for PlainRows<'_> {
    fn cost(&self) -> usize {
        self.cost
    }

    fn widest(&self) -> usize {
        if self.cost < CHEAPEST_COPIED { usize::MAX } else { 64 }
    }

    fn strip(&self, columns: &[u32]) -> Strip<'_, f64> {
        let columns = columns.to_vec();
        Box::new(move |rows, out| {
            // Along whichever are more, and so lie closer together in a precomputed matrix.
            if columns.len() >= rows.len() {
                for (&row, out) in rows.iter().zip(out) {
                    self.for_each_value(row, &columns, |at, value| out[at] = value);
                }
            } else {
                for (j, &column) in columns.iter().enumerate() {
                    self.for_each_value(column, rows, |i, value| out[i][j] = value);
                }
            }
        })
    }

    /// Goes along the moved rows, as a precomputed matrix lies in memory.
    fn add_moves(
        &self,
        moves: &[(u32, f64)],
        (rows, sums): (&[u32], &mut [f64]),
        run: &Run,
    ) -> Result<()> {
        let wanted = rows.iter().zip(sums).filter(|(row, _)| **row != SKIP);
        let (rows, mut sums): (Vec<u32>, Vec<&mut f64>) = wanted.unzip();
        let size = rows.len().div_ceil(4).clamp(1, COLUMNS_PER_TASK);
        let tasks = rows.chunks(size).zip(sums.chunks_mut(size));
        threads::for_each(rows.len() * moves.len() * self.cost(), tasks, |(rows, sums)| {
            let mut totals = vec![0.0; rows.len()];
            for &(row, change) in moves.iter().take_while(|_| run.check_cancelled().is_ok()) {
                self.for_each_value(row, rows, |at, value| totals[at] += change * value);
            }
            sums.iter_mut().zip(totals).for_each(|(sum, total)| **sum += total);
        });
        run.check_cancelled()
    }
}
