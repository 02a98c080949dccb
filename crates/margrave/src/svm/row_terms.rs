//! What weights and quality make of each row: its bound C_i, its margin and its r.

use super::{ClassWeight, Formulation, QualityMode, Svm};
use crate::data::{Dataset, Label, Quality};
use crate::error::{Error, Result, list};
use crate::solver::Objective;
use crate::streamed::Term;

/// The settings that weight the rows, of a learner with a kernel or without.
#[derive(Clone, Copy)]
pub(crate) struct RowSettings<'a> {
    pub formulation: Formulation,
    pub c: f64,
    pub class_weight: &'a ClassWeight,
    pub quality_mode: QualityMode,
    pub strength: f64,
}

impl<'a> From<&'a Svm> for RowSettings<'a> {
    fn from(svm: &'a Svm) -> Self {
        let Svm { formulation, c, quality_mode, .. } = *svm;
        Self {
            formulation,
            c,
            class_weight: &svm.class_weight,
            quality_mode,
            strength: svm.strength(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RowTerm {
    /// C_i. A row with 0 takes no part.
    pub bound: f64,
    /// The y·f(x) that the row must reach, usually 1. In regression, the factor on ε.
    pub margin: f64,
    /// Its quality in the variable-quality problems, and 0 in all others.
    pub r: f64,
}

pub(crate) struct RowTerms {
    pub rows: Vec<RowTerm>,
    pub objective: Objective,
    /// For each class of the data.
    pub class_weights: Vec<f64>,
}

impl RowTerms {
    /// `members` lists each class's rows of positive weight.
    pub fn new<'a>(
        settings: impl Into<RowSettings<'a>>,
        data: &Dataset,
        weights: &[f64],
        members: &[Vec<usize>],
    ) -> Result<Self> {
        let settings: RowSettings = settings.into();
        let class_weights = match settings.formulation.is_classifier() {
            true => class_weights(settings.class_weight, data, weights, members)?,
            false => vec![1.0; members.len()],
        };
        let c = if settings.formulation.has_c() { settings.c } else { 1.0 };
        let mut rows = vec![RowTerm { bound: 0.0, margin: 1.0, r: 0.0 }; data.rows()];
        for (members, &class_weight) in members.iter().zip(&class_weights) {
            for &row in members.iter().filter(|_| class_weight > 0.0) {
                rows[row].bound = c * class_weight * weights[row];
                if c.is_finite() && rows[row].bound.is_infinite() {
                    let remedy = "times C it overflows: lower one of them";
                    return Err(Error::value(row, "the weight", weights[row], remedy));
                }
            }
            if let Some(quality) = data.quality() {
                apply_quality(settings, quality, members, &mut rows)?;
            }
        }
        let objective = match settings.quality_mode {
            _ if rows.iter().all(|row| row.r == 0.0) => Objective::Standard,
            QualityMode::Vq => Objective::Vq,
            _ => Objective::VqQuadratic,
        };
        Ok(Self { rows, objective, class_weights })
    }

    /// The mean of the bounds that are not 0.
    pub fn typical_bound(&self) -> f64 {
        let bounds = || self.rows.iter().map(|row| row.bound).filter(|&bound| bound > 0.0);
        bounds().sum::<f64>() / bounds().count() as f64
    }
}

impl RowSettings<'_> {
    pub fn without_class_weights(self) -> Self {
        Self { class_weight: &ClassWeight::Equal, ..self }
    }

    /// What each row is to learn, with its C but for its class's weight; and those weights.
    /// Rows of other `classes` take no part. In regression there are none.
    pub fn terms(self, data: &Dataset, classes: &[Label]) -> Result<(Vec<Term>, Vec<f64>)> {
        let (weights, labels) =
            (data.row_weights(), data.targets().labels().ok().filter(|_| !classes.is_empty()));
        let class_of = |row: usize| labels.map_or(0, |labels| labels.indices()[row]);
        let mut members = vec![Vec::new(); labels.map_or(1, |labels| labels.classes().len())];
        (0..data.rows())
            .filter(|&row| weights[row] > 0.0)
            .for_each(|row| members[class_of(row)].push(row));
        let places = labels.map_or(vec![Some(0)], |all| {
            all.classes().iter().map(|own| classes.iter().position(|class| class == own)).collect()
        });
        let mut class_weights = vec![1.0; classes.len().max(2)];
        let factors = RowTerms::new(self, data, &weights, &members)?.class_weights;
        places
            .iter()
            .zip(factors)
            .for_each(|(place, factor)| place.iter().for_each(|&at| class_weights[at] = factor));
        let plain = RowTerms::new(self.without_class_weights(), data, &weights, &members)?;
        let numbers = if labels.is_some() { &[] } else { data.targets().numbers()? };
        let term = |(row, own): (usize, &RowTerm)| {
            let place = places[class_of(row)];
            let target = numbers.get(row).copied().unwrap_or(own.margin);
            Term {
                class: place.unwrap_or(0) as u32,
                c: place.map_or(0.0, |_| own.bound),
                target,
                tube: own.margin,
            }
        };
        Ok((plain.rows.iter().enumerate().map(term).collect(), class_weights))
    }
}

/// The class weights that give each class the same total, from the sums of their rows' weights.
pub(crate) fn balanced(totals: &[f64]) -> Vec<f64> {
    let present = totals.iter().filter(|&&total| total > 0.0).count();
    let share = totals.iter().sum::<f64>() / present as f64;
    totals.iter().map(|&total| if total > 0.0 { share / total } else { 1.0 }).collect()
}

fn class_weights(
    setting: &ClassWeight,
    data: &Dataset,
    weights: &[f64],
    members: &[Vec<usize>],
) -> Result<Vec<f64>> {
    let classes = data.targets().labels()?.classes();
    let mut factors = vec![1.0; classes.len()];
    match setting {
        ClassWeight::Equal => {}
        ClassWeight::Balanced => {
            let total_of = |rows: &Vec<usize>| rows.iter().map(|&row| weights[row]).sum::<f64>();
            factors = balanced(&Vec::from_iter(members.iter().map(total_of)));
        }
        ClassWeight::Given(given) => {
            for (label, weight) in given {
                let Some(class) = label.position_in(classes) else {
                    return Err(Error::Incompatible(format!(
                        "there is a class weight for {label}, but the classes are {}",
                        list(classes)
                    )));
                };
                factors[class] = *weight;
            }
        }
    }
    Ok(factors)
}

/// Applies the quality mode to the rows of one class.
fn apply_quality(
    settings: RowSettings,
    quality: &Quality,
    members: &[usize],
    rows: &mut [RowTerm],
) -> Result<()> {
    let strength = settings.strength;
    match settings.quality_mode {
        QualityMode::None => {}
        QualityMode::Weight if settings.c.is_infinite() && settings.formulation.has_c() => {
            return Err(Error::Incompatible(
                "the weight quality mode does nothing under a hard margin; use the margin mode, \
                 or a finite C"
                    .into(),
            ));
        }
        QualityMode::Weight => {
            let exponents: Vec<f64> =
                quality.mid_ranks(members).iter().map(|u| strength * u).collect();
            let largest = exponents.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let factors: Vec<f64> =
                exponents.iter().map(|exponent| (exponent - largest).exp()).collect();
            let mean = factors.iter().sum::<f64>() / factors.len() as f64;
            members.iter().zip(factors).for_each(|(&row, factor)| rows[row].bound *= factor / mean);
        }
        QualityMode::Margin => {
            for (&row, rank) in members.iter().zip(quality.mid_ranks(members)) {
                let shift = strength * (rank - 0.5);
                rows[row].margin = if settings.formulation.is_regression() {
                    (-shift).exp().min(f64::MAX)
                } else {
                    1.0 + shift
                };
            }
        }
        QualityMode::Vq | QualityMode::VqQuadratic => {
            let values = raw_values(quality)?;
            for &row in members {
                rows[row].r = strength * values[row];
                if !rows[row].r.is_finite() {
                    let remedy = "the vq modes need a finite value in every row: fill it in, or \
                                  use the weight or margin mode";
                    return Err(Error::value(row, "the quality", values[row], remedy));
                }
            }
        }
    }
    Ok(())
}

fn raw_values(quality: &Quality) -> Result<&[f64]> {
    match &quality.columns[..] {
        [column] if !column.is_uncertainty => Ok(&column.values),
        _ => Err(Error::Incompatible(
            "the vq modes use the values of one quality column as they are, so they take neither \
             an uncertainty nor several columns; use the weight or margin mode"
                .into(),
        )),
    }
}
