//! What LIBSVM's format cannot hold, in a file beside the model.

use std::fmt::Write;
use std::io::ErrorKind;
use std::path::Path;

use margrave::Label;
use margrave::internal::ColumnScale;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::export::integer_labels;
use crate::error::{Error, Result};
use crate::labels::label_json;
use crate::model::ModelFile;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Companion {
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
}

impl Companion {
    /// `None` if the text says everything.
    pub fn of(file: &ModelFile, text: &str) -> Option<Self> {
        let (parts, schema) = (file.model.as_svm()?.parts(), file.schema.clone());
        let affine = |(column, scale): (u32, &ColumnScale)| match *scale {
            ColumnScale::Affine { centre, spread } => Some((column, centre, spread)),
            ColumnScale::Piecewise { .. } => None,
        };
        let scales: Vec<_> = parts.scaler.columns().filter_map(affine).collect();
        let is_plain = integer_labels(&parts.classes).is_some()
            && scales.is_empty()
            && schema.features.is_none();
        (!is_plain).then(|| Self {
            model_sha256: fingerprint(text),
            classes: parts.classes.iter().map(label_json).collect(),
            features: parts.features,
            feature_names: schema.features,
            label_name: schema.label,
            first_index: schema.first_index,
            scales,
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
    pub fn range_file(&self, file: &ModelFile) -> Option<String> {
        let mut text = String::from("x\n-1 1\n");
        for (column, centre, spread) in &self.scales {
            let index = u64::from(*column) + u64::from(file.schema.first_index.unwrap_or(1));
            writeln!(text, "{index} {:?} {:?}", centre - spread, centre + spread).ok()?;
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
