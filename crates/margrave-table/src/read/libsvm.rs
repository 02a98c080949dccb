//! LIBSVM text: on each line a label, then `index:value` pairs.

use crate::column::{Cells, Column, Declared, Texts};
use crate::column::{finite_number, missing_marker};
use crate::error::{Result, quoted};
use crate::origin::Origin;
use crate::rows::SparseRows;

/// LIBSVM lets a row to predict with a precomputed kernel begin with this.
const UNKNOWN_SERIAL: &str = "0:?";

/// The lines that hold data, without their comments, each with its number.
fn data_lines(text: &str, first: usize) -> impl Iterator<Item = (usize, &str)> {
    let uncommented = text.lines().map(|line| line.split_once('#').map_or(line, |split| split.0));
    (first..).zip(uncommented.map(str::trim_ascii)).filter(|(_, line)| !line.is_empty())
}

/// Whether the text is LIBSVM's format. The first line that is more than a bare label decides.
pub(super) fn recognise(text: &str, expected: &[String]) -> bool {
    let is_pair = |token: &str| {
        token
            .split_once(':')
            .is_some_and(|(index, _)| index == "qid" || finite_number(index).is_some())
    };
    for (_, line) in data_lines(text, 1) {
        let mut tokens = line.split_ascii_whitespace();
        let first = tokens.next().unwrap_or_default();
        match tokens.next() {
            Some(second) => {
                // A time of day looks like a pair, but what follows it does not.
                let has_pairs = is_pair(second)
                    && 2 * tokens.clone().filter(|token| is_pair(token)).count() >= tokens.count();
                return has_pairs && (finite_number(first).is_some() || !line.contains([',', ';']));
            }
            None if first.contains([',', ';', '|']) => return false,
            None if is_pair(first) => return true,
            None => {}
        }
    }
    // A lone column of numbers is rows without features, unless features are expected by name.
    expected.is_empty()
        && data_lines(text, 1).next().is_some_and(|(_, label)| finite_number(label).is_some())
}

pub(super) fn parse(text: &str, first_line: usize, origin: Origin) -> Result<SparseRows> {
    let mut rows = SparseRows::new(origin);
    let mut labels = Texts::default();
    for (number, line) in data_lines(text, first_line) {
        let first = line.split_ascii_whitespace().next().unwrap_or_default();
        let label = if first.contains(':') { "" } else { first };
        labels.push(label);
        read_pairs(&line[label.len()..], number, &mut rows)?;
    }
    if labels.levels() != [""] {
        let cells = Cells::Texts(by_value(&labels, &rows.origin)?);
        rows.labels = Some(Column::new("", cells, Declared::Nothing));
    }
    Ok(rows)
}

/// Adds a row of the pairs on the line of this number.
fn read_pairs(line: &str, number: usize, rows: &mut SparseRows) -> Result<()> {
    push_pairs(line, rows).map_err(|fault| rows.origin.line_error(number, fault))?;
    rows.row_starts.push(rows.indices.len());
    rows.origin.lines.push(number);
    Ok(())
}

fn push_pairs(line: &str, rows: &mut SparseRows) -> Result<(), String> {
    let start = rows.indices.len();
    let mut rest = line.as_bytes().trim_ascii_start();
    while !rest.is_empty() {
        let length = match leading_pair(rest) {
            Some((index, value, length)) => {
                rows.indices.push(index);
                rows.values.push(value);
                length
            }
            None => {
                let mut tokens = line[line.len() - rest.len()..].split_ascii_whitespace();
                let token = tokens.next().unwrap_or_default();
                if token == UNKNOWN_SERIAL {
                    rows.indices.push(0);
                    rows.values.push(f64::NAN);
                } else if !token.starts_with("qid:") {
                    return Err(diagnose(token));
                }
                token.len()
            }
        };
        rest = rest[length..].trim_ascii_start();
    }
    let indices = &rows.indices[start..];
    if !indices.is_sorted_by(|a, b| a < b) {
        let mut sorted = indices.to_vec();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("feature {} is given twice; keep one value", pair[0]));
        }
    }
    Ok(())
}

/// The index, value and length of the pair with which `bytes` starts, if it is a valid one.
#[inline]
fn leading_pair(bytes: &[u8]) -> Option<(u32, f64, usize)> {
    let (mut index, mut digits) = (0u32, 0);
    while let Some(digit) = bytes.get(digits).filter(|byte| byte.is_ascii_digit()) {
        index = index.checked_mul(10)?.checked_add(u32::from(digit - b'0'))?;
        digits += 1;
    }
    let number = bytes[digits..].strip_prefix(b":")?;
    let (value, used) = fast_float2::parse_partial::<f64, _>(number).ok()?;
    let ends = number.get(used).is_none_or(u8::is_ascii_whitespace);
    let valid = digits > 0 && ends && index <= SparseRows::HIGHEST_INDEX && value.is_finite();
    valid.then_some((index, value, digits + 1 + used))
}

#[cold]
fn diagnose(token: &str) -> String {
    let Some((index, value)) = token.split_once(':') else {
        return format!("{} is not an index:value pair, such as 3:0.5", quoted(token));
    };
    let highest = SparseRows::HIGHEST_INDEX;
    match index.parse::<u32>() {
        Ok(number) if number <= highest && !index.starts_with('+') => format!(
            "feature {number} is {}, which is not a finite number; correct it or remove the row",
            quoted(value)
        ),
        _ => format!("the index in {} is not a whole number from 0 to {highest}", quoted(token)),
    }
}

/// Numeric labels are values in this format, so `+1`, `1` and `1.0` all become `1`.
fn by_value(labels: &Texts, origin: &Origin) -> Result<Texts> {
    let spell = |text: &String| match text.parse::<i64>() {
        Ok(integer) => Some(integer.to_string()),
        // Adding zero turns −0 into 0.
        Err(_) => finite_number(text).map(|number| (number + 0.0).to_string()),
    };
    let numbers: Vec<Option<String>> = labels.levels().iter().map(spell).collect();
    let numeric = numbers.iter().any(Option::is_some);
    let mut spelled = Texts::default();
    for (row, (&code, text)) in labels.codes().iter().zip(labels.iter()).enumerate() {
        match &numbers[code] {
            Some(number) => _ = spelled.push(number),
            None if text.is_empty() => {
                return Err(origin.row_error(row, "the label is missing; add it or remove the row"));
            }
            None if !numeric || missing_marker(text).is_some() => _ = spelled.push(text),
            None => {
                let fault = format!(
                    "the label {} is not a number, as the others are; correct it, or start the \
                     line with # to make it a comment",
                    quoted(text)
                );
                return Err(origin.row_error(row, fault));
            }
        }
    }
    Ok(spelled)
}
