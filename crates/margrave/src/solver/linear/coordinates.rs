//! Dual coordinate descent, as in LIBLINEAR (Hsieh et al., ICML 2008).
//!
//! A visit to a row costs two passes over it. On short rows with a modest C, and on text, a few dozen
//! visits to each will do. The rate at which the gap falls tells early when they will not.

use super::convergence::Iterate;
use super::rows::Rows;
use super::terms::Losses;
use crate::folds::Random;
use crate::linalg::squared_norm;
use crate::run::Run;

/// Newton's method takes about as long as this many visits to each row, under a squared loss and
/// under another, where it can cheaply factor a matrix among the columns …
const NEWTON_VISITS: (f64, f64) = (12.0, 60.0);
/// … and this many times as long where it cannot, on dense and on sparse rows.
const WIDE_FACTOR: (f64, f64) = (8.0, 50.0);
/// The rate is judged over this many passes. Fewer would mistake a bad pass for a stall.
const JUDGED_PASSES: usize = 3;
/// The gaps that rows show as they are visited are summed to this share of the aim, since each
/// later visit disturbs them.
const HEADROOM: f64 = 0.5;

/// A problem whose rows can each be solved for alone.
pub(super) trait Coordinates {
    fn rows(&self) -> (Rows<'_>, &[u32]);
    fn is_squared(&self) -> bool;
    /// The mean of C·‖x‖², in the unit of the targets.
    fn hardness(&self) -> f64;
    /// Gives the row at this position, whose ‖x‖² is `square`, its best β.
    fn visit(&self, at: usize, square: f64, iterate: &mut Iterate) -> Visit;
}

pub(super) struct Visit {
    /// Before the move.
    pub losses: Losses,
    /// How far its slack was off; if it was not, minus how far that is from making it move.
    pub violation: f64,
}

/// The visits to each row that are worth trying.
fn allowance(problem: &impl Coordinates, iterate: &Iterate) -> f64 {
    let (rows, indices) = problem.rows();
    let visits = if problem.is_squared() { NEWTON_VISITS.0 } else { NEWTON_VISITS.1 };
    let factor = if rows.is_sparse() { WIDE_FACTOR.1 } else { WIDE_FACTOR.0 };
    visits * if indices.len() < 8 * iterate.w.len() { factor } else { 1.0 }
}

/// Goes on until the relative gap is within `aim` or a limit is reached, and says `false` if it has
/// stalled instead, or is sure to. It needs and keeps w = Σ β·x.
pub(super) fn solve(
    problem: &impl Coordinates,
    iterate: &mut Iterate,
    aim: f64,
    run: &Run,
) -> bool {
    let ((rows, indices), allowance) = (problem.rows(), allowance(problem, iterate));
    // Among rows that depend on each other, the gap falls by a factor e in about ½ + C·‖x‖² passes.
    if indices.len() > rows.width() && (0.5 + problem.hardness()) * -aim.ln() > 2.0 * allowance {
        return false;
    }
    let (count, first_step, mut random) =
        (indices.len(), iterate.steps, Random::new(Some(0), iterate.steps));
    let squares: Vec<f64> = indices.iter().map(|&row| rows.square(row)).collect();
    let (mut active, mut gaps, mut visits) = (Active::all(count), Vec::new(), 0);
    while iterate.halt(run).is_none() {
        let was_whole = active.order.len() == count;
        visits += active.order.len();
        random.shuffle(&mut active.order);
        let losses = active.pass(problem, &squares, iterate);
        iterate.steps = first_step + visits.div_ceil(count.max(1)).max(1) as u64;
        let objective = losses.sum + 0.5 * squared_norm(&iterate.w);
        let wanted = HEADROOM * aim * objective;
        if losses.gap <= wanted {
            if was_whole {
                break;
            }
            (active, gaps) = (Active::all(count), Vec::new());
            continue;
        }
        gaps.push(losses.gap);
        let fall =
            gaps.len().checked_sub(JUDGED_PASSES + 1).map(|earlier| gaps[earlier] / losses.gap);
        let passes = fall.map_or(0.0, |fall| {
            JUDGED_PASSES as f64 * (losses.gap / wanted).ln() / fall.ln().max(0.1)
        });
        // Under a limit on steps, some are left for Newton's method, unless the tolerance is met.
        let is_late = run.options.max_iter.is_some_and(|most| {
            iterate.steps > most / 2 && losses.gap > run.options.tol * objective
        });
        if is_late
            || visits as f64 + passes * active.order.len() as f64 > allowance * count as f64
            || !losses.gap.is_finite()
        {
            return false;
        }
    }
    true
}

/// The rows that are being visited.
struct Active {
    order: Vec<usize>,
    /// The last pass's worst violation. A row that is farther than that from moving is shrunk.
    clearance: f64,
    /// The losses of those.
    shrunk: f64,
}

impl Active {
    fn all(count: usize) -> Self {
        Self { order: (0..count).collect(), clearance: f64::INFINITY, shrunk: 0.0 }
    }

    fn pass(
        &mut self,
        problem: &impl Coordinates,
        squares: &[f64],
        iterate: &mut Iterate,
    ) -> Losses {
        let (rows, indices) = problem.rows();
        let (mut total, mut worst) = (Losses { sum: self.shrunk, gap: 0.0 }, 0.0_f64);
        let mut upcoming = self.order.clone().into_iter().skip(2);
        self.order.retain(|&at| {
            upcoming.next().into_iter().for_each(|later| rows.fetch(indices[later]));
            let Visit { losses, violation } = problem.visit(at, squares[at], iterate);
            (total, worst) = ([total, losses].into_iter().sum(), worst.max(violation));
            let is_shrunk = -violation > self.clearance;
            self.shrunk += if is_shrunk { losses.sum } else { 0.0 };
            !is_shrunk
        });
        self.clearance = worst;
        total
    }
}
