//! How many fits a tuning is likely to make.

use super::plane::Plane;
use super::{FINALISTS, SvmGrid, sample, screening};
use crate::data::{Dataset, ErrorsMode, Scaling};
use crate::error::Result;
use crate::folds::Split;
use crate::svm::Svm;

/// A walk tries about this many times the points that it starts from.
const WALK_GROWTH: usize = 3;

impl SvmGrid {
    /// For each stage of its tuning, about how many candidates are trained, and on how many rows.
    #[doc(hidden)]
    pub fn workload(&self, data: &Dataset, splits: &[Split]) -> Result<Vec<(usize, usize)>> {
        let whole = &splits[0].train;
        // Only the lengths of the axes matter, so a sample of unscaled rows may centre them.
        let rows = sample::sample(data, whole, screening::sample_size(splits, false).0);
        let plane = |base: Svm| {
            Plane::new(base.scaling(Scaling::None).errors_mode(ErrorsMode::None), self, data, &rows)
        };
        let planes: Vec<Plane> = self.bases(data).into_iter().map(plane).collect::<Result<_>>()?;
        let is_open = planes.iter().any(Plane::is_open);
        let walks = screening::walks(&planes, splits);
        let points = |plane: &Plane| match walks {
            true => WALK_GROWTH * plane.start().count(),
            false => plane.first().count(),
        };
        let candidates: usize = planes.iter().map(points).sum();
        Ok(match screening::splits(data, splits, walks).filter(|_| is_open) {
            Some(samples) => {
                let finalists = if walks { 1 } else { FINALISTS.len() };
                vec![
                    ((candidates * samples.len()).div_ceil(splits.len()), samples[0].train.len()),
                    (finalists, whole.len()),
                ]
            }
            None => vec![(candidates, whole.len())],
        })
    }
}
