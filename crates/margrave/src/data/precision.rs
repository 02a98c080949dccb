//! Whether features survive being rounded to f32.

use super::{Columns, Matrix, Values};

/// The root mean square of a column's rounding errors that is harmless, as a share of its spread.
/// About one row in ten thousand lies that close to a boundary.
pub const MOST_BLUR: f64 = 3e-4;
/// Enough rows to tell a column's size from its spread.
const SAMPLE: usize = 256;
/// Fewer values than this, as in a sparse column, may be close by chance.
const FEWEST: usize = 6;

/// What rounding to f32 adds to a value.
pub fn f32_error(value: f64) -> f64 {
    f64::from(value as f32) - value
}

/// Whether rounding to f32 would blur a column that varies, as it does one of 1.7e9 ± 20.
pub fn blurs_in_f32(rows: &Matrix) -> bool {
    if matches!(rows.values(), Values::F32(_)) {
        return false;
    }
    let step = rows.rows().div_ceil(SAMPLE).max(1);
    let sample = rows.select(&Vec::from_iter((0..rows.rows()).step_by(step)));
    let columns = Columns::covering(&sample);
    let mut cells = vec![Vec::new(); columns.len()];
    for row in 0..sample.rows() {
        sample.for_each_entry(row, |column, value| {
            // Zeros and gaps lose nothing, and must not hide how close the other values are.
            if let Some(slot) = columns.slot(column).filter(|_| value != 0.0 && value.is_finite()) {
                cells[slot].push(value);
            }
        });
    }
    cells.into_iter().any(|mut values: Vec<f64>| {
        // The middle half, since a far value such as −1 for "unknown" would hide it too.
        values.sort_unstable_by(f64::total_cmp);
        let middle = &values[values.len() / 4..values.len() - values.len() / 4];
        let &[low, .., high] = middle else { return false };
        let squares = middle.iter().map(|&value| (f32_error(value) / (high - low)).powi(2));
        // Values that differ only in their last bits are one value.
        high - low > 1e-14 * high.abs()
            && middle.len() >= FEWEST
            && (squares.sum::<f64>() / middle.len() as f64).sqrt() > MOST_BLUR
    })
}
