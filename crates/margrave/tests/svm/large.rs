//! The paths that only larger or wider problems take, checked by plain arithmetic.

use margrave::{RunOptions, Svm};
use rand::RngExt;

use crate::support::{Table, assert_converged, linear, rbf, rng};

fn check(table: &Table, svm: &Svm) {
    let model = table.fit(svm).unwrap();
    assert_converged(table, svm, &model, 1e-3);
    let alone = table.fit_with(svm, &RunOptions::default().threads(1)).unwrap();
    assert_eq!(model.multipliers(), alone.multipliers());
}

/// Simulated documents: a few words are in most of them, and most words in few.
fn documents(rows: usize, words: usize) -> Table {
    let (mut table, rng) = (Table::default(), &mut rng(5));
    for row in 0..rows {
        let mut counts = vec![0.0; words];
        for _ in 0..60 {
            let word = (words as f64).powf(rng.random::<f64>().sqrt()) as usize;
            counts[(word + row % 2 * 7) % words] += 0.15;
        }
        (0..8).for_each(|word| counts[word] = 0.2 * f64::from(rng.random_bool(0.4)));
        table.rows.push(counts);
        table.labels.push((row % 2) as i32);
    }
    table
}

#[test]
fn a_linear_problem_solved_through_w_is_at_its_optimum() {
    let table = Table::blobs(1, 2000, 6, 2, 2.5);
    let weights = Vec::from_iter((0..2000).map(|row| f64::from(row % 4)));
    for c in [1e-3, 1.0, 1e3] {
        check(&table, &linear(c));
    }
    check(&table.clone().weighted(&weights), &linear(1.0));
    check(&table.clone().map(|value| value + 1e3), &linear(1.0));
    check(&table.map(|value| value * 100.0), &linear(0.1));
    check(&documents(1600, 150), &linear(10.0));
}

#[test]
fn rare_features_of_wide_rows_count_in_full() {
    check(&documents(250, 9000), &rbf(0.5, 10.0));
}

#[test]
fn more_free_rows_than_a_block_holds() {
    check(&Table::blobs(2, 1400, 40, 2, 1.0), &rbf(0.05, 100.0));
}

#[test]
fn classes_follow_the_decision_values_right_up_to_the_boundary() {
    // Large multipliers that cancel make f32 too rough for the values, though not for most signs.
    let table = Table::blobs(3, 1500, 8, 2, 1.0);
    let model = table.fit(&rbf(0.02, 1e4)).unwrap();
    let values = table.values(&model);
    let side = |sign: f64| {
        let rows = table.rows.iter().zip(&values).filter(move |(_, value)| *value * sign > 0.0);
        rows.map(|(row, _)| row.clone()).take(100).collect::<Vec<_>>()
    };
    let mut ends = [side(-1.0), side(1.0)];
    // Bisection brings pairs of rows ever closer to the boundary, from both sides.
    for _ in 0..24 {
        let middle = |(a, b): (&Vec<f64>, &Vec<f64>)| {
            Vec::from_iter(a.iter().zip(b).map(|(a, b)| (a + b) / 2.0))
        };
        let rows = ends[0].iter().zip(&ends[1]).map(middle).collect();
        let middles = Table { rows, ..Table::default() };
        let classes = model.predict_indices(&middles.dense(), &RunOptions::default()).unwrap();
        for (pair, value) in middles.values(&model).into_iter().enumerate() {
            assert_eq!(classes[pair], usize::from(value > 0.0), "{value}");
            ends[classes[pair]][pair] = middles.rows[pair].clone();
        }
    }
}
