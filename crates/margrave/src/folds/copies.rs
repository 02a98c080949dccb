//! Tells copies of a row from rows that are equal by chance.
//!
//! A copy in another fold would be scored by a model that has seen it. But where features are coarse,
//! new rows will equal old ones too, and keeping those apart would make the scores too gloomy.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::data::Matrix;

/// For each row, the first row of which it is a copy, or itself. `None` if there are no copies.
///
/// Chance is judged from the halves of a row: if a other rows share its first half and b its
/// second, about a·b/n of all n would equal it.
pub fn first_of_copies(features: &Matrix) -> Option<Vec<usize>> {
    let (rows, middle) = (features.rows(), middle_column(features)?);
    let halves = Vec::from_iter((0..rows).map(|row| hashes(features, row, middle)));
    let mut equal: HashMap<[u64; 2], (usize, f64)> = HashMap::new();
    for (row, &own) in halves.iter().enumerate() {
        equal.entry(own).or_insert((row, 0.0)).1 += 1.0;
    }
    if equal.len() == rows {
        return None;
    }
    let mut sharing = [HashMap::new(), HashMap::new()];
    for own in &halves {
        (0..2).for_each(|half| *sharing[half].entry(own[half]).or_insert(0.0) += 1.0);
    }
    let by_chance = |own: &[u64; 2]| {
        let [first, second] = [0, 1].map(|half| sharing[half][&own[half]] - equal[own].1);
        first * second / rows as f64
    };
    let chance_of_any = |own: &[u64; 2]| -f64::exp_m1(-by_chance(own));
    let observed = halves.iter().filter(|own| equal[*own].1 > 1.0).count() as f64;
    let expected: f64 = halves.iter().map(chance_of_any).sum();
    // The share of the rows that have a copy, beyond what chance explains.
    let copied = ((observed - expected) / (rows as f64 - expected)).max(0.0);
    let first = |(row, own): (usize, &[u64; 2])| {
        // A tenth of a table is a common value, however it came about.
        let is_common = by_chance(own) >= 1.0 || equal[own].1 > (0.1 * rows as f64).max(2.0);
        if !is_common && chance_of_any(own) <= copied { equal[own].0 } else { row }
    };
    let firsts = Vec::from_iter(halves.iter().enumerate().map(first));
    firsts.iter().enumerate().any(|(row, &first)| row != first).then_some(firsts)
}

/// The column with as many varying ones before it as from it on. `None` if fewer than two vary.
fn middle_column(features: &Matrix) -> Option<usize> {
    // For each column that is not 0 throughout: its first value, and the rows that have that.
    let mut columns: HashMap<usize, (u64, usize)> = HashMap::new();
    let step = features.rows().div_ceil(SAMPLED_ROWS).max(1);
    for row in (0..features.rows()).step_by(step) {
        entries(features, row, |column, bits| {
            let first = columns.entry(column).or_insert((bits, 0));
            first.1 += usize::from(first.0 == bits);
        });
    }
    let varies = |own: &(usize, (u64, usize))| own.1.1 < features.rows().div_ceil(step);
    let mut varying = Vec::from_iter(columns.into_iter().filter(varies).map(|own| own.0));
    varying.sort_unstable();
    varying.get(varying.len() / 2).copied().filter(|_| varying.len() > 1)
}

/// So many rows show which columns vary.
const SAMPLED_ROWS: usize = 500;

fn hashes(features: &Matrix, row: usize, middle: usize) -> [u64; 2] {
    let mut halves = [DefaultHasher::new(), DefaultHasher::new()];
    entries(features, row, |column, bits| {
        (column, bits).hash(&mut halves[usize::from(column >= middle)])
    });
    halves.map(|half| half.finish())
}

/// The values that are not 0, so that dense and sparse rows agree. All missing values are equal.
fn entries(features: &Matrix, row: usize, mut visit: impl FnMut(usize, u64)) {
    features.for_each_entry(row, |column, value| {
        if value != 0.0 {
            visit(column, if value.is_nan() { u64::MAX } else { value.to_bits() });
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folds::Random;

    /// The rows that count as copies, of `rows` random ones that are each there `times`.
    fn copies(rows: usize, times: usize, columns: usize, levels: usize) -> usize {
        let mut random = Random::new(Some(1), 0);
        let once = Vec::from_iter((0..rows * columns).map(|_| random.below(levels) as f64));
        let features = Matrix::dense(once.repeat(times), rows * times, columns).unwrap();
        let firsts = first_of_copies(&features).unwrap_or_default();
        firsts.iter().enumerate().filter(|&(row, &first)| row != first).count()
    }

    #[test]
    fn copies_of_fine_rows_are_found() {
        assert_eq!(copies(100, 1, 5, 1 << 30), 0);
        assert_eq!(copies(100, 2, 5, 1 << 30), 100);
        assert_eq!(copies(50, 100, 2, 1 << 30), 4950);
        assert_eq!(copies(200, 2, 30, 2), 200);
    }

    #[test]
    fn coarse_rows_are_equal_by_chance() {
        assert_eq!(copies(300, 1, 3, 2), 0);
        assert_eq!(copies(300, 1, 1, 40), 0);
        assert_eq!(copies(2000, 1, 4, 4), 0);
        assert!(copies(1000, 1, 5, 5) < 10);
    }
}
