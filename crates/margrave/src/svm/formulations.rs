//! The five formulations, each as the targets and equality constraints that it gives the solver. All but
//! the variable-quality problems are LIBSVM's, with the same scaling of outputs.
//!
//! | Formulation | Variables of a row | Target | Constraint |
//! |---|---|---|---|
//! | C-SVC | one, on the side of its class | ± its margin | Σβ = 0 |
//! | ν-SVC | the same | 0 | Σβ = ±νW/2 on each side |
//! | ε-SVR | one on each side | y ∓ ε | Σβ = 0 |
//! | ν-SVR | the same | y | Σβ = ±νW/2 on each side |
//! | one-class | one, positive | 0 | Σβ = νW |
//!
//! W is the sum of the rows' bounds. C-SVC and ε-SVR may square their loss. With ε = 0 as well, a row
//! has one variable of either sign, and the problem is kernel ridge regression.

use super::Formulation;
use super::dual::{Dual, Side, Solved, State, Task};
use crate::data::centre_and_spread;
use crate::error::{Error, NoSolution, Result};
use crate::solver::{Equality, Solution, Unit};

/// Targets that vary by more than this are solved for in larger units, and by less than 1 in smaller.
const WIDEST_SPREAD: f64 = 128.0;
/// In tolerances, how far inside a one-class boundary the rows on it lie: more than prediction
/// rounds by.
const CLEARANCE: f64 = 0.25;

impl Task<'_> {
    /// The solution, and the state in which the solver ended.
    pub fn solve(self, formulation: Formulation) -> Result<(Solved, State)> {
        match formulation {
            Formulation::Svc => self.classify(),
            Formulation::NuSvc(nu) => self.classify_with_nu(nu),
            Formulation::Svr(epsilon) => self.regress(epsilon, None),
            Formulation::NuSvr(nu) => self.regress(0.0, Some(nu)),
            Formulation::OneClass(nu) => self.enclose(nu),
        }
    }

    fn total_bound(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| self.terms.rows[row].bound).sum()
    }

    fn classify(self) -> Result<(Solved, State)> {
        let terms = self.terms;
        let target = |row: usize, side: Side| side.sign() * terms.rows[row].margin;
        Dual::new(&self, self.rows, 1.0, target).solve(self, Unit::Margin, Equality::Total, None)
    }

    fn classify_with_nu(self, nu: f64) -> Result<(Solved, State)> {
        let [negative, positive] = self.rows.map(|rows| self.total_bound(rows));
        let each = (nu * (negative + positive) / 2.0).min(negative.min(positive));
        let unit = power_of_two(each.min(self.terms.typical_bound()));
        let dual = Dual::new(&self, self.rows, unit, |_, _| 0.0);
        let (mut solved, end) =
            dual.solve(self, Unit::Gap, Equality::EachSign, Some(each / unit))?;
        let [above, below] = solved.solution.biases;
        let margin = (below - above) / 2.0;
        // Until the fit has converged, the lack of a margin says nothing about ν.
        if (margin.is_nan() || margin <= 0.0) && !solved.solution.report.status.is_cut_off() {
            return Err(NoSolution::NuTooSmall.into());
        }
        solved.rescale(above.midpoint(below), if margin > 0.0 { 1.0 / margin } else { 1.0 });
        Ok((solved, end))
    }

    fn regress(self, epsilon: f64, nu: Option<f64>) -> Result<(Solved, State)> {
        let (rows, values, terms) = (self.rows[1], self.values, self.terms);
        let weight = |row: usize| Some(terms.rows[row].bound).filter(|bound| bound.is_finite());
        let (centre, spread) =
            centre_and_spread(rows.iter().map(|&row| (values[row], weight(row).unwrap_or(1.0))));
        if !spread.is_finite() {
            return Err(Error::Data(
                "the targets are too large to work with; divide them first".into(),
            ));
        }
        let is_own_unit = spread < 1.0 || self.is_squared;
        let unit =
            power_of_two(if is_own_unit { spread } else { (spread / WIDEST_SPREAD).max(1.0) });
        let target = |row: usize, side: Side| {
            (values[row] - centre - side.sign() * epsilon * terms.rows[row].margin) / unit
        };
        let each = nu.map(|nu| nu * self.total_bound(rows) / (2.0 * unit));
        let equality = if nu.is_some() { Equality::EachSign } else { Equality::Total };
        let dual = match self.is_squared && epsilon == 0.0 {
            true => Dual::new(&self, [&[], rows], unit, target).unsigned(),
            false => Dual::new(&self, [rows, rows], unit, target),
        };
        let (mut solved, end) =
            dual.solve(self, Unit::Margin, equality, each).map_err(|error| match error {
                Error::NoSolution(
                    NoSolution::Overlap { rows } | NoSolution::BeyondPrecision { rows },
                ) => NoSolution::TubeTooNarrow { rows }.into(),
                other => other,
            })?;
        let [above, below] = solved.solution.biases;
        solved.rescale(above.midpoint(below) + centre / unit, unit);
        Ok((solved, end))
    }

    fn enclose(self, nu: f64) -> Result<(Solved, State)> {
        let total = nu * self.total_bound(self.rows[1]);
        let unit = power_of_two(total.min(self.terms.typical_bound()).min(1.0));
        // The linear kernel measures rows from their centre, which only sums of 0 do not notice.
        let (gram, total) = (&self.training.gram, total / unit);
        let (along_centre, centre_squared) = gram.products_with_centre();
        let target = |row: usize, _| -total * along_centre.get(row).unwrap_or(&0.0);
        let (dual, tol) =
            (Dual::new(&self, [&[], self.rows[1]], unit, target), self.run.options.tol);
        let (mut solved, end) = dual.solve(self, Unit::Spread, Equality::Total, Some(total))?;
        solved.solution.report.objective -= total * total * centre_squared / 2.0;
        // Only rows at their bound may be outliers, so the boundary goes just outside all others.
        let Solution { biases: [bias, _], top, scale, .. } = solved.solution;
        let (tolerance, resolution) = (tol * scale, power_of_two(scale));
        solved.rescale(top.max(bias).min(bias + 2.0 * tolerance) + CLEARANCE * tolerance, unit);
        // The normaliser tells prediction how finely it must resolve the outputs.
        solved.solution.normaliser /= resolution;
        solved.support.iter_mut().for_each(|term| term.1 /= resolution);
        Ok((solved, end))
    }
}

/// Dividing by it rounds nothing.
fn power_of_two(value: f64) -> f64 {
    if value.is_normal() { value.log2().floor().exp2() } else { 1.0 }
}
