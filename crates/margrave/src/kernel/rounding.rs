//! Sound bounds on the rounding in kernel values and their sums.
//!
//! Every bound is a product of one number for each of the two rows, so the error of a whole sum
//! takes one multiplication for each row that it belongs to. Let ε be one rounding.

use std::f64::consts::{E, LN_2};

use crate::simd::{EXP_ROUNDINGS, Formula, NARROW_TERMS, NARROWED_ROUNDINGS, Points, Real};

/// The most that a kernel value may be off in the f64 tile that checks f32 sums.
pub(crate) const CHECK_ERROR: f64 = 1e-11;
/// The largest error of an exponent for which f32 is of use and first-order terms dominate.
const LARGEST_EXPONENT_ERROR: f64 = 0.01;
/// Covers the second-order terms.
const SLACK: f64 = 1.02;
/// Those of a sum over stored values: the rounding of the weight, and a short run of additions.
const STORED_SUM_ROUNDINGS: f64 = NARROW_TERMS as f64 + 1.0;

/// What is known of a row's dot products: with another row, one is off by at most the geometric
/// mean of their errors.
#[derive(Clone, Copy, Default)]
pub(super) struct Dot {
    /// ‖u‖².
    pub square: f64,
    pub error: f64,
}

/// The *blur* of each row.
#[derive(Default)]
pub(super) struct Blur {
    /// A move by c of row j adds at most |c|·running_i·running_j to the error of row i's sum.
    pub running: Vec<f64>,
    /// The value k itself is off by at most relative_i·relative_j·|k| + absolute_i·absolute_j.
    /// These are empty where only the running bound is known.
    pub relative: Vec<f64>,
    pub absolute: Vec<f64>,
}

impl Blur {
    /// Of f64, for rows whose values are at most m_i·m_j.
    pub fn double(magnitudes: impl Iterator<Item = f64>) -> Self {
        Self { running: magnitudes.map(|m| f64::EPSILON.sqrt() * m).collect(), ..Self::default() }
    }

    /// Of values that are finished in f64, and kept in f32.
    pub fn narrowed(formula: Formula, dots: &[Dot]) -> Self {
        let mut blur = Self::default();
        for dot in dots {
            let (magnitude, passed_on) = sensitivity(formula, dot);
            let kept = NARROWED_ROUNDINGS * f32::ROUNDING;
            let (relative, absolute) = match formula {
                Formula::Exp2 => (kept + passed_on, TINY),
                // Near 0 the fit of the exponential leaves an error that is not relative.
                Formula::Tanh { .. } => (kept, passed_on + 0.05 * f32::ROUNDING),
                _ => (kept, passed_on + TINY),
            };
            let in_sums = (relative + STORED_SUM_ROUNDINGS * f32::ROUNDING) * magnitude + absolute;
            blur.running.push((SLACK * in_sums).sqrt());
            blur.relative.push((SLACK * relative).sqrt());
            blur.absolute.push((SLACK * absolute).sqrt());
        }
        blur
    }

    /// Of plain f32 tiles, whose sums pass through so many roundings.
    pub fn tiled(formula: Formula, points: &Points<f32>, rows: &[u32], summation: f64) -> Self {
        let all = 0..points.offsets.len() as u32;
        let summation = summation.max(STORED_SUM_ROUNDINGS);
        let squares: Vec<f64> = if formula == Formula::Exp2 {
            // Any constant A > 0 gives a_i + a_j ≤ √(a_i²/A + A)·√(a_j²/A + A).
            let share = |row| gaussian_share(points, row, summation);
            let mean = rows.iter().map(|&row| share(row)).sum::<f64>() / rows.len() as f64;
            all.map(|row| share(row).powi(2) / mean + mean).collect()
        } else {
            let of_row = |row| {
                // The terms, the rounding of both rows, and that of gamma and of its product.
                let (square, roundings) = (points.squared_norm(row), points.terms(row) + 6);
                let dot = Dot { square, error: f32::ROUNDING * roundings as f64 * square };
                let (magnitude, passed_on) = sensitivity(formula, &dot);
                let finish = match formula {
                    Formula::Power { degree, .. } => 3.0 * f64::from(degree),
                    _ => EXP_ROUNDINGS + 2.0,
                };
                passed_on + f32::ROUNDING * (finish + summation) * magnitude + TINY
            };
            all.map(of_row).collect()
        };
        Self { running: squares.iter().map(|s| (SLACK * s).sqrt()).collect(), ..Self::default() }
    }
}

/// More than an f32 value can be off by levelling off, or by underflow.
const TINY: f64 = 1e-18;

/// A row's m², and what the error of its dot products adds to the square of its blur: relative to
/// the value under the RBF kernel, and absolute under the others.
fn sensitivity(formula: Formula, dot: &Dot) -> (f64, f64) {
    match formula {
        Formula::Dot => (dot.square, dot.error),
        Formula::Exp2 | Formula::Exp2OfDistance { .. } => (1.0, LN_2 * dot.error),
        Formula::Tanh { gamma, .. } => (1.0, gamma * dot.error),
        Formula::Power { gamma, coef0, degree } => {
            let (base, degree) = (gamma * dot.square + coef0.abs(), f64::from(degree));
            let slope = degree * base.powf((degree - 1.0).max(0.0));
            (base.powf(degree), slope * gamma * dot.error)
        }
    }
}

/// The a_i of a plain RBF tile, where a value in a sum is off by at most a_i + a_j.
///
/// Let h = ‖u‖²/2, z = −‖u − v‖²/2 be the exponent, and n the number of terms that are not 0.
/// Every partial sum of the tile is at most h_u + h_v + |z| in size. So the additions, the two
/// offsets and the rounding of the rows together move z by at most ε·(n + 3)·(h_u + h_v + |z|).
/// Since k = 2^z ≤ 1 and k·|z|·ln 2 ≤ 1/e, that moves k by ε·(n + 3)·(ln 2·(h_u + h_v) + 1/e).
fn gaussian_share(points: &Points<f32>, row: u32, summation: f64) -> f64 {
    let terms = (points.terms(row) + 3) as f64;
    let exponent = terms * (LN_2 * half_norm(points, row) + 0.5 / E);
    f32::ROUNDING * (exponent + 0.5 * (EXP_ROUNDINGS + summation))
}

/// Of a row placed for [`Formula::Exp2`].
#[inline]
fn half_norm<T: Real>(points: &Points<T>, row: u32) -> f64 {
    -points.offsets[row as usize].into()
}

/// Whether the exponents of the RBF kernel are exact enough in `T`, for a row with this squared
/// length in the tile's coordinates and so many roundings in its dot products.
pub(super) fn is_near<T: Real>(square: f64, roundings: usize) -> bool {
    let allowed = if T::IS_SINGLE { LARGEST_EXPONENT_ERROR } else { CHECK_ERROR };
    T::ROUNDING * (roundings + 3) as f64 * square <= allowed
}

/// Whether a row with this squared length keeps a formula in f32 within range, and its error of
/// the first order.
pub(super) fn suits_single(formula: Formula, square: f64, roundings: usize) -> bool {
    const RANGE: f64 = 1e12;
    let is_moderate = |value: f64| (1.0 / RANGE..=RANGE).contains(&value);
    let base = |gamma: f64, coef0: f64| gamma * square + coef0.abs();
    match formula {
        Formula::Exp2 => is_near::<f32>(square, roundings),
        Formula::Power { gamma, coef0, degree } => {
            let (largest, error) = (base(gamma, coef0), f32::ROUNDING * (roundings + 6) as f64);
            let is_in_range = largest.max(largest.powf(degree.into())).max(square) <= RANGE;
            is_moderate(gamma) && is_in_range && f64::from(degree) * error <= LARGEST_EXPONENT_ERROR
        }
        Formula::Tanh { gamma, coef0 } => {
            is_moderate(gamma) && square <= RANGE && coef0.abs() <= 1.0 / LARGEST_EXPONENT_ERROR
        }
        Formula::Dot | Formula::Exp2OfDistance { .. } => false,
    }
}

/// Whether a tile of `T` is exact enough for a placed row.
pub(super) fn suits<T: Real>(formula: Formula, points: &Points<T>, row: u32) -> bool {
    match formula {
        Formula::Exp2 => is_near::<T>(2.0 * half_norm(points, row), points.terms(row)),
        _ => !T::IS_SINGLE || suits_single(formula, points.squared_norm(row), points.terms(row)),
    }
}
