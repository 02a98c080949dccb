//! Kernels: their definitions, and their values in bulk for training and for prediction.

mod expansion;
mod frame;
mod function;
mod gram;
mod linear;
mod plain;
mod rounding;
mod store;

pub(crate) use expansion::{Expansion, Need, Output};
pub use function::{CustomKernel, Gamma, Kernel, KernelFunction};
pub(crate) use gram::{Block, Gram, Precision, SKIP, Targets};
pub(crate) use linear::LinearRows;
pub(crate) use rounding::CHECK_ERROR;
pub(crate) use store::store_bytes;
