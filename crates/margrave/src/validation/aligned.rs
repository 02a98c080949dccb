//! Predictions in the terms of the truth. A model knows only the classes that it was trained on.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Predictions;
use crate::data::{Label, Labels, Targets};
use crate::error::{Error, Result};

/// The number of scores of each row.
pub(super) fn score_width(classes: usize) -> usize {
    if classes == 2 { 1 } else { classes }
}

/// Fails unless the three describe the same rows in the same way.
pub(super) fn check(
    truth: &Targets,
    predicted: &Predictions,
    weights: Option<&[f64]>,
) -> Result<()> {
    let (rows, given) = (truth.rows(), predicted.targets.rows());
    let fail = |fault: String| Err(Error::Data(fault));
    if given != rows {
        return fail(format!("there are {given} predictions for {rows} rows"));
    }
    if weights.is_some_and(|w| w.len() != rows || w.iter().any(|w| !w.is_finite() || *w < 0.0)) {
        return fail(format!("each of the {rows} rows needs a finite weight, not negative"));
    }
    let cells = predicted.targets.labels().map_or(0, |labels| rows * labels.classes().len());
    if predicted.probabilities.as_ref().is_some_and(|all| all.len() != cells) {
        return fail(format!("each of the {rows} rows needs a probability for each class"));
    }
    match (truth, &predicted.targets, &predicted.scores) {
        (Targets::Classes(_), Targets::Classes(labels), Some(scores)) => {
            let width = score_width(labels.classes().len());
            if scores.len() != rows * width || scores.iter().any(|score| score.is_nan()) {
                return fail(format!("each of the {rows} rows needs {width} scores, none NaN"));
            }
            Ok(())
        }
        (Targets::Classes(_), Targets::Classes(_), None) => Ok(()),
        (Targets::Values { outputs, .. }, Targets::Values { outputs: given, .. }, _)
            if outputs == given =>
        {
            Ok(())
        }
        _ => fail("the predictions are not of the kind or the width of the targets".into()),
    }
}

/// Checked predictions with the truth's classes first, in its order, and then any others.
pub(super) fn align<'a>(
    truth: &Targets,
    predicted: &'a Predictions,
) -> Result<Cow<'a, Predictions>> {
    let (Targets::Classes(truth), Targets::Classes(own)) = (truth, &predicted.targets) else {
        return Ok(Cow::Borrowed(predicted));
    };
    if truth.classes() == own.classes() {
        return Ok(Cow::Borrowed(predicted));
    }
    let known: BTreeMap<&Label, usize> = truth.classes().iter().zip(0..).collect();
    let mut classes = truth.classes().to_vec();
    let mut place = |label: &Label| {
        known.get(label).copied().unwrap_or_else(|| {
            classes.push(label.clone());
            classes.len() - 1
        })
    };
    let places: Vec<usize> = own.classes().iter().map(&mut place).collect();
    let scores = predicted.scores.as_ref().map(|scores| spread(scores, &places, classes.len()));
    let indices = own.indices().iter().map(|&class| places[class]).collect();
    let probabilities = predicted.probabilities.as_ref().map(|own| {
        let mut all = vec![0.0; predicted.targets.rows() * classes.len()];
        for (own, all) in own.chunks(places.len()).zip(all.chunks_mut(classes.len())) {
            places.iter().zip(own).for_each(|(&place, &share)| all[place] = share);
        }
        all
    });
    Ok(Cow::Owned(Predictions {
        targets: Labels::from_indices(classes, indices)?.into(),
        scores,
        probabilities,
    }))
}

/// A class that the model lacks gets the lowest score.
fn spread(scores: &[f64], places: &[usize], classes: usize) -> Vec<f64> {
    let mut spread = Vec::new();
    let mut all = vec![f64::MIN; classes];
    for row in scores.chunks(score_width(places.len()).max(1)) {
        match *places {
            [first, second] => (all[first], all[second]) = (-row[0], row[0]),
            _ => places.iter().zip(row).for_each(|(&place, &score)| all[place] = score),
        }
        match all[..] {
            [first, second] => spread.push(second / 2.0 - first / 2.0),
            _ => spread.extend(&all),
        }
    }
    spread
}

pub(super) fn select(predicted: &Predictions, rows: &[usize]) -> Predictions {
    let select = |scores: &Vec<f64>| {
        let width = scores.len() / predicted.targets.rows().max(1);
        rows.iter().flat_map(|&row| &scores[row * width..][..width]).copied().collect()
    };
    Predictions {
        targets: predicted.targets.select(rows),
        scores: predicted.scores.as_ref().map(select),
        probabilities: predicted.probabilities.as_ref().map(select),
    }
}

/// Predictions that are aligned to `truth`, one after another.
pub(super) fn concat(truth: &Targets, parts: &[Predictions]) -> Result<Predictions> {
    let (mut indices, mut numbers) = (Vec::new(), Vec::new());
    for part in parts {
        match &part.targets {
            Targets::Classes(labels) => indices.extend(labels.indices()),
            Targets::Values { values, .. } => numbers.extend(values),
        }
    }
    let targets = match truth {
        Targets::Classes(truth) => Labels::from_indices(truth.classes().to_vec(), indices)?.into(),
        Targets::Values { outputs, .. } => Targets::values(numbers, *outputs)?,
    };
    let joined = |field: fn(&Predictions) -> Option<&[f64]>| {
        parts.iter().map(field).collect::<Option<Vec<_>>>().map(|all| all.concat())
    };
    Ok(Predictions {
        targets,
        scores: joined(|part| part.scores.as_deref()),
        probabilities: joined(|part| part.probabilities.as_deref()),
    })
}
