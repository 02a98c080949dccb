//! Keeps the rows of a table that meet some conditions.

use std::fmt;
use std::str::FromStr;

use crate::column::{Cells, Column, LONG, Texts};
use crate::column::{Decimal, Declared, identity, missing_marker};
use crate::error::{Error, Result, abridged, quoted};
use crate::rows::Data;
use crate::rows::Table;
use crate::rows::no_named_columns;

/// `COL=VALUE` or `COL!=VALUE`. An empty value stands for a missing one.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// The name of the column.
    pub column: String,
    value: String,
    negated: bool,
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
            Cells::Numbers(numbers)
                if !numbers.is_time() && number.is_none_or(|n| n.abs() < LONG) =>
            {
                let missing = missing_marker(value).is_some();
                let number =
                    number.map(|n| if numbers.is_single() { f64::from(n as f32) } else { n });
                return numbers
                    .iter()
                    .map(|cell| Some(cell) == number || missing && cell.is_nan())
                    .collect();
            }
            _ => column.texts(),
        };
        let numeric = texts.is_numeric() && column.declared != Declared::Text;
        let missing = value.is_empty() || numeric && missing_marker(value).is_some();
        let is_value = |text: &String| match (text.parse::<i128>(), value.parse::<i128>()) {
            _ if missing => texts.is_marker(text),
            _ if !numeric => identity(text) == identity(value),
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
