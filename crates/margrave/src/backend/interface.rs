//! What a back end offers: a block of the kernel, a gradient update, and a prediction.
//!
//! Every call covers many kernel values. The solver asks for a whole working set or gradient update
//! at once, and for prediction and the reduced basis the back end sets the size of a batch.
//! Costs are in f32 multiply-adds, or the same amount of time.

use std::fmt::Debug;
use std::ops::Range;

use super::Block;
use super::cpu::{CachedRows, Demand, Gram, KernelCaches, Output, RoundingBound};
use crate::data::Matrix;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::run::Run;

pub(crate) trait Backend: Sync {
    /// For one problem on the rows of `gram`. The `memory` may come from an earlier problem on them.
    fn kernel_matrix<'a>(
        &self,
        gram: &'a Gram<'a>,
        demand: Demand,
        memory: &'a mut KernelCaches,
        run: &'a Run<'a>,
    ) -> Box<dyn KernelMatrix + 'a>;

    /// For these `outputs` of the support `vectors`, within `tol`. Under a precomputed kernel, `rows`
    /// gives each support vector's column.
    fn predictor(
        &self,
        kernel: &Kernel,
        support: (&Matrix, &[usize]),
        outputs: Vec<Output>,
        tol: f64,
    ) -> Box<dyn Predictor>;

    /// In f32 if that is allowed and accurate enough. `None` unless the kernel is built in.
    fn basis(&self, kernel: &Kernel, basis: &Matrix, allows_single: bool) -> Option<Basis>;
}

/// The kernel as the solver of one problem sees it, like LIBSVM's `QMatrix`.
pub(crate) trait KernelMatrix {
    fn profile(&self) -> Profile<'_>;

    /// The values among these rows, and the bound on their rounding.
    fn block(&mut self, rows: &[u32]) -> Result<(Square<'_>, &RoundingBound)>;

    /// Adds Σ change·k(target, row) over the `moves` (row, change) to the gradient of each target,
    /// and a bound on the rounding to its error. Returns the cost.
    fn update_gradient(&mut self, moves: &[(u32, f64)], targets: Targets) -> Result<usize>;

    /// The (gradient, bound on its error) of some rows, summed anew over the whole `support`
    /// (row, β). Both lists ascend by row. `None` only if [`Precision::Cached`] lacks a value.
    fn gradient(
        &self,
        precision: Precision,
        support: &[(u32, f64)],
        rows: &[u32],
    ) -> Result<Option<Vec<(f64, f64)>>>;

    /// All later values are in f64.
    fn switch_to_double(&mut self);

    /// `None` if values are computed whenever they are needed.
    fn cache(&mut self) -> Option<&mut dyn RowCache>;
}

/// A kernel matrix that keeps some of its rows. The solver says which rows matter, and the cache
/// decides how many to keep and what to evict.
pub(crate) trait RowCache {
    /// Caches more of the active `rows`, and returns the positions of all that are cached. If they
    /// cannot all fit, it first asks whether the solver `can_shrink`, and if so returns `None`.
    fn extend(
        &mut self,
        rows: &[u32],
        violators: Violators,
        can_shrink: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Vec<u32>>>;

    /// Tells it that of all the problem's `rows`, these are `likely` to be needed.
    fn prefetch(&mut self, rows: &[u32], likely: Vec<u32>) -> Result<()>;

    /// Sorts positions among `rows` into the order in which they are best read.
    fn arrange(&self, positions: &mut [u32], rows: &[u32]);

    /// The cached values, while the matrix is in f32.
    fn rows(&self) -> CachedRows<'_>;
}

/// `violators(barred, count)` gives the positions of about so many of the worst KKT violators,
/// other than the barred ones.
pub(crate) type Violators<'a> = &'a dyn Fn(&[u32], usize) -> Vec<u32>;

/// What the solver needs to know to plan its work.
#[derive(Clone, Copy)]
pub(crate) struct Profile<'a> {
    pub is_single: bool,
    /// Whether gradient updates read stored values.
    pub is_stored: bool,
    /// Of computing one value.
    pub cost: usize,
    /// An update of one gradient never costs more than this many values.
    pub most_terms: usize,
    pub rounding: &'a RoundingBound,
}

impl Profile<'_> {
    /// Of updating one gradient for so many moves, without the cache.
    pub fn cost_of_moves(self, moves: usize) -> usize {
        self.cost * moves.min(self.most_terms)
    }
}

pub(crate) enum Square<'a> {
    Single(&'a Block<f32>),
    Double(&'a Block<f64>),
}

/// The rows whose gradients are to be updated. A row of [`SKIP`](super::SKIP) is left alone.
pub(crate) struct Targets<'t> {
    pub rows: &'t [u32],
    pub gradient: &'t mut [f64],
    pub errors: &'t mut [f64],
}

/// Which kernel values a gradient is summed from. The sum itself is in f64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// The f32 values in the cache.
    Cached,
    /// New ones within [`CHECK_ERROR`](super::CHECK_ERROR), which allows a faster formula.
    Check,
    Double,
}

/// Evaluates a model's outputs. Every call takes the support vectors that it was made for.
pub(crate) trait Predictor: Debug + Send + Sync {
    /// The number of rows to evaluate in one call, and the cost of one row.
    fn batch(&self) -> (usize, usize);

    /// Makes what all batches will need, so that threads do not each make it.
    fn prepare(&self, vectors: &Matrix, need: Need);

    /// The outputs of some rows, row after row.
    fn predict(&self, vectors: &Matrix, rows: (&Matrix, Range<usize>), need: Need) -> Vec<f64>;
}

/// What must be right about the outputs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Values,
    Signs,
}

pub(crate) enum Basis {
    Single(Box<dyn BasisValues<f32>>),
    Double(Box<dyn BasisValues<f64>>),
}

/// Kernel values between a fixed basis and other rows.
pub(crate) trait BasisValues<T>: Send + Sync {
    /// The number of rows to evaluate in one call, and the cost of one value.
    fn batch(&self) -> (usize, usize);

    /// For each of the `rows`, writes its values with all the basis rows.
    fn write(&self, rows: &Matrix, out: &mut [&mut [T]]);
}
