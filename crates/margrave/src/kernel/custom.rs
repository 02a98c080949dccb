//! A kernel that the caller supplies as a function.

use std::fmt;
use std::sync::Arc;

/// A kernel written by the caller. Closures implement it.
pub trait KernelFunction: Send + Sync {
    /// k(u, v). It must be symmetric and finite, and should be positive semidefinite.
    fn evaluate(&self, u: &[f64], v: &[f64]) -> f64;
}

impl<F: Fn(&[f64], &[f64]) -> f64 + Send + Sync> KernelFunction for F {
    fn evaluate(&self, u: &[f64], v: &[f64]) -> f64 {
        self(u, v)
    }
}

/// A shared [`KernelFunction`], equal only to its own clones.
#[derive(Clone)]
pub struct CustomKernel(pub(crate) Arc<dyn KernelFunction>);

impl fmt::Debug for CustomKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CustomKernel")
    }
}

impl PartialEq for CustomKernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
