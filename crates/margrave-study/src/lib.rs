//! Tunes a support vector machine on a table, as the `margrave tune` command does.
//!
//! ```no_run
//! let tuned = margrave_study::Tuner::new("diagnosis").uncertainty("radius_se").tune("cells.csv")?;
//! println!("{tuned}");
//! tuned.model.save("cells.model")?;
//! std::fs::write("cells.html", tuned.report())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod findings;
mod folds;
mod options;
mod predictor;
mod report;
mod study;
mod tuner;

pub use margrave_table::{Error, Result};
pub use tuner::{Tuned, Tuner};

// `cargo test` compiles the snippets of this page, so they cannot go stale.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct RustPage;

/// What margrave's own crates share. It is not a promise: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::findings::{AnnotatorRecord, Findings};
    pub use crate::folds::{FoldOptions, FoldTable, io_cause, times};
    pub use crate::options::{
        MetricName, ModelOptions, ScoreOptions, ScoreWeights, parse_target, refusal,
    };
    pub use crate::predictor::{Batch, PredictOptions, Predictor, Score};
    pub use crate::study::{Study, StudyOptions};
}
