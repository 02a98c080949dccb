//! A model's outputs on rows of which a few columns are shuffled.
//!
//! A kernel value is a function of a sum over the columns. That sum is made once for each row and
//! vector, and then corrected for the columns that change, so a shuffle's time does not grow with the rest.

use std::f64::consts::LOG2_E;

use super::decision::linear_weights;
use super::readout::summary_width;
use super::{SvmModel, SvmParts};
use crate::data::{Columns, Matrix, Scaler};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::run::RunOptions;
use crate::simd::{Formula, Isa, PADDING};
use crate::threads;

/// Some columns, and for each row the one from which it takes their values.
pub type Shuffle<'a> = (&'a [usize], &'a [usize]);

const ROWS_PER_TASK: usize = 16;
/// So few machines are quicker with their zeros written out.
const MOST_DENSE: usize = 16;

impl SvmModel {
    /// The [`summaries`](Self::summaries) under each shuffle, or `None` if there is no shortcut to them.
    pub(crate) fn shuffled_summaries(
        &self,
        rows: &Matrix,
        shuffles: &[Shuffle],
        options: &RunOptions,
    ) -> Result<Option<Vec<Vec<f64>>>> {
        let SvmParts { settings, scaler, support_vectors, machines, .. } = self.parts();
        let (readout, width) = (self.readout(), summary_width(self.classes().len()));
        let formula = match (&settings.kernel, settings.kernel.gamma()) {
            (Kernel::Linear, _) => {
                let (weights, biases) = (linear_weights(support_vectors, machines), self.biases());
                let read = |values: &[f64], out: &mut [f64]| readout.summarise(values, out);
                return shuffled_linear(
                    (scaler, &weights, &biases),
                    rows,
                    shuffles,
                    (width, read),
                    options,
                );
            }
            (Kernel::Rbf { .. }, Some(gamma)) => Formula::Exp2OfDistance { rate: gamma * LOG2_E },
            (&Kernel::Poly { coef0, degree, .. }, Some(gamma)) => {
                Formula::Power { gamma, coef0, degree }
            }
            (&Kernel::Sigmoid { coef0, .. }, Some(gamma)) => Formula::Tanh { gamma, coef0 },
            _ => return Ok(None),
        };
        let written_out = |machine: &super::Machine| {
            let mut all = vec![0.0; support_vectors.rows()];
            machine.coefficients().for_each(|(at, value)| all[at as usize] += value);
            all
        };
        let dense = Vec::from_iter(
            machines.iter().filter(|_| machines.len() <= MOST_DENSE).map(written_out),
        );
        let read = |line: &mut [f64], out: &mut [f64]| {
            let value = |(index, machine): (usize, &super::Machine)| {
                let sparse =
                    || machine.coefficients().map(|(at, value)| value * line[at as usize]).sum();
                machine.bias
                    + dense.get(index).map_or_else(sparse, |own| Isa::chosen().dot(line, own))
            };
            readout.summarise(&Vec::from_iter(machines.iter().enumerate().map(value)), out)
        };
        shuffled((scaler, support_vectors, formula), rows, shuffles, (width, read), options)
    }
}

/// For each shuffle, what `read` makes of each row's w·x + b: `width` numbers for each.
pub(crate) fn shuffled_linear(
    (scaler, weights, biases): (&Scaler, &Matrix, &[f64]),
    rows: &Matrix,
    shuffles: &[Shuffle],
    (width, read): (usize, impl Fn(&[f64], &mut [f64]) + Sync),
    options: &RunOptions,
) -> Result<Option<Vec<Vec<f64>>>> {
    let read = |line: &mut [f64], out: &mut [f64]| {
        line.iter_mut().zip(biases).for_each(|(value, bias)| *value += bias);
        read(line, out)
    };
    shuffled((scaler, weights, Formula::Dot), rows, shuffles, (width, read), options)
}

/// The same of each row's kernel values with the `vectors`. `None` with error bars, through which one
/// column changes others.
fn shuffled(
    (scaler, vectors, formula): (&Scaler, &Matrix, Formula),
    rows: &Matrix,
    shuffles: &[Shuffle],
    (width, read): (usize, impl Fn(&mut [f64], &mut [f64]) + Sync),
    options: &RunOptions,
) -> Result<Option<Vec<Vec<f64>>>> {
    if scaler.error_columns() > 0 {
        return Ok(None);
    }
    scaler.check(rows)?;
    let (run, isa, rows) = (options.start()?, Isa::chosen(), &scaler.apply(rows)?);
    if rows.columns() != vectors.columns() || vectors.rows() == 0 {
        return Ok(None);
    }
    let (sums, lenses) = (Sums::new(vectors, rows, formula), scaler.lenses());
    // A category has a column for each of its values.
    let place = |column: usize| match lenses.get(column) {
        Some(lens) => lens.0,
        None if lenses.is_empty() => column,
        None => rows.columns(),
    };
    let groups = Vec::from_iter(shuffles.chunk_by(|a, b| a.0 == b.0).map(|repeats| {
        let columns = repeats[0].0.iter().flat_map(|&column| place(column)..place(column + 1));
        (Vec::from_iter(columns.map(|column| (column, sums.column(column)))), repeats)
    }));
    let task = |task: usize| {
        let (mut results, mut scratch) = (Vec::new(), vec![0.0; sums.slots.len()]);
        let (mut line, mut intact) =
            (vec![0.0; vectors.rows().next_multiple_of(PADDING)], vec![0.0; width]);
        let own = (task * ROWS_PER_TASK..rows.rows()).take(ROWS_PER_TASK);
        for row in own.take_while(|_| run.check_cancelled().is_ok()) {
            let base = sums.of_row(rows, row, &mut scratch);
            let finish = |line: &mut [f64], shift: f64, out: &mut [f64]| {
                isa.apply_formula(formula, shift, line);
                read(&mut line[..base.len()], out)
            };
            line[..base.len()].copy_from_slice(&base);
            finish(&mut line, 0.0, &mut intact);
            for (columns, (_, sources)) in
                groups.iter().flat_map(|(own, all)| all.iter().map(move |each| (own, each)))
            {
                let mut shift = None;
                for (column, values) in columns {
                    let [old, new] = [row, sources[row]]
                        .map(|row| rows.get(row, *column) - sums.origin(*column));
                    if old != new {
                        if shift.is_none() {
                            line.fill(0.0);
                            line[..base.len()].copy_from_slice(&base);
                        }
                        isa.add_scaled(sums.factor * (new - old), values, &mut line);
                        *shift.get_or_insert(0.0) += sums.square(new) - sums.square(old);
                    }
                }
                let at = results.len();
                results.extend_from_slice(&intact);
                shift.into_iter().for_each(|shift| finish(&mut line, shift, &mut results[at..]));
            }
        }
        results
    };
    let work = rows.rows().saturating_mul(vectors.stored() + 16 * shuffles.len() * vectors.rows());
    let tasks = rows.rows().div_ceil(ROWS_PER_TASK);
    let found = threads::install(options.threads, work, || threads::collect(work, tasks, task));
    run.check_cancelled()?;
    let mut results = vec![Vec::new(); shuffles.len()];
    for (at, own) in found.iter().flat_map(|task| task.chunks(width)).enumerate() {
        results[at % shuffles.len()].extend_from_slice(own);
    }
    // The plain way names the row that overflows.
    Ok(Some(results).filter(|all| all.iter().flatten().all(|value| value.is_finite())))
}

/// The dot products or squared distances between rows and some vectors.
struct Sums<'a> {
    vectors: &'a Matrix<'a>,
    /// Only these columns count in a product, and sparse vectors may have billions of others.
    slots: Columns,
    /// Distances are measured from it, so that a column's offset cancels no digits. It has a number
    /// for each slot.
    origin: Vec<f64>,
    /// The vectors less the origin, unless they are sparse.
    centred: Vec<f64>,
    squares: Vec<f64>,
    /// On the dot product: −2 in a distance.
    factor: f64,
}

impl<'a> Sums<'a> {
    fn new(vectors: &'a Matrix, rows: &Matrix, formula: Formula) -> Self {
        let is_distance = matches!(formula, Formula::Exp2OfDistance { .. });
        let slots = Columns::covering(vectors);
        let (mut origin, is_dense) = (vec![0.0; slots.len()], vectors.sparsity().is_none());
        if is_distance && is_dense && rows.sparsity().is_none() {
            vectors.copy_row(0, &mut origin);
        }
        let (mut centred, mut squares) = (Vec::new(), vec![0.0; vectors.rows()]);
        for (vector, square) in squares.iter_mut().enumerate() {
            vectors.for_each_entry(vector, |column, value| {
                let value = if is_dense { value - origin[column] } else { value };
                centred.extend(is_dense.then_some(value));
                *square += if is_distance { value * value } else { 0.0 };
            });
        }
        let factor = if is_distance { -2.0 } else { 1.0 };
        Self { vectors, slots, origin, centred, squares, factor }
    }

    fn origin(&self, column: usize) -> f64 {
        self.slots.slot(column).map_or(0.0, |slot| self.origin[slot])
    }

    /// What a row's value adds by itself.
    fn square(&self, value: f64) -> f64 {
        if self.factor < 0.0 { value * value } else { 0.0 }
    }

    fn column(&self, column: usize) -> Vec<f64> {
        let origin = self.origin(column);
        (0..self.vectors.rows()).map(|at| self.vectors.get(at, column) - origin).collect()
    }

    /// `scratch` has a 0 for each slot, before and after.
    fn of_row(&self, rows: &Matrix, row: usize, scratch: &mut [f64]) -> Vec<f64> {
        let (mut own, width, isa) = (0.0, scratch.len(), Isa::chosen());
        rows.for_each_entry(row, |column, value| {
            let value = value - self.origin(column);
            self.slots.slot(column).into_iter().for_each(|slot| scratch[slot] = value);
            own += self.square(value);
        });
        let sum = |(at, square): (usize, &f64)| {
            let mut product = 0.0;
            match self.centred.get(at * width..(at + 1) * width) {
                Some(vector) => product = isa.dot(vector, scratch),
                None => self.vectors.for_each_entry(at, |column, value| {
                    product += self.slots.slot(column).map_or(0.0, |slot| value * scratch[slot])
                }),
            }
            own + square + self.factor * product
        };
        let sums = self.squares.iter().enumerate().map(sum).collect();
        rows.for_each_entry(row, |column, _| {
            self.slots.slot(column).into_iter().for_each(|slot| scratch[slot] = 0.0)
        });
        sums
    }
}
