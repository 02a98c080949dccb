//! What LIBSVM's format cannot hold, in a file beside the model.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use margrave::internal::ColumnScale;
use margrave::{Kernel, Label, Scaling};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::fitted::label_json;
use crate::model::Model;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Companion {
    /// Of the model's words, so that a file left by an earlier model is not taken for this one's.
    model_sha256: String,
    /// The class that each of the model's labels stands for, in their order.
    classes: Vec<Value>,
    pub features: usize,
    pub feature_names: Option<Vec<String>>,
    pub label_name: Option<String>,
    pub first_index: Option<u32>,
    /// (column from 0, centre, spread).
    pub scales: Vec<(u32, f64, f64)>,
    /// Whether those are the fit's own doing, and no scaling was asked for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_damped: bool,
    /// Where they bear on the predicted class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub class_weights: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vectors: Vec<(String, Range<usize>)>,
    /// Whether the scales are those of vectors as wholes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_whole: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scores_pairs: bool,
}

impl Companion {
    /// `None` if the text says everything.
    pub fn of(file: &Model, text: &str) -> Option<Self> {
        let (parts, schema) = (file.svm()?.parts(), file.schema.clone());
        let affine = |(column, scale): (u32, &ColumnScale)| match *scale {
            ColumnScale::Affine { centre, spread } => Some((column, centre, spread)),
            ColumnScale::Piecewise { .. } => None,
        };
        let scales: Vec<_> = parts.scaler.columns().filter_map(affine).collect();
        let is_weighted = parts.settings.probability
            && parts.class_weights.iter().any(|&w| w != parts.class_weights[0]);
        let is_plain = parts.classes.iter().all(|class| matches!(class, Label::Integer(_)))
            && scales.is_empty()
            && !is_weighted
            && !file.scores_pairs
            && schema.features.is_none()
            && schema.first_index != Some(0)
            && parts.settings.kernel != Kernel::Precomputed
            && !parts.support_rows.is_empty();
        (!is_plain).then(|| Self {
            model_sha256: fingerprint(text),
            classes: parts.classes.iter().map(label_json).collect(),
            features: parts.features,
            feature_names: schema.features,
            label_name: schema.label,
            first_index: schema.first_index,
            is_damped: parts.settings.scaling == Scaling::None && !scales.is_empty(),
            scales,
            scores_pairs: file.scores_pairs,
            vectors: schema.vectors,
            is_whole: parts.settings.scaling == Scaling::Whole,
            class_weights: if is_weighted { parts.class_weights.clone() } else { Vec::new() },
        })
    }

    pub fn read(path: &Path, model: &str, notes: &mut Vec<String>) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|cause| Error::io("read", path, cause))?,
        };
        let companion: Self = serde_json::from_slice(&bytes).map_err(|cause| {
            Error::at(
                path.display(),
                format!("it is damaged ({cause}); restore it, or move it away"),
            )
        })?;
        let belongs = companion.model_sha256 == fingerprint(model);
        notes.extend(
            (!belongs)
                .then(|| format!("{} belongs to another model, and is not used", path.display())),
        );
        Ok(belongs.then_some(companion))
    }

    /// Whether this file is one that was written together with ranges.
    pub fn has_ranges(path: &Path) -> bool {
        let read = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        read.is_some_and(|companion: Self| !companion.scales.is_empty())
    }

    pub fn classes(&self) -> Vec<Label> {
        let label = |value: &Value| match value {
            Value::Bool(truth) => (*truth).into(),
            Value::Number(number) => number
                .as_i64()
                .map_or_else(|| number.as_f64().unwrap_or_default().into(), Label::from),
            other => other.as_str().unwrap_or_default().into(),
        };
        self.classes.iter().map(label).collect()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// For `svm-scale -r`, which takes each range linearly to [−1, 1] and goes on beyond it.
    pub fn range_file(&self, file: &Model) -> Option<String> {
        // `svm-scale` drops a feature that has no range.
        let vectors = &file.svm()?.parts().support_vectors;
        let mut ranges: BTreeMap<u32, (f64, f64)> = match vectors.sparsity() {
            Some((_, columns)) => columns.iter().map(|&column| (column, (-1.0, 1.0))).collect(),
            None => (0..vectors.columns() as u32).map(|column| (column, (-1.0, 1.0))).collect(),
        };
        ranges.extend(
            self.scales
                .iter()
                .map(|&(at, centre, spread)| (at, (centre - spread, centre + spread))),
        );
        let mut text = String::from("x\n-1 1\n");
        for (column, (low, high)) in ranges {
            writeln!(text, "{} {low:?} {high:?}", u64::from(column) + 1).ok()?;
        }
        (!self.scales.is_empty()).then_some(text)
    }
}

/// Line ends play no part, since a copy between systems may change them.
fn fingerprint(text: &str) -> String {
    let words = text
        .split_whitespace()
        .fold(Sha256::new(), |hash, word| hash.chain_update(word).chain_update(" "));
    words.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
