//! Kernel values between a fixed basis and rows that stream past.

use super::frame::Frame;
use super::placement::Placement;
use super::precision;
use crate::backend::BasisValues;
use crate::data::Matrix;
use crate::kernel::Kernel;
use crate::simd::{Isa, Panels, Real};

/// The basis is packed once, so sparse columns are cheap to hold in panels.
const WIDEST_IN_PANELS: usize = 4096;
/// A multiple of every tile's height. The values of so many rows stay in the processor's cache.
const BATCH: usize = 24;

pub(super) struct BasisTiles<T> {
    frame: Frame,
    placement: Placement,
    panels: Panels<T>,
}

impl<T: Real> BasisTiles<T> {
    /// `None` if the kernel has no tile, or if `T` is f32 and too rough for the basis.
    pub fn new(kernel: &Kernel, basis: &Matrix) -> Option<Self> {
        let all = Vec::from_iter(0..basis.rows() as u32);
        let frame = Frame::new(basis, &all, WIDEST_IN_PANELS);
        let formula = kernel.formula()?;
        let (fast, exact) =
            (Placement::fast(formula), Placement::exact(formula, frame.is_sparse()));
        let points = frame.place::<T>(basis, 0..basis.rows(), fast);
        let (placement, points) = match precision::suits_basis(fast, &points, &all) {
            true => (fast, points),
            false if T::IS_SINGLE => return None,
            false => (exact, frame.place(basis, 0..basis.rows(), exact)),
        };
        Some(Self { panels: Panels::pack(Isa::chosen(), &points, &all), frame, placement })
    }
}

impl<T: Real> BasisValues<T> for BasisTiles<T> {
    fn batch(&self) -> (usize, usize) {
        (BATCH, self.frame.cost() * size_of::<T>() / size_of::<f32>())
    }

    fn write(&self, rows: &Matrix, lines: &mut [&mut [T]]) {
        let points = self.frame.place(rows, 0..rows.rows(), self.placement);
        self.panels.store_values(
            self.placement,
            &points,
            &Vec::from_iter(0..rows.rows() as u32),
            lines,
        );
    }
}
