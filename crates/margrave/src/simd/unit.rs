//! The few vector operations that the tiles are written in.
//!
//! `fearless_simd` supplies them for most processors. It offers AVX-512 only from Ice Lake on, so
//! [`avx512`](super::avx512) supplies them wherever the foundation of AVX-512 is present.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;

use super::Real;
use super::real::Vector;

/// A processor's vector unit.
pub(crate) trait Unit: Copy {
    type Of<T: Real>: Lanes<T>;
    /// The rows of a dense tile. With two vectors each, their sums fill most of the registers.
    const TILE_ROWS: usize;
    /// Whether a multiply-add rounds once.
    const IS_FUSED: bool;

    /// The vector at the start of `values`.
    fn load<T: Real>(self, values: &[T]) -> Self::Of<T>;
    fn splat<T: Real>(self, value: T) -> Self::Of<T>;
    /// The same, converted to f64.
    fn load_wide<T: Copy + Into<f64>>(self, values: &[T]) -> Self::Of<f64>;
    fn store_narrow<T: Real>(self, values: Self::Of<f64>, out: &mut [T]);
    /// sums[i] += values[i], in f64.
    fn add_wide<T: Real>(self, values: Self::Of<T>, sums: &mut [f64]);
    /// sums[i] += values[i], cut to a whole number that fits.
    fn add_whole(self, values: Self::Of<f32>, sums: &mut [i32]);
    /// sums + min(a, b), wrapping, where every lane holds the bits of an i32.
    fn add_whole_minimum(
        self,
        a: Self::Of<f32>,
        b: Self::Of<f32>,
        sums: Self::Of<f32>,
    ) -> Self::Of<f32>;
}

pub(crate) trait Lanes<T>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const LEN: usize;

    /// self·factor + term.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn abs(self) -> Self;
    /// self·2^n, where n is the whole number in the lowest bits of `shifted`.
    fn times_power_of_two(self, shifted: Self) -> Self;
    fn sum(self) -> T;
    /// Writes to the start of `out`.
    fn store(self, out: &mut [T]);
}

/// The number of `T` in a vector.
pub(crate) const fn lanes<U: Unit, T: Real>() -> usize {
    <U::Of<T> as Lanes<T>>::LEN
}

/// `V` vectors from the start of `values`.
#[inline(always)]
pub(crate) fn line<U: Unit, T: Real, const V: usize>(unit: U, values: &[T]) -> [U::Of<T>; V] {
    let values = &values[..V * lanes::<U, T>()];
    let mut vectors = [unit.load(values); V];
    for v in 1..V {
        vectors[v] = unit.load(&values[v * lanes::<U, T>()..]);
    }
    vectors
}

/// The same, on the way through a panel that is too large for the fastest cache.
#[inline(always)]
pub(crate) fn line_and_fetch<U: Unit, T: Real, const V: usize>(
    unit: U,
    values: &[T],
) -> [U::Of<T>; V] {
    const AHEAD_BYTES: usize = 1024;
    for byte in (0..V * size_of::<U::Of<T>>()).step_by(64) {
        super::prefetch(values, (AHEAD_BYTES + byte) / size_of::<T>());
    }
    line::<U, T, V>(unit, values)
}

/// Evaluates `$body` with the widest unit of `$isa`, and compiles it for that unit. Whatever it
/// calls must be inlined, or is compiled without.
#[cfg(target_arch = "x86_64")]
macro_rules! with_unit {
    ($isa:expr, $unit:ident => $body:expr) => {{
        use fearless_simd::Simd as _;
        // Not `dispatch!`, which would compile the body for two more levels that gain it nothing.
        match ($isa.avx512, $isa.level.as_avx2(), $isa.level.as_sse2()) {
            (Some($unit), ..) => $unit.enter(
                #[inline(always)]
                || $body,
            ),
            (_, Some(simd), _) => {
                let $unit = $crate::simd::Portable(simd);
                simd.vectorize(
                    #[inline(always)]
                    || $body,
                )
            }
            (.., simd) => {
                let $unit = $crate::simd::Portable(simd.expect("x86-64 includes SSE2"));
                $body
            }
        }
    }};
}
#[cfg(not(target_arch = "x86_64"))]
macro_rules! with_unit {
    ($isa:expr, $unit:ident => $body:expr) => {
        fearless_simd::dispatch!($isa.level, simd => {
            let $unit = $crate::simd::Portable(simd);
            $body
        })
    };
}
pub(crate) use with_unit;

#[derive(Clone, Copy)]
pub(crate) struct Portable<S>(pub S);

#[derive(Clone, Copy)]
pub(crate) struct Native<S: Simd, T: Real>(Vector<T, S>);

const IS_ARM: bool = cfg!(target_arch = "aarch64");

impl<S: Simd> Unit for Portable<S> {
    type Of<T: Real> = Native<S, T>;
    // NEON has 32 registers. SSE has 16 like AVX2, but needs some for its separate products.
    const TILE_ROWS: usize = match S::f32s::LEN {
        _ if IS_ARM => 12,
        8.. => 6,
        _ => 4,
    };
    const IS_FUSED: bool = IS_ARM || S::f32s::LEN >= 8;

    #[inline(always)]
    fn load<T: Real>(self, values: &[T]) -> Native<S, T> {
        Native(super::real::load(self.0, values))
    }

    #[inline(always)]
    fn splat<T: Real>(self, value: T) -> Native<S, T> {
        Native(super::real::splat(self.0, value))
    }

    #[inline(always)]
    fn load_wide<T: Copy + Into<f64>>(self, values: &[T]) -> Native<S, f64> {
        let values = &values[..S::f64s::LEN];
        Native(S::f64s::from_fn(self.0, |lane| values[lane].into()))
    }

    #[inline(always)]
    fn store_narrow<T: Real>(self, values: Native<S, f64>, out: &mut [T]) {
        let (values, out) = (values.0.as_slice(), &mut out[..S::f64s::LEN]);
        for lane in 0..S::f64s::LEN {
            out[lane] = T::of(values[lane]);
        }
    }

    #[inline(always)]
    fn add_wide<T: Real>(self, values: Native<S, T>, sums: &mut [f64]) {
        T::add_widened::<S>(values.0, &mut sums[..Vector::<T, S>::LEN]);
    }

    #[inline(always)]
    fn add_whole(self, values: Native<S, f32>, sums: &mut [i32]) {
        let sums = &mut sums[..S::f32s::LEN];
        (S::i32s::from_slice(self.0, sums) + values.0.to_int::<S::i32s>()).store_slice(sums);
    }

    #[inline(always)]
    fn add_whole_minimum(
        self,
        a: Native<S, f32>,
        b: Native<S, f32>,
        sums: Native<S, f32>,
    ) -> Native<S, f32> {
        let least = a.0.bitcast::<S::i32s>().min(b.0.bitcast::<S::i32s>());
        Native((sums.0.bitcast::<S::i32s>() + least).bitcast())
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd, T: Real> $name for Native<S, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self($name::$method(self.0, other.0))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, T: Real> Lanes<T> for Native<S, T> {
    const LEN: usize = Vector::<T, S>::LEN;

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0.mul_add(factor.0, term.0))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn times_power_of_two(self, shifted: Self) -> Self {
        Self(T::times_power_of_two::<S>(self.0, shifted.0))
    }

    #[inline(always)]
    fn sum(self) -> T {
        self.0.reduce_sum()
    }

    #[inline(always)]
    fn store(self, out: &mut [T]) {
        self.0.store_slice(&mut out[..Self::LEN]);
    }
}

/// Fills a short last group by repeating a row.
#[inline(always)]
pub(crate) fn padded<const R: usize>(rows: &[u32]) -> [u32; R] {
    std::array::from_fn(|r| rows[r.min(rows.len() - 1)])
}
