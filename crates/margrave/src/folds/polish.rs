//! Evens out the columns that the balanced allocation makes no promise about, by swaps that keep
//! every promise.

use super::cells::Cells;
use super::random::Random;
use super::stratum::{Levels, Stratum};
use super::tally::Tally;

/// The swaps that are tried for each row that can move, and the least and the most in all.
const TRIES_PER_ROW: usize = 16;
const TRIES: (usize, usize) = (5_000, 400_000);
/// Half of the partners are drawn from this many neighbours, which mostly share the promised levels.
const NEIGHBOURS: usize = 24;

pub(super) fn polish(
    folds: &mut [usize],
    count: usize,
    strata: &[Stratum],
    (cell, cells): (&Levels, &Cells),
    random: &mut Random,
) {
    let categorical: Vec<&Levels> = strata.iter().filter_map(Stratum::levels).collect();
    let (promised, further) = categorical.split_at(categorical.len().min(2));
    let continuous = strata.len() - categorical.len();
    let has_order = |stratum: &Stratum| stratum.is_categorical() && stratum.bins().is_some();
    if further.is_empty() && continuous < 2 && !strata.iter().any(has_order) {
        return;
    }
    let bins: Vec<Levels> = strata.iter().filter_map(Stratum::bins).collect();
    let tally = |levels| {
        let mut tally = Tally::new(levels);
        folds.iter().enumerate().for_each(|(row, &fold)| tally.add(row, fold, 1));
        tally
    };
    let mut kept: Vec<Tally> = promised.iter().copied().chain([cell]).map(tally).collect();
    let mut wanted: Vec<Tally> = further.iter().copied().chain(&bins).map(tally).collect();

    // Left-over rows may swap with any other; those of a full block only among themselves.
    let mut spare: Vec<usize> =
        cells.iter().flat_map(|members| members.chunks_exact(count).remainder()).copied().collect();
    spare
        .sort_by_cached_key(|&row| Vec::from_iter(promised.iter().map(|levels| levels.codes[row])));
    let full = cells.iter().flat_map(|members| members.chunks_exact(count));
    let blocks: Vec<&[usize]> = full.filter(|_| continuous >= 2).collect();
    let movable = spare.len() + blocks.len() * count;
    let tries = if movable == 0 { 0 } else { (TRIES_PER_ROW * movable).clamp(TRIES.0, TRIES.1) };
    for attempt in 0..tries {
        let pick = random.below(movable);
        let (a, partners) = match pick.checked_sub(spare.len()) {
            Some(at) => (blocks[at / count][at % count], blocks[at / count]),
            None if attempt % 2 == 0 => (spare[pick], &spare[..]),
            None => (spare[pick], &spare[pick..spare.len().min(pick + NEIGHBOURS)]),
        };
        let b = partners[random.below(partners.len())];
        let (from, to) = (folds[a], folds[b]);
        let cost = |tally: &Tally| tally.cost_of_swap((a, from), (b, to));
        // The promised counts are as even as can be, so a swap that costs nothing keeps them so.
        if from == to
            || kept.iter().any(|t| cost(t) > 0)
            || wanted.iter().map(cost).sum::<i64>() > 0
        {
            continue;
        }
        for tally in kept.iter_mut().chain(&mut wanted) {
            for (row, fold, change) in [(a, from, -1), (a, to, 1), (b, to, -1), (b, from, 1)] {
                tally.add(row, fold, change);
            }
        }
        folds.swap(a, b);
    }
}
