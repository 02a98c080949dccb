//! What tuning tries besides C, gamma and quality, where the user has not said.

use super::SvmGrid;
use super::plane::is_wide;
use crate::data::{Dataset, Matrix, centre_and_spread};
use crate::kernel::{Gamma, Kernel};
use crate::simd::squared_norm;
use crate::svm::{ClassWeight, FeatureWeights, Formulation};
use crate::validation::Metric;
use crate::words::rounded;

/// Of the largest feasible ν.
const SHARES_OF_NU: [f64; 5] = [0.8, 0.5, 0.3, 0.15, 0.05];
const ONE_CLASS_NU: [f64; 5] = [0.01, 0.03, 0.1, 0.2, 0.5];
/// ε, over the standard deviation of the targets.
const TUBE: f64 = 0.1;
/// Balanced class weights are tried if one class has over this many times the rows of another.
const IMBALANCE: usize = 2;

/// More columns than this, if all are numbers, are pixels, words or coordinates.
const WIDEST_TABLE: usize = 128;

/// Whether the columns each have a meaning of their own, so that weights for them are worth learning.
pub fn is_table(data: &Dataset) -> bool {
    let is_narrow = || data.value_columns() <= WIDEST_TABLE && !has_unit_rows(data.features());
    data.encoding.vectors.is_empty() && (!data.encoding.categorical.is_empty() || is_narrow())
}

/// Whether the rows are dense and of length 1, as those of embeddings are: scaled as a whole already.
pub fn has_unit_rows(features: &Matrix) -> bool {
    /// Enough for numbers that were written with three decimals.
    const SLACK: f64 = 0.02;
    if features.sparsity().is_some() {
        return false;
    }
    let mut values = vec![0.0; features.columns()];
    (0..features.rows()).all(|row| {
        features.copy_row(row, &mut values);
        (squared_norm(&values) - 1.0).abs() <= SLACK
    })
}

impl SvmGrid {
    /// Replaces each formulation's ν or ε by the values that suit the data.
    pub fn choose_nu_and_epsilon(&mut self, data: &Dataset) {
        let (least, most) = extremes(data);
        let typed = |value: f64| rounded(value, 2).parse().unwrap_or(value);
        let usual = |formulation: &Formulation| match *formulation {
            Formulation::NuSvc(_) => {
                let largest = 2.0 * least as f64 / (least + most) as f64;
                SHARES_OF_NU.map(|share| Formulation::NuSvc(typed(share * largest))).into()
            }
            Formulation::Svr(_) => {
                let values = data.targets().numbers().unwrap_or_default().iter();
                let (_, spread) = centre_and_spread(values.map(|&value| (value, 1.0)));
                vec![Formulation::Svr(typed(TUBE * spread))]
            }
            Formulation::OneClass(_) if least < data.class_sizes().iter().sum() => {
                ONE_CLASS_NU.map(Formulation::OneClass).into()
            }
            other => vec![other],
        };
        self.formulations = self.formulations.iter().flat_map(usual).collect();
        self.is_tube_open = true;
    }

    /// Adds the Laplacian kernel for an ordinary table, if C and gamma are left open; and the
    /// linear kernel, if the rows are wide numbers or have a vector, and gamma is left open. They come first,
    /// so that they win a tie.
    pub fn choose_kernels(&mut self, data: &Dataset) {
        let is_open = self.c.is_none() && self.gamma.is_none();
        if is_open && is_table(data) && self.formulations.iter().all(|&own| self.may_square(own)) {
            self.kernels.insert(0, Kernel::laplacian(Gamma::Scale));
            if !data.encoding.categorical.is_empty() {
                return;
            }
        }
        let suits = self
            .formulations
            .iter()
            .all(|form| matches!(form, Formulation::Svc | Formulation::Svr(_)));
        let is_soft = self.c.iter().flatten().all(|c| c.is_finite());
        if suits
            && is_soft
            && self.gamma.is_none()
            && self.basis.is_none()
            && self.blend.is_none_or(|blend| blend.share == 0.0)
            && !self.feature_weights.iter().flatten().any(|&own| own == FeatureWeights::Learn)
            && is_wide(data)
            && !self.kernels.contains(&Kernel::Linear)
        {
            self.kernels.insert(0, Kernel::Linear);
        }
    }

    /// Adds balanced class weights, if the metric counts a rare class for more than its rows, the
    /// data has one, and C is left open.
    pub fn choose_class_weights(&mut self, data: &Dataset, metric: &Metric) {
        let (least, most) = extremes(data);
        let is_open = self.c.is_none() && self.formulations == [Formulation::Svc];
        // Under a squared loss, weights hardly change how rows rank.
        let is_squared = self.kernels.iter().any(|own| matches!(own, Kernel::Laplacian { .. }));
        let is_idle = is_squared && metric.is_of_ranks();
        if is_open && !is_idle && metric.weighs_classes_alike() && most > IMBALANCE * least {
            self.class_weights.push(ClassWeight::Balanced);
        }
    }
}

/// The rows of the smallest and of the largest class that has any.
fn extremes(data: &Dataset) -> (usize, usize) {
    let sizes = || data.class_sizes().into_iter().filter(|&size| size > 0);
    (sizes().min().unwrap_or(1), sizes().max().unwrap_or(1))
}
