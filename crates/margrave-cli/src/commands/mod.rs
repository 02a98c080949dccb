//! One module for each command.

pub mod convert;
pub mod cv;
pub mod folds;
pub mod inspect;
pub mod predict;
pub mod train;
pub mod tune;

/// How a command ended, if not in an error.
pub enum Outcome {
    Done,
    /// The model is written, but its fit did not converge.
    StoppedByLimit,
}
