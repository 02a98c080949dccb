//! Follows Newton's direction within a box: a variable that meets its bound stays there, and the
//! others turn towards the optimum of what is left.
//!
//! Each variable that is fixed is one more linear constraint on the same factored matrix M. With z
//! = M⁻¹a for the constraint a·x = 0, made orthogonal in M to the earlier ones, the new direction
//! is the old one less a multiple of z. That is far cheaper than factoring again.

use crate::linalg::{self, Cholesky};

/// The factor is read once for this many of the variables that are likely to be fixed next. More
/// solves for some that never are.
const LOOKAHEAD: usize = 12;
/// The path ends when orthogonalising has cancelled all but this share of a constraint.
const LEAST_REMAINDER: f64 = 1e-9;

pub(super) struct NewtonPath<'a> {
    pub factor: &'a Cholesky,
    /// For each equality constraint, 1 at its variables and 0 elsewhere.
    pub groups: &'a [Vec<f64>],
    /// How far each variable can decrease (negative) and increase.
    pub room: &'a [(f64, f64)],
}

pub(super) struct PathEnd {
    pub displacement: Vec<f64>,
    /// The variables that met a bound.
    pub fixed: Vec<usize>,
    /// The number of systems solved on the way.
    pub solves: usize,
}

impl NewtonPath<'_> {
    /// Fixes at most `most_fixed` variables.
    pub fn follow(
        &self,
        gradient: &[f64],
        most_fixed: usize,
        should_stop: impl Fn() -> bool,
    ) -> PathEnd {
        let size = gradient.len();
        let mut sums: Vec<Vec<f64>> =
            self.groups.iter().cloned().chain([gradient.to_vec()]).collect();
        self.factor.solve(&mut sums);
        for (index, group) in self.groups.iter().enumerate() {
            let (pivot, later) = sums[index..].split_at_mut(1);
            for vector in later {
                linalg::add_scaled(
                    -linalg::dot(group, vector) / linalg::dot(group, &pivot[0]),
                    &pivot[0],
                    vector,
                );
            }
        }
        let mut end =
            PathEnd { displacement: vec![0.0; size], fixed: Vec::new(), solves: sums.len() };
        let mut direction = sums.pop().unwrap_or_default();
        let (mut constraints, mut columns): (Vec<Vec<f64>>, _) =
            (Vec::new(), vec![Vec::new(); size]);
        loop {
            let reach = self.reach(&end.displacement, &direction);
            let first =
                (0..size).min_by(|&a, &b| reach[a].total_cmp(&reach[b])).unwrap_or_default();
            let share = reach[first].min(1.0);
            linalg::add_scaled(share, &direction, &mut end.displacement);
            if share == 1.0 {
                return end;
            }
            let (below, above) = self.room[first];
            end.displacement[first] = if direction[first] > 0.0 { above } else { below };
            end.fixed.push(first);
            if end.fixed.len() >= most_fixed.min(size - self.groups.len()) || should_stop() {
                return end;
            }
            if columns[first].is_empty() {
                end.solves += self.solve_columns(&reach, &mut columns);
            }
            let mut column = std::mem::take(&mut columns[first]);
            let whole = column[first];
            for (group, sum) in self.groups.iter().zip(&sums) {
                linalg::add_scaled(
                    -linalg::dot(group, &column) / linalg::dot(group, sum),
                    sum,
                    &mut column,
                );
            }
            for (&fixed, constraint) in end.fixed.iter().zip(&constraints) {
                linalg::add_scaled(-column[fixed] / constraint[fixed], constraint, &mut column);
                column[fixed] = 0.0;
            }
            if column[first].is_nan() || column[first] <= LEAST_REMAINDER * whole {
                return end;
            }
            direction.iter_mut().for_each(|value| *value *= 1.0 - share);
            let before = linalg::dot(&direction, &direction);
            linalg::add_scaled(-direction[first] / column[first], &column, &mut direction);
            direction[first] = 0.0;
            // Once the null space is used up, what is left of a direction in it is rounding.
            if linalg::dot(&direction, &direction) <= LEAST_REMAINDER.powi(2) * before {
                return end;
            }
            constraints.push(column);
        }
    }

    /// The share of `direction` that takes each variable to its bound.
    fn reach(&self, displacement: &[f64], direction: &[f64]) -> Vec<f64> {
        let reach = |((&(below, above), done), &speed): ((&(f64, f64), &f64), &f64)| {
            let share = (if speed > 0.0 { above } else { below } - done) / speed;
            if speed == 0.0 { f64::INFINITY } else { share.max(0.0) }
        };
        self.room.iter().zip(displacement).zip(direction).map(reach).collect()
    }

    /// Computes the columns of M⁻¹ of the variables that are nearest their bounds, and counts them.
    fn solve_columns(&self, reach: &[f64], columns: &mut [Vec<f64>]) -> usize {
        let mut wanted: Vec<usize> =
            (0..reach.len()).filter(|&i| reach[i] < 1.0 && columns[i].is_empty()).collect();
        wanted.sort_by(|&a, &b| reach[a].total_cmp(&reach[b]));
        wanted.truncate(LOOKAHEAD);
        let unit = |&index: &usize| (0..reach.len()).map(|i| f64::from(i == index)).collect();
        let mut solved: Vec<Vec<f64>> = wanted.iter().map(unit).collect();
        self.factor.solve(&mut solved);
        wanted.iter().zip(solved).for_each(|(&index, column)| columns[index] = column);
        wanted.len()
    }
}
