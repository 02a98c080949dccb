//! Models to and from LIBSVM's text format, which `docs/file-formats.md` describes.

mod companion;
mod export;
mod import;

use std::path::{Path, PathBuf};

use self::companion::Companion;
use crate::error::{Error, Result};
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

/// Reads a model in either format, and writes it in LIBSVM's if `output` ends in `.libsvm`.
pub fn convert(input: &Path, output: &Path) -> Result<Conversion> {
    check_output(output, &[input])?;
    let bytes = std::fs::read(input).map_err(|cause| Error::io("read", input, cause))?;
    let mut conversion = Conversion { written: vec![output.into()], notes: Vec::new() };
    let file = match str::from_utf8(&bytes).ok().filter(|text| is_libsvm(text.as_bytes())) {
        Some(text) => {
            let companion = Companion::read(&beside(input, "json"), text, &mut conversion.notes)?;
            import::model(text, &input.display().to_string(), companion, &mut conversion.notes)?
        }
        None => ModelFile::load(input)?,
    };
    if output.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("libsvm")) {
        return file.save(output).map(|()| conversion);
    }
    let refuse =
        |reason| Error::at(input.display(), format!("LIBSVM's format cannot hold {reason}"));
    let text = export::text(&file).map_err(refuse)?;
    let mut files = Vec::new();
    if let Some(companion) = Companion::of(&file, &text) {
        if let Some(range) = companion.range_file(&file) {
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
    files.iter().try_for_each(|(path, _)| check_output(path, &[input]))?;
    // The model comes last, so that it is never there without what belongs beside it.
    for (path, text) in files {
        write_atomically(&path, text.as_bytes())?;
        conversion.written.push(path);
    }
    write_atomically(output, text.as_bytes()).map(|()| conversion)
}

/// Reads the text of a LIBSVM model on its own.
pub fn from_libsvm(text: &str) -> Result<ModelFile> {
    import::model(text, "the model", None, &mut Vec::new())
}

pub(crate) fn is_libsvm(bytes: &[u8]) -> bool {
    bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii_start()
        .starts_with(b"svm_type")
}

fn beside(model: &Path, extension: &str) -> PathBuf {
    model.with_added_extension(extension)
}
