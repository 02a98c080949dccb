//! The columns of further files, which go beside a table's row by row.

use std::collections::HashMap;
use std::path::Path;

use super::{BlankRows, ReadOptions};
use crate::column::{Column, finite_number, loose_name};
use crate::error::{Result, quoted};
use crate::rows::{Data, Table, no_named_columns};

/// The name that a reader gives a lone column without a header.
const FIRST: &str = "column1";

#[derive(Default)]
pub(super) struct Beside {
    tables: Vec<Table>,
    /// For tables whose columns have no names yet.
    naming: Option<ReadOptions>,
    rows_joined: usize,
}

impl Beside {
    /// How such a file is read, where the first is read with these options.
    pub fn options(options: &ReadOptions) -> ReadOptions {
        let mut own = ReadOptions { blank_rows: BlankRows::Kept, ..options.clone() };
        // A lone column of numbers is then a table, and keeps its spelling in case it is the label.
        own.expected.push(FIRST.into());
        own.keeping([FIRST])
    }

    pub fn add(&mut self, data: Data, options: &ReadOptions) -> Result<()> {
        match data {
            Data::Table(table) => self.tables.push(table),
            Data::Sparse(rows) => return Err(no_named_columns(&rows.origin)),
        }
        self.naming = Some(options.clone());
        Ok(())
    }

    /// The table with the next rows of the others. Only blank rows may be left over at the end.
    pub fn join(&mut self, mut table: Table, is_last: bool) -> Result<Table> {
        if let Some(options) = self.naming.take() {
            self.name(&table, &options)?;
        }
        let start = self.rows_joined;
        let shortest = self.tables.iter().map(|other| other.rows().saturating_sub(start)).min();
        if let Some(rows) = shortest.filter(|&rows| is_last && rows < table.rows()) {
            table.keep(&Vec::from_iter(0..rows.max(table.filled_rows())));
        }
        let end = start + table.rows();
        for other in &self.tables {
            if other.rows() < end || is_last && other.filled_rows() > end {
                let least = if is_last { "" } else { "at least " };
                let hint = match other.has_header && other.rows() + 1 == end {
                    true => "; if its first line is no header, give it one",
                    false => "",
                };
                return Err(other.origin().error(format!(
                    "it has {} rows, but {} has {least}{end}; `with` needs the same rows, in the same order, and a row of empty cells counts{hint}",
                    other.rows(),
                    table.origin().name,
                )));
            }
            check_order(&table, other, start)?;
            table = table.joined(other, &Vec::from_iter(start..end))?;
        }
        self.rows_joined = end;
        Ok(table)
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// Columns without a header go on counting from those before them. A lone one answers to its
    /// file's name too, and is the label if nothing else is.
    fn name(&mut self, first: &Table, options: &ReadOptions) -> Result<()> {
        let is_bare = |table: &Table| !table.has_header && table.columns().len() == 1;
        let (kept, tables) = (options.kept_names(), std::mem::take(&mut self.tables));
        let is_kept = |name: &str| kept.contains(&loose_name(name));
        let may_be_label = tables.iter().filter(|table| is_bare(table)).count() == 1
            && tables.iter().all(|table| table.find("label").is_none());
        let mut last = last_number(first);
        for mut table in tables {
            if !table.has_header {
                let numbered = |at: usize| format!("column{}", last + at);
                let mut names = Vec::from_iter(
                    (table.columns().iter().zip(1..))
                        .map(|(column, at)| numbered(number(&column.name).unwrap_or(at))),
                );
                if is_bare(&table) {
                    let file = Path::new(&table.origin().name).file_name().unwrap_or_default();
                    let stem =
                        file.to_string_lossy().split('.').next().unwrap_or_default().to_string();
                    let is_free = |name: &&str| !name.is_empty() && first.find(name).is_none();
                    let is_wanted = |name: &&str| {
                        is_kept(name) || options.expected.iter().any(|own| own == name)
                    };
                    let label = if may_be_label { "label" } else { "" };
                    let wanted =
                        [&*names[0], &stem, label].into_iter().filter(is_free).find(is_wanted);
                    let usual = Some(&*stem).filter(|_| first.has_header).filter(is_free);
                    names = vec![wanted.or(usual).unwrap_or(&names[0]).into()];
                }
                table = table.renamed(names.into_iter())?;
                table.keep_as_text(|name| options.as_text.all || is_kept(name));
                last = last.max(last_number(&table));
            }
            self.tables.push(table);
        }
        Ok(())
    }
}

/// Fails if both have a row index, and `other` has the same rows in another order. The rows of `table`
/// are to go beside its rows from `start` on.
fn check_order(table: &Table, other: &Table, start: usize) -> Result<()> {
    fn index(table: &Table) -> Option<&Column> {
        table.columns().iter().find(|column| table.has_header && column.is_row_index())
    }
    let Some((own, others)) = index(table).zip(index(other)) else { return Ok(()) };
    let (own, others) = (own.names(), others.names());
    let Some(row) = (0..table.rows()).find(|&row| own.get(row) != others.get(start + row)) else {
        return Ok(());
    };
    let places: HashMap<&str, usize> = others.iter().zip(0..).collect();
    let found: Option<Vec<usize>> = own.iter().map(|name| places.get(name).copied()).collect();
    // One file may count its rows from 0, and the other from 1.
    let counts = |found: &[usize]| found.is_sorted() && finite_number(own.get(row)).is_some();
    if places.len() < other.rows() || found.is_none_or(|found| counts(&found)) {
        return Ok(());
    }
    let fault = format!(
        "the row index is {}, but in {} it is {}; `with` needs the rows in the same order, so sort \
         both files alike, or save one without its index if they are in order already",
        quoted(others.get(start + row)),
        table.origin().name,
        quoted(own.get(row))
    );
    Err(other.origin().row_error(start + row, fault))
}

fn number(name: &str) -> Option<usize> {
    name.strip_prefix("column")?.parse::<u32>().ok().map(|number| number as usize)
}

fn last_number(table: &Table) -> usize {
    table.columns().iter().filter_map(|column| number(&column.name)).max().unwrap_or(0)
}
