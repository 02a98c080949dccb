//! From decision values to the graph's outputs: the label or the value, the scores, the probabilities.

use margrave::internal::SvmParts;
use margrave::{Label, Threshold};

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

/// A model's classes, and any threshold on them.
#[derive(Clone, Copy)]
pub(super) struct Rule<'a> {
    pub classes: &'a [Label],
    pub threshold: Option<&'a Threshold>,
}

impl Rule<'_> {
    /// From the positions of the plain `winners`, and a merit for each class, or one for the second of two.
    fn decide<'g>(self, winners: Tensor<'g>, merits: Tensor<'g>) -> Tensor<'g> {
        let (graph, count) = (winners.graph, self.classes.len());
        let placed = |own: &Threshold| {
            Some((self.classes.iter().position(|class| *class == own.positive)?, own.level))
        };
        let Some((class, level)) = self.threshold.and_then(placed) else { return winners };
        let merits = if count == 2 { merits * graph.doubles([-1.0, 1.0]) } else { merits };
        let others = (merits
            - graph.doubles((0..count).map(|at| f64::from(at == class) * f64::MAX)))
        .winners();
        let (positive, is_short) = (
            graph.integers([class as i64]),
            merits.columns([class]).with("Less", graph.scalar(level)),
        );
        is_short
            .reshape(&[ROWS])
            .choose(winners.with("Equal", positive).choose(others, winners), positive)
    }
}

fn write_labels(rule: Rule, winners: Tensor, merits: Tensor) {
    let (graph, classes, positions) = (winners.graph, rule.classes, rule.decide(winners, merits));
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
pub(super) fn of_one_value(values: Tensor, rule: Rule, tie: usize) {
    if rule.classes.is_empty() {
        write_floats("value", values, &[ROWS]);
    } else {
        let is_second = values.exceeds(values.graph.scalar(-(tie as f64) * f64::MIN_POSITIVE));
        write_labels(rule, is_second.reshape(&[ROWS]).cast(Element::Int64), values);
    }
    write_floats("scores", values, &[ROWS]);
}

/// For a value for each class.
pub(super) fn of_classes(values: Tensor, rule: Rule) {
    write_labels(rule, values.winners(), values);
    write_floats("scores", values, &[ROWS, rule.classes.len()]);
}

/// For the one machine of an SVM.
pub(super) fn of_machine(values: Tensor, parts: &SvmParts, rule: Rule) {
    let [sigmoid] = parts.sigmoids[..] else { return of_one_value(values, rule, 1) };
    let odds = (values * sigmoid.slope + sigmoid.offset) * values.graph.doubles([-1.0, 1.0]);
    with_probabilities((parts, rule), (values, &[ROWS]), odds.map("Sigmoid"));
}

/// For a square for each row, with the decision value in favour of each class against each other.
pub(super) fn of_pairs(values: Tensor, parts: &SvmParts, rule: Rule) {
    let (graph, classes) = (values.graph, parts.classes.len());
    let constant = |entry: &dyn Fn(usize, f64) -> f64| {
        graph.reals(Element::Double, &[classes, classes], square(classes, entry))
    };
    // A tie goes to the later class of its pair.
    let votes = values.exceeds(constant(&|_, side| -side.max(0.0) * f64::MIN_POSITIVE)).line_sums();
    let sums = values.line_sums();
    let scores = votes + sums / ((sums.map("Abs") + 1.0) * 3.0);
    if parts.sigmoids.is_empty() {
        write_labels(rule, votes.winners(), scores);
        return write_floats("scores", scores, &[ROWS, classes]);
    }
    let odds = values * constant(&|at, _| parts.sigmoids[at].slope)
        + constant(&|at, side| side * parts.sigmoids[at].offset);
    with_probabilities((parts, rule), (scores, &[ROWS, classes]), couple(odds, classes));
}

fn with_probabilities(
    (parts, rule): (&SvmParts, Rule),
    (scores, shape): (Tensor, &[usize]),
    probabilities: Tensor,
) {
    let weights = probabilities.graph.doubles(parts.class_weights.iter().copied());
    write_labels(
        rule,
        (probabilities * weights).winners(),
        if rule.classes.len() == 2 { scores } else { probabilities },
    );
    write_floats("scores", scores, shape);
    write_floats("probabilities", probabilities, &[ROWS, parts.classes.len()]);
}
