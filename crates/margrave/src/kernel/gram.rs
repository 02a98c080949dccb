//! The kernel matrix of the training rows, computed as the solver asks for it and never stored.

use std::sync::{Mutex, OnceLock};

use super::Kernel;
use super::frame::{Frame, Placement, squared_norm};
use super::linear::LinearRows;
use super::plain::Plain;
use super::rounding::{self, Travel};
use super::store::{Store, store_bytes};
use crate::data::Matrix;
use crate::error::{Error, Result};
use crate::run::Run;
use crate::simd::{Aligned, Formula, Isa, NARROW_TERMS, PADDING, Panels, Points, Real};
use crate::threads;

/// In a list of rows, one whose sum is to be left alone.
pub(crate) const SKIP: u32 = u32::MAX;
/// Moved rows are packed this many at a time: the panels stay in cache, and f32 sums stay short.
const PACKED_AT_ONCE: usize = 256;
/// With more sparse columns, the panels of those rows would outgrow a megabyte of cache.
const WIDEST_IN_PANELS: usize = 768;
/// Fewer entries than this are packed by one thread.
const SHORTEST_SHARED_PACKING: usize = 1 << 15;
/// The rows of one task. A multiple of the tile's height.
const ROWS_PER_TASK: usize = 192;
/// What the exponential and the summation add to a kernel value's cost, in multiply-adds.
const FINISH_COST: usize = 12;
/// The cost of a value without a tile.
const PLAIN_COST: usize = 64;
/// Products of two kernel values and two multipliers must stay finite.
const LARGEST_VALUE: f64 = 1e150;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Single,
    /// f64 by the faster formula of f32, where that is exact enough to check f32 against.
    Check,
    Double,
}

impl Precision {
    pub fn of<T: Real>() -> Self {
        if size_of::<T>() == size_of::<f32>() { Self::Single } else { Self::Double }
    }
}

pub(crate) struct Gram<'a> {
    features: &'a Matrix<'a>,
    kernel: Kernel,
    isa: Isa,
    /// The rows that take part in training.
    rows: Vec<u32>,
    frame: Option<Frame>,
    single: Option<Points<f32>>,
    store: Option<Store>,
    stored_bytes: usize,
    /// Made at first need, which a sound f32 fit may never have.
    double: OnceLock<Double>,
    check: OnceLock<Option<Points<f64>>>,
    /// Blocks that earlier fits are done with. Fresh memory costs more to touch than to fill.
    spare_blocks: Mutex<Vec<Block<f32>>>,
    /// For each row, m with |k(i, j)| ≤ m_i·m_j. Empty if that holds for m = 1.
    magnitudes: Vec<f64>,
}

enum Double {
    Tiles(Formula, Points<f64>),
    Plain(Plain),
}

/// A square part of the kernel matrix.
#[derive(Default)]
pub(crate) struct Block<T> {
    pub values: Aligned<T>,
    pub stride: usize,
}

impl<'a> Gram<'a> {
    /// `kernel` is resolved, and the features are finite. `classes` divides the rows that take
    /// part, and kernel values may take `budget` bytes.
    pub fn new(
        features: &'a Matrix<'a>,
        kernel: &Kernel,
        classes: &[Vec<u32>],
        budget: usize,
    ) -> Result<Self> {
        let mut rows = classes.concat();
        rows.sort();
        let has_tiles = !matches!(kernel, Kernel::Precomputed | Kernel::Custom(_));
        let frame = has_tiles.then(|| Frame::new(features, &rows, WIDEST_IN_PANELS));
        let single = match (kernel, &frame, kernel.gamma()) {
            (Kernel::Rbf { .. }, Some(frame), Some(gamma)) => {
                let points = frame.place(features, 0..features.rows(), Placement::gaussian(gamma));
                rounding::suits_single(&points, &rows).then_some(points)
            }
            _ => None,
        };
        let (kernel, isa, double) = (kernel.clone(), Isa::chosen(), OnceLock::new());
        let mut gram = Self {
            features,
            kernel,
            isa,
            rows,
            frame,
            single,
            store: None,
            stored_bytes: 0,
            double,
            check: OnceLock::new(),
            spare_blocks: Mutex::default(),
            magnitudes: Vec::new(),
        };
        if let Some(bytes) = store_bytes(features.rows(), classes.len(), gram.cost(), budget)
            .filter(|_| gram.has_single())
        {
            gram.store = Store::new(isa, gram.cost(), features.rows(), classes);
            gram.stored_bytes = if gram.store.is_some() { bytes } else { 0 };
        }
        gram.magnitudes = gram.measure_magnitudes()?;
        Ok(gram)
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    pub fn features(&self) -> &Matrix<'a> {
        self.features
    }

    /// The part of the budget that is set aside for stored values.
    pub fn stored_bytes(&self) -> usize {
        self.stored_bytes
    }

    pub fn has_single(&self) -> bool {
        self.single.is_some()
    }

    #[inline]
    pub fn magnitude(&self, row: u32) -> f64 {
        self.magnitudes.get(row as usize).copied().unwrap_or(1.0)
    }

    /// The cost of one kernel value, in multiply-adds.
    pub fn cost(&self) -> usize {
        match &self.frame {
            Some(frame) if frame.is_sparse() => 2 * frame.terms + FINISH_COST,
            Some(frame) => frame.terms + FINISH_COST,
            None => PLAIN_COST,
        }
    }

    /// What it costs one row, in kernel values, to learn of so many moves.
    pub fn values_for(&self, moves: usize) -> usize {
        const THROUGH_W: usize = 64;
        if self.kernel == Kernel::Linear { moves.min(THROUGH_W) } else { moves }
    }

    /// The (column, value) of the point that the linear kernel's rows are measured from.
    pub fn centre(&self) -> impl Iterator<Item = (u32, f64)> {
        let frame = self.frame.iter();
        frame.flat_map(|frame| frame.columns().iter().copied().zip(frame.centre().iter().copied()))
    }

    /// Under the linear kernel, c·(x − c) of each row and c·c, where c is the centre.
    pub fn products_with_centre(&self) -> (Vec<f64>, f64) {
        let (Some(linear), Some(frame)) = (self.linear(), &self.frame) else {
            return (Vec::new(), 0.0);
        };
        let mut products = vec![0.0; self.features.rows()];
        linear.add_products(
            frame.centre(),
            &Vec::from_iter(0..products.len() as u32),
            &mut products,
        );
        (products, squared_norm(frame.centre()))
    }

    /// The rows, if the kernel is their dot product.
    pub fn linear(&self) -> Option<LinearRows<'_>> {
        let frame = self.frame.as_ref().filter(|_| self.kernel == Kernel::Linear)?;
        let Double::Tiles(_, points) = self.double() else { return None };
        Some(LinearRows { isa: self.isa, points, terms: frame.terms })
    }

    pub fn borrow_block(&self) -> Block<f32> {
        self.spare_blocks.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default()
    }

    pub fn return_block(&self, block: Block<f32>) {
        if let Ok(mut spare) = self.spare_blocks.lock() {
            spare.push(block);
        }
    }

    pub fn single_block(&self, rows: &[u32], block: &mut Block<f32>) {
        let Some(points) = &self.single else { return };
        let compute =
            |rows: &[u32], block: &mut _| self.tile_block(Formula::Exp2, points, rows, block);
        match &self.store {
            Some(store) => store.block(rows, block, compute),
            None => compute(rows, block),
        }
    }

    pub fn double_block(&self, rows: &[u32], block: &mut Block<f64>) -> Result<()> {
        match self.double() {
            Double::Tiles(formula, points) => self.tile_block(*formula, points, rows, block),
            Double::Plain(plain) => {
                block.reshape(rows.len(), rows.len());
                let lines = block.values.chunks_mut(block.stride).zip(rows);
                threads::for_each(rows.len() * rows.len() * PLAIN_COST, lines, |(line, &row)| {
                    line.fill(0.0);
                    let (row, others) = ((self.features, row as usize), (self.features, rows));
                    plain.for_each_value(row, others, |position, value| line[position] = value);
                });
                if let Some(at) = block.values.iter().position(|value| !value.is_finite()) {
                    let what = format!("with row {} the kernel value", rows[at % block.stride]);
                    let (row, remedy) = (rows[at / block.stride], "a kernel must be finite");
                    return Err(Error::value(row as usize, what, block.values[at], remedy));
                }
            }
        }
        Ok(())
    }

    /// sums[i] += Σ change·k(rows[i], row) over the `moves` (row, change), except where rows[i] is
    /// [`SKIP`]. A bound on the rounding is added to `errors`.
    pub fn add_moves(
        &self,
        precision: Precision,
        moves: &[(u32, f64)],
        targets: Targets,
        run: &Run,
    ) -> Result<()> {
        let Targets { rows, sums, errors } = targets;
        if let (Precision::Single, Some(points), Some(store)) =
            (precision, &self.single, &self.store)
        {
            for moves in moves.chunks(PACKED_AT_ONCE) {
                store.add_moves(points, moves, rows, sums);
                run.check_cancelled()?;
            }
            self.add_errors(precision, self.travel(precision, moves, true), rows, errors);
            return Ok(());
        }
        if let Some(linear) = self.linear() {
            linear.add_products(&linear.combine(moves), rows, sums);
            self.add_errors(precision, self.travel(precision, moves, false), rows, errors);
            return run.check_cancelled();
        }
        // Four groups share one pass over the rows and one wake-up of the threads.
        for moves in moves.chunks(4 * PACKED_AT_ONCE) {
            let packed = self.pack(precision, moves);
            let travel = self.travel(precision, moves, false);
            let tasks = (rows.chunks(ROWS_PER_TASK))
                .zip(sums.chunks_mut(ROWS_PER_TASK).zip(errors.chunks_mut(ROWS_PER_TASK)));
            let work = rows.len() * moves.len() * self.cost();
            threads::for_each(work, tasks, |(rows, (sums, errors))| {
                if run.check_cancelled().is_ok() {
                    self.add_packed(&packed, rows, sums);
                    self.add_errors(precision, travel, rows, errors);
                }
            });
            run.check_cancelled()?;
        }
        Ok(())
    }

    /// The rounding that `moves` bring to sums made by tiles, or else from stored values.
    pub fn travel(&self, precision: Precision, moves: &[(u32, f64)], are_stored: bool) -> Travel {
        match (precision, &self.single) {
            (Precision::Single, Some(points)) => {
                let (packed, lanes) =
                    (moves.len().min(PACKED_AT_ONCE), points.panel_lanes(self.isa));
                let by_tiles = Panels::<f32>::summation_roundings(packed, lanes);
                Travel::new(
                    points,
                    moves,
                    if are_stored { NARROW_TERMS as f64 + 1.0 } else { by_tiles },
                )
            }
            _ => {
                let mass = moves.iter().map(|&(row, change)| change.abs() * self.magnitude(row));
                Travel { fixed: f64::EPSILON * mass.sum::<f64>(), ..Travel::default() }
            }
        }
    }

    pub fn add_errors(
        &self,
        precision: Precision,
        travel: Travel,
        rows: &[u32],
        errors: &mut [f64],
    ) {
        let targets = rows.iter().zip(errors).filter(|(row, _)| **row != SKIP);
        match (precision, &self.single) {
            (Precision::Single, Some(points)) => {
                targets.for_each(|(&row, error)| *error += travel.error_at(points, row));
            }
            _ => targets.for_each(|(&row, error)| *error += travel.fixed * self.magnitude(row)),
        }
    }

    fn double(&self) -> &Double {
        // Not `get_or_init`: a thread that waits inside it for helpers may be handed a job that
        // needs the same value, and would then wait for itself.
        if self.double.get().is_none() {
            self.double.set(self.place_double()).ok();
        }
        self.double.wait()
    }

    fn check_points(&self) -> Option<&Points<f64>> {
        if self.check.get().is_none() {
            let frame = self.frame.as_ref().filter(|frame| !frame.is_sparse() && self.has_single());
            let points = frame.zip(self.kernel.gamma()).map(|(frame, gamma)| {
                frame.place(self.features, 0..self.features.rows(), Placement::gaussian(gamma))
            });
            self.check.set(points.filter(|points| rounding::suits_double(points, &self.rows))).ok();
        }
        self.check.wait().as_ref()
    }

    fn place_double(&self) -> Double {
        let tiles = self.frame.as_ref().and_then(|frame| {
            let placement = Placement::exact(&self.kernel, frame)?;
            let points = frame.place(self.features, 0..self.features.rows(), placement);
            let exact =
                placement.formula != Formula::Exp2 || rounding::suits_double(&points, &self.rows);
            exact.then_some(Double::Tiles(placement.formula, points))
        });
        tiles.unwrap_or_else(|| Double::Plain(Plain::new(&self.kernel)))
    }

    fn measure_magnitudes(&self) -> Result<Vec<f64>> {
        if matches!(self.kernel, Kernel::Rbf { .. } | Kernel::Sigmoid { .. }) {
            return Ok(Vec::new());
        }
        let diagonal = |row: u32| match self.double() {
            Double::Tiles(Formula::Power { gamma, coef0, degree }, points) => {
                (gamma * squared_norm(points.row_values(row)) + coef0.abs())
                    .powf(f64::from(*degree))
            }
            Double::Tiles(_, points) => squared_norm(points.row_values(row)),
            Double::Plain(plain) => {
                let mut diagonal = 0.0;
                let (own, other) = ((self.features, row as usize), (self.features, &[row][..]));
                plain.for_each_value(own, other, |_, value| diagonal = value.abs());
                diagonal
            }
        };
        let diagonal: Vec<f64> = (0..self.features.rows() as u32).map(diagonal).collect();
        for &row in &self.rows {
            let value = diagonal[row as usize];
            if value.is_nan() || value > LARGEST_VALUE {
                let remedy = "that is too large to work with: scale the features, or lower gamma \
                              or the degree";
                return Err(Error::value(
                    row as usize,
                    "with itself the kernel value",
                    value,
                    remedy,
                ));
            }
        }
        Ok(diagonal.into_iter().map(f64::sqrt).collect())
    }

    fn tile_block<T: Real>(
        &self,
        formula: Formula,
        points: &Points<T>,
        rows: &[u32],
        block: &mut Block<T>,
    ) {
        const ROWS: usize = 48;

        let panels = Panels::pack(self.isa, points, rows);
        block.reshape(rows.len(), panels.padded());
        let (stride, padded) = (block.stride, panels.padded());
        let tasks = rows.chunks(ROWS).zip(block.values.chunks_mut(ROWS * stride));
        threads::for_each(rows.len() * rows.len() * self.cost(), tasks, |(rows, out)| {
            panels.store_values(formula, points, rows, out, stride);
            out.chunks_mut(stride).for_each(|line| line[padded..].fill(T::default()));
        });
    }

    fn pack<'m>(&'m self, precision: Precision, moves: &'m [(u32, f64)]) -> Packed<'m> {
        match (precision, &self.single) {
            (Precision::Single, Some(points)) => {
                Packed::Single(PackedMoves::new(self.isa, Formula::Exp2, points, moves))
            }
            (Precision::Check, _) if let Some(points) = self.check_points() => {
                Packed::Double(PackedMoves::new(self.isa, Formula::Exp2, points, moves))
            }
            _ => match self.double() {
                Double::Tiles(formula, points) => {
                    Packed::Double(PackedMoves::new(self.isa, *formula, points, moves))
                }
                Double::Plain(plain) => Packed::Plain(plain, moves),
            },
        }
    }

    /// Neighbours in `rows` that are the same row share their kernel values.
    fn add_packed(&self, packed: &Packed, rows: &[u32], sums: &mut [f64]) {
        let mut distinct = [SKIP; ROWS_PER_TASK + 1];
        let mut places = [0; ROWS_PER_TASK];
        let mut count = 0;
        for (place, &row) in places.iter_mut().zip(rows) {
            let is_wanted = row != SKIP;
            let is_new = is_wanted & (row != distinct[count]);
            count += usize::from(is_new);
            distinct[count] = if is_new { row } else { distinct[count] };
            *place = if is_wanted { count } else { 0 };
        }
        let mut totals = [0.0; ROWS_PER_TASK + 1];
        let (distinct, fresh) = (&distinct[1..=count], &mut totals[1..=count]);
        match packed {
            Packed::Single(moves) => moves.add_to(distinct, fresh),
            Packed::Double(moves) => moves.add_to(distinct, fresh),
            Packed::Plain(plain, moves) => {
                for &(row, change) in *moves {
                    let (row, others) = ((self.features, row as usize), (self.features, distinct));
                    plain.for_each_value(row, others, |at, value| fresh[at] += change * value);
                }
            }
        }
        sums.iter_mut().zip(places).for_each(|(sum, place)| *sum += totals[place]);
    }
}

/// The rows whose kernel sums are kept up to date, with those sums and bounds on their errors.
pub(crate) struct Targets<'t> {
    pub rows: &'t [u32],
    pub sums: &'t mut [f64],
    pub errors: &'t mut [f64],
}

impl<T: Real> Block<T> {
    pub(super) fn reshape(&mut self, rows: usize, columns: usize) {
        self.stride = columns.next_multiple_of(PADDING);
        self.values.reuse(rows * self.stride);
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[T] {
        &self.values[index * self.stride..][..self.stride]
    }
}

enum Packed<'a> {
    Single(PackedMoves<'a, f32>),
    Double(PackedMoves<'a, f64>),
    Plain(&'a Plain, &'a [(u32, f64)]),
}

struct PackedMoves<'a, T: Real> {
    formula: Formula,
    points: &'a Points<T>,
    groups: Vec<(Panels<T>, Aligned<T>)>,
}

impl<'a, T: Real> PackedMoves<'a, T> {
    fn new(isa: Isa, formula: Formula, points: &'a Points<T>, moves: &[(u32, f64)]) -> Self {
        let pack = |moves: &[(u32, f64)]| {
            let rows: Vec<u32> = moves.iter().map(|&(row, _)| row).collect();
            let panels = Panels::pack(isa, points, &rows);
            let mut weights = Aligned::zeros(panels.padded());
            weights
                .iter_mut()
                .zip(moves)
                .for_each(|(weight, &(_, change))| *weight = T::of(change));
            (panels, weights)
        };
        // A row looks its rare features up once for each group, and f64 sums need not be short.
        let is_whole = points.rare.is_some() && Precision::of::<T>() == Precision::Double;
        let groups: Vec<_> =
            moves.chunks(if is_whole { moves.len() } else { PACKED_AT_ONCE }).collect();
        let is_long = moves.len() * points.terms(moves[0].0) >= SHORTEST_SHARED_PACKING;
        let groups =
            threads::map(groups.len(), if is_long { usize::MAX } else { 1 }, |at| pack(groups[at]));
        Self { formula, points, groups }
    }

    fn add_to(&self, rows: &[u32], sums: &mut [f64]) {
        for (panels, weights) in &self.groups {
            panels.add_weighted_sums(self.formula, weights, self.points, rows, sums);
        }
    }
}
