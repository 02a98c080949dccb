//! Dates and times: telling them in text, and spelling those that a file stores as numbers.

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;

use super::durations::{self, DAY};

/// A date may go on with a time, and a time with its seconds.
pub(super) const FORMATS: [&str; 27] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y-%m",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d. %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%b-%Y",
    "%b %Y",
    "%B %Y",
    "%Y-%b-%d",
    "%a, %d %b %Y",
    "%a %b %d",
    "%A, %B %d, %Y",
    "%d-%b",
    "%b-%y",
    "%H:%M",
];

/// What a stored number counts: since 1970, since midnight, or as a duration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeUnit {
    Days,
    /// So many nanoseconds.
    Instant(i64),
    OfDay(i64),
    Duration(i64),
}

impl TimeUnit {
    pub(super) fn nanoseconds(self, count: i64) -> i128 {
        let unit = match self {
            Self::Days => DAY,
            Self::Instant(unit) | Self::OfDay(unit) | Self::Duration(unit) => unit,
        };
        i128::from(count) * i128::from(unit)
    }

    pub fn spell(self, count: i64) -> String {
        let format = match self {
            Self::Days => "%F",
            Self::Instant(_) => "%F %T%.f",
            Self::OfDay(_) => "%T%.f",
            Self::Duration(_) => return durations::spell(self.nanoseconds(count)),
        };
        let time = Timestamp::from_nanosecond(self.nanoseconds(count));
        time.map_or_else(|_| count.to_string(), |time| time.strftime(format).to_string())
    }
}

pub(super) fn is_date(text: &str) -> bool {
    // The parser takes short numbers too, as in the ratio 16:9 or the version 2.1.3.
    let start = text.split([' ', 'T']).next().unwrap_or_default();
    let lengths = |mark: char| Vec::from_iter(start.split(mark).map(str::len));
    let is_padded = |format: &str| match (format, &lengths('.')[..], &lengths('-')[..]) {
        ("%H:%M", ..) => lengths(':').get(1) == Some(&2),
        ("%Y-%m", _, parts) => parts == [4, 2],
        ("%Y.%m.%d" | "%d.%m.%Y", parts, _) => parts.contains(&4) || parts == [2, 2, 2],
        ("%Y-%m-%d" | "%d-%m-%Y" | "%m-%d-%Y", _, parts) => {
            parts.contains(&4) || parts == [2, 2, 2]
        }
        _ => true,
    };
    let fits = |format: &str| {
        let parsed = BrokenDownTime::parse_prefix(format, text).ok();
        parsed.is_some_and(|(time, used)| {
            time.year().is_none_or(|year| year >= 1000 || time.day().is_some())
                && text.get(used..).is_some_and(|rest| {
                    rest.is_empty() || rest.starts_with([' ', 'T', ':', ',', '+', 'Z'])
                })
        })
    };
    FORMATS.iter().any(|format| is_padded(format) && fits(format))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_told_from_what_only_resembles_them() {
        for text in "2024-01-31|2024-01-31T09:00:00Z|31/1/24|1/31/2024 9:05|31.01.24|12:30|31 Jan 2024|March 5, 2024|2024-01|May 2024".split('|') {
            assert!(is_date(text), "{text}");
        }
        for text in "Octane 95|Marketing 1|Junior 1|16:9|2.0.1|2.1.3|May 5|1-2-3|2024-13".split('|')
        {
            assert!(!is_date(text), "{text}");
        }
        assert_eq!(TimeUnit::Instant(1).spell(1_700_000_000_500_000_000), "2023-11-14 22:13:20.5");
    }
}
