//! Class labels of any type.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use super::largest;
use super::votes::{Annotator, Votes};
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

/// A share of a row that is smaller than this is not trained on, which keeps each pair's problem small.
const NEGLIGIBLE_SHARE: f64 = 1e-3;
/// Enough for probabilities that were written with two decimals.
const SUM_SLACK: f64 = 0.05;
/// The most votes times classes: 2 GiB of probabilities.
const MOST_SHARES: usize = 1 << 28;

/// The class of each row, or the probability of each class.
#[derive(Clone, Debug, PartialEq)]
pub struct Labels {
    classes: Vec<Label>,
    indices: Vec<usize>,
    probabilities: Option<Vec<f64>>,
    crowd: Option<Box<(Votes, Vec<Annotator>)>>,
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
        Self::hard(sorted.into_iter().map(|(label, _)| label).collect(), indices)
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
        Ok(Self::hard(classes, indices))
    }

    /// Soft labels: for each row in turn, the probability of each class. A machine learns a row as
    /// each of its classes, with that share of its weight.
    ///
    /// Counts of votes, or percentages, are divided by their sum.
    pub fn soft(classes: Vec<Label>, probabilities: impl Into<Vec<f64>>) -> Result<Self> {
        let (mut probabilities, width) = (probabilities.into(), classes.len());
        if width < 2 || !probabilities.len().is_multiple_of(width) {
            return Err(Error::Data(format!(
                "there are {} probabilities and {width} classes; give each row one for each of two or more classes",
                probabilities.len()
            )));
        }
        let sums = || probabilities.chunks(width).map(|shares| shares.iter().sum::<f64>());
        let are_counts = probabilities.iter().all(|share| share.fract() == 0.0)
            || sums().all(|sum| (sum / 100.0 - 1.0).abs() <= SUM_SLACK);
        for (row, shares) in probabilities.chunks_mut(width).enumerate() {
            let total: f64 = shares.iter().map(|share| share.abs()).sum();
            if are_counts && total > 0.0 && shares.iter().all(|&share| share >= 0.0) {
                shares.iter_mut().for_each(|share| *share /= total);
            }
            if let Some(&share) =
                shares.iter().find(|share| !(0.0..=1.0 + SUM_SLACK).contains(*share))
            {
                return Err(Error::value(
                    row,
                    "the probability",
                    share,
                    "it must be a number from 0 to 1, unless all are whole counts",
                ));
            }
            let total: f64 = shares.iter().sum();
            if (total - 1.0).abs() > SUM_SLACK {
                return Err(Error::value(
                    row,
                    "probabilities that sum to",
                    total,
                    "give every class, and divide by the sum",
                ));
            }
            shares.iter_mut().for_each(|share| *share /= total);
        }
        Ok(Self::from_indices(classes, Vec::new())?.with_probabilities(probabilities))
    }

    /// Soft labels for so many rows, inferred from votes (row, annotator, class) together with each
    /// annotator's accuracy. An unknown annotator has an empty name. A known one has one vote on a row:
    /// for the class that they name most often, or else last.
    ///
    /// A [`Dataset`](super::Dataset) infers them again from the rows that it keeps, so the votes on
    /// held-out rows never reach a fit.
    pub fn from_votes(
        rows: usize,
        votes: impl IntoIterator<Item = (usize, impl Into<String>, impl Into<Label>)>,
    ) -> Result<Self> {
        let (voters, labels): (Vec<(usize, String)>, Vec<Label>) =
            votes.into_iter().map(|(row, name, label)| ((row, name.into()), label.into())).unzip();
        let (Self { classes, indices, .. }, mut has_vote) = (Self::new(labels), vec![false; rows]);
        for (row, _) in &voters {
            let stray = || {
                Error::Data(format!(
                    "a vote is on row {row}, but there are {rows} rows, counted from 0"
                ))
            };
            *has_vote.get_mut(*row).ok_or_else(stray)? = true;
        }
        if let Some(row) = has_vote.iter().position(|has| !has) {
            return Err(Error::value(row, "a count of votes of", 0.0, "leave such rows out"));
        }
        if classes.len() < 2 || voters.len().saturating_mul(classes.len()) > MOST_SHARES {
            return Err(Error::Data(format!(
                "the {} votes have {} different values; check that they are classes, of which there must be two or more",
                voters.len(),
                classes.len()
            )));
        }
        let cast = voters.into_iter().zip(indices).map(|((row, name), class)| (row, name, class));
        let crowd = Some(Box::new((Votes::new(rows, classes.len(), cast.collect()), Vec::new())));
        Ok(Self { crowd, ..Self::hard(classes, Vec::new()) }.inferred(None))
    }

    /// As [`from_votes`](Self::from_votes), from rows with a vote by each annotator in turn, as in
    /// Snorkel's matrix. `abstain` is the vote that stands for none.
    pub fn from_vote_matrix<L: Into<Label>>(
        rows: impl IntoIterator<Item = impl IntoIterator<Item = L>>,
        abstain: impl Into<Label>,
    ) -> Result<Self> {
        let (abstain, mut cast, mut count) = ([abstain.into()], Vec::new(), 0);
        for (row, votes) in rows.into_iter().enumerate() {
            let votes = votes.into_iter().map(Into::<Label>::into).enumerate();
            let given = votes.filter(|(_, vote)| vote.position_in(&abstain).is_none());
            cast.extend(given.map(|(annotator, vote)| (row, annotator.to_string(), vote)));
            count += 1;
        }
        Self::from_votes(count, cast)
    }

    fn hard(classes: Vec<Label>, indices: Vec<usize>) -> Self {
        Self { classes, indices, probabilities: None, crowd: None }
    }

    fn with_probabilities(self, probabilities: Vec<f64>) -> Self {
        let indices = probabilities.chunks(self.classes.len()).map(largest).collect();
        Self { indices, probabilities: Some(probabilities), ..self }
    }

    /// With what the votes, if there are any, on the rows of positive weight say.
    pub(super) fn inferred(mut self, weights: Option<&[f64]>) -> Self {
        let Some((votes, annotators)) = self.crowd.as_deref_mut() else { return self };
        let probabilities;
        (probabilities, *annotators) = votes.infer(|row| weights.is_none_or(|all| all[row] > 0.0));
        self.with_probabilities(probabilities)
    }

    pub(super) fn without_votes(self) -> Self {
        Self { crowd: None, ..self }
    }

    /// One class for each row, as if nothing more were known: the majority's, or the most probable.
    pub(super) fn hardened(&self) -> Self {
        let Some(crowd) = &self.crowd else {
            return Self::hard(self.classes.clone(), self.indices.clone());
        };
        // Ties take turns, so that they favour no class.
        let majority = |(row, shares): (usize, &[f64])| {
            let tied = Vec::from_iter(
                (0..shares.len()).filter(|&class| shares[class] == shares[largest(shares)]),
            );
            tied[row % tied.len()]
        };
        Self::hard(
            self.classes.clone(),
            crowd.0.shares().chunks(self.classes.len()).enumerate().map(majority).collect(),
        )
    }

    /// If they are soft: a label for each share that counts, and the row and the size of that share.
    pub(crate) fn copies(&self) -> Option<(Self, Vec<usize>, Vec<f64>)> {
        let (width, all) = (self.classes.len(), self.probabilities.as_ref()?);
        let counts =
            |&at: &usize| all[at] >= NEGLIGIBLE_SHARE || self.indices[at / width] == at % width;
        let kept = || (0..all.len()).filter(counts);
        let labels = Self::hard(self.classes.clone(), kept().map(|at| at % width).collect());
        Some((labels, kept().map(|at| at / width).collect(), kept().map(|at| all[at]).collect()))
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let width = self.classes.len();
        let of_rows = |all: &Vec<f64>| {
            rows.iter().flat_map(|&row| &all[row * width..][..width]).copied().collect()
        };
        Self {
            classes: self.classes.clone(),
            indices: rows.iter().map(|&row| self.indices[row]).collect(),
            probabilities: self.probabilities.as_ref().map(of_rows),
            crowd: self
                .crowd
                .as_ref()
                .map(|crowd| Box::new((crowd.0.select(rows), crowd.1.clone()))),
        }
    }

    /// If the labels are soft, the probability of each class, row after row.
    pub fn probabilities(&self) -> Option<&[f64]> {
        self.probabilities.as_deref()
    }

    /// If they come from votes, the annotators, by name.
    pub fn annotators(&self) -> &[Annotator] {
        self.crowd.as_ref().map_or(&[], |crowd| &crowd.1)
    }

    /// Whether they come from the votes of several named annotators, who do not measurably differ.
    #[doc(hidden)]
    pub fn has_like_annotators(&self) -> bool {
        let rows = Vec::from_iter(0..self.indices.len());
        self.crowd
            .as_ref()
            .is_some_and(|crowd| crowd.1.len() > 1 && !crowd.0.annotators_differ(&rows))
    }

    /// The distinct labels.
    pub fn classes(&self) -> &[Label] {
        &self.classes
    }

    /// Each row's position in [`classes`](Self::classes); of soft labels, that of the most probable.
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }
}
