//! Tables as people save them.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::Folder;

const CLEAN: &str = "mass,wing span,label\n1.5,20,café\n2.25,-3,café\n7,1e-2,thé\n8.125,40,thé\n";

pub fn packed(text: &[u8], format: niffler::Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    niffler::get_writer(Box::new(&mut bytes), format, niffler::Level::One)
        .unwrap()
        .write_all(text)
        .unwrap();
    bytes
}

fn each_line(change: impl Fn(usize, &str) -> String) -> String {
    CLEAN.lines().enumerate().map(|(at, line)| change(at, line) + "\n").collect()
}

fn saved_forms() -> Vec<Vec<u8>> {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace("wing span", "\"wing span\"").replace(',', " \t "),
        format!("sep=;\n{german}"),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("Birds, spring 2024\n\n{CLEAN}"),
        format!("Birds;;\r\nSite;North;\r\n;;\r\n{german};;\r\n"),
        format!("# mass, in grams, and span\n{CLEAN}# end\n"),
        CLEAN.replace("-3", "−3").replace(",label", ",  label "),
        each_line(|_, line| format!("\"{}\"", line.replace(',', "\",\"").replace('.', ","))),
        each_line(|_, line| format!("{line},,\n")),
        each_line(|at, line| if at == 0 { line.into() } else { format!("{line},") }),
        each_line(|at, line| if at == 0 { format!(",{line}") } else { format!("{at},{line}") }),
        each_line(|at, line| if at == 0 { line.into() } else { format!("\"{at}\",{line}") }),
        german.clone(),
    ];
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect()
    };
    let formats = [
        niffler::Format::Gzip,
        niffler::Format::Bzip,
        niffler::Format::Lzma,
        niffler::Format::Zstd,
    ];
    let encoded = [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        german.chars().map(|c| c as u8).collect(),
    ];
    (texts.into_iter().map(String::into_bytes).chain(encoded))
        .chain(formats.map(|format| packed(CLEAN.as_bytes(), format)))
        .collect()
}

#[test]
fn every_saved_form_gives_the_model_of_the_clean_file() {
    let folder = Folder::with(&[("clean", CLEAN)]);
    folder.run("train clean -o expected");
    for form in saved_forms() {
        folder.write("saved", &form);
        folder.run("train saved -o m");
        assert!(folder.read("m") == folder.read("expected"), "{}", String::from_utf8_lossy(&form));
    }
    let mut child =
        folder.command("train - -o m").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&packed(CLEAN.as_bytes(), niffler::Format::Zstd))
        .unwrap();
    assert!(child.wait().unwrap().success() && folder.read("m") == folder.read("expected"));
}

#[test]
fn names_match_whatever_their_case_and_spaces_and_a_slip_gets_the_nearest() {
    let folder = Folder::with(&[("d", CLEAN), ("t", "Wing_Span,extra,MASS\n20,x,1.5\n")]);
    folder.run("train d -o m --label LABEL --features Mass,wing_span");
    assert_eq!(folder.run("predict m t").stdout, "prediction\ncafé\n");
    folder.fails(1, "train d -o m --label lable", r#"did you mean "label"?"#);
}

#[test]
fn a_table_without_a_header_loses_no_row_and_flags_override_each_guess() {
    let bare = CLEAN.split_once('\n').unwrap().1;
    let folder =
        Folder::with(&[("bare", bare), ("waves", "400,410,1\n1,2,0\n3,4,1\n"), ("d", CLEAN)]);
    let found = folder.run("train bare --label column3 -o m --json").json();
    assert_eq!(
        (&found["rows"], &found["read"]),
        (&json!(4), &json!("UTF-8 text, comma-separated, no header"))
    );
    folder.fails(2, "train bare -o m", "no line looks like a header");
    let rows =
        |flags: &str| folder.run(&format!("train {flags} -o m --json")).json()["rows"].clone();
    assert_eq!(rows("waves --header --label 1"), 2);
    assert_eq!(rows("d --no-header --skip-lines 2 --label column3"), 3);
    folder.fails(2, "train d --delimiter ; -o m", "--label");
    folder.fails(1, "train d --decimal comma -o m", r#""1.5" is not a number"#);
    folder.fails(1, "train d --format libsvm -o m", "line 1");
    let found = folder.run("train d --encoding windows-1252 -o m --json").json();
    assert_eq!(found["classes"][0], "cafÃ©");
}

#[test]
fn a_number_that_could_be_misread_is_an_error_that_names_its_cell() {
    for cell in ["1,23,4", "12%", "$5", "1 23"] {
        let rows: String = (0..6).map(|row| format!("{row}.5\t{cell}\t{}\n", row % 2)).collect();
        let folder = Folder::with(&[("d", &format!("x\tprice\tlabel\n{rows}"))]);
        folder.fails(
            1,
            "train d -o m",
            &format!(r#"line 2, column "price": "{cell}" is not a number"#),
        );
    }
    let folder = Folder::with(&[("d", &CLEAN.replace("-3", "n.d."))]);
    folder.fails(1, "train d -o m", r#"line 3, column "wing span": "n.d." is not a number"#);
    let late = format!("x,label\n{}1,caf", "1,a\n".repeat(100_000));
    folder.write("d", [late.as_bytes(), b"\xe9\n"].concat());
    folder.fails(1, "train d -o m", "line 100002: the text is not UTF-8");
}

/// Simulated: the colour gives the class.
fn colours() -> String {
    let row = |at: usize| {
        let (colour, label) = [("red", 1), ("green", 0), ("blue", 1)][at % 3];
        format!("s{at},{at},2024-01-{:02},{},{colour},{label}\n", 1 + at, at * 7 % 5)
    };
    format!("sample,case_id,seen,x,colour,label\n{}", (0..30).map(row).collect::<String>())
}

#[test]
fn text_is_one_hot_encoded_and_identifiers_are_left_out() {
    let folder = Folder::with(&[
        ("d", &colours()),
        ("t", "colour,x,sample\ngreen,1,=a\nred,1,007\npink,1,c\n"),
    ]);
    let printed = folder.run("train d -o m -C 10 --ignore seen --json");
    let found = printed.json();
    assert_eq!(
        (&found["feature_names"], &found["one_hot"]),
        (&json!(["x", "colour"]), &json!(["colour"]))
    );
    assert!(printed.stderr.contains(r#""case_id", which looks like an identifier"#));

    let printed = folder.run("predict m t --id sample --decision-values");
    let rows: Vec<Vec<&str>> =
        printed.stdout.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        (&rows[0][..], &rows[1][..2], &rows[2][..2]),
        (&["sample", "prediction", "decision"][..], &["'=a", "0"][..], &["007", "1"][..])
    );
    assert!(rows[1][2].starts_with('-') && printed.stderr.contains(r#""pink""#));
    assert_eq!(
        folder.run("predict m t --id sample --json").json()["predictions"][0]["sample"],
        "=a"
    );
    let found = folder.run("train d -o m --features case_id,x --categorical x --json").json();
    assert_eq!((&found["features"], &found["one_hot"]), (&json!(2), &json!(["x"])));
}

#[test]
fn a_missing_feature_stops_drops_its_row_or_becomes_the_median() {
    let table = |gap: &str| format!("x,y,label\n0,1,a\n1,{gap},a\n2,2,a\n7,9,b\n8,4,b\n9,5,b\n");
    let folder = Folder::with(&[("d", &table("?")), ("filled", &table("4"))]);
    folder.fails(1, "train d -o m --missing error", "--missing drop or --missing mark");
    assert_eq!(folder.run("train d -o m --missing drop --json").json()["dropped_rows"], 1);
    assert_eq!(
        folder.run("predict m d --missing drop").stdout,
        "prediction\na\n\"\"\na\nb\nb\nb\n"
    );
    folder.fails(2, "predict m d --missing median", "trained without");

    folder.run("train filled -o expected");
    folder.run("train d -o m --missing median");
    let values =
        |arguments: &str| folder.run(&format!("predict {arguments} --decision-values")).stdout;
    assert_eq!(values("m d"), values("expected filled"));
}

#[test]
fn each_fold_learns_its_own_medians_and_categories() {
    let part = |fold: usize, rows: &[&str]| {
        rows.iter().map(|row| format!("{row},{fold}\n")).collect::<String>()
    };
    let (header, first) = ("x,kind,label,fold\n", part(0, &[",u,a", "1,v,a", "6,u,b", "9,v,b"]));
    let second = part(1, &["500,w,b", ",u,a", "900,w,b", "2,,a"]);
    let folder = Folder::with(&[("d", &format!("{header}{first}{second}"))]);
    folder.run("cv d --missing median --fold-column fold --predictions p");
    folder.run("train d --missing median --where fold=0 -o m");
    let last = |text: &str, skipped| -> Vec<f64> {
        text.lines()
            .skip(skipped)
            .map(|line| line.rsplit(',').next().unwrap().parse().unwrap())
            .collect()
    };
    let alone = last(&folder.run("predict m d --where fold=1 --decision-values").stdout, 1);
    let in_folds = last(&String::from_utf8(folder.read("p")).unwrap(), 5);
    assert!(alone.len() == 4 && alone.iter().zip(in_folds).all(|(a, b)| (a - b).abs() < 1e-9));
}

#[test]
fn a_long_file_is_predicted_in_batches_with_its_lines_counted_through() {
    let rows = "1.5,20,\"a\nnote\",café\n8,40,x,thé\n".repeat(50_000);
    let folder =
        Folder::with(&[("d", CLEAN), ("t", &format!("mass,wing span,note,label\n{rows}"))]);
    folder.run("train d -o m");
    let found = folder.run("predict m t --json").json();
    assert_eq!((&found["rows"], &found["accuracy"]), (&json!(100_000), &json!(1.0)));
    assert_eq!(folder.run("predict m t --where note=x").stdout.lines().count(), 50_001);
    folder.write("t", format!("mass,wing span,note,label\n{rows}oops,1,x,thé\n"));
    assert!(folder.exits(1, "predict m t").stderr.contains(r#"line 150002, column "mass""#));
}
