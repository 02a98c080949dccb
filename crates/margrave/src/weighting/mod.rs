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

use std::hash::{DefaultHasher, Hash};

use self::segments::Segments;
use self::targets::Responses;
use crate::data::{Dataset, ErrorsMode, Matrix, Scaler, Scaling, Warp, Warps};
use crate::error::{Error, Result};
use crate::kernel::Metric;
use crate::run::Run;

/// The weights are learned from at most so many rows.
const MOST_ROWS: usize = 8000;
/// A category's length is drawn this share of the way to the mean of its column's.
const POOLING: f64 = 0.3;
/// A column that adds less than this share to the distance is left out.
const LEAST_SHARE: f64 = 0.002;

/// The encoding and scaling of the rows, followed by their weights. Those are such that two rows are
/// about 1 apart on average under the L1 `metric`, and 2 under the squared Euclidean one.
pub(crate) fn learn(
    (data, weights): (&Dataset, &[f64]),
    (scaling, mode): (Scaling, ErrorsMode),
    metric: Metric,
    run: &Run,
) -> Result<Scaler> {
    let rows = targets::sample(data, weights, MOST_ROWS);
    let responses = Responses::new(data, &rows, weights);
    let learn = || {
        let mut scaler = Scaler::learn((scaling, mode), data, weights)?.without_needless_centres();
        let given = data.features().select(&rows);
        let columns = lengths(&scaler.apply_unweighted(&given)?, &responses, &scaler, run)?;
        scaler.warps = Some(warps(&columns));
        Ok::<_, Error>((scaler, columns.iter().map(Segments::variance).sum::<f64>().sqrt()))
    };
    let source = |hasher: &mut DefaultHasher| {
        (scaling as u8, mode as u8).hash(hasher);
        data.features().hash_values(hasher);
        responses.values.iter().chain(weights).for_each(|value| value.to_bits().hash(hasher));
    };
    let (mut scaler, deviation) = data.encoding.memo.get_or_learn(source, learn)?;
    if metric == Metric::SquaredEuclidean && deviation > 0.0 {
        let warps = scaler.warps.iter_mut().flat_map(|own| &mut own.0);
        warps.flat_map(|warp| &mut warp.levels).for_each(|level| *level /= deviation);
    }
    Ok(scaler)
}

fn lengths(
    features: &Matrix,
    responses: &Responses,
    scaler: &Scaler,
    run: &Run,
) -> Result<Vec<Segments>> {
    let mut columns = segments::cut(features);
    let gains = boosting::gains(&columns, responses, run)?;
    start_lengths(&mut columns, &gains, scaler);
    prune(&mut columns);
    evidence::refine(&mut columns, responses, run)?;
    prune(&mut columns);
    Ok(columns)
}

fn warps(columns: &[Segments]) -> Warps {
    // If no column varies, a kernel still needs one.
    let constant = || Warp { column: 0, knots: vec![0.0], levels: vec![0.0], share: 0.0 };
    Warps(columns.iter().map(Segments::warp).chain(columns.is_empty().then(constant)).collect())
}

/// A column's length goes as the root of its gain. Half of it is spread by the segments' widths, and
/// half by their own gains. Without any gain, the columns stay as they are.
fn start_lengths(columns: &mut [Segments], gains: &[Vec<f64>], scaler: &Scaler) {
    if gains.iter().flatten().all(|&gain| gain == 0.0) {
        return;
    }
    for (column, gains) in columns.iter_mut().zip(gains) {
        let (width, roots) = (column.length(), gains.iter().map(|gain| gain.sqrt()).sum::<f64>());
        // Two rows differ by far less than a column's range, unless it has only two values.
        let length = gains.iter().sum::<f64>().sqrt() * if gains.len() == 1 { 1.0 } else { 2.0 };
        for (own, gain) in column.lengths.iter_mut().zip(gains) {
            *own = length * (*own / width).midpoint(gain.sqrt() / roots.max(f64::MIN_POSITIVE));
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
            own.iter_mut()
                .flat_map(|own| &mut own.lengths)
                .for_each(|own| *own += POOLING * (mean - *own));
        }
    }
}

/// Leaves out the columns that are too short to matter, which makes every kernel value cheaper. The
/// mean distance is then 1.
fn prune(columns: &mut Vec<Segments>) {
    let distance: f64 = columns.iter().map(Segments::mean_distance).sum();
    let longest = columns.iter().map(Segments::length).fold(0.0, f64::max);
    let least = (LEAST_SHARE * distance).min(0.1 * longest);
    columns.retain(|column| column.length() > least);
    let distance: f64 = columns.iter().map(Segments::mean_distance).sum();
    columns.iter_mut().flat_map(|own| &mut own.lengths).for_each(|length| *length /= distance);
}
