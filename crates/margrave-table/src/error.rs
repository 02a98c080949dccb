//! What can be wrong with a file, and where.

use std::fmt::Display;
use std::path::Path;

pub(crate) use margrave::internal::{abridged, quoted};

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file or a table could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system or the decompressor refused.
    #[error("cannot read {file}: {cause}")]
    Io {
        /// The file.
        file: String,
        /// The refusal.
        cause: std::io::Error,
    },
    /// Something in the data cannot be used.
    #[error("{place}: {fault}")]
    Content {
        /// The file, and where they are known the line and the column.
        place: String,
        /// The cause and the remedy.
        fault: String,
    },
    /// The options contradict each other, or one that is needed is absent.
    #[error("{0}")]
    Usage(String),
    /// The library refused.
    #[error(transparent)]
    Core(#[from] margrave::Error),
}

impl Error {
    pub(crate) fn io(path: &Path, cause: std::io::Error) -> Self {
        Self::Io { file: path.display().to_string(), cause }
    }

    pub(crate) fn at(place: impl Display, fault: impl Display) -> Self {
        Self::Content { place: place.to_string(), fault: fault.to_string() }
    }

    pub(crate) fn at_line(file: &str, line: usize, fault: impl Display) -> Self {
        Self::at(format!("{file}, line {line}"), fault)
    }
}
