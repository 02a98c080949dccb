//! From the graph's inputs to encoded and scaled features. All of it is in doubles, so that a feature
//! far from zero loses nothing more before its centre is taken off.

use std::collections::BTreeMap;

use margrave::Schema;
use margrave::internal::{ColumnScale, Encoder, Scaler, Warps};

use super::derived::derived;
use super::graph::{Element, Graph, ROWS, Tensor};
use crate::model::Model;

/// With text features, one input for each column; otherwise one for them all.
pub(super) fn inputs<'g>(graph: &'g Graph, model: &Model, numbers: Element) -> Tensor<'g> {
    if model.schema.categories.is_empty() {
        return graph.input("X", numbers, &[ROWS, model.fitted.features()]).cast(Element::Double);
    }
    let declare = |(name, span): (&str, std::ops::Range<usize>)| {
        let spellings = spellings(&model.schema, span.start);
        let element = if spellings.is_some() { Element::Text } else { numbers };
        (graph.input(name, element, &[ROWS, span.len()]), spellings)
    };
    let declared: Vec<_> = model.schema.columns().into_iter().map(declare).collect();
    let as_numbers = |(input, spellings): (Tensor<'g>, Option<Spellings>)| {
        let Some(spellings) = spellings else { return input.cast(Element::Double) };
        let texts = graph.texts(Vec::from_iter(spellings.keys().cloned()));
        // A missing value is marked by −2, since NaN would spoil the sum.
        let marks = spellings.values().map(|own| own.map_or(-2.0, |at| at as f64) + 1.0);
        let listed = input.with("Equal", texts).cast(Element::Double);
        let position = (listed * graph.doubles(marks)).row_sums() - 1.0;
        position.with("Less", graph.scalar(-1.0)).choose(graph.scalar(f64::NAN), position)
    };
    graph.concat(&Vec::from_iter(declared.into_iter().map(as_numbers)))
}

/// Texts, each with the position of its category, or `None` if it stands for a missing value.
type Spellings = BTreeMap<String, Option<usize>>;

/// Those that training saw for a text feature, and those that programs give a whole number or a
/// truth value.
fn spellings(schema: &Schema, at: usize) -> Option<Spellings> {
    let listed = schema.categories.get(&at)?.iter().cloned().zip((0..).map(Some));
    let mut all = Spellings::from([(String::new(), None)]);
    for (text, position) in listed.clone() {
        let whole = text.strip_suffix(".0").unwrap_or(&text);
        let twins = match &*text.to_lowercase() {
            "true" => ["true", "True", "TRUE"].map(String::from).into(),
            "false" => ["false", "False", "FALSE"].map(String::from).into(),
            _ if whole.parse().is_ok_and(|number: i128| number.to_string() == whole) => {
                vec![whole.into(), format!("{whole}.0")]
            }
            _ => Vec::new(),
        };
        all.extend(twins.into_iter().map(|twin| (twin, position)));
    }
    all.extend(schema.spellings.get(&at).into_iter().flatten().cloned().chain(listed));
    Some(all)
}

/// For each row, a column that is positive if the model would refuse one of its features.
pub(super) fn faults<'g>(inputs: Tensor<'g>, model: &Model) -> Tensor<'g> {
    let (graph, errors) = (inputs.graph, model.fitted.scaler().error_columns());
    // An error bar may be anything.
    let values =
        if errors == 0 { inputs } else { inputs.columns(0..model.fitted.features() - errors) };
    let known = match model.fitted.imputes() {
        true => values.with("Equal", values).choose(values, graph.scalar(0.0)),
        false => values,
    };
    known.strays()
}

pub(super) fn encoded<'g>(given: Tensor<'g>, encoder: &Encoder) -> Tensor<'g> {
    let (graph, Encoder(codes), is_there) = (given.graph, encoder, || given.with("Equal", given));
    let filled = match encoder.imputes() {
        true => is_there().choose(given, graph.doubles(codes.iter().map(|code| code.fill))),
        false => given,
    };
    if codes.iter().all(|code| code.categories.is_none() && code.derived.is_empty()) {
        return filled;
    }
    // Each made column is one of `sources`, or else whether that equals a category.
    let (mut sources, mut made) = (vec![filled], Vec::<(usize, Option<f64>)>::new());
    for (column, code) in codes.iter().enumerate() {
        match &code.categories {
            Some(all) => made.extend(all.iter().map(|&category| (column, Some(category)))),
            None => made.push((column, None)),
        }
        for &part in code.derived.iter().filter(|_| code.categories.is_none()) {
            made.push((codes.len() + sources.len() - 1, None));
            sources.push(derived(part, given.columns([column]), filled.columns([column])));
        }
    }
    let spread = graph.concat(&sources).columns(made.iter().map(|each| each.0));
    let matches =
        spread.with("Equal", graph.doubles(made.iter().map(|each| each.1.unwrap_or(0.0))));
    let is_indicator =
        graph.doubles(made.iter().map(|each| f64::from(each.1.is_some()))).cast(Element::Bool);
    is_indicator.choose(matches.cast(Element::Double), spread)
}

/// The scaled columns, with any learned weights.
pub(super) fn weighted<'g>(
    encoded: Tensor<'g>,
    (scaler, width): (Option<&Scaler>, usize),
    Warps(warps): &Warps,
) -> Tensor<'g> {
    let columns = Vec::from_iter(warps.iter().map(|warp| warp.column as usize));
    let lines = Vec::from_iter(warps.iter().map(|warp| Line::new(&warp.scale())));
    along(scaled(encoded, scaler, (&columns, width)), &lines)
}

/// These of the `width` encoded columns, scaled. Without a scaler they stay as they are.
pub(super) fn scaled<'g>(
    encoded: Tensor<'g>,
    scaler: Option<&Scaler>,
    (columns, width): (&[usize], usize),
) -> Tensor<'g> {
    let features =
        if columns.len() == width { encoded } else { encoded.columns(columns.iter().copied()) };
    let listed: Vec<(u32, &ColumnScale)> =
        scaler.iter().flat_map(|scaler| scaler.columns()).collect();
    let scale_of = |&column: &usize| {
        listed.binary_search_by_key(&column, |each| each.0 as usize).ok().map(|at| listed[at].1)
    };
    if listed.is_empty() { features } else { through(features, columns.iter().map(scale_of)) }
}

/// Each column through its scale, if it has one.
pub(super) fn through<'g, 's>(
    values: Tensor<'g>,
    scales: impl Iterator<Item = Option<&'s ColumnScale>>,
) -> Tensor<'g> {
    const UNCHANGED: &ColumnScale = &ColumnScale::Affine { centre: 0.0, spread: 1.0 };
    along(values, &Vec::from_iter(scales.map(|scale| Line::new(scale.unwrap_or(UNCHANGED)))))
}

/// A scale as pieces (knot, level, slope), of which a value takes the last that starts below it.
struct Line {
    pieces: Vec<[f64; 3]>,
    least: f64,
}

impl Line {
    fn new(scale: &ColumnScale) -> Self {
        match scale {
            ColumnScale::Affine { centre, spread } => {
                Self { pieces: vec![[*centre, 0.0, 1.0 / spread]], least: f64::NEG_INFINITY }
            }
            ColumnScale::Piecewise { knots, levels } => {
                let slope = |at: usize| {
                    knots
                        .get(at + 1)
                        .map_or(0.0, |next| (levels[at + 1] - levels[at]) / (next - knots[at]))
                };
                Self {
                    pieces: (0..knots.len()).map(|at| [knots[at], levels[at], slope(at)]).collect(),
                    least: knots[0],
                }
            }
        }
    }
}

/// Each value finds its piece by a binary search, all at once.
fn along<'g>(features: Tensor<'g>, lines: &[Line]) -> Tensor<'g> {
    let graph = features.graph;
    let length = lines.iter().map(|line| line.pieces.len()).max().unwrap_or(1).next_power_of_two();
    let [knots, levels, slopes] = [0, 1, 2].map(|part| {
        let padded = |line: &Line| {
            Vec::from_iter(
                (0..length)
                    .map(|at| line.pieces.get(at).map_or(f64::INFINITY, |piece| piece[part])),
            )
        };
        graph.doubles(lines.iter().flat_map(padded))
    });
    let values = match lines.iter().any(|line| line.least.is_finite()) {
        true => features.with("Max", graph.doubles(lines.iter().map(|line| line.least))),
        false => features,
    };
    let mut place = graph.integers((0..lines.len()).map(|column| (column * length) as i64));
    for step in (0..length.ilog2()).rev().map(|power| 1 << power) {
        let further = place + graph.integers([step]);
        place = values.with("Less", knots.gather(0, further)).choose(place, further);
    }
    (values - knots.gather(0, place)) * slopes.gather(0, place) + levels.gather(0, place)
}
