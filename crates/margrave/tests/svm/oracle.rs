//! The three problems as cone programmes, solved by Clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultSettingsBuilder, DefaultSolver, IPSolver, NonnegativeConeT, SecondOrderConeT,
    SolverStatus, ZeroConeT,
};
use margrave::{QualityMode, Svm};

use crate::support::Table;

#[derive(Debug)]
pub enum Optimum {
    Found { objective: f64, normaliser: f64, half_norm: f64 },
    Unbounded,
    Unsure,
}

/// Rows L with LᵀL = matrix, by Cholesky's method with pivoting.
fn factor(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let size = matrix.len();
    let scale = (0..size).map(|i| matrix[i][i]).fold(0.0, f64::max);
    let mut factor = Vec::new();
    loop {
        let pivot = (0..size).max_by(|&a, &b| matrix[a][a].total_cmp(&matrix[b][b])).unwrap();
        if matrix[pivot][pivot] <= 1e-14 * scale {
            return factor;
        }
        let row: Vec<f64> = matrix[pivot].iter().map(|v| v / matrix[pivot][pivot].sqrt()).collect();
        for (line, a) in matrix.iter_mut().zip(&row) {
            line.iter_mut().zip(&row).for_each(|(value, b)| *value -= a * b);
        }
        factor.push(row);
    }
}

/// The unknowns are α, then t ≥ q/(2D), then z ≤ √(D·(s − t)). `VqQuadratic` maximises z, and the
/// others s − t.
pub fn solve(table: &Table, svm: &Svm) -> Optimum {
    let n = table.rows.len();
    let (t, z) = (n, n + 1);
    let quadratic = svm.quality_mode == QualityMode::VqQuadratic;
    let mut rows: Vec<Vec<f64>> = Vec::new();
    let mut constants = Vec::new();
    // Adds the cone coordinate constant + Σ on_alpha(i)·α_i + on_t·t + on_z·z.
    let mut add = |constant: f64, on_alpha: &dyn Fn(usize) -> f64, on_t: f64, on_z: f64| {
        rows.push((0..n).map(on_alpha).chain([on_t, on_z]).map(|value| -value).collect());
        constants.push(constant);
    };
    let r = |i: usize| table.r(svm, i);

    add(0.0, &|i| table.sign(i), 0.0, 0.0);
    let bounded: Vec<usize> = (0..n).filter(|&i| table.bound(svm, i).is_finite()).collect();
    (0..n).for_each(|row| add(0.0, &|i| f64::from(i == row), 0.0, 0.0));
    bounded.iter().for_each(|&row| add(table.bound(svm, row), &|i| -f64::from(i == row), 0.0, 0.0));
    let factor = factor(table.gram(&svm.kernel));
    add(1.0, &r, 1.0, 0.0);
    add(1.0, &r, -1.0, 0.0);
    factor.iter().for_each(|row| add(0.0, &|i| 2f64.sqrt() * row[i] * table.sign(i), 0.0, 0.0));
    let mut cones =
        vec![ZeroConeT(1), NonnegativeConeT(n + bounded.len()), SecondOrderConeT(2 + factor.len())];
    let mut cost = vec![0.0; n + 2];
    if quadratic {
        add(1.0, &|i| r(i) + 1.0, -1.0, 0.0);
        add(1.0, &|i| r(i) - 1.0, 1.0, 0.0);
        add(0.0, &|_| 0.0, 0.0, 2.0);
        cones.push(SecondOrderConeT(3));
        cost[z] = -1.0;
    } else {
        add(0.0, &|_| 0.0, 0.0, 1.0);
        cones.push(ZeroConeT(1));
        cost[..n].fill(-1.0);
        cost[t] = 1.0;
    }

    let settings = DefaultSettingsBuilder::default().verbose(false).build().unwrap();
    let (no_quadratic, constraints) = (CscMatrix::zeros((n + 2, n + 2)), CscMatrix::from(&rows));
    let mut solver =
        DefaultSolver::new(&no_quadratic, &cost, &constraints, &constants, &cones, settings)
            .unwrap();
    solver.solve();
    let x = &solver.solution.x;
    match solver.solution.status {
        SolverStatus::Solved | SolverStatus::AlmostSolved => {
            let normaliser = 1.0 + (0..n).map(|i| r(i) * x[i]).sum::<f64>();
            let objective = if quadratic { x[z] * x[z] } else { -solver.solution.obj_val };
            Optimum::Found { objective, normaliser, half_norm: x[t] / normaliser }
        }
        SolverStatus::DualInfeasible | SolverStatus::AlmostDualInfeasible => Optimum::Unbounded,
        _ => Optimum::Unsure,
    }
}
