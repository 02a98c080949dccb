//! Whether floats will do for a graph's inputs and outputs, judged by what the model keeps of its rows.

use margrave::internal::{ColumnScale, MOST_BLUR, Machine, Scaler, Warp, blurs_in_f32, f32_error};
use margrave::{Matrix, Scaling, SvmModel};

use super::function::{Argument, Function};
use super::kernel::compact;
use crate::fitted::Fitted;
use crate::model::Model;

/// Whether rounding its features to floats would blur one of them.
pub(crate) fn needs_doubles(model: &Model) -> bool {
    let scaler = model.fitted.scaler();
    let mut categories = scaler.encoder.0.iter().flat_map(|code| code.categories.iter().flatten());
    // A float keeps a date only to a few minutes, which can change its day.
    let has_dates = !model.schema.dates.is_empty();
    if scaler.needs_doubles || has_dates || categories.any(|&category| f32_error(category) != 0.0) {
        return true;
    }
    match &model.fitted {
        Fitted::Svm(svm) => {
            blurs_support_vectors(svm) || svm.second().as_ref().is_some_and(blurs_support_vectors)
        }
        Fitted::Linear(linear) => blurs_weighted_columns(model, &linear.weights()),
        Fitted::Perceptron(units) => blurs_weighted_columns(model, &units.weights()),
    }
}

/// Whether it predicts numbers that lie too far from zero, for how little they vary.
pub(super) fn predicts_doubles(model: &Model) -> bool {
    let (terms, bias) = match &model.fitted {
        _ if !model.classes().is_empty() => return false,
        Fitted::Svm(svm) => (svm.coefficients().concat(), svm.biases()[0]),
        Fitted::Linear(linear) => (compact(&linear.weights()).0.concat(), linear.biases()[0]),
        Fitted::Perceptron(_) => return false,
    };
    let variation = terms.iter().fold(0.0, |norm: f64, term| norm.hypot(term.1));
    typical_error(bias) > MOST_BLUR * variation || needs_doubles(model)
}

/// Whether gamma is so small that even in doubles the kernel hardly tells rows apart, and no bias
/// settles the class. A runtime rounds in another order, and so would give other labels.
pub(super) fn decides_by_rounding(svm: &SvmModel) -> bool {
    /// Below this, rounding moves a decision value by over 0.01% of its range.
    const LEAST_RANGE: f64 = 1e-11;
    let parts = svm.parts();
    let Some(function) = Function::of(&parts.settings.kernel).filter(|own| own.is_stationary())
    else {
        return false;
    };
    let (rows, columns) = compact(&parts.support_vectors);
    let mut spans = vec![(f64::MAX, f64::MIN, 0); columns.len()];
    for &(at, value) in rows.iter().flatten() {
        let (least, most, count) = spans[at];
        spans[at] = (least.min(value), most.max(value), count + 1);
    }
    let width = |&(least, most, count): &(f64, f64, usize)| match count < rows.len() {
        true => most.max(0.0) - least.min(0.0),
        false => most - least,
    };
    let term = |span| match function.argument() {
        Argument::Bilinear { on_squares, .. } => -on_squares * width(span).powi(2),
        Argument::Manhattan { factor } => -factor * width(span),
    };
    let range: f64 = spans.iter().map(term).sum();
    let is_undecided = |machine: &Machine| {
        let terms = || machine.coefficients().map(|term| term.1);
        (machine.bias + terms().sum::<f64>()).abs()
            < LEAST_RANGE * terms().map(f64::abs).sum::<f64>()
    };
    // Copies of one row have no range, whatever gamma is.
    (f64::MIN_POSITIVE..LEAST_RANGE).contains(&range) && parts.machines.iter().any(is_undecided)
}

fn blurs_support_vectors(svm: &SvmModel) -> bool {
    let (parts, settings) = (svm.parts(), svm.settings());
    // A kernel of distances may resolve much less than a column's spread.
    let sharpness = Function::of(&settings.kernel).map_or(0.0, Function::sharpness);
    if let Some(warps) = &parts.scaler.warps {
        let blurs = |warp| warp_blur(warp, &parts.scaler) * sharpness.max(1.0) > MOST_BLUR;
        return warps.0.iter().any(blurs);
    }
    if settings.scaling == Scaling::None {
        let vectors = svm.support_vectors();
        let rows = compact(&vectors).0;
        let errors = rows
            .iter()
            .map(|row| row.iter().fold(0.0, |norm: f64, entry| norm.hypot(f32_error(entry.1))));
        return blurs_in_f32(&vectors) || root_mean_square(errors) * sharpness > MOST_BLUR;
    }
    let vectors = &parts.support_vectors;
    let blur = |(column, scale): (u32, &ColumnScale)| match *scale {
        // Only a column far from zero is worth a pass over the support vectors.
        ColumnScale::Affine { centre, spread }
            if blur_of(scale) * sharpness.max(1.0) > MOST_BLUR =>
        {
            let value = |row: usize| centre + spread * vectors.get(row, column as usize);
            root_mean_square((0..vectors.rows()).map(|row| f32_error(value(row)) / spread))
        }
        _ => blur_of(scale),
    };
    parts.scaler.columns().any(|column| blur(column) * sharpness.max(1.0) > MOST_BLUR)
}

/// How far rounding to a float moves a warped column. A steep segment magnifies that.
fn warp_blur(warp: &Warp, scaler: &Scaler) -> f64 {
    let scale = scaler.columns().find(|own| own.0 == warp.column).map(|own| own.1);
    let of_segment = |([low, high], [from, to]): (&[f64; 2], &[f64; 2])| {
        let blur = match scale {
            Some(ColumnScale::Affine { centre, spread }) => {
                typical_error(centre + spread * low) / spread
            }
            Some(piecewise) => blur_of(piecewise),
            None => typical_error(*low),
        };
        (to - from) * (blur / (high - low)).min(1.0)
    };
    root_mean_square(warp.knots.array_windows().zip(warp.levels.array_windows()).map(of_segment))
}

fn blurs_weighted_columns(model: &Model, weights: &Matrix) -> bool {
    let is_used =
        |column: u32| (0..weights.rows()).any(|row| weights.get(row, column as usize) != 0.0);
    (model.fitted.scaler().columns())
        .any(|(column, scale)| blur_of(scale) > MOST_BLUR && is_used(column))
}

/// How far rounding to a float moves a column's scaled values.
fn blur_of(scale: &ColumnScale) -> f64 {
    match scale {
        ColumnScale::Affine { centre, spread } => typical_error(centre.abs() + spread) / spread,
        // The knots are values from the training rows.
        ColumnScale::Piecewise { knots, levels } => root_mean_square(
            knots
                .iter()
                .zip(levels)
                .map(|(&knot, level)| scale.apply(knot + f32_error(knot)) - level),
        ),
    }
}

/// The root mean square of the rounding errors of floats near this value.
fn typical_error(value: f64) -> f64 {
    let float = value.abs() as f32;
    if float.is_finite() {
        f64::from(float.next_up() - float) / 12_f64.sqrt()
    } else {
        f64::INFINITY
    }
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len().max(1) as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}
