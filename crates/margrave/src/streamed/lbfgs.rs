//! Takes all machines to their optimum together, with one pass over the rows for each step.

use crate::linalg::{self, Aligned, Cholesky};
use std::collections::VecDeque;

use super::loss::{Loss, Totals};
use super::pass::Request;
use super::problem::Problem;
use crate::error::{Error, Result};
use crate::run::{Progress, Run};
use crate::solver::{FitReport, Status};
use crate::threads;

/// A Hessian sees this many rows for each unknown. More make it truer, and save few passes.
const SAMPLED_PER_UNKNOWN: f64 = 12.0;
/// With more numbers than this in all Hessians, the machines go without.
const MOST_CURVATURE: usize = 1 << 27;
/// A Hessian is stale once the rows that curve have changed by this factor.
const STALE: f64 = 1.5;
const REMEMBERED_STEPS: usize = 20;
/// Each round multiplies the smoothing by this. Less smoothing is truer to the loss, but needs a
/// better start.
const NARROWING: f64 = 0.25;
/// The narrowest, as a share of the targets' size.
const NARROWEST: f64 = 1e-13;
/// A round is over when a step promises less than this share of what the smoothing costs.
const CENTRED: f64 = 0.1;
/// Hessians of so many multiply-adds in all take less time than it does to ask for a pass.
const CHEAP_HESSIANS: f64 = 2e9;
/// No fit that rounding allows takes as many.
const MOST_PASSES: u64 = 5000;

/// Gives the sums of all rows.
pub type Source<'a> = &'a mut (dyn FnMut(&Request) -> Result<Vec<f64>> + Send);

/// The most memory that a fit holds, with a basis of `size` rows of which each machine uses some `columns`.
pub(crate) fn bytes_needed(size: usize, columns: impl Iterator<Item = usize>) -> usize {
    // Beside the kernel matrix: a Hessian's factor, the next one as it is summed, and its triangle.
    let numbers =
        (size as f64).powi(2) + columns.map(|own| 2.6 * (own as f64).powi(2)).sum::<f64>();
    (8.0 * numbers) as usize
}

/// Each machine's x, and how its fit ended. There are about so many `rows`, with targets of about the
/// size `unit`. A fit has converged when Newton's method promises less than the share `gap` of its objective,
/// and the smoothing costs no more than the rest of the tolerance.
pub(crate) fn solve(
    problem: &Problem,
    (rows, unit): (usize, f64),
    gap: f64,
    source: Source,
    run: &Run,
) -> Result<Vec<(Vec<f64>, FitReport)>> {
    let gram = problem.design.gram();
    let has_hessians = problem.columns.iter().map(|own| own.len().pow(2)).sum::<usize>()
        <= MOST_CURVATURE
        || gram.is_some();
    let own_rows = rows as f64 * problem.sides[0].len() as f64 / problem.columns.len() as f64;
    let lbfgs = |columns| {
        Lbfgs::new(
            Penalty { gram: gram.as_deref(), width: problem.width, columns },
            problem.bias,
            own_rows,
            has_hessians,
        )
    };
    let (mut machines, mut passes) =
        (Vec::from_iter(problem.columns.iter().map(|own| lbfgs(&own[..]))), 0);
    let mut smoothing = if problem.is_squared { 0.0 } else { unit };
    loop {
        while machines.iter().any(|machine| machine.ending.is_none()) {
            let request =
                Request { smoothing, unit, points: machines.iter().map(Lbfgs::point).collect() };
            let sums = source(&request)?;
            let (mut rest, mut tasks) = (&sums[..], Vec::new());
            for (machine, point) in machines.iter_mut().zip(&request.points) {
                let length = point.as_ref().map_or(0, Request::length);
                let own = rest
                    .split_off(..length)
                    .ok_or_else(|| Error::Data("the sums are for another model".into()))?;
                tasks.extend(point.as_ref().map(|_| (machine, own)));
            }
            if passes == 0 && !sums.iter().all(|sum| sum.is_finite()) {
                return Err(Error::Data(
                    "the problem overflows: lower C or the weights, or scale the features".into(),
                ));
            }
            let cost = (problem.design.cost() * problem.width / problem.sides[0].len().max(1))
                as f64
                * own_rows;
            threads::for_each(64 * sums.len(), tasks.into_iter(), |(machine, sums)| {
                machine.advance(sums, request.loss(), (gap, cost, problem.columns.len()), run)
            });
            run.check_cancelled()?;
            passes += 1;
            let is_spent = passes >= run.options.max_iter.unwrap_or(MOST_PASSES);
            let limit = run
                .out_of_time()
                .then_some(Status::TimeLimit)
                .or(is_spent.then_some(Status::IterationLimit));
            machines.iter_mut().for_each(|machine| machine.ending = machine.ending.or(limit));
            let done = machines.iter().filter(|machine| machine.ending.is_some()).count();
            let violation = machines.iter().map(|machine| machine.violation).fold(0.0, f64::max);
            run.report(Progress { done, total: machines.len(), iterations: passes, violation });
        }
        if problem.is_squared {
            break;
        }
        let is_cut_off = |machine: &Lbfgs| machine.ending.is_some_and(Status::is_cut_off);
        let limit = run
            .out_of_time()
            .then_some(Status::TimeLimit)
            .or((passes >= run.options.max_iter.unwrap_or(MOST_PASSES)
                || machines.iter().any(is_cut_off))
            .then_some(Status::IterationLimit));
        smoothing *= NARROWING;
        let limit = limit.or((smoothing < NARROWEST * unit).then_some(Status::PrecisionLimit));
        for machine in machines.iter_mut().filter(|machine| machine.violation > run.options.tol) {
            match limit {
                Some(_) => machine.ending = limit,
                None => machine.narrow(),
            }
        }
        if machines.iter().all(|machine| machine.ending.is_some()) {
            break;
        }
    }
    Ok(machines.into_iter().map(Lbfgs::finish).collect())
}

/// P for one machine.
struct Penalty<'a> {
    /// Without one, P is the identity. With one, the constant is free.
    gram: Option<&'a [f64]>,
    width: usize,
    columns: &'a [u32],
}

impl Penalty<'_> {
    fn entry(&self, i: usize, j: usize) -> f64 {
        match (self.gram, self.columns.get(i).zip(self.columns.get(j))) {
            (None, _) => f64::from(i == j),
            (Some(gram), Some((&i, &j))) => gram[i as usize * self.width + j as usize],
            (Some(_), None) => 0.0,
        }
    }

    fn times(&self, x: &[f64]) -> Vec<f64> {
        let Some(gram) = self.gram else { return x.to_vec() };
        let line = |&i: &u32| {
            let line = &gram[i as usize * self.width..][..self.width];
            self.columns.iter().zip(x).map(|(&j, x)| line[j as usize] * x).sum()
        };
        self.columns.iter().map(line).chain([0.0]).collect()
    }
}

struct Lbfgs<'a> {
    penalty: Penalty<'a>,
    /// The best point so far, with its objective and gradient once those are known.
    x: Vec<f64>,
    known: Option<(f64, Vec<f64>)>,
    /// The objective there, with the exact loss.
    objective: f64,
    /// The optimum of the round before, with its greater smoothing.
    earlier_optimum: Option<Vec<f64>>,
    /// The next point to try lies so far along the direction.
    direction: Vec<f64>,
    step: f64,
    /// The last steps, and what each did to the gradient.
    history: VecDeque<[Vec<f64>; 2]>,
    hessian: Option<Cholesky>,
    has_hessians: bool,
    wants_hessian: bool,
    /// The rows on the curved part of the loss: now, and when the Hessian was made.
    curved: [f64; 2],
    /// The multiply-adds of the passes since then.
    spent: f64,
    /// Of the objectives so far.
    largest: f64,
    violation: f64,
    passes: u64,
    ending: Option<Status>,
}

impl<'a> Lbfgs<'a> {
    fn new(penalty: Penalty<'a>, bias: f64, rows: f64, has_hessians: bool) -> Self {
        let (direction, history) = (vec![0.0; penalty.columns.len() + 1], VecDeque::new());
        let x = [&direction[1..], &[bias]].concat();
        Self {
            penalty,
            x,
            known: None,
            objective: f64::NAN,
            earlier_optimum: None,
            direction,
            step: 0.0,
            history,
            hessian: None,
            has_hessians,
            wants_hessian: has_hessians,
            curved: [rows; 2],
            spent: 0.0,
            largest: 0.0,
            violation: f64::INFINITY,
            passes: 0,
            ending: None,
        }
    }

    /// Starts a round with less smoothing. The optimum moves about in proportion to that.
    fn narrow(&mut self) {
        // Without a Hessian, the last step is too rough to be taken untried.
        self.step = f64::from(self.hessian.is_some() && self.ending == Some(Status::Converged));
        let optimum = self.tried();
        self.direction = Vec::from_iter(optimum.iter().zip(&self.x).map(|(new, x)| new - x));
        let earlier = self.earlier_optimum.iter().flatten();
        for ((way, new), old) in self.direction.iter_mut().zip(&optimum).zip(earlier) {
            *way += NARROWING * (new - old);
        }
        self.history.clear();
        (self.earlier_optimum, self.known) = (Some(optimum), None);
        (self.step, self.ending, self.wants_hessian) = (1.0, None, self.has_hessians);
    }

    fn tried(&self) -> Vec<f64> {
        self.x.iter().zip(&self.direction).map(|(x, way)| x + self.step * way).collect()
    }

    fn sample_size(&self) -> f64 {
        SAMPLED_PER_UNKNOWN * self.x.len().max(100) as f64
    }

    fn point(&self) -> Option<(Vec<f64>, f64)> {
        let share =
            if self.wants_hessian { self.sample_size() / self.curved[0].max(1.0) } else { 0.0 };
        self.ending.is_none().then(|| (self.tried(), share))
    }

    /// Takes in the sums at the point that it tried. A pass has the `cost` for each of so many `machines`.
    fn advance(
        &mut self,
        sums: &[f64],
        loss: Loss,
        (gap, cost, machines): (f64, f64, usize),
        run: &Run,
    ) {
        let (x, totals) = (self.tried(), Totals::read(sums));
        let (mut gradient, (own, triangle)) =
            (self.penalty.times(&x), sums[Totals::LENGTH..].split_at(x.len()));
        let penalty = 0.5 * linalg::dot(&x, &gradient);
        let (objective, size) = (totals.descended + penalty, totals.usual + penalty);
        let sampled = self.sample_size().min(totals.curved.max(1.0));
        let hessian_cost = (sampled + x.len() as f64) * x.len().pow(2) as f64;
        // The curvature of the Huber loss changes with every step.
        let renews = matches!(loss, Loss::Huber { .. })
            && self.has_hessians
            && hessian_cost <= cost.max(CHEAP_HESSIANS / machines as f64);
        linalg::add_scaled(1.0, own, &mut gradient);
        (self.passes, self.spent) = (self.passes + 1, self.spent + cost);
        let is_fresh = std::mem::replace(&mut self.wants_hessian, renews);
        if is_fresh {
            // The last factor goes first, to make room.
            self.hessian = None;
            (self.hessian, self.curved[1], self.spent) =
                (self.factor(triangle, run), totals.curved, 0.0);
            self.history.clear();
        }
        if let Some((before, earlier)) = &self.known {
            let [first, last] = [earlier, &gradient].map(|each| linalg::dot(each, &self.direction));
            // Close to the optimum, the slope still shows a gain that the objective rounds away.
            let is_lower = objective <= before + 1e-4 * self.step * first
                || objective <= before + 1e-14 * before.abs() && last.abs() < -0.5 * first;
            if !is_lower {
                // The slope rises along the way, so its root lies between.
                let share = first / (first - last);
                self.step *= if share > 0.0 { share.clamp(0.05, 0.7) } else { 0.1 };
                self.ending =
                    (-first * self.step <= 1e-15 * before.abs()).then_some(Status::PrecisionLimit);
                return;
            }
            if last > first && !is_fresh {
                let difference = |new: &[f64], old: &[f64]| {
                    new.iter().zip(old).map(|(new, old)| new - old).collect()
                };
                self.history.push_front([difference(&x, &self.x), difference(&gradient, earlier)]);
                self.history.truncate(REMEMBERED_STEPS);
            }
        }
        (self.x, self.curved[0], self.step) = (x, totals.curved, 1.0);
        self.objective = totals.exact + penalty;
        self.direction = self.descending(&gradient);
        let promise = -0.5 * linalg::dot(&gradient, &self.direction);
        // An objective whose optimum is 0 would be chased for ever.
        self.largest = self.largest.max(size + totals.slack);
        let share = |amount: f64| match loss {
            Loss::Squared if amount <= 1e-24 * self.largest => 0.0,
            Loss::Squared => amount / size,
            Loss::Huber { .. } => amount / (size + 1e-12 * self.largest),
        };
        self.violation = share(promise + totals.slack);
        let is_centred = match loss {
            Loss::Huber { .. } if self.violation > run.options.tol => {
                promise <= CENTRED * totals.slack
            }
            _ => share(promise) <= gap,
        };
        let [now, then] = self.curved.map(|rows| rows + 10.0);
        let is_stale = self.has_hessians && now.max(then) > STALE * now.min(then);
        // A new Hessian is bought when the passes since the last have cost as much.
        self.wants_hessian = renews
            || is_stale
            || self.has_hessians
                && self.spent > hessian_cost
                && now != then
                && self.history.len() > 3;
        self.ending = (is_centred && !is_stale).then_some(Status::Converged);
        self.known = Some((objective, gradient));
    }

    /// Of P plus the rows' Hessian, with as much on its diagonal as rounding calls for.
    fn factor(&self, triangle: &[f64], run: &Run) -> Option<Cholesky> {
        let size = self.x.len();
        let fill = |ridge: f64, i: usize, line: &mut [f64]| {
            let own = &triangle[i * (2 * size + 1 - i) / 2..];
            for ((out, own), j) in line.iter_mut().zip(own).zip(i..) {
                *out = own + self.penalty.entry(i, j);
            }
            line[0] = if line[0] > 0.0 { line[0] * (1.0 + ridge) } else { 1.0 };
        };
        let is_cancelled = || run.check_cancelled().is_err();
        Cholesky::new((size, Aligned::default()), [1e-13, 1e-10, 1e-7, 1e-4], fill, is_cancelled)
    }

    /// The two loops of L-BFGS.
    fn descending(&self, gradient: &[f64]) -> Vec<f64> {
        let mut way = Vec::from_iter(gradient.iter().map(|slope| -slope));
        let mut shares = Vec::new();
        for [step, change] in &self.history {
            let share = linalg::dot(step, &way) / linalg::dot(step, change);
            linalg::add_scaled(-share, change, &mut way);
            shares.push(share);
        }
        if let Some(hessian) = &self.hessian {
            way = hessian.solved(way);
        } else if let Some([step, change]) = self.history.front() {
            let size = linalg::dot(step, change) / linalg::dot(change, change);
            way.iter_mut().for_each(|each| *each *= size);
        }
        for ([step, change], share) in self.history.iter().zip(shares).rev() {
            let back = linalg::dot(change, &way) / linalg::dot(step, change);
            linalg::add_scaled(share - back, step, &mut way);
        }
        way
    }

    fn finish(self) -> (Vec<f64>, FitReport) {
        (
            self.x,
            FitReport::new(
                self.ending.unwrap_or(Status::Converged),
                self.passes,
                self.violation,
                self.objective,
                None,
            ),
        )
    }
}
