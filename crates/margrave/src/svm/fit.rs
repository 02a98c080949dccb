//! From settings and data to a model.

use super::calibration::calibrate;
use super::decision::{goes_through_w, linear_weights};
use super::dual::Solved;
use super::family::{Family, Fitted, Members};
use super::training::{Symmetric, check_features};
use super::{Formulation, Machine, QualityMode, Svm, SvmModel, SvmParts, damping};
use crate::data::{Dataset, Label, Matrix, Scaler};
use crate::error::{Error, NoSolution, Result};
use crate::kernel::Kernel;
use crate::run::{Run, RunOptions};
use crate::solver::{Solution, Status};
use crate::threads;

impl Svm {
    /// Trains on the data. A fit that a limit stops still gives a model, whose
    /// [`report`](SvmModel::report) says so.
    pub fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<SvmModel> {
        self.check()?;
        let run = options.start()?;
        threads::install(options.threads, fit_work(data), || {
            check_features(data, &self.kernel)?;
            let members = Members::new(data, self.formulation)?;
            let Symmetric { data: mended, warning } = Symmetric::new(data, &self.kernel)?;
            let data = mended.as_ref().unwrap_or(data);
            let mut parts =
                self.fit_plainly((data, &members), &run.with_share_of_time(self.share_of_time()))?;
            if self.probability {
                let (sigmoids, status) =
                    calibrate(&[self], data, options, run.time_left())?.remove(0)?;
                parts.calibrate(sigmoids, status);
            }
            let warnings = warning.into_iter().chain(self.rare_class_warning(data)).collect();
            Ok(SvmModel::from_parts(parts)?.with_warnings(warnings))
        })
    }

    /// Without the probabilities.
    fn fit_plainly(&self, (data, members): (&Dataset, &Members), run: &Run) -> Result<SvmParts> {
        let attempt = |scaler: &Scaler| {
            let features = scaler.apply(data.features())?;
            let mut family = Family::new(self, data, members, (&features, None), run)?;
            let fitted = family.fit(self, false, run)?;
            family.parts(self, &fitted, scaler, run.options.tol)
        };
        let first = attempt(&Scaler::learn(self.scaling, data, &members.weights)?);
        let damped = damping::scaler(self, data, first.as_ref().map(SvmParts::status));
        match damped.map(|scaler| attempt(&scaler)) {
            Some(Ok(mut parts)) => {
                parts.worsen_status(Status::PrecisionLimit);
                Ok(parts)
            }
            Some(Err(Error::Cancelled)) => Err(Error::Cancelled),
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

/// A rough count of a fit's multiply-adds.
pub(super) fn fit_work(data: &Dataset) -> usize {
    data.rows().saturating_mul(data.features().stored() + 16 * data.rows())
}

/// The rows that support some machines, and those machines in terms of them.
pub(super) struct Support {
    /// Class after class.
    pub rows: Vec<usize>,
    pub counts: Vec<usize>,
    pub vectors: Matrix<'static>,
    pub machines: Vec<Machine>,
}

impl Family<'_> {
    /// The classes of a fit's model.
    pub fn classes(&self, settings: &Svm, fitted: &Fitted) -> Result<Vec<Label>> {
        Ok(match settings.formulation {
            Formulation::OneClass(_) => vec![(-1).into(), 1.into()],
            formulation if formulation.is_regression() => Vec::new(),
            _ => {
                let classes = self.data.targets().labels()?.classes();
                fitted.classes.iter().map(|&class| classes[class].clone()).collect()
            }
        })
    }

    /// They lack their sigmoids.
    pub fn parts(
        &self,
        settings: &Svm,
        fitted: &Fitted,
        scaler: &Scaler,
        tol: f64,
    ) -> Result<SvmParts> {
        let support = self.support(&fitted.pairs.iter().collect::<Vec<_>>())?;
        let has_quality = self.data.quality().is_some();
        let mut effective = settings.clone().kernel(self.training.gram.kernel().clone());
        effective.quality_mode =
            if has_quality { settings.quality_mode } else { QualityMode::None };
        effective.quality_strength = Some(if has_quality { settings.strength() } else { 0.0 });
        Ok(SvmParts {
            settings: effective,
            tol,
            scaler: scaler.clone(),
            training_rows: self.data.rows(),
            features: self.data.features().columns(),
            classes: self.classes(settings, fitted)?,
            sigmoids: Vec::new(),
            class_weights: fitted.class_weights.clone(),
            support_counts: fitted.classes.iter().map(|&class| support.counts[class]).collect(),
            support_rows: support.rows,
            support_vectors: support.vectors,
            machines: support.machines,
        })
    }

    pub fn support(&self, pairs: &[&Solved]) -> Result<Support> {
        let gram = &self.training.gram;
        let mut supports = vec![false; self.data.rows()];
        pairs.iter().flat_map(|pair| &pair.support).for_each(|&(row, _)| supports[row] = true);
        let of_class =
            |rows: &Vec<usize>| rows.iter().copied().filter(|&row| supports[row]).collect();
        let by_class: Vec<Vec<usize>> = self.members.rows.iter().map(of_class).collect();
        let rows = by_class.concat();
        let vectors = match gram.kernel() {
            Kernel::Precomputed => Matrix::dense(Vec::<f64>::new(), rows.len(), 0)?,
            _ => gram.features().select(&rows),
        };
        let mut position = vec![0; self.data.rows()];
        (0..).zip(&rows).for_each(|(at, &row)| position[row] = at);
        let mut machines: Vec<Machine> =
            pairs.iter().map(|pair| machine(pair, &position)).collect();
        // The solver measured rows from a centre; a linear model measures them from the origin.
        if *gram.kernel() == Kernel::Linear && goes_through_w(&vectors, &machines) {
            let weights = linear_weights(&vectors, &machines);
            for (index, machine) in machines.iter_mut().enumerate() {
                let at_centre =
                    |(column, centre): (u32, f64)| centre * weights.get(index, column as usize);
                machine.bias -=
                    gram.centre().filter(|(_, centre)| *centre != 0.0).map(at_centre).sum::<f64>();
            }
        } else if *gram.kernel() == Kernel::Linear {
            let (products, _) = gram.products_with_centre();
            for machine in &mut machines {
                let terms = machine.coefficients().map(|(at, c)| c * products[rows[at as usize]]);
                machine.bias -= terms.sum::<f64>();
            }
        }
        Ok(Support { rows, counts: by_class.iter().map(Vec::len).collect(), vectors, machines })
    }
}

fn machine(pair: &Solved, position: &[u32]) -> Machine {
    let mut terms: Vec<(u32, f64)> =
        pair.support.iter().map(|&(row, beta)| (position[row], beta)).collect();
    terms.sort_unstable_by_key(|term| term.0);
    let (support, multipliers) = terms.into_iter().unzip();
    let Solution { biases: [bias, _], normaliser, report, .. } = pair.solution;
    Machine { support, multipliers, bias, normaliser, report }
}
