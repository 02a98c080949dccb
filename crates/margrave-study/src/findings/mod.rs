//! What a study found, as data and in words.

mod decision;
mod effect;
mod expected;
mod quality;
mod record;
mod text;

pub use decision::{Baseline, ColumnWeights, Importance, Operation};
pub use effect::Effect;
pub use expected::Expected;
pub use margrave_model::internal::Setting;
pub use quality::QualityEffect;
pub(crate) use quality::{of_error_bars, of_soft_labels};
pub use record::{AnnotatorRecord, Candidate, ClassRecall, Findings, Scores, TestScores};
pub(crate) use record::{failure_warnings, recall};
