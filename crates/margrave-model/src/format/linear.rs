//! A linear machine as a header and tensors.

use margrave::internal::{LinearParts, Named};
use margrave::{FitReport, LinearSvm};

use super::container::{Reader, Writer};
use super::features::{read_scaler, write_scaler};
use super::header::{ClassWeight, Label, Linear, Real, named};
use super::svm::{read_sigmoids, write_sigmoids};
use super::{Fault, options};

/// The options that have a place of their own in the file.
const HAVE_FIELDS: &str =
    "loss penalty intercept_scaling C epsilon class_weight scale errors_mode quality_strength";

pub(super) fn write(parts: &LinearParts, tensors: &mut Writer) -> Result<Linear, Fault> {
    let LinearParts { settings, report, .. } = parts;
    write_scaler(&parts.scaler, tensors);
    tensors.put("linear.columns", parts.columns.iter().copied());
    tensors.put("linear.weights", parts.weights.iter().copied());
    if settings.probability {
        write_sigmoids(&parts.sigmoids, tensors);
        tensors.put("class_weights", parts.class_weights.iter().copied());
    }
    Ok(Linear {
        loss: settings.loss.name().into(),
        penalty: settings.penalty.name().into(),
        c: settings.c.into(),
        epsilon: settings.epsilon.into(),
        intercept_scaling: settings.intercept_scaling.into(),
        class_weight: ClassWeight::store(&settings.class_weight)?,
        quality_strength: settings.quality_strength.into(),
        scale: settings.scaling.name().into(),
        options: options::write(settings, HAVE_FIELDS),
        tol: parts.tol.into(),
        training_rows: parts.training_rows,
        features: parts.features,
        classes: parts.classes.iter().map(Label::store).collect::<Result<_, _>>()?,
        status: report.status.name().into(),
        iterations: report.iterations,
        violation: report.violation.into(),
        objective: report.objective.into(),
        duality_gap: report.duality_gap.map(Real::from),
    })
}

pub(super) fn read(stored: Linear, tensors: &Reader) -> Result<LinearParts, Fault> {
    let mut settings = LinearSvm::default()
        .loss(named(&stored.loss)?)
        .penalty(named(&stored.penalty)?)
        .c(stored.c.get())
        .class_weight(stored.class_weight.restore())
        .scaling(named(&stored.scale)?);
    (settings.epsilon, settings.intercept_scaling) =
        (stored.epsilon.get(), stored.intercept_scaling.get());
    settings.quality_strength = stored.quality_strength.get();
    options::read(&stored.options, &mut settings)?;
    let (violation, objective, gap) =
        (stored.violation.get(), stored.objective.get(), stored.duality_gap.map(Real::get));
    let scaler = read_scaler(settings.scaling, tensors)?;
    settings.errors_mode = scaler.errors_mode();
    let (sigmoids, class_weights) = match settings.probability {
        true => (read_sigmoids(tensors)?, tensors.get("class_weights")?),
        false => Default::default(),
    };
    Ok(LinearParts {
        sigmoids,
        class_weights,
        scaler,
        settings,
        tol: stored.tol.get(),
        training_rows: stored.training_rows,
        features: stored.features,
        classes: stored.classes.into_iter().map(Label::restore).collect(),
        columns: tensors.get("linear.columns")?,
        weights: tensors.get("linear.weights")?,
        report: FitReport::new(
            named(&stored.status)?,
            stored.iterations,
            violation,
            objective,
            gap,
        ),
    })
}
