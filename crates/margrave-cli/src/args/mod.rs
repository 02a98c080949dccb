//! The groups of flags that commands share.

mod columns;
mod file;
mod folds;
mod model;
mod rows;
mod run;
mod scores;
mod study;
mod values;

pub use self::columns::ColumnArgs;
pub use self::folds::FoldArgs;
pub use self::model::ModelArgs;
pub use self::rows::DataArgs;
pub use self::run::{RunArgs, ThreadArgs};
pub use self::study::StudyArgs;

pub use self::values::choice;
pub use self::values::positive;
