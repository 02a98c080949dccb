//! The kernel matrix of one problem on the CPU: a source of values, a precision and a cache.
//! No other problem shares that cache, so what it holds never depends on the threads.

use super::SKIP;
use super::cache::{Cache, RowState, STREAM_COST};
use super::memory::FEWEST_CACHED;
use super::source::{CHEAPEST_COPIED, CachePolicy, Source, fill, square};
use super::{Block, CachedRows, Demand, Gram, KernelCaches, RoundingBound, mutual, precision};
use crate::backend::{KernelMatrix, Precision, Profile, RowCache, Square, Targets, Violators};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::path::Path;
use crate::run::Run;
use crate::simd::Real;

/// From this cost on, a value is better stored and used for both its rows than computed for each.
const CHEAPEST_MUTUAL: usize = 64;
/// One product with w takes as long as this many values.
const THROUGH_W: usize = 64;
/// Rows are cached in batches of this share of those cached so far. Larger batches cache more rows
/// that never become support vectors. Smaller ones take more rounds, each a pass over the cache.
const BATCH_SHARE: f64 = 0.4;
const SMALLEST_BATCH: usize = 64;
/// A full cache moves to the active set if more than this share of that lies outside its domain, or
/// if the domain is this many times larger. Moving copies the whole cache; staying recomputes values.
const MOST_OUTSIDE: f64 = 0.1;
const WIDEST_DOMAIN: f64 = 1.25;

pub(super) struct CachedMatrix<'a> {
    gram: &'a Gram<'a>,
    run: &'a Run<'a>,
    /// The bytes that the cache may take.
    budget: usize,
    is_single: bool,
    memory: &'a mut KernelCaches,
    /// The storage of the last block in f64.
    double: Block<f64>,
}

/// Evaluates `$body` with the source and the cache of the matrix's precision.
macro_rules! current {
    ($matrix:ident, $source:pat, $(&$mutable:ident)? $cache:ident => $body:expr) => {
        match $matrix.gram.single().filter(|_| $matrix.is_single) {
            Some($source) => {
                let $cache = &$($mutable)? $matrix.memory.single;
                $body
            }
            None => {
                let ($source, $cache) = ($matrix.gram.double(), &$($mutable)? $matrix.memory.double);
                $body
            }
        }
    };
}

impl KernelMatrix for CachedMatrix<'_> {
    fn profile(&self) -> Profile<'_> {
        Profile {
            is_single: self.is_single,
            is_stored: self.policy() != CachePolicy::Never
                || *self.gram.kernel() == Kernel::Precomputed,
            cost: current!(self, source, _cache => source.cost()),
            most_terms: if self.gram.linear().is_some() { THROUGH_W } else { usize::MAX },
            rounding: self.gram.bound(self.is_single),
        }
    }

    fn block(&mut self, rows: &[u32]) -> Result<(Square<'_>, &RoundingBound)> {
        let rounding = self.gram.bound(self.is_single);
        if let Some(source) = self.gram.single().filter(|_| self.is_single) {
            let KernelCaches { single, block, block_rows, .. } = &mut *self.memory;
            if block_rows != rows {
                block_rows.clear();
                fill_block((source, single), rows, block, self.run)?;
                block_rows.extend(rows);
            }
            return Ok((Square::Single(block), rounding));
        }
        self.run.note(Path::Double);
        (self.memory.block, self.memory.block_rows) = Default::default();
        fill_block((self.gram.double(), &self.memory.double), rows, &mut self.double, self.run)?;
        if self.gram.is_foreign() {
            check_finite(&self.double, rows)?;
        }
        Ok((Square::Double(&self.double), rounding))
    }

    fn update_gradient(&mut self, moves: &[(u32, f64)], targets: Targets) -> Result<usize> {
        let (Targets { rows, gradient: sums, errors }, profile) = (targets, self.profile());
        let wanted = profile.rounding.add_errors(moves, rows, errors);
        if let Some(linear) = self.gram.linear() {
            linear.add_products(&linear.combine(moves), rows, sums);
            return self
                .run
                .check_cancelled()
                .map(|()| wanted * profile.cost_of_moves(moves.len()));
        }
        current!(self, source, cache => {
            if cache.domain() == 0 {
                return source.add_moves(moves, (rows, sums), self.run).map(|()| wanted * moves.len() * source.cost());
            }
            // The update of an uncached row reads its whole line, however few the moves are.
            let reads_lines = moves.len() * source.cost() > cache.slots() * STREAM_COST * 2;
            cache.add_moves(moves, (rows, sums), reads_lines);
            let mut computed = 0;
            for state in [RowState::Cached, RowState::Cacheable, RowState::Outside] {
                let own = Vec::from_iter(moves.iter().copied().filter(|m| cache.state(m.0) == state));
                let lacks = |&row: &u32| match (state, cache.state(row)) {
                    (RowState::Cached | RowState::Cacheable, RowState::Cached) => SKIP,
                    (RowState::Cached, RowState::Cacheable) if reads_lines => SKIP,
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

    fn gradient(
        &self,
        precision: Precision,
        support: &[(u32, f64)],
        rows: &[u32],
    ) -> Result<Option<Vec<(f64, f64)>>> {
        if precision == Precision::Cached {
            return Ok(self.resum(support, rows));
        }
        Ok(Some(
            self.reconstruct(precision, support, rows)?.into_iter().map(|sum| (sum, 0.0)).collect(),
        ))
    }

    fn switch_to_double(&mut self) {
        (self.is_single, self.memory.single) = (false, Cache::default());
    }

    fn cache(&mut self) -> Option<&mut dyn RowCache> {
        if self.policy() == CachePolicy::Never { None } else { Some(self) }
    }
}

impl RowCache for CachedMatrix<'_> {
    fn extend(
        &mut self,
        rows: &[u32],
        violators: Violators,
        can_shrink: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Vec<u32>>> {
        self.open(rows)?;
        let (mut batch, outside) = self.next_batch(rows, violators);
        let has_strayed = outside as f64 > MOST_OUTSIDE * rows.len() as f64;
        let (room, domain) = current!(self, _, cache => (cache.room(self.budget), cache.domain()));
        if has_strayed || batch.len() > room {
            if rows.len() > self.side() && can_shrink() {
                return Ok(None);
            }
            if has_strayed || domain as f64 > WIDEST_DOMAIN * rows.len() as f64 {
                self.run.note(Path::Refocus);
                self.focus(rows)?;
                batch = self.next_batch(rows, violators).0;
            }
        }
        self.insert(batch.iter().map(|&position| rows[position as usize]).collect())?;
        Ok(Some(self.positions(rows, RowState::Cached)))
    }

    fn prefetch(&mut self, rows: &[u32], likely: Vec<u32>) -> Result<()> {
        self.open(rows)?;
        self.insert(if self.policy() == CachePolicy::Whole { rows.to_vec() } else { likely })
    }

    fn arrange(&self, positions: &mut [u32], rows: &[u32]) {
        current!(self, source, cache => {
            let key = |row: u32| (cache.slot(row), source.group(row));
            positions.sort_by_cached_key(|&position| key(rows[position as usize]));
        })
    }

    fn rows(&self) -> CachedRows<'_> {
        CachedRows(&self.memory.single)
    }
}

impl<'a> CachedMatrix<'a> {
    pub fn new(
        gram: &'a Gram<'a>,
        demand: Demand,
        memory: &'a mut KernelCaches,
        run: &'a Run,
    ) -> Self {
        let is_single = gram.single().is_some() && precision::trains_in_single(demand);
        match is_single {
            true => memory.double = Cache::default(),
            false => memory.single = Cache::default(),
        }
        if let Some(table) = gram.table().filter(|_| is_single && memory.single.domain() == 0) {
            memory.single.spare = table.pool().take();
        }
        if memory.block_rows.is_empty() {
            memory.block = gram.pool.take();
        }
        Self { gram, run, budget: demand.cache_bytes, is_single, memory, double: Block::default() }
    }

    /// Unlike LIBSVM, it caches nothing for rows of few features: computing a value beats fetching it.
    fn policy(&self) -> CachePolicy {
        if self.side() < FEWEST_CACHED || self.gram.linear().is_some() {
            return CachePolicy::Never;
        }
        current!(self, source, _cache => source.policy())
    }

    /// The most rows among which the cache can hold every value.
    fn side(&self) -> usize {
        if self.is_single {
            Cache::<f32>::side(self.budget)
        } else {
            Cache::<f64>::side(self.budget)
        }
    }

    /// The positions of the rows that are in this state.
    pub fn positions(&self, rows: &[u32], wanted: RowState) -> Vec<u32> {
        current!(self, _, cache => {
            (0..).zip(rows).filter(|(_, row)| cache.state(**row) == wanted).map(|at| at.0).collect()
        })
    }

    /// The positions to cache next, and the number of rows outside the cache's domain.
    fn next_batch(&self, rows: &[u32], violators: Violators) -> (Vec<u32>, usize) {
        let [cached, outside] =
            [RowState::Cached, RowState::Outside].map(|own| self.positions(rows, own));
        let size = ((BATCH_SHARE * cached.len() as f64) as usize).max(SMALLEST_BATCH);
        let batch = match self.policy() {
            CachePolicy::Whole => self.positions(rows, RowState::Cacheable),
            _ => violators(&[&cached[..], &outside].concat(), size),
        };
        (batch, outside.len())
    }

    /// Gives an empty cache these rows as its domain.
    fn open(&mut self, rows: &[u32]) -> Result<()> {
        if current!(self, _, cache => cache.domain()) == 0 { self.focus(rows) } else { Ok(()) }
    }

    /// Narrows or moves the cache's domain to these rows.
    pub fn focus(&mut self, rows: &[u32]) -> Result<()> {
        let mut domain = rows.to_vec();
        domain.sort_unstable();
        domain.dedup();
        current!(self, source, &mut cache => cache.focus(source, domain, self.budget, self.run))
    }

    /// Caches these rows, as far as they are in the domain and there is room.
    pub fn insert(&mut self, rows: Vec<u32>) -> Result<()> {
        self.run.note(Path::Cache);
        current!(self, source, &mut cache => cache.insert(source, rows, self.budget, self.run))
    }

    /// The sums of some rows over the whole `support` (row, β), added up in f64 from the cache, each
    /// with a bound on its error. `None` if the cache lacks a value.
    fn resum(&self, support: &[(u32, f64)], rows: &[u32]) -> Option<Vec<(f64, f64)>> {
        let (cache, bound) = (&self.memory.single, self.gram.bound(true));
        let is_at_hand = !bound.relative.is_empty()
            && support.iter().all(|&(row, _)| cache.is_cached(row))
            && rows.iter().all(|&row| cache.covers(row));
        is_at_hand.then(|| {
            let mass = support.iter().map(|&(row, beta)| beta.abs() * bound.absolute[row as usize]);
            let mass: f64 = mass.sum();
            let bounded = |((sum, size), &row): ((f64, f64), &u32)| {
                (sum, size * bound.relative[row as usize] + mass * bound.absolute[row as usize])
            };
            cache.resum(support, &bound.relative, rows).into_iter().zip(rows).map(bounded).collect()
        })
    }

    /// The same sums from values computed afresh in f64. Both lists ascend by row.
    fn reconstruct(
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

fn fill_block<T: Real>(
    (source, cache): (&dyn Source<T>, &Cache<T>),
    rows: &[u32],
    block: &mut Block<T>,
    run: &Run,
) -> Result<()> {
    block.reshape(rows.len(), rows.len());
    let mut lines = block.lines(rows.len());
    if rows.iter().all(|&row| cache.is_cached(row)) {
        cache.gather(rows, &mut lines);
        return Ok(());
    }
    let mut distinct = rows.to_vec();
    distinct.dedup();
    // In regression a row has two variables.
    if source.cost() < CHEAPEST_COPIED || 4 * distinct.len() > 3 * rows.len() {
        return fill(source, (rows, &mut lines), (&[], &mut []), run);
    }
    let values = square(source, &distinct, run)?;
    let runs = rows.chunk_by(|a, b| a == b).enumerate();
    let places: Vec<usize> = runs.flat_map(|(place, run)| run.iter().map(move |_| place)).collect();
    for (out, &place) in lines.into_iter().zip(&places) {
        out.iter_mut().zip(&places).for_each(|(out, &at)| *out = values.row(place)[at]);
    }
    Ok(())
}

/// A kernel from the caller may give anything.
fn check_finite(block: &Block<f64>, rows: &[u32]) -> Result<()> {
    let Some(at) = block.values.iter().position(|value| !value.is_finite()) else { return Ok(()) };
    let (row, other) = (rows[at / block.stride] as usize, rows[at % block.stride]);
    let what = format!("with row {other} the kernel value");
    Err(Error::value(row, what, block.values[at], "a kernel must be finite"))
}
