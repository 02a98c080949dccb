//! Tells which of a table's first rows names its columns, if any does.

use std::collections::HashSet;

use super::dialect::{Dialect, Row};
use super::options::ReadOptions;
use crate::column::{Decimal, loose_name, missing_marker};

/// A header is looked for among this many rows.
const SEARCHED_ROWS: usize = 60;

pub(super) struct Header {
    pub names: Vec<String>,
    /// The line of the names, unless they are made up.
    pub line: Option<usize>,
    /// The line of the first row, if there is one.
    pub first_row: Option<usize>,
    /// The lines of units or dashes between the two.
    pub skipped: Vec<usize>,
    /// Whether its first column is one that the header has no cell for.
    pub lacks_first: bool,
}

/// What the rows at the end of the sample, which are surely data, say of the columns.
struct Body<'a> {
    dialect: &'a Dialect,
    rows: &'a [Row],
    width: usize,
    used: Vec<usize>,
    numeric: Vec<usize>,
}

impl Header {
    pub fn new(dialect: &Dialect, options: &ReadOptions) -> Self {
        let (sample, body) = (&dialect.sample, Body::new(dialect));
        let first_data = sample.iter().position(|row| body.is_data(row));
        let place = match (options.header, options.skip_lines) {
            (Some(false), _) => None,
            (Some(true), Some(_)) => Some(0),
            (None, _) if body.are_bare_words(options) => None,
            (_, Some(_)) => body.find_header(&sample[..1], first_data, options),
            (given, None) => {
                (body.find_header(&sample[..sample.len().min(SEARCHED_ROWS)], first_data, options))
                    .or(given.map(|_| first_data.unwrap_or(0)))
            }
        };
        let Some(place) = place else {
            let is_wide = |row: &&Row| {
                options.skip_lines.is_some() || body.is_data(row) || body.lacks(row) == 0
            };
            let first_row = sample.iter().find(is_wide).or(sample.first()).map(|row| row.line);
            let names = (1..=body.width).map(|column| format!("column{column}")).collect();
            return Self { names, line: None, first_row, skipped: Vec::new(), lacks_first: false };
        };
        let (mut names, below) = (uncommented(&sample[place]), &sample[place + 1..]);
        let (skipped, rows) = below.split_at(body.rows_of_notes(below));
        // R's `write.table` gives the row names no cell in the header.
        let ends_in_value = rows.iter().any(|row| row.cells.last().is_some_and(|c| !c.is_empty()));
        let lacks_first =
            ends_in_value && rows.iter().all(|row| row.cells.len() == names.len() + 1);
        if lacks_first {
            names.insert(0, String::new());
        }
        let (first_row, skipped) =
            (rows.first().map(|row| row.line), skipped.iter().map(|row| row.line).collect());
        Self { names, line: Some(sample[place].line), first_row, skipped, lacks_first }
    }

    /// For a summary. `unit` is what lines are called, and `start` the one that the rows begin at.
    pub fn describe(&self, unit: &str, start: usize) -> String {
        let mut parts = vec![match self.line {
            Some(line) => format!("header in {unit} {line}"),
            None if start <= 1 => "no header".into(),
            None => format!("no header, data from {unit} {start}"),
        }];
        parts.extend(self.lacks_first.then(|| "with no name for the first column".into()));
        parts.extend(
            self.skipped.iter().map(|line| format!("units or dashes in {unit} {line} skipped")),
        );
        parts.join(", ")
    }
}

impl<'a> Body<'a> {
    fn new(dialect: &'a Dialect) -> Self {
        let (rows, width) = (&dialect.sample[dialect.sample.len() / 2..], dialect.usual_width().0);
        let values = |column: usize| {
            let cells = rows.iter().filter_map(move |row| row.cells.get(column));
            cells.filter(|cell| missing_marker(cell).is_none())
        };
        let used: Vec<usize> =
            (0..width).filter(|&column| values(column).next().is_some()).collect();
        let is_numeric = |&column: &usize| {
            2 * values(column).filter(|cell| Decimal::is_number(cell)).count()
                > values(column).count()
        };
        let numeric = used.iter().copied().filter(is_numeric).collect();
        Self { dialect, rows, width, used, numeric }
    }

    fn numbers_in(&self, row: &Row) -> usize {
        let cells = self.numeric.iter().filter_map(|&column| row.cells.get(column));
        cells.filter(|cell| Decimal::is_number(cell)).count()
    }

    /// How many of the rows under a header give units, or draw a line, as in astronomers' catalogues.
    fn rows_of_notes(&self, rows: &[Row]) -> usize {
        let is_rule = |row: &Row| {
            row.cells.iter().all(|cell| cell.chars().all(|c| "-=_:+".contains(c)))
                && row.cells.iter().any(|cell| cell.len() > 1)
        };
        let recurs = |at: usize, cell: &String| {
            self.rows.iter().any(|row| row.line > rows[0].line && row.cells.get(at) == Some(cell))
        };
        let is_word = |at: &usize| {
            rows[0]
                .cells
                .get(*at)
                .is_some_and(|cell| missing_marker(cell).is_none() && !Decimal::is_number(cell))
        };
        // A faulty row of data still has a number, or a category that later rows have too.
        let are_units = |row: &Row| {
            let has_category = row.cells.iter().enumerate().any(|(at, cell)| {
                !cell.is_empty() && self.numeric.binary_search(&at).is_err() && recurs(at, cell)
            });
            let has_numbers = self
                .numeric
                .iter()
                .filter_map(|&at| row.cells.get(at))
                .any(|cell| cell != "1" && Decimal::is_number(cell));
            self.numeric.iter().any(is_word)
                && !has_category
                && !has_numbers
                && 2 * self.numbers_in(row) < self.numeric.len()
                && (self.numeric.len() > 1
                    || self.used.len() > 1 && row.cells.iter().any(String::is_empty))
        };
        match rows {
            [units, rule, _, ..] if is_rule(rule) && !self.is_data(units) => 2,
            [first, _, ..] if is_rule(first) || are_units(first) && !is_comment(first) => 1,
            _ => 0,
        }
    }

    /// Whether it is a lone column of words, such as labels, of which the first is one like the rest.
    fn are_bare_words(&self, options: &ReadOptions) -> bool {
        let ([first, rest @ ..], 1) = (&self.dialect.sample[..], self.width) else { return false };
        let name = &first.cells[0];
        !options.expected.contains(name)
            && !options.kept_names().contains(&loose_name(name))
            && !Decimal::is_number(name)
            && rest.iter().any(|row| row.cells == first.cells)
    }

    fn is_data(&self, row: &Row) -> bool {
        2 * self.numbers_in(row) > self.numeric.len()
            && 2 * self.lacks(row) < self.used.len()
            && !is_comment(row)
    }

    /// How many fewer cells it fills than there are columns in use.
    fn lacks(&self, row: &Row) -> usize {
        self.used
            .len()
            .saturating_sub(uncommented(row).iter().filter(|cell| !cell.is_empty()).count())
    }

    fn find_header(
        &self,
        rows: &[Row],
        first_data: Option<usize>,
        options: &ReadOptions,
    ) -> Option<usize> {
        let fits = |row: &Row| uncommented(row).iter().skip(self.width).all(String::is_empty);
        let wide = || rows.iter().enumerate().filter(|(_, row)| self.lacks(row) <= 1 && fits(row));
        let wanted: HashSet<String> = options
            .as_text
            .names
            .iter()
            .chain(&options.expected)
            .map(|name| loose_name(name))
            .collect();
        let is_near = |place: usize| first_data.is_none_or(|first| place <= first);
        let names_wanted =
            |row: &Row| uncommented(row).iter().any(|cell| wanted.contains(&loose_name(cell)));
        let above = || wide().filter(|(place, _)| first_data.is_none_or(|first| *place < first));
        let mut named = wide().filter(|(place, row)| is_near(*place) && names_wanted(row));
        // A title may mention the label too, but fills fewer cells.
        let by_name = named.by_ref().min_by_key(|(_, row)| (is_comment(row), self.lacks(row)));
        let by_shape = || {
            let full = above().find(|(_, row)| self.lacks(row) == 0 && !is_comment(row));
            let is_title = |row: &Row| {
                self.lacks(row) == 1
                    && self.used.len() == 2
                    && !row.cells[0].is_empty()
                    && row.cells.len() == self.width
            };
            full.or_else(|| above().rfind(|(_, row)| !is_title(row)))
        };
        let by_content = || {
            first_data.filter(|&first| rows.get(first).is_some_and(|row| self.is_unlike_data(row)))
        };
        by_name.or_else(by_shape).map(|(place, _)| place).or_else(by_content).or_else(|| {
            // Text above the rows that fits none of the rules is a header at odds with them.
            first_data.unwrap_or(1).checked_sub(1).filter(|&last| {
                rows.get(last).is_some_and(|row| {
                    !is_comment(row)
                        && row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
                        && !row.is_spaced
                })
            })
        })
    }

    /// For a header that is mostly numbers: wavelengths, or the 0, 1, 2, … of pandas.
    fn is_unlike_data(&self, row: &Row) -> bool {
        let cell = |column: usize| row.cells.get(column).map_or("", String::as_str);
        let is_word = |text: &str| missing_marker(text).is_none() && !Decimal::is_number(text);
        let names = || row.cells.iter().skip_while(|cell| cell.is_empty());
        let counts_from = |first: usize| {
            names().zip(first..).take_while(|(cell, n)| **cell == n.to_string()).count()
        };
        let is_count = counts_from(0).max(counts_from(1)) >= (self.width - 1).max(3);
        let is_foreign = |column: usize| {
            let all = || {
                self.dialect
                    .sample
                    .iter()
                    .filter(|other| other.line > row.line)
                    .filter_map(|other| other.cells.get(column))
            };
            let levels: HashSet<&String> = all().collect();
            is_word(cell(column))
                && 10 * levels.len() <= self.rows.len()
                && all().all(|text| text != cell(column))
        };
        is_count
            || self.numeric.iter().any(|&column| is_word(cell(column)))
            || self.used.iter().any(|&column| is_foreign(column))
    }
}

fn is_comment(row: &Row) -> bool {
    row.cells[0].starts_with('#')
}

/// NumPy writes a header as a comment.
fn uncommented(row: &Row) -> Vec<String> {
    let mut cells = row.cells.clone();
    if cells[0] == "#" && cells.len() > 1 && row.is_spaced {
        cells.remove(0);
    } else if let Some(name) = cells[0].strip_prefix('#').filter(|name| !name.is_empty()) {
        cells[0] = name.trim_start().into();
    }
    cells
}
