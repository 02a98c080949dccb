use margrave::{ErrorModel, Labels, Metric, Predictions, Result, Targets};

use crate::{assert_near, uniform};

fn classes(text: &str) -> Targets {
    Labels::new(text.chars()).into()
}

fn error(metric: Metric, truth: &str, predicted: &str) -> f64 {
    metric.error(&classes(truth), &Predictions::new(classes(predicted)), None).unwrap()
}

#[test]
fn errors_of_classes_are_those_worked_by_hand() {
    assert_near(error(Metric::ErrorRate, "aaaabb", "aaabab"), 2.0 / 6.0);
    assert_near(error(Metric::BalancedError, "aaaabb", "aaabab"), (0.25 + 0.5) / 2.0);
    assert_near(error(Metric::F1(None), "aaaabb", "aaabab"), 0.5);
    assert_near(error(Metric::F1(Some('a'.into())), "aaaabb", "aaabab"), 0.25);
    assert_near(error(Metric::F1(None), "aabbcc", "aabbbb"), 1.0 - (1.0 + 2.0 / 3.0) / 3.0);
    assert_near(error(Metric::MeanSquaredError, "aabc", "accc"), 0.5);
    assert_near(error(Metric::MeanSquaredError, "1134", "1434"), 9.0 / 4.0);
    assert_near(error(Metric::MaximumError, "1134", "1434"), 9.0);
}

#[test]
fn classes_are_matched_by_label() {
    assert_near(error(Metric::ErrorRate, "abcc", "bbcc"), 0.25);
    assert_near(error(Metric::BalancedError, "bbcc", "abcc"), 0.25);

    // The model knows b and c only, so its one score speaks for c.
    let predicted = Predictions::new(classes("bbcc")).with_scores(vec![-1.0, -2.0, 1.0, 2.0]);
    let auc =
        |class: char| Metric::RocAuc(Some(class.into())).error(&classes("abcc"), &predicted, None);
    assert_eq!([auc('a'), auc('b'), auc('c')], [Ok(0.5), Ok(0.0), Ok(0.0)]);
    assert!(auc('d').unwrap_err().to_string().contains("the classes are a, b and c"));
}

#[test]
fn squared_errors_are_summed_over_outputs() {
    let truth = Targets::values([0.0, 1.0, 1.0, 1.0], 2).unwrap();
    let predicted = Predictions::new(Targets::values([1.0, 3.0, 1.0, 1.0], 2).unwrap());
    let error = |metric: Metric| metric.error(&truth, &predicted, None);
    assert_eq!(error(Metric::MeanSquaredError), Ok(2.5));
    assert_eq!(error(Metric::MaximumError), Ok(5.0));
    assert_eq!(error(Metric::ErrorRate), Ok(0.5));
    assert!(error(Metric::BalancedError).is_err());
}

#[test]
fn roc_auc_counts_a_tie_as_half_and_needs_both_sides() {
    let predicted = Predictions::new(classes("aabb")).with_scores(vec![0.1, 0.4, 0.4, 0.8]);
    assert_near(Metric::RocAuc(None).error(&classes("aabb"), &predicted, None).unwrap(), 0.125);
    let one_side = Some(&[1.0, 1.0, 0.0, 0.0][..]);
    assert!(Metric::RocAuc(None).error(&classes("aabb"), &predicted, one_side).unwrap().is_nan());
}

const SMOOTH: [Metric; 5] = [
    Metric::MeanSquaredError,
    Metric::ErrorRate,
    Metric::BalancedError,
    Metric::F1(None),
    Metric::RocAuc(None),
];

/// Three simulated classes, and the given rows of their truth and of random predictions.
fn guesses(rows: &[usize]) -> (Targets, Predictions) {
    let draw = |seed| {
        let draws = uniform(seed, 30);
        Labels::new(rows.iter().map(|&row| (3.0 * draws[row]) as i32))
    };
    let scores = uniform(3, 90);
    let scores = rows.iter().flat_map(|&row| &scores[3 * row..][..3]).copied().collect();
    (draw(1).into(), Predictions::new(draw(2)).with_scores(scores))
}

#[test]
fn a_weight_acts_as_copies_of_the_row() {
    let weights: Vec<f64> = (0..30).map(|row| f64::from(row % 4)).collect();
    let (truth, predicted) = guesses(&Vec::from_iter(0..30));
    let (copied_truth, copied) =
        guesses(&Vec::from_iter((0..30).flat_map(|row| vec![row; row % 4])));
    for metric in SMOOTH.iter().chain([&Metric::MaximumError]) {
        assert_near(
            metric.error(&truth, &predicted, Some(&weights)).unwrap(),
            metric.error(&copied_truth, &copied, None).unwrap(),
        );
    }
}

#[test]
fn influence_is_the_derivative_by_a_rows_weight() {
    let (truth, predicted) = guesses(&Vec::from_iter(0..30));
    let weights = uniform(4, 30);
    for metric in SMOOTH {
        let error = |weights: &[f64]| metric.error(&truth, &predicted, Some(weights)).unwrap();
        let influence = metric.influence(&truth, &predicted, Some(&weights)).unwrap();
        for row in 0..30 {
            let mut nudged = weights.clone();
            nudged[row] *= 1.0 + 1e-7;
            let derivative = (error(&nudged) - error(&weights)) / 1e-7;
            assert_near(influence[row], derivative * (30.0_f64 / 29.0).sqrt());
        }
    }
}

#[test]
fn the_default_influence_is_exact_for_a_mean_of_few_rows() {
    struct Plain;
    impl ErrorModel for Plain {
        fn error(&self, truth: &Targets, said: &Predictions, w: Option<&[f64]>) -> Result<f64> {
            Metric::ErrorRate.error(truth, said, w)
        }
    }
    let (truth, predicted) = guesses(&Vec::from_iter(0..30));
    let exact = Metric::ErrorRate.influence(&truth, &predicted, None).unwrap();
    let jackknife = Plain.influence(&truth, &predicted, None).unwrap();
    assert_eq!(jackknife.len(), 30);
    jackknife.into_iter().zip(exact).for_each(|(a, b)| assert_near(a, b));
}

#[test]
fn lengths_that_disagree_are_errors() {
    let (truth, predicted) = (classes("ab"), Predictions::new(classes("ab")));
    let metric = Metric::RocAuc(None);
    assert!(metric.error(&classes("aab"), &predicted, None).is_err());
    assert!(Metric::ErrorRate.error(&truth, &predicted, Some(&[1.0])).is_err());
    assert!(metric.error(&truth, &predicted, None).is_err());
    assert!(metric.error(&truth, &predicted.with_scores(vec![0.0; 3]), None).is_err());
}

#[test]
fn the_influence_on_average_precision_is_its_derivative() {
    let (truth, scores) =
        (Labels::new([0, 1, 1, 0, 1, 0, 1]), vec![0.1, 0.9, 0.4, 0.4, 0.2, 0.7, 0.7]);
    let (predicted, truth) = (Predictions::new(truth.clone()).with_scores(scores), truth.into());
    let metric = Metric::AveragePrecision(None);
    for (row, influence) in
        metric.influence(&truth, &predicted, None).unwrap().into_iter().enumerate()
    {
        let error = |weight: f64| {
            metric
                .error(
                    &truth,
                    &predicted,
                    Some(&Vec::from_iter((0..7).map(|at| if at == row { weight } else { 1.0 }))),
                )
                .unwrap()
        };
        assert_near(influence * (6.0f64 / 7.0).sqrt(), (error(1.0001) - error(0.9999)) / 2e-4);
    }
}
