//! The tiles' [`Unit`] for every processor with the foundation of AVX-512.

#![expect(unsafe_code, reason = "intrinsics in generic code have no safe interface")]

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};

use super::Real;
use super::unit::{Lanes, Unit};

/// Proof that the processor has AVX-512F.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(());

/// A vector of `T`. Only an [`Avx512`] makes one, so it is the same proof.
#[derive(Clone, Copy)]
pub(crate) struct Wide<T>(__m512, PhantomData<T>);

impl Avx512 {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx512f").then_some(Self(()))
    }

    /// Runs `work`, compiled for this unit.
    #[inline(always)]
    pub fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves the feature.
        unsafe { enabled(work) }
    }
}

/// The intrinsic for f32 or that for f64, on vectors.
macro_rules! either {
    ($single:ident, $double:ident: $($vector:expr),*) => {
        // SAFETY: the vectors prove the feature, and these intrinsics touch no memory.
        Wide(unsafe {
            match T::IS_SINGLE {
                true => $single($($vector.0),*),
                false => _mm512_castpd_ps($double($(_mm512_castps_pd($vector.0)),*)),
            }
        }, PhantomData)
    };
}

macro_rules! operators {
    ($($name:ident $method:ident $single:ident $double:ident),*) => {$(
        impl<T: Real> $name for Wide<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                either!($single, $double: self, other)
            }
        }
    )*};
}
operators!(
    Add add _mm512_add_ps _mm512_add_pd,
    Sub sub _mm512_sub_ps _mm512_sub_pd,
    Mul mul _mm512_mul_ps _mm512_mul_pd,
    Div div _mm512_div_ps _mm512_div_pd
);

impl<T: Real> Lanes<T> for Wide<T> {
    const LEN: usize = size_of::<__m512>() / size_of::<T>();

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        either!(_mm512_fmadd_ps, _mm512_fmadd_pd: self, factor, term)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        either!(_mm512_max_ps, _mm512_max_pd: self, other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        either!(_mm512_min_ps, _mm512_min_pd: self, other)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        either!(_mm512_abs_ps, _mm512_abs_pd: self)
    }

    #[inline(always)]
    fn times_power_of_two(self, shifted: Self) -> Self {
        // SAFETY: `self` proves the feature.
        let product = unsafe {
            let (bits, shifted) = (_mm512_castps_si512(self.0), _mm512_castps_si512(shifted.0));
            _mm512_castsi512_ps(match T::IS_SINGLE {
                true => _mm512_add_epi32(bits, _mm512_slli_epi32::<23>(shifted)),
                false => _mm512_add_epi64(bits, _mm512_slli_epi64::<52>(shifted)),
            })
        };
        Self(product, PhantomData)
    }

    #[inline(always)]
    fn sum(self) -> T {
        // SAFETY: `self` proves the feature.
        T::of(unsafe {
            match T::IS_SINGLE {
                true => _mm512_reduce_add_ps(self.0).into(),
                false => _mm512_reduce_add_pd(_mm512_castps_pd(self.0)),
            }
        })
    }

    #[inline(always)]
    fn store(self, out: &mut [T]) {
        // SAFETY: `self` proves the feature, and the slice holds a vector.
        unsafe { _mm512_storeu_ps(out[..Self::LEN].as_mut_ptr().cast(), self.0) }
    }
}

impl Unit for Avx512 {
    type Of<T: Real> = Wide<T>;
    const TILE_ROWS: usize = 12;
    const IS_FUSED: bool = true;

    #[inline(always)]
    fn load<T: Real>(self, values: &[T]) -> Wide<T> {
        // SAFETY: `self` proves the feature, and the slice holds a vector.
        Wide(unsafe { _mm512_loadu_ps(values[..Wide::<T>::LEN].as_ptr().cast()) }, PhantomData)
    }

    #[inline(always)]
    fn splat<T: Real>(self, value: T) -> Wide<T> {
        self.load(&[value; 16])
    }

    #[inline(always)]
    fn load_wide<T: Copy + Into<f64>>(self, values: &[T]) -> Wide<f64> {
        let (values, mut wide) = (&values[..8], [0.0; 8]);
        for lane in 0..8 {
            wide[lane] = values[lane].into();
        }
        self.load(&wide)
    }

    #[inline(always)]
    fn store_narrow<T: Real>(self, values: Wide<f64>, out: &mut [T]) {
        let out = out[..8].as_mut_ptr();
        // SAFETY: `self` proves the feature, and the slice holds eight values of either size.
        unsafe {
            match T::IS_SINGLE {
                true => _mm256_storeu_ps(out.cast(), _mm512_cvtpd_ps(_mm512_castps_pd(values.0))),
                false => _mm512_storeu_ps(out.cast(), values.0),
            }
        }
    }

    #[inline(always)]
    fn add_wide<T: Real>(self, values: Wide<T>, sums: &mut [f64]) {
        if !T::IS_SINGLE {
            return (Wide(values.0, PhantomData) + self.load(sums)).store(sums);
        }
        // SAFETY: `self` proves the feature.
        let [low, high] = unsafe {
            let low = _mm512_castps512_ps256(values.0);
            let high = _mm256_castpd_ps(_mm512_extractf64x4_pd::<1>(_mm512_castps_pd(values.0)));
            [_mm512_castpd_ps(_mm512_cvtps_pd(low)), _mm512_castpd_ps(_mm512_cvtps_pd(high))]
        };
        (Wide(low, PhantomData) + self.load(sums)).store(sums);
        (Wide(high, PhantomData) + self.load(&sums[8..])).store(&mut sums[8..]);
    }

    #[inline(always)]
    fn add_whole(self, values: Wide<f32>, sums: &mut [i32]) {
        let sums = sums[..16].as_mut_ptr();
        // SAFETY: `self` proves the feature, and the slice holds a vector.
        unsafe {
            let whole = _mm512_cvttps_epi32(values.0);
            _mm512_storeu_epi32(sums, _mm512_add_epi32(_mm512_loadu_epi32(sums), whole));
        }
    }

    #[inline(always)]
    fn add_whole_minimum(self, a: Wide<f32>, b: Wide<f32>, sums: Wide<f32>) -> Wide<f32> {
        // SAFETY: `self` proves the feature, and these intrinsics touch no memory.
        let total = unsafe {
            let least = _mm512_min_epi32(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0));
            _mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(sums.0), least))
        };
        Wide(total, PhantomData)
    }
}
