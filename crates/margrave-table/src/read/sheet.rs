//! From the cells of one sheet to a table.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::dialect::{Dialect, Row, SAMPLED_ROWS, decimal_mark};
use super::header::Header;
use super::{Delimiter, ReadOptions};
use crate::column::{Cells, Column, Decimal, Declared, Form, LONG, Numbers, Texts, loose_name};
use crate::error::{Error, Result};
use crate::limits;
use crate::origin::Origin;
use crate::rows::Table;

const UNCOMPUTED: &str = "has formulas with no stored value, which opening and saving the workbook in a spreadsheet program gives them";

/// A sheet may have this many more blank rows than others.
const MOST_BLANK_ROWS: usize = 100_000;

#[derive(Clone)]
pub(super) enum Value {
    Number(f64),
    /// A duration, or a time of day.
    Days(f64),
    /// As a cell, and as it is written.
    Text(String, String),
    /// A formula that no program has worked out.
    Uncomputed,
}

pub(super) struct Sheet {
    pub name: String,
    /// The rows that are not blank, each with its number from 1, and its (column, value).
    pub rows: Vec<(usize, Vec<(usize, Value)>)>,
    /// The rows and the columns of each merged area.
    pub merged: Vec<(RangeInclusive<usize>, RangeInclusive<usize>)>,
}

impl Value {
    fn spelling(&self) -> String {
        match self {
            Self::Number(number) | Self::Days(number) => number.to_string(),
            Self::Text(text, _) => text.clone(),
            Self::Uncomputed => String::new(),
        }
    }
}

impl Sheet {
    /// Whether most of its rows have a number and more, and whether its header has a wanted name.
    pub fn likeness(&self, options: &ReadOptions) -> (bool, bool) {
        let (dialect, mut wanted) = (self.dialect(options), options.kept_names());
        wanted.extend(options.expected.iter().map(|name| loose_name(name)));
        let has_data = |row: &&Row| {
            row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
                && row.cells.iter().any(|cell| Decimal::is_number(cell))
        };
        let is_table = 2 * dialect.sample.iter().filter(has_data).count() >= dialect.sample.len();
        let is_wanted = Header::new(&dialect, options)
            .names
            .iter()
            .any(|name| wanted.contains(&loose_name(name)));
        (is_table, is_wanted)
    }

    /// The first rows as text, from which the layout is told as for any table.
    fn dialect(&self, options: &ReadOptions) -> Dialect {
        let rows = &self.rows[..self.rows.len().min(SAMPLED_ROWS)];
        let width =
            rows.iter().filter_map(|row| row.1.last()).map(|cell| cell.0 + 1).max().unwrap_or(1);
        let row = |(line, values): &(usize, Vec<(usize, Value)>)| {
            let mut cells = vec![String::new(); width];
            for (column, value) in values {
                cells[*column] =
                    if let Value::Uncomputed = value { "0".into() } else { value.spelling() };
            }
            Row { line: *line, cells, is_spaced: false }
        };
        let texts =
            rows.iter().flat_map(|row| &row.1).filter(|cell| matches!(cell.1, Value::Text(..)));
        let texts =
            Row { line: 0, cells: texts.map(|cell| cell.1.spelling()).collect(), is_spaced: false };
        let decimal = options.decimal.or_else(|| decimal_mark(&[texts], Delimiter::COMMA));
        Dialect { delimiter: Delimiter::COMMA, decimal, sample: rows.iter().map(row).collect() }
    }

    /// `limit` is the most cells that it may have.
    pub fn into_table(mut self, file: &str, options: &ReadOptions, limit: u64) -> Result<Table> {
        let dialect = self.dialect(options);
        let header = Header::new(&dialect, options);
        let start = header.first_row.unwrap_or(usize::MAX);
        self.rows.retain(|row| row.0 >= start);
        // The blank rows below the header are rows too.
        let top = header.skipped.last().or(header.line.as_ref()).map_or(start, |line| line + 1);
        let end = self.rows.last().map_or(top, |row| row.0 + 1);
        if end - top > 2 * self.rows.len() + MOST_BLANK_ROWS {
            let fault = "most rows above this one are empty; remove them, or any stray cell here";
            return Err(Error::at(format!("{file}, row {}", end - 1), fault));
        }
        let lines = Vec::from_iter(top..end);
        let named = header
            .names
            .iter()
            .enumerate()
            .filter(|(_, name)| header.line.is_some() && !name.is_empty());
        let mut cells: BTreeMap<usize, Vec<(usize, Value)>> =
            named.map(|(at, _)| (at, Vec::new())).collect();
        for (line, values) in self.rows {
            let row = line - top;
            values
                .into_iter()
                .for_each(|(column, value)| cells.entry(column).or_default().push((row, value)));
        }
        if (cells.len() * lines.len()) as u64 > limit / size_of::<f64>() as u64 {
            return Err(Error::at(file, limits::TOO_PACKED));
        }
        let (kept, mut columns, mut as_text) = (options.kept_names(), Vec::new(), Vec::new());
        for (&at, own) in &cells {
            let mut values = vec![None; lines.len()];
            own.iter().for_each(|(row, value)| values[*row] = Some(value));
            for (rows, area) in self.merged.iter().filter(|(_, area)| area.contains(&at)) {
                let Ok(top) = lines.binary_search(rows.start()) else { continue };
                let corner = cells.get(area.start()).and_then(|own| {
                    Some(&own[own.binary_search_by_key(&top, |cell| cell.0).ok()?].1)
                });
                values[top..lines.partition_point(|line| line <= rows.end()).max(top)].fill(corner);
            }
            let name = header.names.get(at).cloned().unwrap_or_default();
            let keeps_text = kept.contains(&loose_name(&name)) || options.as_text.all;
            as_text.extend(keeps_text.then(|| name.clone()));
            columns.push(column(
                name,
                &values,
                keeps_text,
                (dialect.decimal, options.decimal.is_some()),
            ));
        }
        let form = format!("xlsx, sheet {:?}, {}", self.name, header.describe("row", start));
        let mut table =
            Table::new(Origin { unit: "row", form, lines, ..Origin::new(file) }, columns)?;
        (table.as_text, table.has_header) = (as_text.into_iter().collect(), header.line.is_some());
        Ok(table)
    }
}

/// Numbers that were typed as text are numbers too.
fn column(
    name: String,
    values: &[Option<&Value>],
    keeps_text: bool,
    (shown, is_given): (Option<Decimal>, bool),
) -> Column {
    let mut texts = Texts::default();
    let written = || values.iter().flatten().filter(|value| matches!(value, Value::Text(..)));
    written().for_each(|value| _ = texts.push(&value.spelling()));
    texts.settle_notation(shown, is_given);
    let mut numbers = Numbers::default();
    let push = |value: &Option<&Value>| {
        let number = match value {
            Some(Value::Number(number) | Value::Days(number)) => *number,
            Some(Value::Text(..)) if keeps_text => return false,
            Some(Value::Text(text, _)) => {
                match texts.number(text).filter(|number| number.abs() < LONG) {
                    Some(number) => number,
                    None => return numbers.push_text(text, Decimal::Point),
                }
            }
            Some(Value::Uncomputed) | None => f64::NAN,
        };
        numbers.push(number);
        true
    };
    let cells = if values.iter().all(push) {
        let has_days = values.iter().any(|value| matches!(value, Some(Value::Days(_))));
        Cells::Numbers(numbers.in_form(if has_days { Form::Days } else { Form::Plain }))
    } else {
        let mut all = Texts::default();
        for value in values {
            match value {
                Some(Value::Text(text, written)) => all.push_written(text, written),
                _ => all.push(&value.map(Value::spelling).unwrap_or_default()),
            };
        }
        all.settle_notation(shown, is_given);
        Cells::Texts(all)
    };
    let has_formulas = values.iter().any(|value| matches!(value, Some(Value::Uncomputed)));
    Column {
        gap_note: has_formulas.then_some(UNCOMPUTED),
        ..Column::new(name, cells, Declared::Nothing)
    }
}
