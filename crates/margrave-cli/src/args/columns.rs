//! The flags that give the columns of a table their roles.

use std::path::PathBuf;

use crate::error::Result;
use clap::Args;
use margrave_table::internal::{
    Ballots, Crowd, CrowdSource, ErrorColumns, Missing, ReadOptions, Reader, Roles, Target,
};

use super::choice;

#[derive(Args, Clone)]
#[command(next_help_heading = "Columns of a table")]
pub struct ColumnArgs {
    /// What is to be learned: the class, or in regression the number [default: the column named "label"]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// In place of --label: a column of votes for each annotator, or one with cells such as
    /// 'ann:cat;bo:dog', 'cat,dog' or '["cat", "dog"]'
    #[arg(long, value_name = "COLS", group = "voted", conflicts_with_all = ["label", "votes_file", "soft_labels"])]
    votes: Vec<String>,
    /// Or a file with one vote on each line: task, worker, label. A task is a row's --id, or else its
    /// number from 0
    #[arg(long, value_name = "FILE", group = "voted", conflicts_with_all = ["label", "soft_labels"])]
    pub votes_file: Option<PathBuf>,
    /// Which columns of that file are those three [default: as its header tells]
    #[arg(long, value_name = "TASK,WORKER,LABEL", value_delimiter = ',', requires = "votes_file")]
    votes_columns: Vec<String>,
    /// The vote that stands for none, such as Snorkel's -1 [default: only an empty cell]
    #[arg(long, value_name = "VOTE", allow_negative_numbers = true, requires = "voted")]
    abstain: Option<String>,
    /// Or a column of probabilities, or of counts of votes, for each class, named after it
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
    /// What a missing feature does: become the training rows' median, with a mark that it was missing or
    /// without; drop its row; or stop. auto is mark if the training rows lack any value
    #[arg(long, value_name = "ACTION", default_value = "auto", value_parser = choice::<Missing>())]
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
        let given = |list: &Vec<String>| (!list.is_empty()).then(|| list.clone());
        let source = (self.ballots()?.map(CrowdSource::Ballots))
            .or(given(&self.votes).map(CrowdSource::Votes))
            .or(given(&self.soft_labels).map(CrowdSource::Probabilities));
        Ok(source.map(|source| Crowd { source, abstain: self.abstain.clone() }))
    }

    fn ballots(&self) -> Result<Option<Ballots>> {
        let Some(path) = &self.votes_file else { return Ok(None) };
        let mut reading = ReadOptions::default();
        (reading.as_text.all, reading.expected) = (true, Ballots::expected(&self.votes_columns));
        let data = Reader::open(path, &reading)?.all()?;
        Ok(Some(Ballots::new(&data, &self.votes_columns, &self.id)?))
    }
}
