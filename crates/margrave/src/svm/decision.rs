//! Decision values of a fitted model.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Machine, Svm, SvmParts};
use crate::backend::{self, Need, Output, Predictor, linear_predictor};
use crate::data::{Columns, Matrix};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::run::{Run, RunOptions};
use crate::threads;

/// What it costs to check or convert a stored feature, in multiply-adds.
const ENTRY_COST: usize = 128;
/// With more machines than this, a copy of their terms and a task's decision values would take many
/// times the model's memory. They are summed from the model itself, for a few rows at a time.
const MOST_COPIED: usize = 1 << 15;
const FEW_ROWS: usize = 8;

/// A model's machines in the form that evaluates fastest. It is built at the first prediction,
/// since many models are only saved.
#[derive(Debug, Default)]
pub(super) struct Evaluator(OnceLock<Decider>);

impl Evaluator {
    /// The decision values of the parts' own machines, row after row.
    pub fn values(
        &self,
        parts: &SvmParts,
        rows: &Matrix,
        options: &RunOptions,
    ) -> Result<Vec<f64>> {
        let wanted = (Need::Values, parts.machines.len());
        self.evaluate(parts, rows, options, wanted, |_, values, out| out.copy_from_slice(values))
    }

    /// Checks and scales the rows, and then does as [`Decider::evaluate`].
    pub fn evaluate<T: Clone + Default + Send>(
        &self,
        parts: &SvmParts,
        rows: &Matrix,
        options: &RunOptions,
        (need, width): (Need, usize),
        summarise: impl Fn(usize, &[f64], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let run = options.start()?;
        parts.scaler.check_errors(rows, parts.features)?;
        check_width(parts, rows)?;
        let work = ENTRY_COST * rows.stored();
        threads::install(options.threads, work, || parts.scaler.check(rows))?;
        if self.0.get().is_none() {
            let SvmParts { settings, support_vectors, support_rows, machines, tol, .. } = parts;
            let tol = settings.output_tolerance(*tol, machines);
            let build =
                || Decider::new(&settings.kernel, support_vectors, support_rows, machines, tol);
            self.0
                .set(threads::install(
                    options.threads,
                    ENTRY_COST * support_vectors.stored(),
                    build,
                ))
                .ok();
        }
        self.0.wait().evaluate(
            (&parts.support_vectors, &parts.machines),
            &parts.scaler.apply(rows)?,
            &run,
            (need, width),
            summarise,
        )
    }
}

/// Some machines, ready to evaluate.
#[derive(Debug)]
pub(super) struct Decider {
    predictor: Box<dyn Predictor>,
    /// Under the linear kernel, each machine's w stands in for the support vectors.
    weights: Option<Matrix<'static>>,
    /// Whether the predictor gives only the kernel value of each support vector.
    is_bare: bool,
}

impl Decider {
    /// `rows` are the training rows of the support `vectors`.
    pub fn new(
        kernel: &Kernel,
        vectors: &Matrix,
        rows: &[usize],
        machines: &[Machine],
        tol: f64,
    ) -> Self {
        let single_term = |index: u32, bias: f64| Output { terms: vec![(index, 1.0)], bias };
        if *kernel == Kernel::Linear && goes_through_w(vectors, machines) {
            let outputs =
                (0..).zip(machines).map(|(index, machine)| single_term(index, machine.bias));
            let weights = linear_weights(vectors, machines);
            let predictor = linear_predictor(&weights, outputs.collect());
            return Self { predictor, weights: Some(weights), is_bare: false };
        }
        let is_bare = machines.len() > MOST_COPIED.max(rows.len()) && !rows.is_empty();
        let predictor = if is_bare {
            let outputs = (0..rows.len() as u32).map(|index| single_term(index, 0.0));
            backend::chosen().predictor(kernel, (vectors, rows), outputs.collect(), 0.0)
        } else {
            backend::chosen().predictor(kernel, (vectors, rows), outputs(machines), tol)
        };
        Self { predictor, weights: None, is_bare }
    }

    /// `summarise` turns a row's position and its decision values into its `width` results.
    pub fn evaluate<T: Clone + Default + Send>(
        &self,
        (vectors, machines): (&Matrix, &[Machine]),
        rows: &Matrix,
        run: &Run,
        (need, width): (Need, usize),
        summarise: impl Fn(usize, &[f64], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let (predictor, vectors) = (&self.predictor, self.weights.as_ref().unwrap_or(vectors));
        let (batch, cost) = predictor.batch();
        let (need, batch) = if self.is_bare { (Need::Values, FEW_ROWS) } else { (need, batch) };
        let mut results = vec![T::default(); rows.rows() * width];
        let first_overflow = AtomicUsize::new(usize::MAX);
        let tasks = results.chunks_mut(batch * width).zip((0..).step_by(batch));
        let cost = cost + machines.len();
        let work = if rows.rows() > batch { rows.rows() * cost } else { 0 };
        threads::install(run.options.threads, work, || {
            predictor.prepare(vectors, need);
            threads::for_each(work, tasks, |(results, first)| {
                if run.check_cancelled().is_err() {
                    return;
                }
                let count = results.len() / width;
                let mut values = predictor.predict(vectors, (rows, first..first + count), need);
                if self.is_bare {
                    values = weighted_sums(machines, &values, count);
                }
                let each = values.chunks(machines.len()).zip(results.chunks_mut(width));
                (first..).zip(each).for_each(|(row, (values, out))| summarise(row, values, out));
                if let Some(at) = values.iter().position(|value| !value.is_finite()) {
                    first_overflow.fetch_min(first + at / machines.len(), Ordering::Relaxed);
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
}

/// The decision values of up to [`FEW_ROWS`] rows, from their kernel values, both row after row.
fn weighted_sums(machines: &[Machine], kernel: &[f64], rows: usize) -> Vec<f64> {
    let vectors = kernel.len() / rows;
    let column =
        |vector: usize| std::array::from_fn(|row| kernel[row.min(rows - 1) * vectors + vector]);
    let columns: Vec<[f64; FEW_ROWS]> = (0..vectors).map(column).collect();
    let mut values = vec![0.0; rows * machines.len()];
    for (index, machine) in machines.iter().enumerate() {
        let mut sums = [0.0; FEW_ROWS];
        for (&vector, multiplier) in machine.support.iter().zip(&machine.multipliers) {
            sums.iter_mut()
                .zip(&columns[vector as usize])
                .for_each(|(sum, k)| *sum += multiplier * k);
        }
        for (row, sum) in sums.iter().enumerate().take(rows) {
            values[row * machines.len() + index] = sum / machine.normaliser + machine.bias;
        }
    }
    values
}

pub(super) fn outputs(machines: &[Machine]) -> Vec<Output> {
    let output =
        |machine: &Machine| Output { terms: machine.coefficients().collect(), bias: machine.bias };
    machines.iter().map(output).collect()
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

/// Whether a linear model's w are less work than its support vectors. With very many classes they
/// are not, and take far longer to make.
pub(super) fn goes_through_w(vectors: &Matrix, machines: &[Machine]) -> bool {
    const FEWEST_WITHOUT: usize = 256;
    let is_one_sided =
        machines.iter().take(1).any(|m| m.multipliers.iter().all(|&beta| beta > 0.0));
    is_one_sided || machines.len() <= FEWEST_WITHOUT.max(vectors.rows())
}

/// w of each machine of a linear model, one to a row.
pub(super) fn linear_weights(vectors: &Matrix, machines: &[Machine]) -> Matrix<'static> {
    let columns = Columns::covering(vectors);
    let weights_of = |index: usize| {
        let machine = &machines[index];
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
        let entry = |(slot, &column): (usize, &u32)| {
            let (origin, (count, coefficients)) = (origins[slot]?, seen[slot]);
            let has_zeros = count < machine.support.len() || is_one_sided;
            Some((column, weights[slot] + if has_zeros { origin * coefficients } else { 0.0 }))
        };
        columns.listed().iter().enumerate().filter_map(entry).collect::<Vec<(u32, f64)>>()
    };
    let rows = threads::collect(machines.len() * vectors.stored(), machines.len(), weights_of);
    let ends = rows.iter().scan(0, |end, row| Some(*end + row.len()).inspect(|next| *end = *next));
    let row_starts: Vec<usize> = std::iter::once(0).chain(ends).collect();
    let (indices, values): (Vec<u32>, Vec<f64>) = rows.into_iter().flatten().unzip();
    Matrix::sparse(row_starts, indices, values, vectors.columns())
        .expect("the rows are well formed")
}
