//! In one-vs-one, every pair needs the values within its two classes. They are computed once.

use std::sync::OnceLock;

use super::Block;
use super::fixed_point::{FixedPoint, Packed};
use super::source::{Source, Strip, WeightedSum, square};
use crate::error::Result;
use crate::run::Run;
use crate::simd::PADDING;
use crate::threads;

/// With fewer classes, the pairs need less of a class's square than it costs.
const FEWEST_CLASSES: usize = 4;
/// Only some rows of a large class support a pair, so its square must serve a pair for this many
/// of its rows.
const ROWS_PER_PAIR: usize = 160;

pub(super) struct WithinClasses {
    inner: FixedPoint,
    /// The class of each row, and its position there.
    places: Vec<(u32, u32)>,
    squares: Vec<Option<Block<f32>>>,
    /// The classes that have been a whole strip, as they are in every pair if they are small.
    packed: Vec<OnceLock<Packed>>,
}

impl WithinClasses {
    /// `classes` divides some of the `rows`. The squares take at most `budget` bytes.
    pub fn new(
        inner: FixedPoint,
        (rows, classes): (usize, &[Vec<u32>]),
        mut budget: usize,
        run: &Run,
    ) -> Result<Self> {
        let (mut places, mut is_kept) = (vec![(0, 0); rows], Vec::new());
        for (class, members) in (0..).zip(classes) {
            (0..).zip(members).for_each(|(at, &row)| places[row as usize] = (class, at));
            let bytes = bytes(members.len());
            let pays = members.len() <= ROWS_PER_PAIR * (classes.len() - 1) && bytes <= budget;
            budget -= if pays { bytes } else { 0 };
            is_kept.push(pays);
        }
        let compute = |class: usize| is_kept[class].then(|| square(&inner, &classes[class], run));
        let squares = threads::map(classes.len(), usize::MAX, compute);
        let squares = squares.into_iter().map(Option::transpose).collect::<Result<_>>()?;
        Ok(Self {
            inner,
            places,
            squares,
            packed: classes.iter().map(|_| OnceLock::new()).collect(),
        })
    }

    pub fn bytes(&self) -> usize {
        self.squares.iter().flatten().map(|square| size_of_val(&*square.values)).sum()
    }
}

pub(super) fn are_many(classes: usize) -> bool {
    classes >= FEWEST_CLASSES
}

fn bytes(side: usize) -> usize {
    side * side.next_multiple_of(PADDING) * size_of::<f32>()
}

impl Source<f32> for WithinClasses {
    fn cost(&self) -> usize {
        self.inner.cost()
    }

    fn widest(&self) -> usize {
        self.inner.widest()
    }

    fn group(&self, row: u32) -> u32 {
        self.places[row as usize].0
    }

    fn weigh<'s>(&'s self, moves: &'s [(u32, f64)]) -> WeightedSum<'s> {
        self.inner.weigh(moves)
    }

    fn strip(&self, columns: &[u32]) -> Strip<'_, f32> {
        let class = self.group(columns[0]);
        let is_one_class = columns.iter().all(|&column| self.group(column) == class);
        let Some(square) = self.squares[class as usize].as_ref().filter(|_| is_one_class) else {
            return self.inner.strip(columns);
        };
        let position = |row: u32| self.places[row as usize].1 as usize;
        let positions: Vec<usize> = columns.iter().copied().map(position).collect();
        let is_run = positions.is_sorted_by(|a, b| a + 1 == *b);
        let lines_of_columns: Vec<&[f32]> = positions.iter().map(|&at| square.row(at)).collect();
        let is_whole = is_run && columns.len() * square.stride == square.values.len();
        let (columns, own) = (columns.to_vec(), OnceLock::new());
        Box::new(move |rows, out| {
            let (mut others, mut lines) = (Vec::new(), Vec::new());
            for (&row, out) in rows.iter().zip(out) {
                if self.group(row) != class {
                    others.push(row);
                    lines.push(&mut **out);
                } else if is_run {
                    out.copy_from_slice(
                        &square.row(position(row))[positions[0]..][..columns.len()],
                    );
                } else {
                    // By symmetry, which reads only the lines of the columns.
                    let at = position(row);
                    out.iter_mut().zip(&lines_of_columns).for_each(|(out, line)| *out = line[at]);
                }
            }
            if !others.is_empty() {
                let packed = if is_whole { &self.packed[class as usize] } else { &own };
                self.inner.store(
                    packed.get_or_init(|| self.inner.pack(&columns)),
                    &others,
                    &mut lines,
                );
            }
        })
    }
}
