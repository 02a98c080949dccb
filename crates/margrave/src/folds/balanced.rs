//! The balanced allocation.
//!
//! A full block of k rows of one cell gives one row to each fold, and so upsets no count. Only the
//! rows that each cell has left over need care. They are divided by [`divide`], again and again: a
//! count between qk and (q + 1)k stays between qk′ and (q + 1)k′ in a share of k′ folds.

use super::cells::Cells;
use super::polish::polish;
use super::random::Random;
use super::rounding::{Lot, divide};
use super::stratum::{Levels, Stratum};

struct Layout<'a> {
    categorical: Vec<&'a Levels>,
    cell: Levels,
    cells: Cells,
    /// Whether each cell is sorted by a continuous column.
    is_sorted: bool,
}

impl<'a> Layout<'a> {
    fn new(strata: &'a [Stratum], rows: usize, random: &mut Random) -> Self {
        let categorical: Vec<&Levels> = strata.iter().filter_map(Stratum::levels).collect();
        let cell = Levels::combined(&categorical, rows);
        let values = strata.iter().find_map(Stratum::continuous_values);
        let cells = Cells::new(&cell, values, random);
        Self { categorical, cell, cells, is_sorted: values.is_some() }
    }

    /// One lot for each cell that has any rows to give.
    fn lots(&self, rows_of: impl Fn(usize) -> usize, random: &mut Random) -> Vec<Lot> {
        let lot = |(cell, members): (usize, &[usize])| {
            let level =
                |side| self.categorical.get(side).map_or(0, |l: &&Levels| l.codes[members[0]]);
            Lot { cell, levels: [level(0), level(1)], rows: rows_of(members.len()) }
        };
        let mut lots: Vec<Lot> =
            self.cells.iter().enumerate().map(lot).filter(|lot| lot.rows > 0).collect();
        // Rounding then walks through neighbouring memory. The shuffle still decides within a level.
        random.shuffle(&mut lots);
        lots.sort_by_key(|lot| lot.levels[1]);
        lots
    }
}

/// The fold of each row.
pub(super) fn folds(
    strata: &[Stratum],
    rows: usize,
    count: usize,
    random: &mut Random,
) -> Vec<usize> {
    let layout = Layout::new(strata, rows, random);
    let (mut folds, mut order) = (vec![0; rows], Vec::from_iter(0..count));
    for block in layout.cells.iter().flat_map(|members| members.chunks_exact(count)) {
        // Unshuffled, no fold may get the lowest row of every block.
        if random.shuffles() {
            random.shuffle(&mut order)
        } else {
            order.reverse()
        }
        block.iter().zip(&order).for_each(|(&row, &fold)| folds[row] = fold);
    }

    let lots = layout.lots(|size| size % count, random);
    let mut dealt = vec![0; layout.cell.count];
    order.sort_unstable();
    random.shuffle(&mut order);
    deal(lots, &order, &mut |cell, fold| {
        let members = layout.cells.rows(cell);
        dealt[cell] += 1;
        folds[members[members.len() - dealt[cell]]] = fold;
    });

    polish(&mut folds, count, strata, (&layout.cell, &layout.cells), random);
    if !layout.is_sorted {
        // The rows of a cell are then alike, and unshuffled folds are expected to be runs of them.
        for members in layout.cells.iter() {
            let mut own: Vec<usize> = members.iter().map(|&row| folds[row]).collect();
            own.sort_unstable();
            members.iter().zip(own).for_each(|(&row, fold)| folds[row] = fold);
        }
    }
    folds
}

/// Calls `give(cell, fold)` for each row of the lots, none of which has more rows than folds.
fn deal(lots: Vec<Lot>, folds: &[usize], give: &mut impl FnMut(usize, usize)) {
    if let [fold] = *folds {
        return lots.iter().for_each(|lot| give(lot.cell, fold));
    }
    if lots.is_empty() {
        return;
    }
    let denominator = if folds.len().is_multiple_of(2) { 2 } else { folds.len() };
    let ([share, rest], (own, others)) =
        (divide(&lots, 1, denominator), folds.split_at(folds.len() / denominator));
    drop(lots);
    deal(share, own, give);
    deal(rest, others, give);
}

/// The part of each row, for parts of exactly these sizes.
pub(super) fn parts(strata: &[Stratum], sizes: &[usize], random: &mut Random) -> Vec<usize> {
    let mut left: usize = sizes.iter().sum();
    let layout = Layout::new(strata, left, random);
    let (mut parts, mut lots) = (vec![usize::MAX; left], layout.lots(|size| size, random));
    for (part, &size) in sizes.iter().enumerate() {
        let [share, rest] = divide(&lots, size, left);
        for Lot { cell, rows: wanted, .. } in share {
            let members = layout.cells.rows(cell).iter().copied();
            let free: Vec<usize> = members.filter(|&row| parts[row] == usize::MAX).collect();
            for pick in 0..wanted {
                let [start, end] = [pick, pick + 1]
                    .map(|at| (at as u64 * free.len() as u64 / wanted as u64) as usize);
                let at = if layout.is_sorted { start + random.below(end - start) } else { pick };
                parts[free[at]] = part;
            }
        }
        (lots, left) = (rest, left - size);
    }
    parts
}
