//! Labels that are votes, or probabilities, in place of one column of classes.

use std::collections::{BTreeSet, HashMap, HashSet};

use margrave::{Label, Labels};

use super::ballots::Ballots;
use super::labels::{doubts, find_class, to_labels};
use super::vote_cells::{Vote, as_list, listed_votes, own_votes, without_fraction};
use crate::column::{Column, Texts, finite_number};
use crate::error::{Error, Result, quoted};
use crate::origin::Origin;
use crate::rows::Table;

/// What stands in place of a label column.
#[derive(Clone, Debug, PartialEq)]
pub struct Crowd {
    pub source: CrowdSource,
    /// The vote that is none, such as −1.
    pub abstain: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CrowdSource {
    /// A column for each annotator, or one with cells such as `ann:cat;bo:dog` or `["cat", "dog"]`.
    Votes(Vec<String>),
    /// A column for each annotator, whatever its cells hold.
    Annotators(Vec<String>),
    /// Votes from a file of their own.
    Ballots(Ballots),
    /// A column of probabilities or of counts for each class, named after it.
    Probabilities(Vec<String>),
}

impl Crowd {
    /// The option that gives it.
    pub fn option(&self) -> &'static str {
        match self.source {
            CrowdSource::Votes(_) | CrowdSource::Annotators(_) => "votes",
            CrowdSource::Ballots(_) => "votes_file",
            CrowdSource::Probabilities(_) => "soft_labels",
        }
    }

    /// The columns whose spelling matters.
    pub(super) fn as_text(&self) -> &[String] {
        if let CrowdSource::Votes(entries) = &self.source { entries } else { &[] }
    }

    pub(super) fn ballots(&self) -> Option<&Ballots> {
        if let CrowdSource::Ballots(ballots) = &self.source { Some(ballots) } else { None }
    }

    pub(super) fn columns<'t>(&self, table: &'t Table) -> Result<Vec<&'t Column>> {
        match &self.source {
            CrowdSource::Votes(entries)
            | CrowdSource::Annotators(entries)
            | CrowdSource::Probabilities(entries) => table.matching(entries),
            CrowdSource::Ballots(_) => Ok(Vec::new()),
        }
    }

    /// Drops the rows that have no vote, and warns of them and of all that is doubtful in the votes.
    pub fn keep_voted(&self, table: &mut Table, ids: &[String]) -> Result<Vec<String>> {
        if let Some(ballots) = self.ballots().filter(|_| ids.is_empty()) {
            ballots.check_no_key(table)?;
        }
        let mut warnings = Vec::new();
        let mut rows = match self.votes(table, ids)? {
            Some(votes) => {
                let cast = self.cast(votes, &mut warnings);
                Vec::from_iter(cast.iter().map(|vote| vote.row))
            }
            None => self.rows_with_shares(table)?,
        };
        rows.sort_unstable();
        rows.dedup();
        if rows.is_empty() {
            let columns = self.columns(table)?;
            let note = columns.iter().find_map(|column| column.gap_note);
            let note = note.map(|note| format!(", of which one {note}")).unwrap_or_default();
            let fault =
                format!("no row has a vote; check the columns of `{}`{note}", self.option());
            return Err(table.origin().error(fault));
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
            return inferred(
                self.cast(votes, &mut Vec::new()),
                known,
                table.rows(),
                table.origin(),
            );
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
            for (row, share) in shares(table, column)?.into_iter().enumerate() {
                all[row * columns.len() + class] = share;
            }
        }
        Labels::soft(names.classes().to_vec(), all).map_err(|error| table.origin().locate(error))
    }

    /// From a file of votes, for rows whose tasks are their numbers.
    pub(super) fn labels_by_number(
        &self,
        rows: usize,
        origin: &Origin,
        warnings: &mut Vec<String>,
    ) -> Result<Labels> {
        self.ballots().map_or(Ok(()), |ballots| ballots.check_counts_from_zero(rows, origin))?;
        let tasks = Vec::from_iter((0..rows).map(|row| row.to_string()));
        let votes = self.ballots().map(|ballots| ballots.on(&tasks, origin)).transpose()?;
        inferred(self.cast(votes.unwrap_or_default(), warnings), &[], rows, origin)
    }

    /// Among counts, a row of zeros has no vote. Among probabilities it is a fault, which is named later.
    fn rows_with_shares(&self, table: &Table) -> Result<Vec<usize>> {
        let (mut totals, mut is_given) = (vec![0.0; table.rows()], vec![false; table.rows()]);
        for column in self.columns(table)? {
            for (row, share) in shares(table, column)?.into_iter().enumerate() {
                totals[row] += share;
                is_given[row] |= column.number(row).is_some();
            }
        }
        let are_counts = totals.iter().any(|&total| total > 1.5);
        Ok((0..table.rows())
            .filter(|&row| totals[row] > 0.0 || is_given[row] && !are_counts)
            .collect())
    }

    fn votes(&self, table: &Table, ids: &[String]) -> Result<Option<Vec<Vote>>> {
        Ok(Some(match (&self.source, &self.columns(table)?[..]) {
            (CrowdSource::Probabilities(_), _) => return Ok(None),
            (CrowdSource::Ballots(ballots), _) => {
                let tasks: Vec<String> = match table.matching(ids)?.first() {
                    Some(column) => column.texts().iter().map(String::from).collect(),
                    None => table.positions().iter().map(usize::to_string).collect(),
                };
                ballots.on(&tasks, table.origin())?
            }
            (CrowdSource::Votes(_), [column]) => listed_votes(column, table.origin())?,
            (source, columns) => {
                let votes = Vec::from_iter(columns.iter().flat_map(|column| own_votes(column)));
                let is_packed = |vote: &&Vote| {
                    matches!(source, CrowdSource::Votes(_))
                        && (vote.class.contains(';')
                            || as_list(&vote.class).is_some_and(|list| list.get(1).is_some()))
                };
                if let Some(Vote { row, annotator, class }) = votes.iter().find(is_packed) {
                    let fault = format!(
                        "{} is several votes; give such a column as the only one of `votes`",
                        quoted(class)
                    );
                    return Err(table.origin().cell_error(*row, annotator, fault));
                }
                votes
            }
        }))
    }

    /// The votes that are no abstentions.
    fn cast(&self, mut votes: Vec<Vote>, warnings: &mut Vec<String>) -> Vec<Vote> {
        warnings.extend(self.ballots().and_then(|ballots| ballots.strays(votes.len())));
        if let Some(abstain) = &self.abstain {
            let (abstain, all) = ([Label::from(abstain)], votes.len());
            votes.retain(|vote| find_class(&abstain, &vote.class).is_none());
            warnings.extend((votes.len() == all).then(|| {
                format!("no vote is {}, the value of `abstain`", quoted(&abstain[0].to_string()))
            }));
        }
        let classes = spelled(votes.iter().map(|vote| &vote.class));
        warnings.extend(doubts(&classes));
        warnings.extend(likely_abstention(classes.levels()).map(|vote| {
            format!(
                "the vote {vote} is taken as a class; if it means that the annotator abstains, say \
                 so with `abstain={vote}`"
            )
        }));
        warnings.extend(joined_classes(classes.levels()).map(|vote| {
            format!(
                "the vote {} is taken as one class; if it is several votes, part them",
                quoted(vote)
            )
        }));
        let named = || votes.iter().filter(|vote| !vote.annotator.is_empty());
        warnings.extend(namesakes(named().map(|vote| &vote.annotator).collect()).map(|[a, b]| {
            format!("{a} and {b} are taken as two annotators; if they are one, spell them alike")
        }));
        let distinct = named().map(|vote| (vote.row, &vote.annotator)).collect::<HashSet<_>>();
        if let repeats @ 1.. = named().count() - distinct.len() {
            warnings.push(format!(
                "further votes by an annotator on the same row: {repeats}; each has one vote, for \
                 the class that they name most often, or else last"
            ));
        }
        votes
    }
}

/// A class without a value has no share, as after a pivot.
fn shares(table: &Table, column: &Column) -> Result<Vec<f64>> {
    let valid = |share: f64| share.is_nan() || share.is_finite() && share >= 0.0;
    let remedy = "a soft label must be a probability from 0 to 1, or a count of votes";
    Ok(table.numbers(column, valid, remedy)?.iter().map(|share| share.max(0.0)).collect())
}

/// −1 is a class beside 1 alone, or among other negative numbers. Else it is Snorkel's mark for no vote.
fn likely_abstention(classes: &[String]) -> Option<&String> {
    let is_signs = classes.iter().all(|class| finite_number(class).is_some_and(|n| n.abs() == 1.0));
    let negative = classes.iter().filter(|class| finite_number(class).is_some_and(|n| n < 0.0));
    let is_lone = negative.count() == 1 && !is_signs;
    classes.iter().find(|class| *class == "-1" && is_lone || class.eq_ignore_ascii_case("abstain"))
}

/// One such as `cat,dog`, where cat and dog are classes too.
fn joined_classes(classes: &[String]) -> Option<&String> {
    let known: HashSet<&str> = classes.iter().map(String::as_str).collect();
    classes.iter().find(|class| {
        let parts = || class.split([',', ';', '|']);
        parts().count() > 1 && parts().all(|part| known.contains(part.trim()))
    })
}

/// Two names that differ only in their case or their punctuation.
fn namesakes(names: BTreeSet<&String>) -> Option<[String; 2]> {
    let mut seen = HashMap::new();
    names.into_iter().find_map(|name| {
        let bare = name.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        seen.insert(bare, name).map(|earlier| [quoted(earlier), quoted(name)])
    })
}

fn spelled<'s>(spellings: impl Iterator<Item = &'s String>) -> Texts {
    let mut texts = Texts::literal();
    spellings.for_each(|text| _ = texts.push(without_fraction(text)));
    texts
}

fn inferred(votes: Vec<Vote>, known: &[Label], rows: usize, origin: &Origin) -> Result<Labels> {
    let cast = to_labels(&spelled(votes.iter().map(|vote| &vote.class)), known)?;
    let votes = (votes.into_iter().zip(cast.indices()))
        .map(|(vote, &class)| (vote.row, vote.annotator, cast.classes()[class].clone()));
    Labels::from_votes(rows, votes).map_err(|error| origin.locate(error))
}
