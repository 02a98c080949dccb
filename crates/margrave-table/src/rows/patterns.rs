//! From a list of names and patterns to columns.

use std::collections::{HashMap, HashSet};

use wildmatch::WildMatch;

use crate::column::Column;
use crate::error::{Result, quoted};
use crate::rows::Table;

impl Table {
    /// The columns that `entries` list, in that order. An entry is a name, a pattern in which `*`
    /// stands for any text and `?` for one character, or several of these with commas between them.
    /// An unknown name is an error, and so is a pattern that matches nothing.
    pub fn matching(&self, entries: &[String]) -> Result<Vec<&Column>> {
        self.matching_except(entries, &[])
    }

    /// As [`matching`](Self::matching), but no pattern captures the columns named in `except`.
    pub fn matching_except(&self, entries: &[String], except: &[&str]) -> Result<Vec<&Column>> {
        let mut columns = Vec::new();
        // Patterns may overlap, but a name that is spelled out twice is the caller's to judge.
        let mut spelled_out = HashMap::new();
        for item in entries.iter().flat_map(|entry| self.items(entry)) {
            if self.find(item).is_some() || !item.contains(['*', '?']) {
                let column = self.column(item)?;
                if spelled_out.insert(&column.name, true) != Some(false) {
                    columns.push(column);
                }
                continue;
            }
            for column in self.captured(item, except)? {
                spelled_out.entry(&column.name).or_insert_with(|| {
                    columns.push(column);
                    false
                });
            }
        }
        Ok(columns)
    }

    /// A column's own name may hold commas.
    pub fn items<'a>(&self, entry: &'a str) -> Vec<&'a str> {
        match self.find(entry) {
            Some(_) => vec![entry],
            None => entry.split(',').map(str::trim).collect(),
        }
    }

    fn captured(&self, pattern: &str, except: &[&str]) -> Result<Vec<&Column>> {
        let (exact, except) = (WildMatch::new(pattern), HashSet::<_>::from_iter(except));
        let heeds_case = self.columns().iter().any(|column| exact.matches(&column.name));
        let matcher = if heeds_case { exact } else { WildMatch::new_case_insensitive(pattern) };
        let (spared, captured): (Vec<&Column>, Vec<&Column>) = (self.columns().iter())
            .filter(|column| !column.is_row_index() && matcher.matches(&column.name))
            .partition(|column| except.contains(&&*column.name));
        if !captured.is_empty() {
            return Ok(captured);
        }
        let fault = match spared.first() {
            Some(column) => format!("only {}, which has another role", quoted(&column.name)),
            None => format!("no column; {}", self.names()),
        };
        Err(self.origin().error(format!("the pattern {} matches {fault}", quoted(pattern))))
    }
}
