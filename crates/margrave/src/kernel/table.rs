//! The dot products among all rows, computed once for every gamma and fold of a search.
//!
//! A fit reads only the products among its own rows. The others reach it through the centre that
//! they are measured from, which changes nothing but the rounding in f64.

use std::sync::Mutex;

use super::frame::{Frame, Placement};
use super::outputs::{Output, Outputs};
use super::rounding::{self, Dot};
use super::source::{Keeping, Source, Strip, square};
use super::tiles::Tiles;
use super::{Block, Kernel, Memory};
use crate::data::Matrix;
use crate::error::Result;
use crate::run::Run;
use crate::simd::{Aligned, Formula, Isa, Measure, PADDING, Real, prefetch};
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
    is_centred: bool,
    terms: usize,
    /// The storage of caches that are done with. Those of a search are all of one size.
    spares: Mutex<Vec<Memory>>,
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

    /// For kernels of this kind, if their values are dear enough.
    pub fn new(features: &Matrix, kernel: &Kernel, run: &Run) -> Result<Option<Self>> {
        let Some(placement) = Placement::fast(&kernel.with_gamma(1.0)) else { return Ok(None) };
        let rows: Vec<u32> = (0..features.rows() as u32).collect();
        let frame = Frame::new(features, &rows, WIDEST);
        if frame.cost() < CHEAPEST_TABLED {
            return Ok(None);
        }
        let is_centred = placement.formula == Formula::Exp2;
        let placement = if is_centred { Placement::CENTRED } else { Placement::raw(Formula::Dot) };
        let points = frame.place(features, 0..rows.len(), placement);
        let terms = rows.iter().map(|&row| points.terms(row)).max().unwrap_or_default();
        let tiles = Tiles { formula: Formula::Dot, points: points.into(), cost: frame.cost() };
        Ok(Some(Self {
            products: square(&tiles, &rows, run)?,
            is_centred,
            terms,
            spares: Mutex::default(),
        }))
    }
}

/// One kernel's values from a table.
#[derive(Clone)]
pub(crate) struct Tabled<'a> {
    rows: TableRows<'a>,
    formula: Formula,
    /// The factor on a product.
    scale: f64,
    /// For each row of the table, its scaled product with itself.
    squares: Vec<f64>,
}

impl<'a> Tabled<'a> {
    /// `None` if the table is not exact enough for this kernel.
    pub fn new(rows: TableRows<'a>, kernel: &Kernel) -> Option<Self> {
        let (placement, Table { products, is_centred, terms, .. }) =
            (Placement::fast(kernel)?, rows.table);
        let (formula, scale) = (placement.formula, placement.scale.powi(2));
        let diagonal = products.values.iter().step_by(products.stride + 1);
        let squares: Vec<f64> = diagonal.map(|square| scale * square).collect();
        let suits = |&square: &f64| match formula {
            Formula::Exp2 => *is_centred && rounding::is_near::<f64>(square, *terms),
            _ => !is_centred && square.is_finite(),
        };
        squares.iter().all(suits).then_some(Self { rows, formula, scale, squares })
    }

    /// Of each training row.
    pub(super) fn dots(&self) -> Vec<Dot> {
        let roundings = f64::ROUNDING * (self.rows.table.terms + 3) as f64;
        let dot = |square: f64| Dot { square, error: 2.0 * roundings * square };
        self.rows.rows.iter().map(|&row| dot(self.squares[row])).collect()
    }

    fn offset(&self, row: usize) -> f64 {
        if self.formula == Formula::Exp2 { -0.5 * self.squares[row] } else { 0.0 }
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
                Isa::chosen().finish::<f64, T>(self.formula, (own, measures), &products, out);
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

    fn keeping(&self) -> Keeping {
        Keeping::Whole
    }

    fn strip(&self, columns: &[u32]) -> Strip<'_, T> {
        self.strip_of(
            columns.iter().map(|&column| self.rows.rows[column as usize] as u32).collect(),
        )
    }
}

impl Tabled<'_> {
    /// Memory that an earlier problem has left, with nothing stored.
    pub fn spare_memory(&self) -> Option<Memory> {
        self.rows.table.spares.lock().ok()?.pop()
    }

    pub fn recycle(&self, memory: Memory) {
        if let Ok(mut spares) = self.rows.table.spares.lock() {
            spares.push(memory.cleared());
        }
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
