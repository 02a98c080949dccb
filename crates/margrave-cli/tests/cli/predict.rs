use serde_json::json;

use crate::{Folder, LINE};

#[test]
fn predictions_go_to_stdout_and_accuracy_to_stderr() {
    let labelled = "label,id,x\nhigh,a,2.5\nhigh,b,0.5\n,c,0\n";
    let folder = Folder::with(&[("d", LINE), ("t", labelled), ("u", "x\n3\n"), ("none", "x\n")]);
    folder.run("train d -o m");
    let scored = folder.run("predict m t");
    assert_eq!(scored.stdout, "prediction\nhigh\nlow\nlow\n");
    assert_eq!(scored.stderr, "accuracy 50% (1 of 2 labelled rows)\n");
    assert_eq!(
        folder.run("predict m t --json").json(),
        json!({"rows": 3, "labelled_rows": 2, "accuracy": 0.5, "predictions": ["high", "low", "low"]})
    );
    let unscored = folder.run("predict m u");
    assert_eq!((&*unscored.stdout, &*unscored.stderr), ("prediction\nhigh\n", ""));
    assert_eq!(folder.run("predict m none").stdout, "prediction\n");
}

#[test]
fn formulas_are_neutralised_in_csv_and_exact_in_json() {
    let table = "x,label\n0,=1+1\n1,-1\n2,\"a,\"\"b\"\"\"\n3,007\n";
    let folder = Folder::with(&[("d", table), ("again", "x,label\n0,'=1+1\n")]);
    folder.run("train d -o m -C 100");
    assert_eq!(folder.run("predict m d").stdout, "prediction\n'=1+1\n-1\n\"a,\"\"b\"\"\"\n007\n");
    let exact = json!(["=1+1", "-1", "a,\"b\"", "007"]);
    assert_eq!(folder.run("predict m d --json").json()["predictions"], exact);
    assert_eq!(folder.run("predict m again --json").json()["accuracy"], 1.0);
}

#[test]
fn a_precomputed_kernel_works_in_each_layout() {
    // The linear kernel of x = 1, 2, 3, 4, queried at 2.4 and 2.6.
    let rows = |points: &[f64], row: &dyn Fn(usize, usize, [f64; 4]) -> String| -> String {
        let line = |(n, x): (usize, &f64)| {
            row(n + 1, usize::from(*x > 2.5), [1., 2., 3., 4.].map(|u| u * x))
        };
        points.iter().enumerate().map(line).collect()
    };
    type Row = fn(usize, usize, [f64; 4]) -> String;
    let layouts: [(&str, Row); 4] = [
        ("label,a,b,c,d\n", |_, y, [a, b, c, d]| format!("{y},{a},{b},{c},{d}\n")),
        ("", |n, y, [a, b, c, d]| format!("{y} 0:{n} 1:{a} 2:{b} 3:{c} 4:{d}\n")),
        ("", |_, y, [a, b, c, d]| format!("{y} 1:{a} 2:{b} 3:{c} 4:{d}\n")),
        ("", |_, y, [a, b, c, d]| format!("{y} 0:{a} 1:{b} 2:{c} 3:{d}\n")),
    ];
    for (header, row) in layouts {
        let [train, test] =
            [&[1., 2., 3., 4.][..], &[2.4, 2.6]].map(|x| header.to_owned() + &rows(x, &row));
        let folder = Folder::with(&[("d", &train), ("t", &test)]);
        let summary = folder.run("train d -o m --kernel precomputed -C 10 --json").json();
        assert!((summary["objective"].as_f64().unwrap() - 2.0).abs() < 1e-3);
        assert_eq!(folder.run("predict m t").stdout, "prediction\n0\n1\n");
    }
}

#[test]
fn a_wrong_model_or_table_is_a_clear_error() {
    let folder = Folder::with(&[("d", LINE), ("t", "y\n1\n"), ("gap", "x,y\n1,1\n?,1\n")]);
    folder.run("train d -o m");
    folder.fails(1, "predict d m", "d: this is not a margrave model");
    folder.fails(1, "predict m t", r#"lacks: "x""#);
    folder.fails(1, "predict m gap", r#"gap, line 3, column "x""#);
}
