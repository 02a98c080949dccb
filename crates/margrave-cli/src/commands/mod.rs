//! One module for each command.

pub mod inspect;
pub mod predict;
pub mod train;

/// How a command ended, if not in an error.
pub enum Outcome {
    Done,
    /// The model is written, but its fit did not converge.
    StoppedByLimit,
}
