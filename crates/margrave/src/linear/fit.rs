//! From settings and data to a linear model.

use super::model::pair_value;
use super::{LinearLoss, LinearModel, LinearParts, LinearSvm, Penalty};
use crate::data::{Columns, Dataset, Label, Matrix, Scaler, centre_and_spread};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::run::{Progress, Run, RunOptions};
use crate::solver::FitReport;
use crate::solver::linear::{Joint, Loss, Part, Rows, Solved, lasso, rounds, within};
use crate::svm::{Calibration, Folds, Members, RowTerms, check_features, share_of_time};
use crate::threads;

/// 2 GiB of them.
const MOST_WEIGHTS: usize = 1 << 28;
/// What a class holds for each row while it is solved.
const BYTES_PER_ROW: usize = 64;

/// The rows that take part, and what each is to learn.
struct Problem<'a> {
    settings: &'a LinearSvm,
    rows: Rows<'a>,
    indices: Vec<u32>,
    /// For each of those: its number, or the position of its class; and its C, but for class weights.
    targets: Vec<f64>,
    row_c: Vec<f64>,
    class_weights: Vec<f64>,
}

impl LinearSvm {
    /// Trains on the data. The tolerance bounds each class's duality gap, as a share of its objective.
    /// A fit that a limit stops still gives a model, whose [`report`](LinearModel::report) says so.
    pub fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<LinearModel> {
        self.check()?;
        let run = options.start()?;
        threads::install(options.threads, data.features().stored().saturating_mul(64), || {
            check_features(data, &Kernel::Linear)?;
            let copies = data.copies(false).filter(|_| !self.loss.is_regression());
            let data = copies.as_ref().unwrap_or(data);
            let members = Members::new(data, self.formulation())?;
            let scaler = Scaler::learn((self.scaling, self.errors_mode), data, &members.weights)?
                .noting_precision(data.features());
            let scaled = scaler.apply(data.features())?;
            let columns = Columns::covering(&scaled);
            let features = within(&scaled, &columns)?;
            let present = Vec::from_iter(
                (0..members.rows.len()).filter(|&class| !members.rows[class].is_empty()),
            );
            let problem = Problem::new(self, (data, &features), (&members, &present))
                .map_err(|error| data.at_source(error))?;
            let own_run = run.with_share_of_time(share_of_time(self.probability));
            let (mut weights, mut report) = problem.solve(&own_run)?;
            if !(report.objective.is_finite() && weights.iter().all(|weight| weight.is_finite())) {
                return Err(Error::Data(
                    "the problem overflows: lower C or the weights, or scale the features".into(),
                ));
            }
            let intercepts = weights.iter_mut().skip(columns.len()).step_by(columns.len() + 1);
            intercepts.for_each(|weight| *weight *= self.intercept_scaling);
            let classes = data.targets().labels().ok().filter(|_| !self.loss.is_regression());
            let classes = Vec::from_iter(
                classes.iter().flat_map(|all| present.iter().map(|&at| all.classes()[at].clone())),
            );
            let (mut sigmoids, mut class_weights, mut seed) = Default::default();
            if self.probability {
                let (found, status) = self.calibrate(data, &classes, &run)?;
                (sigmoids, class_weights, seed) = (found, problem.class_weights, self.seed);
                report.status = report.status.max(status);
            }
            let quality_strength = data.quality().map_or(0.0, |_| self.quality_strength);
            LinearModel::from_parts(LinearParts {
                settings: Self {
                    quality_strength,
                    seed,
                    errors_mode: scaler.errors_mode(),
                    ..self.clone()
                },
                tol: options.tol,
                scaler: scaler.clone(),
                training_rows: data.given_rows(),
                features: data.features().columns(),
                classes,
                columns: columns.listed().to_vec(),
                weights,
                sigmoids,
                class_weights,
                report,
            })
        })
    }

    fn calibrate(&self, data: &Dataset, classes: &[Label], run: &Run) -> Result<Calibration> {
        let (folds, plain) = (Folds::new(data, self.seed)?, self.clone().probability(false));
        let time_limit = run.time_left().map(|time| folds.time_for_each(time));
        let quiet = RunOptions { progress: None, time_limit, ..run.options.clone() };
        let (mut statuses, mut values) = (Vec::new(), Vec::new());
        for split in &folds.splits {
            let model = (plain.fit(&data.select(&split.train), &quiet))
                .map_err(|error| data.at_source(error.renumbered(&split.train)))?;
            statuses.push(model.report().status);
            values.push(model.decision_values(&data.features().select(&split.test), &quiet)?);
        }
        let outputs = if classes.len() > 2 { classes.len() } else { 1 };
        Ok(folds.calibrate(classes, statuses.into_iter(), |fold, at, [own, other]| {
            pair_value(&values[fold][at * outputs..][..outputs], (own.min(other), own.max(other)))
        }))
    }
}

impl<'a> Problem<'a> {
    /// `present` are the classes that have members.
    fn new(
        settings: &'a LinearSvm,
        (data, features): (&Dataset, &'a Matrix),
        (members, present): (&Members, &[usize]),
    ) -> Result<Self> {
        let terms_of = |own| RowTerms::new(own, data, &members.weights, &members.rows);
        let own = settings.row_settings();
        let (weighted, plain) = (terms_of(own)?, terms_of(own.without_class_weights())?);
        let rows = Vec::from_iter((0..data.rows()).filter(|&row| members.weights[row] > 0.0));
        let targets = if settings.loss.is_regression() {
            let numbers = data.targets().numbers()?;
            rows.iter().map(|&row| numbers[row]).collect()
        } else {
            let classes = data.targets().labels()?.indices();
            rows.iter()
                .map(|&row| present.partition_point(|&class| class < classes[row]) as f64)
                .collect()
        };
        Ok(Self {
            settings,
            rows: Rows::new(features, settings.intercept_scaling),
            targets,
            row_c: rows.iter().map(|&row| plain.rows[row].bound).collect(),
            indices: rows.into_iter().map(|row| row as u32).collect(),
            class_weights: present.iter().map(|&class| weighted.class_weights[class]).collect(),
        })
    }

    /// The weights of each output in turn.
    fn solve(&self, run: &Run) -> Result<(Vec<f64>, FitReport)> {
        let (classes, width) = (self.class_weights.len(), self.rows.width());
        if classes.saturating_mul(width) > MOST_WEIGHTS {
            return Err(Error::Data(format!(
                "{classes} classes of {width} weights are over the limit of {MOST_WEIGHTS} weights; use fewer classes or features"
            )));
        }
        let solved = match self.settings.loss {
            LinearLoss::CrammerSinger => vec![self.solve_jointly(run)],
            _ => self.solve_each(run)?,
        };
        run.check_cancelled()?;
        let iterations = solved.iter().map(|each| each.report.iterations).max().unwrap_or_default();
        let report = solved
            .iter()
            .map(|each| each.report)
            .reduce(FitReport::merge)
            .expect("there is a class");
        Ok((
            solved.into_iter().flat_map(|each| each.w).collect(),
            FitReport { iterations, ..report },
        ))
    }

    fn solve_each(&self, run: &Run) -> Result<Vec<Solved>> {
        let classes = self.class_weights.len();
        let outputs = Vec::from_iter(usize::from(classes == 2)..classes);
        let at_once = (run.cache_bytes() / (BYTES_PER_ROW * self.indices.len())).max(1);
        let mut solved: Vec<Solved> = Vec::new();
        for group in outputs.chunks(at_once) {
            let run =
                &run.with_share_of_time(group.len() as f64 / (outputs.len() - solved.len()) as f64);
            let work = self.rows.cost(self.indices.len()) * group.len();
            let parts = threads::collect(work, group.len(), |at| self.part(group[at]));
            solved.extend(match self.settings.penalty {
                Penalty::L2 => rounds::solve(&parts, run)?,
                Penalty::L1 => {
                    threads::collect(work, parts.len(), |at| lasso::solve(&parts[at], run))
                }
            });
            let FitReport { iterations, violation, .. } = solved[solved.len() - 1].report;
            run.report(Progress {
                done: solved.len(),
                total: outputs.len(),
                iterations,
                violation,
            });
        }
        Ok(solved)
    }

    /// The regression, or one class against the rest.
    fn part(&self, class: usize) -> Part<'a> {
        let LinearSvm { loss, epsilon, .. } = *self.settings;
        let is_squared =
            matches!(loss, LinearLoss::SquaredHinge | LinearLoss::SquaredEpsilonInsensitive);
        let rows = self.targets.iter().copied().zip(self.row_c.iter().copied());
        let (loss, terms) = if loss.is_regression() {
            let (centre, spread) = centre_and_spread(rows.clone());
            let unit =
                [spread, centre.abs()].into_iter().find(|size| size.is_normal()).unwrap_or(1.0);
            let loss = Loss { epsilon, is_squared, unit };
            (loss, rows.map(|(target, c)| loss.term(target, 0.0, c)).collect())
        } else {
            let loss = Loss { epsilon: 0.0, is_squared, unit: 1.0 };
            // As in LIBLINEAR, "the rest" has a class weight only if it is one class.
            let rest = if self.class_weights.len() == 2 { self.class_weights[0] } else { 1.0 };
            let term = |(own, c): (f64, f64)| match own as usize == class {
                true => loss.term(1.0, 1.0, c * self.class_weights[class]),
                false => loss.term(-1.0, -1.0, c * rest),
            };
            (loss, rows.map(term).collect())
        };
        Part { rows: self.rows, loss, indices: self.indices.clone(), terms }
    }

    fn solve_jointly(&self, run: &Run) -> Solved {
        let term =
            |(&class, c): (&f64, &f64)| (class as usize, c * self.class_weights[class as usize]);
        let (classes, terms) =
            (self.class_weights.len(), self.targets.iter().zip(&self.row_c).map(term).collect());
        let mut solved =
            Joint { rows: self.rows, classes, indices: &self.indices, terms }.solve(run);
        if classes == 2 {
            let (first, second) = solved.w.split_at(self.rows.width());
            solved.w = second.iter().zip(first).map(|(second, first)| second - first).collect();
        }
        solved
    }
}
