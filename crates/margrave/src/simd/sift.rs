//! Passes over all variables, shaped so that the compiler vectorises the caller's closures.

use fearless_simd::{dispatch, prelude::*};

use super::real::{load, splat};
use super::{Isa, Real};

/// Conditions are gathered into the bits of a word.
const WORD: usize = 64;

impl Isa {
    /// `value(i, [each column's value at i])` for every i.
    #[inline(always)]
    pub fn tabulate<const N: usize>(
        self,
        columns: [&[f64]; N],
        value: impl Fn(u32, [f64; N]) -> f64 + Copy,
    ) -> Vec<f64> {
        let mut values = Vec::with_capacity(columns[0].len());
        dispatch!(self.level, _ => tabulate(columns, value, &mut values));
        values
    }

    /// The positions at which `holds(first[i], second[i])`, ascending.
    #[inline(always)]
    pub fn positions(
        self,
        first: &[f64],
        second: &[f64],
        holds: impl Fn(f64, f64) -> bool,
    ) -> Vec<u32> {
        let mut positions = Vec::new();
        let ((words, rest), (second_words, second_rest)) =
            (first.as_chunks::<WORD>(), second.as_chunks::<WORD>());
        dispatch!(self.level, _ => for ((first, second), start) in words.iter().zip(second_words).zip((0..).step_by(WORD)) {
            let mut bits = 0u64;
            for bit in 0..WORD {
                bits |= u64::from(holds(first[bit], second[bit])) << bit;
            }
            positions.extend((0..bits.count_ones()).map(|_| {
                let position: u32 = start + bits.trailing_zeros();
                bits &= bits - 1;
                position
            }));
        });
        let rest = rest.iter().zip(second_rest).zip((words.len() * WORD) as u32..);
        positions.extend(rest.filter(|((a, b), _)| holds(**a, **b)).map(|(_, position)| position));
        positions
    }

    /// Whether each pair of values differs by at most `allowed`, and so is finite.
    pub fn agree<T: Real>(self, first: &[T], second: &[T], allowed: f64) -> bool {
        let is_near = |(&a, &b): (&T, &T)| (a.into() - b.into()).abs() <= allowed;
        dispatch!(self.level, _ => first.iter().zip(second).fold(true, |all, pair| all & is_near(pair)))
    }

    /// The largest of `first` and the smallest of `second`, which is as long.
    pub fn largest_and_smallest(self, first: &[f64], second: &[f64]) -> (f64, f64) {
        dispatch!(self.level, simd => largest_and_smallest(simd, first, second))
    }
}

#[inline(always)]
fn tabulate<const N: usize>(
    columns: [&[f64]; N],
    value: impl Fn(u32, [f64; N]) -> f64,
    values: &mut Vec<f64>,
) {
    let length = columns[0].len();
    for word in 0..length / WORD {
        let mut parts = [&[0.0; WORD]; N];
        for column in 0..N {
            parts[column] = &columns[column].as_chunks().0[word];
        }
        let mut results = [0.0; WORD];
        for bit in 0..WORD {
            results[bit] =
                value((word * WORD + bit) as u32, std::array::from_fn(|column| parts[column][bit]));
        }
        values.extend_from_slice(&results);
    }
    values.extend(
        (length - length % WORD..length).map(|i| value(i as u32, columns.map(|column| column[i]))),
    );
}

#[inline(always)]
fn largest_and_smallest<S: Simd>(simd: S, first: &[f64], second: &[f64]) -> (f64, f64) {
    let (first, second) = (first.chunks_exact(S::f64s::LEN), second.chunks_exact(S::f64s::LEN));
    let mut largest =
        splat::<S, f64>(simd, first.remainder().iter().copied().fold(f64::NEG_INFINITY, f64::max));
    let mut smallest =
        splat::<S, f64>(simd, second.remainder().iter().copied().fold(f64::INFINITY, f64::min));
    for (first, second) in first.zip(second) {
        largest = load::<S, f64>(simd, first).max(largest);
        smallest = load::<S, f64>(simd, second).min(smallest);
    }
    (largest.reduce_max(), smallest.reduce_min())
}
