//! A model's outputs on rows of which a few columns are shuffled.
//!
//! A kernel value is a function of a sum over the columns. That sum is made once for each row and
//! vector, and then corrected for the columns that change, so a shuffle's time does not grow with the rest.

use super::decision::linear_weights;
use super::readout::summary_width;
use super::{SvmModel, SvmParts};
use crate::backend::apply_formula;
use crate::data::{Columns, Matrix, Scaler};
use crate::error::Result;
use crate::kernel::{Argument, Definition, Formula, Linear, Metric};
use crate::run::RunOptions;
use crate::simd::{Isa, PADDING};
use crate::threads;

/// Some columns, and for each row the one from which it takes their values.
pub type Shuffle<'a> = (&'a [usize], &'a [usize]);

const ROWS_PER_TASK: usize = 16;
/// So few machines are quicker with their zeros written out.
const MOST_DENSE: usize = 16;
/// Of a blend, each machine's decision values are held for as many shuffles as give so many.
const MOST_BLENDED: usize = 1 << 23;

impl SvmModel {
    /// The [`summaries`](Self::summaries) under each shuffle, or `None` if there is no shortcut to them.
    pub(crate) fn shuffled_summaries(
        &self,
        rows: &Matrix,
        shuffles: &[Shuffle],
        options: &RunOptions,
    ) -> Result<Option<Vec<Vec<f64>>>> {
        let (parts, readout) = (self.parts(), self.readout());
        let (pairs, width) = (parts.machines.len(), summary_width(parts.classes.len()));
        let Some(second) = &parts.second else {
            let read = |values: &[f64], out: &mut [f64]| readout.summarise(values, out);
            return parts.shuffled(rows, shuffles, (width, read), options);
        };
        let mut all = Vec::new();
        for shuffles in shuffles.chunks((MOST_BLENDED / (pairs * rows.rows()).max(1)).max(1)) {
            let copy = |values: &[f64], out: &mut [f64]| out.copy_from_slice(values);
            let values = |own: &SvmParts| own.shuffled(rows, shuffles, (pairs, copy), options);
            let Some((firsts, seconds)) = values(parts)?.zip(values(second)?) else {
                return Ok(None);
            };
            for (first, second) in firsts.iter().zip(&seconds) {
                let mut summaries = vec![0.0; rows.rows() * width];
                let mixed = parts.settings.blend.mix(first, second);
                let each = mixed.chunks(pairs).zip(summaries.chunks_mut(width));
                each.for_each(|(values, out)| readout.summarise(values, out));
                all.push(summaries);
            }
        }
        Ok(Some(all))
    }
}

impl SvmParts {
    /// For each shuffle, what `read` makes of each row's decision values by the parts' own machines.
    fn shuffled(
        &self,
        rows: &Matrix,
        shuffles: &[Shuffle],
        (width, read): (usize, impl Fn(&[f64], &mut [f64]) + Sync),
        options: &RunOptions,
    ) -> Result<Option<Vec<Vec<f64>>>> {
        let Self { settings, scaler, support_vectors, machines, .. } = self;
        let formula = match settings.kernel.formula() {
            Some(Formula::Linear(_)) => {
                let weights = linear_weights(support_vectors, machines);
                let biases = Vec::from_iter(machines.iter().map(|machine| machine.bias));
                let model = (scaler, &weights, &biases[..]);
                return shuffled_linear(model, rows, shuffles, (width, read), options);
            }
            Some(formula) => formula,
            None => return Ok(None),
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
            read(&Vec::from_iter(machines.iter().enumerate().map(value)), out)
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
    shuffled((scaler, weights, Formula::Linear(Linear)), rows, shuffles, (width, read), options)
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
    let (run, rows) = (options.start()?, &scaler.apply(rows)?);
    if rows.columns() != vectors.columns() || vectors.rows() == 0 {
        return Ok(None);
    }
    let (metric, factor) = match formula.argument() {
        Argument::Product => (None, 1.0),
        Argument::Distance { metric, rate } => (Some(metric), -rate),
        // A corrected norm is not exactly 0 where a shuffle leaves a row of zeros.
        Argument::DistanceAndNorms => return Ok(None),
    };
    let sums = Sums::new(vectors, rows, metric);
    let groups = Vec::from_iter(shuffles.chunk_by(|a, b| a.0 == b.0).map(|repeats| {
        let columns = repeats[0].0.iter().flat_map(|&column| scaler.span(column));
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
                apply_formula(formula, (factor, factor * shift), line);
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
                        *shift.get_or_insert(0.0) += sums.correct((old, new), values, &mut line);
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

/// The dot products or distances between rows and some vectors.
struct Sums<'a> {
    vectors: &'a Matrix<'a>,
    /// Only these columns count in a product, and sparse vectors may have billions of others.
    slots: Columns,
    /// Distances are measured from it, so that a column's offset cancels no digits. It has a number
    /// for each slot.
    origin: Vec<f64>,
    /// The vectors less the origin, unless they are sparse.
    centred: Vec<f64>,
    /// Their distances from the origin.
    norms: Vec<f64>,
    /// `None` for dot products.
    metric: Option<Metric>,
}

impl<'a> Sums<'a> {
    fn new(vectors: &'a Matrix, rows: &Matrix, metric: Option<Metric>) -> Self {
        let slots = Columns::covering(vectors);
        let (mut origin, is_dense) = (vec![0.0; slots.len()], vectors.sparsity().is_none());
        if metric.is_some() && is_dense && rows.sparsity().is_none() {
            vectors.copy_row(0, &mut origin);
        }
        let (mut centred, mut norms) = (Vec::new(), vec![0.0; vectors.rows()]);
        for (vector, norm) in norms.iter_mut().enumerate() {
            vectors.for_each_entry(vector, |column, value| {
                let value = if is_dense { value - origin[column] } else { value };
                centred.extend(is_dense.then_some(value));
                *norm += metric.map_or(0.0, |metric| metric.term(value));
            });
        }
        Self { vectors, slots, origin, centred, norms, metric }
    }

    fn origin(&self, column: usize) -> f64 {
        self.slots.slot(column).map_or(0.0, |slot| self.origin[slot])
    }

    /// What a row's value adds by itself.
    fn own(&self, value: f64) -> f64 {
        self.metric.map_or(0.0, |metric| metric.term(value))
    }

    /// What the values of a row and a vector add, beyond what each adds by itself.
    fn cross(&self, a: f64, b: f64) -> f64 {
        match self.metric {
            None => a * b,
            Some(Metric::SquaredEuclidean) => -2.0 * a * b,
            Some(Metric::Manhattan) => (a - b).abs() - a.abs() - b.abs(),
        }
    }

    /// Corrects a row's sums for a new value in a column, in which the vectors have these `values`.
    /// Returns the part of the correction that all of them share, and leaves that out.
    fn correct(&self, (old, new): (f64, f64), values: &[f64], sums: &mut [f64]) -> f64 {
        if self.metric == Some(Metric::Manhattan) {
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += (new - value).abs() - (old - value).abs();
            }
            return 0.0;
        }
        Isa::chosen().add_scaled(self.cross(new - old, 1.0), values, sums);
        self.own(new) - self.own(old)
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
            own += self.own(value);
        });
        let sum = |(at, norm): (usize, &f64)| {
            let mut cross = 0.0;
            match self.centred.get(at * width..(at + 1) * width) {
                Some(vector) if self.metric == Some(Metric::Manhattan) => {
                    return vector.iter().zip(&*scratch).map(|(a, b)| (a - b).abs()).sum();
                }
                Some(vector) => cross = self.cross(isa.dot(vector, scratch), 1.0),
                None => self.vectors.for_each_entry(at, |column, value| {
                    cross +=
                        self.slots.slot(column).map_or(0.0, |slot| self.cross(value, scratch[slot]))
                }),
            }
            own + norm + cross
        };
        let sums = self.norms.iter().enumerate().map(sum).collect();
        rows.for_each_entry(row, |column, _| {
            self.slots.slot(column).into_iter().for_each(|slot| scratch[slot] = 0.0)
        });
        sums
    }
}
