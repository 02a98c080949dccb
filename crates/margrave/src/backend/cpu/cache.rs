//! The kernel cache of one problem, for values that cost more to compute than to fetch.
//!
//! Its *domain* is a set of rows. For each cached row, it has the values with the whole domain. Rows are
//! cached a batch at a time. A batch is stored as a matrix with a line for each row of the domain, and a
//! column for each row of the batch. The columns of all batches are numbered as *slots*. What earlier
//! batches have already is copied, so no value is computed twice.
//!
//! When the budget runs out, the domain can narrow to the solver's active set. Values between two rows
//! that are still not cached are computed each time.

use super::Block;
use super::SKIP;
use super::source::{Source, fill, fill_across, mirror_upper};
use crate::error::Result;
use crate::run::Run;
use crate::simd::{Isa, PADDING, Real, WeighedTable, prefetch};
use crate::threads;

/// The cost of fetching a value, in multiply-adds: in a stream, and one by one.
pub(super) const STREAM_COST: usize = 16;
const GATHER_COST: usize = 96;
/// The size of a task. Longer ones stream better, and shorter ones balance the threads.
const ROWS_PER_TASK: usize = 64;
const COLUMNS_PER_TASK: usize = 1024;
const MIRRORED_PER_TASK: usize = 256;
/// When the domain changes, batches are joined up to this width, so that few values are padding.
const NARROWEST_REBUILT: usize = 512;
const NOWHERE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Cache<T> {
    /// Ascending.
    domain: Vec<u32>,
    /// From the first row of the domain to its last, the place of each.
    places: Vec<Place>,
    pub batches: Vec<Batch<T>>,
    /// By slot.
    pub diagonal: Vec<T>,
    /// Storage for the next batch.
    pub spare: Block<T>,
}

/// What a cache has of a row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowState {
    Cached,
    /// In the domain, but not cached.
    Cacheable,
    Outside,
}

#[derive(Clone, Copy)]
struct Place {
    /// In the domain.
    line: u32,
    /// Among the columns of all batches, padding included.
    slot: u32,
}

const ABSENT: Place = Place { line: NOWHERE, slot: NOWHERE };

pub(super) struct Batch<T> {
    rows: Vec<u32>,
    first_slot: usize,
    pub values: Block<T>,
}

impl<T: Real> Batch<T> {
    pub fn slots(&self) -> std::ops::Range<usize> {
        self.first_slot..self.first_slot + self.values.stride
    }
}

impl<T: Real> Cache<T> {
    #[inline]
    fn place(&self, row: u32) -> Place {
        let first = self.domain.first().copied().unwrap_or_default();
        self.places.get(row.wrapping_sub(first) as usize).copied().unwrap_or(ABSENT)
    }

    /// Of a row in the domain.
    #[inline]
    pub fn line(&self, row: u32) -> usize {
        self.place(row).line as usize
    }

    #[inline]
    pub fn is_cached(&self, row: u32) -> bool {
        self.place(row).slot != NOWHERE
    }

    #[inline]
    pub fn covers(&self, row: u32) -> bool {
        self.place(row).line != NOWHERE
    }

    #[inline]
    pub fn state(&self, row: u32) -> RowState {
        match self.place(row) {
            Place { line: NOWHERE, .. } => RowState::Outside,
            Place { slot: NOWHERE, .. } => RowState::Cacheable,
            _ => RowState::Cached,
        }
    }

    pub fn domain(&self) -> usize {
        self.domain.len()
    }

    /// That of its first batch.
    pub fn into_storage(self) -> Block<T> {
        self.batches.into_iter().next().map(|batch| batch.values).unwrap_or_default()
    }

    pub fn slots(&self) -> usize {
        self.batches.last().map_or(0, |batch| batch.slots().end)
    }

    /// How many more rows it can hold within `budget` bytes.
    pub fn room(&self, budget: usize) -> usize {
        let slots = budget / (size_of::<T>() * self.domain.len().max(1));
        (slots - slots % PADDING).saturating_sub(self.slots())
    }

    /// The largest domain that it can hold whole, with a twentieth to spare for padding.
    pub fn side(budget: usize) -> usize {
        (budget / size_of::<T>()).isqrt() / 20 * 19
    }

    pub fn bytes_for_side(side: usize) -> usize {
        (side.div_ceil(19) * 20).saturating_pow(2).saturating_mul(size_of::<T>())
    }

    /// Makes `domain`, which is ascending, the domain. Cached rows that are in it stay cached, as far as the
    /// budget allows.
    pub fn focus(
        &mut self,
        source: &dyn Source<T>,
        domain: Vec<u32>,
        budget: usize,
        run: &Run,
    ) -> Result<()> {
        let mut places = vec![ABSENT; (domain[domain.len() - 1] - domain[0]) as usize + 1];
        (0..).zip(&domain).for_each(|(line, row)| places[(row - domain[0]) as usize].line = line);
        let spare = std::mem::take(&mut self.spare);
        let mut old = std::mem::replace(self, Self { domain, places, spare, ..Self::default() });
        // The old batches go as the new ones come, so that both never count against the budget.
        let mut batches = std::mem::take(&mut old.batches).into_iter().peekable();
        while batches.peek().is_some() {
            let (mut joined, mut rows) = (Vec::new(), Vec::new());
            while let Some(batch) = batches.next_if(|_| rows.len() < NARROWEST_REBUILT) {
                let kept: Vec<usize> = (0..batch.rows.len())
                    .filter(|&at| self.covers(batch.rows[at]))
                    .take(self.room(budget) - rows.len())
                    .collect();
                rows.extend(kept.iter().map(|&at| batch.rows[at]));
                joined.push((batch, kept));
            }
            let mut values = Block::zeros(self.domain.len(), rows.len());
            let lines = self.domain.iter().copied().zip(values.lines(rows.len()));
            let (mut known, new): (Vec<_>, Vec<_>) = lines.partition(|(row, _)| old.covers(*row));
            let work = GATHER_COST * known.len() * rows.len();
            threads::for_each(work, known.chunks_mut(ROWS_PER_TASK), |lines| {
                for (row, out) in lines {
                    let mut out = &mut **out;
                    for (batch, kept) in &joined {
                        let line = batch.values.row(old.place(*row).line as usize);
                        let own = out.split_off_mut(..kept.len()).unwrap_or_default();
                        own.iter_mut().zip(kept).for_each(|(out, &at)| *out = line[at]);
                    }
                }
            });
            let (new, mut lines): (Vec<u32>, Vec<_>) = new.into_iter().unzip();
            fill_across(source, &rows, (&new, &mut lines));
            self.push(rows, values);
            run.check_cancelled()?;
        }
        Ok(())
    }

    /// Caches these rows of the domain too, as far as the budget allows.
    pub fn insert(
        &mut self,
        source: &dyn Source<T>,
        mut rows: Vec<u32>,
        budget: usize,
        run: &Run,
    ) -> Result<()> {
        rows.retain(|&row| self.state(row) == RowState::Cacheable);
        rows.sort_unstable_by_key(|&row| (source.group(row), row));
        rows.dedup();
        rows.truncate(self.room(budget));
        if rows.is_empty() {
            return Ok(());
        }
        let mut values = std::mem::take(&mut self.spare);
        values.reshape(self.domain.len(), rows.len());
        let mut lines: Vec<_> = values.lines(rows.len()).into_iter().map(Some).collect();
        let mut lines_of = |rows: &[u32]| -> Vec<&mut [T]> {
            rows.iter().filter_map(|&row| lines.get_mut(self.line(row))?.take()).collect()
        };
        let mut own = lines_of(&rows);
        let mut cached: Vec<_> = self.batches.iter().map(|batch| lines_of(&batch.rows)).collect();
        let rest = self.domain.iter().copied().zip(lines);
        let (others, mut lines): (Vec<u32>, Vec<_>) =
            rest.filter_map(|(row, line)| Some((row, line?))).unzip();
        fill(source, (&rows, &mut own), (&others, &mut lines), run)?;

        let tasks = self.batches.iter().zip(&mut cached).flat_map(|(batch, lines)| {
            let firsts = (0..).step_by(MIRRORED_PER_TASK);
            lines.chunks_mut(MIRRORED_PER_TASK).zip(firsts).map(move |task| (batch, task))
        });
        threads::for_each(
            2 * STREAM_COST * self.slots() * rows.len(),
            tasks,
            |(batch, (to, first))| {
                let from = rows.iter().map(|&row| batch.values.row(self.line(row)));
                Isa::chosen().mirror(&from.collect::<Vec<_>>(), first, to);
            },
        );
        self.push(rows, values);
        Ok(())
    }

    fn push(&mut self, rows: Vec<u32>, values: Block<T>) {
        let first_slot = self.slots();
        for (slot, row) in (first_slot as u32..).zip(&rows) {
            self.places[(row - self.domain[0]) as usize].slot = slot;
        }
        for (at, &row) in rows.iter().enumerate() {
            self.diagonal.push(values.row(self.line(row))[at]);
        }
        self.diagonal.resize(first_slot + values.stride, T::default());
        if !rows.is_empty() {
            self.batches.push(Batch { rows, first_slot, values });
        }
    }

    /// Where a cached row stands among the others.
    pub fn slot(&self, row: u32) -> u32 {
        self.place(row).slot
    }

    /// Fills the square among some cached rows, which are in the order of their slots. Fetching a
    /// value costs far more than mirroring it, so only one side of the diagonal is fetched.
    pub fn gather(&self, rows: &[u32], lines: &mut [&mut [T]]) {
        const SPAN: usize = 32;
        let column = |&row: &u32| {
            let slot = self.slot(row) as usize;
            let batch =
                &self.batches[self.batches.partition_point(|batch| batch.slots().end <= slot)];
            (&batch.values.values[slot - batch.first_slot..], batch.values.stride)
        };
        let columns: Vec<(&[T], usize)> = rows.iter().map(column).collect();
        let tasks = rows.chunks(SPAN).zip(lines.chunks_mut(SPAN)).zip((0..).step_by(SPAN));
        threads::for_each(
            GATHER_COST * rows.len() * rows.len(),
            tasks,
            |((rows, lines), first)| {
                for (index, out) in lines.iter_mut().enumerate() {
                    let (line, next) =
                        (self.line(rows[index]), self.line(rows[(index + 1) % rows.len()]));
                    for (out, &(column, stride)) in out[first..].iter_mut().zip(&columns[first..]) {
                        prefetch(column, next * stride);
                        *out = column[line * stride];
                    }
                }
            },
        );
        let spans = (0..rows.len()).step_by(SPAN).map(|first| first..rows.len().min(first + SPAN));
        mirror_upper(&spans.collect::<Vec<_>>(), lines);
    }

    /// sums[i] += Σ change·k(rows[i], row) for cached rows, over the `moves` in the domain. If it
    /// `reads_lines`, also for the other rows of the domain, over the cached moves.
    pub fn add_moves(
        &self,
        moves: &[(u32, f64)],
        (rows, sums): (&[u32], &mut [f64]),
        reads_lines: bool,
    ) {
        let slots: Vec<u32> = rows.iter().map(|&row| self.place(row).slot).collect();
        let totals = self.totals_by_slot(moves, &slots);
        let (mut uncached, mut places) = (Vec::new(), Vec::new());
        for ((sum, slot), &row) in sums.iter_mut().zip(slots).zip(rows) {
            if slot != NOWHERE {
                *sum += totals[slot as usize];
            } else if reads_lines && row != SKIP && self.covers(row) {
                uncached.push(row);
                places.push(sum);
            }
        }
        let changes = self.by_slot(moves.iter().copied().filter(|&(row, _)| self.is_cached(row)));
        let totals = self.along_lines::<false>(&uncached, &changes, &changes);
        places.into_iter().zip(totals).for_each(|(sum, total)| *sum += total.0);
    }

    /// For rows of the domain, Σ β·k and Σ |β|·weight·|k| over the cached `support` (row, β), in f64.
    pub fn resum(&self, support: &[(u32, f64)], weights: &[f64], rows: &[u32]) -> Vec<(f64, f64)> {
        let beta = self.by_slot(support.iter().copied());
        let size = |&(row, beta): &(u32, f64)| (row, beta.abs() * weights[row as usize]);
        let sizes = self.by_slot(support.iter().map(size));
        self.along_lines::<true>(rows, &beta, &sizes)
    }

    fn by_slot(&self, amounts: impl Iterator<Item = (u32, f64)>) -> Vec<f64> {
        let mut spread = vec![0.0; self.slots()];
        amounts.for_each(|(row, amount)| spread[self.place(row).slot as usize] += amount);
        spread
    }

    /// The lines of the moved rows, added up as far as the `wanted` slots need.
    fn totals_by_slot(&self, moves: &[(u32, f64)], wanted: &[u32]) -> Vec<f64> {
        let mut is_wanted = vec![false; self.slots() / PADDING];
        for &slot in wanted.iter().filter(|&&slot| slot != NOWHERE) {
            is_wanted[slot as usize / PADDING] = true;
        }
        let term = |&(row, change): &(u32, f64)| (self.place(row).line, T::of(change));
        let terms: Vec<(u32, T)> = moves.iter().filter(|m| self.covers(m.0)).map(term).collect();
        let mut totals = vec![0.0; self.slots()];
        let (mut tasks, mut rest) = (Vec::new(), &mut totals[..]);
        for batch in &self.batches {
            let own = rest.split_off_mut(..batch.values.stride).unwrap_or_default();
            let parts = own.chunks_mut(COLUMNS_PER_TASK).zip((0..).step_by(COLUMNS_PER_TASK));
            tasks.extend(parts.map(|(totals, first)| (batch, first, totals)));
        }
        tasks.retain(|(batch, first, totals)| {
            is_wanted[(batch.first_slot + first) / PADDING..][..totals.len() / PADDING]
                .contains(&true)
        });
        tasks.sort_by_key(|task| std::cmp::Reverse(task.2.len()));
        let work = STREAM_COST * moves.len() * tasks.iter().map(|task| task.2.len()).sum::<usize>();
        threads::for_each(work, tasks.into_iter(), |(batch, first, totals)| {
            let Block { values, stride } = &batch.values;
            Isa::chosen().add_rows(&values[first..], *stride, &terms, totals);
        });
        totals
    }

    /// The products of some rows' lines with `weights`, and if `SIZED` of their absolute values with
    /// `sizes`. Both go by slot.
    fn along_lines<const SIZED: bool>(
        &self,
        rows: &[u32],
        weights: &[f64],
        sizes: &[f64],
    ) -> Vec<(f64, f64)> {
        let mut tables = Vec::from_iter(self.batches.iter().map(|batch| WeighedTable {
            values: &batch.values.values,
            weights: &weights[batch.slots()],
            sizes: &sizes[batch.slots()],
        }));
        tables.retain(|table| table.weights.iter().any(|&weight| weight != 0.0));
        let lines: Vec<u32> = rows.iter().map(|&row| self.place(row).line).collect();
        let mut totals = vec![(0.0, 0.0); rows.len()];
        let tasks = lines.chunks(ROWS_PER_TASK).zip(totals.chunks_mut(ROWS_PER_TASK));
        threads::for_each(STREAM_COST * rows.len() * self.slots(), tasks, |(lines, totals)| {
            Isa::chosen().weigh_rows::<T, SIZED>(&tables, lines, totals);
        });
        totals
    }
}
