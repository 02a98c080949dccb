//! Deals whole groups, largest first, each to the part that is shortest of its rows' levels.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::cells::Cells;
use super::random::Random;
use super::stratum::{Levels, Stratum};
use super::tally::Tally;

/// With more parts than this, a group goes to one of this many emptiest.
const CANDIDATES: usize = 16;

/// The part of each row, for parts whose sizes are in proportion to `sizes`.
pub(super) fn deal(
    groups: &Levels,
    strata: &[Stratum],
    sizes: &[usize],
    random: &mut Random,
) -> Vec<usize> {
    let rows = groups.codes.len();
    let (everything, bins) =
        (Levels::combined(&[], rows), Vec::from_iter(strata.iter().filter_map(Stratum::bins)));
    let columns = strata.iter().filter_map(Stratum::levels).chain(&bins).chain([&everything]);
    let mut columns: Vec<(Tally, Vec<usize>)> =
        columns.map(|levels| (Tally::new(levels), levels.sizes())).collect();

    let cells = Cells::new(groups, None, random);
    let mut order: Vec<&[usize]> = cells.iter().collect();
    random.shuffle(&mut order);
    order.sort_by_key(|members| Reverse(members.len()));

    let (mut parts, mut filled) = (vec![0; rows], vec![0; sizes.len()]);
    // An empty part costs nothing, so none stays empty; the largest of them is served first.
    let entry = |part: usize, rows: usize| {
        ((rows as f64 / sizes[part] as f64).to_bits(), Reverse(sizes[part]), part)
    };
    let mut emptiest: BTreeSet<_> = (0..sizes.len()).map(|part| entry(part, 0)).collect();
    for members in order {
        // A rare level weighs as much as a common one.
        let crowding = |part: usize| {
            let of_column = |(tally, totals): &(Tally, Vec<usize>)| {
                let share = |&row: &usize| {
                    tally.count(row, part) as f64 / totals[tally.levels.codes[row]] as f64
                };
                members.iter().map(share).sum::<f64>()
            };
            columns.iter().map(of_column).sum::<f64>() / sizes[part] as f64
        };
        let candidates = emptiest.iter().take(CANDIDATES).map(|&(.., part)| (crowding(part), part));
        let part = candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1);
        emptiest.remove(&entry(part, filled[part]));
        filled[part] += members.len();
        emptiest.insert(entry(part, filled[part]));
        for &row in members {
            parts[row] = part;
            columns.iter_mut().for_each(|(tally, _)| tally.add(row, part, 1));
        }
    }
    parts
}
