//! What the vector routines need from f32 and f64.

use fearless_simd::{f32x4, f64x4, prelude::*};

/// The widest vector of `T` in the instruction set `S`.
pub(super) type Vector<T, S> = <T as SimdFloatElement>::Native<S>;

pub(crate) trait Real: SimdFloatElement + Into<f64> + Send + Sync + 'static {
    const IS_SINGLE: bool;
    /// The largest relative error of one rounding.
    const ROUNDING: f64;
    const FRACTION_BITS: u32;

    fn of(value: f64) -> Self;

    /// value·2^n, where n is the whole number in the lowest bits of `shifted`.
    fn times_power_of_two<S: Simd>(
        value: Self::Native<S>,
        shifted: Self::Native<S>,
    ) -> Self::Native<S>;

    /// sums[i] += values[i], in f64.
    fn add_widened<S: Simd>(values: Self::Native<S>, sums: &mut [f64]);

    fn transposed<S: Simd>(simd: S, rows: [&[Self; 4]; 4]) -> [[Self; 4]; 4];
}

macro_rules! common_items {
    ($float:ty, $four:ident) => {
        const IS_SINGLE: bool = size_of::<Self>() == size_of::<f32>();
        const ROUNDING: f64 = <$float>::EPSILON as f64 / 2.0;
        const FRACTION_BITS: u32 = <$float>::MANTISSA_DIGITS - 1;

        #[inline(always)]
        fn of(value: f64) -> Self {
            value as $float
        }

        #[inline(always)]
        fn times_power_of_two<S: Simd>(
            value: Self::Native<S>,
            shifted: Self::Native<S>,
        ) -> Self::Native<S> {
            let exponent = shifted.to_bits() << Self::FRACTION_BITS;
            Vector::<Self, S>::from_bits(value.to_bits() + exponent)
        }

        #[inline(always)]
        fn transposed<S: Simd>(simd: S, [a, b, c, d]: [&[Self; 4]; 4]) -> [[Self; 4]; 4] {
            let even = $four::from_slice(simd, a).interleave($four::from_slice(simd, c));
            let odd = $four::from_slice(simd, b).interleave($four::from_slice(simd, d));
            let ((a, b), (c, d)) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            [a.to_array(), b.to_array(), c.to_array(), d.to_array()]
        }
    };
}

impl Real for f32 {
    common_items!(f32, f32x4);

    #[inline(always)]
    fn add_widened<S: Simd>(values: S::f32s, sums: &mut [f64]) {
        let (low, high) = values.widen();
        let (low_sums, high_sums) = sums.split_at_mut(S::f64s::LEN);
        f64::add_widened::<S>(low, low_sums);
        f64::add_widened::<S>(high, high_sums);
    }
}

impl Real for f64 {
    common_items!(f64, f64x4);

    #[inline(always)]
    fn add_widened<S: Simd>(values: S::f64s, sums: &mut [f64]) {
        (values + load::<S, f64>(values.token(), sums)).store_slice(sums);
    }
}

/// The vector at the start of `values`.
#[inline(always)]
pub(super) fn load<S: Simd, T: Real>(simd: S, values: &[T]) -> Vector<T, S> {
    Vector::<T, S>::from_slice(simd, &values[..Vector::<T, S>::LEN])
}

#[inline(always)]
pub(super) fn splat<S: Simd, T: Real>(simd: S, value: T) -> Vector<T, S> {
    Vector::<T, S>::splat(simd, value)
}
