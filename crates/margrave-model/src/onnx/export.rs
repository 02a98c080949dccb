//! The graph of each kind of model.

use margrave::internal::Scaler;
use margrave::{Matrix, Scaling, SvmModel};
use prost::Message;

use super::error_bars::transformed;
use super::features::{encoded, faults, inputs, scaled, weighted};
use super::function::Function;
use super::graph::{Element, Graph, ROWS, Tensor};
use super::kernel::{Expansion, compact};
use super::messages::{Entry, ModelProto, OperatorSet};
use super::precision::{decides_by_rounding, needs_doubles, predicts_doubles};
use super::readout::{self, Calibration, Rule};
use crate::fitted::{Fitted, label_json};
use crate::model::Model;

/// Texts can be compared from the second of these operator sets on. Each comes with its version of the
/// file's layout.
const NUMERIC_SET: (i64, i64) = (13, 7);
const TEXT_SET: (i64, i64) = (19, 9);
/// In doubles, these fill the 2 GiB that a message of Protocol Buffers may have.
const MOST_NUMBERS: usize = 250_000_000;
const TOO_LARGE: &str =
    "a model of over 2 GiB; train on fewer rows or features, or with `learner=linear-svc`";

/// What a graph is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Whole,
    /// To go inside a graph of this operator set.
    Part(i64),
}

/// The file's content, or what stands in its way.
pub(crate) fn encode(model: &Model, form: Form) -> Result<Vec<u8>, &'static str> {
    if !model.fits_its_schema() {
        return Err("feature names that do not match the features");
    }
    if !model.classes().is_empty() && model.svm().is_some_and(decides_by_rounding) {
        return Err("a model whose gamma is so small that rounding decides its labels; scale the \
                    features, or raise gamma");
    }
    let (version, ir_version) = match form {
        _ if !model.schema.categories.is_empty() => TEXT_SET,
        Form::Whole => NUMERIC_SET,
        Form::Part(version) => (version, NUMERIC_SET.1),
    };
    let (graph, is_part) = (Graph::new(version), form != Form::Whole);
    let element =
        |is_double: bool| if is_double || is_part { Element::Double } else { Element::Float };
    let given = inputs(&graph, model, element(needs_doubles(model)));
    let classes = model.classes();
    let rule = Rule {
        model,
        faults: faults(given, model),
        numbers: element(predicts_doubles(model)),
        gives_positions: is_part,
    };
    let one_against_rest = |weights: Matrix, biases: Vec<f64>, calibration: Calibration, tie| {
        let (features, scaler) = prepared(given, model.fitted.features(), model.fitted.scaler());
        let values = linear(features, scaler, &weights)? + graph.doubles(biases);
        if classes.len() > 2 {
            readout::of_classes(values, calibration, rule)
        } else {
            readout::of_machine(values, calibration, rule, tie)
        }
        Ok(())
    };
    match &model.fitted {
        Fitted::Svm(svm) => machines(given, svm, rule),
        Fitted::Linear(linear) => {
            let calibration = (&linear.parts().sigmoids[..], &linear.parts().class_weights[..]);
            one_against_rest(linear.weights(), linear.biases(), calibration, 0)
        }
        Fitted::Perceptron(_) if classes.is_empty() => Err("a perceptron that has no classes"),
        Fitted::Perceptron(units) => one_against_rest(
            units.weights(),
            units.thresholds().iter().map(|theta| -theta).collect(),
            (&[], &[]),
            1,
        ),
    }?;
    let facts = [
        ("classes", classes.iter().map(label_json).collect()),
        ("features", serde_json::json!(model.schema.column_names())),
        ("basis", serde_json::json!(model.svm().and_then(|svm| svm.settings().basis))),
    ];
    let file = ModelProto {
        ir_version,
        producer_name: "margrave".into(),
        graph: Some(graph.finish()),
        opset_import: vec![OperatorSet { domain: String::new(), version }],
        metadata_props: facts
            .map(|(key, value)| Entry { key: key.into(), value: value.to_string() })
            .into(),
    };
    if file.encoded_len() > i32::MAX as usize { Err(TOO_LARGE) } else { Ok(file.encode_to_vec()) }
}

/// The features that come of so many columns, and the scaler that is left to apply, to just those
/// of them that count.
fn prepared<'g, 's>(
    given: Tensor<'g>,
    columns: usize,
    whole: &'s Scaler,
) -> (Tensor<'g>, Option<&'s Scaler>) {
    let (features, scaler) = match &whole.errors {
        Some(bars) => (transformed(given, columns, whole, bars), None),
        None => (encoded(given, &whole.encoder), Some(whole)),
    };
    match (&whole.warps, whole.unweighted_width(columns)) {
        (Some(warps), Some(width)) => (weighted(features, (scaler, width), warps), None),
        _ => (features, scaler),
    }
}

/// The products with each row of the weights.
fn linear<'g>(
    features: Tensor<'g>,
    scaler: Option<&Scaler>,
    weights: &Matrix,
) -> Result<Tensor<'g>, &'static str> {
    let (rows, columns) = compact(weights);
    if rows.len() * columns.len() > MOST_NUMBERS {
        return Err(TOO_LARGE);
    }
    let entries: Vec<_> = rows
        .iter()
        .enumerate()
        .flat_map(|(output, row)| row.iter().map(move |&(at, value)| (at, output, value)))
        .collect();
    let matrix = features.graph.matrix(Element::Double, [columns.len(), rows.len()], &entries);
    Ok(scaled(features, scaler, (&columns, weights.columns())).with("MatMul", matrix))
}

fn machines<'g>(given: Tensor<'g>, svm: &SvmModel, rule: Rule<'g>) -> Result<(), &'static str> {
    let (parts, mut values) = (svm.parts(), decision_values(given, svm)?);
    if let Some(second) = svm.second() {
        let share = parts.settings.blend.share;
        values = values * (1.0 - share) + decision_values(given, &second)? * share;
    }
    match parts.machines.len() {
        1 => readout::of_machine(values, (&parts.sigmoids, &parts.class_weights), rule, 1),
        _ => readout::of_pairs(values, svm, rule),
    }
    Ok(())
}

/// Without those of any second machine. With over two classes, each row has a square of them.
fn decision_values<'g>(given: Tensor<'g>, svm: &SvmModel) -> Result<Tensor<'g>, &'static str> {
    let (graph, parts) = (given.graph, svm.parts());
    let (features, scaler) = prepared(given, parts.features, &parts.scaler);
    let (classes, is_pairs) = (parts.classes.len(), parts.machines.len() > 1);
    let sums = if let Some(weights) = svm.linear_weights() {
        // These weights have any damping of the fit in them.
        let values =
            linear(features, scaler.filter(|scaler| scaler.scaling() != Scaling::None), &weights)?;
        match is_pairs {
            true => (values.columns(readout::square(classes, |at, _| at))
                * graph.doubles(readout::square(classes, |_, side| side)))
            .reshape(&[ROWS, classes, classes]),
            false => values,
        }
    } else {
        let sums = kernel_sums(features, scaler, svm)?;
        let of_classes = is_pairs.then(|| sums.reshape(&[ROWS, classes, classes]));
        of_classes.map_or(sums, |own| own - own.mirrored())
    };
    if !is_pairs {
        return Ok(sums + parts.machines[0].bias);
    }
    let biases = readout::square(classes, |at, side| side * parts.machines[at].bias);
    Ok(sums + graph.reals(Element::Double, &[classes, classes], biases))
}

fn kernel_sums<'g>(
    features: Tensor<'g>,
    scaler: Option<&Scaler>,
    svm: &SvmModel,
) -> Result<Tensor<'g>, &'static str> {
    let spread = svm.parts().with_own_vectors();
    let parts = spread.as_ref().unwrap_or(svm.parts());
    let function = Function::of(&parts.settings.kernel)
        .ok_or("a kernel that is precomputed or the caller's own; train with a built-in one")?;
    let (expansion, width) = (Expansion::new(parts, function), parts.support_vectors.columns());
    if expansion.size().max(width) > MOST_NUMBERS {
        return Err(TOO_LARGE);
    }
    let in_columns = |columns: &[usize]| scaled(features, scaler, (columns, width));
    // A feature that is 0 in every support vector still counts in a distance.
    let others = Vec::from_iter(
        (0..width).filter(|column| expansion.columns.binary_search(column).is_err()),
    );
    let counts = !others.is_empty() && function.uses_norms();
    let outside = counts.then(|| function.norms(in_columns(&others)));
    Ok(expansion.sums(in_columns(&expansion.columns), outside))
}
