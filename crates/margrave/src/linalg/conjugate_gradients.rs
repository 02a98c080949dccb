//! Preconditioned conjugate gradients.

use super::vector::{add_scaled, dot};
use crate::run::Run;

pub(crate) enum Preconditioner<'a> {
    Diagonal(Vec<f64>),
    /// Applies the inverse of a similar matrix.
    Inverse(&'a dyn Fn(&[f64]) -> Vec<f64>),
}

/// Solves M·x = `target`, where `times` multiplies by M. It stops when the residual has fallen to
/// the share `forcing`, or after `most` products. Also returns their number.
pub(crate) fn conjugate_gradients(
    times: impl Fn(&[f64]) -> Vec<f64>,
    preconditioner: Preconditioner,
    target: &[f64],
    (forcing, most): (f64, usize),
    run: &Run,
) -> (Vec<f64>, usize) {
    let precondition = |residual: &[f64]| match &preconditioner {
        Preconditioner::Diagonal(own) => residual.iter().zip(own).map(|(r, d)| r / d).collect(),
        Preconditioner::Inverse(inverse) => inverse(residual),
    };
    let (mut solution, mut residual, mut products) = (vec![0.0; target.len()], target.to_vec(), 0);
    let mut direction = precondition(&residual);
    let mut size = dot(&residual, &direction);
    let enough = (forcing * forcing * size).max(0.0);
    while size > enough && products < most && !run.should_stop() {
        let image = times(&direction);
        let step = size / dot(&direction, &image);
        add_scaled(step, &direction, &mut solution);
        add_scaled(-step, &image, &mut residual);
        let mut next = precondition(&residual);
        let earlier = std::mem::replace(&mut size, dot(&residual, &next));
        add_scaled(size / earlier, &direction, &mut next);
        (direction, products) = (next, products + 1);
    }
    (solution, products)
}
