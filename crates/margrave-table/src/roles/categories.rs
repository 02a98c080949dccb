//! The categories of a text feature. Each is known by its value, since its spelling changes with the
//! container and with the other rows: one gap makes pandas write 10 as 10.0.

use std::collections::{BTreeMap, HashMap};

use margrave::Schema;
use unicode_normalization::UnicodeNormalization;

use crate::column::{
    Column, Decimal, Declared, LONG, Texts, days_in, finite_number, identity, one_line, plain_whole,
};
use crate::error::{abridged, quoted};
use crate::limits;

/// The position of a category that training lacked.
const UNKNOWN: f64 = -1.0;

/// Records the categories of the feature `at`, sorted, so that the order of the rows plays no part.
/// Of too many it keeps the commonest, and says so.
pub(super) fn learn(column: &Column, at: usize, schema: &mut Schema) -> Option<String> {
    let (texts, mut names) = (column.texts(), BTreeMap::<String, String>::new());
    let mut key_of = |(code, text): (usize, &String)| {
        let whole = texts.whole(text).filter(|_| column.declared != Declared::Text);
        let name = whole.map_or_else(|| one_line(text), String::from);
        let key = (!texts.is_gap(code)).then(|| identity(&name).into_owned())?;
        names.entry(key.clone()).or_insert(name);
        Some(key)
    };
    let keys = Vec::from_iter(texts.levels().iter().enumerate().map(&mut key_of));
    let warning = (names.len() > limits::CATEGORIES).then(|| {
        let (name, count) = (quoted(&column.name), names.len());
        keep_commonest(&mut names, texts.codes().iter().filter_map(|&code| keys[code].as_ref()));
        format!(
            "the column {name} has {count} categories; the commonest 1,000 are told apart, and the rest count as one"
        )
    });
    let mut categories = Vec::from_iter(names.values().cloned());
    categories.sort_unstable();
    let mut others = Vec::new();
    for (text, code) in texts.spellings().filter(|(text, _)| !text.is_empty()) {
        let name = keys[code].as_ref().and_then(|key| names.get(key));
        if name.is_none() && keys[code].is_some() {
            continue;
        }
        // Every model knows 10.0 for 10, so its file need not depend on the container.
        if name.is_none_or(|name| name != text && text.strip_suffix(".0") != Some(name)) {
            others.push((text.clone(), name.and_then(|name| categories.binary_search(name).ok())));
        }
    }
    others.sort_unstable();
    schema.spellings.extend((!others.is_empty()).then_some((at, others)));
    schema.categories.insert(at, categories);
    warning
}

/// `names` are by key, and `keys` are those of the rows.
fn keep_commonest<'k>(
    names: &mut BTreeMap<String, String>,
    keys: impl Iterator<Item = &'k String>,
) {
    let mut counts = BTreeMap::<&String, usize>::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    let mut ranked = Vec::from_iter(counts);
    ranked.sort_by_key(|own| std::cmp::Reverse(own.1));
    ranked[limits::CATEGORIES..].iter().for_each(|own| _ = names.remove(own.0));
}

/// Warnings about categories that are probably one, but may differ by design, as "a" and "A" can.
pub(super) fn doubts(schema: &Schema) -> Vec<String> {
    let doubt = |(&at, categories): (&usize, &Vec<String>)| {
        let mut seen = HashMap::new();
        let (first, second) = categories.iter().find_map(|text| {
            let meaning = finite_number(text).map_or_else(
                || String::from_iter(text.trim_end_matches('.').nfkc()).to_lowercase(),
                |number| if number.abs() < LONG { number.to_string() } else { text.clone() },
            );
            Some((quoted(seen.insert(meaning, text)?), quoted(text)))
        })?;
        let name = quoted(schema.features.as_ref()?.get(at)?);
        Some(format!(
            "in the column {name}, {first} and {second} are taken as two categories; if they are one, spell them alike"
        ))
    };
    schema.categories.iter().filter_map(doubt).take(8).collect()
}

/// What a cell is equal to, whatever its spelling.
#[derive(PartialEq, Eq, Hash)]
enum Value {
    Word(String),
    Whole(String),
    Number(u64),
    /// A fraction as single precision keeps it.
    Single(u32),
    Time(u64),
}

/// From the most specific to the least. A declared string has no number but a plain whole one.
fn values(text: &str, number: Option<f64>) -> Vec<Value> {
    // Python shows bytes so, and pandas writes them so.
    let bytes = text.strip_prefix("b'").and_then(|rest| rest.strip_suffix('\''));
    let text = one_line(bytes.unwrap_or(text));
    let number = number.filter(|number| number.abs() < LONG).map(|number| number + 0.0);
    let fraction = number.filter(|number| number.fract() != 0.0);
    let values = [
        Some(Value::Word(identity(&text).into())),
        plain_whole(&text, '.').map(|whole| Value::Whole(whole.into())),
        number.map(|number| Value::Number(number.to_bits())),
        fraction.map(|number| Value::Single((number as f32).to_bits())),
        days_in(&text).map(|days| Value::Time(days.to_bits())),
    ];
    values.into_iter().flatten().collect()
}

/// The categories of one of a model's features.
pub(super) struct Categories<'a> {
    /// NaN for a spelling of a missing value.
    spelled: HashMap<&'a str, f64>,
    /// `None` where several categories have the value, as 1.1 and 1.10 do.
    valued: HashMap<Value, Option<f64>>,
    imputes: bool,
    /// Whether training may have had more than it kept, so that others are to be expected.
    is_cut: bool,
}

impl<'a> Categories<'a> {
    /// `None` unless the feature `at` is text.
    pub fn new(schema: &'a Schema, at: usize, imputes: bool) -> Option<Self> {
        let listed =
            schema.categories.get(&at)?.iter().map(String::as_str).zip((0..).map(f64::from));
        let mut valued = HashMap::new();
        for (text, position) in listed.clone() {
            let number = Decimal::Point.number(text).or_else(|| Decimal::Comma.number(text));
            for value in values(text, number) {
                valued.entry(value).and_modify(|own| *own = None).or_insert(Some(position));
            }
        }
        let others = schema.spellings.get(&at).into_iter().flatten();
        let others = others.map(|(text, own)| (&**text, own.map_or(f64::NAN, |own| own as f64)));
        Some(Self {
            spelled: others.chain(listed).collect(),
            valued,
            imputes,
            is_cut: schema.categories[&at].len() >= limits::CATEGORIES,
        })
    }

    /// Each row's position among them: NaN if it is missing, and −1 if it is none of them.
    pub fn positions(&self, column: &Column, warnings: &mut Vec<String>) -> Vec<f64> {
        let texts = column.texts();
        let levels = Vec::from_iter(
            (0..texts.levels().len()).map(|code| self.position(&texts, code, column.declared)),
        );
        let unknown = texts.levels().iter().zip(&levels).filter(|(_, own)| **own == UNKNOWN);
        let unknown = Vec::from_iter(unknown.map(|(text, _)| quoted(text)));
        warnings.extend((!unknown.is_empty() && !self.is_cut).then(|| {
            let (name, unknown) = (quoted(&column.name), abridged(unknown, 8));
            format!("the column {name} has categories that training lacked, which count as none of the known ones: {unknown}")
        }));
        texts.codes().iter().map(|&code| levels[code]).collect()
    }

    fn position(&self, texts: &Texts, code: usize, declared: Declared) -> f64 {
        let (text, is_gap) = (&texts.levels()[code], texts.is_gap(code));
        if text.is_empty() {
            // Delimited text has one spelling for an empty string and a missing value.
            let may_be_string = !is_gap || !self.imputes && !texts.is_literal();
            let other = if is_gap || self.imputes { f64::NAN } else { UNKNOWN };
            return self.spelled.get("").copied().filter(|_| may_be_string).unwrap_or(other);
        }
        let by_value = || {
            let number = texts.number(text).filter(|_| declared != Declared::Text);
            values(text, number).iter().find_map(|value| self.valued.get(value).copied())?
        };
        let known = self.spelled.get(&**text).copied().or_else(by_value);
        known.unwrap_or(if is_gap { f64::NAN } else { UNKNOWN })
    }
}
