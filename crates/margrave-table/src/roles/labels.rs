//! From the text of a label column to classes.

use std::collections::HashMap;

use margrave::{Label, Labels, Matrix, Targets};

use super::measurement::is_measurement;
use crate::column::Texts;
use crate::column::{Column, finite_number, identity};
use crate::error::{Result, abridged, quoted};
use crate::origin::Origin;

/// What a label column holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Target {
    /// The class of each row.
    #[default]
    Classes,
    /// A number for each row.
    Numbers,
    /// Numbers if they are plainly a measurement, and else classes.
    Either,
    /// Which rows are ordinary, if there is such a column: those of this label, or else of 1
    /// against −1.
    Inliers(Option<String>),
    /// There is none: the caller has the targets.
    Nothing,
}

impl Target {
    pub fn is_needed(&self) -> bool {
        !matches!(self, Self::Inliers(None) | Self::Nothing)
    }

    /// What [`Either`](Self::Either) comes to for these rows.
    pub(super) fn settled(&self, column: Option<&Column>, features: &Matrix) -> Self {
        match self {
            Self::Either if column.is_some_and(|own| is_measurement(own, features)) => {
                Self::Numbers
            }
            other => other.clone(),
        }
    }

    /// From the label column, if there is one. In LIBSVM text it has no name.
    pub fn read(
        &self,
        column: Option<&Column>,
        known: &[Label],
        origin: &Origin,
        rows: usize,
        warnings: &mut Vec<String>,
    ) -> Result<Targets> {
        let inliers =
            |indices| Ok(Labels::from_indices(vec![(-1).into(), 1.into()], indices)?.into());
        let Some(column) = column else { return inliers(vec![1; rows]) };
        let is_sign = |row: usize| column.number(row).is_some_and(|number| number.abs() == 1.0);
        if *self == Self::Inliers(None) && !(0..rows).all(is_sign) {
            warnings.push("the labels are not −1 and 1, so every row counts as ordinary".into());
            return inliers(vec![1; rows]);
        }
        let fail = |row: usize, fault: String| match &*column.name {
            "" => origin.row_error(row, fault),
            name => origin.cell_error(row, name, fault),
        };
        if let Some(&row) = column.missing_labels().first() {
            let remedy = if column.name.is_empty() {
                "remove the row"
            } else {
                "remove the row; `missing=drop` leaves out every row that lacks its label or any feature"
            };
            return Err(fail(
                row,
                format!("the label is missing{}; fill it in, or {remedy}", column.gap(row)),
            ));
        }
        match self {
            Self::Nothing => inliers(vec![1; rows]),
            Self::Classes | Self::Either => {
                let texts = column.names();
                warnings.extend(doubts(&texts));
                Ok(to_labels(&texts, known)?.into())
            }
            Self::Numbers => {
                let stray = |row: usize| {
                    let text = quoted(&column.spelling(row));
                    fail(
                        row,
                        format!(
                            "{text} is not a finite number, which regression needs; correct it"
                        ),
                    )
                };
                let values = (0..rows).map(|row| column.number(row).ok_or_else(|| stray(row)));
                Ok(Targets::values(values.collect::<Result<Vec<f64>>>()?, 1)?)
            }
            Self::Inliers(ordinary) => {
                let (ordinary, labels) =
                    (ordinary.as_deref().unwrap_or("1"), to_labels(&column.names(), known)?);
                let class = find_class(labels.classes(), ordinary).ok_or_else(|| {
                    let labels = abridged(labels.classes(), 12);
                    origin
                        .error(format!("no row has the label {ordinary}; the labels are {labels}"))
                })?;
                inliers(labels.indices().iter().map(|&own| usize::from(own == class)).collect())
            }
        }
    }
}

/// The `known` classes if there are any; else integers if every label is the plain spelling of one;
/// else the text as written.
pub fn to_labels(texts: &Texts, known: &[Label]) -> margrave::Result<Labels> {
    if !known.is_empty() {
        let place = |text: &String| find_class(known, text).unwrap_or(usize::MAX);
        let places: Vec<usize> = texts.levels().iter().map(place).collect();
        let indices = texts.codes().iter().map(|&code| places[code]).collect();
        return Labels::from_indices(known.to_vec(), indices);
    }
    let integer = |text: &String| text.parse().ok().filter(|n: &i64| n.to_string() == *text);
    let levels = match texts.levels().iter().map(integer).collect::<Option<Vec<i64>>>() {
        Some(integers) => Labels::new(integers),
        None => Labels::new(texts.levels()),
    };
    let indices = texts.codes().iter().map(|&code| levels.indices()[code]).collect();
    Labels::from_indices(levels.classes().to_vec(), indices)
}

/// Warnings about classes that were probably not meant to be classes.
pub fn doubts(texts: &Texts) -> Vec<String> {
    let (levels, rows) = (texts.levels(), texts.codes().len());
    let mut warnings = Vec::new();
    if let Some(marker) = levels.iter().find(|text| texts.is_marker(text)) {
        warnings.push(format!(
            "the label {} is taken as a class; if it means that the label is missing, remove those \
             rows",
            quoted(marker)
        ));
    }
    let mut seen = HashMap::new();
    let twins = levels.iter().find_map(|text| {
        let meaning = finite_number(text).map_or_else(|| text.to_lowercase(), |n| n.to_string());
        seen.insert(meaning, text).map(|earlier| (quoted(earlier), quoted(text)))
    });
    if let Some((first, second)) = twins {
        warnings.push(format!(
            "the labels {first} and {second} are taken as two classes; if they are one, spell them \
             alike"
        ));
    }
    if levels.len() > 20 && levels.len() > rows / 2 {
        warnings.push(format!(
            "{rows} rows have {} different labels, and each is taken as a class; check that the \
             label is not an identifier, or a measurement for `learner=svr`",
            levels.len()
        ));
    } else {
        warnings.extend(lone_labels(texts));
    }
    warnings
}

/// A slip in one label, or a row of totals, shows as a class of one row among larger ones.
fn lone_labels(texts: &Texts) -> Option<String> {
    let mut counts = vec![0; texts.levels().len()];
    texts.codes().iter().for_each(|&code| counts[code] += 1);
    let lone: Vec<String> = (texts.levels().iter().zip(&counts))
        .filter(|(_, count)| **count == 1)
        .map(|(text, _)| quoted(text))
        .collect();
    (!lone.is_empty() && counts.iter().any(|&count| count >= 5)).then(|| {
        format!(
            "a label that only one row has is taken as a class: {}; check for a misspelling or a \
             row of totals",
            abridged(lone, 8)
        )
    })
}

/// The position of the class that `text` names: by its spelling, or by another spelling of its value.
pub fn find_class(classes: &[Label], text: &str) -> Option<usize> {
    let truth = |text: &str| identity(text).parse::<bool>().ok().map(f64::from);
    let value = |text: &str| truth(text).or_else(|| finite_number(text));
    let find =
        |is_it: &dyn Fn(&str) -> bool| classes.iter().position(|class| is_it(&class.to_string()));
    find(&|class| class == text)
        .or_else(|| find(&|class| identity(class) == identity(text)))
        .or_else(|| Label::from(text).position_in(classes))
        .or_else(|| {
            find(&|class| truth(class).or(truth(text)).is_some() && value(class) == value(text))
        })
}
