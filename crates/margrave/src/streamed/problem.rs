//! What all the sums of one fit have in common.

use crate::backend::{self, Basis};
use crate::data::Matrix;
use crate::kernel::Kernel;

/// The share of the kernel's diagonal that is added to it. Nearly equal basis rows would otherwise get
/// huge coefficients of opposite signs, which f32 could not evaluate.
const RIDGE: f64 = 1e-5;

/// What a row's values are.
pub(crate) enum Design<'a> {
    Basis(Basis, &'a Kernel, &'a Matrix<'a>),
    Features,
}

/// A class's part in a machine.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub machine: usize,
    /// ±1, or 0 in regression.
    pub sign: f64,
    /// On its rows' C.
    pub factor: f64,
}

pub(crate) struct Problem<'a> {
    pub design: Design<'a>,
    /// The number of a row's values, without the constant.
    pub width: usize,
    pub constant: f64,
    /// Its weight at the start.
    pub bias: f64,
    /// Those that each machine uses, ascending.
    pub columns: Vec<Vec<u32>>,
    /// For each class, or once in regression.
    pub sides: Vec<Vec<Side>>,
    pub epsilon: f64,
    pub is_squared: bool,
}

impl<'a> Design<'a> {
    /// `None` unless the kernel is built in.
    pub fn of_basis(kernel: &'a Kernel, basis: &'a Matrix) -> Option<Self> {
        Some(Self::Basis(backend::chosen().basis(kernel, basis, true)?, kernel, basis))
    }

    /// The number of rows whose values are held at once, and what a value costs in multiply-adds.
    pub fn batch(&self) -> (usize, usize) {
        match self {
            Self::Basis(Basis::Single(values), ..) => values.batch(),
            Self::Basis(Basis::Double(values), ..) => values.batch(),
            Self::Features => (24, 8),
        }
    }

    pub fn cost(&self) -> usize {
        self.batch().1
    }

    /// The kernel matrix of the basis, with its ridge.
    pub fn gram(&self) -> Option<Vec<f64>> {
        let Self::Basis(_, kernel, basis) = self else { return None };
        let Basis::Double(values) = backend::chosen().basis(kernel, basis, false)? else {
            return None;
        };
        let (size, mut gram) = (basis.rows(), vec![0.0; basis.rows().pow(2)]);
        values.write(basis, &mut Vec::from_iter(gram.chunks_mut(size)));
        gram.iter_mut().step_by(size + 1).for_each(|own| *own += RIDGE * *own + f64::MIN_POSITIVE);
        Some(gram)
    }
}
