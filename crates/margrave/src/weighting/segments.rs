//! A column's range, cut into segments that hold about as many rows each.

use crate::data::{Columns, Matrix, Warp};

/// The segments of a column, at most.
const MOST_SEGMENTS: usize = 32;
/// Of more columns than this, only those that most often differ from 0 get a weight.
const MOST_COLUMNS: usize = 2000;

pub(super) struct Segments {
    pub column: u32,
    /// Their ends, which are values of the column. There are at least two.
    knots: Vec<f64>,
    /// What each adds to the distance between two rows that lie on either side of it.
    pub lengths: Vec<f64>,
    /// Where each row lies: its segment, plus the share of that which is below it.
    pub places: Vec<f32>,
    /// For each row, the number of segments whose middle row is below it.
    pub bins: Vec<u8>,
    /// The number of rows in each bin.
    sizes: Vec<usize>,
}

/// The columns that vary. Each length is at first the segment's width.
pub(super) fn cut(features: &Matrix) -> Vec<Segments> {
    let covered = Columns::covering(features);
    let mut entries = vec![Vec::new(); covered.len()];
    for row in 0..features.rows() {
        features.for_each_entry(row, |column, value| {
            if let Some(slot) = covered.slot(column).filter(|_| value != 0.0) {
                entries[slot].push((row, value));
            }
        });
    }
    let mut columns = Vec::from_iter(covered.listed().iter().zip(entries));
    columns.sort_by_key(|column| std::cmp::Reverse(column.1.len()));
    columns.truncate(MOST_COLUMNS);
    columns.sort_by_key(|column| column.0);
    let segments = |(&column, entries): (&u32, Vec<(usize, f64)>)| {
        let mut values = vec![0.0; features.rows()];
        entries.into_iter().for_each(|(row, value)| values[row] = value);
        Segments::new(column, &values)
    };
    columns.into_iter().filter_map(segments).collect()
}

impl Segments {
    fn new(column: u32, values: &[f64]) -> Option<Self> {
        let (knots, cuts) = knots_and_cuts(values);
        let lengths = Vec::from_iter(knots.array_windows().map(|[low, high]| high - low));
        if lengths.is_empty() || !lengths.iter().sum::<f64>().is_normal() {
            return None;
        }
        let place = |&value: &f64| {
            let segment = (knots.partition_point(|&knot| knot <= value) - 1).min(lengths.len() - 1);
            (segment as f64 + (value - knots[segment]) / lengths[segment]) as f32
        };
        let bin = |&value: &f64| cuts.partition_point(|&cut| cut < value) as u8;
        let (bins, mut sizes) = (Vec::from_iter(values.iter().map(bin)), vec![0; knots.len()]);
        bins.iter().for_each(|&bin| sizes[usize::from(bin)] += 1);
        Some(Self {
            column,
            places: values.iter().map(place).collect(),
            bins,
            sizes,
            knots,
            lengths,
        })
    }

    /// The whole column's.
    pub fn length(&self) -> f64 {
        self.lengths.iter().sum()
    }

    /// About what the column adds to the distance between two rows, on average.
    pub fn mean_distance(&self) -> f64 {
        let mut below = 0.0;
        let of_segment = |(length, &size): (&f64, &usize)| {
            below += size as f64 / self.bins.len() as f64;
            2.0 * below * (1.0 - below).max(0.0) * length
        };
        self.lengths.iter().zip(&self.sizes).map(of_segment).sum()
    }

    /// The bin with the most rows.
    pub fn commonest(&self) -> usize {
        (0..self.sizes.len()).rev().max_by_key(|&bin| self.sizes[bin]).unwrap_or(0)
    }

    /// The level of each knot. The commonest is 0, so that sparse columns stay sparse.
    fn levels(&self) -> Vec<f64> {
        let mut levels = vec![0.0];
        self.lengths.iter().for_each(|length| levels.push(levels[levels.len() - 1] + length));
        let origin = levels[self.commonest()];
        levels.into_iter().map(|level| level - origin).collect()
    }

    /// The segment of a row, and the share of it that is below the row.
    #[inline]
    pub fn place(&self, row: usize) -> (usize, f64) {
        let segment = (self.places[row] as usize).min(self.lengths.len() - 1);
        (segment, f64::from(self.places[row]) - segment as f64)
    }

    /// Each row's warped value.
    pub fn warped(&self) -> Vec<f32> {
        let levels = self.levels();
        let of_row = |row| {
            let (segment, share) = self.place(row);
            (levels[segment] + share * (levels[segment + 1] - levels[segment])) as f32
        };
        (0..self.places.len()).map(of_row).collect()
    }

    pub fn warp(&self, share: f64) -> Warp {
        Warp { column: self.column, knots: self.knots.clone(), levels: self.levels(), share }
    }
}

/// The ends of the segments, and for each the last value in its lower half.
fn knots_and_cuts(values: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    // A common value counts for no more than one segment, which leaves more for the other values.
    let most = values.len().div_ceil(MOST_SEGMENTS);
    let mut total = 0;
    let ranked = |ties: &[f64]| {
        total += ties.len().min(most);
        (ties[0], total - ties.len().min(most) / 2)
    };
    let distinct = Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(ranked));
    let mut chosen = Vec::from_iter(0..distinct.len());
    if distinct.len() > MOST_SEGMENTS + 1 {
        let last = distinct.len() - 1;
        let at = |step: usize| distinct.partition_point(|own| own.1 * MOST_SEGMENTS < step * total);
        chosen = (0..=MOST_SEGMENTS).map(|step| at(step).min(last)).collect();
        chosen.dedup();
    }
    let cuts = chosen.array_windows().map(|[low, high]| distinct[(low + high) / 2].0).collect();
    (chosen.iter().map(|&at| distinct[at].0).collect(), cuts)
}
