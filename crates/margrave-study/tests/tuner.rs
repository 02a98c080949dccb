//! `Tuner`, from a simulated table to a model and its promises.

use std::fmt::Write;
use std::path::PathBuf;

use margrave::{Label, Matrix};
use margrave_model::Model;
use margrave_study::Tuner;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Each row's x and y, from 0 to 1, and its height: x with noise of up to 0.1.
fn points(seed: u64, rows: usize) -> Vec<[f64; 3]> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut next = || f64::from(random.next_u32()) / f64::from(u32::MAX);
    let points = (0..rows).map(|_| [next(), next(), next()]);
    points.map(|[x, y, noise]| [x, y, x + 0.2 * (noise - 0.5)]).collect()
}

fn table(name: &str) -> PathBuf {
    let mut text = "day,x,y,height,side\n".to_string();
    for (row, [x, y, height]) in points(0, 300).into_iter().enumerate() {
        let side = if height > 0.5 { "high" } else { "low" };
        writeln!(text, "2024-{:02}-15,{x},{y},{height},{side}", 1 + row % 12).unwrap();
    }
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("tuner-{name}.csv"));
    std::fs::write(&path, text).unwrap();
    path
}

fn fresh() -> (Matrix<'static>, Vec<f64>) {
    let all = points(1, 2000);
    let features = Vec::from_iter(all.iter().flat_map(|point| [point[0], point[1]]));
    (Matrix::dense(features, 2000, 2).unwrap(), all.iter().map(|point| point[2]).collect())
}

fn share(marks: impl Iterator<Item = bool>) -> f64 {
    marks.map(f64::from).sum::<f64>() / 2000.0
}

#[test]
fn a_classifier_keeps_its_promises() {
    let tuner = Tuner::new("side").ignore("height").time("day").permutations(4);
    let (tuned, (rows, heights)) = (tuner.tune(table("classes")).unwrap(), fresh());
    let sides =
        heights.iter().map(|&height| Label::from(if height > 0.5 { "high" } else { "low" }));
    let (predicted, (_, [least, most])) = (tuned.model.predict(&rows).unwrap(), tuned.estimate());
    assert!((least..most).contains(&share(sides.clone().zip(predicted).map(|(a, b)| a != *b))));
    assert_eq!(tuned.p_value(), Some(0.2));
    assert!(tuned.to_string().contains("forward in day") && tuned.warnings().len() < 2);
    let sets = tuned.model.predict_set(&rows, 0.99).unwrap();
    assert!(share(sides.zip(&sets).map(|(side, set)| set.contains(&&side))) > 0.96);
    assert!(share(sets.iter().map(|set| set.len() == 1)) > 0.5);
}

#[test]
fn a_saved_regression_gives_intervals_and_novelty() {
    let tuned =
        Tuner::new("height").regression().ignore("day,side").tune(table("numbers")).unwrap();
    let (model, (rows, heights)) =
        (Model::from_bytes(&tuned.model.to_bytes().unwrap()).unwrap(), fresh());
    let intervals = model.predict_interval(&rows, 0.8).unwrap();
    let held = share(
        intervals.iter().zip(heights).map(|(own, height)| (own[0]..own[1]).contains(&height)),
    );
    assert!((0.74..0.86).contains(&held), "{held}");
    let novelty = model.novelty(&Matrix::dense(&[0.5, 0.5, 3.0, 0.5], 2, 2).unwrap()).unwrap();
    assert!(novelty[0] < 0.99 && novelty[1] == 1.0, "{novelty:?}");
}

#[test]
fn outliers_are_found_at_the_rate_that_was_asked_for() {
    let model =
        Tuner::for_outliers(0.1).ignore("day,height,side").tune(table("outliers")).unwrap().model;
    let outlier = Label::from(-1);
    let alarms = share(model.predict(&fresh().0).unwrap().into_iter().map(|said| *said == outlier));
    assert!((0.05..0.16).contains(&alarms), "{alarms}");
    assert_eq!(model.predict(&Matrix::dense(&[2.0, 2.0], 1, 2).unwrap()).unwrap(), [&outlier]);
}
