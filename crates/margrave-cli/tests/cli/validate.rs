//! `cv` and `tune`.

use serde_json::{Value, json};

use crate::Folder;

const CELLS: &str = "cells.csv --label diagnosis";

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

fn candidates(found: &Value) -> &Vec<Value> {
    found["candidates"].as_array().unwrap()
}

/// Simulated: the class is x ≥ 20. Only every fourth row has a `gold`, and `mirror` opposes it.
fn graded() -> String {
    let row = |x: i32| {
        let (class, mirror) = if x < 20 { ("low", "high") } else { ("high", "low") };
        let (part, gold) = if x % 4 == 0 { ("test", class) } else { ("train", "") };
        format!("{},{class},{part},{gold},{mirror}\n", x + 30 * (x / 20))
    };
    format!("x,label,part,gold,mirror\n{}", (0..40).map(row).collect::<String>())
}

#[test]
fn tune_needs_only_the_label_and_writes_the_model_that_train_would() {
    let folder = Folder::with_example();
    let printed = folder.run(&format!("tune {CELLS} -o tuned.model")).stdout;
    assert!(printed.contains("unweighted") && printed.contains("malignant"), "{printed}");
    let setting = printed.lines().find_map(|line| line.strip_prefix("setting")).unwrap();
    folder.run(&format!("train {CELLS} {setting} -o trained.model"));
    let decisions =
        |model: &str| folder.run(&format!("predict {model} cells.csv --decision-values")).stdout;
    assert_eq!(decisions("tuned.model"), decisions("trained.model"));

    let found = folder.run(&format!("tune {CELLS} -o again.model --json --threads 1")).json();
    assert_eq!(folder.read("again.model"), folder.read("tuned.model"));
    assert!(found["error"].as_f64().unwrap() < 0.035);
    assert_eq!(found["refit"]["C"], found["setting"]["C"]);
    let least = candidates(&found).iter().map(|each| each["error"].as_f64().unwrap());
    assert!(found["error"].as_f64().unwrap() < least.fold(1.0, f64::min) + 0.01);
}

#[test]
fn lists_set_the_grid_and_only_tune_takes_them() {
    let folder = Folder::with_example();
    let lists = "--kernel linear,poly -C 0.1,1 --gamma 0.01,scale --degree 2,3";
    let found = folder.run(&format!("tune {CELLS} {lists} --nested -o m --json")).json();
    assert_eq!(candidates(&found).len(), 2 + 8);
    assert_eq!(found["nested"]["fold_errors"].as_array().unwrap().len(), 5);
    folder.fails(2, &format!("cv {CELLS} -C 1,10"), "margrave tune");
    folder.fails(2, &format!("train {CELLS} --gamma 1,10 -o m"), "margrave tune");
    folder.fails(2, &format!("tune {CELLS} -C 1,,10 -o m"), "positive number");
}

#[test]
fn a_quality_column_gets_a_verdict_and_a_weighted_score() {
    let folder = Folder::with_example();
    let tune = format!("tune {CELLS} --uncertainty radius_se -o m");
    let found = folder.run(&format!("{tune} --json")).json();
    assert_eq!(found["score_weights"], json!(["quality"]));
    assert_ne!(found["weighted"]["error"], found["error"]);
    let sentence = found["quality"]["sentence"].as_str().unwrap();
    assert!(sentence.contains("95% interval") && folder.run(&tune).stdout.contains(sentence));

    let lists = "-C 1 --gamma 0.03 --quality-mode margin --quality-strength -1,1";
    let found = folder.run(&format!("{tune} {lists} --score-weights none --json")).json();
    assert_eq!(
        (&found["weighted"], &found["setting"]["quality_mode"]),
        (&Value::Null, &json!("margin"))
    );
    assert_eq!(candidates(&found).len(), 3);
}

#[test]
fn cv_says_whether_its_scores_are_weighted() {
    let folder = Folder::with_example();
    let cv = format!("cv {CELLS} --weight area_mean");
    assert!(folder.run(&cv).stdout.contains("weighted by row weight"));
    assert_eq!(folder.run(&format!("{cv} --json")).json()["score_weights"], json!(["weight"]));
    assert!(!folder.run(&format!("{cv} --score-weights none")).stdout.contains("weighted by"));
}

#[test]
fn the_out_of_fold_predictions_give_the_reported_error() {
    let folder = Folder::with_example();
    let found =
        folder.run(&format!("cv {CELLS} --folds 3 --repeats 2 --predictions p.csv --json")).json();
    let csv = text(&folder, "p.csv");
    let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0][..7], ["row", "repeat", "fold", "label", "prediction", "decision", "score"]);
    assert_eq!((rows.len(), &rows[570][..2]), (1 + 2 * 569, &["0", "1"][..]));
    let fold: Vec<_> = rows.iter().filter(|row| row[1..3] == ["1", "2"]).collect();
    let error = fold.iter().filter(|row| row[3] != row[4]).count() as f64 / fold.len() as f64;
    assert!((found["fold_errors"][5].as_f64().unwrap() - error).abs() < 1e-12);
    assert!(fold.iter().all(|row| row[5].starts_with('-') == (row[4] == "benign")));
}

#[test]
fn the_metric_and_its_positive_class_are_heeded() {
    let folder = Folder::with_example();
    let cv = |flags: &str| folder.run(&format!("cv {CELLS} {flags} --json")).json();
    let (second, first) = (cv("--metric f1"), cv("--metric f1 --positive benign"));
    assert_eq!((&second["positive"], &first["positive"]), (&json!("malignant"), &json!("benign")));
    assert!(first["error"].as_f64() < second["error"].as_f64());
    assert!(cv("--metric roc-auc")["error"].as_f64().unwrap() < 0.01);
    folder.fails(2, &format!("cv {CELLS} --metric f1 --positive odd"), "benign, malignant");
}

#[test]
fn one_table_serves_for_training_and_test_without_overlap() {
    let folder = Folder::with(&[("t.csv", &graded()), ("copy.csv", &graded())]);
    let test = |flags: &str| folder.run(&format!("cv t.csv {flags} --json")).json();
    let found = test("--ignore part,mirror --where gold= --test t.csv --truth gold");
    assert_eq!((&found["rows"], &found["feature_names"]), (&json!(30), &json!(["x"])));
    assert_eq!((&found["test"]["rows"], &found["test"]["error"]), (&json!(10), &json!(0.0)));

    let found = test("--ignore gold --where part=train --test copy.csv --truth mirror");
    assert_eq!(found["feature_names"], json!(["x"]));
    assert_eq!(found["test"]["trained_rows_left_out"], 30);
    assert_eq!((&found["test"]["rows"], &found["test"]["error"]), (&json!(10), &json!(1.0)));

    folder.fails(1, "cv t.csv --features x --test t.csv --truth gold", "also a training row");
    folder.fails(1, "cv t.csv --features x --test t.csv --truth gould", "did you mean");
    folder.fails(2, "cv t.csv --features x --truth gold", "--test");
}

#[test]
fn another_test_file_is_checked_for_copies_and_strange_labels() {
    let other = "label,x\nlow,7\nhigh,99\nodd,-5\n,\n";
    let folder = Folder::with(&[("t.csv", &graded()), ("other.csv", other)]);
    let printed =
        folder.run("tune t.csv --features x --kernel linear --test other.csv -o m --json");
    assert!(printed.stderr.contains("1 of 3 test rows have the same features"));
    assert!(printed.stderr.contains("count as errors: odd"));
    assert_eq!(printed.json()["test"]["error"], 1.0 / 3.0);
}

#[test]
fn libsvm_text_is_tuned_and_tested() {
    let rows = |from: i32| -> String {
        (from..from + 12).map(|x| format!("{} {}:{}\n", x % 3, 1 + x % 3, 50 + x)).collect()
    };
    let folder = Folder::with(&[("a.svm", &rows(0)), ("b.svm", &rows(12))]);
    let found = folder.run("tune a.svm --folds 2 --metric roc-auc --test b.svm -o m --json").json();
    assert_eq!((&found["error"], &found["test"]["rows"]), (&json!(0.0), &json!(12)));
}

#[test]
fn failed_and_limited_candidates_are_marked() {
    let overlap = "x,label\n0,a\n1,b\n2,a\n3,b\n4,a\n5,b\n6,a\n7,b\n8,a\n9,b\n";
    let folder = Folder::with(&[("t.csv", overlap)]);
    let printed = folder.run("tune t.csv --kernel linear -C inf,1 -o m --json");
    assert!(printed.stderr.contains("1 of 2 candidates failed"));
    assert_eq!(candidates(&printed.json())[0]["status"], "failed");
    folder.fails(1, "tune t.csv --kernel linear -C inf -o none", "not separable");
    folder.fails(1, "cv t.csv --folds 11", "10 rows");

    let folder = Folder::with_example();
    let found = folder.exits(3, &format!("tune {CELLS} --max-iter 2 -o m --json")).json();
    assert_eq!(found["refit"]["status"], "iteration-limit");
}

#[test]
fn a_class_that_training_lacks_is_named() {
    let folder = Folder::with(&[("t.csv", &(graded() + "99,rare,,,\n"))]);
    assert!(folder.run("cv t.csv --features x").stderr.contains("the class rare is missing"));
}

#[test]
fn outputs_cannot_replace_inputs_or_each_other() {
    let folder = Folder::with(&[("t.csv", &graded()), ("u.csv", &graded())]);
    folder.fails(2, "cv t.csv --predictions t.csv", "both the input and the output");
    folder.fails(2, "tune t.csv --test u.csv -o u.csv", "both the input and the output");
    folder.fails(2, "tune t.csv --predictions ./m -o m", "one file");
    assert_eq!(folder.file_count(), 2);
}

#[test]
fn a_perceptron_is_validated_and_tuned() {
    let folder = Folder::with_example();
    let found = folder.run(&format!("cv {CELLS} --learner perceptron --json")).json();
    assert!(found["error"].as_f64().unwrap() < 0.08);
    let found = folder.run(&format!("tune {CELLS} --learner perceptron -o m --json")).json();
    assert_eq!((candidates(&found).len(), &found["setting"]["learner"]), (3, &json!("perceptron")));
    assert_eq!(folder.run("predict m cells.csv").stdout.lines().count(), 570);
}
