//! Keeps the rows of a table that meet some conditions.

use std::fmt;
use std::str::FromStr;

use crate::cell::{Decimal, missing_marker};
use crate::column::{Cells, Column, LONG, Texts};
use crate::data::Data;
use crate::error::{Error, Result, abridged, quoted};
use crate::roles::no_named_columns;
use crate::table::Table;

/// `COL=VALUE` or `COL!=VALUE`. An empty value stands for a missing one.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// The name of the column.
    pub column: String,
    value: String,
    negated: bool,
}

/// What filtering did to a table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filtered {
    /// Where each kept row stood in the table as it was read.
    pub positions: Vec<usize>,
    /// The columns of the conditions that have one value left, and so nothing to learn from.
    pub constant: Vec<String>,
    pub warnings: Vec<String>,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let form = "write COL=VALUE or COL!=VALUE, with no VALUE for a missing one";
        let (left, value) = (text.split_once('='))
            .filter(|(left, _)| !left.ends_with(['<', '>']) && !matches!(left.trim(), "" | "!"))
            .ok_or_else(|| Error::Usage(form.into()))?;
        let column = left.strip_suffix('!').unwrap_or(left).trim().into();
        Ok(Self { column, value: value.trim().into(), negated: left.ends_with('!') })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}={}", self.column, if self.negated { "!" } else { "" }, self.value)
    }
}

impl Condition {
    /// For each row, whether its cell is the condition's value.
    fn matches(&self, column: &Column) -> Vec<bool> {
        let (value, number) = (self.value.as_str(), Decimal::Point.number(&self.value));
        let texts = match &column.cells {
            Cells::Numbers(numbers) if number.is_none_or(|number| number.abs() < LONG) => {
                let missing = missing_marker(value).is_some();
                let is_value = |&cell: &f64| Some(cell) == number || missing && cell.is_nan();
                return numbers.values().iter().map(is_value).collect();
            }
            _ => column.texts(),
        };
        let numeric = texts.is_numeric();
        let missing = value.is_empty() || numeric && missing_marker(value).is_some();
        let is_value = |text: &String| match (text.parse::<i128>(), value.parse::<i128>()) {
            _ if missing => missing_marker(text).is_some(),
            _ if !numeric => text == value,
            // Long identifiers differ in digits that a float does not keep.
            (Ok(cell), Ok(wanted)) => cell == wanted,
            _ => number.is_some() && texts.number(text) == number,
        };
        let levels: Vec<bool> = texts.levels().iter().map(is_value).collect();
        texts.codes().iter().map(|&code| levels[code]).collect()
    }
}

impl Data {
    /// Keeps the rows that meet every condition. If these are all the rows there are, it is an
    /// error that none does.
    pub fn filter(&mut self, conditions: &[Condition], is_whole: bool) -> Result<()> {
        match self {
            _ if conditions.is_empty() => Ok(()),
            Self::Table(table) => filter(table, conditions, is_whole),
            Self::Sparse(rows) => Err(no_named_columns(&rows.origin)),
        }
    }
}

fn filter(table: &mut Table, conditions: &[Condition], is_whole: bool) -> Result<()> {
    let (mut kept, mut warnings): (Vec<usize>, _) = ((0..table.rows()).collect(), Vec::new());
    for condition in conditions {
        let column = table.column(&condition.column)?;
        let matches = condition.matches(column);
        let passes = |row: &usize| matches[*row] != condition.negated;
        let describe = |outcome: &str| {
            let earlier = kept.len() < table.rows();
            format!(
                "`where` {condition} {outcome}; {}the column {} holds {}",
                if earlier { "in the rows that the earlier conditions leave, " } else { "" },
                quoted(&column.name),
                values(&column.texts().select(&kept))
            )
        };
        if is_whole && !kept.iter().any(passes) {
            return Err(table.origin().error(describe("leaves no row")));
        }
        if is_whole && !matches.contains(&true) && !condition.value.is_empty() {
            warnings.push(describe("removes no row"));
        }
        kept.retain(passes);
    }
    table.keep(&kept);
    let mut constant = Vec::new();
    for Condition { column, negated, .. } in conditions {
        let column = table.column(column)?;
        constant.extend((!negated || column.is_constant()).then(|| column.name.clone()));
    }
    let filtered = table.filtered.get_or_insert_default();
    filtered.constant.extend(constant);
    filtered.warnings.extend(warnings);
    Ok(())
}

fn values(texts: &Texts) -> String {
    let shown = |text: &String| if text.is_empty() { "empty cells".into() } else { quoted(text) };
    match texts.levels() {
        [] => "nothing".into(),
        levels => abridged(levels.iter().map(shown), 12),
    }
}
