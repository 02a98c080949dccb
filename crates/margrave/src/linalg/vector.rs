//! The vector routines of the same names on [`Isa`], for the instruction set in use.

use crate::simd::{Isa, Partner, Real, Top};

macro_rules! on_chosen_isa {
    ($(fn $name:ident $([$($generics:tt)*])? ($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name $(<$($generics)*>)? ($($argument: $kind),*) $(-> $result)? {
            Isa::chosen().$name($($argument),*)
        }
    )*};
}

on_chosen_isa! {
    fn dot[T: Real](x: &[T], y: &[f64]) -> f64;
    fn add_scaled[T: Real](factor: f64, x: &[T], y: &mut [f64]);
    fn add_rows[T: Real](table: &[T], stride: usize, terms: &[(u32, T)], sums: &mut [f64]);
    fn subtract_products(panel: &[f64], stride: usize, first: usize, rows: &mut [f64]);
    fn tabulate[const N: usize](
        columns: [&[f64]; N], value: impl Fn(u32, [f64; N]) -> f64 + Copy
    ) -> Vec<f64>;
    fn positions(first: &[f64], second: &[f64], holds: impl Fn(f64, f64) -> bool) -> Vec<u32>;
    fn largest_and_smallest(first: &[f64], second: &[f64]) -> (f64, f64);
    fn update_and_find_top[T: Real, const N: usize](
        values: &mut [T], changes: [(T, &[T]); N], mask: &[T]
    ) -> (T, usize);
    fn find_partner[T: Real](values: &[T], mask: &[T], top: Top<T>) -> Partner<T>;
    fn vectorised[R](loops: impl FnOnce() -> R) -> R;
}
