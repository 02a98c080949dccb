//! What each column is for, and the training set that follows.

use std::collections::{HashMap, HashSet};

use margrave::{Dataset, Label, Matrix, Quality, Scaling};

use super::categories;
use super::crowd::Crowd;
use super::error_bars::{self, ErrorColumns, Tie};
use super::features::{Features, Missing, any_of, gaps_in};
use super::labels::Target;
use super::measurement::has_many_numbers;
use super::training::{Intake, LeftOut, Training};
use crate::column::Kind;
use crate::column::{Cells, Column};
use crate::error::{Error, Result, quoted};
use crate::rows::Data;
use crate::rows::Table;
use crate::rows::no_named_columns;
use margrave::Schema;
use margrave::internal::{has_unit_rows, is_table};

const REMEDIES: (&str, &str) = (
    "fill it in, or choose `missing=drop` or `missing=mark`",
    "correct the cell, or name the column in `categorical` or `ignore`",
);

const VOTE: &str = "a vote or a soft label";
const ERROR_BAR: &str = "an error bar";

/// The part that each column of a table plays. The lists are those of [`Table::matching`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// What is to be learned; by default the column named `label`.
    pub label: Option<String>,
    /// Votes or probabilities, in place of that column.
    pub crowd: Option<Crowd>,
    /// What that column holds.
    pub target: Target,
    /// The classes that it spells, if the caller knows their types.
    pub classes: Vec<Label>,
    /// The features; by default every named column without another role.
    pub features: Vec<String>,
    /// Columns that are not features.
    pub ignore: Vec<String>,
    /// Features whose values are categories, even if they are numbers.
    pub categorical: Vec<String>,
    /// What is done about missing features.
    pub missing: Missing,
    /// Whether `Missing::Auto` prepares for gaps in an ordinary table that has none yet.
    pub expects_gaps: bool,
    /// The error bars of features.
    pub errors: ErrorColumns,
    /// Columns that name the rows. The first is what a file of votes knows them by.
    pub ids: Vec<String>,
    /// The row weights.
    pub weight: Option<String>,
    /// Columns in which higher is more trustworthy.
    pub quality: Vec<String>,
    /// Columns in which lower is more trustworthy.
    pub uncertainty: Vec<String>,
    /// Columns with a role elsewhere, such as groups or folds, which are not features by default.
    /// An entry that the table lacks is passed over.
    pub reserved: Vec<String>,
}

/// The columns of one table, by role.
struct Cast<'a> {
    label: Option<&'a Column>,
    weight: Option<&'a Column>,
    quality: Vec<&'a Column>,
    uncertainty: Vec<&'a Column>,
    errors: Vec<Tie<'a>>,
    /// None is unfit.
    features: Vec<(&'a Column, Kind)>,
    left_out: Vec<LeftOut>,
    warnings: Vec<String>,
}

impl Roles {
    /// The name of the label column.
    pub fn label_name(&self) -> &str {
        self.label.as_deref().unwrap_or("label")
    }

    /// The columns whose spelling matters.
    pub fn as_text(&self) -> Vec<String> {
        let votes = self.crowd.as_ref().map_or(&[][..], Crowd::as_text);
        let names = self
            .categorical
            .iter()
            .chain(&self.ids)
            .chain(votes)
            .flat_map(|entry| entry.split(',').map(String::from));
        names.chain([self.label_name().into()]).collect()
    }

    /// Makes a training set. With `precomputed`, the features are the values of a kernel.
    ///
    /// Rows that are dropped leave `data`, and LIBSVM text gives up its entries.
    pub fn apply(&self, data: &mut Data, precomputed: bool) -> Result<Training> {
        if let Some(crowd) = self.crowd.as_ref().filter(|_| {
            self.label.is_some() || !matches!(self.target, Target::Classes | Target::Either)
        }) {
            let fault = if self.label.is_some() {
                "takes the place of `label`; give only one of them"
            } else {
                "needs a learner of classes"
            };
            return Err(Error::Usage(format!("`{}` {fault}", crowd.option())));
        }
        let table = match data {
            Data::Table(table) => table,
            Data::Sparse(rows) => {
                let Self { target, missing, expects_gaps, .. } = self.clone();
                let crowd = self.crowd.clone().filter(|crowd| crowd.ballots().is_some());
                if *self != (Self { target, missing, expects_gaps, crowd, ..Self::default() }) {
                    return Err(no_named_columns(&rows.origin));
                }
                return Training::from_sparse(
                    rows,
                    (&self.target, self.crowd.as_ref()),
                    precomputed,
                );
            }
        };
        let unvoted =
            self.crowd.as_ref().map(|crowd| crowd.keep_voted(table, &self.ids)).transpose()?;
        let rows_read = table.rows();
        if self.missing == Missing::Drop {
            let cast = self.cast(table)?;
            let gaps = cast.features.iter().map(|&(column, kind)| gaps_in(column, kind));
            let mut gaps = any_of(rows_read, gaps);
            cast.label
                .iter()
                .flat_map(|label| label.missing_labels())
                .for_each(|row| gaps[row] = true);
            table.keep(&Vec::from_iter((0..rows_read).filter(|&row| !gaps[row])));
            if table.rows() == 0 {
                return Err(table.origin().error("every row lacks a value; try `missing=mark`"));
            }
        }
        let mut training = self.apply_to_table(table, rows_read - table.rows(), precomputed)?;
        training.warnings.extend(unvoted.into_iter().flatten());
        Ok(training)
    }

    fn apply_to_table(
        &self,
        table: &Table,
        dropped_rows: usize,
        precomputed: bool,
    ) -> Result<Training> {
        let Cast { label, weight, quality, uncertainty, errors, features, left_out, mut warnings } =
            self.cast(table)?;
        let origin = table.origin().clone();
        let mut schema = if table.unnamed.is_none() {
            schema_of(&features, &mut warnings)
        } else {
            Schema::default()
        };
        warnings.extend(categories::doubts(&schema));
        schema.label = label.map(|label| label.name.clone());
        let errors = error_bars::append(table, &errors, &features, &mut schema)?;
        schema.errors.extend(&self.errors.unnamed);
        let fills = match self.missing {
            Missing::Mark | Missing::Median => true,
            Missing::Auto => !precomputed,
            Missing::Error | Missing::Drop => false,
        };
        let may_be_missing = fills || !schema.errors.is_empty();
        let columns = Vec::from_iter(features.iter().map(|feature| feature.0).chain(errors));
        schema.times = schema.features.is_some().then(|| times(&schema, &columns));
        let features = Features { columns, schema: &schema, may_be_missing, remedies: REMEDIES };
        let features = table.matrix(&features, &mut warnings)?;
        let gaps = if may_be_missing { columns_with_gaps(&features, &schema) } else { Vec::new() };
        let is_unasked = self.missing == Missing::Auto && schema.errors.is_empty();
        let marks =
            self.missing == Missing::Mark || self.missing == Missing::Auto && !gaps.is_empty();
        let target = self.target.settled(label, &features);
        let targets = match &self.crowd {
            Some(crowd) => crowd.labels(table, &self.ids, &self.classes)?.into(),
            None => target.read(label, &self.classes, &origin, table.rows(), &mut warnings)?,
        };
        let dataset = Dataset::new(features, targets)?.with_encoding(schema.encoding(false));
        let is_expected = || self.expects_gaps && is_table(&dataset);
        let imputes = may_be_missing && (!is_unasked || !gaps.is_empty() || is_expected());
        schema.fills_by_default = imputes && is_unasked;
        let mut dataset = dataset
            .with_encoding(schema.encoding(imputes).marking(marks))
            .with_errors(schema.errors.clone())?;

        if let Some(column) = weight {
            let valid = |weight: f64| weight.is_finite() && weight >= 0.0;
            let remedy = "a weight must be a finite number and not negative";
            dataset = dataset
                .with_weights(Vec::from_iter(table.numbers(column, valid, remedy)?.iter()))?;
        }
        if let Some(quality) = combined_quality(table, &quality, &uncertainty)? {
            warnings.extend(quality.warnings());
            dataset = dataset.with_quality(quality)?;
        }
        warnings.extend(
            (dropped_rows > 0)
                .then(|| format!("rows left out for a missing value: {dropped_rows}")),
        );
        let errors =
            schema.error_names().into_iter().map(|(error, of)| (error.into(), of.into())).collect();
        let name = |&at: &usize| {
            schema.features.as_ref().map_or_else(|| format!("column {at}"), |all| all[at].clone())
        };
        let intake = Intake {
            read: origin.form.clone(),
            one_hot: schema.categories.keys().map(name).collect(),
            dates: schema.dates.keys().map(name).collect(),
            filled: gaps.iter().map(name).collect(),
            marks,
            is_measurement: target != self.target,
            is_numbered: target == Target::Either && label.is_some_and(has_many_numbers),
            errors,
            left_out,
            dropped_rows,
        };
        let default_scaling = match &schema.vectors[..] {
            _ if precomputed || dataset.features().sparsity().is_some() => Scaling::None,
            [] => Scaling::Standard,
            [(_, only)]
                if only.len() == dataset.features().columns()
                    && has_unit_rows(dataset.features()) =>
            {
                Scaling::None
            }
            _ => Scaling::Whole,
        };
        Ok(Training { dataset, schema, origin, default_scaling, imputes, intake, warnings }
            .checked_for_leaks(precomputed))
    }

    fn cast<'a>(&self, table: &'a Table) -> Result<Cast<'a>> {
        let label = match (&self.label, table.find(self.label_name())) {
            _ if self.target == Target::Nothing || self.crowd.is_some() => None,
            (Some(name), _) => Some(table.column(name)?),
            (None, None) if self.target.is_needed() => {
                return Err(Error::Usage(format!(
                    "say which column of {} holds the label, with `label`; {}",
                    table.origin().name,
                    table.names()
                )));
            }
            (None, found) => found,
        };
        let weight = self.weight.as_ref().or(table.weight.as_ref());
        let weight = weight.map(|name| table.column(name)).transpose()?;
        weight.iter().chain(&label).try_for_each(|column| table.check_usable(column))?;
        let spared: Vec<&str> = weight.iter().chain(&label).map(|c| c.name.as_str()).collect();
        let quality = table.matching_except(&self.quality, &spared)?;
        let uncertainty = table.matching_except(&self.uncertainty, &spared)?;
        let (votes, errors) = (
            self.crowd.as_ref().map(|crowd| crowd.columns(table)).transpose()?,
            self.errors.ties(table)?,
        );
        let mut bars = Vec::from_iter(errors.iter().map(|tie| tie.error));
        bars.sort_by_key(|column| &column.name);
        bars.dedup_by_key(|column| &column.name);
        table.matching(&self.ids)?;
        let mut taken = one_role_each(&[
            (VOTE, &votes.unwrap_or_default()),
            ("the label", label.as_slice()),
            ("the weight", weight.as_slice()),
            ("a quality", &quality),
            ("an uncertainty", &uncertainty),
        ])?;
        // An error bar may be an uncertainty too.
        one_role_each(&[("the label", label.as_slice()), (ERROR_BAR, &bars)])?;
        taken.extend(bars.iter().map(|column| (&*column.name, ERROR_BAR)));
        if table.rows() == 0 {
            return Err(table.origin().error("there are no rows below the header"));
        }
        let (features, left_out, warnings) = (Vec::new(), Vec::new(), table.warnings());
        let mut cast =
            Cast { label, weight, quality, uncertainty, errors, features, left_out, warnings };
        if table.unnamed.is_none() {
            self.cast_features(table, &taken, &mut cast)?;
        }
        Ok(cast)
    }

    fn cast_features<'a>(
        &self,
        table: &'a Table,
        taken: &HashMap<&str, &str>,
        cast: &mut Cast<'a>,
    ) -> Result<()> {
        let names = |columns: Vec<&'a Column>| -> HashSet<&'a String> {
            columns.into_iter().map(|column| &column.name).collect()
        };
        let is_exclusive = |role: &str| ["the label", VOTE, ERROR_BAR].contains(&role);
        let spared =
            Vec::from_iter(taken.iter().filter(|each| is_exclusive(each.1)).map(|each| *each.0));
        let is_spared = |name: &&str| taken.get(name).is_some_and(|role| is_exclusive(role));
        let mut candidates = table.matching_except(&self.features, &spared)?;
        one_role_each(&[("a feature", &candidates)])?;
        if let Some(name) = candidates.iter().map(|column| &*column.name).find(is_spared) {
            return Err(Error::Usage(format!(
                "the column {} cannot be both {} and a feature",
                quoted(name),
                taken[name]
            )));
        }
        let (ignored, categorical) =
            (names(table.matching(&self.ignore)?), names(table.matching(&self.categorical)?));
        if self.features.is_empty() {
            let reserved = self
                .reserved
                .chunks(1)
                .chain(self.ids.chunks(1))
                .filter_map(|entry| table.matching(entry).ok());
            let mut spent = names(reserved.flatten().collect());
            spent.extend(table.filtered.iter().flat_map(|filtered| &filtered.constant));
            candidates.extend(
                table
                    .columns()
                    .iter()
                    .filter(|c| !taken.contains_key(&*c.name) && !spent.contains(&c.name)),
            );
        }
        for column in candidates.into_iter().filter(|column| !ignored.contains(&column.name)) {
            table.check_usable(column)?;
            let note = column.gap_note.filter(|_| column.kind() == Kind::Numbers);
            cast.warnings
                .extend(note.map(|note| format!("the column {} {note}", quoted(&column.name))));
            let is_text = matches!(column.cells, Cells::Texts(_));
            let mut kind = column.kind();
            if matches!(kind, Kind::Unfit(_))
                && let Some(format) = column.date_format()
            {
                kind = format.map_or_else(Kind::Unfit, Kind::Dates);
            } else if matches!(kind, Kind::Unfit(_))
                && column.has_dates()
                && let Err(row) = column.instants()
            {
                let cell = quoted(&column.spelling(row));
                let fault = format!(
                    "{cell} is no date like the others; correct it or empty it, and the dates give features"
                );
                cast.warnings.push(table.origin().cell_error(row, &column.name, fault).to_string());
            }
            match kind {
                _ if column.is_row_index() && self.features.is_empty() => {
                    cast.leave_out(column, "has no name, like an index of rows")
                }
                _ if self.crowd.is_some()
                    && self.features.is_empty()
                    && column.name.eq_ignore_ascii_case("label") =>
                {
                    cast.leave_out(column, "would give the label away")
                }
                _ if categorical.contains(&column.name) => {
                    cast.features.push((column, Kind::Categories))
                }
                Kind::Unfit(reason) if self.features.is_empty() => cast.leave_out(column, reason),
                Kind::Unfit(reason) => {
                    cast.warnings.push(format!("the feature {} {reason}", quoted(&column.name)));
                    cast.features
                        .push((column, if is_text { Kind::Categories } else { Kind::Numbers }));
                }
                kind => {
                    let doubt = column.doubt().filter(|_| self.features.is_empty());
                    cast.warnings.extend(doubt.map(|doubt| {
                        format!("the column {} {doubt}, and is used as a number; `ignore` leaves it out", quoted(&column.name))
                    }));
                    cast.features.push((column, kind));
                }
            }
        }
        let named = cast.left_out.iter().take(8).filter(|each| !each.column.is_empty());
        let advice =
            |each: &LeftOut| format!("the column {each}, is left out; `features` takes it by name");
        cast.warnings.extend(named.map(advice));
        if cast.features.is_empty() {
            let reasons = cast.warnings.last().map(|last| format!(" ({last})")).unwrap_or_default();
            return Err(table
                .origin()
                .error(format!("no column is left to serve as a feature{reasons}")));
        }
        Ok(())
    }
}

impl Cast<'_> {
    fn leave_out(&mut self, column: &Column, reason: &'static str) {
        self.left_out.push(LeftOut { column: column.given_name().into(), reason });
    }
}

fn schema_of(features: &[(&Column, Kind)], warnings: &mut Vec<String>) -> Schema {
    let (mut schema, mut names) = (Schema::default(), Vec::new());
    for &(column, kind) in features {
        if kind == Kind::Vectors {
            // If all are empty, the first gets its error as a vector of the wrong length.
            let width = column.vectors().width().max(1);
            schema.vectors.push((column.name.clone(), names.len()..names.len() + width));
            names.extend((0..width).map(|at| format!("{}[{at}]", column.name)));
            continue;
        }
        match kind {
            Kind::Categories => {
                warnings.extend(categories::learn(column, names.len(), &mut schema))
            }
            Kind::Dates(format) => _ = schema.dates.insert(names.len(), format.into()),
            _ => {}
        }
        names.push(column.name.clone());
    }
    schema.features = Some(names);
    schema
}

/// The features in which a value is missing. An error bar may be in any case.
fn columns_with_gaps(features: &Matrix, schema: &Schema) -> Vec<usize> {
    let mut gaps = features.columns_with_nan();
    gaps.retain(|&column| column + schema.errors.len() < features.columns());
    gaps
}

/// The positions of the numeric features whose `columns` hold durations or times.
fn times(schema: &Schema, columns: &[&Column]) -> Vec<usize> {
    let starts = schema.columns().into_iter().map(|column| column.1.start).zip(columns);
    let times = starts.filter(|(at, column)| {
        schema.dates.contains_key(at) || column.is_time() && !schema.categories.contains_key(at)
    });
    times.map(|time| time.0).collect()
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

pub fn combined_quality(
    table: &Table,
    quality: &[&Column],
    uncertainty: &[&Column],
) -> Result<Option<Quality>> {
    let remedy = "a quality or an uncertainty must be a number, or be left empty";
    let values =
        |column| table.numbers(column, |_| true, remedy).map(|all| Vec::from_iter(all.iter()));
    let columns: Vec<Quality> = (quality.iter().map(|column| values(column).map(Quality::new)))
        .chain(uncertainty.iter().map(|column| values(column).map(Quality::uncertainty)))
        .collect::<Result<_>>()?;
    Ok(columns.into_iter().reduce(Quality::and))
}
