//! What a user asks of the model and of its scores.

mod model;
mod scores;

pub(crate) use model::training_rows;
pub use model::{Grid, ModelOptions, refusal};
pub use scores::{MetricName, ScoreOptions, ScoreWeights, parse_target};
