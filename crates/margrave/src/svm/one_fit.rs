//! The steps of fitting one setting by itself, whether for the caller or within a search.

use std::time::Duration;

use super::family::Family;
use super::members::Members;
use super::probability::Calibration;
use super::{FeatureWeights, Svm, SvmModel, SvmParts};
use crate::data::{Dataset, Scaler};
use crate::error::Result;
use crate::kernel::{Kernel, Metric};
use crate::run::{Run, RunOptions};
use crate::solver::Status;
use crate::weighting;

/// Fits the probabilities of some settings in so much time, by a sweep of its own.
pub(super) type Calibrate =
    fn(&[&Svm], &Dataset, &RunOptions, Option<Duration>) -> Result<Vec<Result<Calibration>>>;

impl Svm {
    /// Learns all that is done to rows before the kernel sees them.
    pub(crate) fn learn_scaler(
        &self,
        data: &Dataset,
        weights: &[f64],
        run: &Run,
    ) -> Result<Scaler> {
        let metric = match self.kernel {
            _ if self.feature_weights == FeatureWeights::None => {
                return Scaler::learn(self.preparation(), data, weights);
            }
            Kernel::Laplacian { .. } => Metric::Manhattan,
            _ => Metric::SquaredEuclidean,
        };
        weighting::learn((data, weights), self.preparation(), metric, run)
    }

    /// Everything but the probabilities.
    pub(super) fn fit_scaled(
        &self,
        (data, members): (&Dataset, &Members),
        scaler: &Scaler,
        run: &Run,
    ) -> Result<SvmParts> {
        if let Some(size) = self.basis {
            return self.fit_reduced(size, (data, members), scaler, run);
        }
        let features = scaler.apply(data.features())?;
        let mut family = Family::new(self, data, members, (&features, None), run)?;
        let fitted = family.fit(self, false, run)?;
        let mut parts = family.parts(self, &fitted, scaler, run.options.tol)?;
        // A damped problem is not quite the one that was asked for.
        if scaler.damping(false).is_some() {
            parts.worsen_status(Status::PrecisionLimit);
        }
        Ok(parts)
    }

    /// Fits any probabilities in the time that is left, and makes the model.
    pub(super) fn finish(
        &self,
        mut parts: SvmParts,
        data: &Dataset,
        run: &Run,
        calibrate: Calibrate,
    ) -> Result<SvmModel> {
        if self.probability {
            let (sigmoids, status) =
                calibrate(&[self], data, run.options, run.time_left())?.remove(0)?;
            parts.calibrate(sigmoids, status);
        }
        SvmModel::from_parts(parts)
    }
}
