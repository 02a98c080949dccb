//! The flags that give the columns of a table their roles.

use clap::Args;
use margrave_io::Roles;

#[derive(Args, Clone)]
#[command(next_help_heading = "Columns of a table")]
pub struct ColumnArgs {
    /// The class of each row [default: the column named "label"]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// The features: names or patterns such as 'f_*', separated by commas [default: every column
    /// without another role]
    #[arg(long, value_name = "COLS")]
    features: Vec<String>,
    /// Columns that are not features
    #[arg(long, value_name = "COLS")]
    ignore: Vec<String>,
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

impl From<ColumnArgs> for Roles {
    fn from(args: ColumnArgs) -> Self {
        let ColumnArgs { label, features, ignore, weight, quality, uncertainty } = args;
        Self { label, features, ignore, weight, quality, uncertainty, ..Self::default() }
    }
}
