//! The model file, which `docs/file-formats.md` describes.

mod container;
mod fault;
mod error_bars;
mod features;
mod scales;
mod header;
mod linear;
mod perceptron;
mod svm;
mod whole;

use fault::Fault;
pub(crate) use whole::{decode, encode};
