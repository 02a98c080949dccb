//! One family of settings, fitted on one training part and evaluated on its held-out rows.

use std::ops::Range;
use std::time::Instant;

use super::blend_fits::BlendFits;
use super::decision::{Decider, outputs};
use super::family::{Family, Fitted};
use super::members::Members;
use super::one_fit::Calibrate;
use super::pairs::pair_position;
use super::probability::Calibration;
use super::readout::{Readout, summary_width};
use super::training::Trainable;
use super::{Sigmoid, Svm, SvmModel, damping};
use crate::backend::{Need, Table, TableRows};
use crate::data::{Dataset, Label, Scaler};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::run::RunOptions;
use crate::solver::Status;

/// A table gives all decision values at once, so it is used only up to this many.
const MOST_TABLED_VALUES: usize = 1 << 24;

/// What a sweep keeps of each fit.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// For each held-out row: the predicted number; or the position of its class, and its scores.
    Predictions,
    /// Those, and the model.
    Models,
    /// For each held-out row, the decision value of its own class with each class.
    OwnPairs,
}

/// One setting on one split.
pub struct SweepFit {
    /// The classes that it was trained on.
    pub classes: Vec<Label>,
    /// What was [`Wanted`], row after row.
    pub summaries: Vec<f64>,
    /// Those of its probabilities, if it has any.
    pub sigmoids: Vec<Sigmoid>,
    /// How the fit ended.
    pub status: Status,
    /// The time that the fit took.
    pub seconds: f64,
    /// The model, if it was asked for.
    pub model: Option<SvmModel>,
    /// What was doubtful in the training rows.
    pub warnings: Vec<String>,
}

impl SweepFit {
    /// For each held-out row, the predicted number or position of its class.
    pub fn predicted(&self) -> Vec<f64> {
        self.summaries.iter().copied().step_by(summary_width(self.classes.len())).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub settings: &'a [&'a Svm],
    pub table: Option<&'a Table>,
    pub options: &'a RunOptions,
    pub wanted: Wanted,
    pub calibrate: Calibrate,
    pub count_fit: &'a (dyn Fn() + Sync),
}

/// A copy of one split's rows.
struct Part<'a> {
    data: &'a Dataset<'a>,
    held_out: Dataset<'a>,
    /// Their rows in the whole data.
    train: &'a [usize],
    test: &'a [usize],
    warning: Option<String>,
}

impl Part<'_> {
    fn warnings(&self, settings: &Svm) -> Vec<String> {
        self.warning.iter().cloned().chain(settings.rare_class_warning(self.data)).collect()
    }

    fn unscorable(&self, error: Error) -> Error {
        match error.renumbered(self.test) {
            Error::Cancelled => Error::Cancelled,
            error => Error::Data(format!("a held-out row cannot be scored: {error}")),
        }
    }
}

/// A setting that has been fitted.
struct Done {
    fitted: Fitted,
    classes: Vec<Label>,
    calibration: Calibration,
    break_ties: bool,
    seconds: f64,
}

impl Job<'_> {
    pub fn run(
        &self,
        data: &Dataset,
        train: &[usize],
        test: &[usize],
    ) -> Result<Vec<Result<SweepFit>>> {
        let first = self.settings[0];
        self.options.start()?.check_cancelled()?;
        first.check_kernel()?;
        let given = part_of(data, train, train, &first.kernel);
        let Trainable { data: mended, warning } = Trainable::new(&given, first)?;
        let trained = mended.as_ref().unwrap_or(&given);
        let train = &Vec::from_iter((0..trained.rows()).map(|row| train[trained.source(row)]));
        let held_out = part_of(data, test, train, &first.kernel);
        let part = Part { data: trained, held_out, train, test, warning };
        let at_source = |fit: Result<SweepFit>| fit.map_err(|error| trained.at_source(error));
        if self.settings.iter().any(|own| own.blend.share != 0.0) {
            return Ok(self.run_blends(&part)?.into_iter().map(at_source).collect());
        }
        let scaler =
            first.learn_scaler(part.data, &part.data.row_weights(), &self.options.start()?)?;
        let alone = |settings: &&Svm| {
            self.run_alone(settings, &part, &scaler).inspect(|_| (self.count_fit)())
        };
        let mut fits = match first.basis {
            // Machines on a reduced basis share only their scaling.
            Some(_) => self.settings.iter().map(alone).collect(),
            None => self.run_together(&part, &scaler)?,
        };
        for (fit, &settings) in fits.iter_mut().zip(self.settings) {
            let damped = damping::scaler(settings, part.data, fit.as_ref().map(|fit| fit.status));
            if let Some(Ok(second)) = damped.map(|scaler| self.run_alone(settings, &part, &scaler))
            {
                *fit = Ok(second);
            }
        }
        Ok(fits.into_iter().map(at_source).collect())
    }

    fn run_alone(&self, settings: &Svm, part: &Part, scaler: &Scaler) -> Result<SweepFit> {
        settings.check()?;
        let (started, run) = (Instant::now(), self.options.start()?);
        let members = Members::new(part.data, settings.formulation)?;
        let own_run = run.with_share_of_time(settings.share_of_time());
        let parts = settings.fit_scaled((part.data, &members), scaler, &own_run)?;
        let model = settings.finish(parts, part.data, &run, self.calibrate)?;
        let (seconds, rows) = (started.elapsed().as_secs_f64(), part.held_out.features());
        let classes = model.classes().to_vec();
        let summaries = if self.wanted == Wanted::OwnPairs {
            let (values, mut all) = (
                model.decision_values(rows, self.options)?,
                vec![0.0; rows.rows() * classes.len()],
            );
            let each =
                values.chunks(model.parts().machines.len()).zip(all.chunks_mut(classes.len()));
            each.enumerate().for_each(|(row, (values, out))| {
                own_pairs(&classes, (&part.held_out, row), values, out)
            });
            all
        } else {
            model.summaries(rows, self.options)?
        };
        let (sigmoids, status) = (model.parts().sigmoids.clone(), model.report().status);
        let warnings = Vec::from_iter(settings.rare_class_warning(part.data));
        Ok(SweepFit {
            classes,
            summaries,
            sigmoids,
            status,
            seconds,
            model: (self.wanted == Wanted::Models).then_some(model),
            warnings,
        })
    }

    fn run_together(&self, part: &Part, scaler: &Scaler) -> Result<Vec<Result<SweepFit>>> {
        let (first, run) = (self.settings[0], self.options.start()?);
        let members = Members::new(part.data, first.formulation)?;
        let features = scaler.apply(part.data.features())?;
        let table = self.table.map(|table| TableRows { table, rows: part.train });
        let mut family = Family::new(first, part.data, &members, (&features, table), &run)?;
        let fits = self.fit_all(&mut family)?;
        let mut summaries = self
            .summaries(&family, &Vec::from_iter(fits.iter().flatten()), part, scaler)?
            .into_iter();
        let finish = |(settings, done): (&&Svm, Result<Done>)| {
            let Done { fitted, classes, calibration: (sigmoids, status), seconds, .. } = done?;
            let summaries = summaries.next().unwrap_or_default();
            let model = (self.wanted == Wanted::Models).then(|| {
                let mut parts = family.parts(settings, &fitted, scaler, self.options.tol)?;
                parts.calibrate(sigmoids.clone(), status);
                SvmModel::from_parts(parts)
            });
            let statuses = fitted.pairs.iter().map(|pair| pair.solution.report.status);
            Ok(SweepFit {
                sigmoids,
                classes,
                summaries,
                status: statuses.fold(status, Status::max),
                seconds,
                model: model.transpose()?,
                warnings: part.warnings(settings),
            })
        };
        Ok(self.settings.iter().zip(fits).map(finish).collect())
    }

    fn run_blends(&self, part: &Part) -> Result<Vec<Result<SweepFit>>> {
        let members = Members::new(part.data, self.settings[0].formulation)?;
        let (calibrations, started) = (self.calibrations(part.data)?, Instant::now());
        let blends = BlendFits::new(self.settings, (part.data, &members), self.options, 1);
        let seconds = started.elapsed().as_secs_f64() / self.settings.len() as f64;
        let start = |(index, calibration): (usize, Result<Calibration>)| {
            (self.count_fit)();
            let (machines, (sigmoids, status)) = (blends.machines(index)?, calibration?);
            let model = (self.wanted == Wanted::Models).then(|| {
                let mut parts = blends.parts(index)?;
                parts.calibrate(sigmoids.clone(), status);
                SvmModel::from_parts(parts)
            });
            let fit = SweepFit {
                classes: machines[0].classes.clone(),
                summaries: Vec::new(),
                sigmoids,
                status: machines.iter().map(|own| own.status()).fold(status, Status::max),
                seconds,
                model: model.transpose()?,
                warnings: part.warnings(self.settings[index]),
            };
            Ok((fit, &machines[0].class_weights))
        };
        let mut fits: Vec<Result<_>> = calibrations.into_iter().enumerate().map(start).collect();
        let read = |index: usize, row: usize, values: &[f64]| {
            let Ok((SweepFit { classes, sigmoids, summaries, .. }, weights)) = &mut fits[index]
            else {
                return;
            };
            let width = self.width(classes);
            summaries.resize((row + 1) * width, 0.0);
            let readout = self.settings[index].readout(classes, sigmoids, weights);
            let out = &mut summaries[row * width..];
            self.summarise((readout, classes), (&part.held_out, row), values, out);
        };
        let rows = part.held_out.features();
        blends.evaluate(rows, self.options, read).map_err(|error| part.unscorable(error))?;
        Ok(fits.into_iter().map(|fit| fit.map(|own| own.0)).collect())
    }

    /// One for each setting.
    fn calibrations(&self, data: &Dataset) -> Result<Vec<Result<Calibration>>> {
        let first = self.settings[0];
        if !first.probability {
            return Ok(vec![Ok((Vec::new(), Status::Converged)); self.settings.len()]);
        }
        let time = self.options.time_limit.map(|limit| limit.mul_f64(1.0 - first.share_of_time()));
        (self.calibrate)(self.settings, data, self.options, time)
    }

    fn fit_all(&self, family: &mut Family) -> Result<Vec<Result<Done>>> {
        let (share, mut fits) = (self.settings[0].share_of_time(), Vec::new());
        for (index, calibration) in self.calibrations(family.data)?.into_iter().enumerate() {
            let (started, run) = (Instant::now(), self.options.start()?.with_share_of_time(share));
            let settings = self.settings[index];
            let has_successor = index + 1 < self.settings.len();
            fits.push(settings.check().and_then(|()| {
                let fitted = family.fit(settings, has_successor, &run)?;
                let (classes, seconds) =
                    (family.classes(settings, &fitted)?, started.elapsed().as_secs_f64());
                Ok(Done {
                    fitted,
                    classes,
                    calibration: calibration?,
                    break_ties: settings.break_ties,
                    seconds,
                })
            }));
            run.check_cancelled()?;
            (self.count_fit)();
        }
        Ok(fits)
    }

    /// What is wanted of each fit, from one pass over the held-out rows.
    fn summaries(
        &self,
        family: &Family,
        fits: &[&Done],
        part: &Part,
        scaler: &Scaler,
    ) -> Result<Vec<Vec<f64>>> {
        let Some(first) = self.settings.first().filter(|_| !fits.is_empty()) else {
            return Ok(Vec::new());
        };
        let value_spans = spans(fits.iter().map(|done| done.fitted.pairs.len()));
        let summary_spans = spans(fits.iter().map(|done| self.width(&done.classes)));
        let width = summary_spans[fits.len() - 1].end;
        let summarise = |row: usize, values: &[f64], summary: &mut [f64]| {
            for ((done, own), out) in fits.iter().zip(&value_spans).zip(&summary_spans) {
                let Done { classes, calibration, fitted, break_ties, .. } = done;
                let readout = first.readout(classes, &calibration.0, &fitted.class_weights);
                self.summarise(
                    (Readout { break_ties: *break_ties, ..readout }, classes),
                    (&part.held_out, row),
                    &values[own.clone()],
                    &mut summary[out.clone()],
                );
            }
        };

        let support =
            family.support(&Vec::from_iter(fits.iter().flat_map(|done| &done.fitted.pairs)))?;
        let (gram, machines) = (&family.training.gram, &support.machines);
        let tol = first.output_tolerance(self.options.tol, machines);
        let table = gram.table().filter(|_| machines.len() * part.test.len() <= MOST_TABLED_VALUES);
        let tabled = table
            .and_then(|table| table.outputs((&support.rows, &outputs(machines)), part.test, tol));
        let all = if let Some(values) = tabled {
            let mut all = vec![0.0; part.test.len() * width];
            let rows = values.chunks(machines.len()).zip(all.chunks_mut(width));
            rows.enumerate().for_each(|(row, (values, out))| summarise(row, values, out));
            all
        } else {
            let decider =
                Decider::new(gram.kernel(), &support.vectors, &support.rows, machines, tol);
            let (rows, run) = (scaler.apply(part.held_out.features())?, self.options.start()?);
            let all = decider.evaluate(
                (&support.vectors, machines),
                &rows,
                &run,
                (Need::Values, width),
                summarise,
            );
            all.map_err(|error| part.unscorable(error))?
        };
        let own = |span: &Range<usize>| {
            all.chunks(width).flat_map(|row| &row[span.clone()]).copied().collect()
        };
        Ok(summary_spans.iter().map(own).collect())
    }

    /// How many numbers are wanted of each row.
    fn width(&self, classes: &[Label]) -> usize {
        match self.wanted {
            Wanted::OwnPairs => classes.len(),
            _ => summary_width(classes.len()),
        }
    }

    fn summarise(
        &self,
        (readout, classes): (Readout, &[Label]),
        row: (&Dataset, usize),
        values: &[f64],
        out: &mut [f64],
    ) {
        match self.wanted {
            Wanted::OwnPairs => own_pairs(classes, row, values, out),
            _ => readout.summarise(values, out),
        }
    }
}

/// A row's decision value with each other class than its own.
fn own_pairs(classes: &[Label], (data, row): (&Dataset, usize), values: &[f64], out: &mut [f64]) {
    let Ok(labels) = data.targets().labels() else { return };
    let Some(own) =
        classes.iter().position(|class| *class == labels.classes()[labels.indices()[row]])
    else {
        return;
    };
    for other in (0..classes.len()).filter(|&other| other != own) {
        out[other] = values[pair_position(own, other, classes.len())];
    }
}

/// Where runs of these lengths lie, end to end.
fn spans(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}

/// Some rows, and of a precomputed kernel only the columns of the training rows.
fn part_of(data: &Dataset, rows: &[usize], train: &[usize], kernel: &Kernel) -> Dataset<'static> {
    let part = data.select(rows);
    if *kernel == Kernel::Precomputed {
        part.with_features(part.features().select_columns(train))
    } else {
        part
    }
}
