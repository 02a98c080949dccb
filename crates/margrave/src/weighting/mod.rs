//! Learns feature weights for a kernel of distances.
//!
//! Each column's range is cut into [`segments`], and a weight is the *length* that a segment has in
//! the distance. So a column can count for much around a threshold, and for little elsewhere. A short
//! run of [`boosting`] finds the columns and thresholds that matter. A few steps on the marginal
//! likelihood of the kernel model then set their lengths: see [`evidence`].

mod boosting;
mod evidence;
mod segments;
mod targets;

use self::segments::Segments;
use self::targets::Responses;
use crate::data::{Dataset, Matrix, Scaler, Warp, Warps};
use crate::error::Result;
use crate::kernel::{Gamma, Kernel, Metric};
use crate::run::Run;

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(format!("K_{name}")).ok().and_then(|text| text.parse().ok()).unwrap_or(default)
}

/// The weights are learned from at most so many rows.
const MOST_ROWS: usize = 8000;

/// The weights of the columns that `scaler` makes. They are such that [`Gamma::Scale`] is 1 for a
/// kernel of this `metric`.
pub(crate) fn learn(
    (data, weights): (&Dataset, &[f64]),
    scaler: &Scaler,
    metric: Metric,
    run: &Run,
) -> Result<Warps> {
    let rows = targets::sample(data, weights, MOST_ROWS);
    let (given, responses) = (data.features().select(&rows), Responses::new(data, &rows, weights));
    let features = scaler.apply_unweighted(&given)?;
    let mut numbers = [&responses.values[..], &responses.weights].concat();
    for row in 0..rows.len() {
        features.for_each_entry(row, |column, value| {
            numbers.extend((value != 0.0).then_some([column as f64, value]).iter().flatten())
        });
    }
    let learn = || learn_warps(&features, &responses, scaler, run);
    let mut warps = data.encoding.warps.get_or_learn(numbers.into_iter(), learn)?;
    let (kernel, power) = match metric {
        Metric::Manhattan => (Kernel::laplacian(Gamma::Scale), 1.0),
        Metric::SquaredEuclidean => (Kernel::rbf(Gamma::Scale), 0.5),
    };
    let gamma = kernel.resolve(&warps.apply(&features)?, &responses.weights)?.gamma();
    let factor = gamma.unwrap_or(1.0).powf(power);
    warps.0.iter_mut().flat_map(|warp| &mut warp.levels).for_each(|level| *level *= factor);
    Ok(warps)
}

fn learn_warps(
    features: &Matrix,
    responses: &Responses,
    scaler: &Scaler,
    run: &Run,
) -> Result<Warps> {
    let mut columns = segments::cut(features);
    let gains = boosting::gains(&columns, responses, run)?;
    start_lengths(&mut columns, &gains, scaler);
    prune(&mut columns);
    evidence::refine(&mut columns, responses, run)?;
    prune(&mut columns);
    let total: f64 = columns.iter().map(Segments::mean_distance).sum();
    let mut warps = Vec::from_iter(columns.iter().map(|own| own.warp(own.mean_distance() / total)));
    if warps.is_empty() {
        // No column varies, and a kernel still needs one.
        warps.push(Warp { column: 0, knots: vec![0.0], levels: vec![0.0], share: 0.0 });
    }
    Ok(Warps(warps))
}

/// A column's length goes as the root of its gain. Half of it is spread by the segments' widths, and
/// half by their own gains. Without any gain, the columns stay as they are.
fn start_lengths(columns: &mut [Segments], gains: &[Vec<f64>], scaler: &Scaler) {
    if gains.iter().flatten().all(|&gain| gain == 0.0) {
        return;
    }
    let mix = knob("MIX", 0.5);
    for (column, gains) in columns.iter_mut().zip(gains) {
        let (width, roots) = (column.length(), gains.iter().map(|gain| gain.sqrt()).sum::<f64>());
        // Two rows differ by far less than a column's range, unless it has only two values.
        let length = gains.iter().sum::<f64>().sqrt() * if gains.len() == 1 { 1.0 } else { 2.0 };
        for (own, gain) in column.lengths.iter_mut().zip(gains) {
            *own = length
                * ((1.0 - mix) * *own / width + mix * gain.sqrt() / roots.max(f64::MIN_POSITIVE));
        }
    }
    // Trees pass over a rare category, which may matter as much as the others of its column.
    let mut first = 0;
    for code in &scaler.encoder.0 {
        let [start, end] = [first, first + code.width()]
            .map(|place| columns.partition_point(|own| (own.column as usize) < place));
        first += code.width();
        if code.categories.is_some() && end - start > 2 {
            let own = &mut columns[start..end];
            let mean = own.iter().map(Segments::length).sum::<f64>() / own.len() as f64;
            let share = knob("GROUP", 0.3);
            own.iter_mut()
                .flat_map(|own| &mut own.lengths)
                .for_each(|own| *own += share * (mean - *own));
        }
    }
}

/// Leaves out the columns that are too short to matter, which makes every kernel value cheaper.
fn prune(columns: &mut Vec<Segments>) {
    let distance: f64 = columns.iter().map(Segments::mean_distance).sum();
    let longest = columns.iter().map(Segments::length).fold(0.0, f64::max);
    let least = (knob("PRUNE", 0.002) * distance).min(0.1 * longest);
    columns.retain(|column| column.length() > least);
}
