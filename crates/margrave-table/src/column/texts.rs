//! A column of text.

use std::collections::HashMap;

use super::cell::{identity, is_missing_category, missing_marker};
use super::{Decimal, Numbers};

/// With no more distinct values than this, 1,2 among decimal points is a list and not a number.
const FEW_VALUES: usize = 10;

/// Text, with each distinct value stored once, in its first spelling.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    levels: Vec<String>,
    codes: Vec<usize>,
    code_of: HashMap<String, usize>,
    /// How the numbers among the cells are written.
    decimal: Decimal,
    /// Whether some are in a notation that only a closer look reads, such as 1,105.8.
    has_unusual: bool,
    /// Whether its format has a null of its own, so that only an empty cell is missing.
    is_literal: bool,
}

impl Texts {
    pub fn new(decimal: Decimal) -> Self {
        Self { decimal, ..Self::default() }
    }

    /// For cells in which NA is a word like any other.
    pub fn literal() -> Self {
        Self { is_literal: true, ..Self::default() }
    }

    /// Adds a cell, and returns its code.
    pub fn push(&mut self, text: &str) -> usize {
        let key = identity(text);
        let code = self.code_of.get(&*key).copied().unwrap_or_else(|| {
            self.code_of.insert(key.into(), self.levels.len());
            self.levels.push(text.into());
            self.levels.len() - 1
        });
        self.codes.push(code);
        code
    }

    /// Adds a cell like an earlier one.
    pub fn repeat(&mut self, code: usize) {
        self.codes.push(code);
    }

    /// Once all cells are in, finds the notation in which all that look like numbers are numbers.
    /// `shown` is the mark that the rest of the file has, and `is_given` says that no other will do.
    pub fn settle_notation(&mut self, shown: Option<Decimal>, is_given: bool) {
        let numbers = || self.levels.iter().filter(|text| Decimal::is_number(text));
        if numbers().all(|text| self.decimal.number(text).is_some()) {
            return;
        }
        let fits = |mark: Decimal| numbers().all(|text| mark.any_number(text).is_some());
        let agree = || {
            numbers().all(|text| Decimal::Point.any_number(text) == Decimal::Comma.any_number(text))
        };
        let is_clear = || {
            numbers().count() > FEW_VALUES || numbers().any(|t| t.contains(',') && t.contains('.'))
        };
        let mark = match (shown, fits(Decimal::Point), fits(Decimal::Comma)) {
            (Some(mark), ..) if fits(mark) => mark,
            (Some(_), ..) if is_given || !is_clear() => return,
            (_, true, true) if !agree() => return,
            (_, true, _) => Decimal::Point,
            (_, _, true) => Decimal::Comma,
            _ => return,
        };
        (self.decimal, self.has_unusual) = (mark, true);
    }

    /// The finite number that a cell spells.
    pub fn number(&self, text: &str) -> Option<f64> {
        self.decimal.number(text).or_else(|| self.unusual(text)).filter(|number| number.is_finite())
    }

    fn unusual(&self, text: &str) -> Option<f64> {
        self.has_unusual.then(|| self.decimal.any_number(text))?
    }

    /// The cells as numbers, or the first row that is neither a number nor missing.
    pub fn to_numbers(&self) -> Result<Numbers, usize> {
        let mut numbers = Numbers::default();
        for (row, text) in self.iter().enumerate() {
            if !numbers.push_text(text, self.decimal) {
                numbers.push(self.unusual(text).ok_or(row)?);
            }
        }
        Ok(numbers)
    }

    /// Whether this cell of a feature stands for no value.
    pub fn is_missing(&self, text: &str) -> bool {
        if self.is_literal { text.is_empty() } else { is_missing_category(text) }
    }

    /// Whether this cell may stand for no value, where nothing says that it is a class.
    pub fn is_marker(&self, text: &str) -> bool {
        if self.is_literal { text.is_empty() } else { missing_marker(text).is_some() }
    }

    /// The rows without a label. Among words, "None" or "NA" may well be a class; an error of a
    /// spreadsheet is none.
    pub fn missing_labels(&self) -> Vec<usize> {
        let numeric = self.is_numeric();
        let is_missing = |text: &String| {
            text.is_empty() || (numeric || text.starts_with('#')) && self.is_marker(text)
        };
        let levels: Vec<bool> = self.levels.iter().map(is_missing).collect();
        (0..self.codes.len()).filter(|&row| levels[self.codes[row]]).collect()
    }

    /// The distinct values, in order of first appearance.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// Each row's position in [`levels`](Self::levels).
    pub fn codes(&self) -> &[usize] {
        &self.codes
    }

    pub fn get(&self, row: usize) -> &str {
        &self.levels[self.codes[row]]
    }

    /// Whether every cell is a finite number or is missing.
    pub fn is_numeric(&self) -> bool {
        self.levels.iter().all(|t| self.number(t).is_some() || missing_marker(t).is_some())
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let mut texts =
            Self { levels: Vec::new(), codes: Vec::new(), code_of: HashMap::new(), ..*self };
        rows.iter().for_each(|&row| _ = texts.push(self.get(row)));
        texts
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().map(|&code| self.levels[code].as_str())
    }
}
