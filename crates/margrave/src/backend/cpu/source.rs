//! Whatever computes kernel values, and the two things done with them: filling a block, and updating
//! gradients. Both work on *strips*: runs of columns that are packed once, for many rows to meet.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Block, SKIP};
use crate::error::Result;
use crate::run::Run;
use crate::simd::{Isa, Real};
use crate::threads;

/// A value that costs fewer multiply-adds is computed again sooner than it is copied.
pub(super) const CHEAPEST_COPIED: usize = 48;
/// The rows of one task, a multiple of every tile's height. More would share each strip better,
/// and balance the threads worse.
const ROWS_PER_TASK: usize = 192;
/// Moves share one pass over the rows, and one wake-up of the threads, up to this many strips.
const STRIPS_PER_PASS: usize = 4;
/// What it costs to copy a value across the diagonal, in multiply-adds.
const MIRROR_COST: usize = 32;

/// Writes out[i][j] = k(rows[i], column j), for the columns that it was made for.
pub(super) type Strip<'s, T> = Box<dyn Fn(&[u32], &mut [&mut [T]]) + Send + Sync + 's>;
/// Adds Σ change·k(rows[i], row) to sums[i], for the moves that it was made for.
pub(super) type WeightedSum<'s> = Box<dyn Fn(&[u32], &mut [f64]) + Send + Sync + 's>;

/// Whether a problem keeps the values that it has computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CachePolicy {
    Never,
    /// Those of the rows that violate their conditions, a batch at a time.
    AsNeeded,
    /// All at once, since a few would cost as much.
    Whole,
}

pub(super) trait Source<T: Real>: Send + Sync {
    /// Of one value, in f32 multiply-adds or the like of their time.
    fn cost(&self) -> usize;

    /// The most columns in a strip.
    fn widest(&self) -> usize;

    /// The same, where the values are stored and not summed.
    fn widest_stored(&self) -> usize {
        self.widest()
    }

    fn strip(&self, columns: &[u32]) -> Strip<'_, T>;

    fn policy(&self) -> CachePolicy {
        if self.cost() >= CHEAPEST_COPIED { CachePolicy::AsNeeded } else { CachePolicy::Never }
    }

    /// Strips are cheapest if their columns are of one group.
    fn group(&self, _row: u32) -> u32 {
        0
    }

    fn weigh<'s>(&'s self, moves: &'s [(u32, f64)]) -> WeightedSum<'s> {
        const ROWS: usize = 12;
        let (columns, changes): (Vec<u32>, Vec<f64>) = moves.iter().copied().unzip();
        let strip = self.strip(&columns);
        Box::new(move |rows, sums| {
            let mut values = Block::zeros(ROWS, moves.len());
            let mut lines = values.lines(moves.len());
            for (rows, sums) in rows.chunks(ROWS).zip(sums.chunks_mut(ROWS)) {
                strip(rows, &mut lines[..rows.len()]);
                for (sum, line) in sums.iter_mut().zip(&lines) {
                    *sum += Isa::chosen().dot(line, &changes);
                }
            }
        })
    }

    /// sums[i] += Σ change·k(rows[i], row) over the `moves` (row, change), except where rows[i] is
    /// [`SKIP`].
    fn add_moves(
        &self,
        moves: &[(u32, f64)],
        (rows, sums): (&[u32], &mut [f64]),
        run: &Run,
    ) -> Result<()> {
        for moves in moves.chunks(STRIPS_PER_PASS * self.widest()) {
            let parts: Vec<_> = moves.chunks(self.widest()).collect();
            let packing = MIRROR_COST * moves.len() * self.cost();
            let weighed = threads::collect(packing, parts.len(), |at| self.weigh(parts[at]));
            let tasks = rows.chunks(ROWS_PER_TASK).zip(sums.chunks_mut(ROWS_PER_TASK));
            threads::for_each(rows.len() * moves.len() * self.cost(), tasks, |(rows, sums)| {
                if run.check_cancelled().is_ok() {
                    add_to_distinct(&weighed, rows, sums);
                }
            });
            run.check_cancelled()?;
        }
        Ok(())
    }
}

/// Neighbours in `rows` that are the same row share their kernel values.
fn add_to_distinct(weighed: &[WeightedSum], rows: &[u32], sums: &mut [f64]) {
    let mut distinct = [SKIP; ROWS_PER_TASK + 1];
    let mut places = [0; ROWS_PER_TASK];
    let mut count = 0;
    for (place, &row) in places.iter_mut().zip(rows) {
        let is_wanted = row != SKIP;
        let is_new = is_wanted & (row != distinct[count]);
        count += usize::from(is_new);
        distinct[count] = if is_new { row } else { distinct[count] };
        *place = if is_wanted { count } else { 0 };
    }
    let mut totals = [0.0; ROWS_PER_TASK + 1];
    weighed.iter().for_each(|add| add(&distinct[1..=count], &mut totals[1..=count]));
    sums.iter_mut().zip(places).for_each(|(sum, place)| *sum += totals[place]);
}

/// Some rows, and the line that each one's values go to.
pub(super) type Lines<'l, 'v, T> = (&'l [u32], &'l mut [&'v mut [T]]);

/// Fills the lines of some `own` rows and of `others` with their values against the own rows.
/// Among those, a costly value is computed on one side of the diagonal only.
pub(super) fn fill<T: Real>(
    source: &dyn Source<T>,
    (columns, own): Lines<T>,
    others: Lines<T>,
    run: &Run,
) -> Result<()> {
    let is_mirrored = source.cost() >= CHEAPEST_COPIED;
    let strips = Strips::new(source, columns);
    // Own rows go with the strip that they are in, and need only those from there on.
    let mut tasks = Vec::new();
    let mut rest = &mut *own;
    for (index, span) in strips.spans.iter().enumerate() {
        let lines = rest.split_off_mut(..span.len()).unwrap_or_default();
        let first = if is_mirrored { index } else { 0 };
        tasks.extend(in_tasks((&columns[span.clone()], lines), first));
    }
    let work = (columns.len() + others.0.len()) * columns.len() * source.cost();
    let mut others: Vec<(&u32, &mut [T])> =
        others.0.iter().zip(others.1.iter_mut().map(|line| &mut **line)).collect();
    others.sort_by_key(|(row, _)| source.group(**row));
    let (rows, mut lines): (Vec<u32>, Vec<&mut [T]>) = others.into_iter().unzip();
    tasks.splice(..0, in_tasks((&rows, &mut lines), 0));
    threads::for_each(work, tasks.into_iter(), |(first, rows, mut lines)| {
        if run.check_cancelled().is_ok() {
            strips.store(first, rows, &mut lines);
        }
    });
    if is_mirrored {
        mirror_upper(&strips.spans, own);
    }
    run.check_cancelled()
}

/// Fills the lines of some rows with their values against other `columns`.
pub(super) fn fill_across<T: Real>(source: &dyn Source<T>, columns: &[u32], lines: Lines<T>) {
    let (work, strips) =
        (lines.0.len() * columns.len() * source.cost(), Strips::new(source, columns));
    threads::for_each(work, in_tasks(lines, 0), |(first, rows, mut lines)| {
        strips.store(first, rows, &mut lines);
    });
}

/// The square of values among some rows.
pub(super) fn square<T: Real>(source: &dyn Source<T>, rows: &[u32], run: &Run) -> Result<Block<T>> {
    let mut block = Block::zeros(rows.len(), rows.len());
    fill(source, (rows, &mut block.lines(rows.len())), (&[], &mut []), run)?;
    Ok(block)
}

/// Each task is the first strip that it needs, its rows, and their lines.
fn in_tasks<'l, T>(
    (rows, lines): Lines<'l, '_, T>,
    first: usize,
) -> impl Iterator<Item = (usize, &'l [u32], Vec<&'l mut [T]>)> {
    // A few hundred rows are still cut into enough tasks to share.
    let size = (rows.len() / 4).next_multiple_of(12).clamp(48, ROWS_PER_TASK);
    let tasks = rows.chunks(size).zip(lines.chunks_mut(size));
    tasks
        .map(move |(rows, lines)| (first, rows, lines.iter_mut().map(|line| &mut **line).collect()))
}

/// Some columns, cut into strips that are made when they are first used.
struct Strips<'s, T> {
    source: &'s dyn Source<T>,
    columns: &'s [u32],
    spans: Vec<Range<usize>>,
    made: Vec<OnceLock<Strip<'s, T>>>,
}

impl<'s, T: Real> Strips<'s, T> {
    fn new(source: &'s dyn Source<T>, columns: &'s [u32]) -> Self {
        let (mut spans, mut start) = (Vec::new(), 0);
        let is_grouped = columns.is_sorted_by_key(|&row| source.group(row));
        for group in columns.chunk_by(|&a, &b| !is_grouped || source.group(a) == source.group(b)) {
            for strip in group.chunks(source.widest_stored()) {
                spans.push(start..start + strip.len());
                start += strip.len();
            }
        }
        let made = spans.iter().map(|_| OnceLock::new()).collect();
        Self { source, columns, spans, made }
    }

    fn store(&self, first: usize, rows: &[u32], lines: &mut [&mut [T]]) {
        for (span, made) in self.spans.iter().zip(&self.made).skip(first) {
            let strip = made.get_or_init(|| self.source.strip(&self.columns[span.clone()]));
            strip(rows, &mut Vec::from_iter(lines.iter_mut().map(|line| &mut line[span.clone()])));
        }
    }
}

/// Completes a square whose lines hold their values from the start of their own span on.
pub(super) fn mirror_upper<T: Real>(spans: &[Range<usize>], lines: &mut [&mut [T]]) {
    let starts = spans.iter().flat_map(|span| span.clone().map(|_| span.start));
    let (mut lower, upper): (Vec<_>, Vec<_>) =
        lines.iter_mut().zip(starts).map(|(line, start)| line.split_at_mut(start)).unzip();
    let mut rest = &mut lower[..];
    let tasks =
        spans.iter().map(|span| (span, rest.split_off_mut(..span.len()).unwrap_or_default()));
    let tasks: Vec<_> = tasks.skip(1).collect();
    threads::for_each(
        MIRROR_COST * upper.len().pow(2) / 2,
        tasks.into_iter().rev(),
        |(span, to)| {
            let earlier = spans.iter().take_while(|earlier| earlier.start < span.start);
            let from = earlier.flat_map(|earlier| {
                upper[earlier.clone()].iter().map(|line| &line[span.start - earlier.start..])
            });
            Isa::chosen().mirror(&from.collect::<Vec<_>>(), 0, to);
        },
    );
}
