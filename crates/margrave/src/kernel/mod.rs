//! Kernels: their definitions, and their values in bulk for training and for prediction.
//!
//! A [`source`] computes values, a [`cache`] keeps them, the [`Gram`] of some training rows picks
//! the sources, and a [`View`] joins them for the solver of one problem.

mod basis;
mod block;
mod cache;
mod careful;
mod classes;
mod expansion;
mod frame;
mod function;
mod gram;
mod held;
mod linear;
mod magnitudes;
mod memory;
mod mutual;
mod outputs;
mod plain;
mod precomputed;
mod rounding;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod tiles;
mod view;

pub(crate) use basis::BasisTiles;
pub(crate) use block::Block;
pub(crate) use cache::Standing;
pub(crate) use expansion::{Expansion, Need};
pub use function::{CustomKernel, Gamma, Kernel, KernelFunction};
pub(crate) use gram::{Gram, Precision, Rows};
pub(crate) use held::{HeldLines, Line, Piece};
pub(crate) use linear::LinearRows;
pub(crate) use memory::{Memory, whole_cache_bytes};
pub(crate) use outputs::Output;
pub(crate) use precomputed::symmetrised;
pub(crate) use rounding::CHECK_ERROR;
pub(crate) use source::{Keeping, SKIP};
pub(crate) use table::{Table, TableRows};
pub(crate) use view::{Targets, View};
