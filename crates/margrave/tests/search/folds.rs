//! Folds and hold-out parts.

use std::collections::HashMap;
use std::hash::Hash;

use margrave::{Allocation, Split, Splitter, Stratum};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

fn below(random: &mut ChaCha8Rng, limit: usize) -> usize {
    random.next_u32() as usize % limit
}

fn column(random: &mut ChaCha8Rng, rows: usize, levels: usize) -> Vec<usize> {
    // The smaller of two draws makes some levels rare.
    (0..rows).map(|_| below(random, levels).min(below(random, levels))).collect()
}

fn counts<T: Hash + Eq>(
    folds: &[usize],
    values: impl IntoIterator<Item = T>,
) -> HashMap<T, Vec<usize>> {
    let (mut counts, width) = (HashMap::new(), folds.iter().max().unwrap() + 1);
    for (value, &fold) in values.into_iter().zip(folds) {
        counts.entry(value).or_insert_with(|| vec![0; width])[fold] += 1;
    }
    counts
}

/// The largest difference between two folds in the count of any value.
fn spread<T: Hash + Eq>(folds: &[usize], values: impl IntoIterator<Item = T>) -> usize {
    let spread = |counts: Vec<usize>| counts.iter().max().unwrap() - counts.iter().min().unwrap();
    counts(folds, values).into_values().map(spread).max().unwrap()
}

fn assign(splitter: Splitter, rows: usize) -> Vec<usize> {
    splitter.assign(rows).unwrap().remove(0)
}

fn stratified(folds: usize, columns: &[Vec<usize>]) -> Splitter {
    columns.iter().map(Stratum::categorical).fold(Splitter::new(folds), Splitter::stratify)
}

#[test]
fn yaplfs_hundred_rows() {
    let sizes = [(5, 10), (7, 11), (8, 12), (10, -10), (20, -11), (50, -12)];
    let rows: Vec<i32> = sizes.iter().flat_map(|&(count, value)| vec![value; count]).collect();
    let splitter = Splitter::new(5)
        .stratify(Stratum::categorical(rows.iter().map(|value| value.signum())))
        .stratify(Stratum::categorical(rows.iter().map(|value| value.abs() % 10)));

    let folds = assign(splitter.clone().allocation(Allocation::Contiguous), 100);
    let found = counts(&folds, rows.iter().copied());
    let table = [0, 1, 2, 3, 4].map(|fold| sizes.map(|(_, value)| found[&value][fold]));
    let expected = [
        [1, 1, 1, 2, 4, 10],
        [1, 1, 2, 2, 4, 10],
        [1, 2, 1, 2, 4, 10],
        [1, 1, 2, 2, 4, 10],
        [1, 2, 2, 2, 4, 10],
    ];
    assert_eq!(table, expected);
    assert_eq!(folds[5..12], [0, 1, 2, 2, 3, 4, 4]);

    let found = counts(&assign(splitter, 100), rows.iter().map(|value| value.signum()));
    assert_eq!((&found[&-1], &found[&1]), (&vec![16; 5], &vec![4; 5]));
}

#[test]
fn odd_cells_do_not_add_up_to_an_uneven_column() {
    let (class, quality) =
        (Vec::from_iter((0..12).map(|r| r / 6)), Vec::from_iter((0..12).map(|r| r / 3 % 2)));
    let folds = assign(stratified(2, &[class.clone(), quality.clone()]), 12);
    assert_eq!((spread(&folds, class), spread(&folds, quality)), (0, 0));
}

#[test]
fn a_cell_of_one_row_does_not_stop_a_split() {
    let columns = [vec![0, 0, 0, 0, 1, 1, 1, 1, 1], vec![0, 0, 0, 0, 0, 0, 0, 0, 1]];
    assert_eq!(counts(&assign(stratified(3, &columns), 9), [(); 9])[&()], [3, 3, 3]);
}

#[test]
fn each_run_of_a_continuous_column_gives_one_row_to_each_fold() {
    let values: Vec<f64> = (0..12).map(|row| f64::from(row) + 0.5).collect();
    for allocation in [Allocation::Balanced, Allocation::Contiguous] {
        let splitter =
            Splitter::new(3).allocation(allocation).stratify(Stratum::numeric(&values[..]));
        assert_eq!(spread(&assign(splitter.clone(), 12), (0..12).map(|row| row / 3)), 0);
        assert_eq!(spread(&assign(splitter.shuffle(1), 12), (0..12).map(|row| row / 3)), 0);
    }
}

#[test]
fn the_balanced_promise_holds_on_random_tables() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    for case in 0..400 {
        let rows = 2 + below(random, [12, 60, 400][case % 3]);
        let count = 2 + below(random, if case % 10 == 0 { rows - 1 } else { (rows - 1).min(11) });
        let mut columns = Vec::new();
        for _ in 0..below(random, 5) {
            let levels = 1 + below(random, [4, 40][case % 2]);
            columns.push(column(random, rows, levels));
        }
        let measures: Vec<Vec<f64>> = (0..below(random, 3))
            .map(|_| (0..rows).map(|_| random.next_u64() as f64).collect())
            .collect();
        let strata = measures.iter().map(|values| Stratum::continuous(&values[..]));
        let splitter = strata.fold(stratified(count, &columns), Splitter::stratify);
        let folds =
            assign(if case % 4 == 0 { splitter } else { splitter.shuffle(case as u64) }, rows);

        let cell = |row: usize| Vec::from_iter(columns.iter().map(|column| column[row]));
        assert_eq!(folds.iter().max(), Some(&(count - 1)), "case {case}");
        assert!(spread(&folds, vec![(); rows]) <= 1, "case {case}: sizes");
        assert!(spread(&folds, (0..rows).map(cell)) <= 1, "case {case}: cells");
        assert!(columns.iter().take(2).all(|column| spread(&folds, column) <= 1), "case {case}");
        if let Some(values) = measures.first() {
            let rank = |row| {
                (0..rows).filter(|&r| values[r] < values[row] && cell(r) == cell(row)).count()
            };
            let blocks = (0..rows).map(|row| (cell(row), rank(row) / count));
            assert!(
                counts(&folds, blocks).values().flatten().all(|&n| n <= 1),
                "case {case}: blocks"
            );
        }
    }
}

#[test]
fn further_columns_come_close() {
    let random = &mut ChaCha8Rng::seed_from_u64(2);
    let columns: Vec<Vec<usize>> = (0..5).map(|_| column(random, 600, 5)).collect();
    let folds = assign(stratified(5, &columns).shuffle(0), 600);
    assert!(columns.iter().all(|column| spread(&folds, column) <= 2));

    let (first, second) = (
        Vec::from_iter((0..1000).map(f64::from)),
        Vec::from_iter((0..1000).map(|r| r * 377 % 1000)),
    );
    let measured =
        Stratum::continuous(Vec::from_iter(second.iter().map(|&value| f64::from(value))));
    let folds =
        assign(Splitter::new(5).stratify(Stratum::continuous(first)).stratify(measured), 1000);
    assert!(spread(&folds, second.iter().map(|value| value / 100)) <= 2);
}

#[test]
fn numbers_are_categories_if_they_repeat_and_are_few_or_whole() {
    let is_categorical = |value: fn(f64) -> f64| {
        Stratum::numeric(Vec::from_iter((0..200).map(f64::from).map(value))).is_categorical()
    };
    assert!(is_categorical(|row| row % 3.0 / 10.0) && is_categorical(|row| row % 60.0));
    assert!(!is_categorical(|row| row % 60.0 / 7.0) && !is_categorical(|row| row));
}

#[test]
fn plain_folds_are_runs_and_a_seed_gives_these_folds_for_ever() {
    assert_eq!(assign(Splitter::new(3), 6), [0, 0, 1, 1, 2, 2]);
    let splitter = stratified(3, &[vec![0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1]]).shuffle(7).repeats(2);
    assert_eq!(
        splitter.assign(11).unwrap(),
        [[0, 1, 0, 2, 1, 1, 2, 0, 1, 0, 2], [2, 0, 1, 2, 1, 1, 2, 0, 2, 0, 1]]
    );
}

#[test]
fn groups_stay_whole_and_classes_even() {
    let random = &mut ChaCha8Rng::seed_from_u64(3);
    let groups = column(random, 2000, 400);
    let class: Vec<usize> = groups.iter().map(|group| usize::from(group % 7 == 0)).collect();
    let folds =
        assign(stratified(5, std::slice::from_ref(&class)).groups(&groups).shuffle(1), 2000);
    assert!(counts(&folds, &groups).values().all(|n| n.iter().filter(|&&n| n > 0).count() == 1));
    assert!(spread(&folds, class) <= 3);

    let lopsided = Splitter::new(3).groups([0, 0, 0, 0, 0, 0, 1, 2]);
    assert_eq!(counts(&assign(lopsided, 8), [(); 8])[&()], [6, 1, 1]);
}

#[test]
fn hold_out_parts_have_their_share_of_every_cell_and_level() {
    let random = &mut ChaCha8Rng::seed_from_u64(4);
    let columns = [column(random, 503, 6), column(random, 503, 30)];
    let parts = stratified(2, &columns).shuffle(1).hold_out(503, &[0.7, 0.3]).unwrap();
    assert_eq!([parts[0].len(), parts[1].len()], [352, 151]);
    let part_of: Vec<usize> = (0..503).map(|row| usize::from(parts[1].contains(&row))).collect();
    for keep in [[1, 0], [0, 1], [1, 1]] {
        let values = (0..503).map(|row| [0, 1].map(|side| keep[side] * columns[side][row]));
        for n in counts(&part_of, values).values() {
            assert!((n[1] as f64 - (n[0] + n[1]) as f64 * 151.0 / 503.0).abs() < 1.0);
        }
    }
    assert_eq!(
        Splitter::new(2).hold_out(5, &[3.0, 1.0, 1.0]).unwrap(),
        [vec![0, 1, 2], vec![3], vec![4]]
    );
    let grouped = Splitter::new(2).groups((0..100).map(|row| row / 5)).hold_out(100, &[1.0, 3.0]);
    assert_eq!(grouped.unwrap()[0].len(), 25);
}

#[test]
fn inner_splits_use_only_their_rows_and_folds_may_be_given() {
    let splits = stratified(2, &[vec![0, 0, 0, 1, 1, 1]]).splits_within(&[0, 2, 3, 5]).unwrap();
    assert_eq!(splits, [Split::new(vec![2, 5], vec![0, 3]), Split::new(vec![0, 3], vec![2, 5])]);
    let given = Split::from_folds(&[9, 4, 9]).unwrap();
    assert_eq!(given, [Split::new(vec![0, 2], vec![1]), Split::new(vec![1], vec![0, 2])]);
}

#[test]
fn impossible_requests_say_why() {
    let fault = |splitter: Splitter| splitter.splits(4).unwrap_err().to_string();
    assert!(fault(Splitter::new(5)).contains("5 folds cannot be made of 4 rows"));
    assert!(fault(Splitter::new(1)).contains("at least 2"));
    assert!(fault(Splitter::new(3).groups([1, 1, 2, 2])).contains("2 groups"));
    assert!(
        fault(stratified(2, &[vec![0; 4], vec![0; 3]]))
            .contains("stratum 2 has 3 values for 4 rows")
    );
    assert!(fault(Splitter::new(2).repeats(2)).contains("shuffle"));
    assert!(fault(Splitter::new(2).shuffle(0).repeats(usize::MAX)).contains("fewer"));
    let rare = stratified(2, &[vec![0, 1, 2, 3]]).allocation(Allocation::Contiguous);
    assert!(fault(rare).contains("fold 0 empty"));
    assert!(Splitter::new(2).hold_out(4, &[1.0, f64::NAN]).is_err());
}
