//! One class's problem, or that of a regression, on some of its rows.

use super::convergence::Iterate;
use super::coordinates::{Coordinates, Visit};
use super::hessian::RowHessian;
use super::newton::Dual;
use super::rows::Rows;
use super::terms::{Loss, Losses, Term};
use crate::linalg::Hessian;

pub(crate) struct Part<'a> {
    pub rows: Rows<'a>,
    pub loss: Loss,
    /// The row of each term.
    pub indices: Vec<u32>,
    pub terms: Vec<Term>,
}

impl<'a> Part<'a> {
    /// The terms at these positions.
    pub fn select(&self, positions: &[usize]) -> Self {
        let (indices, terms) =
            positions.iter().map(|&at| (self.indices[at], self.terms[at])).unzip();
        Self { indices, terms, ..*self }
    }

    pub(super) fn row_hessian(&self, beta: &[f64], damping: f64) -> RowHessian<'a> {
        let gain = self.loss.gain(damping * self.loss.unit);
        // Without a tube, a regression's β passes through 0 without a stop.
        let is_free = |term: &Term, beta: f64| {
            term.lower < beta
                && beta < term.upper
                && term.c > 0.0
                && (beta != 0.0 || self.loss.epsilon == 0.0)
        };
        let all = self.indices.iter().zip(&self.terms).zip(beta);
        let free = all.filter(|&((_, term), &beta)| is_free(term, beta));
        RowHessian {
            rows: self.rows,
            terms: free.map(|((&row, term), _)| (row, gain * term.c)).collect(),
        }
    }
}

impl<'a> Dual<'a> for Part<'a> {
    fn targets(&self) -> Vec<f64> {
        self.terms.iter().map(|term| term.target).collect()
    }

    fn outputs(&self, w: &[f64]) -> Vec<f64> {
        self.rows.products(&self.indices, &[w])
    }

    fn combine(&self, beta: &[f64]) -> Vec<f64> {
        self.rows.combine(&self.indices, beta)
    }

    fn prox(&self, slack: &[f64], centre: &[f64], damping: f64, beta: &mut [f64]) {
        let (loss, damping) = (self.loss, damping * self.loss.unit);
        let (gain, given) = (loss.gain(damping), self.terms.iter().zip(slack.iter().zip(centre)));
        for (beta, (term, (&slack, &centre))) in beta.iter_mut().zip(given) {
            *beta = loss.prox(term, slack, centre, (damping, gain));
        }
    }

    fn losses(&self, slack: &[f64], beta: &[f64]) -> Losses {
        let rows = self.terms.iter().zip(slack.iter().zip(beta));
        rows.map(|(term, (&slack, &beta))| self.loss.of(term, slack, beta)).sum()
    }

    fn hessian(&self, beta: &[f64], damping: f64) -> Box<dyn Hessian<'a> + 'a> {
        Box::new(self.row_hessian(beta, damping))
    }
}

impl Coordinates for Part<'_> {
    fn rows(&self) -> (Rows<'_>, &[u32]) {
        (self.rows, &self.indices)
    }

    fn is_squared(&self) -> bool {
        self.loss.is_squared
    }

    fn hardness(&self) -> f64 {
        let weighted = self.indices.iter().zip(&self.terms).map(|(&row, term)| (row, term.c));
        self.rows.hardness(weighted) / if self.loss.is_squared { 1.0 } else { self.loss.unit }
    }

    #[inline]
    fn visit(&self, at: usize, square: f64, iterate: &mut Iterate) -> Visit {
        let (loss, term, row, beta) =
            (self.loss, &self.terms[at], self.indices[at], iterate.beta[at]);
        let (slack, damping) = (term.target - self.rows.dot(row, &iterate.w), term.c * square);
        let (losses, gain) = (loss.of(term, slack, beta), loss.gain(damping));
        let best = loss.prox(term, slack, beta, (damping, gain));
        if best == beta {
            return Visit { losses, violation: -(term.reach(slack) - loss.epsilon).abs() };
        }
        self.rows.add(row, best - beta, &mut iterate.w);
        iterate.beta[at] = best;
        Visit { losses, violation: (best - beta).abs() / (gain * term.c) }
    }
}
