//! What the text of one cell means.

use std::borrow::Cow;

/// The spellings of a missing value.
const MISSING: [&str; 15] = [
    "", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "?", "NAN", "<NA>",
    "-nan", "NaT",
];

pub(crate) fn missing_marker(text: &str) -> Option<&'static str> {
    MISSING.into_iter().find(|marker| *marker == text)
}

/// Among words, "None" is more likely a category.
pub(crate) fn is_missing_category(text: &str) -> bool {
    missing_marker(text).is_some_and(|marker| marker != "None")
}

/// What starts the fraction of a number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Decimal {
    /// 1.5.
    #[default]
    Point,
    /// 1,5. A point is then no part of a number, since it may group thousands.
    Comma,
}

impl Decimal {
    /// The number, possibly infinite, that a cell spells. True and false are 1 and 0.
    #[inline]
    pub(crate) fn number(self, text: &str) -> Option<f64> {
        let parse =
            |text: &str| fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan());
        let plain = match self {
            Self::Comma if text.contains('.') => return None,
            Self::Comma => parse(&text.replacen(',', ".", 1)),
            Self::Point => parse(text),
        };
        plain.or_else(|| match text.strip_prefix('−') {
            Some(rest) => {
                self.number(rest.strip_prefix(['−', '-']).map_or(rest, |_| "")).map(|value| -value)
            }
            None => ["false", "true"]
                .iter()
                .position(|word| text.eq_ignore_ascii_case(word))
                .map(|at| at as f64),
        })
    }
}

/// A column's name without its letter case, and with one underscore for each gap.
pub(crate) fn loose_name(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || c == '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

pub(crate) fn finite_number(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers stay as is.
pub fn neutralise(text: &str) -> Cow<'_, str> {
    if needs_apostrophe(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`neutralise`].
pub(crate) fn restore(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_apostrophe(text)).unwrap_or(cell)
}

fn needs_apostrophe(text: &str) -> bool {
    // Looking past apostrophes keeps `=1` and `'=1` apart on the way back.
    let bare = text.trim_start_matches('\'');
    let runs =
        bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@']);
    runs && finite_number(bare).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_neutralised_and_restored() {
        for text in ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", " =1", "-inf", "'=1"] {
            assert_eq!(neutralise(text), format!("'{text}"));
            assert_eq!(restore(&neutralise(text)), text);
        }
    }

    #[test]
    fn numbers_and_plain_text_are_left_alone() {
        for text in ["-1", "+1", "-2.5e-3", "a=b", "'tis", "'-1", ""] {
            assert_eq!(neutralise(text), text);
            assert_eq!(restore(text), text);
        }
    }
}
