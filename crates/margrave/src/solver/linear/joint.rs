//! Crammer and Singer's problem, in which all classes are learned at once (JMLR 2001).
//!
//! It minimises ½ Σ ‖w_k‖² + Σ C_i·max_k ([k ≠ y_i] + (w_k − w_y)·x_i). A row has a slack
//! r_k = −[k ≠ y] − w_k·x and a β_k for each class, where λ = C·[k = y] − β is not negative and sums
//! to C. Its loss is C·(r_y − min r), and w_k = Σ β_ik·x_i.

use super::convergence::{self, DualityGap, Iterate, Monitor, Solved};
use super::coordinates::{Coordinates, Visit};
use super::joint_hessian::{JointHessian, Tie};
use super::newton::Dual;
use super::rounds::{EXACT, improve, is_tiny};
use super::rows::Rows;
use super::terms::Losses;
use crate::linalg::Hessian;
use crate::run::Run;

pub(crate) struct Joint<'a> {
    pub rows: Rows<'a>,
    pub classes: usize,
    pub indices: &'a [u32],
    /// The class and the C of each of those rows.
    pub terms: Vec<(usize, f64)>,
}

impl Joint<'_> {
    /// Its w is that of each class in turn.
    pub fn solve(&self, run: &Run) -> Solved {
        let mut iterate =
            Iterate::zeros(self.classes * self.rows.width(), self.classes * self.terms.len());
        let aim =
            if is_tiny(self.terms.len(), self.rows.terms) { EXACT } else { convergence::aim(run) };
        let (mut monitor, mut damping) = (Monitor::default(), None);
        loop {
            let Iterate { w, beta, .. } = &iterate;
            let duality =
                DualityGap::new(w, &self.combine(beta), self.losses(&self.slack(w), beta));
            if let Some(solved) = monitor.check(&iterate, duality, run) {
                return solved;
            }
            improve(self, &mut iterate, (aim, &mut damping), run);
        }
    }
}

/// λ_k of a row.
fn share(&(own, c): &(usize, f64), class: usize, beta: f64) -> f64 {
    if class == own { c - beta } else { -beta }
}

fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, f64::min)
}

/// λ is the projection of its damped step onto the simplex.
fn prox(term: &(usize, f64), (slack, centre): (&[f64], &[f64]), damping: f64, beta: &mut [f64]) {
    let (c, lowest) = (term.1, least(slack.iter().copied()));
    for (class, step) in beta.iter_mut().enumerate() {
        *step = share(term, class, centre[class]) - c * (slack[class] - lowest) / damping;
    }
    // The level only rises, so each round drops classes for good (Michelot, 1986).
    let (mut level, mut count) = (-least(beta.iter().map(|step| -step)) - c, usize::MAX);
    loop {
        let (sum, leaders) = beta
            .iter()
            .filter(|&&step| step > level)
            .fold((0.0, 0), |(sum, n), step| (sum + step, n + 1));
        if leaders == 0 || leaders >= count {
            break;
        }
        (level, count) = ((sum - c) / leaders as f64, leaders);
    }
    for (class, beta) in beta.iter_mut().enumerate() {
        let part = if *beta <= level {
            0.0
        } else if count == 1 {
            c
        } else {
            *beta - level
        };
        *beta = share(term, class, part);
    }
}

fn losses(term: &(usize, f64), slack: &[f64], beta: &[f64]) -> Losses {
    let lowest = least(slack.iter().copied());
    let gaps =
        (0..slack.len()).map(|class| share(term, class, beta[class]) * (slack[class] - lowest));
    Losses { sum: term.1 * (slack[term.0] - lowest), gap: gaps.sum() }
}

impl Coordinates for Joint<'_> {
    fn rows(&self) -> (Rows<'_>, &[u32]) {
        (self.rows, self.indices)
    }

    fn is_squared(&self) -> bool {
        false
    }

    fn hardness(&self) -> f64 {
        self.rows.hardness(self.indices.iter().zip(&self.terms).map(|(&row, term)| (row, term.1)))
    }

    fn visit(&self, at: usize, square: f64, iterate: &mut Iterate) -> Visit {
        let (term, row, width) = (&self.terms[at], self.indices[at], self.rows.width());
        let slack_of = |(class, w)| -f64::from(class != term.0) - self.rows.dot(row, w);
        let slack = Vec::from_iter(iterate.w.chunks(width).enumerate().map(slack_of));
        let (beta, mut best) =
            (&mut iterate.beta[at * self.classes..][..self.classes], vec![0.0; self.classes]);
        prox(term, (&slack, beta), (term.1 * square).max(1e-100), &mut best);
        let (losses, lowest) = (losses(term, &slack, beta), least(slack.iter().copied()));
        let idle = (0..self.classes).filter(|&class| share(term, class, beta[class]) == 0.0);
        let mut violation = if idle.clone().count() + 1 == self.classes {
            lowest - least(idle.map(|class| slack[class]))
        } else {
            0.0
        };
        for ((beta, best), w) in beta
            .iter_mut()
            .zip(best)
            .zip(iterate.w.chunks_mut(width))
            .filter(|((beta, best), _)| **beta != *best)
        {
            self.rows.add(row, best - *beta, w);
            (violation, *beta) = (violation.max((best - *beta).abs() * square), best);
        }
        Visit { losses, violation }
    }
}

impl<'a> Dual<'a> for Joint<'a> {
    fn targets(&self) -> Vec<f64> {
        let of_row =
            |&(own, _): &(usize, f64)| (0..self.classes).map(move |class| -f64::from(class != own));
        self.terms.iter().flat_map(of_row).collect()
    }

    fn outputs(&self, w: &[f64]) -> Vec<f64> {
        self.rows.products(self.indices, &Vec::from_iter(w.chunks(self.rows.width())))
    }

    fn combine(&self, beta: &[f64]) -> Vec<f64> {
        let (width, rows) =
            (self.rows.width(), Vec::from_iter(self.indices.iter().zip(beta.chunks(self.classes))));
        self.rows.sum_over(&rows, self.classes * width, |&(&row, beta), sums| {
            let terms = beta.iter().zip(sums.chunks_mut(width)).filter(|term| *term.0 != 0.0);
            terms.for_each(|(&beta, sum)| self.rows.add(row, beta, sum));
        })
    }

    fn prox(&self, slack: &[f64], centre: &[f64], damping: f64, beta: &mut [f64]) {
        let given = slack.chunks(self.classes).zip(centre.chunks(self.classes));
        for ((term, given), beta) in self.terms.iter().zip(given).zip(beta.chunks_mut(self.classes))
        {
            prox(term, given, damping, beta);
        }
    }

    fn losses(&self, slack: &[f64], beta: &[f64]) -> Losses {
        let rows = self.terms.iter().zip(slack.chunks(self.classes).zip(beta.chunks(self.classes)));
        rows.map(|(term, (slack, beta))| losses(term, slack, beta)).sum()
    }

    fn hessian(&self, beta: &[f64], damping: f64) -> Box<dyn Hessian<'a> + 'a> {
        let tie = |((&row, term), beta): ((&u32, &(usize, f64)), &[f64])| {
            let classes = Vec::from_iter(
                (0..self.classes).filter(|&class| share(term, class, beta[class]) > 0.0),
            );
            (classes.len() > 1).then(|| Tie { row, weight: term.1 / damping, classes })
        };
        let ties =
            self.indices.iter().zip(&self.terms).zip(beta.chunks(self.classes)).filter_map(tie);
        Box::new(JointHessian {
            rows: self.rows,
            size: self.classes * self.rows.width(),
            ties: ties.collect(),
        })
    }
}
