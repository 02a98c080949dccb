//! Sequential minimal optimisation: one variable grows and another shrinks by the same amount.

use super::block::BlockSolver;
use super::objective::Direction;
use super::survey::Survey;
use super::{Objective, Variables};
use crate::simd::{Aligned, Isa, Partner, Real, Top};

/// The cost of one step in multiply-adds of a tile: for each variable, and in any case. Higher
/// figures would bring Newton steps sooner.
const COST_PER_VARIABLE: f64 = 10.0;
const FIXED_COST: f64 = 2400.0;

/// Among many variables, going a little past the best point saves steps, as in over-relaxation.
/// Among few, or at a factor near 2, it only oscillates.
pub(super) const STRETCH: f64 = 1.25;
const SMALLEST_STRETCHED: usize = 256;

/// For the variables of one fixed sum: 0 where they may move, and an infinity where not.
struct Masks<T> {
    grow: Aligned<T>,
    shrink: Aligned<T>,
}

impl<T: Real> Masks<T> {
    fn closed(length: usize) -> Self {
        let (grow, shrink) = (T::of(f64::NEG_INFINITY), T::of(f64::INFINITY));
        Self { grow: Aligned::filled(length, grow), shrink: Aligned::filled(length, shrink) }
    }

    #[inline]
    fn update(&mut self, variables: &Variables, index: usize) {
        self.grow[index] = T::of(if variables.can_grow(index) { 0.0 } else { f64::NEG_INFINITY });
        self.shrink[index] = T::of(if variables.can_shrink(index) { 0.0 } else { f64::INFINITY });
    }
}

impl<T: Real> BlockSolver<'_, T> {
    /// Takes up to `steps` steps, and says whether there is nothing more to do.
    pub(super) fn take_pair_steps(&mut self, steps: u64) -> bool {
        let (isa, kernel, count) = (Isa::chosen(), self.kernel, self.variables.len());
        let padded = |value_at: &dyn Fn(usize) -> f64| {
            let mut padded = Aligned::<T>::zeros(kernel.stride);
            (0..count).for_each(|index| padded[index] = T::of(value_at(index)));
            padded
        };
        // D·v, measured from the bias so that f32 resolves what is left of the violation.
        let Survey { values: exact, groups, .. } = Survey::new(self.variables, self.totals);
        let mut values =
            padded(&|i| self.totals.d * (exact[i] - groups[self.variables.group(i)].bias));
        let diagonal = padded(&|index| kernel.row(index)[index].into());
        let quality = (self.totals.objective != Objective::Standard)
            .then(|| [padded(&|i| self.variables.target[i]), padded(&|i| self.variables.pull[i])]);
        let mut masks: Vec<Masks<T>> =
            (0..self.variables.groups()).map(|_| Masks::closed(kernel.stride)).collect();
        (0..count)
            .for_each(|index| masks[self.variables.group(index)].update(self.variables, index));
        let largest = diagonal.iter().map(|&value| value.into().abs()).fold(0.0, f64::max);
        let least_curvature = T::of(T::ROUNDING * if largest > 0.0 { largest } else { 1.0 });
        let tolerance = self.limits.tolerance.max(self.totals.noise());
        let cost = (COST_PER_VARIABLE * (size_of::<T>() / 4 * count) as f64) + FIXED_COST;

        let (mut group, mut solved_groups, mut taken) = (0, 0, 0);
        let (mut top, mut i) = isa.update_and_find_top(&mut values, [], &masks[0].grow);
        while taken < steps && solved_groups < masks.len() {
            let first = Top {
                value: top,
                own_diagonal: diagonal[i],
                row: kernel.row(i.min(count - 1)),
                diagonal: &diagonal,
                least_curvature,
            };
            let Partner { bottom, position: j, .. } =
                isa.find_partner(&values, &masks[group].shrink, first);
            let is_violated = (top - bottom).into() > tolerance * self.totals.d;
            let slope = (top - (values[j] + masks[group].shrink[j])).into();
            let own = group;
            group = (group + 1) % masks.len();
            if !(is_violated && slope > 0.0) {
                solved_groups += 1;
                (top, i) = isa.update_and_find_top(&mut values, [], &masks[group].grow);
                continue;
            }
            let before = *self.totals;
            let step = T::of(self.step_pair(i, j, slope));
            (taken, solved_groups) = (taken + 1, 0);
            if self.is_hopeless() {
                break;
            }
            masks[own].update(self.variables, i);
            masks[own].update(self.variables, j);
            let (pair, mask) =
                ([(-step, kernel.row(i)), (step, kernel.row(j))], &masks[group].grow);
            (top, i) = match &quality {
                None => isa.update_and_find_top(&mut values, pair, mask),
                Some([target, pull]) => {
                    let by_target = (T::of(self.totals.d - before.d), &**target);
                    let by_pull = (T::of(self.totals.scaled_tau() - before.scaled_tau()), &**pull);
                    isa.update_and_find_top(
                        &mut values,
                        [pair[0], pair[1], by_target, by_pull],
                        mask,
                    )
                }
            };
        }
        self.outcome.steps += taken;
        self.outcome.work += cost * taken as f64;
        solved_groups == masks.len()
    }

    /// Grows variable `i` and shrinks `j` by about the best amount, which it returns.
    #[inline]
    fn step_pair(&mut self, i: usize, j: usize, slope: f64) -> f64 {
        let variables = &mut *self.variables;
        let entry = |a: usize, b: usize| -> f64 { self.kernel.row(a)[b].into() };
        let direction = Direction {
            slope,
            target: variables.target[i] - variables.target[j],
            pull: variables.pull[i] - variables.pull[j],
            curvature: (entry(i, i) - entry(i, j)) + (entry(j, j) - entry(i, j)),
        };
        let is_large =
            variables.len() >= SMALLEST_STRETCHED && self.totals.objective == Objective::Standard;
        let stretch = if is_large { STRETCH } else { 1.0 };
        let room = variables.room(i, 1.0).min(variables.room(j, -1.0));
        let mut step = (stretch * self.totals.best_step(&direction)).min(room);
        let magnitudes = [i, j].map(|index| self.gram.magnitude(variables.row[index]));
        if step.is_infinite() {
            step = endless_step(slope, magnitudes[0] + magnitudes[1]);
        }
        self.totals.advance(&direction, step);
        for (index, change, magnitude) in [(i, step, magnitudes[0]), (j, -step, magnitudes[1])] {
            self.totals.grow(change * variables.sign(index), magnitude);
            variables.shift(index, change);
        }
        step
    }
}

/// Stands in for a step that nothing limits: long enough to show that the objective runs away.
/// `mass` is that of the direction.
pub(super) fn endless_step(slope: f64, mass: f64) -> f64 {
    slope / (f64::EPSILON * if mass > 0.0 { mass * mass } else { 1.0 })
}
