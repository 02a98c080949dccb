//! Newton steps: the free variables move together, while the others stay at their bounds.
//!
//! A small ridge lets a singular kernel be factored. The direction then lies almost in its null
//! space, where the objective is linear, and is followed as far as it goes.

use super::Objective;
use super::block::BlockSolver;
use super::newton_path::{NewtonPath, PathEnd};
use super::objective::Direction;
use super::steps::endless_step;
use crate::linalg::{self, Cholesky, Real};
use crate::path::Path;

/// The first ridge, in roundings of the kernel, its growth each time that factoring fails, and the
/// attempts. A larger ridge factors more surely, and bends the step away from Newton's.
const RIDGE: f64 = 2.0;
const RIDGE_GROWTH: f64 = 30.0;
const ATTEMPTS: usize = 4;
/// Once this many variables have met a bound, factoring the smaller matrix is the cheaper way on.
const MOST_FIXED: usize = 192;

/// A path is sound if at least this share of it is worth following. More would shorten good paths.
const SOUND_SHARE: f64 = 0.1;

/// A direction for the free variables.
struct NewtonStep {
    direction: Vec<f64>,
    along: Direction,
    /// The multiple of it that the bounds allow.
    room: f64,
    ends_at_bounds: bool,
}

fn moves_of(free: &[usize], direction: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    free.iter().copied().zip(direction.iter().copied()).filter(|(_, e)| *e != 0.0)
}

/// The cost of factoring, in multiply-adds of a tile.
pub(super) fn cost(free: usize) -> f64 {
    0.4 * (free as f64).powi(3) + 12.0 * solve_cost(free)
}

fn solve_cost(free: usize) -> f64 {
    let free = free as f64;
    5.0 * free * free + 600.0 * free
}

impl<T: Real> BlockSolver<'_, T> {
    /// Takes one step, and says whether bounds cut it short.
    pub(super) fn take_newton_step(&mut self, free: &[usize]) -> bool {
        let Some(factor) = self.factor_hessian(free) else { return false };
        let (variables, run) = (&*self.variables, self.limits.run);
        run.note(Path::Newton);
        let (d, scaled_tau) = (self.totals.d, self.totals.scaled_tau());
        let slope = |&i: &usize| {
            d * variables.target[i] + scaled_tau * variables.quality[i] - variables.gradient[i]
        };
        let mut gradient: Vec<f64> = free.iter().map(slope).collect();
        let members = |group| {
            free.iter().map(|&i| f64::from(variables.group(i) == group)).collect::<Vec<_>>()
        };
        let groups: Vec<Vec<f64>> =
            (0..variables.groups()).map(members).filter(|members| members.contains(&1.0)).collect();
        balance(&mut gradient, &groups);
        let room: Vec<(f64, f64)> =
            free.iter().map(|&i| (-variables.room(i, -1.0), variables.room(i, 1.0))).collect();

        let path = NewtonPath { factor: &factor, groups: &groups, room: &room };
        // A nearly singular matrix can drown the later turns of the path in rounding.
        let mut most_fixed = MOST_FIXED;
        let newton_step = loop {
            let PathEnd { mut displacement, fixed, solves } =
                path.follow(&gradient, most_fixed, || run.should_stop());
            self.outcome.work += solves as f64 * solve_cost(free.len());
            let mut unfixed = groups.clone();
            for group in &mut unfixed {
                fixed.iter().for_each(|&position| group[position] = 0.0);
            }
            self.balance_displacement(free, &mut displacement, &unfixed);
            let newton_step = self.measure(free, displacement, &gradient, !fixed.is_empty());
            if fixed.len() <= 1 || self.is_sound(&newton_step) {
                break newton_step;
            }
            most_fixed = fixed.len() / 2;
        };
        *self.limits.scratch = factor.into_storage();
        self.move_along(free, &newton_step) && newton_step.ends_at_bounds
    }

    fn is_sound(&self, NewtonStep { along, room, .. }: &NewtonStep) -> bool {
        along.slope > 0.0 && self.totals.best_step(along).min(*room) >= SOUND_SHARE
    }

    /// Removes the rounding from each equality constraint, at the expense of the variables that are not fixed.
    fn balance_displacement(&self, free: &[usize], displacement: &mut [f64], unfixed: &[Vec<f64>]) {
        for members in unfixed {
            let Some(first) = members.iter().position(|&member| member == 1.0) else { continue };
            let group = self.variables.group(free[first]);
            let own =
                free.iter().zip(&*displacement).filter(|(i, _)| self.variables.group(**i) == group);
            let excess = own.map(|(_, change)| change).sum::<f64>() / members.iter().sum::<f64>();
            linalg::add_scaled(-excess, members, displacement);
        }
    }

    /// The negated Hessian (for `VqQuadratic` that of its logarithm, which unlike its own is
    /// semidefinite), with a constant added within each group. That changes nothing in the
    /// directions that keep the sums, and makes the others well-conditioned.
    fn factor_hessian(&mut self, free: &[usize]) -> Option<Cholesky> {
        let (variables, totals, size) = (&*self.variables, *self.totals, free.len());
        let pick =
            |column: &[f64]| -> Vec<f64> { free.iter().map(|&index| column[index]).collect() };
        let (quality, sum, target) =
            (pick(&variables.quality), pick(&variables.gradient), pick(&variables.target));
        let slope: Vec<f64> =
            (0..size).map(|a| totals.d * target[a] + totals.s * quality[a] - sum[a]).collect();
        let quality_term = |a: usize, b: usize| match totals.objective {
            Objective::Standard => 0.0,
            Objective::Vq => {
                (quality[a] * quality[b] * totals.q / totals.d
                    - quality[a] * sum[b]
                    - sum[a] * quality[b])
                    / totals.d
            }
            Objective::VqQuadratic => {
                slope[a] * slope[b] / totals.value()
                    - quality[a] * target[b]
                    - target[a] * quality[b]
            }
        };
        // Rows of zeros must not set its size: they rely on it for all their curvature.
        let diagonal = free.iter().map(|&index| self.kernel.row(index)[index].into().abs());
        let mut diagonal: Vec<f64> = diagonal.filter(|&value| value > 0.0).collect();
        diagonal.sort_unstable_by(f64::total_cmp);
        let constant = diagonal.get(diagonal.len() / 2).map_or(1.0, |median| median.max(1e-100));
        let (kernel, run) = (self.kernel, self.limits.run);
        let fill = |ridge: f64, a: usize, line: &mut [f64]| {
            let (kernel, group) = (kernel.row(free[a]), variables.group(free[a]));
            for (b, entry) in (a..).zip(&mut *line) {
                let shared = if variables.group(free[b]) == group { constant } else { 0.0 };
                *entry = kernel[free[b]].into() + quality_term(a, b) + shared;
            }
            line[0] += variables.ridge(free[a]);
            line[0] += ridge * line[0].abs().max(kernel[free[a]].into());
        };
        let first = RIDGE * T::ROUNDING * (size as f64).sqrt();
        let ridges = std::iter::successors(Some(first), |ridge| Some(ridge * RIDGE_GROWTH))
            .take(ATTEMPTS)
            .inspect(|_| self.outcome.work += cost(size));
        Cholesky::new((size, std::mem::take(self.limits.scratch)), ridges, fill, || {
            run.should_stop()
        })
    }

    fn measure(
        &self,
        free: &[usize],
        direction: Vec<f64>,
        gradient: &[f64],
        ends_at_bounds: bool,
    ) -> NewtonStep {
        let variables = &*self.variables;
        let moves = || moves_of(free, &direction);
        let mut spread = vec![0.0; self.kernel.stride];
        moves().for_each(|(index, e)| spread[index] = e);
        let along = Direction {
            slope: linalg::dot(&direction, gradient),
            target: moves().map(|(index, e)| e * variables.target[index]).sum(),
            quality: moves().map(|(index, e)| e * variables.quality[index]).sum(),
            curvature: moves()
                .map(|(index, e)| {
                    e * (linalg::dot(self.kernel.row(index), &spread) + e * variables.ridge(index))
                })
                .sum(),
        };
        let reach = |(index, e): (usize, f64)| variables.room(index, e) / e.abs();
        let room = moves().map(reach).fold(f64::INFINITY, f64::min);
        NewtonStep { direction, along, room, ends_at_bounds }
    }

    /// Moves to the best point on the step, or on to bounds at its end if that is still a gain.
    /// Says whether it got that far.
    fn move_along(&mut self, free: &[usize], newton_step: &NewtonStep) -> bool {
        let NewtonStep { ref direction, along, room, ends_at_bounds } = *newton_step;
        if !(along.slope > 0.0 && along.curvature.is_finite()) {
            return false;
        }
        let (variables, moves) = (&mut *self.variables, || moves_of(free, direction));
        let mut step = self.totals.best_step(&along).min(room);
        let magnitudes: Vec<f64> =
            moves().map(|(index, _)| self.info.magnitude(variables.row[index])).collect();
        if step.is_infinite() {
            step = endless_step(
                along.slope,
                moves().zip(&magnitudes).map(|((_, e), m)| e.abs() * m).sum(),
            );
        } else if ends_at_bounds
            && self.totals.objective == Objective::Standard
            && step > 0.55 * room
        {
            step = room;
        }
        self.totals.advance(&along, step);
        for ((index, e), magnitude) in moves().zip(magnitudes) {
            self.totals.add_length(step * e * variables.sign(index), magnitude);
            variables.shift(index, step * e);
        }
        self.outcome.steps += 1;
        step == room
    }
}

/// Makes `vector` sum to 0 within each group.
fn balance(vector: &mut [f64], groups: &[Vec<f64>]) {
    for members in groups {
        let total: f64 = vector.iter().zip(members).map(|(value, member)| value * member).sum();
        let mean = total / members.iter().sum::<f64>();
        vector.iter_mut().zip(members).for_each(|(value, member)| *value -= mean * member);
    }
}
