//! Kernel values on the CPU.
//!
//! A [`source`] computes values, mostly by [`tile`]s. The [`Gram`] of some training rows picks a source
//! for each precision. A [`matrix`] puts a [`cache`] in front of that, for the solver of one problem.
//! An [`expansion`] predicts, and [`basis`] serves a reduced basis.
//!
//! A tile is the micro-kernel of a matrix product, followed by the kernel's formula, such as exp.
//! *Single* and *double* mean f32 and f64 kernel values. The solver keeps β and its gradients in f64.

// Indexing small arrays by constants is what lets the compiler keep them in registers.
#![allow(clippy::needless_range_loop)]

mod basis;
mod cache;
mod cached_rows;
mod classes;
mod device;
mod expansion;
mod fixed_point;
mod fixed_point_tile;
mod frame;
mod gram;
mod linear;
mod magnitudes;
mod matrix;
mod memory;
mod mutual;
mod outputs;
mod placement;
mod plain;
mod pool;
mod precision;
mod rounding;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod tile;
#[cfg(test)]
mod tile_tests;
mod tiles;

pub(crate) use cached_rows::{CachedRow, CachedRows, Piece};
pub(crate) use device::Cpu;
pub(crate) use expansion::linear_predictor;
pub(crate) use gram::{Gram, KernelInfo, Rows};
pub(crate) use linear::LinearRows;
pub(crate) use memory::{KernelCaches, whole_cache_bytes};
pub(crate) use outputs::Output;
pub(crate) use precision::Demand;
pub(crate) use rounding::{CHECK_ERROR, RoundingBound};
pub(crate) use table::{Table, TableRows};
pub(crate) use tile::apply_formula;

use super::{Block, SKIP};
