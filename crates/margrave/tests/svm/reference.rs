//! Known optima on the AND and XOR tables. The first five α are those that yaplf documents.

use margrave::QualityMode::{self, Vq, VqQuadratic};
use margrave::{Error, Kernel, NoSolution, Svm};

use crate::support::{HARD, Table, assert_close, linear};

const AND: [i32; 4] = [1, -1, -1, -1];
const XOR: [i32; 4] = [-1, -1, 1, 1];

fn table(labels: [i32; 4], r: f64) -> Table {
    let rows = vec![vec![1.0, 1.0], vec![0.0, 0.0], vec![0.0, 1.0], vec![1.0, 0.0]];
    Table { rows, labels: labels.into(), ..Table::default() }.with_quality(&[0.0, 0.0, r, 0.0])
}

fn poly(degree: u32) -> Svm {
    Svm::default().kernel(Kernel::poly(degree, 1.0, 1.0)).c(HARD)
}

#[test]
fn every_reference_optimum_is_reached() {
    let standard = QualityMode::None;
    let cases = [
        (AND, standard, linear(2.0), 0.0, [2.0, 0.0, 1.0, 1.0], -2.0),
        (AND, standard, linear(HARD), 0.0, [4.0, 0.0, 2.0, 2.0], -3.0),
        (AND, VqQuadratic, linear(2.0), 1.0, [2.0, 0.0, 2.0, 0.0], -2.0),
        (AND, VqQuadratic, poly(3), 1.0, [0.1513514, 0.0, 0.0972973, 0.0540541], -1.6206897),
        (XOR, VqQuadratic, poly(4), 0.3, [0.0920132, 0.3987241, 0.2551834, 0.2355539], -1.0),
        (AND, VqQuadratic, linear(2.0), -0.2, [2.0, 0.0, 0.6, 1.4], -1.6818182),
        (AND, Vq, linear(2.0), 1.0, [2.0, 0.0, 1.2360680, 0.7639320], -1.5527864),
        (AND, Vq, poly(3), 1.0, [0.1445973, 0.0, 0.0830388, 0.0615585], -1.5367041),
        (XOR, Vq, poly(4), 0.3, [0.0887354, 0.3845202, 0.2415258, 0.2317298], -1.0),
        (AND, Vq, linear(2.0), -0.2, [2.0, 0.0, 0.8768944, 1.1231056], -2.0633906),
    ];
    for (labels, mode, svm, r, alpha, bias) in cases {
        let model = table(labels, r).fit(&svm.quality_mode(mode)).unwrap();
        assert_close(&model.multipliers().unwrap(), &alpha, 1e-6);
        assert_close(&model.biases(), &[bias], 1e-6);
    }
}

#[test]
fn and_has_no_hard_margin_with_room_for_r_of_one() {
    for mode in [Vq, VqQuadratic] {
        let error = table(AND, 1.0).fit(&linear(HARD).quality_mode(mode)).unwrap_err();
        assert_eq!(error, Error::NoSolution(NoSolution::MarginsTooWide));
    }
}
