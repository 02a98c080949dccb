//! How a tile computes a kernel's argument: what it sums, and in which coordinates.
//!
//! The fast way to a distance expands it into a sum that skips zeros, and an *offset* for each row:
//!
//! ```text
//! −‖u − v‖²/2 = Σ u_k·v_k − ‖u‖²/2 − ‖v‖²/2        −‖u − v‖₁/2 = Σ min(u_k, v_k) − Σ u_k/2 − Σ v_k/2
//! ```
//!
//! Digits cancel in that, so it suits only rows near the centre. The direct way suits any dense rows.

use crate::kernel::{Argument, Definition, Formula, Linear, Metric};
use crate::simd::{Points, Real, squared_norm, sum_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Placement {
    pub formula: Formula,
    pub metric: Metric,
    pub is_centred: bool,
    /// The factor on each centred coordinate.
    pub scale: f64,
    pub sum: Sum,
}

/// What a tile adds up over the features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sum {
    /// Products, or minima under the Manhattan metric.
    Bare,
    /// The same, and both rows' offsets.
    Expanded,
    /// The distance itself, times −rate. It is for dense rows in f64.
    Direct { rate: f64 },
}

impl Placement {
    /// Dot products of rows as they are …
    pub const PRODUCTS: Self = Self {
        formula: Formula::Linear(Linear),
        metric: Metric::SquaredEuclidean,
        is_centred: false,
        scale: 1.0,
        sum: Sum::Bare,
    };
    /// … and of rows that are measured from the centre.
    pub const CENTRED: Self = Self { is_centred: true, ..Self::PRODUCTS };

    /// The fastest placement. The linear kernel is centred, which changes only the bias.
    pub fn fast(formula: Formula) -> Self {
        match formula.argument() {
            Argument::Product if formula == Self::CENTRED.formula => Self::CENTRED,
            Argument::Product => Self { formula, ..Self::PRODUCTS },
            Argument::DistanceAndNorms => Self { formula, sum: Sum::Expanded, ..Self::PRODUCTS },
            Argument::Distance { metric, rate } => {
                let scale = match metric {
                    Metric::SquaredEuclidean => (2.0 * rate).sqrt(),
                    Metric::Manhattan => 2.0 * rate,
                };
                Self { formula, metric, is_centred: true, scale, sum: Sum::Expanded }
            }
        }
    }

    /// The most exact placement.
    pub fn exact(formula: Formula, is_sparse: bool) -> Self {
        match formula.argument() {
            Argument::Distance { metric, rate } if !is_sparse => {
                Self { formula, metric, sum: Sum::Direct { rate }, ..Self::PRODUCTS }
            }
            _ => Self::fast(formula),
        }
    }

    /// Its sums alone, without the scale, the offsets and the formula.
    pub fn bare(self) -> Self {
        Self { metric: self.metric, is_centred: self.is_centred, ..Self::PRODUCTS }
    }

    /// Whether the error of the argument grows with the rows' distance from the centre.
    pub fn cancels(self) -> bool {
        self.is_centred && self.sum == Sum::Expanded
    }

    /// Whether a sparse column needs one slot for each sign. min(x, 0) is 0 only if x ≥ 0, so
    /// sparse rows hold absolute values.
    pub fn splits_signs(self) -> bool {
        self.metric == Metric::Manhattan
    }

    #[inline(always)]
    pub fn coordinate(self, value: f64, centre: f64) -> f64 {
        if self.is_centred { (value - centre) * self.scale } else { value }
    }

    /// A row's bare sum with itself.
    #[inline(always)]
    pub fn own_sum<T: Real>(self, coordinates: &[T]) -> f64 {
        match self.metric {
            Metric::SquaredEuclidean => squared_norm(coordinates),
            Metric::Manhattan => sum_of(coordinates, |value| value),
        }
    }

    /// Of a row with this own sum, and this distance from 0 in the columns `outside` the frame.
    pub fn offset(self, own: f64, outside: f64) -> f64 {
        match (self.sum, self.metric) {
            (Sum::Bare, _) => 0.0,
            (Sum::Expanded, Metric::Manhattan) => -0.5 * (own + outside * self.scale),
            (Sum::Expanded, _) => -0.5 * (own + outside * self.scale * self.scale),
            (Sum::Direct { .. }, _) => outside,
        }
    }

    /// The size of a placed row, as the kernels' error bounds mean it.
    pub fn size<T: Real>(self, points: &Points<T>, row: u32) -> f64 {
        let by_offset = -2.0 * points.offsets[row as usize].into();
        match (self.metric, self.sum) {
            (Metric::Manhattan, _) => points.l1_norm(row).max(by_offset),
            (Metric::SquaredEuclidean, Sum::Expanded) => by_offset,
            (Metric::SquaredEuclidean, _) => points.squared_norm(row),
        }
    }
}
