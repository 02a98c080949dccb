//! 2^x on groups of vectors, for the kernels' formulas.

use std::f64::consts::LN_2;

use super::Real;
use super::unit::{Lanes, Unit};

/// The largest relative error of 2^z, in roundings, where it is computed in the precision that it
/// is kept in …
pub(crate) const EXP_ROUNDINGS: f64 = 6.0;
/// … and where it is computed in f64 and kept in f32.
pub(crate) const NARROWED_ROUNDINGS: f64 = 1.1;

/// Chebyshev fits of (2^x − 1)/x on ±½, highest power first: for f32, for f64 that is kept in f32,
/// and for f64.
const SINGLE_FIT: &[f64] = &[1.338_130_3e-3, 9.666_368e-3, 5.550_381e-2, 0.240_223_5, LN_2];
#[rustfmt::skip]
const NARROWED_FIT: &[f64] = &[
    1.545_316_294_198e-4, 1.339_086_336_417e-3, 9.618_082_557_284e-3, 5.550_357_114_220e-2,
    0.240_226_507_605_7, 0.693_147_188_026_2,
];
#[rustfmt::skip]
const DOUBLE_FIT: &[f64] = &[
    4.454_960_598_186_518_6e-10, 7.072_585_949_269_223e-9, 1.017_806_244_584_577_4e-7,
    1.321_544_258_792_169e-6, 1.525_273_382_983_612e-5, 1.540_353_044_173_605e-4,
    1.333_355_814_641_693_6e-3, 9.618_129_107_606_888e-3, 5.550_410_866_482_16e-2,
    0.240_226_506_959_100_97, LN_2,
];

/// Vectors go through a formula this many together, because one alone would wait on its own results.
pub(crate) const GROUP: usize = 4;

pub(crate) type Group<U, T> = [<U as Unit>::Of<T>; GROUP];

#[inline(always)]
pub(crate) fn constant<U: Unit, T: Real>(unit: U, value: f64) -> U::Of<T> {
    unit.splat(T::of(value))
}

#[inline(always)]
pub(crate) fn affine<U: Unit, T: Real>(
    unit: U,
    values: &Group<U, T>,
    factor: f64,
    term: f64,
) -> Group<U, T> {
    let mut results = *values;
    for i in 0..GROUP {
        results[i] =
            values[i].mul_add(constant::<U, T>(unit, factor), constant::<U, T>(unit, term));
    }
    results
}

/// Replaces each z, of up to 60, by 2^z: it splits z into a whole number n and a rest, and adds n
/// to the exponent of 2^rest. It levels off far above the subnormal numbers, which are slow.
#[inline(always)]
pub(crate) fn exp2<U: Unit, T: Real, Kept: Real>(unit: U, values: &mut Group<U, T>) {
    let (fit, floor) = match (T::IS_SINGLE, Kept::IS_SINGLE) {
        (true, _) => (SINGLE_FIT, -60.0),
        (false, true) => (NARROWED_FIT, -60.0),
        (false, false) => (DOUBLE_FIT, -500.0),
    };
    // Adding this leaves the nearest whole number in the lowest bits.
    let shifter = constant::<U, T>(unit, (3u64 << (T::FRACTION_BITS - 1)) as f64);
    let (mut rests, mut shifted) = (*values, *values);
    for i in 0..GROUP {
        let z = values[i].max(constant::<U, T>(unit, floor));
        shifted[i] = z + shifter;
        rests[i] = z - (shifted[i] - shifter);
        values[i] = constant::<U, T>(unit, fit[0]);
    }
    for &coefficient in &fit[1..] {
        for i in 0..GROUP {
            values[i] = values[i].mul_add(rests[i], constant::<U, T>(unit, coefficient));
        }
    }
    for i in 0..GROUP {
        let power = values[i].mul_add(rests[i], constant::<U, T>(unit, 1.0));
        values[i] = power.times_power_of_two(shifted[i]);
    }
}
