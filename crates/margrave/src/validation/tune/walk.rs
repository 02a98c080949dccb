//! A walk to the best C and gamma, in place of a grid. Planes that cannot catch up drop out.

use super::stage::{Point, Stage};
use crate::error::Result;
use crate::validation::Validation;
use crate::validation::search::best;
use crate::weighting::knob;

/// Every step changes C or gamma, so this is far more than the axes allow in one direction.
const MOST_STEPS: usize = 12;

impl Stage<'_> {
    /// Goes on from the points that have been tried.
    pub fn walk(&mut self) -> Result<()> {
        // For each plane, its least loss before its last step. At first that is its second least.
        let second = |plane| self.losses(plane).get(1).copied().unwrap_or(f64::INFINITY);
        let mut before = Vec::from_iter((0..self.planes.len()).map(second));
        for _ in 0..MOST_STEPS {
            let mut points = Vec::new();
            for (plane, before) in before.iter_mut().enumerate() {
                let own = (0..self.trials.len()).filter(|&trial| self.points[trial].plane == plane);
                let Ok(best) = best(&self.trials, own) else { continue };
                let (point, loss) = (self.points[best], self.loss(best));
                let leader = self.best_of(self.uses_errors(point))?;
                let reach = knob("REACH", 2.0) * (*before - loss) + knob("NEAR", 0.0) * loss;
                if loss > 0.0 && (leader == best || loss - self.loss(leader) <= reach) {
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
        let is_new = |own: &Point| plane.at(own.steps).is_some() && !self.points.contains(own);
        let has_left_start = tried().any(|own| own.steps.1 != best.steps.1);
        // If all tie, all predict one class, and only a bolder one can do better.
        let losses = self.losses(best.plane);
        let boldest =
            tried().max_by_key(|own| own.steps).filter(|_| losses.first() == losses.last());
        let along_c = match boldest {
            Some(boldest) => vec![boldest.moved((1, 0))],
            None if gain >= knob("LEAST", 0.005) => vec![best.moved((-1, 0)), best.moved((1, 0))],
            None => Vec::new(),
        };
        let along_c = Vec::from_iter(along_c.into_iter().filter(is_new));
        if !along_c.is_empty() || has_left_start && gain > 0.0 && gain < knob("LEAST", 0.005) {
            return along_c;
        }
        // A smoother kernel varies less, so it takes a larger C to fit as closely.
        let has_new_gamma = |own: &Point| tried().all(|other| other.steps.1 != own.steps.1);
        let sides = knob("SIDES", 2.0) as usize;
        [(1, -1), (0, 1)]
            .map(|steps| best.moved(steps))
            .into_iter()
            .take(sides)
            .filter(has_new_gamma)
            .collect()
    }

    /// The best point of another plane than the leader's, if it is within a standard error of that.
    pub fn close_rival(&self) -> Option<Point> {
        let leader = self.best(false).ok()?;
        let is_rival = |&trial: &usize| {
            let (own, other) = (self.points[trial], self.points[leader]);
            own.quality.is_none()
                && own.plane != other.plane
                && self.uses_errors(own) == self.uses_errors(other)
        };
        let rival = best(&self.trials, (0..self.trials.len()).filter(is_rival)).ok()?;
        let score = |trial: usize| self.trials[trial].result.as_ref().ok().map(Validation::ranking);
        let gain = score(leader)?.gain_over(score(rival)?);
        (gain.amount < knob("RIVAL", 1.0) * gain.standard_error).then_some(self.points[rival])
    }

    fn loss(&self, trial: usize) -> f64 {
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
