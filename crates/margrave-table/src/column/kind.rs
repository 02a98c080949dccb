//! What a column is good for as a feature.

use std::collections::HashSet;

use super::cell::{identity, loose_name};
use super::dates::is_date;
use super::{Cells, Column, Decimal, Declared, Numbers, Texts, is_vector};
use crate::limits;

/// With this share of numbers, a column's other cells are strays and not categories.
const NUMERIC_SHARE: f64 = 0.1;
/// Fewer rows do not show that their values are all different by design.
const FEWEST_TELLING_ROWS: usize = 12;
/// More distinct texts that are numbers with a unit or a sign are measurements.
const FEW_CATEGORIES: usize = 10;

pub(super) const LIKE_A_DATE: &str = "looks like a date";

const IDENTIFIER_NAMES: [&str; 8] =
    ["id", "index", "idx", "row", "row_number", "rownames", "no", "#"];
const DATE_NAMES: [&str; 3] = ["date", "timestamp", "datetime"];
/// With this share of dates a column holds dates. A lower one would take in some versions and ratios.
const DATE_SHARE: f64 = 0.8;
/// So many distinct texts show what the rest are.
const TELLING_TEXTS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Numbers, or text that was meant to be: any other cell is then an error.
    Numbers,
    Categories,
    /// Dates, in this format or else in ISO's. Only [`Column::date_format`] tells them.
    Dates(&'static str),
    /// Lists of numbers, or text that was meant to be.
    Vectors,
    /// Left out, for this reason, unless it is asked for by name.
    Unfit(&'static str),
}

impl Column {
    pub fn kind(&self) -> Kind {
        match &self.cells {
            _ if let Declared::Unfit(reason) = self.declared => Kind::Unfit(reason),
            Cells::Numbers(numbers) if numbers.iter().all(f64::is_nan) => {
                Kind::Unfit(self.gap_note.unwrap_or("is empty"))
            }
            Cells::Numbers(_) if self.declared == Declared::Categories => {
                self.text_kind(&self.texts())
            }
            _ if self.declared != Declared::Categories && self.is_time() => Kind::Numbers,
            Cells::Numbers(numbers) if self.is_named_as_identifier() && are_serials(numbers) => {
                Kind::Unfit("looks like an identifier")
            }
            Cells::Numbers(_) => Kind::Numbers,
            Cells::Vectors(_) => Kind::Vectors,
            Cells::Texts(texts) if self.declared != Declared::Categories && are_vectors(texts) => {
                Kind::Vectors
            }
            Cells::Texts(texts) => self.text_kind(texts),
        }
    }

    /// Why a column of numbers that is used may be no measurement.
    pub fn doubt(&self) -> Option<&'static str> {
        let (Cells::Numbers(numbers), Declared::Nothing, false) =
            (&self.cells, self.declared, self.is_time())
        else {
            return None;
        };
        let (values, name) = (numbers, loose_name(&self.name));
        let is_day = |value: f64| {
            let digits = value as u64;
            value.fract() == 0.0
                && (1900..2200).contains(&(digits / 10_000))
                && (1..=12).contains(&(digits / 100 % 100))
                && (1..=31).contains(&(digits % 100))
        };
        if name.split('_').any(|word| DATE_NAMES.contains(&word)) || values.iter().all(is_day) {
            return Some(LIKE_A_DATE);
        }
        let span =
            || values.iter().fold(f64::MIN, f64::max) - values.iter().fold(f64::MAX, f64::min);
        let counts_rows = values.len() >= 2 * FEWEST_TELLING_ROWS
            && values.iter().all(|value| value.fract() == 0.0)
            && span() + 1.0 == values.len() as f64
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
            || texts.levels().iter().zip(&counts).filter(|(text, _)| !texts.is_missing(text));
        let (distinct, rows) = (levels().count(), levels().map(|(_, count)| count).sum::<usize>());
        let share = |holds: &dyn Fn(&str) -> bool| {
            levels().filter(|(text, _)| holds(text)).map(|(_, count)| count).sum::<usize>() as f64
                / rows as f64
        };
        let is_unique =
            distinct == rows && (rows >= FEWEST_TELLING_ROWS || self.is_named_as_identifier());
        let is_number = |text: &str| texts.number(text).is_some() || Decimal::is_number(text);
        // Strings of digits are codes, but a file that stores everything as strings has measurements too.
        let is_measured = || {
            distinct > FEW_CATEGORIES
                && share(&|text| text.contains(['.', ',']) && is_number(text)) > 0.5
        };
        let may_be_numbers =
            self.declared == Declared::Nothing || self.declared == Declared::Text && is_measured();
        // Among other words, true and false are words.
        let is_figure =
            |text: &str| texts.number(text).is_some() && identity(text).parse::<bool>().is_err();
        let dates = || levels().take(TELLING_TEXTS).filter(|(text, _)| is_date(text)).count();
        if self.declared == Declared::Categories
            && (distinct <= limits::CATEGORIES || 2 * distinct <= rows)
        {
            Kind::Categories
        } else if self.is_named_as_identifier() && is_unique {
            Kind::Unfit("looks like an identifier")
        } else if may_be_numbers
            && (share(&is_figure) >= NUMERIC_SHARE || distinct > 0 && texts.is_numeric())
        {
            Kind::Numbers
        } else if distinct == 0 && self.declared != Declared::Nothing {
            Kind::Unfit("is empty")
        } else if dates() as f64 > DATE_SHARE * distinct.min(TELLING_TEXTS) as f64 {
            Kind::Unfit(LIKE_A_DATE)
        } else if may_be_numbers
            && share(&|text| is_dressed_number(text, distinct > FEW_CATEGORIES)) > 0.5
        {
            Kind::Numbers
        } else if is_unique || distinct > 2 * FEW_CATEGORIES && 2 * distinct > rows {
            Kind::Unfit("looks like an identifier")
        } else {
            Kind::Categories
        }
    }
}

fn are_vectors(texts: &Texts) -> bool {
    let given = || {
        texts
            .levels()
            .iter()
            .filter(|text| !texts.is_marker(text) && *text != "[]")
            .take(TELLING_TEXTS)
    };
    given().filter(|text| is_vector(text)).count() * 2 >= given().count().max(1)
}

fn are_serials(values: &Numbers) -> bool {
    let mut seen = HashSet::new();
    values.iter().all(|value| value.fract() == 0.0 && seen.insert(value.to_bits()))
}

/// Such as 1,234, $5, 12%, (3.5) or, with `units`, 5 kg; but not a version such as 2.0.1.
fn is_dressed_number(text: &str, units: bool) -> bool {
    let bare =
        text.trim_start_matches(['$', '€', '£', '¥', '(', '<', '>', '~', '-', '+', '−', ' ']);
    let rest = bare.trim_start_matches(|c: char| {
        c.is_ascii_digit() || c.is_whitespace() || ",.'’".contains(c)
    });
    let is_unit = units && rest.len() <= 8 && !rest.starts_with(['-', '/', '_', ':'])
        || rest.starts_with(['±', 'e', 'E', 'd', 'D'])
            && rest.ends_with(|c: char| c.is_ascii_digit());
    let is_version =
        bare.matches('.').count() > 1 && !Decimal::is_number(&bare[..bare.len() - rest.len()]);
    bare.starts_with(|c: char| c.is_ascii_digit())
        && !is_version
        && (is_unit || rest.chars().all(|c| "%)€$£".contains(c)))
}
