//! Solves H·d = g for Newton's steps, by conjugate gradients.
//!
//! They start with the diagonal of H as their preconditioner. Whenever they have cost as much as
//! factoring H would, it is factored, and that factor serves the next steps too. So a well-conditioned
//! problem never pays for a factor, and an ill-conditioned one does not stall.

use super::{Cholesky, Preconditioner, conjugate_gradients};
use crate::run::Run;
use crate::simd::Aligned;

/// Conjugate gradients stop at this share of the first residual. Less buys fewer Newton steps with
/// more passes over the rows.
const FORCING: f64 = 0.03;
/// A Newton step makes about this many passes of its own, so a factor that cheap is made at once.
const FREE_PASSES: f64 = 4.0;
/// Even a well-conditioned problem takes more passes than this in all, so they are credited beforehand.
const CERTAIN_PASSES: f64 = 16.0;
/// Without a factor, a rough direction is taken after this many passes.
const MOST_PASSES: usize = 500;
/// A factor beyond this size would take longer than any passes that it saves.
const LARGEST_FACTOR: usize = 4096;

/// Applies the inverse of a matrix.
pub(crate) type Factor<'a> = Box<dyn Fn(&[f64]) -> Vec<f64> + 'a>;

/// The identity, plus a term for each row whose β is free.
pub(crate) trait Hessian<'a> {
    fn times(&self, vector: &[f64]) -> Vec<f64>;
    fn diagonal(&self) -> Vec<f64>;
    /// Of one product, in multiply-adds.
    fn cost(&self) -> f64;
    /// The size of its factor, and the cost of the matrix to be factored.
    fn factoring(&self) -> (usize, f64);
    fn factor(&self, run: &Run) -> Option<Factor<'a>>;
}

#[derive(Default)]
pub(crate) struct NewtonSystem<'a> {
    factor: Option<Factor<'a>>,
    /// The cost of using it once.
    upkeep: f64,
    /// What passes have cost since the last factor.
    credit: f64,
}

/// The most rows of a matrix that is held whole, with its factor.
pub(crate) fn largest_factor(run: &Run) -> usize {
    (run.cache_bytes() / (8 * size_of::<f64>())).isqrt().clamp(64, LARGEST_FACTOR)
}

/// In multiply-adds of a tile, of which one in f64 here takes about four.
pub(crate) fn factor_cost(size: usize) -> f64 {
    (size as f64).powi(3) * 4.0 / 6.0 + 40.0 * (size * size) as f64
}

/// Factors the matrix with these entries, from the diagonal on. A ridge makes up for any rounding
/// that has left it indefinite.
pub(crate) fn cholesky(
    size: usize,
    entry: impl Fn(usize, usize) -> f64 + Sync,
    run: &Run,
) -> Option<Cholesky> {
    let fill = |ridge: f64, i: usize, row: &mut [f64]| {
        row.iter_mut().zip(i..).for_each(|(out, j)| *out = entry(i, j));
        row[0] *= 1.0 + ridge;
    };
    Cholesky::new((size, Aligned::default()), [1e-14, 1e-11, 1e-8], fill, || run.should_stop())
}

impl<'a> NewtonSystem<'a> {
    pub fn solve(&mut self, hessian: &dyn Hessian<'a>, downhill: &[f64], run: &Run) -> Vec<f64> {
        let ((size, forming), pass) = (hessian.factoring(), hessian.cost() + self.upkeep);
        let factoring =
            if size <= largest_factor(run) { forming + factor_cost(size) } else { f64::INFINITY };
        let advance = if self.factor.is_none() { CERTAIN_PASSES } else { 0.0 };
        let affordable = ((factoring - self.credit) / pass - advance).min(MOST_PASSES as f64);
        if affordable > FREE_PASSES {
            let (direction, passes) = self.iterate(hessian, downhill, affordable as usize, run);
            self.credit += pass * passes as f64;
            if passes < affordable as usize || passes == MOST_PASSES {
                return direction;
            }
        }
        self.factor = None;
        *self =
            Self { factor: hessian.factor(run), upkeep: 16.0 * (size * size) as f64, credit: 0.0 };
        self.iterate(hessian, downhill, MOST_PASSES, run).0
    }

    /// Also returns the passes that it took, up to `most`.
    fn iterate(
        &self,
        hessian: &dyn Hessian,
        downhill: &[f64],
        most: usize,
        run: &Run,
    ) -> (Vec<f64>, usize) {
        let preconditioner = match &self.factor {
            Some(factor) => Preconditioner::Inverse(factor),
            None => Preconditioner::Diagonal(hessian.diagonal()),
        };
        let times = |vector: &[f64]| hessian.times(vector);
        conjugate_gradients(times, preconditioner, downhill, (FORCING, most), run)
    }
}
