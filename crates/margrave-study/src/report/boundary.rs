//! The decision boundary in the plane of two features.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use crate::findings::Findings;
use crate::study::number;
use margrave::internal::centre_and_spread;
use margrave::{Dataset, Kernel, Matrix, RunOptions, SvmModel};
use margrave_table::internal::Training;
use maud::Markup;

use super::markup::{self, short_and_distinct};
use super::svg::{Plot, Point, Scale, colour};

const MOST_ROWS: usize = 1500;
/// Of wider data, only this many features are considered.
const MOST_FEATURES: usize = 1000;
/// The grid on which the model is evaluated.
const STEPS: (usize, usize) = (140, 100);
/// With more classes the colours repeat, so the regions are named in place of a legend.
const NAMED_CLASSES: usize = 10;
/// Longer names would cover each other, so their regions are numbered.
const LONGEST_IN_REGION: usize = 8;

pub(super) fn section(
    training: &Training,
    findings: &Findings,
    run: &RunOptions,
) -> Option<Markup> {
    let (data, mut svm) = (&training.dataset, findings.svm.clone()?.probability(false));
    if svm.formulation.is_regression() || svm.kernel == Kernel::Precomputed {
        return None;
    }
    let mut rows: Vec<usize> = (0..data.rows()).collect();
    // Multiples of the golden ratio follow no period of the table.
    rows.sort_by_key(|&row| (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let pair = telling_pair(training, &rows[..rows.len().min(MOST_ROWS)])?;
    // With two features the picture can show the model itself, if only some of its rows.
    rows.truncate(if findings.features == 2 { usize::MAX } else { MOST_ROWS });
    let point = |row: usize| (data.features().get(row, pair[0]), data.features().get(row, pair[1]));
    rows.retain(|&row| !(point(row).0 + point(row).1).is_nan());
    let points: Vec<Point> = rows.iter().map(|&row| point(row)).collect();
    let is_whole =
        findings.features == 2 && rows.len() == data.rows() && training.schema.errors.is_empty();
    if let Some(gamma) = svm.kernel.gamma() {
        svm.kernel = svm.kernel.with_gamma(gamma * findings.features as f64 / 2.0);
    }
    let run = &run.clone().time_limit(Duration::from_secs(10));
    let model = svm.fit(&in_plane(&data.select(&rows), &points).ok()?, run).ok()?;

    let mut plot = Plot::new(
        (560.0, 400.0),
        bulk(points.iter().map(|p| p.0)),
        bulk(points.iter().map(|p| p.1)),
    );
    let classes =
        short_and_distinct(&Vec::from_iter(training.classes().iter().map(ToString::to_string)));
    let middles = draw_regions(&mut plot, &model, training, run).ok()?;
    let support: HashSet<&usize> = model.support_rows().iter().collect();
    for (at, &point) in points
        .iter()
        .enumerate()
        .take(MOST_ROWS)
        .filter(|(_, p)| plot.x.holds(p.0) && plot.y.holds(p.1))
    {
        let style = if support.contains(&at) {
            "stroke:#1d2733;stroke-width:.8"
        } else {
            "fill-opacity:.6"
        };
        plot.drawing.dot(
            (plot.x.at(point.0), plot.y.at(point.1)),
            2.6,
            colour(number(data.targets(), rows[at]) as usize),
            style,
        );
    }
    let names = pair.map(|at| {
        training
            .schema
            .features
            .as_ref()
            .map_or(format!("feature {}", at + 1), |names| names[at].clone())
    });
    let mut legend: Vec<_> = (0..).map(colour).zip(classes.iter().cloned()).collect();
    if classes.len() > NAMED_CLASSES {
        legend.clear();
        let halo = "font-weight:600;stroke:white;stroke-width:3;paint-order:stroke";
        let has_room = classes.iter().all(|name| name.chars().count() <= LONGEST_IN_REGION);
        for (number, &(class, at)) in (1..).zip(&middles) {
            let mark = if has_room { classes[class].clone() } else { number.to_string() };
            plot.drawing.text(at, "middle", halo, &mark);
            legend.extend(
                (!has_room).then(|| (colour(class), format!("{mark}: {}", classes[class]))),
            );
        }
    }
    let subject = match (is_whole, findings.features) {
        (true, _) if rows.len() > MOST_ROWS => {
            format!("The chosen model, with {MOST_ROWS} of its rows.")
        }
        (true, _) => "The chosen model.".into(),
        (false, 2) if !training.schema.errors.is_empty() => {
            "An illustration, not the model itself: the chosen setting, without the error bars."
                .into()
        }
        (false, 2) => format!("The chosen setting, trained on {} of the rows.", rows.len()),
        _ => format!(
            "An illustration, not the model itself: the chosen setting, trained on {} rows and just these two of the {} features.",
            rows.len(),
            findings.features
        ),
    };
    let margins = if model.classes().len() == 2 && svm.formulation.is_classifier() {
        " Dashed lines are the margins."
    } else {
        ""
    };
    let note = format!(
        "{subject} Support vectors are outlined.{margins} The farthest rows are outside the picture."
    );
    Some(markup::section(
        "boundary",
        "The decision boundary",
        &note,
        &plot.finish([&names[0], &names[1]], &legend, "decision boundary"),
    ))
}

/// The numeric feature that parts the classes best, and the one that does so best apart from it.
fn telling_pair(training: &Training, rows: &[usize]) -> Option<[usize; 2]> {
    let data = &training.dataset;
    let standardised = |column: usize| {
        let values: Vec<f64> = rows.iter().map(|&row| data.features().get(row, column)).collect();
        let (centre, spread) =
            centre_and_spread(values.iter().filter(|v| !v.is_nan()).map(|&value| (value, 1.0)));
        let scaled =
            values.iter().map(|value| if value.is_nan() { 0.0 } else { (value - centre) / spread });
        (spread > 0.0).then(|| (column, scaled.collect::<Vec<f64>>()))
    };
    let numeric = (0..data.value_columns().min(MOST_FEATURES))
        .filter(|at| !training.schema.categories.contains_key(at));
    let columns: Vec<(usize, Vec<f64>)> = numeric.filter_map(standardised).collect();
    let between_classes = |values: &[f64]| {
        let mut sums = vec![(0.0, 0.0f64); training.classes().len()];
        for (&row, value) in rows.iter().zip(values) {
            let sum = &mut sums[number(data.targets(), row) as usize];
            *sum = (sum.0 + value, sum.1 + 1.0);
        }
        sums.iter().map(|(sum, count)| sum * sum / count.max(1.0)).sum::<f64>()
    };
    let first =
        columns.iter().max_by(|a, b| between_classes(&a.1).total_cmp(&between_classes(&b.1)))?;
    let apart = |values: &[f64]| {
        let shared =
            values.iter().zip(&first.1).map(|(a, b)| a * b).sum::<f64>() / rows.len() as f64;
        between_classes(&Vec::from_iter(values.iter().zip(&first.1).map(|(a, b)| a - shared * b)))
    };
    let second = columns
        .iter()
        .filter(|each| each.0 != first.0)
        .max_by(|a, b| apart(&a.1).total_cmp(&apart(&b.1)))?;
    Some([first.0.min(second.0), first.0.max(second.0)])
}

fn matrix(points: &[Point]) -> margrave::Result<Matrix<'static>> {
    Matrix::dense(Vec::from_iter(points.iter().flat_map(|&(x, y)| [x, y])), points.len(), 2)
}

fn in_plane(data: &Dataset, points: &[Point]) -> margrave::Result<Dataset<'static>> {
    let plane = Dataset::new(matrix(points)?, data.targets().clone())?;
    let plane =
        data.weights().into_iter().try_fold(plane, |plane, weights| plane.with_weights(weights))?;
    data.quality().cloned().into_iter().try_fold(plane, Dataset::with_quality)
}

/// The ends of all but the outermost half percent on each side.
fn bulk(values: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    [sorted[sorted.len() / 200], sorted[sorted.len() - 1 - sorted.len() / 200]].into_iter()
}

/// Returns a point well inside the region of each class that has room for a name.
fn draw_regions(
    plot: &mut Plot,
    model: &SvmModel,
    training: &Training,
    run: &RunOptions,
) -> margrave::Result<Vec<(usize, Point)>> {
    let along =
        |scale: Scale, share: f64| scale.values.0 + share * (scale.values.1 - scale.values.0);
    let (x, y) = (plot.x, plot.y);
    let value_at =
        |column: f64, row: f64| (along(x, column / STEPS.0 as f64), along(y, row / STEPS.1 as f64));
    let centres = (0..STEPS.0 * STEPS.1)
        .map(|at| value_at((at % STEPS.0) as f64 + 0.5, (at / STEPS.0) as f64 + 0.5));
    let centres: Vec<Point> = centres.collect();
    let nodes = matrix(&centres)?;
    let position = |class| training.classes().iter().position(|other| other == class).unwrap_or(0);
    let positions: Vec<usize> = model.classes().iter().map(position).collect();
    let mut winners = model.predict_indices(&nodes, run)?;
    winners.iter_mut().for_each(|winner| *winner = positions[*winner]);
    for (row, winners) in winners.chunks(STEPS.0).enumerate() {
        let mut column = 0;
        for stretch in winners.chunk_by(|a, b| a == b) {
            let (left, top) = plot.at(value_at(column as f64, row as f64 + 1.0));
            column += stretch.len();
            let (right, bottom) = plot.at(value_at(column as f64, row as f64));
            let style = "fill-opacity:.14;shape-rendering:crispEdges";
            plot.drawing.rectangle(
                (left, top),
                (right - left, bottom - top),
                colour(stretch[0]),
                style,
            );
        }
    }
    if model.classes().len() == 2 {
        let values = model.decision_values(&nodes, run)?;
        let margins = if model.settings().formulation.is_classifier() { 3 } else { 1 };
        for (level, is_dashed) in
            [(0.0, false), (-1.0, true), (1.0, true)].into_iter().take(margins)
        {
            draw_contour(plot, &centres, &values, level, is_dashed);
        }
    }
    Ok(middles(&winners).into_iter().map(|(class, at)| (class, plot.at(centres[at]))).collect())
}

/// For each class, the node at the centre of the largest square that it fills.
fn middles(winners: &[usize]) -> BTreeMap<usize, usize> {
    let (mut sides, mut largest) = (vec![1; winners.len()], BTreeMap::new());
    for at in (STEPS.0..winners.len()).filter(|at| at % STEPS.0 != 0) {
        let before = [at - 1, at - STEPS.0, at - STEPS.0 - 1];
        let side = |other: usize| if winners[other] == winners[at] { sides[other] } else { 0 };
        sides[at] = 1 + before.map(side).into_iter().min().unwrap_or(0);
        let best = largest.entry(winners[at]).or_insert(at);
        *best = if sides[at] > sides[*best] { at } else { *best };
    }
    largest.retain(|_, at| sides[*at] >= 5);
    largest.values_mut().for_each(|at| *at -= sides[*at] / 2 * (STEPS.0 + 1));
    largest
}

/// Marching squares. The pieces are too short for a dash pattern, so a dashed line omits some.
fn draw_contour(plot: &mut Plot, centres: &[Point], values: &[f64], level: f64, is_dashed: bool) {
    let mut pieces = Vec::new();
    for corner in (0..values.len() - STEPS.0).filter(|at| at % STEPS.0 != STEPS.0 - 1) {
        let ring = [corner, corner + 1, corner + 1 + STEPS.0, corner + STEPS.0, corner];
        let crossing = |ends: &[usize]| {
            let (a, b) = (ends[0], ends[1]);
            let share = (level - values[a]) / (values[b] - values[a]);
            let between = |from: f64, to: f64| from + share * (to - from);
            ((values[a] < level) != (values[b] < level)).then(|| {
                plot.at((between(centres[a].0, centres[b].0), between(centres[a].1, centres[b].1)))
            })
        };
        let crossings: Vec<Point> = ring.windows(2).filter_map(crossing).collect();
        for &[from, to] in crossings.as_chunks().0 {
            let step = if (to.0 - from.0).abs() > (to.1 - from.1).abs() {
                corner % STEPS.0
            } else {
                corner / STEPS.0
            };
            if !is_dashed || step % 3 != 0 {
                pieces.push([from, to]);
            }
        }
    }
    let width = if is_dashed { 1.0 } else { 2.0 };
    plot.drawing.lines(&pieces, "#1d2733", &format!("stroke-width:{width};stroke-linecap:round"));
}
