//! Writing a file so that a failure leaves the earlier one whole.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::error::{Error, Result};

/// The suffixes that promise a reader some format.
const FORMATS: &str = "arff arrow bz2 cbm ckpt csv dill docx feather gguf gz h5 hdf5 htm html jar \
    jld2 joblib jpeg jpg json jsonl keras libsvm mat md mlmodel mlpackage mojo npy npz ods onnx ort \
    parquet pb pdf pfa pickle pkl pmml png pt pth rda rdata rds safetensors skops svg tar tflite \
    tsv ubj xls xlsx xml xz yaml yml zip zst";

/// Fails, before any work is spent, if `output` cannot be written, is one of the `inputs`, or has the
/// suffix of a format that is not among its `own`.
pub fn check_output(output: &Path, inputs: &[&Path], own: &[&str]) -> Result<()> {
    if inputs.iter().any(|input| resolved(input) == resolved(output)) {
        return Err(Error::Usage(format!(
            "{} is both the input and the output; choose another name for the output",
            output.display()
        )));
    }
    let suffix = output.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if FORMATS.split(' ').any(|known| known == suffix) && !own.contains(&&*suffix) {
        let usual = if own.contains(&"safetensors") { "model" } else { own[0] };
        return Err(Error::Usage(format!(
            "{} cannot be written in the format that .{suffix} stands for; end its name in .{usual}",
            output.display()
        )));
    }
    let rehearsal =
        if is_stream(output) { Ok(()) } else { begin(output).and_then(|f| f.discard()) };
    rehearsal.map_err(|cause| Error::io("write", output, cause))
}

/// Replaces a file in one step.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_together(&[(path, bytes)])
}

/// Replaces files that belong together, in their order. None is touched until all are on the disk.
pub(crate) fn write_together(files: &[(&Path, &[u8])]) -> Result<()> {
    let (streams, files): (Vec<_>, Vec<_>) =
        files.iter().copied().partition(|file| is_stream(file.0));
    let mut ready = Vec::new();
    for (path, bytes) in files {
        let write = || {
            let mut file = begin(path)?;
            file.write_all(bytes)?;
            // Some file systems report a full disk only now.
            file.sync_all().map(|()| file)
        };
        ready.push((path, write().map_err(|cause| Error::io("write", path, cause))?));
    }
    for (path, bytes) in streams {
        std::fs::write(path, bytes).map_err(|cause| Error::io("write", path, cause))?;
    }
    (ready.into_iter())
        .try_for_each(|(path, file)| file.commit().map_err(|cause| Error::io("write", path, cause)))
}

fn begin(path: &Path) -> io::Result<AtomicWriteFile> {
    // A rename would notice a directory only at the end, and a read-only file never.
    match path.metadata() {
        Ok(existing) if existing.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(existing) if existing.permissions().readonly() => {
            Err(ErrorKind::PermissionDenied.into())
        }
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
        _ => AtomicWriteFile::open(resolved(path)),
    }
}

/// A pipe or a device must be written to, not replaced.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|existing| !existing.is_file() && !existing.is_dir())
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
