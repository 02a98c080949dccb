//! Data files, column roles and model files, shared by margrave's command line and Python package.
//!
//! A file becomes [`Data`]. [`Roles`] turn that into a [`Training`] set, whose [`Schema`] is saved
//! in the [`ModelFile`] and later finds the same features in other data, as a [`Query`].
//!
//! The file formats are stable. This Rust interface serves margrave's own crates, and may change.

mod cell;
mod error;
mod filter;
mod fold_table;
mod folds;
mod labels;
mod leak;
mod model;
mod model_options;
mod names;
mod origin;
mod output;
mod patterns;
mod query;
mod read;
mod roles;
mod sparse;
mod study;
mod table;
mod text;

pub use cell::neutralise;
pub use error::{Error, Result, abridged};
pub use filter::Condition;
pub use fold_table::{Balance, FoldTable, LevelCounts, io_cause};
pub use folds::FoldOptions;
pub use labels::{find_class, label_json};
pub use model::{Model, ModelFile};
pub use model_options::ModelOptions;
pub use names::{KernelName, LearnerName, Named};
pub use origin::Origin;
pub use output::check_output;
pub use query::{Query, Schema, Score};
pub use read::Data;
pub use roles::{Roles, Training};
pub use sparse::SparseRows;
pub use study::{
    Candidate, ClassRecall, Estimate, Findings, Grid, MetricName, QualityEffect, ScoreOptions,
    ScoreWeights, Scores, Setting, Study, StudyOptions, TestScores,
};
pub use table::{Cells, Column, Numbers, Table, Texts};
pub use text::{printable, rounded};
