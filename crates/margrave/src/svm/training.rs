//! What every formulation needs of its training rows: their checks, kernel and duplicates.

use super::members::Members;
use super::{Formulation, Svm};
use crate::backend::{Gram, KernelInfo, Rows, TableRows, whole_cache_bytes};
use crate::data::{Dataset, Matrix, first_copies};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, symmetrised};
use crate::run::Run;
use crate::solver::{Budget, Objective, Problem, Unit};

/// Up to this many distinct rows, a fit goes on past its tolerance to the exact optimum.
const LARGEST_EXACT_FINISH: usize = 128;

pub(crate) struct Training<'a> {
    pub gram: Gram<'a>,
    /// For each row, the first training row with the same features.
    pub first_copy: Vec<u32>,
    distinct_rows: usize,
}

impl<'a> Training<'a> {
    /// `features` are scaled, and rows that are not `members` have no influence on anything.
    pub fn new(
        (features, table): (&'a Matrix<'a>, Option<TableRows<'a>>),
        settings: &Svm,
        Members { weights, rows: classes }: &Members,
        run: &Run,
    ) -> Result<Self> {
        let rows: Vec<u32> =
            (0..weights.len() as u32).filter(|&row| weights[row as usize] > 0.0).collect();
        let first_copy = match settings.kernel {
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
        let kernel = settings.kernel.resolve(features, weights)?;
        let wants_single = distinct_rows > LARGEST_EXACT_FINISH;
        let reuses_values = settings.squared_loss || settings.formulation.is_regression();
        let given = Rows { features, classes, table, wants_single, reuses_values };
        let gram = Gram::new(&kernel, given, run)?;
        Ok(Self { gram, first_copy, distinct_rows })
    }

    pub fn problem<'i>(
        &self,
        info: &'i KernelInfo,
        objective: Objective,
        unit: Unit,
        budget: Budget,
    ) -> Problem<'i> {
        Problem {
            info,
            objective,
            unit,
            budget,
            exact_finish: self.distinct_rows <= LARGEST_EXACT_FINISH,
        }
    }
}

/// The bytes for one of so many trainings on up to `rows` of the data, out of `total`.
pub(super) fn share_of_budget(
    (settings, data): (&Svm, &Dataset),
    rows: usize,
    trainings: usize,
    total: usize,
) -> usize {
    /// With fewer features, no tile is costly enough for a cache.
    const NARROWEST_CACHED: usize = 18;
    let is_narrow = data.features().stored() < NARROWEST_CACHED * data.rows();
    let wanted = if is_narrow { 0 } else { whole_cache_bytes::<f32>(rows) };
    settings.budget((total, trainings), rows, wanted).bytes().min(total)
}

impl Svm {
    /// The budget of one of so many problems, whose cache could use `wanted` bytes.
    pub(super) fn budget(
        &self,
        (total, problems): (usize, usize),
        rows: usize,
        wanted: usize,
    ) -> Budget {
        let has_tube = !self.squared_loss || self.formulation != Formulation::Svr(0.0);
        let variables = rows << usize::from(self.formulation.is_regression() && has_tube);
        let budget = Budget::new(total, problems, variables, wanted);
        if self.squared_loss { budget.whole(total, variables) } else { budget }
    }
}

/// The values of a precomputed kernel are left to [`Trainable`], which reads them anyway.
pub(crate) fn check_features(data: &Dataset, kernel: &Kernel) -> Result<()> {
    let features = data.features();
    let (rows, columns) = (features.rows(), features.columns());
    if rows == 0 || columns == 0 {
        return Err(Error::Data(format!(
            "there is nothing to learn from: the data has {rows} rows and {columns} features"
        )));
    }
    if *kernel != Kernel::Precomputed {
        return data.check_finite();
    }
    if !data.encoding.is_idle() {
        return Err(Error::Data(
            "a precomputed kernel must be numbers, with none missing and no error bars".into(),
        ));
    }
    if rows != columns {
        data.check_finite()?;
        return Err(Error::Data(format!(
            "a precomputed kernel must be a square matrix, but it has {rows} rows and {columns} columns"
        )));
    }
    Ok(())
}

/// The data as the solver needs it, if it was not: a precomputed kernel symmetric, soft labels as copies,
/// and outliers absent.
pub(super) struct Trainable {
    pub data: Option<Dataset<'static>>,
    pub warning: Option<String>,
}

impl Trainable {
    pub fn new(data: &Dataset, settings: &Svm) -> Result<Self> {
        let is_precomputed = settings.kernel == Kernel::Precomputed;
        let (features, warning) =
            if is_precomputed { symmetrised(data.features())? } else { None }.unzip();
        let mended = features.map(|features| data.with_features(features));
        let copies = || mended.as_ref().unwrap_or(data).copies(is_precomputed);
        let learned = match settings.formulation {
            Formulation::OneClass(_) => mended.as_ref().unwrap_or(data).without_outliers(),
            other => other.is_classifier().then(copies).flatten(),
        };
        Ok(Self { data: learned.or(mended), warning })
    }
}

/// A rough count of a fit's multiply-adds.
pub(super) fn fit_work(data: &Dataset) -> usize {
    data.rows().saturating_mul(data.features().stored() + 16 * data.rows())
}
