//! Reads a model in any format, and writes it in the one that a file's name asks for.

use std::path::{Path, PathBuf};

use margrave::internal::{abridged, quoted};

use crate::error::{Error, Result};
use crate::format;
use crate::libsvm::{self, Companion};
use crate::model::Model;
use crate::onnx;
use crate::output::{check_output, write_atomically, write_together};

/// Of the suffixes that stand for a format, those that a model can be written in.
pub const MODEL_SUFFIXES: &[&str] = &["safetensors", "libsvm", "onnx"];

/// What saving a model did.
#[derive(Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Saved {
    /// The files that were written, the model first.
    pub written: Vec<PathBuf>,
    /// What the user should know, one sentence each.
    pub notes: Vec<String>,
}

impl Model {
    /// Reads a model file of margrave's or of LIBSVM's.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        open(path.as_ref(), &mut Vec::new())
    }

    /// Writes a model file: in ONNX if its name ends in `.onnx`, in LIBSVM's format if in `.libsvm`, and
    /// else in margrave's.
    /// An earlier file of that name stays whole unless this succeeds.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<Saved> {
        self.save_beside(path.as_ref(), &[])
    }

    /// Reads the content of a file in margrave's format.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        format::decode(bytes).map_err(|fault| Error::at("the stored model", fault))
    }

    /// The content of the model's file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        format::encode(self).map_err(|fault| Error::Usage(fault.to_string()))
    }

    /// The content of an ONNX file that predicts as the model does, with its encoding and scaling.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        self.graph(onnx::Form::Whole)
    }

    /// A graph to put inside another of this operator set. It takes and gives doubles, and its `label`
    /// is a position among the classes, or their number if the row has none.
    #[doc(hidden)]
    pub fn to_onnx_part(&self, operator_set: i64) -> Result<Vec<u8>> {
        self.graph(onnx::Form::Part(operator_set))
    }

    /// Whether rounding its features to f32 would change what it predicts. Its ONNX graph then takes f64.
    pub fn needs_doubles(&self) -> bool {
        onnx::needs_doubles(self)
    }

    fn graph(&self, form: onnx::Form) -> Result<Vec<u8>> {
        onnx::encode(self, form)
            .map_err(|reason| Error::Format(format!("ONNX cannot hold {reason}")))
    }

    /// Writes over none of the `inputs`.
    fn save_beside(&self, path: &Path, inputs: &[&Path]) -> Result<Saved> {
        check_output(path, inputs, MODEL_SUFFIXES)?;
        let mut saved = Saved { written: vec![path.into()], notes: Vec::new() };
        let ends_in =
            |suffix: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(suffix));
        if !ends_in("libsvm") {
            let bytes = if ends_in("onnx") { self.to_onnx() } else { self.to_bytes() };
            return write_atomically(path, &bytes?).map(|()| saved);
        }
        let refuse =
            |reason| Error::at(path.display(), format!("LIBSVM's format cannot hold {reason}"));
        let text = libsvm::text(self).map_err(refuse)?;
        let is_reduced = self.svm().is_some_and(|svm| svm.settings().basis.is_some());
        saved.notes.extend(is_reduced.then(|| {
            "the model is approximate, on a reduced basis, which LIBSVM's format cannot say".into()
        }));
        let files = Companion::of(self, &text)
            .map(|companion| self.files_of(&companion, path, &mut saved.notes))
            .unwrap_or_default();
        let stale = stale_companions(path, &files, &mut saved.notes);
        let touched = files.iter().map(|file| &file.0).chain(&stale);
        touched.into_iter().try_for_each(|path| check_output(path, inputs, &["json"]))?;
        // The model comes last, so that it is never there without what belongs beside it.
        let beside = files.iter().map(|(path, text)| (path.as_path(), text.as_bytes()));
        write_together(&Vec::from_iter(beside.chain([(path, text.as_bytes())])))?;
        for path in stale {
            std::fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, cause))?;
        }
        saved.written.extend(files.into_iter().map(|file| file.0));
        Ok(saved)
    }

    fn files_of(
        &self,
        companion: &Companion,
        path: &Path,
        notes: &mut Vec<String>,
    ) -> Vec<(PathBuf, String)> {
        if self.classes().iter().any(|class| class.as_number().is_none()) {
            let numbered = (0..)
                .zip(self.classes())
                .map(|(number, class)| format!("{number} for {}", quoted(&class.to_string())));
            notes.push(format!("LIBSVM sees the classes as numbers: {}", abridged(numbered, 12)));
        }
        if !companion.class_weights.is_empty() {
            let note = "svm-predict -b 1 takes the most probable class, without regard to the class weights";
            notes.push(note.into());
        }
        let [range, json] = ["range", "json"].map(|extension| path.with_added_extension(extension));
        let ranges = companion.range_file(self);
        notes.extend(ranges.iter().map(|_| {
            format!("LIBSVM must get scaled rows: first run svm-scale -r {}", range.display())
        }));
        notes.push(format!("{} holds the labels, names and scaling that the format cannot; keep it beside the model", json.display()));
        ranges.map(|text| (range, text)).into_iter().chain([(json, companion.to_json())]).collect()
    }
}

/// What an earlier export left beside this model, and the new `files` do not replace.
fn stale_companions(
    model: &Path,
    files: &[(PathBuf, String)],
    notes: &mut Vec<String>,
) -> Vec<PathBuf> {
    let [range, json] = ["range", "json"].map(|extension| model.with_added_extension(extension));
    let is_left = |path: &PathBuf| path.is_file() && files.iter().all(|file| file.0 != *path);
    // Ranges that no export wrote are the user's own, from svm-scale.
    if is_left(&range) && !Companion::has_ranges(&json) {
        notes.push(format!(
            "{} was not written for this model, which scales nothing",
            range.display()
        ));
        return Vec::from_iter(Some(json).filter(is_left));
    }
    [range, json].into_iter().filter(is_left).collect()
}

/// As [`Model::load`], with notes on what an import leaves out.
pub fn open(path: &Path, notes: &mut Vec<String>) -> Result<Model> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, cause))?;
    if !libsvm::is_libsvm(&bytes) {
        return format::decode(&bytes).map_err(|fault| Error::at(path.display(), fault));
    }
    let text = String::from_utf8_lossy(&bytes);
    let companion = Companion::read(&path.with_added_extension("json"), &text, notes)?;
    libsvm::model(&text, &path.display().to_string(), companion, notes)
}

/// Reads a model, and writes it in another file's format.
pub fn convert(input: &Path, output: &Path) -> Result<Saved> {
    check_output(output, &[input], MODEL_SUFFIXES)?;
    let mut notes = Vec::new();
    let mut saved = open(input, &mut notes)?.save_beside(output, &[input])?;
    saved.notes.splice(0..0, notes);
    Ok(saved)
}

/// Reads the text of a LIBSVM model on its own.
pub fn from_libsvm(text: &str) -> Result<Model> {
    libsvm::model(text, "the model", None, &mut Vec::new())
}
