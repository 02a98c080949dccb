//! Class labels of any type.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use crate::error::{Error, Result};

/// The name of a class. Booleans, integers, floats and text convert into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Label {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Float(f64),
    /// Text, kept as written.
    Text(String),
}

macro_rules! label_from {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Label {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
label_from!(Bool: bool);
label_from!(Integer: i8, i16, i32, i64, u8, u16, u32);
label_from!(Float: f32, f64);
label_from!(Text: &str, String, &String, char);

impl Label {
    /// The number that the label is or spells.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Bool(value) => Some(f64::from(*value)),
            Self::Integer(value) => Some(*value as f64),
            Self::Float(value) => Some(*value),
            Self::Text(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
        }
    }

    /// Its position among some classes: by itself, or else by its value as a number.
    #[doc(hidden)]
    pub fn position_in(&self, classes: &[Self]) -> Option<usize> {
        // Long whole numbers differ in digits that a float does not keep.
        let whole = |label: &Self| label.to_string().parse::<i128>().ok();
        let has_its_value = |class: &Self| match (whole(self), whole(class)) {
            (Some(own), Some(other)) => own == other,
            _ => self.as_number().is_some() && self.as_number() == class.as_number(),
        };
        classes
            .iter()
            .position(|class| class == self)
            .or_else(|| classes.iter().position(has_its_value))
    }

    fn kind(&self) -> u8 {
        match self {
            Self::Bool(_) => 0,
            Self::Integer(_) => 1,
            Self::Float(_) => 2,
            Self::Text(_) => 3,
        }
    }
}

impl Ord for Label {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            // Adding zero makes −0 and 0 one class.
            (Self::Float(a), Self::Float(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            _ => self.kind().cmp(&other.kind()),
        }
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Label {}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// The class of each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Labels {
    classes: Vec<Label>,
    indices: Vec<usize>,
}

impl Labels {
    /// One label for each row. Classes are sorted: by value if all of them spell numbers.
    pub fn new(labels: impl IntoIterator<Item = impl Into<Label>>) -> Self {
        let mut first_seen = BTreeMap::new();
        let mut indices = Vec::new();
        for label in labels {
            let next = first_seen.len();
            indices.push(*first_seen.entry(label.into()).or_insert(next));
        }
        let mut sorted: Vec<(Label, usize)> = first_seen.into_iter().collect();
        if sorted.iter().all(|(label, _)| label.as_number().is_some()) {
            let number = |label: &Label| label.as_number().unwrap_or_default();
            sorted.sort_by(|a, b| number(&a.0).total_cmp(&number(&b.0)));
        }
        let mut position = vec![0; sorted.len()];
        for (place, &(_, seen)) in sorted.iter().enumerate() {
            position[seen] = place;
        }
        indices.iter_mut().for_each(|index| *index = position[*index]);
        Self { classes: sorted.into_iter().map(|(label, _)| label).collect(), indices }
    }

    /// Classes in the caller's order, and for each row its position among them.
    pub fn from_indices(classes: Vec<Label>, indices: Vec<usize>) -> Result<Self> {
        if let Some(row) = indices.iter().position(|&index| index >= classes.len()) {
            let remedy = "it must be less than the number of classes";
            return Err(Error::value(row, "the class index", indices[row] as f64, remedy));
        }
        let mut sorted: Vec<&Label> = classes.iter().collect();
        sorted.sort();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::Data(format!("the class {} is listed twice", pair[0])));
        }
        Ok(Self { classes, indices })
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let indices = rows.iter().map(|&row| self.indices[row]).collect();
        Self { classes: self.classes.clone(), indices }
    }

    /// The distinct labels.
    pub fn classes(&self) -> &[Label] {
        &self.classes
    }

    /// Each row's position in [`classes`](Self::classes).
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }
}
