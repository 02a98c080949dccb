//! Weka's ARFF, dense and sparse: typed attributes, and then one row on each line.

use std::collections::HashSet;

use super::source::Text;
use crate::column::{Cells, Column, Decimal, Declared, Numbers, Texts, finite_number};
use crate::error::{Result, quoted};
use crate::limits;
use crate::origin::Origin;
use crate::rows::Table;

pub(super) struct Arff {
    attributes: Vec<Attribute>,
    /// What follows `@data` on its line, with that line's number, until it has been read.
    first_row: Option<(usize, String)>,
}

struct Attribute {
    name: String,
    declared: Declared,
    /// The values of a nominal attribute.
    values: HashSet<String>,
    /// What a sparse row leaves out: 0, or the first of those values.
    omitted: String,
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    /// A question mark without quotes.
    Missing,
    Open,
    Close,
}

impl Arff {
    pub fn recognise(head: &str) -> bool {
        content(head, 1).next().is_some_and(|(_, line)| after("@relation", line).is_some())
    }

    /// Also moves `text` on to its first row.
    pub fn new(text: &mut Text, origin: &Origin) -> Result<Self> {
        let (first, mut lines, mut seen) = (text.line, 1000, 0);
        while !content(text.peek(lines)?, first).any(|(_, line)| after("@data", line).is_some()) {
            if std::mem::replace(&mut seen, text.peek(lines)?.len()) == seen {
                return Err(origin.error("the ARFF file has no @data line; add it above the rows"));
            }
            lines = 4 * lines.max(text.peek(lines)?.lines().count());
        }
        let (mut attributes, mut last, mut first_row) = (Vec::new(), first, None);
        for (number, line) in content(text.peek(lines)?, first).skip(1) {
            last = number;
            if let Some(rest) = after("@data", line) {
                first_row = content(rest, number).next().map(|(_, row)| (number, row.into()));
                break;
            }
            attributes
                .push(Attribute::new(line).map_err(|fault| origin.line_error(number, fault))?);
        }
        text.skip_lines(last + 1 - first)?;
        Ok(Self { attributes, first_row })
    }

    /// The rows of `text`, which starts at `line`.
    pub fn parse(&mut self, text: &str, line: usize, mut origin: Origin) -> Result<Table> {
        // Sparse rows are held with their zeros.
        let cells = content(text, line).count() as u64 * self.attributes.len() as u64;
        if cells > limits::unpacked_bytes(text.len() as u64)
            || cells > limits::TEXT_BYTES / size_of::<f64>() as u64
        {
            return Err(origin
                .error("with its zeros filled in it would be too large; save it as LIBSVM text"));
        }
        let mut columns: Vec<Column> = self.attributes.iter().map(Attribute::column).collect();
        let (first_row, mut weights) = (self.first_row.take(), Vec::new());
        let first_row = first_row.iter().map(|(number, row)| (*number, row.as_str()));
        for (number, line) in first_row.chain(content(text, line)) {
            let weight = self.push_row(line, &mut columns);
            weights.push(weight.map_err(|fault| origin.line_error(number, fault))?);
            origin.lines.push(number);
        }
        let weight = weights.iter().any(Option::is_some).then(|| {
            let mut name = String::from("weight");
            while columns.iter().any(|column| column.name.eq_ignore_ascii_case(&name)) {
                name.insert_str(0, "row_");
            }
            let weights = Vec::from_iter(weights.iter().map(|weight| weight.unwrap_or(1.0)));
            let declared = Declared::Unfit("holds the weights of the rows");
            columns.push(Column::new(&name, Cells::Numbers(weights.into()), declared));
            name
        });
        let mut table = Table::new(origin, columns)?;
        table.weight = weight;
        Ok(table)
    }

    /// Returns the row's weight, if it has one.
    fn push_row(&self, line: &str, columns: &mut [Column]) -> Result<Option<f64>, String> {
        let tokens = tokens(line)?;
        let (tokens, weight) = match &tokens[..] {
            [row @ .., Token::Open, Token::Word(weight), Token::Close] if !row.is_empty() => {
                let fault = || format!("the weight {} is no number; correct it", quoted(weight));
                (row, Some(finite_number(weight).ok_or_else(fault)?))
            }
            row => (row, None),
        };
        let mut cells: Vec<Option<&Token>> = vec![None; columns.len()];
        match tokens {
            [Token::Open, pairs @ .., Token::Close] => {
                for pair in pairs.chunks(2) {
                    let index = if let [Token::Word(index), _] = pair {
                        index.parse::<usize>().ok()
                    } else {
                        None
                    };
                    let cell =
                        index.and_then(|index| cells.get_mut(index)).filter(|cell| cell.is_none());
                    *cell.ok_or("a sparse row holds pairs of an attribute's number, from 0, and its value, each once")? = pair.last();
                }
            }
            dense if dense.len() == cells.len() => cells = dense.iter().map(Some).collect(),
            dense => {
                return Err(format!(
                    "this row has {} values for {} attributes; write ? for a missing one",
                    dense.len(),
                    cells.len()
                ));
            }
        }
        let mut all = self.attributes.iter().zip(cells).zip(columns);
        all.try_for_each(|((attribute, cell), column)| attribute.push(cell, column))?;
        Ok(weight)
    }
}

impl Attribute {
    fn new(line: &str) -> Result<Self, String> {
        let fault = || {
            format!(
                "{} is no @attribute with a name and a type that can be read: numeric, a list of values, string or date",
                quoted(line)
            )
        };
        let tokens = tokens(after("@attribute", line).ok_or_else(fault)?)?;
        let word =
            |token: &Token| if let Token::Word(word) = token { word.clone() } else { "?".into() };
        let (name, declared, values) = match &tokens[..] {
            [name, Token::Open, values @ .., Token::Close] => {
                (name, Declared::Categories, values.iter().map(word).collect())
            }
            [name, Token::Word(kind), ..] => match &*kind.to_lowercase() {
                "numeric" | "real" | "integer" => (name, Declared::Nothing, Vec::new()),
                "string" => (name, Declared::Text, Vec::new()),
                "date" => (name, Declared::TIME, Vec::new()),
                _ => return Err(fault()),
            },
            _ => return Err(fault()),
        };
        let omitted = values
            .first()
            .cloned()
            .unwrap_or_else(|| if declared == Declared::Nothing { "0" } else { "" }.into());
        Ok(Self { name: word(name), declared, values: values.into_iter().collect(), omitted })
    }

    fn column(&self) -> Column {
        let cells = match self.declared {
            Declared::Nothing => Cells::Numbers(Numbers::default()),
            _ => Cells::Texts(Texts::literal()),
        };
        Column::new(&self.name, cells, self.declared)
    }

    fn push(&self, token: Option<&Token>, column: &mut Column) -> Result<(), String> {
        let text = match token {
            None => &self.omitted,
            Some(Token::Word(word)) => word,
            Some(Token::Missing) => "",
            Some(Token::Open | Token::Close) => {
                return Err("a brace is out of place; put it in quotes".into());
            }
        };
        let fits = match &mut column.cells {
            Cells::Numbers(numbers) => numbers.push_text(text, Decimal::Point),
            Cells::Vectors(_) => false,
            Cells::Texts(texts) => {
                match token {
                    Some(Token::Word(word)) => texts.push_value(word, word),
                    _ => texts.push(text),
                };
                self.declared != Declared::Categories
                    || text.is_empty()
                    || self.values.contains(text)
            }
        };
        let (text, name) = (|| quoted(text), || quoted(&self.name));
        fits.then_some(()).ok_or_else(|| {
            format!(
                "{} is no value of the attribute {}; correct it, or its declaration",
                text(),
                name()
            )
        })
    }
}

/// The lines that are neither blank nor comments, each with its number.
fn content(text: &str, first: usize) -> impl Iterator<Item = (usize, &str)> {
    (first..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('%'))
}

fn after<'a>(keyword: &str, line: &'a str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(keyword.len())?;
    (start.eq_ignore_ascii_case(keyword) && !rest.starts_with(char::is_alphanumeric))
        .then_some(rest)
}

/// Commas and spaces separate, either kind of quote protects, and % starts a comment.
fn tokens(line: &str) -> Result<Vec<Token>, String> {
    let is_separator = |letter: &char| *letter == ',' || letter.is_whitespace();
    let (mut letters, mut tokens) = (line.chars().peekable(), Vec::new());
    while let Some(first) = letters.find(|letter| !is_separator(letter)) {
        let mut word = String::new();
        tokens.push(match first {
            '%' => break,
            '{' => Token::Open,
            '}' => Token::Close,
            '\'' | '"' => loop {
                match letters
                    .next()
                    .ok_or("a quote opens here and is not closed; close it or remove it")?
                {
                    letter if letter == first => break Token::Word(word),
                    '\\' => word.extend(
                        letters
                            .next()
                            .map(|letter| if "ntr".contains(letter) { ' ' } else { letter }),
                    ),
                    letter => word.push(letter),
                }
            },
            _ => {
                word.push(first);
                word.extend(std::iter::from_fn(|| {
                    letters.next_if(|c| !is_separator(c) && !"{}%".contains(*c))
                }));
                if word == "?" { Token::Missing } else { Token::Word(word) }
            }
        });
    }
    Ok(tokens)
}
