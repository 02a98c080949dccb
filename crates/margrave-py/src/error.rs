//! margrave's errors as Python's.

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;

use crate::arguments::SPELLING;

pyo3::create_exception!(
    margrave,
    NoSolutionError,
    PyValueError,
    "The problem has no solution. The message says what to change."
);

/// Lets `?` convert the errors of all the libraries.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<margrave::Error> for Failure {
    fn from(error: margrave::Error) -> Self {
        Self(match error {
            margrave::Error::NoSolution(_) => NoSolutionError::new_err(error.to_string()),
            margrave::Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            _ => PyValueError::new_err(SPELLING.apply(&error.to_string())),
        })
    }
}

impl From<margrave_table::Error> for Failure {
    fn from(error: margrave_table::Error) -> Self {
        match error {
            margrave_table::Error::Core(error) => error.into(),
            _ => invalid(SPELLING.apply(&error.to_string())),
        }
    }
}

impl From<margrave_model::Error> for Failure {
    fn from(error: margrave_model::Error) -> Self {
        match error {
            margrave_model::Error::Core(error) => error.into(),
            margrave_model::Error::Io(cause) => Self(cause.into()),
            _ => invalid(SPELLING.apply(&error.to_string())),
        }
    }
}

/// The value of this name.
pub fn named<T: margrave::internal::Named>(parameter: &str, name: &str) -> Result<T> {
    T::from_name(name).ok_or_else(|| {
        let known: Vec<&str> = T::NAMES.iter().map(|entry| entry.0).collect();
        invalid(format!("{parameter} is {name:?}, but it must be one of {known:?}"))
    })
}

pub fn invalid(message: String) -> Failure {
    Failure(PyValueError::new_err(message))
}
