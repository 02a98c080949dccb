//! Tuning an SVM in stages: C and gamma first, and then the use of quality around the best.

mod blending;
mod grid;
mod list;
mod one_class;
mod plane;
mod point;
mod sample;
mod screening;
mod stage;
mod tuning;
mod usual;
mod walk;
mod workload;

pub use self::grid::SvmGrid;
use self::plane::Plane;
pub(crate) use self::plane::{power_of_two, scale_gamma};
use self::point::Point;
pub use self::sample::sample;
use self::stage::Stage;
pub use self::tuning::Tuning;
pub use self::usual::{has_unit_rows, is_table};
use super::cross_validation::check_splits;
use super::scorer::rows_in_use;
use super::{CrossValidation, Split};
use crate::data::Dataset;
use crate::error::{Error, Result};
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
    /// chosen only if it gains over two. From 2,000 rows on, weighting must show its gain.
    ///
    /// Error bars are used if the best candidate with them gains over one standard error on the best without.
    ///
    /// If a limit cuts off every fit on whole training parts, the choice is made on the samples of
    /// a large table. A one-class model learns the rows of the class 1, and outliers only score it.
    /// Without any, it keeps the grid's first setting.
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
        if !is_one_class {
            return self.tune_rows(grid, (data, &rows), splits, options);
        }
        let data = &data.with_features(data.features().view()).learning_inliers();
        let mut inliers = data.learned_rows();
        inliers.retain(|row| rows.binary_search(row).is_ok());
        if inliers.len() < rows.len() {
            let mut tuning = self.tune_rows(grid, (data, &inliers), splits, options)?;
            tuning.search.refit_rows.get_or_insert(inliers);
            return Ok(tuning);
        }
        // Every outlier that it finds would count as an error, so the loosest region would win.
        let mut tuning = self.tune_rows(&grid.first_setting(), (data, &rows), splits, options)?;
        tuning.quality_contest = None;
        if grid.leaves_a_choice() {
            let warning = "without labelled outliers there is nothing to choose a one-class setting by, \
                so nu and the rest stay as they were given";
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
        let is_open = planes.iter().any(Plane::is_open);
        let walks = screening::walks(&planes, splits);
        let samples = screening::splits(data, splits, walks).filter(|_| is_open);
        // A walk is many short sweeps, none of which would repay a table of its own.
        let run = options.start()?;
        let shares = walks && planes.iter().all(|plane| plane.can_share_table(data, &run));
        let sharing = (shares && self.tables.is_none()).then(|| self.sharing_tables());
        let stage = |splits| Stage {
            validation: sharing.as_ref().unwrap_or(self),
            planes: &planes,
            with_errors: planes.iter().map(Plane::uses_errors).collect(),
            data,
            fitted: data,
            splits,
            options,
            points: Vec::new(),
            trials: Vec::new(),
            is_significant: true,
            walks,
        };

        let mut whole = stage(splits);
        // What an interruption cuts short still stands, if it has any result.
        let is_interrupted = |ending: Result<()>, has_result: bool| match ending {
            Err(Error::Cancelled) if has_result && options.winding_up().is_some() => Ok(true),
            ending => ending.map(|()| false),
        };
        let tried_quality = |stage: &Stage| {
            stage.points.iter().take(stage.trials.len()).any(|point| point.quality.is_some())
        };
        let finish = |stage: Stage| {
            let tried =
                tried_quality(&stage) || !quality.is_empty() && options.winding_up().is_none();
            Tuning::new(stage, grid, tried)
        };
        let Some(samples) = &samples else {
            let was_cut = is_interrupted(whole.explore(&quality), !whole.trials.is_empty())?;
            return Ok(finish(whole)?.or_else_on_samples(None).noting_interruption(was_cut));
        };
        let cut_from = &splits[splits.len() - samples.len()];
        let fitted = &data.weighted_back(&samples[0].train, &cut_from.train)?;
        let rough = &screening::options(options, walks);
        let mut sampled = Stage { fitted, options: rough, ..stage(samples) };
        let ending = sampled.explore(&quality).and_then(|()| confirm(&sampled, &mut whole, grid));
        let (was_cut, sample_trials) =
            (is_interrupted(ending, !sampled.trials.is_empty())?, sampled.trials.clone());
        let mut on_samples = finish(sampled)?;
        on_samples.search.refit_rows =
            Some(sample::sample(data, rows, screening::sample_size(splits, walks).0));
        on_samples.sample_rows = samples.iter().map(|split| split.train.len()).max();
        if was_cut {
            return Ok(on_samples.noting_interruption(true));
        }
        let mut tuning = finish(whole)?;
        (tuning.sample_trials, tuning.sample_rows) = (sample_trials, on_samples.sample_rows);
        Ok(tuning.or_else_on_samples(Some(on_samples)))
    }
}

/// Tries on all rows what did best on the samples.
fn confirm(sampled: &Stage, whole: &mut Stage, grid: &SvmGrid) -> Result<()> {
    let centre = sampled.points[sampled.best(false)?];
    whole.is_significant = sampled.is_significant;
    // The best C of a squared loss is set by the noise, whatever the rows, so a walk keeps its own.
    if sampled.walks {
        whole.visit(sampled.finalists()?)?;
    } else {
        whole.visit(FINALISTS.map(|steps| centre.moved(steps)))?;
    }
    let best = whole.points[whole.best(false)?];
    // What more rows changed in the best point holds for its rivals too.
    let shift = (best.steps.0 - centre.steps.0, best.steps.1 - centre.steps.1);
    let shift = if best.plane == centre.plane { shift } else { (0, 0) };
    if let Ok(rival) = sampled.best_of(!sampled.uses_errors(centre)) {
        whole.visit(sampled.points[rival].moved(shift).with_each_share())?;
    }
    match sampled.best_use_of_quality() {
        Ok(rival) => {
            let own = sampled.points[rival];
            let second = if own.plane == best.plane { best.second } else { own.second };
            if !whole.visit([Point { second, ..own.moved(shift) }])? {
                whole.visit([own])?;
            }
            Ok(())
        }
        Err(error) if !grid.may_ignore_quality() && sampled.data.quality().is_some() => Err(error),
        Err(_) => Ok(()),
    }
}
