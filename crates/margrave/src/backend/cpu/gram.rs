//! The kernel matrix of the training rows: which source computes its values in each precision.

use std::sync::{Arc, OnceLock};

use super::classes::{self, WithinClasses};
use super::fixed_point::FixedPoint;
use super::frame::Frame;
use super::linear::LinearRows;
use super::placement::Placement;
use super::plain::PlainRows;
use super::pool::Pool;
use super::precision;
use super::rounding::RoundingBound;
use super::source::{CHEAPEST_COPIED, CachePolicy, Source};
use super::table::Tabled;
use super::tiles::{SUMMED_AT_ONCE, Tiles};
use super::{KernelCaches, TableRows, magnitudes, whole_cache_bytes};
use crate::data::Matrix;
use crate::error::Result;
use crate::kernel::{Definiteness, Kernel};
use crate::path::Path;
use crate::run::Run;
use crate::simd::{Isa, Panels, Points, Real, squared_norm};

/// Under this cost, a tile that never leaves the registers beats a cache, whose values are written
/// to fresh memory, mirrored, and streamed back for every SMO step. For dense and for sparse rows.
const CHEAPEST_KEPT: usize = 144;
const CHEAPEST_SPARSE_KEPT: usize = 120;
/// With more sparse columns, a strip's panels would outgrow a megabyte of the processor's cache.
const WIDEST_IN_PANELS: usize = 768;
/// The squares of the classes may take one part in this many of the budget. More would let fewer
/// pairs run at once.
const SQUARES_SHARE: usize = 4;

/// What a solver knows of its kernel, besides the values.
pub(crate) struct KernelInfo<'a> {
    magnitudes: &'a [f64],
    pub definiteness: Definiteness,
    /// The rows, if the kernel is their dot product.
    pub linear: Option<LinearRows<'a>>,
}

impl KernelInfo<'_> {
    /// An m with |k(i, j)| ≤ m_i·m_j.
    #[inline]
    pub fn magnitude(&self, row: u32) -> f64 {
        self.magnitudes[row as usize]
    }
}

/// The rows of a training.
pub(crate) struct Rows<'a> {
    /// They are finite.
    pub features: &'a Matrix<'a>,
    /// The distinct rows that take part, by class.
    pub classes: Vec<Vec<u32>>,
    /// Where the same rows lie in a table of their products, if there is one.
    pub table: Option<TableRows<'a>>,
    /// Whether f32 is of any use.
    pub wants_single: bool,
    /// Whether each value is needed unusually often: under a squared loss most variables are free,
    /// and in regression a row has two.
    pub reuses_values: bool,
}

pub(crate) struct Gram<'a> {
    features: &'a Matrix<'a>,
    kernel: Kernel,
    /// The rows that take part.
    rows: Vec<u32>,
    magnitudes: Vec<f64>,
    single: Option<Box<dyn Source<f32> + 'a>>,
    single_bound: RoundingBound,
    double_bound: RoundingBound,
    shared_bytes: usize,
    table: Option<Tabled<'a>>,
    plain: PlainRows<'a>,
    /// Under the linear kernel, the centred rows.
    linear: Option<Arc<Points<f64>>>,
    frame: OnceLock<Frame>,
    /// The f64 sources. They are made at first need, which a sound f32 fit may never have.
    exact: OnceLock<Option<Tiles<f64>>>,
    expanded: OnceLock<Option<Tiles<f64>>>,
    /// For the blocks of working sets.
    pub(super) pool: Pool,
}

impl<'a> Gram<'a> {
    /// `kernel` is resolved: its gamma, if it has one, is a number.
    pub fn new(kernel: &Kernel, given: Rows<'a>, run: &Run) -> Result<Self> {
        let Rows { features, classes, table, wants_single, reuses_values } = given;
        let mut rows = classes.concat();
        rows.sort();
        let mut gram = Self {
            features,
            kernel: kernel.clone(),
            rows,
            magnitudes: Vec::new(),
            single: None,
            single_bound: RoundingBound::default(),
            double_bound: RoundingBound::default(),
            shared_bytes: 0,
            table: table.and_then(|table| Tabled::new(table, kernel)),
            plain: PlainRows::new(kernel.clone(), features, classes.len()),
            linear: None,
            frame: OnceLock::new(),
            exact: OnceLock::new(),
            expanded: OnceLock::new(),
            pool: Pool::default(),
        };
        if *kernel == Kernel::Linear {
            let all = 0..features.rows();
            gram.linear = Some(gram.frame().place_whole(features, all, Placement::CENTRED).into());
        }
        gram.magnitudes =
            magnitudes::measure(kernel, (features, &gram.rows), gram.linear.as_deref())?;
        gram.double_bound = RoundingBound::double(gram.magnitudes.iter().copied());
        if let Some(placement) = precision::single_placement(kernel).filter(|_| wants_single) {
            // The values within a class serve all its pairs.
            let are_reused = reuses_values || classes::are_many(classes.len());
            gram.choose_single(placement, (&classes, are_reused), run)?;
        }
        Ok(gram)
    }

    /// Picks the f32 source: a search's table, plain tiles for narrow rows, or else fixed-point
    /// tiles, which round less. If f32 would round too much there is none, and the fit runs in f64.
    fn choose_single(
        &mut self,
        placement: Placement,
        (classes, are_reused): (&[Vec<u32>], bool),
        run: &Run,
    ) -> Result<()> {
        let formula = placement.formula;
        if let Some(table) = &self.table {
            let dots = table.dots();
            if precision::may_narrow(formula, &dots, &self.rows) {
                self.single_bound = RoundingBound::narrowed(formula, &dots);
                run.note(Path::Table);
                self.single = Some(Box::new(table.clone()));
            }
        } else if !self.repays_cache(are_reused)
            && let Some(tiles) = self.tiles::<f32>(placement)
        {
            let lanes = tiles.points.panel_lanes(Isa::chosen());
            let summation = Panels::<f32>::summation_roundings(SUMMED_AT_ONCE, lanes);
            self.single_bound =
                RoundingBound::tiled(placement, &tiles.points, &self.rows, summation);
            run.note(Path::PlainTiles);
            self.single = Some(Box::new(tiles));
        } else if self.frame().cost() >= CHEAPEST_COPIED {
            let (fixed_point, dots) =
                FixedPoint::new(self.frame(), (self.features, &self.rows), placement);
            if !precision::may_narrow(formula, &dots, &self.rows) {
                return Ok(());
            }
            self.single_bound = RoundingBound::narrowed(formula, &dots);
            run.note(Path::FixedPointTiles);
            self.single = Some(if classes::are_many(classes.len()) {
                let (rows, budget) = (self.features.rows(), run.cache_bytes() / SQUARES_SHARE);
                let shared = WithinClasses::new(fixed_point, (rows, classes), budget, run)?;
                if shared.bytes() > 0 {
                    run.note(Path::ClassSquares);
                }
                self.shared_bytes = shared.bytes();
                Box::new(shared)
            } else {
                Box::new(fixed_point)
            });
        }
        Ok(())
    }

    fn repays_cache(&self, are_reused: bool) -> bool {
        let cheapest = match self.frame().is_sparse() {
            // A rare feature costs several times what the frame counts.
            _ if are_reused || self.frame().has_rare() => CHEAPEST_COPIED,
            true => CHEAPEST_SPARSE_KEPT,
            false => CHEAPEST_KEPT,
        };
        self.frame().cost() >= cheapest
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    pub fn features(&self) -> &Matrix<'a> {
        self.features
    }

    /// The part of the budget that values shared by all pairs have taken.
    pub fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }

    /// Whether the values come from the caller, so that nothing is known of them.
    pub(super) fn is_foreign(&self) -> bool {
        self.kernel.formula().is_none()
    }

    /// The bytes that the cache of a problem with so many rows could use.
    pub fn cache_bytes(&self, rows: usize) -> usize {
        let policy = self.single().map_or_else(|| self.double().policy(), |source| source.policy());
        match self.single {
            _ if policy == CachePolicy::Never || self.linear.is_some() => 0,
            Some(_) => whole_cache_bytes::<f32>(rows),
            None => whole_cache_bytes::<f64>(rows),
        }
    }

    pub fn info(&self) -> KernelInfo<'_> {
        KernelInfo {
            magnitudes: &self.magnitudes,
            definiteness: self.kernel.definiteness(),
            linear: self.linear(),
        }
    }

    /// The (column, value) of the point that the linear kernel's rows are measured from.
    pub fn centre(&self) -> impl Iterator<Item = (u32, f64)> {
        let frame = self.frame();
        frame.columns().iter().copied().zip(frame.centre().iter().copied())
    }

    /// Under the linear kernel, c·(x − c) of each row and c·c, where c is the centre.
    pub fn products_with_centre(&self) -> (Vec<f64>, f64) {
        let Some(linear) = self.linear() else { return (Vec::new(), 0.0) };
        let (centre, mut products) = (self.frame().centre(), vec![0.0; self.features.rows()]);
        linear.add_products(centre, &Vec::from_iter(0..products.len() as u32), &mut products);
        (products, squared_norm(centre))
    }

    /// The rows, if the kernel is their dot product.
    pub(super) fn linear(&self) -> Option<LinearRows<'_>> {
        let points = self.linear.as_deref()?;
        Some(LinearRows { isa: Isa::chosen(), points, terms: self.frame().terms })
    }

    /// Takes back the memory of a problem, which a later one may reuse.
    pub fn recycle(&self, memory: KernelCaches) {
        self.pool.put(memory.block);
        if let Some(table) = &self.table {
            table.pool().put(memory.single.into_storage());
        }
    }

    pub fn table(&self) -> Option<&Tabled<'a>> {
        self.table.as_ref()
    }

    pub(super) fn bound(&self, is_single: bool) -> &RoundingBound {
        if is_single { &self.single_bound } else { &self.double_bound }
    }

    pub(super) fn single(&self) -> Option<&dyn Source<f32>> {
        Some(&**self.single.as_ref()?)
    }

    /// The most exact source.
    pub(super) fn double(&self) -> &dyn Source<f64> {
        let place = || match &self.linear {
            Some(points) if !self.frame().has_rare() => {
                let (placement, cost) = (Placement::CENTRED, self.frame().cost());
                Some(Tiles { placement, points: points.clone(), cost })
            }
            _ => self.tiles(Placement::exact(self.kernel.formula()?, self.frame().is_sparse())),
        };
        match lazily(&self.exact, place) {
            Some(tiles) => tiles,
            None => &self.plain,
        }
    }

    /// The fastest source that is exact enough to check f32 against.
    pub(super) fn check(&self) -> &dyn Source<f64> {
        if let Some(table) = &self.table {
            return table;
        }
        let place = || {
            let fast = Placement::fast(self.kernel.formula()?);
            let differs = fast != Placement::exact(fast.formula, self.frame().is_sparse());
            self.tiles(differs.then_some(fast)?)
        };
        match lazily(&self.expanded, place) {
            Some(tiles) => tiles,
            None => self.double(),
        }
    }

    fn frame(&self) -> &Frame {
        lazily(&self.frame, || Frame::new(self.features, &self.rows, WIDEST_IN_PANELS))
    }

    /// Plain tiles, if they are exact enough for all the rows.
    fn tiles<T: Real>(&self, placement: Placement) -> Option<Tiles<T>> {
        let frame = self.frame();
        let points = frame.place(self.features, 0..self.features.rows(), placement);
        let suits = self.rows.iter().all(|&row| precision::suits(placement, &points, row));
        suits.then(|| Tiles { placement, points: points.into(), cost: frame.cost() })
    }
}

/// Not `get_or_init`: a thread that waits inside it for helpers may be handed a job that needs the
/// same value, and would then wait for itself.
pub(super) fn lazily<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    if cell.get().is_none() {
        cell.set(make()).ok();
    }
    cell.wait()
}
