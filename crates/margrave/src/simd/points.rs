//! The two operands of a kernel tile: rows that stream past, and panels that lie across the lanes.

use super::postings::{Postings, SparseEntries};
use super::{Aligned, Isa, Real};

/// The width of a panel, in vectors.
pub(crate) const DENSE_VECTORS: usize = 2;
pub(crate) const SPARSE_VECTORS: usize = 4;

/// Rows in the form that the tiles read.
#[derive(Debug)]
pub(crate) struct Points<T> {
    pub width: usize,
    pub values: Vec<T>,
    pub pattern: Option<SparsePattern>,
    /// The entries of wide sparse rows that are kept apart from the others.
    pub rare: Option<SparseEntries<T>>,
    /// For each row, a term that starts its sums.
    pub offsets: Vec<T>,
}

#[derive(Debug)]
pub(crate) struct SparsePattern {
    pub starts: Vec<usize>,
    pub slots: Vec<u32>,
}

impl<T: Real> Points<T> {
    #[inline(always)]
    pub(crate) fn dense_row(&self, row: u32) -> &[T] {
        &self.values[row as usize * self.width..][..self.width]
    }

    #[inline(always)]
    pub(crate) fn sparse_row(&self, pattern: &SparsePattern, row: u32) -> std::ops::Range<usize> {
        pattern.starts[row as usize]..pattern.starts[row as usize + 1]
    }

    pub fn squared_norm(&self, row: u32) -> f64 {
        squared_norm(self.common(row)) + self.rare_squared_norm(row)
    }

    pub fn l1_norm(&self, row: u32) -> f64 {
        let rare =
            self.rare.iter().flat_map(|rare| rare.row(row)).map(|entry| entry.1.into().abs());
        sum_of(self.common(row), f64::abs) + rare.sum::<f64>()
    }

    /// A row's values, other than the rare ones.
    fn common(&self, row: u32) -> &[T] {
        match &self.pattern {
            None => self.dense_row(row),
            Some(pattern) => &self.values[self.sparse_row(pattern, row)],
        }
    }

    pub fn rare_squared_norm(&self, row: u32) -> f64 {
        self.rare.iter().flat_map(|rare| rare.row(row)).map(|entry| entry.1.into().powi(2)).sum()
    }

    /// The number of terms in a row's dot products.
    #[inline(always)]
    pub fn terms(&self, row: u32) -> usize {
        // Products of rare features are rounded before they are added, and so is their sum.
        let rare = self.rare.as_ref().map_or(0, |rare| rare.row(row).len() + 2);
        rare + self
            .pattern
            .as_ref()
            .map_or(self.width, |pattern| self.sparse_row(pattern, row).len())
    }

    /// The number of rows in one panel.
    pub fn panel_lanes(&self, isa: Isa) -> usize {
        let vectors = if self.pattern.is_some() { SPARSE_VECTORS } else { DENSE_VECTORS };
        vectors * isa.pair_lanes::<T>() / 2
    }
}

#[inline(always)]
pub(crate) fn squared_norm<T: Real>(values: &[T]) -> f64 {
    sum_of(values, |value| value * value)
}

#[inline(always)]
pub(crate) fn sum_of<T: Real>(values: &[T], term: impl Fn(f64) -> f64) -> f64 {
    let term = |&value: &T| term(value.into());
    let (chunks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, value)| *sum += term(value));
    }
    sums.iter().sum::<f64>() + rest.iter().map(term).sum::<f64>()
}

/// Some rows, transposed in groups: a *line* of a panel holds one feature of all its rows.
#[derive(Debug)]
pub(crate) struct Panels<T> {
    pub(crate) isa: Isa,
    pub(crate) lanes: usize,
    pub(crate) panels: Vec<Panel<T>>,
    pub(crate) postings: Option<Postings<T>>,
}

#[derive(Debug)]
pub(crate) struct Panel<T> {
    pub lines: Aligned<T>,
    pub offsets: Aligned<T>,
    /// For sparse rows, the line of each feature. Features that no row has share line 0, of zeros.
    pub line_of: Vec<u32>,
}

impl<T: Real> Panels<T> {
    pub fn pack(isa: Isa, points: &Points<T>, rows: &[u32]) -> Self {
        Self::pack_across(isa, points, rows, points.panel_lanes(isa))
    }

    /// For the fixed-point tile, whose sparse panels need no more lanes to keep a processor busy.
    pub fn pack_fixed_point(isa: Isa, points: &Points<T>, rows: &[u32]) -> Self {
        Self::pack_across(isa, points, rows, points.panel_lanes(isa).min(super::PADDING))
    }

    fn pack_across(isa: Isa, points: &Points<T>, rows: &[u32], lanes: usize) -> Self {
        let pack_one = |rows: &[u32]| {
            let mut offsets = Aligned::zeros(lanes);
            for (offset, &row) in offsets.iter_mut().zip(rows) {
                *offset = points.offsets[row as usize];
            }
            let (lines, line_of) = match &points.pattern {
                None => (transpose_dense(isa, points, rows, lanes), Vec::new()),
                Some(pattern) => transpose_sparse(points, pattern, rows, lanes),
            };
            Panel { lines, offsets, line_of }
        };
        let postings = points.rare.as_ref().map(|rare| Postings::new(rare, rows));
        Self { isa, lanes, panels: rows.chunks(lanes).map(pack_one).collect(), postings }
    }

    /// The number of rows, with the padding of the last panel.
    pub fn padded(&self) -> usize {
        self.lanes * self.panels.len()
    }
}

fn transpose_dense<T: Real>(
    isa: Isa,
    points: &Points<T>,
    rows: &[u32],
    lanes: usize,
) -> Aligned<T> {
    let mut lines = Aligned::zeros(points.width * lanes);
    let rows: Vec<&[T]> = rows.iter().map(|&row| points.dense_row(row)).collect();
    isa.interleave(&rows, &mut lines, lanes);
    lines
}

fn transpose_sparse<T: Real>(
    points: &Points<T>,
    pattern: &SparsePattern,
    rows: &[u32],
    lanes: usize,
) -> (Aligned<T>, Vec<u32>) {
    let mut line_of = vec![0; points.width];
    let mut used = 0;
    for &slot in rows.iter().flat_map(|&row| &pattern.slots[points.sparse_row(pattern, row)]) {
        let line = &mut line_of[slot as usize];
        let is_new = u32::from(*line == 0);
        used += is_new;
        *line += is_new * used;
    }
    let mut storage = Aligned::zeros((used as usize + 1) * lanes);
    let lines = &mut *storage;
    for (lane, &row) in rows.iter().enumerate() {
        let span = points.sparse_row(pattern, row);
        for (&slot, &value) in pattern.slots[span.clone()].iter().zip(&points.values[span]) {
            lines[line_of[slot as usize] as usize * lanes + lane] = value;
        }
    }
    (storage, line_of)
}
