//! SMO steps on a block: one variable increases, and another decreases by the same amount.

use super::block::BlockSolver;
use super::kkt::KktState;
use super::objective::Direction;
use super::{Objective, Variables};
use crate::linalg::{self, Aligned, Partner, Real, Top};

/// The cost of one step in multiply-adds of a tile: for each variable, and in any case. Higher
/// figures would bring Newton steps sooner.
const COST_PER_VARIABLE: f64 = 10.0;
const FIXED_COST: f64 = 2400.0;

/// Among many variables, going a little past the best point saves steps, as in over-relaxation.
/// Among few, or at a factor near 2, it only oscillates.
pub(super) const OVER_RELAXATION: f64 = 1.25;
const SMALLEST_OVER_RELAXED: usize = 256;

/// For the variables of one equality constraint: 0 where they may move, and an infinity where not.
struct Masks<T> {
    up: Aligned<T>,
    low: Aligned<T>,
}

impl<T: Real> Masks<T> {
    fn closed(length: usize) -> Self {
        let (up, low) = (T::of(f64::NEG_INFINITY), T::of(f64::INFINITY));
        Self { up: Aligned::filled(length, up), low: Aligned::filled(length, low) }
    }

    #[inline]
    fn update(&mut self, variables: &Variables, index: usize) {
        self.up[index] = T::of(if variables.can_increase(index) { 0.0 } else { f64::NEG_INFINITY });
        self.low[index] = T::of(if variables.can_decrease(index) { 0.0 } else { f64::INFINITY });
    }
}

impl<T: Real> BlockSolver<'_, T> {
    /// Takes up to `steps` steps, and says whether there is nothing more to do.
    pub(super) fn take_smo_steps(&mut self, steps: u64) -> bool {
        let (kernel, count) = (self.kernel, self.variables.len());
        let padded = |value_at: &dyn Fn(usize) -> f64| {
            let mut padded = Aligned::<T>::zeros(kernel.stride);
            (0..count).for_each(|index| padded[index] = T::of(value_at(index)));
            padded
        };
        // D·v, measured from the bias so that f32 resolves what is left of the violation.
        let KktState { slopes: exact, groups, .. } = KktState::new(self.variables, self.totals);
        let mut values =
            padded(&|i| self.totals.d * (exact[i] - groups[self.variables.group(i)].bias));
        let diagonal =
            padded(&|index| kernel.row(index)[index].into() + self.variables.ridge(index));
        let quality = (self.totals.objective != Objective::Standard).then(|| {
            [padded(&|i| self.variables.target[i]), padded(&|i| self.variables.quality[i])]
        });
        let mut masks: Vec<Masks<T>> =
            (0..self.variables.groups()).map(|_| Masks::closed(kernel.stride)).collect();
        (0..count)
            .for_each(|index| masks[self.variables.group(index)].update(self.variables, index));
        let largest = diagonal.iter().map(|&value| value.into().abs()).fold(0.0, f64::max);
        // LIBSVM's TAU, scaled to the kernel: the choice of j divides by a curvature that may be 0.
        let least_curvature = T::of(T::ROUNDING * if largest > 0.0 { largest } else { 1.0 });
        let tolerance = self.limits.tolerance.max(self.totals.noise());
        let cost = (COST_PER_VARIABLE * (size_of::<T>() / 4 * count) as f64) + FIXED_COST;

        let (mut group, mut solved_groups, mut taken) = (0, 0, 0);
        // Second-order selection: i has the largest slope in I_up, and j in I_low gains most with it.
        let (mut top, mut i) = linalg::update_and_find_top(&mut values, [], &masks[0].up);
        while taken < steps && solved_groups < masks.len() {
            let first = Top {
                value: top,
                own_diagonal: diagonal[i],
                row: kernel.row(i.min(count - 1)),
                diagonal: &diagonal,
                least_curvature,
            };
            let Partner { bottom, position: j, .. } =
                linalg::find_partner(&values, &masks[group].low, first);
            let is_violated = (top - bottom).into() > tolerance * self.totals.d;
            let slope = (top - (values[j] + masks[group].low[j])).into();
            let own = group;
            group = (group + 1) % masks.len();
            if !(is_violated && slope > 0.0) {
                solved_groups += 1;
                (top, i) = linalg::update_and_find_top(&mut values, [], &masks[group].up);
                continue;
            }
            let before = *self.totals;
            let step = T::of(self.step_pair(i, j, slope));
            (taken, solved_groups) = (taken + 1, 0);
            if self.is_hopeless() {
                break;
            }
            if self.variables.has_ridge() {
                for (index, change) in [(i, step.into()), (j, -step.into())] {
                    let own = values[index];
                    values[index] = own - T::of(change * self.variables.ridge(index));
                }
            }
            masks[own].update(self.variables, i);
            masks[own].update(self.variables, j);
            let (pair, mask) = ([(-step, kernel.row(i)), (step, kernel.row(j))], &masks[group].up);
            (top, i) = match &quality {
                None => linalg::update_and_find_top(&mut values, pair, mask),
                Some([target, quality]) => {
                    let by_target = (T::of(self.totals.d - before.d), &**target);
                    let by_quality =
                        (T::of(self.totals.scaled_tau() - before.scaled_tau()), &**quality);
                    linalg::update_and_find_top(
                        &mut values,
                        [pair[0], pair[1], by_target, by_quality],
                        mask,
                    )
                }
            };
        }
        self.outcome.steps += taken;
        self.outcome.work += cost * taken as f64;
        solved_groups == masks.len()
    }

    /// Increases variable `i` and decreases `j` by about the best amount, which it returns.
    #[inline]
    fn step_pair(&mut self, i: usize, j: usize, slope: f64) -> f64 {
        let variables = &mut *self.variables;
        let entry = |a: usize, b: usize| -> f64 { self.kernel.row(a)[b].into() };
        let direction = Direction {
            slope,
            target: variables.target[i] - variables.target[j],
            quality: variables.quality[i] - variables.quality[j],
            curvature: (entry(i, i) - entry(i, j))
                + (entry(j, j) - entry(i, j))
                + (variables.ridge(i) + variables.ridge(j)),
        };
        let is_large = variables.len() >= SMALLEST_OVER_RELAXED
            && self.totals.objective == Objective::Standard;
        let stretch = if is_large { OVER_RELAXATION } else { 1.0 };
        let room = variables.room(i, 1.0).min(variables.room(j, -1.0));
        let mut step = (stretch * self.totals.best_step(&direction)).min(room);
        let magnitudes = [i, j].map(|index| self.info.magnitude(variables.row[index]));
        if step.is_infinite() {
            step = endless_step(slope, magnitudes[0] + magnitudes[1]);
        }
        self.totals.advance(&direction, step);
        for (index, change, magnitude) in [(i, step, magnitudes[0]), (j, -step, magnitudes[1])] {
            self.totals.add_length(change * variables.sign(index), magnitude);
            variables.shift(index, change);
        }
        step
    }
}

/// Stands in for a step that nothing limits: long enough to show that the objective is unbounded.
/// `mass` is that of the direction.
pub(super) fn endless_step(slope: f64, mass: f64) -> f64 {
    slope / (f64::EPSILON * if mass > 0.0 { mass * mass } else { 1.0 })
}
