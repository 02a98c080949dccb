//! How long a tuning will take, from two small fits.

use std::time::{Duration, Instant};

use margrave::internal::sample;
use margrave::{Learner, RunOptions};

use super::Study;
use crate::options::{Grid, ModelOptions};

/// A smaller table is tuned before a forecast would be of use.
const FEWEST_ROWS: usize = 6000;
/// The larger probe has a sixth of the rows, up to this many.
const PROBED_ROWS: usize = 9000;
const PROBE_LIMIT: Duration = Duration::from_secs(3);
const WORTH_SAYING: f64 = 15.0;

impl Study {
    /// A sentence, if the tuning looks like a long one and has no time budget.
    pub fn forecast(&self, options: &ModelOptions, run: &RunOptions) -> Option<String> {
        let options = &options.settled(&self.training).ok()?;
        let rows = Some(self.training.dataset.rows())
            .filter(|&rows| rows >= FEWEST_ROWS && self.deadline.is_none())?
            as f64;
        let (part, folds) = (
            self.splits[0].train.len() as f64,
            self.splits.len() as f64
                * (if self.scores.nested { 5.0 } else { 1.0 } + self.scores.permutations as f64),
        );
        let seconds = match self.grid(options, &self.tuning_measure(options)).ok()? {
            Grid::Svm(grid) => {
                let mut svm =
                    options.svm(&self.training).ok()?.scaling(grid.scalings[0]).probability(false);
                svm.c = grid.c.as_ref().map_or(4.0, |all| all[all.len() / 2]);
                let fit = self.probe(
                    &svm,
                    if grid.basis.is_some() { [0.8, 1.0] } else { [1.8, 2.1] },
                    run,
                )?;
                let stages = grid.workload(&self.training.dataset, &self.splits).ok()?;
                let seconds = |&(count, rows): &(usize, usize)| count as f64 * fit(rows as f64);
                let search: f64 = stages.iter().map(seconds).sum();
                folds * search + fit(rows) * if grid.probability { 4.0 } else { 1.0 }
            }
            Grid::Linear(all, _) => {
                let linear = all[all.len() / 2].clone().probability(false);
                folds * all.len() as f64 * self.probe(&linear, [1.0, 1.2], run)?(part)
            }
            Grid::Perceptron(_) => return None,
        };
        let span = match seconds {
            ..WORTH_SAYING => return None,
            ..90.0 => format!("{:.0} seconds", 5.0 * (seconds / 5.0).round()),
            ..5400.0 => format!("{:.0} minutes", seconds / 60.0),
            _ => format!("{:.0} hours", seconds / 3600.0),
        };
        let has_remedy =
            options.basis.is_none() && options.takes("basis") && !options.is_precomputed();
        let remedy = if has_remedy {
            "`basis=1000` fits an approximate model in time that grows only as the rows do, and "
        } else {
            ""
        };
        let sentence = format!(
            "tuning will take roughly {span}; {remedy}`time_budget` ends it by a set time. Ctrl-C leaves the best model so far"
        );
        Some(self.spelling.apply(&sentence))
    }

    /// The seconds of a fit on so many rows. Time grows as a power of them, which is held between two.
    fn probe<L: Learner>(
        &self,
        learner: &L,
        [least, most]: [f64; 2],
        run: &RunOptions,
    ) -> Option<impl Fn(f64) -> f64 + use<L>> {
        let (data, run) = (&self.training.dataset, run.clone().time_limit(PROBE_LIMIT));
        let timed = |size: usize| {
            let (part, started) =
                (data.select(&sample(data, &self.splits[0].train, size)), Instant::now());
            learner
                .fit(&part, &run)
                .ok()
                .map(|_| (part.rows() as f64, started.elapsed().as_secs_f64()))
        };
        let size = (data.rows() / 6).min(PROBED_ROWS);
        let (small, large) = (timed(size / 3)?, timed(size)?);
        let power = ((large.1 / small.1).ln() / (large.0 / small.0).ln()).max(least).min(most);
        Some(move |rows: f64| large.1 * (rows / large.0).powf(power))
    }
}
