//! How the columns of a table become a model's features.

use std::collections::BTreeMap;

/// What is known of the data that a model was trained on.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Schema {
    /// The names of the features, in the model's order.
    pub features: Option<Vec<String>>,
    /// The name of the label column.
    pub label: Option<String>,
    /// For LIBSVM text, the index of the first feature: 0 or 1.
    pub first_index: Option<u32>,
    /// For each text feature, by its position among the features, its categories. A model takes a
    /// category's position in that list, or −1 for any other.
    pub categories: BTreeMap<usize, Vec<String>>,
}

impl Schema {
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
}
