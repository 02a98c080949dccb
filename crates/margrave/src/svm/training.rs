//! What every formulation needs of its training rows: their checks, kernel and duplicates.

use crate::data::{Dataset, Encoding, Matrix, first_copies};
use crate::error::{Error, Result};
use crate::kernel::{Gram, Kernel, store_bytes};
use crate::run::Run;
use crate::solver::{self, Objective, Problem, Unit};

/// Up to this many distinct rows, a fit goes on past its tolerance to the exact optimum.
const LARGEST_EXACT_FINISH: usize = 128;

pub(crate) struct Training<'a> {
    pub gram: Gram<'a>,
    /// For each row, the first training row with the same features.
    pub first_copy: Vec<u32>,
    distinct_rows: usize,
}

impl<'a> Training<'a> {
    /// `features` are scaled, and `classes` divides the rows of positive weight. The others have no
    /// influence on anything.
    pub fn new(
        features: &'a Matrix<'a>,
        kernel: &Kernel,
        weights: &[f64],
        classes: &[Vec<usize>],
        run: &Run,
    ) -> Result<Self> {
        let rows: Vec<u32> =
            (0..weights.len() as u32).filter(|&row| weights[row as usize] > 0.0).collect();
        let first_copy = match kernel {
            // Its columns belong to rows of weight 0 too.
            Kernel::Precomputed => (0..weights.len() as u32).collect(),
            _ => first_copies(features, &rows),
        };
        let distinct_rows = rows.iter().filter(|&&row| first_copy[row as usize] == row).count();
        let distinct = |rows: &Vec<usize>| {
            rows.iter()
                .map(|&row| row as u32)
                .filter(|&row| first_copy[row as usize] == row)
                .collect()
        };
        let classes: Vec<Vec<u32>> = classes.iter().map(distinct).collect();
        let kernel = kernel.resolve(features, weights)?;
        let gram = Gram::new(features, &kernel, &classes, store_budget(run.cache_bytes()))?;
        Ok(Self { gram, first_copy, distinct_rows })
    }

    pub fn problem(&self, objective: Objective, unit: Unit) -> Problem<'_> {
        Problem {
            gram: &self.gram,
            objective,
            unit,
            exact_finish: self.distinct_rows <= LARGEST_EXACT_FINISH,
        }
    }
}

/// The rest of the budget is for the solver's blocks.
fn store_budget(budget: usize) -> usize {
    budget / 4 * 3
}

/// The most memory that kernel values can take in a fit on some of these rows.
pub(crate) fn peak_bytes(data: &Dataset, budget: usize) -> usize {
    let blocks = solver::peak_bytes(
        data.rows() * if data.targets().labels().is_ok() { 1 } else { 2 },
        budget,
    );
    let classes = data.targets().labels().map_or(1, |labels| labels.classes().len());
    let dearest = 2 * data.features().columns() + 12;
    let store = store_bytes(data.rows(), classes, dearest, usize::MAX).unwrap_or(0);
    blocks + store.min(store_budget(budget))
}

pub(crate) fn check_features(data: &Dataset, kernel: &Kernel) -> Result<()> {
    let features = data.features();
    let (rows, columns) = (features.rows(), features.columns());
    if rows == 0 || columns == 0 {
        return Err(Error::Data(format!(
            "there is nothing to learn from: the data has {rows} rows and {columns} features"
        )));
    }
    data.check_finite()?;
    if *kernel != Kernel::Precomputed {
        return Ok(());
    }
    if data.encoding != Encoding::default() {
        return Err(Error::Data("a precomputed kernel must be numbers, with none missing".into()));
    }
    if rows != columns {
        return Err(Error::Data(format!(
            "a precomputed kernel must be a square matrix, but it has {rows} rows and {columns} columns"
        )));
    }
    check_symmetric(features)
}

/// Allows for a matrix that was computed or stored in single precision.
fn check_symmetric(kernel: &Matrix) -> Result<()> {
    const ASYMMETRY: f64 = 1e-4;
    const TILE: usize = 32;
    let size = kernel.rows();
    let scale = (0..size).map(|row| kernel.get(row, row).abs()).fold(0.0, f64::max);
    for first in (0..size).step_by(TILE) {
        for column in first..size {
            for row in first..size.min(first + TILE) {
                let (value, mirrored) = (kernel.get(row, column), kernel.get(column, row));
                if (value - mirrored).abs() > ASYMMETRY * scale.max(value.abs()) {
                    return Err(Error::Data(format!(
                        "a precomputed kernel must be symmetric, but row {row} has {value} in \
                         column {column}, and row {column} has {mirrored} in column {row}"
                    )));
                }
            }
        }
    }
    Ok(())
}
