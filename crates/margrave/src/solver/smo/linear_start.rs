//! A start near the optimum for the linear kernel, found through w in a few passes over the rows.
//!
//! It is the proximal point method on the dual. Each round maximises the objective less
//! Σ (β_i − c_i)²/(2σ_i) around the last β, c. For a given w and unpenalised bias b that gives
//!
//! ```text
//! β_i = c_i + σ_i·(t_i − w·x_i − b), held within its bounds,
//! ```
//!
//! and the right w and b, at which w = Σ β_i·x_i and the equality constraints hold, minimise a convex,
//! piecewise quadratic function. Newton-CG finds them, with a Hessian that involves only the free
//! variables. As σ grows, those become the free variables of the optimum. SMO then finishes.
//!
//! The conjugate gradients and the line search are those of [`crate::solver::linear`]. The outer
//! loop is not, since that solver has a penalised bias and no equality constraint.

use super::{Objective, Problem, Totals, Variables};
use crate::backend::{KernelMatrix, LinearRows};
use crate::error::Result;
use crate::linalg::{self, Preconditioner, conjugate_gradients, line_search};
use crate::path::Path;
use crate::run::Run;

/// With fewer variables the SMO solver is as fast alone.
const SMALLEST: usize = 1500;
/// The same for sparse rows with more features than variables, as in text: their kernel is cheap and
/// well-conditioned, and w is long.
const SMALLEST_WIDE: usize = 8192;
const DENSEST_WIDE: usize = 250;
/// So few free variables are left to SMO, and so are 1.5 for each feature. They cannot become much
/// fewer, and conjugate gradients are slow on them.
const FEW_FREE: usize = 400;
/// The first σ, over the mean squared length of a row, and its growth in each round. Larger values
/// take fewer rounds, each with more Newton steps.
const FIRST_SIGMA: f64 = 4.0;
const GROWTH: f64 = 4.0;
/// Limits that only a problem spoilt by rounding meets. Lower ones would cut good starts short.
const ROUNDS: usize = 24;
const NEWTON_STEPS: usize = 30;
const CONJUGATE_STEPS: usize = 200;
/// Conjugate gradients stop at this share of the first residual. Less buys fewer Newton steps with
/// more passes over the free variables.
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
    matrix: &mut dyn KernelMatrix,
    run: &Run,
) -> Result<()> {
    let suits = problem.objective == Objective::Standard
        && run.options.max_iter.is_none()
        && variables.widths().all(f64::is_finite);
    let Some(rows) = problem.info.linear.filter(|_| suits) else { return Ok(()) };
    if variables.len() < smallest(rows) {
        return Ok(());
    }
    run.note(Path::ThroughW);
    let squares: f64 = variables.row.iter().map(|&row| problem.info.magnitude(row).powi(2)).sum();
    let Some(beta) = approach(rows, variables, squares / variables.len() as f64, run)? else {
        return Ok(());
    };
    let value =
        |variables: &Variables| Totals::new(problem.objective, variables, problem.info).value();
    let (start, before) = (variables.beta.clone(), value(variables));
    variables.move_to(&beta, matrix)?;
    if value(variables) < before { variables.move_to(&start, matrix) } else { Ok(()) }
}

/// The fewest variables for which this start pays.
fn smallest(rows: LinearRows) -> usize {
    if rows.terms <= DENSEST_WIDE { rows.width().clamp(SMALLEST, SMALLEST_WIDE) } else { SMALLEST }
}

/// A β within the bounds that keeps the equality constraint, or `None` if rounding got in the way.
fn approach(
    rows: LinearRows,
    variables: &Variables,
    mean_square: f64,
    run: &Run,
) -> Result<Option<Vec<f64>>> {
    let mean_width = variables.widths().sum::<f64>() / variables.len() as f64;
    let first_sigma = (FIRST_SIGMA / (mean_square * mean_width)).min(1.0);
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
        sigma: variables.widths().map(|width| first_sigma * width).collect(),
        point: vec![0.0; combined.len()],
        slack: variables.target.clone(),
        beta: variables.beta.clone(),
        combined,
    };
    for round in 0..ROUNDS {
        let free = state.solve_round(0.05 * run.options.tol, run)?;
        if run.out_of_time()
            || (round > 0 && free <= FEW_FREE.max(rows.width() * 3 / 2))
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

    /// Returns the number of free variables.
    fn solve_round(&mut self, accuracy: f64, run: &Run) -> Result<usize> {
        let mut free = self.follow_slack();
        for _ in 0..NEWTON_STEPS {
            let moved = self.newton_step(&free, run)?;
            free = self.follow_slack();
            if moved <= accuracy.max(ROUND_ACCURACY * self.shift()) || run.out_of_time() {
                break;
            }
        }
        Ok(free.len())
    }

    /// Brings β and its combination up to date, and returns the free variables.
    fn follow_slack(&mut self) -> Vec<usize> {
        let (variables, width) = (self.variables, self.rows.width());
        let (mut free, mut moves) = (Vec::new(), Vec::new());
        for i in 0..variables.len() {
            let beta = self.beta_at(i, self.slack[i]);
            if variables.lower[i] < beta && beta < variables.upper[i] {
                free.push(i);
            }
            if beta != self.beta[i] {
                moves.push((variables.row[i], beta - self.beta[i]));
                self.combined[width + variables.group(i)] += beta - self.beta[i];
                self.beta[i] = beta;
            }
        }
        linalg::add_scaled(1.0, &self.rows.combine(&moves), &mut self.combined);
        free
    }

    /// Takes a step, and returns the most that a full one would have moved a decision value.
    fn newton_step(&mut self, free: &[usize], run: &Run) -> Result<f64> {
        let (variables, width) = (self.variables, self.rows.width());
        let mut downhill = self.combined.clone();
        linalg::add_scaled(-1.0, &self.point[..width], &mut downhill);
        let direction = self.invert_hessian(free, &downhill, run)?;
        let mut along: Vec<f64> =
            (0..variables.len()).map(|i| direction[width + variables.group(i)]).collect();
        self.rows.add_products(&direction, &variables.row, &mut along);
        let curvature = linalg::dot(&direction[..width], &direction);
        let step = self.best_step(&along, -linalg::dot(&direction, &downhill), curvature);
        linalg::add_scaled(step, &direction, &mut self.point);
        linalg::add_scaled(-step, &along, &mut self.slack);
        Ok(along.iter().fold(0.0, |most, change| change.abs().max(most)))
    }

    /// Solves (I + Σ σ_i·x_i·x_iᵀ) d = `downhill` roughly, where x_i ends in a 1 for its bias.
    fn invert_hessian(&self, free: &[usize], downhill: &[f64], run: &Run) -> Result<Vec<f64>> {
        let (variables, width) = (self.variables, self.rows.width());
        let rows: Vec<u32> = free.iter().map(|&i| variables.row[i]).collect();
        // Without free variables a bias has no curvature, and the line search finds its scale.
        let ridge = 1e-3 * self.sigma.iter().take(64).fold(f64::MIN_POSITIVE, |a, &b| a.max(b));
        let weighted = |values: &[f64], input: &[f64], squares: bool| {
            let terms: Vec<(u32, f64)> = free
                .iter()
                .zip(values)
                .map(|(&i, v)| (variables.row[i], self.sigma[i] * v))
                .collect();
            let mut sum =
                if squares { self.rows.combine_squares(&terms) } else { self.rows.combine(&terms) };
            linalg::add_scaled(1.0, &input[..width], &mut sum);
            sum.extend(input[width..].iter().map(|bias| ridge * bias));
            free.iter().zip(terms).for_each(|(&i, term)| sum[width + variables.group(i)] += term.1);
            sum
        };
        let diagonal = weighted(&vec![1.0; free.len()], &vec![1.0; downhill.len()], true);
        let times = |vector: &[f64]| {
            let mut values =
                Vec::from_iter(free.iter().map(|&i| vector[width + variables.group(i)]));
            self.rows.add_products(vector, &rows, &mut values);
            weighted(&values, vector, false)
        };
        let (preconditioner, limits) =
            (Preconditioner::Diagonal(diagonal), (FORCING, CONJUGATE_STEPS));
        let (solution, _) = conjugate_gradients(times, preconditioner, downhill, limits, run);
        run.check_cancelled().map(|()| solution)
    }

    /// Along a direction whose slope is `first` at 0.
    fn best_step(&self, along: &[f64], first: f64, curvature: f64) -> f64 {
        line_search(first, curvature, |step| {
            let mut sums = [0.0; 8];
            for (i, change) in along.iter().enumerate() {
                sums[i % 8] +=
                    change * (self.beta[i] - self.beta_at(i, self.slack[i] - step * change));
            }
            sums.iter().sum()
        })
    }

    /// Makes w = Σ β_i·x_i hold closely and the equality constraint exactly, and says whether that worked.
    fn settle(&mut self, run: &Run) -> Result<bool> {
        /// Each costs a Newton step, and spares the SMO solver some of its own.
        const POLISHING_STEPS: usize = 8;
        let (variables, width) = (self.variables, self.rows.width());
        let mut free = self.follow_slack();
        for _ in 0..POLISHING_STEPS {
            // An error in the slack comes back multiplied by σ and the squared lengths of the rows.
            let gap: Vec<f64> = (0..width).map(|at| self.combined[at] - self.point[at]).collect();
            let mut errors = vec![0.0; free.len()];
            self.rows.add_products(
                &gap,
                &Vec::from_iter(free.iter().map(|&i| variables.row[i])),
                &mut errors,
            );
            if errors.iter().all(|error| error.abs() <= 0.25 * run.options.tol.max(self.shift())) {
                break;
            }
            self.newton_step(&free, run)?;
            free = self.follow_slack();
        }
        for group in 0..variables.groups() {
            let is_own = |i: &usize| variables.group(*i) == group;
            let all = || (0..variables.len()).filter(is_own);
            let mut surplus: f64 = all().map(|i| self.beta[i] - variables.beta[i]).sum();
            let even = surplus.abs() / free.len().max(1) as f64;
            let first = free.iter().copied().filter(is_own).map(|i| (i, even));
            let then = free.iter().copied().filter(is_own).chain(all()).map(|i| (i, f64::INFINITY));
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
