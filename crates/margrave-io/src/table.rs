//! A table in memory, column by column, whichever format it came from.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use margrave::Matrix;

use crate::cell::{loose_name, missing_marker};
use crate::column::{Cells, Column};
use crate::error::{Error, Result, abridged, quoted};
use crate::filter::Filtered;
use crate::origin::Origin;

/// Named columns of equal length.
#[derive(Clone, Debug)]
pub struct Table {
    origin: Origin,
    columns: Vec<Column>,
    positions: HashMap<String, usize>,
    /// By loose name; `None` where two columns share one.
    loose_positions: HashMap<String, Option<usize>>,
    pub(crate) has_header: bool,
    /// The columns that keep their spelling even if they hold only numbers.
    pub(crate) as_text: HashSet<String>,
    pub(crate) filtered: Option<Filtered>,
    /// Features that stand beside the columns, and take the place of named ones.
    pub(crate) unnamed: Option<Matrix<'static>>,
}

impl Table {
    /// Checks that the columns have one length and that no name repeats.
    pub fn new(origin: Origin, columns: Vec<Column>) -> Result<Self> {
        let (mut positions, mut loose_positions) = (HashMap::new(), HashMap::new());
        for (position, column) in columns.iter().enumerate() {
            let name = quoted(&column.name);
            if column.len() != columns[0].len() {
                let (rows, expected) = (column.len(), columns[0].len());
                return Err(origin.error(format!("{name} has {rows} rows, not {expected}")));
            }
            loose_positions
                .entry(loose_name(&column.name))
                .and_modify(|at| *at = None)
                .or_insert(Some(position));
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
        Ok(Self {
            origin,
            columns,
            positions,
            loose_positions,
            has_header: true,
            as_text: HashSet::new(),
            filtered: None,
            unnamed: None,
        })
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

    /// Keeps these rows, typed as if the others had never been there.
    pub(crate) fn keep(&mut self, rows: &[usize]) {
        let positions = self.positions();
        self.filtered.get_or_insert_default().positions =
            rows.iter().map(|&row| positions[row]).collect();
        for Column { name, cells } in &mut self.columns {
            *cells = match cells {
                Cells::Numbers(numbers) => Cells::Numbers(numbers.select(rows)),
                Cells::Texts(texts) => {
                    let texts = texts.select(rows);
                    let numbers = texts.to_numbers().ok().filter(|_| !self.as_text.contains(name));
                    numbers.map_or(Cells::Texts(texts), Cells::Numbers)
                }
            };
        }
        self.unnamed = self.unnamed.as_ref().map(|features| features.select(rows));
        let lines = &self.origin.lines;
        self.origin.lines = rows.iter().filter_map(|&row| lines.get(row).copied()).collect();
    }

    /// By its exact name or, failing that, whatever its letter case and spaces.
    pub(crate) fn find(&self, name: &str) -> Option<&Column> {
        let loose = || *self.loose_positions.get(&loose_name(name))?;
        self.positions.get(name).copied().or_else(loose).map(|position| &self.columns[position])
    }

    /// The column of this name, or an error that offers the nearest name.
    pub fn column(&self, name: &str) -> Result<&Column> {
        self.find(name).ok_or_else(|| {
            let hint = match self.nearest(name) {
                Some(nearest) => format!("did you mean {}?", quoted(nearest)),
                None => self.names(),
            };
            self.origin.error(format!("there is no column {}; {hint}", quoted(name)))
        })
    }

    pub(crate) fn names(&self) -> String {
        let names = abridged(self.columns.iter().map(|column| quoted(&column.name)), 12);
        match self.has_header {
            true => format!("the columns are {names}"),
            false => format!(
                "no line looks like a header (`header` says that one is), so the columns are {names}"
            ),
        }
    }

    pub(crate) fn nearest(&self, name: &str) -> Option<&str> {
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

    /// A column as numbers. The first cell that is text, or is not `valid`, is an error.
    pub(crate) fn numbers<'a>(
        &self,
        column: &'a Column,
        valid: impl Fn(f64) -> bool,
        remedy: &str,
    ) -> Result<Cow<'a, [f64]>> {
        let values: Cow<[f64]> = match &column.cells {
            Cells::Numbers(numbers) => numbers.values().into(),
            Cells::Texts(texts) => texts
                .to_numbers()
                .map_err(|row| {
                    let fault =
                        format!("{} is not a number; {remedy}", quoted(&column.spelling(row)));
                    self.origin.cell_error(row, &column.name, fault)
                })?
                .into_values()
                .into(),
        };
        match values.iter().position(|&value| !valid(value)) {
            Some(row) => Err(self.value_error(column, row, remedy)),
            None => Ok(values),
        }
    }

    pub(crate) fn value_error(&self, column: &Column, row: usize, remedy: &str) -> Error {
        let value = match column.spelling(row) {
            text if text.is_empty() => "missing".into(),
            text if missing_marker(&text).is_some() => format!("missing ({})", quoted(&text)),
            text => text,
        };
        self.origin.cell_error(row, &column.name, format!("the value is {value}; {remedy}"))
    }
}
