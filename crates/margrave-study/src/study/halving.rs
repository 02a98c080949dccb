//! Successive halving: a tuning that ends by a deadline.
//!
//! The whole search runs on growing samples for as long as it is cheap. Its best candidates then meet
//! their neighbours on larger ones. What time is left goes to the model, which is scored on rows that
//! it has not seen. Each step is planned from the time of the one before, and one that overruns is
//! dropped, so there is always a result to fall back on.
//!
//! The core's `tune` also searches large tables on samples, and both draw them with `sample`. The
//! schedules stay apart: that one has fixed sizes, so that its result does not depend on the machine,
//! and this one follows the clock. Each search here is a call of that one.

use std::time::{Duration, Instant};

use margrave::internal::sample;
use margrave::{Dataset, Error, Result, RunOptions, Search, Split};

use super::searches::{SearchSpace, Searched};
use crate::findings::Candidate;

/// The training rows of the first search, which is never dropped.
const FIRST_ROWS: usize = 200;
/// A fit takes time for each pair of classes, however few its rows. So the first search has only so many.
const FIRST_CLASSES: usize = 8;
const GROWTH: usize = 3;
/// The most of the time left that a whole search, a round among the best, and the model may be planned to take.
const SHARES: [f64; 3] = [0.25, 0.3, 0.7];
/// The best candidates that go on to the next round.
const SURVIVORS: usize = 2;
/// So many held-out rows tell close candidates apart.
const SCORED_ROWS: (usize, usize) = (5000, 100_000);
/// Beyond this, the basis limits a model more than the rows do.
const AMPLE_ROWS_PER_BASIS_ROW: usize = 200;

/// Foresees a step's time from the last one, and from how time has grown with the rows.
#[derive(Clone, Copy)]
struct Pace {
    rows: usize,
    /// Of one fit.
    seconds: f64,
    power: f64,
}

impl Pace {
    fn at(self, rows: usize) -> f64 {
        self.seconds * (rows as f64 / self.rows as f64).powf(self.power)
    }

    fn rows_in(self, seconds: f64) -> usize {
        (self.rows as f64 * (seconds / self.seconds).powf(1.0 / self.power)) as usize
    }

    /// Growth steepens with the rows, so what was seen counts for a little more.
    fn followed_by(self, rows: usize, seconds: f64) -> Self {
        let power = (seconds / self.seconds).ln() / (rows as f64 / self.rows as f64).ln();
        Self {
            rows,
            seconds,
            power: if rows > self.rows { (power + 0.2).clamp(1.05, 2.2) } else { self.power },
        }
    }
}

pub(super) struct SuccessiveHalving<'a, F> {
    pub space: &'a F,
    pub data: &'a Dataset<'a>,
    pub splits: &'a [Split],
    pub run: &'a RunOptions,
    pub deadline: Instant,
    pub is_forward: bool,
}

impl<F: SearchSpace> SuccessiveHalving<'_, F> {
    pub fn run(&self) -> Result<Searched<F::Learner>> {
        let most = self.main().train.len();
        let (unstoppable, fewer) = (&self.run.unstoppable(), self.among_largest_classes());
        let (mut searched, mut pace) =
            self.search_on(fewer.as_deref().unwrap_or(self.splits), FIRST_ROWS, unstoppable)?;
        // The model is in hand before any risk is taken.
        let (started, scored) =
            (Instant::now(), if fewer.is_some() { GROWTH * pace.rows } else { SCORED_ROWS.0 });
        let first = self.hold_out(searched.search.candidate(), (pace.rows, scored), unstoppable)?;
        let (mut whole_rows, mut among) = (pace.rows, String::new());
        if fewer.is_some() {
            let (rows, seconds) = (first.2.train.len(), started.elapsed().as_secs_f64());
            pace = Pace { rows, seconds, power: 1.05 };
            among = format!(" of the {FIRST_CLASSES} largest classes");
        }
        loop {
            let rows = GROWTH * pace.rows;
            let fits = (searched.search.trials().len() * self.splits.len()) as f64;
            if fits * pace.at(rows.min(most)) > self.left(SHARES[0]) {
                break;
            }
            if rows >= most {
                match self
                    .attempt(0.8, |run| self.space.search(self.data, self.splits, true, run))?
                {
                    Some(whole) => {
                        return Ok(Searched {
                            time_budget: Some("the whole search was done".into()),
                            ..whole
                        });
                    }
                    None => break,
                }
            }
            let Some((next, own)) =
                self.attempt(2.0 * SHARES[0], |run| self.search_on(self.splits, rows, run))?
            else {
                break;
            };
            (searched, pace) = (next, pace.followed_by(own.rows, own.seconds));
            (whole_rows, among) = (own.rows, String::new());
        }
        let (mut earlier, before) = (searched.candidates(F::setting), pace.rows);
        let (best, pace) = self.narrow(searched.search.clone(), pace, &mut earlier)?;
        let note =
            format!("the whole grid was searched only on samples of {whole_rows} rows{among}");
        let ((search, model, split), is_whole) = self.train(&best, pace, first)?;
        let narrowed = if pace.rows > before {
            format!(", and its best settings on up to {}", pace.rows)
        } else {
            String::new()
        };
        let trained = if is_whole {
            "all rows".into()
        } else {
            format!("{} of the {} rows", split.train.len(), self.data.rows())
        };
        let note = format!(
            "{note}{narrowed}; the model learned from {trained}, and the score, the predictions and the review are of {} held-out rows",
            split.test.len()
        );
        let sample_rows = (!is_whole).then_some(split.train.len());
        Ok(Searched {
            search,
            splits: vec![split],
            sample_rows,
            earlier,
            time_budget: Some(note),
            model: Some(model),
            ..searched
        })
    }

    /// The split that the model is trained and scored on: of splits in time, the latest.
    fn main(&self) -> &Split {
        &self.splits[if self.is_forward { self.splits.len() - 1 } else { 0 }]
    }

    /// The splits with only the rows of the largest classes, if there are more.
    fn among_largest_classes(&self) -> Option<Vec<Split>> {
        let (sizes, labels) = (self.data.class_sizes(), self.data.targets().labels().ok()?);
        let mut classes = Vec::from_iter((0..sizes.len()).filter(|&class| sizes[class] > 0));
        classes.sort_by_key(|&class| std::cmp::Reverse(sizes[class]));
        // A few more are not worth leaving out.
        let largest = classes.get(..FIRST_CLASSES).filter(|_| classes.len() > 2 * FIRST_CLASSES)?;
        let own = |rows: &[usize]| {
            Vec::from_iter(
                rows.iter().copied().filter(|&row| largest.contains(&labels.indices()[row])),
            )
        };
        let splits =
            self.splits.iter().map(|split| Split::new(own(&split.train), own(&split.test)));
        let usable = splits.filter(|split| !split.train.is_empty() && !split.test.is_empty());
        Some(Vec::from_iter(usable)).filter(|splits| !splits.is_empty())
    }

    /// This share of the seconds that are left.
    fn left(&self, share: f64) -> f64 {
        share * self.deadline.saturating_duration_since(Instant::now()).as_secs_f64()
    }

    /// `None` if the step has not ended within this share of the time that is left.
    fn attempt<T>(
        &self,
        share: f64,
        step: impl FnOnce(&RunOptions) -> Result<T>,
    ) -> Result<Option<T>> {
        let halt = Instant::now() + Duration::from_secs_f64(self.left(share));
        match step(&self.run.halted_at(halt)) {
            Err(Error::Cancelled) if Instant::now() >= halt || self.run.winding_up().is_some() => {
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// Samples of the parts of some splits, as a table of their own. A row of a class that the training
    /// parts favour is there twice: weighted back to be trained on, and as it was to be scored.
    fn cut(
        &self,
        splits: &[Split],
        rows: usize,
        scored: usize,
    ) -> Result<(Dataset<'static>, Vec<Split>)> {
        let data = self.data;
        let parts = Vec::from_iter(splits.iter().map(|split| {
            [sample(data, &split.train, rows), data.scored_sample(&split.test, scored)]
        }));
        let factors = data.sampling_weights(&parts[0][0], &splits[0].train);
        let classes = data.targets().labels().map_or(&[][..], |labels| labels.indices());
        let factor = |row: usize| factors.as_ref().map_or(1.0, |all| all[classes[row]]);
        let copies = |rows: &[usize], is_trained: bool| {
            Vec::from_iter(rows.iter().map(|&row| (row, is_trained && factor(row) < 1.0)))
        };
        let parts = Vec::from_iter(
            parts.iter().map(|[train, test]| [copies(train, true), copies(test, false)]),
        );
        let mut all = parts.concat().concat();
        all.sort_unstable();
        all.dedup();
        let mut table = data.select(&Vec::from_iter(all.iter().map(|copy| copy.0)));
        if factors.is_some() {
            let weight = |&(row, is_weighted): &(usize, bool)| {
                data.weights().map_or(1.0, |all| all[row])
                    * if is_weighted { factor(row) } else { 1.0 }
            };
            table = table.with_weights(Vec::from_iter(all.iter().map(weight)))?;
        }
        let within = |own: &[(usize, bool)]| {
            own.iter().map(|copy| all.partition_point(|other| other < copy)).collect()
        };
        Ok((
            table,
            parts.iter().map(|[train, test]| Split::new(within(train), within(test))).collect(),
        ))
    }

    fn search_on(
        &self,
        splits: &[Split],
        rows: usize,
        run: &RunOptions,
    ) -> Result<(Searched<F::Learner>, Pace)> {
        let (data, splits) = self.cut(splits, rows, rows)?;
        let (started, rows) = (Instant::now(), splits[0].train.len());
        let mut searched = self.space.search(&data, &splits, false, run)?;
        searched.sample_rows = searched.sample_rows.or(Some(rows));
        let fits = (searched.earlier.len() + searched.search.trials().len()) * splits.len();
        Ok((
            searched,
            Pace { rows, seconds: started.elapsed().as_secs_f64() / fits as f64, power: 2.0 },
        ))
    }

    /// Rounds on one split, each with more rows. Returns the last winner.
    fn narrow(
        &self,
        mut search: Search<F::Learner>,
        mut pace: Pace,
        tried: &mut Vec<Candidate>,
    ) -> Result<(F::Learner, Pace)> {
        let most = self.main().train.len();
        while pace.rows < most {
            let (rows, mut survivors) =
                ((GROWTH * pace.rows).min(most), vec![search.candidate().clone()]);
            let others = search.ranked().into_iter().take(SURVIVORS).map(|trial| trial.0.clone());
            for other in others.chain(self.space.neighbours(search.candidate())) {
                survivors.extend(
                    survivors
                        .iter()
                        .all(|own| F::setting(own) != F::setting(&other))
                        .then_some(other),
                );
            }
            survivors.truncate((self.left(SHARES[1]) / pace.at(rows)) as usize);
            if survivors.len() < 2 {
                break;
            }
            let started = Instant::now();
            let (data, splits) = self.cut(
                std::slice::from_ref(self.main()),
                rows,
                rows.clamp(SCORED_ROWS.0, SCORED_ROWS.1),
            )?;
            let round =
                |run: &RunOptions| self.space.validation().search(&survivors, &data, &splits, run);
            let Some(next) = self.attempt(2.0 * SHARES[1], round)? else { break };
            tried.extend(
                next.trials().iter().map(|trial| Candidate::new(trial, F::setting, Some(rows))),
            );
            (search, pace) = (
                next,
                pace.followed_by(rows, started.elapsed().as_secs_f64() / survivors.len() as f64),
            );
        }
        Ok((search.candidate().clone(), pace))
    }

    fn hold_out(
        &self,
        candidate: &F::Learner,
        (rows, scored): (usize, usize),
        run: &RunOptions,
    ) -> Result<Scored<F::Learner>> {
        let split = Split::new(
            sample(self.data, &self.main().train, rows),
            self.data.scored_sample(&self.main().test, scored),
        );
        let (search, model) = self.space.validation().on_sample(
            &self.space.finished(candidate.clone()),
            self.data,
            (&split, &self.main().train),
            run,
        )?;
        Ok((search, model, split))
    }

    /// Trains on as many rows as there is time for, and says whether those were all.
    fn train(
        &self,
        best: &F::Learner,
        mut pace: Pace,
        mut scored: Scored<F::Learner>,
    ) -> Result<(Scored<F::Learner>, bool)> {
        let (most, mut rows) = (self.main().train.len(), pace.rows);
        loop {
            let started = Instant::now();
            let step = |run: &RunOptions| {
                self.hold_out(best, (rows, rows.clamp(SCORED_ROWS.0, SCORED_ROWS.1)), run)
            };
            let Some(next) = self.attempt(1.0, step)? else { return Ok((scored, false)) };
            (scored, pace) = (next, pace.followed_by(rows, started.elapsed().as_secs_f64()));
            if rows >= most {
                break;
            }
            // A long leap is made in two, so that its second half is planned from a nearer measurement.
            let reach = pace.rows_in(self.left(SHARES[2])).min(most);
            rows = if reach > GROWTH * GROWTH * rows { reach / GROWTH } else { reach };
            if 4 * rows < 5 * pace.rows && rows < most {
                return Ok((scored, false));
            }
        }
        // A refit would draw another basis, whose luck would count for more than its further rows.
        if F::setting(best).basis.is_some_and(|basis| most >= AMPLE_ROWS_PER_BASIS_ROW * basis) {
            return Ok((scored, false));
        }
        let whole = |run: &RunOptions| scored.0.refit(self.data, run);
        let model = if pace.at(self.data.rows()) < self.left(1.0) {
            self.attempt(1.0, whole)?
        } else {
            None
        };
        Ok(match model {
            Some(model) => ((scored.0, model, scored.2), true),
            None => (scored, false),
        })
    }
}

/// A model, with its score and the split that it is from.
type Scored<L> = (Search<L>, <L as margrave::Learner>::Model, Split);
