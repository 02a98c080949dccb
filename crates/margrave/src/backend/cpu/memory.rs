//! The stored kernel values of one problem, which may outlive it.

use super::Block;
use super::cache::Cache;
use crate::simd::Real;

/// A cache that cannot hold this many rows does not repay its upkeep.
pub(super) const FEWEST_CACHED: usize = 512;

/// What a kernel matrix has stored, which can serve a later problem on the same rows.
#[derive(Default)]
pub(crate) struct KernelCaches {
    pub(super) single: Cache<f32>,
    pub(super) double: Cache<f64>,
    /// The last block in f32, and its rows. One of all the rows serves the next value of C too.
    pub(super) block: Block<f32>,
    pub(super) block_rows: Vec<u32>,
}

/// The bytes with which a cache can hold every value among so many rows.
pub(crate) fn whole_cache_bytes<T: Real>(rows: usize) -> usize {
    Cache::<T>::bytes_for_side(rows.max(FEWEST_CACHED))
}
