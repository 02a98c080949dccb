//! Whether rows change with time, so that shuffled folds would flatter a model of later ones.

use std::collections::HashSet;

use crate::data::{Dataset, centre_and_spread};

const PERIODS: usize = 8;
const FEWEST_IN_PERIOD: usize = 10;
/// So many rows, columns and classes are looked at.
const MOST: (usize, usize, usize) = (5000, 200, 8);
/// Rows that do not change are said to with about this chance.
const FALSE_ALARM: f64 = 1e-3;

impl Dataset<'_> {
    /// Whether the label, a feature, or the product of the two has another mean in some periods than in
    /// others, beyond chance. A row whose time is NaN is passed over.
    #[doc(hidden)]
    pub fn drifts_over(&self, times: &[f64]) -> bool {
        // Rows of one group are alike for another reason.
        let mut groups = HashSet::new();
        let rows =
            (0..self.rows()).filter(|&row| !times[row].is_nan() && groups.insert(self.group(row)));
        let mut rows = Vec::from_iter(rows);
        rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        rows = rows.iter().copied().step_by(rows.len().div_ceil(MOST.0).max(1)).collect();
        // Rows of one time share a period, or the order of the file would show as drift.
        let count = (rows.len() / FEWEST_IN_PERIOD).min(PERIODS);
        let earlier = |row: usize| rows.partition_point(|&other| times[other] < times[row]);
        let periods = Vec::from_iter(rows.iter().map(|&row| earlier(row) * count / rows.len()));

        let centred =
            |value: &dyn Fn(usize) -> f64| ranks(rows.iter().map(|&row| value(row)).collect());
        let labels: Vec<Vec<f64>> = match (self.targets().labels(), self.targets().numbers()) {
            (Ok(labels), _) => (1..labels.classes().len().min(MOST.2))
                .map(|class| centred(&|row| f64::from(labels.indices()[row] == class)))
                .collect(),
            (_, numbers) => numbers.iter().map(|values| centred(&|row| values[row])).collect(),
        };
        let columns =
            (0..self.value_columns()).step_by(self.value_columns().div_ceil(MOST.1).max(1));
        // A date changes with time by its nature.
        let columns = columns.filter(|column| !self.encoding.dates.contains(column));
        let mut statistics = Vec::from_iter(labels.iter().map(|own| between(own, &periods)));
        for feature in columns.map(|column| centred(&|row| self.features().get(row, column))) {
            let product =
                |label: &Vec<f64>| Vec::from_iter(label.iter().zip(&feature).map(|(a, b)| a * b));
            statistics.extend(labels.iter().map(|label| between(&product(label), &periods)));
            statistics.push(between(&feature, &periods));
        }
        // Chernoff's bound on the tail of χ², with Bonferroni's correction.
        let degrees = HashSet::<&usize>::from_iter(&periods).len() as f64 - 1.0;
        let log_chance = |ratio: f64| degrees / 2.0 * (ratio.ln() + 1.0 - ratio);
        let limit = (FALSE_ALARM / statistics.len() as f64).ln();
        statistics
            .iter()
            .any(|own| *own > degrees && degrees > 0.0 && log_chance(own / degrees) < limit)
    }
}

/// Mid-ranks about 0, which no stray value can sway. Missing values come last.
fn ranks(values: Vec<f64>) -> Vec<f64> {
    let mut sorted = values.clone();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other.total_cmp(value).is_lt());
        (below + sorted.partition_point(|other| other.total_cmp(value).is_le())) as f64
    };
    values.iter().map(|value| rank(value) / values.len() as f64 - 1.0).collect()
}

/// The sum of squares between the periods, over the variance: χ² if the values do not change.
fn between(values: &[f64], periods: &[usize]) -> f64 {
    let (centre, spread) = centre_and_spread(values.iter().map(|&value| (value, 1.0)));
    let mut sums = [(0.0, 0.0); PERIODS];
    for (value, &period) in values.iter().zip(periods) {
        sums[period] = (sums[period].0 + (value - centre) / spread, sums[period].1 + 1.0);
    }
    sums.iter().filter(|sum| sum.1 > 0.0 && spread > 1e-9).map(|(sum, rows)| sum * sum / rows).sum()
}
