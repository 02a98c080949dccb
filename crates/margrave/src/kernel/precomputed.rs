//! Makes a precomputed kernel matrix symmetric. It may be far larger than the work of the fit, so it is read
//! once, by all threads.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::data::{Matrix, Values};
use crate::error::{Error, Result};
use crate::simd::{Aligned, Isa, Real, prefetch};
use crate::threads;
use crate::words::rounded;

/// Allows for a matrix that was computed or stored in single precision.
const ASYMMETRY: f64 = 1e-4;
/// A square of this side is compared with its mirror image. Smaller ones would not stream from
/// memory, and larger ones would not stay in the processor's cache.
const SIDE: usize = 256;

/// A matrix is refused if more than this share of its variance changes sign when it is transposed.
/// One whose rows and columns are unrelated has a half.
const MOST_ANTISYMMETRIC: f64 = 0.25;

/// Checks that a square matrix K is finite. Unless it is symmetric, gives (K + Kᵀ)/2 and a warning.
pub(crate) fn symmetrised(kernel: &Matrix) -> Result<Option<(Matrix<'static>, String)>> {
    let size = kernel.rows();
    let scale = (0..size).map(|row| kernel.get(row, row).abs()).fold(0.0, f64::max);
    let is_clearly_sound = match (kernel.sparsity(), kernel.values()) {
        (None, Values::F32(values)) => is_within(values, size, ASYMMETRY * scale),
        (None, Values::F64(values)) => is_within(values, size, ASYMMETRY * scale),
        (Some(_), _) => false,
    };
    if is_clearly_sound {
        return Ok(None);
    }
    kernel.check_finite()?;
    let pairs = || {
        let places = (0..size).flat_map(|row| (0..size).map(move |column| (row, column)));
        places.map(|(row, column)| (kernel.get(row, column), kernel.get(column, row)))
    };
    if pairs().all(|(a, b)| (a - b).abs() <= ASYMMETRY * scale.max(a.abs())) {
        return Ok(None);
    }
    let (mean, mut largest) = (pairs().map(|pair| pair.0).sum::<f64>() / (size * size) as f64, 0.0);
    let (mut variance, mut antisymmetric) = (0.0, 0.0);
    for (value, mirrored) in pairs() {
        largest = f64::max(largest, (value - mirrored).abs());
        variance += (value - mean).powi(2);
        antisymmetric += ((value - mirrored) / 2.0).powi(2);
    }
    let difference = format!("it differs from its transpose by up to {}", rounded(largest, 4));
    if antisymmetric > MOST_ANTISYMMETRIC * variance {
        return Err(Error::Data(format!(
            "a precomputed kernel must be symmetric, or nearly so, but {difference}; give its rows \
             and its columns in the same order"
        )));
    }
    let mean = Matrix::dense(Vec::from_iter(pairs().map(|(a, b)| a.midpoint(b))), size, size)?;
    let warning = format!(
        "the precomputed kernel is not symmetric: {difference}, and the mean of the two is used"
    );
    Ok(Some((mean, warning)))
}

/// Whether every value is finite, and within `allowed` of its mirror image.
fn is_within<T: Real>(values: &[T], size: usize, allowed: f64) -> bool {
    let is_sound = AtomicBool::new(allowed.is_finite());
    threads::for_each(16 * values.len(), (0..size).step_by(SIDE), |first| {
        let lines: Vec<&[T]> = values[first * size..].chunks(size).take(SIDE).collect();
        // The padding keeps the lines of the copy from sharing their places in the cache.
        let mut mirrored = Aligned::<T>::zeros(SIDE * (SIDE + 16));
        for start in (first..size).step_by(SIDE) {
            let others: Vec<&[T]> = values[start * size..].chunks(size).take(SIDE).collect();
            let mut copy: Vec<_> = mirrored.chunks_mut(SIDE + 16).take(lines.len()).collect();
            let isa = Isa::chosen();
            isa.mirror(&others, first, &mut copy);
            let agrees = |row: usize| {
                let next = lines[(row + 2) % lines.len()];
                (start..start + SIDE)
                    .step_by(64 / size_of::<T>())
                    .for_each(|at| prefetch(next, at));
                isa.agree(&lines[row][start..], &copy[row][..others.len()], allowed)
            };
            is_sound.fetch_and((0..lines.len()).all(agrees), Ordering::Relaxed);
        }
    });
    is_sound.into_inner()
}
