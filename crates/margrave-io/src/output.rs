//! Writing a file so that a failure leaves the earlier one whole.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::error::{Error, Result};

/// Fails, before any work is spent, if `output` cannot be written or is one of the `inputs`.
pub fn check_output(output: &Path, inputs: &[&Path]) -> Result<()> {
    if inputs.iter().any(|input| resolved(input) == resolved(output)) {
        return Err(Error::Usage(format!(
            "{} is both the input and the output; choose another name for the output",
            output.display()
        )));
    }
    let rehearsal =
        if is_stream(output) { Ok(()) } else { begin(output).and_then(|f| f.discard()) };
    rehearsal.map_err(|cause| Error::io("write", output, cause))
}

pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        if is_stream(path) {
            return std::fs::write(path, bytes);
        }
        let mut file = begin(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().map_err(|cause| Error::io("write", path, cause))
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
