//! The vector routines. Each is written once, and compiled for every instruction set.

// Indexing small arrays by constants is what lets the compiler keep them in registers.
#![allow(clippy::needless_range_loop)]

mod aligned;
mod points;
mod postings;
mod real;
mod rows;
mod scan;
mod sift;
#[cfg(test)]
mod tests;
mod tile;
mod vector;

use std::sync::LazyLock;

pub(crate) use aligned::{Aligned, zeros};
use fearless_simd::{Level, Simd};
pub(crate) use points::{Panels, Points, SparseEntries, SparsePattern};
pub(crate) use real::Real;
pub(crate) use scan::Top;
pub(crate) use tile::Formula;
pub(crate) use vector::{NARROW_TERMS, UPDATED_ROWS};

/// Two of the widest vectors, in f32 lanes. Arrays that must hold whole vectors are padded to it.
pub(crate) const PADDING: usize = 32;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Isa {
    name: &'static str,
    level: Level,
}

impl Isa {
    /// The best one, unless the environment variable `MARGRAVE_SIMD` names another.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Isa> = LazyLock::new(|| {
            let wanted = std::env::var("MARGRAVE_SIMD").unwrap_or_default();
            let available = Isa::available();
            *available.iter().find(|isa| isa.name == wanted).unwrap_or(&available[0])
        });
        *CHOSEN
    }

    /// Best first.
    fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let wide = [
            ("avx512", best.as_avx512().map(Simd::level)),
            ("avx2", best.as_avx2().map(Simd::level)),
            ("sse4.2", best.as_sse4_2().map(Simd::level)),
        ];
        #[cfg(target_arch = "aarch64")]
        let wide = [("neon", best.as_neon().map(Simd::level))];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
        let wide = [("best", Some(best))];
        let all = wide.into_iter().chain([("baseline", Some(Level::baseline()))]);
        all.filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }
}

/// The name of the instruction set in use.
pub fn instruction_set() -> &'static str {
    Isa::chosen().name
}
