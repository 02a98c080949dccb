//! Checks a precomputed kernel matrix. It may be far larger than the work of the fit, so it is read
//! once, by all threads.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::data::{Matrix, Values};
use crate::error::{Error, Result};
use crate::simd::{Aligned, Isa, Real, prefetch};
use crate::threads;

/// Allows for a matrix that was computed or stored in single precision.
const ASYMMETRY: f64 = 1e-4;
/// A square of this side is compared with its mirror image. Smaller ones would not stream from
/// memory, and larger ones would not stay in the processor's cache.
const SIDE: usize = 256;

/// That a square matrix is finite and symmetric.
pub(crate) fn check_precomputed(kernel: &Matrix) -> Result<()> {
    let size = kernel.rows();
    let scale = (0..size).map(|row| kernel.get(row, row).abs()).fold(0.0, f64::max);
    let is_clearly_sound = match (kernel.sparsity(), kernel.values()) {
        (None, Values::F32(values)) => is_within(values, size, ASYMMETRY * scale),
        (None, Values::F64(values)) => is_within(values, size, ASYMMETRY * scale),
        (Some(_), _) => false,
    };
    if is_clearly_sound {
        return Ok(());
    }
    kernel.check_finite()?;
    for (row, column) in (0..size).flat_map(|row| (row..size).map(move |column| (row, column))) {
        let (value, mirrored) = (kernel.get(row, column), kernel.get(column, row));
        if (value - mirrored).abs() > ASYMMETRY * scale.max(value.abs()) {
            return Err(Error::Data(format!(
                "a precomputed kernel must be symmetric, but row {row} has {value} in column \
                 {column}, and row {column} has {mirrored} in column {row}"
            )));
        }
    }
    Ok(())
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
