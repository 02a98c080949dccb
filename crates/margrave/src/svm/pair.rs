//! The dual problem of two classes, with each set of identical rows as one variable.

use super::row_terms::RowTerms;
use super::training::Training;
use crate::error::{Error, NoSolution, Result};
use crate::run::Run;
use crate::solver::{self, Equality, Objective, Solution, Variable, Variables};

pub(super) struct Pair {
    variables: Vec<Variable>,
    /// The rows of each variable, variable after variable …
    rows: Vec<u32>,
    /// … and where each variable's rows start.
    starts: Vec<u32>,
}

pub(super) struct Solved {
    pub solution: Solution,
    /// The (row, α·y) of the support vectors.
    pub support: Vec<(usize, f64)>,
}

impl Pair {
    /// `negative` and `positive` list the rows of the two classes.
    pub fn new(
        training: &Training,
        terms: &RowTerms,
        negative: &[usize],
        positive: &[usize],
    ) -> Self {
        let keyed = |rows: &'_ [usize], sign: u64| -> Vec<u64> {
            let active = rows.iter().filter(|&&row| terms.rows[row].bound > 0.0);
            active
                .map(|&row| u64::from(training.first_copy[row]) << 32 | sign << 31 | row as u64)
                .collect()
        };
        let mut keys = [keyed(negative, 0), keyed(positive, 1)].concat();
        keys.sort();
        let mut pair = Self {
            variables: Vec::with_capacity(keys.len()),
            rows: Vec::new(),
            starts: Vec::new(),
        };
        for key in keys {
            let (row, is_positive) = (key as u32 & i32::MAX as u32, key >> 31 & 1 == 1);
            let term = terms.rows[row as usize];
            let sign = if is_positive { 1.0 } else { -1.0 };
            let (lower, upper) = if is_positive { (0.0, term.bound) } else { (-term.bound, 0.0) };
            let next = Variable {
                row: (key >> 32) as u32,
                lower,
                upper,
                target: sign * term.margin,
                pull: sign * term.r,
            };
            let identity = |v: &Variable| (v.row, v.upper > 0.0, v.target, v.pull);
            match pair.variables.last_mut() {
                Some(last) if identity(last) == identity(&next) => {
                    (last.lower, last.upper) = (last.lower + lower, last.upper + upper);
                }
                _ => {
                    pair.variables.push(next);
                    pair.starts.push(pair.rows.len() as u32);
                }
            }
            pair.rows.push(row);
        }
        pair.starts.push(pair.rows.len() as u32);
        pair
    }

    /// The solution, and the state in which the solver ended, which may be another's `start`.
    pub fn solve(
        &self,
        training: &Training,
        terms: &RowTerms,
        start: Option<Variables>,
        run: &Run,
        progress: &dyn Fn(u64, f64),
    ) -> Result<(Solved, Variables)> {
        self.check_contradictions()?;
        let mut variables = Variables::new(&self.variables, Equality::Total);
        let problem = training.problem(terms.objective);
        if let Some(start) = start {
            variables.warm_start(start, &problem, run)?;
        }
        match solver::solve(&problem, &mut variables, run, progress) {
            Ok(solution) => Ok((
                Solved { solution, support: self.share_out(variables.beta(), terms) },
                variables,
            )),
            Err(Error::NoSolution(reason)) => Err(self.explain(reason, training, run)),
            Err(error) => Err(error),
        }
    }

    fn rows_of(&self, variable: usize) -> &[u32] {
        &self.rows[self.starts[variable] as usize..self.starts[variable + 1] as usize]
    }

    /// Under a hard margin, one point cannot be in both classes.
    fn check_contradictions(&self) -> Result<()> {
        for (index, [negative, positive]) in self.variables.array_windows().enumerate() {
            if negative.row == positive.row
                && negative.lower.is_infinite()
                && positive.upper.is_infinite()
                && positive.target > negative.target
                && positive.pull >= negative.pull
            {
                let mut rows =
                    [index, index + 1].map(|variable| self.rows_of(variable)[0] as usize);
                rows.sort_unstable();
                return Err(NoSolution::Overlap { rows: rows.into() }.into());
            }
        }
        Ok(())
    }

    /// Wider margins are not to blame if there is no room even for the plain ones.
    fn explain(&self, reason: NoSolution, training: &Training, run: &Run) -> Error {
        if reason == NoSolution::MarginsTooWide {
            let plain: Vec<Variable> =
                self.variables.iter().map(|&v| Variable { pull: 0.0, ..v }).collect();
            let mut variables = Variables::new(&plain, Equality::Total);
            let problem = training.problem(Objective::Standard);
            if let Err(error) = solver::solve(&problem, &mut variables, run, &|_, _| ()) {
                return error;
            }
        }
        reason.into()
    }

    /// Fills identical rows one after another, which keeps the support vectors few.
    fn share_out(&self, beta: &[f64], terms: &RowTerms) -> Vec<(usize, f64)> {
        let mut support = Vec::new();
        for (index, &beta) in beta.iter().enumerate().filter(|(_, beta)| **beta != 0.0) {
            let Variable { lower, upper, .. } = self.variables[index];
            let is_full = beta == lower || beta == upper;
            let mut left = beta.abs();
            for &row in self.rows_of(index) {
                let bound = terms.rows[row as usize].bound;
                let share = if is_full { bound } else { left.min(bound) };
                if share > 0.0 {
                    support.push((row as usize, share.copysign(beta)));
                }
                left -= share;
            }
        }
        support
    }
}
