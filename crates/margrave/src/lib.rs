//! Exact support vector machines on a CPU, for data whose rows differ in trustworthiness.
//!
//! ```
//! use margrave::{Dataset, Kernel, Labels, Matrix, Quality, RunOptions, Svm};
//!
//! let features = Matrix::dense(&[0.0, 1.0, 2.0, 3.0], 4, 1)?;
//! let data = Dataset::new(features, Labels::new(["low", "low", "high", "high"]))?
//!     .with_quality(Quality::uncertainty([0.1, 0.4, 0.1, 0.2]))?;
//! let model = Svm::default().kernel(Kernel::Linear).c(10.0).fit(&data, &RunOptions::default())?;
//!
//! let predicted = model.predict(&Matrix::dense(&[2.5], 1, 1)?)?;
//! assert_eq!(predicted[0].to_string(), "high");
//! # Ok::<(), margrave::Error>(())
//! ```

mod backend;
mod data;
mod error;
mod folds;
mod kernel;
mod linalg;
mod linear;
mod memory;
mod names;
mod path;
mod perceptron;
mod run;
mod simd;
mod solver;
mod streamed;
mod svm;
mod threads;
mod validation;
mod weighting;
mod words;

pub use data::{
    Annotator, Dataset, ErrorsMode, Input, Label, Labels, Matrix, Quality, Scaling, Schema,
    Targets, Values,
};
pub use error::{Error, NoSolution, Result};
pub use folds::{Allocation, Split, Splitter, Stratum};
pub use kernel::{CustomKernel, Gamma, Kernel, KernelFunction};
pub use linear::{LinearLoss, LinearModel, LinearSvm, Penalty};
pub use perceptron::{Perceptron, PerceptronModel, RowOrder};
pub use run::{Progress, RunOptions};
pub use solver::{FitReport, Status};
pub use svm::{Blend, ClassWeight, FeatureWeights, Formulation, QualityMode, Svm, SvmModel};
pub use validation::{
    Aggregate, CrossValidation, Doubt, ErrorModel, Estimate, Gain, HeldOut, Learner, Metric,
    OperatingPoint, Predictions, Rate, RocEnd, Score, Search, SvmGrid, Target, Threshold, Trial,
    Tuning, Validation, Verdict,
};

/// What margrave's own crates share. It is not a promise: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::data::{
        ColumnCode, ColumnScale, Component, Derived, Encoder, Encoding, ErrorBars, MOST_BLUR,
        Mixture, Scaler, UNKNOWN, Warp, Warps, blurs_in_f32, centre_and_spread, f32_error,
    };
    pub use crate::folds::first_of_copies;
    pub use crate::kernel::KernelName;
    pub use crate::linear::LinearParts;
    pub use crate::names::{LearnerName, Named};
    pub use crate::path::Path;
    pub use crate::perceptron::{PerceptronParts, Units};
    pub use crate::simd::{instruction_set, instruction_sets, multiply_add_peak, with_room};
    pub use crate::streamed::Request;
    pub use crate::svm::{
        Machine, Sigmoid, Streamed, SvmParts, SweepFit, Wanted, check_basis, pilot_rows, sweep,
    };
    pub use crate::validation::{
        Confidence, LearningCurve, Novelty, ResampledChoice, Trained, has_unit_rows, is_table,
        sample,
    };
    pub use crate::words::{Spelling, abridged, printable, quoted, rounded};
}
