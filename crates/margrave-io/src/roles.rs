//! What each column is for, and the training set that follows.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use margrave::{Dataset, Label, Quality, Scaling};

use crate::error::{Error, Result, quoted};
use crate::origin::Origin;
use crate::query::Schema;
use crate::read::Data;
use crate::sparse::SparseRows;
use crate::table::{Column, Table, Texts};
use crate::{labels, leak};

/// LIBSVM text with more features than this is not searched for leaks.
const WIDEST_SEARCHED: usize = 1024;

/// The part that each column of a table plays. The lists are those of [`Table::matching`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// The class of each row; by default the column named `label`.
    pub label: Option<String>,
    /// The features; by default every named column without another role.
    pub features: Vec<String>,
    /// Columns that are not features.
    pub ignore: Vec<String>,
    /// The row weights.
    pub weight: Option<String>,
    /// Columns in which higher is more trustworthy.
    pub quality: Vec<String>,
    /// Columns in which lower is more trustworthy.
    pub uncertainty: Vec<String>,
    /// Columns with a role elsewhere, such as groups or folds, which are not features by default.
    /// An entry that the table lacks is passed over.
    pub reserved: Vec<String>,
    /// The classes that the label column spells, if the caller knows their types.
    pub classes: Vec<Label>,
}

/// Rows to learn from, and what a user should be told about them.
#[derive(Debug)]
pub struct Training {
    /// The rows.
    pub dataset: Dataset<'static>,
    /// How to find the same features in other data.
    pub schema: Schema,
    /// Where the rows came from.
    pub origin: Origin,
    /// The scaling that suits the source: standard for a table, none for LIBSVM text or a kernel.
    pub default_scaling: Scaling,
    /// What is doubtful, one sentence each.
    pub warnings: Vec<String>,
}

impl Training {
    /// Whether one class has over twice the rows of another.
    pub(crate) fn is_imbalanced(&self) -> bool {
        let Ok(labels) = self.dataset.targets().labels() else { return false };
        let mut counts = vec![0; labels.classes().len()];
        labels.indices().iter().for_each(|&class| counts[class] += 1);
        counts.iter().max() > counts.iter().min().map(|least| 2 * least).as_ref()
    }
}

impl Roles {
    /// The name of the label column.
    pub fn label_name(&self) -> &str {
        self.label.as_deref().unwrap_or("label")
    }

    /// Makes a training set. With `precomputed`, the features are the values of a kernel.
    ///
    /// A table may as well be lent. LIBSVM text that is lent is copied.
    pub fn apply<'a>(&self, data: impl Into<Cow<'a, Data>>, precomputed: bool) -> Result<Training> {
        match data.into() {
            Cow::Borrowed(Data::Table(table)) => self.apply_to_table(table, precomputed),
            Cow::Owned(Data::Table(table)) => self.apply_to_table(&table, precomputed),
            Cow::Borrowed(Data::Sparse(rows)) => self.apply_to_sparse(rows.clone(), precomputed),
            Cow::Owned(Data::Sparse(rows)) => self.apply_to_sparse(rows, precomputed),
        }
    }

    fn apply_to_sparse(&self, rows: SparseRows, precomputed: bool) -> Result<Training> {
        if *self != Self::default() {
            return Err(no_named_columns(&rows.origin));
        }
        from_sparse(rows, precomputed)
    }

    fn apply_to_table(&self, table: &Table, precomputed: bool) -> Result<Training> {
        let origin = table.origin().clone();
        if self.label.is_none() && table.find(self.label_name()).is_none() {
            return Err(Error::Usage(format!(
                "say which column of {} holds the class, with --label; its first line names {}",
                origin.name,
                table.names()
            )));
        }
        let label = table.column(self.label_name())?;
        let weight = self.weight.as_ref().map(|name| table.column(name)).transpose()?;
        let spared: Vec<&str> = weight.iter().chain([&label]).map(|c| c.name.as_str()).collect();
        let quality = table.matching_except(&self.quality, &spared)?;
        let uncertainty = table.matching_except(&self.uncertainty, &spared)?;
        let taken = one_role_each(&[
            ("the label", &[label]),
            ("the weight", weight.as_slice()),
            ("a quality", &quality),
            ("an uncertainty", &uncertainty),
        ])?;
        if table.rows() == 0 {
            return Err(origin.error("there are no rows below the header"));
        }

        let texts = label.texts();
        if let Some((row, text)) = labels::first_missing(&texts) {
            return Err(origin.cell_error(row, &label.name, missing_label(text)));
        }
        let mut warnings = [table.warnings(), labels::doubts(&texts)].concat();
        let features = match table.unnamed {
            Some(_) => Vec::new(),
            None => self.feature_columns(table, &taken, &mut warnings)?,
        };
        let remedy = "a feature needs a finite number in every row: correct the cell, remove the \
                      row, or leave the column out with --ignore";
        let mut dataset = Dataset::new(
            table.matrix(&features, remedy)?,
            labels::to_labels(&texts, &self.classes)?,
        )?;
        if let Some(column) = weight {
            let valid = |weight: f64| weight.is_finite() && weight >= 0.0;
            let remedy = "a weight must be a finite number and not negative";
            dataset = dataset.with_weights(table.numbers(column, valid, remedy)?)?;
        }
        if let Some(quality) = combined_quality(table, &quality, &uncertainty)? {
            warnings.extend(quality.warnings());
            dataset = dataset.with_quality(quality)?;
        }
        if !precomputed
            && (table.unnamed.is_none() || dataset.features().columns() <= WIDEST_SEARCHED)
        {
            let name =
                |at| features.get(at).map_or(format!("column {at}"), |c: &&Column| quoted(&c.name));
            warnings.extend(leak::warning(&dataset, name));
        }
        let schema = Schema {
            features: table
                .unnamed
                .is_none()
                .then(|| features.iter().map(|column| column.name.clone()).collect()),
            label: Some(label.name.clone()),
            first_index: None,
        };
        let is_sparse = dataset.features().sparsity().is_some();
        let default_scaling =
            if precomputed || is_sparse { Scaling::None } else { Scaling::Standard };
        Ok(Training { dataset, schema, origin, default_scaling, warnings })
    }

    fn feature_columns<'a>(
        &self,
        table: &'a Table,
        taken: &HashMap<&str, &str>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<&'a Column>> {
        let mut features = table.matching_except(&self.features, &[self.label_name()])?;
        one_role_each(&[
            ("the label", &[table.column(self.label_name())?]),
            ("a feature", &features),
        ])?;
        let ignored = table.matching(&self.ignore)?;
        let ignored: HashSet<&String> = ignored.iter().map(|column| &column.name).collect();
        let ignored = |column: &Column| ignored.contains(&column.name);
        if self.features.is_empty() {
            let reserved = self.reserved.chunks(1).filter_map(|entry| table.matching(entry).ok());
            let spent: HashSet<&String> = (reserved.flatten().map(|column| &column.name))
                .chain(table.filtered.iter().flat_map(|filtered| &filtered.constant))
                .collect();
            for (position, column) in (1..).zip(table.columns()) {
                let name = &column.name;
                if taken.contains_key(name.as_str()) || spent.contains(name) || ignored(column) {
                    continue;
                }
                if column.is_unnamed() {
                    warnings.push(format!(
                        "column {position} has no name and is left out; name it to use it"
                    ));
                } else {
                    features.push(column);
                }
            }
        }
        features.retain(|column| !ignored(column));
        if features.is_empty() {
            return Err(table.origin().error("no column is left to serve as a feature"));
        }
        Ok(features)
    }
}

/// The role of each of these columns, by name.
fn one_role_each<'a>(
    roles: &[(&'static str, &[&'a Column])],
) -> Result<HashMap<&'a str, &'static str>> {
    let mut taken = HashMap::new();
    for &(role, columns) in roles {
        for column in columns {
            if let Some(earlier) = taken.insert(column.name.as_str(), role) {
                let name = quoted(&column.name);
                return Err(Error::Usage(if earlier == role {
                    format!("the column {name} is named twice as {role}")
                } else {
                    format!("the column {name} cannot be both {earlier} and {role}")
                }));
            }
        }
    }
    Ok(taken)
}

pub(crate) fn combined_quality(
    table: &Table,
    quality: &[&Column],
    uncertainty: &[&Column],
) -> Result<Option<Quality>> {
    let remedy = "a quality or an uncertainty must be a number, or be left empty";
    let values = |column| table.numbers(column, |_| true, remedy);
    let columns: Vec<Quality> = (quality.iter().map(|column| values(column).map(Quality::new)))
        .chain(uncertainty.iter().map(|column| values(column).map(Quality::uncertainty)))
        .collect::<Result<_>>()?;
    Ok(columns.into_iter().reduce(Quality::and))
}

fn from_sparse(mut rows: SparseRows, precomputed: bool) -> Result<Training> {
    let origin = rows.origin.clone();
    let texts: Texts = (rows.labels.take())
        .ok_or_else(|| origin.error("there are no labels; start each line with its class"))?;
    if let Some((row, text)) = labels::first_missing(&texts) {
        return Err(origin.row_error(row, missing_label(text)));
    }
    if rows.indices.is_empty() {
        return Err(origin.error("no row has a feature; write them as index:value after the label"));
    }
    // A kernel whose columns count from 0 ends at rows − 1, and has no serial numbers.
    if precomputed && rows.last_index() >= rows.rows() {
        rows.check_serial_numbers()?;
        rows.drop_serial_numbers();
    }
    let first_index = rows.first_index();
    let dataset = Dataset::new(rows.into_matrix(first_index, 0)?, labels::to_labels(&texts, &[])?)?;
    let mut warnings = labels::doubts(&texts);
    if !precomputed && dataset.features().columns() <= WIDEST_SEARCHED {
        let name = |column| format!("index {}", column + first_index as usize);
        warnings.extend(leak::warning(&dataset, name));
    }
    Ok(Training {
        dataset,
        schema: Schema { first_index: Some(first_index), ..Schema::default() },
        origin,
        default_scaling: Scaling::None,
        warnings,
    })
}

fn missing_label(text: &str) -> String {
    let spelling = if text.is_empty() { String::new() } else { format!(" ({})", quoted(text)) };
    format!("the label is missing{spelling}; fill it in or remove the row")
}

pub(crate) fn no_named_columns(origin: &Origin) -> Error {
    Error::Usage(format!(
        "{} is LIBSVM text, which has no named columns; leave out the options that name one",
        origin.name
    ))
}
