//! Which rows go to which fold.

use std::collections::{HashMap, HashSet};

use margrave::internal::first_of_copies;
use margrave::{Allocation, Matrix, Split, Splitter, Stratum};

use margrave_table::internal::{Column, Data, LONG, Origin, Table, no_named_columns};
use margrave_table::{Error, Result};

/// How rows are divided into folds.
#[derive(Clone, Debug, PartialEq)]
pub struct FoldOptions {
    /// The number of folds.
    pub folds: usize,
    /// How each cell's rows are dealt.
    pub allocation: Allocation,
    /// `None` leaves the rows in their order.
    pub seed: Option<u64>,
    /// How often the rows are divided.
    pub repeats: usize,
    /// A column that gives the folds, in place of all else.
    pub fold_column: Option<String>,
    /// Columns to stratify on.
    pub stratify: Vec<String>,
    /// Rows that agree in this column stay together.
    pub group: Option<String>,
}

impl Default for FoldOptions {
    fn default() -> Self {
        Self {
            folds: 5,
            allocation: Allocation::default(),
            seed: Some(0),
            repeats: 1,
            fold_column: None,
            stratify: Vec::new(),
            group: None,
        }
    }
}

/// Folds that are ready to be drawn, of all rows or of some.
#[derive(Debug)]
pub(crate) struct FoldPlan {
    pub splitter: Splitter,
    /// Each row's fold, if a column gives it.
    given: Option<Vec<usize>>,
    /// Each row's group, if a column gives it.
    groups: Option<Vec<usize>>,
    /// For each row, the first of its copies, if any row has one.
    copies: Option<Vec<usize>>,
    folds: usize,
    rows: usize,
    origin: Origin,
}

impl FoldOptions {
    /// The columns that have a role here, and so are no features by default.
    pub fn role_columns(&self) -> Vec<String> {
        self.stratify.iter().chain(&self.group).chain(&self.fold_column).cloned().collect()
    }

    /// The columns of which every digit counts.
    pub fn identifiers(&self) -> impl Iterator<Item = &str> {
        self.group.iter().chain(&self.fold_column).map(String::as_str)
    }

    /// The `leading` strata come before the named ones.
    pub(crate) fn plan(&self, data: &Data, leading: Vec<Stratum>) -> Result<FoldPlan> {
        match data {
            Data::Table(table) => self.plan_table(table, leading),
            Data::Sparse(_) if self.role_columns().is_empty() => {
                Ok(self.plain(self.splitter(leading), data.rows(), data.origin()))
            }
            Data::Sparse(_) => Err(no_named_columns(data.origin())),
        }
    }

    pub(super) fn plan_table(&self, table: &Table, leading: Vec<Stratum>) -> Result<FoldPlan> {
        let strata = table.matching(&self.stratify)?.into_iter().map(stratum);
        let splitter = strata.fold(self.splitter(leading), Splitter::stratify);
        let groups = self.group.as_ref().map(|name| identities(table, name)).transpose()?;
        let given = self.fold_column.as_ref().map(|name| identities(table, name)).transpose()?;
        if let (Some(groups), Some(folds)) = (&groups, &given) {
            check_undivided(groups, folds, table.origin())?;
        }
        let splitter = groups.iter().fold(splitter, Splitter::groups);
        Ok(FoldPlan { given, groups, ..self.plain(splitter, table.rows(), table.origin()) })
    }

    fn plain(&self, splitter: Splitter, rows: usize, origin: &Origin) -> FoldPlan {
        let (folds, origin) = (self.folds, origin.clone());
        FoldPlan { splitter, given: None, groups: None, copies: None, folds, rows, origin }
    }

    fn splitter(&self, leading: Vec<Stratum>) -> Splitter {
        let splitter = Splitter::new(self.folds).allocation(self.allocation).repeats(self.repeats);
        let splitter = self.seed.into_iter().fold(splitter, Splitter::shuffle);
        leading.into_iter().fold(splitter, Splitter::stratify)
    }
}

impl FoldPlan {
    /// A copy in another fold would be scored by a model that has seen it. So copies share a fold,
    /// and groups that share a copy are one, unless too few would be left for the folds.
    pub fn keeping_copies_together(mut self, features: &Matrix) -> Self {
        let Some(copies) = first_of_copies(features) else { return self };
        let joined = self.groups.as_ref().map(|groups| joined(groups, &copies));
        if joined.as_ref().unwrap_or(&copies).iter().collect::<HashSet<_>>().len() >= self.folds {
            self.splitter = joined.iter().fold(self.splitter, Splitter::groups);
            self.groups = joined;
        }
        Self { copies: Some(copies), ..self }
    }

    /// What standard errors count, unless that is rows.
    pub fn groups(&self) -> Option<&[usize]> {
        self.groups.as_deref().or(self.copies.as_deref())
    }

    /// The rows that are a copy of an earlier one.
    pub fn copied_rows(&self) -> usize {
        self.copies.iter().flatten().enumerate().filter(|&(row, &first)| row != first).count()
    }

    /// A warning if these splits train on a copy of a row that they hold out.
    pub fn divided_copies(&self, splits: &[Split]) -> Option<String> {
        let (copies, mut divided) = (self.copies.as_ref()?, HashSet::<usize>::new());
        for split in splits {
            let trained: HashSet<usize> = split.train.iter().map(|&row| copies[row]).collect();
            divided.extend(split.test.iter().filter(|&&row| trained.contains(&copies[row])));
        }
        (!divided.is_empty()).then(|| {
            format!(
                "{} rows have a copy in another of the given folds or groups, which flatters the scores; \
                 remove the copies, or keep them together",
                divided.len()
            )
        })
    }

    pub fn splits(&self) -> Result<Vec<Split>> {
        self.splits_within(&Vec::from_iter(0..self.rows))
    }

    pub fn splits_within(&self, rows: &[usize]) -> Result<Vec<Split>> {
        let given = self.given.as_ref().map(|all| Vec::from_iter(rows.iter().map(|&row| all[row])));
        // One of two given folds has none within it.
        let given = given.filter(|own| rows.len() == self.rows || own.iter().any(|&f| f != own[0]));
        let splits = match given {
            Some(folds) => Split::from_folds(&folds)
                .map(|splits| splits.into_iter().map(|split| split.renumbered(rows)).collect()),
            None => self.dealt(rows),
        };
        splits.map_err(|error| self.origin.locate(error))
    }

    /// Without groups, one of each row's copies is dealt, and the others follow it.
    fn dealt(&self, rows: &[usize]) -> margrave::Result<Vec<Split>> {
        let Some(copies) = self.copies.as_ref().filter(|_| self.groups.is_none()) else {
            return self.splitter.splits_within(rows);
        };
        let mut seen = HashSet::new();
        let firsts = Vec::from_iter(rows.iter().copied().filter(|&row| seen.insert(copies[row])));
        if firsts.len() < self.folds {
            return self.splitter.splits_within(rows);
        }
        let with_copies = |split: Split| {
            let held_out: HashSet<usize> = split.test.iter().map(|&row| copies[row]).collect();
            let (test, train) = rows.iter().partition(|&&row| held_out.contains(&copies[row]));
            Split::new(train, test)
        };
        Ok(self.splitter.splits_within(&firsts)?.into_iter().map(with_copies).collect())
    }
}

/// The groups, with any two made one that have copies of the same row.
fn joined(groups: &[usize], copies: &[usize]) -> Vec<usize> {
    let mut parents = Vec::from_iter(0..=groups.iter().copied().max().unwrap_or(0));
    let root = |parents: &mut Vec<usize>, mut group: usize| {
        while parents[group] != group {
            parents[group] = parents[parents[group]];
            group = parents[group];
        }
        group
    };
    for (row, &first) in copies.iter().enumerate() {
        let [own, other] = [row, first].map(|row| root(&mut parents, groups[row]));
        parents[own.max(other)] = own.min(other);
    }
    groups.iter().map(|&group| root(&mut parents, group)).collect()
}

pub(crate) fn stratum(column: &Column) -> Stratum {
    // Long identifiers would run together as floats.
    let is_long = |value: f64| value.abs() >= LONG;
    let repeats = || 2 * column.texts().levels().len() <= column.rows();
    match column.numbers().ok().filter(|values| !(values.iter().any(is_long) && repeats())) {
        Some(values) => Stratum::numeric(Vec::from_iter(values.iter())),
        None => Stratum::categorical(column.texts().codes()),
    }
}

/// A number for each distinct value. If all values are numbers, the order is theirs.
fn identities(table: &Table, name: &str) -> Result<Vec<usize>> {
    let column = table.column(name)?;
    let texts = column.texts();
    if let Some(&row) = texts.missing_labels().first() {
        let fault = "the value is missing; fill it in, or leave such rows out";
        return Err(table.origin().cell_error(row, &column.name, fault));
    }
    let mut order: Vec<usize> = (0..texts.levels().len()).collect();
    let number = |code: usize| texts.number(&texts.levels()[code]).unwrap_or(0.0);
    order.sort_by(|&a, &b| number(a).total_cmp(&number(b)));
    let mut place = vec![0; order.len()];
    order.iter().enumerate().for_each(|(at, &code)| place[code] = at);
    Ok(texts.codes().iter().map(|&code| place[code]).collect())
}

fn check_undivided(groups: &[usize], folds: &[usize], origin: &Origin) -> Result<(), Error> {
    let mut fold_of = HashMap::new();
    let strays = |&row: &usize| *fold_of.entry(groups[row]).or_insert(folds[row]) != folds[row];
    match (0..groups.len()).find(strays) {
        None => Ok(()),
        Some(row) => Err(origin.row_error(
            row,
            "the fold column puts this row apart from an earlier one of its group; correct the \
             folds, or leave out `group`",
        )),
    }
}
