//! Kernel values on the CPU.
//!
//! A [`source`] computes values, a [`cache`] keeps them, the [`Gram`] of some training rows picks
//! the sources, and a [`View`] joins them for the solver of one problem.

// Indexing small arrays by constants is what lets the compiler keep them in registers.
#![allow(clippy::needless_range_loop)]

mod basis;
mod block;
mod cache;
mod classes;
mod expansion;
mod fixed_point;
mod fixed_point_tile;
mod frame;
mod gram;
mod held;
mod linear;
mod magnitudes;
mod memory;
mod mutual;
mod outputs;
mod placement;
mod plain;
mod rounding;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod tile;
#[cfg(test)]
mod tile_tests;
mod tiles;
mod view;

pub(crate) use basis::BasisTiles;
pub(crate) use block::Block;
pub(crate) use cache::Standing;
pub(crate) use expansion::{Expansion, Need};
pub(crate) use gram::{Gram, Precision, Rows};
pub(crate) use held::{HeldLines, Line, Piece};
pub(crate) use linear::LinearRows;
pub(crate) use memory::{Memory, whole_cache_bytes};
pub(crate) use outputs::Output;
pub(crate) use rounding::CHECK_ERROR;
pub(crate) use source::{Keeping, SKIP};
pub(crate) use table::{Table, TableRows};
pub(crate) use tile::apply_formula;
pub(crate) use view::{Targets, View};
