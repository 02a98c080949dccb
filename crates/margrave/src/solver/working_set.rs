//! Which variables to work on next, and which to set aside.

use super::Variables;
use super::block::Outcome;
use super::variables::Extremes;
use crate::simd::PADDING;

/// Past this the block leaves the processor's caches, and pair steps slow down more than they gain.
const LARGEST: usize = 4096;
const SMALLEST: usize = 8;
/// A block in f64, and the factor of its free part.
const BYTES_PER_ENTRY: usize = 16;

pub(super) fn knob(name: &str, default: f64) -> f64 {
    static KNOBS: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_string(), v.parse().ok()?)))
            .collect()
    });
    KNOBS.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}

/// The most memory that kernel values take in a fit of this many variables.
pub(crate) fn peak_bytes(variables: usize, budget: usize) -> usize {
    let size = largest_size(budget).min(variables);
    BYTES_PER_ENTRY * size * size.next_multiple_of(PADDING)
}

fn largest_size(budget: usize) -> usize {
    let size = (budget / BYTES_PER_ENTRY).isqrt().clamp(SMALLEST, LARGEST);
    if size < 2 * PADDING { size } else { size - size % (2 * PADDING) }
}

pub(super) struct WorkingSets {
    size: usize,
    largest: usize,
}

impl WorkingSets {
    pub fn new(_variables: usize, _cost: usize, budget: usize) -> Self {
        let largest = largest_size(budget);
        Self { size: (knob("SIZE", 256.0) as usize).min(largest), largest }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn learn(&mut self, outcome: &Outcome, block: &Variables) {
        let free = (0..block.len()).filter(|&index| block.is_free(index)).count();
        if free as f64 > knob("FREE", 0.5) * self.size as f64
            && outcome.steps as f64 > knob("STEPS", 2.0) * self.size as f64
        {
            self.size = (2 * self.size).min(self.largest);
        }
    }

    /// The free variables of the previous set, and the worst violators on each side. Ascending.
    pub fn choose(
        &self,
        variables: &Variables,
        values: &[f64],
        extremes: &[Extremes; 2],
        previous: &[u32],
    ) -> Vec<u32> {
        if variables.len() <= self.size {
            return (0..variables.len() as u32).collect();
        }
        let mut chosen: Vec<u32> =
            previous.iter().copied().filter(|&index| variables.is_free(index as usize)).collect();
        let keep = (knob("KEEP", 0.5) * self.size as f64) as usize;
        if chosen.len() > keep {
            let salt = previous[previous.len() / 2];
            chosen.select_nth_unstable_by_key(keep, |&index| scramble(index ^ salt));
            chosen.truncate(keep);
        }
        let mut taken = vec![false; variables.len()];
        chosen.iter().for_each(|&index| taken[index as usize] = true);
        let each = (self.size - chosen.len()) / (2 * variables.groups());
        let mut sides: Vec<[Leaders; 2]> = (extremes[..variables.groups()].iter())
            .map(|group| [Leaders::new(each, group.bottom), Leaders::new(each, -group.top)])
            .collect();
        // Ties, as at the start, must not go to neighbouring rows, which are often alike.
        let jitter = 1e-6 * Extremes::violation(extremes) / f64::from(u32::MAX);
        for (index, &value) in values.iter().enumerate() {
            let [growing, shrinking] = &mut sides[variables.group(index)];
            let nudge = jitter * f64::from(scramble(index as u32));
            if (value + nudge > growing.threshold) & variables.can_grow(index) & !taken[index] {
                growing.offer(value + nudge, index as u32);
            }
            if (nudge - value > shrinking.threshold) & variables.can_shrink(index) & !taken[index] {
                shrinking.offer(nudge - value, index as u32);
            }
        }
        chosen.extend(sides.into_iter().flatten().flat_map(Leaders::finish));
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }
}

/// The variables that are free or may yet move, if they are few enough to be worth a level.
pub(super) fn unsettled(
    variables: &Variables,
    values: &[f64],
    extremes: &[Extremes; 2],
) -> Option<Vec<u32>> {
    let reach = knob("REACH", 0.5) * Extremes::violation(extremes);
    let middles = extremes.map(|group| group.middle());
    let mut kept = vec![0; values.len()];
    let mut count = 0;
    for (index, &value) in values.iter().enumerate() {
        let excess = value - middles[variables.group(index)];
        kept[count] = index as u32;
        count += usize::from(
            (variables.can_grow(index) & (excess > -reach))
                | (variables.can_shrink(index) & (excess < reach)),
        );
    }
    kept.truncate(count);
    (count as f64 <= knob("SHARE", 0.7) * values.len() as f64).then_some(kept)
}

fn scramble(index: u32) -> u32 {
    index.wrapping_mul(0x9E37_79B9)
}

/// The largest keys of a stream.
struct Leaders {
    wanted: usize,
    /// No key at or below this can be among them.
    threshold: f64,
    entries: Vec<(f64, u32)>,
}

impl Leaders {
    fn new(wanted: usize, threshold: f64) -> Self {
        let wanted = wanted.max(1);
        Self { wanted, threshold, entries: Vec::with_capacity(3 * wanted) }
    }

    fn offer(&mut self, key: f64, index: u32) {
        self.entries.push((key, index));
        if self.entries.len() == 3 * self.wanted {
            self.prune();
        }
    }

    fn prune(&mut self) {
        if self.entries.len() > self.wanted {
            let (_, cut, _) =
                self.entries.select_nth_unstable_by(self.wanted, |a, b| b.0.total_cmp(&a.0));
            self.threshold = cut.0;
            self.entries.truncate(self.wanted);
        }
    }

    fn finish(mut self) -> impl Iterator<Item = u32> {
        self.prune();
        self.entries.into_iter().map(|(_, index)| index)
    }
}
