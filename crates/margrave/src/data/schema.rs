//! How the columns of a table become a model's features.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Encoding;

/// What is known of the data that a model was trained on.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Schema {
    /// The names of the features, in the model's order. The coordinates of a vector are `name[0]`,
    /// `name[1]` and so on.
    pub features: Option<Vec<String>>,
    /// The name of the label column.
    pub label: Option<String>,
    /// For LIBSVM text, the index of the first feature: 0 or 1.
    pub first_index: Option<u32>,
    /// For each text feature, by its position among the features, its categories. A model takes a
    /// category's position in that list, or −1 for any other.
    pub categories: BTreeMap<usize, Vec<String>>,
    /// For a text feature, the other spellings that training saw, each with the position of its
    /// category, or `None` if it stood for a missing value.
    pub spellings: BTreeMap<usize, Vec<(String, Option<usize>)>>,
    /// The positions of the features that are durations in days, or times in days since 1970.
    /// `None` if nothing is known of that.
    pub times: Option<Vec<usize>>,
    /// Those of them that are dates, which also give their month, day, weekday and hour. Each has the
    /// format that its text had in training, or none if that was ISO's or the column had a type.
    pub dates: BTreeMap<usize, String>,
    /// The name of each column of vectors, and the features that it fills, in their order.
    pub vectors: Vec<(String, Range<usize>)>,
    /// The last features are error bars, each of the feature at this position.
    pub errors: Vec<usize>,
    /// Whether missing values are filled in by default, and not because the user asked for that.
    pub fills_by_default: bool,
}

impl Schema {
    /// The table's columns, each with the features that it fills; none if they have no names.
    #[doc(hidden)]
    pub fn columns(&self) -> Vec<(&str, Range<usize>)> {
        let (mut columns, mut vectors, mut at) = (Vec::new(), self.vectors.iter().peekable(), 0);
        while let Some(name) = self.features.as_ref().and_then(|names| names.get(at)) {
            let vector = vectors.next_if(|vector| vector.1.start == at && !vector.1.is_empty());
            let (name, span) =
                vector.map_or((name, at..at + 1), |(name, span)| (name, span.clone()));
            at = span.end;
            columns.push((name.as_str(), span));
        }
        columns
    }

    /// Their names, if they have any.
    #[doc(hidden)]
    pub fn column_names(&self) -> Option<Vec<String>> {
        self.features
            .as_ref()
            .map(|_| self.columns().into_iter().map(|column| column.0.into()).collect())
    }

    /// The same, without the error bars.
    #[doc(hidden)]
    pub fn value_names(&self) -> Option<Vec<String>> {
        let mut names = self.column_names()?;
        names.truncate(names.len().saturating_sub(self.errors.len()));
        Some(names)
    }

    /// The names of the error bars, each with that of its feature; none if they have no names.
    #[doc(hidden)]
    pub fn error_names(&self) -> Vec<(&str, &str)> {
        let names = self.features.as_deref().unwrap_or_default();
        let own = &names[names.len().saturating_sub(self.errors.len())..];
        own.iter()
            .zip(&self.errors)
            .filter_map(|(name, &of)| Some((&**name, &**names.get(of)?)))
            .collect()
    }

    /// What these features need before a kernel can see them.
    #[doc(hidden)]
    pub fn encoding(&self, imputes: bool) -> Encoding {
        let vectors = self.vectors.iter().map(|vector| vector.1.clone()).collect();
        let (categorical, errors) =
            (self.categories.keys().copied().collect(), self.errors.clone());
        Encoding {
            categorical,
            imputes: imputes || !errors.is_empty(),
            dates: self.dates.keys().copied().collect(),
            vectors,
            errors,
            ..Encoding::default()
        }
    }

    /// The column in which to look for the truth.
    #[doc(hidden)]
    pub fn label_name(&self) -> &str {
        self.label.as_deref().unwrap_or("label")
    }
}

/// The features that a model takes, whether or not it is trained yet.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Input<'a> {
    /// Their names and categories.
    pub schema: &'a Schema,
    /// Their number.
    pub width: usize,
    /// Whether they are the values of a kernel.
    pub is_precomputed: bool,
    /// Whether NaN may stand for a missing one.
    pub imputes: bool,
}

impl<'a> Input<'a> {
    #[doc(hidden)]
    pub fn new(schema: &'a Schema, width: usize, is_precomputed: bool, imputes: bool) -> Self {
        Self { schema, width, is_precomputed, imputes }
    }

    /// Whether rows of empty cells below a table are to be predicted. Spreadsheets leave such rows,
    /// and among several features they are far likelier than a row that lacks every one.
    #[doc(hidden)]
    pub fn takes_trailing_blanks(&self) -> bool {
        const FEW_FEATURES: usize = 2;
        self.imputes && (!self.schema.fills_by_default || self.width <= FEW_FEATURES)
    }
}
