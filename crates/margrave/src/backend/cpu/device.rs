//! The CPU as a [`Backend`].

use super::basis::BasisTiles;
use super::expansion::Expansion;
use super::matrix::CachedMatrix;
use super::{Demand, Gram, KernelCaches, Output};
use crate::backend::{Backend, Basis, KernelMatrix, Predictor};
use crate::data::Matrix;
use crate::kernel::Kernel;
use crate::run::Run;

pub(crate) struct Cpu;

impl Backend for Cpu {
    fn kernel_matrix<'a>(
        &self,
        gram: &'a Gram<'a>,
        demand: Demand,
        memory: &'a mut KernelCaches,
        run: &'a Run<'a>,
    ) -> Box<dyn KernelMatrix + 'a> {
        Box::new(CachedMatrix::new(gram, demand, memory, run))
    }

    fn predictor(
        &self,
        kernel: &Kernel,
        (vectors, rows): (&Matrix, &[usize]),
        outputs: Vec<Output>,
        tol: f64,
    ) -> Box<dyn Predictor> {
        Box::new(Expansion::new(kernel, vectors, rows, outputs, tol))
    }

    fn basis(&self, kernel: &Kernel, basis: &Matrix, allows_single: bool) -> Option<Basis> {
        match allows_single.then(|| BasisTiles::new(kernel, basis)).flatten() {
            Some(tiles) => Some(Basis::Single(Box::new(tiles))),
            None => Some(Basis::Double(Box::new(BasisTiles::new(kernel, basis)?))),
        }
    }
}
