//! The votes that the cells of a column hold.

use serde_json::Value;

use crate::column::{Column, Texts, is_missing_category, missing_marker};
use crate::error::{Result, quoted};
use crate::origin::Origin;

/// One vote. An unknown annotator has an empty name.
#[derive(Clone, Debug)]
pub(super) struct Vote {
    pub row: usize,
    pub annotator: String,
    pub class: String,
}

/// What labelling tools and data sets call the three parts of a vote, the surest name first.
pub(super) mod names {
    pub const TASK: &[&str] = &["task", "item", "example", "instance", "unit", "question"];
    /// These may also number the votes, so a column that is named as the rows' id comes first.
    pub const LIKELY_TASK: &[&str] = &["hit", "subject", "object", "sample", "record", "row", "id"];
    pub const WORKER: &[&str] = &[
        "worker",
        "annotator",
        "rater",
        "labeler",
        "labeller",
        "coder",
        "judge",
        "voter",
        "completed_by",
        "user",
    ];
    pub const LABEL: &[&str] =
        &["label", "vote", "answer", "response", "choice", "class", "rating", "judgment"];

    /// Whatever the case and the punctuation. `worker_id` is a worker, but `vote_id` is no vote.
    pub fn is(name: &str, known: &str) -> bool {
        let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let (name, bare) = (letters(name), letters(known));
        name == bare || !LABEL.contains(&known) && name.strip_suffix("id") == Some(&bare)
    }
}

/// A column with gaps is often written as 1.0 where a full one has 1.
pub(super) fn without_fraction(text: &str) -> &str {
    text.strip_suffix(".0").filter(|whole| whole.parse::<i128>().is_ok()).unwrap_or(text)
}

/// For each distinct cell, whether it stands for no vote. Among numbers, "None" does.
pub(super) fn is_no_vote(texts: &Texts) -> Vec<bool> {
    let is_numeric = texts.is_numeric();
    let is_none = |text: &String| texts.is_missing(text) || is_numeric && texts.is_marker(text);
    texts.levels().iter().map(is_none).collect()
}

/// Of a column that is one annotator's.
pub(super) fn own_votes(column: &Column) -> Vec<Vote> {
    let texts = column.texts();
    let is_none = is_no_vote(&texts);
    let given = texts.iter().enumerate().filter(|&(row, _)| !is_none[texts.codes()[row]]);
    given
        .map(|(row, text)| Vote { row, annotator: column.name.clone(), class: text.into() })
        .collect()
}

/// Of a column in which a cell has all of a row's votes.
pub(super) fn listed_votes(column: &Column, origin: &Origin) -> Result<Vec<Vote>> {
    let cells = own_votes(column);
    // Beside a semicolon, a comma is part of a class's name.
    let is_used = |mark: &char| cells.iter().any(|cell| cell.class.contains(*mark));
    let separator = [';', '|', ','].into_iter().find(is_used).unwrap_or(';');
    let mut votes = Vec::new();
    for Vote { row, class: cell, .. } in &cells {
        let fail = |fault: String| origin.cell_error(*row, &column.name, fault);
        let entries = match as_list(cell) {
            Some(list) => entries_of(&list).ok_or_else(|| {
                fail(format!(
                    "{} is not a list of votes; write it as [\"cat\", \"dog\"] or {{\"ann\": \"cat\"}}",
                    quoted(cell)
                ))
            })?,
            // With commas, a:b,c may as well be one vote for the class b,c.
            None if separator == ',' && cell.contains(':') => vec![named(cell)],
            None => cell.split(separator).map(named).collect(),
        };
        for (annotator, class) in entries {
            let is_run_together = class.contains(':') && class.contains([',', ' ', '|'])
                || !annotator.is_empty() && class.is_empty()
                || repeats_a_word(&class);
            if is_run_together {
                let entry =
                    if annotator.is_empty() { class } else { format!("{annotator}:{class}") };
                return Err(fail(format!(
                    "{} is not one vote; write each as class or annotator:class, with ; between them",
                    quoted(&entry)
                )));
            }
            if !is_missing_category(&class) {
                votes.push(Vote { row: *row, annotator, class });
            }
        }
    }
    Ok(votes)
}

/// Such as `cat cat`, which shows that the votes have another separator.
fn repeats_a_word(class: &str) -> bool {
    let words = Vec::from_iter(class.split([' ', '/', '+']).filter(|word| !word.is_empty()));
    words.len() > 1 && words.iter().all(|word| *word == words[0])
}

/// The annotator and the class of `ann:cat` or `cat`.
fn named(entry: &str) -> (String, String) {
    let (name, class) = entry.split_once(':').unwrap_or(("", entry));
    (name.trim().into(), class.trim().into())
}

/// Each annotator and class, from a list of classes, of pairs or of records, or from classes by name.
fn entries_of(list: &Value) -> Option<Vec<(String, String)>> {
    let pair = |name: String, class: &Value| {
        if class.is_null() { Some(None) } else { Some(Some((name, scalar(class)?))) }
    };
    let entry = |item: &Value| match item {
        Value::String(text) => Some(Some(named(text))),
        Value::Array(parts) if parts.len() == 2 => pair(scalar(&parts[0])?, &parts[1]),
        Value::Object(fields) => {
            let field = |known: &[&str]| {
                known.iter().find_map(|own| fields.iter().find(|(key, _)| names::is(key, own)))
            };
            let name = field(names::WORKER).and_then(|(_, name)| scalar(name));
            pair(name.unwrap_or_default(), field(names::LABEL)?.1)
        }
        _ => pair(String::new(), item),
    };
    let entries: Option<Vec<_>> = match list {
        Value::Array(items) => items.iter().map(entry).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, class)| pair(name.clone(), class)).collect()
        }
        _ => None,
    };
    Some(entries?.into_iter().flatten().collect())
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A cell in brackets, as JSON has it or as Python, NumPy or PostgreSQL print it. A faulty one is null.
pub(super) fn as_list(cell: &str) -> Option<Value> {
    let is_closed = [('[', ']'), ('{', '}'), ('(', ')')]
        .iter()
        .any(|&(open, close)| cell.starts_with(open) && cell.ends_with(close));
    (is_closed || cell.starts_with("[\"") || cell.starts_with("['")).then(|| {
        let parsed = serde_json::from_str(cell).or_else(|_| serde_json::from_str(&as_json(cell)));
        parsed.unwrap_or_default()
    })
}

fn as_json(cell: &str) -> String {
    let (has_commas, has_keys) = (cell.contains(','), cell.contains(':'));
    let (mut json, mut rest, mut calls) = (String::new(), cell, 0);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        let token = match first {
            '{' | '}' | ':' if has_keys => first.into(),
            ')' if calls > 0 => {
                calls -= 1;
                String::new()
            }
            '[' | '(' | '{' => "[".into(),
            ']' | ')' | '}' => "]".into(),
            _ if first == ',' || first.is_whitespace() => String::new(),
            '\'' | '"' => {
                let (text, _) = rest[1..].split_once(first).unwrap_or((&rest[1..], ""));
                length = (text.len() + 2).min(rest.len());
                Value::from(text).to_string()
            }
            // A Python list of NumPy's values prints each as np.int64(1).
            _ if rest.starts_with("np.") && rest.contains('(') => {
                (length, calls) = (rest.find('(').unwrap_or(0) + 1, calls + 1);
                String::new()
            }
            _ => {
                let ends = |c: char| {
                    ",]})".contains(c)
                        || c == ':' && cell.starts_with('{')
                        || c == ' ' && !has_commas
                };
                length = rest.find(ends).unwrap_or(rest.len()).max(length);
                let word = rest[..length].trim();
                if missing_marker(word).is_some() { Value::Null } else { word.into() }.to_string()
            }
        };
        let follows_value = !json.is_empty() && !json.ends_with(['[', '{', ':']);
        if follows_value && !["", "]", "}", ":"].contains(&&*token) {
            json.push(',');
        }
        json.push_str(&token);
        rest = &rest[length..];
    }
    json
}
