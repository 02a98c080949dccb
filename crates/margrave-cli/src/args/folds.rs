//! The flags that divide the rows into folds.

use clap::Args;
use margrave::Allocation;
use margrave_study::internal::FoldOptions;

use super::choice;

#[derive(Args)]
#[command(next_help_heading = "Folds")]
pub struct FoldArgs {
    /// The number of folds
    #[arg(long, value_name = "K", default_value = "5", allow_hyphen_values = true)]
    folds: usize,
    /// Columns whose values every fold gets its share of, after the label and the quality
    #[arg(long, value_name = "COLS")]
    stratify: Vec<String>,
    /// Rows that agree in this column stay in one fold
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Validate forward along this column of dates or numbers: each fold is later than the rows that it trains on
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// Even counts, or yaplf's runs of consecutive rows
    #[arg(long, default_value = "balanced", value_parser = choice::<Allocation>())]
    allocation: Allocation,
    /// Decides the shuffle, and all else that is random
    #[arg(long, value_name = "N", default_value = "0", allow_hyphen_values = true)]
    pub seed: u64,
    /// Keep the rows in their order
    #[arg(long)]
    no_shuffle: bool,
    /// Divide the rows this many times
    #[arg(long, value_name = "N", default_value = "1", allow_hyphen_values = true)]
    repeats: usize,
    /// The column that holds each row's fold: cv and tune read it, and folds writes it
    #[arg(long, value_name = "COL")]
    fold_column: Option<String>,
}

impl FoldArgs {
    pub fn options(&self) -> FoldOptions {
        FoldOptions {
            folds: self.folds,
            allocation: self.allocation,
            seed: (!self.no_shuffle).then_some(self.seed),
            repeats: self.repeats,
            fold_column: self.fold_column.clone(),
            stratify: self.stratify.clone(),
            group: self.group.clone(),
            time: self.time.clone(),
            splits: None,
        }
    }
}
