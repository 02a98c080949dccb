//! From settings and data to a model.
//!
//! `one_fit` scales the rows, and `family` makes a task of each pair of classes. `formulations` states its dual
//! problem, `dual` hands that to the SMO solver, and `support` collects the support vectors.

use super::blend_fits::BlendFits;
use super::members::Members;
use super::sweep::calibrate;
use super::training::{Trainable, check_features, fit_work};
use super::{Formulation, Svm, SvmModel, SvmParts, damping};
use crate::data::{Dataset, Scaler};
use crate::error::{Error, NoSolution, Result};
use crate::kernel::Kernel;
use crate::run::{Run, RunOptions};
use crate::threads;

impl Svm {
    /// Trains on the data. A fit that a limit stops still gives a model, whose
    /// [`report`](SvmModel::report) says so.
    pub fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<SvmModel> {
        self.check()?;
        let run = options.start()?;
        threads::install(options.threads, fit_work(data), || {
            check_features(data, &self.kernel)?;
            // A lack of classes is told before any fault of a precomputed kernel.
            if self.kernel == Kernel::Precomputed
                && data.targets().labels().is_ok_and(|labels| labels.probabilities().is_none())
            {
                Members::new(data, self.formulation)?;
            }
            let Trainable { data: mended, warning } = Trainable::new(data, self)?;
            let data = mended.as_ref().unwrap_or(data);
            let members = Members::new(data, self.formulation)?;
            let parts = if self.blend.share > 0.0 {
                let at_once = 1 + run.spare_bytes() / run.cache_bytes().max(1);
                BlendFits::new(&[self], (data, &members), options, at_once).parts(0)
            } else {
                self.fit_with_retry((data, &members), &run.with_share_of_time(self.share_of_time()))
            };
            let parts = parts.map_err(|error| data.at_source(error))?;
            let model = self.finish(parts, data, &run, calibrate)?;
            Ok(model
                .with_warnings(warning.into_iter().chain(self.rare_class_warning(data)).collect()))
        })
    }

    /// Fits once. Only a linear kernel's fit that rounding has spoilt is tried again: see [`damping`].
    fn fit_with_retry(&self, (data, members): (&Dataset, &Members), run: &Run) -> Result<SvmParts> {
        let attempt = |scaler: &Scaler| self.fit_scaled((data, members), scaler, run);
        let first = attempt(&self.learn_scaler(data, &members.weights, run)?);
        let damped = damping::scaler(self, data, first.as_ref().map(SvmParts::status));
        match damped.map(|scaler| attempt(&scaler)) {
            Some(second @ (Ok(_) | Err(Error::Cancelled))) => second,
            _ => first,
        }
    }

    /// The message of an error of this setting, with the remedy that takes further fits to find.
    #[doc(hidden)]
    pub fn explain(&self, error: &Error, data: &Dataset, options: &RunOptions) -> String {
        let is_about_nu = *error == NoSolution::NuTooSmall.into();
        match is_about_nu.then(|| self.smallest_nu(data, options)) {
            Some(Ok(Some(nu))) => format!("{error}: the smallest that would do is {nu}"),
            Some(Ok(None)) => {
                "the classes leave no margin at any feasible nu, and the model would be \
                a constant; balance the class weights, or use another kernel"
                    .into()
            }
            _ => error.to_string(),
        }
    }

    /// For ν-SVC, the smallest ν above its own at which the classes leave a margin, to two
    /// significant digits; `None` if no feasible one does. It takes about ten fits.
    pub fn smallest_nu(&self, data: &Dataset, options: &RunOptions) -> Result<Option<f64>> {
        let Formulation::NuSvc(own) = self.formulation else { return Ok(None) };
        let digits =
            |power: i32| (10..100).map(move |digits| f64::from(digits) / 10f64.powi(power));
        let values: Vec<f64> =
            (2..9).rev().flat_map(digits).chain([1.0]).filter(|&nu| nu > own).collect();
        let fit = |nu: f64| self.clone().formulation(Formulation::NuSvc(nu)).fit(data, options);
        let first =
            values.partition_point(|&nu| fit(nu).err() == Some(NoSolution::NuTooSmall.into()));
        match values.get(first).map(|&nu| fit(nu).map(|_| nu)) {
            None | Some(Err(Error::Parameter { .. })) => Ok(None),
            Some(found) => found.map(Some),
        }
    }
}
