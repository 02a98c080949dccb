//! The order of the rows in time.

use margrave::Dataset;
use margrave::internal::quoted;
use margrave_table::Result;
use margrave_table::internal::{Data, Table};

/// So many columns of dates are looked at for drift.
const MOST_DATES: usize = 5;

/// A number for each row, which rises with the time in this column.
pub fn times(table: &Table, name: &str) -> Result<Vec<f64>> {
    let column = table.column(name)?;
    let fail = |row: usize, fault: String| table.origin().cell_error(row, &column.name, fault);
    let shown = |row: usize| quoted(&column.spelling(row));
    let remedy = "write every time as a number, or as 2024-01-31 or 2024-01-31 09:30";
    let mut readings = column.instants().map_err(|row| {
        let form = if row > 0 { " in the form of those above it" } else { "" };
        fail(row, format!("{} is no date or time{form}; {remedy}", shown(row)))
    })?;
    if let [first, second, ..] = &readings[..] {
        let row = (0..first.len()).find(|&row| (first[row] - second[row]).abs() > 0.0).unwrap_or(0);
        let fault = "may have the day or the month first, and the order of the rows depends on it";
        return Err(fail(row, format!("{} {fault}; {remedy}", shown(row))));
    }
    let times = readings.swap_remove(0);
    match times.iter().position(|time| !time.is_finite()) {
        Some(row) => {
            Err(fail(row, "the time is missing; fill it in, or leave such rows out".into()))
        }
        None => Ok(times),
    }
}

/// A warning if the rows change along a column of dates.
pub(crate) fn drift_warning(data: &Data, rows: &Dataset) -> Option<String> {
    let Data::Table(table) = data else { return None };
    let mut dates = table.columns().iter().filter(|column| column.has_dates()).take(MOST_DATES);
    let column =
        dates.find(|column| column.instants().is_ok_and(|all| rows.drifts_over(&all[0])))?;
    Some(format!(
        "the rows drift with the column {}, but the folds are shuffled, so the estimate is too good for later \
         rows; `time={}` validates forward",
        quoted(&column.name),
        column.name
    ))
}
