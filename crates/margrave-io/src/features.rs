//! Columns as a matrix of features. A text feature becomes the position of its category.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use margrave::Matrix;

use crate::cell::is_missing_category;
use crate::column::{Cells, Column};
use crate::error::{Result, abridged, quoted};
use crate::limits;
use crate::names::Named;
use crate::table::Table;

/// For each text feature, by its position among the features, its categories.
pub type Categories = BTreeMap<usize, Vec<String>>;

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

pub(crate) struct Features<'a> {
    pub columns: Vec<&'a Column>,
    pub categories: &'a Categories,
    pub may_be_missing: bool,
    /// The remedies for a missing value, and for any other that is no finite number.
    pub remedies: (&'static str, &'static str),
}

impl Table {
    /// Sorted, so that the order of the rows plays no part.
    pub(crate) fn categories_of(&self, column: &Column) -> Result<Vec<String>> {
        let mut levels = column.texts().levels().to_vec();
        levels.retain(|text| !is_missing_category(text));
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
    pub(crate) fn gaps(&self, columns: &[&Column]) -> Vec<bool> {
        let mut gaps = vec![false; self.rows()];
        for column in columns {
            match &column.cells {
                Cells::Numbers(numbers) => {
                    gaps.iter_mut()
                        .zip(numbers.values())
                        .for_each(|(gap, value)| *gap |= value.is_nan());
                }
                Cells::Texts(texts) => {
                    gaps.iter_mut()
                        .zip(texts.iter())
                        .for_each(|(gap, text)| *gap |= is_missing_category(text));
                }
            }
        }
        gaps
    }

    /// NaN stands for a missing value, and −1 for a category that is not listed.
    pub(crate) fn matrix(
        &self,
        features: &Features,
        warnings: &mut Vec<String>,
    ) -> Result<Matrix<'static>> {
        if let Some(unnamed) = &self.unnamed {
            return Ok(unnamed.clone());
        }
        let mut columns: Vec<Cow<[f64]>> = Vec::new();
        for (position, column) in features.columns.iter().enumerate() {
            let values = match features.categories.get(&position) {
                Some(categories) => positions(column, categories, warnings).into(),
                None => self.numbers(column, |value| !value.is_infinite(), features.remedies.1)?,
            };
            if let Some(row) =
                values.iter().position(|value| value.is_nan()).filter(|_| !features.may_be_missing)
            {
                return Err(self.value_error(column, row, features.remedies.0));
            }
            columns.push(values);
        }
        let mut values = Vec::with_capacity(self.rows() * columns.len());
        for row in 0..self.rows() {
            values.extend(columns.iter().map(|column| column[row]));
        }
        Ok(Matrix::dense(values, self.rows(), columns.len())?)
    }
}

fn positions(column: &Column, categories: &[String], warnings: &mut Vec<String>) -> Vec<f64> {
    let (texts, mut unknown) = (column.texts(), Vec::new());
    let known: HashMap<&String, f64> = categories.iter().zip((0..).map(f64::from)).collect();
    let mut position = |text: &String| match known.get(text) {
        Some(&position) => position,
        None if is_missing_category(text) => f64::NAN,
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
