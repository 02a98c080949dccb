//! The columns that are made from a number: whether it was missing, and the parts of a date.

use margrave::internal::Derived;

use super::graph::{Element, Tensor};

/// `given` may be NaN, and `days` is the same once that is filled in.
pub(super) fn derived<'g>(part: Derived, given: Tensor<'g>, days: Tensor<'g>) -> Tensor<'g> {
    let day = || floor(days + 1e-9);
    match part {
        Derived::Missing => given.with("Equal", given).map("Not").cast(Element::Double),
        Derived::Month => remainder(from_march(day()).0 + 2.0, 12.0) + 1.0,
        Derived::Day => {
            let (month, of_year) = from_march(day());
            of_year - quotient(month * 153.0 + 2.0, 5.0) + 1.0
        }
        Derived::Weekday => remainder(day() + 3.0, 7.0),
        Derived::Hour => (days - day()) * 24.0,
    }
}

/// The months and the days since the last 1 March. The calendar repeats after 146,097 days.
fn from_march(day: Tensor<'_>) -> (Tensor<'_>, Tensor<'_>) {
    let day = remainder(day + 719_468.0, 146_097.0);
    let leap_days = quotient(day, 1460.0) - quotient(day, 36_524.0) + quotient(day, 146_096.0);
    let year = quotient(day - leap_days, 365.0);
    let of_year = day - (year * 365.0 + quotient(year, 4.0) - quotient(year, 100.0));
    (quotient(of_year * 5.0 + 2.0, 153.0), of_year)
}

/// Older runtimes have no `Floor` for doubles, and a cast rounds towards 0.
fn floor(value: Tensor<'_>) -> Tensor<'_> {
    let truncated = value.cast(Element::Int64).cast(Element::Double);
    truncated - value.with("Less", truncated).cast(Element::Double)
}

fn quotient(whole: Tensor<'_>, period: f64) -> Tensor<'_> {
    floor(whole / period)
}

fn remainder(whole: Tensor<'_>, period: f64) -> Tensor<'_> {
    whole - quotient(whole, period) * period
}
