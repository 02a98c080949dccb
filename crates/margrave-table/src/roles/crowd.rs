//! Labels that are votes, or probabilities, in place of one column of classes.

use std::collections::HashMap;

use margrave::{Label, Labels};

use super::labels::{doubts, to_labels};
use crate::column::{Column, Texts, finite_number, identity};
use crate::error::{Error, Result, quoted};
use crate::origin::Origin;
use crate::rows::{Data, Table};

/// The annotator of votes that come without a name.
const UNKNOWN_VOTERS: &str = "(unnamed)";
const BALLOT_COLUMNS: [&str; 3] = ["task", "worker", "label"];

/// What stands in place of a label column.
#[derive(Clone, Debug, PartialEq)]
pub enum Crowd {
    /// A column for each annotator, or one with cells such as `ann:cat;bo:dog` or `cat;dog`.
    Votes(Vec<String>),
    /// A column for each annotator, whatever its cells hold.
    Annotators(Vec<String>),
    /// Votes from a file of their own.
    Ballots(Ballots),
    /// A column of probabilities for each class, named after it.
    Probabilities(Vec<String>),
}

/// A file's votes, each as task, worker and label.
#[derive(Clone, Debug, PartialEq)]
pub struct Ballots {
    file: String,
    /// The first is the header, which counts if it turns out to be a vote.
    votes: Vec<[String; 3]>,
}

/// The row, the annotator and the class.
type Vote = (usize, String, String);

impl Ballots {
    /// From the columns of those names, or else from the only three.
    pub fn new(data: &Data) -> Result<Self> {
        let misfit = || {
            data.origin().error("a file of votes needs the columns task, worker and label, with one vote on each line")
        };
        let Data::Table(table) = data else { return Err(misfit()) };
        let named: Option<Vec<&Column>> =
            BALLOT_COLUMNS.iter().map(|name| table.find(name)).collect();
        let columns = named.unwrap_or_else(|| {
            table
                .columns()
                .iter()
                .filter(|column| !column.is_row_index() || !table.has_header)
                .collect()
        });
        let columns: [&Column; 3] = columns.try_into().map_err(|_| misfit())?;
        let (texts, mut votes) =
            (columns.map(Column::texts), vec![columns.map(|column| column.name.clone())]);
        for row in (0..table.rows()).filter(|&row| !texts[2].is_missing(texts[2].get(row))) {
            if texts[0].get(row).is_empty() {
                return Err(table.origin().cell_error(
                    row,
                    &columns[0].name,
                    "the task is missing; fill it in, or remove the vote",
                ));
            }
            votes.push([0, 1, 2].map(|at| texts[at].get(row).into()));
        }
        Ok(Self { file: table.origin().name.clone(), votes })
    }

    /// The votes on rows that have these tasks.
    fn on(&self, tasks: &[String], origin: &Origin) -> Result<Vec<Vote>> {
        let mut rows = HashMap::new();
        for (row, task) in tasks.iter().enumerate() {
            if rows.insert(identity(task), row).is_some() {
                return Err(origin.row_error(
                    row,
                    format!(
                        "an earlier row has the `id` {} too, so the votes cannot tell them apart",
                        quoted(task)
                    ),
                ));
            }
        }
        let vote = |[task, worker, label]: &[String; 3]| {
            Some((*rows.get(&identity(task))?, voter(worker), label.clone()))
        };
        let votes: Vec<Vote> = self.votes.iter().filter_map(vote).collect();
        if votes.is_empty() {
            let example = |text: Option<&String>| quoted(text.map_or("", String::as_str));
            let fault = format!(
                "no task in {}, such as {}, is that of a row, such as {}; the tasks are in the column task, or else the first, \
     and must be spelled as the rows' `id`, or else be their numbers from 0",
                self.file,
                example(self.votes.last().map(|vote| &vote[0])),
                example(tasks.first())
            );
            return Err(origin.error(fault));
        }
        Ok(votes)
    }

    /// For rows whose tasks are their numbers.
    pub(super) fn labels(&self, rows: usize, origin: &Origin) -> Result<Labels> {
        inferred(
            self.on(&Vec::from_iter((0..rows).map(|row| row.to_string())), origin)?,
            &[],
            (rows, origin),
        )
    }
}

impl Crowd {
    /// The option that gives it.
    pub fn option(&self) -> &'static str {
        match self {
            Self::Votes(_) | Self::Annotators(_) => "votes",
            Self::Ballots(_) => "votes_file",
            Self::Probabilities(_) => "soft_labels",
        }
    }

    pub(super) fn columns<'t>(&self, table: &'t Table) -> Result<Vec<&'t Column>> {
        match self {
            Self::Votes(entries) | Self::Annotators(entries) | Self::Probabilities(entries) => {
                table.matching(entries)
            }
            Self::Ballots(_) => Ok(Vec::new()),
        }
    }

    /// Drops the rows that have no vote, and warns of them and of votes that have no row.
    pub(super) fn keep_voted(&self, table: &mut Table, ids: &[String]) -> Result<Vec<String>> {
        let Some(votes) = self.votes(table, ids)? else { return Ok(Vec::new()) };
        let (mut rows, mut warnings) = (
            Vec::from_iter(votes.iter().map(|vote| vote.0)),
            doubts(&spelled(votes.iter().map(|vote| &vote.2))),
        );
        if let Self::Ballots(ballots) = self
            && let strays @ 1.. = (ballots.votes.len() - 1).saturating_sub(votes.len())
        {
            warnings
                .push(format!("votes in {} whose task is that of no row: {strays}", ballots.file));
        }
        rows.sort_unstable();
        rows.dedup();
        if rows.is_empty() {
            return Err(table.origin().error("no row has a vote; check the columns of `votes`"));
        }
        if rows.len() < table.rows() {
            warnings
                .push(format!("rows left out for having no vote: {}", table.rows() - rows.len()));
            table.keep(&rows);
        }
        Ok(warnings)
    }

    /// `known` are the classes, if the caller knows their types.
    pub fn labels(&self, table: &Table, ids: &[String], known: &[Label]) -> Result<Labels> {
        if let Some(votes) = self.votes(table, ids)? {
            return inferred(votes, known, (table.rows(), table.origin()));
        }
        let columns = self.columns(table)?;
        let names = match known {
            [] => to_labels(&spelled(columns.iter().map(|column| &column.name)), known)?,
            _ => Labels::new(known.iter().cloned()),
        };
        if names.classes().len() < columns.len() {
            return Err(Error::Usage(
                "two columns of `soft_labels` name one class; give each class one".into(),
            ));
        }
        let mut all = vec![0.0; table.rows() * columns.len()];
        for (column, &class) in columns.iter().zip(names.indices()) {
            let shares = table.numbers(
                column,
                |share| (0.0..1.001).contains(&share),
                "a probability must be a number from 0 to 1",
            )?;
            shares
                .iter()
                .enumerate()
                .for_each(|(row, share)| all[row * columns.len() + class] = share);
        }
        Labels::soft(names.classes().to_vec(), all).map_err(|error| table.origin().locate(error))
    }

    fn votes(&self, table: &Table, ids: &[String]) -> Result<Option<Vec<Vote>>> {
        Ok(Some(match (self, &self.columns(table)?[..]) {
            (Self::Probabilities(_), _) => return Ok(None),
            (Self::Ballots(ballots), _) => {
                let tasks: Vec<String> = match table.matching(ids)?.first() {
                    Some(column) => column.texts().iter().map(String::from).collect(),
                    None => table.positions().iter().map(usize::to_string).collect(),
                };
                ballots.on(&tasks, table.origin())?
            }
            (Self::Votes(_), [column]) => listed_votes(column, table.origin())?,
            (_, columns) => {
                let votes = Vec::from_iter(columns.iter().flat_map(|column| own_votes(column)));
                let is_packed =
                    |vote: &&Vote| matches!(self, Self::Votes(_)) && vote.2.contains(';');
                if let Some((row, column, cell)) = votes.iter().find(is_packed) {
                    let fault = format!(
                        "{} is several votes; give such a column as the only one of `votes`",
                        quoted(cell)
                    );
                    return Err(table.origin().cell_error(*row, column, fault));
                }
                votes
            }
        }))
    }
}

fn voter(name: &str) -> String {
    if name.is_empty() { UNKNOWN_VOTERS } else { name }.into()
}

fn own_votes(column: &Column) -> Vec<Vote> {
    let texts = column.texts();
    let given = texts.iter().enumerate().filter(|(_, text)| !texts.is_missing(text));
    given.map(|(row, text)| (row, column.name.clone(), text.into())).collect()
}

fn listed_votes(column: &Column, origin: &Origin) -> Result<Vec<Vote>> {
    let mut votes = Vec::new();
    for (row, _, cell) in own_votes(column) {
        for entry in cell.split(';').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, class) = entry.split_once(':').unwrap_or(("", entry));
            if class.trim().is_empty() || class.contains(':') && class.contains([',', ' ', '|']) {
                return Err(origin.cell_error(
                    row,
                    &column.name,
                    format!(
                        "{} is not one vote; write each as annotator:class, with ; between them",
                        quoted(entry)
                    ),
                ));
            }
            votes.push((row, voter(name.trim()), class.trim().into()));
        }
    }
    Ok(votes)
}

/// A column with gaps is often written as 1.0 where a full one has 1.
fn spelled<'s>(spellings: impl Iterator<Item = &'s String> + Clone) -> Texts {
    let (mut texts, are_numbers) =
        (Texts::literal(), spellings.clone().all(|text| finite_number(text).is_some()));
    spellings.for_each(|text| {
        _ = texts.push(text.strip_suffix(".0").filter(|_| are_numbers).unwrap_or(text))
    });
    texts
}

fn inferred(votes: Vec<Vote>, known: &[Label], (rows, origin): (usize, &Origin)) -> Result<Labels> {
    let cast = to_labels(&spelled(votes.iter().map(|vote| &vote.2)), known)?;
    let votes = votes
        .into_iter()
        .zip(cast.indices())
        .map(|((row, name, _), &class)| (row, name, cast.classes()[class].clone()));
    Labels::from_votes(rows, votes).map_err(|error| origin.locate(error))
}
