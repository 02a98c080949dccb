//! The outer loop: one product of all rows with the weights of all classes, and then each class on
//! the rows that matter to it.
//!
//! Against the rest, a class is supported by few rows. Those stay in the processor's cache while it
//! is solved, and all others have β = 0 until the next product finds them inside the margin.

use super::convergence::{self, DualityGap, Iterate, Monitor, Solved};
use super::coordinates;
use super::newton::{self, Dual};
use super::part::Part;
use crate::error::Result;
use crate::run::Run;
use crate::threads;

/// A working set takes in at least this many rows, and at most as many as support it. More would
/// save rounds, and make each costlier.
const NEWCOMERS: usize = 256;
/// Rows this near the margin join too, if there is room, since w will move.
const NEARNESS: f64 = 0.15;
/// A working set with over this share of the rows may as well be all of them.
const WHOLE_SHARE: f64 = 0.5;
/// While rows are still joining, a working set is solved to this share of the gap.
const PART_ACCURACY: f64 = 0.003;
/// A problem of at most so many rows and entries goes on to the relative gap [`EXACT`].
const LARGEST_EXACT: (usize, usize) = (128, 1 << 14);
pub(super) const EXACT: f64 = 1e-22;

pub(super) fn is_tiny(rows: usize, terms: usize) -> bool {
    rows <= LARGEST_EXACT.0 && rows * terms <= LARGEST_EXACT.1
}

struct Class<'a> {
    whole: &'a Part<'a>,
    iterate: Iterate,
    /// Newton's, once that has taken over.
    damping: Option<f64>,
    monitor: Monitor,
    solved: Option<Solved>,
}

/// The problems have the same rows.
pub(crate) fn solve(problems: &[Part], run: &Run) -> Result<Vec<Solved>> {
    let Part { rows, indices, .. } = &problems[0];
    let mut classes: Vec<Class> = problems.iter().map(Class::new).collect();
    let mut outputs = Vec::new();
    loop {
        let open: Vec<&mut Class> =
            classes.iter_mut().filter(|class| class.solved.is_none()).collect();
        let count = open.len();
        threads::for_each(
            rows.cost(indices.len()) * count,
            open.into_iter().enumerate(),
            |(at, class)| {
                let mut slack = class.whole.targets();
                let own = outputs.iter().skip(at).step_by(count);
                slack.iter_mut().zip(own).for_each(|(slack, output)| *slack -= output);
                class.take_round(&slack, run);
            },
        );
        run.check_cancelled()?;
        let open = classes.iter().filter(|class| class.solved.is_none());
        let weights: Vec<&[f64]> = open.map(|class| &class.iterate.w[..]).collect();
        if weights.is_empty() {
            return Ok(classes.into_iter().filter_map(|class| class.solved).collect());
        }
        outputs = rows.products(indices, &weights);
    }
}

impl<'a> Class<'a> {
    fn new(whole: &'a Part<'a>) -> Self {
        let iterate = Iterate::zeros(whole.rows.width(), whole.terms.len());
        Self { whole, iterate, damping: None, monitor: Monitor::default(), solved: None }
    }

    fn take_round(&mut self, slack: &[f64], run: &Run) {
        let (whole, Iterate { w, beta, .. }) = (self.whole, &self.iterate);
        let duality = DualityGap::new(w, &whole.combine(beta), whole.losses(slack, beta));
        self.solved = self.monitor.check(&self.iterate, duality, run);
        if self.solved.is_some() {
            return;
        }
        let chosen = if self.iterate.steps == 0 { self.first_set() } else { self.next_set(slack) };
        let is_exact = is_tiny(slack.len(), whole.rows.terms);
        if is_exact || chosen.len() as f64 > WHOLE_SHARE * slack.len() as f64 {
            let aim = if is_exact { EXACT } else { convergence::aim(run) };
            return improve(whole, &mut self.iterate, (aim, &mut self.damping), run);
        }
        let aim =
            (PART_ACCURACY * duality.relative_gap().min(1.0)).max(0.5 * convergence::aim(run));
        let all = std::mem::take(&mut self.iterate.beta);
        self.iterate.beta = chosen.iter().map(|&at| all[at]).collect();
        improve(&whole.select(&chosen), &mut self.iterate, (aim, &mut self.damping), run);
        let own = std::mem::replace(&mut self.iterate.beta, all);
        chosen.iter().zip(own).for_each(|(&at, beta)| self.iterate.beta[at] = beta);
    }

    /// The rows of the rarer side, and an even sample of the others.
    fn first_set(&self) -> Vec<usize> {
        let terms = &self.whole.terms;
        let (mut rare, mut common): (Vec<usize>, Vec<usize>) =
            (0..terms.len()).partition(|&at| terms[at].lower == 0.0);
        if rare.len() > common.len() {
            (rare, common) = (common, rare);
        }
        let step = if rare.is_empty() { 1 } else { common.len() / NEWCOMERS.max(2 * rare.len()) };
        rare.extend(common.into_iter().step_by(step.max(1)));
        rare.sort_unstable();
        rare
    }

    /// The support, and the rows that lie farthest inside the margin.
    fn next_set(&self, slack: &[f64]) -> Vec<usize> {
        let Part { terms, loss, .. } = self.whole;
        let (mut chosen, mut others): (Vec<usize>, Vec<(f64, usize)>) = (Vec::new(), Vec::new());
        for (at, (term, &beta)) in terms.iter().zip(&self.iterate.beta).enumerate() {
            let excess = term.reach(slack[at]) - loss.epsilon;
            if beta != 0.0 {
                chosen.push(at);
            } else if excess > -NEARNESS * loss.unit && term.c > 0.0 {
                others.push((excess, at));
            }
        }
        let room = NEWCOMERS.max(chosen.len());
        if others.len() > room {
            others.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0));
        }
        chosen.extend(others.iter().take(room).map(|other| other.1));
        chosen.sort_unstable();
        chosen
    }
}

/// By coordinates, until they have stalled once.
pub(super) fn improve<'a>(
    problem: &impl Dual<'a>,
    iterate: &mut Iterate,
    (aim, damping): (f64, &mut Option<f64>),
    run: &Run,
) {
    if damping.is_some() || aim <= EXACT || !coordinates::solve(problem, iterate, aim, run) {
        newton::solve(problem, iterate, (aim, damping), run);
    }
}
