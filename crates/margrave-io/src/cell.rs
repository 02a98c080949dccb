//! What the text of one cell means.

use std::borrow::Cow;

/// The spellings of a missing value.
const MISSING: [&str; 11] =
    ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "?"];

pub(crate) fn missing_marker(text: &str) -> Option<&'static str> {
    MISSING.into_iter().find(|marker| *marker == text)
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
