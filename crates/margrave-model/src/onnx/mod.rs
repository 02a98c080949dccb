//! A model as an ONNX graph of standard tensor operators. `docs/file-formats.md` describes it.

mod coupling;
mod error_bars;
mod export;
mod features;
mod graph;
mod kernel;
mod messages;
mod readout;

pub(crate) use export::encode;
