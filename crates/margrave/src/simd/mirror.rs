//! Transposition, four by four.

use fearless_simd::{dispatch, prelude::*};

use super::{Isa, Real, prefetch};

/// Lines are read this many together, which fills a line of the processor's cache in each copy.
const READ_TOGETHER: usize = 16;

impl Isa {
    /// to[j][i] = from[i][first + j], for every line of both.
    pub fn mirror<T: Real>(self, from: &[&[T]], first: usize, to: &mut [&mut [T]]) {
        dispatch!(self.level, simd => mirror(simd, from, first, to));
    }

    /// lines[k·lanes + i] = rows[i][k], where `lanes` is a multiple of four.
    pub(super) fn interleave<T: Real>(self, rows: &[&[T]], lines: &mut [T], lanes: usize) {
        dispatch!(self.level, simd => interleave(simd, rows, lines, lanes));
    }
}

#[inline(always)]
fn four_from<'a, T>(lines: &[&'a [T]; 4], at: usize) -> [&'a [T; 4]; 4] {
    let four = |line: &'a [T]| &line[at..at + 4].as_chunks().0[0];
    [four(lines[0]), four(lines[1]), four(lines[2]), four(lines[3])]
}

#[inline(always)]
fn mirror<S: Simd, T: Real>(simd: S, from: &[&[T]], first: usize, to: &mut [&mut [T]]) {
    let whole = (from.len() - from.len() % 4, to.len() - to.len() % 4);
    let upcoming = from.chunks(READ_TOGETHER).skip(1).chain([&[][..]]);
    for ((from, next), start) in
        from.chunks(READ_TOGETHER).zip(upcoming).zip((0..).step_by(READ_TOGETHER))
    {
        for (to, j) in to.as_chunks_mut::<4>().0.iter_mut().zip((first..).step_by(4)) {
            // The next lines are fetched by turns, since a line of the cache serves several rounds.
            let turns = 16 / size_of::<T>();
            next.iter().skip(j / 4 % turns).step_by(turns).for_each(|line| prefetch(line, j));
            for (from, i) in from.as_chunks().0.iter().zip((start..).step_by(4)) {
                let square = T::transposed(simd, four_from(from, j));
                for line in 0..4 {
                    to[line][i..i + 4].copy_from_slice(&square[line]);
                }
            }
        }
    }
    for (j, to) in to.iter_mut().enumerate() {
        let done = if j < whole.1 { whole.0 } else { 0 };
        (done..from.len()).for_each(|i| to[i] = from[i][first + j]);
    }
}

#[inline(always)]
fn interleave<S: Simd, T: Real>(simd: S, rows: &[&[T]], lines: &mut [T], lanes: usize) {
    for (lines, k) in lines.chunks_mut(4 * lanes).zip((0..).step_by(4)) {
        let groups = if lines.len() == 4 * lanes { rows.as_chunks().0 } else { &[] };
        for (rows, i) in groups.iter().zip((0..).step_by(4)) {
            let square = T::transposed(simd, four_from(rows, k));
            for line in 0..4 {
                lines[line * lanes + i..][..4].copy_from_slice(&square[line]);
            }
        }
        for i in 4 * groups.len()..rows.len() {
            lines.chunks_mut(lanes).zip(&rows[i][k..]).for_each(|(line, &value)| line[i] = value);
        }
    }
}
