//! From a file's name to a data set, or to a model's features, with every guess left to the reader.

use std::path::Path;

use margrave::{Dataset, Input, Matrix, Schema};

use crate::error::Result;
use crate::read::{BlankRows, ReadOptions, Reader};
use crate::roles::{Query, Roles, Target};
use crate::rows::Data;

/// Rows to learn from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Labelled {
    /// Every column that is fit to be a feature. A model that is trained on it encodes those of text.
    pub dataset: Dataset<'static>,
    /// How to find the same features in other data.
    pub schema: Schema,
    /// What is doubtful or left out, one sentence each.
    pub warnings: Vec<String>,
}

/// Reads a file whose column `label` holds classes. LIBSVM text has its labels in front.
pub fn read_labelled(path: impl AsRef<Path>, label: &str) -> Result<Labelled> {
    read(path.as_ref(), label, Target::Classes)
}

/// Reads a file whose column `target` holds numbers, for regression.
pub fn read_with_target(path: impl AsRef<Path>, target: &str) -> Result<Labelled> {
    read(path.as_ref(), target, Target::Numbers)
}

/// Reads the features that a model takes, by their names if it knows them.
pub fn read_features(path: impl AsRef<Path>, input: Input) -> Result<Matrix<'static>> {
    let blank_rows = if input.takes_trailing_blanks() { BlankRows::Kept } else { BlankRows::Inner };
    let options = ReadOptions { blank_rows, ..ReadOptions::default() };
    let options = options.expecting(input.schema).keeping([input.schema.label_name()]);
    Ok(Query::new(Reader::open(path.as_ref(), &options)?.all()?, input.into(), None)?.features)
}

fn read(path: &Path, label: &str, target: Target) -> Result<Labelled> {
    let mut data = Reader::open(path, &ReadOptions::default().keeping([label]))?.all()?;
    let label = matches!(data, Data::Table(_)).then(|| label.into());
    let training = Roles { label, target, ..Roles::default() }.apply(&mut data, false)?;
    Ok(Labelled { dataset: training.dataset, schema: training.schema, warnings: training.warnings })
}
