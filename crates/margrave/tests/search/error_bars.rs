//! Error bars under cross-validation.

use margrave::{ErrorsMode, Scaling, Svm};

use crate::{ROWS, dataset, first_score, in_disc, square, uniform};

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
