//! Kernel values between a fixed basis and rows that stream past.

use super::frame::Frame;
use super::placement::{Placement, Sum};
use super::rounding;
use crate::data::Matrix;
use crate::kernel::Kernel;
use crate::simd::{Isa, Panels, Real};

/// The basis is packed once, so sparse columns are cheap to hold in panels.
const WIDEST_IN_PANELS: usize = 4096;

pub(crate) struct BasisTiles<T> {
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
        // A polynomial's values span too many orders for their differences to survive f32.
        let suits =
            fast.sum == Sum::Expanded && all.iter().all(|&row| rounding::suits(fast, &points, row));
        let (placement, points) = match suits {
            true => (fast, points),
            false if T::IS_SINGLE => return None,
            false => (exact, frame.place(basis, 0..basis.rows(), exact)),
        };
        Some(Self { panels: Panels::pack(Isa::chosen(), &points, &all), frame, placement })
    }

    /// What one value costs, in multiply-adds.
    pub fn cost(&self) -> usize {
        self.frame.cost()
    }

    /// Writes a line with a value for each basis row, for each of the `rows`.
    pub fn write(&self, rows: &Matrix, lines: &mut [&mut [T]]) {
        let points = self.frame.place(rows, 0..rows.rows(), self.placement);
        self.panels.store_values(
            self.placement,
            &points,
            &Vec::from_iter(0..rows.rows() as u32),
            lines,
        );
    }
}
