//! From the text of a label column to classes.

use std::collections::HashMap;

use margrave::{Label, Labels};
use serde_json::Value;

use crate::cell::{finite_number, missing_marker};
use crate::error::{abridged, quoted};
use crate::table::Texts;

/// The `known` classes if there are any; else integers if every label is the plain spelling of one;
/// else the text as written.
pub(crate) fn to_labels(texts: &Texts, known: &[Label]) -> margrave::Result<Labels> {
    if !known.is_empty() {
        let place = |text: &String| find_class(known, text).unwrap_or(usize::MAX);
        let places: Vec<usize> = texts.levels().iter().map(place).collect();
        let indices = texts.codes().iter().map(|&code| places[code]).collect();
        return Labels::from_indices(known.to_vec(), indices);
    }
    let integer = |text: &String| text.parse().ok().filter(|n: &i64| n.to_string() == *text);
    let levels = match texts.levels().iter().map(integer).collect::<Option<Vec<i64>>>() {
        Some(integers) => Labels::new(integers),
        None => Labels::new(texts.levels()),
    };
    let indices = texts.codes().iter().map(|&code| levels.indices()[code]).collect();
    Labels::from_indices(levels.classes().to_vec(), indices)
}

/// The first row without a label. Among words, "None" or "NA" may well be a class.
pub(crate) fn first_missing(texts: &Texts) -> Option<(usize, &str)> {
    let numeric = texts.is_numeric();
    let missing = |text: &str| text.is_empty() || numeric && missing_marker(text).is_some();
    texts.iter().enumerate().find(|(_, text)| missing(text))
}

/// Warnings about classes that were probably not meant to be classes.
pub(crate) fn doubts(texts: &Texts) -> Vec<String> {
    let (levels, rows) = (texts.levels(), texts.codes().len());
    let mut warnings = Vec::new();
    if let Some(marker) = levels.iter().find_map(|text| missing_marker(text)) {
        warnings.push(format!(
            "the label {} is taken as a class; if it means that the label is missing, remove those \
             rows",
            quoted(marker)
        ));
    }
    let mut seen = HashMap::new();
    let twins = levels.iter().find_map(|text| {
        let meaning = finite_number(text).map_or_else(|| text.to_lowercase(), |n| n.to_string());
        seen.insert(meaning, text).map(|earlier| (quoted(earlier), quoted(text)))
    });
    if let Some((first, second)) = twins {
        warnings.push(format!(
            "the labels {first} and {second} are taken as two classes; if they are one, spell them \
             alike"
        ));
    }
    if levels.len() > 20 && levels.len() > rows / 2 {
        warnings.push(format!(
            "{rows} rows have {} different labels, and each is taken as a class; check that the \
             label is not a measurement or an identifier",
            levels.len()
        ));
    } else {
        warnings.extend(lone_labels(texts));
    }
    warnings
}

/// A slip in one label, or a row of totals, shows as a class of one row among larger ones.
fn lone_labels(texts: &Texts) -> Option<String> {
    let mut counts = vec![0; texts.levels().len()];
    texts.codes().iter().for_each(|&code| counts[code] += 1);
    let lone: Vec<String> = (texts.levels().iter().zip(&counts))
        .filter(|(_, count)| **count == 1)
        .map(|(text, _)| quoted(text))
        .collect();
    (!lone.is_empty() && counts.iter().any(|&count| count >= 5)).then(|| {
        format!(
            "a label that only one row has is taken as a class: {}; check for a misspelling or a \
             row of totals",
            abridged(lone, 8)
        )
    })
}

/// The position of the class that `text` names: by its spelling, or else by its value as a number.
pub fn find_class(classes: &[Label], text: &str) -> Option<usize> {
    classes.iter().position(|class| class.to_string() == text).or_else(|| {
        let number = finite_number(text)?;
        classes.iter().position(|class| class.as_number() == Some(number))
    })
}

/// A label as JSON: a number or a boolean if it is one, and else text.
pub fn label_json(label: &Label) -> Value {
    match *label {
        Label::Bool(value) => value.into(),
        Label::Integer(value) => value.into(),
        Label::Float(value) if value.is_finite() => value.into(),
        _ => label.to_string().into(),
    }
}
