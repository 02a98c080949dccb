//! Durations and times in one unit, the day, which is that of spreadsheets.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

/// In nanoseconds.
pub const DAY: i64 = 86_400_000_000_000;

/// The same duration gives the same number, whichever unit it was counted in.
pub(super) fn days(nanoseconds: i128) -> f64 {
    nanoseconds as f64 / DAY as f64
}

/// The days of a duration or a time of day, or those from 1970 to a date.
pub fn days_in(text: &str) -> Option<f64> {
    let stamp = || text.parse::<Timestamp>().ok();
    let civil = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    // The parser would take 20240131 for a date.
    let instant = || text.contains('-').then(|| stamp().or_else(civil))?;
    duration(text).or_else(|| clock(text)).or_else(|| Some(instant()?.as_nanosecond())).map(days)
}

/// The nanoseconds in `1 days 02:03:04.5`, as pandas and Python write them, or in ISO's `P1DT2H`.
pub(super) fn duration(text: &str) -> Option<i128> {
    if text.trim_start_matches('-').starts_with('P') {
        return iso(text);
    }
    let (count, rest) = text.split_once(" day")?;
    let time = match rest.trim_start_matches(['s', ',', ' ', '+']) {
        "" => 0,
        time => clock(time)?,
    };
    Some(i128::from(count.parse::<i64>().ok()?) * i128::from(DAY) + time)
}

fn iso(text: &str) -> Option<i128> {
    // pandas writes a negative duration as days before zero, and a time after that.
    if let Some((count, time)) = text.strip_prefix("P-").and_then(|rest| rest.split_once('D')) {
        let before = i128::from(count.parse::<u32>().ok()?) * i128::from(DAY);
        return Some(iso(&format!("P0D{time}"))? - before);
    }
    let span: Span = text.parse().ok()?;
    Some(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_nanos())
}

/// Hours, minutes and seconds, with colons between them.
fn clock(text: &str) -> Option<i128> {
    let is_clock = text.matches(':').count() == 2 && !text.contains(char::is_alphabetic);
    is_clock.then(|| iso(text))?
}

/// As pandas does.
pub(super) fn spell(nanoseconds: i128) -> String {
    let (whole, rest) = (nanoseconds.div_euclid(DAY.into()), nanoseconds.rem_euclid(DAY.into()));
    let time = Timestamp::from_nanosecond(rest).unwrap_or_default();
    format!("{whole} days {}{}", if whole < 0 { "+" } else { "" }, time.strftime("%T%.f"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_same_days() {
        let texts = "1 days 12:00:00|1 day, 12:00:00|P1DT12H0M0S|PT129600S|36:00:00|1970-01-02 12:00:00|1970-01-02T13:00:00+01:00";
        for text in texts.split('|') {
            assert_eq!(days_in(text), Some(1.5), "{text}");
        }
        for text in ["-1 days +18:00:00", "P-1DT18H0M0S", "-PT21600S"] {
            assert_eq!(days_in(text), Some(-0.25), "{text}");
        }
        for text in ["P2M", "Paris", "3 daytrips", "20240131", "16:9"] {
            assert_eq!(days_in(text), None, "{text}");
        }
        assert_eq!(duration(&spell(-1_500_000_001)), Some(-1_500_000_001));
    }
}
