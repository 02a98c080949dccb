//! Data files, column roles and model files, shared by margrave's command line and Python package.
//!
//! A file becomes [`Data`]. [`Roles`] turn that into a [`Training`] set, whose [`Schema`] is saved
//! in the [`ModelFile`] and later finds the same features in other data, as a [`Query`].
//!
//! The file formats are stable. This Rust interface serves margrave's own crates, and may change.

mod cell;
mod column;
mod column_kind;
mod convert;
mod data;
mod error;
mod features;
mod filter;
mod fold_table;
mod folds;
mod labels;
mod leak;
mod limits;
mod model;
mod model_options;
mod names;
mod origin;
mod output;
mod panics;
mod patterns;
mod predictor;
mod query;
mod read;
mod report;
mod roles;
mod sparse;
mod study;
mod table;

mod training;

pub use cell::{Decimal, neutralise};
pub use column::{Cells, Column, Numbers, Texts};
pub use convert::{Conversion, convert, from_libsvm, open, write};
pub use data::Data;
pub use error::{Error, Result};
pub use features::{Categories, Missing};
pub use filter::Condition;
pub use fold_table::{Balance, FoldTable, LevelCounts, io_cause};
pub use folds::FoldOptions;
pub use labels::{Target, find_class, label_json};
pub use margrave::internal::{Spelling, abridged, printable, rounded};
pub use model::{Model, ModelFile};
pub use model_options::ModelOptions;
pub use names::{KernelName, LearnerName, Named};
pub use origin::Origin;
pub use output::{check_output, write_atomically};
pub use predictor::{Batch, PredictOptions, Predictor, Score};
pub use query::{Query, Schema};
pub use read::{AsText, Delimiter, Format, ReadOptions, Reader};
pub use roles::Roles;
pub use sparse::SparseRows;
pub use study::{
    Candidate, ClassRecall, Estimate, Findings, Grid, MetricName, QualityEffect, ScoreOptions,
    ScoreWeights, Scores, Setting, Study, StudyOptions, TestScores,
};
pub use table::Table;
pub use training::{Intake, LeftOut, Training};
