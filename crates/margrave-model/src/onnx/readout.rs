//! From decision values to the graph's outputs: the label or the value, the scores, the probabilities.

use margrave::Label;
use margrave::internal::SvmParts;

use super::coupling::couple;
use super::graph::{Element, ROWS, Tensor};

/// For each class and each other, in a flat square: what `entry` makes of their machine's position, and
/// of 1 if the first is the later of the two, or else −1. The diagonal has the default.
pub(super) fn square<T: Default>(
    classes: usize,
    entry: impl Fn(usize, f64) -> T,
) -> impl Iterator<Item = T> {
    (0..classes * classes).map(move |at| {
        let (own, other) = (at / classes, at % classes);
        let (earlier, later) = (own.min(other), own.max(other));
        let first_of_earlier = earlier * (2 * classes - earlier - 1) / 2;
        if own == other {
            T::default()
        } else {
            entry(first_of_earlier + later - earlier - 1, if own > other { 1.0 } else { -1.0 })
        }
    })
}

fn write_labels(classes: &[Label], positions: Tensor) {
    let graph = positions.graph;
    let numbers = || classes.iter().map(|class| class.as_number().unwrap_or_default());
    let integer =
        |class: &Label| if let Label::Integer(value) = class { Some(*value) } else { None };
    let (element, labels) = match classes.iter().map(integer).collect::<Option<Vec<i64>>>() {
        Some(integers) => (Element::Int64, graph.integers(integers)),
        _ if classes.iter().all(|class| matches!(class, Label::Bool(_))) => {
            (Element::Bool, graph.doubles(numbers()).cast(Element::Bool))
        }
        _ if classes.iter().all(|class| matches!(class, Label::Float(_))) => {
            (Element::Double, graph.doubles(numbers()))
        }
        _ => (Element::Text, graph.texts(classes.iter().map(Label::to_string).collect())),
    };
    graph.output("label", labels.gather(0, positions), element, &[ROWS]);
}

fn write_floats(name: &str, values: Tensor, shape: &[usize]) {
    values.graph.output(name, values.reshape(shape).cast(Element::Float), Element::Float, shape);
}

/// For a column of values: numbers, or the leaning to the second of two classes. `tie` is the
/// class that 0 stands for.
pub(super) fn of_one_value(values: Tensor, classes: &[Label], tie: usize) {
    if classes.is_empty() {
        write_floats("value", values, &[ROWS]);
    } else {
        let is_second = values.exceeds(values.graph.scalar(-(tie as f64) * f64::MIN_POSITIVE));
        write_labels(classes, is_second.reshape(&[ROWS]).cast(Element::Int64));
    }
    write_floats("scores", values, &[ROWS]);
}

/// For a value for each class.
pub(super) fn of_classes(values: Tensor, classes: &[Label]) {
    write_labels(classes, values.winners());
    write_floats("scores", values, &[ROWS, classes.len()]);
}

/// For the one machine of an SVM.
pub(super) fn of_machine(values: Tensor, parts: &SvmParts) {
    let [sigmoid] = parts.sigmoids[..] else { return of_one_value(values, &parts.classes, 1) };
    let odds = (values * sigmoid.slope + sigmoid.offset) * values.graph.doubles([-1.0, 1.0]);
    with_probabilities(parts, (values, &[ROWS]), odds.map("Sigmoid"));
}

/// For a square for each row, with the decision value in favour of each class against each other.
pub(super) fn of_pairs(values: Tensor, parts: &SvmParts) {
    let (graph, classes) = (values.graph, parts.classes.len());
    let constant = |entry: &dyn Fn(usize, f64) -> f64| {
        graph.reals(Element::Double, &[classes, classes], square(classes, entry))
    };
    // A tie goes to the later class of its pair.
    let votes = values.exceeds(constant(&|_, side| -side.max(0.0) * f64::MIN_POSITIVE)).line_sums();
    let sums = values.line_sums();
    let scores = votes + sums / ((sums.map("Abs") + 1.0) * 3.0);
    if parts.sigmoids.is_empty() {
        write_labels(&parts.classes, votes.winners());
        return write_floats("scores", scores, &[ROWS, classes]);
    }
    let odds = values * constant(&|at, _| parts.sigmoids[at].slope)
        + constant(&|at, side| side * parts.sigmoids[at].offset);
    with_probabilities(parts, (scores, &[ROWS, classes]), couple(odds, classes));
}

fn with_probabilities(
    parts: &SvmParts,
    (scores, shape): (Tensor, &[usize]),
    probabilities: Tensor,
) {
    let weights = probabilities.graph.doubles(parts.class_weights.iter().copied());
    write_labels(&parts.classes, (probabilities * weights).winners());
    write_floats("scores", scores, shape);
    write_floats("probabilities", probabilities, &[ROWS, parts.classes.len()]);
}
