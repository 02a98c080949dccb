//! A perceptron as a header and tensors.

use margrave::internal::{PerceptronParts, Units};

use super::container::{Reader, Writer};
use super::features::{read_scaler, write_scaler};
use super::header::{Label, Perceptron, Real, named};
use super::{Fault, options};
use margrave::internal::Named;

/// The options that have a place of their own in the file.
const HAVE_FIELDS: &str = "steps target_error order scale seed";

pub(super) fn write(parts: &PerceptronParts, tensors: &mut Writer) -> Result<Perceptron, Fault> {
    let (settings, units) = (&parts.settings, &parts.units);
    write_scaler(&parts.scaler, tensors);
    tensors.put("units.columns", units.columns().iter().copied());
    tensors.put("units.weights", units.weights().iter().copied());
    tensors.put("units.thresholds", units.thresholds().iter().copied());
    if let Some(start) = &settings.start {
        tensors.put("start.weights", start.iter().flat_map(|unit| &unit.0).copied());
        tensors.put("start.thresholds", start.iter().map(|unit| unit.1));
    }
    Ok(Perceptron {
        threshold: settings.threshold,
        steps: settings.steps,
        target_error: settings.target_error.map(Real::from),
        order: settings.order.name().into(),
        seed: settings.seed,
        scale: settings.scaling.name().into(),
        options: options::write(settings, HAVE_FIELDS),
        training_rows: parts.training_rows,
        features: parts.features,
        classes: parts.classes.iter().map(Label::store).collect::<Result<_, _>>()?,
        status: parts.status.name().into(),
        iterations: parts.steps,
        training_error: parts.training_error.into(),
    })
}

pub(super) fn read(stored: Perceptron, tensors: &Reader) -> Result<PerceptronParts, Fault> {
    let units = Units::new(
        tensors.get("units.columns")?,
        tensors.get("units.weights")?,
        tensors.get("units.thresholds")?,
    )?;
    let mut settings = margrave::Perceptron::default()
        .threshold(stored.threshold)
        .order(named(&stored.order)?)
        .seed(stored.seed)
        .scaling(named(&stored.scale)?);
    settings.steps = stored.steps;
    settings.target_error = stored.target_error.map(Real::get);
    options::read(&stored.options, &mut settings)?;
    if tensors.holds::<f64>("start.weights") {
        let weights = tensors.get_exactly::<f64>("start.weights", units.weights().len())?;
        let thresholds = tensors.get_exactly("start.thresholds", units.thresholds().len())?;
        settings = settings.start(weights.chunks(units.columns().len().max(1)).zip(thresholds));
    }
    Ok(PerceptronParts {
        scaler: read_scaler(settings.scaling, tensors)?,
        settings,
        training_rows: stored.training_rows,
        features: stored.features,
        classes: stored.classes.into_iter().map(Label::restore).collect(),
        units,
        status: named(&stored.status)?,
        steps: stored.iterations,
        training_error: stored.training_error.get(),
    })
}
