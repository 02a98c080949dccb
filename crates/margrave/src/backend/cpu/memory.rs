//! The stored kernel values of one problem, which may outlive it.

use super::cache::Cache;
use crate::simd::Real;

/// A cache that cannot hold this many rows does not repay its upkeep.
pub(super) const FEWEST_CACHED: usize = 512;

/// What a kernel matrix has stored, which can serve a later problem on the same rows.
#[derive(Default)]
pub(crate) struct KernelCaches {
    pub(super) single: Cache<f32>,
    pub(super) double: Cache<f64>,
}

/// The bytes with which a cache can hold every value among so many rows.
pub(crate) fn whole_cache_bytes<T: Real>(rows: usize) -> usize {
    Cache::<T>::bytes_for_side(rows.max(FEWEST_CACHED))
}
