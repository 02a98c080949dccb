//! How a command ends, and with which exit status.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended, if not in an error.
pub enum Outcome {
    Done,
    /// The model is written, but its fit did not converge.
    StoppedByLimit,
}

pub enum Error {
    /// The flags are at fault.
    Usage(String),
    /// The data or a file is, or the problem has no solution.
    Data(String),
}

impl From<margrave::Error> for Error {
    fn from(error: margrave::Error) -> Self {
        use margrave::Error::{Incompatible, Parameter};
        match error {
            Parameter { .. } | Incompatible(_) => Self::Usage(error.to_string()),
            _ => Self::Data(error.to_string()),
        }
    }
}

impl From<margrave_table::Error> for Error {
    fn from(error: margrave_table::Error) -> Self {
        match error {
            margrave_table::Error::Core(error) => error.into(),
            margrave_table::Error::Usage(message) => Self::Usage(message),
            _ => Self::Data(error.to_string()),
        }
    }
}

impl From<margrave_model::Error> for Error {
    fn from(error: margrave_model::Error) -> Self {
        match error {
            margrave_model::Error::Core(error) => error.into(),
            margrave_model::Error::Usage(message) => Self::Usage(message),
            _ => Self::Data(error.to_string()),
        }
    }
}
