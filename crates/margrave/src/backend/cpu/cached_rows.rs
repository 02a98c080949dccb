//! The rows of a cache, for SMO steps that read them directly.

use std::ops::Range;

use super::cache::Cache;
use crate::simd::prefetch_far;

/// How many values of each piece are asked for when a line is first needed, and how many of the next
/// while one is read. More would queue behind each other.
const FETCHED_AT_ONCE: usize = 64;
const FETCHED_AHEAD: usize = 256;
/// Longer pieces stream better, and shorter ones divide more evenly among threads.
const LONGEST_PIECE: usize = 1024;

/// The values among the cached rows. Their columns go by *slot*.
#[derive(Clone, Copy)]
pub(crate) struct CachedRows<'a>(pub(super) &'a Cache<f32>);

/// Neighbouring slots of one batch.
pub(crate) struct Piece {
    pub slots: Range<usize>,
    batch: usize,
}

/// The values of one row.
#[derive(Clone, Copy)]
pub(crate) struct CachedRow<'a> {
    cache: &'a Cache<f32>,
    line: usize,
}

impl<'a> CachedRows<'a> {
    pub fn slot(self, row: u32) -> usize {
        self.0.slot(row) as usize
    }

    pub fn diagonal(self) -> &'a [f32] {
        &self.0.diagonal
    }

    /// All slots, in their order.
    pub fn pieces(self) -> Vec<Piece> {
        let of_batch = |(batch, slots): (usize, Range<usize>)| {
            let starts = slots.clone().step_by(LONGEST_PIECE);
            starts.map(move |start| Piece {
                slots: start..slots.end.min(start + LONGEST_PIECE),
                batch,
            })
        };
        self.0.batches.iter().map(|batch| batch.slots()).enumerate().flat_map(of_batch).collect()
    }

    pub fn of(self, row: u32) -> CachedRow<'a> {
        CachedRow { cache: self.0, line: self.0.line(row) }
    }
}

impl<'a> CachedRow<'a> {
    #[inline]
    pub fn on(self, piece: &Piece) -> &'a [f32] {
        let batch = &self.cache.batches[piece.batch];
        &batch.values.row(self.line)[piece.slots.start - batch.slots().start..][..piece.slots.len()]
    }

    /// Starts to fetch the beginning of every piece, so that all of them wait for memory at once.
    pub fn fetch_starts(self, pieces: &[Piece]) {
        pieces.iter().for_each(|piece| self.fetch_values(piece, FETCHED_AT_ONCE));
    }

    /// Starts to fetch a piece that will be read next.
    #[inline]
    pub fn fetch(self, piece: Option<&Piece>) {
        piece.into_iter().for_each(|piece| self.fetch_values(piece, FETCHED_AHEAD));
    }

    #[inline]
    fn fetch_values(self, piece: &Piece, count: usize) {
        let values = self.on(piece);
        (0..values.len().min(count)).step_by(16).for_each(|at| prefetch_far(values, at));
    }
}
