//! The dot products among all rows, computed once for every gamma and fold of a search. Under the
//! Manhattan metric, sums of minima take their place.
//!
//! A fit reads only the products among its own rows. The others reach it through the centre that
//! they are measured from, which changes nothing but the rounding in f64.

use super::Block;
use super::fixed_point_tile::Measure;
use super::frame::Frame;
use super::outputs::{Output, Outputs};
use super::placement::Placement;
use super::pool::Pool;
use super::precision;
use super::rounding::CHECK_ERROR;
use super::source::{CachePolicy, Source, Strip, square};
use super::tiles::Tiles;
use crate::data::Matrix;
use crate::error::Result;
use crate::kernel::{Dot, Kernel, Metric};
use crate::run::Run;
use crate::simd::{Aligned, Isa, PADDING, Real, prefetch};
use crate::threads;

/// Of fetching a product and finishing its value, in multiply-adds.
const COST: usize = 64;
/// Cheaper values are computed about as fast as they are looked up.
const CHEAPEST_TABLED: usize = 96;
/// A row of the table is read in a stream if its strips are this long.
const WIDEST: usize = 1024;
/// Held-out rows that are evaluated together. Fewer would read each row of the table more often.
const HELD_OUT_PER_TASK: usize = 256;

pub(crate) struct Table {
    products: Block<f64>,
    placement: Placement,
    /// Of each row, as the error bounds mean it.
    sizes: Vec<f64>,
    terms: usize,
    /// For the storage of caches. Those of a search are all of one size.
    pool: Pool,
}

/// Some rows of a table, in the order of a training.
#[derive(Clone, Copy)]
pub(crate) struct TableRows<'a> {
    pub table: &'a Table,
    pub rows: &'a [usize],
}

impl Table {
    pub fn bytes(rows: usize) -> usize {
        rows.saturating_mul(rows.next_multiple_of(PADDING) * size_of::<f64>())
    }

    /// For kernels of this kind, if their values are costly enough.
    pub fn new(features: &Matrix, kernel: &Kernel, run: &Run) -> Result<Option<Self>> {
        let Some(formula) = kernel.formula() else { return Ok(None) };
        let rows: Vec<u32> = (0..features.rows() as u32).collect();
        let frame = Frame::new(features, &rows, WIDEST);
        if frame.cost() < CHEAPEST_TABLED {
            return Ok(None);
        }
        let placement = Placement::fast(formula).bare();
        let points = frame.place(features, 0..rows.len(), placement);
        let terms = rows.iter().map(|&row| points.terms(row)).max().unwrap_or_default();
        let sizes = rows.iter().map(|&row| placement.size(&points, row)).collect();
        let tiles = Tiles { placement, points: points.into(), cost: frame.cost() };
        Ok(Some(Self {
            products: square(&tiles, &rows, run)?,
            placement,
            sizes,
            terms,
            pool: Pool::default(),
        }))
    }
}

/// One kernel's values from a table.
#[derive(Clone)]
pub(crate) struct Tabled<'a> {
    rows: TableRows<'a>,
    placement: Placement,
    /// The factor on a product.
    scale: f64,
    /// For each row of the table, its scaled product with itself.
    squares: Vec<f64>,
}

impl<'a> Tabled<'a> {
    /// `None` if the table is not exact enough for this kernel.
    pub fn new(rows: TableRows<'a>, kernel: &Kernel) -> Option<Self> {
        let (placement, table) = (Placement::fast(kernel.formula()?), rows.table);
        let scale = placement.metric.term(placement.scale);
        let diagonal = table.products.values.iter().step_by(table.products.stride + 1);
        let squares: Vec<f64> = diagonal.map(|square| scale * square).collect();
        let suits = |&size: &f64| match placement.cancels() {
            true => precision::is_near(scale * size, table.terms),
            false => size.is_finite(),
        };
        // The linear kernel has w, and needs no table.
        let serves = *kernel != Kernel::Linear && placement.bare() == table.placement;
        (serves && table.sizes.iter().all(suits)).then_some(Self {
            rows,
            placement,
            scale,
            squares,
        })
    }

    /// Of each training row.
    pub(super) fn dots(&self) -> Vec<Dot> {
        let Table { sizes, terms, .. } = self.rows.table;
        let dot = |size: f64| match self.placement.metric {
            Metric::SquaredEuclidean => {
                Dot { size, error: 2.0 * f64::ROUNDING * (terms + 3) as f64 * size }
            }
            // The errors of two rows add up, and `new` has checked each.
            Metric::Manhattan => Dot { size, error: 4.0 * CHECK_ERROR },
        };
        self.rows.rows.iter().map(|&row| dot(self.scale * sizes[row])).collect()
    }

    fn offset(&self, row: usize) -> f64 {
        self.placement.offset(self.squares[row], 0.0)
    }

    /// The values of training rows against any `columns` of the table.
    fn strip_of<T: Real>(&self, columns: Vec<u32>) -> Strip<'_, T> {
        let padded = columns.len().next_multiple_of(PADDING);
        let (scales, mut offsets) = (Aligned::filled(padded, 1.0), Aligned::zeros(padded));
        offsets.iter_mut().zip(&columns).for_each(|(out, &at)| *out = self.offset(at as usize));
        Box::new(move |rows, out| {
            let (measures, mut products) =
                (Measure { scale: &*scales, offset: &*offsets }, Aligned::zeros(padded));
            let line_of =
                |index: usize| self.rows.table.products.row(self.rows.rows[rows[index] as usize]);
            for (index, out) in out.iter_mut().enumerate() {
                let (row, line) = (self.rows.rows[rows[index] as usize], line_of(index));
                let next = line_of((index + 1) % rows.len());
                for (products, columns) in products.chunks_mut(4).zip(columns.chunks(4)) {
                    prefetch(next, columns[0] as usize);
                    products
                        .iter_mut()
                        .zip(columns)
                        .for_each(|(out, &at)| *out = line[at as usize]);
                }
                let own = Measure { scale: self.scale, offset: self.offset(row) };
                Isa::chosen().finish::<f64, T>(
                    self.placement.formula,
                    (own, measures),
                    &products,
                    out,
                );
            }
        })
    }
}

impl<T: Real> Source<T> for Tabled<'_> {
    fn cost(&self) -> usize {
        COST
    }

    fn widest(&self) -> usize {
        WIDEST
    }

    fn policy(&self) -> CachePolicy {
        CachePolicy::Whole
    }

    fn strip(&self, columns: &[u32]) -> Strip<'_, T> {
        self.strip_of(
            columns.iter().map(|&column| self.rows.rows[column as usize] as u32).collect(),
        )
    }
}

impl Tabled<'_> {
    pub(super) fn pool(&self) -> &Pool {
        &self.rows.table.pool
    }

    /// The outputs of some other rows of the table, row after row, if it gives
    /// them within `tol`. The terms of the outputs refer to the `support`, which are training rows.
    pub fn outputs(
        &self,
        (support, outputs): (&[usize], &[Output]),
        held_out: &[usize],
        tol: f64,
    ) -> Option<Vec<f64>> {
        if !Output::are_modest(outputs, tol) {
            return None;
        }
        let sums = Outputs::<f64>::new(support.iter().map(|&row| row as u32).collect(), outputs);
        let mut values = vec![0.0; held_out.len() * outputs.len()];
        let tasks = held_out.chunks(HELD_OUT_PER_TASK);
        let tasks = tasks.zip(values.chunks_mut(HELD_OUT_PER_TASK * outputs.len()));
        threads::for_each(COST * held_out.len() * support.len(), tasks, |(rows, out)| {
            sums.evaluate(rows.len(), self.strip_of(rows.iter().map(|&r| r as u32).collect()), out);
        });
        values.iter().all(|value| value.is_finite()).then_some(values)
    }
}
