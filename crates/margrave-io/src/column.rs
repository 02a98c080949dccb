//! One column of a table: numbers, or text.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::cell::{Decimal, missing_marker};

/// From here on, two whole numbers may be one float.
pub(crate) const LONG: f64 = (1u64 << 53) as f64;

/// One column of a table.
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
    /// The rows whose value does not give their spelling back, in order: a word such as NA, or a
    /// whole number with more digits than a float keeps.
    markers: Vec<(usize, Cow<'static, str>)>,
    written: Option<Written>,
}

/// Cells as they were written, end to end. [`Texts`] is slow and large where few cells repeat.
#[derive(Clone, Debug, Default)]
struct Written {
    text: String,
    ends: Vec<usize>,
}

impl Written {
    fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    fn cell(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[row]]
    }

    fn select(&self, rows: &[usize]) -> Self {
        let mut chosen = Self::default();
        rows.iter().for_each(|&row| chosen.push(self.cell(row)));
        chosen
    }
}

impl From<Vec<f64>> for Numbers {
    fn from(values: Vec<f64>) -> Self {
        Self { values, ..Self::default() }
    }
}

impl Numbers {
    pub(crate) fn new(keeps_spelling: bool) -> Self {
        Self { written: keeps_spelling.then(Written::default), ..Self::default() }
    }

    /// Adds a cell, or returns false if it is neither a number nor missing.
    pub(crate) fn push(&mut self, text: &str, decimal: Decimal) -> bool {
        let value = decimal.number(text);
        if value.is_none() {
            match missing_marker(text) {
                None => return false,
                Some("") => {}
                Some(marker) => self.markers.push((self.values.len(), marker.into())),
            }
        } else if value.is_some_and(|value| value.abs() >= LONG) && text.parse::<i128>().is_ok() {
            self.markers.push((self.values.len(), text.to_string().into()));
        }
        self.values.push(value.unwrap_or(f64::NAN));
        self.written.iter_mut().for_each(|written| written.push(text));
        true
    }

    pub(crate) fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// The number in each row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let marker = |(place, row): (usize, &usize)| {
            let found = self.markers.binary_search_by_key(row, |marker| marker.0).ok()?;
            Some((place, self.markers[found].1.clone()))
        };
        Self {
            values: rows.iter().map(|&row| self.values[row]).collect(),
            markers: rows.iter().enumerate().filter_map(marker).collect(),
            written: self.written.as_ref().map(|written| written.select(rows)),
        }
    }

    pub(crate) fn spelling(&self, row: usize) -> String {
        if let Some(written) = &self.written {
            return written.cell(row).into();
        }
        match self.markers.binary_search_by_key(&row, |marker| marker.0) {
            Ok(found) => self.markers[found].1.to_string(),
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
    /// How the numbers among the cells are written.
    decimal: Decimal,
}

impl Texts {
    pub(crate) fn new(decimal: Decimal) -> Self {
        Self { decimal, ..Self::default() }
    }

    pub(crate) fn number(&self, text: &str) -> Option<f64> {
        self.decimal.number(text).filter(|number| number.is_finite())
    }

    /// The cells as numbers, or the first row that is neither a number nor missing.
    pub(crate) fn to_numbers(&self) -> Result<Numbers, usize> {
        let mut numbers = Numbers::default();
        let stray = self.iter().position(|text| !numbers.push(text, self.decimal));
        stray.map_or(Ok(numbers), Err)
    }

    /// The rows without a label. Among words, "None" or "NA" may well be a class.
    pub(crate) fn missing_labels(&self) -> Vec<usize> {
        let numeric = self.is_numeric();
        let is_missing =
            |text: &String| text.is_empty() || numeric && missing_marker(text).is_some();
        let levels: Vec<bool> = self.levels.iter().map(is_missing).collect();
        (0..self.codes.len()).filter(|&row| levels[self.codes[row]]).collect()
    }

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
        self.levels.iter().all(|t| self.number(t).is_some() || missing_marker(t).is_some())
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut texts = Self::new(self.decimal);
        rows.iter().for_each(|&row| texts.push(&self.levels[self.codes[row]]));
        texts
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().map(|&code| self.levels[code].as_str())
    }
}

impl Column {
    pub(crate) fn len(&self) -> usize {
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
            Cells::Texts(texts) => texts.to_numbers().ok().map(|numbers| numbers.values.into()),
        }
    }

    pub(crate) fn spelling(&self, row: usize) -> String {
        match &self.cells {
            Cells::Numbers(numbers) => numbers.spelling(row),
            Cells::Texts(texts) => texts.levels[texts.codes[row]].clone(),
        }
    }

    pub(crate) fn missing_labels(&self) -> Vec<usize> {
        self.texts().missing_labels()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.len() > 0 && (0..self.len()).all(|row| self.spelling(row).is_empty())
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
        self.name.is_empty() || self.name.starts_with("Unnamed: 0") || self.name == "...1"
    }
}
