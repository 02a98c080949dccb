//! Finds a model's features in new data.

use margrave::{Input, Matrix};

use super::categories::Categories;
use super::features::{Features, any_of, gaps_in};
use crate::column::{Column, Kind};
use crate::error::{Result, abridged, quoted};
use crate::origin::Origin;
use crate::rows::{Data, LONE_VECTOR, SparseRows, Table, no_named_columns};

const REMEDIES: (&str, &str) =
    ("fill it in, leave such rows out, or train with `missing=mark`", "correct the cell");

/// Rows to predict, with their features in the model's order.
#[derive(Debug)]
pub struct Query {
    /// The features.
    pub features: Matrix<'static>,
    /// Where the rows came from.
    pub origin: Origin,
    /// What is doubtful, one sentence each.
    pub warnings: Vec<String>,
    pub labels: Option<Column>,
}

/// The features that a model takes.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub input: Input<'a>,
    /// Columns that are no features, even if the model's have no names.
    pub others: &'a [String],
}

impl<'a> From<Input<'a>> for Expected<'a> {
    fn from(input: Input<'a>) -> Self {
        Self { input, others: &[] }
    }
}

impl Query {
    /// Matches `data` to a model. `label` names the truth, in place of the model's label.
    pub fn new(data: Data, expected: Expected, label: Option<&str>) -> Result<Self> {
        match data {
            Data::Table(mut table) => {
                expected.complete(&mut table);
                Self::from_table(&table, expected, label)
            }
            Data::Sparse(rows)
                if label.is_none() && expected.input.schema.categories.is_empty() =>
            {
                Self::from_sparse(rows, expected)
            }
            Data::Sparse(rows) => Err(no_named_columns(&rows.origin)),
        }
    }

    fn from_table(table: &Table, expected: Expected, label: Option<&str>) -> Result<Self> {
        let (label, columns) = expected.columns(table, label)?;
        let (schema, mut warnings) = (expected.input.schema, table.warnings());
        let features = Features {
            columns,
            schema,
            may_be_missing: expected.input.imputes,
            remedies: REMEDIES,
        };
        Ok(Self {
            features: table.matrix(&features, &mut warnings)?,
            origin: table.origin().clone(),
            warnings,
            labels: label.cloned(),
        })
    }

    fn from_sparse(mut rows: SparseRows, expected: Expected) -> Result<Self> {
        if !expected.input.schema.errors.is_empty() {
            return Err(rows
                .origin
                .error("the model needs error bars, which LIBSVM text cannot name; give a table"));
        }
        let (known, width) = (expected.input.schema.first_index, expected.input.width);
        let has_serial_numbers = known.map_or(rows.last_index() >= width, |first| first == 1);
        if expected.input.is_precomputed && has_serial_numbers {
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
        Ok(Self { features: rows.take_matrix(first_index, width)?, origin, warnings, labels })
    }
}

impl Expected<'_> {
    /// Gives a table whose format omits what is missing the features that none of its rows has.
    /// One that has none of them is more likely the wrong file.
    pub fn complete(&self, table: &mut Table) {
        let schema = self.input.schema;
        let mut names = schema.columns();
        let is_akin = names.iter().any(|(name, _)| table.find(name).is_some());
        names.retain(|(name, _)| self.stand_in(table, name).is_none());
        if is_akin || table.columns().is_empty() {
            let added = table.add_absent(names.into_iter().map(|column| column.0));
            table.notes.extend((!added.is_empty()).then(|| {
                let added = abridged(added.iter().map(|name| quoted(name)), 8);
                format!("keys that no row has count as missing: {added}")
            }));
        }
    }

    /// For each row, whether it lacks a feature. The model says what each is, and not the other rows.
    pub fn gaps(&self, table: &mut Table, label: Option<&str>) -> Result<Vec<bool>> {
        self.complete(table);
        let (schema, columns) = (self.input.schema, self.columns(table, label)?.1);
        let spans = schema.columns();
        let gaps = |(place, column): (usize, &Column)| {
            let Some(at) = spans.get(place).map(|own| own.1.start) else {
                let is_vector = column.kind() == Kind::Vectors;
                return gaps_in(column, if is_vector { Kind::Vectors } else { Kind::Numbers });
            };
            if let Some(categories) = Categories::new(schema, at, self.input.imputes) {
                let positions = categories.positions(column, &mut Vec::new());
                return positions.into_iter().map(f64::is_nan).collect();
            }
            let is_vector = schema.vectors.iter().any(|vector| vector.1.start == at);
            gaps_in(column, if is_vector { Kind::Vectors } else { Kind::Numbers })
        };
        Ok(any_of(table.rows(), columns.into_iter().enumerate().map(gaps)))
    }

    /// The label column, and the features.
    pub fn columns<'t>(
        &self,
        table: &'t Table,
        label: Option<&str>,
    ) -> Result<(Option<&'t Column>, Vec<&'t Column>)> {
        let label = match label {
            Some(name) => Some(table.check_usable(table.column(name)?).and(table.column(name))?),
            None => table.find(self.input.schema.label_name()),
        };
        let features = match &self.input.schema.column_names() {
            _ if table.unnamed.is_some() => Vec::new(),
            Some(names) => self.by_name(table, names)?,
            None => self.by_position(table, label)?,
        };
        Ok((label, features))
    }

    fn by_name<'t>(&self, table: &'t Table, names: &[String]) -> Result<Vec<&'t Column>> {
        let find = |name: &String| table.find(name).or_else(|| self.stand_in(table, name));
        let absent: Vec<&String> = names.iter().filter(|name| find(name).is_none()).collect();
        let Some(first) = absent.first() else {
            // Made-up names are only positions, which a column more or less would shift.
            let known = names
                .iter()
                .chain(&self.input.schema.label)
                .filter_map(|name| name.strip_prefix("column")?.parse().ok());
            let (last, given) = (known.max().unwrap_or(0usize), table.columns().len());
            let label_ends = self
                .input
                .schema
                .label
                .as_ref()
                .is_none_or(|label| *label == format!("column{last}"));
            if !table.has_header && given < last && !label_ends {
                return Err(table.origin().error(format!("the model was trained on {last} columns without a header, and this table has {given}; give it the same columns")));
            }
            return Ok(names.iter().filter_map(find).collect());
        };
        // Another of the model's features is no candidate for a misspelt one.
        let bars = self.input.schema.error_names();
        let hint = match table
            .nearest(first)
            .filter(|nearest| !names.iter().any(|name| name == nearest))
        {
            _ if absent.iter().all(|name| bars.iter().any(|bar| bar.0 == *name)) => {
                "it was trained with `errors`, so new rows need their error bars too".into()
            }
            Some(nearest) => format!("is {} meant? rename it", quoted(nearest)),
            None => table.names(),
        };
        Err(table.origin().error(format!(
            "the model needs {} that this table lacks: {}; {hint}",
            if absent.len() == 1 { "a column" } else { "columns" },
            abridged(absent.iter().map(|name| quoted(name)), 8)
        )))
    }

    /// A vector without a name of its own matches the other side's only vector.
    fn stand_in<'t>(&self, table: &'t Table, name: &str) -> Option<&'t Column> {
        let [(own, _)] = &self.input.schema.vectors[..] else { return None };
        let mut vectors = table.columns().iter().filter(|column| column.kind() == Kind::Vectors);
        let only = (own == name).then(|| vectors.next())?.filter(|_| vectors.next().is_none())?;
        (own == LONE_VECTOR || only.name == LONE_VECTOR).then_some(only)
    }

    fn by_position<'t>(&self, table: &'t Table, label: Option<&Column>) -> Result<Vec<&'t Column>> {
        let others = self.others.iter().chain(&table.weight);
        let others: Vec<&Column> =
            others.filter_map(|name| table.find(name)).chain(label).collect();
        let is_feature = |column: &&Column| {
            !column.is_row_index() && others.iter().all(|other| other.name != column.name)
        };
        let columns: Vec<&Column> = table.columns().iter().filter(is_feature).collect();
        let width = |column: &&Column| {
            if column.kind() == Kind::Vectors { column.vectors().width() } else { 1 }
        };
        let given: usize = columns.iter().map(width).sum();
        if given != self.input.width {
            let count = self.input.schema.errors.len();
            let bars = if count > 0 {
                format!(", the last {count} of them error bars")
            } else {
                String::new()
            };
            return Err(table.origin().error(format!(
                "the model has {} features without names{bars}, and this table has {} columns; give \
                 just the features, in their order, and name any label column with `label`",
                self.input.width, given )));
        }
        Ok(columns)
    }
}
