//! What the text of one cell means.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The spellings of a missing value, a spreadsheet's errors among them. Databases write \N, and
/// SAS and Stata a point. A dash is not one, since accounts write 0 so.
const MISSING: [&str; 24] = [
    "", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "?", "NAN", "<NA>",
    "-nan", "NaT", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "\\N",
    ".",
];

pub fn missing_marker(text: &str) -> Option<&'static str> {
    MISSING.into_iter().find(|marker| *marker == text)
}

/// Among words, "None" or a point is more likely a category.
pub fn is_missing_category(text: &str) -> bool {
    missing_marker(text).is_some_and(|marker| !matches!(marker, "None" | "."))
}

/// A column's name without its letter case, and with one underscore for each gap.
pub fn loose_name(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || c == '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase().nfc().collect()
}

/// What is the same for all spellings of one value: composed Unicode, and a boolean in lower case.
pub fn identity(text: &str) -> Cow<'_, str> {
    match ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word)) {
        Some(word) => word.into(),
        None if text.is_ascii() || is_nfc(text) => text.into(),
        None => text.nfc().collect(),
    }
}

/// A string of a typed file as a cell: on one line, and without spaces around it.
pub fn one_line(text: &str) -> String {
    text.replace(['\n', '\r', '\0'], " ").trim().into()
}

/// Bytes as a text that keeps them distinct: themselves if they are text, else as Python shows them.
pub fn bytes_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let escaped = bytes.escape_ascii().to_string().replace("\\\"", "\"");
    match bytes.contains(&b'\'') && !bytes.contains(&b'"') {
        true => format!("b\"{}\"", escaped.replace("\\'", "'")).into(),
        false => format!("b'{escaped}'").into(),
    }
}

/// A whole number without the plus or the fraction of zeros that a program may give it. One with a
/// leading zero, such as 02134, is a code and no number.
pub fn plain_whole(text: &str, mark: char) -> Option<&str> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let digits = whole.strip_prefix(['+', '-']).unwrap_or(whole);
    let is_whole = !digits.is_empty()
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && (digits == "0" || !digits.starts_with('0'))
        && fraction.bytes().all(|byte| byte == b'0');
    is_whole.then(|| if whole.starts_with('-') && digits != "0" { whole } else { digits })
}

pub fn finite_number(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers stay as is.
pub fn neutralise(text: &str) -> Cow<'_, str> {
    if needs_apostrophe(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`neutralise`].
pub fn restore(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| needs_apostrophe(text) && !is_in_quotes(cell))
        .unwrap_or(cell)
}

fn needs_apostrophe(text: &str) -> bool {
    // Looking past apostrophes keeps `=1` and `'=1` apart on the way back.
    let bare = text.trim_start_matches('\'');
    let runs =
        bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@']);
    runs && finite_number(bare).is_none() && !is_in_quotes(text)
}

/// Such as '-1', whose first apostrophe is not ours, and keeps it from running too.
fn is_in_quotes(text: &str) -> bool {
    text.len() > 1 && text.starts_with('\'') && text.ends_with('\'')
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
        for text in ["-1", "+1", "-2.5e-3", "a=b", "'tis", "'-1", "'-1'", ""] {
            assert_eq!(neutralise(text), text);
            assert_eq!(restore(text), text);
        }
    }
}
