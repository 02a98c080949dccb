//! The flags that give the columns of a table their roles.

use std::path::PathBuf;

use crate::error::Result;
use clap::Args;
use margrave_table::internal::{
    Ballots, Crowd, ErrorColumns, Missing, ReadOptions, Reader, Roles, Target,
};

use super::choice;

#[derive(Args, Clone)]
#[command(next_help_heading = "Columns of a table")]
pub struct ColumnArgs {
    /// What is to be learned: the class, or in regression the number [default: the column named "label"]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// In place of --label: a column of votes for each annotator, or one with cells such as
    /// 'ann:cat;bo:dog' or 'cat;dog'
    #[arg(long, value_name = "COLS", conflicts_with_all = ["label", "votes_file", "soft_labels"])]
    votes: Vec<String>,
    /// Or a file with one vote on each line: task, worker, label. A task is a row's --id, or else its
    /// number from 0
    #[arg(long, value_name = "FILE", conflicts_with_all = ["label", "soft_labels"])]
    pub votes_file: Option<PathBuf>,
    /// Or a column of probabilities for each class, named after it
    #[arg(long, value_name = "COLS", conflicts_with = "label")]
    soft_labels: Vec<String>,
    /// The features' error bars: in their order or named after them, as pairs such as depth=depth_err, or by a pattern such
    /// as '{}_err'. A feature may have an upper and a lower. Rows to predict then need them too
    #[arg(long, value_name = "COLS")]
    errors: Vec<String>,
    /// Columns that name the rows. They are no features, and are copied to the files of rows
    #[arg(long, value_name = "COLS")]
    id: Vec<String>,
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
    pub fn roles(&self, target: Target) -> Result<Roles> {
        let Self {
            label,
            features,
            ignore,
            categorical,
            missing,
            weight,
            quality,
            uncertainty,
            errors,
            id,
            ..
        } = self.clone();
        Ok(Roles {
            label,
            target,
            features,
            ignore,
            categorical,
            missing,
            weight,
            quality,
            uncertainty,
            crowd: self.crowd()?,
            errors: ErrorColumns { lists: errors, ..ErrorColumns::default() },
            ids: id,
            ..Roles::default()
        })
    }

    fn crowd(&self) -> Result<Option<Crowd>> {
        let Some(path) = &self.votes_file else {
            let given = |list: &Vec<String>| (!list.is_empty()).then(|| list.clone());
            return Ok(given(&self.votes)
                .map(Crowd::Votes)
                .or(given(&self.soft_labels).map(Crowd::Probabilities)));
        };
        let mut reading = ReadOptions::default();
        reading.as_text.all = true;
        Ok(Some(Crowd::Ballots(Ballots::new(&Reader::open(path, &reading)?.all()?)?)))
    }
}
