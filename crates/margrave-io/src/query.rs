//! Finds a model's features in new data, and scores its predictions if the data has labels.

use margrave::{Kernel, Label, Matrix};

use crate::cell::missing_marker;
use crate::error::{Result, abridged, quoted};
use crate::labels::find_class;
use crate::model::ModelFile;
use crate::origin::Origin;
use crate::read::Data;
use crate::roles::no_named_columns;
use crate::sparse::SparseRows;
use crate::table::{Column, Table, Texts};

/// What is known of the data that a model was trained on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    /// The names of the features, in the model's order.
    pub features: Option<Vec<String>>,
    /// The name of the label column.
    pub label: Option<String>,
    /// For LIBSVM text, the index of the first feature: 0 or 1.
    pub first_index: Option<u32>,
}

/// Rows to predict, with their features in the model's order.
#[derive(Debug)]
pub struct Query {
    /// The features.
    pub features: Matrix<'static>,
    /// Where the rows came from.
    pub origin: Origin,
    /// What is doubtful, one sentence each.
    pub warnings: Vec<String>,
    pub(crate) labels: Option<Texts>,
}

/// The features that a model takes, whether or not it is trained yet.
pub(crate) struct Expected<'a> {
    pub schema: &'a Schema,
    pub width: usize,
    pub precomputed: bool,
}

/// How predictions compare with the labels in the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// The rows that have a label.
    pub labelled: usize,
    /// Those that were predicted correctly.
    pub correct: usize,
    /// The labels that are no class of the model. Their rows count as wrong.
    pub unknown_labels: Vec<String>,
}

impl Score {
    /// The share of labelled rows that were predicted correctly.
    pub fn accuracy(&self) -> f64 {
        self.correct as f64 / self.labelled as f64
    }
}

impl Query {
    /// Matches `data` to a model. `label` names the true classes, in place of the model's label.
    pub fn new(data: Data, file: &ModelFile, label: Option<&str>) -> Result<Self> {
        let kernel = file.model.as_svc().map(|model| &model.settings().kernel);
        let precomputed = kernel == Some(&Kernel::Precomputed);
        let expected = Expected { schema: &file.schema, width: file.features(), precomputed };
        Self::matching(data, expected, label)
    }

    pub(crate) fn matching(data: Data, expected: Expected, label: Option<&str>) -> Result<Self> {
        match data {
            Data::Table(table) => Self::from_table(&table, expected, label),
            Data::Sparse(rows) if label.is_none() => Self::from_sparse(rows, expected),
            Data::Sparse(rows) => Err(no_named_columns(&rows.origin)),
        }
    }

    /// Scores one position in `classes` for each row. `None` if no row has a label.
    pub fn score(&self, classes: &[Label], predicted: &[usize]) -> Option<Score> {
        let labels = self.labels.as_ref()?;
        let truth: Vec<_> = labels.levels().iter().map(|text| find_class(classes, text)).collect();
        let mut score = Score { labelled: 0, correct: 0, unknown_labels: Vec::new() };
        let mut present = Vec::new();
        for (text, class) in labels.levels().iter().zip(&truth) {
            let unknown = class.is_none() && missing_marker(text).is_none();
            score.unknown_labels.extend(unknown.then(|| text.clone()));
            present.push(class.is_some() || unknown);
        }
        for (&code, &class) in labels.codes().iter().zip(predicted) {
            score.labelled += usize::from(present[code]);
            score.correct += usize::from(truth[code] == Some(class));
        }
        (score.labelled > 0).then_some(score)
    }

    fn from_table(table: &Table, expected: Expected, label: Option<&str>) -> Result<Self> {
        let label = match label {
            Some(name) => Some(table.column(name)?),
            None => table.find(expected.schema.label_name()),
        };
        let columns = match &expected.schema.features {
            _ if table.unnamed.is_some() => Vec::new(),
            Some(names) => by_name(table, names)?,
            None => by_position(table, label, expected.width)?,
        };
        let remedy =
            "a feature needs a finite number in every row: correct the cell or remove the row";
        Ok(Self {
            features: table.matrix(&columns, remedy)?,
            origin: table.origin().clone(),
            warnings: table.warnings(),
            labels: label.map(|column| column.texts().into_owned()),
        })
    }

    fn from_sparse(mut rows: SparseRows, expected: Expected) -> Result<Self> {
        let (known, width) = (expected.schema.first_index, expected.width);
        let has_serial_numbers = known.map_or(rows.last_index() >= width, |first| first == 1);
        if expected.precomputed && has_serial_numbers {
            rows.drop_serial_numbers();
        }
        let first_index = known.unwrap_or_else(|| rows.first_index());
        let mut warnings = Vec::new();
        if rows.first_index() < first_index {
            warnings.push(
                "feature index 0 did not occur in training; check that both files count their \
                 features from the same number"
                    .into(),
            );
        }
        if known.is_none() {
            warnings.push(format!(
                "the model was not trained on LIBSVM text; index {first_index} is taken as its \
                 first feature"
            ));
        }
        let (origin, labels) = (rows.origin.clone(), rows.labels.take());
        Ok(Self { features: rows.into_matrix(first_index, width)?, origin, warnings, labels })
    }
}

impl Schema {
    /// The column in which to look for true classes.
    pub fn label_name(&self) -> &str {
        self.label.as_deref().unwrap_or("label")
    }
}

fn by_name<'a>(table: &'a Table, names: &[String]) -> Result<Vec<&'a Column>> {
    let absent: Vec<&String> = names.iter().filter(|name| table.find(name).is_none()).collect();
    if absent.is_empty() {
        return names.iter().map(|name| table.column(name)).collect();
    }
    // Another of the model's features is no candidate for a misspelt one.
    let others = table.columns().iter().filter(|column| !names.contains(&column.name));
    let others = match abridged(others.map(|column| quoted(&column.name)), 8) {
        others if others.is_empty() => others,
        others => format!("; its first line names {others}, which the model does not use"),
    };
    Err(table.origin().error(format!(
        "the model needs {} that this table lacks: {}{others}",
        if absent.len() == 1 { "a column" } else { "columns" },
        abridged(absent.iter().map(|name| quoted(name)), 8)
    )))
}

fn by_position<'a>(
    table: &'a Table,
    label: Option<&Column>,
    width: usize,
) -> Result<Vec<&'a Column>> {
    if table.lacks_header() {
        return Err(table.origin().error("the first line holds numbers; add a header above it"));
    }
    let is_label = |column: &Column| label.is_some_and(|label| label.name == column.name);
    let columns: Vec<&Column> =
        table.columns().iter().filter(|column| !is_label(column) && !column.is_unnamed()).collect();
    if columns.len() != width {
        return Err(table.origin().error(format!(
            "the model has {width} features without names, and this table has {} columns; give \
             just the features, in their order, and name any label column with --label",
            columns.len()
        )));
    }
    Ok(columns)
}
