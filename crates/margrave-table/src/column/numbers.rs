//! A column of numbers, which can say how each was written.

use std::borrow::Cow;

use super::cell::missing_marker;
use super::durations::days;
use super::{Decimal, TimeUnit};

/// From here on, two whole numbers may be one float.
pub const LONG: f64 = (1u64 << 53) as f64;

/// Numbers, with NaN where one is missing.
#[derive(Clone, Debug, Default)]
pub struct Numbers {
    /// One of the two is empty.
    double: Vec<f64>,
    single: Vec<f32>,
    /// The rows whose value does not give their spelling back, in order: a word such as NA, or a
    /// whole number with more digits than a float keeps.
    exceptions: Vec<(usize, Cow<'static, str>)>,
    form: Form,
}

/// How the numbers of a column are spelled.
#[derive(Clone, Debug, Default)]
pub enum Form {
    /// As briefly as can be.
    #[default]
    Plain,
    /// With a point, even if they are whole.
    Float,
    /// With so many digits after the point.
    Fixed(usize),
    Boolean,
    /// As dates, times or durations, from these counts. The values are in days.
    Time(TimeUnit, Vec<i64>),
    /// A spreadsheet's durations, which are plain numbers of days.
    Days,
    /// As they were written: end to end, and where each ends.
    Written(String, Vec<usize>),
}

impl From<Vec<f64>> for Numbers {
    fn from(double: Vec<f64>) -> Self {
        Self { double, ..Self::default() }
    }
}

impl From<Vec<f32>> for Numbers {
    fn from(single: Vec<f32>) -> Self {
        Self { single, ..Self::default() }
    }
}

impl Numbers {
    /// The count that stands for no time, as in NumPy.
    pub const NO_TIME: i64 = i64::MIN;

    pub fn of_times(unit: TimeUnit, counts: Vec<i64>) -> Self {
        let value = |&count: &i64| {
            if count == Self::NO_TIME { f64::NAN } else { days(unit.nanoseconds(count)) }
        };
        Self::from(Vec::from_iter(counts.iter().map(value))).in_form(Form::Time(unit, counts))
    }

    /// The counts that a file stores for its times, if it stores any.
    pub fn counts(&self) -> Option<Self> {
        let Form::Time(_, counts) = &self.form else { return None };
        let value = |&count: &i64| if count == Self::NO_TIME { f64::NAN } else { count as f64 };
        Some(Vec::from_iter(counts.iter().map(value)).into())
    }

    /// Whether it holds a spreadsheet's durations.
    pub fn is_days(&self) -> bool {
        matches!(self.form, Form::Days)
    }

    pub fn in_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Adds a cell, or returns false if it is neither a number nor missing.
    pub fn push_text(&mut self, text: &str, decimal: Decimal) -> bool {
        let value = decimal.number(text);
        match value {
            Some(value) if value.abs() < LONG || text.parse::<i128>().is_err() => {}
            Some(_) => self.exceptions.push((self.len(), text.to_string().into())),
            None => match missing_marker(text) {
                None => return false,
                Some("") => {}
                Some(marker) => self.exceptions.push((self.len(), marker.into())),
            },
        }
        self.push(value.unwrap_or(f64::NAN));
        if let Form::Written(all, ends) = &mut self.form {
            all.push_str(text);
            ends.push(all.len());
        }
        true
    }

    pub fn push(&mut self, value: f64) {
        self.double.push(value);
    }

    pub fn push_integer(&mut self, value: Option<i128>) {
        let long = value.filter(|value| value.unsigned_abs() >= LONG as u128);
        self.exceptions.extend(long.map(|value| (self.double.len(), value.to_string().into())));
        // The conversion of 128 bits is many times slower.
        self.push(
            long.map(|value| value as f64)
                .or(value.map(|value| value as i64 as f64))
                .unwrap_or(f64::NAN),
        );
    }

    pub fn len(&self) -> usize {
        self.double.len() + self.single.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        self.double.get(row).copied().unwrap_or_else(|| self.single[row].into())
    }

    pub fn iter(&self) -> impl Iterator<Item = f64> + Clone {
        self.double.iter().copied().chain(self.single.iter().map(|&value| value.into()))
    }

    /// Whether its file stored it in single precision.
    pub fn is_single(&self) -> bool {
        !self.single.is_empty()
    }

    /// Whether two of its cells are the same just if their values are.
    pub fn is_exact(&self) -> bool {
        self.exceptions.is_empty() && !matches!(self.form, Form::Time(..) | Form::Written(..))
    }

    pub fn is_time(&self) -> bool {
        matches!(self.form, Form::Time(..))
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().filter_map(|&row| values.get(row).copied()).collect()
        }
        let form = match &self.form {
            Form::Time(unit, counts) => Form::Time(*unit, pick(counts, rows)),
            Form::Written(..) => {
                let mut all = String::new();
                let ends = Vec::from_iter(rows.iter().map(|&row| {
                    all += &self.spelling(row);
                    all.len()
                }));
                Form::Written(all, ends)
            }
            other => other.clone(),
        };
        let exception =
            |(place, &row): (usize, &usize)| Some((place, self.exception(row)?.clone()));
        let exceptions = rows.iter().enumerate().filter_map(exception).collect();
        Self {
            double: pick(&self.double, rows),
            single: pick(&self.single, rows),
            exceptions,
            form,
        }
    }

    pub fn spelling(&self, row: usize) -> String {
        match (&self.form, self.exception(row), self.get(row)) {
            (Form::Written(all, ends), ..) => {
                all[row.checked_sub(1).map_or(0, |above| ends[above])..ends[row]].into()
            }
            (_, Some(text), _) => text.to_string(),
            (.., value) if value.is_nan() => String::new(),
            (Form::Plain | Form::Days, _, value) => value.to_string(),
            (Form::Float, _, value) if self.is_single() => format!("{:?}", value as f32),
            (Form::Float, _, value) => format!("{value:?}"),
            (Form::Fixed(digits), _, value) => {
                // Padded, since more digits of the float would show its rounding.
                let brief = value.to_string();
                let (whole, fraction) = brief.split_once('.').unwrap_or((&brief, ""));
                format!("{whole}.{fraction:0<digits$}")
            }
            (Form::Boolean, _, value) => (value != 0.0).to_string(),
            (Form::Time(unit, counts), ..) => unit.spell(counts[row]),
        }
    }

    fn exception(&self, row: usize) -> Option<&Cow<'static, str>> {
        let found = self.exceptions.binary_search_by_key(&row, |exception| exception.0).ok()?;
        Some(&self.exceptions[found].1)
    }
}
