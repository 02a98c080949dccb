//! Decision values of a fitted model.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Machine, Svm, SvmParts};
use crate::data::{Columns, Matrix};
use crate::error::{Error, Result};
use crate::kernel::{Expansion, Kernel, Need, Output};
use crate::run::{Run, RunOptions};
use crate::threads;

/// A whole number of panels on every instruction set.
const ROWS_PER_TASK: usize = 64;

/// A model's machines in the form that evaluates fastest. It is built at the first prediction,
/// since many models are only saved.
#[derive(Debug, Default)]
pub(super) struct Evaluator(OnceLock<Expansion>);

impl Evaluator {
    /// Checks and scales the rows, and then does as [`evaluate`].
    pub fn evaluate<T: Clone + Default + Send>(
        &self,
        parts: &SvmParts,
        rows: &Matrix,
        options: &RunOptions,
        (need, width): (Need, usize),
        summarise: impl Fn(&[f64], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let run = options.start()?;
        check_width(parts, rows)?;
        rows.check_values(parts.scaler.encoder.imputes())?;
        if self.0.get().is_none() {
            let SvmParts { settings, support_vectors, support_rows, machines, tol, .. } = parts;
            let tol = settings.output_tolerance(*tol, machines);
            let build = || expand(&settings.kernel, support_vectors, support_rows, machines, tol);
            self.0
                .set(threads::install(
                    options.threads,
                    ROWS_PER_TASK * support_vectors.stored(),
                    build,
                ))
                .ok();
        }
        evaluate(self.0.wait(), &parts.scaler.apply(rows)?, &run, (need, width), summarise)
    }
}

/// Evaluates rows in batches. `summarise` turns a batch's decision values into `width` results for
/// each row.
pub(super) fn evaluate<T: Clone + Default + Send>(
    expansion: &Expansion,
    rows: &Matrix,
    run: &Run,
    (need, width): (Need, usize),
    summarise: impl Fn(&[f64], &mut [T]) + Sync,
) -> Result<Vec<T>> {
    let mut results = vec![T::default(); rows.rows() * width];
    let first_overflow = AtomicUsize::new(usize::MAX);
    let tasks = results.chunks_mut(ROWS_PER_TASK * width).enumerate();
    let work = if rows.rows() > ROWS_PER_TASK { rows.rows() * expansion.cost() } else { 0 };
    threads::install(run.options.threads, work, || {
        threads::for_each(work, tasks, |(task, results)| {
            if run.check_cancelled().is_err() {
                return;
            }
            let (first, count) = (task * ROWS_PER_TASK, results.len() / width);
            let mut values = vec![0.0; count * expansion.outputs()];
            expansion.evaluate(rows, first..first + count, need, &mut values);
            summarise(&values, results);
            if let Some(at) = values.iter().position(|value| !value.is_finite()) {
                first_overflow.fetch_min(first + at / expansion.outputs(), Ordering::Relaxed);
            }
        });
    });
    run.check_cancelled()?;
    let remedy = "its features are far larger than any in training";
    match first_overflow.into_inner() {
        usize::MAX => Ok(results),
        row => Err(Error::value(row, "the decision value", f64::NAN, remedy)),
    }
}

impl Svm {
    /// The rounding that decision values may have. It shrinks with targets that are small.
    pub(super) fn output_tolerance(&self, tol: f64, machines: &[Machine]) -> f64 {
        let units = machines.iter().filter(|_| !self.formulation.is_classifier());
        units.map(|machine| tol / machine.normaliser).fold(tol, f64::min)
    }
}

/// A sparse matrix stops at its last non-zero column, so its width says little.
fn check_width(parts: &SvmParts, rows: &Matrix) -> Result<()> {
    let (given, wanted) = (rows.columns(), parts.features);
    let fault = match parts.settings.kernel {
        _ if given == wanted
            || given > wanted
                && rows.sparsity().is_some()
                && parts.settings.kernel == Kernel::Precomputed =>
        {
            return Ok(());
        }
        Kernel::Precomputed => "with a precomputed kernel, give one for each training row",
        Kernel::Custom(_) => "give the same features as in training",
        _ if rows.sparsity().is_some() => return Ok(()),
        _ => "give the same features as in training",
    };
    Err(Error::Data(format!(
        "the rows have {given} columns, but the model needs {wanted}; {fault}"
    )))
}

/// `rows` are the training rows of the support `vectors`.
pub(super) fn expand(
    kernel: &Kernel,
    vectors: &Matrix,
    rows: &[usize],
    machines: &[Machine],
    tol: f64,
) -> Expansion {
    if *kernel == Kernel::Linear {
        let outputs = (machines.iter().zip(0..))
            .map(|(machine, index)| Output { terms: vec![(index, 1.0)], bias: machine.bias });
        return Expansion::new(
            kernel,
            &linear_weights(vectors, machines),
            &[],
            outputs.collect(),
            tol,
        );
    }
    let outputs = (machines.iter())
        .map(|machine| Output { terms: machine.coefficients().collect(), bias: machine.bias });
    Expansion::new(kernel, vectors, rows, outputs.collect(), tol)
}

/// w of each machine of a linear model, one to a row.
pub(super) fn linear_weights(vectors: &Matrix, machines: &[Machine]) -> Matrix<'static> {
    let columns = Columns::covering(vectors);
    let (mut row_starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for machine in machines {
        // Unless they are of one class, the coefficients sum to 0, so a column may be measured from any origin. Taking its first
        // value keeps a large offset from cancelling the digits that matter.
        let is_one_sided = machine.multipliers.iter().all(|&beta| beta > 0.0);
        let mut origins = vec![None; columns.len()];
        let mut weights = vec![0.0; columns.len()];
        let mut seen = vec![(0, 0.0); columns.len()];
        for (vector, coefficient) in machine.coefficients() {
            vectors.for_each_entry(vector as usize, |column, value| {
                if let Some(slot) = columns.slot(column).filter(|_| value != 0.0) {
                    weights[slot] += coefficient * (value - *origins[slot].get_or_insert(value));
                    seen[slot] = (seen[slot].0 + 1, seen[slot].1 + coefficient);
                }
            });
        }
        for (slot, &column) in columns.listed().iter().enumerate() {
            let Some(origin) = origins[slot] else { continue };
            let (count, coefficients) = seen[slot];
            let has_zeros = count < machine.support.len() || is_one_sided;
            indices.push(column);
            values.push(weights[slot] + if has_zeros { origin * coefficients } else { 0.0 });
        }
        row_starts.push(values.len());
    }
    Matrix::sparse(row_starts, indices, values, vectors.columns())
        .expect("the rows are well formed")
}
