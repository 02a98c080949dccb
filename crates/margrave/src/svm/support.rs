//! From the solutions of a family to the parts of a model.

use super::decision::{goes_through_w, linear_weights};
use super::dual::Solved;
use super::family::{Family, Fitted};
use super::{Formulation, Machine, QualityMode, Svm, SvmParts};
use crate::data::{Label, Matrix, Scaler};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::solver::Solution;

/// The rows that support some machines, and those machines in terms of them.
pub(super) struct Support {
    /// Class after class.
    pub rows: Vec<usize>,
    pub counts: Vec<usize>,
    pub vectors: Matrix<'static>,
    pub machines: Vec<Machine>,
}

impl Family<'_> {
    /// The classes of a fit's model.
    pub fn classes(&self, settings: &Svm, fitted: &Fitted) -> Result<Vec<Label>> {
        Ok(match settings.formulation {
            Formulation::OneClass(_) => vec![(-1).into(), 1.into()],
            formulation if formulation.is_regression() => Vec::new(),
            _ => {
                let classes = self.data.targets().labels()?.classes();
                fitted.classes.iter().map(|&class| classes[class].clone()).collect()
            }
        })
    }

    /// The model of a fit, without the Platt sigmoids, which take further fits.
    pub fn parts(
        &self,
        settings: &Svm,
        fitted: &Fitted,
        scaler: &Scaler,
        tol: f64,
    ) -> Result<SvmParts> {
        let support = self.support(&fitted.pairs.iter().collect::<Vec<_>>())?;
        let has_quality = self.data.quality().is_some();
        let mut effective = settings.first_machine().kernel(self.training.gram.kernel().clone());
        effective.quality_mode =
            if has_quality { settings.quality_mode } else { QualityMode::None };
        effective.quality_strength = Some(if has_quality { settings.strength() } else { 0.0 });
        effective.errors_mode = scaler.errors_mode();
        let is_precomputed = settings.kernel == Kernel::Precomputed;
        Ok(SvmParts {
            settings: effective,
            tol,
            scaler: scaler.clone(),
            training_rows: self.data.given_rows(),
            features: if is_precomputed {
                self.data.given_rows()
            } else {
                self.data.features().columns()
            },
            classes: self.classes(settings, fitted)?,
            sigmoids: Vec::new(),
            second: None,
            class_weights: fitted.class_weights.clone(),
            support_counts: fitted.classes.iter().map(|&class| support.counts[class]).collect(),
            support_rows: support.rows.iter().map(|&row| self.data.source(row)).collect(),
            support_vectors: support.vectors,
            machines: support.machines,
        })
    }

    pub fn support(&self, pairs: &[&Solved]) -> Result<Support> {
        let gram = &self.training.gram;
        let mut supports = vec![false; self.data.rows()];
        pairs.iter().flat_map(|pair| &pair.support).for_each(|&(row, _)| supports[row] = true);
        let of_class =
            |rows: &Vec<usize>| rows.iter().copied().filter(|&row| supports[row]).collect();
        let by_class: Vec<Vec<usize>> = self.members.rows.iter().map(of_class).collect();
        let rows = by_class.concat();
        let vectors = match gram.kernel() {
            Kernel::Precomputed => Matrix::dense(Vec::<f64>::new(), rows.len(), 0)?,
            _ => gram.features().select(&rows),
        };
        let mut position = vec![0; self.data.rows()];
        (0..).zip(&rows).for_each(|(at, &row)| position[row] = at);
        let mut machines: Vec<Machine> =
            pairs.iter().map(|pair| machine(pair, &position)).collect();
        // The solver measured rows from a centre; a linear model measures them from the origin.
        if *gram.kernel() == Kernel::Linear && goes_through_w(&vectors, &machines) {
            let weights = linear_weights(&vectors, &machines);
            for (index, machine) in machines.iter_mut().enumerate() {
                let at_centre =
                    |(column, centre): (u32, f64)| centre * weights.get(index, column as usize);
                machine.bias -=
                    gram.centre().filter(|(_, centre)| *centre != 0.0).map(at_centre).sum::<f64>();
            }
        } else if *gram.kernel() == Kernel::Linear {
            let (products, _) = gram.products_with_centre();
            for machine in &mut machines {
                let terms = machine.coefficients().map(|(at, c)| c * products[rows[at as usize]]);
                machine.bias -= terms.sum::<f64>();
            }
        }
        Ok(Support { rows, counts: by_class.iter().map(Vec::len).collect(), vectors, machines })
    }
}

fn machine(pair: &Solved, position: &[u32]) -> Machine {
    let mut terms: Vec<(u32, f64)> =
        pair.support.iter().map(|&(row, beta)| (position[row], beta)).collect();
    terms.sort_unstable_by_key(|term| term.0);
    let (support, multipliers) = terms.into_iter().unzip();
    let Solution { biases: [bias, _], normaliser, report, .. } = pair.solution;
    Machine { support, multipliers, bias, normaliser, report }
}
