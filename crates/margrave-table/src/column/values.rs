//! One column of a table: numbers, text or vectors.

use std::borrow::Cow;
use std::collections::HashMap;

use super::durations::{days, duration};
use super::vectors::parse_vector;
use super::{Numbers, Texts, Vectors, days_in, missing_marker};

/// One column of a table.
#[derive(Clone, Debug)]
pub struct Column {
    /// A table gives an unnamed column the name of its position.
    pub name: String,
    pub is_unnamed: bool,
    pub cells: Cells,
    pub declared: Declared,
    /// Why cells are missing, if the reader knows better than the user would.
    pub gap_note: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub enum Cells {
    /// Every cell is a number or is missing.
    Numbers(Numbers),
    Texts(Texts),
    Vectors(Vectors),
}

/// What a file says of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declared {
    /// The cells must tell.
    Nothing,
    /// It holds strings, even if they are digits.
    Text,
    /// It holds one of a list of values.
    Categories,
    /// It is no feature, for this reason, unless it is asked for by name.
    Unfit(&'static str),
}

impl Declared {
    pub const NESTED: Self = Self::Unfit("holds records, or lists of other things than numbers");
    pub const TIME: Self = Self::Unfit("holds dates or times");
}

impl Column {
    pub fn new(name: impl Into<String>, cells: Cells, declared: Declared) -> Self {
        let name = name.into();
        Self { is_unnamed: name.is_empty(), name, cells, declared, gap_note: None }
    }

    /// One in which every value is missing.
    pub fn empty(name: &str, rows: usize) -> Self {
        Self::new(name, Cells::Numbers(vec![f32::NAN; rows].into()), Declared::Nothing)
    }

    pub fn rows(&self) -> usize {
        match &self.cells {
            Cells::Numbers(numbers) => numbers.len(),
            Cells::Texts(texts) => texts.codes().len(),
            Cells::Vectors(vectors) => vectors.rows(),
        }
    }

    /// Its name as its file has it.
    pub fn given_name(&self) -> &str {
        if self.is_unnamed { "" } else { &self.name }
    }

    pub fn texts(&self) -> Cow<'_, Texts> {
        let numbers = match &self.cells {
            Cells::Texts(texts) => return Cow::Borrowed(texts),
            Cells::Numbers(numbers) => numbers,
            Cells::Vectors(vectors) => {
                let mut texts = Texts::literal();
                (0..vectors.rows()).for_each(|row| _ = texts.push(&vectors.spelling(row)));
                return Cow::Owned(texts);
            }
        };
        let (mut texts, mut known) = (Texts::default(), HashMap::new());
        for (row, value) in numbers.iter().enumerate() {
            match known.get(&value.to_bits()) {
                Some(&code) if numbers.is_exact() => texts.repeat(code),
                _ => _ = known.insert(value.to_bits(), texts.push(&numbers.spelling(row))),
            }
        }
        Cow::Owned(texts)
    }

    /// Its cells as the names of things, such as groups, which 10 and 10.0 name alike.
    pub fn names(&self) -> Cow<'_, Texts> {
        let texts = self.texts();
        let merged = (self.declared != Declared::Text).then(|| texts.merged()).flatten();
        merged.map_or(texts, Cow::Owned)
    }

    /// Whether it holds durations or times, so that its [`numbers`](Self::numbers) are days.
    pub fn is_time(&self) -> bool {
        match &self.cells {
            Cells::Numbers(numbers) => numbers.is_time() || numbers.is_days(),
            Cells::Texts(texts) => texts.are_durations(),
            Cells::Vectors(_) => false,
        }
    }

    /// Its durations or times in days, or the first row that is neither one of those nor missing.
    pub fn days(&self) -> Result<Cow<'_, Numbers>, usize> {
        if let (Cells::Numbers(numbers), true) = (&self.cells, self.is_time()) {
            return Ok(Cow::Borrowed(numbers));
        }
        let texts = self.texts();
        let value =
            |text: &String| missing_marker(text).map(|_| f64::NAN).or_else(|| days_in(text));
        let levels = Vec::from_iter(texts.levels().iter().map(value));
        let days = texts.codes().iter().enumerate().map(|(row, &code)| levels[code].ok_or(row));
        Ok(Cow::Owned(days.collect::<Result<Vec<f64>, usize>>()?.into()))
    }

    /// Its values, or the first row that is neither a number nor missing.
    pub fn numbers(&self) -> Result<Cow<'_, Numbers>, usize> {
        match &self.cells {
            Cells::Numbers(numbers) => Ok(Cow::Borrowed(numbers)),
            Cells::Texts(texts) if texts.are_durations() => self.days(),
            Cells::Texts(texts) => texts.to_numbers().map(Cow::Owned),
            Cells::Vectors(vectors) if vectors.rows() == 0 => Ok(Cow::Borrowed(vectors.values())),
            Cells::Vectors(_) => Err(0),
        }
    }

    /// Its cells as vectors, as far as they are.
    pub fn vectors(&self) -> Cow<'_, Vectors> {
        if let Cells::Vectors(vectors) = &self.cells {
            return Cow::Borrowed(vectors);
        }
        let texts = self.texts();
        Cow::Owned(
            texts
                .iter()
                .map(|text| if texts.is_marker(text) { Ok(Vec::new()) } else { parse_vector(text) })
                .collect(),
        )
    }

    /// The finite number in a row, if it has one.
    pub fn number(&self, row: usize) -> Option<f64> {
        match &self.cells {
            Cells::Numbers(numbers) => Some(numbers.get(row)).filter(|value| value.is_finite()),
            Cells::Texts(texts) => {
                texts.number(texts.get(row)).or_else(|| duration(texts.get(row)).map(days))
            }
            Cells::Vectors(_) => None,
        }
    }

    pub fn spelling(&self, row: usize) -> String {
        match &self.cells {
            Cells::Numbers(numbers) => numbers.spelling(row),
            Cells::Texts(texts) => texts.get(row).into(),
            Cells::Vectors(vectors) => vectors.spelling(row),
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let cells = match &self.cells {
            Cells::Numbers(numbers) => Cells::Numbers(numbers.select(rows)),
            Cells::Texts(texts) => Cells::Texts(texts.select(rows)),
            Cells::Vectors(vectors) => Cells::Vectors(vectors.select(rows)),
        };
        Self { name: self.name.clone(), cells, ..*self }
    }

    /// Makes it a column of numbers if its cells are, and nothing says otherwise.
    pub fn retype(&mut self) {
        if let (Cells::Texts(texts), Declared::Nothing) = (&self.cells, self.declared)
            && let Ok(numbers) = texts.to_numbers()
        {
            self.cells = Cells::Numbers(numbers);
        }
    }

    pub fn missing_labels(&self) -> Vec<usize> {
        match &self.cells {
            Cells::Numbers(numbers) => {
                (0..numbers.len()).filter(|&row| numbers.get(row).is_nan()).collect()
            }
            _ => self.texts().missing_labels(),
        }
    }

    /// How a message goes on after "is missing".
    pub fn gap(&self, row: usize) -> String {
        match (self.spelling(row), self.gap_note) {
            (text, _) if !text.is_empty() => format!(" ({text:?})"),
            (_, note) => note.map(|note| format!(" (the column {note})")).unwrap_or_default(),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.rows() > 0 && (0..self.rows()).all(|row| self.is_empty_at(row))
    }

    pub fn is_empty_at(&self, row: usize) -> bool {
        match &self.cells {
            Cells::Numbers(numbers) => numbers.get(row).is_nan() && self.spelling(row).is_empty(),
            Cells::Texts(texts) => texts.get(row).is_empty() && texts.is_gap(texts.codes()[row]),
            Cells::Vectors(vectors) => vectors.is_missing(row) && self.spelling(row).is_empty(),
        }
    }

    pub fn is_constant(&self) -> bool {
        match &self.cells {
            Cells::Texts(_) | Cells::Vectors(_) => self.texts().levels().len() < 2,
            Cells::Numbers(numbers)
                if numbers.iter().any(|value| value.total_cmp(&numbers.get(0)).is_ne()) =>
            {
                false
            }
            Cells::Numbers(numbers) => {
                numbers.iter().all(f64::is_nan) || self.texts().levels().len() < 2
            }
        }
    }

    /// The row index that pandas and R write has no name, and they read it back under these.
    pub fn is_row_index(&self) -> bool {
        self.is_unnamed || self.name.starts_with("Unnamed: 0") || self.name == "...1"
    }
}
