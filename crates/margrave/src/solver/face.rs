//! Newton steps on a *face*: the free variables move together while the others stay at a bound.
//!
//! A step that runs into a bound fixes that variable, and the next goes on with the rest. A small
//! ridge lets a singular kernel be factored; the direction then lies almost in its null space,
//! where the objective is linear, and the exact line search follows it as far as it goes.

use super::Objective;
use super::block::BlockSolver;
use super::cholesky::Cholesky;
use super::objective::Direction;
use super::pair_steps::endless_step;
use crate::error::Result;
use crate::simd::Real;

/// The first ridge, in roundings of the kernel, and its growth each time that factoring fails.
const RIDGE: f64 = 8.0;
const RIDGE_GROWTH: f64 = 100.0;
const ATTEMPTS: usize = 3;
/// Steps go on until they have cost this many times the pair steps that paid for them.
const OVERDRAFT: f64 = 8.0;

/// The cost of factoring, in multiply-adds of a tile.
pub(super) fn cost(free: usize) -> f64 {
    let free = free as f64;
    0.4 * free.powi(3) + 2.0 * step_cost(free)
}

fn step_cost(free: f64) -> f64 {
    24.0 * free * free + 3000.0 * free
}

impl<T: Real> BlockSolver<'_, T> {
    pub(super) fn take_face_steps(&mut self, free: &[usize], credit: f64) -> Result<()> {
        let work_limit = self.outcome.work + OVERDRAFT * credit;
        let Some(mut factor) = self.factor_hessian(free) else { return Ok(()) };
        let mut sums: Vec<f64> = free.iter().map(|&index| self.variables.sum[index]).collect();
        let mut moving = vec![true; free.len()];
        while self.outcome.work < work_limit && !self.must_stop()? {
            self.outcome.work += step_cost(free.len() as f64);
            let (d, scaled_tau) = (self.totals.d, self.totals.scaled_tau());
            let mut gradient: Vec<f64> = (free.iter().zip(&sums))
                .map(|(&i, sum)| {
                    d * self.variables.target[i] + scaled_tau * self.variables.pull[i] - sum
                })
                .collect();
            let members = self.group_members(free, &moving);
            balance(&mut gradient, &members, &moving);
            let direction = self.newton_direction(&factor, &gradient, &members, &moving);
            if !self.search_line(free, &direction, &gradient, &mut sums) {
                break;
            }
            let mut is_blocked = false;
            for (position, &index) in free.iter().enumerate() {
                if moving[position] && !self.variables.is_free(index) {
                    (moving[position], is_blocked) = (false, true);
                    factor.drop_row(position);
                }
            }
            if !is_blocked {
                break;
            }
        }
        Ok(())
    }

    /// The negated Hessian (for `VqQuadratic` that of its logarithm, which unlike its own is
    /// semidefinite), with a constant added within each group. That changes nothing in the
    /// directions that keep the sums, and makes the others well-conditioned.
    fn factor_hessian(&mut self, free: &[usize]) -> Option<Cholesky> {
        let (variables, totals, size) = (&*self.variables, *self.totals, free.len());
        let pick =
            |column: &[f64]| -> Vec<f64> { free.iter().map(|&index| column[index]).collect() };
        let (pull, sum, target) =
            (pick(&variables.pull), pick(&variables.sum), pick(&variables.target));
        let slope: Vec<f64> =
            (0..size).map(|a| totals.d * target[a] + totals.s * pull[a] - sum[a]).collect();
        let quality_term = |a: usize, b: usize| match totals.objective {
            Objective::Standard => 0.0,
            Objective::Vq => {
                (pull[a] * pull[b] * totals.q / totals.d - pull[a] * sum[b] - sum[a] * pull[b])
                    / totals.d
            }
            Objective::VqQuadratic => {
                slope[a] * slope[b] / totals.value() - pull[a] * target[b] - target[a] * pull[b]
            }
        };
        let diagonal = free.iter().map(|&index| self.kernel.row(index)[index].into().abs());
        let typical =
            diagonal.map(|value| value.max(f64::MIN_POSITIVE).ln()).sum::<f64>() / size as f64;
        let constant = typical.exp().max(1e-100);
        let mut ridge = RIDGE * T::ROUNDING * (size as f64).sqrt();
        for _ in 0..ATTEMPTS {
            self.outcome.work += cost(size);
            let kernel = self.kernel;
            let fill = |a: usize, line: &mut [f64]| {
                let (kernel, group) = (kernel.row(free[a]), variables.group(free[a]));
                for (b, entry) in (a..).zip(&mut *line) {
                    let shared = if variables.group(free[b]) == group { constant } else { 0.0 };
                    *entry = kernel[free[b]].into() + quality_term(a, b) + shared;
                }
                line[0] += ridge * line[0].abs().max(kernel[free[a]].into());
            };
            let run = self.limits.run;
            let should_stop = || run.check_cancelled().is_err() || run.out_of_time();
            if let Some(factor) = Cholesky::new(self.gram.isa(), size, fill, should_stop) {
                return Some(factor);
            }
            ridge *= RIDGE_GROWTH;
        }
        None
    }

    /// For each fixed sum, 1 at its moving variables and 0 elsewhere.
    fn group_members(&self, free: &[usize], moving: &[bool]) -> Vec<Vec<f64>> {
        let members = |group: usize| -> Vec<f64> {
            let is_member =
                |(&i, &moves): (&usize, &bool)| moves && self.variables.group(i) == group;
            free.iter().zip(moving).map(|entry| f64::from(is_member(entry))).collect()
        };
        (0..self.variables.groups()).map(members).filter(|members| members.contains(&1.0)).collect()
    }

    /// M⁻¹·gradient, less the multiples of M⁻¹·members that keep each sum fixed.
    fn newton_direction(
        &self,
        factor: &Cholesky,
        gradient: &[f64],
        members: &[Vec<f64>],
        moving: &[bool],
    ) -> Vec<f64> {
        let isa = self.gram.isa();
        let mut solved: Vec<Vec<f64>> =
            members.iter().cloned().chain([gradient.to_vec()]).collect();
        factor.solve(&mut solved);
        for (group, members) in members.iter().enumerate() {
            let (pivot, later) = solved[group..].split_at_mut(1);
            for vector in later {
                isa.add_scaled(
                    -isa.dot(members, vector) / isa.dot(members, &pivot[0]),
                    &pivot[0],
                    vector,
                );
            }
        }
        let mut direction = solved.pop().unwrap_or_default();
        balance(&mut direction, members, moving);
        direction
    }

    /// Moves to the best point along `direction`, if it leads uphill.
    fn search_line(
        &mut self,
        free: &[usize],
        direction: &[f64],
        gradient: &[f64],
        sums: &mut [f64],
    ) -> bool {
        let (isa, variables) = (self.gram.isa(), &mut *self.variables);
        let moves =
            || free.iter().copied().zip(direction.iter().copied()).filter(|(_, e)| *e != 0.0);
        let mut spread = vec![0.0; self.kernel.stride];
        moves().for_each(|(index, e)| spread[index] = e);
        let product: Vec<f64> =
            free.iter().map(|&index| isa.dot(self.kernel.row(index), &spread)).collect();
        let along = Direction {
            slope: isa.dot(direction, gradient),
            target: moves().map(|(index, e)| e * variables.target[index]).sum(),
            pull: moves().map(|(index, e)| e * variables.pull[index]).sum(),
            curvature: isa.dot(direction, &product),
        };
        if !(along.slope > 0.0 && along.curvature.is_finite()) {
            return false;
        }
        let room = moves()
            .map(|(index, e)| variables.room(index, e) / e.abs())
            .fold(f64::INFINITY, f64::min);
        let magnitude =
            |variables: &super::Variables, index: usize| self.gram.magnitude(variables.row[index]);
        let mut step = self.totals.best_step(&along).min(room);
        if step.is_infinite() {
            let mass = moves().map(|(index, e)| e.abs() * magnitude(variables, index)).sum();
            step = endless_step(along.slope, mass);
        }
        self.totals.advance(&along, step);
        for (index, e) in moves() {
            self.totals.grow(step * e * variables.sign(index), magnitude(variables, index));
            variables.shift(index, step * e);
        }
        isa.add_scaled(step, &product, sums);
        self.outcome.steps += 1;
        true
    }
}

/// Makes `vector` sum to 0 within each group, and 0 where nothing moves.
fn balance(vector: &mut [f64], members: &[Vec<f64>], moving: &[bool]) {
    vector.iter_mut().zip(moving).filter(|(_, moves)| !**moves).for_each(|(value, _)| *value = 0.0);
    // The second pass removes the rounding of the first, which can exceed what is left.
    for members in members.iter().chain(members) {
        let total: f64 = vector.iter().zip(members).map(|(value, member)| value * member).sum();
        let mean = total / members.iter().sum::<f64>();
        vector.iter_mut().zip(members).for_each(|(value, member)| *value -= mean * member);
    }
}
