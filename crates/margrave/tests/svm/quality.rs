//! The quality modes.

use margrave::{Error, Quality, QualityMode, RunOptions};

use crate::support::{HARD, Table, assert_close, linear, rbf};

fn noisy() -> Table {
    let quality: Vec<f64> = (0..300).map(|row| f64::from(row * 37 % 101)).collect();
    Table::blobs(1, 300, 3, 2, 1.5).with_quality(&quality)
}

#[test]
fn a_constant_small_quality_changes_nothing() {
    let table = Table::line(&[0.0, 1.0, 2.0, 3.0, 4.0], &[0, 0, 0, 1, 1]).with_quality(&[0.01; 5]);
    let model = table.fit(&linear(1.0)).unwrap();
    assert_close(&table.values(&model), &[-2.5, -1.5, -0.5, 0.5, 1.5], 1e-9);
}

#[test]
fn rank_modes_see_only_the_order() {
    let table = noisy();
    let standard =
        Table { quality: None, ..table.clone() }.fit(&rbf(0.5, 2.0)).unwrap().multipliers();
    let stretched: Vec<f64> =
        table.quality.iter().flatten().map(|q| (q / 10.0).exp() - 9.0).collect();
    for mode in [QualityMode::Weight, QualityMode::Margin] {
        let svm = rbf(0.5, 2.0).quality_mode(mode);
        let multipliers = |table: Table| table.fit(&svm).unwrap().multipliers();
        assert_ne!(multipliers(table.clone()), standard);
        assert_eq!(multipliers(table.clone().with_quality(&stretched)), multipliers(table.clone()));
        assert_eq!(multipliers(table.clone().with_quality(&[3.0; 300])), standard);
        assert_eq!(table.fit(&svm.clone().quality_strength(0.0)).unwrap().multipliers(), standard);

        let reversed = Quality::uncertainty(stretched.iter().map(|q| -q).collect::<Vec<_>>());
        let data = table.dataset_of(table.dense()).unwrap().with_quality(reversed).unwrap();
        assert_eq!(
            svm.fit(&data, &RunOptions::default()).unwrap().multipliers(),
            multipliers(table.clone())
        );
    }
}

#[test]
fn weight_mode_spreads_c_by_rank_within_each_class() {
    // C is so small that every multiplier is at its bound.
    let table =
        Table::line(&[0.0, 1.0, 2.0, 3.0], &[0, 0, 1, 1]).with_quality(&[1.0, 2.0, 70.0, 50.0]);
    let low = 2.0 / (1.0 + 1.5f64.exp());
    let bounds = [low, 2.0 - low, 2.0 - low, low].map(|factor| 0.01 * factor);
    assert_close(&table.fit(&linear(0.01)).unwrap().multipliers().unwrap(), &bounds, 1e-15);
}

#[test]
fn margin_mode_moves_each_row_s_margin() {
    let table =
        Table::line(&[0.0, 1.0, 2.0, 3.0], &[0, 0, 1, 1]).with_quality(&[1.0, 2.0, 1.0, 2.0]);
    let model = table.fit(&linear(HARD).quality_mode(QualityMode::Margin)).unwrap();
    assert_close(&table.values(&model)[1..3], &[-1.25, 0.75], 1e-9);
}

#[test]
fn modes_refuse_what_they_cannot_use() {
    let error = noisy().fit(&linear(HARD)).unwrap_err();
    assert!(matches!(&error, Error::Incompatible(text) if text.contains("margin mode")), "{error}");

    let vq = linear(1.0).quality_mode(QualityMode::Vq);
    let gap = Table::line(&[0.0, 1.0], &[0, 1]).with_quality(&[0.1, f64::NAN]);
    assert_eq!(gap.fit(&vq).unwrap_err().rows(), [1]);
    let data = gap
        .dataset_of(gap.dense())
        .unwrap()
        .with_quality(Quality::uncertainty([0.1, 0.2]))
        .unwrap();
    assert!(matches!(vq.fit(&data, &RunOptions::default()), Err(Error::Incompatible(_))));
}

#[test]
fn missing_and_negative_values_are_counted() {
    let warnings = Quality::uncertainty([f64::NAN, -1.0, f64::NAN, 2.0]).warnings();
    assert!(warnings[0].starts_with("2 quality values are missing"));
    assert!(warnings[1].starts_with("1 uncertainty value is negative"));
    assert!(Quality::new([-1.0, 1.0]).warnings().is_empty());
}
