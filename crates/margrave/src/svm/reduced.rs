//! Machines on a reduced basis Z: f(x) = Σ β_j·k(z_j, x) + b, with the squared loss (Keerthi, Chapelle
//! and DeCoste, JMLR 2006). The problem is that of [`crate::streamed`].

use super::basis::pilot_rows;
use super::members::Members;
use super::pairs::class_pairs;
use super::row_terms::{RowSettings, balanced};
use super::training::check_features;
use super::{ClassWeight, Formulation, Svm, SvmModel, SvmParts};
use crate::data::{Dataset, Scaler};
use crate::error::{Error, Result};
use crate::run::{Run, RunOptions};
use crate::solver::FitReport;
use crate::streamed::{self, Design, Partition, Problem, Request, Side, Source};
use crate::threads;

/// A *template*: a model that says what is to be fitted, and whose coefficients are still 0. It goes to
/// wherever the rows lie.
pub trait Streamed: Sized {
    /// The sums of some rows, which start at the position `first` of the whole table.
    fn sums(
        &self,
        data: &Dataset,
        first: usize,
        request: &Request,
        options: &RunOptions,
    ) -> Result<Vec<f64>>;

    /// The fitted model. `source` adds up the sums of so many `rows`, whose targets have about the size `unit`.
    fn solved(&self, rows: usize, unit: f64, source: Source, options: &RunOptions) -> Result<Self>;
}

impl Svm {
    /// Without the probabilities.
    pub(super) fn fit_reduced(
        &self,
        size: usize,
        (data, members): (&Dataset, &Members),
        scaler: &Scaler,
        run: &Run,
    ) -> Result<SvmParts> {
        let features = &scaler.apply(data.features())?;
        let mut classes = vec![None; data.rows()];
        members
            .rows
            .iter()
            .enumerate()
            .for_each(|(class, rows)| rows.iter().for_each(|&row| classes[row] = Some(class)));
        let sizes = Vec::from_iter(members.rows.iter().map(Vec::len));
        let pilot = pilot_rows((size, self.seed), &sizes, 0, classes.into_iter());
        let settings = self.clone().kernel(self.kernel.resolve(features, &members.weights)?);
        let mut template = settings
            .template_parts(size, &data.select(&pilot), scaler, run)
            .map_err(|error| error.renumbered(&pilot))?;
        template.support_rows.iter_mut().for_each(|row| *row = data.source(pilot[*row]));
        let (terms, weights) = RowSettings::from(self).terms(data, &template.classes)?;
        template.class_weights = weights;
        let (problem, partition) =
            (template.problem()?, Partition { features, terms: &terms, first: 0 });
        let source = &mut |request: &Request| problem.sums(&partition, request, run);
        let solved =
            streamed::solve(&problem, (data.rows(), 1.0), run.options.tol.powi(2), source, run)?;
        Ok(template.with_solution(solved, data.given_rows(), run.options.tol))
    }

    /// The template of a machine with a basis and a value for gamma, from its pilot. Those are the `rows`
    /// of a table that is not scaled. Balanced class weights need the `totals` of the table's weights in each class.
    #[doc(hidden)]
    pub fn template(
        &self,
        pilot: &Dataset,
        (rows, totals): (&[usize], &[f64]),
        options: &RunOptions,
    ) -> Result<SvmModel> {
        self.check()?;
        check_features(pilot, &self.kernel).map_err(|error| error.renumbered(rows))?;
        let run = options.start()?;
        let scaler = self.learn_scaler(pilot, &pilot.row_weights(), &run)?;
        let size = self.basis.unwrap_or(pilot.rows());
        let mut parts = threads::install(options.threads, usize::MAX, || {
            self.template_parts(size, pilot, &scaler, &run)
        })?;
        parts
            .support_rows
            .iter_mut()
            .for_each(|row| *row = rows.get(*row).copied().unwrap_or(*row));
        if self.class_weight == ClassWeight::Balanced {
            let present = totals.iter().copied().filter(|&total| total > 0.0);
            parts.class_weights = balanced(&Vec::from_iter(present));
        }
        parts.training_rows = parts.support_rows.iter().max().map_or(0, |last| last + 1);
        SvmModel::from_parts(parts)
    }
}

impl SvmParts {
    fn problem(&self) -> Result<Problem<'_>> {
        let mut sides = vec![Vec::new(); self.classes.len().max(1)];
        for (machine, (earlier, later)) in class_pairs(self.classes.len()).enumerate() {
            for (class, sign) in [(earlier, -1.0), (later, 1.0)] {
                sides[class].push(Side { machine, sign, factor: self.class_weights[class] });
            }
        }
        sides[0].extend(self.classes.is_empty().then_some(Side {
            machine: 0,
            sign: 0.0,
            factor: 1.0,
        }));
        let design = Design::of_basis(&self.settings.kernel, &self.support_vectors)
            .filter(|_| !self.support_rows.is_empty());
        Ok(Problem {
            design: design.ok_or_else(|| Error::Incompatible("the model has no basis".into()))?,
            width: self.support_rows.len(),
            constant: 1.0,
            bias: self.machines[0].bias,
            columns: self.machines.iter().map(|machine| machine.support.clone()).collect(),
            sides,
            epsilon: if let Formulation::Svr(epsilon) = self.settings.formulation {
                epsilon
            } else {
                0.0
            },
            is_squared: true,
        })
    }

    fn with_solution(
        &self,
        solved: Vec<(Vec<f64>, FitReport)>,
        training_rows: usize,
        tol: f64,
    ) -> Self {
        let mut parts = Self { training_rows, tol, ..self.clone() };
        for (machine, (mut x, report)) in parts.machines.iter_mut().zip(solved) {
            machine.bias = x.pop().unwrap_or_default();
            (machine.multipliers, machine.report) =
                (x, FitReport { violation: report.violation.sqrt(), ..report });
        }
        parts
    }

    /// The same model in LIBSVM's layout, in which a machine uses only vectors of its two classes. Each
    /// class gets a copy of the others' that its machines need. `None` if there are none.
    pub fn with_own_vectors(&self) -> Option<Self> {
        let classes = self.support_counts.len();
        let class_of = Vec::from_iter(
            (0..classes).flat_map(|class| std::iter::repeat_n(class, self.support_counts[class])),
        );
        let owned = |(earlier, later): (usize, usize), at: u32| {
            (if class_of[at as usize] == later { later } else { earlier }, at as usize)
        };
        let uses = || {
            class_pairs(classes)
                .zip(&self.machines)
                .flat_map(|(pair, machine)| machine.support.iter().map(move |&at| owned(pair, at)))
        };
        self.settings.basis.and(uses().find(|&(class, at)| class != class_of[at]))?;
        let all = Vec::from_iter(std::collections::BTreeSet::from_iter(uses()));
        let mut parts = Self {
            support_counts: (0..classes)
                .map(|class| all.iter().filter(|each| each.0 == class).count())
                .collect(),
            support_rows: all.iter().map(|each| self.support_rows[each.1]).collect(),
            support_vectors: self
                .support_vectors
                .select(&Vec::from_iter(all.iter().map(|each| each.1))),
            ..self.clone()
        };
        for (pair, machine) in class_pairs(classes).zip(&mut parts.machines) {
            let place = |&at: &u32| all.partition_point(|&each| each < owned(pair, at)) as u32;
            let mut terms = Vec::from_iter(
                machine.support.iter().map(place).zip(machine.multipliers.iter().copied()),
            );
            terms.sort_unstable_by_key(|term| term.0);
            (machine.support, machine.multipliers) = terms.into_iter().unzip();
        }
        Some(parts)
    }
}

impl Streamed for SvmModel {
    fn sums(
        &self,
        data: &Dataset,
        first: usize,
        request: &Request,
        options: &RunOptions,
    ) -> Result<Vec<f64>> {
        let (parts, run) = (self.parts(), options.start()?);
        threads::install(options.threads, usize::MAX, || {
            data.check_finite()?;
            let (features, terms) = (
                &parts.scaler.apply(data.features())?,
                &RowSettings::from(&parts.settings).terms(data, &parts.classes)?.0,
            );
            parts.problem()?.sums(&Partition { features, terms, first }, request, &run)
        })
    }

    fn solved(&self, rows: usize, unit: f64, source: Source, options: &RunOptions) -> Result<Self> {
        let (parts, run) = (self.parts(), options.start()?);
        let solve =
            || streamed::solve(&parts.problem()?, (rows, unit), options.tol.powi(2), source, &run);
        Self::from_parts(parts.with_solution(
            threads::install(options.threads, usize::MAX, solve)?,
            rows,
            options.tol,
        ))
    }
}
