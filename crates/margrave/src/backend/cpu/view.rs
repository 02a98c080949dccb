//! The kernel as the solver of one problem sees it: in one precision, and through its own cache.
//! No other problem shares that cache, so what it holds never depends on the threads.

use super::cache::{Cache, STREAM_COST, Standing};
use super::memory::FEWEST_HELD;
use super::source::{CHEAPEST_KEPT, Keeping, SKIP, Source, fill, square};
use super::{Block, Gram, HeldLines, Memory, Precision, mutual};
use crate::error::{Error, Result};
use crate::path::Path;
use crate::run::Run;
use crate::simd::Real;

/// From this cost on, a value is better stored and used for both its rows than computed for each.
const CHEAPEST_MUTUAL: usize = 64;

pub(crate) struct View<'a> {
    pub gram: &'a Gram<'a>,
    pub run: &'a Run<'a>,
    /// The bytes that the cache may take.
    budget: usize,
    is_single: bool,
    memory: Memory,
}

/// The rows whose kernel sums are kept up to date, with those sums and bounds on their errors.
pub(crate) struct Targets<'t> {
    pub rows: &'t [u32],
    pub sums: &'t mut [f64],
    pub errors: &'t mut [f64],
}

/// Evaluates `$body` with the source and the cache of the view's precision.
macro_rules! current {
    ($view:ident, $source:pat, $(&$mutable:ident)? $cache:ident => $body:expr) => {
        match $view.gram.single().filter(|_| $view.is_single) {
            Some($source) => {
                let $cache = &$($mutable)? $view.memory.single;
                $body
            }
            None => {
                let ($source, $cache) = ($view.gram.double(), &$($mutable)? $view.memory.double);
                $body
            }
        }
    };
}

impl<'a> View<'a> {
    pub fn new(gram: &'a Gram<'a>, run: &'a Run, budget: usize, memory: Memory) -> Self {
        Self { gram, run, budget, is_single: gram.single().is_some(), memory }
    }

    pub fn into_memory(self) -> Memory {
        self.memory
    }

    pub fn is_single(&self) -> bool {
        self.is_single
    }

    /// Chooses f32, which the kernel must have, or f64. Values in the other are forgotten.
    pub fn set_single(&mut self, is_single: bool) {
        self.is_single = is_single;
        match is_single {
            true => self.memory.double = Cache::default(),
            false => self.memory.single = Cache::default(),
        }
    }

    /// The cost of computing one value, in multiply-adds.
    pub fn cost(&self) -> usize {
        current!(self, source, _cache => source.cost())
    }

    /// The cost of bringing one row up to date with so many moves, without the cache.
    pub fn cost_of_moves(&self, moves: usize) -> usize {
        /// One product with w takes as long as this many values.
        const THROUGH_W: usize = 64;
        self.cost() * if self.gram.linear().is_some() { moves.min(THROUGH_W) } else { moves }
    }

    pub fn keeping(&self) -> Keeping {
        if self.side() < FEWEST_HELD || self.gram.linear().is_some() {
            return Keeping::Never;
        }
        current!(self, source, _cache => source.keeping())
    }

    /// The most rows among which the cache can hold every value.
    pub fn side(&self) -> usize {
        if self.is_single {
            Cache::<f32>::side(self.budget)
        } else {
            Cache::<f64>::side(self.budget)
        }
    }

    /// Sorts the `indices` of some `rows` into the order that a block among them needs.
    pub fn arrange(&self, indices: &mut [u32], rows: &[u32]) {
        current!(self, source, cache => if source.cost() >= CHEAPEST_KEPT {
            let key = |row: u32| (cache.slot(row), source.group(row));
            indices.sort_by_cached_key(|&index| key(rows[index as usize]));
        })
    }

    /// The positions of the rows that stand so.
    pub fn positions(&self, rows: &[u32], wanted: Standing) -> Vec<u32> {
        current!(self, _, cache => {
            (0..).zip(rows).filter(|(_, row)| cache.standing(**row) == wanted).map(|at| at.0).collect()
        })
    }

    /// The number of rows in the cache's domain.
    pub fn domain(&self) -> usize {
        current!(self, _, cache => cache.domain())
    }

    /// How many more rows the cache can hold.
    pub fn room(&self) -> usize {
        current!(self, _, cache => cache.room(self.budget))
    }

    /// Gives an empty cache these rows as its domain.
    pub fn open(&mut self, rows: &[u32]) -> Result<()> {
        if self.domain() == 0 { self.focus(rows) } else { Ok(()) }
    }

    /// Narrows or moves the cache's domain to these rows.
    pub fn focus(&mut self, rows: &[u32]) -> Result<()> {
        let mut domain = rows.to_vec();
        domain.sort_unstable();
        domain.dedup();
        current!(self, source, &mut cache => cache.focus(source, domain, self.budget, self.run))
    }

    /// Has the cache hold these rows, as far as they are in its domain and there is room.
    pub fn admit(&mut self, rows: Vec<u32>) -> Result<()> {
        self.run.note(Path::Cache);
        current!(self, source, &mut cache => cache.admit(source, rows, self.budget, self.run))
    }

    pub fn held_lines(&self) -> HeldLines<'_> {
        HeldLines(&self.memory.single)
    }

    pub fn single_block(&self, rows: &[u32], block: &mut Block<f32>) -> Result<()> {
        let Some(source) = self.gram.single() else { return Ok(()) };
        self.block((source, &self.memory.single), rows, block)
    }

    pub fn double_block(&self, rows: &[u32], block: &mut Block<f64>) -> Result<()> {
        self.block((self.gram.double(), &self.memory.double), rows, block)?;
        let values = if self.gram.is_foreign() { &*block.values } else { &[] };
        let Some(at) = values.iter().position(|value| !value.is_finite()) else { return Ok(()) };
        let what = format!("with row {} the kernel value", rows[at % block.stride]);
        Err(Error::value(
            rows[at / block.stride] as usize,
            what,
            values[at],
            "a kernel must be finite",
        ))
    }

    fn block<T: Real>(
        &self,
        (source, cache): (&dyn Source<T>, &Cache<T>),
        rows: &[u32],
        block: &mut Block<T>,
    ) -> Result<()> {
        block.reshape(rows.len(), rows.len());
        let mut lines = block.lines(rows.len());
        if rows.iter().all(|&row| cache.holds(row)) {
            cache.gather(rows, &mut lines);
            return Ok(());
        }
        let mut distinct = rows.to_vec();
        distinct.dedup();
        // In regression a row has two variables.
        if source.cost() < CHEAPEST_KEPT || 4 * distinct.len() > 3 * rows.len() {
            return fill(source, (rows, &mut lines), (&[], &mut []), self.run);
        }
        let values = square(source, &distinct, self.run)?;
        let runs = rows.chunk_by(|a, b| a == b).enumerate();
        let places: Vec<usize> =
            runs.flat_map(|(place, run)| run.iter().map(move |_| place)).collect();
        for (out, &place) in lines.into_iter().zip(&places) {
            out.iter_mut().zip(&places).for_each(|(out, &at)| *out = values.row(place)[at]);
        }
        Ok(())
    }

    /// sums[i] += Σ change·k(rows[i], row) over the `moves` (row, change), except where rows[i] is
    /// [`SKIP`]. A bound on the rounding is added to the errors. Returns the cost.
    pub fn add_moves(&self, moves: &[(u32, f64)], targets: Targets) -> Result<usize> {
        let Targets { rows, sums, errors } = targets;
        let wanted = self.add_errors(moves, rows, errors);
        if let Some(linear) = self.gram.linear() {
            linear.add_products(&linear.combine(moves), rows, sums);
            return self.run.check_cancelled().map(|()| wanted * self.cost_of_moves(moves.len()));
        }
        current!(self, source, cache => {
            if cache.domain() == 0 {
                return source.add_moves(moves, (rows, sums), self.run).map(|()| wanted * moves.len() * source.cost());
            }
            // A row that is not held learns of moves by reading its whole line, however few they are.
            let reads_lines = moves.len() * source.cost() > cache.slots() * STREAM_COST * 2;
            cache.add_moves(moves, (rows, sums), reads_lines);
            let mut computed = 0;
            for standing in [Standing::Held, Standing::Admissible, Standing::Outside] {
                let own = Vec::from_iter(moves.iter().copied().filter(|m| cache.standing(m.0) == standing));
                let lacks = |&row: &u32| match (standing, cache.standing(row)) {
                    (Standing::Held | Standing::Admissible, Standing::Held) => SKIP,
                    (Standing::Held, Standing::Admissible) if reads_lines => SKIP,
                    _ => row,
                };
                let lacking = if own.is_empty() { Vec::new() } else { rows.iter().map(lacks).collect() };
                let count = lacking.iter().filter(|&&row| row != SKIP).count();
                if count > 0 {
                    source.add_moves(&own, (&lacking, sums), self.run)?;
                    computed += count * own.len();
                }
            }
            Ok(computed * source.cost() + (wanted * moves.len() - computed) * STREAM_COST)
        })
    }

    /// Adds the most that `moves` can round the sums of these rows, and counts the rows.
    pub fn add_errors(&self, moves: &[(u32, f64)], rows: &[u32], errors: &mut [f64]) -> usize {
        let blur = &self.gram.blur(self.is_single).running;
        let travel: f64 =
            moves.iter().map(|&(row, change)| change.abs() * blur[row as usize]).sum();
        let targets = rows.iter().zip(errors).filter(|(row, _)| **row != SKIP);
        targets.map(|(&row, error)| *error += travel * blur[row as usize]).fold(0, |n, ()| n + 1)
    }

    /// The sums of some rows over the whole `support` (row, β), added up in f64 from the cache, each
    /// with a bound on its error. `None` if the cache lacks a value.
    pub fn recount(&self, support: &[(u32, f64)], rows: &[u32]) -> Option<Vec<(f64, f64)>> {
        let (cache, blur) = (&self.memory.single, self.gram.blur(true));
        let is_at_hand = !blur.relative.is_empty()
            && support.iter().all(|&(row, _)| cache.holds(row))
            && rows.iter().all(|&row| cache.covers(row));
        is_at_hand.then(|| {
            let mass = support.iter().map(|&(row, beta)| beta.abs() * blur.absolute[row as usize]);
            let mass: f64 = mass.sum();
            let bounded = |((sum, size), &row): ((f64, f64), &u32)| {
                (sum, size * blur.relative[row as usize] + mass * blur.absolute[row as usize])
            };
            cache
                .recount(support, &blur.relative, rows)
                .into_iter()
                .zip(rows)
                .map(bounded)
                .collect()
        })
    }

    /// The same sums from values computed afresh in f64. Both lists ascend by row.
    pub fn refresh(
        &self,
        precision: Precision,
        support: &[(u32, f64)],
        rows: &[u32],
    ) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; rows.len()];
        if let Some(linear) = self.gram.linear() {
            linear.add_products(&linear.combine(support), rows, &mut sums);
            return Ok(sums);
        }
        let source =
            if precision == Precision::Check { self.gram.check() } else { self.gram.double() };
        let is_shared =
            |row: &u32| source.cost() >= CHEAPEST_MUTUAL && rows.binary_search(row).is_ok();
        let (shared, others): (Vec<_>, Vec<_>) =
            support.iter().partition(|term| is_shared(&term.0));
        source.add_moves(&others, (rows, &mut sums), self.run)?;
        let (mutual, mut unshared) = (mutual::sums(source, &shared, self.run)?, rows.to_vec());
        for (row, sum) in unshared.iter_mut().zip(&mut sums) {
            if let Ok(at) = shared.binary_search_by_key(row, |term| term.0) {
                (*row, *sum) = (SKIP, *sum + mutual[at]);
            }
        }
        source.add_moves(&shared, (&unshared, &mut sums), self.run)?;
        Ok(sums)
    }
}
