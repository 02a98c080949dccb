//! A column of dates, times or numbers, as numbers in the order of time.

use jiff::civil::{Date, Time, date};
use jiff::fmt::strtime::BrokenDownTime;

use super::dates::{FORMATS, is_date};
use super::{Cells, Column, Declared, Numbers, days_in, missing_marker};
use std::borrow::Cow;

const TIMES_OF_DAY: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
const DAY: f64 = 86_400.0;
/// From here on a year of two digits is in the 1900s, as in POSIX.
const PIVOT: i16 = 69;

impl Column {
    /// Whether it seems to hold dates.
    pub fn has_dates(&self) -> bool {
        match &self.cells {
            _ if self.declared == Declared::TIME => true,
            Cells::Texts(texts) => texts
                .levels()
                .iter()
                .find(|text| !texts.is_missing(text))
                .is_some_and(|text| is_date(text)),
            _ => self.doubt() == Some(super::kind::LIKE_A_DATE),
        }
    }

    /// If every cell is a date or is missing: their format, which is empty for ISO's. The error says
    /// why dates that can be read are of no use.
    pub fn date_format(&self) -> Option<Result<&'static str, &'static str>> {
        if !self.has_dates() || matches!(&self.cells, Cells::Numbers(own) if !own.is_time()) {
            return None;
        }
        // A time of day has no year.
        let first = (0..self.rows())
            .map(|row| self.spelling(row))
            .find(|own| missing_marker(own).is_none())?;
        let mut formats =
            FORMATS.into_iter().filter(|format| seconds(first.trim(), format).is_some());
        if first.contains('-') && self.days().is_ok() {
            return Some(Ok(""));
        }
        let mut readings =
            formats.by_ref().filter_map(|format| Some((format, self.dates(format).ok()?)));
        let (format, days) = readings.next()?;
        let differs =
            |other: &Numbers| !days.iter().map(f64::to_bits).eq(other.iter().map(f64::to_bits));
        Some(match readings.any(|other| differs(&other.1)) {
            true => Err("holds dates whose day and month could be either way round"),
            false => Ok(format),
        })
    }

    /// Its dates in days since 1970, or the first row that is in neither this format nor ISO's.
    fn dates(&self, format: &str) -> Result<Cow<'_, Numbers>, usize> {
        self.dates_or(format, |_| None)
    }

    /// The same, but a cell may be in any other format, if it has only one meaning. A spreadsheet
    /// saves dates in a form of its own.
    pub fn dates_in_any_form(&self, format: &str) -> Result<Cow<'_, Numbers>, usize> {
        self.dates_or(format, |text| {
            let mut readings = FORMATS.into_iter().filter_map(|format| seconds(text, format));
            readings.next().filter(|first| readings.all(|other| other == *first))
        })
    }

    /// `other` gives the seconds of a cell that is in neither format.
    fn dates_or(
        &self,
        format: &str,
        other: fn(&str) -> Option<f64>,
    ) -> Result<Cow<'_, Numbers>, usize> {
        let Cells::Texts(texts) = &self.cells else { return self.days() };
        if let (true, Ok(days)) = (format.is_empty(), self.days()) {
            return Ok(days);
        }
        let read = |text: &String| {
            let own = || seconds(text.trim(), Some(format).filter(|own| !own.is_empty())?);
            let days = missing_marker(text).map(|_| f64::NAN).or_else(|| Some(own()? / DAY));
            days.or_else(|| days_in(text)).or_else(|| Some(other(text.trim())? / DAY))
        };
        let levels = Vec::from_iter(texts.levels().iter().map(read));
        let days = texts.codes().iter().enumerate().map(|(row, &code)| levels[code].ok_or(row));
        Ok(Cow::Owned(days.collect::<Result<Vec<f64>, usize>>()?.into()))
    }

    /// Each order of time that its cells may mean, as a number for each row, with NaN where one is
    /// missing. The error is the first row that is no time in the form of those above it.
    pub fn instants(&self) -> Result<Vec<Vec<f64>>, usize> {
        if let Ok(numbers) = self.numbers() {
            return Ok(vec![numbers.iter().collect()]);
        }
        let (texts, mut readings, mut furthest) = (self.texts(), Vec::<Vec<f64>>::new(), 0);
        // The empty format is that of quarters, weeks, and times without a date.
        for format in FORMATS.into_iter().chain([""]) {
            let read = |(code, text): (usize, &String)| match texts.is_missing(text) {
                true => Ok(f64::NAN),
                false => seconds(text.trim(), format).ok_or(code),
            };
            match texts.levels().iter().enumerate().map(read).collect::<Result<Vec<f64>, usize>>() {
                Ok(own) if readings.iter().any(|other| order(other) == order(&own)) => {}
                Ok(own) => readings.push(own),
                Err(code) => furthest = furthest.max(code),
            }
        }
        if readings.is_empty() {
            return Err(texts.codes().iter().position(|&code| code == furthest).unwrap_or(0));
        }
        Ok(readings
            .iter()
            .map(|own| texts.codes().iter().map(|&code| own[code]).collect())
            .collect())
    }
}

fn order(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

fn seconds(text: &str, format: &str) -> Option<f64> {
    if format.is_empty() {
        return numbered_period(text).or_else(|| of_day(text));
    }
    let (parsed, used) = BrokenDownTime::parse_prefix(format, text).ok()?;
    let year = match parsed.year()? {
        ..100 if format.starts_with("%Y") => return None,
        year @ ..PIVOT => year + 2000,
        year @ ..100 => year + 1900,
        year => year,
    };
    let day = Date::new(year, parsed.month()?, parsed.day().unwrap_or(1)).ok()?;
    let rest = text.get(used..)?.trim_start_matches([' ', ',', 'T']);
    let time = if rest.is_empty() { 0.0 } else { of_day(rest)? };
    Some(day.duration_since(date(1970, 1, 1)).as_secs_f64() + time)
}

/// Since midnight, in UTC if it has an offset.
fn of_day(text: &str) -> Option<f64> {
    let parse = |format: &&str| BrokenDownTime::parse_prefix(format, text).ok();
    let (parsed, used) = TIMES_OF_DAY.iter().find_map(parse)?;
    let offset = match text.get(used..)?.trim() {
        "" | "Z" | "UTC" | "GMT" => 0,
        zone => {
            let parse = |format: &&str| BrokenDownTime::parse(format, zone).ok()?.offset();
            ["%z", "%:z", "%:::z"].iter().find_map(parse)?.seconds()
        }
    };
    Some(parsed.to_time().ok()?.duration_since(Time::midnight()).as_secs_f64() - f64::from(offset))
}

/// Such as 2024Q1 or 2024-W05.
fn numbered_period(text: &str) -> Option<f64> {
    let (year, period) = text.split_once(['Q', 'W'])?;
    let year =
        year.trim_end_matches(['-', ' ']).parse::<u16>().ok().filter(|year| *year >= 1000)?;
    Some(DAY * (366.0 * f64::from(year) + f64::from(period.parse::<u8>().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::Texts;

    fn instants(cells: &str) -> Result<Vec<Vec<f64>>, usize> {
        let mut texts = Texts::default();
        cells.split('|').for_each(|cell| _ = texts.push(cell));
        Column::new("when", Cells::Texts(texts), Declared::Nothing).instants()
    }

    #[test]
    fn the_order_is_that_of_time_and_not_of_the_text() {
        for rising in [
            "2023-12-31|2024-01-01T00:30:00+01:00|2023-12-31 23:45:00Z|2024-01-01 00:00:00.5",
            "31/12/99|2/1/00|1/2/00",
            "12/31/2023 9:05 AM|12/31/2023 11:05 AM|12/31/2023 1:05 PM|1/2/2024",
            "9 Dec 2023|10 Dec 2023|1 Apr 2024",
            "December 2023|April 2024|May 2024",
            "2023Q4|2024-Q1",
            "2024-W9|2024-W10",
            "9:30|10:15",
        ] {
            let found = instants(rising).unwrap();
            assert!(found.len() == 1 && found[0].is_sorted_by(|a, b| a < b), "{rising}: {found:?}");
        }
    }

    #[test]
    fn doubtful_dates_are_not_guessed_at() {
        assert_eq!(instants("1/2/2024|2/1/2024").unwrap().len(), 2);
        assert_eq!(instants("2024-01-01|2024-01-01|2024-01-02|soon"), Err(3));
    }
}
