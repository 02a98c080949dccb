//! The coordinates in which tiles see rows: which columns, about which centre, dense or sparse.

use std::ops::Range;

use super::placement::{Placement, Sum};
use crate::data::{Columns, Matrix};
use crate::simd::{Isa, Points, Real, SparseEntries, SparsePattern, zeros};
use crate::threads;

/// A sparse tile spends about three times as long on a term as a dense one.
const DENSEST_SPARSE: f64 = 0.35;
/// A column of sparse data is centred only if that fills in few zeros. In any other, the zeros
/// keep the mean within three deviations of the origin.
const SPARSEST_CENTRED: f64 = 0.9;
/// In sparse data with more columns than a frame allows in panels, those below this density go into
/// an inverted index, which spends about a dozen lanes' time on a product but skips the zeros.
const DENSEST_RARE: f64 = 0.08;
/// Rows are scanned and converted in this many parts at most, for the threads to share.
const PARTS: usize = 8;

/// What converting an entry costs, and what the formula and the summation add to a kernel value's
/// cost, in multiply-adds.
const ENTRY_COST: usize = 64;
const FINISH_COST: usize = 12;

const RARE: u32 = u32::MAX;
/// The least own sum of a row in f32 that is not all zeros, so that underflow cannot make it pass
/// for one that is.
const LEAST_OWN_SUM: f64 = 1e-30;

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
        let scan = |index: usize| {
            Isa::chosen().vectorised(
                #[inline(always)]
                || column_totals(features, parts[index], &covering),
            )
        };
        for part in threads::map(parts.len(), PARTS, scan) {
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

    /// The cost of one kernel value in f32, in multiply-adds.
    pub fn cost(&self) -> usize {
        self.terms * if self.is_sparse { 2 } else { 1 } + FINISH_COST
    }

    pub fn has_rare(&self) -> bool {
        !self.common.is_empty()
    }

    /// Converts rows, of any width, for plain tiles. Columns outside the frame still count in a
    /// distance.
    pub fn place<T: Real>(
        &self,
        features: &Matrix,
        rows: Range<usize>,
        placement: Placement,
    ) -> Points<T> {
        self.set_rare_apart(self.place_whole(features, rows, placement), placement)
    }

    /// The same, with all entries of a row together.
    pub fn place_whole<T: Real>(
        &self,
        features: &Matrix,
        rows: Range<usize>,
        placement: Placement,
    ) -> Points<T> {
        let (points, offsets) = self.convert(
            features,
            rows,
            (placement, 1),
            #[inline(always)]
            |coordinates: &[f64], outside: f64, out: &mut [T]| {
                out.iter_mut().zip(coordinates).for_each(|(out, &value)| *out = T::of(value));
                if placement.sum != Sum::Expanded {
                    return T::of(placement.offset(0.0, outside));
                }
                let own = placement.own_sum(out);
                let underflows = T::IS_SINGLE
                    && own.abs() < LEAST_OWN_SUM
                    && (outside > 0.0 || coordinates.iter().any(|&value| value != 0.0));
                T::of(placement.offset(if underflows { LEAST_OWN_SUM } else { own }, outside))
            },
        );
        Points { offsets, ..points }
    }

    /// Has `convert(coordinates, outside, out)` write the values of each row, and collects what it
    /// returns. `outside` is its distance from 0 in columns outside the frame. Dense rows are padded
    /// with zeros to a `multiple`, and all offsets are 0.
    pub fn convert<T: Real, R: Send + Sync>(
        &self,
        features: &Matrix,
        rows: Range<usize>,
        (placement, multiple): (Placement, usize),
        convert: impl Fn(&[f64], f64, &mut [T]) -> R + Sync,
    ) -> (Points<T>, Vec<R>) {
        let (offsets, size) = (vec![T::default(); rows.len()], rows.len().div_ceil(PARTS).max(1));
        let part = |index: usize| (rows.start + index * size..rows.end).take(size);
        let (count, work) = (rows.len().div_ceil(size), ENTRY_COST * rows.len() * self.terms);
        if self.is_sparse {
            let parts = threads::collect(work, count, |index| {
                self.convert_sparse(features, part(index), placement, &convert)
            });
            let mut pattern = SparsePattern { starts: vec![0], slots: Vec::new() };
            let (mut values, mut results) = (Vec::new(), Vec::new());
            for (own, own_values, own_results) in parts {
                pattern.starts.extend(own.starts[1..].iter().map(|end| values.len() + end));
                pattern.slots.extend(own.slots);
                values.extend(own_values);
                results.extend(own_results);
            }
            let width = self.columns.len() << u32::from(placement.splits_signs());
            return (
                Points { width, values, pattern: Some(pattern), rare: None, offsets },
                results,
            );
        }
        let (used, width) = (self.columns.len(), self.columns.len().next_multiple_of(multiple));
        let mut values = zeros(rows.len() * width.max(1));
        let mut results: Vec<Vec<R>> = (0..count).map(|_| Vec::new()).collect();
        let parts = values.chunks_mut(size * width.max(1)).zip(&mut results).enumerate();
        threads::for_each(work, parts, |(index, (values, results))| {
            let mut coordinates = vec![0.0; width];
            Isa::chosen().vectorised(
                #[inline(always)]
                || {
                    for (at, row) in part(index).enumerate() {
                        let outside =
                            self.gather((features, row), placement, &mut coordinates[..used]);
                        for (value, &centre) in coordinates.iter_mut().zip(&self.centre) {
                            *value = placement.coordinate(*value, centre);
                        }
                        results.push(convert(
                            &coordinates,
                            outside,
                            &mut values[at * width..][..width],
                        ));
                    }
                },
            );
        });
        let points = Points { width, values, pattern: None, rare: None, offsets };
        (points, results.into_iter().flatten().collect())
    }

    /// Moves the entries in rare columns, if the frame has any, to where the tiles expect them.
    pub fn set_rare_apart<T: Real>(&self, points: Points<T>, placement: Placement) -> Points<T> {
        // If signs are split, the lowest bit of a slot is the sign.
        let sign_bits = u32::from(placement.splits_signs());
        let Some(all) = points.pattern.as_ref().filter(|_| self.has_rare()) else { return points };
        let mut rare = SparseEntries { width: points.width, starts: vec![0], entries: Vec::new() };
        let (mut pattern, mut values) =
            (SparsePattern { starts: vec![0], slots: Vec::new() }, Vec::new());
        for span in all.starts.windows(2).map(|ends| ends[0]..ends[1]) {
            for (&slot, &value) in all.slots[span.clone()].iter().zip(&points.values[span]) {
                match self.common[(slot >> sign_bits) as usize] {
                    RARE => rare.entries.push((slot, value)),
                    place => {
                        pattern.slots.push(place << sign_bits | slot & sign_bits);
                        values.push(value);
                    }
                }
            }
            rare.starts.push(rare.entries.len());
            pattern.starts.push(values.len());
        }
        let width = self.common.iter().rfind(|&&place| place != RARE).map_or(0, |last| last + 1);
        Points {
            width: (width as usize) << sign_bits,
            values,
            pattern: Some(pattern),
            rare: Some(rare),
            offsets: points.offsets,
        }
    }

    /// Writes a row's values by slot, and returns the distance from 0 of those without one.
    #[inline(always)]
    fn gather(
        &self,
        (features, row): (&Matrix, usize),
        placement: Placement,
        by_slot: &mut [f64],
    ) -> f64 {
        let is_identity = self.columns().last().is_some_and(|&c| c as usize + 1 == by_slot.len());
        if is_identity && features.columns() == by_slot.len() {
            features.copy_row(row, by_slot);
            return 0.0;
        }
        let mut outside = 0.0;
        by_slot.fill(0.0);
        features.for_each_entry(row, |column, value| match self.columns.slot(column) {
            Some(slot) => by_slot[slot] = value,
            None => outside += placement.metric.term(value),
        });
        outside
    }

    /// The centred slots come first in every row, so that all rows sum their terms in one order.
    fn convert_sparse<T: Real, R>(
        &self,
        features: &Matrix,
        rows: impl Iterator<Item = usize>,
        placement: Placement,
        convert: impl Fn(&[f64], f64, &mut [T]) -> R,
    ) -> (SparsePattern, Vec<T>, Vec<R>) {
        let centred = if placement.is_centred { &self.centred[..] } else { &[] };
        let (mut starts, mut slots, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut entries, mut coordinates, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            let (start, mut outside) = (slots.len(), 0.0);
            slots.extend(centred);
            coordinates.clear();
            coordinates.extend(
                centred.iter().map(|&s| placement.coordinate(0.0, self.centre[s as usize])),
            );
            for &(column, value) in features.nonzeros(row, &mut entries) {
                let Some(slot) = self.columns.slot(column as usize) else {
                    outside += placement.metric.term(value);
                    continue;
                };
                let coordinate = placement.coordinate(value, self.centre[slot]);
                if let Ok(place) = centred.binary_search(&(slot as u32)) {
                    coordinates[place] = coordinate;
                } else {
                    slots.push(slot as u32);
                    coordinates.push(coordinate);
                }
            }
            if placement.splits_signs() {
                for (slot, coordinate) in slots[start..].iter_mut().zip(&mut coordinates) {
                    *slot = *slot << 1 | u32::from(*coordinate < 0.0);
                    *coordinate = coordinate.abs();
                }
            }
            values.resize(slots.len(), T::default());
            results.push(convert(&coordinates, outside, &mut values[start..]));
            starts.push(slots.len());
        }
        (SparsePattern { starts, slots }, values, results)
    }
}

/// For each of the columns, the sum of its values and the number that are not 0.
#[inline(always)]
fn column_totals(features: &Matrix, rows: &[u32], columns: &Columns) -> Vec<(f64, f64)> {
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
