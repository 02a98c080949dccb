//! Kernel values from plain tiles, in either precision.

use std::sync::Arc;

use super::placement::Placement;
use super::source::{CHEAPEST_COPIED, CachePolicy, Source, Strip, WeightedSum};
use crate::simd::{Aligned, Isa, PADDING, Panels, Points, Real};

/// The most columns whose f32 values go into one sum, whose rounding grows with them.
pub(super) const SUMMED_AT_ONCE: usize = 256;
/// The bytes of a strip's panels: about half of a small second-level cache.
const STRIP_BYTES: usize = 256 << 10;
/// A row looks its rare features up once for each strip, so those are long.
const WIDEST_WITH_RARE: usize = 1024;
/// Values of narrow rows cost less than writing them, which goes faster in long runs.
const WIDEST_NARROW: usize = 1024;

pub(super) struct Tiles<T> {
    pub placement: Placement,
    pub points: Arc<Points<T>>,
    /// Of a value in f32.
    pub cost: usize,
}

/// The columns in a strip of these points.
pub(super) fn strip_width<T>(points: &Points<T>) -> usize {
    let fitting = STRIP_BYTES / (points.width.max(1) * size_of::<T>());
    match points.rare {
        Some(_) => WIDEST_WITH_RARE,
        None => fitting.next_multiple_of(2 * PADDING).clamp(2 * PADDING, SUMMED_AT_ONCE),
    }
}

impl<T: Real> Source<T> for Tiles<T> {
    fn cost(&self) -> usize {
        self.cost * size_of::<T>() / size_of::<f32>()
    }

    fn widest(&self) -> usize {
        strip_width(&self.points).min(if T::IS_SINGLE { SUMMED_AT_ONCE } else { usize::MAX })
    }

    fn widest_stored(&self) -> usize {
        let is_narrow = self.points.pattern.is_none() && self.cost() < CHEAPEST_COPIED;
        if is_narrow { WIDEST_NARROW } else { self.widest() }
    }

    /// In f32 they serve only where no cache pays. A problem in f64 is a hard one, whose variables
    /// move again and again.
    fn policy(&self) -> CachePolicy {
        let is_kept = !T::IS_SINGLE && self.cost() >= CHEAPEST_COPIED;
        if is_kept { CachePolicy::AsNeeded } else { CachePolicy::Never }
    }

    fn strip(&self, columns: &[u32]) -> Strip<'_, T> {
        let panels = Panels::pack(Isa::chosen(), &self.points, columns);
        Box::new(move |rows, out| panels.store_values(self.placement, &self.points, rows, out))
    }

    fn weigh<'s>(&'s self, moves: &'s [(u32, f64)]) -> WeightedSum<'s> {
        let columns: Vec<u32> = moves.iter().map(|&(row, _)| row).collect();
        let panels = Panels::pack(Isa::chosen(), &self.points, &columns);
        let mut weights = Aligned::zeros(panels.padded());
        weights.iter_mut().zip(moves).for_each(|(weight, &(_, change))| *weight = T::of(change));
        Box::new(move |rows, sums| {
            panels.add_weighted_sums(self.placement, &weights, &self.points, rows, sums);
        })
    }
}
