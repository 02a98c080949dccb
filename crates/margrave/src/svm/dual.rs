//! One dual problem, with each set of identical rows on one side as one variable.

use super::row_terms::RowTerms;
use super::training::Training;
use crate::backend::{self, Gram, KernelCaches};
use crate::error::{Error, NoSolution, Result};
use crate::run::Run;
use crate::solver::{
    self, Budget, Equality, Objective, Problem, Solution, Unit, Variable, Variables,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Negative,
    Positive,
}

impl Side {
    pub fn sign(self) -> f64 {
        if self == Self::Positive { 1.0 } else { -1.0 }
    }
}

/// One machine to be fitted.
pub(super) struct Task<'a> {
    pub training: &'a Training<'a>,
    pub terms: &'a RowTerms,
    /// Whether the loss is squared. A row's bound is then the factor on its loss.
    pub is_squared: bool,
    /// The rows on the negative and the positive side. Without classes, the second has them all.
    /// The later class of a pair is the positive one, where LIBSVM takes the earlier.
    pub rows: [&'a [usize]; 2],
    /// For regression, the target of each row of the data.
    pub values: &'a [f64],
    /// Where the solver ended on a similar problem.
    pub start: Option<State>,
    pub budget: Budget,
    pub run: &'a Run<'a>,
    pub progress: &'a dyn Fn(u64, f64),
}

pub(super) struct Dual {
    variables: Vec<Variable>,
    /// The rows of each variable, variable after variable …
    rows: Vec<u32>,
    /// … and where each variable's rows start.
    starts: Vec<u32>,
    /// What the rows' bounds are divided by.
    unit: f64,
}

/// Where a solver ended, and the kernel values that it had stored.
pub(super) struct State {
    pub variables: Variables,
    pub memory: Option<KernelCaches>,
}

pub(super) struct Solved {
    pub solution: Solution,
    /// The (row, β) of the support vectors, ascending.
    pub support: Vec<(usize, f64)>,
}

impl Solved {
    /// Sets the bias, and makes the model's outputs `factor` times the solver's.
    pub fn rescale(&mut self, bias: f64, factor: f64) {
        let Solution { biases, normaliser, report, .. } = &mut self.solution;
        (*biases, *normaliser) = ([bias * factor; 2], 1.0 / factor);
        report.violation *= factor;
        report.objective *= factor * factor;
        report.duality_gap = report.duality_gap.map(|gap| gap * factor * factor);
    }
}

impl Dual {
    /// `sides` lists the rows that have a negative and a positive variable.
    pub fn new(
        task: &Task,
        sides: [&[usize]; 2],
        unit: f64,
        target: impl Fn(usize, Side) -> f64,
    ) -> Self {
        let Task { training, terms, .. } = task;
        // Keys sort by (first identical row, side, row), so the rows to merge become neighbours.
        let keyed = |side: usize| {
            let active = sides[side].iter().filter(|&&row| terms.rows[row].bound > 0.0);
            active.map(move |&row| {
                u64::from(training.first_copy[row]) << 32 | (side << 31 | row) as u64
            })
        };
        let mut keys: Vec<u64> = keyed(0).chain(keyed(1)).collect();
        keys.sort();
        let mut dual = Self {
            variables: Vec::with_capacity(keys.len()),
            rows: Vec::new(),
            starts: Vec::new(),
            unit,
        };
        for key in keys {
            let row = key as u32 & i32::MAX as u32;
            let side = if key >> 31 & 1 == 1 { Side::Positive } else { Side::Negative };
            let term = terms.rows[row as usize];
            let (reach, ridge) = match task.is_squared {
                true => (side.sign() * f64::INFINITY, 0.5 / term.bound),
                false => (side.sign() * term.bound / unit, 0.0),
            };
            let (lower, upper) = (reach.min(0.0), reach.max(0.0));
            let (target, quality) = (target(row as usize, side), side.sign() * term.r);
            let next = Variable { row: (key >> 32) as u32, lower, upper, target, quality, ridge };
            let identity = |v: &Variable| (v.row, v.upper > 0.0, v.target, v.quality);
            match dual.variables.last_mut() {
                Some(last) if identity(last) == identity(&next) => {
                    (last.lower, last.upper) = (last.lower + lower, last.upper + upper);
                    last.ridge = 1.0 / (last.ridge.recip() + ridge.recip());
                }
                _ => {
                    dual.variables.push(next);
                    dual.starts.push(dual.rows.len() as u32);
                }
            }
            dual.rows.push(row);
        }
        dual.starts.push(dual.rows.len() as u32);
        dual
    }

    /// Lets each variable take either sign.
    pub fn unsigned(mut self) -> Self {
        self.variables.iter_mut().for_each(|variable| variable.lower = -variable.upper);
        self
    }

    /// `total` is Σ|β| in each group of the equality, unless that starts at 0.
    pub fn solve(
        &self,
        task: Task,
        unit: Unit,
        equality: Equality,
        total: Option<f64>,
    ) -> Result<(Solved, State)> {
        let Task { training, terms, start, budget, run, progress, .. } = task;
        self.check_contradictions()?;
        let mut variables = Variables::new(&self.variables, equality);
        let info = training.gram.info();
        let problem = training.problem(&info, terms.objective, unit, budget);
        let (earlier, memory) = start.map(|state| (state.variables, state.memory)).unzip();
        let (mut memory, demand) =
            (memory.flatten().unwrap_or_default(), problem.demand(&variables));
        let mut matrix = backend::chosen().kernel_matrix(&training.gram, demand, &mut memory, run);
        match (total, earlier) {
            (Some(total), earlier) => variables.fill(total, earlier, &problem, &mut *matrix)?,
            (None, Some(earlier)) => variables.warm_start(earlier, &problem, &mut *matrix)?,
            (None, None) => {}
        }
        let solution = solver::solve(&problem, (&mut variables, &mut *matrix), run, progress);
        drop(matrix);
        match solution {
            Ok(solution) => {
                let mut support = self.share_out(variables.beta(), terms);
                support.iter_mut().for_each(|term| term.1 *= solution.rescaling);
                Ok((Solved { solution, support }, State { variables, memory: Some(memory) }))
            }
            Err(Error::NoSolution(reason)) => {
                Err(self.explain(reason, &problem, (&training.gram, memory), run))
            }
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
                && negative.ridge == 0.0
                && negative.lower.is_infinite()
                && positive.upper.is_infinite()
                && positive.target > negative.target
                && positive.quality >= negative.quality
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
    fn explain(
        &self,
        reason: NoSolution,
        problem: &Problem,
        (gram, mut memory): (&Gram, KernelCaches),
        run: &Run,
    ) -> Error {
        if reason == NoSolution::MarginsTooWide {
            let plain: Vec<Variable> =
                self.variables.iter().map(|&v| Variable { quality: 0.0, ..v }).collect();
            let mut variables = Variables::new(&plain, Equality::Total);
            let problem =
                Problem { objective: Objective::Standard, unit: Unit::Margin, ..*problem };
            let demand = problem.demand(&variables);
            let mut matrix = backend::chosen().kernel_matrix(gram, demand, &mut memory, run);
            if let Err(error) =
                solver::solve(&problem, (&mut variables, &mut *matrix), run, &|_, _| ())
            {
                return error;
            }
        }
        reason.into()
    }

    /// Fills identical rows one after another, which keeps the support vectors few. Under a squared
    /// loss none has a bound, so the first takes all.
    fn share_out(&self, beta: &[f64], terms: &RowTerms) -> Vec<(usize, f64)> {
        let mut support = Vec::new();
        for (index, &beta) in beta.iter().enumerate().filter(|(_, beta)| **beta != 0.0) {
            let Variable { lower, upper, ridge, .. } = self.variables[index];
            if ridge > 0.0 {
                support.push((self.rows_of(index)[0] as usize, beta));
                continue;
            }
            let is_full = beta == lower || beta == upper;
            let mut left = beta.abs();
            for &row in self.rows_of(index) {
                let bound = terms.rows[row as usize].bound / self.unit;
                let share = if is_full { bound } else { left.min(bound) };
                if share > 0.0 {
                    support.push((row as usize, share.copysign(beta)));
                }
                left -= share;
            }
        }
        // In regression a row may have a share of both its variables.
        support.sort_by_key(|term| term.0);
        let net = |own: &[(usize, f64)]| (own[0].0, own.iter().map(|term| term.1).sum::<f64>());
        support.chunk_by(|a, b| a.0 == b.0).map(net).filter(|term| term.1 != 0.0).collect()
    }
}
