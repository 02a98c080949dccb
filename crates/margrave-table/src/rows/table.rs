//! A table in memory, column by column, whichever format it came from.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use margrave::Matrix;

use crate::column::Column;
use crate::column::{Decimal, Numbers, loose_name};
use crate::error::{Error, Result, abridged, quoted};

use crate::origin::Origin;

/// The name of a vector column that has none of its own, as in an .npy file.
pub const LONE_VECTOR: &str = "vector";

/// What filtering did to a table.
#[derive(Clone, Debug, Default)]
pub struct Filtered {
    /// Where each kept row stood in the table as it was read.
    pub positions: Vec<usize>,
    /// The columns of the conditions that have one value left, and so nothing to learn from.
    pub constant: Vec<String>,
    pub warnings: Vec<String>,
}

/// Named columns of equal length.
#[derive(Clone, Debug)]
pub struct Table {
    origin: Origin,
    columns: Vec<Column>,
    positions: HashMap<String, usize>,
    /// By loose name; `None` where two columns share one.
    loose_positions: HashMap<String, Option<usize>>,
    pub has_header: bool,
    /// The columns that keep their spelling even if they hold only numbers.
    pub as_text: HashSet<String>,
    pub filtered: Option<Filtered>,
    /// Features that stand beside the columns, and take the place of named ones.
    pub unnamed: Option<Matrix<'static>>,
    /// The column in which the file itself gives each row's weight.
    pub weight: Option<String>,
    /// Whether its format leaves out what is missing, so that a whole column may be absent.
    pub omits_missing: bool,
    /// The columns that could not be read, each with the reason. That matters only if one is used.
    pub faults: HashMap<String, String>,
    /// Warnings about the file.
    pub notes: Vec<String>,
}

impl Table {
    /// Checks that the columns have one length and that no name repeats.
    pub fn new(origin: Origin, mut columns: Vec<Column>) -> Result<Self> {
        let given: HashSet<String> = columns.iter().map(|column| column.name.clone()).collect();
        for (position, column) in
            (1..).zip(&mut columns).filter(|(_, column)| column.name.is_empty())
        {
            column.name = format!("column{position}");
            while given.contains(&column.name) {
                column.name.push('_');
            }
        }
        let (mut positions, mut loose_positions) = (HashMap::new(), HashMap::new());
        for (position, column) in columns.iter().enumerate() {
            let name = || quoted(&column.name);
            if column.rows() != columns[0].rows() {
                let (rows, expected) = (column.rows(), columns[0].rows());
                return Err(origin.error(format!("{} has {rows} rows, not {expected}", name())));
            }
            loose_positions
                .entry(loose_name(&column.name))
                .and_modify(|at| *at = None)
                .or_insert(Some(position));
            let earlier = positions.insert(column.name.clone(), position);
            if let Some(earlier) = earlier {
                return Err(origin.error(format!(
                    "columns {} and {} are both named {}; the header must give each column a \
                     name of its own",
                    earlier + 1,
                    position + 1,
                    name()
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
            weight: None,
            omits_missing: false,
            faults: HashMap::new(),
            notes: Vec::new(),
        })
    }

    /// Gives the table features without names, one row for each of its own.
    pub fn with_features(self, features: Matrix<'static>) -> Self {
        Self { unnamed: Some(features), ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(self.origin.lines.len(), Column::rows)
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

    pub fn warnings(&self) -> Vec<String> {
        let filtered = self.filtered.iter().flat_map(|filtered| &filtered.warnings);
        self.notes.iter().chain(filtered).cloned().collect()
    }

    pub fn check_usable(&self, column: &Column) -> Result<()> {
        self.faults.get(&column.name).map_or(Ok(()), |fault| {
            Err(Error::at(format!("{}, array {}", self.origin.name, quoted(&column.name)), fault))
        })
    }

    /// Whether every cell of a row is empty.
    pub fn is_blank(&self, row: usize) -> bool {
        self.unnamed.is_none() && self.columns.iter().all(|column| column.is_empty_at(row))
    }

    /// The number of rows up to the last that is not blank.
    pub fn filled_rows(&self) -> usize {
        (0..self.rows()).rfind(|&row| !self.is_blank(row)).map_or(0, |last| last + 1)
    }

    /// If its format omits what is missing, adds those of these columns that it lacks, and names them.
    pub fn add_absent<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) -> Vec<&'n str> {
        let mut added = Vec::new();
        for name in names {
            if self.omits_missing && self.find(name).is_none() {
                self.positions.insert(name.into(), self.columns.len());
                self.columns.push(Column::empty(name, self.rows()));
                added.push(name);
            }
        }
        added
    }

    /// Keeps these rows, typed as if the others had never been there.
    pub fn keep(&mut self, rows: &[usize]) {
        let positions = self.positions();
        self.filtered.get_or_insert_default().positions =
            rows.iter().map(|&row| positions[row]).collect();
        for column in &mut self.columns {
            *column = column.select(rows);
            if !self.as_text.contains(&column.name) {
                column.retype();
            }
        }
        self.unnamed = self.unnamed.as_ref().map(|features| features.select(rows));
        self.origin.keep(rows);
    }

    /// With other names for its columns.
    pub fn renamed(mut self, names: impl Iterator<Item = String>) -> Result<Self> {
        for (column, name) in self.columns.iter_mut().zip(names) {
            column.name = name;
        }
        self.indexed()
    }

    /// Makes numbers of the columns whose spelling need not be kept.
    pub fn keep_as_text(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.as_text.clear();
        for column in &mut self.columns {
            match is_kept(&column.name) {
                true => _ = self.as_text.insert(column.name.clone()),
                false => column.retype(),
            }
        }
    }

    /// After its columns have changed.
    fn indexed(self) -> Result<Self> {
        let Self { origin, columns, positions, loose_positions, .. } =
            Self::new(self.origin, self.columns)?;
        Ok(Self { origin, columns, positions, loose_positions, ..self })
    }

    /// With the columns of another table, of which these rows are its own.
    pub fn joined(mut self, other: &Self, rows: &[usize]) -> Result<Self> {
        let (mut origin, mut names) =
            (Origin { unit: other.origin.unit, ..Origin::new(&other.origin.name) }, Vec::new());
        origin.lines =
            rows.iter().filter_map(|&row| other.origin.lines.get(row).copied()).collect();
        for mut column in other
            .columns
            .iter()
            .filter(|column| !column.is_row_index())
            .map(|column| column.select(rows))
        {
            if self.positions.contains_key(&column.name) && column.name == LONE_VECTOR {
                column.name += &(self.origin.beside.len() + 2).to_string();
            }
            if let Some(&at) = self.positions.get(&column.name) {
                // Such as the rows' id. If it agrees, it shows that they are in one order.
                let (own, others) = (self.columns[at].names(), column.names());
                let Some(row) = own.iter().zip(others.iter()).position(|(a, b)| a != b) else {
                    continue;
                };
                let fault = format!(
                    "{} has this column too, but with {} in place of {}; if it names the rows, \
                     sort both files by it, and else rename one",
                    self.origin.name,
                    quoted(own.get(row)),
                    quoted(others.get(row))
                );
                return Err(origin.cell_error(row, &column.name, fault));
            }
            names.push(column.name.clone());
            self.columns.push(column);
        }
        self.origin.form += &format!(", with {}", other.origin.form);
        self.origin.beside.push((names, origin));
        self.as_text.extend(other.as_text.iter().cloned());
        self.faults.extend(other.faults.clone());
        self.weight = self.weight.or(other.weight.clone());
        self.omits_missing |= other.omits_missing;
        self.indexed()
    }

    /// By its exact name or, failing that, whatever its letter case and spaces.
    pub fn find(&self, name: &str) -> Option<&Column> {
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

    pub fn names(&self) -> String {
        let names = abridged(self.columns.iter().map(|column| quoted(&column.name)), 12);
        match self.has_header {
            true => format!("the columns are {names}"),
            false => format!(
                "no line looks like a header (`header` says that one is), so the columns are {names}"
            ),
        }
    }

    pub fn nearest(&self, name: &str) -> Option<&str> {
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
    pub fn numbers<'a>(
        &self,
        column: &'a Column,
        valid: impl Fn(f64) -> bool,
        remedy: &str,
    ) -> Result<Cow<'a, Numbers>> {
        let numbers = column.numbers().map_err(|row| {
            let text = column.spelling(row);
            let fault = match Decimal::is_number(&text) {
                true => "is not a number with the decimal mark in use, or is ambiguous; say what starts a fraction, with `decimal=point` or `decimal=comma`".into(),
                false => format!("is not a number; {remedy}"),
            };
            self.origin.cell_error(row, &column.name, format!("{} {fault}", quoted(&text)))
        })?;
        let stray = numbers.iter().position(|value| !valid(value));
        stray.map_or(Ok(numbers), |row| Err(self.value_error(column, row, remedy)))
    }

    pub fn value_error(&self, column: &Column, row: usize, remedy: &str) -> Error {
        let value = match column.spelling(row) {
            text if Decimal::is_number(&text) => text,
            _ => format!("missing{}", column.gap(row)),
        };
        self.origin.cell_error(row, &column.name, format!("the value is {value}; {remedy}"))
    }
}
