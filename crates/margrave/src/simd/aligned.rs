//! A buffer that starts on a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

const CACHE_LINE: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
    length: usize,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn filled(length: usize, value: T) -> Self {
        let slack = CACHE_LINE / size_of::<T>();
        let storage = vec![value; length + slack];
        let start = storage.as_ptr().align_offset(CACHE_LINE).min(slack);
        Self { storage, start, length }
    }

    pub fn zeros(length: usize) -> Self {
        let mut zeros = Self::filled(length, T::default());
        prefer_huge_pages(&mut zeros.storage);
        zeros
    }

    /// Changes the length, and says whether it kept the allocation. If so, the contents are
    /// arbitrary; if not, they are 0.
    pub fn reuse(&mut self, length: usize) -> bool {
        let fits = self.start + length <= self.storage.len();
        if !fits {
            // What has grown once may grow again, and room costs nothing until it is written.
            let room = if self.storage.is_empty() { length } else { 2 * length };
            // Freed first, so that the two never count against the budget together.
            *self = Self::default();
            *self = Self::zeros(room);
        }
        self.length = length;
        fits
    }
}

/// A plain vector of zeros, which if it is large costs few page faults.
pub(crate) fn zeros<T: Copy + Default>(length: usize) -> Vec<T> {
    let mut zeros = vec![T::default(); length];
    prefer_huge_pages(&mut zeros);
    zeros
}

/// An empty vector, which if it is large costs few page faults to fill.
pub fn with_room<T: Copy + Default>(capacity: usize) -> Vec<T> {
    let mut empty = zeros(capacity);
    empty.clear();
    empty
}

/// A large kernel block is read a row here and a row there, and with small pages most of the time
/// goes into finding them.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the advice has no safe interface")]
fn prefer_huge_pages<T>(storage: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (storage.as_mut_ptr().cast::<u8>(), size_of_val(storage));
    let skipped = start.align_offset(HUGE_PAGE);
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within `storage`, and this advice leaves its contents alone.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..self.start + self.length]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..self.start + self.length]
    }
}
