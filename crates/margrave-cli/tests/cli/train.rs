use serde_json::json;

use crate::{Folder, LINE};

const EXAMPLE: &str = "train cells.csv --label diagnosis --uncertainty radius_se -o m";

#[test]
fn the_example_trains_and_inspect_repeats_its_summary() {
    let folder = Folder::with_example();
    let trained = folder.run(EXAMPLE);
    assert_eq!(trained.stderr, "");
    for expected in
        ["569", "29: radius_mean, ", "benign, malignant", "converged", "training accuracy"]
    {
        assert!(trained.stdout.contains(expected), "{}", trained.stdout);
    }
    let inspected = folder.run("inspect m");
    assert!(
        inspected.stdout.contains("duality gap")
            && inspected.stdout.lines().all(|line| trained.stdout.contains(line))
    );

    let summary = folder.run(&format!("{EXAMPLE} --json")).json();
    assert_eq!(summary["scale"], "standard");
    assert_eq!(summary["quality_mode"], "weight");
    assert!(summary["violation"].as_f64().unwrap() <= 2e-3);
    assert!(summary["training_accuracy"].as_f64().unwrap() > 0.97);
    let predicted = folder.run("predict m cells.csv --json").json();
    assert_eq!(predicted["accuracy"], summary["training_accuracy"]);
}

#[test]
fn the_file_does_not_depend_on_the_run_or_the_threads() {
    let folder = Folder::with_example();
    folder.run(&format!("{EXAMPLE}1 --threads 1"));
    folder.run(&format!("{EXAMPLE}2 --threads 2"));
    assert_eq!(folder.read("m1"), folder.read("m2"));
}

#[test]
fn flags_reach_the_model() {
    let folder = Folder::with(&[("d", "-1 1:0\n-1 1:1\n+1 1:2\n+1 1:3\n")]);
    let flags = "--kernel poly --degree 2 --gamma 0.5 --coef0 -1e-2 -C 7 --class-weight -1=2,+1=3";
    folder.run(&format!("train d -o m {flags} --tol 1e-5"));
    let summary = folder.run("inspect m --json").json();
    let expected = json!({
        "kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": -0.01, "C": 7.0, "tol": 1e-5,
        "classes": [-1, 1], "class_weights": [2.0, 3.0], "scale": "none", "rows": 4, "features": 1,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&summary[field], value, "{field}");
    }

    // w = 2, so the objective is ½‖w‖² = 2.
    let hard = folder.run("train d -o m --kernel linear -C inf --json").json();
    assert_eq!((&hard["C"], &hard["support_vectors"]), (&json!("inf"), &json!(2)));
    assert!((hard["objective"].as_f64().unwrap() - 2.0).abs() < 1e-6);
}

#[test]
fn a_limit_exits_with_3_and_marks_the_model() {
    let folder = Folder::with_example();
    for (flag, status) in [("--max-iter 3", "iteration-limit"), ("--time-limit 1e-9", "time-limit")]
    {
        let printed = folder.exits(3, &format!("{EXAMPLE} {flag}"));
        assert!(printed.stderr.contains("before it converged"));
        assert_eq!(folder.run("inspect m --json").json()["status"], status);
        assert!(folder.run("predict m cells.csv").stderr.contains("before it converged"));
    }
}

#[test]
fn a_failed_fit_names_the_lines_and_writes_nothing() {
    let folder = Folder::with(&[("d", "x,label\n0,a\n\n0,b\n1,b\n"), ("old", "earlier")]);
    folder.fails(1, "train d -C inf -o new", "d, lines 2, 4: not separable");
    folder.fails(1, "train d -C inf -o old", "not separable");
    assert_eq!((folder.file_count(), folder.read("old")), (2, b"earlier".into()));
}

#[test]
fn a_bad_output_is_refused_before_the_data_is_read() {
    let folder = Folder::with(&[("d", "not data")]);
    folder.fails(1, "train d -o absent/m", "cannot write absent/m");
    folder.fails(1, "train d -o .", "cannot write .");
    folder.fails(2, "train d -o ./d", "both the input and the output");
    assert_eq!(folder.read("d"), b"not data");
}

#[test]
fn bad_usage_exits_with_2_and_bad_data_with_1() {
    let folder = Folder::with(&[("d", LINE), ("q", "x,q,y\n0,1,a\n1,2,b\n"), ("one", "1 1:1\n")]);
    for (status, arguments, message) in [
        (2, "d -C -1", "positive"),
        (2, "d -C nan", "positive"),
        (2, "d --gamma wide", "scale, auto"),
        (2, "d --threads 0", "--threads"),
        (2, "d --class-weight hgih=2", "the classes are high, low"),
        (2, "q", "--label"),
        (2, "q --label y --quality q --uncertainty q", "cannot be used with"),
        (2, "q --label y --quality q -C inf", "margin"),
        (1, "d --label lable", r#"did you mean "label"?"#),
        (1, "one", "class"),
        (1, "absent", "cannot read absent"),
    ] {
        folder.fails(status, &format!("train {arguments} -o m"), message);
    }
    assert_eq!(folder.file_count(), 3);
}

#[test]
fn warnings_go_to_stderr_unless_quiet() {
    let folder = Folder::with(&[("d", "x,e,label\n0,,a\n1,-1,a\n2,1,b\n3,2,b\n")]);
    let command = "train d --uncertainty e --degree 2 -o m --json";
    let printed = folder.run(command);
    for warning in ["1 quality value is missing", "negative", "--degree has no effect"] {
        assert!(printed.stderr.contains(warning), "{}", printed.stderr);
    }
    assert_eq!(printed.json()["status"], "converged");
    assert_eq!(folder.run(&format!("{command} --quiet")).stderr, "");
}

#[test]
fn where_splits_one_table_into_training_and_test_rows() {
    let table = "x,part,label\n0,fit,a\n9,test,\n1,fit,a\n2,fit,b\n1e9,fit,b\n0.5,test,\n";
    let folder = Folder::with(&[("d", table)]);
    let summary = folder.run("train d --where part=fit --scale quantile -o m --json").json();
    assert_eq!((&summary["rows"], &summary["feature_names"]), (&json!(4), &json!(["x"])));
    assert_eq!(folder.run("predict m d --where label=").stdout, "prediction\nb\na\n");
    folder.fails(1, "train d --where part=train -o m", r#"holds "fit", "test""#);
    folder.fails(2, "train d --where part -o m", "COL=VALUE");
}
