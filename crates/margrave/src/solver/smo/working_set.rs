//! Working set selection and shrinking.

use super::Variables;
use super::kkt::{Group, KktState};
use crate::linalg::{self, PADDING};

/// Past this the block leaves the processor's caches, and SMO steps slow down more than they gain.
const LARGEST: usize = 4096;
/// Under a squared loss most variables are free, and smaller blocks would go over all of them many
/// times. So one block may have them all, up to this many.
const LARGEST_WHOLE: usize = 8192;
/// It has them all as soon as it needs this share. Growing by steps would compute each value several times.
const WHOLE_SHARE: f64 = 0.3;
/// Room for the maximal violating pair of each group and a few more, whatever the budget.
const SMALLEST: usize = 8;
/// A well-conditioned block costs more to make than to solve, so blocks start no larger than this,
/// or the second where the other rows learn of moves from stored values.
const FIRST_CAPS: (usize, usize) = (2048, 512);
/// The cap doubles once full blocks have taken this many more steps for each variable than one. A
/// larger block costs its square, and pays only where variables move again and again …
const SURPLUS_STEPS: f64 = 2.0;
/// … so it takes this many to reach [`LARGEST`].
const SURPLUS_STEPS_TO_LARGEST: f64 = 200.0;
/// Up to this many variables are one block. Choosing among them would cost more than it saves.
const LARGEST_UNDIVIDED: usize = 256;
/// A block in f64, and the factor of its free part.
const BYTES_PER_ENTRY: usize = 16;
/// Violators join in this multiple of √variables, which balances the cost of the block against
/// that of a pass over all variables …
const NEWCOMERS: f64 = 4.0;
const NEWCOMER_RANGE: (usize, usize) = (32, 1024);
/// … and make up this share of the set at least, or else a large free set would hardly change.
const NEWCOMER_SHARE: f64 = 0.3;
/// Above this violation, violators are drawn at random with a bias to the worst. The very worst
/// are outliers that the block can satisfy by bending the boundary, which the next block undoes;
/// a fair sample shows it the overlap of the classes, and most go to their bound for good.
const SAMPLING_VIOLATION: f64 = 1.0;
/// A variable at a bound is shrunk if it clears its margin by this share of the violation, or by
/// this share of the margin. Less makes smaller active sets, and shrinks more variables wrongly.
const SHRINKING_SHARE: f64 = 0.5;
const SHRINKING_CLEARANCE: f64 = 0.6;
/// An active set must be this much smaller, or it saves less than unshrinking costs.
const ACTIVE_SHARE: f64 = 0.7;

/// The most memory that the solver's blocks take for this many variables.
pub(super) fn peak_bytes(variables: usize, budget: usize) -> usize {
    let size = largest_size(budget).min(variables.next_multiple_of(2 * PADDING)).max(1);
    BYTES_PER_ENTRY * size * size
}

/// The memory for one block of all these variables, if a squared loss would have one.
pub(super) fn whole_bytes(variables: usize) -> Option<usize> {
    let size = variables.next_multiple_of(2 * PADDING);
    (size <= LARGEST_WHOLE).then(|| BYTES_PER_ENTRY * size * size)
}

fn largest_size(budget: usize) -> usize {
    let size = (budget / BYTES_PER_ENTRY).isqrt().clamp(SMALLEST, LARGEST);
    if size < 2 * PADDING { size } else { size - size % (2 * PADDING) }
}

pub(super) struct WorkingSets {
    newcomers: usize,
    cap: usize,
    largest: usize,
    surplus: f64,
    /// Whether the loss is squared, and one block may have all the variables.
    may_be_whole: bool,
}

impl WorkingSets {
    pub fn new(variables: &Variables, is_stored: bool, budget: usize) -> Self {
        let has_room = whole_bytes(variables.len()).is_some_and(|bytes| bytes <= budget);
        let whole =
            if variables.has_ridge() && has_room && !is_stored { variables.len() } else { 0 };
        let variables = variables.len();
        let first_cap = match is_stored {
            true => FIRST_CAPS.1,
            // One block can then be the whole active set, which saves rounds.
            false if variables <= LARGEST => LARGEST,
            false => FIRST_CAPS.0,
        };
        let newcomers = (NEWCOMERS * (variables as f64).sqrt()) as usize;
        Self {
            newcomers: newcomers.clamp(NEWCOMER_RANGE.0, NEWCOMER_RANGE.1),
            cap: largest_size(budget).min(first_cap).max(whole),
            largest: largest_size(budget).max(whole),
            surplus: 0.0,
            may_be_whole: whole > 0,
        }
    }

    pub fn largest(&self) -> usize {
        self.largest
    }

    /// Takes in how many steps a block of this size took.
    pub fn learn(&mut self, size: usize, steps: u64) {
        if 4 * size >= 3 * self.cap {
            self.surplus = (self.surplus + steps as f64 / size as f64 - 1.0).max(0.0);
        }
        if self.surplus
            > if 2 * self.cap < LARGEST { SURPLUS_STEPS } else { SURPLUS_STEPS_TO_LARGEST }
        {
            (self.cap, self.surplus) = (self.largest.min(2 * self.cap), 0.0);
        }
    }

    /// Room for all the free variables, if the budget allows, and for the newcomers.
    pub fn size(&self, kkt: &KktState) -> usize {
        let free = kkt.free.len();
        let wanted = (free + self.newcomers).max((free as f64 / (1.0 - NEWCOMER_SHARE)) as usize);
        let all = kkt.slopes.len();
        let is_whole = all <= LARGEST_UNDIVIDED
            || self.may_be_whole && wanted as f64 >= WHOLE_SHARE * all as f64;
        let wanted = if is_whole { all } else { wanted };
        wanted.next_multiple_of(PADDING).min(self.cap)
    }

    /// For when the cache has no room for so many variables. Their gradient updates are costly, and
    /// a larger block makes each count for more.
    pub fn size_beside_cache(&self, uncached: usize) -> usize {
        (uncached / 4).clamp(FIRST_CAPS.1, FIRST_CAPS.0).max(self.cap).min(self.largest)
    }

    /// Free variables, the maximal violating pair, and violators on each side. Ascending.
    pub fn choose(&self, variables: &Variables, kkt: &KktState, size: usize) -> Vec<u32> {
        let length = variables.len();
        if length <= size {
            return (0..length as u32).collect();
        }
        let salt = (kkt.violation().to_bits() >> 16) as u32;
        let mut chosen = kkt.free.clone();
        if chosen.len() > size - size / 8 {
            chosen = leaders(chosen, size / 2, |index| random_factor(index ^ !salt));
        }
        let each = ((size - chosen.len()) / (2 * kkt.groups.len())).saturating_sub(1).max(1);
        let samples = kkt.violation() >= SAMPLING_VIOLATION;
        let kept = chosen.len();
        for &Group { ref in_up, ref in_low, top, bottom, bias } in &kkt.groups {
            for (values, extreme, sign) in [(in_up, top, 1.0), (in_low, bottom, -1.0)] {
                let mut keys = linalg::tabulate([values], move |index, [value]| {
                    let excess = sign * (value - bias);
                    // Variables that violate nothing are ranked by their distance alone.
                    if samples & (excess > 0.0) {
                        excess * random_factor(index ^ salt)
                    } else {
                        excess
                    }
                });
                chosen[..kept].iter().for_each(|&index| keys[index as usize] = f64::NEG_INFINITY);
                chosen.extend(largest(&keys, each));
                chosen.extend(
                    linalg::positions(values, values, move |value, _| value == extreme).first(),
                );
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }
}

/// The variables to cache next, other than those `barred`: all free ones, the maximal violating
/// pair, and the worst violators up to about `size`. Each sign gets a multiple of [`PADDING`].
pub(super) fn batch(
    variables: &Variables,
    kkt: &KktState,
    barred: &[u32],
    size: usize,
) -> Vec<u32> {
    // Where the classes overlap, the worst violators are a misleading sample. Elsewhere they are
    // the likeliest support vectors.
    let support = variables.beta.iter().filter(|&&beta| beta != 0.0).count();
    let overlaps = 3 * kkt.free.len() <= 2 * support;
    let mut keys = excesses(kkt, overlaps && kkt.violation() >= SAMPLING_VIOLATION);
    kkt.free.iter().for_each(|&index| keys[index as usize] = f64::INFINITY);
    barred.iter().for_each(|&index| keys[index as usize] = f64::NEG_INFINITY);
    let above = |least: f64| keys.iter().filter(|&&key| key > least).count();
    let worst = largest(&keys, size.min(above(0.0)).max(above(f64::MAX)));
    let of_sign = |sign: f64| {
        let own = || worst.iter().filter(|&&index| variables.sign(index as usize) == sign);
        let needed = own().filter(|&&index| keys[index as usize] == f64::INFINITY).count();
        let wanted = own().count().saturating_sub(PADDING / 2 - 1).max(needed);
        let keys = linalg::tabulate([&keys, &variables.lower], move |_, [key, lower]| {
            if (lower < 0.0) == (sign < 0.0) { key } else { f64::NEG_INFINITY }
        });
        largest(&keys, wanted.next_multiple_of(PADDING))
    };
    [of_sign(-1.0), of_sign(1.0)].concat()
}

/// By how much each variable violates its KKT condition, perhaps times a random factor. The maximal
/// violating pair of each group get ∞.
fn excesses(kkt: &KktState, samples: bool) -> Vec<f64> {
    let salt = (kkt.violation().to_bits() >> 16) as u32;
    let mut keys = vec![f64::MIN; kkt.slopes.len()];
    for &Group { ref in_up, ref in_low, top, bottom, bias } in &kkt.groups {
        keys = linalg::tabulate([&keys, in_up, in_low], move |index, [key, in_up, in_low]| {
            let excess = f64::max(in_up - bias, bias - in_low);
            key.max(if samples & (excess > 0.0) {
                excess * random_factor(index ^ salt)
            } else {
                excess
            })
        });
        for (values, extreme) in [(in_up, top), (in_low, bottom)] {
            let worst = linalg::positions(values, values, move |value, _| value == extreme);
            worst.first().into_iter().for_each(|&index| keys[index as usize] = f64::INFINITY);
        }
    }
    keys
}

/// Shrinking: the variables that are free or may yet move, if they are few enough to be worth it.
pub(super) fn active_set(kkt: &KktState, margin: f64) -> Option<Vec<u32>> {
    let reach = (SHRINKING_SHARE * kkt.violation()).min(SHRINKING_CLEARANCE * margin);
    let mut kept = Vec::new();
    for group in &kkt.groups {
        // The maximal violating pair stays in any case, so that there is something to do.
        let (low, high) =
            ((group.bias - reach).min(group.top), (group.bias + reach).max(group.bottom));
        let (low, high) = (low.max(f64::MIN), high.min(f64::MAX));
        let may_move = move |in_up, in_low| (in_up >= low) | (in_low <= high);
        kept.extend(linalg::positions(&group.in_up, &group.in_low, may_move));
    }
    kept.sort();
    (kept.len() as f64 <= ACTIVE_SHARE * kkt.slopes.len() as f64).then_some(kept)
}

/// 1/u², for a u in (0, 1] that looks random.
#[inline(always)]
fn random_factor(seed: u32) -> f64 {
    let mixed = seed.wrapping_mul(0x9E37_79B9);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B);
    let inverse = 16_777_216.0 / ((mixed >> 8) as i32 + 1) as f32;
    f64::from(inverse * inverse)
}

/// The positions of the `wanted` largest keys, other than −∞.
fn largest(keys: &[f64], wanted: usize) -> Vec<u32> {
    /// A sample has about this many of them, and sets a threshold that twice as many pass.
    const SAMPLED: usize = 12;
    if wanted == 0 {
        return Vec::new();
    }
    let above = |threshold: f64| linalg::positions(keys, keys, move |key, _| key > threshold);
    let mut sample: Vec<f64> = keys.iter().copied().step_by((wanted / SAMPLED) | 1).collect();
    let mut candidates = Vec::new();
    if sample.len() > 2 * SAMPLED {
        candidates = above(*sample.select_nth_unstable_by(2 * SAMPLED, |a, b| b.total_cmp(a)).1);
    }
    if candidates.len() < wanted {
        candidates = above(f64::NEG_INFINITY);
    }
    leaders(candidates, wanted, |index| keys[index as usize])
}

fn leaders(mut candidates: Vec<u32>, wanted: usize, key: impl Fn(u32) -> f64) -> Vec<u32> {
    if candidates.len() > wanted {
        candidates.select_nth_unstable_by(wanted, |&a, &b| key(b).total_cmp(&key(a)));
        candidates.truncate(wanted);
    }
    candidates
}
