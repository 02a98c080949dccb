//! What each kernel is. How its values are computed in bulk is the business of [`crate::backend`].
//!
//! A built-in kernel is one file that implements [`Definition`]. [`Formula`] is any one of those,
//! and [`Kernel`] is the public setting that selects it.

mod custom;
mod definition;
mod entries;
mod formula;
mod function;
mod gamma;
mod laplacian;
mod linear;
mod poly;
mod precomputed;
mod rbf;
mod sigmoid;
mod tanimoto;

pub use custom::{CustomKernel, KernelFunction};
pub(crate) use definition::{
    Argument, Definiteness, Definition, Dot, LARGEST_RELATIVE_ERROR, TINY, TileError,
};
pub(crate) use entries::Metric;
pub(crate) use formula::Formula;
pub(crate) use function::Evaluation;
pub use function::{Kernel, KernelName};
pub use gamma::Gamma;
pub(crate) use linear::Linear;
pub(crate) use precomputed::symmetrised;
