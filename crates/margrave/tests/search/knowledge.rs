//! Votes and error bars under cross-validation.

use margrave::{
    Dataset, ErrorModel, ErrorsMode, Labels, Learner, LinearSvm, Matrix, Metric, Predictions,
    RunOptions, Scaling, Svm,
};

use crate::{assert_near, by_error_rate, dataset, folds, in_disc, square, uniform};

const ROWS: usize = 240;

/// Simulated: the first annotator is always right, the second mostly, and the others guess.
fn votes(classes: &[bool], is_spoiled: impl Fn(usize) -> bool) -> Labels {
    let luck = uniform(7, 4 * ROWS);
    let vote = |at: usize| {
        let (row, annotator) = (at / 4, at % 4);
        let accuracy = if is_spoiled(row) { [0.0, 0.0, 1.0, 1.0] } else { [1.0, 0.9, 0.8, 0.5] };
        (row, annotator.to_string(), classes[row] == (luck[at] < accuracy[annotator]))
    };
    Labels::from_votes(ROWS, (0..4 * ROWS).map(vote)).unwrap()
}

/// What a learner that has not seen the first fold says of its first row.
fn first_score<L: Learner>(learner: &L, data: &Dataset) -> f64 {
    let found = by_error_rate().run(learner, data, &folds(ROWS, 3)[..1], &RunOptions::default());
    found.unwrap().predictions[0].scores.as_ref().unwrap()[0]
}

#[test]
fn votes_tell_the_careful_from_the_careless() {
    let labels = votes(&square(1, ROWS, in_disc).1, |_| false);
    for (annotator, accuracy) in labels.annotators().iter().zip([1.0, 0.9, 0.8, 0.5]) {
        assert!(
            (annotator.accuracy - accuracy).abs() < 0.08 && annotator.votes == ROWS,
            "{annotator:?}"
        );
    }
}

#[test]
fn a_vote_may_abstain_and_an_annotator_has_only_one() {
    let labels = Labels::from_vote_matrix([[0, -1, -1], [-1, 1, 1], [-1, -1, 1]], -1).unwrap();
    assert_eq!((labels.classes(), labels.indices()), (&[0.into(), 1.into()][..], &[0, 1, 1][..]));
    let winner = |loud: &'static str| {
        let votes = [(0, "ann", 0), (0, "bo", 0)].into_iter().chain([(0, loud, 1); 5]);
        Labels::from_votes(1, votes).unwrap().indices()[0]
    };
    assert_eq!([winner("cy"), winner("")], [0, 1]);
}

#[test]
fn the_votes_on_held_out_rows_reach_no_fit() {
    let (points, classes) = square(1, ROWS, in_disc);
    let data = |spoiled: usize| {
        Dataset::new(
            Matrix::dense(&points, ROWS, 2).unwrap(),
            votes(&classes, |row| row % 3 == spoiled),
        )
        .unwrap()
    };
    let scores = |spoiled| {
        [
            first_score(&Svm::default(), &data(spoiled)),
            first_score(&LinearSvm::default(), &data(spoiled)),
        ]
    };
    assert_eq!(scores(0), scores(usize::MAX));
    assert_ne!(scores(1), scores(usize::MAX));
}

#[test]
fn the_values_and_error_bars_of_held_out_rows_reach_no_fit() {
    let ((points, classes), sizes) = (square(2, ROWS, in_disc), uniform(3, ROWS));
    let score = |spoiled: usize| {
        let factor = |row: usize| if row > 0 && row % 3 == spoiled { 50.0 } else { 1.0 };
        let row = |row: usize| {
            [points[2 * row], points[2 * row + 1], 0.2 * sizes[row]]
                .map(|value| value * factor(row))
        };
        let data =
            dataset(&Vec::from_iter((0..ROWS).flat_map(row)), &classes).with_errors([1]).unwrap();
        first_score(&Svm::default().scaling(Scaling::Standard).errors_mode(ErrorsMode::Both), &data)
    };
    assert_eq!(score(0), score(usize::MAX));
    assert_ne!(score(1), score(usize::MAX));
}

#[test]
fn a_prediction_is_wrong_by_what_its_class_lacks() {
    let truth = Labels::soft(vec!["a".into(), "b".into()], [0.9, 0.1, 0.3, 0.7]).unwrap().into();
    let called = Predictions::new(Labels::new(["a", "a"]));
    assert_near(Metric::ErrorRate.error(&truth, &called, None).unwrap(), 0.4);
    assert_near(Metric::BalancedError.error(&truth, &called, None).unwrap(), 0.5);
}

#[test]
fn the_review_starts_with_the_labels_that_were_turned() {
    let (points, mut classes) = square(4, ROWS, |x, _| x < 0.5);
    let turned = Vec::from_iter((0..ROWS).filter(|row| points[2 * row] < 0.15).take(4));
    turned.iter().for_each(|&row| classes[row] = false);
    let (data, splits) = (dataset(&points, &classes), folds(ROWS, 5));
    let search =
        by_error_rate().search(&[Svm::default()], &data, &splits, &RunOptions::default()).unwrap();
    let review = search.review(&data, &splits);
    assert!(review[..4].iter().all(|doubt| turned.contains(&doubt.row)
        && doubt.suggested == true.into()
        && doubt.score > 0.8));
    assert_eq!(review.len(), ROWS);
}
