//! The grid of a one-class model whose boundary is set by a threshold, so that ν and gamma only rank the rows.

use super::SvmGrid;
use super::plane::scale_gamma;
use super::sample::sample;
use crate::data::{Dataset, Scaler};
use crate::error::Result;
use crate::kernel::{Gamma, Kernel};
use crate::run::RunOptions;
use crate::svm::Formulation;
use crate::validation::neighbours::Neighbours;

/// The first serves where there are no outliers to choose by.
const NU: [f64; 3] = [0.1, 0.03, 0.5];
/// The largest gamma, over that of `scale`: without outliers to choose by, and with them.
const MOST_LOCAL: [f64; 2] = [4.0, 16.0];
/// Beyond this value of gamma × the squared distance, rows all get the same score but for rounding.
const REACH: f64 = 10.0;
const SAMPLE_ROWS: usize = 2000;

impl SvmGrid {
    /// Sets ν, unless it is given, and the RBF kernel's gamma, unless that is. The kernel must still
    /// reach the share `false_alarms` of the ordinary rows that lie farthest from the others.
    #[doc(hidden)]
    pub fn choose_one_class(
        &mut self,
        data: &Dataset,
        false_alarms: f64,
        has_nu: bool,
    ) -> Result<()> {
        let inliers = data.learned_rows();
        let has_outliers = inliers.len() < data.class_sizes().iter().sum();
        if !has_nu {
            let tried = if has_outliers { &NU[..] } else { &NU[..1] };
            self.formulations = tried.iter().copied().map(Formulation::OneClass).collect();
        }
        let is_rbf = |kernel: &Kernel| matches!(kernel, Kernel::Rbf { .. });
        if self.gamma.is_some() || !self.kernels.iter().all(is_rbf) || inliers.len() < 2 {
            return Ok(());
        }
        let (base, rows) = (&self.bases(data)[0], sample(data, &inliers, SAMPLE_ROWS));
        let (scale, part) = (scale_gamma(base, data, &rows)?, data.select(&rows));
        let scaled = Scaler::learn(base.preparation(), &part, &part.row_weights())?
            .apply(part.features())?;
        // Each half is measured against the other.
        let (neighbours, mut distances) = (Neighbours::new(&scaled), Vec::new());
        let halves = [0, 1].map(|first| Vec::from_iter((first..rows.len()).step_by(2)));
        for (own, other) in halves.iter().zip(halves.iter().rev()) {
            distances.extend(neighbours.distances(
                &scaled.select(own),
                other,
                &RunOptions::default().threads(1),
            ));
        }
        distances.sort_by(|a, b| b.total_cmp(a));
        let far = distances[((false_alarms * rows.len() as f64) as usize).min(rows.len() - 1)];
        let most = (MOST_LOCAL[usize::from(has_outliers)] * scale).min(REACH / far.powi(2));
        let most = super::power_of_two(most);
        let factors: &[f64] = if has_outliers { &[4.0, 16.0, 1.0, 64.0] } else { &[1.0] };
        self.gamma = Some(factors.iter().map(|factor| Gamma::Value(most / factor)).collect());
        Ok(())
    }
}
