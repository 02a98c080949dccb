//! The two passes of an SMO step over the cached rows, shared out among a team of threads.
//!
//! The slots are cut into the same pieces however many threads there are, and pieces are compared in
//! their order. So the steps do not depend on the threads.

use crate::linalg::{self, Aligned, Real, Top};
use std::ops::Range;

use crate::backend::{CachedRow, CachedRows, Piece};
use crate::threads;

/// A thread repays the two handovers of a step from this many slots on.
const SLOTS_PER_SHARE: usize = 1280;

/// For one slot's variables in each group, the largest starting slope in I_up and the smallest in
/// I_low.
pub(super) type Extremes = [[f64; 2]; 2];

#[derive(Clone, Copy)]
pub(super) enum Order<'a> {
    /// Take in a step, if there is one, and find the top of a group.
    Top { group: usize, step: Option<Step<'a>> },
    /// Find the best partner in a group for a variable with this slope, row and diagonal entry.
    Partner { group: usize, value: f32, line: CachedRow<'a>, diagonal: f32 },
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    /// The slopes gain factor·row.
    pub changes: [(f32, CachedRow<'a>); 2],
    /// The slots of the pair, as they are now.
    pub renewed: [(usize, Extremes); 2],
    /// Whether to carry the changes so far over to f64 first.
    pub carries: bool,
}

/// The best slot for an order.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub merit: f64,
    pub slot: usize,
    /// What its slopes have gained since the start.
    pub gained: f64,
    /// For a partner: its kernel value with the top, and the smallest slope in I_low.
    pub across: f32,
    pub bottom: f32,
}

impl Found {
    pub const NONE: Self =
        Self { merit: f64::NEG_INFINITY, slot: 0, gained: 0.0, across: 0.0, bottom: f32::INFINITY };

    pub fn or_better(self, later: Self) -> Self {
        let best = if later.merit > self.merit { later } else { self };
        Self { bottom: self.bottom.min(later.bottom), ..best }
    }
}

/// Some neighbouring slots.
pub(super) struct Share<'a> {
    pub found: Found,
    slots: Range<usize>,
    pieces: &'a [Piece],
    diagonal: &'a [f32],
    /// What the slopes have gained since the start, but for the last few steps; and what in those.
    gained: Vec<f64>,
    recent: Aligned<f32>,
    /// The extremes of each group, with `gained` added.
    extremes: Vec<[Aligned<f32>; 2]>,
}

impl<'a> Share<'a> {
    /// Divides all slots.
    pub fn all(
        (lines, pieces): (CachedRows<'a>, &'a [Piece]),
        groups: usize,
        extremes_of: impl Fn(usize) -> Extremes,
    ) -> Vec<Self> {
        let total = lines.diagonal().len();
        let count = threads::team_size(total / SLOTS_PER_SHARE);
        let share_of = |piece: &Piece| piece.slots.start.midpoint(piece.slots.end) * count / total;
        let make = |pieces: &'a [Piece]| {
            let slots = pieces[0].slots.start..pieces[pieces.len() - 1].slots.end;
            let mut share = Self {
                found: Found::NONE,
                pieces,
                diagonal: &lines.diagonal()[slots.clone()],
                gained: vec![0.0; slots.len()],
                recent: Aligned::zeros(slots.len()),
                extremes: (0..groups)
                    .map(|_| [0, 1].map(|_| Aligned::zeros(slots.len())))
                    .collect(),
                slots,
            };
            share.slots.clone().for_each(|slot| share.renew(slot, extremes_of(slot)));
            share
        };
        pieces.chunk_by(|a, b| share_of(a) == share_of(b)).map(make).collect()
    }

    /// What the slopes of each slot have gained.
    pub fn into_gains(mut self) -> Vec<f64> {
        self.carry_over();
        self.gained
    }

    pub fn carry_out(&mut self, order: Order) {
        self.found = match order {
            Order::Top { group, step: None } => self.find_top([], group),
            Order::Top { group, step: Some(step) } => {
                if step.carries {
                    self.carry_over();
                }
                step.renewed.into_iter().for_each(|(slot, extremes)| self.renew(slot, extremes));
                self.find_top(step.changes, group)
            }
            Order::Partner { group, value, line, diagonal } => {
                self.find_partner(group, value, line, diagonal)
            }
        };
        if let Some(at) = self.place(self.found.slot) {
            self.found.gained = self.gained[at] + f64::from(self.recent[at]);
        }
    }

    fn place(&self, slot: usize) -> Option<usize> {
        self.slots.contains(&slot).then(|| slot - self.slots.start)
    }

    fn span(&self, piece: &Piece) -> Range<usize> {
        piece.slots.start - self.slots.start..piece.slots.end - self.slots.start
    }

    fn renew(&mut self, slot: usize, extremes: Extremes) {
        let Some(at) = self.place(slot) else { return };
        for (own, extreme) in
            self.extremes.as_flattened_mut().iter_mut().zip(extremes.as_flattened())
        {
            own[at] = (extreme + self.gained[at]) as f32;
        }
    }

    fn find_top<const N: usize>(&mut self, changes: [(f32, CachedRow); N], group: usize) -> Found {
        changes.iter().skip(1).for_each(|(_, line)| line.fetch_starts(self.pieces));
        let mut best = Found::NONE;
        for (index, piece) in self.pieces.iter().enumerate() {
            // The first row has just been read in the search for its partner.
            changes.iter().skip(1).for_each(|(_, line)| line.fetch(self.pieces.get(index + 1)));
            let (span, changes) =
                (self.span(piece), changes.map(|(factor, line)| (factor, line.on(piece))));
            let (values, mask) = (&mut self.recent[span.clone()], &self.extremes[group][0][span]);
            let (top, at) = linalg::update_and_find_top(values, changes, mask);
            best = best.or_better(Found {
                merit: top.into(),
                slot: piece.slots.start + at,
                ..Found::NONE
            });
        }
        best
    }

    fn find_partner(&self, group: usize, value: f32, line: CachedRow, own_diagonal: f32) -> Found {
        line.fetch_starts(self.pieces);
        let least_curvature = (f32::ROUNDING as f32 * own_diagonal.abs()).max(1e-20);
        let mut best = Found::NONE;
        for (index, piece) in self.pieces.iter().enumerate() {
            line.fetch(self.pieces.get(index + 1));
            let (span, row) = (self.span(piece), line.on(piece));
            let top = Top {
                value,
                own_diagonal,
                row,
                diagonal: &self.diagonal[span.clone()],
                least_curvature,
            };
            let mask = &self.extremes[group][1][span.clone()];
            let partner = linalg::find_partner(&self.recent[span], mask, top);
            best = best.or_better(Found {
                merit: partner.gain,
                slot: piece.slots.start + partner.position,
                gained: 0.0,
                across: row[partner.position],
                bottom: partner.bottom,
            });
        }
        best
    }

    fn carry_over(&mut self) {
        let Self { gained, recent, extremes, .. } = self;
        linalg::vectorised(
            #[inline(always)]
            || {
                for extremes in extremes.as_flattened_mut() {
                    extremes
                        .iter_mut()
                        .zip(&**recent)
                        .for_each(|(extreme, recent)| *extreme += recent);
                }
                for (gained, recent) in gained.iter_mut().zip(&mut **recent) {
                    *gained += f64::from(std::mem::take(recent));
                }
            },
        );
    }
}
