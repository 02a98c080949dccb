//! Folds, error models, cross-validation and search.

mod learner;
mod split;

pub use learner::{HeldOut, Learner, Predictions};
pub use split::Split;
