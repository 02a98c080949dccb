//! The model file, which `docs/model-files.md` describes.

mod confidence;
mod container;
mod error_bars;
mod fault;
mod features;
mod header;
mod linear;
mod options;
mod perceptron;
mod scales;
mod svm;
mod whole;

use fault::Fault;
pub(crate) use whole::{decode, encode};
