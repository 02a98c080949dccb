//! The squared hinge under the penalty ‖w‖₁, by the proximal Newton method.
//!
//! Each step minimises the penalty plus the quadratic model of the losses, over the weights that are
//! not 0 and the worst of the others. That is done by coordinates and, whenever those have paid for
//! it, by solving for the weights that are not 0. A β is feasible in the dual if no |Σ β_i·x_ij|
//! exceeds 1, so the β, scaled down to that, bound the gap.

use super::convergence::{DualityGap, Iterate, Monitor, Solved};
use super::hessian::Moments;
use super::newton::Dual;
use super::part::Part;
use super::rounds::is_tiny;
use crate::data::Columns;
use crate::linalg::{self, Hessian, cholesky, factor_cost, largest_factor, line_search};
use crate::run::Run;

/// A step takes in at least this many columns, and at most half as many as are in use.
const NEWCOMERS: usize = 32;
/// The model is solved to this share of its violation. Less polishes what the next step changes.
const FORCING: f64 = 0.1;
/// The model knows nothing of the rows outside the margin. After a step that they cut short, it gains
/// at least this share of the diagonal that all rows have, and each whole step takes most of that away.
const LEAST_RIDGE: f64 = 1e-7;
const MOST_SWEEPS: usize = 60;
/// The tolerance of a tiny problem. The gap is of the first order in the weights.
const EXACT_TOL: f64 = 1e-11;

pub(crate) fn solve(part: &Part, run: &Run) -> Solved {
    let mut monitor = Monitor::default();
    let mut iterate = Iterate::zeros(part.rows.width(), part.terms.len());
    let (mut slack, origin) = (part.targets(), iterate.beta.clone());
    let is_exact = is_tiny(slack.len(), part.rows.terms);
    let (diagonal, mut ridge) = (part.row_hessian(&slack, 0.0).diagonal(), 0.0);
    loop {
        part.prox(&slack, &origin, 0.0, &mut iterate.beta);
        let pulls = part.combine(&iterate.beta);
        let duality = duality(part, &iterate, &slack, &pulls);
        if let Some(solved) =
            monitor.check_within(&iterate, duality, is_exact.then_some(EXACT_TOL), run)
        {
            return solved;
        }
        let columns = working_columns(&iterate.w, &pulls, largest_factor(run));
        let moments = part.row_hessian(&iterate.beta, 0.0).moments(Some(&columns), run);
        let own = |all: &[f64]| Vec::from_iter(columns.listed().iter().map(|&at| all[at as usize]));
        let mut model = Model::new(&moments, own(&iterate.w), own(&pulls));
        own(&diagonal)
            .into_iter()
            .enumerate()
            .for_each(|(at, size)| model.matrix[at][at] += ridge * (size - 1.0));
        model.solve(run);
        let (mut direction, mut first) = (vec![0.0; pulls.len()], 0.0);
        for (&at, &weight) in columns.listed().iter().zip(&model.weights) {
            let (at, start) = (at as usize, iterate.w[at as usize]);
            direction[at] = weight - start;
            first += (weight.abs() - start.abs()) - pulls[at] * direction[at];
        }
        let (along, mut beta) = (part.outputs(&direction), iterate.beta.clone());
        // Up to the whole step, the penalty is at most the line between its ends.
        let mut rise = |step: f64| {
            let mut moved = slack.clone();
            linalg::add_scaled(-step, &along, &mut moved);
            part.prox(&moved, &origin, 0.0, &mut beta);
            linalg::add_scaled(-1.0, &iterate.beta, &mut beta);
            -linalg::dot(&along, &beta)
        };
        let step =
            if first + rise(1.0) <= -0.1 * first { 1.0 } else { line_search(first, 0.0, rise) };
        ridge = if step < 0.3 {
            LEAST_RIDGE.max(4.0 * ridge)
        } else if step < 1.0 {
            ridge
        } else {
            ridge / 8.0
        };
        if step > 0.0 {
            linalg::add_scaled(step, &direction, &mut iterate.w);
            linalg::add_scaled(-step, &along, &mut slack);
        }
        iterate.steps += 1;
    }
}

fn duality(
    part: &Part,
    Iterate { w, beta, .. }: &Iterate,
    slack: &[f64],
    pulls: &[f64],
) -> DualityGap {
    let share = 1.0 / pulls.iter().fold(1.0, |most: f64, pull| most.max(pull.abs()));
    let losses = part.losses(slack, &Vec::from_iter(beta.iter().map(|beta| share * beta)));
    let unpaid: f64 = w.iter().zip(pulls).map(|(w, pull)| w.abs() - share * pull * w).sum();
    DualityGap {
        objective: losses.sum + w.iter().map(|w| w.abs()).sum::<f64>(),
        gap: losses.gap + unpaid,
    }
}

/// The size of the least subgradient, where the losses fall by `pull` as the weight rises.
fn violation(weight: f64, pull: f64) -> f64 {
    if weight == 0.0 { (pull.abs() - 1.0).max(0.0) } else { (pull - weight.signum()).abs() }
}

fn working_columns(w: &[f64], pulls: &[f64], most: usize) -> Columns {
    let violation = |at: u32| violation(w[at as usize], pulls[at as usize]);
    let worst = |mut columns: Vec<u32>, count: usize| {
        columns.sort_by(|&a, &b| violation(b).total_cmp(&violation(a)));
        columns.truncate(count);
        columns
    };
    let (mut used, mut others): (Vec<u32>, Vec<u32>) =
        (0..w.len() as u32).partition(|&at| w[at as usize] != 0.0);
    others.retain(|&at| violation(at) > 0.0);
    used.extend(worst(others, NEWCOMERS.max(used.len() / 2)));
    let mut columns = worst(used, most);
    columns.sort_unstable();
    Columns::new(columns)
}

/// The quadratic model, in the working columns.
struct Model {
    matrix: Vec<Vec<f64>>,
    weights: Vec<f64>,
    pulls: Vec<f64>,
}

impl Model {
    fn new(moments: &Moments, weights: Vec<f64>, pulls: Vec<f64>) -> Self {
        let line = |i: usize| Vec::from_iter((0..weights.len()).map(|j| moments.get(i, j)));
        Self { matrix: (0..weights.len()).map(line).collect(), weights, pulls }
    }

    fn violation(&self) -> f64 {
        self.weights
            .iter()
            .zip(&self.pulls)
            .map(|(&w, &pull)| violation(w, pull))
            .fold(0.0, f64::max)
    }

    fn set(&mut self, at: usize, weight: f64) {
        if weight != self.weights[at] {
            linalg::add_scaled(self.weights[at] - weight, &self.matrix[at], &mut self.pulls);
            self.weights[at] = weight;
        }
    }

    fn solve(&mut self, run: &Run) {
        let (size, enough, mut credit) = (self.weights.len(), FORCING * self.violation(), 0.0);
        for _ in 0..MOST_SWEEPS {
            for at in 0..size {
                let curvature = self.matrix[at][at];
                let pull = self.pulls[at] + curvature * self.weights[at];
                self.set(
                    at,
                    if pull.abs() > 1.0 && curvature > 0.0 {
                        (pull - pull.signum()) / curvature
                    } else {
                        0.0
                    },
                );
            }
            if self.violation() <= enough || run.should_stop() {
                return;
            }
            credit += 16.0 * (size * size) as f64;
            // A step that a weight's sign cuts short is followed up at once, on credit: a sweep in
            // between would free the same weight again.
            let mut floor = 0.0;
            loop {
                let face = Vec::from_iter((0..size).filter(|&at| self.weights[at] != 0.0));
                if face.is_empty() || credit - factor_cost(face.len()) < floor {
                    break;
                }
                floor = f64::min(floor, -8.0 * credit);
                credit -= factor_cost(face.len());
                if !self.step_on(&face, run) {
                    break;
                }
            }
        }
    }

    /// Moves the weights of the support towards their optimum, and says whether one reached 0 on the way.
    fn step_on(&mut self, face: &[usize], run: &Run) -> bool {
        let Some(factor) = cholesky(face.len(), |i, j| self.matrix[face[i]][face[j]], run) else {
            return false;
        };
        let changes = factor
            .solved(face.iter().map(|&at| self.pulls[at] - self.weights[at].signum()).collect());
        let reach =
            |at: usize, change: f64| Some(-self.weights[at] / change).filter(|&share| share > 0.0);
        let reaches: Vec<Option<f64>> =
            face.iter().zip(&changes).map(|(&at, &change)| reach(at, change)).collect();
        let step = reaches.iter().flatten().copied().fold(1.0, f64::min);
        for ((&at, change), reach) in face.iter().zip(changes).zip(reaches) {
            self.set(at, if reach == Some(step) { 0.0 } else { self.weights[at] + step * change });
        }
        step < 1.0
    }
}
