//! From the columns of a table to folds, and how evenly they came out.

mod plan;
mod table;
mod time;

pub use plan::FoldOptions;
pub(crate) use plan::{FoldPlan, stratum};
pub use table::{Balance, FoldTable, io_cause};
pub(crate) use table::{bins, shown_levels};
pub(crate) use time::drift_warning;
pub use time::times;
