//! A column in which each cell is a list of numbers, such as an embedding.

use std::collections::{BTreeMap, HashMap};

use margrave::internal::quoted;

use super::{Form, Numbers};

#[derive(Clone, Debug, Default)]
pub struct Vectors {
    /// End to end, in single precision if that loses nothing, so that every format gives one model.
    values: Numbers,
    ends: Vec<usize>,
    /// The cells that are no vectors. Like the missing ones, they have no values.
    strays: BTreeMap<usize, String>,
}

/// A cell as its values, which are none if it is missing; or as its text, if it is no vector.
pub type VectorCell = Result<Vec<f64>, String>;

impl Vectors {
    /// `ends` ascend to the number of values.
    pub fn new(values: Numbers, ends: Vec<usize>) -> Self {
        let is_single = values.is_single()
            || values.iter().all(|value| f64::from(value as f32) == value || value.is_nan());
        let values = if is_single && !values.is_single() {
            Vec::from_iter(values.iter().map(|value| value as f32)).into()
        } else {
            values
        };
        Self { values: values.in_form(Form::Float), ends, strays: BTreeMap::new() }
    }

    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    /// Those of all rows, end to end.
    pub fn values(&self) -> &Numbers {
        &self.values
    }

    fn row(&self, row: usize) -> impl ExactSizeIterator<Item = f64> {
        let start = row.checked_sub(1).map_or(0, |above| self.ends[above]);
        (start..self.ends[row]).map(|at| self.values.get(at))
    }

    /// The most frequent length, other than 0; of equals, the one that comes first.
    pub fn width(&self) -> usize {
        let lengths =
            || (0..self.rows()).map(|row| self.row(row).len()).filter(|&length| length > 0);
        let mut counts = HashMap::new();
        lengths().for_each(|length| *counts.entry(length).or_insert(0) += 1);
        lengths().rev().max_by_key(|length| counts[length]).unwrap_or(0)
    }

    /// Whether a row has no vector, or one with a hole.
    pub fn is_missing(&self, row: usize) -> bool {
        !self.strays.contains_key(&row)
            && (self.row(row).len() == 0 || self.row(row).any(f64::is_nan))
    }

    /// Why a row is not a finite vector of this width.
    pub fn fault(&self, row: usize, width: usize) -> Option<String> {
        let stray = self.row(row).enumerate().find(|(_, value)| !value.is_finite());
        Some(match (self.strays.get(&row), self.row(row).len(), stray) {
            (Some(text), ..) if text.contains("...") => {
                "the vector was cut short with \"...\" when it was printed; write all its numbers".into()
            }
            (Some(text), ..) => format!("{} is not a vector such as [0.1, 0.2]; correct it", quoted(text)),
            (_, 0, _) => "the vector is missing or empty; fill it in, or leave such rows out with `missing=drop`".into(),
            (_, length, _) if length != width => {
                format!("the vector has {length} numbers, and it must have {width}; correct it")
            }
            (.., Some((at, value))) => {
                format!("the vector has {value} at position {at} (from 0); its numbers must be finite")
            }
            _ => return None,
        })
    }

    /// With every digit that reading it back needs.
    pub fn spelling(&self, row: usize) -> String {
        match self.cell(row) {
            Ok(values) if values.is_empty() => String::new(),
            Ok(values) => format!("{values:?}"),
            Err(text) => text,
        }
    }

    fn cell(&self, row: usize) -> VectorCell {
        self.strays.get(&row).cloned().map_or_else(|| Ok(self.row(row).collect()), Err)
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        rows.iter().map(|&row| self.cell(row)).collect()
    }
}

impl FromIterator<VectorCell> for Vectors {
    fn from_iter<I: IntoIterator<Item = VectorCell>>(cells: I) -> Self {
        let (mut values, mut ends, mut strays) = (Vec::<f64>::new(), Vec::new(), BTreeMap::new());
        for (row, cell) in cells.into_iter().enumerate() {
            match cell {
                Ok(own) => values.extend(own),
                Err(text) => _ = strays.insert(row, text),
            }
            ends.push(values.len());
        }
        Self { strays, ..Self::new(values.into(), ends) }
    }
}

/// The items of a list in brackets, with commas between them or, as NumPy prints them, spaces.
fn items(text: &str) -> Option<impl Iterator<Item = &str>> {
    let mut inner = printed_list(text).strip_prefix('[')?.strip_suffix(']')?.trim();
    // An encoder that was given one text returns a matrix of one row.
    let row = inner.trim_start_matches(['[', ' ']).trim_end_matches([']', ' ']);
    if !row.contains(['[', ']']) && inner.matches('[').count() == inner.matches(']').count() {
        inner = row.trim();
    }
    let has_commas = inner.contains(',');
    let parts = inner.split(move |c: char| if has_commas { c == ',' } else { c.is_whitespace() });
    Some(parts.map(str::trim).filter(move |part| has_commas || !part.is_empty()))
}

/// The list in `array([0.1, 0.2], dtype=float32)` or `tensor([0.1, 0.2])`; any other text as it is.
fn printed_list(text: &str) -> &str {
    let call = ["array(", "tensor("].iter().find_map(|name| text.strip_prefix(name));
    call.and_then(|rest| Some(&rest[..=rest.rfind(']')?])).unwrap_or(text)
}

/// A Python list of NumPy's numbers prints each as `np.float32(0.1)`.
fn item_value(item: &str) -> Option<f64> {
    let typed = item.strip_prefix("np.").and_then(|call| call.split_once('(')?.1.strip_suffix(')'));
    let text = typed.unwrap_or(item);
    fast_float2::parse(text).ok().or(matches!(text, "null" | "None" | "NA").then_some(f64::NAN))
}

/// Whether a text is meant as a vector, although it may be a faulty one.
pub fn is_vector(text: &str) -> bool {
    items(text).and_then(|mut items| item_value(items.next()?)).is_some()
}

pub fn parse_vector(text: &str) -> VectorCell {
    items(text).and_then(|items| items.map(item_value).collect()).ok_or_else(|| text.into())
}
