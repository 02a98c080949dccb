//! From decision values to the graph's outputs: the label or the value, the scores, the probabilities.

use margrave::internal::Sigmoid;
use margrave::{Label, SvmModel, Threshold};

use super::coupling::couple;
use super::graph::{Element, ROWS, Tensor};
use crate::model::Model;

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

/// How a model's decision values become outputs.
#[derive(Clone, Copy)]
pub(super) struct Rule<'g> {
    pub model: &'g Model,
    /// A column that is positive for the rows that get no prediction.
    pub faults: Tensor<'g>,
    /// The type of values, scores and probabilities.
    pub numbers: Element,
    /// Whether a label is given as its position among the classes.
    pub gives_positions: bool,
}

impl<'g> Rule<'g> {
    /// The model also refuses a row whose decision values overflow.
    fn checking(self, values: Tensor<'g>) -> Self {
        Self { faults: self.faults + values.strays(), ..self }
    }

    fn is_faulty(self) -> Tensor<'g> {
        self.faults.with("Greater", self.faults.graph.scalar(0.0))
    }

    /// From the positions of the plain `winners`, and a merit for each class, or one for the second of two.
    fn decide(self, winners: Tensor<'g>, merits: Tensor<'g>) -> Tensor<'g> {
        let (graph, classes) = (winners.graph, self.model.classes());
        let count = classes.len();
        let placed = |own: &Threshold| {
            Some((classes.iter().position(|class| *class == own.positive)?, own.level))
        };
        let Some((class, level)) = self.model.threshold().and_then(placed) else { return winners };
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

/// A faulty row gets a label that is no class.
fn write_labels<'g>(rule: Rule<'g>, winners: Tensor<'g>, merits: Tensor<'g>) {
    let (graph, classes) = (winners.graph, rule.model.classes());
    let positions = (rule.is_faulty().reshape(&[ROWS]))
        .choose(graph.integers([classes.len() as i64]), rule.decide(winners, merits));
    if rule.gives_positions {
        return graph.output("label", positions, Element::Int64, &[ROWS]);
    }
    let numbers = || classes.iter().map(|class| class.as_number().unwrap_or_default());
    let integer =
        |class: &Label| if let Label::Integer(value) = class { Some(*value) } else { None };
    let (element, labels) = match classes.iter().map(integer).collect::<Option<Vec<i64>>>() {
        Some(mut integers) => {
            integers.extend((i64::MIN..0).find(|number| !integers.contains(number)));
            (Element::Int64, graph.integers(integers))
        }
        // There is no third truth value, so the runtime stops at a faulty row.
        _ if classes.iter().all(|class| matches!(class, Label::Bool(_))) => {
            (Element::Bool, graph.doubles(numbers()).cast(Element::Bool))
        }
        _ if classes.iter().all(|class| matches!(class, Label::Float(_))) => {
            (Element::Double, graph.doubles(numbers().chain([f64::NAN])))
        }
        _ => {
            let mut texts = Vec::from_iter(classes.iter().map(Label::to_string));
            texts.extend(
                (0..=texts.len())
                    .map(|length| "?".repeat(length))
                    .find(|text| !texts.contains(text)),
            );
            (Element::Text, graph.texts(texts))
        }
    };
    let chosen = labels.gather(0, positions);
    graph.name_step("label_of_a_row_without_nan_or_infinity");
    graph.output("label", chosen, element, &[ROWS]);
}

/// A faulty row gets NaN. `values` are a matrix, whatever the output's shape.
fn write_numbers<'g>(rule: Rule<'g>, name: &str, values: Tensor<'g>, shape: &[usize]) {
    let values = rule.is_faulty().choose(values.graph.scalar(f64::NAN), values);
    values.graph.output(name, values.reshape(shape).cast(rule.numbers), rule.numbers, shape);
}

/// For a column of values: numbers, or the leaning to the second of two classes. `tie` is the
/// class that 0 stands for.
fn of_one_value<'g>(values: Tensor<'g>, rule: Rule<'g>, tie: usize) {
    let rule = rule.checking(values);
    if rule.model.classes().is_empty() {
        write_numbers(rule, "value", values, &[ROWS]);
    } else {
        let is_second = values.exceeds(values.graph.scalar(-(tie as f64) * f64::MIN_POSITIVE));
        write_labels(rule, is_second.reshape(&[ROWS]).cast(Element::Int64), values);
    }
    write_numbers(rule, "scores", values, &[ROWS]);
}

/// The sigmoids of a model, which are none unless it gives probabilities, and its class weights.
pub(super) type Calibration<'m> = (&'m [Sigmoid], &'m [f64]);

/// For a value for each class.
pub(super) fn of_classes<'g>(values: Tensor<'g>, calibration: Calibration, rule: Rule<'g>) {
    let (rule, classes) = (rule.checking(values), rule.model.classes().len());
    if calibration.0.is_empty() {
        write_labels(rule, values.winners(), values);
        return write_numbers(rule, "scores", values, &[ROWS, classes]);
    }
    let pairs = values.reshape(&[ROWS, classes, 1]) - values.reshape(&[ROWS, 1, classes]);
    let probabilities = coupled(pairs, calibration.0, classes);
    // The probabilities choose the class, so they are the scores too.
    with_probabilities((calibration.1, rule), (probabilities, &[ROWS, classes]), probabilities);
}

/// For a model with one output.
pub(super) fn of_machine<'g>(
    values: Tensor<'g>,
    (sigmoids, class_weights): Calibration,
    rule: Rule<'g>,
    tie: usize,
) {
    let [sigmoid] = sigmoids else { return of_one_value(values, rule, tie) };
    let odds = (values * sigmoid.slope + sigmoid.offset) * values.graph.doubles([-1.0, 1.0]);
    with_probabilities((class_weights, rule.checking(values)), (values, &[ROWS]), odds.sigmoid());
}

/// For a square for each row, with the decision value in favour of each class against each other.
pub(super) fn of_pairs<'g>(values: Tensor<'g>, svm: &SvmModel, rule: Rule<'g>) {
    let (graph, parts, classes) = (values.graph, svm.parts(), svm.classes().len());
    let ties = square(classes, |_, side| -side.max(0.0) * f64::MIN_POSITIVE);
    // A tie goes to the later class of its pair.
    let votes = values.exceeds(graph.reals(Element::Double, &[classes, classes], ties)).line_sums();
    let sums = values.line_sums();
    let squeezed = |own: Tensor<'g>| own / ((own.map("Abs") + 1.0) * 3.0);
    let merits = if svm.settings().scores_by_margin() {
        let diagonal =
            (0..classes * classes).map(|at| f64::from(at % (classes + 1) == 0) * f64::MAX);
        squeezed(
            (values + graph.reals(Element::Double, &[classes, classes], diagonal)).line_minima(),
        )
    } else {
        votes + squeezed(sums)
    };
    let rule = rule.checking(sums);
    let (scores, width) = if rule.model.scores_pairs {
        let above_diagonal = (0..classes * classes).filter(|at| at / classes < at % classes);
        (values.reshape(&[ROWS, classes * classes]).columns(above_diagonal), parts.machines.len())
    } else {
        (merits, classes)
    };
    if parts.sigmoids.is_empty() {
        write_labels(rule, if svm.breaks_ties() { merits } else { votes }.winners(), merits);
        return write_numbers(rule, "scores", scores, &[ROWS, width]);
    }
    let probabilities = coupled(values, &parts.sigmoids, classes);
    with_probabilities((&parts.class_weights, rule), (scores, &[ROWS, width]), probabilities);
}

/// The probabilities, from such a square.
fn coupled<'g>(values: Tensor<'g>, sigmoids: &[Sigmoid], classes: usize) -> Tensor<'g> {
    let constant = |entry: &dyn Fn(usize, f64) -> f64| {
        values.graph.reals(Element::Double, &[classes, classes], square(classes, entry))
    };
    let odds = values * constant(&|at, _| sigmoids[at].slope)
        + constant(&|at, side| side * sigmoids[at].offset);
    couple(odds, classes)
}

fn with_probabilities<'g>(
    (class_weights, rule): (&[f64], Rule<'g>),
    (scores, shape): (Tensor<'g>, &[usize]),
    probabilities: Tensor<'g>,
) {
    let weights = probabilities.graph.doubles(class_weights.iter().copied());
    write_labels(
        rule,
        (probabilities * weights).winners(),
        if class_weights.len() == 2 { scores } else { probabilities },
    );
    write_numbers(rule, "scores", scores, shape);
    write_numbers(rule, "probabilities", probabilities, &[ROWS, class_weights.len()]);
}
