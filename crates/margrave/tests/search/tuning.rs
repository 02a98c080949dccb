use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use margrave::internal::Path;
use margrave::{
    Dataset, Gamma, Kernel, Matrix, Quality, QualityMode, RunOptions, Scaling, Split, Svm, SvmGrid,
    Tuning, Validation, Verdict,
};

use crate::{by_error_rate, dataset, folds, in_disc, square, uniform};

fn tune(grid: &SvmGrid, data: &Dataset) -> Tuning {
    by_error_rate().tune(grid, data, &folds(data.rows(), 5), &RunOptions::default()).unwrap()
}

fn verdict(tuning: &Tuning) -> Verdict {
    let (plain, weighted) = tuning.quality_contest.unwrap();
    let score = |trial: usize| tuning.search.trials()[trial].result.as_ref().unwrap().selection();
    score(weighted).gain_over(score(plain)).verdict()
}

#[test]
fn the_grid_follows_the_scale_of_the_data() {
    let (points, classes) = square(1, 200, in_disc);
    let large: Vec<f64> = points.iter().map(|value| 1024.0 * value).collect();
    let [small, large] = [points, large].map(|x| tune(&SvmGrid::default(), &dataset(&x, &classes)));
    let gamma = |tuning: &Tuning| tuning.search.candidate().kernel.gamma().unwrap();
    assert_eq!(gamma(&small), gamma(&large) * 1024.0 * 1024.0);
    assert!(small.search.validation().unweighted.error < 0.06);
    assert_eq!(small.quality_contest, None);
}

#[test]
fn the_grid_grows_past_an_edge_and_a_given_list_does_not() {
    let board = |x: f64, y: f64| ((8.0 * x) as i32 + (8.0 * y) as i32) % 2 == 0;
    let (points, classes) = square(2, 1000, board);
    let (data, mut grid) = (dataset(&points, &classes), SvmGrid::default());
    (grid.scalings, grid.c) = (vec![Scaling::Standard], Some(vec![1.0, 10.0]));
    let search = tune(&grid, &data).search;
    // The first grid ends at four times 1 / features.
    assert!(search.candidate().kernel.gamma().unwrap() > 2.0);
    assert!(search.validation().unweighted.error < 0.2);
    assert!(search.trials().iter().all(|trial| [1.0, 10.0].contains(&trial.candidate.c)));

    grid.gamma = Some(vec![Gamma::Scale, 1.0.into()]);
    assert_eq!(tune(&grid, &data).search.trials().len(), 4);
    grid.gamma = Some(Vec::new());
    let empty = by_error_rate().tune(&grid, &data, &folds(1000, 2), &RunOptions::default());
    assert!(empty.unwrap_err().to_string().contains("the grid is empty"));
}

#[test]
fn a_large_table_is_scouted_on_samples() {
    let (points, classes) = square(3, 13_000, |x, y| x > y);
    let mut grid = SvmGrid::default();
    grid.kernels = vec![Kernel::Linear];
    let tuning = tune(&grid, &dataset(&points, &classes));
    assert!(tuning.sample_rows.is_some_and(|rows| (4990..=5000).contains(&rows)));
    assert!(tuning.search.trials().len() < tuning.sample_trials.len());
    assert!(tuning.search.validation().unweighted.error < 0.01);
}

#[test]
fn a_large_search_walks_on_rough_fits_and_reports_exact_ones() {
    let (points, mut classes) = square(4, 4000, in_disc);
    classes.iter_mut().zip(uniform(5, 4000)).for_each(|(class, draw)| *class ^= draw < 0.1);
    let (data, options) = (dataset(&points, &classes), RunOptions::default());
    let tuning = tune(&SvmGrid::default(), &data);
    assert_eq!(tuning.search.trials().len(), 2);
    assert!((3..19).contains(&tuning.sample_trials.len()));
    assert!(clean_error(&tuning, &data) < 0.03);
    let alone = by_error_rate().run(tuning.search.candidate(), &data, &folds(4000, 5), &options);
    let scores = |found: &Validation| found.predictions[0].scores.clone().unwrap();
    let pairs = scores(&alone.unwrap()).into_iter().zip(scores(tuning.search.validation()));
    assert!(pairs.into_iter().all(|(alone, reported)| (alone - reported).abs() < 5e-3));
}

#[test]
fn a_walk_on_wide_rows_looks_their_products_up_and_can_go_down_in_c() {
    let (rows, columns) = (2600, 100);
    let points = uniform(6, rows * columns);
    let noisy = |(row, draw): (&[f64], f64)| row[..4].iter().sum::<f64>() + 3.0 * draw > 3.5;
    let classes = Vec::from_iter(points.chunks(columns).zip(uniform(7, rows)).map(noisy));
    let (mut grid, tables) = (SvmGrid::default(), Arc::new(AtomicUsize::new(0)));
    grid.scalings = vec![Scaling::None];
    let count = tables.clone();
    let options = RunOptions::default().on_path(move |path| {
        assert_ne!(path, Path::PlainTiles);
        count.fetch_add(usize::from(path == Path::Table), Ordering::Relaxed);
    });
    let tuning =
        by_error_rate().tune(&grid, &dataset(&points, &classes), &folds(rows, 5), &options);
    assert!(tables.load(Ordering::Relaxed) > 5);
    assert!(tuning.unwrap().sample_trials.iter().any(|trial| trial.candidate.c <= 1.0));
}

/// Simulated label noise: a row's label is flipped with the probability that is returned for it.
fn noisy(seed: u64) -> (Dataset<'static>, Vec<f64>) {
    let (points, mut classes) = square(seed, 400, in_disc);
    let doubt: Vec<f64> = uniform(seed + 100, 400).iter().map(|u| 0.8 * u * u).collect();
    for ((class, doubt), draw) in classes.iter_mut().zip(&doubt).zip(uniform(seed + 200, 400)) {
        *class ^= draw < *doubt;
    }
    (dataset(&points, &classes), doubt)
}

fn clean_error(tuning: &Tuning, data: &Dataset) -> f64 {
    let (points, classes) = square(999, 2000, in_disc);
    let model = tuning.search.refit(data, &RunOptions::default()).unwrap();
    let predicted = model.predict(&Matrix::dense(points, 2000, 2).unwrap()).unwrap();
    predicted.iter().zip(classes).filter(|(a, b)| ***a != (*b).into()).count() as f64 / 2000.0
}

#[test]
fn a_column_that_knows_the_noise_is_used_and_one_of_pure_noise_is_not_credited() {
    let (mut ignored, mut informed, mut control) = (0.0, 0.0, 0.0);
    let (mut verdicts, mut control_verdicts, mut tellings) = (Vec::new(), Vec::new(), Vec::new());
    for seed in 0..6 {
        let (data, doubt) = noisy(seed);
        ignored += clean_error(&tune(&SvmGrid::default(), &data), &data);
        for (column, error, verdicts) in [
            (doubt, &mut informed, &mut verdicts),
            (uniform(seed + 300, 400), &mut control, &mut control_verdicts),
        ] {
            let data = data.clone().with_quality(Quality::uncertainty(column)).unwrap();
            let tuning = tune(&SvmGrid::default(), &data);
            let is_used = tuning.search.candidate().quality_mode != QualityMode::None;
            let found =
                tuning.search.trials()[tuning.quality_contest.unwrap().0].result.as_ref().unwrap();
            let is_significant = found.quality_predicts_errors();
            assert_eq!(is_used, is_significant || verdict(&tuning) == Verdict::Helped);
            assert_eq!(found.selects_by_weighted, is_significant);
            tellings.push(is_significant);
            *error += clean_error(&tuning, &data);
            verdicts.push(verdict(&tuning));
        }
    }
    assert!(informed < 0.85 * ignored, "{informed} against {ignored}");
    assert!(control < 1.15 * ignored, "{control} against {ignored}");
    assert_eq!(tellings, [true, false].repeat(6));
    assert!(verdicts.contains(&Verdict::Helped), "{verdicts:?}");
    assert!(!control_verdicts.contains(&Verdict::Helped), "{control_verdicts:?}");
}

#[test]
fn a_constant_column_gains_nothing_and_a_lone_mode_is_obeyed() {
    let data = noisy(1).0.with_quality(Quality::new(vec![1.0; 400])).unwrap();
    let mut grid = SvmGrid::default();
    let tuning = tune(&grid, &data);
    assert_eq!(tuning.search.candidate().quality_mode, QualityMode::None);
    let pushes_away =
        |svm: &Svm| svm.quality_mode == QualityMode::Margin && svm.quality_strength < Some(0.0);
    assert!(tuning.search.trials().iter().any(|trial| pushes_away(&trial.candidate)));

    grid.quality_modes = Some(vec![QualityMode::Margin]);
    let tuning = tune(&grid, &data);
    assert_eq!(tuning.search.candidate().quality_mode, QualityMode::Margin);
    assert_eq!(verdict(&tuning), Verdict::DidNotHelp);
}

/// Tunes on folds of just these rows.
fn tune_within(rows: &[usize], data: &Dataset) -> Tuning {
    let of_rows = |part: &[usize]| part.iter().map(|&at| rows[at]).collect();
    let within = |split: &Split| Split::new(of_rows(&split.train), of_rows(&split.test));
    let splits: Vec<Split> = folds(rows.len(), 3).iter().map(within).collect();
    by_error_rate().tune(&SvmGrid::default(), data, &splits, &RunOptions::default()).unwrap()
}

#[test]
fn rows_outside_the_splits_do_not_influence_tuning() {
    let (mut points, classes) = square(5, 120, in_disc);
    let mut quality = uniform(6, 120);
    let outcome = |points: &[f64], quality: &[f64]| -> Vec<(Svm, f64)> {
        let data = dataset(points, &classes).with_quality(Quality::new(quality)).unwrap();
        let search = tune_within(&Vec::from_iter(0..90), &data).search;
        let trials = search.trials().iter().cloned();
        trials.map(|trial| (trial.candidate, trial.result.unwrap().selection().error)).collect()
    };
    let before = outcome(&points, &quality);
    points[180..].fill(1e3);
    quality[90..].fill(0.5);
    assert_eq!(outcome(&points, &quality), before);
}

#[test]
fn nesting_removes_the_flattery_of_selection() {
    let (mut selected, mut nested) = (0.0, 0.0);
    for seed in 0..12 {
        let coins: Vec<bool> = uniform(seed + 50, 60).iter().map(|&draw| draw < 0.5).collect();
        let data = dataset(&uniform(seed, 180), &coins);
        let choose = |rows: &[usize]| Ok(tune_within(rows, &data).search.candidate().clone());
        let outer = by_error_rate().nested(choose, &data, &folds(60, 3), &RunOptions::default());
        nested += outer.unwrap().unweighted.error / 12.0;
        selected +=
            tune_within(&Vec::from_iter(0..60), &data).search.validation().unweighted.error / 12.0;
    }
    assert!(selected < 0.43 && nested > 0.46, "{selected} and {nested}");
}
