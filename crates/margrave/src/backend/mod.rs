//! Kernel values in bulk. The solver, prediction and the reduced basis get them only through a
//! [`Backend`].

mod block;
mod cpu;
mod interface;

pub(crate) use block::{Block, SKIP};
pub(crate) use cpu::{
    CHECK_ERROR, CachedRow, CachedRows, Demand, Gram, KernelCaches, KernelInfo, LinearRows, Output,
    Piece, RoundingBound, Rows, Table, TableRows, apply_formula, linear_predictor,
    whole_cache_bytes,
};
pub(crate) use interface::{
    Backend, Basis, BasisValues, KernelMatrix, Need, Precision, Predictor, Profile, RowCache,
    Square, Targets, Violators,
};

/// The back end in use.
pub(crate) fn chosen() -> &'static dyn Backend {
    &cpu::Cpu
}
