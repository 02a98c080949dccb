//! Probabilities of the classes from those of their pairs, by the very iteration that the model uses.

use super::graph::{Element, ROWS, Tensor};

/// No pair is surer than this.
const LEAST_PROBABILITY: f64 = 1e-7;

/// `odds` has, for each row, the log-odds of each class against each other.
pub(super) fn couple(odds: Tensor, classes: usize) -> Tensor {
    let graph = odds.graph;
    let unit = || {
        graph.reals(
            Element::Double,
            &[classes, classes],
            (0..classes * classes).map(|at| f64::from(at % (classes + 1) == 0)),
        )
    };
    let wins = odds
        .map("Sigmoid")
        .with("Max", graph.scalar(LEAST_PROBABILITY))
        .with("Min", graph.scalar(1.0 - LEAST_PROBABILITY));
    let wins = wins - wins * unit();
    let losses = wins.mirrored();
    let diagonal = (losses * losses).line_sums();
    let q = diagonal.reshape(&[ROWS, classes, 1]) * unit() - wins * losses;
    let even = diagonal * 0.0 + 1.0 / classes as f64;
    // All that the loop needs is handed to it, since skl2onnx does not see what it takes from outside.
    let start = [even, q.reshape(&[ROWS, classes * classes]), diagonal];
    let [shares, ..] = graph.repeat(classes.max(100), start, |_, [p, flat, diagonal]| {
        let (q, unit) = (flat.reshape(&[ROWS, classes, classes]), unit());
        let slopes = (q * p.reshape(&[ROWS, 1, classes])).line_sums();
        let misses = (slopes - (slopes * p).row_sums())
            .map("Abs")
            .exceeds(graph.scalar(0.005 / classes as f64));
        // A row that is done stays as it is while the others go on.
        let is_open = misses.row_sums().exceeds(graph.scalar(0.0));
        let [p, _] = graph.repeat(classes, [p, slopes], |class, [p, slopes]| {
            let own = unit.gather(0, class);
            let change = is_open * ((slopes * p).row_sums() - (slopes * own).row_sums())
                / (diagonal * own).row_sums();
            (
                None,
                [
                    (p + change * own) / (change + 1.0),
                    (slopes + change * q.gather(1, class)) / (change + 1.0),
                ],
            )
        });
        (
            Some(is_open.map("ReduceSum").reshape(&[]).cast(Element::Bool)),
            [p, flat.map("Identity"), diagonal.map("Identity")],
        )
    });
    shares
}
