//! Rosenblatt's rule.

use super::schedule::row_of_step;
use super::{Perceptron, PerceptronModel, PerceptronParts, Units};
use crate::data::ErrorsMode;
use crate::data::{Dataset, Label, Labels, Matrix, Scaler, Targets};
use crate::error::{Error, Result};
use crate::run::{Progress, Run, RunOptions};
use crate::solver::Status;

const DEFAULT_PASSES: u64 = 100;
const FEWEST_DEFAULT_STEPS: u64 = 10_000;
const MOST_CLASSES: usize = 2000;
/// About this many multiply-adds pass between two looks at the clock and the cancellation flag.
const WORK_BETWEEN_CHECKS: usize = 1 << 16;

impl Perceptron {
    /// Trains on the data. Quality columns are refused, since the rule has no place for them.
    /// Of the options, the limits, the cancellation flag and the progress callback apply.
    pub fn fit(&self, data: &Dataset, options: &RunOptions) -> Result<PerceptronModel> {
        self.check()?;
        let run = options.start()?;
        let weights = data.row_weights();
        let rows: Vec<usize> = (0..data.rows()).filter(|&row| weights[row] > 0.0).collect();
        check_data(data, &rows)?;
        let targets = data.learned_targets();
        let (wanted, classes) = Wanted::new(&targets, &rows)?;
        let scaler = Scaler::learn((self.scaling, ErrorsMode::None), data, &weights)?
            .noting_precision(data.features());
        let features = scaler.apply(data.features())?;
        let mut units = Units::start(self, &features, wanted.units())?;

        let default_steps = (DEFAULT_PASSES * rows.len() as u64).max(FEWEST_DEFAULT_STEPS);
        let planned = self.steps.unwrap_or(default_steps);
        let problem = Problem { features: &features, wanted, rows: &rows, weights: &weights, run };
        let (status, steps, training_error) = problem.solve(self, planned, &mut units)?;
        PerceptronModel::from_parts(PerceptronParts {
            settings: self.clone().steps(planned),
            scaler: scaler.clone(),
            training_rows: data.rows(),
            features: data.features().columns(),
            classes,
            units,
            status,
            steps,
            training_error,
        })
    }
}

fn check_data(data: &Dataset, rows: &[usize]) -> Result<()> {
    if data.quality().is_some() {
        return Err(Error::Incompatible(
            "a perceptron cannot use a quality or an uncertainty; leave it out, or use an SVM"
                .into(),
        ));
    }
    let columns = data.features().columns();
    if rows.is_empty() || columns == 0 {
        return Err(Error::Data(format!(
            "there is nothing to learn from: the data has {} rows of positive weight and {columns} \
             features",
            rows.len()
        )));
    }
    data.check_finite()
}

/// The rows to learn from.
struct Problem<'a> {
    features: &'a Matrix<'a>,
    wanted: Wanted<'a>,
    /// Those of positive weight.
    rows: &'a [usize],
    weights: &'a [f64],
    run: Run<'a>,
}

impl Problem<'_> {
    /// Returns the status, the steps taken and the final error.
    fn solve(
        &self,
        rule: &Perceptron,
        planned: u64,
        units: &mut Units,
    ) -> Result<(Status, u64, f64)> {
        let mut row_of_step = row_of_step(rule, self.rows, self.weights)?;
        let limit = planned.min(self.run.options.max_iter.unwrap_or(u64::MAX));
        // With no error left, further steps would change nothing.
        let target = rule.target_error.unwrap_or(0.0);
        let (mut steps, mut error, mut out_of_time) = (0, self.error(units)?, false);
        let between_checks = self.rows_between_checks();
        while error > target && steps < limit && !out_of_time {
            for place in 0..(limit - steps).min(self.rows.len() as u64) as usize {
                if place % between_checks == 0 {
                    self.run.check_cancelled()?;
                    let (done, total) = (steps as usize, limit as usize);
                    self.run.report(Progress { done, total, iterations: steps, violation: error });
                    out_of_time = self.run.out_of_time();
                    if out_of_time {
                        break;
                    }
                }
                self.step(row_of_step(steps), rule.threshold, units)?;
                steps += 1;
            }
            error = self.error(units)?;
        }
        let status = match () {
            () if error <= target => Status::Converged,
            () if out_of_time => Status::TimeLimit,
            () if steps < planned || rule.target_error.is_some() => Status::IterationLimit,
            () => Status::Converged,
        };
        Ok((status, steps, error))
    }

    fn step(&self, row: usize, threshold: bool, units: &mut Units) -> Result<()> {
        for unit in 0..units.count() {
            let miss = self.miss(units, unit, row)?;
            if miss != 0.0 {
                units.correct(unit, (self.features, row), miss, threshold);
            }
        }
        Ok(())
    }

    /// label − output.
    fn miss(&self, units: &Units, unit: usize, row: usize) -> Result<f64> {
        let output = units.activation(unit, self.features, row)? >= 0.0;
        Ok(self.wanted.output(row, unit) - f64::from(output))
    }

    /// The weighted mean over the rows of the squared misses, summed over the units.
    fn error(&self, units: &Units) -> Result<f64> {
        let (mut sum, mut total) = (0.0, 0.0);
        for rows in self.rows.chunks(self.rows_between_checks()) {
            self.run.check_cancelled()?;
            for &row in rows {
                total += self.weights[row];
                for unit in 0..units.count() {
                    sum += self.weights[row] * self.miss(units, unit, row)?.abs();
                }
            }
        }
        Ok(sum / total)
    }

    fn rows_between_checks(&self) -> usize {
        let per_row = (1 + self.features.stored() / self.features.rows()) * self.wanted.units();
        1 + WORK_BETWEEN_CHECKS / per_row
    }
}

/// What each unit should say of each row.
enum Wanted<'a> {
    Values {
        values: &'a [f64],
        outputs: usize,
    },
    /// Each unit answers 1 to one class.
    Classes {
        of_row: &'a [usize],
        of_unit: Vec<usize>,
    },
}

impl<'a> Wanted<'a> {
    /// Also returns the classes that occur among `rows`.
    fn new(targets: &'a Targets, rows: &[usize]) -> Result<(Self, Vec<Label>)> {
        match *targets {
            Targets::Classes(ref labels) => Self::from_labels(labels, rows),
            Targets::Values { ref values, outputs } => {
                let mut places = rows.iter().flat_map(|row| row * outputs..(row + 1) * outputs);
                if let Some(at) = places.find(|&at| values[at] != 0.0 && values[at] != 1.0) {
                    let remedy = "a perceptron's targets must be 0 or 1, or else be classes";
                    return Err(Error::value(at / outputs, "the target", values[at], remedy));
                }
                Ok((Self::Values { values, outputs }, Vec::new()))
            }
        }
    }

    fn from_labels(labels: &'a Labels, rows: &[usize]) -> Result<(Self, Vec<Label>)> {
        let mut present: Vec<usize> = rows.iter().map(|&row| labels.indices()[row]).collect();
        present.sort_unstable();
        present.dedup();
        let classes: Vec<Label> = present.iter().map(|&c| labels.classes()[c].clone()).collect();
        let of_unit = match present[..] {
            [_] => Err(format!(
                "there is only one class, {}, among the rows of positive weight; a classifier \
                 needs two",
                classes[0]
            )),
            _ if present.len() > MOST_CLASSES => Err(format!(
                "the labels have {} different values, and the limit is {MOST_CLASSES} classes; \
                 check that the label column holds classes, not measurements or identifiers",
                present.len()
            )),
            [_, second] => Ok(vec![second]),
            _ => Ok(present),
        };
        let of_unit = of_unit.map_err(Error::Data)?;
        Ok((Self::Classes { of_row: labels.indices(), of_unit }, classes))
    }

    fn units(&self) -> usize {
        match self {
            Self::Values { outputs, .. } => *outputs,
            Self::Classes { of_unit, .. } => of_unit.len(),
        }
    }

    fn output(&self, row: usize, unit: usize) -> f64 {
        match self {
            Self::Values { values, outputs } => values[row * outputs + unit],
            Self::Classes { of_row, of_unit } => f64::from(of_row[row] == of_unit[unit]),
        }
    }
}
