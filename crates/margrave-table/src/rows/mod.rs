//! Rows in memory, whichever format they came from, and the choice of some rows and columns.

mod data;
mod filter;
mod patterns;
mod sparse;
mod table;

pub use data::{Data, no_named_columns};
pub use filter::Condition;
pub use sparse::SparseRows;
pub use table::{LONE_VECTOR, Table};
