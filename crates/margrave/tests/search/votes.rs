//! Votes and soft labels under cross-validation.

use margrave::{Dataset, ErrorModel, Labels, LinearSvm, Matrix, Metric, Predictions, Svm};

use crate::{ROWS, assert_near, first_score, in_disc, square, uniform};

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
fn a_prediction_is_wrong_by_what_its_class_lacks() {
    let truth = Labels::soft(vec!["a".into(), "b".into()], [0.9, 0.1, 0.3, 0.7]).unwrap().into();
    let called = Predictions::new(Labels::new(["a", "a"]));
    assert_near(Metric::ErrorRate.error(&truth, &called, None).unwrap(), 0.4);
    assert_near(Metric::BalancedError.error(&truth, &called, None).unwrap(), 0.5);
}
