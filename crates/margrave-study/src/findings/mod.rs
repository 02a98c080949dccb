//! What a study found, as data and in words.

mod quality;
mod record;
mod setting;
mod text;

pub use quality::QualityEffect;
pub use record::{Candidate, ClassRecall, Findings, Scores, TestScores};
pub(crate) use record::{mishaps, recall};
pub use setting::Setting;
