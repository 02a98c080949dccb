//! Error models, cross-validation and search.

mod aligned;
mod cross_validation;
mod error_model;
mod importance;
mod learner;
mod metric;
mod outcome;
mod ranking;
mod review;
mod scorer;
mod search;
mod threshold;
mod tune;

use crate::folds::Split;
pub use cross_validation::CrossValidation;
pub use error_model::{Aggregate, ErrorModel};
pub use learner::{HeldOut, Learner, Predictions};
pub use metric::Metric;
pub use outcome::{Gain, Score, Validation, Verdict};
pub use review::Doubt;
pub use search::{Search, Trial};
pub use threshold::{OperatingPoint, Rate, Target, Threshold};
pub use tune::{SvmGrid, Tuning, is_lean, sample};
pub(crate) use tune::{power_of_two, scale_gamma};
