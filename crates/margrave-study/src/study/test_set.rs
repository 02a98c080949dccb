//! The rows of a test file that have a truth value and were not trained on.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use margrave::{
    CrossValidation, Dataset, ErrorModel, Input, Label, Labels, Learner, Matrix, Metric,
    Predictions, RunOptions,
};

use super::guess::repeated;
use crate::findings::{TestScores, recall};
use margrave::internal::{Named, abridged};
use margrave_model::Model;
use margrave_table::Result;
use margrave_table::internal::{
    Data, Expected, Missing, Origin, Query, Roles, Target, Texts, Training, find_class,
};

#[derive(Debug)]
pub(crate) struct TestSet {
    dataset: Dataset<'static>,
    origin: Origin,
    trained_rows_left_out: usize,
    pub warnings: Vec<String>,
}

impl TestSet {
    /// `trained_at` says where each training row stood in its file.
    pub fn new(
        mut data: Data,
        (truth, roles): (Option<&str>, &Roles),
        training: &Training,
        trained_at: &[usize],
        precomputed: bool,
        metric: &Metric,
    ) -> Result<Self> {
        let classes = training.classes();
        let (width, imputes) = (training.dataset.features().columns(), training.imputes);
        let expected = Expected::from(Input::new(&training.schema, width, precomputed, imputes));
        // Rows without a truth value are not read further, so their features may be missing.
        if let Data::Table(table) = &mut data {
            if roles.crowd.is_some()
                && truth.is_none()
                && table.find(training.schema.label_name()).is_none()
            {
                return Err(table.origin().error(format!(
                    "say which column holds the true labels, with `truth`; {}",
                    table.names()
                )));
            }
            let mut rows = with_truth(
                &table.column(truth.unwrap_or(training.schema.label_name()))?.texts(),
                classes,
            );
            if roles.missing == Missing::Drop {
                let gaps = expected.gaps(table, truth)?;
                rows.retain(|&row| !gaps[row]);
            }
            table.keep(&rows);
        }
        let positions = data.positions();
        let query = Query::new(data, expected, truth)?;
        let Query { features, mut origin, mut warnings, labels } = query;
        let mut rows =
            labels.as_ref().map(|column| with_truth(&column.texts(), classes)).unwrap_or_default();
        let Some(labels) = labels.filter(|_| !rows.is_empty()) else {
            return Err(origin.error("no row has a true class to test against"));
        };

        let labelled = rows.len();
        let trained = fingerprints_by_position(&training.dataset, trained_at);
        let prints: Vec<u64> =
            (0..features.rows()).map(|row| fingerprint(&features, row)).collect();
        // Content, not the file's name, shows that this is the training table or a copy of it.
        if rows.iter().all(|&row| trained.get(&positions[row]).is_none_or(|p| *p == prints[row])) {
            rows.retain(|&row| !trained.contains_key(&positions[row]));
        }
        if rows.is_empty() {
            return Err(origin.error(
                "every row with a true class is also a training row; keep some out of training, \
                 or test on other rows",
            ));
        }
        let seen: HashSet<u64> = trained.into_values().collect();
        let twins = rows.iter().filter(|&&row| seen.contains(&prints[row])).count();
        warnings.extend((twins > 0).then(|| {
            format!(
                "{twins} of {} test rows have the same features as a training row; if they are \
                 copies, the test score flatters",
                rows.len()
            )
        }));

        origin.lines = rows.iter().filter_map(|&row| origin.lines.get(row).copied()).collect();
        let labels = labels.select(&rows);
        let truth = if roles.target == Target::Classes {
            let truth = true_classes(&labels.texts(), classes)?;
            let unknown = &truth.classes()[classes.len()..];
            warnings.extend((!unknown.is_empty()).then(|| {
                format!("test labels that training lacks count as errors: {}", abridged(unknown, 8))
            }));
            truth.into()
        } else {
            roles.target.read(Some(&labels), &[], &origin, rows.len(), &mut warnings)?
        };
        let dataset = Dataset::new(features.select(&rows), truth)?;
        if !is_defined(metric, &dataset)? {
            return Err(
                origin.error("the test rows lack a class that the metric needs; choose another")
            );
        }
        Ok(Self { dataset, origin, trained_rows_left_out: labelled - rows.len(), warnings })
    }

    pub fn score<L: Learner>(
        &self,
        model: &Model,
        validation: &CrossValidation<L>,
        run: &RunOptions,
    ) -> Result<TestScores> {
        let found = model
            .predictions(self.dataset.features(), run)
            .and_then(|predictions| validation.test(predictions, &self.dataset))
            .map_err(|error| self.origin.locate(error))?;
        let precision = model.threshold().and_then(|threshold| {
            let (truth, called) = (
                self.dataset.targets().labels().ok()?,
                found.predictions[0].targets.labels().ok()?,
            );
            let class = threshold.positive.position_in(truth.classes())?;
            let rows =
                || truth.indices().iter().zip(called.indices()).filter(|row| *row.1 == class);
            Some(rows().filter(|row| *row.0 == class).count() as f64 / rows().count() as f64)
        });
        Ok(TestScores {
            rows: self.dataset.rows(),
            trained_rows_left_out: self.trained_rows_left_out,
            error: found.unweighted.error,
            standard_error: found.unweighted.standard_error,
            recall: recall(&found, &self.dataset, 0..self.dataset.rows()),
            precision: precision.filter(|share| share.is_finite()),
            status: model.fitted.status().name(),
        })
    }

    /// The error of saying of every row what is said of this one.
    pub fn error_of(&self, guess: &Predictions, metric: &Metric) -> Option<f64> {
        metric.error(self.dataset.targets(), &repeated(guess, self.dataset.rows()), None).ok()
    }
}

/// A word such as NA is a missing value unless training has a class of that name.
fn with_truth(texts: &Texts, classes: &[Label]) -> Vec<usize> {
    let is_given = |text: &String| !texts.is_marker(text) || find_class(classes, text).is_some();
    let given: Vec<bool> = texts.levels().iter().map(is_given).collect();
    (0..texts.codes().len()).filter(|&row| given[texts.codes()[row]]).collect()
}

/// The classes of training come first.
fn true_classes(texts: &Texts, known: &[Label]) -> Result<Labels> {
    let mut classes = known.to_vec();
    let mut place = |text: &String| {
        find_class(known, text).unwrap_or_else(|| {
            classes.push(text.into());
            classes.len() - 1
        })
    };
    let places: Vec<usize> = texts.levels().iter().map(&mut place).collect();
    Ok(Labels::from_indices(classes, texts.codes().iter().map(|&code| places[code]).collect())?)
}

/// That depends on the truth alone, so any predictions will tell.
fn is_defined(metric: &Metric, data: &Dataset) -> Result<bool> {
    let Ok(labels) = data.targets().labels() else {
        return Ok(!metric
            .error(data.targets(), &Predictions::new(data.targets().clone()), None)?
            .is_nan());
    };
    let one_class = labels.classes()[..1].to_vec();
    let predicted = Predictions::new(Labels::from_indices(one_class, vec![0; data.rows()])?);
    let mut predicted = predicted.with_scores(vec![0.0; data.rows()]);
    predicted.probabilities = Some(vec![1.0; data.rows()]);
    Ok(!metric.error(data.targets(), &predicted, None)?.is_nan())
}

fn fingerprints_by_position(data: &Dataset, positions: &[usize]) -> HashMap<usize, u64> {
    let trained = (0..data.rows()).filter(|&row| data.weights().is_none_or(|w| w[row] > 0.0));
    trained.map(|row| (positions[row], fingerprint(data.features(), row))).collect()
}

/// A hash of a row's values that are not 0.
fn fingerprint(features: &Matrix, row: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    let add = |column: usize| {
        let value = features.get(row, column);
        if value != 0.0 {
            (column, value.to_bits()).hash(&mut hasher);
        }
    };
    match features.sparsity() {
        Some((starts, columns)) => {
            columns[starts[row]..starts[row + 1]].iter().map(|&at| at as usize).for_each(add);
        }
        None => (0..features.columns()).for_each(add),
    }
    hasher.finish()
}
