//! `CrossValidation::run` and `search`: scores, failures, and what held-out rows may reach.

use margrave::{
    Aggregate, CrossValidation, Dataset, Error, ErrorModel, Kernel, Learner, Matrix, Metric,
    Perceptron, Predictions, Quality, QualityMode, Result, RunOptions, Scaling, Split, Status, Svm,
    Targets,
};

use crate::{assert_near, by_error_rate, dataset, folds, in_disc, square, uniform};

/// Predicts the mean target, times one number and plus another.
#[derive(Clone, Debug, PartialEq)]
struct Level {
    times: f64,
    plus: f64,
}

fn numbers(targets: &Targets) -> &[f64] {
    let Targets::Values { values, .. } = targets else { panic!("not numbers") };
    values
}

impl Learner for Level {
    type Model = f64;

    fn fit(&self, data: &Dataset, _: &RunOptions) -> Result<f64> {
        if self.times < 0.0 {
            return Err(Error::Incompatible("a negative factor".into()));
        }
        let mean = numbers(data.targets()).iter().sum::<f64>() / data.rows() as f64;
        Ok(self.times * mean + self.plus)
    }

    fn predict(level: &f64, rows: &Matrix, _: &RunOptions) -> Result<Predictions> {
        Ok(Predictions::new(Targets::values(vec![*level; rows.rows()], 1)?))
    }
}

struct SummedGap;

impl ErrorModel for SummedGap {
    fn error(&self, truth: &Targets, predicted: &Predictions, _: Option<&[f64]>) -> Result<f64> {
        Ok(numbers(truth).iter().zip(numbers(&predicted.targets)).map(|(a, b)| (a - b).abs()).sum())
    }
}

const MEAN: Level = Level { times: 1.0, plus: 0.0 };

fn three_rows() -> Dataset<'static> {
    let features = Matrix::dense(vec![0.0; 3], 3, 1).unwrap();
    Dataset::new(features, Targets::values([0.0, 2.0, 10.0], 1).unwrap()).unwrap()
}

#[test]
fn the_learner_the_error_model_and_the_aggregate_may_be_the_callers() {
    let run = |validation: CrossValidation<Level>| {
        validation.run(&MEAN, &three_rows(), &folds(3, 3), &RunOptions::default()).unwrap()
    };
    let default = run(CrossValidation::default());
    assert_eq!(default.unweighted.fold_errors, [36.0, 9.0, 81.0]);
    assert_eq!(default.unweighted.error, 42.0);
    assert_near(default.unweighted.standard_error, 21.0);
    assert_eq!(numbers(&default.predictions[1].targets), [5.0]);

    let product = Aggregate::custom(|errors| errors.iter().product());
    for (aggregate, error) in
        [(Aggregate::Median, 6.0), (Aggregate::Maximum, 9.0), (product, 162.0)]
    {
        let own = CrossValidation::default().error_model(SummedGap).aggregate(aggregate);
        assert_eq!(run(own).unweighted.error, error);
    }
}

#[test]
fn a_search_marks_failures_prefers_the_earlier_and_lets_fixed_parameters_win() {
    let (data, options) = (three_rows(), RunOptions::default());
    let level = |times, plus| Level { times, plus };
    let candidates = [level(-1.0, 0.0), level(1.0, 0.0), level(0.0, 50.0), level(0.0, 4.0)];
    let validation = CrossValidation::default().fixed(|level| Level { plus: 4.0, ..level });
    let search = validation.search(&candidates, &data, &folds(3, 3), &options).unwrap();
    assert!(search.trials()[0].result.is_err());
    assert_eq!((search.chosen(), search.candidate()), (2, &level(0.0, 4.0)));
    assert_eq!(search.refit(&data, &options), Ok(4.0));

    let fault =
        |candidates| validation.search(candidates, &data, &folds(3, 3), &options).unwrap_err();
    assert_eq!(fault(&candidates[..1]).to_string(), "a negative factor");
    assert!(fault(&[]).to_string().contains("the grid is empty"));
}

#[test]
fn a_candidate_that_a_limit_stopped_is_marked_and_passed_over() {
    /// Says the level it is given, and has converged only at 0.
    #[derive(Clone)]
    struct Hasty(f64);
    impl Learner for Hasty {
        type Model = f64;
        fn fit(&self, _: &Dataset, _: &RunOptions) -> Result<f64> {
            Ok(self.0)
        }
        fn predict(level: &f64, rows: &Matrix, options: &RunOptions) -> Result<Predictions> {
            Level::predict(level, rows, options)
        }
        fn status(level: &f64) -> Status {
            if *level == 0.0 { Status::Converged } else { Status::TimeLimit }
        }
    }
    let (candidates, options) = ([Hasty(4.0), Hasty(0.0)], RunOptions::default());
    let search =
        CrossValidation::default().search(&candidates, &three_rows(), &folds(3, 3), &options);
    let search = search.unwrap();
    assert_eq!(search.trials()[0].result.as_ref().unwrap().status, Status::TimeLimit);
    assert_eq!(search.chosen(), 1);
}

#[test]
fn the_perceptron_gives_the_fold_errors_that_yaplf_documents() {
    let features = Matrix::dense(&[0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0], 4, 2).unwrap();
    let splits = [Split::new(vec![2, 3], vec![0, 1]), Split::new(vec![0, 1], vec![2, 3])];
    let or = Targets::values([0.0, 1.0, 1.0, 1.0], 1).unwrap();
    let data = Dataset::new(features, or).unwrap();
    let from = |w: [f64; 2], theta: f64| {
        let validation = CrossValidation::default().fixed(|rule: Perceptron| rule.steps(500));
        let candidate = Perceptron::default().steps(0).start([(w, theta)]);
        validation.run(&candidate, &data, &splits, &RunOptions::default()).unwrap().unweighted
    };
    let drawn = from([-0.08, -0.05], -0.05);
    assert_eq!((drawn.fold_errors, drawn.error), (vec![0.5, 1.0], 0.75));
    assert_eq!(from([0.0, 0.0], 0.0).error, 0.5);
}

#[test]
fn bad_splits_are_errors() {
    for (splits, message) in [
        (vec![], "no splits"),
        (vec![Split::new(vec![], vec![0])], "at least one row"),
        (vec![Split::new(vec![0], vec![])], "at least one row"),
        (vec![Split::new(vec![0], vec![3])], "names row 3"),
        (vec![Split::new(vec![0, 1], vec![1])], "both trains and tests on row 1"),
    ] {
        let result =
            CrossValidation::default().run(&MEAN, &three_rows(), &splits, &RunOptions::default());
        assert!(result.unwrap_err().to_string().contains(message), "{message}");
    }
}

#[test]
fn a_class_that_a_training_part_lacks_is_named_and_the_others_stay_aligned() {
    let data = dataset(&[-9.0, 0.0, 0.1, 5.0, 5.1], &["ant", "bee", "bee", "cow", "cow"]);
    let svm = Svm::default().kernel(Kernel::Linear).c(100.0);
    let validation =
        by_error_rate().run(&svm, &data, &folds(5, 2), &RunOptions::default()).unwrap();
    assert!(validation.warnings[0].contains("the class ant is missing"));
    assert_eq!(validation.recall, [Some(0.0), Some(1.0), Some(1.0)]);
    assert_eq!(validation.predictions[0].targets.labels().unwrap().indices(), [1, 1, 2]);
}

#[test]
fn folds_without_a_score_are_left_out_with_a_warning() {
    let data = dataset(&[0.0, 0.1, 0.2, 5.0, 5.1], &[0, 0, 0, 1, 1]);
    let validation = CrossValidation::default().error_model(Metric::RocAuc(None));
    let run = |k| validation.run(&Svm::default(), &data, &folds(5, k), &RunOptions::default());
    assert_eq!(run(3).unwrap().unweighted.error, 0.0);
    assert!(run(3).unwrap().warnings[0].contains("not defined on 1 of 3 folds"));
    assert!(run(5).unwrap_err().to_string().contains("not defined on any"));
}

#[test]
fn the_result_says_whether_scores_are_weighted() {
    // The last row is the only wrong one.
    let plain = dataset(&[0.0, 9.0, 1.0, 8.0, 2.0], &[0, 1, 0, 1, 1]);
    let splits = [Split::new(vec![0, 1], vec![2, 3, 4])];
    let svm = Svm::default().kernel(Kernel::Linear);
    let run = |data: &Dataset, weighted| {
        let found =
            by_error_rate().weighted(weighted).run(&svm, data, &splits, &RunOptions::default());
        let found = found.unwrap();
        assert_near(found.unweighted.error, 1.0 / 3.0);
        (found.by_row_weights, found.by_quality, found.weighted.map(|score| score.error))
    };
    assert_eq!(run(&plain, true), (false, false, None));
    let heavy = plain.clone().with_weights([1.0, 1.0, 1.0, 1.0, 6.0]).unwrap();
    assert_eq!(run(&heavy, true), (true, false, Some(0.75)));
    assert_eq!(run(&heavy, false), (false, false, None));

    // Within their classes the held-out rows rank 3/4, 1/2 and 1/6.
    let ranked = plain.with_quality(Quality::new([1.0, 30.0, 2.0, 20.0, 10.0])).unwrap();
    let (by_rows, by_quality, error) = run(&ranked, true);
    assert_eq!((by_rows, by_quality), (false, true));
    assert_near(error.unwrap(), 2.0 / 17.0);
}

#[test]
fn repeating_the_folds_does_not_shrink_the_standard_error() {
    let (points, classes) = square(2, 120, in_disc);
    let run = |splits: &[Split]| {
        let data = dataset(&points, &classes);
        by_error_rate().run(&Svm::default(), &data, splits, &RunOptions::default()).unwrap()
    };
    let once = run(&folds(120, 3)).unweighted;
    let twice = run(&[folds(120, 3), folds(120, 3)].concat()).unweighted;
    assert_near(once.standard_error, (once.error * (1.0 - once.error) / 119.0).sqrt());
    assert!((twice.standard_error / once.standard_error - 1.0).abs() < 0.01);
}

#[test]
fn nothing_of_the_held_out_rows_reaches_training() {
    let (mut points, mut classes) = square(3, 200, in_disc);
    let mut quality = uniform(4, 200);
    let splits = [Split::new((0..150).collect(), (150..200).collect())];
    let mut candidates = Vec::new();
    for scaling in [Scaling::None, Scaling::Standard, Scaling::Quantile] {
        for mode in [QualityMode::Weight, QualityMode::Margin] {
            let balanced = Svm::default().class_weight(margrave::ClassWeight::Balanced);
            candidates.push(balanced.scaling(scaling).quality_mode(mode));
        }
    }
    let first_scores = |points: &[f64], classes: &[bool], quality: &[f64]| -> Vec<Vec<f64>> {
        let data = dataset(points, classes).with_quality(Quality::new(quality)).unwrap();
        let search = by_error_rate().search(&candidates, &data, &splits, &RunOptions::default());
        let scores = |trial: &margrave::Trial<Svm>| {
            trial.result.as_ref().unwrap().predictions[0].scores.as_ref().unwrap()[..10].to_vec()
        };
        search.unwrap().trials().iter().map(scores).collect()
    };
    let before = first_scores(&points, &classes, &quality);

    // These would move any mean, variance, gamma, rank or class weight that they entered.
    points[320..].iter_mut().for_each(|value| *value = 50.0 * *value - 7.0);
    classes[160..].fill(true);
    quality[160..].fill(-1.0);
    assert_eq!(first_scores(&points, &classes, &quality), before);
    quality[..20].fill(-1.0);
    assert_ne!(first_scores(&points, &classes, &quality), before);
}
