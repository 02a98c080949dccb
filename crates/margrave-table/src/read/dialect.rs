//! Tells from the first rows what separates the cells, and what starts a fraction.
//!
//! The cells of a table to learn from are mostly numbers, which is better evidence than regular
//! counts: a file of decimal commas has as regular a count of commas as of semicolons.
//!
//! csv-nose 1.4 tells no decimal mark, and found no header in 2 of 68 saved forms of one table that
//! are read here: under a title, and under a second row of names.

use std::collections::HashMap;

use super::options::{Delimiter, ReadOptions};
use super::records::{Records, prepared};
use crate::column::{Decimal, is_vector};
use crate::error::Result;
use crate::origin::Origin;
use margrave::internal::Named;

pub(super) const SAMPLED_ROWS: usize = 200;
const SAMPLED_CELLS: usize = 500_000;

pub(super) struct Row {
    pub line: usize,
    pub cells: Vec<String>,
    /// Whether whitespace separates the cells.
    pub is_spaced: bool,
}

pub(super) struct Dialect {
    pub delimiter: Delimiter,
    /// `None` if no cell shows it.
    pub decimal: Option<Decimal>,
    pub sample: Vec<Row>,
}

impl Dialect {
    /// `head` starts at `line`.
    pub fn new(head: &str, line: usize, options: &ReadOptions, origin: &Origin) -> Result<Self> {
        let read = |delimiter| {
            let text = prepared(head, delimiter);
            let (mut records, mut sample, mut cells) =
                (Records::new(&text, line, delimiter, origin), Vec::new(), 0);
            while sample.len() < SAMPLED_ROWS && (cells < SAMPLED_CELLS || sample.len() < 4) {
                // Past the first row, a fault is left to the reading proper.
                match records.advance() {
                    Err(error) if sample.is_empty() => return Err(error),
                    Ok(true) => sample.push(Row {
                        line: records.line,
                        cells: records.cells().map(String::from).collect(),
                        is_spaced: delimiter == Delimiter::WHITESPACE,
                    }),
                    _ => break,
                }
                cells += sample[sample.len() - 1].cells.len();
            }
            let decimal = options.decimal.or_else(|| decimal_mark(&sample, delimiter));
            Ok(Self { delimiter, decimal, sample })
        };
        if let Some(delimiter) = options.delimiter {
            return read(delimiter);
        }
        let mut best: Option<(f64, Self)> = None;
        for &(_, delimiter) in Delimiter::NAMES {
            let Ok(dialect) = read(delimiter) else { continue };
            let merit = dialect.merit();
            // Spaces occur within the cells of any dialect, so they must also be as regular.
            let is_regular = |best: &(f64, Self)| {
                delimiter != Delimiter::WHITESPACE
                    || dialect.usual_width().1 >= best.1.usual_width().1
            };
            if merit > best.as_ref().map_or(0.0, |best| best.0)
                && best.as_ref().is_none_or(is_regular)
            {
                best = Some((merit, dialect));
            }
        }
        let one_column = read(Delimiter::COMMA);
        // A lone column of words may hold spaces, and one of numbers decimal commas.
        let is_alone = |sample: &[Row]| sample.iter().all(|row| row.cells.len() == 1);
        match best {
            Some((_, best))
                if best.delimiter != Delimiter::WHITESPACE || best.numeric_share() > 0.0 =>
            {
                Ok(best)
            }
            Some((_, best)) if !one_column.as_ref().is_ok_and(|one| is_alone(&one.sample)) => {
                Ok(best)
            }
            _ => one_column,
        }
    }

    /// The most frequent number of cells in a row, and its frequency.
    pub fn usual_width(&self) -> (usize, usize) {
        let mut counts = HashMap::new();
        self.sample.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
        counts.into_iter().max_by_key(|&(width, count)| (count, width)).unwrap_or_default()
    }

    fn numeric_share(&self) -> f64 {
        let cells =
            || self.sample.iter().flat_map(|row| &row.cells).filter(|cell| !cell.is_empty());
        let is_number = |cell: &&String| {
            [Decimal::Point, self.decimal.unwrap_or_default()]
                .iter()
                .any(|mark| mark.number(cell).is_some())
                || is_vector(cell)
                || cell.contains('.') && cell.contains(',') && Decimal::is_number(cell)
        };
        cells().filter(is_number).count() as f64 / cells().count().max(1) as f64
    }

    fn merit(&self) -> f64 {
        // The numbers of a vector make regular rows too.
        let cuts_vector = |row: &Row| {
            row.cells.iter().any(|cell| {
                cell.rfind('[').is_some_and(|at| {
                    !cell[at..].contains(']') && is_vector(&format!("{}]", &cell[at..]))
                })
            })
        };
        match self.usual_width() {
            _ if 2 * self.sample.iter().filter(|row| cuts_vector(row)).count()
                >= self.sample.len() =>
            {
                0.0
            }
            (2.., rows) => rows as f64 / self.sample.len() as f64 * (0.5 + self.numeric_share()),
            _ => 0.0,
        }
    }
}

pub(super) fn decimal_mark(sample: &[Row], delimiter: Delimiter) -> Option<Decimal> {
    let cells = || sample.iter().flat_map(|row| &row.cells);
    let shows =
        |mark: Decimal| cells().filter(|cell| Decimal::shown_by(cell) == Some(mark)).count();
    let (commas, points) = (shows(Decimal::Comma), shows(Decimal::Point));
    // Where a spreadsheet separates by semicolons, it is because the comma is its decimal mark.
    let is_custom = delimiter.0 == b';'
        && points == 0
        && cells().any(|cell| cell.contains(',') && Decimal::Comma.number(cell).is_some());
    if commas > points || is_custom {
        Some(Decimal::Comma)
    } else {
        (points > 0).then_some(Decimal::Point)
    }
}
