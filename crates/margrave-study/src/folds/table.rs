//! A table with the fold of each row, and how evenly its strata came out: the work of `folds`.

use std::borrow::Cow;
use std::io::{self, Write};

use margrave::Stratum;
use serde::Serialize;

use crate::folds::{FoldOptions, stratum};
use margrave::internal::{quoted, rounded};
use margrave_table::internal::{
    Column, Data, Roles, Table, Texts, combined_quality, neutralise, no_named_columns,
};
use margrave_table::{Error, Result};

/// A continuous column is reported in this many bins of equal size.
const BINS: usize = 4;
/// Beyond this many levels only the spread is reported.
const MOST_LEVELS: usize = 50;

/// A table, and its folds. The fields are the JSON of `folds`.
#[derive(Debug, Serialize)]
pub struct FoldTable {
    /// For each repeat, the fold of each row. A row of empty cells has none.
    pub folds: Vec<Vec<Option<usize>>>,
    /// The rows in each fold of the first repeat.
    pub sizes: Vec<usize>,
    /// Each stratum in the first repeat.
    pub strata: Vec<Balance>,
    #[serde(skip)]
    table: Table,
    #[serde(skip)]
    names: Vec<String>,
}

/// How one column is spread over the folds.
#[derive(Clone, Debug, Serialize)]
pub struct Balance {
    /// Its name.
    pub column: String,
    /// The largest difference between two folds in the rows of one level.
    pub spread: usize,
    /// Its levels, or the bins of a continuous column; none if they are too many.
    pub levels: Vec<LevelCounts>,
}

/// One level of a column.
#[derive(Clone, Debug, Serialize)]
pub struct LevelCounts {
    /// The value, or the range of values.
    pub level: String,
    /// Its rows in each fold.
    pub rows: Vec<usize>,
}

impl FoldTable {
    /// Stratifies as `cv` does on the label and the quality, if `roles` names them. Here
    /// `options.fold_column` names the column to write.
    pub fn new(data: Data, roles: &Roles, mut options: FoldOptions) -> Result<Self> {
        if options.time.is_some() {
            let fault =
                "folds forward in time cannot be written as one column; give `time` to cv or tune";
            return Err(Error::Usage(fault.into()));
        }
        let name = options.fold_column.take().unwrap_or_else(|| "fold".into());
        let (whole, label) = match data {
            Data::Table(table) => (table, roles.label.clone()),
            Data::Sparse(rows) if *roles != Roles::default() => {
                return Err(no_named_columns(&rows.origin));
            }
            Data::Sparse(rows) => {
                let labels = rows.labels.ok_or_else(|| rows.origin.error("there are no labels"))?;
                let column = Column::new("label", labels.cells, labels.declared);
                (Table::new(rows.origin, vec![column])?, Some("label".into()))
            }
        };
        whole.columns().iter().try_for_each(|column| whole.check_usable(column))?;
        let (rows, mut used) = (whole.rows(), Cow::Borrowed(&whole));
        let filled = Vec::from_iter((0..rows).filter(|&row| !whole.is_blank(row)));
        if filled.len() < rows {
            used.to_mut().keep(&filled);
        }
        let table = &*used;
        let mut shown: Vec<(&Column, Texts)> = Vec::new();
        let mut leading = Vec::new();
        if let Some(label) = label {
            let column = table.column(&label)?;
            leading.push(Stratum::categorical(column.names().codes()));
            shown.push((column, column.names().into_owned()));
        }
        let (quality, uncertainty) =
            (table.matching(&roles.quality)?, table.matching(&roles.uncertainty)?);
        leading.extend(
            combined_quality(table, &quality, &uncertainty)?.as_ref().map(Stratum::of_quality),
        );
        let others = [quality, uncertainty, table.matching(&options.stratify)?].concat();
        shown.extend(others.into_iter().map(|column| (column, shown_levels(column))));

        let folds = (options.plan_table(table, leading)?.splitter.assign(table.rows()))
            .map_err(|error| table.origin().locate(error))?;
        let numbered = |repeat| if repeat == 0 { name.clone() } else { format!("{name}_{repeat}") };
        let names: Vec<String> = (0..folds.len()).map(numbered).collect();
        if let Some(name) = names.iter().find(|name| table.find(name).is_some()) {
            return Err(Error::Usage(format!(
                "the table has a column {} already; name the new one with `fold_column`",
                quoted(name)
            )));
        }
        let balance = |(column, levels): (&Column, Texts)| {
            Balance::new(&column.name, &levels, &folds[0], options.folds)
        };
        let strata = shown.into_iter().map(balance).collect();
        let mut sizes = vec![0; options.folds];
        folds[0].iter().for_each(|&fold| sizes[fold] += 1);
        let placed = |own: Vec<usize>| {
            let mut all = vec![None; rows];
            filled.iter().zip(own).for_each(|(&row, fold)| all[row] = Some(fold));
            all
        };
        Ok(Self {
            folds: folds.into_iter().map(placed).collect(),
            sizes,
            strata,
            table: whole,
            names,
        })
    }

    /// Writes the table as CSV, with its folds in the last columns.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let names = self
            .table
            .columns()
            .iter()
            .map(Column::given_name)
            .chain(self.names.iter().map(String::as_str));
        writer.write_record(names.map(|name| neutralise(name).into_owned())).map_err(io_cause)?;
        for row in 0..self.table.rows() {
            for column in self.table.columns() {
                writer.write_field(&*neutralise(&column.spelling(row))).map_err(io_cause)?;
            }
            let cell = |fold: Option<usize>| fold.map(|fold| fold.to_string()).unwrap_or_default();
            writer.write_record(self.folds.iter().map(|own| cell(own[row]))).map_err(io_cause)?;
        }
        writer.flush()
    }
}

/// The library's own conversion would hide a closed pipe.
pub fn io_cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Its categories, or the bins of a continuous column.
pub(crate) fn shown_levels(column: &Column) -> Texts {
    match column.numbers().ok().filter(|_| !stratum(column).is_categorical()) {
        Some(values) => bins(&Vec::from_iter(values.iter())),
        None => column.texts().into_owned(),
    }
}

impl Balance {
    pub(crate) fn new(column: &str, texts: &Texts, folds: &[usize], count: usize) -> Self {
        let mut pairs: Vec<(usize, usize)> =
            texts.codes().iter().copied().zip(folds.iter().copied()).collect();
        pairs.sort_unstable();
        let (mut spread, mut levels) = (0, Vec::new());
        for level in pairs.chunk_by(|a, b| a.0 == b.0) {
            let counts: Vec<usize> = level.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
            let least = counts.iter().min().filter(|_| counts.len() == count).unwrap_or(&0);
            spread = spread.max(counts.iter().max().unwrap_or(&0) - least);
            if texts.levels().len() <= MOST_LEVELS {
                let mut rows = vec![0; count];
                level.iter().for_each(|&(_, fold)| rows[fold] += 1);
                levels.push(LevelCounts { level: texts.levels()[level[0].0].clone(), rows });
            }
        }
        let value = |each: &LevelCounts| {
            each.level.split(' ').next().and_then(|first| first.parse().ok()).unwrap_or(f64::MAX)
        };
        levels.sort_by(|a, b| f64::total_cmp(&value(a), &value(b)).then(a.level.cmp(&b.level)));
        Self { column: column.into(), spread, levels }
    }
}

/// Each value as the range of its bin.
pub(crate) fn bins(values: &[f64]) -> Texts {
    let mut sorted: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let mut starts: Vec<f64> =
        (0..BINS).filter_map(|bin| sorted.get(bin * sorted.len() / BINS).copied()).collect();
    starts.dedup();
    let name = |(bin, start): (usize, &f64)| {
        let end =
            starts.get(bin + 1).map_or(sorted.len(), |next| sorted.partition_point(|v| v < next));
        let (low, high) = (rounded(*start, 5), rounded(sorted[end - 1], 5));
        if *start == sorted[end - 1] { low } else { format!("{low} to {high}") }
    };
    let names: Vec<String> = starts.iter().enumerate().map(name).collect();
    let mut texts = Texts::default();
    for value in values {
        let bin = starts.partition_point(|start| start <= value).checked_sub(1);
        texts.push(bin.map_or("", |bin| &names[bin]));
    }
    texts
}
