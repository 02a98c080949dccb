//! Models to and from LIBSVM's text format, which `docs/file-formats.md` describes.

mod companion;
mod export;
mod import;

use std::path::{Path, PathBuf};

use self::companion::Companion;
use crate::error::{Error, Result, abridged, quoted};
use crate::model::ModelFile;
use crate::output::{check_output, write_atomically};

/// The `svm_type` of each learner, in the order of [`LearnerName`](crate::LearnerName).
const TYPES: [&str; 5] = ["c_svc", "nu_svc", "epsilon_svr", "nu_svr", "one_class"];

/// What a conversion did.
#[derive(Debug, Default, serde::Serialize)]
pub struct Conversion {
    /// The files that were written, the model first.
    pub written: Vec<PathBuf>,
    /// What the user should know, one sentence each.
    pub notes: Vec<String>,
}

/// Reads a model in either format, and writes it in the one that the name of `output` asks for.
pub fn convert(input: &Path, output: &Path) -> Result<Conversion> {
    check_output(output, &[input], &["libsvm", "safetensors"])?;
    let mut conversion = Conversion::default();
    write(&open(input, &mut conversion.notes)?, output, &[input], &mut conversion)?;
    Ok(conversion)
}

/// Reads a model in either format.
pub fn open(input: &Path, notes: &mut Vec<String>) -> Result<ModelFile> {
    let bytes = std::fs::read(input).map_err(|cause| Error::io("read", input, cause))?;
    let Some(text) = str::from_utf8(&bytes).ok().filter(|text| is_libsvm(text.as_bytes())) else {
        return ModelFile::load(input);
    };
    let companion = Companion::read(&beside(input, "json"), text, notes)?;
    import::model(text, &input.display().to_string(), companion, notes)
}

/// Writes a model in the format that the name of `output` asks for, and over none of the `inputs`.
pub fn write(
    file: &ModelFile,
    output: &Path,
    inputs: &[&Path],
    conversion: &mut Conversion,
) -> Result<()> {
    check_output(output, inputs, &["libsvm", "safetensors"])?;
    conversion.written.push(output.into());
    if output.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("libsvm")) {
        return file.save(output);
    }
    let refuse =
        |reason| Error::at(output.display(), format!("LIBSVM's format cannot hold {reason}"));
    let text = export::text(file).map_err(refuse)?;
    let mut files = Vec::new();
    if let Some(companion) = Companion::of(file, &text) {
        let classes = file.model.classes();
        if classes.iter().any(|class| class.as_number().is_none()) {
            let numbered = (0..)
                .zip(classes)
                .map(|(number, class)| format!("{number} for {}", quoted(&class.to_string())));
            conversion
                .notes
                .push(format!("LIBSVM sees the classes as numbers: {}", abridged(numbered, 12)));
        }
        if !companion.class_weights.is_empty() {
            let note = "svm-predict -b 1 takes the most probable class, without regard to the class weights";
            conversion.notes.push(note.into());
        }
        if let Some(range) = companion.range_file(file) {
            let path = beside(output, "range");
            conversion.notes.push(format!(
                "LIBSVM must get scaled rows: first run svm-scale -r {}",
                path.display()
            ));
            files.push((path, range));
        }
        let path = beside(output, "json");
        conversion.notes.push(format!("{} holds the labels, names and scaling that the format cannot; keep it beside the model", path.display()));
        files.push((path, companion.to_json()));
    }
    files.iter().try_for_each(|(path, _)| check_output(path, inputs, &["json"]))?;
    // The model comes last, so that it is never there without what belongs beside it.
    for (path, text) in files {
        write_atomically(&path, text.as_bytes())?;
        conversion.written.push(path);
    }
    write_atomically(output, text.as_bytes())
}

/// Reads the text of a LIBSVM model on its own.
pub fn from_libsvm(text: &str) -> Result<ModelFile> {
    import::model(text, "the model", None, &mut Vec::new())
}

pub(crate) fn is_libsvm(bytes: &[u8]) -> bool {
    let head = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut lines =
        head.split(|&byte| byte == b'\n').take(16).take_while(|line| !line.contains(&0));
    lines.any(|line| line.trim_ascii_start().starts_with(b"svm_type"))
}

fn beside(model: &Path, extension: &str) -> PathBuf {
    model.with_added_extension(extension)
}
