//! JSON Lines as a table: an object on each line, and a column for each key.

use std::collections::HashMap;
use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;

use crate::column::{Cells, Column, Declared, Form, Numbers, Texts, VectorCell, one_line};
use crate::error::{Result, quoted};
use crate::limits;
use crate::origin::Origin;
use crate::rows::Table;

/// The keys so far, in the order in which they came. A row that lacks one has a missing value.
#[derive(Default)]
pub(super) struct JsonLines {
    names: Vec<String>,
    positions: HashMap<String, usize>,
}

/// A list of numbers takes a quarter of the memory as one of its own.
#[derive(Clone)]
enum Cell {
    Vector(Vec<f64>),
    Other(Value),
}

const MISSING: Cell = Cell::Other(Value::Null);

impl JsonLines {
    /// An array of objects counts too, so that its error says what to do.
    pub fn recognise(head: &str) -> bool {
        head.trim_start()
            .trim_start_matches('[')
            .trim_start()
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
    }

    /// The rows of `text`, which starts at `line`.
    pub fn parse(&mut self, text: &str, line: usize, mut origin: Origin) -> Result<Table> {
        let mut columns: Vec<Vec<Cell>> = vec![Vec::new(); self.names.len()];
        let most_cells = limits::unpacked_bytes(text.len() as u64) as usize / size_of::<Cell>();
        for (line, text) in (line..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()) {
            let mut reader = serde_json::Deserializer::from_str(text);
            let fields =
                reader.deserialize_map(Fields).and_then(|fields| reader.end().map(|()| fields));
            let fields = fields.map_err(|cause| {
                let cause = cause.to_string().replace("line 1 column", "character");
                let remedy =
                    "give each line one object, with finite numbers, and null for a missing value";
                origin.line_error(line, format!("this is no JSON object ({cause}); {remedy}"))
            })?;
            let row = origin.lines.len();
            for (name, value) in fields {
                let position = *self.positions.entry(name.clone()).or_insert(self.names.len());
                if position == self.names.len() {
                    self.names.push(name);
                    columns.push(Vec::new());
                }
                if columns[position].len() > row {
                    let fault = format!(
                        "the key {} occurs twice; remove one",
                        quoted(&self.names[position])
                    );
                    return Err(origin.line_error(line, fault));
                }
                columns[position].resize(row, MISSING);
                columns[position].push(value.into());
            }
            if self.names.len() > limits::COLUMNS || (row + 1) * self.names.len() > most_cells {
                return Err(origin.line_error(
                    line,
                    "the rows have too few keys in common; use LIBSVM text for sparse rows",
                ));
            }
            origin.lines.push(line);
        }
        let column = |(name, mut cells): (&String, Vec<Cell>)| {
            cells.resize(origin.lines.len(), MISSING);
            let (cells, declared) = typed(cells);
            Column::new(one_line(name), cells, declared)
        };
        let columns = self.names.iter().zip(columns).map(column).collect();
        let mut table = Table::new(origin, columns)?;
        table.omits_missing = true;
        Ok(table)
    }
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        let number = |item: &Value| item.as_f64().or(item.is_null().then_some(f64::NAN));
        // An encoder that was given one text returns a matrix of one row.
        let items = value.as_array().map(|items| match &items[..] {
            [Value::Array(row)] => row,
            _ => items,
        });
        match items.and_then(|items| items.iter().map(number).collect()) {
            Some(values) => Self::Vector(values),
            None => Self::Other(value),
        }
    }
}

impl Cell {
    fn text(&self) -> String {
        match self {
            Self::Vector(values) => format!("{values:?}"),
            Self::Other(Value::Null) => String::new(),
            Self::Other(Value::String(text)) => one_line(text),
            Self::Other(other) => other.to_string(),
        }
    }

    fn into_vector(self) -> VectorCell {
        match self {
            Self::Vector(values) => Ok(values),
            Self::Other(Value::Null) => Ok(Vec::new()),
            other => Err(other.text()),
        }
    }
}

fn typed(cells: Vec<Cell>) -> (Cells, Declared) {
    if cells.iter().any(|cell| matches!(cell, Cell::Vector(values) if !values.is_empty())) {
        return (
            Cells::Vectors(cells.into_iter().map(Cell::into_vector).collect()),
            Declared::Nothing,
        );
    }
    let values =
        || cells.iter().map(|cell| if let Cell::Other(value) = cell { Some(value) } else { None });
    let are_all = |holds: fn(&Value) -> bool| {
        values().all(|value| value.is_some_and(|value| value.is_null() || holds(value)))
    };
    if are_all(Value::is_number) || are_all(Value::is_boolean) {
        let mut numbers = Numbers::default();
        for value in values().flatten() {
            let whole = value
                .as_number()
                .and_then(|number| number.as_i128())
                .or(value.as_bool().map(i128::from));
            match value.as_f64().filter(|_| whole.is_none()) {
                Some(number) => numbers.push(number),
                None => numbers.push_integer(whole),
            }
        }
        let form = if are_all(Value::is_number) { Form::Plain } else { Form::Boolean };
        return (Cells::Numbers(numbers.in_form(form)), Declared::Nothing);
    }
    let mut texts = Texts::literal();
    for cell in &cells {
        match cell {
            Cell::Other(Value::String(text)) => texts.push_string(text),
            other => texts.push(&other.text()),
        };
    }
    // A string among numbers may be a stray, which the cells must tell.
    let declared =
        match (are_all(Value::is_string), are_all(|value| !value.is_array() && !value.is_object()))
        {
            (true, _) => Declared::Text,
            (_, true) => Declared::Nothing,
            _ => Declared::NESTED,
        };
    (Cells::Texts(texts), declared)
}

/// Reads an object's fields in their order, which the library's own map does not keep.
struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
