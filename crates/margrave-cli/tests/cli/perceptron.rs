use margrave::{Dataset, Matrix, Perceptron, RunOptions, Targets};
use margrave_model::Model;
use serde_json::json;

use crate::{Folder, LINE};

const EXAMPLE: &str = "train cells.csv --label diagnosis --learner perceptron -o m";

#[test]
fn a_perceptron_trains_predicts_and_is_inspected() {
    let folder = Folder::with_example();
    let trained = folder.run(&format!("{EXAMPLE} --steps 3000 --seed 4 --json")).json();
    assert!(trained["training_accuracy"].as_f64().unwrap() > 0.95);
    let predicted = folder.run("predict m cells.csv --json").json();
    assert_eq!(predicted["accuracy"], trained["training_accuracy"]);
    let summary = folder.run("inspect m --json").json();
    let expected = json!({"learner": "perceptron", "seed": 4, "iterations": 3000, "units": 1});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&summary[key], value));
    let missed = folder.exits(3, &format!("{EXAMPLE} --steps 10 --target-error 0"));
    assert!(missed.stderr.contains("--steps"));
}

#[test]
fn flags_of_the_other_learner_are_refused() {
    let folder = Folder::with(&[("d", LINE)]);
    for flag in ["-C 1", "--kernel rbf", "--class-weight balanced", "--tol 0.1"] {
        folder.fails(
            2,
            &format!("train d -o m --learner perceptron {flag}"),
            "does not apply to --learner",
        );
    }
    folder.fails(2, "train d -o m --learner perceptron --features x --quality x", "quality");
    folder.fails(2, "train d -o m --steps 5", "does not apply to --learner");
}

#[test]
fn several_outputs_are_printed_as_columns() {
    let folder = Folder::with(&[("t", "x\n1\n0\n")]);
    let targets = Targets::values([0.0, 1.0, 1.0, 0.0], 2).unwrap();
    let data = Dataset::new(Matrix::dense(&[0.0, 1.0], 2, 1).unwrap(), targets).unwrap();
    let model = Perceptron::default().fit(&data, &RunOptions::default()).unwrap();
    Model::from(model).save(folder.0.path().join("m")).unwrap();
    assert_eq!(folder.run("predict m t").stdout, "prediction_0,prediction_1\n1,0\n0,1\n");
    assert_eq!(
        folder.run("predict m t --json").json()["predictions"],
        json!([{"prediction_0": 1, "prediction_1": 0}, {"prediction_0": 0, "prediction_1": 1}])
    );
}
