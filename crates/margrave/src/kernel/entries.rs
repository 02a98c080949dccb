//! Plain sums over the features of two sparse rows.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Metric {
    SquaredEuclidean,
    Manhattan,
}

impl Metric {
    /// What a difference in one feature adds to the distance.
    #[inline(always)]
    pub fn term(self, difference: f64) -> f64 {
        match self {
            Self::SquaredEuclidean => difference * difference,
            Self::Manhattan => difference.abs(),
        }
    }
}

/// The (column, value) of a row's non-zero features, ascending.
pub(crate) type Entries<'a> = &'a [(u32, f64)];

pub(super) fn dot(u: Entries, v: Entries) -> f64 {
    sum(u, v, |a, b| a * b)
}

pub(super) fn distance(metric: Metric, u: Entries, v: Entries) -> f64 {
    sum(u, v, |a, b| metric.term(a - b))
}

/// Over the columns in which either row has an entry.
fn sum(mut u: Entries, mut v: Entries, term: impl Fn(f64, f64) -> f64) -> f64 {
    let mut total = 0.0;
    while let Some(column) = [u, v].iter().filter_map(|row| Some(row.first()?.0)).min() {
        let take = |row: &mut Entries| match row.first() {
            Some(entry) if entry.0 == column => row.split_off_first().map_or(0.0, |entry| entry.1),
            _ => 0.0,
        };
        total += term(take(&mut u), take(&mut v));
    }
    total
}
