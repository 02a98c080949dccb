//! Features together with what is known about each row.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;

use super::{Encoding, Labels, Matrix, Quality, Targets};
use crate::error::{Error, Result};

/// Rows to learn from: features and targets, and optionally weights and quality.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    features: Matrix<'a>,
    targets: Targets,
    weights: Option<Vec<f64>>,
    quality: Option<Quality>,
    /// For each row, a number that the rows of its group share.
    groups: Option<Vec<usize>>,
    /// Whether a fit learns one class for each row, although the labels are soft.
    learns_hard_labels: bool,
    /// Whether a one-class fit learns only the rows of the class 1.
    learns_inliers: bool,
    pub(crate) encoding: Encoding,
    /// If the rows are copies that stand for soft labels: the row of each, and the number of those rows.
    pub(crate) sources: Option<(Vec<usize>, usize)>,
}

impl<'a> Dataset<'a> {
    /// Rows with their targets, which are usually [`Labels`].
    pub fn new(features: Matrix<'a>, targets: impl Into<Targets>) -> Result<Self> {
        let data = Self {
            features,
            targets: targets.into(),
            weights: None,
            quality: None,
            groups: None,
            learns_hard_labels: false,
            learns_inliers: false,
            encoding: Encoding::default(),
            sources: None,
        };
        data.check_length("labels", data.targets.rows())?;
        Ok(data)
    }

    /// Rows for a one-class model, each taken to be of the class 1 and none of −1.
    pub fn unlabelled(features: Matrix<'a>) -> Result<Self> {
        let labels = Labels::from_indices(vec![(-1).into(), 1.into()], vec![1; features.rows()])?;
        Self::new(features, labels)
    }

    /// Gives each row a weight: n acts as n copies of the row, and 0 as its absence.
    pub fn with_weights(mut self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        self.check_length("weights", weights.len())?;
        if let Some(row) = weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            let remedy = "weights must be finite and not negative";
            return Err(Error::value(row, "the weight", weights[row], remedy));
        }
        self.weights = Some(weights);
        Ok(self.with_own_labels())
    }

    /// Says that the last columns of the features are error bars: the first of them is the standard
    /// error of the feature `of[0]`, and so on. A feature may have two, an upper and a lower; signs
    /// do not count. Rows to predict need the same columns.
    ///
    /// NaN may then stand for a missing feature, or for an error bar of the usual size.
    pub fn with_errors(mut self, of: impl Into<Vec<usize>>) -> Result<Self> {
        let (of, columns) = (of.into(), self.features.columns());
        if let Some(feature) =
            of.iter().find(|&&feature| feature >= columns.saturating_sub(of.len()))
        {
            return Err(Error::Data(format!(
                "an error bar is of column {feature}, which is no feature; of the {columns} columns, the last {} must be the error bars",
                of.len()
            )));
        }
        self.encoding.imputes |= !of.is_empty();
        self.encoding.errors = of;
        Ok(self)
    }

    /// Labels from votes rest on the rows that are present, and on no others.
    fn with_own_labels(self) -> Self {
        Self {
            targets: self.targets.map_labels(|labels| labels.inferred(self.weights.as_deref())),
            ..self
        }
    }

    /// The targets as far as these rows tell, to score against.
    pub(crate) fn truth_within(&self, rows: &[usize]) -> Targets {
        let has_votes = self.targets.labels().is_ok_and(|labels| !labels.annotators().is_empty());
        let targets = if has_votes && rows.len() < self.rows() {
            self.restricted_to(rows).targets
        } else {
            self.targets.clone()
        };
        targets.map_labels(Labels::without_votes)
    }

    /// The same rows, of which a fit learns one class each: that of the majority of votes, or the
    /// most probable. Predictions are still scored against the soft labels.
    pub fn with_hard_labels(&self) -> Dataset<'_> {
        Dataset { learns_hard_labels: true, ..self.with_features(self.features.view()) }
    }

    /// Whether a fit learns labels that are soft.
    #[doc(hidden)]
    pub fn learns_soft_labels(&self) -> bool {
        let is_soft = self.targets.labels().is_ok_and(|labels| labels.probabilities().is_some());
        is_soft && !self.learns_hard_labels
    }

    /// Says that a one-class model is to learn only the rows of the class 1. The outliers then only score.
    pub fn learning_inliers(self) -> Self {
        Self { learns_inliers: true, ..self }
    }

    pub(crate) fn learns_inliers(&self) -> bool {
        self.learns_inliers
    }

    /// The rows that a fit learns from.
    #[doc(hidden)]
    pub fn learned_rows(&self) -> Vec<usize> {
        let labels = self.targets.labels().ok().filter(|_| self.learns_inliers);
        let is_learned = |&row: &usize| {
            self.weights().is_none_or(|weights| weights[row] > 0.0)
                && labels
                    .is_none_or(|all| all.classes()[all.indices()[row]].as_number() != Some(-1.0))
        };
        (0..self.rows()).filter(is_learned).collect()
    }

    /// If only inliers are learned, and there are others: a copy in which those have the weight 0.
    pub(crate) fn without_outliers(&self) -> Option<Dataset<'static>> {
        let rows = self.learns_inliers.then(|| self.learned_rows())?;
        (rows.len() < self.rows())
            .then(|| self.restricted_to(&rows).select(&Vec::from_iter(0..self.rows())))
    }

    /// The same rows, each with the target of the row that `sources` names.
    pub(crate) fn relabelled(&self, sources: &[usize]) -> Dataset<'_> {
        Dataset {
            targets: self.targets.select(sources),
            ..self.with_features(self.features.view())
        }
    }

    /// The targets as a fit is to learn them.
    pub(crate) fn learned_targets(&self) -> Cow<'_, Targets> {
        match self.targets.labels().ok().filter(|_| self.learns_hard_labels) {
            Some(labels) => Cow::Owned(labels.hardened().into()),
            None => Cow::Borrowed(&self.targets),
        }
    }

    /// If the labels are soft, a copy of each row for each of its classes, with that share of its weight.
    /// The columns of a precomputed kernel are copied too.
    pub(crate) fn copies(&self, is_precomputed: bool) -> Option<Dataset<'static>> {
        let (labels, rows, mut weights) = match self.learned_targets() {
            Cow::Owned(Targets::Classes(hard)) => {
                (hard, Vec::from_iter(0..self.rows()), vec![1.0; self.rows()])
            }
            targets => targets.labels().ok()?.copies()?,
        };
        if let Some(own) = self.weights() {
            weights.iter_mut().zip(&rows).for_each(|(share, &row)| *share *= own[row]);
        }
        let features = self.features.select(&rows);
        Some(Dataset {
            features: if is_precomputed { features.select_columns(&rows) } else { features },
            targets: labels.into(),
            weights: Some(weights),
            quality: self.quality().map(|quality| quality.select(&rows)),
            groups: None,
            learns_hard_labels: false,
            learns_inliers: false,
            encoding: self.encoding.clone(),
            sources: Some((rows, self.rows())),
        })
    }

    /// The number of rows that were given, before any were copied.
    pub(crate) fn given_rows(&self) -> usize {
        self.sources.as_ref().map_or(self.rows(), |sources| sources.1)
    }

    /// The given row that one stands for.
    pub(crate) fn source(&self, row: usize) -> usize {
        self.sources.as_ref().map_or(row, |sources| sources.0[row])
    }

    /// An error about these rows, in terms of the given ones.
    pub(crate) fn at_source(&self, error: Error) -> Error {
        error.renumbered(self.sources.as_ref().map_or(&[], |sources| &sources.0))
    }

    /// The number of features, without their error bars.
    #[doc(hidden)]
    pub fn value_columns(&self) -> usize {
        self.features.columns().saturating_sub(self.encoding.errors.len())
    }

    /// Says how trustworthy each row is.
    pub fn with_quality(mut self, quality: Quality) -> Result<Self> {
        for column in &quality.columns {
            self.check_length("quality values", column.values.len())?;
        }
        self.quality = Some(quality);
        Ok(self)
    }

    /// Says that rows with the same value are alike, such as those of one patient. Standard errors
    /// and intervals then count groups. The splits should keep them together: see
    /// [`Splitter::groups`](crate::Splitter::groups).
    pub fn with_groups<T: Hash + Eq>(
        mut self,
        groups: impl IntoIterator<Item = T>,
    ) -> Result<Self> {
        let groups = numbered(groups);
        self.check_length("groups", groups.len())?;
        self.groups = Some(groups);
        Ok(self)
    }

    /// The number of a row's group. Without groups, each row is its own.
    #[doc(hidden)]
    pub fn group(&self, row: usize) -> usize {
        self.groups.as_ref().map_or(row, |groups| groups[row])
    }

    /// The number of groups.
    #[doc(hidden)]
    pub fn group_count(&self) -> usize {
        self.groups.as_ref().map_or(self.rows(), |all| all.iter().max().map_or(0, |last| last + 1))
    }

    /// For each group, the sum of these (row, value).
    pub(crate) fn sum_by_group(&self, values: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut sums = vec![0.0; self.group_count()];
        values.for_each(|(row, value)| sums[self.group(row)] += value);
        sums
    }

    /// Says which columns hold categories, and whether missing values are to be filled in.
    #[doc(hidden)]
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// The features.
    pub fn features(&self) -> &Matrix<'a> {
        &self.features
    }

    /// What is to be learned.
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// The row weights, if any were given.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The quality columns, if any were given.
    pub fn quality(&self) -> Option<&Quality> {
        self.quality.as_ref()
    }

    /// A copy of the given rows, in that order.
    ///
    /// # Panics
    /// If a row does not exist.
    pub fn select(&self, rows: &[usize]) -> Dataset<'static> {
        Dataset {
            features: self.features.select(rows),
            targets: self.targets.select(rows),
            weights: self.weights().map(|weights| rows.iter().map(|&row| weights[row]).collect()),
            quality: self.quality().map(|quality| quality.select(rows)),
            groups: self.groups.as_ref().map(|all| numbered(rows.iter().map(|&row| all[row]))),
            learns_hard_labels: self.learns_hard_labels,
            learns_inliers: self.learns_inliers,
            encoding: self.encoding.clone(),
            sources: None,
        }
        .with_own_labels()
    }

    pub(crate) fn with_features<'b>(&self, features: Matrix<'b>) -> Dataset<'b> {
        let (weights, quality) = (self.weights.clone(), self.quality.clone());
        Dataset {
            features,
            targets: self.targets.clone(),
            weights,
            quality,
            groups: self.groups.clone(),
            learns_hard_labels: self.learns_hard_labels,
            learns_inliers: self.learns_inliers,
            encoding: self.encoding.clone(),
            sources: self.sources.clone(),
        }
    }

    /// The rows of positive weight in each class; none if the targets are numbers.
    #[doc(hidden)]
    pub fn class_sizes(&self) -> Vec<usize> {
        let Ok(labels) = self.targets.labels() else { return Vec::new() };
        let mut sizes = vec![0; labels.classes().len()];
        for (row, &class) in labels.indices().iter().enumerate() {
            sizes[class] += usize::from(self.weights().is_none_or(|weights| weights[row] > 0.0));
        }
        sizes
    }

    /// The same data, in which every other row has the weight 0.
    pub(crate) fn restricted_to(&self, rows: &[usize]) -> Dataset<'_> {
        let mut weights = vec![0.0; self.rows()];
        rows.iter().for_each(|&row| weights[row] = self.weights().map_or(1.0, |all| all[row]));
        Dataset { weights: Some(weights), ..self.with_features(self.features.view()) }
            .with_own_labels()
    }

    pub(crate) fn check_finite(&self) -> Result<()> {
        self.features.check_values(self.encoding.imputes, self.encoding.errors.len())
    }

    pub(crate) fn row_weights(&self) -> Vec<f64> {
        self.weights.clone().unwrap_or_else(|| vec![1.0; self.rows()])
    }

    fn check_length(&self, what: &str, length: usize) -> Result<()> {
        if length == self.rows() {
            return Ok(());
        }
        Err(Error::Data(format!(
            "there are {length} {what} for {} rows; give one for each row",
            self.rows()
        )))
    }
}

/// Numbers the distinct values from 0, in the order in which they first occur.
fn numbered<T: Hash + Eq>(values: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |value| {
        let next = numbers.len();
        *numbers.entry(value).or_insert(next)
    };
    values.into_iter().map(number).collect()
}
