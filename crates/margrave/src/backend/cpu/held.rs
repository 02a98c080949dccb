//! The lines of a cache, for a solver that steps on them directly.

use std::ops::Range;

use super::cache::Cache;
use crate::simd::prefetch_far;

/// How many values of each piece are asked for when a line is first needed, and how many of the next
/// while one is read. More would queue behind each other.
const FETCHED_AT_ONCE: usize = 64;
const FETCHED_AHEAD: usize = 256;
/// Longer pieces stream better, and shorter ones divide more evenly among threads.
const LONGEST_PIECE: usize = 1024;

/// The values among the held rows. Their columns go by *slot*.
#[derive(Clone, Copy)]
pub(crate) struct HeldLines<'a>(pub(super) &'a Cache<f32>);

/// Neighbouring slots of one band.
pub(crate) struct Piece {
    pub slots: Range<usize>,
    band: usize,
}

/// The values of one row.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    cache: &'a Cache<f32>,
    line: usize,
}

impl<'a> HeldLines<'a> {
    pub fn slot(self, row: u32) -> usize {
        self.0.slot(row) as usize
    }

    pub fn diagonal(self) -> &'a [f32] {
        &self.0.diagonal
    }

    /// All slots, in their order.
    pub fn pieces(self) -> Vec<Piece> {
        let of_band = |(band, slots): (usize, Range<usize>)| {
            let starts = slots.clone().step_by(LONGEST_PIECE);
            starts.map(move |start| Piece {
                slots: start..slots.end.min(start + LONGEST_PIECE),
                band,
            })
        };
        self.0.bands.iter().map(|band| band.slots()).enumerate().flat_map(of_band).collect()
    }

    pub fn of(self, row: u32) -> Line<'a> {
        Line { cache: self.0, line: self.0.line(row) }
    }
}

impl<'a> Line<'a> {
    #[inline]
    pub fn on(self, piece: &Piece) -> &'a [f32] {
        let band = &self.cache.bands[piece.band];
        &band.values.row(self.line)[piece.slots.start - band.slots().start..][..piece.slots.len()]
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
