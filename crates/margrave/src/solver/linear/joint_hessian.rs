//! The Hessian of Crammer and Singer's problem.

use super::rows::{ENTRY_COST, Rows};
use crate::linalg::{self, Factor, Hessian, cholesky};
use crate::run::Run;

/// A row whose λ is spread over some classes. It resists any change that sets them apart.
pub(super) struct Tie {
    pub row: u32,
    pub weight: f64,
    pub classes: Vec<usize>,
}

pub(super) struct JointHessian<'a> {
    pub rows: Rows<'a>,
    pub size: usize,
    pub ties: Vec<Tie>,
}

impl Tie {
    fn coupling(&self, a: usize, b: usize) -> f64 {
        self.weight * (f64::from(a == b) - 1.0 / self.classes.len() as f64)
    }
}

impl<'a> Hessian<'a> for JointHessian<'a> {
    fn times(&self, vector: &[f64]) -> Vec<f64> {
        let width = self.rows.width();
        let mut image =
            self.rows.sum_over(&self.ties, self.size, |Tie { row, weight, classes }, sums| {
                let outputs = Vec::from_iter(
                    classes.iter().map(|class| self.rows.dot(*row, &vector[class * width..])),
                );
                let mean = outputs.iter().sum::<f64>() / outputs.len() as f64;
                for (class, output) in classes.iter().zip(outputs) {
                    self.rows.add(*row, weight * (output - mean), &mut sums[class * width..]);
                }
            });
        linalg::add_scaled(1.0, vector, &mut image);
        image
    }

    fn diagonal(&self) -> Vec<f64> {
        let mut diagonal = vec![1.0; self.size];
        for tie in &self.ties {
            for &class in &tie.classes {
                let (own, factor) =
                    (&mut diagonal[class * self.rows.width()..], tie.coupling(class, class));
                self.rows.for_each(tie.row, |column, value| own[column] += factor * value * value);
            }
        }
        diagonal
    }

    fn cost(&self) -> f64 {
        (self.rows.cost(self.ties.iter().map(|tie| tie.classes.len()).sum())
            + 4 * ENTRY_COST * self.size) as f64
    }

    fn factoring(&self) -> (usize, f64) {
        let pairs: usize = self.ties.iter().map(|tie| tie.classes.len().pow(2)).sum();
        (self.size, self.rows.cost(pairs) as f64 * self.rows.terms as f64 / 4.0)
    }

    fn factor(&self, run: &Run) -> Option<Factor<'a>> {
        let (size, width) = (self.size, self.rows.width());
        let mut upper = vec![0.0; size * size];
        for tie in self.ties.iter().take_while(|_| !run.should_stop()) {
            for (place, &a) in tie.classes.iter().enumerate() {
                self.rows.for_each(tie.row, |column, value| {
                    let line = &mut upper[(a * width + column) * size..];
                    for &b in &tie.classes[place..] {
                        self.rows.add(tie.row, tie.coupling(a, b) * value, &mut line[b * width..]);
                    }
                });
            }
        }
        // No row resists a change that all classes share, and none calls for it. On a large feature,
        // rounding would make one, unless it is as strongly curved as the others.
        let shared = Vec::from_iter((0..width).map(|column| {
            (column..size).step_by(width).map(|at| upper[at * size + at]).sum::<f64>()
        }));
        let share = (width as f64 / size as f64).powi(2);
        let entry = |i: usize, j: usize| {
            upper[i * size + j]
                + f64::from(i == j)
                + if i % width == j % width { share * shared[i % width] } else { 0.0 }
        };
        let factor = cholesky(size, entry, run)?;
        Some(Box::new(move |vector| factor.solved(vector.to_vec())))
    }
}
