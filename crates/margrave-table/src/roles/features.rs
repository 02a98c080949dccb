//! Columns as a matrix of features. A text feature becomes the position of its category, and a
//! vector as many features as it has numbers.

use std::borrow::Cow;
use std::collections::HashMap;

use margrave::{Matrix, Schema, Values};

use crate::column::{Cells, Column, Kind, Numbers, identity};
use crate::error::{Result, abridged, quoted};
use crate::limits;
use crate::rows::Table;
use margrave::internal::{Named, with_room};

/// What is done about a missing feature.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Missing {
    /// It is an error.
    #[default]
    Error,
    /// Its row is left out.
    Drop,
    /// It becomes the median, or the most frequent category, of the training rows.
    Median,
}

impl Named for Missing {
    const NAMES: &[(&str, Self)] =
        &[("error", Self::Error), ("drop", Self::Drop), ("median", Self::Median)];
}

pub struct Features<'a> {
    pub columns: Vec<&'a Column>,
    /// It has no names if the model has none; a column's own kind then says whether it is a vector.
    pub schema: &'a Schema,
    pub may_be_missing: bool,
    /// The remedies for a missing value, and for any other that is no finite number.
    pub remedies: (&'static str, &'static str),
}

impl Table {
    /// Sorted, so that the order of the rows plays no part.
    pub fn categories_of(&self, column: &Column) -> Result<Vec<String>> {
        let texts = column.texts();
        let mut levels = texts.levels().to_vec();
        levels.retain(|text| !texts.is_missing(text));
        levels.sort_unstable();
        if levels.len() > limits::CATEGORIES {
            return Err(self.origin().error(format!(
                "the column {} has {} categories, and the limit is 1,000; merge some, or leave it out",
                quoted(&column.name),
                levels.len()
            )));
        }
        Ok(levels)
    }

    /// For each row, whether one of these features is missing.
    pub fn gaps(&self, columns: &[&Column]) -> Vec<bool> {
        let mut gaps = vec![false; self.rows()];
        for column in columns {
            match &column.cells {
                Cells::Numbers(numbers) => {
                    gaps.iter_mut()
                        .zip(numbers.iter())
                        .for_each(|(gap, value)| *gap |= value.is_nan());
                }
                Cells::Texts(texts) if column.kind() != Kind::Vectors => {
                    gaps.iter_mut()
                        .zip(texts.iter())
                        .for_each(|(gap, text)| *gap |= texts.is_missing(text));
                }
                _ => {
                    let vectors = column.vectors();
                    gaps.iter_mut()
                        .enumerate()
                        .for_each(|(row, gap)| *gap |= vectors.is_missing(row));
                }
            }
        }
        gaps
    }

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
        for column in &features.columns {
            let declared = schema
                .vectors
                .iter()
                .find(|vector| vector.1.start == position)
                .map(|vector| vector.1.len());
            let flat = if declared.is_some()
                || schema.features.is_none() && column.kind() == Kind::Vectors
            {
                self.vector_values(column, declared)?
            } else if schema
                .features
                .as_ref()
                .is_some_and(|names| position + schema.errors.len() >= names.len())
            {
                (
                    self.numbers(
                        column,
                        |_| true,
                        "an error bar must be a number, or be left empty",
                    )?,
                    1,
                )
            } else {
                (
                    self.feature_values(
                        column,
                        (schema.categories.get(&position), features),
                        warnings,
                    )?,
                    1,
                )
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
        (categories, features): (Option<&Vec<String>>, &Features),
        warnings: &mut Vec<String>,
    ) -> Result<Cow<'c, Numbers>> {
        let (missing, other) = features.remedies;
        let numbers = match categories {
            Some(categories) => Cow::Owned(positions(column, categories, warnings).into()),
            None => self.numbers(column, |_| true, other)?,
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

fn positions(column: &Column, categories: &[String], warnings: &mut Vec<String>) -> Vec<f64> {
    let (texts, mut unknown) = (column.texts(), Vec::new());
    // An earlier release may have taken two spellings for two categories, so the exact one wins.
    let numbered = || categories.iter().zip((0..).map(f64::from));
    let loose = numbered().map(|(text, position)| (identity(text), position));
    let exact = numbered().map(|(text, position)| (text.into(), position));
    let known: HashMap<Cow<str>, f64> = loose.chain(exact).collect();
    let mut position =
        |text: &String| match known.get(&**text).or_else(|| known.get(&*identity(text))) {
            Some(&position) => position,
            None if texts.is_missing(text) => f64::NAN,
            None => {
                unknown.push(quoted(text));
                -1.0
            }
        };
    let levels: Vec<f64> = texts.levels().iter().map(&mut position).collect();
    warnings.extend((!unknown.is_empty()).then(|| {
        let (name, unknown) = (quoted(&column.name), abridged(unknown, 8));
        format!("the column {name} has categories that training lacked, which count as none of the known ones: {unknown}")
    }));
    texts.codes().iter().map(|&code| levels[code]).collect()
}
