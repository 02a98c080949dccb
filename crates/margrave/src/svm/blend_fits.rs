//! Fits settings of which some are blends. A machine that several of them have is fitted once, so
//! trying more shares costs no more fits.

use super::blend::in_batches;
use super::decision::Evaluator;
use super::family::Family;
use super::members::Members;
use super::{Svm, SvmParts};
use crate::data::{Dataset, Matrix};
use crate::error::Result;
use crate::run::RunOptions;
use crate::threads;

/// The fitted machines of some settings.
pub(super) struct BlendFits<'a> {
    settings: &'a [&'a Svm],
    /// Those of a family are neighbours.
    machines: Vec<Svm>,
    fits: Vec<Result<SvmParts>>,
}

impl<'a> BlendFits<'a> {
    /// The first machines of the settings are one family. Up to `at_once` families run at a time.
    pub fn new(
        settings: &'a [&'a Svm],
        (data, members): (&Dataset, &Members),
        options: &RunOptions,
        at_once: usize,
    ) -> Self {
        let mut families = vec![Vec::new()];
        for [first, second] in settings.iter().map(|own| machines_of(own)) {
            add(&mut families[0], first);
            let Some(kernel) = second.as_ref().map(|own| &own.kernel) else { continue };
            match families[1..].iter_mut().find(|own| own[0].kernel == *kernel) {
                Some(family) => add(family, second),
                None => families.push(Vec::from_iter(second)),
            }
        }
        // The two machines of a blend share the time of one fit.
        let time = settings[0].share_of_time() / 2.0;
        let fits = threads::map(families.len(), at_once, |at| {
            let failed = |error| vec![Err(error); families[at].len()];
            fit_family(&families[at], (data, members), (options, time)).unwrap_or_else(failed)
        });
        Self { settings, machines: families.concat(), fits: fits.into_iter().flatten().collect() }
    }

    /// The positions of a setting's one or two machines.
    fn places(&self, index: usize) -> Vec<usize> {
        let place = |own: Svm| self.machines.iter().position(|other| *other == own);
        machines_of(self.settings[index]).into_iter().flatten().filter_map(place).collect()
    }

    /// A setting's one or two machines, unless one has failed.
    pub fn machines(&self, index: usize) -> Result<Vec<&SvmParts>> {
        self.settings[index].check()?;
        let fit = |at: usize| self.fits[at].as_ref().map_err(Clone::clone);
        self.places(index).into_iter().map(fit).collect()
    }

    /// A setting's model, without the sigmoids of any probabilities.
    pub fn parts(&self, index: usize) -> Result<SvmParts> {
        let (machines, settings) = (self.machines(index)?, self.settings[index]);
        let mut parts = machines[0].clone();
        parts.settings.probability = settings.probability;
        Ok(match machines.get(1) {
            Some(&second) => parts.blended(second.clone(), settings),
            None => parts,
        })
    }

    /// Calls `read` with each setting that has not failed, each row in turn, and its decision values.
    pub fn evaluate(
        &self,
        rows: &Matrix,
        options: &RunOptions,
        mut read: impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        let evaluators = Vec::from_iter(self.fits.iter().map(|_| Evaluator::default()));
        let width = self.fits.iter().flatten().map(|parts| parts.machines.len()).sum();
        in_batches(rows, width, |batch, range| {
            let of_machine = |(fit, evaluator): (&Result<SvmParts>, &Evaluator)| match fit {
                Ok(parts) => evaluator.values(parts, batch, options),
                Err(_) => Ok(Vec::new()),
            };
            let values = self.fits.iter().zip(&evaluators).map(of_machine);
            let values = values.collect::<Result<Vec<_>>>()?;
            for (index, settings) in self.settings.iter().enumerate() {
                let Ok(machines) = self.machines(index) else { continue };
                let (places, pairs) = (self.places(index), machines[0].machines.len());
                let [first, last] =
                    [0, places.len() - 1].map(|at| values[places[at]].chunks(pairs));
                for (row, (first, last)) in range.clone().zip(first.zip(last)) {
                    read(index, row, &settings.blend.mix(first, last));
                }
            }
            Ok(())
        })
    }
}

/// None for settings that are not valid. The probabilities are fitted to the blend, not to its machines.
fn machines_of(settings: &Svm) -> [Option<Svm>; 2] {
    let plain = settings.check().ok().map(|()| settings.clone().probability(false));
    [plain.as_ref().map(Svm::first_machine), plain.and_then(|own| own.second_machine())]
}

fn add(family: &mut Vec<Svm>, machine: Option<Svm>) {
    family.extend(machine.filter(|own| !family.contains(own)));
}

/// Each fit has the share `time` of any time limit.
fn fit_family(
    machines: &[Svm],
    (data, members): (&Dataset, &Members),
    (options, time): (&RunOptions, f64),
) -> Result<Vec<Result<SvmParts>>> {
    let Some(first) = machines.first() else { return Ok(Vec::new()) };
    let mut run = options.start()?.with_share_of_time(time);
    let scaler = first.learn_scaler(data, &members.weights, &run)?;
    let features = scaler.apply(data.features())?;
    let mut family = Family::new(first, data, members, (&features, None), &run)?;
    let mut fits = Vec::new();
    for settings in machines {
        let fitted = family.fit(settings, fits.len() + 1 < machines.len(), &run);
        fits.push(fitted.and_then(|own| family.parts(settings, &own, &scaler, options.tol)));
        run.check_cancelled()?;
        run = options.start()?.with_share_of_time(time);
    }
    Ok(fits)
}
