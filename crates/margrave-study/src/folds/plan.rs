//! Which rows go to which fold.

use std::collections::{HashMap, HashSet};

use margrave::internal::first_of_copies;
use margrave::{Allocation, Matrix, Split, Splitter, Stratum};

use margrave_table::internal::{Column, Data, LONG, Origin, Table, no_named_columns};
use margrave_table::{Error, Result};

use super::time::times;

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
    /// A column of dates or numbers, along which to validate forward.
    pub time: Option<String>,
    /// The caller's own splits, of the rows as they were read.
    pub splits: Option<Vec<Split>>,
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
            time: None,
            splits: None,
        }
    }
}

/// Folds that are ready to be drawn, of all rows or of some.
#[derive(Debug)]
pub(crate) struct FoldPlan {
    pub splitter: Splitter,
    source: Source,
    /// Each row's group, if a column gives it.
    groups: Option<Vec<usize>>,
    /// For each row, the first of its copies, if any row has one.
    copies: Option<Vec<usize>>,
    folds: usize,
    rows: usize,
    origin: Origin,
}

/// What decides the splits.
#[derive(Debug)]
enum Source {
    Splitter,
    /// Each row's fold.
    Column(Vec<usize>),
    /// Each row's time.
    Time(Vec<f64>),
    Listed(Vec<Split>),
}

impl FoldOptions {
    /// The columns that have a role here, and so are no features by default.
    pub fn role_columns(&self) -> Vec<String> {
        let single = [&self.group, &self.fold_column, &self.time].into_iter().flatten();
        self.stratify.iter().chain(single).cloned().collect()
    }

    /// The columns of which every digit counts.
    pub fn identifiers(&self) -> impl Iterator<Item = &str> {
        self.group.iter().chain(&self.fold_column).map(String::as_str)
    }

    /// Fails if the splits are given in two ways, or are to be repeated although they are given.
    pub(crate) fn check(&self) -> Result<()> {
        let ways = [
            ("fold_column", self.fold_column.is_some()),
            ("time", self.time.is_some()),
            ("cv", self.splits.is_some()),
        ];
        match Vec::from_iter(ways.iter().filter(|way| way.1).map(|way| way.0))[..] {
            [first, second, ..] => {
                Err(format!("`{first}` and `{second}` each give the folds; leave one out"))
            }
            [only] if self.repeats > 1 => {
                Err(format!("`{only}` gives one set of folds, so no repeats"))
            }
            _ => Ok(()),
        }
        .map_err(Error::Usage)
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
        let source = match (given, &self.time, &self.splits) {
            (Some(folds), ..) => Source::Column(folds),
            (_, Some(name), _) => Source::Time(times(table, name)?),
            (.., Some(splits)) => Source::Listed(among(splits, &table.positions())),
            _ => Source::Splitter,
        };
        Ok(FoldPlan { source, groups, ..self.plain(splitter, table.rows(), table.origin()) })
    }

    fn plain(&self, splitter: Splitter, rows: usize, origin: &Origin) -> FoldPlan {
        let (folds, origin) = (self.folds, origin.clone());
        FoldPlan {
            splitter,
            source: Source::Splitter,
            groups: None,
            copies: None,
            folds,
            rows,
            origin,
        }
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
        let Some(mut copies) = first_of_copies(features) else { return self };
        // A row that comes again later is no copy: new rows will do that too.
        if let Source::Time(times) = &self.source {
            let mut firsts = HashMap::new();
            for (row, first) in copies.iter_mut().enumerate() {
                *first = *firsts.entry((*first, times[row].to_bits())).or_insert(row);
            }
        }
        let joined = self.groups.as_ref().map(|groups| joined(groups, &copies));
        if joined.as_ref().unwrap_or(&copies).iter().collect::<HashSet<_>>().len() >= self.folds {
            self.splitter = joined.iter().fold(self.splitter, Splitter::groups);
            self.groups = joined;
        }
        Self { copies: Some(copies), ..self }
    }

    pub fn has_groups(&self) -> bool {
        self.groups.is_some()
    }

    /// What standard errors count, unless that is rows.
    pub fn groups(&self) -> Option<&[usize]> {
        self.groups.as_deref().or(self.copies.as_deref())
    }

    /// The rows that are a copy of an earlier one.
    pub fn copied_rows(&self) -> usize {
        self.copies.iter().flatten().enumerate().filter(|&(row, &first)| row != first).count()
    }

    /// Whether the rows are dealt into folds without regard to any order.
    pub fn is_dealt(&self) -> bool {
        matches!(self.source, Source::Splitter)
    }

    /// A warning if these splits train on a copy of a row that they hold out, or on its group.
    pub fn divided(&self, splits: &[Split]) -> Option<String> {
        let count = |units: &Option<Vec<usize>>| {
            let (units, mut divided) = (units.as_ref()?, HashSet::<usize>::new());
            for split in splits {
                let trained: HashSet<usize> = split.train.iter().map(|&row| units[row]).collect();
                divided.extend(split.test.iter().filter(|&&row| trained.contains(&units[row])));
            }
            Some(divided.len()).filter(|&rows| rows > 0)
        };
        let copies = count(&self.copies).map(|rows| {
            format!(
                "{rows} rows have a copy in another of the given folds or groups, which flatters the scores; \
                 remove the copies, or keep them together"
            )
        });
        copies.or_else(|| {
            count(&self.groups).map(|rows| {
                format!("`cv` holds out {rows} rows and trains on others of their group, which flatters the scores; give a splitter that keeps groups together")
            })
        })
    }

    pub fn splits(&self) -> Result<Vec<Split>> {
        self.splits_within(&Vec::from_iter(0..self.rows))
    }

    pub fn splits_within(&self, rows: &[usize]) -> Result<Vec<Split>> {
        let splits = match &self.source {
            Source::Listed(splits) if rows.len() == self.rows => Ok(splits.clone()),
            Source::Time(times) => self.forward(times, rows),
            // One of two given folds has none within it.
            Source::Column(all)
                if rows.len() == self.rows || rows.iter().any(|&row| all[row] != all[rows[0]]) =>
            {
                Split::from_folds(&Vec::from_iter(rows.iter().map(|&row| all[row])))
                    .map(|splits| splits.into_iter().map(|split| split.renumbered(rows)).collect())
            }
            _ => self.dealt(rows),
        };
        splits.map_err(|error| self.origin.locate(error))
    }

    /// As many folds as the times allow, up to those that were asked for.
    fn forward(&self, times: &[f64], rows: &[usize]) -> margrave::Result<Vec<Split>> {
        let own = Vec::from_iter(rows.iter().map(|&row| times[row]));
        let distinct =
            HashSet::<u64>::from_iter(own.iter().map(|time| (time + 0.0).to_bits())).len();
        let splits = Split::forward(&own, self.folds.min(distinct.max(2) - 1))?;
        let apart = |split: Split| {
            self.groups
                .iter()
                .try_fold(split.renumbered(rows), |split, groups| split.apart_by(groups))
        };
        splits.into_iter().map(apart).collect()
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

/// Splits of the rows as they were read, without those that were dropped since.
fn among(splits: &[Split], positions: &[usize]) -> Vec<Split> {
    let kept =
        |rows: &[usize]| rows.iter().filter_map(|row| positions.binary_search(row).ok()).collect();
    splits.iter().map(|split| Split::new(kept(&split.train), kept(&split.test))).collect()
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
