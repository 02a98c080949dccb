//! A linear machine on rows that lie in several places, through [`crate::streamed`].

use super::{LinearLoss, LinearModel, LinearParts, LinearSvm, Penalty};
use crate::data::{Dataset, Scaler};
use crate::error::{Error, Result};
use crate::run::RunOptions;
use crate::solver::{FitReport, Status};
use crate::streamed::{self, Design, Partition, Problem, Request, Side, Source};
use crate::svm::{ClassWeight, Members, Streamed, balanced};
use crate::threads;

/// The promise of a Newton step is only an estimate of the gap, so it is held to this share of the tolerance.
const CAUTION: f64 = 0.01;

impl LinearSvm {
    /// Its [template](Streamed), from a sample that has every class, of a table that is not scaled.
    /// Balanced class weights need the `totals` of the table's weights in each class.
    #[doc(hidden)]
    pub fn template(&self, sample: &Dataset, totals: &[f64]) -> Result<LinearModel> {
        self.check()?;
        if self.penalty == Penalty::L1 || self.loss == LinearLoss::CrammerSinger {
            let fault = "the l1 penalty and Crammer and Singer's loss need all rows in one place; use another, or gather the rows";
            return Err(Error::Incompatible(fault.into()));
        }
        let (members, width) =
            (Members::new(sample, self.formulation())?, sample.features().columns());
        let all = sample.targets().labels().map_or(&[][..], |labels| labels.classes());
        let classes = Vec::from_iter(
            all.iter()
                .zip(&members.rows)
                .filter(|each| !each.1.is_empty())
                .map(|each| each.0.clone()),
        );
        let scaler = Scaler::learn((self.scaling, self.errors_mode), sample, &members.weights)?
            .noting_precision(sample.features());
        let class_weight = match &self.class_weight {
            ClassWeight::Balanced => {
                ClassWeight::Given(all.iter().cloned().zip(balanced(totals)).collect())
            }
            other => other.clone(),
        };
        LinearModel::from_parts(LinearParts {
            settings: Self {
                class_weight,
                quality_strength: 0.0,
                errors_mode: scaler.errors_mode(),
                ..self.clone()
            },
            tol: 1.0,
            scaler,
            training_rows: sample.rows(),
            features: width,
            columns: (0..width as u32).collect(),
            weights: vec![0.0; (width + 1) * if classes.len() > 2 { classes.len() } else { 1 }],
            classes,
            sigmoids: Vec::new(),
            class_weights: Vec::new(),
            report: FitReport::new(Status::IterationLimit, 0, 0.0, 0.0, None),
        })
    }
}

impl LinearParts {
    fn problem(&self, class_weights: &[f64]) -> Problem<'static> {
        let (classes, LinearSvm { loss, epsilon, intercept_scaling, .. }) =
            (self.classes.len(), &self.settings);
        let sides_of = |class: usize| match classes {
            0 => vec![Side { machine: 0, sign: 0.0, factor: 1.0 }],
            2 => vec![Side { machine: 0, sign: [-1.0, 1.0][class], factor: class_weights[class] }],
            _ => {
                let own = Side { machine: class, sign: 1.0, factor: class_weights[class] };
                (0..classes)
                    .map(|machine| {
                        if machine == class {
                            own
                        } else {
                            Side { machine, sign: -1.0, factor: 1.0 }
                        }
                    })
                    .collect()
            }
        };
        Problem {
            design: Design::Features,
            width: self.features,
            constant: *intercept_scaling,
            bias: 0.0,
            columns: vec![self.columns.clone(); if classes > 2 { classes } else { 1 }],
            sides: (0..classes.max(1)).map(sides_of).collect(),
            epsilon: *epsilon,
            is_squared: matches!(
                loss,
                LinearLoss::SquaredHinge | LinearLoss::SquaredEpsilonInsensitive
            ),
        }
    }
}

impl Streamed for LinearModel {
    fn sums(
        &self,
        data: &Dataset,
        first: usize,
        request: &Request,
        options: &RunOptions,
    ) -> Result<Vec<f64>> {
        let (parts, run, features) = (self.parts(), options.start()?, data.features());
        threads::install(options.threads, usize::MAX, || {
            data.check_finite()?;
            let (terms, class_weights) =
                parts.settings.row_settings().terms(data, &parts.classes)?;
            parts.problem(&class_weights).sums(
                &Partition { features, terms: &terms, first },
                request,
                &run,
            )
        })
    }

    fn solved(&self, rows: usize, unit: f64, source: Source, options: &RunOptions) -> Result<Self> {
        let (parts, run) = (self.parts(), options.start()?);
        // Only the sums need the class weights.
        let problem = parts.problem(&vec![1.0; parts.classes.len()]);
        let solve = || streamed::solve(&problem, (rows, unit), CAUTION * options.tol, source, &run);
        let (mut weights, reports): (Vec<Vec<f64>>, Vec<FitReport>) =
            threads::install(options.threads, usize::MAX, solve)?.into_iter().unzip();
        weights.iter_mut().for_each(|own| own[parts.features] *= parts.settings.intercept_scaling);
        let iterations = reports.iter().map(|report| report.iterations).max().unwrap_or_default();
        let report = FitReport {
            iterations,
            ..reports.into_iter().reduce(FitReport::merge).unwrap_or(parts.report)
        };
        Self::from_parts(LinearParts {
            weights: weights.concat(),
            report,
            tol: options.tol,
            training_rows: rows,
            ..parts.clone()
        })
    }
}
