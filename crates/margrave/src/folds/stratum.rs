//! The columns that folds are stratified on.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::data::{Dataset, Labels, Quality};

/// Numbers with more distinct values than this are measurements, unless they are whole.
const FEW_VALUES: usize = 20;
/// Where a measurement must count as categories, it is cut into this many bins of equal size.
const BINS: usize = 10;

/// One column to stratify on.
#[derive(Clone, Debug)]
pub struct Stratum {
    levels: Option<Levels>,
    /// Present too for categories that are many and ordered, such as ages.
    values: Option<Vec<f64>>,
}

impl Stratum {
    /// What a data set's folds are stratified on before all else: its targets, and then its quality.
    #[doc(hidden)]
    pub fn of_data(data: &Dataset) -> Vec<Self> {
        let targets = match data.targets().labels() {
            Ok(labels) => Some(Self::categorical(labels.indices())),
            Err(_) => data.targets().numbers().ok().map(Self::continuous),
        };
        targets.into_iter().chain(data.quality().map(Self::of_quality)).collect()
    }

    #[doc(hidden)]
    pub fn of_quality(quality: &Quality) -> Self {
        Self::numeric(quality.ranks())
    }

    /// Of targets whose kind is not known: classes if all are whole numbers.
    #[doc(hidden)]
    pub fn of_target(values: &[f64]) -> Self {
        match values.iter().all(|value| value.fract() == 0.0) {
            true => Self::categorical(Labels::new(values.iter().copied()).indices()),
            false => Self::numeric(values),
        }
    }

    /// Categories of any type. Class labels belong here.
    pub fn categorical<T: Hash + Eq>(values: impl IntoIterator<Item = T>) -> Self {
        Self { levels: Some(Levels::new(values)), values: None }
    }

    /// Measurements: rows with neighbouring values go to different folds. NaN sorts last.
    pub fn continuous(values: impl Into<Vec<f64>>) -> Self {
        let mut values = values.into();
        values.iter_mut().for_each(|value| *value = canonical(*value));
        Self { levels: None, values: Some(values) }
    }

    /// Numbers that are categorical if they repeat and are few or whole, and else continuous.
    pub fn numeric(values: impl Into<Vec<f64>>) -> Self {
        let values = Self::continuous(values).values.unwrap_or_default();
        let is_whole = values.iter().all(|value| value.is_nan() || value.fract() == 0.0);
        let (rows, mut seen) = (values.len(), HashSet::new());
        let most = match is_whole {
            true => (rows / 2).max(FEW_VALUES).min(rows.saturating_sub(1)),
            false => FEW_VALUES.min(rows * 3 / 4),
        };
        if values.iter().any(|value| seen.insert(value.to_bits()) && seen.len() > most) {
            return Self { levels: None, values: Some(values) };
        }
        let levels = Some(Levels::new(values.iter().map(|value| value.to_bits())));
        Self { levels, values: (seen.len() > FEW_VALUES).then_some(values) }
    }

    /// Whether the column counts as categories.
    #[doc(hidden)]
    pub fn is_categorical(&self) -> bool {
        self.levels.is_some()
    }

    pub(super) fn rows(&self) -> usize {
        self.levels
            .as_ref()
            .map_or_else(|| self.values.as_ref().map_or(0, Vec::len), |l| l.codes.len())
    }

    pub(super) fn levels(&self) -> Option<&Levels> {
        self.levels.as_ref()
    }

    pub(super) fn continuous_values(&self) -> Option<&[f64]> {
        self.values.as_deref().filter(|_| self.levels.is_none())
    }

    /// For an ordered column, its bins.
    pub(super) fn bins(&self) -> Option<Levels> {
        self.values.as_ref().map(|values| Levels::bins(values, BINS))
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        Self {
            levels: self.levels.as_ref().map(|levels| levels.select(rows)),
            values: self.values.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
        }
    }
}

/// One zero and one NaN, the latter above every number.
fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(u64::MAX >> 1) } else { value + 0.0 }
}

/// The category of each row, numbered from 0 without gaps.
#[derive(Clone, Debug)]
pub(super) struct Levels {
    pub codes: Vec<usize>,
    pub count: usize,
}

impl Levels {
    /// In order of first appearance.
    pub fn new<T: Hash + Eq>(values: impl IntoIterator<Item = T>) -> Self {
        let mut known = HashMap::new();
        let code = |value| {
            let next = known.len();
            *known.entry(value).or_insert(next)
        };
        Self { codes: values.into_iter().map(code).collect(), count: known.len() }
    }

    /// The same for numbers below `limit`, without hashing if a table is affordable.
    pub fn compact(numbers: impl ExactSizeIterator<Item = u64>, limit: u64) -> Self {
        if limit > 4 * numbers.len() as u64 {
            return Self::new(numbers);
        }
        let (mut known, mut count) = (vec![u32::MAX; limit as usize], 0);
        let code = |number: u64| {
            let code = &mut known[number as usize];
            if *code == u32::MAX {
                (*code, count) = (count, count + 1);
            }
            *code as usize
        };
        Self { codes: numbers.map(code).collect(), count: count as usize }
    }

    /// The combinations that occur.
    pub fn combined(columns: &[&Self], rows: usize) -> Self {
        let Some((&first, rest)) = columns.split_first() else {
            return Self { codes: vec![0; rows], count: 1 };
        };
        rest.iter().fold(first.clone(), |cells, column| {
            let number = |(&cell, &level): (&usize, &usize)| {
                cell as u64 * column.count as u64 + level as u64
            };
            Self::compact(
                cells.codes.iter().zip(&column.codes).map(number),
                cells.count as u64 * column.count as u64,
            )
        })
    }

    /// At most `count` bins of about equal size. Ties stay together.
    pub fn bins(values: &[f64], count: usize) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let cuts: Vec<f64> = (1..count).map(|bin| sorted[bin * sorted.len() / count]).collect();
        Self::new(
            values.iter().map(|value| cuts.partition_point(|cut| cut.total_cmp(value).is_le())),
        )
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self::compact(rows.iter().map(|&row| self.codes[row] as u64), self.count as u64)
    }

    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.count];
        self.codes.iter().for_each(|&code| sizes[code] += 1);
        sizes
    }
}
