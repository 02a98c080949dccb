//! Keeps the f32 kernel values that cost more to compute than to remember.
//!
//! The rows are cut into segments, each within one class. A row's *line* for a segment is computed
//! the first time that it is needed, and then serves every pair of classes and every setting that
//! shares the kernel. A value is the same whoever computes it, so sharing changes no result.

use std::sync::OnceLock;

use super::gram::{Block, SKIP};
use crate::simd::{Aligned, Formula, Isa, PADDING, Panels, Points};
use crate::threads;

/// A cheaper value, in multiply-adds, is computed again each time. The second holds for a store
/// that is not small, whose fresh pages are dear.
const CHEAPEST_STORED: (usize, usize) = (48, 128);
const SMALL_STORE: usize = 320 << 20;
const SEGMENT_ROWS: usize = 1024;
const ROWS_PER_TASK: usize = 64;
/// The cost of copying one value into a block, in multiply-adds.
const GATHER_COST: usize = 48;
/// With more, the classes are small and the table of lines would outweigh the lines.
const MOST_SEGMENTS: usize = 64;

pub(super) struct Store {
    isa: Isa,
    cost: usize,
    segments: Vec<Segment>,
    /// The segment of each row, and its position there.
    places: Vec<(u32, u32)>,
}

struct Segment {
    rows: Vec<u32>,
    panels: OnceLock<Panels<f32>>,
    /// One for each row of the matrix.
    lines: Vec<OnceLock<Aligned<f32>>>,
}

impl Segment {
    /// A line that has been computed.
    fn line(&self, row: u32) -> &[f32] {
        self.lines[row as usize].get().map_or(&[], |line| line)
    }
}

/// The most that a store for this many rows can take, if it would have one.
pub(crate) fn store_bytes(
    rows: usize,
    classes: usize,
    cost: usize,
    budget: usize,
) -> Option<usize> {
    let line_overhead = 4 * PADDING * size_of::<f32>();
    let segments = MOST_SEGMENTS.min(classes + rows / SEGMENT_ROWS);
    let bytes = rows.checked_mul(rows * size_of::<f32>() + segments * line_overhead)?;
    let cheapest = if bytes <= SMALL_STORE { CHEAPEST_STORED.0 } else { CHEAPEST_STORED.1 };
    (cost >= cheapest && bytes <= budget).then_some(bytes)
}

impl Store {
    /// `classes` divides the training rows, of the matrix's `rows`.
    pub fn new(isa: Isa, cost: usize, rows: usize, classes: &[Vec<u32>]) -> Option<Self> {
        let parts: Vec<&[u32]> =
            classes.iter().flat_map(|class| class.chunks(SEGMENT_ROWS)).collect();
        if parts.len() > MOST_SEGMENTS {
            return None;
        }
        let mut places = vec![(0, 0); rows];
        for (segment, part) in (0..).zip(&parts) {
            (0..)
                .zip(*part)
                .for_each(|(position, &row)| places[row as usize] = (segment, position));
        }
        let segment = |part: &[u32]| Segment {
            rows: part.into(),
            panels: OnceLock::new(),
            lines: (0..rows).map(|_| OnceLock::new()).collect(),
        };
        Some(Self { isa, cost, segments: parts.into_iter().map(segment).collect(), places })
    }

    /// sums[i] += Σ change·k(rows[i], row) over the `moves`, except where rows[i] is [`SKIP`].
    pub fn add_moves(
        &self,
        points: &Points<f32>,
        moves: &[(u32, f64)],
        rows: &[u32],
        sums: &mut [f64],
    ) {
        let touched = self.segments_of(rows);
        let mut totals = vec![Vec::new(); self.segments.len()];
        let tasks =
            self.segments.iter().zip(&mut totals).zip(touched).filter(|(_, touched)| *touched);
        threads::for_each(moves.len() * rows.len() * self.cost, tasks, |((segment, totals), _)| {
            self.fill(segment, points, moves);
            let line = |&(row, change): &(u32, f64)| (change as f32, segment.line(row));
            *totals = vec![0.0; segment.rows.len().next_multiple_of(PADDING)];
            self.isa.add_lines(&moves.iter().map(line).collect::<Vec<_>>(), totals);
        });
        for (sum, &row) in sums.iter_mut().zip(rows).filter(|(_, row)| **row != SKIP) {
            let (segment, position) = self.places[row as usize];
            *sum += totals[segment as usize][position as usize];
        }
    }

    /// Fills the block from stored lines, and has `compute` make the part among the rows that have
    /// none: many of those will never move, so they get no lines now.
    pub fn block(
        &self,
        rows: &[u32],
        block: &mut Block<f32>,
        compute: impl Fn(&[u32], &mut Block<f32>),
    ) {
        let touched = self.segments_of(rows);
        let segments = || self.segments.iter().zip(&touched);
        let has_lines = |&at: &usize| {
            segments().all(|(s, used)| !used || s.lines[rows[at] as usize].get().is_some())
        };
        let (stored, missing): (Vec<usize>, Vec<usize>) = (0..rows.len()).partition(has_lines);
        if 8 * stored.len() < rows.len() {
            return compute(rows, block);
        }
        let mut rest = Block::default();
        if !missing.is_empty() {
            compute(&missing.iter().map(|&at| rows[at]).collect::<Vec<_>>(), &mut rest);
        }
        block.reshape(rows.len(), rows.len());
        let (stride, mut wanted) = (block.stride, vec![Vec::new(); self.segments.len()]);
        for (at, &row) in (0u32..).zip(rows) {
            let (segment, position) = self.places[row as usize];
            wanted[segment as usize].push((at, position));
        }
        let (mut with_lines, mut without) = (Vec::new(), Vec::new());
        for (at, out) in block.values.chunks_mut(stride).enumerate() {
            out[rows.len()..].fill(0.0);
            if stored.get(with_lines.len()) == Some(&at) {
                with_lines.push(out)
            } else {
                without.push(out)
            }
        }
        let work = GATHER_COST * rows.len();
        let tasks = with_lines.chunks_mut(ROWS_PER_TASK).zip(stored.chunks(ROWS_PER_TASK));
        threads::for_each(work * stored.len(), tasks, |(outs, stored)| {
            for (out, &at) in outs.iter_mut().zip(stored) {
                for (segment, wanted) in
                    self.segments.iter().zip(&wanted).filter(|(_, w)| !w.is_empty())
                {
                    let line = segment.line(rows[at]);
                    wanted.iter().for_each(|&(to, from)| out[to as usize] = line[from as usize]);
                }
            }
        });
        // The rows without lines mirror the others, a few columns at a time for the cache's sake.
        let tasks =
            without.chunks_mut(ROWS_PER_TASK).zip(missing.chunks(ROWS_PER_TASK)).enumerate();
        threads::for_each(work * missing.len(), tasks, |(task, (outs, own))| {
            for (mirrors, columns) in with_lines.chunks(8).zip(stored.chunks(8)) {
                for (out, &at) in outs.iter_mut().zip(own) {
                    mirrors
                        .iter()
                        .zip(columns)
                        .for_each(|(mirror, &column)| out[column] = mirror[at]);
                }
            }
            for (out, index) in outs.iter_mut().zip(task * ROWS_PER_TASK..) {
                missing
                    .iter()
                    .zip(rest.row(index))
                    .for_each(|(&column, &value)| out[column] = value);
            }
        });
    }

    fn segments_of(&self, rows: &[u32]) -> Vec<bool> {
        let mut touched = vec![false; self.segments.len()];
        for &row in rows.iter().filter(|&&row| row != SKIP) {
            touched[self.places[row as usize].0 as usize] = true;
        }
        touched
    }

    /// Computes the lines that the moved rows lack.
    fn fill(&self, segment: &Segment, points: &Points<f32>, moves: &[(u32, f64)]) {
        const LINES_AT_ONCE: usize = 192;
        let lacks_line = |row: &u32| segment.lines[*row as usize].get().is_none();
        let missing: Vec<u32> = moves.iter().map(|&(row, _)| row).filter(lacks_line).collect();
        for rows in missing.chunks(LINES_AT_ONCE) {
            let panels =
                segment.panels.get_or_init(|| Panels::pack(self.isa, points, &segment.rows));
            let stride = panels.padded().next_multiple_of(PADDING);
            let mut values = Aligned::zeros(rows.len() * stride);
            panels.store_values(Formula::Exp2, points, rows, &mut values, stride);
            for (&row, values) in rows.iter().zip(values.chunks(stride)) {
                segment.lines[row as usize].set(Aligned::copied(values)).ok();
            }
        }
    }
}
