//! The transform of a model that takes error bars, step for step as the library does it.

use margrave::internal::{ErrorBars, Mixture, Scaler, UNKNOWN};

use super::features::{encoded, scaled, through};
use super::graph::{Element, ROWS, Tensor};

/// Stands for an infinite error, which would not survive a product with 0.
const ENDLESS: f64 = 1e150;

/// From `width` columns that end in the error bars, to what the kernel sees.
pub(super) fn transformed<'g>(
    inputs: Tensor<'g>,
    width: usize,
    scaler: &Scaler,
    bars: &ErrorBars,
) -> Tensor<'g> {
    let (graph, values, scaled_columns) =
        (inputs.graph, width - bars.of.len(), scaler.scaled_columns());
    let own: usize = scaler.encoder.0.iter().map(|code| code.width()).sum();
    let (mut places, mut next) = (Vec::from_iter(0..own), own..);
    let mut parts = vec![scaled(
        encoded(inputs.columns(0..values), &scaler.encoder),
        Some(scaler),
        (&places, own),
    )];
    let measured = bars.measured(width);
    let sizes = sizes(inputs, bars, &measured);
    let with_zero = graph.concat(&[sizes, sizes.columns([0]) * 0.0]);
    for (features, mixture) in &bars.mixtures {
        let place = |feature: &usize| {
            measured.iter().position(|each| each.0 == *feature).unwrap_or(measured.len())
        };
        let (given, errors) = (
            inputs.columns(features.iter().copied()),
            with_zero.columns(features.iter().map(place)),
        );
        let is_known = given
            .with("Equal", given)
            .with("And", errors.with("Less", graph.scalar(ENDLESS / 4.0)));
        let [given, errors] = [given, errors].map(|all| is_known.choose(all, graph.scalar(0.0)));
        let scale = |all| through(all, features.iter().map(|&feature| scaled_columns[feature].1));
        let errors = is_known
            .choose((scale(given + errors) - scale(given - errors)) * 0.5, graph.scalar(ENDLESS));
        parts.push(shrunk(scale(given), errors, mixture));
        features
            .iter()
            .zip(next.by_ref())
            .for_each(|(&feature, at)| places[scaled_columns[feature].0] = at);
    }
    if !bars.log_scales.is_empty() {
        let [least, most] =
            [0, 2].map(|end| graph.doubles(bars.sizes.iter().map(|sizes| sizes[end])));
        parts.push(through(
            sizes.with("Max", least).with("Min", most).map("Log"),
            bars.log_scales.iter().map(Some),
        ));
        places.extend(next.take(measured.len()));
    }
    graph.concat(&parts).columns(places)
}

/// The error of each measured feature.
fn sizes<'g>(inputs: Tensor<'g>, bars: &ErrorBars, measured: &[(usize, Vec<usize>)]) -> Tensor<'g> {
    let (graph, endless) = (inputs.graph, inputs.graph.scalar(ENDLESS));
    let owners = || {
        measured
            .iter()
            .enumerate()
            .flat_map(|(at, own)| own.1.iter().map(move |&column| (at, column)))
    };
    let entries = Vec::from_iter(owners().enumerate().map(|(line, (at, _))| (line, at, 1.0)));
    let (sum, given) = (
        graph.matrix(Element::Double, [entries.len(), measured.len()], &entries),
        inputs.columns(owners().map(|each| each.1)),
    );
    let is_given = given.with("Equal", given);
    let total = is_given
        .choose(given.map("Abs"), graph.scalar(0.0))
        .with("Min", endless)
        .with("MatMul", sum);
    let count = is_given.cast(Element::Double).with("MatMul", sum);
    let sizes = count
        .with("Greater", graph.scalar(0.0))
        .choose(total / count, graph.doubles(bars.sizes.iter().map(|sizes| sizes[1])));
    let values = inputs.columns(measured.iter().map(|each| each.0));
    values.with("Equal", values).choose(sizes, endless)
}

/// The Kalman filter, unrolled over the columns, on tensors of rows × components × columns × columns.
fn shrunk<'g>(
    values: Tensor<'g>,
    errors: Tensor<'g>,
    Mixture { units, components }: &Mixture,
) -> Tensor<'g> {
    let (graph, width, count) = (values.graph, units.len(), components.len());
    let [centres, spreads] = [0, 1].map(|part| graph.doubles(units.iter().map(|unit| unit[part])));
    let (relative, unknown) = (errors / spreads, graph.scalar(UNKNOWN));
    let variances = (relative * relative).with("Min", unknown);
    let readings =
        variances.with("Less", unknown).choose((values - centres) / spreads, graph.scalar(0.0));
    let [readings, variances] = [readings, variances].map(|all| all.reshape(&[ROWS, 1, width, 1]));
    let constant = |shape: [usize; 2], values: Vec<f64>| {
        graph.reals(Element::Double, &[1, count, shape[0], shape[1]], values)
    };
    let squares = components
        .iter()
        .flat_map(|each| (0..width * width).map(|at| each.covariance_of(at / width, at % width)));
    let mut covariance = constant([width, width], squares.collect());
    let mut mean =
        constant([width, 1], components.iter().flat_map(|each| each.mean.clone()).collect());
    let mut weight = constant([1, 1], components.iter().map(|each| each.share.ln()).collect());
    for column in 0..width {
        let at = graph.integers([column as i64]);
        let ties = covariance.gather(3, at);
        let total =
            (ties.gather(2, at) + variances.gather(2, at)).with("Max", graph.scalar(1.0 / UNKNOWN));
        let (gain, surprise) = (ties / total, readings.gather(2, at) - mean.gather(2, at));
        weight = weight - (surprise * surprise / total + total.map("Log")) * 0.5;
        (mean, covariance) = (mean + gain * surprise, covariance - gain * covariance.gather(2, at));
    }
    let shares = weight.reshape(&[ROWS, count]).map("Softmax").reshape(&[ROWS, count, 1, 1]);
    let means = (mean * shares).row_sums().reshape(&[ROWS, width]) * spreads + centres;
    errors.with("Greater", graph.scalar(0.0)).choose(means, values)
}
