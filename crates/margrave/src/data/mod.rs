//! The training data: matrix views, labels, weights, quality, and scaling.

mod column_scale;
mod columns;
mod dataset;
mod duplicates;
mod encoding;
mod error_bars;
mod labels;
mod matrix;
mod mixture;
mod precision;
mod quality;
mod quantiles;
mod scaling;
mod schema;
mod shares;
mod spread;
mod targets;
mod votes;

pub use column_scale::ColumnScale;
pub(crate) use columns::Columns;
pub use dataset::Dataset;
pub(crate) use duplicates::first_copies;
pub use encoding::{ColumnCode, Encoder, Encoding};
pub use error_bars::{ErrorBars, ErrorsMode};
pub use labels::{Label, Labels};
pub(crate) use matrix::visit_entries;
pub use matrix::{Matrix, Values};
pub use mixture::{Component, Mixture, UNKNOWN};
pub use precision::{MOST_BLUR, blurs_in_f32, f32_error};
pub use quality::Quality;
pub use scaling::{Scaler, Scaling};
pub use schema::{Input, Schema};
pub(crate) use shares::{largest, softmax};
pub use spread::centre_and_spread;
pub use targets::Targets;
pub use votes::Annotator;
