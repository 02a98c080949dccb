//! The variables of a dual problem, with their gradients.

use crate::backend::{KernelInfo, KernelMatrix, Precision, SKIP, Targets};
use crate::error::Result;

/// Up to this many variables with costly values are one block, which computes each value once
/// without the upkeep of a cache.
pub(super) const LARGEST_UNCACHED: usize = 384;

/// One variable, which starts at 0. With both bounds 0 it stays there, and its gradient is
/// still kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Variable {
    /// Its row of the kernel. Variables of one row should be neighbours, to share kernel values.
    pub row: u32,
    pub lower: f64,
    pub upper: f64,
    pub target: f64,
    pub quality: f64,
    /// What is added to its diagonal entry of the kernel.
    pub ridge: f64,
}

/// Which sums of β stay fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Equality {
    #[default]
    Total,
    /// That of the variables with a negative lower bound, and that of the others.
    EachSign,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    pub(super) equality: Equality,
    pub(super) row: Vec<u32>,
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
    pub(super) target: Vec<f64>,
    pub(super) quality: Vec<f64>,
    /// Empty if all are 0.
    pub(super) ridge: Vec<f64>,
    pub(super) beta: Vec<f64>,
    /// Σ_j β_j·k(row, row_j) + ridge·β.
    pub(super) gradient: Vec<f64>,
    /// A bound on the distance from `gradient` to a fresh f64 evaluation.
    pub(super) error: Vec<f64>,
}

impl Variables {
    pub fn new(variables: &[Variable], equality: Equality) -> Self {
        let column = |field: fn(&Variable) -> f64| variables.iter().map(field).collect();
        let has_ridge = variables.iter().any(|variable| variable.ridge > 0.0);
        Self {
            equality,
            ridge: if has_ridge { column(|variable| variable.ridge) } else { Vec::new() },
            row: variables.iter().map(|variable| variable.row).collect(),
            lower: column(|variable| variable.lower),
            upper: column(|variable| variable.upper),
            target: column(|variable| variable.target),
            quality: column(|variable| variable.quality),
            beta: vec![0.0; variables.len()],
            gradient: vec![0.0; variables.len()],
            error: vec![0.0; variables.len()],
        }
    }

    pub fn len(&self) -> usize {
        self.row.len()
    }

    pub fn beta(&self) -> &[f64] {
        &self.beta
    }

    /// Starts from `beta`, which is within the bounds. Its sums are the ones that stay fixed.
    pub fn move_to(&mut self, beta: &[f64], matrix: &mut dyn KernelMatrix) -> Result<()> {
        let moves = merge_rows((0..self.len()).map(|i| (self.row[i], beta[i] - self.beta[i])));
        for (i, ridge) in self.ridge.iter().enumerate() {
            self.gradient[i] += ridge * (beta[i] - self.beta[i]);
        }
        self.beta.copy_from_slice(beta);
        // These rows are likely to move again.
        if let Some(cache) = matrix.cache().filter(|_| self.len() > LARGEST_UNCACHED) {
            cache.prefetch(&self.row, moves.iter().map(|&(row, _)| row).collect())?;
        }
        matrix.update_gradient(&moves, self.targets()).map(drop)
    }

    /// The length of each variable's interval, which in C-SVC is C_i.
    pub(super) fn widths(&self) -> impl Iterator<Item = f64> {
        self.upper.iter().zip(&self.lower).map(|(upper, lower)| upper - lower)
    }

    pub(super) fn has_ridge(&self) -> bool {
        !self.ridge.is_empty()
    }

    #[inline]
    pub(super) fn ridge(&self, index: usize) -> f64 {
        self.ridge.get(index).copied().unwrap_or(0.0)
    }

    /// How far each variable can move its own gradient. One with a ridge stops where that alone
    /// makes up a margin.
    pub(super) fn reaches(&self, info: &KernelInfo) -> impl Iterator<Item = f64> {
        let size = |(i, width): (usize, f64)| self.ridge.get(i).map_or(width, |own| own.recip());
        let sizes = self.widths().enumerate().map(size);
        sizes.zip(&self.row).map(|(size, &row)| size * info.magnitude(row).powi(2))
    }

    pub(super) fn touch_a_bound(&self) -> bool {
        (0..self.len()).any(|index| self.beta[index] != 0.0 && !self.is_free(index))
    }

    pub(super) fn scale_bounds(&mut self, factor: f64) {
        self.lower.iter_mut().chain(&mut self.upper).for_each(|bound| *bound *= factor);
    }

    /// Multiplies β by a power of two.
    pub(super) fn scale(&mut self, factor: f64) {
        let all = self.beta.iter_mut().chain(&mut self.gradient).chain(&mut self.error);
        all.for_each(|value| *value *= factor);
    }

    pub(super) fn has_negative_quality(&self) -> bool {
        (0..self.len()).any(|index| self.quality[index] * self.sign(index) < 0.0)
    }

    /// y: the side of 0 on which the variable may lie.
    #[inline]
    pub(super) fn sign(&self, index: usize) -> f64 {
        if self.lower[index] < 0.0 { -1.0 } else { 1.0 }
    }

    pub(super) fn groups(&self) -> usize {
        1 + usize::from(self.equality == Equality::EachSign)
    }

    #[inline]
    pub(super) fn group(&self, index: usize) -> usize {
        usize::from(self.equality == Equality::EachSign && self.lower[index] < 0.0)
    }

    #[inline]
    pub(super) fn can_increase(&self, index: usize) -> bool {
        self.beta[index] < self.upper[index]
    }

    #[inline]
    pub(super) fn can_decrease(&self, index: usize) -> bool {
        self.beta[index] > self.lower[index]
    }

    #[inline]
    pub(super) fn is_free(&self, index: usize) -> bool {
        self.can_increase(index) & self.can_decrease(index)
    }

    /// How far a variable can move in the direction of `sign`.
    #[inline]
    pub(super) fn room(&self, index: usize, sign: f64) -> f64 {
        if sign > 0.0 {
            self.upper[index] - self.beta[index]
        } else {
            self.beta[index] - self.lower[index]
        }
    }

    /// Moves a variable. One that ends within rounding of a bound lands on it exactly.
    #[inline]
    pub(super) fn shift(&mut self, index: usize, change: f64) {
        /// A few dozen roundings. Less leaves residues that count as free, and more disturbs the
        /// equality constraint.
        const SNAP: f64 = 1e-14;
        let reach = change.abs() + SNAP * (change.abs() + self.beta[index].abs());
        self.beta[index] = match reach >= self.room(index, change) {
            true if change > 0.0 => self.upper[index],
            true => self.lower[index],
            false => self.beta[index] + change,
        };
    }

    /// A copy of some variables, to be solved on their own.
    pub(super) fn subset(&self, indices: &[u32]) -> Self {
        fn pick<T: Copy>(column: &[T], indices: &[u32]) -> Vec<T> {
            indices.iter().map(|&index| column[index as usize]).collect()
        }
        Self {
            equality: self.equality,
            row: pick(&self.row, indices),
            lower: pick(&self.lower, indices),
            upper: pick(&self.upper, indices),
            target: pick(&self.target, indices),
            quality: pick(&self.quality, indices),
            ridge: if self.has_ridge() { pick(&self.ridge, indices) } else { Vec::new() },
            beta: pick(&self.beta, indices),
            gradient: pick(&self.gradient, indices),
            error: pick(&self.error, indices),
        }
    }

    /// Takes a [`subset`](Self::subset) back, and updates the other variables' gradients with its
    /// net moves. Returns what that cost, in multiply-adds.
    pub(super) fn absorb(
        &mut self,
        subset: &Self,
        indices: &[u32],
        matrix: &mut dyn KernelMatrix,
    ) -> Result<usize> {
        let places = || indices.iter().map(|&index| index as usize).enumerate();
        let moves =
            merge_rows(places().map(|(at, i)| (subset.row[at], subset.beta[at] - self.beta[i])));
        let mut cost = 0;
        if subset.len() < self.len() {
            // The subset's own gradients are up to date, so its rows are masked until they are copied back.
            places().for_each(|(_, index)| self.row[index] = SKIP);
            cost = matrix.update_gradient(&moves, self.targets())?;
        }
        for (at, index) in places() {
            self.row[index] = subset.row[at];
            self.beta[index] = subset.beta[at];
            self.gradient[index] = subset.gradient[at];
            self.error[index] = subset.error[at];
        }
        Ok(cost)
    }

    /// Sums the gradients of some variables anew. Says whether the precision was available.
    pub(super) fn recompute(
        &mut self,
        indices: &[u32],
        matrix: &dyn KernelMatrix,
        precision: Precision,
    ) -> Result<bool> {
        let found = matrix.gradient(precision, &self.support(), &self.rows_of(indices))?;
        for (&index, &(sum, error)) in indices.iter().zip(found.iter().flatten()) {
            let index = index as usize;
            self.gradient[index] = sum + self.ridge(index) * self.beta[index];
            self.error[index] = error;
        }
        Ok(found.is_some())
    }

    fn support(&self) -> Vec<(u32, f64)> {
        merge_rows(self.row.iter().copied().zip(self.beta.iter().copied()))
    }

    fn rows_of(&self, indices: &[u32]) -> Vec<u32> {
        indices.iter().map(|&index| self.row[index as usize]).collect()
    }

    fn targets(&mut self) -> Targets<'_> {
        Targets { rows: &self.row, gradient: &mut self.gradient, errors: &mut self.error }
    }
}

/// The (row, amount) that are not 0, with neighbours of one row added together.
fn merge_rows(amounts: impl Iterator<Item = (u32, f64)>) -> Vec<(u32, f64)> {
    let mut merged: Vec<(u32, f64)> = Vec::new();
    for (row, amount) in amounts.filter(|&(_, amount)| amount != 0.0) {
        match merged.last_mut() {
            Some(last) if last.0 == row => last.1 += amount,
            _ => merged.push((row, amount)),
        }
    }
    merged.retain(|&(_, amount)| amount != 0.0);
    merged
}
