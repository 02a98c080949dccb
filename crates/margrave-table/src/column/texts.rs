//! A column of text.

use std::collections::{BTreeMap, HashMap};

use super::cell::{identity, is_missing_category, missing_marker, one_line, plain_whole};
use super::durations::duration;
use super::{Decimal, Numbers};

/// With no more distinct values than this, 1,2 among decimal points is a list and not a number.
const FEW_VALUES: usize = 10;

/// Text, with each distinct value stored once, in its first spelling.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    levels: Vec<String>,
    codes: Vec<usize>,
    code_of: HashMap<String, usize>,
    /// The spellings that are not a level's own, each with its code.
    others: BTreeMap<String, usize>,
    /// The code of the empty string, in a format that tells it from a null.
    empty: Option<usize>,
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
        self.push_written(text, text)
    }

    /// Adds a string of a format that has nulls, so that an empty one is a value.
    pub fn push_string(&mut self, written: &str) -> usize {
        self.push_value(&one_line(written), written)
    }

    /// The same, for one that is to be taken as `text`.
    pub fn push_value(&mut self, text: &str, written: &str) -> usize {
        if !text.is_empty() {
            return self.push_written(text, written);
        }
        let code = *self.empty.get_or_insert_with(|| {
            self.levels.push(String::new());
            self.levels.len() - 1
        });
        self.push_code(code, written)
    }

    /// Adds a cell that its file has as `written`.
    pub fn push_written(&mut self, text: &str, written: &str) -> usize {
        let key = identity(text);
        let code = self.code_of.get(&*key).copied().unwrap_or_else(|| {
            self.code_of.insert(key.into(), self.levels.len());
            self.levels.push(text.into());
            self.levels.len() - 1
        });
        self.push_code(code, written)
    }

    fn push_code(&mut self, code: usize, written: &str) -> usize {
        if self.levels[code] != written && !self.others.contains_key(written) {
            self.others.insert(written.into(), code);
        }
        self.codes.push(code);
        code
    }

    /// Every spelling that it has met, with its code.
    pub fn spellings(&self) -> impl Iterator<Item = (&String, usize)> {
        self.levels.iter().zip(0..).chain(self.others.iter().map(|(text, &code)| (text, code)))
    }

    pub fn is_literal(&self) -> bool {
        self.is_literal
    }

    /// Whether this level of a text feature stands for no value. An empty string is one.
    pub fn is_gap(&self, code: usize) -> bool {
        self.empty != Some(code) && self.is_missing(&self.levels[code])
    }

    /// A cell that is a whole number, in its plainest spelling.
    pub fn whole<'t>(&self, text: &'t str) -> Option<&'t str> {
        plain_whole(text, if self.decimal == Decimal::Comma { ',' } else { '.' })
    }

    /// With one level for the spellings of a whole number, such as 10 and 10.0, if it has several.
    pub fn merged(&self) -> Option<Self> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        let wholes = Vec::from_iter(self.levels.iter().map(|text| self.whole(text)));
        wholes.iter().flatten().for_each(|whole| *counts.entry(whole).or_default() += 1);
        counts.values().any(|&count| count > 1).then(|| {
            let mut texts = self.without_cells();
            for &code in &self.codes {
                texts.push(wholes[code].unwrap_or(&self.levels[code]));
            }
            texts
        })
    }

    /// Whether it has cells, and all of them are durations.
    pub fn are_durations(&self) -> bool {
        let mut given = self.levels.iter().filter(|text| missing_marker(text).is_none()).peekable();
        given.peek().is_some() && given.all(|text| duration(text).is_some())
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
        let (mut texts, mut codes) = (self.without_cells(), HashMap::new());
        for &row in rows {
            let (code, text) = (self.codes[row], self.get(row));
            match codes.get(&code) {
                Some(&own) => texts.repeat(own),
                None if self.empty == Some(code) => _ = codes.insert(code, texts.push_string("")),
                None => _ = codes.insert(code, texts.push(text)),
            }
        }
        let kept = |(text, code): (&String, _)| Some((text.clone(), *codes.get(code)?));
        texts.others = self.others.iter().filter_map(kept).collect();
        texts
    }

    fn without_cells(&self) -> Self {
        let Self { decimal, has_unusual, is_literal, .. } = *self;
        Self { decimal, has_unusual, is_literal, ..Self::default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().map(|&code| self.levels[code].as_str())
    }
}
