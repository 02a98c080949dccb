//! What the vector routines need from f32 and f64.

use fearless_simd::prelude::*;

/// The widest vector of `T` in the instruction set `S`.
pub(super) type Vector<T, S> = <T as SimdFloatElement>::Native<S>;

pub(crate) trait Real: SimdFloatElement + Into<f64> + Send + Sync + 'static {
    /// The largest relative error of one rounding.
    const ROUNDING: f64;
    /// The largest relative error of [`exp2`](Self::exp2), in roundings.
    const EXP_ROUNDINGS: f64;

    fn of(value: f64) -> Self;

    /// Replaces each z, of up to about 0, by 2^z. It levels off far above the subnormal numbers,
    /// which are slow. Several vectors go together, because each alone waits on itself.
    fn exp2<S: Simd, const N: usize>(z: &mut [Self::Native<S>; N]);

    /// sums[i] += values[i], in f64.
    fn add_widened<S: Simd>(values: Self::Native<S>, sums: &mut [f64]);
}

/// Splits z into a whole number n and a rest in ±½, and adds n to the exponent of 2^rest.
/// The coefficients are a Chebyshev fit of (2^x − 1)/x, highest power first.
macro_rules! exp2 {
    ($all:expr, $vector:ty, $float:ty, floor: $floor:expr, $coefficients:expr) => {{
        const FRACTION_BITS: u32 = <$float>::MANTISSA_DIGITS - 1;
        // Adding this leaves the nearest whole number in the lowest bits.
        const SHIFTER: $float = (3u64 << (FRACTION_BITS - 1)) as $float;
        const COEFFICIENTS: &[$float] = &$coefficients;
        let (mut rests, mut shifted) = (*$all, *$all);
        for i in 0..N {
            let z = $all[i].max($floor as $float);
            shifted[i] = z + SHIFTER;
            rests[i] = z - (shifted[i] - SHIFTER);
            $all[i] = <$vector>::splat(z.token(), COEFFICIENTS[0]);
        }
        for &coefficient in &COEFFICIENTS[1..] {
            for i in 0..N {
                $all[i] = $all[i].mul_add(rests[i], coefficient);
            }
        }
        for i in 0..N {
            let power = $all[i].mul_add(rests[i], 1.0 as $float);
            $all[i] =
                <$vector>::from_bits(power.to_bits() + (shifted[i].to_bits() << FRACTION_BITS));
        }
    }};
}

impl Real for f32 {
    const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;
    const EXP_ROUNDINGS: f64 = 6.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn exp2<S: Simd, const N: usize>(z: &mut [S::f32s; N]) {
        exp2!(z, S::f32s, f32, floor: -60, [
            1.338_130_3e-3, 9.666_368e-3, 5.550_381e-2, 0.240_223_5, std::f32::consts::LN_2,
        ])
    }

    #[inline(always)]
    fn add_widened<S: Simd>(values: S::f32s, sums: &mut [f64]) {
        let (low, high) = values.widen();
        let (low_sums, high_sums) = sums.split_at_mut(S::f64s::LEN);
        f64::add_widened::<S>(low, low_sums);
        f64::add_widened::<S>(high, high_sums);
    }
}

impl Real for f64 {
    const ROUNDING: f64 = f64::EPSILON / 2.0;
    const EXP_ROUNDINGS: f64 = 4.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn exp2<S: Simd, const N: usize>(z: &mut [S::f64s; N]) {
        exp2!(z, S::f64s, f64, floor: -500, [
            4.454_960_598_186_518_6e-10, 7.072_585_949_269_223e-9, 1.017_806_244_584_577_4e-7,
            1.321_544_258_792_169e-6, 1.525_273_382_983_612e-5, 1.540_353_044_173_605e-4,
            1.333_355_814_641_693_6e-3, 9.618_129_107_606_888e-3, 5.550_410_866_482_16e-2,
            0.240_226_506_959_100_97, std::f64::consts::LN_2,
        ])
    }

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
