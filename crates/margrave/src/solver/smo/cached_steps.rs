//! SMO steps among all cached variables, straight on the cached rows as in LIBSVM, but over-relaxed.
//!
//! On wide rows, most variables move only once or twice while the violation falls fourfold. Gathering a
//! block would then cost more than it saves, so each step streams its two rows instead. This is for the
//! standard objective, in f32. A *slot* is a column of the cached rows.

use super::cached_scan::{Extremes, Found, Order, Share, Step};
use super::kkt::KktState;
use super::steps::OVER_RELAXATION;
use super::{Totals, Variables};
use crate::backend::{CachedRows, KernelInfo, KernelMatrix};
use crate::error::Result;
use crate::linalg::NARROW_TERMS;
use crate::run::Run;
use crate::threads::{self, Team};

/// The changes of this many steps are added up in f32, and then carried over to f64. More would
/// save passes, and loosen the bound on the rounding.
const STEPS_IN_SINGLE: u64 = 16;
/// Steps have stalled once each moved variable has been in this many. A block, which fetches a
/// value once for all of them, is then faster.
const STALLING_MOVES: u64 = 8;

#[derive(Default)]
pub(super) struct Burst {
    pub steps: u64,
    pub has_stalled: bool,
}

/// Takes up to `most` steps, until the violation is within `tolerance`. The variables are in the
/// order of their slots.
pub(super) fn take(
    (variables, totals): (&mut Variables, &mut Totals),
    (matrix, kkt): (&mut dyn KernelMatrix, &KktState),
    info: &KernelInfo,
    (tolerance, most): (f64, u64),
    run: &Run,
) -> Result<Burst> {
    let Some(cache) = matrix.cache() else { return Ok(Burst::default()) };
    let (beta, sums, lines) = (variables.beta.clone(), variables.gradient.clone(), cache.rows());
    let (pieces, groups) = (lines.pieces(), variables.groups());
    let mut stepper = Stepper::new(variables, lines, kkt);
    let shares = Share::all((lines, &pieces), groups, |slot| stepper.extremes(slot));
    let (burst, shares) = threads::with_team(shares, &Share::carry_out, |team| {
        stepper.run(team, (tolerance, most), run)
    });

    let gains: Vec<f64> = shares.into_iter().flat_map(Share::into_gains).collect();
    // The rounding bound allows for short sums, and here a term passes through longer ones.
    let longer = (2 * STEPS_IN_SINGLE + 1).div_ceil(NARROW_TERMS as u64 + 1) as f64;
    let mut moves = Vec::new();
    for (index, travel) in stepper.travel.into_iter().enumerate() {
        variables.gradient[index] -= gains[lines.slot(variables.row[index])];
        variables.gradient[index] += variables.ridge(index) * (variables.beta[index] - beta[index]);
        moves.extend((travel > 0.0).then_some((variables.row[index], longer * travel)));
    }
    matrix.profile().rounding.add_errors(&moves, &variables.row, &mut variables.error);
    for index in (0..beta.len()).filter(|&index| variables.beta[index] != beta[index]) {
        totals.record(variables, info, index, beta[index], sums[index]);
    }
    run.check_cancelled().map(|()| burst)
}

struct Stepper<'a, 'v> {
    lines: CachedRows<'a>,
    variables: &'v mut Variables,
    /// The first variable of each slot. A slot has several if they share a row.
    firsts: Vec<u32>,
    /// Each variable's slope at the start, less its bias, and less what its ridge has taken since.
    start: Vec<f64>,
    /// How far each has moved, to and fro.
    travel: Vec<f64>,
    moved: u64,
}

impl<'a, 'v> Stepper<'a, 'v> {
    fn new(variables: &'v mut Variables, lines: CachedRows<'a>, kkt: &KktState) -> Self {
        let mut firsts = vec![0; lines.diagonal().len() + 1];
        variables.row.iter().for_each(|&row| firsts[lines.slot(row) + 1] += 1);
        (1..firsts.len()).for_each(|slot| firsts[slot] += firsts[slot - 1]);
        let from_bias =
            |(index, value): (usize, &f64)| value - kkt.groups[variables.group(index)].bias;
        let start = kkt.slopes.iter().enumerate().map(from_bias).collect();
        Self { lines, firsts, start, travel: vec![0.0; variables.len()], moved: 0, variables }
    }

    fn run(
        &mut self,
        team: &Team<Share, Order<'a>>,
        (tolerance, most): (f64, u64),
        run: &Run,
    ) -> Burst {
        let ask = |order| {
            let mut best = Found::NONE;
            team.order(order, |share| best = best.or_better(share.found));
            best
        };
        let (groups, mut burst) = (self.variables.groups(), Burst::default());
        let (mut group, mut solved_groups) = (0, 0);
        let mut top = ask(Order::Top { group, step: None });
        while solved_groups < groups && burst.steps < most {
            let mut step = self.step(top, group, tolerance, ask);
            let is_due = step.as_mut().is_some_and(|step| {
                burst.steps += 1;
                step.carries = burst.steps.is_multiple_of(STEPS_IN_SINGLE);
                step.carries
            });
            solved_groups = if step.is_some() { 0 } else { solved_groups + 1 };
            group = (group + 1) % groups;
            top = ask(Order::Top { group, step });
            burst.has_stalled = 2 * burst.steps > STALLING_MOVES * self.moved.max(STEPS_IN_SINGLE);
            if burst.has_stalled || is_due && run.should_stop() {
                break;
            }
        }
        burst
    }

    /// Increases the top variable and decreases its best partner, unless the group is solved.
    fn step(
        &mut self,
        top: Found,
        group: usize,
        tolerance: f64,
        ask: impl Fn(Order<'a>) -> Found,
    ) -> Option<Step<'a>> {
        let i = self.leader(top.slot, group, 1.0)?;
        let (value, diagonal) = (self.start[i] + top.gained, self.lines.diagonal());
        let line = self.lines.of(self.variables.row[i]);
        // A slot does not know the ridges of its variables, so the partner's is taken to be the same.
        let own = diagonal[top.slot] + 2.0 * self.variables.ridge(i) as f32;
        let partner = ask(Order::Partner { group, value: value as f32, line, diagonal: own });
        let j = self.leader(partner.slot, group, -1.0)?;
        let slope = value - (self.start[j] + partner.gained);
        if !(value - f64::from(partner.bottom) > tolerance && slope > 0.0) {
            return None;
        }
        let slots = [top.slot, partner.slot];
        let curvature: f64 =
            slots.map(|slot| f64::from(diagonal[slot]) - f64::from(partner.across)).iter().sum();
        let curvature = curvature + self.variables.ridge(i) + self.variables.ridge(j);
        let room = self.variables.room(i, 1.0).min(self.variables.room(j, -1.0));
        let step =
            if curvature > 0.0 { room.min(OVER_RELAXATION * slope / curvature) } else { room };
        for (index, change) in [(i, step), (j, -step)] {
            self.variables.shift(index, change);
            self.start[index] -= self.variables.ridge(index) * change;
            self.moved += u64::from(self.travel[index] == 0.0);
            self.travel[index] += step;
        }
        Some(Step {
            changes: [(-step as f32, line), (step as f32, self.lines.of(self.variables.row[j]))],
            renewed: slots.map(|slot| (slot, self.extremes(slot))),
            carries: false,
        })
    }

    /// Of the variables of a slot and a group that can move in the direction of `sign`, the one
    /// whose slope lies farthest that way.
    #[inline]
    fn leader(&self, slot: usize, group: usize, sign: f64) -> Option<usize> {
        let own = self.firsts[slot] as usize..self.firsts[slot + 1] as usize;
        let can_move = |&index: &usize| {
            self.variables.group(index) == group && self.variables.room(index, sign) > 0.0
        };
        own.filter(can_move)
            .max_by(|&a, &b| (sign * self.start[a]).total_cmp(&(sign * self.start[b])))
    }

    #[inline]
    fn extremes(&self, slot: usize) -> Extremes {
        let extreme = |group, sign: f64| {
            self.leader(slot, group, sign).map_or(-sign * f64::INFINITY, |index| self.start[index])
        };
        [0, 1].map(|group| [extreme(group, 1.0), extreme(group, -1.0)])
    }
}
