//! The vector routines. Each is written once, and compiled for every instruction set.

// Indexing small arrays by constants is what lets the compiler keep them in registers.
#![allow(clippy::needless_range_loop)]

mod aligned;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod exp2;
mod isa;
mod mirror;
mod peak;
mod points;
mod postings;
mod prefetch;
mod real;
mod rows;
mod scan;
mod sift;
#[cfg(test)]
pub(crate) mod tests;
mod unit;
mod vector;

pub use aligned::with_room;
pub(crate) use aligned::{Aligned, zeros};
pub(crate) use exp2::{EXP_ROUNDINGS, GROUP, Group, NARROWED_ROUNDINGS, affine, constant, exp2};
pub(crate) use isa::{Isa, PADDING};
pub use isa::{instruction_set, instruction_sets};
pub use peak::multiply_add_peak;
pub(crate) use points::{
    DENSE_VECTORS, Panel, Panels, Points, SPARSE_VECTORS, SparsePattern, squared_norm, sum_of,
};
pub(crate) use postings::SparseEntries;
pub(crate) use prefetch::{prefetch, prefetch_far};
pub(crate) use real::Real;
pub(crate) use scan::{Partner, Top};
pub(crate) use unit::{Lanes, Portable, Unit, lanes, line, line_and_fetch, padded, with_unit};
pub(crate) use vector::{NARROW_TERMS, UPDATED_ROWS, WeighedTable};
