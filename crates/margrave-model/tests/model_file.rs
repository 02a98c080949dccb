//! Model files keep every bit, and damaged ones are refused.

use margrave::{
    ClassWeight, Dataset, Kernel, Label, Labels, Matrix, Perceptron, Quality, QualityMode,
    RowOrder, RunOptions, Scaling, Svm, Target, Targets,
};
use margrave_model::Model;
use margrave_model::internal::Fitted;
use sha2::{Digest, Sha256};

/// Written by `margrave train version-1.csv --kernel linear -C inf`. It must never be rewritten.
const VERSION_1: &[u8] = include_bytes!("fixtures/version-1.model");

/// Written by `margrave train version-1.csv --learner perceptron --scale quantile`. Nor must this.
const PERCEPTRON: &[u8] = include_bytes!("fixtures/version-1-perceptron.model");

const POINTS: [f64; 12] = [0.1, 0.0, 0.3, 1.0, 2.0, 0.7, 2.1, 0.0, 4.0, 3.0, 5.0, 1.0 / 3.0];

fn fit(svm: Svm, features: Matrix, labels: [Label; 3]) -> Model {
    let labels = Labels::new([0, 0, 1, 1, 2, 2].map(|class| labels[class].clone()));
    let quality = Quality::new([0.0, 0.01, 0.02, 0.0, 0.03, 0.01]);
    let data = Dataset::new(features, labels).unwrap().with_quality(quality).unwrap();
    Model::from(svm.fit(&data, &RunOptions::default()).unwrap())
}

fn refusal(bytes: &[u8]) -> String {
    Model::from_bytes(bytes).unwrap_err().to_string()
}

/// A model of any format is written in the newest, and loses nothing.
fn assert_survives_rewriting(model: &Model) {
    let bytes = model.to_bytes().unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains(r#"format_version\":3"#));
    assert_eq!(format!("{:?}", Model::from_bytes(&bytes).unwrap()), format!("{model:?}"));
}

fn with_new_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let end = bytes.len() - 32;
    let checksum = Sha256::digest(&bytes[..end]);
    bytes[end..].copy_from_slice(&checksum);
    bytes
}

fn edited(from: &str, to: &str) -> Vec<u8> {
    let at = VERSION_1.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
    [&VERSION_1[..at], to.as_bytes(), &VERSION_1[at + from.len()..]].concat()
}

#[test]
fn every_kind_of_model_comes_back_bit_for_bit() {
    let dense = Matrix::dense(&POINTS, 6, 2).unwrap();
    let single = Matrix::dense(POINTS.map(|value| value as f32).to_vec(), 6, 2).unwrap();
    let row_starts = vec![0, 2, 4, 6, 8, 10, 12];
    let sparse = Matrix::sparse(row_starts, [3, 900].repeat(6), &POINTS, 2000).unwrap();
    let dot = |i: usize, j: usize| (0..2).map(|k| dense.get(i, k) * dense.get(j, k)).sum();
    let gram =
        Matrix::dense((0..36).map(|n| dot(n / 6, n % 6)).collect::<Vec<f64>>(), 6, 6).unwrap();
    let words = || ["a", "=\"b\"\n", "猫"].map(Label::from);
    let svm = Svm::default;
    let given = ClassWeight::Given(vec![(0.1.into(), 0.1 + 0.2)]);
    let cases = [
        (svm().scaling(Scaling::Quantile), &sparse, words()),
        (svm().scaling(Scaling::Standard).class_weight(ClassWeight::Balanced), &dense, words()),
        (svm().c(f64::INFINITY).quality_mode(QualityMode::Margin), &sparse, words()),
        (
            svm().kernel(Kernel::Linear).class_weight(given),
            &single,
            [0.1, 1e300, -2.5].map(Label::from),
        ),
        (
            svm().kernel(Kernel::poly(2, 1.0 / 3.0, 0.7)).quality_mode(QualityMode::VqQuadratic),
            &dense,
            [i64::MIN, 0, i64::MAX].map(Label::from),
        ),
        (svm().kernel(Kernel::sigmoid(0.1, -0.3)), &dense, [true.into(), false.into(), 2.into()]),
        (svm().kernel(Kernel::laplacian(0.3)), &dense, words()),
        (svm().kernel(Kernel::Tanimoto), &sparse, words()),
        (svm().kernel(Kernel::Precomputed).quality_mode(QualityMode::Vq), &gram, words()),
    ];
    for (svm, features, labels) in cases {
        let saved = fit(svm, features.view(), labels);
        let bytes = saved.to_bytes().unwrap();
        let loaded = Model::from_bytes(&bytes).unwrap();
        assert_eq!(loaded.fitted.as_svm().unwrap().parts(), saved.fitted.as_svm().unwrap().parts());
        assert_eq!(loaded.to_bytes().unwrap(), bytes);
        let values = |file: &Model| {
            file.fitted.as_svm().unwrap().decision_values(features, &RunOptions::default())
        };
        assert_eq!(values(&loaded).unwrap(), values(&saved).unwrap());
        safetensors::SafeTensors::deserialize(&bytes).unwrap();
    }
}

#[test]
fn the_version_1_fixture_opens_and_predicts() {
    let file = Model::from_bytes(VERSION_1).unwrap();
    assert_eq!(file.schema.features.as_deref().unwrap(), ["x"]);
    assert_eq!(file.schema.label.as_deref(), Some("label"));
    assert_eq!(file.fitted.classes(), ["a", "b", "c"].map(Label::from));
    assert_eq!(file.fitted.as_svm().unwrap().settings().c, f64::INFINITY);
    // The classes lie at 0 and 1, 3 and 4, 8 and 9, so the three boundaries are at 2, 4.5 and 6.
    let row = Matrix::dense(&[5.0], 1, 1).unwrap();
    let values =
        file.fitted.as_svm().unwrap().decision_values(&row, &RunOptions::default()).unwrap();
    for (value, expected) in values.iter().zip([3.0, 0.5 / 3.5, -0.5]) {
        assert!((value - expected).abs() < 2e-3, "{values:?}");
    }
    assert_eq!(file.fitted.as_svm().unwrap().predict(&row).unwrap(), [&Label::from("b")]);
}

#[test]
fn perceptrons_come_back_bit_for_bit() {
    let features = Matrix::dense(&POINTS, 6, 2).unwrap();
    let seeded = Perceptron::default().order(RowOrder::Random).seed(u64::MAX).target_error(0.1);
    let given =
        Perceptron::default().threshold(false).start([([0.1, 0.2], 0.0), ([0.3, 0.4], 0.0)]);
    for (settings, targets) in [
        (seeded.scaling(Scaling::Quantile), Labels::new([1, 2, 3, 1, 2, 3]).into()),
        (given, Targets::values([0.0, 1.0, 1.0].repeat(4), 2).unwrap()),
    ] {
        let data = Dataset::new(features.view(), targets).unwrap();
        let saved = settings.fit(&data, &RunOptions::default()).unwrap();
        let file = Model::from(saved.clone());
        let loaded = Model::from_bytes(&file.to_bytes().unwrap()).unwrap();
        assert!(matches!(loaded.fitted, Fitted::Perceptron(model) if *model == saved));
    }
}

#[test]
fn the_perceptron_fixture_opens_and_predicts() {
    let model = Model::from_bytes(PERCEPTRON).unwrap();
    assert_eq!(model.classes(), ["a", "b", "c"].map(Label::from));
    // No threshold parts b from the classes on both sides of it, so only those are certain.
    let rows = Matrix::dense(&[0.0, 900.0], 2, 1).unwrap();
    assert_eq!(model.predict_indices(&rows, &RunOptions::default()).unwrap(), [0, 2]);
}

#[test]
fn every_truncation_and_every_altered_byte_is_refused() {
    for position in 0..VERSION_1.len() {
        let expected = if position < 36 { "not a margrave model" } else { "cut short" };
        assert!(refusal(&VERSION_1[..position]).contains(expected), "{position}");
        let mut altered = VERSION_1.to_vec();
        altered[position] ^= 1;
        assert!(Model::from_bytes(&altered).is_err(), "{position}");
    }
    assert!(refusal(&[VERSION_1, b"\n"].concat()).contains("checksum"));
}

#[test]
fn nonsense_under_a_valid_checksum_is_refused_or_harmless() {
    let row = Matrix::dense(&[5.0], 1, 1).unwrap();
    let mut refused = 0;
    let positions = |file: &'static [u8]| (0..file.len()).map(move |position| (file, position));
    let files = [VERSION_1, PERCEPTRON, include_bytes!("fixtures/version-3.model")];
    for (file, position) in files.into_iter().flat_map(positions) {
        for byte in [0, b'9', 0xff] {
            let mut altered = file.to_vec();
            altered[position] = byte;
            match Model::from_bytes(&with_new_checksum(altered)) {
                Ok(file) => {
                    assert!(file.predict(&row).map_or(true, |own| own.len() == 1));
                    assert!(file.predict_set(&row, 0.5).map_or(true, |own| own.len() == 1));
                    assert!(file.novelty(&row).map_or(true, |own| own.len() == 1));
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > VERSION_1.len());
}

/// Written by `margrave train version-3-table.csv --kernel laplacian --feature-weights learn --loss
/// squared-hinge -C 8`, and never to be rewritten. The simulated class is that of the weekend, or else
/// of a missing x.
#[test]
fn the_fixture_of_a_table_opens_and_predicts() {
    let file = Model::from_bytes(include_bytes!("fixtures/version-3-table.model")).unwrap();
    assert_survives_rewriting(&file);
    // 2024-01-03 was a Wednesday.
    let rows = [19725.0, 1.0, 19725.0, f64::NAN, 19728.0, 1.0];
    let found = file.predict(&Matrix::dense(&rows, 3, 2).unwrap()).unwrap();
    assert_eq!(found, ["plain", "gap", "weekend"].map(Label::from).each_ref());
}

/// Written by `margrave train version-3-table.csv --kernel laplacian --feature-weights learn --loss
/// squared-hinge -C 8 --blend 0.25 --blend-C 2 --blend-gamma 0.125`, and never to be rewritten.
#[test]
fn the_fixture_of_a_blend_opens_whole() {
    let file = Model::from_bytes(include_bytes!("fixtures/version-3-blend.model")).unwrap();
    assert_survives_rewriting(&file);
    let (svm, rows) = (file.svm().unwrap(), [19725.0, 1.0, 19725.0, f64::NAN, 19728.0, 1.0]);
    assert_eq!(svm.settings().blend, Svm::default().blend(0.25, 2.0, 0.125).blend);
    assert_eq!(svm.second().unwrap().settings().kernel, Kernel::rbf(0.125));
    let found = file.predict(&Matrix::dense(&rows, 3, 2).unwrap()).unwrap();
    assert_eq!(found, ["plain", "gap", "weekend"].map(Label::from).each_ref());
}

#[test]
fn newer_and_foreign_files_are_told_apart() {
    assert!(refusal(&edited(r#"version\":1"#, r#"version\":4"#)).contains("newer margrave"));
    assert!(refusal(&with_new_checksum(edited("svc", "xyz"))).contains("newer margrave"));
    assert!(refusal(&edited("margrave", "whatever")).contains("not a margrave model"));
}

#[test]
fn a_custom_kernel_is_refused_and_the_earlier_file_stays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.model");
    Model::from_bytes(VERSION_1).unwrap().save(&path).unwrap();
    let earlier = std::fs::read(&path).unwrap();

    let kernel = Kernel::custom(|u: &[f64], v: &[f64]| u[0] * v[0]);
    let features = Matrix::dense(&POINTS, 6, 2).unwrap();
    let custom = fit(Svm::default().kernel(kernel), features, [1, 2, 3].map(Label::from));
    assert!(custom.save(&path).unwrap_err().to_string().contains("custom kernel"));
    assert_eq!(std::fs::read(&path).unwrap(), earlier);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn stored_encodings_probabilities_and_regressions_open_whole() {
    let open = |name: &str| {
        let bytes =
            std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let file = Model::from_bytes(&bytes).unwrap();
        assert_survives_rewriting(&file);
        file
    };
    let (options, encoded) = (RunOptions::default(), open("version-1-encoded.model"));
    assert_eq!(encoded.schema.categories[&1], ["blue; dark", "green", "red"]);
    let row = Matrix::dense(&[f64::NAN, 0.0], 1, 2).unwrap();
    let shares = encoded.fitted.as_svm().unwrap().probabilities(&row, &options).unwrap();
    assert!((shares[1] - 0.437_788_494_772_944).abs() < 1e-9);

    let row = Matrix::dense(&[2.0, 2.0, 0.0], 1, 3).unwrap();
    let values = open("version-1-svr.model").fitted.decision_values(&row, &options).unwrap();
    assert!((values[0] - 1.9).abs() < 1e-9);
}

/// Written by `margrave train version-2.jsonl --learner linear-svc -C 100`, and never to be rewritten.
#[test]
fn the_version_2_fixture_opens_and_predicts() {
    let bytes = include_bytes!("fixtures/version-2-linear.model");
    let file = Model::from_bytes(bytes).unwrap();
    assert_survives_rewriting(&file);
    assert_eq!(file.schema.vectors, [("point".into(), 0..2)]);
    assert_eq!(file.linear().unwrap().settings().scaling, Scaling::Whole);
    let rows = Matrix::dense(&[0.0, 0.0, 1.0, 9.0, 0.0, 1.0, 0.0, 9.0, 1.0], 3, 3).unwrap();
    assert_eq!(file.predict(&rows).unwrap(), ["a", "b", "c"].map(Label::from).each_ref());
}

/// Written by `margrave tune version-2-errors.csv --errors x=x_err --errors-mode both --basis 6 -C 1
/// --gamma 0.3 --folds 3 --target recall=1`, and never to be rewritten.
#[test]
fn the_fixture_with_error_bars_a_basis_and_a_threshold_opens_and_predicts() {
    let bytes = include_bytes!("fixtures/version-2-errors.model");
    let file = Model::from_bytes(bytes).unwrap();
    assert_survives_rewriting(&file);
    assert_eq!(file.threshold().unwrap().target, None);
    assert_eq!(
        (&file.schema.errors[..], file.svm().unwrap().settings().basis),
        (&[0][..], Some(6))
    );
    assert_eq!(file.threshold().unwrap().positive, "yes".into());
    // The second row's x is too uncertain to count.
    let rows = Matrix::dense(&[0.0, 1.0, 0.1, -9.0, 5.0, 90.0], 2, 3).unwrap();
    assert_eq!(file.predict(&rows).unwrap(), ["no", "yes"].map(Label::from).each_ref());
}

/// Written by Python, and never to be rewritten. With `table = pandas.read_csv("version-1.csv")`:
/// `model = tune(table, "label", C=1, gamma=1, folds=2, target="recall=1", positive="b").model`, then
/// `model.set_params(break_ties=True, max_iter=500).save("version-3.model")`.
#[test]
fn the_version_3_fixture_opens_and_predicts() {
    let file = Model::from_bytes(include_bytes!("fixtures/version-3.model")).unwrap();
    assert_survives_rewriting(&file);
    assert_eq!(file.threshold().unwrap().target, Some(Target::Recall(1.0)));
    assert!(file.svm().unwrap().settings().break_ties);
    assert_eq!(file.arguments["max_iter"], 500);
    let far = Matrix::dense(&[99.0], 1, 1).unwrap();
    assert_eq!(file.novelty(&far).unwrap(), [1.0]);
    assert_eq!(file.predict_set(&far, 0.8).unwrap().len(), 1);
    let rows = Matrix::dense(&[0.0, 3.5, 9.0], 3, 1).unwrap();
    assert_eq!(file.predict(&rows).unwrap(), ["a", "b", "c"].map(Label::from).each_ref());
}
