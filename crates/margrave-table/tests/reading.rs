//! From the text of a file to a training set, and to rows to predict.

use std::io::Write;

use margrave::{Input, Label, Matrix, Quality, Schema};
use margrave_table::Result;
use margrave_table::internal::{Data, Missing, Query, ReadOptions, Reader, Roles, Training};

fn data(content: &[u8], label: &str) -> Result<Data> {
    Reader::new(content, "f", &ReadOptions::default().keeping([label]))?.all()
}

fn read_as(content: impl AsRef<[u8]>, roles: &Roles) -> Result<Training> {
    roles.apply(&mut data(content.as_ref(), roles.label_name())?, false)
}

fn read(content: impl AsRef<[u8]>) -> Training {
    read_as(content, &Roles::default()).unwrap()
}

#[track_caller]
fn refused_as(content: impl AsRef<[u8]>, roles: &Roles, expected: &str) {
    let message = read_as(content, roles).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[track_caller]
fn refused(content: impl AsRef<[u8]>, expected: &str) {
    refused_as(content, &Roles::default(), expected);
}

fn cells(matrix: &Matrix) -> Vec<Vec<f64>> {
    let row = |row| (0..matrix.columns()).map(|column| matrix.get(row, column)).collect();
    (0..matrix.rows()).map(row).collect()
}

fn labels(training: &Training) -> Vec<Label> {
    let labels = training.dataset.targets().labels().unwrap();
    labels.indices().iter().map(|&class| labels.classes()[class].clone()).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut writer =
        niffler::get_writer(Box::new(&mut packed), niffler::Format::Gzip, niffler::Level::Six)
            .unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    drop(writer);
    packed
}

/// What a model that was trained on this text knows of it: the schema, and how many features it has.
fn fitted(text: &str) -> (Schema, usize) {
    let training = read(text);
    (training.schema, training.dataset.features().columns())
}

fn query((schema, width): &(Schema, usize), text: &str) -> Result<Query> {
    Query::new(
        data(text.as_bytes(), "label")?,
        Input::new(schema, *width, false, false).into(),
        None,
    )
}

#[test]
fn libsvm_text_has_comments_signs_and_empty_rows() {
    let training = read("# title, here\n-1\n+1 qid:7 3:-2 1:.5 # note\r\n\n1.0\t2:1e-3 \n");
    assert_eq!(cells(training.dataset.features()), [[0., 0., 0.], [0.5, 0., -2.], [0., 1e-3, 0.]]);
    assert_eq!(labels(&training), [-1, 1, 1].map(Label::from));
    assert_eq!(training.origin.lines, [2, 3, 5]);
}

#[test]
fn libsvm_faults_name_the_line_and_the_token() {
    for (line, fault) in [
        ("1 2:x", r#"feature 2 is "x""#),
        ("1 2:0,5", r#"feature 2 is "0,5""#),
        ("1 2:nan", r#"feature 2 is "nan""#),
        ("1 2:1e999", r#"feature 2 is "1e999""#),
        ("1 2:", r#"feature 2 is """#),
        ("1 2", r#""2" is not an index:value pair"#),
        ("1 -2:1", r#"the index in "-2:1""#),
        ("1 99999999999:1", r#"the index in "99999999999:1""#),
        ("1 2:1 1:1 2:3", "feature 2 is given twice"),
        ("1:1 2:1", "the label is missing"),
        ("nan 1:1", "the label is missing"),
        ("1,2 1:1", r#"the label "1,2" is not a number"#),
    ] {
        refused(format!("0 1:1\n\n{line}\n"), &format!("f, line 3: {fault}"));
    }
}

#[test]
fn libsvm_indices_mean_in_prediction_what_they_meant_in_training() {
    let from_zero = fitted("0 0:1\n1 1:1\n");
    assert_eq!(cells(&query(&from_zero, "1:5\n").unwrap().features), [[0., 5.]]);

    let from_one = fitted("0 1:1\n1 2:1\n");
    assert_eq!(cells(&query(&from_one, "0 1:5\n").unwrap().features), [[5., 0.]]);
    let wider = query(&from_one, "0 0:7 1:5 3:6\n").unwrap();
    assert_eq!(cells(&wider.features), [[5., 0., 6., 7.]]);
    assert!(wider.warnings[0].contains("index 0"));
}

#[test]
fn saved_forms_of_a_table_read_alike() {
    let clean = "a,b,label\n1,2.5,x\n-3,4e1,y\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [
        clean.into(),
        gzip(clean),
        utf16,
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', ",\n\n,,,\n").into(),
        clean.replace(',', " , ").into(),
        clean.trim_end().into(),
        ",\"a\",\"b\",\"label\"\n0,\"1\",2.5,\"x\"\n1,-3,40,\"y\"\n".into(),
    ] {
        let training = read(content);
        assert_eq!(cells(training.dataset.features()), [[1., 2.5], [-3., 40.]]);
        assert_eq!(labels(&training), ["x", "y"].map(Label::from));
        assert_eq!(training.schema.features.unwrap(), ["a", "b"]);
    }
}

#[test]
fn table_labels_are_integers_only_if_that_keeps_their_spelling() {
    let of = |a: &str, b: &str| labels(&read(format!("x,label\n0,{a}\n1,{b}\n")));
    assert_eq!(of("-1", "10"), [-1, 10].map(Label::from));
    for pair in [["+1", "-1"], ["007", "8"], ["1.0", "2.0"], ["None", "mild"], ["é", "猫"]] {
        assert_eq!(of(pair[0], pair[1]), pair.map(Label::from));
    }
    assert_eq!(of("1.0", "1"), [1, 1].map(Label::from));
    assert!(read("x,label\n0,1.1\n1,1.10\n").warnings[0].contains("two classes"));
}

#[test]
fn a_stray_label_is_pointed_out() {
    let table = format!("x,label\n{}", "0,yes\n1,no\n".repeat(5));
    assert!(read(&table).warnings.is_empty());
    assert!(read(table + "5,Total\n").warnings[0].contains(r#"as a class: "Total""#));
}

#[test]
fn table_faults_name_the_line_the_column_and_the_value() {
    for (row, fault) in [
        ("1 kg,1", r#"line 5, column "x": "1 kg" is not a number"#),
        (",1", r#"line 5, column "x": the value is missing"#),
        ("NA,1", r#"line 5, column "x": the value is missing ("NA")"#),
        ("inf,1", r#"line 5, column "x": the value is inf"#),
        ("1,", r#"line 5, column "label": the label is missing"#),
        ("1,NaN", r#"line 5, column "label": the label is missing ("NaN")"#),
        ("1,5,1", "line 5: this row has 3 cells but the header has 2"),
        ("1,\"1", "line 5: a quote opens here"),
    ] {
        for end in ["\n", "\r\n"] {
            let content = format!("x,label\n\"0\n\",0\n\n{row}\n2,1\n").replace('\n', end);
            refused_as(content, &Roles { missing: Missing::Error, ..Roles::default() }, fault);
        }
    }
}

#[test]
fn files_that_are_no_table_are_refused() {
    refused("", "empty");
    refused("x,label\n", "no rows");
    refused("x,x,label\n1,2,3\n", r#"both named "x""#);
    refused(b"PK\x03\x04\0\0", "no xlsx workbook");
    refused(b"\x89PNG\r\n\x1a\n\0\0\0\r", "not a text file");
    let whole = gzip("x,label\n1,a\n2,b\n");
    refused(&whole[..whole.len() - 6], "cut short");
}

#[test]
fn roles_decide_the_features() {
    let table = "id,a,b,w,err,class\nr1,1,2,3,0.1,x\nr2,4,5,0,0.2,y\n";
    let roles = Roles {
        label: Some("class".into()),
        ignore: vec!["id".into()],
        weight: Some("w".into()),
        uncertainty: vec!["err".into()],
        ..Roles::default()
    };
    let training = read_as(table, &roles).unwrap();
    assert_eq!(training.schema.features.unwrap(), ["a", "b"]);
    assert_eq!(training.dataset.weights().unwrap(), [3., 0.]);
    assert_eq!(training.dataset.quality(), Some(&Quality::uncertainty([0.1, 0.2])));

    let with = |features: &str| Roles { features: vec![features.into()], ..roles.clone() };
    let both = read_as(table, &with("err,a")).unwrap();
    assert_eq!(cells(both.dataset.features()), [[0.1, 1.], [0.2, 4.]]);
    refused_as(table, &with("a,class"), "both the label and a feature");
    refused_as(table, &with("Errr"), r#"did you mean "err"?"#);
    refused_as(table.replace(",0,", ",-1,"), &roles, r#"line 3, column "w": the value is -1"#);
    refused_as("1 1:1\n", &roles, "no named columns");
}

#[test]
fn prediction_matches_columns_by_name() {
    let file = fitted("a,b,label\n0,0,1\n1,1,2\n");
    let rows = query(&file, "b,note,label,a\n1,x,1.0,2\n3,y,,4\n5,z,9,6\n").unwrap();
    assert_eq!(cells(&rows.features), [[2., 1.], [4., 3.], [6., 5.]]);

    let message = query(&file, "a,bb\n1,2\n").unwrap_err().to_string();
    assert!(message.contains(r#"lacks: "b"; is "bb" meant?"#), "{message}");
}

#[test]
fn a_model_without_names_takes_columns_in_order() {
    let file = fitted("0 1:1\n1 2:1\n");
    assert_eq!(cells(&query(&file, "p,label,q\n1,0,2\n").unwrap().features), [[1., 2.]]);
    assert!(query(&file, "p,q,r\n1,2,3\n").unwrap_err().to_string().contains("has 2 features"));
    assert_eq!(cells(&query(&file, "0,1\n3,4\n").unwrap().features), [[0., 1.], [3., 4.]]);
}
