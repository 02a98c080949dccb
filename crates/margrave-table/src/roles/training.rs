//! Rows to learn from, and what a user should be told about them.

use std::fmt;

use margrave::{Dataset, Label, Scaling};
use serde::Serialize;

use super::crowd::Crowd;
use super::labels::Target;
use super::leak;
use crate::error::{Result, abridged, quoted};
use crate::origin::Origin;
use crate::rows::SparseRows;
use margrave::Schema;

/// Features without names are not searched for leaks if there are more than this.
const WIDEST_SEARCHED: usize = 1024;

/// Rows to learn from, and what a user should be told about them.
#[derive(Debug)]
pub struct Training {
    /// The rows.
    pub dataset: Dataset<'static>,
    /// How to find the same features in other data.
    pub schema: Schema,
    /// Where the rows came from.
    pub origin: Origin,
    /// The scaling that suits the source: standard for a table, whole if it has vectors, and none for
    /// sparse rows, a kernel, or lone vectors of length 1.
    pub default_scaling: Scaling,
    /// Whether a feature may be missing.
    pub imputes: bool,
    /// What was made of the file.
    pub intake: Intake,
    /// What is doubtful, one sentence each.
    pub warnings: Vec<String>,
}

/// What was made of a file. The fields are part of the commands' JSON.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Intake {
    /// Its format and layout, in words.
    pub read: String,
    /// The features that are spread over one column for each category.
    pub one_hot: Vec<String>,
    /// The features that are dates, and so give their month, day, weekday and hour too.
    pub dates: Vec<String>,
    /// The features in which missing values were filled in.
    pub filled: Vec<String>,
    /// Whether those are marked.
    #[serde(skip)]
    pub marks: bool,
    /// Whether the label was taken for a measurement, since no learner was named.
    pub is_measurement: bool,
    /// Whether many numbers were taken for classes, for the same reason.
    #[serde(skip)]
    pub is_numbered: bool,
    /// Each column of error bars, with its feature.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<(String, String)>,
    /// The columns that are no features, although they have no other role.
    pub left_out: Vec<LeftOut>,
    /// The rows that were left out for a missing value.
    pub dropped_rows: usize,
}

/// A column that is no feature.
#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    /// Its name.
    pub column: String,
    /// Why.
    pub reason: &'static str,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.column {
            "" => write!(f, "a column that {}", self.reason),
            name => write!(f, "{}, which {}", quoted(name), self.reason),
        }
    }
}

impl Intake {
    /// The lines of a summary, each with its heading.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let rows = (self.dropped_rows > 0)
            .then(|| format!("rows with a missing value: {}", self.dropped_rows));
        let left_out = self.left_out.iter().map(LeftOut::to_string).chain(rows).collect::<Vec<_>>();
        let listed = |names: &[String], fate: &str| match names {
            [] => String::new(),
            _ => format!("{}: {fate}", abridged(names, 40)),
        };
        let fill = if self.marks { "filled in and marked" } else { "filled in" };
        let task = match (self.is_measurement, self.is_numbered) {
            (true, _) => {
                "regression, since the label looks like a measurement; the learner svc takes it for classes"
            }
            (_, true) => {
                "classes, since the label's numbers look like codes; the learner svr takes them for a measurement"
            }
            _ => "",
        };
        let lines = [
            ("read", self.read.clone()),
            ("task", task.into()),
            ("one-hot", abridged(&self.one_hot, 40)),
            (
                "dates",
                listed(&self.dates, "as a time, and any month, day, weekday and hour that vary"),
            ),
            ("missing values", listed(&self.filled, fill)),
            (
                "error bars",
                abridged(self.errors.iter().map(|(error, of)| format!("{error} of {of}")), 12),
            ),
            ("left out", left_out.join("; ")),
        ];
        lines.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}

impl Training {
    pub fn from_sparse(
        rows: &mut SparseRows,
        (target, crowd): (&Target, Option<&Crowd>),
        precomputed: bool,
    ) -> Result<Self> {
        let (origin, mut warnings) = (rows.origin.clone(), Vec::new());
        if rows.labels.is_none() && target.is_needed() && crowd.is_none() {
            return Err(origin.error("there are no labels; start each line with one"));
        }
        if rows.indices.is_empty() {
            return Err(
                origin.error("no row has a feature; write them as index:value after the label")
            );
        }
        // A kernel whose columns count from 0 ends at rows − 1, and has no serial numbers.
        if precomputed && rows.last_index() >= rows.rows() {
            rows.check_serial_numbers()?;
            rows.drop_serial_numbers();
        }
        let first_index = rows.first_index();
        let mut schema = Schema::default();
        schema.first_index = Some(first_index);
        let features = rows.take_matrix(first_index, 0)?;
        let (labels, settled) =
            (rows.labels.as_ref(), target.settled(rows.labels.as_ref(), &features));
        let targets = match crowd {
            Some(crowd) => crowd.labels_by_number(features.rows(), &origin, &mut warnings)?.into(),
            None => settled.read(labels, &[], &origin, features.rows(), &mut warnings)?,
        };
        let training = Self {
            dataset: Dataset::new(features, targets)?,
            schema,
            imputes: false,
            intake: Intake {
                read: origin.form.clone(),
                is_measurement: settled != *target,
                ..Intake::default()
            },
            origin,
            default_scaling: Scaling::None,
            warnings,
        };
        Ok(training.checked_for_leaks(precomputed))
    }

    pub fn checked_for_leaks(mut self, precomputed: bool) -> Self {
        let name = |column: usize| match (&self.schema.features, self.schema.first_index) {
            (Some(names), _) => quoted(&names[column]),
            (None, Some(first)) => format!("index {}", column + first as usize),
            (None, None) => format!("column {column}"),
        };
        let is_narrow =
            self.schema.features.is_some() || self.dataset.features().columns() <= WIDEST_SEARCHED;
        let warning = (is_narrow && !precomputed).then(|| leak::warning(&self.dataset, name));
        self.warnings.extend(warning.flatten());
        self
    }

    /// The classes; none in regression.
    pub fn classes(&self) -> &[Label] {
        self.dataset.targets().labels().map_or(&[], |labels| labels.classes())
    }
}
