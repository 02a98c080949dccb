//! The parts of a date that is given in days since 1970.
//!
//! They take only arithmetic and rounding down, so that an ONNX graph can do the same.

/// From 1 March of the year 0 to 1970. A year that starts in March ends with any leap day.
const DAYS_BEFORE_1970: f64 = 719_468.0;
const DAYS_IN_400_YEARS: f64 = 146_097.0;
/// A time that should be midnight may lie just before it, by rounding.
const NUDGE: f64 = 1e-9;

/// The month from 1 to 12, and the day of the month.
pub(super) fn month_and_day(days: f64) -> (f64, f64) {
    let day = ((days + NUDGE).floor() + DAYS_BEFORE_1970).rem_euclid(DAYS_IN_400_YEARS);
    let whole = |value: f64, period: f64| (value / period).floor();
    let leap_days = whole(day, 1460.0) - whole(day, 36_524.0) + whole(day, 146_096.0);
    let year = whole(day - leap_days, 365.0);
    let of_year = day - (365.0 * year + whole(year, 4.0) - whole(year, 100.0));
    let from_march = whole(5.0 * of_year + 2.0, 153.0);
    ((from_march + 2.0) % 12.0 + 1.0, of_year - whole(153.0 * from_march + 2.0, 5.0) + 1.0)
}

/// From 0 for Monday.
pub(super) fn weekday(days: f64) -> f64 {
    ((days + NUDGE).floor() + 3.0).rem_euclid(7.0)
}

/// The hours since midnight, with their fraction.
pub(super) fn hour(days: f64) -> f64 {
    24.0 * (days - (days + NUDGE).floor())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_are_those_of_the_calendar() {
        // 1970-01-01, 2000-02-29 18:00, 1900-03-01, 2024-12-31 and 1969-12-31 12:00.
        let days = [0.0, 11_016.75, -25_508.0, 20_088.0, -0.5];
        let expected = [(1.0, 1.0), (2.0, 29.0), (3.0, 1.0), (12.0, 31.0), (12.0, 31.0)];
        assert_eq!(days.map(month_and_day), expected);
        assert_eq!(days.map(weekday), [3.0, 1.0, 3.0, 1.0, 2.0]);
        assert_eq!(days.map(hour), [0.0, 18.0, 0.0, 0.0, 12.0]);
    }
}
