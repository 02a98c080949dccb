//! A growing list of trials on one set of splits.

use super::plane::{MOST_EXTENSIONS, Plane};
use super::point::Point;
use crate::data::Dataset;
use crate::error::Result;
use crate::run::RunOptions;
use crate::solver::Status;
use crate::svm::{Formulation, QualityMode, Svm};
use crate::threads;
use crate::validation::learner::svm_held_out;
use crate::validation::search::best;
use crate::validation::{CrossValidation, Gain, Score, Split, Trial, Validation, Verdict};

/// From so many rows on, weighting by quality must show its gain.
const PROVING_ROWS: usize = 2000;
/// Of one trial's log loss, in multiply-adds for each row.
const CALIBRATION_COST: usize = 10_000;

pub(super) struct Stage<'a, L = Svm> {
    pub validation: &'a CrossValidation<L>,
    /// None if the candidates are listed.
    pub planes: &'a [Plane],
    /// For each plane, whether it uses error bars.
    pub with_errors: Vec<bool>,
    pub data: &'a Dataset<'a>,
    /// The same rows as the fits see them: weighted back, if the training parts are samples.
    pub fitted: &'a Dataset<'a>,
    pub splits: &'a [Split],
    pub options: &'a RunOptions,
    pub points: Vec<Point>,
    /// One for each point.
    pub trials: Vec<Trial<L>>,
    /// Whether quality predicts the errors of a model that ignores it. Presumed until that is known.
    pub is_significant: bool,
    /// Whether it walks to the best point, and compares candidates by their log loss.
    pub walks: bool,
}

impl Stage<'_> {
    /// Tries those of the points that are new and within reach, and says whether there were any.
    pub fn visit(&mut self, points: impl IntoIterator<Item = Point>) -> Result<bool> {
        let mut candidates = Vec::new();
        for point in points {
            let Some(svm) = self.setting_at(point) else { continue };
            let widens_no_tube = svm.formulation == Formulation::Svr(0.0)
                && svm.squared_loss
                && point.quality.is_some_and(|quality| quality.0 == QualityMode::Margin);
            if !self.points.contains(&point) && !widens_no_tube {
                self.points.push(point);
                candidates.push(match point.quality {
                    Some((mode, strength)) => svm.quality_mode(mode).quality_strength(strength),
                    None => svm,
                });
            }
        }
        if candidates.is_empty() {
            return Ok(false);
        }
        let candidates = Vec::from_iter(candidates.into_iter().map(|svm| self.validation.fix(svm)));
        let tables = self.validation.tables.as_deref();
        let found = svm_held_out(&candidates, (self.fitted, self.splits), tables, self.options)?;
        let scorer = self.validation.scorer(self.data, self.splits);
        let trial = |(candidate, held_out)| Trial { candidate, result: scorer.score(held_out) };
        let mut trials = Vec::from_iter(candidates.into_iter().zip(found).map(trial));
        if self.walks {
            let work = CALIBRATION_COST * trials.len() * self.data.rows();
            let results = trials.iter_mut().flat_map(|trial| &mut trial.result);
            let add = |found| self.validation.add_log_loss(found, self.data, self.splits);
            threads::install(self.options.threads, work, || threads::for_each(work, results, add));
        }
        self.trials.extend(trials);
        self.set_selection();
        Ok(true)
    }

    /// Without its use of quality.
    fn setting_at(&self, point: Point) -> Option<Svm> {
        let first = self.planes[point.plane].at(point.steps)?;
        let Some(second) = point.second else { return Some(first) };
        let Svm { c, kernel, .. } = self.planes[second.plane].at(second.steps)?;
        Some(first.blend(second.share(), c, kernel.gamma_setting()?))
    }
}

/// The choice among the trials, which is the same for every learner.
impl<L> Stage<'_, L> {
    pub fn judge_quality(&mut self) {
        let leader =
            self.best(false).ok().and_then(|trial| self.trials[trial].result.as_ref().ok());
        self.is_significant = leader.is_none_or(Validation::quality_predicts_errors);
        self.set_selection();
    }

    /// Weights that say nothing of the errors would only make the choice noisier.
    fn set_selection(&mut self) {
        for validation in self.trials.iter_mut().flat_map(|trial| &mut trial.result) {
            validation.selects_by_weighted &= self.is_significant || validation.by_row_weights;
        }
    }

    /// Scores on a few hundred rows seldom show what weighting gains, but they do show whether a
    /// column is significant; and then strong weights are the favourite. Ignoring the column displaces it
    /// with a gain of one standard error. The best of the many other uses needs two.
    pub fn choice(&self) -> Result<usize> {
        let strong = QualityMode::Weight.default_strength();
        let is_strong = |&trial: &usize| {
            let quality = self.points[trial].quality.filter(|_| self.is_significant);
            quality
                .is_some_and(|(mode, strength)| mode == QualityMode::Weight && strength >= strong)
        };
        let all = 0..self.trials.len();
        let leader = best(&self.trials, all.clone())?;
        let plain = self.best(false).unwrap_or(leader);
        let favourite = best(&self.trials, all.filter(is_strong)).unwrap_or(plain);
        let favourite = self.winner(favourite, plain, &[Verdict::Inconclusive, Verdict::Helped]);
        Ok(self.winner(favourite, leader, &[Verdict::Helped]))
    }

    /// On a large table the scores do show what weighting gains, so it is no longer the favourite. It
    /// must gain two standard errors, or one and be the best with every row counting the same too.
    /// Otherwise the column counts as not significant, and has no say in the choice of C and gamma either.
    pub fn demand_proof(&mut self) {
        self.is_significant &= !self.weighting_costs();
        self.set_selection();
        if self.splits[0].train.len() + self.splits[0].test.len() < PROVING_ROWS {
            return;
        }
        let (Ok(weighted), Ok(plain)) = (self.best_use_of_quality(), self.best(false)) else {
            return;
        };
        let error = |trial: usize| {
            self.trials[trial].result.as_ref().map_or(f64::INFINITY, |found| found.unweighted.error)
        };
        let leads = (0..self.trials.len())
            .all(|trial| self.points[trial].quality.is_some() || error(weighted) <= error(trial));
        self.is_significant &= match self.gain(weighted, plain).map(|gain| gain.verdict()) {
            Some(Verdict::Helped) => true,
            verdict => leads && verdict == Some(Verdict::Inconclusive),
        };
        self.set_selection();
    }

    /// Doubtful rows may be hard ones too, which new rows will include. Weighting then gains on the
    /// weighted score only by neglecting them. In regression, noise in the labels would not favour the
    /// unweighted fit, so any loss counts. An error rate is coarser.
    fn weighting_costs(&self) -> bool {
        let (Ok(weighted), Ok(plain)) = (self.best_use_of_quality(), self.best(false)) else {
            return false;
        };
        let (Ok(with), Ok(without)) = (&self.trials[weighted].result, &self.trials[plain].result)
        else {
            return false;
        };
        let loss = without.unweighted.gain_over(&with.unweighted);
        let helps =
            self.gain(weighted, plain).is_some_and(|gain| gain.verdict() == Verdict::Helped);
        !with.by_row_weights
            && match loss.verdict() {
                _ if self.data.targets().labels().is_err() => loss.amount > 0.0,
                Verdict::Helped => true,
                verdict => verdict == Verdict::Inconclusive && !helps,
            }
    }

    /// The favourite, unless the rival's gain gets one of these verdicts, or it alone has converged.
    fn winner(&self, favourite: usize, rival: usize, verdicts: &[Verdict]) -> usize {
        let converged = |trial: usize| {
            self.trials[trial].result.as_ref().is_ok_and(|found| found.status == Status::Converged)
        };
        let gains =
            self.gain(rival, favourite).is_some_and(|gain| verdicts.contains(&gain.verdict()));
        let wins = if converged(rival) == converged(favourite) { gains } else { converged(rival) };
        if wins { rival } else { favourite }
    }

    /// The trial that speaks for using quality: the choice if it does, and else the best that does.
    pub fn best_use_of_quality(&self) -> Result<usize> {
        let choice = self.choice().ok().filter(|&trial| self.points[trial].quality.is_some());
        choice.map_or_else(|| self.best(true), Ok)
    }

    /// The best trial among those that use quality, or among those that do not.
    pub fn best(&self, uses_quality: bool) -> Result<usize> {
        if uses_quality {
            return self.best_where(|point| point.quality.is_some());
        }
        // A model that needs error bars asks more of its user, so it must earn them.
        match (self.best_of(false), self.best_of(true)) {
            (Ok(without), Ok(with)) => {
                Ok(self.winner(without, with, &[Verdict::Inconclusive, Verdict::Helped]))
            }
            _ => self.best_where(|point| point.quality.is_none()),
        }
    }

    /// The best trial that ignores quality, among those that use error bars or among those that do not.
    pub fn best_of(&self, uses_errors: bool) -> Result<usize> {
        self.best_where(|point| point.quality.is_none() && self.uses_errors(point) == uses_errors)
    }

    pub fn best_where(&self, is_among: impl Fn(Point) -> bool) -> Result<usize> {
        best(&self.trials, (0..self.trials.len()).filter(|&trial| is_among(self.points[trial])))
    }

    pub fn uses_errors(&self, point: Point) -> bool {
        self.with_errors[point.plane]
    }

    /// Compares two trials, unless one has failed.
    pub fn gain(&self, trial: usize, baseline: usize) -> Option<Gain> {
        Some(self.score(trial)?.gain_over(self.score(baseline)?))
    }

    fn score(&self, trial: usize) -> Option<&Score> {
        self.trials[trial].result.as_ref().ok().map(|validation| validation.selection())
    }
}

impl Stage<'_> {
    /// Tries the first grid, and grows it past the best point for as long as that pays.
    pub fn explore(&mut self, quality: &[(QualityMode, f64)]) -> Result<()> {
        let planes = self.planes;
        let is_given = !planes.iter().any(Plane::is_open);
        let first: Vec<Point> = (planes.iter().enumerate())
            .flat_map(|(plane, axes)| {
                let steps: Vec<_> =
                    if self.walks { axes.start().collect() } else { axes.first().collect() };
                steps.into_iter().map(move |steps| Point {
                    plane,
                    steps,
                    quality: None,
                    second: None,
                })
            })
            .collect();
        if is_given {
            let all = first.iter().copied().chain(with_quality(&first, quality));
            self.visit(all)?;
            self.judge_quality();
            self.demand_proof();
            return Ok(());
        }
        self.visit(first)?;
        self.judge_quality();
        match self.walks {
            true => self.walk().and_then(|()| self.blend())?,
            false => {
                [false, true].into_iter().try_for_each(|uses_errors| self.extend(uses_errors))?
            }
        }
        let centre = self.points[self.best(false)?];
        let along_c = planes[centre.plane].along_c(centre.steps, self.is_significant);
        let near: Vec<Point> = along_c.map(|steps| Point { steps, ..centre }).collect();
        // Where the baseline has not been, quality would be credited with what C did.
        let is_tried = |at: &Point| self.points.contains(&Point { second: None, ..*at });
        let near: Vec<Point> = near.into_iter().filter(is_tried).collect();
        let mut points = with_quality(&near, quality);
        if self.is_significant {
            // Once the doubtful rows count for less, a smoother kernel often does better.
            let smoother = near.iter().map(|at| at.moved((0, -1))).filter(is_tried);
            let weights =
                quality.iter().copied().filter(|setting| setting.0 == QualityMode::Weight);
            points.extend(with_quality(&Vec::from_iter(smoother), &Vec::from_iter(weights)));
        }
        // A blend has so far been tried only at its centre.
        let baselines = Vec::from_iter(points.iter().map(|&at| Point { quality: None, ..at }));
        self.visit(baselines.into_iter().chain(points)).map(|_| self.demand_proof())
    }

    fn extend(&mut self, uses_errors: bool) -> Result<()> {
        for _ in 0..MOST_EXTENSIONS {
            let Ok(leader) = self.best_of(uses_errors) else { break };
            if self.score(leader).is_some_and(|score| score.error == 0.0) {
                break;
            }
            // If all candidates tie, all predict one class, and only a bolder one can do better.
            let ties = |index| self.gain(leader, index).is_none_or(|gain| gain.amount == 0.0);
            let is_flat = (0..self.trials.len()).all(ties);
            let boldest = self.points.iter().max_by_key(|at| (at.steps.0 + at.steps.1, at.steps.1));
            let centre = boldest.copied().filter(|_| is_flat).unwrap_or(self.points[leader]);
            let around = self.planes[centre.plane].around(centre.steps);
            if !self.visit(around.map(|steps| Point { steps, ..centre }))? {
                break;
            }
            let gain = self.gain(self.best_of(uses_errors)?, leader);
            if gain.is_none_or(|gain| gain.verdict() == Verdict::DidNotHelp) {
                break;
            }
        }
        Ok(())
    }
}

fn with_quality(points: &[Point], quality: &[(QualityMode, f64)]) -> Vec<Point> {
    let at_points = |&setting| points.iter().map(move |&at| Point { quality: Some(setting), ..at });
    quality.iter().flat_map(at_points).collect()
}
