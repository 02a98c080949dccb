//! Fills in missing values, and spreads categories and dates over columns, as learned from the
//! training rows.

use std::ops::Range;

use super::memo::Memo;
use super::row_writer::{RowWriter, WIDEST_DENSE};
use super::{Matrix, calendar};
use crate::error::{Error, Result};

/// Fewer missing values than this could not show what being missing means.
const FEWEST_MARKED: f64 = 5.0;
/// The category that a missing one is, where those are marked. −1 is one that training lacked.
const MISSING_CATEGORY: f64 = -2.0;

/// What the columns of a data set need before a kernel can see them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoding {
    /// The columns whose values name categories, ascending.
    pub categorical: Vec<usize>,
    /// Whether NaN marks a missing value.
    pub imputes: bool,
    /// Whether the kernel is told which values were missing.
    pub marks: bool,
    /// The columns that hold dates, in days since 1970, ascending.
    pub dates: Vec<usize>,
    /// The runs of columns that are each one vector.
    pub vectors: Vec<Range<usize>>,
    /// The last columns are error bars, each of this feature.
    pub errors: Vec<usize>,
    /// What has been learned of the rows.
    pub(crate) memo: Memo,
}

impl Encoding {
    /// Whether a kernel can see the columns as they are.
    pub(crate) fn is_idle(&self) -> bool {
        self.categorical.is_empty()
            && !self.imputes
            && self.errors.is_empty()
            && self.dates.is_empty()
    }

    /// Sets [`marks`](Self::marks).
    pub fn marking(self, marks: bool) -> Self {
        Self { marks, ..self }
    }
}

/// What is done to one column.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnCode {
    /// What a missing value becomes: the median, the most frequent category, or a category of its own.
    /// NaN if none may be.
    pub fill: f64,
    /// The categories, ascending. Each gets a column of 0 and 1; any other value gives only zeros.
    pub categories: Option<Vec<f64>>,
    /// The columns that follow a number's own.
    pub derived: Vec<Derived>,
}

/// A column that is made from a number. Model files hold the position of each here.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "all but the first are parts of a date")]
pub enum Derived {
    /// 1 where the number was missing, and else 0.
    Missing,
    Month,
    Day,
    Weekday,
    Hour,
}

impl Derived {
    /// Every kind, in order.
    pub const ALL: [Self; 5] = [Self::Missing, Self::Month, Self::Day, Self::Weekday, Self::Hour];

    fn of(self, value: f64, was_missing: bool) -> f64 {
        match self {
            Self::Missing => f64::from(was_missing),
            Self::Month => calendar::month_and_day(value).0,
            Self::Day => calendar::month_and_day(value).1,
            Self::Weekday => calendar::weekday(value),
            Self::Hour => calendar::hour(value),
        }
    }
}

impl ColumnCode {
    /// The number of columns that it makes.
    pub fn width(&self) -> usize {
        self.categories.as_ref().map_or(1 + self.derived.len(), Vec::len)
    }

    fn learn(encoding: &Encoding, (features, column): (&Matrix, usize), weights: &[f64]) -> Self {
        let [is_categorical, is_date] =
            [&encoding.categorical, &encoding.dates].map(|all| all.binary_search(&column).is_ok());
        if !is_categorical && !is_date && !encoding.imputes {
            return Self { fill: f64::NAN, categories: None, derived: Vec::new() };
        }
        let cells = (0..).zip(weights).map(|(row, &weight)| (features.get(row, column), weight));
        let (gaps, mut cells): (Vec<_>, Vec<_>) =
            cells.filter(|cell| cell.1 > 0.0).partition(|cell| cell.0.is_nan());
        cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let distinct: Vec<(f64, f64)> = (cells.chunk_by(|a, b| a.0 == b.0))
            .map(|ties| (ties[0].0, ties.iter().map(|cell| cell.1).sum()))
            .collect();
        let values = || distinct.iter().map(|level| level.0);
        // An error bar has its own way to tell that its value is missing.
        let marks = encoding.marks && !encoding.errors.contains(&column);
        let marked = if marks { gaps.iter().map(|gap| gap.1).sum() } else { 0.0 };
        let typical = match (is_categorical, marks) {
            (false, _) => median(&distinct),
            (true, true) => Some(MISSING_CATEGORY),
            _ => distinct.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|level| level.0),
        };
        let fill = if encoding.imputes { typical.unwrap_or(0.0) } else { f64::NAN };
        if is_categorical {
            let categories = (marked > 0.0).then_some(MISSING_CATEGORY).into_iter().chain(values());
            return Self { fill, categories: Some(categories.collect()), derived: Vec::new() };
        }
        let varies = |part: Derived| {
            let differs =
                |value| (part.of(value, false) - part.of(distinct[0].0, false)).abs() > 1e-6;
            is_date && values().any(differs)
        };
        let is_made = |&part: &Derived| match part {
            Derived::Missing => marked >= FEWEST_MARKED,
            part => varies(part),
        };
        Self { fill, categories: None, derived: Derived::ALL.into_iter().filter(is_made).collect() }
    }

    /// Calls `put` with the position among its columns, and the value, of each entry that a cell makes.
    fn encode(&self, cell: f64, mut put: impl FnMut(usize, f64)) {
        let value = if cell.is_nan() { self.fill } else { cell };
        if let Some(all) = &self.categories {
            return all
                .binary_search_by(|c| c.total_cmp(&value))
                .into_iter()
                .for_each(|at| put(at, 1.0));
        }
        put(0, value);
        (1..).zip(&self.derived).for_each(|(at, part)| put(at, part.of(value, cell.is_nan())));
    }
}

/// A learned [`Encoding`], with a code for each column. Without any it does nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoder(pub Vec<ColumnCode>);

impl Encoder {
    /// Learns from the rows of positive weight, each counted as that many copies.
    pub(crate) fn learn(encoding: &Encoding, features: &Matrix, weights: &[f64]) -> Self {
        if encoding.is_idle() {
            return Self::default();
        }
        let code = |column| ColumnCode::learn(encoding, (features, column), weights);
        Self((0..features.columns()).map(code).collect())
    }

    /// Whether it takes missing values.
    pub fn imputes(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|code| !code.fill.is_nan())
    }

    /// The columns that it makes of so many, or `None` if it is for another number.
    pub(crate) fn width(&self, columns: usize) -> Option<usize> {
        let is_sound = |code: &ColumnCode| {
            !code.fill.is_infinite() && code.categories.as_ref().is_none_or(|all| all.is_sorted())
        };
        match self.0.len() {
            0 => Some(columns),
            known => (known == columns && self.0.iter().all(is_sound))
                .then(|| self.is_indicator().count()),
        }
    }

    /// Whether it tells the kernel of any missing value.
    pub fn marks(&self) -> bool {
        let is_marked = |code: &ColumnCode| match code.categories {
            Some(_) => code.fill == MISSING_CATEGORY,
            None => code.derived.contains(&Derived::Missing),
        };
        self.0.iter().any(is_marked)
    }

    /// Where a column's own start among those that it makes.
    pub(crate) fn place(&self, column: usize) -> usize {
        self.0.get(..column).map_or(column, |earlier| earlier.iter().map(ColumnCode::width).sum())
    }

    /// For each column that it makes, whether that holds only 0 and 1.
    pub(crate) fn is_indicator(&self) -> impl Iterator<Item = bool> {
        self.0.iter().flat_map(|code| {
            let is_mark = move |at: usize| at > 0 && code.derived[at - 1] == Derived::Missing;
            (0..code.width()).map(move |at| code.categories.is_some() || is_mark(at))
        })
    }

    pub(crate) fn apply<'a>(&self, features: &'a Matrix) -> Result<Matrix<'a>> {
        if self.0.is_empty() {
            return Ok(features.view());
        }
        let Some(width) = self.width(features.columns()) else {
            let (given, wanted) = (features.columns(), self.0.len());
            return Err(Error::Data(format!(
                "the rows have {given} columns, but the model needs {wanted}"
            )));
        };
        let mut rows = RowWriter::new(width, width > WIDEST_DENSE.max(2 * self.0.len()));
        let mut cells = vec![0.0; self.0.len()];
        for row in 0..features.rows() {
            features.copy_row(row, &mut cells);
            rows.start_row();
            let mut first = 0;
            for (code, &cell) in self.0.iter().zip(&cells) {
                code.encode(cell, |at, value| rows.put(first + at, value));
                first += code.width();
            }
        }
        rows.finish()
    }
}

/// Of ascending (value, weight).
fn median(distinct: &[(f64, f64)]) -> Option<f64> {
    let (half, mut below) = (distinct.iter().map(|level| level.1).sum::<f64>() / 2.0, 0.0);
    let at = distinct.iter().position(|level| {
        below += level.1;
        below >= half
    })?;
    let next = distinct.get(at + 1).filter(|_| below == half).unwrap_or(&distinct[at]);
    Some(distinct[at].0.midpoint(next.0))
}
