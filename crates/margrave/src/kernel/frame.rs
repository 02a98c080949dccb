//! The coordinates in which tiles see rows: which columns, about which centre, dense or sparse.

use std::f64::consts::LOG2_E;
use std::ops::Range;

use super::Kernel;
use crate::data::{Columns, Matrix};
use crate::simd::{Formula, Points, Real, SparseEntries, SparsePattern, zeros};
use crate::threads;

/// A sparse tile spends about three times as long on a term as a dense one.
const DENSEST_SPARSE: f64 = 0.35;
/// A column of sparse data is centred only if that fills in few zeros. In any other, the zeros
/// keep the mean within three deviations of the origin.
const SPARSEST_CENTRED: f64 = 0.9;
/// In sparse data with more columns than a frame allows in panels, those below this density go
/// into an inverted index.
const DENSEST_RARE: f64 = 0.08;
/// Rows are surveyed and converted in this many parts at most, for the threads to share.
const PARTS: usize = 8;

const RARE: u32 = u32::MAX;

#[derive(Debug)]
pub(super) struct Frame {
    /// The columns that hold a value other than 0.
    columns: Columns,
    centre: Vec<f64>,
    /// The slots whose centre is not 0.
    centred: Vec<u32>,
    is_sparse: bool,
    /// For wide sparse data, each slot's place among the common ones, or [`RARE`].
    common: Vec<u32>,
    /// The mean number of terms in a dot product.
    pub terms: usize,
}

/// How rows are placed in a frame, and which formula then gives the kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    pub formula: Formula,
    centred: bool,
    scale: f64,
}

impl Placement {
    /// Rows as they are.
    pub fn raw(formula: Formula) -> Self {
        Self { formula, centred: false, scale: 1.0 }
    }

    /// The RBF kernel through ‖u − v‖² = ‖u‖² + ‖v‖² − 2u·v: fast, but only near the centre.
    pub fn gaussian(gamma: f64) -> Self {
        Self { formula: Formula::Exp2, centred: true, scale: (2.0 * gamma * LOG2_E).sqrt() }
    }

    /// The most exact placement, if the kernel has a tile. The linear kernel is centred, which
    /// changes only the bias.
    pub fn exact(kernel: &Kernel, frame: &Frame) -> Option<Self> {
        let gamma = kernel.gamma().unwrap_or_default();
        Some(match *kernel {
            Kernel::Linear => Self { formula: Formula::Dot, centred: true, scale: 1.0 },
            Kernel::Poly { coef0, degree, .. } => {
                Self::raw(Formula::Power { gamma, coef0, degree })
            }
            Kernel::Sigmoid { coef0, .. } => Self::raw(Formula::Tanh { gamma, coef0 }),
            Kernel::Rbf { .. } if frame.is_sparse => Self::gaussian(gamma),
            Kernel::Rbf { .. } => Self::raw(Formula::Exp2OfDistance { rate: gamma * LOG2_E }),
            Kernel::Precomputed | Kernel::Custom(_) => return None,
        })
    }
}

impl Frame {
    /// The frame that suits the given rows, with at most so many sparse columns all in panels.
    pub fn new(features: &Matrix, rows: &[u32], widest_in_panels: usize) -> Self {
        let covering = Columns::covering(features);
        let mut totals = vec![(0.0, 0.0); covering.len()];
        let part = rows
            .len()
            .div_ceil(PARTS)
            .max(1 + 16 * covering.len() * rows.len() / features.stored().max(1));
        let parts: Vec<&[u32]> = rows.chunks(part).collect();
        let survey = |index: usize| survey(features, parts[index], &covering);
        for part in threads::map(parts.len(), PARTS, survey) {
            for (total, (sum, count)) in totals.iter_mut().zip(part) {
                *total = (total.0 + sum, total.1 + count);
            }
        }
        let used = || covering.listed().iter().zip(&totals).filter(|(_, total)| total.1 > 0.0);
        let columns = Columns::new(used().map(|(&column, _)| column).collect());
        let rows = rows.len().max(1) as f64;
        let terms = totals.iter().map(|total| total.1).sum::<f64>() / rows;
        let is_sparse = terms < DENSEST_SPARSE * columns.len() as f64;
        let centre_of = |&(sum, count): &(f64, f64)| {
            let wanted = !is_sparse || count >= SPARSEST_CENTRED * rows;
            if wanted && sum.is_finite() { sum / rows } else { 0.0 }
        };
        let centre: Vec<f64> = used().map(|(_, total)| centre_of(total)).collect();
        let centred = (0..centre.len() as u32).filter(|&s| centre[s as usize] != 0.0).collect();
        let terms = if is_sparse { terms.ceil() as usize } else { columns.len() };
        let mut next = 0..;
        let place_of = |(_, total): (_, &(f64, f64))| {
            if total.1 < DENSEST_RARE * rows { RARE } else { next.next().unwrap_or(RARE) }
        };
        let is_wide = is_sparse && columns.len() > widest_in_panels;
        let common = used().filter(|_| is_wide).map(place_of).collect();
        Self { columns, centre, centred, is_sparse, common, terms }
    }

    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// The column of each slot.
    pub fn columns(&self) -> &[u32] {
        self.columns.listed()
    }

    /// The centre of each slot.
    pub fn centre(&self) -> &[f64] {
        &self.centre
    }

    /// Converts rows, of any width. Columns outside the frame still count in a distance.
    pub fn place<T: Real>(
        &self,
        features: &Matrix,
        rows: Range<usize>,
        placement: Placement,
    ) -> Points<T> {
        let width = self.columns.len();
        let mut offsets = vec![T::default(); rows.len()];
        if self.is_sparse {
            let (pattern, values) = self.place_sparse(features, rows, placement, &mut offsets);
            let points = Points { width, values, pattern: Some(pattern), rare: None, offsets };
            let is_rbf = placement.formula == Formula::Exp2;
            return if is_rbf && !self.common.is_empty() {
                self.set_rare_apart(points)
            } else {
                points
            };
        }
        let mut values = zeros(rows.len() * width.max(1));
        let part = rows.len().div_ceil(PARTS).max(1);
        let parts = values.chunks_mut(part * width.max(1)).zip(offsets.chunks_mut(part));
        let work = 16 * rows.len() * width;
        threads::for_each(work, parts.zip(rows.step_by(part)), |((values, offsets), first)| {
            let mut raw = vec![0.0; width];
            for (index, offset) in offsets.iter_mut().enumerate() {
                let values = &mut values[index * width..][..width];
                let outside = self.gather(features, first + index, &mut raw);
                for ((value, raw), centre) in values.iter_mut().zip(&raw).zip(&self.centre) {
                    *value = placement.coordinate(*raw, *centre);
                }
                *offset = placement.offset(values, outside);
            }
        });
        Points { width, values, pattern: None, rare: None, offsets }
    }

    fn set_rare_apart<T: Real>(&self, points: Points<T>) -> Points<T> {
        let Some(all) = &points.pattern else { return points };
        let mut rare = SparseEntries { width: points.width, starts: vec![0], entries: Vec::new() };
        let (mut pattern, mut values) =
            (SparsePattern { starts: vec![0], slots: Vec::new() }, Vec::new());
        for span in all.starts.windows(2).map(|ends| ends[0]..ends[1]) {
            for (&slot, &value) in all.slots[span.clone()].iter().zip(&points.values[span]) {
                match self.common[slot as usize] {
                    RARE => rare.entries.push((slot, value)),
                    place => {
                        pattern.slots.push(place);
                        values.push(value);
                    }
                }
            }
            rare.starts.push(rare.entries.len());
            pattern.starts.push(values.len());
        }
        let width = self.common.iter().rfind(|&&place| place != RARE).map_or(0, |last| last + 1);
        Points {
            width: width as usize,
            values,
            pattern: Some(pattern),
            rare: Some(rare),
            offsets: points.offsets,
        }
    }

    /// Writes a row's values by slot, and returns the sum of squares of those without one.
    #[inline]
    fn gather(&self, features: &Matrix, row: usize, by_slot: &mut [f64]) -> f64 {
        let is_identity = self.columns().last().is_some_and(|&c| c as usize + 1 == by_slot.len());
        if is_identity && features.columns() == by_slot.len() {
            features.copy_row(row, by_slot);
            return 0.0;
        }
        let mut outside = 0.0;
        by_slot.fill(0.0);
        features.for_each_entry(row, |column, value| match self.columns.slot(column) {
            Some(slot) => by_slot[slot] = value,
            None => outside += value * value,
        });
        outside
    }

    /// The centred slots come first in every row, so that all rows sum their terms in one order.
    fn place_sparse<T: Real>(
        &self,
        features: &Matrix,
        rows: Range<usize>,
        placement: Placement,
        offsets: &mut [T],
    ) -> (SparsePattern, Vec<T>) {
        let centred = if placement.centred { &self.centred[..] } else { &[] };
        let expected = rows.len() * (self.terms + centred.len());
        let (mut slots, mut values) = (Vec::with_capacity(expected), Vec::with_capacity(expected));
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for (row, offset) in rows.zip(offsets) {
            let (start, mut outside) = (slots.len(), 0.0);
            slots.extend(centred);
            values.extend(
                centred.iter().map(|&s| placement.coordinate::<T>(0.0, self.centre[s as usize])),
            );
            for &(column, value) in features.nonzeros(row, &mut entries) {
                let Some(slot) = self.columns.slot(column as usize) else {
                    outside += value * value;
                    continue;
                };
                let coordinate = placement.coordinate(value, self.centre[slot]);
                if let Ok(place) = centred.binary_search(&(slot as u32)) {
                    values[start + place] = coordinate;
                } else {
                    slots.push(slot as u32);
                    values.push(coordinate);
                }
            }
            *offset = placement.offset(&values[start..], outside);
            starts.push(slots.len());
        }
        (SparsePattern { starts, slots }, values)
    }
}

impl Placement {
    #[inline(always)]
    fn coordinate<T: Real>(self, value: f64, centre: f64) -> T {
        T::of(if self.centred { (value - centre) * self.scale } else { value })
    }

    #[inline]
    fn offset<T: Real>(self, coordinates: &[T], outside: f64) -> T {
        T::of(match self.formula {
            Formula::Exp2 => -0.5 * (squared_norm(coordinates) + outside * self.scale * self.scale),
            Formula::Exp2OfDistance { .. } => outside,
            _ => 0.0,
        })
    }
}

#[inline]
pub(super) fn squared_norm<T: Real>(values: &[T]) -> f64 {
    let square = |&value: &T| value.into() * value.into();
    let (chunks, rest) = values.as_chunks::<4>();
    let mut sums = [0.0; 4];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, value)| *sum += square(value));
    }
    sums.iter().sum::<f64>() + rest.iter().map(square).sum::<f64>()
}

/// For each of the columns, the sum of its values and the number that are not 0.
fn survey(features: &Matrix, rows: &[u32], columns: &Columns) -> Vec<(f64, f64)> {
    let mut totals = vec![(0.0, 0.0); columns.len()];
    let add = |total: &mut (f64, f64), value: f64| {
        *total = (total.0 + value, total.1 + f64::from(value != 0.0));
    };
    let mut dense = vec![0.0; if features.sparsity().is_none() { columns.len() } else { 0 }];
    for &row in rows {
        if dense.is_empty() {
            features.for_each_entry(row as usize, |column, value| {
                columns.slot(column).into_iter().for_each(|slot| add(&mut totals[slot], value));
            });
        } else {
            features.copy_row(row as usize, &mut dense);
            totals.iter_mut().zip(&dense).for_each(|(total, &value)| add(total, value));
        }
    }
    totals
}
