//! `folds`, and the fold flags of `cv`.

use serde_json::json;

use crate::Folder;

const SITES: &str = "id,site,x,label\n007,=A1,0.10,a\n008,=A1,0.2,a\n009,n,0.3,b\n010,n,0.4,b\n\
                     011,s,0.5,a\n012,s,0.6,b\n";

#[test]
fn the_table_comes_back_as_written_with_its_folds() {
    let printed =
        Folder::with(&[("t.csv", SITES)]).run("folds t.csv --stratify site --folds 2 --no-shuffle");
    assert!(
        printed.stdout.starts_with("id,site,x,label,fold\n007,'=A1,0.10,a,0\n008,'=A1,0.2,a,1\n")
    );
    assert!(
        printed.stderr.contains("site (spread in rows: 0)") && printed.stderr.contains("33.3%")
    );
}

#[test]
fn written_folds_are_those_that_cv_draws() {
    let folder = Folder::with_example();
    let roles = "--label diagnosis --uncertainty radius_se";
    let table = folder.run(&format!("folds cells.csv {roles} --seed 3")).stdout;
    let drawn = folder.run(&format!("cv cells.csv {roles} --seed 3 --json")).json();
    let folder = Folder::with(&[("t.csv", &table)]);
    let given = folder.run(&format!("cv t.csv {roles} --fold-column fold --json")).json();
    assert_eq!(
        (&given["fold_errors"], &given["features"]),
        (&drawn["fold_errors"], &drawn["features"])
    );
    folder.fails(2, "folds t.csv", "--fold-column");
    folder.fails(2, &format!("cv t.csv {roles} --fold-column fold --repeats 2"), "repeats");
}

#[test]
fn groups_stay_together_and_are_no_feature() {
    let folder = Folder::with(&[("t.csv", SITES)]);
    let found = folder.run("folds t.csv --group site --folds 3 --repeats 2 --json").json();
    for folds in found["folds"].as_array().unwrap() {
        assert!(folds.as_array().unwrap().chunks(2).all(|pair| pair[0] == pair[1]));
    }
    let found = folder.run("cv t.csv --group site --ignore id --folds 3 --json").json();
    assert_eq!(found["feature_names"], json!(["x"]));
    folder.fails(1, "folds t.csv --group site", "5 folds cannot be made of 3 groups");
    folder.fails(1, "cv t.csv --group site --fold-column id", "line 3");
}

#[test]
fn chosen_rows_keep_their_spelling_and_long_identifiers_their_digits() {
    let table = "id,x,y\n9007199254740992,1.0,1\n9007199254740993,2.50,NA\n7,+3e0,0.10\n";
    let printed = Folder::with(&[("t.csv", table)])
        .run("folds t.csv --where id!=9007199254740992 --folds 2 --no-shuffle");
    assert_eq!(printed.stdout, "id,x,y,fold\n9007199254740993,2.50,NA,0\n7,+3e0,0.10,1\n");
}
