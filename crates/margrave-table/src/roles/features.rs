//! Columns as a matrix of features. A text feature becomes the position of its category, and a
//! vector as many features as it has numbers.

use std::borrow::Cow;

use margrave::{Matrix, Schema, Values};

use super::categories::Categories;
use crate::column::{Cells, Column, Kind, Numbers, missing_marker};
use crate::error::{Result, quoted};
use crate::rows::Table;
use margrave::internal::{Named, with_room};

/// What is done about a missing feature.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Missing {
    /// As `Mark` if the training rows lack any, and else as `Error`, unless gaps are expected.
    #[default]
    Auto,
    /// A number becomes the training rows' median, and the kernel is told that it was missing. Among
    /// categories, missing is one more.
    Mark,
    /// It is an error.
    Error,
    /// Its row is left out.
    Drop,
    /// It becomes the median, or the most frequent category, of the training rows.
    Median,
}

impl Named for Missing {
    const NAMES: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("mark", Self::Mark),
        ("error", Self::Error),
        ("drop", Self::Drop),
        ("median", Self::Median),
    ];
}

pub struct Features<'a> {
    pub columns: Vec<&'a Column>,
    /// It has no names if the model has none; a column's own kind then says whether it is a vector.
    pub schema: &'a Schema,
    pub may_be_missing: bool,
    /// The remedies for a missing value, and for any other that is no finite number.
    pub remedies: (&'static str, &'static str),
}

/// For each row, whether it has no value of this kind.
pub(super) fn gaps_in(column: &Column, kind: Kind) -> Vec<bool> {
    match (&column.cells, kind) {
        (Cells::Numbers(numbers), _) => numbers.iter().map(f64::is_nan).collect(),
        (Cells::Texts(texts), Kind::Categories) => {
            texts.codes().iter().map(|&code| texts.is_gap(code)).collect()
        }
        (Cells::Texts(texts), Kind::Numbers | Kind::Dates(_) | Kind::Unfit(_)) => {
            texts.iter().map(|text| missing_marker(text).is_some()).collect()
        }
        _ => {
            let vectors = column.vectors();
            (0..column.rows()).map(|row| vectors.is_missing(row)).collect()
        }
    }
}

/// For each of so many rows, whether any of these lists marks it.
pub(super) fn any_of(rows: usize, lists: impl Iterator<Item = Vec<bool>>) -> Vec<bool> {
    lists
        .fold(vec![false; rows], |all, own| all.into_iter().zip(own).map(|(a, b)| a || b).collect())
}

impl Table {
    /// NaN stands for a missing value, and −1 for a category that is not listed.
    pub fn matrix(
        &self,
        features: &Features,
        warnings: &mut Vec<String>,
    ) -> Result<Matrix<'static>> {
        if let Some(unnamed) = &self.unnamed {
            return Ok(unnamed.clone());
        }
        let (mut columns, mut position, schema) = (Vec::new(), 0, features.schema);
        let mut vectors = schema.vectors.iter().peekable();
        for column in &features.columns {
            self.check_usable(column)?;
            let declared =
                vectors.next_if(|vector| vector.1.start == position).map(|vector| vector.1.len());
            let is_error_bar = (schema.features.as_ref())
                .is_some_and(|names| position + schema.errors.len() >= names.len());
            let flat = if declared.is_some()
                || schema.features.is_none() && column.kind() == Kind::Vectors
            {
                self.vector_values(column, declared)?
            } else if is_error_bar {
                let remedy = "an error bar must be a number, or be left empty";
                (self.measurements(column, (schema, position), remedy, warnings)?, 1)
            } else {
                (self.feature_values(column, (position, features), warnings)?, 1)
            };
            position += flat.1;
            columns.push(flat);
        }
        let values: Values = match columns.iter().all(|column| column.0.is_single()) {
            true => by_rows(&columns, self.rows(), |value| value as f32).into(),
            false => by_rows(&columns, self.rows(), |value| value).into(),
        };
        Ok(Matrix::dense(values, self.rows(), position)?)
    }

    fn feature_values<'c>(
        &self,
        column: &'c Column,
        (at, features): (usize, &Features),
        warnings: &mut Vec<String>,
    ) -> Result<Cow<'c, Numbers>> {
        let (missing, other) = features.remedies;
        let numbers = match Categories::new(features.schema, at, features.may_be_missing) {
            Some(categories) => Cow::Owned(categories.positions(column, warnings).into()),
            None => self.measurements(column, (features.schema, at), other, warnings)?,
        };
        let stray = numbers
            .iter()
            .position(|value| !(value.is_finite() || value.is_nan() && features.may_be_missing));
        match stray {
            Some(row) => Err(self.value_error(
                column,
                row,
                if numbers.get(row).is_nan() { missing } else { other },
            )),
            None => Ok(numbers),
        }
    }

    /// A column's numbers, in the unit that the feature `at` has.
    fn measurements<'c>(
        &self,
        column: &'c Column,
        (schema, at): (&Schema, usize),
        remedy: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Cow<'c, Numbers>> {
        let name = || quoted(&column.name);
        if let Some(format) = schema.dates.get(&at) {
            return column.dates_in_any_form(format).map_err(|row| {
                let fault = format!(
                    "the model learned dates here, and {} is none, or may have the day or the month first; write it as \"2024-01-31\" or \"2024-01-31 09:00:00\"",
                    quoted(&column.spelling(row))
                );
                self.origin().cell_error(row, &column.name, fault)
            });
        }
        if schema.times.as_ref().is_some_and(|times| times.binary_search(&at).is_ok()) {
            return column.days().map_err(|row| {
                let fault = format!(
                    "the model learned durations or times here, and {} has no unit that can be read; \
                     give the column such a type, or write it as \"1 days 02:03:04\", \"PT90S\" or \"2024-01-31 09:00:00\"",
                    quoted(&column.spelling(row))
                );
                self.origin().cell_error(row, &column.name, fault)
            });
        }
        let counts = match &column.cells {
            Cells::Numbers(numbers) if numbers.is_time() => numbers.counts(),
            Cells::Texts(texts) if texts.are_durations() => None,
            _ => return self.numbers(column, |_| true, remedy),
        };
        // A model without `times`, such as one that was fitted on an array, does not say which of
        // its features are durations. The stored counts are then the best guess.
        let counts = counts.filter(|_| schema.times.is_none()).ok_or_else(|| {
            self.origin().error(format!(
                "the column {} holds durations or times, but the model learned plain numbers; convert it to the unit that training had",
                name()
            ))
        })?;
        warnings.push(format!(
            "the model does not record the unit of {}, so the durations or times there count in the unit that they are stored in; train it again if that may differ",
            name()
        ));
        Ok(Cow::Owned(counts))
    }

    fn vector_values<'c>(&self, column: &'c Column, width: Option<usize>) -> Result<Flat<'c>> {
        let vectors = column.vectors();
        let width = width.unwrap_or_else(|| vectors.width());
        if let Some((row, fault)) =
            (0..self.rows()).find_map(|row| Some((row, vectors.fault(row, width)?)))
        {
            return Err(self.origin().cell_error(row, &column.name, fault));
        }
        Ok(match vectors {
            Cow::Borrowed(vectors) => (Cow::Borrowed(vectors.values()), width),
            Cow::Owned(vectors) => (Cow::Owned(vectors.values().clone()), width),
        })
    }
}

/// A column's values, and how many each row has.
type Flat<'c> = (Cow<'c, Numbers>, usize);

fn by_rows<T: Copy + Default>(columns: &[Flat], rows: usize, narrow: impl Fn(f64) -> T) -> Vec<T> {
    let width: usize = columns.iter().map(|column| column.1).sum();
    let mut values = with_room(rows * width);
    for row in 0..rows {
        if width == columns.len() {
            values.extend(columns.iter().map(|column| narrow(column.0.get(row))));
            continue;
        }
        for (numbers, width) in columns {
            values.extend((row * width..(row + 1) * width).map(|at| narrow(numbers.get(at))));
        }
    }
    values
}
