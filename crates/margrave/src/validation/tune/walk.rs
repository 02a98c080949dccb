//! A walk to the best C and gamma, in place of a grid. Planes that cannot catch up drop out.

use super::plane::{Plane, is_wide};
use super::point::Point;
use super::stage::Stage;
use crate::error::Result;
use crate::validation::search::best;
use crate::validation::{Validation, Verdict};

/// Every step changes C or gamma, so this is far more than the axes allow in one direction.
const MOST_STEPS: usize = 12;
/// A step that gains less than this share of the loss ends the walk in its direction.
const LEAST_GAIN: f64 = 0.005;
/// A plane goes on while this many steps like its last would catch the leader.
const REACH: f64 = 2.0;
/// The step of C at which a grid ends, and past which a larger one must show its gain.
const LARGEST_USUAL_C: i32 = 3;

impl Stage<'_> {
    /// Goes on from the points that have been tried.
    pub fn walk(&mut self) -> Result<()> {
        self.walk_planes(None)
    }

    /// Goes on in these planes only, however far they trail.
    pub fn walk_alone(&mut self, planes: &[usize]) -> Result<()> {
        self.walk_planes(Some(planes))
    }

    fn walk_planes(&mut self, only: Option<&[usize]>) -> Result<()> {
        // For each plane, its least loss before its last step. At first that is its second least.
        let second = |plane| self.losses(plane).get(1).copied().unwrap_or(f64::INFINITY);
        let mut before = Vec::from_iter((0..self.planes.len()).map(second));
        let has_squares = self.planes.iter().any(Plane::is_for_tables);
        for _ in 0..MOST_STEPS {
            let mut points = Vec::new();
            for (plane, before) in before.iter_mut().enumerate() {
                let own = (0..self.trials.len()).filter(|&trial| self.points[trial].plane == plane);
                let Ok(best) = best(&self.trials, own) else { continue };
                let (point, loss) = (self.points[best], self.loss(best));
                let leader = self.best_of(self.uses_errors(point))?;
                // Beside a squared loss, the hinge loss and the tube win only on wild labels, and at once.
                let is_spare = has_squares && !self.planes[plane].is_for_tables();
                let reach = if is_spare { 0.0 } else { REACH * (*before - loss) };
                let may_lead = leader == best || loss - self.loss(leader) <= reach;
                if loss > 0.0 && only.map_or(may_lead, |planes| planes.contains(&plane)) {
                    let gain = (std::mem::replace(before, loss) - loss) / loss;
                    points.extend(self.next_steps(point, gain));
                }
            }
            if !self.visit(points)? {
                break;
            }
        }
        Ok(())
    }

    /// From a plane's best point, at which the last step has gained this share of the loss: along C
    /// while that pays, and then to another gamma.
    fn next_steps(&self, best: Point, gain: f64) -> Vec<Point> {
        let plane = &self.planes[best.plane];
        let tried = || self.points.iter().filter(|own| own.plane == best.plane);
        let is_allowed = |own: &Point| {
            own.steps.0 <= best.steps.0.max(LARGEST_USUAL_C)
                || plane.is_for_tables()
                || self.has_gained_from_c(best)
        };
        let is_new = |own: &Point| plane.at(own.steps).is_some() && !self.points.contains(own);
        let has_left_start = tried().any(|own| own.steps.1 != best.steps.1);
        // If all tie, all predict one class, and only a bolder one can do better.
        let losses = self.losses(best.plane);
        let boldest =
            tried().max_by_key(|own| own.steps).filter(|_| losses.first() == losses.last());
        let along_c = match boldest {
            Some(boldest) => vec![boldest.moved((1, 0))],
            None if gain >= LEAST_GAIN => {
                [best.moved((-1, 0)), best.moved((1, 0))].into_iter().filter(is_allowed).collect()
            }
            // Once the margin is hard, a larger C changes nothing, but a smaller one may.
            None if !plane.is_for_tables() => vec![best.moved((-1, 0))],
            None => Vec::new(),
        };
        let along_c = Vec::from_iter(along_c.into_iter().filter(is_new));
        if !along_c.is_empty() || has_left_start && gain > 0.0 && gain < LEAST_GAIN {
            return along_c;
        }
        // A smoother kernel varies less, so it takes a larger C to fit as closely.
        let has_new_gamma = |own: &Point| tried().all(|other| other.steps.1 != own.steps.1);
        let across = [(1, -1), (0, 1)].map(|steps| best.moved(steps));
        across.into_iter().filter(has_new_gamma).filter(is_allowed).collect()
    }

    /// Whether the error itself is lower than with any smaller C, by over a standard error. Under
    /// the hinge loss, a very large C is slow, and can improve the log loss while it fits noise.
    fn has_gained_from_c(&self, point: Point) -> bool {
        let own = self.best_where(|other| other == point);
        let below =
            self.best_where(|other| other.plane == point.plane && other.steps.0 < point.steps.0);
        let gain = own.ok().zip(below.ok()).and_then(|(own, below)| self.gain(own, below));
        gain.is_some_and(|gain| gain.verdict() != Verdict::DidNotHelp)
    }

    /// The best point, and a blend that is about as good. The Laplacian kernel suits most tables and
    /// gains most from more rows, so its best goes on too, unless that clearly trails.
    pub fn finalists(&self) -> Result<Vec<Point>> {
        let leader = self.best(false)?;
        let uses_errors = self.uses_errors(self.points[leader]);
        let rival = self.best_where(|point| {
            let is_alike = point.quality.is_none() && self.uses_errors(point) == uses_errors;
            is_alike && self.planes[point.plane].is_laplacian()
        });
        let rival = rival.ok().filter(|&rival| self.lead(leader, rival) != Some(Verdict::Helped));
        let trials = rival.into_iter().chain([leader]).chain(self.promising_blend(leader));
        let finalists = trials.flat_map(|trial| self.points[trial].with_each_share());
        // Under the hinge loss a sample favours too small a C. On narrow rows the next costs little.
        let is_plain = !self.planes.iter().any(Plane::is_for_tables) && !is_wide(self.data);
        Ok(finalists.chain(is_plain.then(|| self.points[leader].moved((1, 0)))).collect())
    }

    /// How clearly one trial has a smaller loss than another.
    pub fn lead(&self, trial: usize, other: usize) -> Option<Verdict> {
        let score = |trial: usize| self.trials[trial].result.as_ref().ok().map(Validation::ranking);
        Some(score(trial)?.gain_over(score(other)?).verdict())
    }

    pub fn loss(&self, trial: usize) -> f64 {
        self.trials[trial].result.as_ref().map_or(f64::INFINITY, |found| found.ranking().error)
    }

    /// Those of a plane's trials, ascending.
    fn losses(&self, plane: usize) -> Vec<f64> {
        let own = (0..self.trials.len()).filter(|&trial| self.points[trial].plane == plane);
        let mut losses = Vec::from_iter(own.map(|trial| self.loss(trial)));
        losses.sort_by(f64::total_cmp);
        losses
    }
}
