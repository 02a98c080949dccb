//! Why a model could not be read, written or used.

use std::fmt::Display;
use std::path::Path;

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be read, written or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused; the message names the file.
    #[error(transparent)]
    Io(std::io::Error),
    /// The file is no model that this release can open, or its format cannot hold the model.
    #[error("{0}")]
    Format(String),
    /// The request cannot be met, whatever the files hold.
    #[error("{0}")]
    Usage(String),
    /// The rows do not suit the model.
    #[error(transparent)]
    Core(#[from] margrave::Error),
}

impl Error {
    pub(crate) fn io(action: &str, path: &Path, cause: std::io::Error) -> Self {
        let message = format!("cannot {action} {}: {cause}", path.display());
        Self::Io(std::io::Error::new(cause.kind(), message))
    }

    pub(crate) fn at(place: impl Display, fault: impl Display) -> Self {
        Self::Format(format!("{place}: {fault}"))
    }
}
