//! A file with one vote on each line.

use std::collections::{HashMap, HashSet};

use super::vote_cells::{Vote, is_no_vote, names, without_fraction};
use crate::column::{Column, identity};
use crate::error::{Error, Result, quoted};
use crate::origin::Origin;
use crate::rows::{Data, Table};

/// A file's votes, each as task, worker and label.
#[derive(Clone, Debug, PartialEq)]
pub struct Ballots {
    file: String,
    /// The name of the column of tasks.
    task: String,
    votes: Vec<[String; 3]>,
    /// Whether only their order says which column is which.
    is_by_position: bool,
}

impl Ballots {
    /// The names that would show which line of such a file is its header.
    pub fn expected(given: &[String]) -> Vec<String> {
        let usual = ["task", "worker", "label"].map(String::from);
        if given.is_empty() { usual.into() } else { given.into() }
    }

    /// From the columns that are `given` as task, worker and label; or else from those that the
    /// header or the rows' `ids` tell; or, without a header, from the only three.
    pub fn new(data: &Data, given: &[String], ids: &[String]) -> Result<Self> {
        let Data::Table(table) = data else {
            return Err(data.origin().error(
                "a file of votes needs the columns task, worker and label, with one vote on each line",
            ));
        };
        let all = table.columns().iter().filter(|each| !each.is_row_index() || !table.has_header);
        let all = Vec::from_iter(all.filter(|each| !each.is_blank()));
        // A line of words is taken for a header, even if it is the first vote.
        let recurs = |column: &&Column| column.texts().levels().contains(&column.name);
        let is_by_position = given.is_empty()
            && all.len() == 3
            && (!table.has_header || all.iter().any(recurs) && by_name(&all, ids).is_none());
        let (task, worker, label) = match given {
            [task, worker, label] => {
                (table.column(task)?, Some(table.column(worker)?), table.column(label)?)
            }
            [task, label] => (table.column(task)?, None, table.column(label)?),
            [] if is_by_position => (all[0], Some(all[1]), all[2]),
            [] => by_name(&all, ids).ok_or_else(|| unclear(table))?,
            _ => {
                return Err(Error::Usage(
                    "`votes_columns` takes the names of the task, the worker and the label, in that order"
                        .into(),
                ));
            }
        };
        let mut votes = Vec::new();
        if is_by_position && table.has_header {
            votes.push([0, 1, 2].map(|at| all[at].name.clone()));
        }
        let (tasks, workers, labels) = (task.texts(), worker.map(Column::texts), label.texts());
        let is_none = is_no_vote(&labels);
        for row in (0..table.rows()).filter(|&row| !is_none[labels.codes()[row]]) {
            if tasks.get(row).is_empty() {
                let fault = "the task is missing; fill it in, or remove the vote";
                return Err(table.origin().cell_error(row, &task.name, fault));
            }
            let worker = workers.as_ref().map_or("", |workers| workers.get(row));
            votes.push([tasks.get(row), worker, labels.get(row)].map(String::from));
        }
        Ok(Self {
            file: table.origin().name.clone(),
            task: task.name.clone(),
            votes,
            is_by_position,
        })
    }

    /// The votes on rows that have these tasks.
    pub(super) fn on(&self, tasks: &[String], origin: &Origin) -> Result<Vec<Vote>> {
        let mut rows = HashMap::new();
        for (row, task) in tasks.iter().enumerate() {
            if rows.insert(key(task), row).is_some() {
                let fault = format!(
                    "an earlier row has the `id` {} too, so the votes cannot tell them apart",
                    quoted(task)
                );
                return Err(origin.row_error(row, fault));
            }
        }
        let reach = |at: usize| {
            let found = self.votes.iter().filter_map(|vote| rows.get(&key(&vote[at])));
            found.collect::<HashSet<_>>().len()
        };
        if self.is_by_position && reach(1).max(reach(2)) > reach(0) {
            return Err(origin.error(format!(
                "{} has no header, and its first column does not seem to hold the tasks; give it a \
                 header with the names task, worker and label",
                self.file
            )));
        }
        let vote = |[task, worker, label]: &[String; 3]| {
            let row = *rows.get(&key(task))?;
            Some(Vote { row, annotator: worker.clone(), class: label.clone() })
        };
        let votes: Vec<Vote> = self.votes.iter().filter_map(vote).collect();
        if votes.is_empty() {
            let example = |text: Option<&String>| quoted(text.map_or("", String::as_str));
            return Err(origin.error(format!(
                "no task in {}, such as {}, is that of a row, such as {}; the tasks must be spelled \
                 as the rows' `id`, or else be their numbers from 0, and `votes_columns` says which \
                 column has them",
                self.file,
                example(self.votes.last().map(|vote| &vote[0])),
                example(tasks.first())
            )));
        }
        Ok(votes)
    }

    /// Before tasks are taken for row numbers: fails if a column of the table seems to hold them.
    pub(super) fn check_no_key(&self, table: &Table) -> Result<()> {
        let tasks: HashSet<String> = self.votes.iter().map(|vote| key(&vote[0])).collect();
        let numbers = Vec::from_iter(table.positions().iter().map(usize::to_string));
        let reach = |keys: &[String]| {
            keys.iter().filter(|&key| tasks.contains(key)).collect::<HashSet<_>>().len()
        };
        let may_be_key = |column: &&Column| {
            let known = [names::TASK, names::LIKELY_TASK, &[&self.task]].concat();
            column.is_row_index() || known.iter().any(|own| names::is(&column.name, own))
        };
        for column in table.columns().iter().filter(may_be_key) {
            let keys = Vec::from_iter(column.texts().iter().map(key));
            if keys != numbers && reach(&keys) >= reach(&numbers).max(1) {
                return Err(table.origin().error(format!(
                    "the tasks in {} seem to be those of the column {}; name it with `id`, or \
                     remove it if they are the rows' numbers from 0",
                    self.file,
                    quoted(&column.name)
                )));
            }
        }
        match table.filtered {
            None => self.check_counts_from_zero(table.rows(), table.origin()),
            Some(_) => Ok(()),
        }
    }

    /// Tasks that count from 1 would give each row the votes of the one before it.
    pub(super) fn check_counts_from_zero(&self, rows: usize, origin: &Origin) -> Result<()> {
        let numbers = || self.votes.iter().filter_map(|vote| key(&vote[0]).parse::<usize>().ok());
        if numbers().max() == Some(rows) && numbers().min() != Some(0) {
            return Err(origin.error(format!(
                "the tasks in {} go up to {rows}, but the rows are numbered from 0; take 1 from \
                 each task, or give the table a column of them and name it with `id`",
                self.file
            )));
        }
        Ok(())
    }

    /// A warning, if fewer than all votes have found their row.
    pub(super) fn strays(&self, placed: usize) -> Option<String> {
        let strays = self.votes.len() - placed;
        (strays > 0)
            .then(|| format!("votes in {} whose task is that of no row: {strays}", self.file))
    }
}

fn key(task: &str) -> String {
    identity(without_fraction(task)).into_owned()
}

fn unclear(table: &Table) -> Error {
    table.origin().error(format!(
        "it is not clear which columns hold the task, the worker and the label; name them in that \
         order with `votes_columns`; {}",
        table.names()
    ))
}

/// The task, the worker if the file has any, and the label. Of three columns, two names tell the third.
fn by_name<'t>(
    all: &[&'t Column],
    ids: &[String],
) -> Option<(&'t Column, Option<&'t Column>, &'t Column)> {
    let only = |holds: &dyn Fn(&Column) -> bool| {
        let mut found = all.iter().copied().filter(|column| holds(column));
        found.next().filter(|_| found.next().is_none())
    };
    let first_of = |known: &[&str]| {
        known.iter().find_map(|name| only(&|column| names::is(&column.name, name)))
    };
    // Mechanical Turk puts these before the columns that it was given, and before the answers.
    let task = first_of(names::TASK)
        .or_else(|| {
            let id = ids.first()?.split(',').next()?;
            first_of(&[id, &format!("Input.{id}")])
        })
        .or_else(|| first_of(names::LIKELY_TASK));
    let label = first_of(names::LABEL).or_else(|| only(&|each| each.name.starts_with("Answer.")));
    let worker = first_of(names::WORKER);
    let is_taken =
        |column: &Column| [task, worker, label].iter().flatten().any(|own| own.name == column.name);
    let last = || only(&|column| !is_taken(column)).filter(|_| all.len() == 3);
    let worker = if all.len() == 2 { None } else { Some(worker.or_else(last)?) };
    Some((task.or_else(last)?, worker, label.or_else(last)?))
}
