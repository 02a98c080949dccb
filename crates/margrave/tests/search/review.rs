//! The rows to review after a search.

use margrave::{RunOptions, Svm};

use crate::{ROWS, by_error_rate, dataset, folds, square};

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
