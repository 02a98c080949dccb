//! A support vector machine as a header and tensors.

use margrave::internal::{Machine, Sigmoid, SvmParts};
use margrave::{FitReport, Status};

use super::container::{Reader, Writer};
use super::features::{read_matrix, read_scaler, write_matrix, write_scaler};
use super::header::{ClassWeight, Formulation, Kernel, Label, Real, Svm, named};
use super::{Fault, options};
use margrave::internal::Named;

/// The options that have a place of their own in the file.
const HAVE_FIELDS: &str = "kernel gamma degree coef0 C nu epsilon basis class_weight scale errors_mode \
    quality_mode quality_strength probability break_ties seed";
/// Begins the names of the tensors of a blend's second machine.
const SECOND: &str = "second.";

pub(super) fn write(parts: &SvmParts, tensors: &mut Writer) -> Result<Svm, Fault> {
    let settings = &parts.settings;
    write_scaler(&parts.scaler, tensors);
    tensors.put("class_weights", parts.class_weights.iter().copied());
    tensors.put_sizes("support_counts", &parts.support_counts);
    tensors.put_sizes("support_rows", &parts.support_rows);
    if settings.probability {
        write_sigmoids(&parts.sigmoids, tensors);
    }
    let second = |own: &SvmParts| tensors.within(SECOND, |tensors| write(own, tensors));
    Ok(Svm {
        second: parts.second.as_deref().map(second).transpose()?.map(Box::new),
        formulation: Formulation::store(settings.formulation)?,
        probability_seed: settings.probability.then_some(settings.seed),
        basis: settings.basis.map(|size| (size, settings.seed)),
        break_ties: settings.break_ties,
        kernel: Kernel::store(&settings.kernel)?,
        c: settings.c.into(),
        class_weight: ClassWeight::store(&settings.class_weight)?,
        quality_mode: settings.quality_mode.name().into(),
        quality_strength: settings.quality_strength.map(Real::from),
        scale: settings.scaling.name().into(),
        options: options::write(settings, HAVE_FIELDS),
        tol: parts.tol.into(),
        training_rows: parts.training_rows,
        features: parts.features,
        classes: parts.classes.iter().map(Label::store).collect::<Result<_, _>>()?,
        support_vectors: write_matrix("support_vectors", &parts.support_vectors, tensors),
        statuses: write_machines(&parts.machines, tensors),
    })
}

pub(super) fn read(stored: Svm, tensors: &Reader) -> Result<SvmParts, Fault> {
    let mut settings = margrave::Svm::default()
        .formulation(stored.formulation.map(Formulation::restore).unwrap_or_default())
        .probability(stored.probability_seed.is_some())
        .break_ties(stored.break_ties)
        .kernel(stored.kernel.restore())
        .c(stored.c.get())
        .class_weight(stored.class_weight.restore())
        .quality_mode(named(&stored.quality_mode)?)
        .scaling(named(&stored.scale)?);
    settings.quality_strength = stored.quality_strength.map(Real::get);
    settings.basis = stored.basis.map(|basis| basis.0);
    settings.seed = stored.probability_seed.or(stored.basis.map(|basis| basis.1)).unwrap_or(0);
    options::read(&stored.options, &mut settings)?;
    let sigmoids = if settings.probability { read_sigmoids(tensors)? } else { Vec::new() };
    let scaler = read_scaler(settings.scaling, tensors)?;
    let second = stored.second.map(|own| read(*own, &tensors.within(SECOND))).transpose()?;
    Ok(SvmParts {
        second: second.map(Box::new),
        sigmoids,
        settings: settings.errors_mode(scaler.errors_mode()),
        scaler,
        tol: stored.tol.get(),
        training_rows: stored.training_rows,
        features: stored.features,
        classes: stored.classes.into_iter().map(Label::restore).collect(),
        class_weights: tensors.get("class_weights")?,
        support_counts: tensors.get_sizes("support_counts")?,
        support_rows: tensors.get_sizes("support_rows")?,
        support_vectors: read_matrix("support_vectors", &stored.support_vectors, tensors)?,
        machines: read_machines(&stored.statuses, tensors)?,
    })
}

pub(super) fn write_sigmoids(sigmoids: &[Sigmoid], tensors: &mut Writer) {
    tensors.put("sigmoids", sigmoids.iter().flat_map(|each| [each.slope, each.offset]));
}

pub(super) fn read_sigmoids(tensors: &Reader) -> Result<Vec<Sigmoid>, Fault> {
    let flat = tensors.get::<f64>("sigmoids")?;
    Ok(flat.as_chunks().0.iter().map(|&[slope, offset]| Sigmoid { slope, offset }).collect())
}

/// Returns the names of the statuses that the tensor `fits.statuses` points to.
fn write_machines(machines: &[Machine], tensors: &mut Writer) -> Vec<String> {
    let sizes: Vec<usize> = machines.iter().map(|machine| machine.support.len()).collect();
    tensors.put_sizes("machines.sizes", &sizes);
    tensors.put("machines.support", machines.iter().flat_map(|m| m.support.iter().copied()));
    tensors.put("machines.multipliers", machines.iter().flat_map(|m| &m.multipliers).copied());
    tensors.put("machines.biases", machines.iter().map(|machine| machine.bias));
    tensors.put("machines.normalisers", machines.iter().map(|machine| machine.normaliser));

    let fits = || machines.iter().map(|machine| machine.report);
    let mut statuses: Vec<Status> = fits().map(|fit| fit.status).collect();
    statuses.sort_unstable();
    statuses.dedup();
    let position = |status| statuses.partition_point(|&earlier| earlier < status) as u32;
    tensors.put("fits.statuses", fits().map(|fit| position(fit.status)));
    tensors.put("fits.iterations", fits().map(|fit| fit.iterations));
    tensors.put("fits.violations", fits().map(|fit| fit.violation));
    tensors.put("fits.objectives", fits().map(|fit| fit.objective));
    tensors.put("fits.duality_gaps", fits().map(|fit| fit.duality_gap.unwrap_or(f64::NAN)));
    statuses.into_iter().map(|status| status.name().into()).collect()
}

fn read_machines(statuses: &[String], tensors: &Reader) -> Result<Vec<Machine>, Fault> {
    let sizes = tensors.get_sizes("machines.sizes")?;
    let total = sizes.iter().fold(0, |sum: usize, &size| sum.saturating_add(size));
    let mut support = tensors.get_exactly("machines.support", total)?.into_iter();
    let mut multipliers = tensors.get_exactly("machines.multipliers", total)?.into_iter();
    let biases = tensors.get_exactly("machines.biases", sizes.len())?;
    let normalisers = tensors.get_exactly("machines.normalisers", sizes.len())?;
    let reports = read_reports(sizes.len(), statuses, tensors)?;
    let machine = |index: usize| Machine {
        support: support.by_ref().take(sizes[index]).collect(),
        multipliers: multipliers.by_ref().take(sizes[index]).collect(),
        bias: biases[index],
        normaliser: normalisers[index],
        report: reports[index],
    };
    Ok((0..sizes.len()).map(machine).collect())
}

fn read_reports(count: usize, names: &[String], tensors: &Reader) -> Result<Vec<FitReport>, Fault> {
    let statuses = tensors.get_exactly::<u32>("fits.statuses", count)?;
    let iterations = tensors.get_exactly("fits.iterations", count)?;
    let violations = tensors.get_exactly("fits.violations", count)?;
    let objectives = tensors.get_exactly("fits.objectives", count)?;
    let gaps = tensors.get_exactly::<f64>("fits.duality_gaps", count)?;
    let report = |index: usize| {
        let name = (names.get(statuses[index] as usize))
            .ok_or_else(|| Fault::Damaged("a fit has no status".into()))?;
        let gap = Some(gaps[index]).filter(|gap| !gap.is_nan());
        Ok(FitReport::new(
            named(name)?,
            iterations[index],
            violations[index],
            objectives[index],
            gap,
        ))
    };
    (0..count).map(report).collect()
}
