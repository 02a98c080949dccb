//! How rows are divided, and the checks of that request.

use std::hash::Hash;

use super::cells::Cells;
use super::random::Random;
use super::split::check_size;
use super::stratum::Levels;
use super::{Split, Stratum, balanced, groups};
use crate::error::{Error, Result, require};

/// How the rows of each cell, which is one combination of the strata's values, are dealt out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Allocation {
    /// Across folds, the size, each cell, and each level of the first two categorical columns
    /// differ by at most one row.
    #[default]
    Balanced,
    /// yaplf's rule: of a cell's n rows, fold j of k takes those from ⌊jn/k⌋ up to ⌊(j+1)n/k⌋.
    Contiguous,
}

/// Divides rows into folds or hold-out parts.
///
/// ```
/// use margrave::{Splitter, Stratum};
///
/// let splitter = Splitter::new(2)
///     .stratify(Stratum::categorical(["a", "a", "b", "b"]))
///     .stratify(Stratum::continuous([0.3, 0.1, 0.9, 0.2]))
///     .shuffle(7);
/// let folds = &splitter.assign(4)?[0];
/// assert!(folds[0] != folds[1] && folds[2] != folds[3]);
/// # Ok::<(), margrave::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Splitter {
    folds: usize,
    allocation: Allocation,
    seed: Option<u64>,
    repeats: usize,
    strata: Vec<Stratum>,
    groups: Option<Levels>,
}

impl Splitter {
    /// So many folds of consecutive rows, until strata or a seed say otherwise.
    pub fn new(folds: usize) -> Self {
        let allocation = Allocation::default();
        Self { folds, allocation, seed: None, repeats: 1, strata: Vec::new(), groups: None }
    }

    /// Sets the allocation.
    pub fn allocation(self, allocation: Allocation) -> Self {
        Self { allocation, ..self }
    }

    /// Shuffles the rows. A seed gives the same folds on every platform and in every release.
    pub fn shuffle(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Divides the rows this many times, each time shuffled anew.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// Adds a column to stratify on. Earlier columns get the stronger promises.
    pub fn stratify(mut self, stratum: Stratum) -> Self {
        self.strata.push(stratum);
        self
    }

    /// Keeps rows with the same value together. The strata are then balanced as far as they can be.
    pub fn groups<T: Hash + Eq>(self, groups: impl IntoIterator<Item = T>) -> Self {
        Self { groups: Some(Levels::new(groups)), ..self }
    }

    /// For each repeat, the fold of each row.
    pub fn assign(&self, rows: usize) -> Result<Vec<Vec<usize>>> {
        require(self.folds >= 2, "the number of folds", self.folds, "at least 2")?;
        require(self.repeats >= 1, "the number of repeats", 0, "at least 1")?;
        if self.repeats > 1 && self.seed.is_none() {
            let fault =
                "without shuffling every repeat has the same folds; shuffle, or repeat once";
            return Err(Error::Incompatible(fault.into()));
        }
        self.check(rows, self.folds, "folds")?;
        check_size(self.repeats, rows)?;
        let assign = |repeat| self.deal(rows, &vec![1; self.folds], true, repeat as u64);
        (0..self.repeats).map(assign).collect()
    }

    /// For each repeat and each fold, that fold's rows to test on and the others to train on.
    pub fn splits(&self, rows: usize) -> Result<Vec<Split>> {
        let repeats = self.assign(rows)?;
        check_size(self.folds.saturating_mul(self.repeats), rows)?;
        let splits = repeats.iter().map(|folds| Split::from_folds(folds));
        Ok(splits.collect::<Result<Vec<_>>>()?.concat())
    }

    /// As [`splits`](Self::splits), of these rows alone: the inner folds of a nested validation.
    ///
    /// # Panics
    /// If a row is beyond the end of a stratum or of the groups.
    pub fn splits_within(&self, rows: &[usize]) -> Result<Vec<Split>> {
        let strata = self.strata.iter().map(|stratum| stratum.select(rows)).collect();
        let groups = self.groups.as_ref().map(|groups| groups.select(rows));
        let splits = Self { strata, groups, ..*self }.splits(rows.len())?;
        Ok(splits.into_iter().map(|split| split.renumbered(rows)).collect())
    }

    /// The rows of each part, for parts in these proportions, such as 3, 1, 1 or 0.8, 0.2.
    /// The numbers of folds and repeats play no part.
    pub fn hold_out(&self, rows: usize, proportions: &[f64]) -> Result<Vec<Vec<usize>>> {
        let total: f64 = proportions.iter().sum();
        let valid = proportions.len() >= 2 && proportions.iter().all(|&share| share > 0.0);
        let shown = format!("{proportions:?}");
        require(
            valid && total.is_finite(),
            "the list of parts",
            shown,
            "two or more positive shares",
        )?;
        self.check(rows, proportions.len(), "parts")?;
        let (mut sizes, mut share, mut taken) = (Vec::new(), 0.0, 0);
        for (part, proportion) in proportions.iter().enumerate() {
            share += proportion / total;
            let most = rows - (proportions.len() - 1 - part);
            let end = ((share * rows as f64).round() as usize).clamp(taken + 1, most);
            sizes.push(end - std::mem::replace(&mut taken, end));
        }
        let mut parts = vec![Vec::new(); sizes.len()];
        (self.deal(rows, &sizes, false, 0)?.into_iter().enumerate())
            .for_each(|(row, part)| parts[part].push(row));
        Ok(parts)
    }

    fn check(&self, rows: usize, parts: usize, noun: &str) -> Result<()> {
        let groups =
            self.groups.iter().map(|groups| ("the groups have".into(), groups.codes.len()));
        let strata = (1..).zip(&self.strata).map(|(at, s)| (format!("stratum {at} has"), s.rows()));
        if let Some((what, length)) = strata.chain(groups).find(|(_, length)| *length != rows) {
            let fault = format!("{what} {length} values for {rows} rows; give one for each row");
            return Err(Error::Data(fault));
        }
        let (units, name) = self.groups.as_ref().map_or((rows, "rows"), |g| (g.count, "groups"));
        if parts > units {
            let fault = format!("{parts} {noun} cannot be made of {units} {name}; ask for fewer");
            return Err(Error::Data(fault));
        }
        Ok(())
    }

    /// The part of each row, for parts whose sizes are in proportion to `sizes`.
    fn deal(
        &self,
        rows: usize,
        sizes: &[usize],
        are_folds: bool,
        repeat: u64,
    ) -> Result<Vec<usize>> {
        let mut random = Random::new(self.seed, repeat);
        match (&self.groups, self.allocation) {
            (Some(groups), _) => Ok(groups::deal(groups, &self.strata, sizes, &mut random)),
            (None, Allocation::Contiguous) => contiguous(&self.strata, rows, sizes, &mut random),
            (None, Allocation::Balanced) if are_folds => {
                Ok(balanced::folds(&self.strata, rows, sizes.len(), &mut random))
            }
            (None, Allocation::Balanced) => Ok(balanced::parts(&self.strata, sizes, &mut random)),
        }
    }
}

fn contiguous(
    strata: &[Stratum],
    rows: usize,
    sizes: &[usize],
    random: &mut Random,
) -> Result<Vec<usize>> {
    let categorical: Vec<&Levels> = strata.iter().filter_map(Stratum::levels).collect();
    let mut cell = Levels::combined(&categorical, rows);
    // The rule knows only categories, and a cell of one row would always go to the last fold.
    for values in strata.iter().filter_map(Stratum::continuous_values) {
        let bins = (rows / (cell.count * sizes.len())).clamp(1, 4);
        cell = Levels::combined(&[&cell, &Levels::bins(values, bins)], rows);
    }
    let mut ends = sizes.to_vec();
    (1..ends.len()).for_each(|part| ends[part] += ends[part - 1]);
    let (mut parts, mut is_used) = (vec![0; rows], vec![false; sizes.len()]);
    for members in Cells::new(&cell, None, random).iter() {
        let scaled = |end: usize| end as u64 * members.len() as u64 / ends[ends.len() - 1] as u64;
        for (position, &row) in (0..).zip(members) {
            parts[row] = ends.partition_point(|&end| scaled(end) <= position);
            is_used[parts[row]] = true;
        }
    }
    match is_used.iter().position(|used| !used) {
        None => Ok(parts),
        Some(part) => Err(Error::Data(format!(
            "the contiguous allocation leaves fold {part} empty, because every combination of the \
             strata is rare; use the balanced allocation, or fewer folds"
        ))),
    }
}
