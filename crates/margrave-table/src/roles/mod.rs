//! From columns to a data set to learn from, or to the features of a model.

mod ballots;
mod cast;
mod categories;
mod crowd;
mod error_bars;
mod features;
mod labels;
mod leak;
mod measurement;
mod namesakes;
mod query;
mod training;
mod vote_cells;

pub use ballots::Ballots;
pub use cast::{Roles, combined_quality};
pub use crowd::{Crowd, CrowdSource};
pub use error_bars::ErrorColumns;
pub use features::Missing;
pub use labels::{Target, find_class};
pub use query::{Expected, Query};
pub use training::{Intake, Training};
