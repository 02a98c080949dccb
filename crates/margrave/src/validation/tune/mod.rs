//! Tuning an SVM in stages: C and gamma first, and then the use of quality around the best.

mod grid;
mod plane;
mod sample;
mod stage;
mod tuning;
mod usual;

pub use self::grid::SvmGrid;
use self::plane::Plane;
pub(crate) use self::plane::{power_of_two, scale_gamma};
use self::stage::Stage;
pub use self::tuning::Tuning;
use super::cross_validation::check_splits;
use super::scorer::{by_class, rows_in_use};
use super::{CrossValidation, Split};
use crate::data::Dataset;
use crate::error::Result;
use crate::run::RunOptions;
use crate::svm::{Formulation, Svm};

/// The steps in C and gamma, from the best point on a sample, that are tried on all rows. More
/// rows act like a larger C, and bear a more local kernel.
const FINALISTS: [(i32, i32); 3] = [(-1, 0), (-1, 1), (0, 0)];

impl CrossValidation<Svm> {
    /// Searches a grid, choosing from the data the values that it leaves open.
    ///
    /// If the data has quality and the errors fall by over two standard errors as it rises, the
    /// favourite is the best candidate in `weight` mode at strength 3 or more. Otherwise, or if it
    /// gains over one standard error on that, it is the best that ignores quality. Another is
    /// chosen only if it gains over two.
    ///
    /// Error bars are used if the best candidate with them gains over one standard error on the best without.
///
/// If a limit cuts off every fit on whole training parts, the choice is made on the samples of
    /// a large table. A one-class model without labelled outliers keeps the grid's first setting.
    pub fn tune(
        &self,
        grid: &SvmGrid,
        data: &Dataset,
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Tuning> {
        grid.check()?;
        check_splits(splits, data.rows())?;
        let rows = rows_in_use(data, splits);
        let is_one_class =
            grid.formulations.iter().all(|form| matches!(form, Formulation::OneClass(_)));
        let kinds = by_class(data.targets(), &rows).iter().filter(|rows| !rows.is_empty()).count();
        if !is_one_class || kinds > 1 {
            return self.tune_rows(grid, (data, &rows), splits, options);
        }
        // Every outlier that it finds would count as an error, so the loosest region would win.
        let mut tuning = self.tune_rows(&grid.first_setting(), (data, &rows), splits, options)?;
        tuning.quality_contest = None;
        if *grid != grid.first_setting() {
            let warning = "without rows of both kinds, ordinary and outlying, there is nothing to choose \
                a one-class setting by; nu and the rest stay as they were given";
            tuning.warnings.push(warning.into());
        }
        Ok(tuning)
    }

    fn tune_rows(
        &self,
        grid: &SvmGrid,
        (data, rows): (&Dataset, &[usize]),
        splits: &[Split],
        options: &RunOptions,
    ) -> Result<Tuning> {
        let plane = |base| Plane::new(self.fix(base), grid, data, rows);
        let planes: Vec<Plane> = grid.bases(data).into_iter().map(plane).collect::<Result<_>>()?;
        let quality = if data.quality().is_some() { grid.quality_settings() } else { Vec::new() };
        let samples = sample::sampled(data, splits).filter(|_| planes.iter().any(Plane::is_open));
        let stage = |splits| Stage {
            validation: self,
            planes: &planes,
            data,
            splits,
            options,
            points: Vec::new(),
            trials: Vec::new(),
            is_telling: true,
        };

        let mut whole = stage(splits);
        let Some(samples) = &samples else {
            whole.explore(&quality)?;
            return Ok(Tuning::new(whole, grid, !quality.is_empty())?.or_else_on_samples(None));
        };
        let mut scout = stage(samples);
        scout.explore(&quality)?;
        confirm(&scout, &mut whole, grid)?;
        let mut tuning = Tuning::new(whole, grid, !quality.is_empty())?;
        tuning.sample_trials = scout.trials.clone();
        tuning.sample_rows = samples.iter().map(|split| split.train.len()).max();
        let mut on_samples = Tuning::new(scout, grid, !quality.is_empty())?;
        on_samples.search.refit_rows = Some(sample::sample(data, rows));
        on_samples.sample_rows = tuning.sample_rows;
        Ok(tuning.or_else_on_samples(Some(on_samples)))
    }
}

/// Tries on all rows what did best on the samples.
fn confirm(scout: &Stage, whole: &mut Stage, grid: &SvmGrid) -> Result<()> {
    let centre = scout.points[scout.best(false)?];
    whole.is_telling = scout.is_telling;
    whole.visit(FINALISTS.map(|steps| centre.moved(steps)))?;
    let best = whole.points[whole.best(false)?];
let shift = (best.steps.0 - centre.steps.0, best.steps.1 - centre.steps.1);
if let Ok(rival) = scout.best_of(!scout.uses_errors(centre)) {
    whole.visit([scout.points[rival].moved(shift)])?;
}
    match scout.champion_of_quality() {
        Ok(rival) => {
            if !whole.visit([scout.points[rival].moved(shift)])? {
                whole.visit([scout.points[rival]])?;
            }
            Ok(())
        }
        Err(error) if !grid.may_ignore_quality() && scout.data.quality().is_some() => Err(error),
        Err(_) => Ok(()),
    }
}
