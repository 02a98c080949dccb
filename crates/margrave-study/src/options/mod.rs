//! What a user asks of the model and of its scores.

mod model;
mod scores;

pub use model::{Grid, ModelOptions, refusal};
pub use scores::{MetricName, ScoreOptions, ScoreWeights, parse_target};
