//! Tuning an SVM in stages: C and gamma first, and then the use of quality around the best.

mod grid;
mod plane;
mod sample;
mod stage;

pub use self::grid::SvmGrid;
use self::plane::Plane;
use self::stage::Stage;
use super::cross_validation::check_splits;
use super::scorer::rows_in_use;
use super::{CrossValidation, Search, Split, Trial};
use crate::data::Dataset;
use crate::error::Result;
use crate::run::RunOptions;
use crate::svm::Svm;

/// The steps in C and gamma, from the best point on a sample, that are tried on all rows. More
/// rows act like a larger C, and bear a more local kernel.
const FINALISTS: [(i32, i32); 3] = [(-1, 0), (-1, 1), (0, 0)];

/// The result of tuning an SVM.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The candidates that were trained on whole training parts, and the choice among them.
    pub search: Search<Svm>,
    /// If quality was tried: the positions in the search's trials of the best candidate that
    /// ignores it, and of the one that uses it: the chosen one, or else the best.
    pub quality_contest: Option<(usize, usize)>,
    /// On a large table, the candidates that were first trained on samples.
    pub sample_trials: Vec<Trial<Svm>>,
    /// The rows in the largest of those samples.
    pub sample_rows: Option<usize>,
}

impl CrossValidation<Svm> {
    /// Searches a grid, choosing from the data the values that it leaves open.
    ///
    /// If the data has quality and the errors fall by over two standard errors as it rises, the
    /// favourite is the best candidate in `weight` mode at strength 3 or more. Otherwise, or if it
    /// gains over one standard error on that, it is the best that ignores quality. Another is
    /// chosen only if it gains over two.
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
        let plane = |base| Plane::new(self.fix(base), grid, data, &rows);
        let planes: Vec<Plane> = grid.bases().into_iter().map(plane).collect::<Result<_>>()?;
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

        let (mut whole, mut sample_trials) = (stage(splits), Vec::new());
        if let Some(samples) = &samples {
            let mut scout = stage(samples);
            scout.explore(&quality)?;
            confirm(&scout, &mut whole, grid)?;
            sample_trials = scout.trials;
        } else {
            whole.explore(&quality)?;
        }

        let champion = whole.champion_of_quality();
        let quality_contest = whole.best(false).ok().zip(champion.clone().ok());
        let chosen = if quality.is_empty() || grid.may_ignore_quality() {
            whole.choice()
        } else {
            champion
        }?;
        let sample_rows = samples.iter().flatten().map(|split| split.train.len()).max();
        let search = Search::new(whole.trials, chosen);
        Ok(Tuning { search, quality_contest, sample_trials, sample_rows })
    }
}

/// Tries on all rows what did best on the samples.
fn confirm(scout: &Stage, whole: &mut Stage, grid: &SvmGrid) -> Result<()> {
    let centre = scout.points[scout.best(false)?];
    whole.is_telling = scout.is_telling;
    whole.visit(FINALISTS.map(|steps| centre.moved(steps)))?;
    let best = whole.points[whole.best(false)?];
    match scout.champion_of_quality() {
        Ok(rival) => {
            let shift = (best.steps.0 - centre.steps.0, best.steps.1 - centre.steps.1);
            if !whole.visit([scout.points[rival].moved(shift)])? {
                whole.visit([scout.points[rival]])?;
            }
            Ok(())
        }
        Err(error) if !grid.may_ignore_quality() && scout.data.quality().is_some() => Err(error),
        Err(_) => Ok(()),
    }
}
