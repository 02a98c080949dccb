//! The flag that picks the rows of a table.

use clap::Args;
use margrave_io::{Condition, Data, Result};

#[derive(Args)]
#[command(next_help_heading = "Rows of a table")]
pub struct WhereArgs {
    /// Keep the rows where COL=VALUE or COL!=VALUE; no VALUE means missing. If repeated, all must
    /// hold
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
}

impl WhereArgs {
    /// The rows that meet the conditions.
    pub fn apply(&self, data: Data) -> Result<Data> {
        data.filter(&self.conditions)
    }
}
