//! A start near the optimum for the linear kernel, found through w in a few passes over the rows.
//!
//! It is the proximal point method on the dual. Each round maximises the objective less
//! Σ (β_i − c_i)²/(2σ_i) around the last β, c. For a given w and unpenalised bias b that gives
//!
//! ```text
//! β_i = c_i + σ_i·(t_i − w·x_i − b), held within its bounds,
//! ```
//!
//! and the right w and b, at which w = Σ β_i·x_i and the fixed sums hold, minimise a convex,
//! piecewise quadratic function. Newton's method finds them; its Hessian involves only the *band*
//! of variables that are between their bounds, and is inverted by conjugate gradients. As σ grows
//! the band narrows to the free variables. The general solver then finishes, and gives the verdict.

use super::searches::{conjugate_gradients, flat_step};
use super::{Objective, Problem, Totals, Variables};
use crate::backend::{LinearRows, View};
use crate::error::Result;
use crate::path::Path;
use crate::run::Run;
use crate::simd::Isa;

/// With fewer variables the general solver is as fast alone.
const SMALLEST: usize = 1500;
/// The same for sparse rows with more features than variables, as in text: their kernel is cheap and
/// well-conditioned, and w is long.
const SMALLEST_WIDE: usize = 8192;
const DENSEST_WIDE: usize = 250;
/// A band this narrow is left to the general solver, and so is one of 1.5 variables for each feature.
/// It cannot narrow much further, and conjugate gradients crawl on it.
const NARROW_BAND: usize = 400;
/// The first σ, over the mean squared length of a row, and its growth in each round. Larger values
/// take fewer rounds, each with more Newton steps.
const FIRST_STIFFNESS: f64 = 4.0;
const GROWTH: f64 = 4.0;
/// Limits that only a problem spoilt by rounding meets. Lower ones would cut good starts short.
const ROUNDS: usize = 24;
const NEWTON_STEPS: usize = 30;
const CONJUGATE_STEPS: usize = 200;
/// Conjugate gradients stop at this share of the first residual. Less buys fewer Newton steps with
/// more passes over the band.
const FORCING: f64 = 0.05;
/// A round ends when Newton's step moves decision values by this share of what the round has. Less
/// polishes what the next round changes.
const ROUND_ACCURACY: f64 = 0.05;

struct Proximal<'a> {
    rows: LinearRows<'a>,
    variables: &'a Variables,
    centre: Vec<f64>,
    sigma: Vec<f64>,
    /// w, and then the bias of each group.
    point: Vec<f64>,
    /// t_i − w·x_i − b.
    slack: Vec<f64>,
    beta: Vec<f64>,
    /// Σ β_i·x_i, and then how far each group's sum is from its fixed value.
    combined: Vec<f64>,
}

/// Moves a large linear problem near its optimum, unless that turns out no better than its start.
pub(super) fn start(
    problem: &Problem,
    variables: &mut Variables,
    view: &mut View,
    run: &Run,
) -> Result<()> {
    let suits = problem.objective == Objective::Standard
        && run.options.max_iter.is_none()
        && variables.widths().all(f64::is_finite);
    let Some(rows) = problem.gram.linear().filter(|_| suits) else { return Ok(()) };
    if variables.len() < smallest(rows) {
        return Ok(());
    }
    run.note(Path::ThroughW);
    let squares: f64 = variables.row.iter().map(|&row| problem.gram.magnitude(row).powi(2)).sum();
    let Some(beta) = approach(rows, variables, squares / variables.len() as f64, run)? else {
        return Ok(());
    };
    let value =
        |variables: &Variables| Totals::new(problem.objective, variables, problem.gram).value();
    let (start, before) = (variables.beta.clone(), value(variables));
    variables.move_to(&beta, view)?;
    if value(variables) < before { variables.move_to(&start, view) } else { Ok(()) }
}

/// The fewest variables for which this start pays.
fn smallest(rows: LinearRows) -> usize {
    if rows.terms <= DENSEST_WIDE { rows.width().clamp(SMALLEST, SMALLEST_WIDE) } else { SMALLEST }
}

/// A β within the bounds that keeps the fixed sums, or `None` if rounding got in the way.
fn approach(
    rows: LinearRows,
    variables: &Variables,
    mean_square: f64,
    run: &Run,
) -> Result<Option<Vec<f64>>> {
    let mean_width = variables.widths().sum::<f64>() / variables.len() as f64;
    let stiffness = (FIRST_STIFFNESS / (mean_square * mean_width)).min(1.0);
    let start: Vec<(u32, f64)> = variables
        .row
        .iter()
        .copied()
        .zip(variables.beta.iter().copied())
        .filter(|t| t.1 != 0.0)
        .collect();
    let mut combined = rows.combine(&start);
    combined.resize(rows.width() + variables.groups(), 0.0);
    let mut state = Proximal {
        rows,
        variables,
        centre: variables.beta.clone(),
        sigma: variables.widths().map(|width| stiffness * width).collect(),
        point: vec![0.0; combined.len()],
        slack: variables.target.clone(),
        beta: variables.beta.clone(),
        combined,
    };
    for round in 0..ROUNDS {
        let band = state.solve_round(0.05 * run.options.tol, run)?;
        if run.out_of_time()
            || (round > 0 && band <= NARROW_BAND.max(rows.width() * 3 / 2))
            || state.shift() <= 0.25 * run.options.tol
        {
            break;
        }
        state.centre.clone_from(&state.beta);
        state.sigma.iter_mut().for_each(|sigma| *sigma *= GROWTH);
    }
    Ok(state.settle(run)?.then_some(state.beta))
}

impl Proximal<'_> {
    #[inline]
    fn beta_at(&self, i: usize, slack: f64) -> f64 {
        let free = self.centre[i] + self.sigma[i] * slack;
        free.max(self.variables.lower[i]).min(self.variables.upper[i])
    }

    /// The largest violation that the round's β would have under its w.
    fn shift(&self) -> f64 {
        let shifts = (0..self.beta.len()).filter(|&i| self.beta[i] != self.centre[i]);
        shifts.map(|i| (self.beta[i] - self.centre[i]).abs() / self.sigma[i]).fold(0.0, f64::max)
    }

    /// Returns the size of the band.
    fn solve_round(&mut self, accuracy: f64, run: &Run) -> Result<usize> {
        let mut band = self.follow_slack();
        for _ in 0..NEWTON_STEPS {
            let moved = self.newton_step(&band, run)?;
            band = self.follow_slack();
            if moved <= accuracy.max(ROUND_ACCURACY * self.shift()) || run.out_of_time() {
                break;
            }
        }
        Ok(band.len())
    }

    /// Brings β and its combination up to date, and returns the band.
    fn follow_slack(&mut self) -> Vec<usize> {
        let (variables, width) = (self.variables, self.rows.width());
        let (mut band, mut moves) = (Vec::new(), Vec::new());
        for i in 0..variables.len() {
            let beta = self.beta_at(i, self.slack[i]);
            if variables.lower[i] < beta && beta < variables.upper[i] {
                band.push(i);
            }
            if beta != self.beta[i] {
                moves.push((variables.row[i], beta - self.beta[i]));
                self.combined[width + variables.group(i)] += beta - self.beta[i];
                self.beta[i] = beta;
            }
        }
        Isa::chosen().add_scaled(1.0, &self.rows.combine(&moves), &mut self.combined);
        band
    }

    /// Takes a step, and returns the most that a full one would have moved a decision value.
    fn newton_step(&mut self, band: &[usize], run: &Run) -> Result<f64> {
        let (isa, variables, width) = (Isa::chosen(), self.variables, self.rows.width());
        let mut downhill = self.combined.clone();
        isa.add_scaled(-1.0, &self.point[..width], &mut downhill);
        let direction = self.invert_hessian(band, &downhill, run)?;
        let mut along: Vec<f64> =
            (0..variables.len()).map(|i| direction[width + variables.group(i)]).collect();
        self.rows.add_products(&direction, &variables.row, &mut along);
        let bend = isa.dot(&direction[..width], &direction);
        let step = self.best_step(&along, -isa.dot(&direction, &downhill), bend);
        isa.add_scaled(step, &direction, &mut self.point);
        isa.add_scaled(-step, &along, &mut self.slack);
        Ok(along.iter().fold(0.0, |most, change| change.abs().max(most)))
    }

    /// Solves (I + Σ σ_i·x_i·x_iᵀ) d = `downhill` roughly, where x_i ends in a 1 for its bias.
    fn invert_hessian(&self, band: &[usize], downhill: &[f64], run: &Run) -> Result<Vec<f64>> {
        let (isa, variables, width) = (Isa::chosen(), self.variables, self.rows.width());
        let rows: Vec<u32> = band.iter().map(|&i| variables.row[i]).collect();
        // An empty band leaves a bias without curvature, and the line search finds its scale.
        let ridge = 1e-3 * self.sigma.iter().take(64).fold(f64::MIN_POSITIVE, |a, &b| a.max(b));
        let weighted = |values: &[f64], input: &[f64], squares: bool| {
            let terms: Vec<(u32, f64)> = band
                .iter()
                .zip(values)
                .map(|(&i, v)| (variables.row[i], self.sigma[i] * v))
                .collect();
            let mut sum =
                if squares { self.rows.combine_squares(&terms) } else { self.rows.combine(&terms) };
            isa.add_scaled(1.0, &input[..width], &mut sum);
            sum.extend(input[width..].iter().map(|bias| ridge * bias));
            band.iter().zip(terms).for_each(|(&i, term)| sum[width + variables.group(i)] += term.1);
            sum
        };
        let diagonal = weighted(&vec![1.0; band.len()], &vec![1.0; downhill.len()], true);
        let precondition = |r: &[f64]| Vec::from_iter(r.iter().zip(&diagonal).map(|(r, d)| r / d));

        let times = |vector: &[f64]| {
            let mut values =
                Vec::from_iter(band.iter().map(|&i| vector[width + variables.group(i)]));
            self.rows.add_products(vector, &rows, &mut values);
            weighted(&values, vector, false)
        };
        let is_over = |steps: usize| steps == CONJUGATE_STEPS || run.should_stop();
        let (solution, _) = conjugate_gradients(downhill, FORCING, times, precondition, is_over);
        run.check_cancelled().map(|()| solution)
    }

    /// Along a direction whose slope is `first` at 0.
    fn best_step(&self, along: &[f64], first: f64, bend: f64) -> f64 {
        flat_step(first, |step| {
            let mut sums = [0.0; 8];
            for (i, change) in along.iter().enumerate() {
                sums[i % 8] +=
                    change * (self.beta[i] - self.beta_at(i, self.slack[i] - step * change));
            }
            first + step * bend + sums.iter().sum::<f64>()
        })
    }

    /// Makes w = Σ β_i·x_i hold closely and the fixed sums exactly, and says whether that worked.
    fn settle(&mut self, run: &Run) -> Result<bool> {
        /// Each costs a Newton step, and spares the general solver some of its own.
        const POLISHING_STEPS: usize = 8;
        let (variables, width) = (self.variables, self.rows.width());
        let mut band = self.follow_slack();
        for _ in 0..POLISHING_STEPS {
            // An error in the slack comes back multiplied by σ and the squared lengths of the rows.
            let gap: Vec<f64> = (0..width).map(|at| self.combined[at] - self.point[at]).collect();
            let mut errors = vec![0.0; band.len()];
            self.rows.add_products(
                &gap,
                &Vec::from_iter(band.iter().map(|&i| variables.row[i])),
                &mut errors,
            );
            if errors.iter().all(|error| error.abs() <= 0.25 * run.options.tol.max(self.shift())) {
                break;
            }
            self.newton_step(&band, run)?;
            band = self.follow_slack();
        }
        for group in 0..variables.groups() {
            let is_own = |i: &usize| variables.group(*i) == group;
            let all = || (0..variables.len()).filter(is_own);
            let mut surplus: f64 = all().map(|i| self.beta[i] - variables.beta[i]).sum();
            let even = surplus.abs() / band.len().max(1) as f64;
            let first = band.iter().copied().filter(is_own).map(|i| (i, even));
            let then = band.iter().copied().filter(is_own).chain(all()).map(|i| (i, f64::INFINITY));
            for (i, most) in first.chain(then) {
                let wanted = surplus.abs().min(most).copysign(surplus);
                let beta = (self.beta[i] - wanted).max(variables.lower[i]).min(variables.upper[i]);
                surplus -= if beta == self.beta[i] - wanted { wanted } else { self.beta[i] - beta };
                self.beta[i] = beta;
            }
        }
        Ok(self.point.iter().chain(&self.combined).all(|value| value.is_finite()))
    }
}
