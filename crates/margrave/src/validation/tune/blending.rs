//! After the walk: blends of the best machine that has learned weights with the best plain one.

use super::point::{Point, Second};
use super::stage::Stage;
use crate::error::Result;
use crate::validation::Verdict;

/// A plain machine with up to this many times the loss of the other is worth a walk of its own.
const NEAR: f64 = 1.3;

impl Stage<'_> {
    /// Blends with error bars and without, so that the two are compared alike.
    pub fn blend(&mut self) -> Result<()> {
        let first = |uses_errors: bool| {
            let is_first = |point: Point| {
                self.uses_errors(point) == uses_errors && self.partner_of(point).is_some()
            };
            let trial = self.best_where(is_first).ok().filter(|&trial| self.loss(trial) > 0.0)?;
            Some((trial, self.partner_of(self.points[trial])?))
        };
        let pairs = Vec::from_iter([false, true].into_iter().filter_map(first));
        // A plain machine that trails may still mend the other's errors, so its walk goes on.
        let is_near = |&&(first, plane): &&(usize, usize)| {
            let second = self.best_where(|point| point.plane == plane);
            second.is_ok_and(|second| self.loss(second) <= NEAR * self.loss(first))
        };
        self.walk_alone(&Vec::from_iter(pairs.iter().filter(is_near).map(|pair| pair.1)))?;
        let blends = |&(first, plane): &(usize, usize)| {
            let steps = self.points[self.best_where(|point| point.plane == plane).ok()?].steps;
            let second = Some(Second { plane, steps, parts: 0 });
            Some(Point { second, ..self.points[first] }.with_each_share())
        };
        let points = Vec::from_iter(pairs.iter().filter_map(blends).flatten());
        self.visit(points).map(drop)
    }

    /// The plane of the second machine, if the point's plane may have one.
    fn partner_of(&self, point: Point) -> Option<usize> {
        self.planes.iter().position(|other| self.planes[point.plane].blends_with(other))
    }

    /// The best blend without quality, unless it trails the leader by over a standard error.
    pub fn promising_blend(&self, leader: usize) -> Option<usize> {
        let uses_errors = self.uses_errors(self.points[leader]);
        let blend = self.best_where(|point| {
            point.second.is_some()
                && point.quality.is_none()
                && self.uses_errors(point) == uses_errors
        });
        blend.ok().filter(|&blend| self.lead(leader, blend) == Some(Verdict::DidNotHelp))
    }
}
