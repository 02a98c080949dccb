//! A model as an ONNX graph of standard tensor operators. `docs/model-files.md` describes it.

mod coupling;
mod derived;
mod error_bars;
mod export;
mod features;
mod function;
mod graph;
mod kernel;
mod messages;
mod precision;
mod readout;

pub(crate) use export::{Form, encode};
pub(crate) use precision::needs_doubles;
