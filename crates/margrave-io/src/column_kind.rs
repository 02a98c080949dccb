//! What a column is good for as a feature.

use std::collections::HashSet;

use crate::cell::{is_missing_category, loose_name};
use crate::column::{Cells, Column, Texts};
use crate::limits;

/// With this share of numbers, a column's other cells are strays and not categories.
const NUMERIC_SHARE: f64 = 0.1;
/// Fewer rows do not show that their values are all different by design.
const FEWEST_TELLING_ROWS: usize = 12;
/// More distinct texts that are numbers with a unit or a sign are measurements.
const FEW_CATEGORIES: usize = 10;

const IDENTIFIER_NAMES: [&str; 8] =
    ["id", "index", "idx", "row", "row_number", "rownames", "no", "#"];
const DATE_NAMES: [&str; 3] = ["date", "timestamp", "datetime"];
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Numbers, or text that was meant to be: any other cell is then an error.
    Numbers,
    Categories,
    /// Left out, for this reason, unless it is asked for by name.
    Unfit(&'static str),
}

impl Column {
    pub(crate) fn kind(&self) -> Kind {
        match &self.cells {
            Cells::Numbers(numbers) if numbers.values().iter().all(|v| v.is_nan()) => {
                Kind::Unfit("is empty")
            }
            Cells::Numbers(numbers)
                if self.is_named_as_identifier() && are_serials(numbers.values()) =>
            {
                Kind::Unfit("looks like an identifier")
            }
            Cells::Numbers(_) => Kind::Numbers,
            Cells::Texts(texts) => self.text_kind(texts),
        }
    }

    /// Why a column of numbers that is used may be no measurement.
    pub(crate) fn doubt(&self) -> Option<&'static str> {
        let Cells::Numbers(numbers) = &self.cells else { return None };
        let (values, name) = (numbers.values(), loose_name(&self.name));
        let is_day = |&value: &f64| {
            let digits = value as u64;
            value.fract() == 0.0
                && (1900..2200).contains(&(digits / 10_000))
                && (1..=12).contains(&(digits / 100 % 100))
                && (1..=31).contains(&(digits % 100))
        };
        if name.split('_').any(|word| DATE_NAMES.contains(&word)) || values.iter().all(is_day) {
            return Some("looks like a date");
        }
        let (least, most) =
            values.iter().fold((f64::MAX, f64::MIN), |(a, b), &v| (a.min(v), b.max(v)));
        let counts_rows = values.len() >= 2 * FEWEST_TELLING_ROWS
            && most - least + 1.0 == values.len() as f64
            && are_serials(values);
        (counts_rows || self.is_named_as_identifier()).then_some("looks like an identifier")
    }

    fn is_named_as_identifier(&self) -> bool {
        let name = loose_name(&self.name);
        let ends_in_id = self.name.len() > 2
            && self.name != self.name.to_uppercase()
            && (self.name.ends_with("ID") || self.name.ends_with("Id"));
        IDENTIFIER_NAMES.contains(&&*name)
            || name.ends_with("_id")
            || name.starts_with("id_")
            || ends_in_id
    }

    fn text_kind(&self, texts: &Texts) -> Kind {
        let mut counts = vec![0; texts.levels().len()];
        texts.codes().iter().for_each(|&code| counts[code] += 1);
        let levels =
            || texts.levels().iter().zip(&counts).filter(|(text, _)| !is_missing_category(text));
        let (distinct, rows) = (levels().count(), levels().map(|(_, count)| count).sum::<usize>());
        let share = |holds: &dyn Fn(&str) -> bool| {
            levels().filter(|(text, _)| holds(text)).map(|(_, count)| count).sum::<usize>() as f64
                / rows as f64
        };
        let is_unique =
            distinct == rows && (rows >= FEWEST_TELLING_ROWS || self.is_named_as_identifier());
        if self.is_named_as_identifier() && is_unique {
            Kind::Unfit("looks like an identifier")
        } else if share(&|text| texts.number(text).is_some()) >= NUMERIC_SHARE {
            Kind::Numbers
        } else if share(&is_date) > 0.5 {
            Kind::Unfit("looks like a date")
        } else if share(&|text| is_dressed_number(text, distinct > FEW_CATEGORIES)) > 0.5 {
            Kind::Numbers
        } else if is_unique || distinct > 2 * FEW_CATEGORIES && 2 * distinct > rows {
            Kind::Unfit("looks like an identifier")
        } else if distinct > limits::CATEGORIES {
            Kind::Unfit("has more categories than the limit of 1,000")
        } else {
            Kind::Categories
        }
    }
}

fn are_serials(values: &[f64]) -> bool {
    let mut seen = HashSet::new();
    values.iter().all(|value| value.fract() == 0.0 && seen.insert(value.to_bits()))
}

/// Such as 2024-01-31, 31/1/24, 12:30 or 31 Jan 2024, whatever follows.
fn is_date(text: &str) -> bool {
    let is_digits = |part: &str, most: usize| {
        (1..=most).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit())
    };
    let start = text.split([' ', 'T']).next().unwrap_or_default();
    let is_numeric = ['-', '/', '.', ':'].into_iter().any(|mark| {
        match start.split(mark).collect::<Vec<_>>()[..] {
            [a, b, c] => {
                is_digits(a, 4) && is_digits(b, 2) && is_digits(c.split('.').next().unwrap_or(c), 4)
            }
            [a, b] if mark == ':' => is_digits(a, 2) && is_digits(b, 2),
            [a, b] => {
                mark == '-' && a.len() == 4 && b.len() == 2 && is_digits(a, 4) && is_digits(b, 2)
            }
            _ => false,
        }
    });
    let words = || text.split([' ', '-', '/', ',']);
    let is_month = |word: &str| {
        word.len() <= 9
            && word.get(..3).is_some_and(|start| MONTHS.contains(&&*start.to_lowercase()))
    };
    is_numeric || words().any(is_month) && words().any(|word| is_digits(word, 4))
}

/// Such as 1,234, $5, 12%, (3.5) or, with `units`, 5 kg.
fn is_dressed_number(text: &str, units: bool) -> bool {
    let bare =
        text.trim_start_matches(['$', '€', '£', '¥', '(', '<', '>', '~', '-', '+', '−', ' ']);
    let rest = bare.trim_start_matches(|c: char| {
        c.is_ascii_digit() || c.is_whitespace() || ",.'’".contains(c)
    });
    let is_unit = units && rest.len() <= 8 && !rest.starts_with(['-', '/', '_'])
        || rest.starts_with(['±', 'e', 'E', 'd', 'D'])
            && rest.ends_with(|c: char| c.is_ascii_digit());
    bare.starts_with(|c: char| c.is_ascii_digit())
        && (is_unit || rest.chars().all(|c| "%)€$£".contains(c)))
}
