//! One module for each command.

pub mod convert;
pub mod cv;
pub mod folds;
pub mod inspect;
pub mod predict;
pub mod train;
pub mod tune;
