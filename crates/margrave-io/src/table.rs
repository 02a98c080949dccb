//! A table in memory, column by column, whichever format it came from.

use std::borrow::Cow;
use std::collections::HashMap;

use margrave::Matrix;

use crate::cell::{finite_number, missing_marker};
use crate::error::{Result, abridged, quoted};
use crate::filter::Filtered;
use crate::origin::Origin;

/// Named columns of equal length.
#[derive(Clone, Debug)]
pub struct Table {
    origin: Origin,
    columns: Vec<Column>,
    positions: HashMap<String, usize>,
    /// The columns that keep their spelling even if they hold only numbers.
    pub(crate) as_text: Vec<String>,
    pub(crate) filtered: Option<Filtered>,
    /// Features that stand beside the columns, and take the place of named ones.
    pub(crate) unnamed: Option<Matrix<'static>>,
}

/// One column of a [`Table`].
#[derive(Clone, Debug)]
pub struct Column {
    /// Its name, which may be empty.
    pub name: String,
    /// Its values.
    pub cells: Cells,
}

/// The values of a column.
#[derive(Clone, Debug)]
pub enum Cells {
    /// Every cell is a number or is missing.
    Numbers(Numbers),
    /// Cells as written.
    Texts(Texts),
}

/// Numbers, with NaN where one is missing.
#[derive(Clone, Debug, Default)]
pub struct Numbers {
    values: Vec<f64>,
    /// The rows where a word such as NA stood, in order, so that a message can quote it.
    markers: Vec<(usize, &'static str)>,
}

impl From<Vec<f64>> for Numbers {
    fn from(values: Vec<f64>) -> Self {
        Self { values, markers: Vec::new() }
    }
}

impl Numbers {
    /// Adds a cell, or returns false if it is neither a number nor missing.
    pub(crate) fn push(&mut self, text: &str) -> bool {
        let value = fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan());
        if value.is_none() {
            match missing_marker(text) {
                None => return false,
                Some("") => {}
                Some(marker) => self.markers.push((self.values.len(), marker)),
            }
        }
        self.values.push(value.unwrap_or(f64::NAN));
        true
    }

    /// The number in each row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    fn select(&self, rows: &[usize]) -> Self {
        let marker = |(place, row): (usize, &usize)| {
            let found = self.markers.binary_search_by_key(row, |marker| marker.0).ok()?;
            Some((place, self.markers[found].1))
        };
        Self {
            values: rows.iter().map(|&row| self.values[row]).collect(),
            markers: rows.iter().enumerate().filter_map(marker).collect(),
        }
    }

    fn spelling(&self, row: usize) -> String {
        match self.markers.binary_search_by_key(&row, |marker| marker.0) {
            Ok(found) => self.markers[found].1.into(),
            Err(_) if self.values[row].is_nan() => String::new(),
            Err(_) => self.values[row].to_string(),
        }
    }
}

/// Text, with each distinct value stored once.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    levels: Vec<String>,
    codes: Vec<usize>,
    code_of: HashMap<String, usize>,
}

impl Texts {
    /// Adds a cell.
    pub fn push(&mut self, text: &str) {
        let code = self.code_of.get(text).copied().unwrap_or_else(|| {
            self.code_of.insert(text.into(), self.levels.len());
            self.levels.push(text.into());
            self.levels.len() - 1
        });
        self.codes.push(code);
    }

    /// The distinct values, in order of first appearance.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// Each row's position in [`levels`](Self::levels).
    pub fn codes(&self) -> &[usize] {
        &self.codes
    }

    /// Whether every cell is a finite number or is missing.
    pub(crate) fn is_numeric(&self) -> bool {
        self.levels.iter().all(|t| finite_number(t).is_some() || missing_marker(t).is_some())
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut texts = Self::default();
        rows.iter().for_each(|&row| texts.push(&self.levels[self.codes[row]]));
        texts
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().map(|&code| self.levels[code].as_str())
    }
}

impl Column {
    fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers(numbers) => numbers.values.len(),
            Cells::Texts(texts) => texts.codes.len(),
        }
    }

    pub(crate) fn texts(&self) -> Cow<'_, Texts> {
        match &self.cells {
            Cells::Texts(texts) => Cow::Borrowed(texts),
            Cells::Numbers(numbers) => {
                let mut texts = Texts::default();
                (0..self.len()).for_each(|row| texts.push(&numbers.spelling(row)));
                Cow::Owned(texts)
            }
        }
    }

    /// Its values, if each is a number or is missing.
    pub(crate) fn as_numbers(&self) -> Option<Cow<'_, [f64]>> {
        match &self.cells {
            Cells::Numbers(numbers) => Some(Cow::Borrowed(&numbers.values)),
            Cells::Texts(texts) => {
                let mut numbers = Numbers::default();
                texts.iter().all(|text| numbers.push(text)).then_some(Cow::Owned(numbers.values))
            }
        }
    }

    pub(crate) fn is_constant(&self) -> bool {
        match &self.cells {
            Cells::Texts(texts) => texts.levels.len() < 2,
            Cells::Numbers(Numbers { values, .. }) => {
                values.iter().all(|v| *v == values[0] || v.is_nan() && values[0].is_nan())
            }
        }
    }

    /// The row index that pandas and R write has no name, and pandas reads it back under this one.
    pub(crate) fn is_unnamed(&self) -> bool {
        self.name.is_empty() || self.name == "Unnamed: 0"
    }
}

impl Table {
    /// Checks that the columns have one length and that no name repeats.
    pub fn new(origin: Origin, columns: Vec<Column>) -> Result<Self> {
        let mut positions = HashMap::new();
        for (position, column) in columns.iter().enumerate() {
            let name = quoted(&column.name);
            if column.len() != columns[0].len() {
                let (rows, expected) = (column.len(), columns[0].len());
                return Err(origin.error(format!("{name} has {rows} rows, not {expected}")));
            }
            let earlier = positions.insert(column.name.clone(), position);
            if let Some(earlier) = earlier.filter(|_| !column.name.is_empty()) {
                return Err(origin.error(format!(
                    "columns {} and {} are both named {name}; the header must give each column a \
                     name of its own",
                    earlier + 1,
                    position + 1
                )));
            }
        }
        Ok(Self { origin, columns, positions, as_text: Vec::new(), filtered: None, unnamed: None })
    }

    /// Gives the table features without names, one row for each of its own.
    pub fn with_features(self, features: Matrix<'static>) -> Self {
        Self { unnamed: Some(features), ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// The columns, in their order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Where the rows came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// For each row, its position from 0 among the rows that were read, before any filter.
    pub fn positions(&self) -> Vec<usize> {
        (self.filtered.as_ref()).map_or_else(|| (0..self.rows()).collect(), |f| f.positions.clone())
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.filtered.as_ref().map_or_else(Vec::new, |filtered| filtered.warnings.clone())
    }

    /// These rows, typed as if the others had never been there.
    pub(crate) fn select(mut self, rows: &[usize]) -> Self {
        for Column { name, cells } in &mut self.columns {
            *cells = match cells {
                Cells::Numbers(numbers) => Cells::Numbers(numbers.select(rows)),
                Cells::Texts(texts) => {
                    let (texts, mut numbers) = (texts.select(rows), Numbers::default());
                    let numeric = !self.as_text.iter().any(|kept| kept == name || kept == "*")
                        && texts.iter().all(|t| numbers.push(t));
                    if numeric { Cells::Numbers(numbers) } else { Cells::Texts(texts) }
                }
            };
        }
        self.unnamed = self.unnamed.map(|features| features.select(rows));
        let lines = &self.origin.lines;
        self.origin.lines = rows.iter().filter_map(|&row| lines.get(row).copied()).collect();
        self
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Column> {
        self.positions.get(name).map(|&position| &self.columns[position])
    }

    /// The column of this name, or an error that offers the nearest name.
    pub fn column(&self, name: &str) -> Result<&Column> {
        self.find(name).ok_or_else(|| {
            let hint = match self.nearest(name) {
                Some(nearest) => format!("did you mean {}?", quoted(nearest)),
                None => format!("the first line names the columns {}", self.names()),
            };
            self.origin.error(format!("there is no column {}; {hint}", quoted(name)))
        })
    }

    pub(crate) fn names(&self) -> String {
        abridged(self.columns.iter().map(|column| quoted(&column.name)), 12)
    }

    fn nearest(&self, name: &str) -> Option<&str> {
        let name = name.to_lowercase();
        let likeness =
            |other: &str| strsim::normalized_damerau_levenshtein(&name, &other.to_lowercase());
        // Reversed, because the last of equal maxima wins.
        (self.columns.iter().rev())
            .map(|column| (likeness(&column.name), column.name.as_str()))
            .filter(|(likeness, _)| *likeness >= 0.5)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, name)| name)
    }

    /// Whether the names look like a row of data.
    pub(crate) fn lacks_header(&self) -> bool {
        self.columns.iter().all(|column| finite_number(&column.name).is_some())
    }

    /// A column as numbers. The first cell that is text, or is not `valid`, is an error.
    pub(crate) fn numbers<'a>(
        &self,
        column: &'a Column,
        valid: impl Fn(f64) -> bool,
        remedy: &str,
    ) -> Result<Cow<'a, [f64]>> {
        let fail = |row, fault: String| {
            Err(self.origin.cell_error(row, &column.name, format!("{fault}; {remedy}")))
        };
        let numbers = match &column.cells {
            Cells::Numbers(numbers) => Cow::Borrowed(numbers),
            Cells::Texts(texts) => {
                let mut numbers = Numbers::default();
                if let Some((row, text)) = texts.iter().enumerate().find(|(_, t)| !numbers.push(t))
                {
                    return fail(row, format!("{} is not a number", quoted(text)));
                }
                Cow::Owned(numbers)
            }
        };
        if let Some(row) = numbers.values.iter().position(|&value| !valid(value)) {
            return match numbers.spelling(row) {
                text if text.is_empty() => fail(row, "the value is missing".into()),
                text if numbers.values[row].is_nan() => {
                    fail(row, format!("the value is missing ({})", quoted(&text)))
                }
                text => fail(row, format!("the value is {text}")),
            };
        }
        Ok(match numbers {
            Cow::Borrowed(numbers) => Cow::Borrowed(&numbers.values),
            Cow::Owned(numbers) => Cow::Owned(numbers.values),
        })
    }

    /// These columns as a dense matrix of finite numbers.
    pub(crate) fn matrix(&self, columns: &[&Column], remedy: &str) -> Result<Matrix<'static>> {
        if let Some(features) = &self.unnamed {
            return Ok(features.clone());
        }
        let numbers: Vec<Cow<[f64]>> = (columns.iter())
            .map(|column| self.numbers(column, f64::is_finite, remedy))
            .collect::<Result<_>>()?;
        let mut values = Vec::with_capacity(self.rows() * columns.len());
        for row in 0..self.rows() {
            values.extend(numbers.iter().map(|column| column[row]));
        }
        Ok(Matrix::dense(values, self.rows(), columns.len())?)
    }
}
