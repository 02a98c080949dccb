//! Hints that ask the processor to fetch a value, which may lie beyond the end of its slice.

/// Into the fastest cache.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], at: usize) {
    hint::<T, true>(values.as_ptr().wrapping_add(at));
}

/// Into the second cache, which can wait for more values at once.
#[inline(always)]
pub(crate) fn prefetch_far<T>(values: &[T], at: usize) {
    hint::<T, false>(values.as_ptr().wrapping_add(at));
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "the hint has no safe interface")]
#[inline(always)]
fn hint<T, const NEAR: bool>(place: *const T) {
    use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
    // SAFETY: x86-64 includes SSE, and a hint neither reads nor faults.
    unsafe {
        match NEAR {
            true => _mm_prefetch::<_MM_HINT_T0>(place.cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(place.cast()),
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn hint<T, const NEAR: bool>(_: *const T) {}
