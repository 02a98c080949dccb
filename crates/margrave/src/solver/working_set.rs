//! Which variables to work on next, and which to set aside.

use super::Variables;
use super::survey::Survey;
use crate::simd::PADDING;

/// Past this the block leaves the processor's caches, and pair steps slow down more than they gain.
const LARGEST: usize = 2560;
const SMALLEST: usize = 8;
/// A block in f64, and the factor of its free part.
const BYTES_PER_ENTRY: usize = 16;
/// Violators join in this multiple of √variables, which balances the cost of the block against
/// that of a pass over all variables …
const NEWCOMERS: f64 = 4.0;
const NEWCOMER_RANGE: (usize, usize) = (32, 1024);
/// … and make up this share of the set at least.
const NEWCOMER_SHARE: f64 = 0.2;
/// Above this violation, violators are drawn at random with a bias to the worst. The very worst
/// are outliers that the block can satisfy by bending the boundary, which the next block undoes;
/// a fair sample shows it the overlap of the classes, and most go to their bound for good.
const SAMPLING_VIOLATION: f64 = 1.0;
/// A variable at a bound is settled if it clears its margin by this share of the violation, or by
/// this much.
const SETTLED_SHARE: f64 = 0.5;
const SETTLED_CLEARANCE: f64 = 0.6;
/// A level below must be this much smaller.
const LEVEL_SHARE: f64 = 0.7;

/// The most memory that the solver's blocks take for this many variables.
pub(crate) fn peak_bytes(variables: usize, budget: usize) -> usize {
    let size = largest_size(budget).min(variables).max(1);
    BYTES_PER_ENTRY * size * size.next_multiple_of(PADDING)
}

fn largest_size(budget: usize) -> usize {
    let size = (budget / BYTES_PER_ENTRY).isqrt().clamp(SMALLEST, LARGEST);
    if size < 2 * PADDING { size } else { size - size % (2 * PADDING) }
}

pub(super) struct WorkingSets {
    newcomers: usize,
    largest: usize,
}

impl WorkingSets {
    pub fn new(variables: usize, budget: usize) -> Self {
        let newcomers = (NEWCOMERS * (variables as f64).sqrt()) as usize;
        Self {
            newcomers: newcomers.clamp(NEWCOMER_RANGE.0, NEWCOMER_RANGE.1),
            largest: largest_size(budget),
        }
    }

    /// Room for all the free variables, if the budget allows, and for the newcomers.
    pub fn size(&self, survey: &Survey) -> usize {
        let free = survey.free.len();
        let wanted = (free + self.newcomers).max((free as f64 / (1.0 - NEWCOMER_SHARE)) as usize);
        wanted.next_multiple_of(PADDING).min(self.largest)
    }

    /// The free variables, the worst pair, and violators on each side. Ascending.
    pub fn choose(&self, variables: &Variables, survey: &Survey) -> Vec<u32> {
        let size = self.size(survey);
        if variables.len() <= size {
            return (0..variables.len() as u32).collect();
        }
        let groups = &survey.groups[..variables.groups()];
        // Free variables that do not all fit compete like the others.
        let keeps_free = survey.free.len() as f64 <= (1.0 - NEWCOMER_SHARE) * size as f64;
        let mut chosen = if keeps_free { survey.free.clone() } else { Vec::new() };
        chosen.extend(groups.iter().flat_map(|group| group.worst_pair));
        let each = size.saturating_sub(chosen.len()) / (2 * groups.len());
        let mut sides = vec![[Leaders::new(each), Leaders::new(each)]; groups.len()];
        let samples = survey.violation() >= SAMPLING_VIOLATION;
        let salt = (survey.violation().to_bits() >> 16) as u32;
        for (index, (&value, place)) in survey.values.iter().zip(variables.places()).enumerate() {
            let excess = value - survey.groups[place.group].bias;
            let key = excess * if samples { luck(index as u32 ^ salt) } else { 1.0 };
            let is_open = !(keeps_free & place.can_grow & place.can_shrink);
            // Among those that are no violators, the nearest come first whatever their luck.
            let (to_grow, to_shrink) = (key.max(excess), (-key).max(-excess));
            let [growing, shrinking] = &mut sides[place.group];
            if (to_grow > growing.threshold) & place.can_grow & is_open {
                growing.offer(to_grow, index as u32);
            }
            if (to_shrink > shrinking.threshold) & place.can_shrink & is_open {
                shrinking.offer(to_shrink, index as u32);
            }
        }
        chosen.extend(sides.into_iter().flatten().flat_map(Leaders::finish));
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }
}

/// The variables that are free or may yet move, if they are few enough to be worth a level.
pub(super) fn unsettled(variables: &Variables, survey: &Survey) -> Option<Vec<u32>> {
    let reach = (SETTLED_SHARE * survey.violation()).min(SETTLED_CLEARANCE);
    let mut kept = vec![0; variables.len()];
    let mut count = 0;
    for (index, (&value, place)) in survey.values.iter().zip(variables.places()).enumerate() {
        let group = &survey.groups[place.group];
        let (excess, [first, second]) = (value - group.bias, group.worst_pair);
        let may_move = (place.can_grow & (excess > -reach)) | (place.can_shrink & (excess < reach));
        kept[count] = index as u32;
        count += usize::from(may_move | (index as u32 == first) | (index as u32 == second));
    }
    kept.truncate(count);
    (count as f64 <= LEVEL_SHARE * variables.len() as f64).then_some(kept)
}

/// 1/u², for a u in (0, 1] that looks random.
#[inline]
fn luck(seed: u32) -> f64 {
    let mixed = seed.wrapping_mul(0x9E37_79B9);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B);
    let inverse = 16_777_216.0 / ((mixed >> 8) + 1) as f32;
    f64::from(inverse * inverse)
}

/// The largest keys of a stream.
#[derive(Clone)]
struct Leaders {
    wanted: usize,
    /// No key at or below this can be among them.
    threshold: f64,
    entries: Vec<(f64, u32)>,
}

impl Leaders {
    fn new(wanted: usize) -> Self {
        Self { wanted: wanted.max(1), threshold: f64::NEG_INFINITY, entries: Vec::new() }
    }

    #[inline]
    fn offer(&mut self, key: f64, index: u32) {
        self.entries.push((key, index));
        if self.entries.len() == 3 * self.wanted {
            self.prune();
        }
    }

    fn prune(&mut self) {
        if self.entries.len() > self.wanted {
            let by_key = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0);
            self.threshold = self.entries.select_nth_unstable_by(self.wanted, by_key).1.0;
            self.entries.truncate(self.wanted);
        }
    }

    fn finish(mut self) -> impl Iterator<Item = u32> {
        self.prune();
        self.entries.into_iter().map(|(_, index)| index)
    }
}
