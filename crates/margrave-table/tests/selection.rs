//! Which rows and columns are learned from, and the warning about leaks.

use margrave_table::Result;
use margrave_table::internal::{Condition, Data, Missing, ReadOptions, Reader, Roles, Training};

const TABLE: &str = "\
f_a,f_b,q_1,q_2,gold,part,label
1,10,1,2,NA,1.0,007
bad,20,2,1,1,2,other
3,30,3,3,,1,08
4,?,4,4,0,1,08
";

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

fn filtered(text: &str, conditions: &str) -> Result<Data> {
    let conditions: Vec<Condition> = words(conditions).iter().map(|c| c.parse().unwrap()).collect();
    let mut data =
        Reader::new(text.as_bytes(), "t", &ReadOptions::default().keeping(["label"]))?.all()?;
    data.filter(&conditions, true).map(|()| data)
}

fn features(training: Result<Training>) -> Vec<String> {
    training.unwrap().schema.features.unwrap()
}

#[test]
fn conditions_compare_by_value_and_all_must_hold() {
    for (conditions, kept) in [
        ("part=1", &[0, 2, 3][..]),
        ("gold=", &[0, 2]),
        ("gold!=", &[1, 3]),
        ("gold!=1", &[0, 2, 3]),
        ("label!=other f_b!=", &[0, 2]),
        ("label=007", &[0]),
    ] {
        assert_eq!(filtered(TABLE, conditions).unwrap().positions(), kept, "{conditions}");
    }
    let mut twice = filtered(TABLE, "part=1").unwrap();
    twice.filter(&["label=08".parse().unwrap()], true).unwrap();
    assert_eq!(twice.positions(), [2, 3]);
    assert_eq!(filtered("x,label\n0,1.0\n1,2\n", "label=1").unwrap().positions(), [0]);
    for malformed in ["part", "=1", "!=1", "part>=1"] {
        assert!(malformed.parse::<Condition>().is_err(), "{malformed}");
    }
}

#[test]
fn messages_show_the_values_and_the_right_line() {
    let message = filtered(TABLE, "label=7").unwrap_err().to_string();
    assert!(message.contains("no row") && message.contains(r#""007", "other", "08""#), "{message}");
    let roles = Roles { features: words("f_*"), missing: Missing::Error, ..Roles::default() };
    let message =
        roles.apply(&mut filtered(TABLE, "part=1").unwrap(), false).unwrap_err().to_string();
    assert!(message.contains(r#"line 5, column "f_b": the value is missing ("?")"#), "{message}");
    let typo = roles.apply(&mut filtered(TABLE, "gold= label!=othr").unwrap(), false).unwrap();
    assert!(typo.warnings[0].contains("label!=othr removes no row"));
    assert!(filtered("1 1:1\n", "a=1").unwrap_err().to_string().contains("no named columns"));
}

#[test]
fn spent_and_reserved_columns_are_not_default_features() {
    let data = filtered(TABLE, "gold= part!=2 f_b!=").unwrap();
    let training = Roles::default().apply(&mut data.clone(), false).unwrap();
    assert_eq!(training.dataset.targets().labels().unwrap().classes()[0].to_string(), "007");
    assert_eq!(features(Ok(training)), words("f_a f_b q_1 q_2"));
    let mut roles = Roles { reserved: words("q_* absent"), ..Roles::default() };
    assert_eq!(features(roles.apply(&mut data.clone(), false)), words("f_a f_b"));
    roles.features = words("part,q_1");
    assert_eq!(features(roles.apply(&mut data.clone(), false)), words("part q_1"));
}

#[test]
fn patterns_work_in_every_list_and_spare_the_label() {
    let data = filtered("a*,ab,la,q_1,q_2,label\n1,2,3,4,5,x\n2,3,4,5,6,y\n", "").unwrap();
    let named =
        |list| Roles { features: words(list), ..Roles::default() }.apply(&mut data.clone(), false);
    assert_eq!(features(named("l*,?b,*b ab")), words("la ab"));
    assert_eq!(features(named("a*")), ["a*"]);
    assert!(named("z*").unwrap_err().to_string().contains(r#""z*" matches no column"#));
    assert!(named("lab*").unwrap_err().to_string().contains("another role"));
    let roles = Roles { uncertainty: words("q_*"), ignore: words("?a"), ..Roles::default() };
    assert_eq!(features(roles.apply(&mut data.clone(), false)), words("a* ab"));
}

/// A fixed scramble, uniform enough to stand for noise.
fn noise(seed: u64) -> u64 {
    let mixed = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33
}

/// The warning for simulated rows of (x, class), with a column of noise beside them.
fn leak(rows: u64, row: impl Fn(u64) -> (u64, u64)) -> Option<String> {
    let line = |n| format!("{},{},{}\n", noise(n + (1 << 40)), row(n).0, row(n).1);
    let text = format!("noise,x,label\n{}", (0..rows).map(line).collect::<String>());
    let training = Roles::default().apply(&mut filtered(&text, "").unwrap(), false).unwrap();
    training.warnings.into_iter().find(|warning| warning.contains("leak"))
}

#[test]
fn a_telling_column_is_named() {
    let flipped =
        leak(1000, |n| (noise(n) % 100 + 100 * ((n % 2) ^ u64::from(n % 41 == 0)), n % 2));
    assert!(flipped.is_some_and(|text| text.contains(r#""x" (9"#) && !text.contains("noise")));
    assert!(leak(24, |n| (n % 2, n % 2)).is_some(), "small");
    assert!(leak(600, |n| (noise(n % 40), n % 40 % 7)).is_some(), "codes in no order");
    assert!(leak(30_000, |n| (u64::from(n % 2999 == 1), u64::from(n % 2999 == 1))).is_some());
    let main_class = leak(400, |n| (n % 2, n % 2 * (1 + noise(n) % 2))).unwrap();
    assert!(main_class.contains(r#"whether the label is "0""#), "{main_class}");
}

#[test]
fn honest_columns_rare_classes_and_luck_raise_no_warning() {
    assert_eq!(leak(1000, |n| (noise(n) % 100 + 80 * (n % 2), n % 2)), None);
    assert_eq!(leak(3000, |n| (noise(n), u64::from(n % 100 == 0))), None);
    assert_eq!(leak(500, |n| (n, noise(n) % 100)), None);
    for seed in 1..=1000 {
        assert_eq!(leak(4 + seed % 20, |n| (noise(seed * 64 + n) % (2 + seed % 50), n % 2)), None);
    }
    let example = include_str!("../../../examples/breast-cancer.csv");
    let roles = Roles { label: Some("diagnosis".into()), ..Roles::default() };
    assert_eq!(roles.apply(&mut filtered(example, "").unwrap(), false).unwrap().warnings, [""; 0]);
}
