//! The *magnitude* of a row is an m with |k(i, j)| ≤ m_i·m_j.

use super::plain::for_each_value;
use crate::data::Matrix;
use crate::error::{Error, Result};
use crate::kernel::{Argument, Definition, Kernel};
use crate::simd::{Points, squared_norm};

/// Products of two kernel values and two multipliers must stay finite.
const LARGEST_VALUE: f64 = 1e150;

/// One for each row of the matrix. Those of the training `rows` are checked. The linear kernel
/// measures its `centred` rows.
pub(super) fn measure(
    kernel: &Kernel,
    (features, rows): (&Matrix, &[u32]),
    centred: Option<&Points<f64>>,
) -> Result<Vec<f64>> {
    let (formula, mut entries) = (kernel.formula(), Vec::new());
    let diagonal = |row: u32| match (formula, centred) {
        (_, Some(points)) => points.squared_norm(row),
        // Every row is at distance 0 from itself.
        (Some(own), _) if matches!(own.argument(), Argument::Distance { .. }) => own.diagonal(0.0),
        (Some(own), _) => {
            entries.clear();
            features.for_each_entry(row as usize, |_, value| entries.push(value));
            own.diagonal(squared_norm(&entries))
        }
        (None, _) => {
            let mut diagonal = 0.0;
            let (own, other) = ((features, row as usize), (features, &[row][..]));
            for_each_value(kernel, own, other, |_, value| diagonal = value.abs());
            diagonal
        }
    };
    let diagonal: Vec<f64> = (0..features.rows() as u32).map(diagonal).collect();
    for &row in rows {
        let value = diagonal[row as usize];
        if value.is_nan() || value > LARGEST_VALUE {
            let remedy =
                "that is too large to work with: scale the features, or lower gamma or the degree";
            return Err(Error::value(row as usize, "with itself the kernel value", value, remedy));
        }
    }
    Ok(diagonal.into_iter().map(f64::sqrt).collect())
}
