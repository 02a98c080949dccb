//! The values of options, and their conversion to and from the library's types.

use std::fmt;

use margrave::internal::{KernelName, Named, rounded};
use margrave::{ClassWeight, Formulation, Gamma, Kernel, Label, LinearLoss, Svm};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::OptionValue::{Count, Flag, Number, Weights, Word};

/// One value of any option.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum OptionValue {
    Flag(bool),
    Count(u64),
    Number(f64),
    Word(String),
    Weights(Vec<(Label, f64)>),
}

impl OptionValue {
    /// The value that a text spells. Classes stay texts.
    pub fn parse(text: &str) -> Self {
        let weight = |entry: &str| {
            let (class, weight) = entry.rsplit_once('=')?;
            Some((class.trim().into(), weight.trim().parse().ok()?))
        };
        let weights = || text.split(',').map(weight).collect::<Option<_>>().map(Weights);
        let number = text.parse().map(Count).or_else(|_| text.parse().map(Number));
        number.ok().or_else(weights).unwrap_or_else(|| Word(text.into()))
    }
}

impl fmt::Display for OptionValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Flag(flag) => flag.fmt(f),
            Count(count) => count.fmt(f),
            Number(number) => rounded(*number, 17).fmt(f),
            Word(word) => word.fmt(f),
            Weights(all) => {
                Vec::from_iter(all.iter().map(|(class, w)| format!("{class}={w}"))).join(",").fmt(f)
            }
        }
    }
}

/// What JSON has no type for, such as infinity, is written as its text.
impl Serialize for OptionValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Flag(flag) => serializer.serialize_bool(flag),
            Count(count) => serializer.serialize_u64(count),
            Number(number) if number.is_finite() => serializer.serialize_f64(number),
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for OptionValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Bool(flag) => Flag(flag),
            serde_json::Value::String(text) => Self::parse(&text),
            other => Self::parse(&other.to_string()),
        })
    }
}

/// The library's type for the values of an option.
pub trait Kind: Sized {
    /// What it takes besides its words.
    const NOUN: Option<&str> = None;

    fn words() -> Vec<&'static str> {
        Vec::new()
    }

    fn read(value: &OptionValue) -> Option<Self>;

    /// `None` for a value that means the same as leaving the option out.
    fn value(&self) -> Option<OptionValue>;
}

/// Marks a [`Named`] type as that of an option.
pub trait Choice: Named {}

impl<T: Choice> Kind for T {
    fn words() -> Vec<&'static str> {
        T::NAMES.iter().map(|entry| entry.0).collect()
    }

    fn read(value: &OptionValue) -> Option<Self> {
        if let Word(word) = value { T::from_name(word) } else { None }
    }

    fn value(&self) -> Option<OptionValue> {
        Some(Word(self.name().into()))
    }
}

pub(super) const BOOLEAN: Option<&str> = Some("a boolean");

impl Kind for bool {
    const NOUN: Option<&str> = BOOLEAN;

    fn read(value: &OptionValue) -> Option<Self> {
        if let Flag(flag) = *value { Some(flag) } else { None }
    }

    fn value(&self) -> Option<OptionValue> {
        self.then_some(Flag(true))
    }
}

impl Kind for f64 {
    const NOUN: Option<&str> = Some("a number");

    fn read(value: &OptionValue) -> Option<Self> {
        match *value {
            Count(count) => Some(count as f64),
            Number(number) => Some(number),
            _ => None,
        }
    }

    fn value(&self) -> Option<OptionValue> {
        Some(Number(*self))
    }
}

macro_rules! counts {
    ($($type:ty),*) => {$(
        impl Kind for $type {
            const NOUN: Option<&str> = Some("a whole number");

            fn read(value: &OptionValue) -> Option<Self> {
                if let Count(count) = *value { count.try_into().ok() } else { None }
            }

            fn value(&self) -> Option<OptionValue> {
                Some(Count(*self as u64))
            }
        }
    )*};
}
counts!(u32, u64, usize);

impl Kind for Gamma {
    const NOUN: Option<&str> = f64::NOUN;

    fn words() -> Vec<&'static str> {
        vec!["scale", "auto"]
    }

    fn read(value: &OptionValue) -> Option<Self> {
        match value {
            Word(word) if word == "scale" => Some(Self::Scale),
            Word(word) if word == "auto" => Some(Self::Auto),
            _ => f64::read(value).map(Self::Value),
        }
    }

    fn value(&self) -> Option<OptionValue> {
        Some(match *self {
            Self::Value(number) => Number(number),
            Self::Auto => Word("auto".into()),
            _ => Word("scale".into()),
        })
    }
}

impl Kind for ClassWeight {
    const NOUN: Option<&str> =
        Some("CLASS=WEIGHT pairs such as yes=5,no=1 with no negative weight");

    fn words() -> Vec<&'static str> {
        vec!["balanced"]
    }

    fn read(value: &OptionValue) -> Option<Self> {
        match value {
            Word(word) if word == "balanced" => Some(Self::Balanced),
            Weights(all) => Some(Self::Given(all.clone())),
            _ => None,
        }
    }

    fn value(&self) -> Option<OptionValue> {
        match self {
            Self::Balanced => Some(Word("balanced".into())),
            Self::Given(all) => Some(Weights(all.clone())),
            _ => None,
        }
    }
}

/// A field that holds the values of an option.
pub trait Field {
    fn values(&self) -> Vec<OptionValue>;

    /// Sets the value, or adds it to a list. `None` if it is of another type.
    fn put(&mut self, value: &OptionValue) -> Option<()>;
}

impl<T: Kind> Field for T {
    fn values(&self) -> Vec<OptionValue> {
        Vec::from_iter(self.value())
    }

    fn put(&mut self, value: &OptionValue) -> Option<()> {
        T::read(value).map(|own| *self = own)
    }
}

impl<T: Kind> Field for Option<T> {
    fn values(&self) -> Vec<OptionValue> {
        self.iter().filter_map(T::value).collect()
    }

    fn put(&mut self, value: &OptionValue) -> Option<()> {
        T::read(value).map(|own| *self = Some(own))
    }
}

impl<T: Kind> Field for Vec<T> {
    fn values(&self) -> Vec<OptionValue> {
        self.iter().filter_map(T::value).collect()
    }

    fn put(&mut self, value: &OptionValue) -> Option<()> {
        T::read(value).map(|own| self.push(own))
    }
}

/// A kernel is set by its name. Its parameters are options of their own, which are set afterwards.
impl Field for Kernel {
    fn values(&self) -> Vec<OptionValue> {
        Vec::from_iter(self.name().map(|name| Word(name.name().into())))
    }

    fn put(&mut self, value: &OptionValue) -> Option<()> {
        let Word(word) = value else { return None };
        KernelName::from_name(word).map(|name| *self = name.kernel(Gamma::Scale, 0, 0.0))
    }
}

/// The loss of a machine with a kernel, whose name goes by the formulation. A plain one, and the one that
/// a basis always has, are not shown.
impl Field for Svm {
    fn values(&self) -> Vec<OptionValue> {
        let loss = match self.formulation {
            Formulation::Svc => LinearLoss::SquaredHinge,
            _ => LinearLoss::SquaredEpsilonInsensitive,
        };
        Vec::from_iter(loss.value().filter(|_| self.squared_loss && self.basis.is_none()))
    }

    fn put(&mut self, value: &OptionValue) -> Option<()> {
        LinearLoss::read(value).map(|loss| self.squared_loss = loss.is_squared())
    }
}

/// How many values an option takes: a `Vec` is a list, and all else is one.
pub trait Arity {
    const IS_LIST: bool = false;
    type Item: Kind;
    /// What holds one of its values.
    type One;
}

impl<T: Kind> Arity for T {
    type Item = T;
    type One = T;
}

impl<T: Kind> Arity for Option<T> {
    type Item = T;
    type One = Option<T>;
}

impl<T: Kind> Arity for Vec<T> {
    const IS_LIST: bool = true;
    type Item = T;
    type One = Option<T>;
}
