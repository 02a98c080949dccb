//! The flags that give the columns of a table their roles.

use clap::Args;
use margrave_table::internal::{Missing, Roles, Target};

use super::choice;

#[derive(Args, Clone)]
#[command(next_help_heading = "Columns of a table")]
pub struct ColumnArgs {
    /// What is to be learned: the class, or in regression the number [default: the column named "label"]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// The features: names or patterns such as 'f_*', separated by commas [default: every column
    /// without another role]
    #[arg(long, value_name = "COLS")]
    features: Vec<String>,
    /// Columns that are not features
    #[arg(long, value_name = "COLS")]
    ignore: Vec<String>,
    /// Features whose values are categories, even if they are numbers [default: those of text]
    #[arg(long, value_name = "COLS")]
    categorical: Vec<String>,
    /// What a missing feature does: stop, drop its row, or become the training rows' median
    #[arg(long, value_name = "ACTION", default_value = "error", value_parser = choice::<Missing>())]
    missing: Missing,
    /// Row weights: n acts as n copies of the row
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// How trustworthy each row is; higher is better
    #[arg(long, value_name = "COLS", conflicts_with = "uncertainty")]
    quality: Vec<String>,
    /// How doubtful each row is, such as an error bar; lower is better
    #[arg(long, value_name = "COLS")]
    uncertainty: Vec<String>,
}

impl ColumnArgs {
    pub fn roles(&self, target: Target) -> Roles {
        let Self { label, features, ignore, categorical, missing, weight, quality, uncertainty } =
            self.clone();
        Roles {
            label,
            target,
            features,
            ignore,
            categorical,
            missing,
            weight,
            quality,
            uncertainty,
            ..Roles::default()
        }
    }
}
