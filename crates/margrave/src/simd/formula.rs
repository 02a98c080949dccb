//! From products of rows to kernel values, in registers.

use std::f64::consts::{LN_2, LOG2_E};

use super::unit::{Lanes, Unit, lanes, line, with_unit};
use super::{Isa, Real};

/// How a tile makes a kernel value from p = the two rows' offsets + their dot product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Formula {
    /// p.
    Dot,
    /// (gamma·p + coef0)^degree.
    Power { gamma: f64, coef0: f64, degree: u32 },
    /// tanh(gamma·p + coef0).
    Tanh { gamma: f64, coef0: f64 },
    /// 2^p: the RBF kernel, for scaled rows whose offsets are −‖x‖²/2.
    Exp2,
    /// 2^(−rate·p), with the squared distance in place of the dot product. Dense f64 rows only.
    Exp2OfDistance { rate: f64 },
}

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

/// Vectors go through a formula this many together, because each alone waits on itself.
pub(super) const TOGETHER: usize = 4;

impl Formula {
    /// Replaces each p by its kernel value, accurate enough to be kept as a `Kept`. The number of
    /// vectors is a multiple of [`TOGETHER`].
    #[inline(always)]
    pub(super) fn apply<U: Unit, T: Real, Kept: Real>(self, unit: U, values: &mut [U::Of<T>]) {
        let (groups, one) = (values.as_chunks_mut::<TOGETHER>().0, constant::<U, T>(unit, 1.0));
        match self {
            Self::Dot => {}
            Self::Exp2 => {
                for group in groups {
                    exp2::<U, T, Kept>(unit, group);
                }
            }
            Self::Exp2OfDistance { .. } if T::IS_SINGLE => {}
            Self::Exp2OfDistance { rate } => {
                for group in groups {
                    *group = affine::<U, T>(unit, group, -rate, 0.0);
                    exp2::<U, T, Kept>(unit, group);
                }
            }
            Self::Power { gamma, coef0, degree } => {
                let (gamma, coef0) = only_here(gamma, coef0);
                for group in groups {
                    let base = affine::<U, T>(unit, group, gamma, coef0);
                    *group = if degree == 0 { [one; TOGETHER] } else { base };
                    for bit in (0..degree.max(1).ilog2()).rev() {
                        for i in 0..TOGETHER {
                            let square = group[i] * group[i];
                            group[i] =
                                if degree >> bit & 1 == 1 { square * base[i] } else { square };
                        }
                    }
                }
            }
            Self::Tanh { gamma, coef0 } => {
                let (gamma, coef0) = only_here(gamma, coef0);
                for group in groups {
                    *group =
                        affine::<U, T>(unit, group, -2.0 * LOG2_E * gamma, -2.0 * LOG2_E * coef0);
                    for i in 0..TOGETHER {
                        group[i] = group[i].min(constant::<U, T>(unit, 60.0));
                    }
                    exp2::<U, T, Kept>(unit, group);
                    for i in 0..TOGETHER {
                        group[i] = (one - group[i]) / (one + group[i]);
                    }
                }
            }
        }
    }
}

impl Isa {
    /// Replaces each p by the kernel value of p + `shift`. Their number is a multiple of [`PADDING`](super::PADDING).
    pub fn apply_formula(self, formula: Formula, shift: f64, values: &mut [f64]) {
        with_unit!(self, unit => apply_to_slice(unit, formula, shift, values));
    }
}

#[inline(always)]
fn apply_to_slice<U: Unit>(unit: U, formula: Formula, shift: f64, values: &mut [f64]) {
    let length = lanes::<U, f64>();
    for own in values.chunks_exact_mut(TOGETHER * length) {
        let mut group = affine::<U, f64>(unit, &line::<U, f64, TOGETHER>(unit, own), 1.0, shift);
        formula.apply::<U, f64, f64>(unit, &mut group);
        for i in 0..TOGETHER {
            group[i].store(&mut own[i * length..]);
        }
    }
}

/// Keeps arithmetic on a formula's parameters within its own branch. The compiler would hoist it, and
/// under another formula their bytes can be subnormal numbers, which are slow.
#[inline(always)]
fn only_here(gamma: f64, coef0: f64) -> (f64, f64) {
    std::hint::black_box((gamma, coef0))
}

#[inline(always)]
fn constant<U: Unit, T: Real>(unit: U, value: f64) -> U::Of<T> {
    unit.splat(T::of(value))
}

#[inline(always)]
fn affine<U: Unit, T: Real>(
    unit: U,
    values: &[U::Of<T>; TOGETHER],
    factor: f64,
    term: f64,
) -> [U::Of<T>; TOGETHER] {
    let mut results = *values;
    for i in 0..TOGETHER {
        results[i] =
            values[i].mul_add(constant::<U, T>(unit, factor), constant::<U, T>(unit, term));
    }
    results
}

/// Replaces each z, of up to 60, by 2^z: it splits z into a whole number n and a rest, and adds n
/// to the exponent of 2^rest. It levels off far above the subnormal numbers, which are slow.
#[inline(always)]
fn exp2<U: Unit, T: Real, Kept: Real>(unit: U, values: &mut [U::Of<T>; TOGETHER]) {
    let (fit, floor) = match (T::IS_SINGLE, Kept::IS_SINGLE) {
        (true, _) => (SINGLE_FIT, -60.0),
        (false, true) => (NARROWED_FIT, -60.0),
        (false, false) => (DOUBLE_FIT, -500.0),
    };
    // Adding this leaves the nearest whole number in the lowest bits.
    let shifter = constant::<U, T>(unit, (3u64 << (T::FRACTION_BITS - 1)) as f64);
    let (mut rests, mut shifted) = (*values, *values);
    for i in 0..TOGETHER {
        let z = values[i].max(constant::<U, T>(unit, floor));
        shifted[i] = z + shifter;
        rests[i] = z - (shifted[i] - shifter);
        values[i] = constant::<U, T>(unit, fit[0]);
    }
    for &coefficient in &fit[1..] {
        for i in 0..TOGETHER {
            values[i] = values[i].mul_add(rests[i], constant::<U, T>(unit, coefficient));
        }
    }
    for i in 0..TOGETHER {
        let power = values[i].mul_add(rests[i], constant::<U, T>(unit, 1.0));
        values[i] = power.times_power_of_two(shifted[i]);
    }
}
