//! The other learners, and `convert`. The Python tests check both against LIBSVM itself.

use serde_json::json;

use crate::{Folder, LINE};

#[test]
fn a_regression_is_tuned_scored_and_refuses_what_does_not_apply() {
    let rows: String =
        (0..80).map(|x| format!("{x},{}\n", 1e6 * (f64::from(x) / 9.0).sin())).collect();
    let folder = Folder::with(&[("d", &format!("x,label\n{rows}")), ("words", LINE)]);
    let found = folder.run("tune d --learner svr -o m --json").json();
    assert!(found["metric"] == "rmse" && found["error"].as_f64().unwrap() < 1e5);
    assert!(folder.run("predict m d --json").json()["r2"].as_f64().unwrap() > 0.98);
    folder.fails(
        1,
        "train words --learner svr -o m",
        r#"line 2, column "label": "low" is not a finite number"#,
    );
    for flags in ["--nu 0.2", "--probability", "--class-weight balanced", "--metric f1"] {
        folder.fails(2, &format!("cv d --learner svr {flags}"), "does not apply");
    }
}

#[test]
fn a_one_class_model_needs_no_label() {
    let folder = Folder::with(&[("d", "x\n0\n1\n2\n3\n4\n"), ("t", "x\n2\n50\n")]);
    folder.run("train d --learner one-class --nu 0.3 --gamma 0.1 -o m");
    assert_eq!(folder.run("predict m t").stdout, "prediction\n1\n-1\n");
    let tuned = folder.run("tune d --learner one-class --nu 0.3 -o m --json");
    assert!(tuned.stderr.contains("nothing to choose"));
    assert_eq!(tuned.json()["setting"]["nu"], 0.3);
}

#[test]
fn what_libsvm_cannot_hold_goes_beside_the_model_or_is_refused() {
    let folder = Folder::with(&[("d", LINE), ("s", "0 1:0\n1 1:1\n")]);
    folder.run("train d -o m");
    let written = folder.run("convert m -o m.libsvm --json").json()["written"].clone();
    assert_eq!(written, json!(["m.libsvm", "m.libsvm.range", "m.libsvm.json"]));
    assert_eq!(folder.run("predict m.libsvm d").stdout, folder.run("predict m d").stdout);
    folder.run("convert m.libsvm -o again");
    let values = |model: &str| folder.run(&format!("predict {model} d --decision-values")).stdout;
    assert_eq!(values("again"), values("m"));

    folder.run("train s -o plain");
    let earlier = folder.read("m.libsvm.json");
    folder.run("convert plain -o m.libsvm");
    assert_eq!(folder.run("convert m.libsvm -o again").stderr, "");
    folder.write("m.libsvm.json", &earlier);
    assert!(folder.run("convert m.libsvm -o again").stderr.contains("belongs to another model"));
    let text = folder.read("m.libsvm");
    folder.write("m.libsvm", &text[..text.len() - 2]);
    folder.fails(1, "convert m.libsvm -o again", "line");

    folder.run("train d --scale quantile -o m");
    folder.fails(1, "convert m -o other.libsvm", "cannot hold quantile scaling");
}
